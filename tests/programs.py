"""Other programs, and processes that a test starts and ends."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest


def run(program, *arguments, given=b"", folder=None):
    """What a program writes to a pipe, which it cannot seek in. The test is skipped if it is not installed."""
    if not shutil.which(program):
        pytest.skip(f"needs the program `{program}` on the PATH")
    done = subprocess.run([program, *map(str, arguments)], input=given, capture_output=True, cwd=folder)
    assert done.returncode == 0, (done.stderr or done.stdout).decode(errors="replace")
    return done.stdout


def typeset(folder, body, preamble=""):
    """Compile an article with pdflatex, and give its log."""
    paper = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(paper, encoding="utf-8")
    run("pdflatex", "-halt-on-error", "paper.tex", folder=folder)
    return (folder / "paper.log").read_text(encoding="utf-8", errors="replace")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def running(*command, **options):
    """Start a command, and kill it and its children when the block ends."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen([str(word) for word in command], start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
