import os
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec

import pytest
import soundfile

from tests.dcase.handmade import domain, enter, handmade, read_rows, shifted
from toyadmos2_builder import BuilderError, evaluate, export
from toyadmos2_builder.benchmark.partial import LeftOut, Portion
from toyadmos2_builder.dcase.names import LAYOUTS, parse_name
from toyadmos2_builder.task.snr import Snr

#: Loads an audiofolder as its users do. `datasets` imports torchcodec's encoder to store a path, but never calls it;
#: torchcodec's wheels need CUDA and FFmpeg libraries, so an empty module stands in for it.
LOAD = """
import sys, types, datasets, soundfile
datasets.config.TORCHCODEC_AVAILABLE = False
sys.modules["torchcodec.encoders"] = types.SimpleNamespace(AudioEncoder=None)
for split, rows in datasets.load_dataset("audiofolder", data_dir=sys.argv[1]).items():
    for row in rows.cast_column("audio", datasets.Audio(decode=False)):
        print(split, row["label"], row["path"], soundfile.read(row["audio"]["path"], dtype="int16")[0].sum())
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return shifted(tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exported_names_parse_back_to_their_rows(bench, tmp_path, layout):
    export(bench, tmp_path, layout=layout, snr=0)
    rows, listed = bench.clips.set_index("path"), dict(read_rows(tmp_path / "clips.csv")[1:])
    assert {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.wav")} == listed.keys()
    sections = {}
    for file, path in listed.items():
        row, name = rows.loc[path], parse_name(file)
        folder = f"{row['role']}_test" if (layout, row["split"]) == ("dcase2021", "test") else row["split"]
        assert file == f"dev_data/{row['machine']}/{folder}/{name}"
        assert name.label == row["label"]
        assert layout == "dcase2020" or (name.role, name.split) == (row["role"], row["split"])
        assert (tmp_path / file).read_bytes() == (bench.folder / path).read_bytes()
        sections.setdefault(path, []).append(name.section)
    assert sections.keys() == set(rows.index[rows["snr_db"] == 0])
    for path, found in sections.items():
        row = rows.loc[path]
        repeats = (row["machine"], row["domain"], row["split"]) == ("Pump", "source", "test")
        assert found == (["00", "01"] if repeats else ["01" if row["domain"] == "target2" else "00"])


def test_attribute_tables_and_the_summary(bench, tmp_path, cli):
    result = cli("export", bench.folder, tmp_path, "--layout", "dcase2022", "--snr", "clean")
    assert "Pump     01       source  target2" in result.stdout
    assert "Exported 10 training and 60 test clips at SNR clean" in result.stdout
    rows = read_rows(tmp_path / "dev_data/Pump/attributes_01.csv")
    assert rows[0] == ["file_name", "d1p", "d1v"]
    assert ["Pump/train/section_01_target_train_normal_0000_speed_3.wav", "speed", "3"] in rows
    assert len(rows) - 1 == len(list(tmp_path.glob("dev_data/Pump/*/section_01*")))
    assert read_rows(tmp_path / "dev_data/Fan/attributes_00.csv")[:2] == [
        ["file_name"],
        ["Fan/test/section_00_source_test_anomaly_0000_noAttribute.wav"],
    ]


def test_awkward_machines_without_a_target_survive_the_round_trip(tmp_path):
    machines = ("normal_target", "slide_rail", "slide-rail", "Slide-Rail", "../=ポンプ")
    bench = handmade(tmp_path / "bench", *(domain("source", machine=machine) for machine in machines))
    export(bench, tmp_path / "tree", layout="dcase2022")
    folders = [folder.name.lower() for folder in (tmp_path / "tree/dev_data").iterdir()]
    assert len(set(folders)) == 5
    assert not any(word in folder for folder in folders for word in ("_", "normal", "target"))
    entry = enter(tmp_path / "tree", tmp_path / "entry", "dcase2022")
    assert len(evaluate(entry, benchmark=bench).results.cells) == 5
    assert [cell.machine for cell in evaluate(entry, benchmark=bench, machine="normal_target").results.cells] == [
        "nrml-tgt"
    ]


def test_sections_of_a_target_alone_as_in_the_papers_workbook(tmp_path, cli):
    places = (("source", "00", 2), ("target", "01", 2), ("source", "05", 0), ("target", "06", 0))
    bench = handmade(tmp_path / "bench", *(domain(role, section=number, train=n) for role, number, n in places))
    export(bench, tmp_path / "tree", layout="dcase2022")
    cells = evaluate(
        enter(tmp_path / "tree", tmp_path / "entry", "dcase2022"), benchmark=bench, rule="dcase2022"
    ).results.cells
    assert [(cell.section, "auc_source" in each, "auc_target" in each) for cell, each in cells.items()] == [
        (number, role == "source", role == "target") for role, number, _ in places
    ]
    alone = cli("export", bench.folder, tmp_path / "a", "--layout", "dcase2021", "--section", "01")
    assert "none of the source's training clips of Pump. To get them, add --section with: 00." in alone.stderr
    both = cli("export", bench.folder, tmp_path / "b", "--layout", "dcase2021", "--section", "01", "--section", "00")
    assert "Warning" not in both.stderr


def test_stacked_clips_keep_their_channels(tmp_path, cli):
    bench = handmade(tmp_path / "bench", domain("source", channel=[1, 2]))
    assert "keep all their channels" in cli("export", bench.folder, tmp_path / "out", "--layout", "dcase2022").stderr
    assert {soundfile.info(file).channels for file in (tmp_path / "out").rglob("*.wav")} == {2}


def test_editing_an_export_leaves_the_benchmark_alone(bench, tmp_path):
    first = export(bench, tmp_path, layout="dcase2021", snr=0).files.iloc[0]
    before = (bench.folder / first["path"]).read_bytes()
    with open(tmp_path / first["file"], "r+b") as file:
        file.write(b"edited")
    assert (bench.folder / first["path"]).read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: data[:-2] + b"\x01\x7f", lambda data: data[:80], lambda data: b"x"])
def test_a_damaged_wav_stops_the_export_and_leaves_nothing(tmp_path, damage):
    bench = handmade(tmp_path / "bench", domain("source"))
    file = bench.folder / bench.clips["path"].iloc[-1]
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BuilderError, match=file.name):
        export(bench, tmp_path / "out", layout="dcase2022", blind=True)
    assert os.listdir(tmp_path) == ["bench"]


def test_a_partial_download_says_what_it_lacks(tmp_path):
    bench = handmade(tmp_path / "bench", domain("source"))
    (bench.folder / bench.clips["path"].iloc[-1]).unlink()
    LeftOut(frozenset([Portion(Snr.parse("clean"), "Pump", "train")])).write(bench.folder)
    with pytest.raises(BuilderError, match="lacks 1 of the WAVs to export, since this partial download left out"):
        export(bench, tmp_path / "out", layout="audiofolder")


def test_folders_that_may_not_be_written(bench, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes.txt").write_text("mine")
    (tmp_path / "killed" / ".toyadmos2-unfinished0123abcd").mkdir(parents=True)
    (tmp_path / "link").symlink_to(bench.folder)
    cases = {
        "full": "is not empty: it holds notes.txt",
        "full/notes.txt": "is a file",
        "killed": "it holds .toyadmos2-unfinished",
        "link/tree": "lies inside",
    }
    for out, message in cases.items():
        with pytest.raises(BuilderError, match=message):
            export(bench, tmp_path / out, layout="dcase2022", snr=0)
    assert (tmp_path / "full" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--layout", "dcase2022"), 1, "the benchmark has clean, 0. Choose one with --snr"),
        (("--layout", "dcase2022", "--snr", "-6"), 1, "has no SNR '-6'"),
        (("--layout", "dcase2022", "--snr", "0", "--section", "9"), 1, "no section or target domain '9'"),
        (("--layout", "audiofolder", "--blind"), 2, "need a DCASE layout"),
        ((), 2, "--layout"),
    ],
)
def test_bad_options_write_nothing(bench, tmp_path, cli, options, code, message):
    result = cli("export", bench.folder, tmp_path / "out", *options)
    assert (result.exit_code, os.listdir(tmp_path)) == (code, [])
    assert message in result.stderr


def test_datasets_loads_the_audiofolder_with_its_labels(tmp_path):
    if find_spec("datasets") is None:
        pytest.skip("needs the datasets package")
    domains = [domain(name, machine="Toy-train", attr_raw_file_name="x") for name in ("source", "target1", "target2")]
    bench = handmade(tmp_path / "bench", *domains, domain("source", machine="dev"))
    export(bench, tmp_path / "out", layout="audiofolder")
    offline = {**os.environ, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    run = subprocess.run([sys.executable, "-c", LOAD, tmp_path / "out"], env=offline, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert Counter(run.stdout.splitlines()) == Counter(
        f"{row.split} {row.label} {row.path} {round(bench.audio(row).sum(dtype=float) * 32768)}"
        for row in bench.clips.itertuples()
    )
