"""Open a page in Chromium or Firefox, as a file or from a web server. conftest.py imports the fixtures."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

DESKTOP, PHONE = (1280, 800), (390, 844)
FITS_THE_WINDOW = "document.documentElement.scrollWidth <= innerWidth"
_CHROMIUM_FLAGS = (
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-gpu", "--disable-sync", "--disable-quic", "--no-first-run"),
)
#: Firefox chooses a free port for its driver, and reaches no other host. At no volume it needs no sound card.
_FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "media.default_volume": "0.0",
}


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def _address(file, served):
    """A file's URL. A served file comes from what `python -m http.server` runs, which knows no ranges."""
    if not served:
        yield file.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=file.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{quote(file.name)}"
        finally:
            server.shutdown()


def until(page, expression, seconds=60):
    """A JavaScript expression's first true value. The pages forbid the `eval` that Playwright's own waiting needs."""
    deadline = time.monotonic() + seconds
    while not (value := page.evaluate(expression)):
        assert time.monotonic() < deadline, f"never true: {expression}"
        time.sleep(0.05)
    return value


def played(page, player):
    """Wait until the first <audio> of a selector has sounded, with no error. Gives where its `played` begins."""
    found = until(
        page,
        f"""((audio) => audio.error ? {{ error: audio.error.message }}
            : audio.played.length && audio.played.end(0) > audio.played.start(0) && {{ start: audio.played.start(0) }}
        )(document.querySelector({player!r}))""",
    )
    assert "error" not in found, found
    return found["start"]


@pytest.fixture(scope="module")
def opened():
    """Open a file in Chromium, and give Playwright's page.

    Leaving the block fails on any dialog, request to another place, or console error that lacks the word `expected`.
    """
    if (executable := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def open_page(file, width=DESKTOP[0], height=DESKTOP[1], *, served=False, touch=False, expected=None):
        page = chromium.new_page(viewport={"width": width, "height": height}, has_touch=touch, is_mobile=touch)
        page.set_default_timeout(60_000)
        faults = []
        with _address(file, served) as url:
            own = (url.rpartition("/")[0], "data:", "blob:")
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
            page.goto(url)
            yield page
            page.close()
        assert [fault for fault in faults if expected is None or expected not in fault] == []

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=list(_CHROMIUM_FLAGS))
        yield open_page


class FirefoxPage:
    """The few calls of Playwright's page that tests make in both browsers. Playwright cannot drive a stock Firefox."""

    def __init__(self, driver):
        self._driver, self.mouse = driver, self
        self.goto, self.go_back, self.reload = driver.navigate, driver.go_back, driver.refresh

    def evaluate(self, expression):
        return self._driver.execute_script(f"return ({expression})", sandbox=None)

    def move(self, x, y):
        self._pointer(x, y).perform()

    def click(self, x, y):
        self._pointer(x, y).click().perform()

    def _pointer(self, x, y):
        return self._driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}).pointer_move(int(x), int(y))


@pytest.fixture(scope="module")
def opened_in_firefox(tmp_path_factory):
    """As `opened`, but it gives a `FirefoxPage`, and does not watch the console."""
    if (executable := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("needs firefox")
    marionette = pytest.importorskip("marionette_driver.marionette")

    @contextmanager
    def open_page(file, width=DESKTOP[0], height=DESKTOP[1], *, served=False, expected=None):
        bars = driver.execute_script("return outerHeight - innerHeight")
        driver.set_window_rect(width=width, height=height + bars)
        with _address(file, served) as url:
            driver.navigate(url)
            yield FirefoxPage(driver)
            driver.navigate("about:blank")

    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _FIREFOX_SETTINGS.items())
    )
    port = profile / "MarionetteActivePort"
    with subprocess.Popen([executable, "--headless", "--marionette", "--no-remote", "--profile", profile]) as firefox:
        try:
            deadline = time.monotonic() + 120
            while not (port.is_file() and port.read_text().strip()):
                assert firefox.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            driver = marionette.Marionette(port=int(port.read_text()))
            driver.start_session()
            yield open_page
            driver.delete_session()
        finally:
            firefox.terminate()


@pytest.fixture(params=["opened", "opened_in_firefox"], ids=["chromium", "firefox"])
def opened_in_each(request):
    """Runs a test once in each browser. It may use only the calls of `FirefoxPage`."""
    return request.getfixturevalue(request.param)
