"""Scores with labels and takes from a benchmark."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hmean
from sklearn.metrics import roc_auc_score

from tests.dcase.handmade import domain, enter, handmade, loudness, shifted, write_rows
from toyadmos2_builder import BuilderError, evaluate, export
from toyadmos2_builder.benchmark.results import Scores, write_scores
from toyadmos2_builder.task.snr import CLEAN


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return shifted(tmp_path_factory.mktemp("bench"))


def scored(bench):
    tests = bench.clips[bench.clips["split"] == "test"]
    return tests.assign(score=[loudness(bench.folder / path) for path in tests["path"]])


def table(file, rows):
    rows[[column for column in ("path", "score", "seed") if column in rows]].to_csv(file, index=False)
    return file


def official_2021(rows):
    """The rule by scikit-learn: the source counts once for each target."""
    areas = []
    for (machine, name, _), cell in rows.groupby(["machine", "domain", "snr_db"], dropna=False):
        labels = cell["label"] == "anomaly"
        times = 2 if (machine, name) == ("Pump", "source") else 1
        areas += [roc_auc_score(labels, cell["score"], max_fpr=limit) for limit in (None, 0.1)] * times
    return hmean(areas)


def test_a_table_of_paths_at_two_snrs(bench, tmp_path, cli):
    rows = scored(bench)
    result = evaluate(table(tmp_path / "s.csv", rows), benchmark=bench).to_json()
    assert (result["rule"], result["resampled"]) == ("dcase2021", "takes")
    assert result["official_score"] == pytest.approx(official_2021(rows))
    assert [(each["snr"], each["official_score"]) for each in result["snrs"]] == [
        ("clean", pytest.approx(official_2021(rows[rows["snr_db"].isna()]))),
        ("0", pytest.approx(official_2021(rows[rows["snr_db"] == 0]))),
    ]
    narrowed = evaluate(tmp_path / "s.csv", benchmark=bench, snr=0).to_json()
    assert narrowed["snrs"] == result["snrs"][1:]
    text = cli("evaluate", tmp_path / "s.csv", "--benchmark", bench.folder).stdout
    assert f"Official score over all SNRs: {official_2021(rows):.6f}" in text


def test_the_same_scores_at_two_snrs_are_no_more_certain_than_at_one(bench, tmp_path):
    rows = scored(bench)
    rows["score"] = rows.groupby("clip_id")["score"].transform("first")
    result = evaluate(table(tmp_path / "s.csv", rows), benchmark=bench).results
    assert result.official.interval == pytest.approx(result.official_by_snr[CLEAN].interval)


def test_paths_may_start_above_the_benchmark_and_cover_one_snr(bench, tmp_path):
    rows = scored(bench).query("snr_db == 0")
    moved = rows.assign(path="C:\\audio\\bench\\" + rows["path"].str.replace("/", "\\"))
    assert evaluate(table(tmp_path / "s.csv", moved), benchmark=bench).official_score == pytest.approx(
        official_2021(rows)
    )


def test_our_own_results_average_their_seeds_and_belong_to_one_benchmark(bench, tmp_path):
    first = scored(bench).assign(seed=0, decision=True)
    second = first.assign(seed=1, score=first["score"] + np.random.default_rng(0).normal(0, 0.002, len(first)))
    write_scores(tmp_path, Scores("loud", pd.concat([first, second]), bench.content_id, {}))
    result = evaluate(tmp_path / "results" / "loud", benchmark=bench).to_json()
    each = [official_2021(first), official_2021(second)]
    assert (result["seeds"], result["cells"][0]["recall"]) == (2, 1)
    assert (result["official_score"], result["official_score_seed_sd"]) == pytest.approx(
        (np.mean(each), np.std(each, ddof=1))
    )
    with pytest.raises(BuilderError, match=r"is a benchmark.*loud/scores\.parquet"):
        evaluate(tmp_path)
    write_scores(tmp_path, Scores("loud", first, "v1:other", {}))
    with pytest.raises(BuilderError, match="holds scores for the benchmark v1:other"):
        evaluate(tmp_path / "results" / "loud" / "scores.parquet", benchmark=bench)


def test_a_seed_with_a_missing_row_and_a_scored_training_clip(bench, tmp_path):
    rows = scored(bench)
    training = bench.clips.query("split == 'train'")[:1].assign(score=1, seed=0)
    file = table(tmp_path / "s.csv", pd.concat([rows.assign(seed=0), rows[1:].assign(seed=1), training]))
    with pytest.raises(BuilderError, match=rf"(?s){rows['path'].iloc[0]} \(seed 1\).*of no test clip \(1\)"):
        evaluate(file, benchmark=bench)


def test_an_entry_on_the_export_pairs_with_a_table_of_paths(bench, tmp_path):
    export(bench, tmp_path / "tree", layout="dcase2022", snr=0)
    entry, ours = enter(tmp_path / "tree", tmp_path / "entry", "dcase2022"), table(tmp_path / "s.csv", scored(bench))
    with pytest.raises(BuilderError, match="Give the SNR to compare with --snr"):
        evaluate(entry, ours, benchmark=bench, rule="dcase2022")
    change = evaluate(entry, ours, benchmark=bench, rule="dcase2022", snr="0dB").difference.official
    assert change.value == pytest.approx(0, abs=1e-12)
    assert change.first.replicates == pytest.approx(change.second.replicates)


def test_one_exported_section_is_evaluated_only_on_request(bench, tmp_path):
    export(bench, tmp_path / "tree", layout="dcase2021", snr="clean", section="target2")
    entry = enter(tmp_path / "tree", tmp_path / "entry", "dcase2021")
    with pytest.raises(BuilderError, match="use --machine or --section"):
        evaluate(entry, benchmark=bench)
    cells = evaluate(entry, benchmark=bench, section="target2").results.cells
    assert [(cell.machine, cell.section, cell.role) for cell in cells] == [
        ("Pump", "01", "source"),
        ("Pump", "01", "target"),
    ]


def test_clips_that_already_have_dcase_names_need_no_export(tmp_path):
    def name(row, number):
        return f"section_04_{row['role']}_{row['split']}_{row['label']}_{number + 1:05}.wav"

    bench = handmade(tmp_path / "bench", *(domain(role, section="04", clip_id=name) for role in ("source", "target")))
    rows = scored(bench)
    for role, part in rows.groupby("role"):
        write_rows(tmp_path / f"anomaly_score_Pump_section_04_{role}_test.csv", part[["clip_id", "score"]].values)
    by_path = evaluate(table(tmp_path / "s.csv", rows), benchmark=bench).to_json()
    assert evaluate(tmp_path, benchmark=bench).to_json()["cells"] == by_path["cells"]


def test_a_domain_without_anomalies_is_left_out_aloud(tmp_path, cli):
    bench = handmade(tmp_path / "bench", domain("source"), domain("target", anomaly=0))
    file = table(tmp_path / "s.csv", scored(bench))
    assert "Left out, for want of normal clips or of anomalies: clean/Pump/00/target" in (
        cli("evaluate", file, "--benchmark", bench.folder).stderr
    )
    assert "auc_target" in evaluate(file, benchmark=bench, rule="dcase2022").to_json()["cells"][0]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("section_00_0001.wav", {}, "has blind names.*--ground-truth"),
        ("clip.wav", {}, "'clip.wav' is not a clip of this benchmark.*such as audio/"),
        ("clip.wav", {"snr": 6}, "no SNR '6'.*Choose from: 0, clean"),
    ],
)
def test_scores_that_do_not_fit_the_benchmark(bench, tmp_path, name, options, message):
    with pytest.raises(BuilderError, match=message):
        evaluate(write_rows(tmp_path / "s.csv", [("path", "score"), (name, 1)]), benchmark=bench, **options)
