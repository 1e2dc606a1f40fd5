"""Numbers in a table, as the spreadsheets of any country write them."""

import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.base.numerals import NotationError
from toyadmos2_builder.base.tables import read_table


def read(folder, cells, separator):
    with open(folder / "numbers.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(("a.wav", cell) for cell in cells)
    table = read_table(folder / "numbers.csv", header=False)
    return [table.number("1", row) for row in range(len(table))]


@pytest.mark.parametrize(
    ("separator", "numbers"),
    [
        (",", {"2.003": 2.003, "906": 906}),
        (",", {"2,003": 2.003, "0,125": 0.125, "906": 906}),
        (",", {"2,003": 2003, "1,906.5": 1906.5, "2.003": 2.003}),
        (",", {"2,003": 2003, "1,000,906": 1000906, "12,34,567": 1234567}),
        (",", {"0.5": 0.5, "0,7": 0.7, "1'234.5": 1234.5, "-1 234,5": -1234.5, "2\u202f003": 2003}),
        (",", {"12.5%": 0.125, "50 %": 0.5, "\N{MINUS SIGN}200%": -2}),
        (";", {"2,003": 2.003, "12,500": 12.5, "0": 0}),
        (";", {"2.003": 2.003, "12.500": 12.5}),
        (";", {"2.003": 2003, "1.906,5": 1906.5, "1.000.906": 1000906, "2,003": 2.003}),
        ("\t", {"2.003": 2.003, "906": 906, "1.5E-03": 0.0015}),
    ],
)
def test_the_column_tells_what_a_mark_means(tmp_path, separator, numbers):
    assert read(tmp_path, numbers, separator) == list(numbers.values())


@pytest.mark.parametrize(
    ("separator", "cells", "message"),
    [
        (",", ["906", "2,003"], r"line 2: column 2 is '2,003'; the comma is ambiguous, .* 2\.003 or 2003\."),
        (",", ["2,003", "1,906"], "comma is ambiguous"),
        (",", ["2,003", "0.5"], "comma is ambiguous"),
        (",", ["2,003", "0,5", "1,906.5"], "comma is ambiguous"),
        (",", ["2,003%", "906%"], "comma is ambiguous"),
        (";", ["2,003", "906"], "comma is ambiguous"),
        (";", ["2,003", "1.500"], "comma is ambiguous"),
        (";", ["2.003", "906"], "point is ambiguous"),
        ("\t", ["2.003", "906"], "point is ambiguous"),
        (",", ["2.003", "906,5"], "point is ambiguous"),
        (";", ["9.765.481", "837.128.299"], "took a decimal point for a thousands separator"),
        (";", ["9.765.481", "0.53", "0,5"], "took a decimal point for a thousands separator"),
        (",", ["53%", "53"], "percent sign is ambiguous"),
    ],
)
def test_what_the_column_leaves_open_is_refused(tmp_path, separator, cells, message):
    with pytest.raises(NotationError, match=message):
        read(tmp_path, cells, separator)


@pytest.mark.parametrize("cell", ["1,23,4", "1 2", "0,001,234", "1,234 567", "1.234.5", "1_000", "%", "(5)", "3 dB"])
def test_what_only_resembles_a_number(tmp_path, cell):
    with pytest.raises(TableError, match="expected a number"):
        read(tmp_path, [cell], ";")


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_numbers_that_are_stored_as_numbers_have_one_reading(tmp_path, kind):
    frame, file = pd.DataFrame({"score": [2.003, 906]}), tmp_path / f"t.{kind}"
    (frame.to_parquet if kind == "parquet" else frame.to_excel)(file, index=False)
    table = read_table(file, ["score"])
    assert [table.number("score", row) for row in range(2)] == [2.003, 906]


@given(
    st.lists(st.floats(-1e3, 1e3) | st.floats(-1e8, 1e8), min_size=1, max_size=4),
    st.sampled_from([(",", ".", ""), (",", ".", ","), (";", ",", ""), (";", ",", "."), (";", ",", "\u00a0")]),
    st.integers(0, 5),
)
def test_a_spreadsheets_column_is_read_rightly_or_refused(tmp_path_factory, values, marks, decimals):
    separator, decimal, group = marks
    values = [*values, 906]
    cells = [f"{value:,.{decimals}f}".translate({ord("."): decimal, ord(","): group}) for value in values]
    try:
        found = read(tmp_path_factory.getbasetemp(), cells, separator)
    except NotationError:
        assert decimals == 0
    else:
        assert found == [round(value, decimals) for value in values]
