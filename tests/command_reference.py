"""Writes docs/commands.md from the commands' own --help: python -m tests.command_reference"""

from collections import defaultdict
from pathlib import Path
from textwrap import fill, wrap

import typer
import typer.main

from askq.cli.main import app_of
from tests import client_keywords

PAGE = Path(__file__).parents[1] / "docs/commands.md"
WIDTH = 110
OPENING = """\
# Commands and options

<!-- Made from --help by `python -m tests.command_reference`. Change the help, not this page. -->

`askq COMMAND --help` prints the same, and `askq --version` gives the version.

{epilog}"""


def listing(records):
    """Options and their help, in two columns."""
    indent = max(len(flags) for flags, _ in records) + 2
    lines = [
        line
        for flags, text in records
        for line in wrap(
            flags.ljust(indent) + text,
            WIDTH,
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
    ]
    return "\n".join(["```text", *lines, "```"])


def groups_of(command):
    """The help of its arguments and options, by group. Those in no group are under None."""
    groups = defaultdict(list)
    for param in command.params:
        flags, text = param.get_help_record(typer.Context(command))
        record = flags.removesuffix(" <str>"), text.removesuffix("  [required]")
        groups[getattr(param, "rich_help_panel", None)].append(record)
    return groups


def shared_groups(commands):
    """The groups that several commands have, each with the very same options."""
    found = defaultdict(list)
    for command in commands:
        for title, records in groups_of(command).items():
            found[title].append(records)
    return {
        title: first
        for title, (first, *others) in found.items()
        if title and others and all(each == first for each in others)
    }


def link(title):
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def section(command, shared, everywhere):
    groups = groups_of(command)
    own = [record for title in groups if title not in shared for record in groups[title]]
    links = [link(title) for title in groups if title in shared and title not in everywhere]
    yield f"### askq {command.name}"
    yield " ".join(command.help.split())
    if own:
        yield listing(own)
    if links:
        yield f"Shared options: {', '.join(links)}."


def reference():
    root = typer.main.get_command(app_of())
    commands = root.commands.values()
    shared = shared_groups(commands)
    everywhere = [title for title in shared if all(title in groups_of(each) for each in commands)]
    parts = [OPENING.format(epilog=fill(root.epilog, WIDTH)), "## Commands"]
    parts += [f"Every command takes the options of {link(title)}." for title in everywhere]
    for command in commands:
        parts += section(command, shared, everywhere)
    parts.append("## Shared options")
    for title, records in shared.items():
        parts += [f"### {title}", listing(records)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
    client_keywords.MODULE.write_text(client_keywords.source())
