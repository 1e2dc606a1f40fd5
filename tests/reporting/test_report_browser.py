"""The report and the sweep's page in a browser: their first screen, their tables on a phone, and the players."""

import pytest

import toyadmos2_builder as tb
from tests.builders import small_spec
from tests.conftest import ROOT
from tests.reporting.browsers import DESKTOP, FITS_THE_WINDOW, PHONE, played
from tests.reporting.hostile import ATTRIBUTE, DAMAGE, DOMAIN, MACHINE
from tests.reporting.made_up import made_up_benchmark, made_up_results
from tests.reporting.reading import scores_heard

#: The cells that leave the window, their table's box or their own; and the figures that are broken over two lines.
CUT_OFF = """[...document.querySelectorAll('td, th, td small')].filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const boxes = [cell.closest('td, th'), cell.closest('.scroll'), document.body];
    const right = Math.min(...boxes.map((box) => box.getBoundingClientRect().right));
    const lines = new Set([...range.getClientRects()].map((line) => line.top));
    return range.getBoundingClientRect().right > right + 1 || (cell.matches('small') && lines.size > 1);
}).map((cell) => cell.textContent)"""
#: The cells with neither a heading above them nor a label of their own.
UNLABELLED = """[...document.querySelectorAll('td')].filter((cell) =>
    !cell.closest('table').tHead.checkVisibility() && getComputedStyle(cell, '::before').content == 'none'
).map((cell) => cell.textContent)"""


def assert_tables_are_whole(page):
    page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")
    for width in (375, 390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert (width, page.evaluate(CUT_OFF), page.evaluate(UNLABELLED)) == (width, [], [])
        assert page.evaluate(FITS_THE_WINDOW)
        assert page.evaluate("[...document.querySelectorAll('td')].every((cell) => cell.checkVisibility())")


@pytest.fixture(scope="module")
def hostile_report(hostile, tmp_path_factory):
    return tb.report(hostile, tmp_path_factory.mktemp("report"))


@pytest.mark.parametrize("snrs", [["clean", 6, 0, -6], ["clean", 12, 6, 0, -6, -12]], ids=len)
def test_no_table_of_the_report_is_cut_off(opened, tmp_path, snrs):
    select = {"model": "B", "speed": [2, 3], "microphone_position": "behind_the_housing", "load": "half"}
    test = {"normal": 6, "anomaly": 6, "damage": ["low", "mid", "high"]}
    source = {"select": select, "noise": "N1", "train": 1, "test": test}
    domains = {"source": source, "target_with_another_speed": {"extends": "source", "select": {"speed": 1}, "train": 1}}
    spec = tb.load_spec(small_spec(mix={"snr_db": snrs}) | {"machines": {"Pump": domains}})
    benchmark = made_up_results(made_up_benchmark(tmp_path, spec), ("ae", "mahalanobis", "statistics"), seeds=2)
    with opened(tb.report(benchmark)) as page:
        assert page.locator("#leaderboard td[data-label^=Gap] small").count() == 2
        assert_tables_are_whole(page)


def test_no_table_of_a_sweep_is_cut_off(opened, corpus, tmp_path):
    source = {"select": {"speed": 1}, "noise": "hiss", "train": 4, "test": {"normal": 4, "anomaly": 4}}
    spec = small_spec(mix={"snr_db": [0, -6, -12, -18, -24, -30]}) | {"machines": {"Pump": {"source": source}}}
    result = tb.sweep(spec, corpus, tmp_path, draws=2, detectors="knn", workers=1)
    with opened(result.folder / "sweep.html") as page:
        assert_tables_are_whole(page)


def test_names_stay_text(opened, hostile_report):
    with opened(hostile_report) as page:
        assert all(name in page.locator("main").inner_text() for name in (DOMAIN, ATTRIBUTE, MACHINE, DAMAGE))
        assert page.locator("script, [onerror], img:not([src^='data:image/png'])").count() == 0
        assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0
        assert_tables_are_whole(page)


@pytest.mark.parametrize("served", [False, True], ids=["file", "server"])
def test_a_click_on_a_player_plays_its_whole_clip_from_the_start(opened, hostile_report, served):
    with opened(hostile_report, served=served) as page:
        player = page.locator("audio").first
        player.click(position={"x": 20, "y": 16})
        assert played(page, "audio") == 0
        assert player.evaluate("audio => audio.duration") == pytest.approx(0.5)


def test_the_drone_report_opens_with_its_warning_and_plays_real_errors(opened, data, tmp_path):
    smaller = ["audio.clip_seconds=0.5", "mix.snr_db=[clean, -12]", "baseline={detector: knn}"]
    smaller += [f"machines.Drone.source.{count}" for count in ("train=12", "test.normal=6", "test.anomaly=4")]
    file = tb.build(ROOT / "examples/indexed.yaml", data / "drone", tmp_path, overrides=smaller, workers=1).report
    domains = list(scores_heard(file.read_text(encoding="utf-8")))
    assert len(domains) == 2
    for _, heard in domains:
        (snr, anomaly), (same, normal) = list(heard.values())[:2]
        assert snr == same and anomaly < normal
    for width, height in (DESKTOP, PHONE):
        with opened(file, width, height) as page:
            alert = page.locator(".alert").first
            assert all(words in alert.inner_text() for words in ("Loudness tells anomalies", "mix.level: clip"))
            assert alert.evaluate("alert => alert.getBoundingClientRect().bottom") < height
            assert page.locator(".good").count() == 0
            alert.locator("a").click()
            assert page.locator(":target code").first.inner_text() == "loudness"
