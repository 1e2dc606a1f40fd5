"""`toyadmos2 publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.cli.common import DCASE_LAYOUTS, PATH, examples
from toyadmos2_builder.cli.export import attribute_option, section_option
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo, shown_path, width, wrapped

if TYPE_CHECKING:
    from toyadmos2_builder.exchange.publish import Publication
    from toyadmos2_builder.exchange.release.folder import Release


@click.command(
    "publish",
    epilog=examples(
        "toyadmos2 publish bench --dry-run",
        "toyadmos2 publish bench --sandbox",
        "toyadmos2 publish bench --layout dcase2025 --snr 0 --stage development --dry-run",
    ),
)
@click.argument("benchmark", type=PATH)
@click.option(
    "--dry-run", is_flag=True, help="Only make the release folder, so that you can look through it. No network is used."
)
@click.option(
    "--out", type=PATH, help="The folder in which the release is made.  [default: BENCHMARK/.toyadmos2/release]"
)
@click.option(
    "--withhold",
    type=click.Choice(["test", "train", "nothing"], case_sensitive=False),
    help="Keep a split back, together with the scores and the seed. The value 'nothing' releases what was "
    "withheld or hidden before.",
)
@click.option("--no-audio", is_flag=True, help="Release the recipe alone, even where the spec allows audio.")
@click.option(
    "--layout",
    type=click.Choice(DCASE_LAYOUTS, case_sensitive=False),
    help="Release a challenge in this layout. Its stages become zip archives, and it has no manifest.",
)
@click.option(
    "--stage",
    type=click.Choice(["development", "additional-training", "evaluation", "ground-truth"], case_sensitive=False),
    help="The last stage of a challenge to release. It needs --layout.  [default: evaluation]",
)
@click.option(
    "--snr",
    help="The SNR of a challenge, as clean or a number of dB. It is required with --layout if the benchmark "
    "has several.",
)
@section_option
@attribute_option
@click.option(
    "--ground-truth",
    type=PATH,
    metavar="DIR",
    help="Keep a challenge's labels in this private folder.  [default: BENCHMARK-ground-truth]",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the spec's version, its description, or a value under publish. You can repeat it.",
)
@click.option("--sandbox", is_flag=True, help="Use Zenodo's sandbox, which has its own accounts and tokens.")
@click.option("--server", metavar="URL", help="Upload to another InvenioRDM server.  [default: https://zenodo.org]")
@click.option(
    "--record",
    metavar="RECORD",
    help="Continue this draft or record, which was made from another folder. Give its DOI, URL or id.",
)
@click.option("--submit", is_flag=True, help="Make the draft public, after asking. This cannot be undone.")
@click.option("--yes", is_flag=True, help="Do not ask before --submit makes the draft public.")
def command(benchmark: Path, no_audio: bool, yes: bool, **options: Any) -> None:
    """Upload a benchmark to a draft on Zenodo.

    BENCHMARK is the benchmark's folder. The access token comes from the variable ZENODO_TOKEN. Audio is included only
    if the spec's publish.sources allow it for every recording. A second run reuses the draft, and a changed benchmark
    becomes a new version of its record.
    """
    if options["sandbox"] and options["server"] is not None:
        raise click.UsageError("--sandbox and --server each name a server. Give one of them.")
    if options["dry_run"] and options["submit"]:
        raise click.UsageError("--dry-run uploads nothing, so there is nothing to --submit. Give one of them.")

    asked = False

    def confirm(draft: "Publication") -> bool:
        nonlocal asked
        asked = True
        _echo_release(draft.release)
        question = "\n".join(wrapped(f"Make {draft.url} public? This cannot be undone.", width() - len(" [y/N]: ")))
        return click.confirm(question, err=True)

    result = tb.publish(benchmark, audio=not no_audio, confirm=None if yes else confirm, **options)
    if not asked:
        _echo_release(result.release)
    _echo_outcome(result)


def _echo_release(release: "Release") -> None:
    echo_table(
        ("file", "size"), ((name, human_bytes((release.folder / name).stat().st_size)) for name in release.files)
    )
    echo(f"\nRelease: {shown_path(release.folder)} ({len(release.files)} files, {human_bytes(release.size)})")
    echo(f"Content id: {release.content_id}")
    audio = "included" if release.has_audio else f"none, the release is the recipe alone: {release.no_audio_because}"
    echo(f"Audio: {audio}")
    echo(f"Withheld: {', '.join(release.withheld) or 'nothing'}")
    if release.ground_truth is not None:
        echo(
            f"The ground truth is in {shown_path(release.ground_truth)}. "
            "Keep it private and safe: it cannot be made again."
        )


def _echo_outcome(result: "Publication") -> None:
    if result.status == "dry-run":
        echo("Nothing was uploaded. Look through the folder, then run this without --dry-run.")
        return
    if result.status == "unchanged":
        echo(f"Already published, and unchanged: {result.url}")
    else:
        echo(f"Uploaded {len(result.uploaded)} of {len(result.release.files)} files.")
        echo(f"{'Draft' if result.status == 'draft' else 'Published'}: {result.url}")
    if result.status == "draft":
        echo("It is not public. Look at it, then run this with --submit.")
    elif result.doi:
        echo(f"DOI: {result.doi}")
