"""Load a user's detector or encoder from `file.py:name`, and say where in that file something went wrong."""

import ast
import os
import re
import sys
import traceback
import types
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from toyadmos2_builder.base.errors import suggest
from toyadmos2_builder.base.files import file_stamp
from toyadmos2_builder.detectors.base import Detector, DetectorError
from toyadmos2_builder.detectors.cache import content_key, path_fingerprint

_PACKAGE = __name__.partition(".")[0]


def named_code(text: str) -> tuple[Path, str] | None:
    """The file and the name in `file.py:name`. None for any other text."""
    path, _, name = text.rpartition(":")
    if not path.lower().endswith(".py") or "\0" in path:
        return None
    return Path(os.path.realpath(os.path.expanduser(path))), name


def load_class(file: Path, name: str, fingerprint: str) -> type[Detector]:
    """Run the file, once per `code_fingerprint`, and give its class. It can import the modules that lie beside it.

    Raises:
        DetectorError: the file is missing, has changed or fails, or has no such detector.
    """
    module = _run_once(file, fingerprint)
    found = getattr(module, name, None)
    if found is None:
        own = [key for key, value in vars(module).items() if _is_own_class(value, module)]
        raise DetectorError(f"{file} has no class {name!r}. {suggest(name, own)}")
    return checked_class(found, f"{file}: {name}")


def checked_class(found: object, place: str) -> type[Detector]:
    """Raise `DetectorError` unless this is a detector with its two methods."""
    if not (isinstance(found, type) and issubclass(found, Detector)):
        raise DetectorError(f"{place} is not a detector. Make it a subclass of {_PACKAGE}.Detector.")
    for method, signature in (("fit", "fit(self, clips)"), ("score", "score(self, clip)")):
        if getattr(found, method) is getattr(Detector, method):
            raise DetectorError(f"{place} has no method {method}. Add {signature}.")
    return found


def code_fingerprint(file: Path) -> str:
    """A hash of the file, and of every module or package beside it that it imports, directly or not."""
    return content_key(sorted(path_fingerprint(str(path)) or "" for path in _own_files(file)))


def check_unchanged(file: Path, fingerprint: str) -> None:
    """Raise `DetectorError` unless the file still has that `code_fingerprint`."""
    if code_fingerprint(file) != fingerprint:
        raise DetectorError(f"{file}, or a module that it imports, changed during this call. Run the command again.")


def code_version(file: Path, fingerprint: str) -> str:
    """A hash of the file's `code_fingerprint`, and of the stamps of what else its code can be seen to use.

    That is each file or folder that a string in it names, such as a checkpoint, and each package that it imports.
    Unlike the fingerprint, this may change during a call, and differ on a worker.
    """
    own = _own_files(file)
    texts = {node.value for path in own for node in _nodes(path) if isinstance(node, ast.Constant)}
    names = {os.path.expanduser(text) for text in texts if isinstance(text, str) and re.search(r"\w", text)}
    named = {Path(folder, name) for name in names for folder in (Path.cwd(), file.parent)}
    named |= {inner for path in named if os.path.isdir(path) for inner in path.glob("*")}
    imported = set().union(*map(_imported_names, own)) - sys.stdlib_module_names - {_PACKAGE, "__main__"}
    elsewhere = sorted(name for name in imported if not _beside(file, name))
    # A package is imported once. If it changed since, this process must not store results as if it had the new one.
    return content_key(fingerprint, _stamps(named - own), [(_first_stamps(it), _stamps_of(it)) for it in elsewhere])


def described(error: BaseException, folder: Path) -> str:
    """An exception on one line, after the last place that it passed in the user's own code under `folder`."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if Path(frame.filename).is_relative_to(folder)
        and not {"site-packages", _PACKAGE} & set(Path(frame.filename).parts)
    ]
    places = [f"{frame.filename}, line {frame.lineno}, in {frame.name}: " for frame in own[-1:]]
    return f"{''.join(places)}{type(error).__name__}: {error}"


def _own_files(file: Path) -> set[Path]:
    if not file.is_file():
        raise DetectorError(f"{file} does not exist. Check the path before the colon in path/to/file.py:name.")
    found, names, pending = {file}, {_PACKAGE}, [file]
    while pending:
        for name in _imported_names(pending.pop()) - names:
            names.add(name)
            beside = _beside(file, name) - found
            found |= beside
            pending += beside
    return found


def _beside(file: Path, name: str) -> set[Path]:
    return {*file.parent.glob(f"{name}.py"), *file.parent.glob(f"{name}/**/*.py")}


def _stamps(paths: Iterable[Path]) -> list[str]:
    return sorted(file_stamp(path) for path in paths if os.path.isfile(path))


def _stamps_of(name: str) -> list[str]:
    """Of a top-level module: every source file of a working copy, and the first of an installed library."""
    spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    if spec is None:
        return []
    folders = map(Path, spec.submodule_search_locations or ())
    loose = [folder for folder in folders if not {"site-packages", "dist-packages"} & set(folder.parts)]
    return _stamps({Path(spec.origin or os.devnull), *(source for it in loose for source in it.glob("**/*.py"))})


_first_stamps = cache(_stamps_of)


def _nodes(file: Path) -> list[ast.AST]:
    """A file that does not parse has none, and fails when it is run."""
    try:
        return list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return []


def _imported_names(file: Path) -> set[str]:
    """The top-level modules that a file imports anywhere."""
    nodes = _nodes(file)
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names}


def run(file: Path, fingerprint: str) -> types.ModuleType:
    """Run the file anew, and the modules beside it that it imports.

    Raises:
        DetectorError: the file is missing, has changed or fails.
    """
    check_unchanged(file, fingerprint)
    # In a notebook, an earlier version of a module beside the file may still be loaded.
    own = {str(path) for path in _own_files(file) - {file}}
    for name, loaded in list(sys.modules.items()):
        if name != "__main__" and getattr(loaded, "__dict__", {}).get("__file__") in own:
            del sys.modules[name]
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))
    module = types.ModuleType(f"user_file_{fingerprint[:16]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise DetectorError(f"{file} cannot be loaded: {described(error, file.parent)}. Mend the file.") from None
    return module


_run_once = lru_cache(maxsize=32)(run)


def _is_own_class(value: object, module: types.ModuleType) -> bool:
    return isinstance(value, type) and value.__module__ == module.__name__
