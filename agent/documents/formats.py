"""Reads a document of any kind as passages. A kind's library is imported when it is first met."""

import csv
import re
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .passages import (
    MAX_PASSAGE_CHARS,
    Block,
    Heading,
    Passage,
    Table,
    at_place,
    by_rows,
    under_headings,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_PLACE_CHARS = 200
MAX_PASSAGES = 200_000

Reader = Callable[[Path], Iterable[Passage]]

_HTML_BLOCKS = "p,div,br,hr,li,dt,dd,tr,pre,blockquote,caption,section,article,header,footer"
_HTML_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def read_passages(path: Path, suffix: str) -> list[Passage]:
    passages: list[Passage] = []
    for place, text in READERS[suffix](path):
        passages.append(Passage(" ".join(place[-MAX_PLACE_CHARS:].split()), text))
        # A small file can repeat one long cell without end.
        if len(passages) > MAX_PASSAGES:
            raise ValueError(f"it holds over {MAX_PASSAGES:,} passages: split it")
    return passages


def _text(path: Path) -> Iterable[Passage]:
    return at_place("", [path.read_text("utf-8-sig")])


def _csv(path: Path) -> Iterable[Passage]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        unquoted = re.sub(r'"[^"]*"', "", file.read(10_000))
        first_line = unquoted.strip().partition("\n")[0]
        delimiter = max(",;\t", key=lambda each: (first_line.count(each), unquoted.count(each)))
        file.seek(0)
        yield from by_rows("", enumerate(csv.reader(file, delimiter=delimiter), 1))


def _markdown(path: Path) -> Iterable[Passage]:
    """The source is kept as it is, since a model reads it well, but for a table that is long."""
    from markdown_it import MarkdownIt

    source = path.read_text("utf-8-sig")
    lines, tokens = source.split("\n"), MarkdownIt().enable("table").disable("inline").parse(source)
    blocks: list[Block | Heading] = []
    rows: list[list[str]] = []
    done = 0
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "heading_open":
            heading = Heading(int(token.tag[1]), tokens[position + 1].content)
            blocks += ["\n".join(lines[done:start]), heading]
            done = end
        elif token.type == "table_open":
            rows = []
            if sum(map(len, lines[start:end])) > MAX_PASSAGE_CHARS // 2:
                blocks += ["\n".join(lines[done:start]), Table(rows)]
                done = end
        elif token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(tokens[position + 1].content)
    return under_headings([*blocks, "\n".join(lines[done:])])


def _html(path: Path) -> Iterable[Passage]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(path.read_bytes(), encoding=True)
    for node in page.css("script, style, template, nav, a.headerlink, del")[::-1]:
        node.decompose()
    for node in page.css(f"{_HTML_BLOCKS},td,th"):
        node.insert_before("\n")
        node.insert_after("\n")
    blocks: list[Block | Heading] = []
    pieces: list[str] = []
    for node in page.body.traverse(include_text=True) if page.body else ():
        if node.tag in _HTML_HEADINGS:
            blocks += ["".join(pieces), Heading(int(node.tag[1]), node.text())]
        elif node.tag == "table" and not _lays_out_the_page(node):
            blocks += ["".join(pieces), *(n.text() for n in node.css("caption")), _html_table(node)]
        else:
            pieces.append(re.sub(r"[ \t]+", " ", node.text_content or ""))
            continue
        pieces = []
        node.inner_html = ""  # Or the walk would meet its words again, as text.
    return under_headings([*blocks, "".join(pieces)])


def _lays_out_the_page(table: "LexborNode") -> bool:
    return any(part.css_first(",".join(("table", *_HTML_HEADINGS))) for part in table.iter())


def _html_table(table: "LexborNode") -> Table:
    """A merged cell is repeated in each place that it covers, unless it is the whole row."""

    def span(cell: "LexborNode", name: str) -> int:
        value = cell.attributes.get(name) or ""
        return max(1, int(value)) if re.fullmatch(r"[0-9]{1,2}", value) else 1

    found = table.css("tr")
    rows: list[dict[int, str]] = [{} for _ in found]
    for number, row in enumerate(found):
        column, cells = 0, row.css("td, th")
        for cell in cells:
            while column in rows[number]:
                column += 1
            columns = range(column, column + (span(cell, "colspan") if cells[1:] or column else 1))
            text = cell.text()
            for covered in rows[number : number + span(cell, "rowspan")]:
                covered.update(dict.fromkeys(columns, text))
    return Table([[row.get(at, "") for at in range(max(row, default=0) + 1)] for row in rows])


def _in_module(kind: str) -> Reader:
    return lambda path: getattr(import_module(f".{kind}", __package__), f"read_{kind}")(path)


READERS: dict[str, Reader] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".txt": _text,
    ".rst": _text,
    ".html": _html,
    ".htm": _html,
    ".csv": _csv,
    ".tsv": _csv,
    ".docx": _in_module("docx"),
    ".xlsx": _in_module("xlsx"),
    ".xlsm": _in_module("xlsx"),
    ".pptx": _in_module("pptx"),
    ".pdf": _in_module("pdf"),
}
