"""Chromium for tests. Fixtures: `page`, and `new_page` for a second person or another screen."""

import os
from pathlib import Path
from unittest import mock

import pytest

from tests.support.programs import require

DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}
_LOOKS = {"light": (DESKTOP, "light"), "dark": (DESKTOP, "dark"), "phone": (PHONE, "light")}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = require("chromium", "chromium-browser", "google-chrome", install="chromium")
    expect.set_options(timeout=30_000)
    # Playwright keeps an event loop in this thread, which Django would mistake for async code.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. A script error, or anything that the CSP blocks, fails the test."""
    contexts, faults = [], []

    def open_page(viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


def sign_in(page, url: str, account) -> None:
    """Open `url`, which asks who we are, and come back to it."""
    page.goto(url)
    page.get_by_label("Email").fill(account.email)
    page.get_by_label("Password").fill(account.password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("navigation", name="Main").wait_for()


def check_page(page, name: str) -> None:
    """In light, in dark and at 390 px: no axe-core violation and no sideways scrolling.

    With SCREENSHOTS set to a folder, it also saves `name`-light.png, -dark.png and -phone.png there.
    """
    from axe_playwright_python.sync_playwright import Axe

    original = page.viewport_size
    for look, (viewport, scheme) in _LOOKS.items():
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{look}.png", full_page=True, caret="initial")
        results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert results.violations_count == 0, f"{name}, {look}:\n{results.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], f"{name} overflows: {look}"
    page.set_viewport_size(original)
    page.emulate_media(color_scheme="light")
