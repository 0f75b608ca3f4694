"""What a person does on the page."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.stack import until


def look(page, name):
    """In light and dark, and on a phone. Nothing may stick out, and no flag may be named."""
    assert not re.search(r"(?<!\S)--[a-z]", page.locator("body").inner_text())
    before = page.viewport_size
    for scheme, width in [("dark", 375), ("light", 1200)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
    page.set_viewport_size(before)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).last


def press(page, name):
    button(page, name).click()


def tab_to(page, target):
    """By the keyboard alone."""
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def type_in(page, *texts):
    """One in each box, from the one that has the focus on, and then Ctrl+Enter."""
    for number, text in enumerate(texts):
        if number:
            page.keyboard.press("Tab")
        page.keyboard.type(text)
    page.keyboard.press("Control+Enter")


@contextmanager
def held_back(page, url, key):
    """The request that the key makes stays on its way until the block has ended."""
    held = []
    page.route(url, lambda route: held.append(route), times=1)
    page.keyboard.press(key)
    until(lambda: page.evaluate("0") or held)
    yield
    held[0].continue_()


def box(page, label):
    return page.get_by_label(label, exact=True).last


def expect_error(page, label, text):
    """At that box, which has been brought into sight."""
    expect(box(page, label)).to_have_accessible_description(re.compile(re.escape(text)))
    expect(box(page, label)).to_have_attribute("aria-invalid", "true")
    expect(box(page, label)).to_be_visible()


def choose(page, name, content):
    page.goto(f"{page.url.partition('#')[0]}#/upload")
    content = content if isinstance(content, bytes) else content.encode()
    box(page, "File").set_input_files({"name": name, "mimeType": "", "buffer": content})


def show(page, record, query=""):
    kind = "runs" if "row" in record else "batches"
    page.goto(f"{page.url.partition('#')[0]}#/{kind}/{record['id']}{query}")


def rows(page):
    return page.locator("table.rows tbody")


def expect_status(page, status):
    expect(page.locator(".title .badge")).to_have_text(status)
