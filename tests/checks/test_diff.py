"""`diff`: what changed, why, whether scores compare, and how the version should rise."""

import json
import shutil

import pytest
import soundfile

from tests.checks.planting import edited, one_clip, update, where
from toyadmos2_builder import Benchmark, diff

TARGET = "machines.Pump.target"


def forged(benchmark, edit=None, **metadata):
    return Benchmark(benchmark.folder, edited(benchmark.manifest, edit, **metadata))


def verdicts(result):
    return {each.snr: each.verdict for each in result.scores}


@pytest.mark.parametrize(
    ("override", "counts", "cause", "clean", "noisy", "part"),
    [
        ("version=1.0.0", (0, 0, 0), None, "yes", "yes", "none"),
        ("description=New words", (0, 0, 0), None, "yes", "yes", "patch"),
        ("mix.snr_db=[clean, 0, 6]", (49, 0, 0), "mix.snr_db", "yes", "yes", "minor"),
        ("mix.snr_db=[clean]", (0, 49, 0), "mix.snr_db", "yes", "only in A", "major"),
        ("mix.gain=balanced", (0, 0, 49), "mix.gain", "yes", "no", "major"),
        (f"{TARGET}.test.damage=[low]", (0, 12, 0), f"{TARGET}.test.damage", "in part", "in part", "major"),
        ("machines.Pump.more={extends: target, train: 0}", (36, 0, 0), "machines.Pump.more", "yes", "yes", "minor"),
        ("machines.Pump.more={extends: target, train: 1}", (38, 0, 0), "machines.Pump.more", "no", "no", "major"),
    ],
)
def test_a_change_to_the_spec(good, built, override, counts, cause, clean, noisy, part):
    result = diff(good, built(override))
    assert (len(result.added), len(result.removed), len(result.changed)) == counts
    assert [change.key for change in result.spec_causes] == ([cause] if cause else [])
    assert result.other_causes == ()
    assert (verdicts(result)["clean"], verdicts(result)["0"]) == (clean, noisy)
    assert result.should_rise == part
    assert result.scores_compare == (part != "major")


def test_an_edited_recording_is_named(good, built, good_corpus, tmp_path):
    corpus = shutil.copytree(good_corpus, tmp_path / "corpus")
    samples, rate = soundfile.read(corpus / "Pump/speed2/low_00.wav", dtype="int16")
    soundfile.write(corpus / "Pump/speed2/low_00.wav", samples[::-1], rate)
    result = diff(good, built(corpus=corpus))
    assert len(result.changed) == 2
    assert result.other_causes == ("The corpus: the audio of 1 recording differs (Pump/speed2/low_00.wav).",)
    assert result.scores[0].other_cells == ("target low",)
    assert result.scores[0].same_cells == ("source high", "source low", "target high")


def test_a_corpus_that_lost_a_recording_is_the_cause_beside_a_new_snr(good, built, good_corpus, tmp_path):
    corpus = shutil.copytree(good_corpus, tmp_path / "corpus")
    lost = where(good.manifest.table.to_pylist(), domain="target", split="train")[0]["recording"][0]
    lines = (corpus / "recordings.csv").read_text().splitlines()
    (corpus / "recordings.csv").write_text("\n".join(line for line in lines if lost not in line))
    (corpus / lost).unlink()
    result = diff(good, built("mix.snr_db=[clean, 0, 6]", corpus=corpus))
    assert "Pump drew other recordings" in result.other_causes[0]
    assert verdicts(result) == {"clean": "no", "6": "only in B", "0": "no"}


def test_libraries_are_blamed_only_where_the_sources_are_the_same(good):
    libraries = {**good.manifest.metadata["libraries"], "soxr": "9.9"}
    assert diff(good, forged(good, libraries=libraries)).other_causes == ()
    (cause,) = diff(good, forged(good, lambda rows: rows[0].update(sha256="0" * 64), libraries=libraries)).other_causes
    assert cause.startswith("Libraries: soxr ") and cause.endswith("-> 9.9.")


def test_new_names_and_attributes_leave_scores_comparable(good):
    def edit(rows):
        update(one_clip(rows, split="train"), attr_room="lab")
        rows[0]["path"] = "audio/0dB/renamed.wav"

    result = diff(good, forged(good, edit))
    assert (len(result.added), len(result.removed), len(result.relabelled), result.unchanged) == (1, 1, 2, 95)
    assert (result.scores_compare, result.should_rise) == (True, "patch")


def test_a_withheld_split_is_not_reported_as_removed(good):
    def edit(rows):
        rows[:] = where(rows, split="train")

    result = diff(good, forged(good, edit, withheld=["test"]))
    assert (result.removed, result.unchanged, set(verdicts(result).values())) == ((), 26, {"unknown"})


@pytest.mark.parametrize(
    ("version", "did_rise", "ok"),
    [
        ("1.0.0", "none", False),
        ("1.10.0", "minor", False),
        ("v2", "major", True),
        ("0.9.0", None, False),
        ("spring", None, False),
    ],
)
def test_whether_the_version_rose(good, version, did_rise, ok):
    result = diff(good, forged(good, list.pop, spec={**good.spec.data, "version": version}))
    assert (result.should_rise, result.suggested_version) == ("major", "2.0.0")
    assert (result.did_rise, result.version_ok) == (did_rise, ok)


def test_the_command(cli, good, built, tmp_path):
    later = built("mix.gain=balanced", "version=1.1.0").folder / "manifest.parquet"
    result = cli("diff", good.folder, later)
    assert result.exit_code == 0
    lines = result.stdout.splitlines()
    assert lines[0] == "Clips: 0 added, 0 removed, 49 changed, 0 relabelled, 49 the same."
    assert lines[7:] == [
        "Causes:",
        '  - mix.gain: "fixed" -> "balanced"',
        "Scores compare:",
        "  - Pump (clean): yes.",
        "  - Pump (0 dB): no; the training clips differ.",
        "Version: 1.0.0 -> 1.1.0. A new major version is needed, but B does not have one. Set version: 2.0.0.",
    ]
    checked = cli("diff", good.folder, later, "--check", "--json")
    report = json.loads(checked.stdout)
    assert (checked.exit_code, len(report["clips"]["changed"]), report["version"]["ok"]) == (1, 49, False)
    missing = cli("diff", good.folder, tmp_path)
    assert missing.exit_code == 1 and "does not exist" in missing.stderr


def test_unlabelled_test_clips_count_too(good):
    def blind(rows):
        update(where(rows, split="test"), label="unknown", damage=None)

    def changed(rows):
        blind(rows)
        where(rows, split="test", snr_db=0)[0]["sha256"] = "0" * 64

    result = diff(forged(good, blind), forged(good, changed))
    assert [(each.verdict, each.same_tests) for each in result.scores] == [("yes", True), ("no", False)]
