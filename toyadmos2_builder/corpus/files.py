"""A corpus's files: one or more root folders, and the members of the zip archives in them."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias

from toyadmos2_builder.audio.source import AUDIO_EXTENSIONS, Source, is_audio
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.base.files import StrPath, is_outside, survey
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.corpus.archives import Archive, Member, why_packed
from toyadmos2_builder.corpus.names import machine_of_folders, parse_name

Roots: TypeAlias = "StrPath | Sequence[StrPath] | Mapping[str, StrPath] | Corpus"

_ROOT_NAME = re.compile(r"\w[\w.-]*")


def split_path(path: str) -> tuple[str, str, str]:
    """A path's folder, its name without extension, and its extension in lower case."""
    folder, _, name = path.rpartition("/")
    stem, dot, extension = name.rpartition(".")
    return (folder, stem, f".{extension.lower()}") if dot else (folder, name, "")


class _Listing(NamedTuple):
    #: By path, the file's name on disk.
    loose: dict[str, str]
    archives: list[Archive]
    #: For each name on disk that leads through a second link to a folder, the file's first name.
    relinked: dict[str, str]


@dataclass(frozen=True)
class Corpus:
    """Root folders by name. Paths are relative, with forward slashes; those under a named root start with `NAME/`.

    Paths have their accents composed, however the disk or an archive spells them, so that a corpus is the same one on
    every system. The folders are listed once, on first use, and never written to.
    """

    roots: dict[str, Path]

    @classmethod
    def open(cls, roots: Roots) -> "Corpus":
        """Take a folder (or one zip archive), `NAME=DIR`, a sequence of those, or a mapping from names to folders.

        Raises:
            CorpusError: a folder is missing, or two roots would give the same paths.
        """
        if isinstance(roots, Corpus):
            return roots
        if isinstance(roots, Mapping):
            given = [(composed(name), folder) for name, folder in roots.items()]
        else:
            given = [_named(root) for root in ([roots] if isinstance(roots, str | os.PathLike) else roots)]
        if not given:
            raise CorpusError("No corpus was given. Name the folder of recordings with --corpus DIR.")
        found: dict[str, Path] = {}
        for name, folder in given:
            path = Path(os.path.abspath(os.path.expanduser(folder)))
            if name and not _ROOT_NAME.fullmatch(name):
                raise CorpusError(f"The corpus name {name!r} is not a plain word. Use one such as noise=DIR.")
            if not os.fspath(folder) or not (path.is_dir() or (path.suffix.lower() == ".zip" and path.is_file())):
                raise CorpusError(f"The corpus {os.fspath(folder)!r} is not a folder. Give the folder of recordings.")
            if found.setdefault(name, path) != path:
                raise CorpusError(
                    f"The corpus folders {found[name]} and {path} have {f'the name {name!r}' if name else 'no name'}. "
                    "Give each further folder a name of its own, as in --corpus noise=DIR."
                )
        for name in filter(None, found):
            if "" in found and (found[""] / name).exists():
                raise CorpusError(f"The corpus name {name!r} hides {found[''] / name}. Choose another name.")
        return cls(found)

    @cached_property
    def files(self) -> tuple[str, ...]:
        """Every path, sorted. Archives are replaced by their members, each under one of its paths."""
        return tuple(sorted([*self._loose, *self._members]))

    def paths_of(self, path: str) -> list[str]:
        """The paths by which an index or a pattern may know one of `files`, likeliest first."""
        if (member := self._members.get(path)) is None:
            return [path]
        usual = [] if member.source.file in self._clashing else [member.usual.path(member.name)]
        return [other for other in dict.fromkeys([*usual, *member.paths()]) if other not in self._loose]

    def lists(self, path: str) -> bool:
        """Whether this is, letter for letter, a path of one of `files`."""
        return path in self._loose or path in self._aliases

    def has(self, path: str) -> bool:
        """Whether `source` would find a file, though it may be a hidden one."""
        return self.lists(path) or (not is_outside(path) and os.path.isfile(self._file(path)))

    def source(self, path: str) -> Source:
        """Where the bytes of a path are, or would be.

        Raises:
            CorpusError: the path leaves the corpus, or could be either of two archives' members.
        """
        if path in self._loose:
            return Source(self._loose[path])
        if path in self._members:
            return self._members[path].source
        if is_outside(path):
            raise CorpusError(f"The path {path!r} leaves the corpus. Paths must be relative to it.")
        if path not in self._aliases:
            return Source(self._file(path))
        self.check_unambiguous(path)
        return self._aliases[path][0].source

    def original(self, path: str) -> Source:
        """As `source`, but the same for all the paths that links to its folder give a file."""
        source = self.source(path)
        return source._replace(file=self._listing.relinked.get(source.file, source.file))

    def check_unambiguous(self, path: str) -> None:
        """Raise `CorpusError` if members of several archives may have this path, and they differ."""
        for one, other in pairwise(self._aliases.get(path, ())):
            _check_copies(path, one, other)

    def locate(self, path: str, machine: str | None = None) -> list[str]:
        """The paths that may be a manifest's recording, best first: with another extension, or in other folders.

        ToyADMOS2's names may lie in any folder. Others keep their folders, give or take those of archives.
        """
        spellings = [path] if path.isascii() else dict.fromkeys([composed(path), _as_meant(path)])
        return [other for spelling in spellings for other in self._locate(spelling, machine)]

    def _locate(self, path: str, machine: str | None) -> list[str]:
        folder, stem, extension = split_path(path)
        folders = folder.split("/") if folder else []
        name = parse_name(stem)
        ranked = []
        for other in self._by_stem.get(stem, ()):
            other_folder, _, other_extension = split_path(other)
            others = other_folder.split("/") if other_folder else []
            if name is None:
                fits = _within(folders, others) or _within(others, folders)
            else:
                wanted = machine or machine_of_folders(folders)
                fits = bool(name[0].machine) or not wanted or machine_of_folders(others) in ("", wanted)
            if fits or other == path:
                distance = len(set(folders) ^ set(others))
                ranked.append(
                    (
                        other != path,
                        distance,
                        other_extension != extension,
                        AUDIO_EXTENSIONS.index(other_extension),
                        other,
                    )
                )
        unlisted = [path] if not self.lists(path) and self.has(path) else []
        return unlisted + [item[-1] for item in sorted(ranked)]

    def size(self, path: str) -> int:
        """The unpacked size in bytes of one of `files`."""
        return self._members[path].fingerprint[0] if path in self._members else os.path.getsize(self._file(path))

    def unopened(self) -> str:
        """What to say of an archive that is not read, where recordings are missing. It is "" if there is none."""
        return next((f"They may be in {path}, but {why}" for path in self.files if (why := why_packed(path))), "")

    def root_of(self, path: str) -> str:
        """The name of the root that a path is under."""
        name, slash, _ = path.partition("/")
        return name if slash and name in self.roots else ""

    def _file(self, path: str) -> str:
        if path in self._loose:
            return self._loose[path]
        name = self.root_of(path)
        if name not in self.roots:
            return os.path.join(next(iter(self.roots.values())), path)
        return os.path.join(self.roots[name], path[len(name) + 1 :] if name else path)

    @cached_property
    def _listing(self) -> _Listing:
        loose: dict[str, str] = {}
        archives, relinked = [], {}
        for name, root in self.roots.items():
            prefix, folder = f"{name}/" if name else "", os.path.join(root, "")
            if root.is_file():
                archives.append(Archive(str(root), prefix, composed(root.name), is_root=True))
                continue
            for spelt, first in survey(root).items():
                path, file = composed(spelt), folder + spelt
                if first != spelt:
                    relinked[file] = folder + first
                if path[-4:].lower() == ".zip":
                    archives.append(Archive(file, prefix, path))
                elif (twin := loose.setdefault(prefix + path, file)) != file and not filecmp.cmp(twin, file, False):
                    raise CorpusError(
                        f"{twin!a} and {file!a} differ, yet their names look alike, and are one name on macOS. "
                        "Rename or remove one."
                    )
        return _Listing(loose, sorted(archives, key=lambda archive: archive.file), relinked)

    @cached_property
    def _loose(self) -> dict[str, str]:
        return self._listing.loose

    @cached_property
    def _all_members(self) -> list[Member]:
        """A top folder may be stripped only if it holds all of its root's audio. Any other is a real subfolder."""
        members = [member for archive in self._listing.archives for member in archive.members(self._loose, self._file)]
        tops: dict[str, set[str]] = defaultdict(set)
        for path in filter(is_audio, self._loose if members else ()):
            tops[self.root_of(path)].add("")
        for member in members:
            if is_audio(member.name):
                tops[self.root_of(member.mounts[0].prefix)].add(member.top_folder)
        return [
            member._replace(mounts=member.mounts[:-1] or member.mounts)
            if member.top_folder and tops[self.root_of(member.top_folder)] != {member.top_folder}
            else member
            for member in members
        ]

    @cached_property
    def _clashing(self) -> set[str]:
        """The archives that, unpacked in the usual way, would overwrite other recordings."""
        usual = ((member, member.usual.path(member.name)) for member in self._all_members if is_audio(member.name))
        return {
            member.source.file
            for member, path in usual
            if path in self._loose or any(other.fingerprint != member.fingerprint for other in self._aliases[path])
        }

    @cached_property
    def _members(self) -> dict[str, Member]:
        members: dict[str, Member] = {}
        for member in self._all_members:
            path = member.mounts[0].path(member.name)
            if members.setdefault(path, member) is not member and is_audio(path):
                _check_copies(path, members[path], member)
        return members

    @cached_property
    def _aliases(self) -> dict[str, list[Member]]:
        aliases = defaultdict(list)
        for member in self._all_members:
            for path in member.paths():
                aliases[path].append(member)
        return dict(aliases)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in filter(is_audio, self.files):
            paths[split_path(path)[1]].append(path)
        return paths


def _named(root: StrPath) -> tuple[str, StrPath]:
    if isinstance(root, str) and not os.path.exists(root):
        name, equals, folder = root.partition("=")
        if equals and _ROOT_NAME.fullmatch(composed(name)):
            return composed(name), folder
    return "", root


def _as_meant(path: str) -> str:
    """Stored manifests may have the UTF-8 names of an archive's members as code page 437 reads them."""
    parts = path.split("/")
    for number, part in enumerate(parts):
        with suppress(UnicodeError):
            parts[number] = part.encode("cp437").decode()
    return composed("/".join(parts))


def _within(few: Sequence[str], many: Sequence[str]) -> bool:
    remaining = iter(many)
    return all(part in remaining for part in few)


def _check_copies(path: str, one: Member, other: Member) -> None:
    if one.fingerprint != other.fingerprint:
        raise CorpusError(
            f"The path {path} could be {one.source} or {other.source}, which differ. "
            "Move one archive out of the corpus, or into a folder of its own."
        )
