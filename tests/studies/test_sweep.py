"""`sweep`: its members are ordinary benchmarks that share safely, and its files say what they scored."""

import csv
import json
import os
import shutil
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import soundfile

import toyadmos2_builder as tb
from tests.builders import read_metrics, small_corpus, small_spec, write_index
from tests.detectors.making import numpy_as_gpu
from tests.programs import running, typeset, wait_until
from tests.render.helpers import contents, quick_build
from tests.reporting.browsers import FITS_THE_WINDOW
from tests.reporting.conftest import opened  # noqa: F401
from tests.reporting.hostile import ATTRIBUTE, DAMAGE, DOMAIN
from toyadmos2_builder.benchmark.results import METRIC_COLUMNS
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.studies.members import members_of
from toyadmos2_builder.studies.varied import read_varied

#: A key ends at the first `=`, so this name has none.
MACHINE = '+2+2"><img src><script>alert(2)</script>'
SHOTS = "machines.Pump.target.train"
SPEC = small_spec(mix={"snr_db": [-15]})
ASKED = {"vary": {SHOTS: [0, 4]}, "draws": 2, "detectors": ["knn", "twfr-gmm"], "seeds": 2, "workers": 1}


@pytest.fixture(scope="module")
def swept(corpus, tmp_path_factory):
    return tb.sweep(SPEC, corpus, tmp_path_factory.mktemp("swept"), **ASKED)


def hashes(member, split):
    return set(tb.load(member).clips.query("split == @split").sha256)


def test_a_member_is_what_its_spec_builds_and_scores_by_itself(swept, corpus, tmp_path):
    assert [str(it.relative_to(swept.folder)) for it in swept.members[1:3]] == [
        "members/Pump-target-train-4/draw-0",
        "members/Pump-target-train-0/draw-1",
    ]
    for number, member in enumerate(swept.members):
        alone = quick_build(member / "spec.yaml", corpus, tmp_path / str(number)).benchmark
        assert alone.manifest.metadata["checksum"] == tb.load(member).manifest.metadata["checksum"]
    tb.score(alone, ASKED["detectors"], seeds=2, workers=1)
    assert contents(alone.folder) == contents(member)
    assert tb.validate(member, corpus=corpus, workers=1).errors == ()


def test_on_a_gpu_a_draws_models_train_together_and_once(corpus, tmp_path, monkeypatch, undrawn):
    companies = numpy_as_gpu(monkeypatch, tmp_path.name)
    tb.sweep(SPEC, corpus, tmp_path, vary={SHOTS: [0, 4]}, draws=1, seeds=2, workers=1)
    assert companies == [4, 4]


def test_a_draws_members_share_their_test_and_its_wavs(swept):
    few, more, other, _ = swept.members
    assert hashes(few, "test") == hashes(more, "test") != hashes(other, "test")
    assert hashes(few, "train") < hashes(more, "train")
    assert (swept.wavs, swept.rendered, swept.pairing) == (192, 100, "clips")
    assert len({file.stat().st_ino for file in swept.folder.rglob("*.wav")}) == 100
    (comparison,) = tb.diff(few, more).scores
    assert (comparison.verdict, comparison.same_tests) == ("no", True)
    assert not tb.diff(few, other).scores[0].same_tests


def test_diff_says_that_members_compare_as_a_pair(swept, cli):
    assert "Scores compare: as a pair; the training clips differ" in cli("diff", *swept.members[:2]).stdout


def test_the_tables_hold_the_members_figures(swept):
    table = pd.read_csv(swept.folder / "sweep.csv", dtype={"section": str})
    assert list(table) == [SHOTS, "draw", *METRIC_COLUMNS, "member"]
    own = table[(table[SHOTS] == 4) & (table.draw == 1)].set_index(["detector", "domain", "damage"]).sort_index()
    stored = read_metrics(swept.members[3], controls=True).set_index(["detector", "domain", "damage"]).sort_index()
    assert np.allclose(own.auc, stored.auc) and own.content_id.equals(stored.content_id)
    summary = pd.read_csv(swept.folder / "summary.csv").query("domain == 'target' and snr.isna()")
    by_draw = table.query("domain == 'target' and average").groupby([SHOTS, "detector"])
    summary = summary.set_index([SHOTS, "detector"]).sort_index()
    assert summary.auc.tolist() == pytest.approx(by_draw.auc.mean().tolist())
    assert summary.change[4, "knn"] == pytest.approx(summary.auc[4, "knn"] - summary.auc[0, "knn"])
    assert (summary.auc_seed_sd[4, "knn"], summary.draw_share[4, "knn"]) == (0, 1)
    assert summary["first"].groupby(SHOTS).sum().tolist() == [1, 1]


def test_a_dry_run_foresees_the_wavs_and_writes_nothing(swept, corpus, tmp_path):
    forecast = tb.sweep(SPEC, corpus, tmp_path / "out", dry_run=True, **ASKED)
    assert (forecast.members, forecast.wavs, forecast.distinct_wavs) == (4, swept.wavs, swept.rendered)
    assert forecast.size_bytes == swept.rendered * next(swept.folder.rglob("*.wav")).stat().st_size
    assert forecast.seconds > 0 and not (tmp_path / "out").exists()


