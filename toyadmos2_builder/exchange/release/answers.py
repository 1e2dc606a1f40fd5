"""A challenge's private ground truth. It is also the one record of the blind names, which every release must keep."""

import tempfile
from pathlib import Path

import pandas as pd

from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import walk
from toyadmos2_builder.base.tables import read_table
from toyadmos2_builder.benchmark.guard import check_folder
from toyadmos2_builder.dcase.ground_truth import TAKES, read_ground_truth, write_ground_truth
from toyadmos2_builder.dcase.names import parse_name
from toyadmos2_builder.exchange.export.blind import blinded
from toyadmos2_builder.exchange.export.contents import Contents
from toyadmos2_builder.exchange.export.trees import staged


def blinded_as_in(folder: Path, contents: Contents) -> pd.DataFrame:
    """A tree's files, under the blind names of the ground truth in `folder`. Where it has none, they are drawn.

    Raises:
        FolderError: it holds other files, or the ground truth of other clips. It is never replaced.
        ScoreError: its ground truth is damaged.
    """
    if not (folder / TAKES).is_file():
        check_folder(folder, "publish")
        files = blinded(contents.files, contents.naming)
        with staged(folder, private=True) as stage:
            write_ground_truth(stage, contents.answers(files), contents.naming)
        return files
    columns = read_table(folder / TAKES, ("name", "path")).columns
    earlier = {
        (parsed.section, path): str(parsed)
        for name, path in zip(columns["name"], columns["path"], strict=True)
        # The ground truth of an open export has labelled names, which must never be taken over.
        if (parsed := parse_name(name)) and not parsed.label and not parsed.attributes
    }
    files = blinded(contents.files, contents.naming, earlier)
    with tempfile.TemporaryDirectory(prefix="toyadmos2-") as expected:
        write_ground_truth(Path(expected), contents.answers(files), contents.naming)
        ours, theirs = (read_ground_truth(each) for each in (Path(expected), folder))
    if (ours[0], set(ours[1])) != (theirs[0], set(theirs[1])):
        raise FolderError(
            f"{folder} holds the ground truth of other clips: of another build, SNR, section or layout, or of an open "
            "export. Keep it if those were released, and give a new folder with --ground-truth."
        )
    return files


def ground_truth_files(contents: Contents, files: pd.DataFrame) -> dict[str, bytes]:
    """The ground truth, written anew, so that nothing else in its owner's folder is released with it."""
    with tempfile.TemporaryDirectory(prefix="toyadmos2-") as folder:
        write_ground_truth(Path(folder), contents.answers(files), contents.naming)
        return {path: Path(folder, path).read_bytes() for path in sorted(walk(Path(folder)))}
