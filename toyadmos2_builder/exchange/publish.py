"""Publish a benchmark: make its release, leave that in a draft on Zenodo, and make the draft public on request."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from toyadmos2_builder.base.arguments import as_list, as_names
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.guard import locked
from toyadmos2_builder.benchmark.layout import WORK
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.dcase.ground_truth import ground_truth_beside
from toyadmos2_builder.dcase.tokens import tokens
from toyadmos2_builder.exchange.deposit import Files, check_draft, fill_draft, find_earlier, open_draft, withheld_in
from toyadmos2_builder.exchange.ledger import Ledger
from toyadmos2_builder.exchange.release.assemble import make_release
from toyadmos2_builder.exchange.release.challenge import ChallengeOptions, make_challenge_release
from toyadmos2_builder.exchange.release.folder import Release
from toyadmos2_builder.exchange.release.index import ReleaseError
from toyadmos2_builder.exchange.release.stages import ReleaseStage, StageZip
from toyadmos2_builder.exchange.release.withholding import SPLITS
from toyadmos2_builder.exchange.secrecy import NOTHING, Secrecy
from toyadmos2_builder.exchange.zenodo.address import ZENODO, chosen_server, parse_record
from toyadmos2_builder.exchange.zenodo.connection import Connection, read_token
from toyadmos2_builder.exchange.zenodo.drafts import Draft
from toyadmos2_builder.exchange.zenodo.records import Record, RecordFile
from toyadmos2_builder.task.snr import GivenSnr


@dataclass(frozen=True)
class Publication:
    """A release, and what became of it. With `unchanged`, the newest published version already had these files."""

    release: Release
    status: Literal["dry-run", "draft", "published", "unchanged"]
    record: str | None = None
    url: str | None = None
    doi: str | None = None
    uploaded: tuple[str, ...] = ()


def publish(
    benchmark: StrPath | Benchmark,
    *,
    dry_run: bool = False,
    out: StrPath | None = None,
    withhold: str | None = None,
    audio: bool = True,
    layout: str | None = None,
    stage: str | None = None,
    snr: GivenSnr = None,
    section: str | int | Sequence[str | int] = (),
    attribute: str | Sequence[str] = (),
    ground_truth: StrPath | None = None,
    overrides: Sequence[str] = (),
    server: str | None = None,
    sandbox: bool = False,
    record: str | int | None = None,
    submit: bool = False,
    confirm: Callable[[Publication], bool] | None = None,
) -> Publication:
    """Pack a benchmark as a release, and upload it to a draft on Zenodo.

    The access token is read from the environment variable `ZENODO_TOKEN`.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`.
        dry_run: whether to only make the release. No network and no token are used then.
        out: the folder for the release. The default is `.toyadmos2/release` in the benchmark folder.
        withhold: the split to keep back: `test` or `train`. Pass `nothing` to release what was withheld before, or what
            the spec's `challenge` hides.
        audio: pass False to leave the audio out, even if the spec allows it.
        layout: a DCASE layout, such as `dcase2022`. With it, a challenge is released in stages, as zip archives.
        stage: the last stage of a challenge to release: `development`, `additional-training`, `evaluation` (the
            default) or `ground-truth`.
        snr: the SNR of a challenge, as in `export`.
        section: the sections of a challenge, as in `export`.
        attribute: the attributes that a challenge shows, as in `export`.
        ground_truth: the private folder for a challenge's labels. The default is `<benchmark>-ground-truth`. Blind
            names that it already holds are kept.
        overrides: a list of `KEY=VALUE` changes to the spec's `publish`, `version` and `description`.
        server: the URL of an InvenioRDM server to use in place of Zenodo.
        sandbox: whether to use Zenodo's sandbox.
        record: the DOI, URL or id of a draft or record to continue, if this folder does not know it.
        submit: whether to make the draft public. That cannot be undone.
        confirm: a function that receives the finished draft before it is submitted. It returns False to stop.

    Returns:
        A result with the `release`, and the `record`, `url` and `doi` on the server. Its `status` is `dry-run`, `draft`
        or `published`. It is `unchanged` if the newest published version already has these files.

    Raises:
        ReleaseError: the benchmark cannot be released as asked. Nothing has been sent.
        ZenodoError: there is no token, or the server cannot be reached or refuses. A second call continues the upload.
        FolderError: `out` holds other files, or the benchmark is in use.
    """
    if layout is None and (stage or snr is not None or as_list(section) or attribute or ground_truth):
        raise ReleaseError(
            "--stage, --snr, --section, --attribute and --ground-truth are for a challenge's release. Give its "
            "--layout, or leave them out."
        )
    if layout is not None and (not audio or withhold not in (None, NOTHING)):
        raise ReleaseError(
            "A challenge's release is its audio, and --stage says how much of it. Leave out --no-audio and --withhold."
        )
    benchmark = load(benchmark)
    server = chosen_server(server, sandbox) or ZENODO
    named = None if record is None else parse_record(record, server).record
    token = None if dry_run else read_token(server)
    with locked(benchmark.folder):
        ledger = Ledger(benchmark.folder, benchmark.spec.name, server)
        options = None
        if layout is not None:
            options = ChallengeOptions(
                layout, _ground_truth(ground_truth, benchmark, ledger), stage, snr, section, attribute
            )
        secrecy = Secrecy(benchmark.manifest, withhold, options)
        secrecy.check_challenge()
        secrecy.check_earlier(ledger.withheld, ledger.blind)
        secrecy.check_attributes(ledger.attributes)
        folder = benchmark.folder / WORK / "release" if out is None else Path(out)
        if options:
            release = make_challenge_release(benchmark, folder, options, overrides)
        else:
            withheld = None if withhold == NOTHING else withhold
            release = make_release(benchmark, folder, withheld=withheld, audio=audio, overrides=overrides)
        if dry_run:
            return Publication(release, "dry-run")
        with closing(Connection(server, token)) as connection:
            earlier = find_earlier(connection, ledger, named)
            secrecy.check_earlier(earlier.withheld, _blind_in(earlier.published, benchmark))
            ledger.set_withheld(
                release.withheld, benchmark.spec.challenge.evaluation, as_names(attribute), release.ground_truth
            )
            files = {name: RecordFile.of(release.folder / name) for name in release.files}
            if last := earlier.published:
                if last.files == files:
                    ledger.update(record=last.id)
                    return Publication(release, "unchanged", last.id, f"{server}/records/{last.id}", last.doi)
                _check_public_training(last, benchmark, files)
                _warn_of_last_version(last, release, files)
            draft = open_draft(connection, ledger, earlier)
            # The next version's draft may have been filled from another folder.
            secrecy.check_earlier(withheld_in(draft.record))
            return _upload(server, draft, release, files, (confirm or (lambda draft: True)) if submit else None)


def _ground_truth(given: StrPath | None, benchmark: Benchmark, ledger: Ledger) -> Path:
    """Where the last upload's blind names are, unless another folder is given."""
    if given is not None:
        return Path(given)
    if ledger.ground_truth is None:
        return ground_truth_beside(benchmark.folder)
    if not ledger.ground_truth.is_dir() or not any(ledger.ground_truth.iterdir()):
        raise FolderError(
            f"The ground truth of the last upload is no longer in {ledger.ground_truth}, and its blind names cannot be "
            "drawn again. Say where it is now with --ground-truth. A new folder there gives the clips new names."
        )
    return ledger.ground_truth


def _blind_in(record: Record | None, benchmark: Benchmark) -> list[str]:
    """The machines that a published challenge has among its evaluation machines."""
    return [
        machine
        for machine, folder in tokens(benchmark.spec.machines).items()
        if record and StageZip(ReleaseStage.ADDITIONAL_TRAINING, folder).name in (record.files or ())
    ]


def _check_public_training(last: Record, benchmark: Benchmark, files: Files) -> None:
    """Another build's blind test may hold the takes that an earlier version gave out as normal training clips."""
    public, folders = last.files or {}, tokens(benchmark.spec.machines)
    names = [StageZip(ReleaseStage.ADDITIONAL_TRAINING, folders[it]).name for it in benchmark.spec.challenge.evaluation]
    changed = [name for name in names if name in public and name in files and files[name] != public[name]]
    if changed and StageZip(ReleaseStage.GROUND_TRUTH).name not in public:
        raise ReleaseError(
            f"{changed[0]} differs from the one in record {last.id}, which stays public. This build's blind test may "
            "hold those training clips, and so give their labels away. Publish the build that the record came from, "
            "with the same options. To start over, use recordings that were not released, under another name."
        )


def _warn_of_last_version(last: Record, release: Release, files: Files) -> None:
    if last.body["metadata"].get("version") == release.credits.version:
        log.warning(
            "The published record has version %s too. Tell the two apart with --set version=...",
            release.credits.version,
        )
    for name in set(release.withheld) - withheld_in(last):
        kind = "split" if name in SPLITS else "stage"
        log.warning("The record %s did not withhold the %s %s, and it stays public.", last.id, name, kind)
    if release.ground_truth and last.files:
        for name in (name for name in files if name.endswith("_test.zip")):
            if last.files.get(name, files[name]) != files[name]:
                log.warning(
                    "%s differs from the published one, so entries that were scored on that may not fit the ground "
                    "truth in %s. To keep its names, give its folder with --ground-truth.",
                    *(name, release.ground_truth),
                )


def _upload(
    server: str, draft: Draft, release: Release, files: Files, confirm: Callable[[Publication], bool] | None
) -> Publication:
    """Fill the draft, and submit it if there is a `confirm` and that agrees."""
    uploaded = fill_draft(draft, release, files)
    record = draft.record.id
    drafted = Publication(release, "draft", record, draft.url, uploaded=uploaded)
    if confirm is None or not confirm(drafted):
        return drafted
    check_draft(draft, files)
    return replace(drafted, status="published", url=f"{server}/records/{record}", doi=draft.publish().doi)
