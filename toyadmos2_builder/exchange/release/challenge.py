"""Make the release of a challenge: its stages, as zips of a DCASE tree.

It has no manifest, spec, results or report, since each of those tells labels. Nor has it the benchmark's content id,
which is a hash of them.
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from toyadmos2_builder.base.errors import suggest
from toyadmos2_builder.base.files import walk, write_text
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.benchmark.guard import check_folder, scratch
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.wavs import wavs_by_path
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.corpus.audiofolder import AUDIOFOLDER
from toyadmos2_builder.exchange.export.blind import check_blindable
from toyadmos2_builder.exchange.export.contents import Contents, choose_contents
from toyadmos2_builder.exchange.export.tables import write_attributes
from toyadmos2_builder.exchange.export.trees import check_apart
from toyadmos2_builder.exchange.release import index as names
from toyadmos2_builder.exchange.release.answers import blinded_as_in, ground_truth_files
from toyadmos2_builder.exchange.release.assemble import refuse_errors, warn_of_quota, with_overrides
from toyadmos2_builder.exchange.release.challenge_sheet import challenge_datasheet, challenge_summary
from toyadmos2_builder.exchange.release.credits import citation_file, read_credits
from toyadmos2_builder.exchange.release.croissant import croissant_file
from toyadmos2_builder.exchange.release.folder import Release, earlier_release, finish, hashes_in
from toyadmos2_builder.exchange.release.index import ReleaseError, ReleaseIndex
from toyadmos2_builder.exchange.release.rights import Rights, idle_exceptions, read_rights
from toyadmos2_builder.exchange.release.shards import write_zip
from toyadmos2_builder.exchange.release.stages import GROUND_TRUTH_FOLDER, STAGES, ReleaseStage, StageZip
from toyadmos2_builder.exchange.release.withholding import check_texts, secret_names
from toyadmos2_builder.task.snr import GivenSnr


@dataclass(frozen=True)
class ChallengeOptions:
    """How a benchmark is released as a challenge: the arguments of `publish` that go with a layout."""

    layout: str
    ground_truth: Path
    stage: str | None = None
    snr: GivenSnr = None
    section: str | int | Sequence[str | int] = ()
    attribute: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.stage is not None and self.stage not in STAGES:
            raise ReleaseError(f"There is no stage {self.stage!r}. {suggest(self.stage, STAGES)}")
        if self.layout == AUDIOFOLDER:
            raise ReleaseError("A challenge is released in one of DCASE's layouts, from dcase2020 to dcase2026.")

    @property
    def last(self) -> ReleaseStage:
        return ReleaseStage(self.stage or ReleaseStage.EVALUATION)


def make_challenge_release(
    benchmark: Benchmark, out: Path, options: ChallengeOptions, overrides: Sequence[str] = ()
) -> Release:
    """Write the stages up to `options.last` into `out`, in place of any earlier release. The caller holds the lock.

    Raises:
        ReleaseError: the spec lacks credits or does not allow the audio, or the benchmark has validation errors.
        BuilderError: the benchmark does not fit the layout, or cannot be blinded.
        FolderError: `out` holds other files, or the ground truth's folder holds another's.
    """
    manifest = with_overrides(benchmark.manifest, overrides)
    credits = read_credits(manifest.spec)
    whole = choose_contents(benchmark, options.layout, options.snr, (), options.section, options.attribute)
    if options.last == ReleaseStage.GROUND_TRUTH and (not whole.blind or whole.answers(whole.files).empty):
        raise ReleaseError("No machine is blind with known labels, so there is no ground truth. Leave out --stage.")
    withheld = tuple(map(str, options.last.later)) if whole.files["blind"].any() else ()
    files = _released(whole.files, withheld)
    rights = _rights(manifest, files)
    truth = options.ground_truth if whole.draws_names and ReleaseStage.EVALUATION not in withheld else None
    check_apart(out, truth)
    earlier = earlier_release(out)
    validation = validate_benchmark(benchmark)
    refuse_errors(benchmark, validation)
    if withheld:
        _check_texts(manifest, whole)
    if truth is not None:
        check_folder(truth, "publish", None, outside=[benchmark.folder])
        check_blindable(benchmark, whole.files, whole.naming)
        files = _released(blinded_as_in(truth, whole), withheld)
    for file in earlier:
        file.unlink()
    paragraphs = challenge_summary(manifest, credits, whole.layout, files, withheld)
    abstract = " ".join(paragraphs)
    with scratch(out) as folder:
        zips = _write_zips(benchmark, whole, files, folder)
        if options.last == ReleaseStage.GROUND_TRUTH:
            members = ((f"{GROUND_TRUTH_FOLDER}/{path}", it) for path, it in ground_truth_files(whole, files).items())
            write_zip(folder / StageZip(ReleaseStage.GROUND_TRUTH).name, members)
        sha256 = hashes_in(folder)
        content_id = _content_id(sha256)
        sheet = challenge_datasheet(manifest, credits, content_id, paragraphs, files, rights, validation)
        write_text(folder / names.DATASHEET, sheet)
        write_text(folder / names.CITATION, citation_file(credits, abstract, content_id))
        write_text(folder / names.CROISSANT, croissant_file(None, content_id, credits, abstract, list(zips), sha256))
        index = ReleaseIndex(content_id, (), {}, whole.layout, dict.fromkeys(sha256, "") | zips)
        listed = finish(folder, out, index, sha256)
    return Release(out, listed, content_id, withheld, None, credits, tuple(paragraphs), truth)


def _released(files: pd.DataFrame, withheld: Sequence[str]) -> pd.DataFrame:
    """The files of the stages that are not withheld, each with its `zip`."""
    places = files[["machine", "split", "blind"]].itertuples(index=False)
    zips = [StageZip.of(machine, split, blind=blind) for machine, split, blind in places]
    kept = files.assign(zip=[it.name for it in zips])[[it.stage not in withheld for it in zips]]
    if kept.empty:
        raise ReleaseError(
            "Every machine is under challenge.evaluation, so this stage has no clips. Give a later one with --stage."
        )
    if (count := kept["zip"].nunique()) > names.MAX_SHARDS:
        raise ReleaseError(
            f"These machines need {count} zips, and a record has room for {names.MAX_SHARDS}. "
            "Build the challenge as several benchmarks."
        )
    return kept


def _rights(manifest: Manifest, files: pd.DataFrame) -> Rights:
    sources = manifest.spec.publish.get("sources") or ()
    rights = read_rights(sources, manifest.rows_at(files["path"]))
    if obstacle := rights.obstacle() or idle_exceptions(sources, manifest.table):
        raise ReleaseError(
            f"A challenge's stages are audio, and the spec does not allow passing that on: {obstacle}. "
            "If the recordings' terms allow it, say so under publish.sources, with `redistribute: true`."
        )
    return rights


def _check_texts(manifest: Manifest, contents: Contents) -> None:
    """Of the spec, only the credits and the description are released, and the sources without their paths."""
    stated = dict(manifest.spec.publish)
    stated["sources"] = [[it.get("licence"), it.get("credit")] for it in stated.get("sources") or ()]
    secret = manifest.rows_at(contents.answers(contents.files)["path"])
    check_texts([stated, manifest.spec.data.get("description")], manifest, secret_names(secret))


def _write_zips(benchmark: Benchmark, contents: Contents, files: pd.DataFrame, folder: Path) -> dict[str, str]:
    """Write each zip in the order of its members' names, and give the machine of each."""
    wavs = wavs_by_path(benchmark.manifest.table)
    size = sum(wavs[path].size for path in files["path"])
    warn_of_quota(size)

    def members(rows: pd.DataFrame, advance: Callable[[float], None]) -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory(prefix="toyadmos2-") as tables:
            if contents.naming == "dcase2022":
                write_attributes(Path(tables), rows)
            yield from ((path, Path(tables, path).read_bytes()) for path in sorted(walk(Path(tables))))
        for file, path in sorted(zip(rows["file"], rows["path"], strict=True)):
            yield file, wavs[path].file_bytes(benchmark.folder)
            advance(wavs[path].size)

    with progress("Packing audio", size, in_bytes=True) as advance:
        for name, rows in files.groupby("zip"):
            write_zip(folder / name, members(rows, advance))
    return dict(sorted(zip(files["zip"], files["machine"], strict=True)))


def _content_id(sha256: Mapping[str, str]) -> str:
    lines = "".join(f"{digest}  {name}\n" for name, digest in sha256.items())
    return f"zips:{hashlib.sha256(lines.encode()).hexdigest()}"
