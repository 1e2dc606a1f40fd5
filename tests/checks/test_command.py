"""`toyadmos2 validate` as people and CI meet it: text, JSON, annotations, the hook, the workflow and the docs."""

import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import toyadmos2_builder
from tests.builders import small_spec
from tests.checks.planting import edited, one_clip, run_json, update
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.spec.load import shipped_names

ROOT = Path(__file__).parents[2]
ON_GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ""}


def write_spec(file, **top_level):
    file.write_text(json.dumps(small_spec(**top_level), indent=1))
    return file


def test_text_has_the_code_examples_remedy_skipped_checks_and_verdict(cli, bench):
    shutil.rmtree(bench / "audio/clean/Pump/train")
    result = cli("validate", bench)
    lines = result.stdout.splitlines()
    assert result.exit_code == 1
    assert lines[:2] == [
        "error [wav-missing] WAVs are missing (13 files).",
        "  - audio/clean/Pump/train/Pump_source_train_normal_0001.wav",
    ]
    assert lines[6:] == [
        "  - and 8 more",
        f"  Remedy: {CODES['wav-missing'].remedy}",
        "skipped sources: no corpus was given.",
        f"Failed: {bench} has 1 error, 0 warnings.",
        "Verdict: broken",
        "  It has 1 error to mend: wav-missing.",
    ]


def test_several_paths_are_all_checked_and_the_json_follows_its_schema(cli, good, tmp_path):
    spec = write_spec(tmp_path / "spec.json", accept={"loudnes": "A slip."})
    status, report = run_json(cli, tmp_path / "nothing", spec, good.folder, good.folder / "manifest.parquet")
    schema = json.loads(cli("validate", "--json-schema").stdout)
    jsonschema.validate(report, schema)
    assert set(report["findings"][0]) == set(schema["properties"]["findings"]["items"]["properties"])
    assert status == 1
    assert [(path["kind"], path["ok"]) for path in report["paths"]] == [
        ("manifest", False),
        ("spec", True),
        ("benchmark", True),
        ("manifest", True),
    ]


def test_a_manifest_is_known_by_its_bytes(good, tmp_path):
    validation = toyadmos2_builder.validate(shutil.copy(good.folder / "manifest.parquet", tmp_path / "v1.lock"))
    assert (validation.kind, validation.ok) == ("manifest", True)


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_specs_pass_strictly(name):
    assert toyadmos2_builder.validate(name, strict=True).ok


def test_a_spec_is_planned_if_there_is_a_corpus(cli, good_corpus, tmp_path):
    spec = write_spec(tmp_path / "spec.json")
    assert cli("validate", spec, "--corpus", good_corpus, "--strict", "--workers", 1).exit_code == 0
    spec.write_text(spec.read_text().replace('"train": 10', '"train": 11'))
    assert "skipped plan: no corpus was given." in cli("validate", spec).stdout
    status, report = run_json(cli, spec, "--corpus", good_corpus, "--workers", 1)
    assert (status, report["findings"][0]["code"]) == (1, "spec-unmet")
    assert "asks for 11" in report["findings"][0]["examples"][0]


def test_a_workbook_is_planned(cli, data, good_corpus):
    workbook = data / "toyadmos2-mini/recipe.xlsx"
    status, report = run_json(cli, workbook, "--corpus", workbook.parent)
    assert (status, [finding["code"] for finding in report["findings"]]) == (0, ["few-takes", "shared-series"])
    assert run_json(cli, workbook, "--corpus", good_corpus)[1]["findings"][0]["code"] == "spec-unmet"
    assert "Add --corpus" in cli("validate", workbook).stderr


def test_a_spec_with_small_counts_warns(tmp_path):
    spec = toyadmos2_builder.load_spec(small_spec(), overrides=["machines.Pump.source.test.anomaly=4"])
    assert [warning.code for warning in toyadmos2_builder.validate(spec).warnings] == ["few-takes"]