def test_changing_or_deleting_a_member_harms_no_other_and_the_sweep_mends_it(corpus, tmp_path, undrawn, caplog):
    asked = {"vary": {SHOTS: [0, 1, 2]}, "draws": 1, "detectors": "knn", "workers": 1}
    first, second, third = tb.sweep(SPEC, corpus, tmp_path, **asked).members
    before, own = contents(tmp_path), contents(third)
    shared = next(third.rglob("*test*.wav"))
    assert shared.stat().st_nlink == 3 and not shared.stat().st_mode & 0o222

    quick_build(SPEC, corpus, first, overrides=["seed=9"])
    (second / shared.relative_to(third)).unlink()
    soundfile.write(second / shared.relative_to(third), np.zeros(100), 16000)
    assert contents(third) == own
    shutil.rmtree(first)
    assert tb.sweep(SPEC, corpus, tmp_path, **asked).rendered == 0
    assert contents(tmp_path) == before

    # Whoever overrides the file's mode writes to every member. That is never taken for the WAV.
    shared.chmod(0o644)
    shared.write_bytes(shared.read_bytes()[:-2] + b"\1\2")
    assert [it.code for it in tb.validate(first, workers=1).errors] == ["wav-changed"]
    assert tb.sweep(SPEC, corpus, tmp_path, **asked | {"vary": {SHOTS: [0, 1]}}).rendered == 1
    assert "left as they are: members/Pump-target-train-2/draw-0" in caplog.text
    assert tb.validate(first, workers=1).errors == ()


def test_a_killed_sweep_ends_with_the_same_files(swept, corpus, tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    out = tmp_path / "out"
    command = ("-m", "toyadmos2_builder", "sweep", tmp_path / "spec.json", "--corpus", corpus, "--out", out)
    options = ("--vary", f"{SHOTS}=[0, 4]", "--draws", 2, "--detector", "knn", "--detector", "twfr-gmm", "--seeds", 2)
    with running(sys.executable, *command, *options, "--workers", 1) as process:
        wait_until(
            lambda: (
                any(out.glob("members/Pump-target-train-4/draw-1/.toyadmos2/staged/*")) or process.poll() is not None
            )
        )
    assert not (out / "sweep.csv").exists()
    (out / "members/Pump-target-train-0/draw-0/results/.0123456789ab.part").touch()
    assert tb.sweep(SPEC, corpus, out, **ASKED).rendered <= 4
    assert contents(out) == contents(swept.folder)


def test_a_model_is_trained_once_for_the_members_that_share_it(corpus, tmp_path, undrawn, monkeypatch):
    fits, fit = [], Autoencoder.fit
    monkeypatch.setattr(Autoencoder, "fit", lambda model, clips: fits.append(fit(model, clips)))
    result = tb.sweep(SPEC, corpus, tmp_path, vary="mix.snr_db=[0, [0, 6]]", draws=1, workers=1)
    assert (len(fits), result.pairing) == (2, "excerpts")
    assert result.arrangement.steps == ["0", "[0, 6]"]


def test_training_alone_is_redrawn_with_the_test_and_the_level_held(corpus, tmp_path, undrawn):
    changes = ["mix.level=clip", "machines.Pump.source.train={count: 2, reserve: 10}"]
    asked = {"vary": "machines.*.source.train.count=[3, 6]", "redraw": "train", "draws": 2, "detectors": "knn"}
    result = tb.sweep(SPEC, corpus, tmp_path, overrides=changes, workers=1, **asked)
    assert len({frozenset(hashes(member, "test")) for member in result.members}) == 1
    assert len({frozenset(hashes(member, "train")) for member in result.members}) == 4


def test_a_test_that_moved_between_draws_is_told(swept):
    assert any("not the same in all draws" in it for it in replace(swept, redraw="train").cautions)


def test_members_that_cannot_be_met_are_named_before_anything_is_built(corpus, tmp_path):
    with pytest.raises(tb.BuilderError) as caught:
        tb.sweep(SPEC, corpus, tmp_path / "out", **ASKED | {"vary": {"machines.Pump.source.test.normal": [4, 7, 40]}})
    named = {fault.text.partition(":")[0] for fault in caught.value.faults}
    assert named == {f"machines.Pump.source.test.normal={count}, draws 0, 1" for count in (7, 40)}
    assert not (tmp_path / "out").exists()


def test_so_is_one_that_copies_leave_short(tmp_path):
    corpus = small_corpus(tmp_path / "corpus", normals=4, anomalies=2, seconds=0.2)
    for take in (1, 2, 3):
        shutil.copy(corpus / "Pump/speed1/normal_00.wav", corpus / f"Pump/speed1/normal_0{take}.wav")
    spec = small_spec(mix={}) | {"machines": {"Pump": {"source": {"train": 3, "test": {"normal": 2, "anomaly": 2}}}}}
    with pytest.raises(tb.BuilderError, match=r"speed=1, draw 0: .*\n(?s:.*)are copies of each other") as caught:
        vary = ["machines.Pump.source.select.speed=[2, 1]"]
        tb.sweep(
            spec, corpus, tmp_path / "out", vary=vary, draws=1, overrides=["machines.Pump.source.train=2"], workers=1
        )
    assert "speed=2" not in str(caught.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"vary": f"{SHOTS}=0,1"}, r"expected KEY=\[A, B\]"),
        ({"vary": f"{SHOTS}=[0, 1"}, "not valid YAML"),
        ({"vary": f"{SHOTS}=[1, 1]"}, "there twice"),
        ({"vary": "mix.snr_db=[0, [0]]"}, "same spec as mix.snr_db=0"),
        ({"vary": [f"{SHOTS}=[1]", f"{SHOTS}=[2]"]}, "in one list"),
        ({"vary": f"{SHOTS}=[1, many]"}, "train=many: "),
        ({"vary": "machines.*.goal*.train=[1]"}, "matches no domain"),
        ({"vary": "seed=[1, 2]"}, "Use --draws"),
        ({"vary": {SHOTS: range(40), "mix.snr_db": np.arange(40)}}, "3,200 members; the limit is 1,000"),
        ({"vary": "baseline.epochs=[1, 2]"}, "would be scored alike"),
        ({"detectors": "kn"}, "Did you mean 'knn'"),
        ({"vary": "machines.Pump.*.train=[0, 2]"}, "train=0, draws 0, 1: No machine has training clips"),
    ],
)
def test_a_faulty_call_writes_nothing(corpus, tmp_path, options, said):
    with pytest.raises(tb.BuilderError, match=said):
        tb.sweep(SPEC, corpus, tmp_path / "out", **ASKED | options)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_something_else_is_refused(swept, corpus, tmp_path):
    (tmp_path / "sweep.csv").write_text("mine")
    for out in (tmp_path, swept.members[0], corpus / "sweep"):
        with pytest.raises(tb.BuilderError, match=r"not empty|lies inside"):
            tb.sweep(SPEC, corpus, out, **ASKED)
    assert os.listdir(tmp_path) == ["sweep.csv"]


