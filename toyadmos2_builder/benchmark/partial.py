"""The note of which WAVs a folder lacks on purpose: it is a partial download, or a release without audio.

The manifest stays whole, so the content id is that of the full benchmark. A folder with all its WAVs has no note.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from toyadmos2_builder.base.errors import BuilderError, ManifestError, listing
from toyadmos2_builder.base.files import write_text
from toyadmos2_builder.base.formats import Format, FormatVersionError
from toyadmos2_builder.task.snr import Snr

PARTIAL = "partial.json"
_FORMAT: Format[dict[str, Any]] = Format()


class Portion(NamedTuple):
    """The WAVs of one machine and split at one SNR."""

    snr: Snr
    machine: str
    split: str

    def __str__(self) -> str:
        return f"{self.snr.folder}/{self.machine}/{self.split}"


def portions_of(table: pa.Table) -> list[Portion]:
    """The portion of each row of a manifest."""
    keys = list(zip(*(table[name].to_pylist() for name in ("snr_db", "machine", "split")), strict=True))
    portions = {key: Portion(Snr.of(key[0]), *key[1:]) for key in set(keys)}
    return [portions[key] for key in keys]


@dataclass(frozen=True)
class LeftOut:
    """The portions whose WAVs are absent on purpose. `recipe_only` says that they were never published."""

    portions: frozenset[Portion]
    recipe_only: bool = False

    def describe(self) -> str:
        """What is absent and why, as a phrase."""
        if self.recipe_only:
            return "this is a recipe-only release, which has no audio"
        return f"this partial download left out {listing(sorted(self.portions), 8)}"

    def mask(self, table: pa.Table) -> np.ndarray:
        """Mark each row of a manifest whose WAV was left out."""
        return np.array([portion in self.portions for portion in portions_of(table)], dtype=bool)

    def write(self, folder: Path) -> None:
        """Put the note in a folder. If nothing is left out, take it away."""
        if not self.portions:
            (folder / PARTIAL).unlink(missing_ok=True)
            return
        portions = [portion._asdict() | {"snr": portion.snr.folder} for portion in sorted(self.portions)]
        note = {"format_version": _FORMAT.version, "recipe_only": self.recipe_only, "left_out": portions}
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
        note = _FORMAT.upgraded(note, note["format_version"], file)
        portions = frozenset(
            Portion(Snr.parse(it["snr"]), str(it["machine"]), str(it["split"])) for it in note["left_out"]
        )
        return LeftOut(portions, note["recipe_only"] is True)
    except FormatVersionError:
        raise
    except (BuilderError, KeyError, TypeError, ValueError, RecursionError):
        raise ManifestError(
            f"{file} should list the WAVs that were left out of this folder, but is damaged. "
            "Delete it, and run `toyadmos2 download` again."
        ) from None
