import re
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
from sklearn.metrics import roc_auc_score

from tests.builders import small_spec
from tests.reporting.made_up import crowded_spec, made_up_benchmark, made_up_results
from tests.reporting.reading import rows, scores_heard, section, sounds, text, written
from toyadmos2_builder import build, load, load_spec, report
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.partial import LeftOut, portions_of
from toyadmos2_builder.benchmark.results import read_scores, write_scores
from toyadmos2_builder.reporting.paper import is_papers_benchmark
from toyadmos2_builder.reporting.report import MEDIA_BYTES
from toyadmos2_builder.task.snr import CLEAN


@pytest.fixture(scope="module")
def page(scored, tmp_path_factory):
    return written(scored, tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def test_clips(scored):
    clean = scored.clips[scored.clips["snr_db"].isna()]
    return clean.merge(read_scores(scored.folder)["ae"].frame, on="path")


def test_the_verdict_comes_first_and_says_what_was_not_checked(page):
    assert re.findall(r'<section id="(\w+)"', page) == [
        *("verdict", "design", "counts", "auc", "means", "trends", "scores", "leaderboard", "alarms", "listen"),
        *("checks", "words"),
    ]
    assert text(section(page, "verdict")).startswith("This benchmark is unproven: the audit cannot rule out")
    assert "too few for the audit to find even a perfect shortcut" in section(page, "verdict")
    assert "audio hashes: only presence and size were checked" in section(page, "checks")


def test_the_design_marks_what_differs_from_the_source_and_counts_clips_and_takes(page):
    assert "source reference 1 hiss target speed 2 hiss" in text(section(page, "design"))
    assert re.findall("<mark>(.*?)</mark>", section(page, "design")) == ["Marked", "2", "2"]
    assert "source 10 (10) 6 (6) 12 (12) 6 6 target 3 (3) 6 (6) 12 (12) 6 6" in text(section(page, "counts"))


def test_the_heat_map_holds_the_aucs_that_scikit_learn_finds(page, test_clips):
    expected = []
    for machine in ("Pump", "Fan"):
        for domain in ("source", "target"):
            own = test_clips[(test_clips["machine"] == machine) & (test_clips["domain"] == domain)]
            cells = [own[own["damage"].fillna(level) == level] for level in ("low", "high")]
            aucs = [roc_auc_score(cell["label"] == "anomaly", cell["score"]) for cell in cells]
            expected += [*aucs, np.mean(aucs)]
    clean = re.findall(r'<td class="t\d">([\d.]+)<', section(page, "auc"))[::2]
    assert list(map(float, clean)) == pytest.approx(expected, abs=0.0051)


def test_the_leaderboard_has_every_detector(page):
    names = {row[0] for row in rows(section(page, "leaderboard"))[1:]}
    assert names == {"ae", "knn", "loudness control", "statistics control"}
    assert "AUC of ae" in page


def test_with_two_seeds_each_roc_curve_is_labelled_with_its_own_area(tmp_path):
    benchmark = made_up_results(made_up_benchmark(tmp_path, load_spec(small_spec(mix={}))), ("ae", "knn"), seeds=2)
    page = written(benchmark, detector="knn")
    assert "AUC of knn" in page and "AUCs are means over 2 seeds" in page
    first = benchmark.clips.merge(read_scores(tmp_path)["knn"].frame.query("seed == 0"), on="path")
    cells = [own[own["damage"].fillna(it) == it] for _, own in first.groupby("domain") for it in ("low", "high")]
    expected = [roc_auc_score(cell["label"] == "anomaly", cell["score"]) for cell in cells]
    assert re.findall(r"AUC (\d\.\d+)", section(page, "scores")) == [f"{auc:.2f}" for auc in expected]
    assert not all(f"{auc:.2f}<" in section(page, "auc") for auc in expected)


def test_the_table_of_means_holds_the_means_of_scikit_learns_aucs(page, scored):
    def aucs(detector, query):
        own = scored.clips.merge(read_scores(scored.folder)[detector].frame, on="path").query(query)
        groups = own.groupby([own["snr_db"].notna(), "machine", "domain"])
        cells = [it[it["damage"].fillna(level) == level] for _, it in groups for level in ("low", "high")]
        clean, noisy = np.reshape([roc_auc_score(it["label"] == "anomaly", it["score"]) for it in cells], (2, -1))
        return pytest.approx([clean.mean(), noisy.mean(), np.mean([clean, noisy])], abs=0.0051)

    table, machine = {}, None
    for title, *cells in rows(section(page, "means"))[1:]:
        machine = machine if cells else title
        table[machine, title] = [float(cell.split()[0]) for cell in cells]
    assert table["Fan", "target"] == aucs("ae", "machine == 'Fan' and domain == 'target'")
    assert table["Pump", "all domains"] == aucs("ae", "machine == 'Pump'")
    assert table["Pump", "loudness control"] == aucs("loudness", "machine == 'Pump'")
    assert table["All machines", "source domains"] == aucs("ae", "role == 'source'")
    assert table["All machines", "all domains"] == aucs("ae", "split == 'test'")


def test_quiet_clips_are_amplified_without_loss_and_the_page_says_so(tmp_path):
    spec = load_spec(small_spec(mix={}))
    benchmark = made_up_benchmark(tmp_path, spec, most=1, noise_steps=33)
    page = written(benchmark)
    assert "amplified by 36 dB" in page
    heard = [samples for *_, samples in sounds(page)]
    assert len(heard) == 4
    np.testing.assert_array_equal(heard[0], 64 * benchmark.audio(benchmark.clips.iloc[0]))


def test_the_same_input_gives_the_same_bytes_in_any_folder(page, copied):
    assert written(copied) == page


def test_errors_lead_the_verdict_and_name_no_folder(copied):
    shutil.rmtree(copied / "audio")
    (copied / "spec.yaml").write_text("machines: [", encoding="utf-8")
    page = written(copied)
    assert text(section(page, "verdict")).startswith("This benchmark is broken.")
    assert "It has 2 errors to mend" in page
    assert "There is nothing to play" in page
    assert copied.name not in page


def test_without_audio_there_is_no_sound_and_no_picture(scored, tmp_path):
    assert not re.search("data:(audio|image)", written(scored, tmp_path, audio=False))


def test_a_release_without_its_test_split_shows_nothing_of_it(copied):
    whole = load(copied).manifest
    train = whole.table.filter(pc.equal(whole.table["split"], "train"))
    Manifest.seal(train, {**whole.metadata, "withheld": ["test"]}).write(copied / "manifest.parquet")
    shutil.rmtree(copied / "results")
    for folder in copied.glob("audio/*/*/test"):
        shutil.rmtree(folder)
    page = written(copied)
    assert text(section(page, "verdict")).startswith("This benchmark is unproven")
    assert "The audit could not run: this release withholds its test split" in page
    assert all("_train_" in name for _, name, _ in sounds(page))
    assert "_test_" not in re.sub(r'"data:[^"]*"', "", page)


def test_a_partial_download_plays_the_snr_that_it_has(copied):
    shutil.rmtree(copied / "audio" / "clean")
    LeftOut(frozenset(group for group in portions_of(load(copied).manifest.table) if group.snr == CLEAN)).write(copied)
    page = written(copied)
    assert text(section(page, "verdict")).startswith("This benchmark is unproven")
    assert [{snr for snr, _ in heard.values()} for _, heard in scores_heard(page)] == [{"0 dB"}] * 4


def test_results_of_other_clips_are_not_shown(copied):
    whole = load(copied).manifest
    Manifest.seal(whole.table[1:], whole.metadata).write(copied / "manifest.parquet")
    page = written(copied, audio=False)
    assert "Not scored" in page
    assert "stale-results" in page


def test_figures_come_from_the_scores_where_the_metrics_file_lags(copied):
    scores = read_scores(copied)["ae"]
    write_scores(copied, replace(scores, frame=scores.frame.assign(score=0.0)))
    assert set(re.findall(r'<td class="t\d">([\d.]+)<', written(copied, audio=False))) == {"0.50"}


def test_the_verdict_says_when_only_a_part_was_scored(page, copied):
    assert "where it was scored" not in page
    scores = read_scores(copied)["ae"]
    write_scores(copied, replace(scores, frame=scores.frame[scores.frame["path"].str.contains("/clean/")]))
    verdict = text(section(written(copied, audio=False), "verdict"))
    assert re.search(r"The detector ae finds it [a-z ]+ where it was scored\.", verdict)
    assert "only 4 of the 8 pairs" in verdict


def test_a_benchmark_with_no_target_damage_levels_or_noise(corpus, tmp_path):
    source = {"select": {"speed": 1}, "train": 8, "test": {"normal": 6, "anomaly": 6}}
    spec = {**small_spec(mix={}), "machines": {"Pump": {"source": source}}}
    assert "Not scored" in written(build(spec, corpus, tmp_path, score=False, workers=1).benchmark)
    page = written(made_up_results(made_up_benchmark(tmp_path / "plain", load_spec(spec))))
    assert "There is no target domain" in page
    assert 'id="trends"' not in page
    assert len(re.findall('<td class="t', page)) == 1


def test_sections_of_one_damage_level_each_are_charted_together_and_set_against_their_own_source(tmp_path):
    domains = {}
    for number, damage in (("00", "high"), ("01", "low")):
        domain = {"section": number, "train": 1, "test": {"normal": 2, "anomaly": 2, "damage": [damage]}}
        domains[f"source_{number}"] = {**domain, "role": "source", "select": {"speed": number}}
        domains[f"next_{number}"] = {**domain, "select": {"speed": "01"}}
    spec = load_spec({**small_spec(mix={}), "machines": {"Pump": domains}})
    page = written(made_up_results(made_up_benchmark(tmp_path, spec)))
    assert "next_00 speed 01 source_01 reference 01 next_01 none in" in text(section(page, "design"))
    trends = text(section(page, "trends"))
    assert trends.count("AUC against damage") == trends.count("means over domains") == trends.count("low high") == 1


def test_fewer_clips_are_played_before_any_is_cut(tmp_path):
    page = written(made_up_benchmark(tmp_path, load_spec(small_spec(tuple("ABC"))), most=1, noise_steps=8000))
    assert [len(samples) for *_, samples in sounds(page)] == [192_000] * 12


def test_a_crowded_benchmark_of_loud_noise_stays_under_15_mb_and_says_what_is_left_out(tmp_path):
    page = written(made_up_benchmark(tmp_path, crowded_spec(levels=1, snrs=1), noise_steps=8000))
    assert "Too large to show whole" in page
    assert "· first " in page
    assert 0.9 * MEDIA_BYTES < sum(map(len, re.findall(r'src="(data:[^"]*)"', page))) <= MEDIA_BYTES
    assert len(page.encode()) < 15_000_000


@pytest.mark.parametrize(
    ("overrides", "options", "detector", "beside"),
    [
        ((), {}, "ae", True),
        (("seed=3",), {}, "ae", True),
        ((), {"simulated": True}, "ae", False),
        ((), {"source_seconds": 1}, "ae", False),
        ((), {"stem": "mine"}, "ae", False),
        ((), {}, "knn", False),
        (("mix.level=clip",), {}, "ae", False),
        (("machines.ToyCar.target1.train=8",), {}, "ae", False),
    ],
)
def test_the_papers_table_stands_only_beside_table3_on_the_real_corpus(tmp_path, overrides, options, detector, beside):
    benchmark = made_up_benchmark(tmp_path, load_spec("table3", overrides=overrides), most=1, **options)
    assert is_papers_benchmark(benchmark, detector) == beside


def test_the_papers_table_is_set_cell_by_cell_beside_the_result(page, tmp_path):
    assert "paper" not in text(section(page, "auc"))
    auc = section(written(made_up_results(made_up_benchmark(tmp_path, load_spec("table3"), most=1))), "auc")
    assert "will not match it exactly" in auc
    cells = re.findall(r">paper ([\d.]+)<", auc)
    assert len(cells) == 2 * 5 * 4 * 4
    assert cells[:16] == "1.00 0.96 0.95 0.80 0.99 0.95 0.94 0.80 0.99 0.99 0.96 0.85 0.99 0.97 0.95 0.82".split()  # noqa: SIM905
    assert cells[-8:-4] == ["0.60", "0.57", "0.53", "0.49"]


def test_the_command_prints_the_path_and_refuses_to_overwrite_other_files(cli, copied):
    assert cli("report", copied, "--no-audio").stdout == f"{copied / 'report.html'}\n"
    refused = cli("report", copied, "--out", copied / "manifest.parquet")
    assert (refused.exit_code, "neither a folder nor an .html file" in refused.stderr) == (1, True)
    unknown = cli("report", copied, "--detector", "kmn")
    assert (unknown.exit_code, "Did you mean 'knn'?" in unknown.stderr) == (1, True)


def test_the_score_command_refreshes_a_report_with_its_options_and_writes_no_other(cli, copied):
    file, arguments = copied / "report.html", ("score", copied, "--workers", 1, "--detector")
    assert "Report:" not in cli(*arguments, "knn").stdout
    assert not file.exists()
    report(copied, audio=False, detector="knn")
    assert f"Report: {file}" in cli(*arguments, "mahalanobis").stdout
    page = file.read_text(encoding="utf-8")
    assert "mahalanobis" in section(page, "leaderboard")
    assert "AUC of knn" in page
    assert "data:audio" not in page
