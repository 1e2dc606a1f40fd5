"""What goes into a tree, and what stays out of it. Exports and a challenge's release both start here."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from toyadmos2_builder.base.arguments import as_names
from toyadmos2_builder.base.errors import AudioError, BuilderError, counted, listing, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.corpus.audiofolder import AUDIOFOLDER
from toyadmos2_builder.dcase.names import LAYOUTS
from toyadmos2_builder.dcase.placement import EDITIONS, Section, keeps_names, naming_of, place, sections_in, sections_of
from toyadmos2_builder.dcase.tree import DEVELOPMENT, EVALUATION
from toyadmos2_builder.task.choosing import choose_snrs
from toyadmos2_builder.task.columns import TREE_PATH
from toyadmos2_builder.task.snr import GivenSnr, Snr, snrs_of
from toyadmos2_builder.task.words import UNKNOWN, Split

_WITH_SUPPLEMENTAL = ("dcase2025", "dcase2026", AUDIOFOLDER)
_STEREO = "dcase2026"


@dataclass(frozen=True, eq=False)
class Contents:
    """A tree's clips, with the test clips still under their open names.

    `files` is what `place` gives, with `file` now starting at its `root`. It adds `open_name`, which blinding keeps,
    and whether the clip's machine is `blind`, and has `hidden` attributes.
    """

    layout: str
    snr: Snr
    sections: Sequence[Section]
    files: pd.DataFrame
    #: Whether these are the names that an imported benchmark was published under. Its blind clips have theirs already.
    as_published: bool = False

    @property
    def naming(self) -> str:
        return naming_of(self.layout)

    @property
    def blind(self) -> tuple[str, ...]:
        """The machines whose test clips have blind names in the tree."""
        return tuple(self.files["machine"][self.files["blind"] & (self.files["split"] == Split.TEST)].unique())

    @property
    def draws_names(self) -> bool:
        return bool(self.blind) and not self.as_published

    def answers(self, files: pd.DataFrame) -> pd.DataFrame:
        """The rows of `files` that ground truth is for: the labelled test clips, and of them the blind ones if any."""
        tests = files[(files["split"] == Split.TEST) & (files["label"] != UNKNOWN)]
        return tests[tests["blind"] | (not self.blind)]


def choose_contents(
    benchmark: Benchmark,
    layout: str,
    snr: GivenSnr = None,
    machine: str | Sequence[str] = (),
    section: str | int | Sequence[str | int] = (),
    attribute: str | Sequence[str] = (),
    *,
    blind: bool = False,
    reveal: bool = False,
) -> Contents:
    """Takes the arguments of `export`.

    Raises:
        AudioError: a WAV is missing.
        BuilderError: an argument names nothing, or the clips do not fit the layout.
    """
    if layout not in (known := (*LAYOUTS, *EDITIONS, AUDIOFOLDER)):
        raise BuilderError(f"There is no layout {layout!r}. {suggest(layout, known)}")
    chosen, clips = _one_snr(benchmark, snr)
    challenge = benchmark.spec.challenge
    evaluation, hidden = ((), ()) if reveal else (challenge.evaluation, challenge.hide_attributes)
    placing, wanted, machines = "dcase2021" if layout == AUDIOFOLDER else layout, as_names(section), as_names(machine)
    # What was published blind stays so in any layout.
    published_blind = clips["path"][clips[TREE_PATH].str.startswith(EVALUATION)] if TREE_PATH in clips else []
    as_published = keeps_names(clips, placing) and not (blind or reveal or attribute or layout == AUDIOFOLDER)
    if not as_published:
        clips = clips.drop(columns=TREE_PATH, errors="ignore")
    sections = sections_in(clips, placing, wanted, machines)
    files = place(clips, placing, wanted, machines=machines, hidden=hidden, attributes=as_names(attribute))
    owner = files["machine"].map({each.folder: each.machine for each in sections})
    is_blind = owner.isin(evaluation) | files["path"].isin(() if reveal else published_blind) | blind
    files = files.assign(open_name=files["name"], blind=is_blind, hidden=owner.isin(hidden))
    if not as_published:
        files = _fitting(files, layout)
    roots = files["blind"].map({True: EVALUATION, False: DEVELOPMENT})
    files = files.assign(root=roots, file=roots + "/" + files["file"]).sort_values("file", ignore_index=True)
    _check_present(benchmark, files)
    _warn_untrained(clips, files)
    if layout != AUDIOFOLDER:
        _check_dcase(clips[clips["path"].isin(files["path"])], files, layout)
    return Contents(layout, chosen, sections, files, as_published)


def _one_snr(benchmark: Benchmark, asked: GivenSnr) -> tuple[Snr, pd.DataFrame]:
    snrs = snrs_of(benchmark.clips["snr_db"])
    if len(chosen := choose_snrs(asked, snrs.unique(), benchmark.folder)) > 1:
        raise BuilderError(f"A tree holds one SNR, and the benchmark has {listing(chosen)}. Choose one with --snr.")
    return chosen[0], benchmark.clips[snrs == chosen[0]]


def _fitting(files: pd.DataFrame, layout: str) -> pd.DataFrame:
    """Leave out the clips that a layout has no place for."""
    if layout not in _WITH_SUPPLEMENTAL and (supplemental := files["split"] == Split.SUPPLEMENTAL).any():
        log.warning(
            "%s has no supplemental folder, so it lacks %s. dcase2025 and dcase2026 have one.",
            *(layout, counted(supplemental.sum(), "clip")),
        )
        files = files[~supplemental]
    if layout == AUDIOFOLDER and (secret := files["blind"] & (files["split"] == Split.TEST)).any():
        log.warning(
            "An audiofolder carries its labels, so it lacks the test clips of %s, which are blind. --reveal puts "
            "them in.",
            listing(files["machine"][secret].unique()),
        )
        files = files[~secret]
    if files.empty:
        raise BuilderError(f"No clip is left to export as {layout}. Choose another layout.")
    return files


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


def _check_dcase(clips: pd.DataFrame, placed: pd.DataFrame, layout: str) -> None:
    if (placed["section"].str.len() > 2).any():
        raise BuilderError(
            "DCASE's tools read two digits of a section's number, and a machine here has over 100 target domains. "
            "Export an audiofolder, or build it as several benchmarks."
        )
    if layout != _STEREO and (clips["channels"] > 1).any():
        log.warning("The clips keep all their channels. DCASE's baselines average them, or read only the first.")
    elif layout == _STEREO and len(others := clips["machine"][clips["channels"] != 2].unique()):
        log.warning(
            "The baseline of 2026 stops at a clip that has not two channels, near and far, as those of %s. Give them "
            "a scene with two microphones, or use --layout dcase2025.",
            listing(others),
        )
