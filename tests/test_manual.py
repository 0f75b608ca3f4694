"""The manual leads nowhere that is missing, leaves out no page, and lists today's commands."""

import re
from pathlib import Path

from tests import client_keywords, command_reference

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    assert not [
        f"{page.name}: {file.name}#{anchor}"
        for page in (README, *PAGES)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_the_readme_leads_to_every_page():
    assert not {page.resolve() for page in PAGES} - {file for file, _ in links(README)}


def test_what_is_written_from_the_declarations_is_not_stale():
    assert client_keywords.MODULE.read_text() == client_keywords.source()
    assert command_reference.PAGE.read_text() == command_reference.reference(), (
        "Run: python -m tests.command_reference"
    )
