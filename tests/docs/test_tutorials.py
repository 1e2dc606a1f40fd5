"""Each tutorial, and the README's walkthrough, runs as written and prints what it shows.

A page's files are the blocks after "Save ... as `name`:". Its commands are the `$` lines of its `console` blocks, and
what follows a command is its stdout. A command must succeed, unless `echo $?` follows it.

To write the real output and pictures into the pages, run `REFRESH=1 pytest tests/docs/test_tutorials.py`. The tests
below hold what the sentences around the output say, so they still fail if a page has become untrue.
"""

import io
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import toyadmos2_builder
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the tutorials are written for Bash")

TUTORIALS = ROOT / "docs/tutorials"
REFRESH = os.environ.get("REFRESH") == "1"
BLOCK = re.compile(r"(?:Save [^`]* as\s`(?P<name>[^`]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>(?s:.*?))^```", re.M)
STEP = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
DECIMAL = re.compile(r"\d+\.\d+")
CHANGEABLE = re.compile(
    r"[0-9a-f]{64}|(?:about|under) (?:[\d.]+|an?) (?:s|second|minute|hour)s?\b(?: with \d+ workers?)?"
)
# A reader draws a secret seed. The page's output is that of this one.
STAND_INS = {"seed.txt": "1093517286403871529364019758236417690254813706529\n"}


def agree(shown, real):
    """Whether two outputs differ only in spacing, hashes, times, and digits that depend on the processor."""
    shown, real = (CHANGEABLE.sub("", " ".join(text.split())) for text in (shown, real))
    numbers = ([float(number) for number in DECIMAL.findall(text)] for text in (shown, real))
    return DECIMAL.split(shown) == DECIMAL.split(real) and next(numbers) == pytest.approx(next(numbers), abs=0.011)


def bash(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, text=True, env={**os.environ, "PATH": path})


class Reader:
    """Follows a page, in a folder that has only the clone's examples. Bash expands each command's words."""

    def __init__(self, cli, monkeypatch):
        self.cli, self.monkeypatch = cli, monkeypatch
        self.status = 0
        self.printed = {}

    def run(self, command):
        if command == "echo $?":
            status, self.status = self.status, 0
            return f"{status}\n"
        assert self.status == 0, f"the command before {command!r} failed"
        if not re.match(r"toyadmos2 |cd |python \S+\.py", command):
            done = bash(command)
            self.status = done.returncode
            return done.stdout
        program, *arguments = bash(f"printf '%s\\0' {command.partition(' > ')[0]}").stdout.split("\0")[:-1]
        if program == "cd":
            self.monkeypatch.chdir(*arguments)
            return ""
        if program == "python":
            self.monkeypatch.setattr(sys, "argv", arguments)
            with redirect_stdout(io.StringIO()) as printed:
                runpy.run_path(arguments[0], run_name="__main__")
            pyplot.close("all")
            return printed.getvalue()
        result = self.cli(*arguments, terminal_width=None)
        print(result.stderr)
        self.status = result.exit_code
        if " > " in command:
            Path(command.partition(" > ")[2]).write_text(result.stdout)
            return ""
        return result.stdout

    def step(self, step):
        command = step["command"]
        real = self.printed[command] = self.run(command).replace(str(Path.cwd()), "...")
        for name in STAND_INS:
            if command.endswith(f"> {name}"):
                assert Path(name).read_text().strip().isdigit()
                Path(name).write_text(STAND_INS[name])
        assert REFRESH or agree(step["shown"], real), f"$ {command}\n{real}\nbut the page shows\n{step['shown']}"
        return f"$ {command}\n{real}"

    def block(self, block):
        if block["name"]:
            Path(block["name"]).write_text(block["text"])
        elif block["language"] == "console":
            return f"```console\n{STEP.sub(self.step, block['text'])}```"
        return block[0]

    def follow(self, page, section=".*"):
        """Run the part of the page that the pattern `section` matches."""
        text = page.read_text()
        part = re.search(section, text, re.DOTALL)[0]
        followed = BLOCK.sub(self.block, part)
        assert self.status == 0
        for picture in re.findall(r"!\[[^]]*\]\(([^)]+)\)", part):
            (made,) = Path().rglob(picture)
            if REFRESH:
                shutil.copyfile(made, page.parent / picture)
        if REFRESH:
            page.write_text(text.replace(part, followed))

    def output(self, words):
        """What the first command with these words printed, on one line."""
        return " ".join(next(text for command, text in self.printed.items() if words in command).split())