@pytest.mark.parametrize(("baseline", "said"), [({"epoch": 5}, "mean 'epochs'"), ({"detector": "aee"}, "mean 'ae'")])
def test_a_baseline_that_build_would_refuse_is_an_error(baseline, said):
    (error,) = toyadmos2_builder.validate(small_spec(baseline=baseline)).errors
    assert error.code == "spec-invalid" and said in error.message


def test_a_baseline_whose_extra_is_missing_is_skipped(monkeypatch):
    monkeypatch.setattr("toyadmos2_builder.base.extras.find_spec", lambda module: None)
    validation = toyadmos2_builder.validate(small_spec(baseline={"detector": "xvector1d"}))
    assert validation.ok and "torch" in dict(validation.skipped)["baseline"]


def test_wrong_calls(cli, good, tmp_path):
    spec = write_spec(tmp_path / "spec.json")
    assert cli("validate").exit_code == 2
    assert cli("validate", spec, "--spec", spec).exit_code == 2
    result = cli("validate", good.folder, "--corpus", tmp_path / "nothing")
    assert result.exit_code == 1 and "nothing" in result.stderr


def test_annotations_point_at_the_line_of_a_spec(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a,b.yaml").write_text("spec_version: 1\nname: a\nsead: 1\nmachines: {}\n")
    result = cli("validate", tmp_path / "a,b.yaml", env=ON_GITHUB)
    (line,) = [line for line in result.stdout.splitlines() if line.startswith("::")]
    assert line.startswith("::error file=a%2Cb.yaml,line=3,title=spec-invalid::")
    assert "::error" not in cli("validate", "a,b.yaml").stdout


def test_names_cannot_forge_an_annotation_and_json_stays_pure(cli, good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "100%0A\r\n::error::forged\x1b[2J.wav##[error]"
    manifest = edited(good.manifest, lambda rows: update(one_clip(rows), signal_peak=1.0, recording=[name]))
    manifest.write(tmp_path / "manifest.parquet")
    result = cli("validate", "manifest.parquet", env=ON_GITHUB, color=True)
    (line,) = [line for line in result.stdout.splitlines() if line.lstrip().startswith("::")]
    assert line.startswith("::warning file=manifest.parquet,title=clipped-clips::")
    assert "%0Aaudio/" in line and r"100%250A\r\n::error::forged\x1b[2J.wav" in line
    assert "##[" not in result.stdout
    strict = cli("validate", "manifest.parquet", "--strict", "--json", env=ON_GITHUB)
    assert json.loads(strict.stdout)["ok"] is False
    assert strict.stderr.startswith("::error file=manifest.parquet")


def test_the_hook_runs_on_specs_and_manifests_alone(cli, good):
    (hook,) = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    ours = ["manifest.parquet", "v1/manifest.parquet", "spec.yaml", "a/car.spec.yml", "task_specs/table3.yaml"]
    others = ["results/ae/scores.parquet", "recordings.parquet", ".github/workflows/ci.yml", "buildspec.yml"]
    assert [name for name in ours + others if re.search(hook["files"], name)] == ours
    assert cli(*hook["entry"].split()[1:], good.folder / "manifest.parquet", good.folder / "spec.yaml").exit_code == 0


def test_the_example_workflows_commands_run(cli, bench, monkeypatch):
    monkeypatch.chdir(bench)
    shutil.copy("manifest.parquet", "before.parquet")
    steps = YAML(typ="safe").load(ROOT / "examples/github-workflow.yml")["jobs"]["validate"]["steps"]
    lines = [line.replace("$RUNNER_TEMP", ".").strip() for step in steps for line in step.get("run", "").splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("toyadmos2 ")]
    assert [(command[0], cli(*command).exit_code) for command in commands] == [("validate", 0), ("diff", 0)]


def test_the_docs_list_every_code_with_its_severity_meaning_and_remedy():
    listed = {}
    for section in (ROOT / "docs/findings.md").read_text().split("\n## ")[1:]:
        severity = section.split("\n")[0].lower().removesuffix("s")
        for name, remedy in re.findall(r"^\| `([a-z-]+)` \| .+ \| (.+) \|$", section, re.MULTILINE):
            listed[name] = (severity, remedy)
    assert listed == {name: code[:2] for name, code in CODES.items()}
