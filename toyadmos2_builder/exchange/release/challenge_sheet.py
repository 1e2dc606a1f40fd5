"""The datasheet of a challenge. It says what the zips' own listings show, and who is to be credited.

Selections, paths, findings and the counts of a blind test's labels would help an entrant, so it has none of them.
"""

from collections.abc import Iterator, Sequence

import pandas as pd

from toyadmos2_builder.base.text import span
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.exchange.release.credits import Credits
from toyadmos2_builder.exchange.release.datasheet import (
    citing,
    escaped,
    introduction,
    markdown_table,
    origin_notes,
    withheld_sentence,
)
from toyadmos2_builder.exchange.release.rights import Rights
from toyadmos2_builder.task.words import Split, in_order


def challenge_summary(
    manifest: Manifest, credits: Credits, layout: str, files: pd.DataFrame, withheld: Sequence[str]
) -> list[str]:
    """The paragraphs, as plain text, that describe a challenge's release wherever it is described."""
    sets = {"Development": files[~files["blind"]], "Evaluation": files[files["blind"]]}
    machines = (f" {name} machines: {', '.join(in_order(it['machine']))}." for name, it in sets.items() if len(it))
    return [
        *introduction(credits),
        f"A challenge in anomalous sound detection, laid out as Task 2 of DCASE {layout.removeprefix('dcase')} is, "
        f"with {len(files):,} WAVs.{''.join(machines)}",
        *origin_notes(manifest),
        *(f"{withheld_sentence(stage)}: this version has none of its files." for stage in withheld),
    ]


def challenge_datasheet(
    manifest: Manifest,
    credits: Credits,
    content_id: str,
    summary: Sequence[str],
    files: pd.DataFrame,
    rights: Rights,
    validation: Validation,
) -> str:
    """The datasheet in Markdown, for the `files` that are released."""
    credited = dict.fromkeys(
        (source.licence or "not stated", source.credit or "not stated")
        for source in rights.sources
        if source.recordings
    )
    blocks = [
        f"# {escaped(credits.title)}",
        f"Datasheet of version {escaped(credits.version)}. Content id: `{content_id}`",
        *map(escaped, summary),
        *_composition(manifest, files),
        "## Sources and licence",
        f"The release's licence: {escaped(credits.spdx or credits.licence)}. The recordings keep their own terms.",
        markdown_table(("Licence", "Credit"), credited),
        "## Audit",
        f"The verdict of `toyadmos2 validate` on the whole benchmark: `{validation.verdict}`. Its findings are not "
        "shown, since they could tell labels.",
        "## Getting it",
        "Unpack all zips into one folder. `sha256sum -c SHA256SUMS` checks the release's files. Or, with "
        "toyadmos2-builder, where DOI is that of this record:",
        "```sh\ntoyadmos2 download DOI tree\ntoyadmos2 import tree --out benchmark\n```",
        *citing(credits, content_id),
    ]
    return "\n\n".join(blocks) + "\n"


def _composition(manifest: Manifest, files: pd.DataFrame) -> Iterator[str]:
    clips = files.merge(manifest.frame[["path", "frames", "sample_rate", "channels", "bits"]], on="path")
    rows = []
    for name, own in clips.groupby("zip"):
        training = own["role"][own["split"] == Split.TRAIN]
        counts = [(training == "source").sum(), (training == "target").sum()]
        counts += [(own["split"] == split).sum() for split in (Split.SUPPLEMENTAL, Split.TEST)]
        formats = (own["frames"] / own["sample_rate"], own["sample_rate"], own["channels"], own["bits"])
        attributes = in_order(key for pairs in own["attributes"] for key, _ in pairs)
        is_blind_test = own["blind"].all() and counts[-1]
        shown = "hidden" if own["hidden"].any() or is_blind_test else ", ".join(attributes) or "none"
        rows.append((name, *(f"{count:,}" for count in counts), *(span(it.min(), it.max()) for it in formats), shown))
    yield "## Files"
    yield (
        "The zips that start with `dev_` have training clips and labelled test clips. Of the evaluation machines, "
        "those that end in `_train` have training clips, and those that end in `_test` have blind test clips."
    )
    header = ("Zip", "Source training", "Target training", "Supplemental", "Test", "Seconds", "Hz", "Channels", "Bits")
    yield markdown_table((*header, "Attributes"), rows)
