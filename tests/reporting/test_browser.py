"""The page of `inspect`, and the sound of both pages, in real browsers.

Loading plotly.js takes seconds, so a test asks several things of one page.
"""

import json
import shutil
import time

import pytest
from PIL import Image

from tests.reporting.browsers import DESKTOP, FITS_THE_WINDOW, PHONE, played, until
from tests.reporting.hostile import DAMAGE, DOMAIN, MACHINE
from toyadmos2_builder import inspect, report
from toyadmos2_builder.reporting.maps.excerpts import LEAD_SECONDS

from_anywhere = pytest.mark.parametrize("served", [False, True], ids=["file", "server"])
#: The centre of each test point of the lower or right panel, in the window.
CENTRES = """[...document.querySelectorAll("#anomaly .trace:last-child .point")].map((point) => {
    const box = point.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
})"""
RANGES = "[...document.querySelectorAll('.panel')].map((panel) => panel.layout.xaxis.range)"
#: Notes where a player's last seek took it. Chromium's `played` begins at 0 if a player seeks while it starts.
WATCH_SEEKS = "addEventListener('seeking', ({target}) => { window.sought = target.currentTime; }, true)"
#: What the menus, the numbers, the table, the link and the panels each say is shown.
SHOWN = """(($) => ({
    features: $("#features").value, menu: $("#view").selectedOptions[0].text,
    row: $("[aria-current] button").textContent, sep: $("#sep").textContent, shift: $("#shift").textContent,
    png: $("#picture").getAttribute("href"), drawn: $("#normal").data.at(-1).customdata,
}))((selector) => document.querySelector(selector))"""


