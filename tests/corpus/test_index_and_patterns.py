import os
import re

import numpy as np
import pandas as pd
import pytest

from tests.builders import small_spec, write_sound
from tests.corpus.trees import empty_files, sounds
from toyadmos2_builder import catalog, load_spec
from toyadmos2_builder.base.errors import AudioError, CorpusError

INDEX = """\
path,machine,label,damage,noise,route
mic1/a.wav,Fan,normal,,,east
mic1/b.wav,Fan,anomaly,low,,west
n.wav,,noise,,rain,
"""


@pytest.fixture
def root(tmp_path):
    write_sound(tmp_path / "c/stereo.wav", np.full((80, 2), 0.1))
    return sounds(tmp_path / "c", "mic1/a.wav", "mic1/b.wav", "n.wav")


def indexed(root, text=INDEX):
    (root / "recordings.csv").write_text(text, "utf-8")
    return catalog(root)


def patterned(root, *patterns):
    return catalog(root, spec=small_spec(corpus={"patterns": list(patterns)}))


def test_an_index_gives_rows_and_leaves_other_audio_unmatched(root):
    found = indexed(root)
    assert found.rows.to_numpy().tolist() == [
        ["mic1/a.wav", "normal", "Fan", "", "", "mic1/a.wav", 1, "east"],
        ["mic1/b.wav", "anomaly", "Fan", "low", "", "mic1/b.wav", 1, "west"],
        ["n.wav", "noise", "", "", "rain", "n.wav", 1, ""],
    ]
    assert (found.attributes, found.unmatched, found.origin) == (("route",), ("stereo.wav",), "recordings.csv")
    assert found.headers["n.wav"][:3] == (16000, 160, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mic1/", "mic1\\"),
        ("mic1/", "./mic1//"),
        ("mic1/", "{root}/mic1/"),
        ("mic1/a.wav", "MIC1/A.WAV"),
        ("anomaly,low", "Abnormal,LOW"),
        ("normal,,", "NORMAL,none,N/A"),
        ("n.wav,,", "n.wav,NA,"),
        (",", " ; "),
        ("path,machine", "Recordings of May\n\nPath,Machine"),
    ],
)
def test_other_spellings_give_the_same_catalog(root, old, new):
    assert indexed(root, INDEX.replace(old, new.format(root=root))).rows.equals(indexed(root).rows)


@pytest.mark.parametrize("name", ["recordings.parquet", "Recordings.XLSX"])
def test_other_formats_give_the_same_catalog(root, name):
    clean = indexed(root).rows
    frame = pd.read_csv(root / "recordings.csv")
    with open(root / name, "wb") as file:
        frame.to_parquet(file) if "parquet" in name else frame.to_excel(file, engine="openpyxl")
    with pytest.raises(CorpusError, match="several indexes"):
        catalog(root)
    (root / "recordings.csv").unlink()
    assert catalog(root).rows.equals(clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mic1/a.wav", "../c/n.wav", "line 2: ../c/n.wav leaves the corpus"),
        ("mic1/a.wav", "D:\\a.wav", "line 2: D:\\a.wav leaves the corpus"),
        ("mic1/a.wav", "a.flac", "line 2: there is no file a.flac in the corpus. Did you mean mic1/a.wav?"),
        ("mic1/a.wav", "", "line 2: the path is empty"),
        ("mic1/b.wav", "mic1\\a.wav", "line 3: mic1/a.wav is repeated from"),
        ("anomaly", "anomoly", "line 3: the label is 'anomoly'. Did you mean 'anomaly'?"),
        ("Fan,normal", ",normal", "line 2: the machine is empty"),
        ("normal,,", "normal,high,", "line 2: damage is 'high', but the label is normal"),
        ("normal,,", "normal,,rain", "line 2: noise is 'rain', but the label is normal"),
        ("west", "East", "line 3: route is 'East', and 'east' at"),
        ("east\nmic1/b.wav,Fan,anomaly,low,,west", "7\nmic1/b.wav,Fan,anomaly,low,,7.0", "route is '7.0', and '7' at"),
        ("east\nmic1/b.wav,Fan,anomaly,low,,west", '1400\nmic1/b.wav,Fan,anomaly,low,,"1,400"', "'1,400', and '1400'"),
        ("Fan,anomaly", "Fan.,anomaly", "line 3: machine is 'Fan.', and 'Fan' at"),
        ("Fan,anomaly", "Fan\u200b,anomaly", "line 3: machine is 'Fan\\u200b', and 'Fan' at"),
        ("path,machine", "path,machine_type", "the header lacks 'machine'; it has path, machine_type"),
        ("route", "channel", "line 2: the channel is 'east'"),
        ("route\nmic1/a.wav,Fan,normal,,,east", "take\nmic1/a.wav,Fan,normal,,,west", "take 'west' has the label"),
    ],
)
def test_a_faulty_row_is_named(root, old, new, message):
    with pytest.raises(CorpusError, match=re.escape(message)):
        indexed(root, INDEX.replace(old, new))


