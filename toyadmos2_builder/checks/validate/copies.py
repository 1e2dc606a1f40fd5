"""Do a folder's test WAVs hold the audio of its training WAVs? This listens, and so needs nothing of the corpus."""

from collections.abc import Iterator, Mapping

import numpy as np

from toyadmos2_builder.audio.copies import find_copies
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import Split

COPIED = "Test clips hold the audio of training clips"


def telling_rows(rows: Rows) -> np.ndarray:
    """Mark the rows to listen to. The machine is plainest at the cleanest SNR, and the noise at the noisiest."""
    if rows.is_imported:
        # The manifest has what the import heard.
        return np.zeros(len(rows), bool)
    snrs = sorted(map(Snr.of, rows.values("snr_db").to_pylist()))
    return rows.at_snr(snrs[0]) | rows.at_snr(snrs[-1]) if snrs else np.zeros(0, bool)


def check_copies(rows: Rows, words: Mapping[int, np.ndarray]) -> Iterator[Finding]:
    """`words` has the (channels, words) of each row that was heard. Shared takes and hashes have their own findings."""
    is_test, twin = rows.on_side(Split.TEST), np.full(len(rows), -1)
    take, sha256 = rows.codes("take"), rows.codes("sha256")
    for part in groups(rows.key("machine", "snr_db"), np.array(sorted(words), int)):
        owners = [row for row in part.tolist() for _ in words[row]]
        for match in find_copies([own for row in part.tolist() for own in words[row]], is_test[owners]):
            train, test = sorted((owners[match.first], owners[match.second]), key=lambda row: is_test[row])
            if take[train] != take[test] and sha256[train] != sha256[test]:
                twin[test] = train
    return rows.finding("copy-leak", twin >= 0, COPIED, lambda row: f"a copy of {rows.at('path', twin[row])}")