@pytest.fixture(scope="module")
def maps(hostile, without_umap, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toyadmos2_builder.reporting.maps.page.draw_map", lambda *arguments: None)
        result = inspect(hostile, tmp_path_factory.mktemp("maps"), points=300, stacks=[1, 5])
    (result.page.parent / "maps").mkdir()
    Image.new("L", (8, 8)).save(result.page.parent / result.measures["png"].iloc[-1])
    return result


@pytest.fixture(scope="module")
def report_page(hostile, tmp_path_factory):
    return report(hostile, tmp_path_factory.mktemp("report"))


def text(page, selector):
    return page.evaluate(f"document.querySelector({selector!r}).textContent")


def choose(page, menu, index):
    page.evaluate(f"document.querySelector({menu!r}).selectedIndex = {index}")
    page.evaluate(f"document.querySelector({menu!r}).dispatchEvent(new Event('change'))")


def in_the_window(page, selector):
    box = page.locator(selector).bounding_box()
    width, height = page.evaluate("[document.documentElement.clientWidth, document.documentElement.clientHeight]")
    return 0 <= box["x"] < box["x"] + box["width"] <= width and 0 <= box["y"] < box["y"] + box["height"] <= height


def start_of_playing(page, player):
    """Wait until a player has sought, played and stopped, all with no error. Gives the second at which it began."""
    played(page, player)
    until(page, f"document.querySelector({player!r}).paused")
    sought = page.evaluate("[window.sought ?? 0, delete window.sought][0]")
    # Firefox may have played on by the time that it tells of a seek, but its `played` is exact.
    return played(page, player) or sought


def start_of_the_named_moment(page):
    """The sound played without an error, and began just before the named moment. Gives where it began."""
    name = until(page, "document.querySelector('#playing b')?.textContent")
    moment = float(text(page, "#playing small").rpartition(" at ")[2].removesuffix(" s"))
    (clip,) = (clip for clip in json.loads(text(page, "#data"))["clips"] if clip["name"] == name)
    began = start_of_playing(page, "#player")
    assert began == pytest.approx(max(0, moment - clip["start"] - LEAD_SECONDS), abs=0.011)
    assert text(page, "#trouble") == ""
    return began


@from_anywhere
def test_a_click_plays_the_points_own_moment_or_says_why_not(opened_in_each, maps, tmp_path, served):
    folder = shutil.copytree(maps.page.parent, tmp_path / "moved #1")
    with opened_in_each(folder / maps.page.name, served=served, expected="Failed to load") as page:
        page.evaluate(WATCH_SEEKS)
        page.evaluate("document.querySelector('#anomaly').scrollIntoView()")
        points = page.evaluate("document.querySelector('#anomaly').data.at(-1).customdata")
        data = json.loads(text(page, "#data"))
        fit, clips = data["fits"][0], data["clips"]
        # Each click is on another clip, so that nothing comes from the browser's cache.
        centres = {
            fit["clips"][point]: centre
            for point, centre in zip(points, page.evaluate(CENTRES), strict=True)
            if fit["seconds"][point] > 0.35
        }
        first, second, missing, broken = list(centres)[:4]
        (folder / clips[missing]["sound"]).unlink()
        (folder / clips[broken]["sound"]).write_text("This is no sound.")
        for clip in (first, missing, broken, second):
            time.sleep(0.35)  # Sooner, it would be a double click.
            page.mouse.click(*centres[clip])
            until(page, f"document.querySelector('#playing b')?.textContent == {json.dumps(clips[clip]['name'])}")
            if clip in (missing, broken):
                said = until(page, "document.querySelector('#trouble').textContent")
                assert said.startswith(f"Cannot play {clips[clip]['sound']}")
            else:
                assert start_of_the_named_moment(page) > 0.05


@from_anywhere
def test_the_reports_players_seek_to_any_moment(opened_in_each, report_page, served):
    with opened_in_each(report_page, served=served) as page:
        page.evaluate(WATCH_SEEKS)
        page.mouse.click(2, 2)  # A browser plays sound only after a click.
        for index, second in enumerate((0.1, 0.3, 0.45)):
            player = f"Object.assign(document.querySelectorAll('audio')[{index}], {{id: 'a{index}'}})"
            page.evaluate(f"void Object.assign({player}, {{currentTime: {second}}}).play()")
            assert start_of_playing(page, f"#a{index}") == pytest.approx(second, abs=0.005)


def test_the_chosen_map_survives_its_png_and_a_reload(opened_in_each, maps):
    row = maps.measures.iloc[-1]
    with opened_in_each(maps.page) as page:
        first = page.evaluate(SHOWN)
        choose(page, "#view", 2)
        choose(page, "#features", 1)
        chosen = page.evaluate(SHOWN)
        assert chosen["drawn"] != first["drawn"]
        assert chosen == {
            "features": "log-mel, stacks of 5",
            "menu": f"{MACHINE}: {DOMAIN}",
            "row": f"{MACHINE}: {DOMAIN}",
            "sep": f"{row['sep']:.2f}{row['sep_low']:.2f}\N{EN DASH}{row['sep_high']:.2f}",
            "shift": f"{row['shift']:.2f}\N{MULTIPLICATION SIGN}",
            "png": row["png"],
            "drawn": chosen["drawn"],
        }
        page.goto(page.evaluate("document.querySelector('#picture').href"))
        page.go_back()
        assert page.evaluate(SHOWN) == chosen
        page.reload()
        assert page.evaluate(SHOWN) == chosen
        page.evaluate("location.hash = 'map=no-such-map'")
        until(page, "document.querySelector('#view').selectedIndex == 0")
        assert page.evaluate(SHOWN) == first


def test_on_a_phone_a_swipe_scrolls_and_a_tap_shows_the_name_and_the_player(opened, maps):
    with opened(maps.page, *PHONE, touch=True) as page:
        whole, box = page.evaluate(RANGES), page.locator("#normal").bounding_box()
        x, y = box["x"] + 100, min(box["y"] + box["height"], PHONE[1]) - 20
        finger = page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchCancel"]):
            touches = [{"x": x + 10 * step, "y": y - 30 * step}] * (kind != "touchCancel")
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        until(page, "scrollY > 50")
        assert page.evaluate(RANGES) == whole
        # Only the top of the lower map is in the window, so the player's own place is not.
        page.evaluate(f"scrollBy(0, {min(y for _, y in page.evaluate(CENTRES))} - innerHeight + 30)")
        page.evaluate(WATCH_SEEKS)
        page.touchscreen.tap(*min(page.evaluate(CENTRES), key=lambda centre: centre[1]))
        start_of_the_named_moment(page)
        assert in_the_window(page, "#playing") and in_the_window(page, "#player")
        assert page.locator("#tip").is_hidden()
        assert page.evaluate(FITS_THE_WINDOW)


def test_the_tooltip_names_its_clip_as_text_and_stays_in_the_window_at_every_edge(opened, maps):
    with opened(maps.page, *DESKTOP) as page:
        page.locator("#view").select_option(f"{MACHINE}: {DOMAIN}")
        assert DAMAGE in text(page, "#legend")
        for x, y in ((x, y) for x in (8, DESKTOP[0] - 8) for y in (8, DESKTOP[1] - 8)):
            # The page is moved so that a point lies in each corner of the window.
            page.evaluate(
                "document.querySelector('.panels').style.cssText = 'position: fixed; left: 0; top: 0; width: 1088px'"
            )
            left, top = page.evaluate(CENTRES)[-1]
            page.evaluate(
                f"Object.assign(document.querySelector('.panels').style, {{left: '{x - left}px', top: '{y - top}px'}})"
            )
            page.mouse.move(x, y)
            until(page, "!document.querySelector('#tip').hidden")
            assert in_the_window(page, "#tip")
            assert "_test_anomaly_" in text(page, "#tip b")
            assert f"{MACHINE} · {DOMAIN} · anomalous test" in text(page, "#tip")
            assert page.locator("img, [onerror]").count() == 0
            page.mouse.move(DESKTOP[0] - x, DESKTOP[1] - y)
            until(page, "document.querySelector('#tip').hidden")


def test_both_panels_keep_one_zoom(opened, maps):
    with opened(maps.page) as page:
        whole, _ = page.evaluate(RANGES)
        box = page.locator("#normal").bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 250, box["y"] + 250, steps=3)
        page.mouse.up()
        left, right = until(page, f"{RANGES}[1][0] != {whole[0]} && {RANGES}")
        assert left == right != whole
