"""How passages are shown to a model, and how they are read back from a run's log."""

import re
from collections.abc import Iterable, Sequence

from ...documents.formats import READERS
from ...documents.passages import Found, Passage
from ..steps import ToolResult

SEARCH, READ = "search_documents", "read_document"

_LABEL = r"\[(.+)\] passage (\d{1,10})"
# A row's own file may be plain text under any name, and then has no places.
_SOURCE = re.compile(rf"(?i)(.*?(?:{'|'.join(map(re.escape, READERS))})|.*)(?:, (.*))?")
_READ_ENDING = re.compile(r"\n\n\((?:Continues at start=\d+|The end)\.\)\Z")


def show(found: Iterable[Found]) -> str:
    return "\n\n".join(f"[{f.source}] passage {f.number}\n{as_shown(f.text)}" for f in found)


def passages_in(file: str, shown: str) -> list[Passage]:
    """Undoes `show`, for one whole file."""
    label = rf"\n\n\[{re.escape(file)}(?:, (.+))?\] passage \d+\n"
    # Starting with plain text makes it quick enough not to hold up a worker's other threads.
    _, *parts = re.split(label, f"\n\n{shown}")
    return [Passage(place or "", text) for place, text in zip(parts[::2], parts[1::2], strict=True)]


def show_reading(found: Sequence[Found], limit: int) -> str:
    rest = f"Continues at start={found[limit].number}." if found[limit:] else "The end."
    return f"{show(found[:limit])}\n\n({rest})"


def as_shown(text: str) -> str:
    """A line of a document that looks like a label is indented, and so is none."""
    return re.sub(rf"(?m)^(?={_LABEL}$)", " ", text)


def shown_passages(result: ToolResult) -> list[Found]:
    """None for a call that failed, or for another tool's."""
    if result.failed or result.name not in (SEARCH, READ):
        return []
    content = _READ_ENDING.sub("", result.content) if result.name == READ else result.content
    # Older logs indent nothing. There, only `sources` tells a label from a document's text.
    labels = [
        (label, source)
        for label in re.finditer(rf"(?:\A|\n\n){_LABEL}(?=\n)", content)
        if label[1] in result.sources and (source := _SOURCE.fullmatch(label[1]))
    ]
    ends = [*(label.start() for label, _ in labels), len(content)][1:]
    return [
        Found(source[1], int(label[2]), source[2] or "", content[label.end() + 1 : end])
        for (label, source), end in zip(labels, ends, strict=True)
    ]
