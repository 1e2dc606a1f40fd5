"""The names of a release's files, and its index, which marks a folder or a record as a release."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import write_text
from toyadmos2_builder.base.formats import Format

INDEX = "toyadmos2-release.json"
DATASHEET = "README.md"
CITATION = "CITATION.cff"
CROISSANT = "croissant.json"
CHECKSUMS = "SHA256SUMS"
RESULTS_ZIP = "results.zip"

#: Zenodo's limit on one record, which is also InvenioRDM's default.
MAX_FILES = 100
#: What a record on Zenodo holds until its owner asks for more. Other servers have quotas of their own.
USUAL_QUOTA_BYTES = 50_000_000_000
#: Room is kept for the files above, and for the manifest, the spec, the report and the note of what is left out.
MAX_SHARDS = MAX_FILES - 10


_FORMAT: Format[dict[str, Any]] = Format()


class ReleaseError(BuilderError):
    """A benchmark cannot be released as asked, or a release is not what it says."""


@dataclass(frozen=True)
class ReleaseIndex:
    """A release's content id, the names of all its files, and the runs of manifest rows that each shard holds.

    A challenge has no shards. It has a `layout`, and `zips`: the machine of each, which is "" for the ground truth.
    """

    content_id: str
    files: tuple[str, ...]
    shards: Mapping[str, tuple[range, ...]]
    layout: str | None = None
    zips: Mapping[str, str] = field(default_factory=dict)

    def write(self, path: Path) -> None:
        index = {
            "toyadmos2_release": _FORMAT.version,
            "content_id": self.content_id,
            "files": self.files,
            "shards": {name: [[run.start, run.stop] for run in runs] for name, runs in self.shards.items()},
            **({"layout": self.layout, "zips": self.zips} if self.layout else {}),
        }
        write_text(path, json.dumps(index) + "\n")

    @classmethod
    def read(cls, path: Path) -> "ReleaseIndex | None":
        """Read an index. One that is absent or damaged gives None.

        Raises:
            FormatVersionError: the release has a newer format.
        """
        try:
            index = json.loads(path.read_bytes())
            index = _FORMAT.upgraded(index, index["toyadmos2_release"], "The release")
            shards = {name: tuple(range(start, stop) for start, stop in runs) for name, runs in index["shards"].items()}
            zips = {name: str(machine) for name, machine in index.get("zips", {}).items()}
            layout = str(index["layout"]) if "layout" in index else None
            return cls(str(index["content_id"]), tuple(map(str, index["files"])), shards, layout, zips)
        except (AttributeError, FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError, RecursionError):
            return None
