"""The top of the report: its warnings, its tick and its figures."""

import re

import pytest

from tests.builders import small_spec
from tests.reporting.made_up import made_up_benchmark, made_up_results
from tests.reporting.reading import rows, section, text, written
from toyadmos2_builder import load_spec
from toyadmos2_builder.checks.audit.reach import Reach
from toyadmos2_builder.checks.findings import Validation, found, gather
from toyadmos2_builder.reporting.report import write_report

TEST = {"normal": 20, "anomaly": 20}
SPEC = small_spec(mix={}) | {"machines": {"Pump": {"source": {"select": {"speed": 1}, "train": 1, "test": TEST}}}}


def page_with(folder, codes=(), accept=(), loudness=0, **options):
    """The report of a good detector, with these findings from an audit that had enough data."""
    benchmark = made_up_benchmark(folder, load_spec(SPEC))
    made_up_results(benchmark, ("ae", "loudness"), lift=lambda test, name: 9 if name == "ae" else loudness, **options)
    findings = gather([found(code, f"Found {code}.") for code in codes], dict.fromkeys(accept, "A reason."))
    validation = Validation("bench", "benchmark", *findings, reach=Reach(("loudness",), (), 0.7))
    return write_report(benchmark, folder / "report.html", validation, audio=False).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("given", "verdict", "ticks"),
    [
        ({}, "Sound", 2),
        ({"threshold": -9}, "Sound", 0),
        ({"loudness": 9}, "Sound", 0),
        ({"codes": ["no-shift"]}, "Sound", 0),
        ({"codes": ["loudness"], "accept": ["loudness"]}, "Sound", 0),
        ({"codes": ["few-takes"]}, "Unproven", 0),
    ],
)
def test_a_tick_needs_a_sound_benchmark_and_nothing_to_warn_of(tmp_path, given, verdict, ticks):
    page = page_with(tmp_path, **given)
    opening = section(page, "verdict")
    assert f"What is the verdict? {verdict}" in text(opening)
    assert opening.count("judgement good") == ticks
    assert text(opening).startswith("This benchmark is sound.") == (given.keys() <= {"threshold"})
    assert ("calls too many normal test clips anomalous" in section(page, "alarms")) == ("threshold" in given)


def test_the_gravest_open_findings_come_with_their_remedies_and_links(tmp_path):
    page = page_with(tmp_path, ["no-shift", "duration", "loudness", "take-leak"], accept=["loudness"])
    opening = section(page, "verdict")
    assert "Error: Found take-leak. What to do: Build again with split_by: take" in text(opening)
    assert "Warning: Found duration. What to do: Set audio.clip_seconds" in text(opening)
    assert "See 1 more finding under Checks" in text(opening)
    targets = [page.partition(f'id="{name}"')[2] for name in re.findall(r'href="#(finding-\d+)"', opening)]
    assert [re.search("<code>(.*?)</code>", target)[1] for target in targets] == ["take-leak", "duration"]
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall('id="(.*?)"', page))


def test_every_figure_in_the_opening_is_in_a_table(tmp_path):
    def lift(test, name):
        if name == "loudness":
            return 3.0 * (test["snr_db"] != -6) + 9 * test["snr_db"].isna()
        return 2.0 - (test["machine"] == "Fan") - 5 * ((test["machine"] == "Pump") & (test["domain"] == "target"))

    spec = load_spec(small_spec(("Pump", "Fan"), mix={"snr_db": ["clean", 0, -6]}))
    page = written(made_up_results(made_up_benchmark(tmp_path, spec), ("ae", "loudness"), lift=lift))
    opening = text(section(page, "verdict"))
    assert all(words in opening for words in ("or more at clean", "has failed on Pump target", "is not ahead"))
    tables = rows(section(page, "means")) + rows(section(page, "leaderboard"))
    shown = {cell.partition(" (")[0] for row in tables for cell in row}
    quoted = re.findall(r"\d\.\d\d+", opening)
    assert len(quoted) >= 12 and set(quoted) <= shown

    domain, auc = re.search(r"The hardest domain is Fan (\w+), with a mean of ([\d.]+) over all SNRs", opening).groups()
    fan = {row[0]: row[-1].split()[0] for row in tables[tables.index(["Fan"]) + 1 :][:2]}
    assert fan[domain] == auc == min(fan.values())
