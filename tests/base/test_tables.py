import datetime
import math
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.base.table_formats import MAX_BYTES, UnstoredFormula
from toyadmos2_builder.base.tables import read_table, sheet_rows, write_csv

COLUMNS = {"path": ["a, b.wav", "ü.wav"], "speed": ["08", ""]}


@pytest.fixture
def read(tmp_path):
    def run(content, required=("path",), **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv", required, **options)

    return run


def save_workbook(file, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return book


@pytest.mark.parametrize(
    "text",
    [
        'path,speed\n"a, b.wav",08\nü.wav,\n',
        "\ufeffPath;SPEED\r\na, b.wav;08\r\nü.wav;",
        "path\tspeed\ra, b.wav\t08\rü.wav\r",
        "sep=|\npath|speed\na, b.wav|08\nü.wav|\n",
        'Flights, May\n\n,,\n path , speed ,\n\n "a, b.wav", 08\u00a0,\n , \nü.wav,,\n',
        ',path,speed\n0,"a, b.wav",08\n,path,speed\n1,ü.wav,\n',
    ],
)
def test_text_as_people_save_it(read, text):
    assert read(text).columns == COLUMNS


def test_rows_know_their_line(read):
    table = read('Title\npath,note\n\na,"two\nlines"\nb,x\n')
    assert [table.where(row).rpartition("/")[2] for row in range(len(table))] == ["t.csv, line 4", "t.csv, line 6"]


def test_numbers(read):
    table = read("a.wav;0,5\nb.wav;\N{MINUS SIGN}1e-3\nc.wav;NaN\nd.wav;1.23,5\ne.wav;\n", (), header=False)
    assert [table.number("1", 0), table.number("1", 1)] == [0.5, -0.001]
    assert math.isnan(table.number("1", 2))
    with pytest.raises(TableError, match=r"line 4: column 2 is '1\.23,5'"):
        table.number("1", 3)
    with pytest.raises(TableError, match="line 5: column 2 is empty"):
        table.number("1", 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("paths,speed\na,1", "line 1: the header lacks 'path'; it has paths, speed. Did you mean 'paths'"),
        ("path,Path\na,b", "'path' is repeated"),
        ("path,rms\na,0,5", "line 2: it has 3 cells, and the header 2"),
        ('path,rms\n"a,1\nb,2\n', "line 2: this is not valid CSV"),
        ("path\nü".encode("cp1252"), "not UTF-8"),
        ("path\na".encode("utf-16"), "UTF-16"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (b"PK\x03\x04...", "not a sound xlsx"),
        (b"PAR1...", "damaged or cut short"),
        ("path\n" + "\n" * 5_000_001, "limit of 5,000,000 rows"),
        ("path" + ",x" * 5000, "limit of 5,000 columns"),
        ("path," + ",".join(f"c{n}" for n in range(999)) + "\na" * 31_000, "limit of 30,000,000 cells"),
        ("path\n" + "a\n" * 40_000 + "," * 1_000_001, "line 40002: it is longer than 1,000,000 characters"),
    ],
    ids=range(14),
)
def test_faults_name_their_cause(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with open(tmp_path / "t.csv", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TableError, match="limit of 250,000,000 bytes"):
        read_table(tmp_path / "t.csv")


def test_parquet_cells_read_as_a_spreadsheet_shows_them(tmp_path):
    frame = pd.DataFrame({"Path": [" a", None], "n": [1.0, math.nan], "kind": pd.Categorical(["x", "y"])}, index=[5, 3])
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").columns == {"path": ["a", ""], "n": ["1", ""], "kind": ["x", "y"]}
    delta = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"path": ["a", "b"]}), tmp_path / "t.parquet", **delta)
    assert read_table(tmp_path / "t.parquet").columns == {"path": ["a", "b"]}


def test_a_small_parquet_file_that_unpacks_to_terabytes(tmp_path):
    repeated = pa.DictionaryArray.from_arrays(pa.repeat(0, 1_000_000), ["x" * 1_000_000])
    pq.write_table(pa.table({"path": repeated}), tmp_path / "t.parquet", store_schema=False, write_statistics=False)
    with pytest.raises(TableError, match="limit of 250,000,000 bytes"):
        read_table(tmp_path / "t.parquet")


def test_xlsx_with_notes_a_title_and_merged_cells(tmp_path):
    rows = [["Flights"], [], [None, "Path", "Speed", "Day"], [None, "a", 1.0, datetime.date(2020, 1, 2)], [None, "b"]]
    book = save_workbook(tmp_path / "t.xlsx", Notes=[["See", "next"]], Data=rows)
    book["Data"].merge_cells("C4:C5")
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["path"])
    assert table.columns == {"path": ["a", "b"], "speed": ["1", "1"], "day": ["2020-01-02", ""]}
    assert table.where(1).endswith("sheet 'Data', row 5")
    assert sheet_rows(tmp_path / "t.xlsx")["Data"][4] == [None, "b", None, None]


def test_two_sheets_that_fit_are_ambiguous(tmp_path):
    save_workbook(tmp_path / "t.xlsx", A=[["path"], ["a"]], B=[["path"], ["b"]])
    with pytest.raises(TableError, match="sheets A, B each have"):
        read_table(tmp_path / "t.xlsx", ["path"])


def test_a_formula_without_a_stored_value_is_not_an_empty_cell(tmp_path):
    save_workbook(tmp_path / "t.xlsx", A=[["path", "speed"], ["a", "=1+1"]])
    assert isinstance(sheet_rows(tmp_path / "t.xlsx")["A"][1][1], UnstoredFormula)
    with pytest.raises(TableError, match=r"cell B2: the formula =1\+1 has no stored value"):
        read_table(tmp_path / "t.xlsx", ["path"])


def test_small_workbooks_that_unpack_to_too_much(tmp_path):
    book = save_workbook(tmp_path / "t.xlsx", A=[["path"]])
    book["A"]["XFD9"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TableError, match="limit of 5,000 columns"):
        sheet_rows(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx", "a") as archive:
        archive.writestr("xl/big.xml", b" ")
        archive.getinfo("xl/big.xml").file_size = MAX_BYTES
    with pytest.raises(TableError, match="limit of 250,000,000 bytes"):
        sheet_rows(tmp_path / "t.xlsx")


def test_formulas_are_defused_and_numbers_are_not(tmp_path):
    write_csv(tmp_path / "t.csv", None, [["=1+1", "@x", "-6", -0.5, None, math.nan], ["a;=b", 1]])
    assert (tmp_path / "t.csv").read_text() == "'=1+1,'@x,-6,-0.5,,\n\"a;=b\",1\n"


@given(st.lists(st.text("=+-@'\",;|\t\r\n a1", max_size=5).map(str.strip), min_size=1, max_size=4))
def test_written_text_reads_back(tmp_path_factory, cells):
    file = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(file, ["n", "text"], enumerate(cells))
    assert read_table(file, ["n", "text"]).columns["text"] == cells


def test_a_far_cell_that_has_only_a_style_counts_toward_no_limit(tmp_path):
    book = save_workbook(tmp_path / "t.xlsx", A=[["path"], ["a.wav"]])
    book["A"]["XFD900000"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", ["path"]).columns == {"path": ["a.wav"]}


def test_the_separator_without_a_header_is_not_lost_to_a_last_remark(read):
    assert read("a.wav;1\nb.wav;2\nend\n", (), header=False).columns["1"] == ["1", "2", ""]
