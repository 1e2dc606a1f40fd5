"""Trees are described from their paths alone."""

import pandas as pd
import pytest

from toyadmos2_builder.base.errors import BuilderError, TableError
from toyadmos2_builder.dcase.attributes import attributes_of
from toyadmos2_builder.dcase.labelling import labelled
from toyadmos2_builder.dcase.tree import describe_tree, published_layout

TRAIN = "train/section_00_source_train_normal_0001_spd_28V_mic_1.wav"
TEST = "test/section_00_target_test_anomaly_0002_spd_31V_mic_1.wav"
BLIND = "test/section_00_0003.wav"
LAYOUTS = {2020: "dcase2020", 2021: "dcase2021", 2022: "dcase2022", 2023: "dcase2022", 2024: "dcase2022"}


def attributes(names, table=None):
    tree = describe_tree([*names, *["attributes_00.csv"] * bool(table)], "fan")
    by_path = zip(tree.clips, attributes_of(tree, lambda _: table.encode()), strict=True)
    found = {clip.path: values for clip, values in by_path}
    return [found[name] for name in names]


@pytest.mark.parametrize("year", LAYOUTS)
def test_every_real_name_is_a_clip(data, year):
    paths = (data / f"dcase-names/{year}.txt").read_text().split()
    tree = describe_tree(paths)
    assert (tree.layout, tree.faults, tree.strays) == (LAYOUTS[year], [], [])
    assert sorted(clip.path for clip in tree.clips) == sorted(paths)
    for clip in tree.clips:
        assert clip.label == next((it for it in ("normal", "anomaly") if f"{it}_" in clip.name), "")
        assert clip.path == f"{clip.machine}/{clip.folder}/{clip.name}"
    assert published_layout(pd.DataFrame({"tree_path": [clip.tree_path for clip in tree.clips]})) == tree.layout


@pytest.mark.parametrize("above", ["", "fan/", "dev_data/fan/", "data/dcase2023t2/dev_data/raw/fan/", "dev_fan/fan/"])
def test_what_lies_above_a_machine_does_not_matter(above):
    tree = describe_tree([above + TRAIN, above + TEST, "README.md"], "fan")
    assert [clip.tree_path for clip in tree.clips] == [f"dev_data/fan/{TEST}", f"dev_data/fan/{TRAIN}"]
    assert tree.clips[0][5:9] == ("00", "target", "test", "anomaly")
    assert not tree.faults
    assert not tree.strays


@pytest.mark.parametrize(
    ("trained", "tested", "layout"),
    [
        ("_spd_1", "test/section_00_source_test_normal_0000", "dcase2022"),
        ("", "test/section_00_source_test_normal_0000", "dcase2022"),
        ("_A1Spd28VMic1", "test/section_00_source_test_normal_0000", "dcase2021"),
        ("_spd_1", "test/section_00_source_test_0000", "dcase2021"),
        ("_spd_1", "source_test/section_00_source_test_normal_0000", "dcase2021"),
    ],
)
def test_a_tree_is_of_2022_unless_something_tells_of_2021(trained, tested, layout):
    tree = describe_tree([f"train/section_00_source_train_normal_0000{trained}.wav", f"{tested}.wav"], "fan")
    assert tree.layout == published_layout(pd.DataFrame({"tree_path": [it.tree_path for it in tree.clips]})) == layout


def test_machines_of_2021_and_2022_are_not_one_tree():
    (fault,) = describe_tree([f"fan/{TEST}", "pump/source_test/section_00_source_test_normal_0000.wav"]).faults
    assert "judged by different rules" in fault.text


def test_other_folders_are_no_tree():
    assert describe_tree(["fan/train/0001.wav", "fan/section_00_0001.wav", "fan/supplemental/a.wav"]) is None


def test_a_blind_section_is_of_the_evaluation_set():
    tree = describe_tree([f"a/fan/{TRAIN}", f"b/fan/{BLIND}", f"pump/{TRAIN}", f"eval_data_x_train/valve/{TRAIN}"])
    assert {clip.machine: clip.stage for clip in tree.clips} == {
        "fan": "eval_data",
        "pump": "dev_data",
        "valve": "eval_data",
    }


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("test/section_00_source_test_nromal_0003.wav", "no year of DCASE"),
        ("test/normal_id_00_00000003.wav", "as in 2020"),
        ("test/section_00_source_test_0003_spd_28V.wav", "lacks the label"),
        ("train/section_00_source_train_0003.wav", "lacks the label"),
        ("test/section_00_test_normal_0003.wav", "lacks the domain"),
        ("train/section_00_source_test_normal_0003_spd_1.wav", "says test, but it lies in train/"),
        ("source_test/section_00_target_test_normal_0003.wav", "says target, but it lies in source_test/"),
        (TEST.replace(".wav", " (1).wav"), "file manager"),
        (TEST.replace("31V", "31v"), "letter case"),
        (TEST.replace("31V", "3:1"), "character"),
    ],
)
def test_a_misnamed_clip_is_a_fault_with_its_cause(path, cause):
    (fault,) = describe_tree([TRAIN, TEST, path], "fan").faults
    assert fault.location.file == path
    assert cause in fault.text


def test_strays_are_named_and_what_trees_come_with_is_not():
    strays = ["fan/test/notes.txt", "fan/old/section_00_0001.wav", "readme.wav"]
    usual = ["fan/attributes_00.csv", "LICENSE.pdf", "sections.csv", "ground_truth_data/a.csv"]
    tree = describe_tree([f"fan/{TRAIN}", *strays, *usual])
    assert [fault.location.file for fault in tree.strays] == strays