@pytest.fixture
def reader(cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return Reader(cli, monkeypatch)


def assert_ahead_of_the_controls(output):
    assert "not ahead" not in output
    assert output.index(" knn ", output.index("Leaderboard")) < output.index("(control)")


@pytest.mark.parametrize(
    ("real", "same"),
    [
        (f"knn   0.813\n20 clips v1:{'b' * 64} about 2 minutes", True),
        (f"knn 0.85 20 clips v1:{'a' * 64} about 9 seconds", False),
        (f"knn 0.81 21 clips v1:{'a' * 64} about 9 seconds", False),
        (f"ae 0.81 20 clips v1:{'a' * 64} about 9 seconds", False),
        ("", False),
    ],
)
def test_only_harmless_differences_are_tolerated(real, same):
    assert agree(f"knn 0.81 20 clips v1:{'a' * 64} about 9 seconds", real) == same


def test_the_readme_lists_every_page():
    pages = [page.relative_to(ROOT).as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert [page for page in pages if f"({page})" not in (ROOT / "README.md").read_text()] == []


def test_the_script_overwrites_no_recordings(reader):
    Path("mine").mkdir()
    with pytest.raises(SystemExit, match="2"):
        reader.run("python examples/make_recordings.py mine pump")
    assert list(Path("mine").iterdir()) == []


def test_the_readmes_walkthrough(reader):
    reader.follow(ROOT / "README.md", r"\n## From a folder of recordings.*?\n## ")
    assert "Verdict: sound" in reader.output("build")
    assert_ahead_of_the_controls(reader.output("build"))
    assert Path("out/bench/report.html").exists()


def test_first_benchmark(reader):
    reader.follow(TUTORIALS / "first-benchmark.md")
    assert "Verdict: sound" in reader.output("--out bench")
    assert "Verdict: sound" in reader.output("validate")
    assert_ahead_of_the_controls(reader.output("--out bench"))
    assert "Verdict: shortcut" in reader.output("--out loud")
    assert "Loudness alone separates" in reader.output("--out loud")
    clean, noisy = (toyadmos2_builder.evaluate("bench/results/knn", snr=snr).official_score for snr in ("clean", 0))
    assert clean > noisy


def test_audit_a_dcase_set(reader):
    reader.follow(TUTORIALS / "audit-a-dcase-set.md")
    assert "0 errors, 0 warnings" in reader.output("validate dev_data")
    assert "Verdict: unproven" in reader.output("validate dev_data")
    for words in ("Verdict: broken", "[copy-leak]", "train_normal_0003", "test_normal_0007", "[digital-silence]"):
        assert words in reader.output("validate flawed_data")
    assert reader.output("echo") == "1"
    assert_ahead_of_the_controls(reader.output("toyadmos2 score"))
    own = pd.read_csv("bench/results/metrics.csv").query("detector == 'knn'").groupby("role").auc.mean()
    (official,) = json.loads(reader.run("toyadmos2 evaluate entry/knn/clean --json"))["cells"]
    assert own["source"] > max(own["target"], official["auc_source"])


def test_sweep_for_a_paper(reader):
    reader.follow(TUTORIALS / "sweep-for-a-paper.md")
    assert "15 sound" in reader.output("--out sweep")
    changes = pd.read_csv(io.StringIO(reader.printed["python changes.py"]), sep=r"\s+")
    assert len(changes) == 4
    assert (changes.change_low > 0).all()
    gains = changes.pivot(index="detector", columns="clips", values="change")
    assert (gains[4] > gains[16] / 2).all()


def test_run_a_challenge(reader):
    reader.follow(TUTORIALS / "run-a-challenge.md")
    assert "Verdict: sound" in reader.output("build")
    assert_ahead_of_the_controls(reader.output("build"))
    assert [path.name for path in Path("release-1").glob("*.zip")] == ["dev_pump.zip"]
    assert [path.parent.name for path in Path().glob("release-*/ground_truth.zip")] == ["release-4"]
    seed = Path("seed.txt").read_bytes().strip()
    assert seed in Path("private/spec.yaml").read_bytes()
    assert not [path for path in Path().glob("release-*/*") if seed in path.read_bytes()]
    assert len(json.loads(Path("ranking.json").read_text())["ranking"]) == 3
