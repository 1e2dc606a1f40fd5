"""Stored file types. Each has a version of its own, and a migration from each earlier version to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from toyadmos2_builder.base.errors import ManifestError

Content = TypeVar("Content")


class FormatVersionError(ManifestError):
    """A file has a format version that this release does not know."""


@dataclass(frozen=True)
class Format(Generic[Content]):
    """The first migration turns version 1 into version 2, and so on. To change a format, append one."""

    migrations: tuple[Callable[[Content], Content], ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def check(self, version: object, file: object) -> None:
        """Raise `FormatVersionError` unless this release reads the version that a file states."""
        if type(version) is not int or not 1 <= version <= self.version:
            raise FormatVersionError(
                f"{file} has format version {version!r}, and this release reads versions up to {self.version}. "
                "To open it, upgrade toyadmos2-builder."
            )

    def upgraded(self, content: Content, version: int, file: object) -> Content:
        """A file's content as the newest version has it. Raises as `check`."""
        self.check(version, file)
        for migrate in self.migrations[version - 1 :]:
            content = migrate(content)
        return content
