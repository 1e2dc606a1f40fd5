"""`format1.zip` was written by commit 6895713: a scored benchmark of `manifests/v1/corpus`, its release, a partial
download of that, and a workbook's benchmark with its corpus. `expected.json` has what that commit said of them."""

import json
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest

import toyadmos2_builder as tb
from tests.conftest import ROOT
from tests.exchange.publishing import FAKE
from tests.render.helpers import contents, quick_build

each_folder = pytest.mark.parametrize("name", ["folder", "partial", "downloaded", "workbook"])


@pytest.fixture
def stored(tmp_path, zenodo):
    with zipfile.ZipFile(ROOT / "tests/benchmark/format1.zip") as archive:
        archive.extractall(tmp_path)
    record = zenodo.add(published=True, files=contents(tmp_path / "release"))
    assert tb.download(record.id, tmp_path / "downloaded", server=FAKE, workers=1).validation.ok
    return tmp_path


def expected(stored, name):
    return json.loads((stored / "expected.json").read_text())["workbook" if name == "workbook" else "folder"]


def corpus_of(stored, name):
    return stored / "workbook-corpus" if name == "workbook" else ROOT / "manifests/v1/corpus"


@each_folder
def test_it_opens_whole_and_validates(stored, name):
    benchmark, as_stored = tb.load(stored / name), pd.read_parquet(stored / name / "manifest.parquet")
    assert benchmark.content_id == expected(stored, name)["content_id"]
    assert benchmark.manifest.origin == ("workbook" if name == "workbook" else "spec")
    pd.testing.assert_frame_equal(benchmark.clips[as_stored.columns], as_stored)
    assert set(benchmark.clips.bits) == {16}
    assert set(benchmark.clips.signal_offset.explode()) == {0}
    assert tb.load_spec(stored / name / "spec.yaml") == benchmark.spec
    assert tb.validate(stored / name, corpus=corpus_of(stored, name)).errors == ()


@each_folder
def test_it_reports_and_evaluates_to_the_same_figures(stored, name):
    assert "AUC of knn" in tb.report(stored / name).read_text()
    figures = tb.evaluate(stored / name / "results/knn", benchmark=stored / name, rule="dcase2021").to_json()
    assert [cell["auc"] for cell in figures["cells"]] == pytest.approx(expected(stored, name)["aucs"], abs=1e-12)
    assert figures["official_score"] == pytest.approx(expected(stored, name)["official_score"], abs=1e-12)


@each_folder
def test_it_rebuilds_in_place_and_keeps_its_results(stored, name):
    before = (stored / name / "results/knn/scores.parquet").read_bytes()
    rebuilt = quick_build(stored / name / "manifest.parquet", corpus_of(stored, name), stored / name).benchmark
    assert rebuilt.content_id == expected(stored, name)["content_id"]
    assert (stored / name / "results/knn/scores.parquet").read_bytes() == before
    assert not list((stored / name).glob("spec.edited*"))
    assert tb.validate(stored / name).errors == ()


def test_a_partial_download_goes_on_and_is_released_anew(stored):
    assert tb.load(stored / "partial").present.sum() == 20
    assert tb.download("102", stored / "partial", server=FAKE, workers=1).left_out is None
    assert tb.publish(stored / "partial", dry_run=True).release.content_id == expected(stored, "folder")["content_id"]


def test_it_is_verified_as_it_was_stored(stored):
    file = stored / "folder/manifest.parquet"
    table = pq.read_table(file)
    pq.write_table(table.set_column(3, table.field(3), table["signal_peak"]), file)
    assert "checksum" in {finding.code for finding in tb.validate(file).errors}
    with pytest.raises(tb.BuilderError, match="checksum does not match"):
        tb.load(file)
