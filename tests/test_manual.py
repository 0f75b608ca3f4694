"""The manual leads nowhere that is missing, and leaves out no page, command or option."""

import re
from pathlib import Path

import typer.main

from askq.cli.main import app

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


def test_every_command_and_option_is_listed():
    commands = typer.main.get_command(app).commands
    flags = {flag for each in commands.values() for param in each.params for flag in param.opts}
    listed = (ROOT / "docs/commands.md").read_text()
    assert not commands.keys() - {*re.findall(r"`(\w+)", listed)}
    options = {flag for flag in flags if flag.startswith("--")} | {"--help", "--version"}
    assert options == {*re.findall(r"--\w[\w-]*", listed)}
