"""`--dry-run`: what was found in a file, in words."""

from textwrap import indent

from ..core.words import count
from ..jobs.preview import Preview, Shown
from ..sheets import Found
from .terminal import clip


def described(preview: Preview) -> str:
    lines = [line for found in preview.found for line in _found(found, preview.name)]
    if preview.fields:
        lines.append(f"The answer's fields: {', '.join(preview.fields)}")
    lines += [*preview.notes, "", *map(_question, preview.questions), ""]
    lines += (f"Warning: {warning}\n" for warning in preview.warnings)
    asked = f"{count(preview.count, 'question')} would be asked"
    if preview.kept:
        asked = f"{count(preview.kept, 'answer')} would be kept, and {preview.left:,} asked for"
    return "\n".join([*lines, *preview.reuse, f"{asked}. None was."])


def _found(found: Found, name: str) -> list[str]:
    def column(letter: str) -> str:
        return f'{letter} "{clip(title, 40)}"' if (title := found.columns[letter]) else letter

    facts = {
        "header": f"row {found.header}" if found.header else "",
        "columns": ", ".join(map(column, found.columns)),
        "asks": ", ".join(map(column, found.asked)),
        "fills": ", ".join(f"{column(at)} with {what}" for what, at in found.targets.items()),
    }
    where = f'{name}, sheet "{found.sheet}"' if found.sheet else name
    lines = [f"  {label:8} {fact}" for label, fact in facts.items() if fact]
    return [f"{where}: {count(found.count, 'question')}", *lines]


def _question(shown: Shown) -> str:
    lines = [f"{shown.sheet}, row {shown.row}:" if shown.sheet else f"Row {shown.row}:"]
    lines.append(indent(shown.question, "  "))
    for name, choices in shown.targets.items():
        lines += [f"  ({name}: {clip(' | '.join(choices), 200)})"] if choices else []
    lines += (f"  ({name}: {clip(words, 200)})" for name, words in shown.takes.items())
    return "\n".join(lines)
