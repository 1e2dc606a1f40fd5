"""The datasheet: what a release holds, where it came from, and how to cite and rebuild it, from its manifest."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow.compute as pc

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.effects import ROOMS, responses_in
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.exchange.release.credits import Credits
from toyadmos2_builder.exchange.release.rights import Rights
from toyadmos2_builder.exchange.release.stages import STAGES
from toyadmos2_builder.reporting.copies import joined_copies
from toyadmos2_builder.reporting.outline import places_of
from toyadmos2_builder.spec.model import values_in_words
from toyadmos2_builder.task.words import UNKNOWN, by_damage, in_order

_CELLS = (("train", "normal"), ("test", "normal"), ("test", "anomaly"))
_FURTHER = (("test", UNKNOWN), *(("supplemental", label) for label in ("normal", "noise", UNKNOWN)))


def withheld_sentence(name: str) -> str:
    """How a description starts to say that a split or a stage is withheld. `publish` looks for it in earlier ones."""
    return f"The {name} {'stage' if name in STAGES else 'split'} is withheld"


def introduction(credits: Credits) -> list[str]:
    """The paragraphs of the owner's description."""
    return [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", credits.description) if paragraph]


def origin_notes(manifest: Manifest) -> Iterator[str]:
    """What nobody may overlook about where the audio came from."""
    if manifest.is_simulated:
        yield (
            "The audio is simulated, not recorded from machines. Scores on it say nothing of real machines, "
            "and do not reproduce those of any paper."
        )
    if manifest.metadata.get(ROOMS):
        yield "Its rooms are simulated: the sounds were not recorded at those microphones, but convolved."


def summary(manifest: Manifest, credits: Credits, *, audio: bool) -> list[str]:
    """The paragraphs, as plain text, that describe a release wherever it is described."""
    table = manifest.table
    hours = pc.sum(pc.divide(table["frames"].cast("float64"), table["sample_rate"])).as_py() / 3600
    length = f"{hours:.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    machines = in_order(table["machine"].unique().to_pylist(), manifest.spec.machines)
    snrs = ", ".join(snr.folder for snr in manifest.spec.snrs)
    imported = "It was imported from a published tree, whose clips, names and split it keeps."
    paragraphs = [
        *introduction(credits),
        f"A domain-shift benchmark for anomalous sound detection: {len(table):,} WAVs, {length} in all, "
        f"of {', '.join(machines)}. {imported if manifest.is_imported else f'SNRs: {snrs}.'}",
        *origin_notes(manifest),
    ]
    if not audio and manifest.is_imported:
        paragraphs.append(
            "This release holds no audio. Its manifest has the hash of every clip, so whoever has that tree can import "
            "it to the same content id."
        )
    elif not audio:
        paragraphs.append(
            "This release is the recipe alone and holds no audio. Its manifest names the sources of every clip, with "
            "their hashes, so whoever has those recordings can rebuild the same samples."
        )
    paragraphs += [
        f"{withheld_sentence(split)}: the release has none of its clips, and neither scores nor the seed."
        for split in manifest.withheld
    ]
    return paragraphs


def datasheet(manifest: Manifest, credits: Credits, rights: Rights, validation: Validation, *, audio: bool) -> str:
    """The datasheet in Markdown."""
    blocks = [
        f"# {escaped(credits.title)}",
        f"Datasheet of version {escaped(credits.version)}. Content id: `{manifest.content_id}`",
        *map(escaped, summary(manifest, credits, audio=audio)),
        *_composition(manifest),
        *_scenes(manifest),
        *_sources(credits, rights, responses_in(manifest.table)),
        *_audit(validation, manifest.withheld),
        *(_importing() if manifest.is_imported and not audio else _use(audio, manifest.is_imported)),
        *citing(credits, manifest.content_id),
    ]
    return "\n\n".join(blocks) + "\n"


def escaped(text: object) -> str:
    """One line of Markdown that shows `text` as it is, wherever it stands."""
    line = re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(str(text).split()))
    return re.sub(r"^([0-9]+(?=[.)](?: |$))|(?=[-+=]))", r"\1\\", line)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _composition(manifest: Manifest) -> Iterator[str]:
    spec, clips = manifest.spec, manifest.frame.drop_duplicates(["machine", "clip_id"])
    cells = [cell for cell in _CELLS if cell[0] not in manifest.withheld]
    cells += [cell for cell in _FURTHER if ((clips["split"] == cell[0]) & (clips["label"] == cell[1])).any()]
    counts = Counter(clips[["machine", "domain", "split", "label"]].itertuples(index=False, name=None))
    selections = {
        (domain.machine, domain.name): "; ".join(f"{name}: {values_in_words(it)}" for name, it in domain.select.items())
        for domain in spec.domains
    }
    noises = manifest.frame.groupby(["machine", "domain"])["noise_kind"].unique()
    rows = [
        (
            *place.key,
            place.role,
            selections.get((place.machine, place.domain), ""),
            ", ".join(sorted(kind for kind in noises[place.machine, place.domain] if isinstance(kind, str))),
            *(f"{counts[place.machine, place.domain, *cell]:,}" for cell in cells),
        )
        for place in places_of(manifest)
    ]
    yield "## Domains"
    yield "The counts are clips. Each clip is there once at every SNR."
    if (clips["split"] == "supplemental").any():
        yield "Supplemental clips are of the normal machine without noise, or of noise alone."
    yield markdown_table(("Machine", "Section", "Domain", "Role", "Selection", "Noise", *map(" ".join, cells)), rows)
    if levels := Counter(clips["damage"].dropna()):
        yield escaped(f"Anomalies by damage: {', '.join(f'{it} {levels[it]:,}' for it in by_damage(levels))}.")
    if manifest.is_imported:
        yield f"The WAVs are at {spec.sample_rate:,} Hz, and have the samples that were published."
        return
    yield escaped(
        f"The WAVs are {spec.bits}-bit PCM at {spec.sample_rate:,} Hz, resampled where needed with {spec.resampler}. "
        f"Training and test are split by {' and '.join(spec.split_by)}. "
        f"Noise is mixed in with level: {spec.level} and gain: {spec.gain}."
    )
    if copies := joined_copies(manifest):
        yield escaped(copies)


