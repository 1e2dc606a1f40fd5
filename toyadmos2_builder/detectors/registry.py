"""Detectors by name, and a `Choice`: one of them with every option settled, small enough to send to a worker."""

import inspect
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from toyadmos2_builder.audio import features
from toyadmos2_builder.base.errors import BuilderError, suggest
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.detectors import user_file
from toyadmos2_builder.detectors.base import Backend, Detector, DetectorError, Model
from toyadmos2_builder.detectors.cache import content_key, path_fingerprint
from toyadmos2_builder.detectors.options import constructor_options, option_value

ENSEMBLE = "ensemble"
#: Every call scores these too, to show what hardly any effort achieves.
CONTROLS = ("loudness", "statistics")
#: Each name's module and class, and what it needs from the `torch` extra.
BUILT_IN: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "ae": ("classic.autoencoder:ReconstructionError", ()),
    "mahalanobis": ("classic.mahalanobis:Mahalanobis", ()),
    "mahalanobis-smote": ("classic.mahalanobis_smote:MahalanobisSmote", ()),
    "knn": ("classic.knn:NearestNeighbour", ()),
    "twfr-gmm": ("classic.twfr_gmm:TwfrGmm", ()),
    "far-mic": ("classic.far_mic:FarMicrophone", ()),
    "mdam-cosine": ("neural.mdam_cosine:MdamCosine", ("torch",)),
    "mdam-knn": ("neural.mdam_knn:MdamKnn", ("torch",)),
    "xvector1d": ("neural.xvector1d:XVector1d", ("torch",)),
    "wavenet-xvector": ("neural.wavenet_xvector:WaveNetXVector", ("torch",)),
    "nf-cdee": ("neural.nf_cdee:NfCdee", ("torch", "zuko")),
    ENSEMBLE: ("ensemble:Ensemble", ()),
    "loudness": ("classic.controls:Loudness", ()),
    "statistics": ("classic.controls:Statistics", ()),
}


@dataclass(frozen=True)
class Choice:
    """A detector and its options. Get one from `choose`, and settle its options with `configured`."""

    #: Its name in results.
    name: str
    #: Where a user's class is: the arguments of `user_file.load_class`, or the class itself. None if built in.
    origin: tuple[Path, str, str] | type | None
    #: Changes whenever the code does, so that nothing stale is reused.
    code: str
    preset: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Each user's file that an option names, as in `embedding=file.py:function`, with its `code_fingerprint`.
    option_files: Mapping[Path, str] = field(default_factory=dict)

    @property
    def cls(self) -> Any:
        if isinstance(self.origin, tuple):
            return user_file.load_class(*self.origin)
        if self.origin is not None:
            return self.origin
        module, _, name = BUILT_IN[self.name][0].partition(":")
        return getattr(import_module(f"{__package__}.{module}"), name)

    @property
    def model_class(self) -> type[Model] | None:
        return self.cls.model_class if issubclass(self.cls, Backend) else None

    @property
    def presets(self) -> Mapping[str, Mapping[str, Any]]:
        own, shared = self.cls.presets, getattr(self.model_class, "presets", {})
        return {name: {**shared.get(name, {}), **own.get(name, {})} for name in {**shared, **own}}

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        parameters = constructor_options(self.cls)
        if self.model_class is None:
            return parameters
        return {**constructor_options(self.model_class), **{k: v for k, v in parameters.items() if k != "model"}}

    @property
    def model_options(self) -> dict[str, Any]:
        return {key: self.options[key] for key in (constructor_options(self.model_class) if self.model_class else ())}

    @property
    def settings(self) -> dict[str, Any]:
        """What results record, as JSON values. A path is cut to its last part, since results get published."""
        settings = {key: _recorded(value) for key, value in self.options.items()}
        if isinstance(self.origin, tuple):
            settings["class"] = f"{self.origin[0].name}:{self.origin[1]}"
        return {**settings, **({"preset": self.preset} if self.preset else {}), "version": VERSION}

    def configured(self, given: Mapping[str, object], *, from_spec: Mapping[str, object] | None = None) -> "Choice":
        """Settle every option: those given, over those `from_spec`, over those of a `preset`, over the defaults.

        Raises:
            DetectorError: an option is unknown, is missing, or has a value that the detector refuses.
        """
        parameters, presets, typed = self.parameters, self.presets, set(given)
        given = {**(from_spec or {}), **given}
        preset = str(given.pop("preset")) if presets and "preset" in given else None
        with self.blamed():
            if preset is not None and preset not in presets:
                raise DetectorError(f"there is no preset {preset!r}. {suggest(preset, presets)}")
            options = {key: each.default for key, each in parameters.items()}
            for key, value in {**presets.get(preset or "", {}), **given}.items():
                if key not in parameters:
                    raise DetectorError(f"there is no option {key!r}. {suggest(key, parameters)}")
                options[key] = option_value(parameters[key], value)
                # Specs and manifests are passed around, so one must never make us run a file.
                if key in given.keys() - typed and user_file.named_code(str(options[key])):
                    raise DetectorError(
                        f"the spec's baseline.{key} is {value!r}, and a spec may not run a file. Remove it, and give "
                        f"it to `toyadmos2 score` with --option {key}=..."
                    )
            for key, value in options.items():
                if value is inspect.Parameter.empty:
                    raise DetectorError(f"option {key} has no default. Give it, as in --option {key}=VALUE.")
            files = (code[0] for value in options.values() if (code := user_file.named_code(str(value))))
            option_files = {file: user_file.code_fingerprint(file) for file in files if file.is_file()}
            choice = replace(self, preset=preset, options=options, option_files=option_files)
            choice.make(0)
        return choice

    def make(self, seed: int, model: Model | None = None) -> Any:
        """A new detector. A back end is put on `model` if one is given, and otherwise on a new one."""
        for file, fingerprint in self.option_files.items():
            user_file.check_unchanged(file, fingerprint)
        if self.model_class is None:
            return _construct(self.cls, seed, self.options)
        own = {key: self.options[key] for key in constructor_options(self.cls) if key != "model"}
        return self.cls(model or _construct(self.model_class, seed, self.model_options), **own)

    def key(self) -> str:
        """Changes with anything about the detector that can change a score."""
        return content_key(self.name, self.code, self._fingerprinted(self.options))

    def model_key(self) -> str | None:
        """The same for all back ends that can share one trained model. None if the detector has no such model."""
        if (model := self.model_class) is None:
            return None
        return content_key(model.__module__, model.__qualname__, self.code, self._fingerprinted(self.model_options))

    def _fingerprinted(self, options: Mapping[str, Any]) -> list[object]:
        """An option that names a file, or a list of them, stands for their content too."""
        items = {key: value if isinstance(value, tuple | list) else [value] for key, value in options.items()}
        held = {key: [repr(options[key]), *(path_fingerprint(str(it)) for it in own)] for key, own in items.items()}
        return [held, [user_file.code_version(*code) for code in self.option_files.items()]]

    @contextmanager
    def blamed(self, doing: str = "") -> Iterator[None]:
        """Put the detector's name, and what it was `doing`, before its errors. A user's come without a traceback."""
        place = f"{self.name}, {doing}" if doing else self.name
        try:
            yield
        except DetectorError as error:
            raise DetectorError(f"{place}: {error}") from None
        except BuilderError:
            raise
        except (Exception, SystemExit) as error:
            if not isinstance(self.origin, tuple):
                raise
            raise DetectorError(f"{place}: {user_file.described(error, self.origin[0].parent)}") from error


