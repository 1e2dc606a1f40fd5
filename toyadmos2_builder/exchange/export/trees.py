"""Export a benchmark as a tree that other tools read: DCASE's layouts, open or blind, or Hugging Face's audiofolder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from toyadmos2_builder.audio.wav import write_wav
from toyadmos2_builder.base.errors import BuilderError, FolderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.benchmark.guard import check_folder, scratch
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.wavs import wavs_by_path
from toyadmos2_builder.corpus.audiofolder import AUDIOFOLDER
from toyadmos2_builder.dcase.ground_truth import ground_truth_beside, write_ground_truth
from toyadmos2_builder.dcase.placement import Section
from toyadmos2_builder.exchange.export.blind import blinded, check_blindable, level_times
from toyadmos2_builder.exchange.export.contents import Contents, choose_contents
from toyadmos2_builder.exchange.export.tables import write_attributes, write_metadata, write_sections
from toyadmos2_builder.task.snr import GivenSnr


@dataclass(frozen=True, eq=False)
class ExportResult:
    """What was written. `files` has a row per WAV: its `file` in `folder`, its manifest `path`, and its `split`."""

    folder: Path
    layout: str
    snr: str
    sections: Sequence[Section] = field(repr=False)
    files: pd.DataFrame = field(repr=False)
    ground_truth: Path | None
    #: The machines whose test clips have blind names, as the tree calls them.
    blind: tuple[str, ...] = ()


def export(
    benchmark: StrPath | Benchmark,
    out: StrPath,
    *,
    layout: str,
    snr: GivenSnr = None,
    machine: str | Sequence[str] = (),
    section: str | int | Sequence[str | int] = (),
    attribute: str | Sequence[str] = (),
    blind: bool = False,
    reveal: bool = False,
    ground_truth: StrPath | None = None,
) -> ExportResult:
    """Copy one SNR of a benchmark into a folder layout that other tools read.

    Each clip is checked against the manifest. In every layout, the test labels and the attributes that the spec's
    `challenge` hides are left out.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`.
        out: a new or empty folder.
        layout: `dcase2020` to `dcase2026`, or `audiofolder`.
        snr: `clean` or a number of decibels. You may leave it out if the benchmark has only one SNR.
        machine: export only these machines.
        section: export only these sections. Give their numbers, or the names of their target domains.
        attribute: show only these attributes in file names and attribute tables.
        blind: whether to hide the labels of the test clips for every machine.
        reveal: whether to ignore the spec's `challenge` and show everything.
        ground_truth: the folder in which to write the labels for the evaluators. It gets the labels of the blind
            machines, or of all machines if none is blind. With blind machines, the default is `<out>-ground-truth`.

    Returns:
        A result with the `folder`, the `ground_truth` folder and the `blind` machines. Its `files` is a DataFrame with
        one row for each WAV file: the `file` in the export, its `path` in the manifest, and its `split`.

    Raises:
        FolderError: an output folder is not empty, or lies inside the benchmark or inside the other output folder.
        AudioError: a WAV file is missing or damaged. The unfinished export is removed.
        BuilderError: an argument names something that does not exist, or the benchmark cannot be made blind. That
            happens, for example, when it has a shortcut that its spec does not accept.
    """
    if layout == AUDIOFOLDER and (blind or attribute or ground_truth is not None):
        raise BuilderError(
            "An audiofolder carries its labels and attributes. For a blind export, chosen attributes or ground truth, "
            "use a DCASE layout."
        )
    if blind and reveal:
        raise BuilderError("--blind hides every machine's test labels, and --reveal shows them. Give one of the two.")
    opened, folder = load(benchmark), Path(out)
    contents = choose_contents(opened, layout, snr, machine, section, attribute, blind=blind, reveal=reveal)
    files, truth = contents.files, None if ground_truth is None else Path(ground_truth)
    if (blind or truth is not None) and contents.answers(files).empty:
        raise BuilderError(
            "There are no test clips with labels to blind or to give ground truth for. Export without that option."
        )
    if truth is None and contents.draws_names:
        truth = ground_truth_beside(folder)
    check_apart(folder, truth)
    for each in filter(None, (folder, truth)):
        check_folder(each, "export", outside=[opened.folder])
    if layout == AUDIOFOLDER:
        files = _write_audiofolder(opened, folder, files)
    else:
        if contents.draws_names:
            check_blindable(opened, files, contents.naming)
            files = blinded(files, contents.naming)
        _write_dcase(opened, folder, truth, contents, files)
    listed = files[["file", "path", "split"]]
    return ExportResult(folder, layout, str(contents.snr), contents.sections, listed, truth, contents.blind)


def _write_dcase(
    benchmark: Benchmark, folder: Path, truth: Path | None, contents: Contents, files: pd.DataFrame
) -> None:
    with ExitStack() as stack:
        stage = stack.enter_context(staged(folder))
        # Entered last, so finished first: a blind tree never exists without its ground truth.
        if truth is not None:
            private = stack.enter_context(staged(truth, private=True))
            write_ground_truth(private, contents.answers(files), contents.naming)
        _copy(benchmark, stage, files)
        write_sections(stage, contents.sections, set(files["machine"][files["hidden"]]))
        if contents.naming == "dcase2022":
            write_attributes(stage, files)
        if len(told := files[~files["blind"] & ~files["hidden"]]):
            write_csv(stage / "clips.csv", ("file", "path"), told[["file", "path"]].to_numpy().tolist())
        if contents.blind:
            level_times(stage)


def _write_audiofolder(benchmark: Benchmark, folder: Path, placed: pd.DataFrame) -> pd.DataFrame:
    """Split folders are flat, because `datasets` takes any folder with a word like `train` in its name for a split."""
    files = placed.drop_duplicates("path")
    numbers = files.groupby(["split", "machine", "label"]).cumcount().map("{:06}".format)
    files = files.assign(file=files["split"] + "/" + files["machine"] + "_" + files["label"] + "_" + numbers + ".wav")
    files = files.sort_values("file", ignore_index=True)
    with staged(folder) as stage:
        _copy(benchmark, stage, files)
        write_metadata(stage, benchmark.manifest.table, files)
    return files


def _copy(benchmark: Benchmark, stage: Path, files: pd.DataFrame) -> None:
    """Write each WAV anew from its checked samples, in name order. It shares no link, tag or time with its source."""
    wavs = wavs_by_path(benchmark.manifest.table)
    with progress("Copying clips", len(files)) as advance:
        for path, file in zip(files["path"], files["file"], strict=True):
            (stage / file).parent.mkdir(parents=True, exist_ok=True)
            write_wav(stage / file, wavs[path].read(benchmark.folder), wavs[path].sample_rate)
            advance(1)


def check_apart(out: Path, ground_truth: Path | None) -> None:
    """Raise `FolderError` if the ground truth would be passed on with what is public."""
    if ground_truth is not None:
        public, private = out.resolve(), ground_truth.resolve()
        if private.is_relative_to(public) or public.is_relative_to(private):
            raise FolderError(
                f"The ground truth ({ground_truth}) and the export ({out}) may not lie one within the other, or the "
                "labels would be passed on with the audio. Give two separate folders."
            )


@contextmanager
def staged(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """A `scratch` folder whose contents move up if the block succeeds."""
    with scratch(folder, private=private) as stage:
        check_folder(folder, "export", [stage.name])
        yield stage
        # Folders go last, so that audio is never there without the tables that describe it.
        for entry in sorted(stage.iterdir(), key=lambda entry: (entry.is_dir(), entry.name)):
            entry.rename(folder / entry.name)