@pytest.mark.parametrize("name", ["recordings.xls", "recordings.ods", "Recordings.csv.txt"])
def test_an_index_under_another_extension_is_named(root, name):
    (root / name).write_text(INDEX)
    with pytest.raises(CorpusError, match=f"{name} is not read as one: save it as"):
        catalog(root)


def test_a_machines_noise_and_noise_for_all_cannot_share_a_takes_name(root):
    rows = "path,machine,label,noise,take\nmic1/a.wav,Fan,normal,,1\nmic1/b.wav,Fan,noise,hum,1\nn.wav,,noise,rain,"
    assert len(indexed(root, rows + "2").rows) == 3
    with pytest.raises(CorpusError, match=r"line 3: take '1' is noise of Fan here, and of every machine at .*line 4"):
        indexed(root, rows + "1")


def test_every_damaged_file_is_named(root):
    (root / "n.wav").write_bytes((root / "n.wav").read_bytes()[:-100])
    (root / "mic1/a.wav").write_text("not audio")
    with pytest.raises(AudioError, match=r"(?s)2 recordings.*a\.wav: it is not audio.*n\.wav: it is cut short"):
        indexed(root)


def test_channels_in_one_file_or_many(root):
    def channels(*rows):
        found = indexed(root, "path,channel,take,machine,label\n" + "".join(f"{row},Fan,normal\n" for row in rows))
        return found.rows[["path", "channel"]].to_numpy().tolist()

    assert (
        channels("stereo.wav,,") == channels("stereo.wav,2,", "stereo.wav,1,") == [["stereo.wav", 1], ["stereo.wav", 2]]
    )
    assert channels("mic1/a.wav,03,t", "n.wav,4.0,t") == [["mic1/a.wav", 3], ["n.wav", 4]]
    for rows, message in (
        (["mic1/a.wav,1,", "n.wav,2,"], "no take holds more than one.*`take`"),
        (["stereo.wav,3,"], "stereo.wav has 2"),
        (["n.wav,0,"], "count from 1"),
        (["n.wav,1,", "n.wav,2,"], "is mono"),
        (["stereo.wav,1,t", "stereo.wav,2,u"], "another take"),
    ):
        with pytest.raises(CorpusError, match=message):
            channels(*rows)


def test_patterns(tmp_path):
    sounds(tmp_path, "Normal/ch1/x.wav", "Normal/ch02/x.wav", "abnormal/ch1/x.wav", "other.wav")
    found = patterned(tmp_path, {"path": "{label}/ch{channel}/{unit}.wav", "machine": "Fan", "site": 7})
    assert found.rows[["label", "take", "channel", "unit", "site"]].to_numpy().tolist() == [
        ["normal", "Normal/ch/x.wav", 2, "x", "7"],
        ["normal", "Normal/ch/x.wav", 1, "x", "7"],
        ["anomaly", "abnormal/ch/x.wav", 1, "x", "7"],
    ]
    assert found.unmatched == ("other.wav",)
    with pytest.raises(CorpusError, match=r"patterns\[0\], 'normal/\*.wav', matches no audio file.*Normal/ch1/x.wav"):
        patterned(tmp_path, {"path": "normal/*.wav", "label": "noise"})


