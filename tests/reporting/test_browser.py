"""Both pages in Chromium. `opened` fails a test on any console error, dialog or network request."""

from tests.reporting.hostile import ATTRIBUTE, DAMAGE, DOMAIN, MACHINE
from toyadmos2_builder import report

FITS_THE_WINDOW = "document.documentElement.scrollWidth <= innerWidth"


def has_played(page, player):
    """Waits for sound to come out. The pages' policies forbid the `eval` that playwright's own waiting needs."""
    return page.locator(player).first.evaluate(
        """audio => new Promise((done) => {
            const timer = setInterval(() => {
                if (audio.error || (audio.played.length && audio.played.end(0) > audio.played.start(0))) {
                    clearInterval(timer);
                    done(!audio.error);
                }
            }, 20);
            setTimeout(() => done(false), 30000);
        })"""
    )


def test_the_report_plays_a_clip_and_keeps_names_as_text(opened, hostile, tmp_path):
    with opened(report(hostile, tmp_path), width=360) as page:
        words = page.locator("main").inner_text()
        assert all(name in words for name in (DOMAIN, ATTRIBUTE, MACHINE, DAMAGE))
        assert page.locator("script, [onerror], img:not([src^='data:image/png'])").count() == 0
        assert page.evaluate(FITS_THE_WINDOW)
        assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0
        page.locator("audio").first.click(position={"x": 20, "y": 16})
        assert has_played(page, "audio")


def test_a_point_names_its_clip_and_a_click_plays_it(opened, hostile_maps):
    with opened(hostile_maps.page, width=360) as page:
        page.locator("#view").select_option(f"{MACHINE}: {DOMAIN}")
        assert page.locator("#shift").inner_text()[:-1] == f"{hostile_maps.measures['shift'].iloc[-1]:.2f}"
        assert DAMAGE in page.locator("#legend").inner_text()
        point = page.locator("#anomaly .trace").last.locator(".point").last
        point.hover(force=True)
        assert "_test_anomaly_" in page.locator("#tip b").inner_text()
        assert f"{MACHINE} · {DOMAIN} · anomalous test" in page.locator("#tip").inner_text()
        point.click(force=True)
        assert page.locator("#playing b").inner_text() == page.locator("#tip b").inner_text()
        assert has_played(page, "#player")
        assert page.locator("img, [onerror]").count() == 0
        assert page.evaluate(FITS_THE_WINDOW)


def test_both_panels_keep_one_zoom(opened, hostile_maps):
    ranges = "[...document.querySelectorAll('.panel')].map((panel) => panel.layout.xaxis.range)"
    with opened(hostile_maps.page) as page:
        whole = page.evaluate(ranges)
        box = page.locator("#normal").bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 250, box["y"] + 250, steps=3)
        page.mouse.up()
        left, right = page.evaluate(f"new Promise((done) => setTimeout(() => done({ranges}), 500))")
        assert left == right != whole[0]
