"""Export a benchmark as a tree that other tools read: DCASE's layouts, open or blind, or Hugging Face's audiofolder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from toyadmos2_builder.audio.wav import write_wav
from toyadmos2_builder.base.arguments import as_names
from toyadmos2_builder.base.errors import AudioError, BuilderError, FolderError, listing, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.benchmark.guard import check_folder, scratch
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.wavs import wavs_of
from toyadmos2_builder.dcase.ground_truth import write_ground_truth
from toyadmos2_builder.dcase.names import LAYOUTS
from toyadmos2_builder.dcase.placement import Section, place, sections_of
from toyadmos2_builder.exchange.export.blind import blinded, level_times, refuse_shortcuts
from toyadmos2_builder.exchange.export.tables import write_attributes, write_metadata, write_sections
from toyadmos2_builder.task.choosing import choose_snrs
from toyadmos2_builder.task.snr import GivenSnr, Snr, snrs_of

AUDIOFOLDER = "audiofolder"


@dataclass(frozen=True, eq=False)
class ExportResult:
    """What was written. `files` has a row per WAV: its `file` in `folder`, its manifest `path`, and its `split`."""

    folder: Path
    layout: str
    snr: str
    sections: Sequence[Section] = field(repr=False)
    files: pd.DataFrame = field(repr=False)
    ground_truth: Path | None


def export(
    benchmark: StrPath | Benchmark,
    out: StrPath,
    *,
    layout: str,
    snr: GivenSnr = None,
    section: str | int | Sequence[str | int] = (),
    blind: bool = False,
    ground_truth: StrPath | None = None,
) -> ExportResult:
    """Copy one SNR of a benchmark into a new tree, checking each clip against the manifest.

    Args:
        layout: `dcase2020`, `dcase2021`, `dcase2022` (which serves later years too) or `audiofolder`.
        snr: `clean` or a number. It may be left out if the benchmark has one SNR.
        section: export just these sections, by number or by the name of their target domain.
        blind: hide the test clips' labels.
        ground_truth: where to write the labels for the evaluators. A blind export's default is `<out>-ground-truth`.

    Raises:
        FolderError: a folder is not empty, or lies in the benchmark or in the other.
        AudioError: a WAV is missing or damaged. Nothing is left of the export.
        BuilderError: an argument names nothing, or the benchmark cannot be blinded, as when it has a shortcut that
            its spec does not accept.
    """
    if layout not in (*LAYOUTS, AUDIOFOLDER):
        raise BuilderError(f"There is no layout {layout!r}. {suggest(layout, (*LAYOUTS, AUDIOFOLDER))}")
    if layout == AUDIOFOLDER and (blind or ground_truth is not None):
        raise BuilderError("An audiofolder carries its labels. For a blind export or ground truth, use a DCASE layout.")
    opened, folder = load(benchmark), Path(out)
    truth = None if ground_truth is None else Path(ground_truth)
    if blind and truth is None:
        truth = Path(f"{folder.resolve()}-ground-truth")
    check_folders(opened.folder, folder, truth)
    chosen, clips = _one_snr(opened, snr)
    sections = sections_of(clips, as_names(section))
    placed = place(clips, "dcase2021" if layout == AUDIOFOLDER else layout, as_names(section))
    _check_present(opened, placed)
    _warn_untrained(clips, placed)
    if layout == AUDIOFOLDER:
        files = _write_audiofolder(opened, folder, placed)
    else:
        _check_dcase(clips, placed, truth)
        placed = placed.assign(open_name=placed["name"])
        if blind:
            placed = blinded(placed, clips, layout)
            refuse_shortcuts(opened, placed)
        files = _write_dcase(opened, folder, truth, placed, sections, layout, blind)
    return ExportResult(folder, layout, str(chosen), sections, files[["file", "path", "split"]], truth)


def _one_snr(benchmark: Benchmark, asked: GivenSnr) -> tuple[Snr, pd.DataFrame]:
    snrs = snrs_of(benchmark.clips["snr_db"])
    if len(chosen := choose_snrs(asked, snrs.unique(), benchmark.folder)) > 1:
        raise BuilderError(f"A tree holds one SNR, and the benchmark has {listing(chosen)}. Choose one with --snr.")
    return chosen[0], benchmark.clips[snrs == chosen[0]]


def _check_present(benchmark: Benchmark, placed: pd.DataFrame) -> None:
    missing = [path for path in placed["path"].unique() if not (benchmark.folder / path).is_file()]
    if missing:
        left_out = benchmark.left_out
        reason = f", since {left_out.describe()}" if left_out else ""
        raise AudioError(
            f"{benchmark.folder} lacks {len(missing):,} of the WAVs to export{reason}: {listing(missing, 3)}. "
            "Download them, or build the manifest again from its corpus."
        )


def _warn_untrained(clips: pd.DataFrame, placed: pd.DataFrame) -> None:
    """In a workbook, a section may be a target alone, or have no training clips: it relies on those of others."""
    training = clips[(clips["split"] == "train") & (clips["role"] == "source")]
    exported = clips["machine"][clips["path"].isin(placed["path"])]
    trained = training["machine"][training["path"].isin(placed["path"])]
    for machine in sorted(set(exported).difference(trained).intersection(training["machine"])):
        origins = set(training["section"][training["machine"] == machine])
        numbers = [each.number for each in sections_of(clips) if each.machine == machine and each.origin in origins]
        log.warning(
            "The chosen sections have none of the source's training clips of %s. To get them, add --section with: %s.",
            machine,
            listing(numbers),
        )


def _check_dcase(clips: pd.DataFrame, placed: pd.DataFrame, truth: Path | None) -> None:
    if (placed["section"].str.len() > 2).any():
        raise BuilderError(
            "DCASE's tools read two digits of a section's number, and a machine here has over 100 target domains. "
            "Export an audiofolder, or build it as several benchmarks."
        )
    if truth is not None and not (placed["split"] == "test").any():
        raise BuilderError("There are no test clips to blind or to give ground truth for. Export without that option.")
    if (clips["channels"] > 1).any():
        log.warning("The clips keep all their channels. DCASE's baselines average them, or read only the first.")


def _write_dcase(
    benchmark: Benchmark,
    folder: Path,
    truth: Path | None,
    placed: pd.DataFrame,
    sections: Sequence[Section],
    layout: str,
    blind: bool,
) -> pd.DataFrame:
    root = "eval_data" if blind else "dev_data"
    files = placed.assign(file=f"{root}/" + placed["file"])
    with ExitStack() as stack:
        stage = stack.enter_context(staged(folder))
        # Entered last, so finished first: a blind tree never exists without its ground truth.
        if truth is not None:
            tests = placed[placed["split"] == "test"]
            write_ground_truth(stack.enter_context(staged(truth, private=True)), tests, layout)
        _copy(benchmark, stage, files)
        write_sections(stage, sections)
        if layout == "dcase2022":
            write_attributes(stage / root, placed[placed["split"] == "train"] if blind else placed)
        if blind:
            level_times(stage)
        else:
            write_csv(stage / "clips.csv", ("file", "path"), files[["file", "path"]].to_numpy().tolist())
    return files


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
    wavs = {wav.path: wav for wav in wavs_of(benchmark.manifest.table)}
    with progress("Copying clips", len(files)) as advance:
        for path, file in zip(files["path"], files["file"], strict=True):
            (stage / file).parent.mkdir(parents=True, exist_ok=True)
            write_wav(stage / file, wavs[path].read(benchmark.folder), wavs[path].sample_rate)
            advance(1)


def check_folders(benchmark: Path, out: Path, ground_truth: Path | None) -> None:
    """Raise `FolderError` unless the export and its ground truth have empty folders, apart from all else."""
    if ground_truth is not None:
        public, private = out.resolve(), ground_truth.resolve()
        if private.is_relative_to(public) or public.is_relative_to(private):
            raise FolderError(
                f"The ground truth ({ground_truth}) and the export ({out}) may not lie one within the other, or the "
                "labels would be passed on with the audio. Give two separate folders."
            )
    for folder in filter(None, (out, ground_truth)):
        check_folder(folder, "export", outside=[benchmark])


@contextmanager
def staged(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """A `scratch` folder whose contents move up if the block succeeds."""
    with scratch(folder, private=private) as stage:
        check_folder(folder, "export", [stage.name])
        yield stage
        # Folders go last, so that audio is never there without the tables that describe it.
        for entry in sorted(stage.iterdir(), key=lambda entry: (entry.is_dir(), entry.name)):
            entry.rename(folder / entry.name)
