"""Output that goes to a pipe whose encoding lacks some of its characters."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.builders import small_corpus, small_spec
from toyadmos2_builder.cli import main

NAME, ESCAPED = "\u97f3-L\xfcfter", "\\u97f3-L\xfcfter"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a Japanese name, and the build in it, as a process of its own under cp1252."""
    root = tmp_path_factory.mktemp("output") / NAME
    small_corpus(root / "corpus", seconds=0.25)
    (root / "spec.json").write_text(json.dumps(small_spec(baseline={"detector": "knn"}, mix={})))
    arguments = ["build", root / "spec.json", "--corpus", root / "corpus", "--out", root / "bench", "--workers", "1"]
    return root, subprocess.run(
        [sys.executable, "-m", "toyadmos2_builder", *arguments, "--no-report"],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )


def test_a_build_succeeds_and_spells_out_the_name(built):
    _, run = built
    assert run.returncode == 0, run.stderr
    assert ESCAPED in run.stdout


@pytest.mark.parametrize(("target", "status"), [("bench", 0), ("nothing", 1)])
def test_the_exit_status_is_the_usual_one_and_json_keeps_the_name(built, target, status):
    arguments, runner = ["validate", str(built[0] / target)], CliRunner("cp1252", catch_exceptions=False)
    text, data = runner.invoke(main, arguments), runner.invoke(main, [*arguments, "--json"])
    assert (text.exit_code, data.exit_code) == (status, status)
    assert ESCAPED in text.stdout
    assert NAME in str(json.loads(data.stdout))
