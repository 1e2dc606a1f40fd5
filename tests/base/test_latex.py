import pytest

from tests.programs import typeset
from toyadmos2_builder.base.latex import Heading, Raw, escape, number, tabular, with_interval

NAMES = [
    r"\input{secret}",
    "[3pt] a_b",
    "* 50% & $5 #1",
    "^^5c ~ <a|b>",
    'a--b ?` "c"',
    "Lüfter Łódź",
    "送風機",
    "a\n\nb",
]


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        (r"\input{a}", r"\textbackslash{}input\{a\}"),
        ("a---b", "a-{}-{}-b"),
        ("[1]", "{[}1{]}"),
        ("Lu\u0308fter", r"L\"{u}fter"),
        ("日", r"\codepoint{65E5}{日}"),
        ("a\nb", r"a\textbackslash{}nb"),
        (Raw(r"\emph{a}"), r"\emph{a}"),
    ],
)
def test_names_stay_text(text, spelt):
    assert escape(text) == spelt


def test_figures():
    assert [number(it) for it in (-0.5, -0.001, None, float("nan"))] == ["$-$0.50", "0.00", "--", "--"]
    assert with_interval(0.5, (0.25, 0.75)) == r"0.50 {\scriptsize[0.25, 0.75]}"
    assert with_interval(0.5, None) == "0.50"


def test_a_note_cannot_leave_its_comment():
    assert tabular([["a"]], [], notes=["one\n\\two"]).splitlines()[0] == r"% one\n\two"


def test_a_table_of_awkward_names_compiles(tmp_path):
    rows = [[name, number(-1), with_interval(0.5, (0.4, 0.6))] for name in NAMES]
    table = tabular([["", Heading("a_b", 2)], ["name", "x", "y"]], [rows[:2], rows[2:]], notes=NAMES)
    (tmp_path / "table.tex").write_text(table, encoding="utf-8")
    assert "Missing character" not in typeset(tmp_path, r"\input{table}")