def test_two_years_are_not_merged_but_a_repeat_is_passed_over():
    paths = [f"2022/fan/{TRAIN}", f"2023/fan/{TRAIN}"]
    assert "one tree at a time" in describe_tree(paths, same=lambda *_: False).faults[0].text
    tree = describe_tree(paths, same=lambda *_: True)
    assert ([clip.path for clip in tree.clips], tree.faults) == (paths[:1], [])


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("section_00_machine_source_0000_noAttribute", ("00", "source", "normal", "")),
        ("section_01_machine_target_0000_noise_1", ("01", "target", "normal", "noise_1")),
        ("section_00_noise_0007", ("00", "source", "noise", "")),
        ("0001", ("00", "source", "", "")),
    ],
)
def test_supplemental_clips_may_have_any_name(name, told):
    clip = describe_tree([TRAIN, f"supplemental/{name}.wav"], "fan").clips[0]
    assert (clip.split, clip.section, clip.role, clip.label, clip.attributes) == ("supplemental", *told)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("volt_1.5_m-n_W_pat_06", {"volt": "1.5", "m-n": "W", "pat": "06"}),
        ("v1pat_A_v2pat_none", {"v1pat": "A", "v2pat": "none"}),
        ("car_B1_mic_pos_A", {"car": "B1", "mic_pos": "A"}),
        ("mic_2_mic_1", {"mic": "2+1"}),
        ("weight15_BckgF", {"attributes": "weight15_BckgF"}),
        ("A1Spd28VMic1", {"attributes": "A1Spd28VMic1"}),
        ("noAttribute", {}),
    ],
)
def test_attributes_in_names(text, values):
    assert attributes([f"train/section_00_source_train_normal_0001_{text}.wav"]) == [values]


def test_a_file_adds_what_names_lack_and_no_second_name_for_what_they_have(caplog):
    table = f"file_name,d1p,d1v,d1p,d1v,d1p,d1v\nother/{TRAIN},speed,28V,load,3,mic,1.wav\nother/{TEST},mic,2\n"
    assert attributes([TRAIN, TEST], table) == [{"spd": "28V", "mic": "1", "load": "3"}, {"spd": "31V", "mic": "1"}]
    assert f"{TEST} (mic is 2)" in caplog.text


def test_an_attribute_file_as_a_spreadsheet_saves_it(caplog):
    table = f"\ufeffAttributes;;\r\nFile Name;d1p;d1v;d2p;d2v\r\n\r\nfan\\{TRAIN};volt;1,5;mic;1,0\r\n"
    assert attributes([TRAIN], table) == [{"spd": "28V", "mic": "1", "volt": "1.5"}]
    assert not caplog.text


def test_an_attribute_file_without_its_header_is_refused():
    with pytest.raises(TableError, match=r"attributes_00\.csv: it has no header"):
        attributes([TRAIN], f"fan/{TRAIN},spd,28V\n")


def test_the_real_attribute_files_agree_with_their_names(data, caplog):
    root = data / "dcase-tree/2024-attributes"
    files = sorted(root.glob("*/*.csv"))
    names = [
        f"{file.parent.name}/{line.split(',')[0].partition('/')[2]}"
        for file in files
        for line in file.read_text().splitlines()[1:]
    ]
    tree = describe_tree([*names, *(file.relative_to(root).as_posix() for file in files)])
    found = attributes_of(tree, lambda path: (root / path).read_bytes())
    assert found == attributes_of(describe_tree(names), None)
    keys = {clip.machine: sorted(values) for clip, values in zip(tree.clips, found, strict=True)}
    assert (keys["bearing"], keys["slider"], len(keys)) == (["loc", "pro", "vel"], [], 7)
    assert not caplog.text


def ground_truth(folder, **rows):
    for kind, text in rows.items():
        (folder / f"ground_truth_{kind}").mkdir()
        (folder / f"ground_truth_{kind}/ground_truth_fan_section_00_test.csv").write_text(text)
    return folder


def test_the_ground_truth_reveals_label_domain_and_hidden_attributes(tmp_path):
    revealed = "section_00_0003.wav,section_00_target_test_anomaly_0001_noAttribute,section_00_target_anomaly_0001_v_2"
    flags = "section_00_0003.wav,1\nsection_00_0004.wav,0\n"
    tree = labelled(
        describe_tree([BLIND], "fan"), ground_truth(tmp_path, data=flags, domain=flags, attributes=revealed)
    )
    assert [(clip.label, clip.role, clip.attributes) for clip in tree.clips] == [("anomaly", "target", "v_2")]
    assert (tree.faults, tree.absent) == ([], ["fan/section_00_0004.wav"])


def test_ground_truth_that_is_still_packed_is_told_so(tmp_path):
    (tmp_path / "ground_truth.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(BuilderError, match="Unpack it"):
        labelled(describe_tree([BLIND], "fan"), tmp_path / "ground_truth.zip")


@pytest.mark.parametrize(
    ("path", "kinds", "cause"),
    [
        ("test/section_00_0009.wav", ("data", "domain"), "has no label in"),
        (BLIND, ("data",), "has no domain in"),
        (TEST, ("data", "domain"), "says anomaly, and"),
    ],
)
def test_ground_truth_that_does_not_fit_names_the_clip(tmp_path, path, kinds, cause):
    flags = f"section_00_0003.wav,1\n{TEST[5:]},0\n"
    tree = labelled(describe_tree({path, BLIND}, "fan"), ground_truth(tmp_path, **dict.fromkeys(kinds, flags)))
    assert [(fault.location.file, cause in fault.text) for fault in tree.faults] == [(path, True)]
