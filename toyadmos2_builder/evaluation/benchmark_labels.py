"""Labels and takes from a benchmark, for scores by its paths, or by the names of an export or of its tree."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.benchmark.layout import inside_benchmark
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.dcase.ground_truth import Truth
from toyadmos2_builder.dcase.names import clip_key, clip_stem, parse_name
from toyadmos2_builder.dcase.placement import EDITIONS, Section, place, sections_in, sections_of
from toyadmos2_builder.dcase.score_rows import ScoreError, ScoreRow, Submission
from toyadmos2_builder.dcase.tokens import tokens
from toyadmos2_builder.dcase.tree import published_layout, stated
from toyadmos2_builder.evaluation.labels import Answers, by_name, name_key
from toyadmos2_builder.evaluation.rules import TABLE_4
from toyadmos2_builder.task.choosing import choose_snrs
from toyadmos2_builder.task.evidence import with_evidence
from toyadmos2_builder.task.snr import CLEAN, Snr, snrs_of
from toyadmos2_builder.task.words import UNKNOWN, Split


def default_rule(benchmark: Benchmark) -> str:
    """The rule of the layout in which a benchmark's clips are usually met, whatever form the scores have."""
    return published_layout(benchmark.clips) or (
        "dcase2021" if benchmark.manifest.origin == "workbook" else "dcase2022"
    )


def from_benchmark(
    submission: Submission,
    benchmark: Benchmark,
    snrs: Sequence[str],
    machines: Sequence[str],
    sections: Sequence[str],
    rule: str | None,
) -> Answers:
    """Labels and takes from a manifest, for scores by its paths or by the names of its open export.

    Raises:
        BuilderError: the benchmark has no test clips, or none of the SNRs, machines or sections that are asked for.
    """
    clips = benchmark.clips
    if not (clips["split"] == "test").any():
        raise ScoreError(f"{benchmark.folder} has no test clips. Give the benchmark from which they were withheld.")
    snr_of = pd.Series(snrs_of(clips["snr_db"]), clips["path"])
    wanted = set(choose_snrs(snrs, snr_of.unique(), benchmark.folder))
    if published_layout(clips) or (clips["label"][clips["split"] == Split.TEST] == UNKNOWN).any():
        return _published(benchmark).of_machines(machines).of_sections(sections)
    scored = set(snr_of[snr_of.index.isin({manifest_path(row) for row in submission.rows})].unique())
    at = {snr: clips[(snr_of == snr).to_numpy()] for snr in wanted | scored}
    folders = tokens(clips["machine"])
    in_tree = [folders.get(name, name) for name in machines]
    if not scored:
        # All noisy SNRs have the same noise takes, so where the names do not tell the SNR, those are drawn too.
        answers = _by_export(submission, benchmark, at[max(wanted)], max(wanted), sections)
        return replace(answers, snr_known=len(wanted) == 1).of_machines(in_tree)
    truths = [
        truth
        for snr, rows in at.items()
        for truth in (_own(rows, snr) if rule == TABLE_4 else _truths(_tests(place(rows, "dcase2021")), "path", snr))
    ]
    answers = Answers(truths, [it.name for it in truths], manifest_path, default_rule(benchmark), "benchmark", True)
    answers = answers.keeping(lambda truth: truth.snr in (wanted if snrs else scored))
    chosen = sections_of(clips, sections)
    if rule == TABLE_4:
        domains = {(each.machine, name) for each in chosen for name in (*each.sources, each.target)}
        return answers.of_machines(machines).keeping(lambda truth: (truth.machine, truth.domain) in domains)
    return _of_sections(answers.of_machines(in_tree), chosen)


def manifest_path(row: ScoreRow) -> str:
    return inside_benchmark(row.path)


