"""The note of which WAVs a folder lacks on purpose: it is a partial download, or a release without audio.

The manifest stays whole, so the content id is that of the full benchmark. A folder with all its WAVs has no note.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from toyadmos2_builder.base.errors import ManifestError, listing
from toyadmos2_builder.base.files import write_text
from toyadmos2_builder.manifest.layout import snr_folder
from toyadmos2_builder.manifest.schema import FORMAT_VERSION

PARTIAL = "partial.json"


class Group(NamedTuple):
    """The WAVs of one machine and split at one SNR, which is named as its folder is: `clean`, `6dB`."""

    snr: str
    machine: str
    split: str


def groups_of(table: pa.Table) -> list[Group]:
    """The group of each row of a manifest."""
    cells = list(zip(*(table[name].to_pylist() for name in ("snr_db", "machine", "split")), strict=True))
    groups = {cell: Group(snr_folder(cell[0]), cell[1], cell[2]) for cell in set(cells)}
    return [groups[cell] for cell in cells]


@dataclass(frozen=True)
class LeftOut:
    """The groups whose WAVs are absent on purpose. `recipe_only` says that they were never published."""

    groups: frozenset[Group]
    recipe_only: bool = False

    def describe(self) -> str:
        """What is absent and why, as a phrase."""
        if self.recipe_only:
            return "this is a recipe-only release, which has no audio"
        return f"this partial download left out {listing(('/'.join(group) for group in sorted(self.groups)), 8)}"

    def mask(self, table: pa.Table) -> np.ndarray:
        """Mark each row of a manifest whose WAV was left out."""
        return np.array([group in self.groups for group in groups_of(table)], dtype=bool)

    def write(self, folder: Path) -> None:
        """Put the note in a folder. If nothing is left out, take it away."""
        if not self.groups:
            (folder / PARTIAL).unlink(missing_ok=True)
            return
        groups = [group._asdict() for group in sorted(self.groups)]
        note = {"format_version": FORMAT_VERSION, "recipe_only": self.recipe_only, "left_out": groups}
        write_text(folder / PARTIAL, json.dumps(note, indent=1) + "\n")


def read_left_out(folder: Path) -> LeftOut | None:
    """Read a folder's note, if it has one.

    Raises:
        ManifestError: the note is damaged.
    """
    file = folder / PARTIAL
    if not file.is_file():
        return None
    try:
        note = json.loads(file.read_bytes())
        groups = frozenset(Group(*(str(entry[name]) for name in Group._fields)) for entry in note["left_out"])
        return LeftOut(groups, note["recipe_only"] is True)
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ManifestError(
            f"{file} should list the WAVs that were left out of this folder, but is damaged. "
            "Delete it, and run `toyadmos2 download` again."
        ) from None
