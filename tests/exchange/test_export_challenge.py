import os
import re

import pandas as pd
import pytest

from tests.dcase.handmade import domain, enter, handmade, read_rows, shifted
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, evaluate, export
from toyadmos2_builder.dcase.names import LAYOUTS, parse_name
from toyadmos2_builder.dcase.placement import EDITIONS, naming_of, place
from toyadmos2_builder.metrics.roc import auc


@pytest.mark.parametrize("layout", [*LAYOUTS, "dcase2026"])
def test_every_layout_keeps_the_challenges_secrets(challenge_original, tmp_path, layout):
    result = export(challenge_original, tmp_path / "tree", layout=layout)
    assert (result.blind, result.ground_truth) == (("Fan",), tmp_path / "tree-ground-truth")
    files = contents(tmp_path / "tree")
    assert {name.rsplit("/", 2)[0] for name in files if name.endswith(".wav")} == {"dev_data/Pump", "eval_data/Fan"}
    blind = [parse_name(name) for name in files if re.match(r"eval_data/Fan/\w*test/", name)]
    assert (len(blind), {(name.label, name.attributes) for name in blind}) == (36, {("", "")})
    tables = b"".join(content for name, content in files.items() if name.endswith(".csv")).decode()
    told = [line for line in (*files, *tables.splitlines()) if "Fan" in line]
    assert [line for line in told if re.search("anomaly|speed|audio/", line)] == []
    assert {row[0] for row in read_rows(result.ground_truth / "takes.csv")[1:]} == {"Fan"}


def test_the_blind_stage_evaluates_as_the_open_one_does(challenge_original, tmp_path):
    truth = export(challenge_original, tmp_path / "blind", layout="dcase2024", machine="fan").ground_truth
    revealed = export(challenge_original, tmp_path / "open", layout="dcase2024", machine="Fan", reveal=True)
    assert revealed.ground_truth is None
    assert revealed.files["file"].str.fullmatch(r"dev_data/Fan/.*_speed_[12]\.wav").all()
    blind, shown = (enter(tmp_path / tree, tmp_path / f"{tree}-entry", "dcase2022") for tree in ("blind", "open"))
    assert evaluate(blind, ground_truth=truth).official_score == pytest.approx(evaluate(shown).official_score)
    assert read_rows(tmp_path / "blind/eval_data/Fan/attributes_00.csv")[:2] == [
        ["file_name"],
        ["Fan/train/section_00_source_train_normal_0000_noAttribute.wav"],
    ]


def test_an_audiofolder_leaves_out_what_the_challenge_hides(challenge_original, tmp_path, cli):
    result = cli("export", challenge_original, tmp_path, "--layout", "audiofolder")
    assert "lacks the test clips of Fan" in result.stderr
    train, test = (pd.read_parquet(tmp_path / split / "metadata.parquet") for split in ("train", "test"))
    assert set(test["machine"]) == {"Pump"}
    assert len(os.listdir(tmp_path / "test")) == len(test) + 1
    told = train.groupby("machine")[["attr_speed", "take", "path"]].count()
    assert told.to_numpy().tolist() == [[0] * 3, [13] * 3]


def test_the_numbers_do_not_tell_hidden_attributes(tmp_path):
    clips = handmade(tmp_path, domain("source", train=80, attr_load=lambda row, number: str(number // 40))).clips

    def told(**options):
        placed = place(clips, "dcase2024", **options).query("split == 'train'").merge(clips, on="path")
        return auc(*(placed.index[placed["attr_load"] == load].to_numpy() for load in "01"))

    assert (told(), told(hidden=["Pump"])) == (1, pytest.approx(0.5, abs=0.2))


@pytest.mark.parametrize("layout", EDITIONS)
def test_an_edition_has_section_00_alone(tmp_path, layout):
    bench = shifted(tmp_path / "bench", snrs=(None,))
    with pytest.raises(BuilderError, match=r"(?s)one section for each machine.*Pump: 00 \(target1\), 01 \(target2\)"):
        export(bench, tmp_path / "out", layout=layout)
    files = export(bench, tmp_path / "out", layout=layout, section="target2").files.merge(bench.clips, on="path")
    assert {(name.layout <= naming_of(layout), name.section) for name in map(parse_name, files["file"])} == {
        (True, "00")
    }
    assert set(files["machine"] + " " + files["domain"]) == {"Pump source", "Pump target2", "Fan source", "Fan target"}


def test_chosen_attributes_and_machines(tmp_path, cli):
    bench = handmade(
        tmp_path / "bench", domain("source", attr_speed="1", attr_load="2"), domain("source", machine="Fan")
    )
    files = export(bench, tmp_path / "out", layout="dcase2023", attribute="load", machine="Pump").files
    assert {parse_name(file).attributes for file in files["file"]} == {"load_2"}
    assert read_rows(tmp_path / "out/dev_data/Pump/attributes_00.csv")[1][1:] == ["load", "2"]
    for option, message in (("--attribute=lod", "Did you mean 'load'?"), ("--machine=Pmp", "Did you mean 'Pump'?")):
        assert message in cli("export", bench.folder, tmp_path / "no", "--layout", "dcase2023", option).stderr
    assert not (tmp_path / "no").exists()


def test_supplemental_clips_get_a_folder_from_2025_on(tmp_path, cli):
    machine = [row | {"split": "supplemental", "clip_id": f"m{n}.wav"} for n, row in enumerate(domain("source")[:2])]
    noise = [row | {"label": "noise", "clip_id": f"n{n}.wav", "take": None} for n, row in enumerate(machine)]
    bench = handmade(tmp_path / "bench", domain("source"), machine, noise)
    later = cli("export", bench.folder, tmp_path / "2026", "--layout", "dcase2026")
    assert "2 training and 8 test clips, and 4 supplemental ones," in later.stdout
    assert "has not two channels" in later.stderr
    assert sorted(os.listdir(tmp_path / "2026/dev_data/Pump/supplemental")) == [
        f"section_00_{sound}_source_000{n}_noAttribute.wav" for sound in ("machine", "noise") for n in (0, 1)
    ]
    assert "so it lacks 4 clips" in cli("export", bench.folder, tmp_path / "2024", "--layout", "dcase2024").stderr
    assert sorted(os.listdir(tmp_path / "2024/dev_data/Pump")) == ["attributes_00.csv", "test", "train"]


def test_a_recording_that_another_machine_has_is_not_blind(tmp_path):
    shared = {"recording": lambda row, number: [f"{row['split']}-{row['label']}-{number}"]}
    training = domain("source", machine="Fan", normal=0, anomaly=0, recording=["test-normal-0"])
    bench = handmade(tmp_path / "bench", domain("source", **shared), training)
    with pytest.raises(BuilderError, match=r"(?s)another machine has under labelled names.*Pump and Fan"):
        export(bench, tmp_path / "out", layout="dcase2023", blind=True)
