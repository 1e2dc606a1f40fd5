"""`toyadmos2 diff`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import PATH, examples
from toyadmos2_builder.cli.text import echo

if TYPE_CHECKING:
    from toyadmos2_builder.checks.diff.compare import Diff

_SHOWN_CLIPS = 5
_PAIRED = "as a pair; the training clips differ and the test clips are the same, so `evaluate` can give the difference"


@click.command(
    "diff",
    epilog=examples(
        "toyadmos2 diff bench-1.0 bench", "toyadmos2 diff old/manifest.parquet bench/manifest.parquet --check"
    ),
)
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option("--check", is_flag=True, help="Exit with 1 unless the version of B rose as much as the changes require.")
@click.option("--json", "in_json", is_flag=True, help="Print JSON, with every clip that differs.")
def command(a: Path, b: Path, check: bool, in_json: bool) -> None:
    """Say what changed between two versions of a benchmark.

    A is the earlier version and B is the later one. Each is a folder or a manifest, and no audio is read. The command
    lists the clips that were added, removed or changed, and the causes. It says whether scores can be compared, and
    which part of the version number should rise.
    """

    earlier, later = tb.load(a), tb.load(b)
    result = tb.diff(earlier, later)
    if in_json:
        click.echo(json.dumps(result.as_json(), indent=2))
    else:
        # An import has no spec to set a version in.
        version = [] if later.manifest.is_imported else [_version(result)]
        for line in (*_clips(result), *_causes(result), *_scores(result), *version):
            echo(printable(line))
    if check and not result.version_ok:
        raise click.exceptions.Exit(1)


def _clips(result: "Diff") -> Iterator[str]:
    if result.content_ids[0] == result.content_ids[1]:
        yield f"Clips: the same {result.unchanged:,}, with content id {result.content_ids[0]}."
        return
    kinds = {
        "added": result.added,
        "removed": result.removed,
        "changed": result.changed,
        "relabelled": result.relabelled,
    }
    counts = ", ".join(f"{len(paths):,} {kind}" for kind, paths in kinds.items())
    yield f"Clips: {counts}, {result.unchanged:,} the same."
    if result.withheld:
        yield f"  The {' and '.join(result.withheld)} split is withheld, and is not compared."
    for kind, paths in kinds.items():
        yield from (f"  {kind} {path}" for path in paths[:_SHOWN_CLIPS])
        if len(paths) > _SHOWN_CLIPS:
            yield f"  and {len(paths) - _SHOWN_CLIPS:,} more {kind}"


def _causes(result: "Diff") -> Iterator[str]:
    harmless = [each for each in result.spec_changes if each not in result.spec_causes and each.key != "version"]
    for title, lines in (
        ("Causes:", [*result.spec_causes, *result.other_causes]),
        ("Other changes to the spec:", harmless),
    ):
        if lines:
            yield title
            yield from (f"  - {line}" for line in lines)


def _scores(result: "Diff") -> Iterator[str]:
    """One line if all machines and SNRs agree, and otherwise a line for each machine's SNRs that do."""
    from toyadmos2_builder.task.snr import Snr

    verdicts = [
        _PAIRED if each.same_tests and each.verdict == "no" else f"{each.verdict}; {each.reason}".removesuffix("; ")
        for each in result.scores
    ]
    if len(set(verdicts)) == 1:
        yield f"Scores compare: {verdicts[0]}."
        return
    snrs: dict[tuple[str, str], list[str]] = {}
    for each, verdict in zip(result.scores, verdicts, strict=True):
        snrs.setdefault((each.machine, verdict), []).append(Snr.parse(each.snr).title)
    yield "Scores compare:"
    yield from (f"  - {machine} ({', '.join(names)}): {verdict}." for (machine, verdict), names in snrs.items())


def _version(result: "Diff") -> str:
    need = "No new version" if result.should_rise == "none" else f"A new {result.should_rise} version"
    if result.did_rise is None:
        outcome = ". The version went down, or does not have the form 1.2.0"
    elif result.should_rise == "none":
        outcome = ""
    else:
        outcome = ", and B has one" if result.version_ok else ", but B does not have one"
    step = "" if result.version_ok or result.suggested_version is None else f" Set version: {result.suggested_version}."
    return f"Version: {' -> '.join(result.versions)}. {need} is needed{outcome}.{step}"