def test_values_stay_as_they_were_written():
    varied = read_varied(["machines.Pump.source.select.speed=[08, '1.0', A, a, ../.., [x, 'y, z']]"])
    members = members_of(SPEC, (), varied, 1, "all")
    speeds = [member.spec.domains[0].select["speed"] for member in members]
    assert speeds == [("08",), ("1.0",), ("A",), ("a",), ("../..",), ("x", "y, z")]
    assert len({member.path.lower() for member in members}) == 6
    assert all(member.path.count("/") == 2 for member in members)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    root = small_corpus(tmp_path_factory.mktemp("hostile") / "corpus", seconds=0.2)
    with open(root / "recordings.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    renamed = {"Pump": MACHINE, "1": DAMAGE, "2": ATTRIBUTE}
    write_index(root, [{column: renamed.get(cell, cell) for column, cell in row.items()} for row in rows])
    domain = {"role": "source", "train": 6, "test": {"normal": 4, "anomaly": 4}}
    spec = small_spec(mix={}, name="a\n\\end{document}") | {"machines": {MACHINE: {DOMAIN: domain}}}
    vary = {f"machines.{MACHINE}.{DOMAIN}.select.speed": [DAMAGE, ATTRIBUTE], "description": ["50% & #1_^~"]}
    return tb.sweep(spec, root, root.parent / "out", vary=vary, draws=2, detectors="knn", workers=1)


def test_names_stay_text_in_the_tables_and_the_figure(hostile):
    for name in ("sweep.csv", "summary.csv"):
        with open(hostile.folder / name, encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert {f"'{ATTRIBUTE}", f"'{MACHINE}", DAMAGE, DOMAIN} <= cells
    figure = ElementTree.parse(hostile.folder / "auc.svg")
    assert ATTRIBUTE in {text.text for text in figure.iterfind(".//{*}text")}
    assert not figure.findall(".//{*}script")


def test_names_stay_text_on_the_page(hostile, opened):  # noqa: F811
    with opened(hostile.folder / "sweep.html", width=360) as page:
        assert all(name in page.locator("main").inner_text() for name in (DOMAIN, ATTRIBUTE, MACHINE, DAMAGE))
        assert page.locator("script, img, [onerror]").count() == 0
        assert page.evaluate(FITS_THE_WINDOW)


def test_the_tables_and_figures_compile(swept, hostile, tmp_path):
    for name, result in (("plain", swept), ("hostile", hostile)):
        shutil.copy(result.folder / "auc.tex", tmp_path / f"{name}.tex")
        shutil.copy(result.folder / "pauc.pdf", tmp_path / f"{name}.pdf")
    body = r"\input{plain}\includegraphics{plain.pdf}\par\input{hostile}\includegraphics{hostile.pdf}\typeout{reached}"
    assert "reached" in typeset(tmp_path, body, r"\usepackage{graphicx}")
