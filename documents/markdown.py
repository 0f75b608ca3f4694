"""Markdown is kept as its source, which a model reads well.

Only long tables are changed, and the HTML that hides, raises, lowers or strikes text.
"""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

from markdown_it import MarkdownIt

from .html import text_of
from .passages import MAX_PASSAGE_CHARS, Block, Heading, Passage, Table, encoding_of, under_headings

_HOLDS_HTML = {"sup", "sub", "math", "script", "style", "template"}
_HOLDS_MARKDOWN = {"s", "strike", "del"}
_STYLED = re.compile(r"(?i)\s(?:hidden\b|(?:style|class|id|color)\s*=)")
_CODE = r"(?<!`)(?P<ticks>`+)(?!`)(?:[^\n]|\n(?!\s*\n)){1,1000}?(?<!`)(?P=ticks)(?!`)|\\."
_COMMENT = r"<!--(?:(?!<!--)[\s\S])*?-->|^\[[^]\n]*\]: *(?:#|<>) +[(\"'].*"
_TAG = r"<(?P<closes>/?)(?P<name>[A-Za-z][\w-]*)(?P<attributes>\s[^<>]*)?>"
_MARKUP = re.compile(rf"(?m){_CODE}|(?P<comment>{_COMMENT})|{_TAG}")


def read_markdown(path: Path) -> Iterator[Passage]:
    parser = MarkdownIt().enable("table").disable("inline")
    source = path.read_text(encoding_of(path))
    tokens = parser.parse(source)
    if "<" in source or "]:" in source:
        code = [
            token.map for token in tokens if token.map and token.type in ("fence", "code_block")
        ]
        source = _as_shown(source, code)
        tokens = parser.parse(source)
    lines = source.split("\n")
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


def _as_shown(source: str, code: list[list[int]]) -> str:
    """Makes a web page of it, in which all is plain text but the elements that have a look."""
    lines = source.split("\n")
    for start, end in code:
        lines[start:end] = (" " * len(line) for line in lines[start:end])
    markup = sorted(_markup("\n".join(lines)), key=lambda each: each[0])
    if not markup:
        return source
    page, done = ["<body>"], 0
    for start, end, html in markup:
        if start >= done:
            page += escape(source[done:start]), source[start:end] if html is None else html
            done = end
    return text_of("".join([*page, escape(source[done:])]))


def _markup(prose: str) -> Iterator[tuple[int, int, str | None]]:
    """Where each piece starts and ends, and the HTML for it, or None if it is its own.

    A tag with no end is only text.
    """
    opened: dict[str, list[re.Match[str]]] = {}
    for found in _MARKUP.finditer(prose):
        name = (found["name"] or "").lower()
        if found["comment"]:
            yield *found.span(), ""
        elif name and not found["closes"]:
            opened.setdefault(name, []).append(found)
        elif opened.get(name):
            start = opened[name].pop()
            attributes = start["attributes"] or ""
            if name in _HOLDS_HTML:
                yield start.start(), found.end(), None
            elif name in _HOLDS_MARKDOWN or (name == "small" and attributes):
                yield from ((*start.span(), None), (*found.span(), None))
            elif _STYLED.search(attributes):
                # Other tags stay in the text, as they show a table's cells or a link's address.
                kept = ("", "") if name in ("span", "font") else (start[0], found[0])
                yield *start.span(), f"<font{attributes}>{escape(kept[0])}"
                yield *found.span(), f"{escape(kept[1])}</font>"
