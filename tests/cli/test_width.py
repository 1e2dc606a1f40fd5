"""Text, commands and tables fit the terminal, and lose nothing."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from toyadmos2_builder.cli.table import table_lines
from toyadmos2_builder.cli.text import shown_command, shown_path, width, wrapped

WORDS = st.one_of(st.text("ab:'`-\u97f3", min_size=1, max_size=12), st.text("ab:\u97f3", min_size=50, max_size=200))


def letters(lines):
    return re.sub(r"\s", "", "".join(lines)).replace(r"\x3a", ":")


@given(st.sampled_from(["", "  ", "  - "]), st.lists(WORDS, max_size=40))
def test_wrapped_text_fits_keeps_every_letter_and_starts_no_line_with_a_command_for_github(lead, words):
    text = lead + " ".join(["The", *words])
    lines = wrapped(text)
    assert max(map(cell_len, lines)) <= 120
    assert letters(lines) == letters([text])
    assert not any(line.lstrip().startswith("::") for line in lines)


@pytest.mark.parametrize(
    "phrase", ["`toyadmos2 score bench --detector knn`", "/data/My Big Corpus/fan/a.wav", "'no such speed'"]
)
def test_a_command_a_path_or_a_value_is_not_broken_wherever_it_falls(phrase):
    for count in range(40, 60):
        assert any(phrase in line for line in wrapped(f"{'a ' * count}{phrase} is what is meant."))


def test_a_path_that_is_wider_than_the_terminal_stands_whole_and_alone():
    path = Path("/data", "a long name, with spaces " * 6, "report.html")
    assert wrapped(f"Report: {shown_path(path)}") == ["Report:", str(path)]


def test_a_path_is_given_from_the_working_folder_unless_it_would_look_like_an_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [shown_path(tmp_path / name) for name in ("bench", "-6dB")] == ["bench", str(tmp_path / "-6dB")]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_shell_reads_a_long_command_as_it_was_meant():
    words = ["--set", "a=[1, 2]", "it's " * 60, "/x" * 150, *(f"word{n}" for n in range(40))]
    label, *lines = wrapped(shown_command("Run:", ["printf", "%s,", *words]))
    assert label == "Run:" and max(map(len, lines)) <= 120
    assert subprocess.run(["sh", "-c", "\n".join(lines)], capture_output=True, text=True).stdout == ",".join(
        [*words, ""]
    )


@given(st.lists(WORDS, max_size=5), st.integers(1, 14), WORDS)
def test_a_table_fits_and_has_each_figure_once_under_its_title(names, count, title):
    figures = [[f"0.{row}{column:02} (0.10-0.90)" for column in range(count)] for row in range(2)]
    header = [*["name"] * len(names), *(f"#{column}#" for column in range(count - 1)), title]
    lines = [line for line, _ in table_lines(header, [[*names, *row] for row in figures], text_columns=len(names))]
    assert max(map(cell_len, lines)) <= 120
    assert all(letters([name]) in letters(lines) for name in names)

    def end(text):
        (line,) = (line for line in lines if text in line)
        return cell_len(line[: line.index(text) + len(text)])

    for column, cells in enumerate(zip(*figures, strict=True)):
        assert len({*map(end, cells), *[end(f"#{column}#") for _ in header[len(names) + column + 1 :][:1]]}) == 1


@pytest.mark.parametrize(
    ("is_terminal", "columns", "expected"), [(0, 90, 120), (1, 200, 120), (1, 90, 90), (1, 40, 80)]
)
def test_only_a_narrow_terminal_narrows_the_text(monkeypatch, is_terminal, columns, expected):
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    monkeypatch.setattr("shutil.get_terminal_size", lambda _: os.terminal_size((columns, 24)))
    assert width() == expected


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["export", "a", "b", "--layout", "x" * 200], 2),
        (["evaluate", "a", "--rule", "x" * 200], 2),
        (["build", "x" * 200, "--corpus", ".", "--dry-run", "--workers", 1], 1),
    ],
)
def test_errors_fit_too(cli, tmp_path, monkeypatch, arguments, status):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments, terminal_width=None)
    assert (result.exit_code, result.stdout) == (status, "")
    assert max(map(len, result.stderr.splitlines())) <= 120
    assert "x" * 200 in letters([result.stderr])
