"""One verdict, which has to be earned, wherever it is shown."""

import jsonschema
import pyarrow.compute as pc
import pytest

import toyadmos2_builder as tb
from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.checks.planting import edited, run_json
from tests.conftest import ROOT
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.checks.audit.reach import Reach
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.findings import Skipped, Validation, found, gather
from toyadmos2_builder.checks.validate.run import validate_benchmark

FAR = Reach(("loudness", "duration"), (), 0.701)
SOURCE = {"select": {"speed": 1}, "train": 6, "test": {"normal": 14, "anomaly": 14}}
AMPLE = small_spec(mix={}, baseline={"detector": "knn"}) | {"machines": {"Pump": {"source": SOURCE}}}
PUBLISH = {"licence": "cc-by-4.0", "creators": [{"name": "Example Lab"}]}


def validation(*outcomes, accept=(), kind="benchmark", reach=FAR):
    outcomes = [found(each, "Something.") if isinstance(each, str) else each for each in outcomes]
    return Validation("bench", kind, *gather(outcomes, dict.fromkeys(accept, "A reason.")), reach=reach)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("ample"), normals=20, anomalies=7)


@pytest.fixture(scope="module")
def ample(built, corpus):
    return built(spec=AMPLE, corpus=corpus)


@pytest.mark.parametrize(
    ("given", "verdict", "words"),
    [
        (validation("take-leak", "loudness", "few-takes"), "broken", "1 error to mend: take-leak"),
        (validation("loudness", "channel", "few-takes", accept=["channel"]), "shortcut", "apart: loudness."),
        (validation("few-takes", accept=["few-takes"]), "unproven", "too few"),
        (validation(reach=FAR._replace(weak_cells=("Pump, source",))), "unproven", "perfect shortcut (Pump, source)"),
        (validation(reach=FAR._replace(least_auc=None)), "unproven", "too few"),
        (validation(Skipped("audit", "why"), reach=None), "unproven", "could not run: why"),
        (validation(Skipped("audio cues", "why")), "unproven", "Cues in the audio were not looked for: why"),
        (validation(Skipped("leakage", "why")), "unproven", "Leaks"),
        (validation(reach=Reach((), ("none",), None)), "unproven", "No domain has both"),
        (validation(kind="spec"), "unproven", "Build it"),
        (validation("shared-series", kind="spec"), "shortcut", "shared-series"),
        (validation(), "sound", "an AUC of 0.71 or more in any domain. It looked at loudness, duration."),
        (validation("loudness", accept=["loudness"]), "sound", "scores may rest on them: loudness."),
        (validation("scaled-clips"), "sound", "Other warnings remain: scaled-clips"),
        (validation(Skipped("audio", "some are left out")), "sound", "Not all WAVs were read: some are left out"),
    ],
)
def test_the_rules(given, verdict, words):
    assert given.verdict == verdict
    assert words in " ".join(given.grounds)


def test_every_shortcuts_code_and_no_other_warning_gives_that_verdict():
    warnings = [name for name, code in CODES.items() if code.severity == "warning"]
    assert [validation(it).verdict == "shortcut" for it in warnings] == [CODES[it].is_shortcut for it in warnings]


def test_sound_says_whether_the_wavs_were_heard(ample):
    quick = validate_benchmark(ample, hash_audio=False)
    checked = [tb.validate(ample.folder), tb.validate(ample.folder / "manifest.parquet"), quick]
    assert [each.verdict for each in checked] == ["sound"] * 3
    assert ["were not read" in " ".join(each.grounds) for each in checked] == [False, True, True]


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_release_that_withholds_a_split_is_unproven(ample, split):
    table = ample.manifest.table.filter(pc.field("split") != split)
    assert validate_benchmark(Manifest.seal(table, {**ample.manifest.metadata, "withheld": [split]})).verdict == (
        "unproven"
    )


def test_the_json_has_each_paths_verdict_and_the_gravest(cli, ample):
    status, report = run_json(cli, ample.folder, ample.folder / "spec.yaml", "--strict")
    schema = jsonschema.Draft202012Validator(run_json(cli, "--json-schema")[1])
    schema.validate(report)
    assert (status, report["verdict"]) == (0, "unproven")
    assert [path["verdict"] for path in report["paths"]] == ["sound", "unproven"]
    assert "loudness" in report["paths"][0]["reach"]["looked_for"]
    assert not schema.is_valid(report | {"verdict": "fine"})


def test_an_accepted_shortcut_is_named_in_the_summary_the_report_and_the_datasheet(cli, tmp_path):
    corpus = small_corpus(tmp_path / "corpus", normals=20, anomalies=7)
    for file in (file for level in ("low", "high") for file in corpus.glob(f"Pump/speed1/{level}*")):
        write_sound(file, 2 * hum(file.name, pitch=170))

    def shown(**accept):
        spec = tb.load_spec(AMPLE | {"accept": accept, "publish": PUBLISH})
        tb.build(spec, corpus, tmp_path / "bench", score=False, workers=1)
        release = tb.publish(tmp_path / "bench", out=tmp_path / "release", dry_run=True, audio=False)
        files = (tmp_path / "bench/report.html", release.release.folder / "README.md")
        return [cli("validate", tmp_path / "bench").stdout, *(file.read_text(encoding="utf-8") for file in files)]

    words = ("Verdict: shortcut", "This benchmark has a shortcut", "Verdict: `shortcut`")
    assert [each in text for each, text in zip(words, shown(), strict=True)] == [True] * 3
    words = ("Verdict: sound", "the shortcuts that its spec accepts", "Verdict: `sound`")
    for each, text in zip(words, shown(loudness="It is the fault."), strict=True):
        assert each in text and "scores may rest on them: loudness." in text


def test_the_example_motors_are_not_sound_and_loudness_alone_separates_them(cli, data, tmp_path):
    arguments = ("--corpus", data / "motors", "--out", tmp_path, "--set", "baseline={detector: knn}", "--workers", 1)
    summary = cli("build", ROOT / "examples/folders.yaml", *arguments).stdout.partition("\n\n")[0]
    opening = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<nav>")[0]
    assert summary.splitlines()[1] == "Verdict: shortcut"
    assert "This benchmark has a shortcut" in opening
    for text in (summary, opening):
        assert "Loudness alone separates the labels of Motor" in text and "knn is not ahead of a control" in text


def test_joined_copies_are_counted_and_the_first_are_named(cli, ample, corpus, tmp_path):
    takes = [[f"a{n}.wav", f"<b>{n}.wav"] for n in range(4)]
    copies = [{"machine": "Pump", "take": paths[0], "recordings": paths} for paths in takes]
    spec = {**ample.manifest.metadata["spec"], "publish": PUBLISH}
    edited(ample.manifest, copies=copies, spec=spec).write(tmp_path / "manifest.parquet")
    out = tmp_path / "bench"
    summary = cli(
        "build", tmp_path / "manifest.parquet", "--corpus", corpus, "--out", out, "--no-score", "--workers", 1
    )
    release = tb.publish(out, out=tmp_path / "release", dry_run=True, audio=False).release
    texts = (
        summary.stdout,
        (out / "report.html").read_text("utf-8"),
        (release.folder / "README.md").read_text("utf-8"),
    )
    for text, name in zip(texts, ("<b>0", "&lt;b&gt;0", r"\<b\>0"), strict=True):
        assert f"8 recordings share audio, and were joined into 4 takes: a0.wav = {name}.wav; a1" in text
        assert "2.wav; and 1 more." in text
