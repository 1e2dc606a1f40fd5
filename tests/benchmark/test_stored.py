"""What an earlier release stored opens, whole, in this one."""

import shutil

import pytest

from tests.builders import read_metrics
from tests.conftest import ROOT
from tests.render.helpers import assert_recomputes, quick_build
from toyadmos2_builder import export, import_tree, load, load_spec, validate
from toyadmos2_builder.benchmark.manifest.migrations import MANIFEST_FORMAT
from toyadmos2_builder.benchmark.results import read_scores

STORED = sorted((ROOT / "manifests").glob("v*/*/manifest.parquet"))
VERSIONS = [f"v{number}" for number in range(1, MANIFEST_FORMAT.version + 1)]
BUILT = [file for file in STORED if file.parent.name != "imported"]
each_manifest = pytest.mark.parametrize("file", BUILT, ids=lambda file: "/".join(file.parts[-3:-1]))


def test_every_format_version_is_stored():
    assert sorted({file.parts[-3] for file in STORED}) == VERSIONS


@each_manifest
def test_it_validates(file):
    validation = validate(file, corpus=file.parents[1] / "corpus", spec=file.with_name("spec.yaml"), strict=True)
    assert validation.findings == ()


@each_manifest
def test_it_rebuilds_sample_for_sample(file, tmp_path):
    rebuilt = quick_build(file, file.parents[1] / "corpus", tmp_path).benchmark
    assert rebuilt.content_id == load(file).content_id
    if rebuilt.clips.signal_effects.isna().all():
        assert_recomputes(rebuilt, file.parents[1] / "corpus")


@each_manifest
def test_its_spec_still_builds_with_its_own_settings(file, tmp_path):
    """Only the manifest fixes the draw. The spec gives a benchmark of the same design."""
    built, stored = quick_build(file.with_name("spec.yaml"), file.parents[1] / "corpus", tmp_path).benchmark, load(file)
    assert built.spec == stored.spec
    assert built.clips.path.tolist() == stored.clips.path.tolist()


@pytest.mark.parametrize("file", sorted(set(STORED) - set(BUILT)), ids=lambda file: file.parts[-3])
def test_a_stored_import_opens_and_is_made_again(file, tmp_path):
    stored = file.parents[1]
    mono = quick_build(stored / "mono/manifest.parquet", stored / "corpus", tmp_path / "mono").benchmark
    tree = export(mono, tmp_path / "tree", layout="dcase2022", snr=6).folder
    assert import_tree(tree, tmp_path / "again", report=False).benchmark.content_id == load(file).content_id
    assert validate(file).ok and load_spec(file.with_name("spec.yaml")) == load(file).spec


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_results_open(version, tmp_path):
    stored = ROOT / "manifests" / version
    benchmark = quick_build(stored / "mono/manifest.parquet", stored / "corpus", tmp_path).benchmark
    shutil.copytree(ROOT / "tests/benchmark/results" / version, tmp_path / "results")
    assert validate(tmp_path).ok
    assert sorted(read_scores(tmp_path)["knn"].frame.path) == list(benchmark.clips.query("split == 'test'").path)
    assert read_metrics(tmp_path).query("detector == 'knn'").auc.between(0, 1).sum() == 8