def test_shared_takes_of_anomalies_do_not_vouch_for_the_normals(tmp_path):
    sounds(tmp_path, "normal/101_ch1.wav", "normal/102_ch2.wav", "anomaly/a_ch1.wav", "anomaly/a_ch2.wav")
    with pytest.raises(CorpusError, match=r"normal files of Fan come from the channels 1, 2, but no take holds more"):
        patterned(tmp_path, {"path": "{label}/*_ch{channel}.wav", "machine": "Fan"})


def test_patterns_can_be_tried_before_the_machines_are_written(root, cli, tmp_path):
    patterns = 'patterns: [{path: "mic1/{unit}.wav", machine: Fan, label: normal}]\n'
    spec = tmp_path / "spec.yaml"
    for rest in ("", "mix: {snr_db: [6]}\nmachines: {Fan: {source: }}"):
        spec.write_text(f"corpus:\n  {patterns}{rest}")
        assert catalog(root, spec=spec).rows["unit"].tolist() == ["a", "b"]
    spec.write_text(f"corpus:\n{patterns}")
    assert "line 2: the spec has the unknown key 'patterns'" in cli("catalog", root, "--spec", spec).stderr


def test_accents_match_however_they_are_stored(tmp_path):
    joined, apart = "L\u00fcfter", "Lu\u0308fter"
    found = patterned(sounds(tmp_path, f"{apart}/{apart}.wav"), {"path": joined + "/{machine}.wav", "label": "normal"})
    assert found.rows["machine"].tolist() == [joined] == list(load_spec(small_spec([apart])).machines)
    assert indexed(tmp_path, f"path,label,machine\n{joined}/{joined}.wav,normal,{apart}").rows.equals(found.rows)


def test_a_further_root_has_its_own_index_or_patterns(root, tmp_path):
    toy = empty_files(tmp_path / "toy", "CN001-carA1-speed1_mic1_00001.mp4", "SIMULATED.txt")
    found = patterned([toy, f"extra={root}"], {"path": "extra/{noise}.wav", "label": "noise"})
    assert found.rows["noise"].tolist() == ["", "n", "stereo", "stereo"]
    assert (found.origin, found.simulated) == ("patterns and ToyADMOS2 names", True)
    indexed(root)
    found = catalog({"": toy, "extra": root})
    assert found.rows["path"].tolist()[1:] == ["extra/mic1/a.wav", "extra/mic1/b.wav", "extra/n.wav"]
    assert found.corpus.source("extra/n.wav").file == str(root / "n.wav")
    with pytest.raises(CorpusError, match="leaves the corpus"):
        found.corpus.source("extra/../toy/x.wav")


def test_faulty_roots(root, tmp_path):
    indexed(root)
    (tmp_path / "empty").mkdir()
    for roots, message in (
        (tmp_path / "none", "is not a folder"),
        ("noise=", "is not a folder"),
        ([], "No corpus was given"),
        ([root, tmp_path], "have no name"),
        ([root, f"mic1={tmp_path}"], "hides"),
        (tmp_path / "empty", "no audio files"),
        (tmp_path, "an index further down, c/recordings.csv"),
    ):
        with pytest.raises(CorpusError, match=message):
            catalog(roots)


def test_a_name_that_is_not_unicode(root):
    try:
        (root / os.fsdecode(b"\xff.wav")).touch()
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    with pytest.raises(CorpusError, match="not valid Unicode"):
        catalog(root)


def test_the_command_shows_counts_and_writes_an_index(root, cli, tmp_path):
    clean = indexed(root).rows
    result = cli("catalog", root, "--csv", tmp_path / "rows.csv")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    for line in ("Fan normal anomaly noise", "route east 1 - -", "west - 1 -", "noise rain - - 1", "stereo.wav"):
        assert line.split() in lines
    assert indexed(root, (tmp_path / "rows.csv").read_text()).rows.equals(clean)
    assert cli("catalog", root, "--csv", tmp_path / "rows.csv").exit_code == 1
    assert (cli("catalog", tmp_path / "none").exit_code, cli("catalog").exit_code) == (1, 2)
