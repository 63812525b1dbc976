"""A real browser: Chromium, or Firefox with TEST_BROWSER=firefox.

With SCREENSHOTS naming a folder, each page that is looked at is saved there.
"""

import getpass
import json
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from support.needs import program
from support.servers import eventually

MARKUP = "<img src=x onerror=alert(1)>\"'&"
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_CACHING = "--enable-features=BackForwardCache,CacheControlNoStoreEnterBackForwardCache"
# The same engine, without the windows that cost the whole browser seconds in each test.
_SHELL = "chromium-headless-shell"
# Playwright adds the style `body {}` for a screenshot, which Firefox reports by this hash as a breach of the policy.
_SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="
IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"

expect.set_options(timeout=90_000)


class Chromium:
    """One browser for many tests, each of which gets its own cookies and history."""

    def __init__(self, playwright):
        self._playwright = playwright
        self._browser = None
        self._cached = False

    def _launched(self, cached):
        if self._browser and cached != self._cached:
            self._browser.close()
            self._browser = None
        if not self._browser:
            self._cached = cached
            shell = None if cached else shutil.which(_SHELL)
            self._browser = self._playwright.chromium.launch(
                executable_path=shell or program("chromium"),
                args=[*_QUIET, _CACHING] if cached else _QUIET,
                ignore_default_args=["--disable-back-forward-cache"] if cached else [],
            )
        return self._browser

    @contextmanager
    def page(self, base_url=None, *, cached=False):
        """A page that fails on a script's error, a breach of its policy, an alert, or a request to another machine.

        If it is `cached`, it is in the whole browser, with the back/forward cache on, which Playwright turns off.
        """
        context = self._launched(cached).new_context(base_url=base_url and str(base_url), ignore_https_errors=True)
        context.set_default_timeout(90_000)
        trouble = []

        def note(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                trouble.append(message.text)

        context.on("console", note)
        context.on("weberror", lambda raised: trouble.append(raised.error))
        context.on("dialog", lambda asked: asked.accept() if asked.type == "confirm" else trouble.append(asked.message))
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or trouble.append(sent.url))
        with context:
            page = context.new_page()
            page.cached = cached
            yield page
        assert [each for each in trouble if _SCREENSHOT_STYLE not in str(each)] == []


@cache
def _firefox_downloads():
    return tempfile.TemporaryDirectory(prefix="doubleloop-downloads-")


class Firefox(Chromium):
    """A stock Firefox in its place, driven over WebDriver BiDi."""

    def _launched(self, cached):
        if not self._browser:
            path = shutil.which("firefox") or program("firefox-esr")
            self._browser = self._playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, downloads_path=_firefox_downloads().name
            )
        return self._browser


@contextmanager
def opened_chromium():
    """One at a time, as a small machine has no room for more."""
    with (
        FileLock(Path(tempfile.gettempdir(), f"doubleloop-browser-{getpass.getuser()}")),
        sync_playwright() as playwright,
    ):
        yield Firefox(playwright) if IN_FIREFOX else Chromium(playwright)


def look(page, name):
    """The page fits a phone and a desk, and shows all its pictures."""
    page.wait_for_load_state()
    assert page.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.src)") == []
    for width, scheme in ((390, "dark"), (1200, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)


def press(page, name):
    page.wait_for_load_state("domcontentloaded")  # Until then, the page's scripts have not run.
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state("domcontentloaded")


def field(page, path):
    """The control that is in use for this part of the request."""
    prefix, rest = re.fullmatch(r"(/(?:datasets|methods)/\d+)?(.*)", path).groups()
    within = page.locator(f'[data-prefix="{prefix}"]') if prefix else page
    return within.locator(f'label:not([hidden]) > [data-kind][data-path="{rest}"]').first


def spec_of(page):
    return json.loads(page.locator("#json").input_value())


def _saved_by_firefox(link):
    """Playwright is not told of a file that a page's script made, so this watches the folder."""
    folder = Path(_firefox_downloads().name)
    before = set(folder.iterdir())
    link.click()
    return eventually(
        lambda: next(
            (new for new in set(folder.iterdir()) - before if new.suffix != ".part" and new.stat().st_size), None
        )
    )


def downloaded_file(page, link):
    if IN_FIREFOX and link.get_attribute("href").startswith("blob:"):
        return _saved_by_firefox(link)
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path())


def downloaded(page, link):
    return downloaded_file(page, link).read_text()


def verdict(page):
    expect(page.get_by_role("heading", name="Answer", exact=True)).to_be_visible()
    page.wait_for_load_state("domcontentloaded")


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
