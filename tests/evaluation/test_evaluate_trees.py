"""Scores under the names of an imported tree, and of the later years' exports."""

import numpy as np
import pytest

from tests.builders import hum, write_sound
from tests.dcase.handmade import domain, enter, handmade, shifted, write_rows
from tests.importing.trees import imported, small_tree
from toyadmos2_builder import BuilderError, evaluate, export
from toyadmos2_builder.evaluation.measure import judge_of

BLIND = [f"section_01_{number:04}.wav" for number in range(8)]


def blind_tree(root):
    for name in ("train/section_01_source_train_normal_0000_a_1.wav", *(f"test/{name}" for name in BLIND)):
        write_sound(root / "fan" / name, hum(name, 0.25))
    return root


def scored(tree, folder):
    rows = [(file.name, np.random.default_rng(n).random()) for n, file in enumerate(sorted(tree.glob("fan/test/*")))]
    for section in {name[:10] for name, _ in rows}:
        write_rows(folder / f"anomaly_score_fan_{section}_test.csv", [it for it in rows if it[0].startswith(section)])
    return dict(rows)


def test_published_names_and_paths_agree_and_blind_clips_are_no_normals(tmp_path, caplog):
    tree = blind_tree(small_tree(tmp_path / "tree"))
    bench, scores = imported(tree, tmp_path / "bench").benchmark, scored(tree, tmp_path / "entry")
    by_names = evaluate(tmp_path / "entry/anomaly_score_fan_section_00_test.csv").to_json()
    tests = bench.clips.query("split == 'test'")
    table = write_rows(tmp_path / "t.csv", zip(tests["path"], tests["clip_id"].map(scores), strict=True))
    for form in (tmp_path / "entry", table):
        result = evaluate(form, benchmark=bench)
        assert (result.rule, result.resampled) == ("dcase2022", "clips")
        assert result.official_score == pytest.approx(by_names["official_score"])
    assert "8 test clips whose label the tree does not tell" in caplog.text
    assert len(evaluate(tmp_path / "entry", benchmark=bench, rule="table4").results.cells) == 2


def test_a_blind_tree_needs_its_ground_truth(tmp_path):
    tree = blind_tree(tmp_path / "tree")
    scored(tree, tmp_path / "entry")
    blind = imported(tree, tmp_path / "blind").benchmark
    assert judge_of(blind)[0].cells == []
    with pytest.raises(BuilderError, match=r"has no labels for its test clips.*--ground-truth"):
        evaluate(tmp_path / "entry", benchmark=blind)
    truth = tmp_path / "truth"
    for kind, flags in (("data", "01010101"), ("domain", "00001111")):
        write_rows(truth / f"ground_truth_{kind}/ground_truth_fan_section_01_test.csv", zip(BLIND, flags, strict=True))
    told = evaluate(tmp_path / "entry", benchmark=imported(tree, tmp_path / "told", ground_truth=truth).benchmark)
    assert told.official_score == evaluate(tmp_path / "entry", ground_truth=truth).official_score


def test_a_section_that_an_edition_calls_00(tmp_path):
    bench = shifted(tmp_path / "bench", snrs=(None,))
    figures = []
    for layout in ("dcase2022", "dcase2023"):
        export(bench, tmp_path / layout, layout=layout, machine="Pump", section="target2")
        entry = enter(tmp_path / layout, tmp_path / f"{layout}-entry", layout)
        figures.append(evaluate(entry, benchmark=bench, machine="Pump", section="target2").official_score)
    assert figures[0] == figures[1]


def test_names_may_have_fewer_attributes_but_no_others(tmp_path):
    def bench(name, unit):
        return handmade(tmp_path / name, *(domain(it, attr_speed=it[0], attr_unit=unit) for it in ("source", "target")))

    ours = bench("ours", "A")
    export(ours, tmp_path / "tree", layout="dcase2022", attribute="unit")
    entry = enter(tmp_path / "tree", tmp_path / "entry", "dcase2022")
    assert evaluate(entry, benchmark=ours, rule="dcase2022").official_score == evaluate(entry).official_score
    with pytest.raises(BuilderError, match="Scores of no test clip"):
        evaluate(entry, benchmark=bench("other", "B"))