def _published(benchmark: Benchmark) -> Answers:
    """An imported tree's clips go by their published names, or by the manifest's paths. Blind ones are passed over."""
    tests = benchmark.clips[benchmark.clips["split"] == Split.TEST]
    blind = tests[tests["label"] == UNKNOWN]
    if len(blind) == len(tests):
        raise BuilderError(
            f"{benchmark.folder} has no labels for its test clips, since their names are blind. Import the tree again "
            "with --ground-truth, or give that to `evaluate` in place of --benchmark."
        )
    truths = _own(tests[tests["label"] != UNKNOWN], CLEAN)
    keys = {row.path: clip_key(row.machine, row.section, row.clip_id) for row in tests.itertuples()}
    only = tests["machine"].iloc[0] if tests["machine"].nunique() == 1 else ""
    return Answers(
        truths,
        [keys[truth.name] for truth in truths],
        lambda row: keys.get(manifest_path(row)) or name_key(row, only),
        default_rule(benchmark),
        "benchmark",
        unlabelled=frozenset(keys[path] for path in blind["path"]),
    )


def _by_export(
    submission: Submission, benchmark: Benchmark, clips: pd.DataFrame, snr: Snr, sections: Sequence[str]
) -> Answers:
    """A workbook's clips have DCASE names before any export, so scores may also go by `clip_id`."""
    names = [name for row in submission.rows if (name := parse_name(row.path))]
    if not names:
        example = clips["path"][clips["split"] == "test"].iloc[0]
        raise ScoreError(
            f"{submission.rows[0].where}: {submission.rows[0].path!r} is not a clip of this benchmark, nor is any "
            f"other row. Name each clip by the manifest's `path`, such as {example}, or as a DCASE export does."
        )
    if not any(name.label for name in names):
        raise ScoreError(
            f"{submission.origin} has blind names, such as {names[0]}, which a benchmark does not know. "
            "Give the folder that the blind export wrote, with --ground-truth in place of --benchmark."
        )
    layout = Counter(name.layout for name in names).most_common(1)[0][0]
    chosen, hidden = sections_of(clips, sections), benchmark.spec.challenge.hide_attributes
    tests = _tests(place(clips, layout, hidden=hidden))
    # The later years' layouts have one section for each machine, and call it 00.
    if layout == "dcase2022" and {name.section for name in names} == {"00"}:
        with suppress(BuilderError):
            only = _tests(place(clips, EDITIONS[0], sections, hidden=hidden))
            if any(it.number != "00" for it in chosen):
                tests, chosen = only, sections_in(clips, EDITIONS[0], sections)
    given = {clip_stem(row.path) for row in submission.rows}
    column = max(("name", "clip_id"), key=lambda column: len(given.intersection(map(clip_stem, tests[column]))))
    answers = by_name(_truths(tests, column, snr), default_rule(benchmark), "benchmark")
    return _of_sections(_with_fewer_attributes(answers), chosen)


def _with_fewer_attributes(answers: Answers) -> Answers:
    """An export may keep just some attributes in its names. A name with others is still another benchmark's."""

    def parts(key: Any) -> tuple[Hashable, set[str]]:
        name = parse_name(key[2])
        words = set(stated(name.attributes).split("_")) - {""} if name else set()
        return (*key[:2], name and replace(name, layout="", attributes="")), words

    known = set(answers.keys)
    full = {bare: (key, words) for key in known for bare, words in [parts(key)]}

    def key_of(row: ScoreRow) -> Hashable:
        if (key := answers.key_of(row)) in known:
            return key
        bare, words = parts(key)
        return full[bare][0] if parse_name(row.path) and bare in full and words <= full[bare][1] else key

    return replace(answers, key_of=key_of)


def _of_sections(answers: Answers, sections: Sequence[Section]) -> Answers:
    kept = {(each.folder, each.number) for each in sections}
    return answers.keeping(lambda truth: (truth.machine, truth.section) in kept)


def _tests(placed: pd.DataFrame) -> pd.DataFrame:
    return placed[placed["split"] == "test"]


def _truths(tests: pd.DataFrame, name: str, snr: Snr) -> list[Truth]:
    columns = tests.assign(anomaly=tests["label"] == "anomaly")[
        ["machine", "section", name, "anomaly", "role", "unit", "group", "noise"]
    ]
    return [Truth._make((*row, snr, "", "")) for row in columns.to_numpy().tolist()]


def _own(clips: pd.DataFrame, snr: Snr) -> list[Truth]:
    """Test clips under the benchmark's own names."""
    tests = with_evidence(clips[clips["split"] == Split.TEST])
    own = zip(_truths(tests, "path", snr), tests["domain"], tests["damage"].fillna(""), strict=True)
    return [truth._replace(domain=domain, damage=damage) for truth, domain, damage in own]