def choose(detector: str | type[Detector]) -> Choice:
    """Find a detector by its name or as `file.py:Class`, or take a class.

    Raises:
        DetectorError: there is no such detector, or the user's file cannot be loaded.
        MissingExtraError: it needs PyTorch, which is not installed.
    """
    if not isinstance(detector, str):
        # A class's code may not be on disk, so nothing says whether earlier results are still its own.
        cls = user_file.checked_class(detector, repr(detector))
        return Choice(_own_name(cls.__name__), cls, secrets.token_hex())
    if (name := detector.strip().lower().replace("_", "-")) in BUILT_IN:
        require_extra("torch", f"The detector {name}", *BUILT_IN[name][1])
        return Choice(name, None, _package_code(neural=bool(BUILT_IN[name][1])))
    if (named := user_file.named_code(detector)) is None:
        raise DetectorError(
            f"There is no detector {detector!r}. {suggest(detector, BUILT_IN)} Give your own as file.py:ClassName."
        )
    file, class_name = named
    fingerprint = user_file.code_fingerprint(file)
    user_file.load_class(file, class_name, fingerprint)
    code = content_key(_package_code(neural=True), user_file.code_version(file, fingerprint))
    return Choice(_own_name(class_name), (file, class_name, fingerprint), code)


def _construct(cls: Any, seed: int, options: Mapping[str, Any]) -> Any:
    takes_seed = "seed" in inspect.signature(cls).parameters
    made = cls(**options, **({"seed": seed} if takes_seed else {}))
    made.seed = seed
    return made


def _own_name(class_name: str) -> str:
    """A user's results never take a built-in detector's folder, also where file names ignore case."""
    return safe_name(f"own-{class_name}" if class_name.lower() in BUILT_IN else class_name)


def _recorded(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_recorded(item) for item in value]
    if isinstance(value, str | os.PathLike):
        return Path(value).name if os.path.isabs(value) else os.fspath(value)
    return value if isinstance(value, int | float | None) else repr(value)


@cache
def _package_code(*, neural: bool) -> str:
    folder = Path(__file__).parent
    own = (file for file in folder.rglob("*.py") if neural or "neural" not in file.relative_to(folder).parts)
    files = [Path(features.__file__), *sorted(own)]
    return content_key(VERSION, [path_fingerprint(str(file)) for file in files])
