import gzip

import pytest

from tests.corpus.trees import empty_files
from toyadmos2_builder import catalog, load_spec
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.toyadmos2 import catalog_names

CAR = "CN031-carB1-speed1_mic3_00001"
NOISE = "N1_mic3_01595"


def test_a_name_gives_every_column():
    found = catalog_names(["TA061-carB2-speed4-c-damageM_mic5_00007.FLAC", f"ToyCar/env_noise/{NOISE}.mp4", "a.wav"])
    assert found.rows.drop(columns="path").to_numpy().tolist() == [
        ["anomaly", "ToyTrain", "mid", "", "TA061-00007", 5, "B", "2", "4", "TA061", "condenser", "c"],
        ["noise", "ToyCar", "", "N1", "N1-01595", 3, "", "", "", "", "dynamic", ""],
    ]
    assert found.attributes == ("model", "unit", "speed", "series", "mic_type", "defect")
    assert found.unmatched == ("a.wav",)


def test_every_real_name_parses(data):
    paths = gzip.decompress((data / "toyadmos2-names/files.txt.gz").read_bytes()).decode().split()
    rows = catalog_names(paths).rows
    assert len(rows) == len(paths) == 43_628
    folders = rows["machine"] + "/" + rows["label"].replace("noise", "env_noise")
    assert folders.tolist() == [path.rpartition("/")[0] for path in sorted(paths)]


@pytest.mark.parametrize(
    ("path", "machine"),
    [
        (f"toyad2_car_N1/{NOISE}.mp4", "ToyCar"),
        (f"toyad2_train_env_noise/env_noise/{NOISE}.mp4", "ToyTrain"),
        (f"ToyCar/train/{NOISE}.wav", "ToyCar"),
        (f"noise-train/{NOISE}.wav", "ToyTrain"),
        (f"ToyTrain_{NOISE}.wav", "ToyTrain"),
    ],
)
def test_folders_tell_whose_noise_it_is(path, machine):
    assert catalog_names([path]).rows["machine"].tolist() == [machine]


def test_noise_that_no_folder_assigns_is_an_error(tmp_path):
    with pytest.raises(CorpusError, match=f"scarce/{NOISE}.mp4: .* no folder tells whose"):
        catalog(empty_files(tmp_path / "data", f"{CAR}.mp4", f"scarce/{NOISE}.mp4"))
    assert catalog(empty_files(tmp_path / "ToyTrain", f"env_noise/{NOISE}.mp4")).rows["machine"][0] == "ToyTrain"


def test_conversions_and_stray_files_are_not_recordings(tmp_path):
    strays = (".DS_Store", "README.md", f"._{CAR}.mp4", f"__MACOSX/{CAR}.mp4")
    found = catalog(empty_files(tmp_path, f"a/{CAR}.flac", f"b/{CAR}.mp4", f"b/{CAR}.wav", f"c/{CAR}.mp4", *strays))
    assert (found.rows["path"].tolist(), found.unmatched, found.headers) == ([f"b/{CAR}.mp4"], (), {})
    (tmp_path / f"c/{CAR}.mp4").write_bytes(b"other")
    with pytest.raises(CorpusError, match="differ, yet name one recording"):
        catalog(tmp_path)


def test_a_recording_is_found_again_in_another_folder_or_format(tmp_path):
    paths = (f"toyad2_car/{NOISE}.wav", f"toyad2_train/{NOISE}.mp4", f"x/{CAR}.flac", "part1/a/1.flac", "b/1.wav")
    corpus = Corpus.open(empty_files(tmp_path, *paths))
    assert corpus.locate(f"ToyCar/env_noise/{NOISE}.mp4", "ToyCar") == [paths[0]]
    assert corpus.locate(f"ToyCar/normal/{CAR}.mp4") == [paths[2]]
    assert corpus.locate("a/1.wav") == [paths[3]]
    assert corpus.locate("c/1.wav") == corpus.locate("../b/2.wav") == []


def test_table3_is_the_papers():
    spec = load_spec("table3")
    assert spec.snr_db == (None, 6, 0, -6)
    found = [
        (d.machine, d.name, *("".join(d.select[key]) for key in ("model", "speed", "channel")), *d.noise, d.train)
        for d in spec.domains
    ]
    assert found == [
        (machine, *row)
        for machine, dynamic, condenser in (("ToyCar", "1", "4"), ("ToyTrain", "1234", "5678"))
        for row in (
            ("source", "B", "13", dynamic, "N1", 1500),
            ("target1", "D", "13", dynamic, "N1", 4),
            ("target2", "B", "25", dynamic, "N1", 4),
            ("target3", "B", "13", condenser, "N2", 4),
            ("target4", "D", "25", condenser, "N2", 4),
        )
    ]
    assert {(d.normal, d.anomaly, d.damage) for d in spec.domains} == {(100, 100, ("low", "mid", "high"))}


@pytest.mark.parametrize(
    ("name", "changed"),
    [("model", "model"), ("speed", "speed"), ("microphone", "channel"), ("noise", "noise"), ("snr", "snr_offset_db")],
)
def test_a_single_shift_changes_one_thing_from_table3s_source(name, changed):
    def conditions(domain):
        return {**domain.select, "noise": domain.noise, "snr_offset_db": domain.snr_offset_db}

    spec = load_spec(f"{name}-shift")
    assert spec.domains[::2] == load_spec("table3").domains[::5]
    for source, target in (spec.domains[:2], spec.domains[2:]):
        assert [key for key, value in conditions(target).items() if value != conditions(source)[key]] == [changed]
    assert (None in spec.snr_db) == (name not in ("noise", "snr"))
