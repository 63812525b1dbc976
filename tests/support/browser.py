"""A real browser. With SCREENSHOTS naming a folder, each page that is looked at is saved there."""

import getpass
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from support.needs import program

MARKUP = "<img src=x onerror=alert(1)>\"'&"
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_CACHING = "--enable-features=BackForwardCache,CacheControlNoStoreEnterBackForwardCache"

expect.set_options(timeout=90_000)


@contextmanager
def opened_page(base_url=None, *, cached=False):
    """It fails on a script's error, a breach of the page's policy, an alert, or a request to another machine."""
    # One at a time, as a small machine has no room for more.
    with (
        FileLock(Path(tempfile.gettempdir(), f"doubleloop-browser-{getpass.getuser()}")),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=program("chromium"),
            args=_QUIET + [_CACHING] * cached,
            ignore_default_args=["--disable-back-forward-cache"] * cached,
        )
        page, trouble = browser.new_page(base_url=base_url and str(base_url), ignore_https_errors=True), []
        page.set_default_timeout(90_000)

        def note(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                trouble.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda asked: asked.accept() if asked.type == "confirm" else trouble.append(asked.message))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or trouble.append(sent.url))
        page.cached = cached
        yield page
        assert trouble == []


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
    return page.locator(f'[data-kind][data-path="{path}"]').first


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_text()


def verdict(page):
    expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
    page.wait_for_load_state("domcontentloaded")


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