def _scenes(manifest: Manifest) -> Iterator[str]:
    spec = manifest.spec
    rows = [
        (domain.machine, domain.name, part, words)
        for domain in spec.domains
        for part, words in domain.scene.described(noisy=spec.noisy).items()
    ]
    if rows:
        yield "## Scenes"
        yield "The recordings went through these effects. The manifest has the values that were drawn for each clip."
        yield markdown_table(("Machine", "Domain", "Part", "Effects"), rows)


def _sources(credits: Credits, rights: Rights, responses: Collection[str]) -> Iterator[str]:
    rows = [
        (
            ", ".join(source.covered),
            f"{len(source.recordings):,}",
            source.licence or "not stated",
            source.credit or "not stated",
            "yes" if source.redistribute else "no",
        )
        for source in rights.sources
        if source.recordings
    ]
    if rights.unstated:
        rows.append(("others" if rows else "all", f"{len(rights.unstated):,}", "not stated", "not stated", "no"))
    yield "## Sources and licence"
    yield f"The release's licence: {escaped(credits.spdx or credits.licence)}. The recordings keep their own terms."
    if responses:
        yield f"Measured responses count as recordings. These are used: {escaped(listing(sorted(responses), 20))}."
    yield markdown_table(("Paths", "Recordings", "Licence", "Credit", "May be passed on"), rows)


def _audit(validation: Validation, withheld: Sequence[str]) -> Iterator[str]:
    yield "## Audit"
    yield f"Verdict: `{validation.verdict}`. {escaped(' '.join(validation.grounds))}"
    if validation.findings:
        yield "What `toyadmos2 validate` finds in this release:"
        rows = ((f.severity, f.code, f.message, f.accepted or "") for f in validation.findings)
        yield markdown_table(("Severity", "Code", "Finding", "Accepted because"), rows)
    else:
        yield "`toyadmos2 validate` has no findings on this release."
    if withheld:
        yield "The whole benchmark had no errors. Warnings that concern the withheld split are not shown."


def _importing() -> Iterator[str]:
    yield "## Getting it"
    yield (
        "With toyadmos2-builder, where DOI is that of this record and TREE is the published tree. Add its "
        "`--ground-truth` if blind clips have labels here. The import must print this release's content id."
    )
    yield "```sh\ntoyadmos2 download DOI benchmark\ntoyadmos2 import TREE --out benchmark\n```"
    yield "`manifest.parquet` has a row per WAV. `sha256sum -c SHA256SUMS` checks the release's files."


def _use(audio: bool, is_imported: bool) -> Iterator[str]:
    yield "## Getting and rebuilding it"
    yield "With toyadmos2-builder, where DOI is that of this record and CORPUS is the folder of the source recordings:"
    commands = [
        "toyadmos2 download DOI benchmark" + ("" if audio else " --corpus CORPUS"),
        "toyadmos2 build manifest.parquet --corpus CORPUS --out benchmark  # or from the manifest alone",
    ]
    yield "\n".join(("```sh", *commands[: 1 if is_imported else 2], "```"))
    unpack = " Unpack the `audio.*.zip` shards beside it to get the benchmark folder by hand." if audio else ""
    yield f"`manifest.parquet` has a row per WAV.{unpack} `sha256sum -c SHA256SUMS` checks the release's files."


def citing(credits: Credits, content_id: str) -> Iterator[str]:
    yield "## Citing it"
    yield "Give the DOI of this record's version, and the content id, which is the same only for the same benchmark."
    yield escaped(credits.reference(content_id))
    yield markdown_table(
        ("Creator", "Affiliation", "ORCID"), ((c.name, c.affiliation or "", c.orcid or "") for c in credits.creators)
    )
