"""Real baseline scores, against the results that were published beside them."""

import pytest

from tests.dcase.handmade import read_rows
from toyadmos2_builder import evaluate


def published(file):
    """Yield (machine, first cell, domain, figure's name, value) for each number in a baseline's result.csv."""
    for row in filter(None, read_rows(file)):
        if len(row) == 1:
            machine = row[0]
        elif "pAUC" in row:
            header = [cell.lower().replace(" score", "").replace(" (", "_").rstrip(")") for cell in row]
        else:
            start = next(number for number, name in enumerate(header) if "auc" in name)
            for name, cell in zip(header[start:], row[start:], strict=True):
                yield None if "over all" in row[0] else machine, row[0], row[1] if start == 2 else "", name, float(cell)


@pytest.mark.parametrize(
    ("year", "figures", "official"), [(2020, 10, None), (2021, 290, 0.5738507008099665), (2022, 333, 0.529074577037339)]
)
def test_every_published_figure(data, year, figures, official):
    folder = data / "dcase-scores" / str(year)
    result = evaluate(folder / "scores").to_json()
    ours = {(row["machine"], row["section"], row["domain"] or ""): row for row in result["cells"]}
    ours |= {(row["machine"], row["kind"], ""): row for row in result["means"]}
    expected = list(published(folder / "expected_result.csv"))
    assert len(expected) == figures
    for machine, first, domain, name, value in expected:
        row = ours[machine, "arithmetic" if first == "Average" else first.split()[0], domain]
        assert row[name] == pytest.approx(value, abs=1e-9), (machine, first, domain, name)
    assert result["rule"] == f"dcase{year}"
    assert result["official_score"] == pytest.approx(official, abs=1e-9)
