"""Put a draft together: what the corpus's files are, the shared settings, and each machine's domains."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import CorpusError, counted, listing
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.text import printable, span
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.checks.audit.run import audit_plan
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.corpus.lengths import clips_in, with_lengths
from toyadmos2_builder.corpus.model import SPLIT, Catalog
from toyadmos2_builder.drafting import settings
from toyadmos2_builder.drafting.columns import MICROPHONE
from toyadmos2_builder.drafting.domains import Designer, Domains, target_name
from toyadmos2_builder.drafting.published import published_domains
from toyadmos2_builder.drafting.sides import sides_among, tells_of_a_test
from toyadmos2_builder.drafting.sources import Described
from toyadmos2_builder.drafting.supply import Stock
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.spec.model import KeyPath
from toyadmos2_builder.task.evidence import SERIES

_SPLITS = {
    SPLIT: "The corpus's own split into training and test is kept.",
    SERIES: "A series is one recording session. It is used for training or for the test, and never for both.",
    "take": "If some files are pieces of one recording, give them one `series`, and remove this key.",
}


@dataclass
class SpecDraft:
    """A spec's values and comments. `notes` are what the user should hear of now, and not only find in the file."""

    data: dict[str, Any]
    comments: dict[KeyPath, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def comment(self, keys: KeyPath, text: str) -> None:
        self.comments.setdefault(keys, []).append(text)

    def note(self, keys: KeyPath, text: str) -> None:
        self.comment(keys, text)
        self.notes.append(text)


def draft_spec(name: str, described: Described, workers: Workers) -> SpecDraft:
    """A spec that the catalog can meet.

    Raises:
        CorpusError: no machine has the recordings for a test.
        AudioError: a file cannot be opened.
    """
    catalog, draft = described.catalog, SpecDraft({"spec_version": 1, "name": name})
    draft.comment((), "Drafted by `toyadmos2 init`. It builds as it is, and is yours to edit. Counts are clips.")
    if described.patterns:
        draft.data["corpus"] = {"patterns": list(described.patterns)}
    for text in described.notes:
        draft.note(("corpus", "patterns") if described.patterns else (), text)
    everything = with_lengths(catalog, workers)
    noise, rows = (everything[(everything["label"] == "noise") == wanted] for wanted in (True, False))
    if is_tree := catalog.is_tree and (rows[SPLIT] != "").all():
        seconds, split = None, SPLIT
    else:
        rows = _testable(rows, draft)
        seconds, split = settings.clip_seconds(rows, noise), settings.split_by(rows)
    rows = rows.assign(_clips=clips_in(rows, seconds))
    kinds = settings.noise_kinds_by_machine(noise, sorted(rows["machine"].unique()))
    _write_settings(draft, rows, seconds, split, stacked=is_tree and (rows["_channels"] > 1).all())
    if not is_tree:
        _note_split(draft, rows, split)
    # Without noise, a target that differs in its noise alone would be no shift.
    most = max(map(len, kinds.values()))
    draft.data["mix"]["snr_db"] = [6, 0] if most > 1 and not is_tree else ["clean", 0] if most else ["clean"]
    if len(noise) and not most:
        draft.note(("mix", "snr_db"), "The noise is not used, since some machines have none.")
    elif not most:
        draft.comment(("mix", "snr_db"), "For a harder task, list decibels too, and give each domain `noise: pink`.")
    machines: dict[str, Domains] = {}
    for machine, own in rows.groupby("machine"):
        log.info("Choosing the domains of %s", printable(machine))
        audit = partial(_audit, dict(draft.data), machine, catalog, workers)
        if is_tree:
            machines[machine] = published_domains(own, next(iter(kinds[machine]), None))
            _note_findings(draft, machine, audit(machines[machine])[1])
        elif (designer := Designer(Stock(own, catalog.attributes, split), kinds[machine], audit)).can_be_tested:
            machines[machine] = _designed(draft, machine, designer)
        else:
            draft.note(("machines",), f"{machine} is left out: too few of its recordings are long enough for a clip.")
    if not machines:
        raise CorpusError(f"No machine has enough recordings of {seconds:g} s or more. Write the spec by hand.")
    if most > 1 and not is_tree and not any("target_noise" in domains for domains in machines.values()):
        draft.data["mix"]["snr_db"] = ["clean", 0]
    draft.data["machines"] = machines
    return draft


def _testable(rows: pd.DataFrame, draft: SpecDraft) -> pd.DataFrame:
    takes = Counter(map(tuple, rows[["machine", "label", "take"]].drop_duplicates().to_numpy()[:, :2]))
    lacking = {
        machine: f"{machine} has {counted(takes[machine, 'normal'], 'normal take')} and {takes[machine, 'anomaly']} "
        "anomalous"
        for machine in sorted(rows["machine"].unique())
        if takes[machine, "normal"] < 2 or not takes[machine, "anomaly"]
    }
    if len(lacking) == rows["machine"].nunique():
        raise CorpusError(
            "A benchmark needs a normal take to train on, another to test on, and an anomaly, all of one machine.",
            lacking.values(),
            "Add recordings, or say what some names mean with --label NAME=LABEL.",
            shown=20,
        )
    for text in lacking.values():
        draft.note(("machines",), f"{text}, and is left out.")
    return rows[~rows["machine"].isin(lacking)]


def _write_settings(draft: SpecDraft, rows: pd.DataFrame, seconds: float | None, split: str, *, stacked: bool) -> None:
    audio: dict[str, Any] = {"sample_rate": settings.sample_rate(rows), "clip_seconds": seconds}
    draft.data |= {"audio": audio | ({"channels": "stack"} if stacked else {}), "mix": {"level": "clip"}}
    lengths = span(rows["_seconds"].min(), rows["_seconds"].max(), ".3g")
    draft.comment(("audio", "clip_seconds"), f"The recordings last {lengths} s. The value null uses them whole.")
    if short := rows["path"][rows["_clips"] == 0].unique().tolist():
        text = f"Too short for a clip of {seconds:g} s, and so not used: {listing(short, 3)}."
        draft.note(("audio", "clip_seconds"), text)
    draft.comment(
        ("mix", "level"),
        "Every clip is brought to one level, so that loudness cannot tell the label. `source` keeps their loudness.",
    )
    draft.data["split_by"] = split
    is_forced = split == "take" and SERIES in rows and (rows[SERIES] != "").any()
    draft.comment(("split_by",), "There are too few series to keep them apart." if is_forced else _SPLITS[split])


def _note_split(draft: SpecDraft, rows: pd.DataFrame, split: str) -> None:
    """Say where the split is not the one that the user may expect."""
    folders = {path.rpartition("/")[0] for path in rows["path"]}
    tested = sorted(filter(tells_of_a_test, folders))
    if split == SPLIT:
        for machine, own in rows.groupby("machine"):
            train, test = (own[SPLIT].isin(names) for names in sides_among(own[SPLIT]))
            if unused := own["path"][~(test | (train & (own["label"] == "normal")))].unique().tolist():
                text = f"Not used, being neither normal training files nor test files of {machine}"
                draft.note(("split_by",), f"{text}: {counted(len(unused), 'file')}, such as {unused[0]}.")
    elif (SPLIT in rows and rows[SPLIT].nunique() > 1) or 0 < len(tested) < len(folders):
        draft.note(
            ("split_by",),
            f"The corpus's own split{''.join(f', as in {it}/,' for it in tested[:1])} is not kept: a new one is drawn "
            "from all the files. To keep it, every machine needs normal files in a folder named train, and normal "
            "files and anomalies in one named test, or those words in an index's column `split`.",
        )
    normals = rows[rows["label"] == "normal"]
    has_several = MICROPHONE in rows and normals[MICROPHONE].nunique() > 1
    if has_several and normals.groupby(["machine", "take"])[MICROPHONE].nunique().max() == 1:
        draft.note(
            ("split_by",),
            "No two microphones' files share a `take`. If some were recorded together, give those one take, or "
            "the same moment may be in both training and test.",
        )


def _audit(
    data: Mapping[str, Any], machine: str, catalog: Catalog, workers: Workers, domains: Domains
) -> tuple[Plan, list[Finding]]:
    plan = make_plan(load_spec({**data, "machines": {machine: domains}}, origin="the draft"), catalog, workers)
    return plan, [each for each in audit_plan(plan.table({}), plan.spec) if isinstance(each, Finding)]


def _designed(draft: SpecDraft, machine: str, designer: Designer) -> Domains:
    design = designer.design()
    for shift in design.shifts:
        draft.comment(("machines", machine, target_name(shift)), f"Has {designer.comment(design, shift)}.")
    if design.unshifted:
        draft.note(
            ("machines", machine),
            f"{machine} has no target for {listing(design.unshifted)}: too few recordings differ in that alone.",
        )
    elif not design.shifts:
        draft.note(("machines", machine), f"{machine} has no target, since nothing tells of a condition that varies.")
    if unused := sorted(set(designer.stock.values("damage")) - {"", *designer.stock.levels}) * bool(
        designer.stock.levels
    ):
        draft.note(("machines", machine), f"{machine} has too few anomalies of damage {listing(unused)} to test them.")
    if design.has_unheard and "untrained-condition" not in design.codes:
        text = f"{machine}'s source is tested on some combinations of conditions that it is not trained on."
        draft.note(("machines", machine), text)
    _note_findings(draft, machine, design.findings)
    return design.domains


def _note_findings(draft: SpecDraft, machine: str, findings: Sequence[Finding]) -> None:
    for finding in findings:
        example = "".join(f" {case.text}." for case in finding.cases[:1] if case.text.startswith(machine))
        draft.note(("machines", machine), f"The audit will report [{finding.code}]: {finding.message}{example}")
