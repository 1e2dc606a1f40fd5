import os
import re

import numpy as np
import pytest
import soundfile

from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.dcase.handmade import domain, enter, handmade, read_rows, shifted
from tests.render.helpers import quick_build
from toyadmos2_builder import BuilderError, evaluate, export
from toyadmos2_builder.audio.wav import write_wav
from toyadmos2_builder.dcase.names import LAYOUTS
from toyadmos2_builder.exchange.export import trees as exporting

BLIND_FILES = {
    "dcase2020": r"test/id_0[01]_\d{8}\.wav",
    "dcase2021": r"(source|target)_test/section_0[01]_\1_test_\d{4}\.wav",
    "dcase2022": r"test/section_0[01]_\d{4}\.wav",
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return shifted(tmp_path_factory.mktemp("bench"), snrs=(None,))


def figures(evaluation):
    result = evaluation.to_json()
    rows = [result, *result["cells"], *result["means"]]
    return [value for row in rows for value in row.values() if isinstance(value, float)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_blind_entry_gets_the_figures_and_intervals_of_the_open_one(bench, tmp_path, layout):
    export(bench, tmp_path / "open", layout=layout)
    truth = export(bench, tmp_path / "blind", layout=layout, blind=True).ground_truth
    open_entry, blind_entry = (enter(tmp_path / tree, tmp_path / f"{tree}-entry", layout) for tree in ("open", "blind"))
    blind = evaluate(blind_entry, ground_truth=truth)
    assert (blind.rule, blind.resampled, truth) == (layout, "takes", tmp_path / "blind-ground-truth")
    assert len(figures(blind)) > 40
    assert figures(blind) == pytest.approx(figures(evaluate(open_entry, benchmark=bench, rule=layout)), abs=1e-12)
    assert blind.official_score == pytest.approx(evaluate(open_entry).official_score, abs=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_public_tree_says_nothing_of_labels(bench, tmp_path, layout, monkeypatch):
    written, write = [], exporting.write_wav
    monkeypatch.setattr(exporting, "write_wav", lambda path, *rest: (written.append(str(path)), write(path, *rest)))
    export(bench, tmp_path / "out", layout=layout, blind=True)
    assert written == sorted(written)
    tests = list(tmp_path.glob("out/eval_data/*/*test/*"))
    assert len(tests) == 60
    assert all(re.fullmatch(BLIND_FILES[layout], f"{file.parent.name}/{file.name}") for file in tests)
    assert (
        len({(each.st_size, each.st_mtime_ns, each.st_atime_ns, each.st_nlink) for each in map(os.lstat, tests)}) == 1
    )
    others = [file for file in (tmp_path / "out").rglob("*") if file.is_file() and file.suffix != ".wav"]
    assert all(re.fullmatch(r"sections.csv|attributes_\d\d.csv", file.name) for file in others)
    assert not any(word in file.read_text() for file in others for word in ("test", "anomaly"))


def test_the_order_is_new_in_each_export_and_each_section(tmp_path):
    bench = handmade(tmp_path / "bench", domain("source", normal=15, anomaly=15), domain("target1"), domain("target2"))
    orders = set()
    for out in ("a", "b"):
        files = export(bench, tmp_path / out, layout="dcase2021", blind=True).files
        orders |= {tuple(files["path"][files["file"].str.contains(f"section_0{n}_source_test")]) for n in (0, 1)}
    assert len(orders) == 4
    assert len({frozenset(order) for order in orders}) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_ground_truth_of_another_export_is_refused(bench, tmp_path, layout):
    export(bench, tmp_path / "first", layout=layout, blind=True)
    other = export(bench, tmp_path / "second", layout=layout, blind=True).ground_truth
    with pytest.raises(BuilderError, match="the ground truth of the tree that was scored"):
        evaluate(enter(tmp_path / "first", tmp_path / "entry", layout), ground_truth=other)


def test_ground_truth_is_as_the_evaluators_read_it(bench, tmp_path):
    files = export(bench, tmp_path / "out", layout="dcase2022", blind=True, ground_truth=tmp_path / "truth").files
    mine = files[files["file"].str.startswith("eval_data/Pump/test/section_01")].merge(bench.clips, on="path")
    data, domains, names = (
        read_rows(tmp_path / f"truth/ground_truth_{kind}/ground_truth_Pump_section_01_test.csv")
        for kind in ("data", "domain", "attributes")
    )
    expected = sorted(file.name for file in tmp_path.glob("out/eval_data/Pump/test/section_01_*"))
    assert len(expected) == 22
    assert data == [[name, str(int(label == "anomaly"))] for name, label in zip(expected, mine["label"], strict=True)]
    assert domains == [[name, str(int(role == "target"))] for name, role in zip(expected, mine["role"], strict=True)]
    assert [row[1].split("_")[4] for row in names] == list(mine["label"])
    assert (tmp_path / "truth").stat().st_mode & 0o077 == 0


def test_ground_truth_is_never_overwritten_nor_put_in_the_public_tree(bench, tmp_path):
    truth = export(bench, tmp_path / "first", layout="dcase2020", blind=True).ground_truth
    before = (truth / "eval_data_list.csv").read_bytes()
    for place, message in ((truth, "is not empty"), (tmp_path / "out/truth", "within"), (tmp_path, "within")):
        with pytest.raises(BuilderError, match=message):
            export(bench, tmp_path / "out", layout="dcase2020", blind=True, ground_truth=place)
    assert (truth / "eval_data_list.csv").read_bytes() == before
    assert not (tmp_path / "out").exists()


def test_clips_of_unequal_length_are_refused(tmp_path):
    bench = handmade(tmp_path / "bench", domain("source", frames=lambda row, number: 64 + (row["label"] == "anomaly")))
    with pytest.raises(BuilderError, match=r"(?s)Pump/00: 64 to 65 samples.*audio\.clip_seconds"):
        export(bench, tmp_path / "out", layout="dcase2022", blind=True)


@pytest.mark.parametrize("noises", [("hiss", "hiss"), ("hiss", "rumble")])
def test_normals_that_alone_repeat_across_sections_are_refused(tmp_path, noises):
    domains = (domain("source", section=f"0{n}", normal_sound="shared", noise_kind=noises[n]) for n in (0, 1))
    bench = handmade(tmp_path / "bench", *domains)
    with pytest.raises(BuilderError, match=r"Pump/01/source: the count alone has an AUC of 1\.00"):
        export(bench, tmp_path / "out", layout="dcase2021", blind=True)
    assert len(export(bench, tmp_path / "out", layout="dcase2021", blind=True, section=1).files) == 10


def test_it_is_said_when_repeated_source_clips_tell_their_domain(bench, tmp_path, cli):
    def warnings(out, *options):
        result = cli("export", bench.folder, tmp_path / out, "--blind", "--layout", *options)
        assert result.exit_code == 0
        return result.stderr

    assert "tells their domain" in warnings("a", "dcase2022")
    assert "Warning" not in warnings("b", "dcase2022", "--section", "01")
    assert "Warning" not in warnings("c", "dcase2021")


def spoilt(folder, change, seconds=0.1):
    """A small corpus, in which `change` has been given each anomaly's samples and its path."""
    corpus = small_corpus(folder / "corpus", normals=14, anomalies=12, seconds=seconds)
    for file in [*corpus.glob("*/speed1/low_*"), *corpus.glob("*/speed1/high_*")]:
        write_sound(file, change(soundfile.read(file)[0], file))

    def export_blind(out, *overrides, snr="clean"):
        domain = {"select": {"speed": 1}, "noise": "hiss", "train": 2, "test": {"normal": 12, "anomaly": 24}}
        spec = small_spec() | {"machines": {"Pump": {"source": domain}}}
        built = quick_build(spec, corpus, folder / "bench", overrides=overrides)
        return export(built.benchmark, folder / out, layout="dcase2022", snr=snr, blind=True)

    return export_blind


@pytest.mark.parametrize(
    ("code", "change"),
    [("loudness", lambda sound, _: 1.5 * sound), ("dc-offset", lambda sound, _: sound + 0.005)],
)
def test_a_shortcut_is_refused_unless_the_spec_accepts_it(tmp_path, code, change):
    export_blind = spoilt(tmp_path, change, seconds=0.5)
    with pytest.raises(BuilderError, match=rf"(?s)\[{code}\].*AUC 1.00.*under `accept`") as refusal:
        export_blind("out")
    assert len(refusal.value.faults) == 1
    assert not list(tmp_path.glob("out*"))
    assert len(export_blind("out", f"accept.{code}=It is the fault.").files) == 38


def test_only_the_snr_that_is_written_is_audited(tmp_path):
    export_blind = spoilt(tmp_path, lambda sound, _: 1.05 * sound)
    with pytest.raises(BuilderError, match="loudness"):
        export_blind("out", "mix.snr_db=[clean, -12]")
    assert len(export_blind("out", "mix.snr_db=[clean, -12]", snr=-12).files) == 38


def test_anomalies_that_sound_like_each_other_are_refused(tmp_path):
    """The low and the high anomaly of a number are one event, as two microphones hear it, and too unlike for copies."""

    def paired(sound, file):
        event = np.random.default_rng(int(file.stem[-2:])).normal(0, 0.008, len(sound))
        return (hum(file.name, 6) + event) / np.hypot(1, 0.16)

    with pytest.raises(BuilderError, match=r"(?s)\[likeness\].*has another clip like it where a normal has no"):
        spoilt(tmp_path, paired, seconds=6)("out")


def test_anomalies_from_fewer_takes_are_refused_even_where_noise_hides_it(tmp_path):
    def take(row, number):
        return f"{row['split']}-{row['label']}-{number // (1 + (row['label'] == 'anomaly'))}"

    bench = handmade(tmp_path / "bench", domain("source", normal=20, anomaly=20, take=take))
    with pytest.raises(BuilderError, match=r"(?s)\[likeness\].*an anomaly has 1 other clip of the same moment"):
        export(bench, tmp_path / "out", layout="dcase2022", blind=True)


def test_the_wavs_are_heard_where_the_manifest_has_no_cues(tmp_path, monkeypatch):
    def padded(path, pcm, rate):
        pcm[:32] *= "anomaly" not in path.name
        write_wav(path, pcm, rate)

    monkeypatch.setattr("tests.dcase.handmade.write_wav", padded)
    with pytest.raises(BuilderError, match="digital-silence"):
        export(handmade(tmp_path / "bench", domain("source")), tmp_path / "out", layout="dcase2022", blind=True)
