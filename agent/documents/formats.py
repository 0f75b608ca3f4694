"""Reads a document of any kind as passages, each with its page or headings."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

MAX_PASSAGE_CHARS = 1200
MAX_PLACE_CHARS = 200

# All that is left, or else what fits up to the end of a paragraph, sentence, line or word.
_ENDS = (r"\n\n", r"(?<=[.!?])\s", r"\n", r"\s", "")
_PASSAGE = re.compile(
    rf"(?s)\S.{{,{MAX_PASSAGE_CHARS - 1}}}\Z|"
    + "|".join(rf"\S.{{{MAX_PASSAGE_CHARS // 2},{MAX_PASSAGE_CHARS - 1}}}(?={e})" for e in _ENDS)
)
_HTML_BLOCKS = "p,div,br,hr,li,dt,dd,tr,pre,blockquote,caption,section,article,header,footer"


class Passage(NamedTuple):
    place: str
    """Such as "page 3" or "Access > Passwords". Empty in a file that has neither."""
    text: str


class _Block(NamedTuple):
    level: int
    """A heading's depth, from 1. Other text has 0."""
    text: str


def read_passages(path: Path, suffix: str) -> list[Passage]:
    return [
        Passage(place[-MAX_PLACE_CHARS:], piece.rstrip())
        for place, text in READERS[suffix](path)
        for piece in _PASSAGE.findall(re.sub(r"\n\s*\n", "\n\n", text))
    ]


def _text(path: Path) -> Iterable[Passage]:
    return [Passage("", path.read_text("utf-8-sig"))]


def _markdown(path: Path) -> Iterable[Passage]:
    """The source is kept as it is, since a model reads its tables and links well."""
    from markdown_it import MarkdownIt

    source = path.read_text("utf-8-sig")
    lines, tokens = source.split("\n"), MarkdownIt().disable("inline").parse(source)
    blocks: list[_Block] = []
    done = 0
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            blocks.append(_Block(0, "\n".join(lines[done : token.map[0]])))
            blocks.append(_Block(int(token.tag[1]), tokens[position + 1].content))
            done = token.map[1]
    return _under_headings([*blocks, _Block(0, "\n".join(lines[done:]))])


def _html(path: Path) -> Iterable[Passage]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(path.read_bytes(), encoding=True)
    for node in page.css("script, style, template, nav, a.headerlink")[::-1]:
        node.decompose()
    for node in page.css(_HTML_BLOCKS):
        node.insert_before("\n")
        node.insert_after("\n")
    for node in page.css("td + td, th + td, th + th"):
        node.insert_before(" | ")
    blocks: list[_Block] = []
    pieces: list[str] = []
    for node in page.body.traverse(include_text=True) if page.body else ():
        if node.tag in ("h1", "h2", "h3", "h4", "h5", "h6"):
            blocks += [_Block(0, "".join(pieces)), _Block(int(node.tag[1]), node.text())]
            pieces = []
            node.inner_html = ""  # Or the walk would meet its words again, as text.
        else:
            pieces.append(re.sub(r"[ \t]+", " ", node.text_content or ""))
    return _under_headings([*blocks, _Block(0, "".join(pieces))])


def _docx(path: Path) -> Iterable[Passage]:
    import docx
    from docx.table import Table

    with path.open("rb") as file:
        document = docx.Document(file)
    # Asking each paragraph for its style takes longer than all the rest.
    styles: Any = document.styles
    levels = {
        s.style_id: int(s.name[-1]) for s in styles if re.fullmatch(r"Heading \d", s.name or "")
    }

    def blocks(container: Any) -> Iterator[_Block]:
        for part in container.iter_inner_content():
            if isinstance(part, Table):
                for row in part.rows:
                    cells = (" ".join(block.text for block in blocks(cell)) for cell in row.cells)
                    yield _Block(0, " | ".join(cells))
            else:
                yield _Block(levels.get(part.paragraph_format.element.style, 0), part.text)

    return _under_headings(blocks(document))


def _pdf(path: Path) -> Iterable[Passage]:
    import pypdfium2  # pyright: ignore[reportMissingTypeStubs]

    document: Any = pypdfium2.PdfDocument(path)
    with document:
        for number, page in enumerate(document, 1):
            text = page.get_textpage().get_text_bounded()
            page.close()
            # PDFium puts \x02 where a word was hyphenated at the end of a line.
            yield Passage(f"page {number}", text.replace("\x02", "").replace("\r\n", "\n"))


def _under_headings(blocks: Iterable[_Block]) -> Iterator[Passage]:
    trail: dict[int, str] = {}
    texts: list[str] = []
    for level, text in [*blocks, _Block(1, "the end")]:
        if not text.strip():
            continue
        if not level:
            texts.append(text)
            continue
        # A heading with nothing under it is kept as text: people write whole statements so.
        if texts or level <= max(trail, default=0):
            yield Passage(" > ".join(trail.values()), "\n".join(texts) or trail[max(trail)])
        trail = {depth: title for depth, title in trail.items() if depth < level}
        trail[level], texts = " ".join(text.split()), []


READERS: dict[str, Callable[[Path], Iterable[Passage]]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".txt": _text,
    ".rst": _text,
    ".html": _html,
    ".htm": _html,
    ".docx": _docx,
    ".pdf": _pdf,
}
