import re
import shutil
import uuid
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import Server

expect.set_options(timeout=30_000)

_KEY = "the operator's key"
_STAY_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-gpu"]


@pytest.fixture
def database_url(sqlite_url):
    """The console holds no SQL, so one database is enough."""
    return sqlite_url


class Visitor:
    """A browser without scripts, in this process."""

    def __init__(self, app):
        self.client = app.test_client()

    def get(self, path, **options):
        return self.client.get(path, buffered=True, **options)

    def token(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/").text)[1]

    def post(self, path, headers=None, **fields):
        data = {"csrf": self.token(), **fields}
        with self.client.post(path, data=data, headers=headers, buffered=True) as response:
            return response

    def sign_in(self, key):
        assert self.post("/console/sign-in", key=key).status_code == 303
        return self


@pytest.fixture
def visit():
    return lambda api: Visitor(api.app)


@pytest.fixture(scope="module")
def browser(require):
    """Not for the session: Playwright keeps an event loop running, which other tests would meet."""
    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_STAY_OFFLINE)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    server = Server(f"sqlite:///{folder}/bayesd.db", folder, api_key=_KEY)
    try:
        yield server.start()
    finally:
        server.kill()


@pytest.fixture
def model(server):
    """The name of an empty model."""
    name = uuid.uuid4().hex[:12]
    server.put(f"/models/{name}")
    return name


@pytest.fixture
def complaints():
    """What the browser objects to. A test that expects a complaint takes it out."""
    heard = []
    yield heard
    assert heard == []


@contextmanager
def _signed_in(browser, server, complaints):
    """Any script error, policy violation or alert fails the test."""

    def on_dialog(dialog):
        if dialog.type != "confirm":
            complaints.append(f"A script ran: {dialog.message}")
        dialog.accept()

    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", on_dialog)
        page.goto("/")
        page.get_by_label("API key").fill(_KEY)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        yield page
        assert page.locator("body script, img[onerror]").count() == 0


@pytest.fixture
def page(browser, server, complaints):
    with _signed_in(browser, server, complaints) as page:
        yield page


@pytest.fixture
def colleague(browser, server, complaints):
    """A second person, in a browser of their own."""
    with _signed_in(browser, server, complaints) as page:
        yield page


@pytest.fixture
def slow():
    """Adds 200 ms to each of a page's requests."""

    def delay(page):
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        unlimited = {"downloadThroughput": -1, "uploadThroughput": -1}
        session.send(
            "Network.emulateNetworkConditions", {"offline": False, "latency": 200, **unlimited}
        )

    return delay
