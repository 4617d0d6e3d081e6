"""The review page in Chromium, and what tests do there."""

import shutil
import threading
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
import reviewing  # noqa: F401  (it skips without the review extra)
from werkzeug.serving import make_server

import facestore
from facestore.review import background
from facestore.review.app import create_app

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
PATIENCE = 30_000  # milliseconds. Making a test's library has compiled the engine already


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


class WorkerHere:
    """Runs the engine in this process, which has loaded it already."""

    phase = "Working"

    def __init__(self, path):
        self.path = path

    def call(self, method, **arguments):
        with facestore.open(self.path) as catalog:
            return getattr(catalog, method)(**arguments)

    def close(self):
        pass


@contextmanager
def served_here(catalog):
    """The link to a server in this process, which starts sooner than the command and regroups with no pause."""
    with (
        patch.multiple(background, Worker=WorkerHere, PAUSE=0, QUIET=0),
        closing(background.Background(catalog.path)) as work,
        facestore.open(catalog.path) as own,
    ):
        server = make_server("127.0.0.1", 0, create_app(own, work, "token"), threaded=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.port}/token/"
        finally:
            server.shutdown()


@contextmanager
def opened(browser, catalog, view="", serve=served_here, **options):
    """The page, which must raise no error, show no alert and ask nothing of any other address."""
    faults = []
    with serve(catalog) as link, browser.new_page(**options) as page:
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
        page.on("request", lambda request: request.url.startswith(link) or faults.append(request.url))
        page.goto(f"{link}#/{view}")
        drawn(page)
        yield page
    assert faults == []


def drawn(page):
    page.wait_for_selector("main:not([aria-busy]) > :not(noscript)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        drawn(page)


def click(page, label):
    page.get_by_role("button", name=label, exact=True).last.click()
    drawn(page)


def enter(page, text):
    page.keyboard.type(text)
    press(page, "Enter")


def go(page, view):
    old = page.query_selector("main > *")
    page.evaluate("(view) => { location.hash = `#/${view}`; }", view)
    old.wait_for_element_state("hidden")
    drawn(page)


def says(page, text):
    expect(page.locator("#message")).to_contain_text(text)


def shown(page, selector):
    return [int(face.get_attribute("data-face")) for face in page.locator(f"{selector} [data-face]").all()]
