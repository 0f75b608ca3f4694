"""The page, in headless Chromium. With SCREENSHOTS=FOLDER, pictures are kept there."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def window():
    """One for all tests, since Chromium spends more on a window than on most of them."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu"])
        # With no GPU, a pulsing dot costs more than all else in its test.
        size = {"width": 1200, "height": 900}
        window = browser.new_context(viewport=size, reduced_motion="reduce")
        window.new_page()  # Or it would close with each test's tab.
        yield window


@pytest.fixture
def visit(window):
    """Signs in. The page may throw no error, open no alert, and load nothing from elsewhere."""
    troubles, page = [], window.new_page()
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))

    def visit(service):
        page.on("request", lambda r: r.url.startswith(service.url) or troubles.append(r.url))
        page.goto(service.link)
        expect(page.get_by_text("No batches yet")).to_be_visible()
        return page

    yield visit
    page.close()
    window.clear_cookies()
    assert troubles == []


@pytest.fixture
def page(service, visit):
    return visit(service)
