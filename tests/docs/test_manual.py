"""The manual's commands run, and its links lead somewhere in a clone."""

import re
import shlex
import shutil

import pytest

import toyadmos2_builder
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKED = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SPEC = """\
spec_version: 1
name: tiny
mix: {snr_db: [clean, 0]}
baseline: {detector: ae, epochs: 2}
accept: {one-label-condition: The corpus is too small for test normals of both units.}
publish: {licence: cc-by-4.0, creators: [{name: Example Lab}]}
machines:
  ToyCar:
    source:
      select: {model: B, speed: 1, channel: 1}
      noise: N1
      train: 4
      test: {normal: 4, anomaly: 4, damage: [high]}
    target:
      extends: source
      select: {speed: 2}
      train: 2
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("toyadmos2 ")]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """What the manual's examples take for granted: `corpus`, `spec.yaml`, `bench` and `examples`."""
    root = tmp_path_factory.mktemp("manual")
    sizes = {"takes": 6, "anomaly_takes": 1, "noise_takes": 4, "seconds": 0.5}
    toyadmos2_builder.simulate(
        root / "corpus", machines=["ToyCar"], speeds=[1, 2], microphones=[1, 4], workers=1, **sizes
    )
    (root / "spec.yaml").write_text(SPEC)
    # With a report there, every `score` would write it again.
    toyadmos2_builder.build(root / "spec.yaml", root / "corpus", root / "bench", report=False, workers=1)
    shutil.copytree(ROOT / "examples", root / "examples")
    return root


@pytest.fixture
def scratch(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_run(page, scratch, cli):
    for arguments in commands(page):
        result = cli(*arguments)
        assert result.exit_code == 0, f"{arguments}\n{result.output}"


def test_the_python_page_runs(scratch):
    names = {}
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, names)
    assert names["samples"].shape == (8000,)


@pytest.mark.parametrize("page", LINKED, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link
