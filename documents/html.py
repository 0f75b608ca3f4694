"""A web page as a visitor sees it, though no script is run."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..office.marks import Look, marked
from .css import Seen, Styles, is_left_out, seen_in
from .equations import apart_from, from_mathml
from .passages import Block, Heading, Passage, Table, Unreadable, under_headings

MAX_CELLS = 10_000_000

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "td", "th", "pre", "blockquote", "caption"),
    *("section", "article", "header", "footer", "aside", "main", "address", "center", "summary"),
    *("figcaption", "legend", "fieldset", "textarea", "text"),
}
_FIELDS = ("input", "select")
_NO_ENTRIES = ("hidden", "password", "submit", "reset", "button", "image", "file")

_LEADS_ON = re.compile("[:\uff1a]|[^\\W\\d]")

_Text = tuple[LexborNode | None, str, Look]
"""A node that text stands for. None is the edge of a block."""


def read_html(path: Path) -> Iterator[Passage]:
    return passages_of(LexborHTMLParser(path.read_bytes(), encoding=True), path.resolve().parent)


def passages_of(page: LexborHTMLParser, folder: Path | None) -> Iterator[Passage]:
    """The page is changed. Its style sheets are looked for in `folder`."""
    _show(page, folder)
    blocks: list[Block | Heading] = []
    pieces: list[str] = []
    for node in page.body.traverse(include_text=True) if page.body else ():
        if node.tag in _HEADINGS:
            blocks += ["".join(pieces), Heading(int(node.tag[1]), node.text())]
        elif node.tag == "table" and not _lays_out_the_page(node):
            blocks += ["".join(pieces), *(n.text() for n in node.css("caption")), _table(node)]
        else:
            pieces.append(re.sub(r"[ \t]+", " ", node.text_content or ""))
            continue
        pieces = []
        node.inner_html = ""  # Or the walk would meet its words again, as text.
    return under_headings([*blocks, "".join(pieces)])


def text_of(html: str) -> str:
    _show(page := LexborHTMLParser(html), None)
    return page.body.text() if page.body else ""


def _show(page: LexborHTMLParser, folder: Path | None) -> None:
    """Changes the page so that its text is what is seen, with marks, and a line for each block."""
    styles = Styles(page, folder)
    unseen = page.css("nav, a.headerlink, dialog:not([open]), .katex-html")
    left_out = {node.mem_id for node in unseen}
    texts: list[_Text] = []
    blocks: list[LexborNode] = []
    gone: list[LexborNode] = []
    # A loop and not a recursion, since tags that are never closed nest without end.
    waiting: list[tuple[LexborNode | None, Seen, bool]] = [(page.root, styles.paper, False)]
    while waiting:
        node, seen, is_a_block = waiting.pop()
        if node is None:
            texts.append((None, "", Look()))
        elif node.is_text_node:
            text = node.text_content or ""
            texts.append((node, text if seen.is_legible or text.isspace() else " ", seen.look))
        elif node.is_element_node:
            tag, style = node.tag or "", styles.of(node)
            if node.mem_id in left_out or is_left_out(tag, style):
                gone.append(node)
                continue
            seen, display = seen_in(seen, tag, style), style.get("display", "")
            if is_a_block or tag in _BLOCKS or display in ("block", "flex", "grid", "table-cell"):
                blocks.append(node)
                texts.append((None, "", Look()))
                waiting.append((None, seen, False))
            if tag == "math" or tag in _FIELDS:
                before = texts[-1][1] if texts else ""
                text = apart_from(before, from_mathml(node)) if tag == "math" else _entry(node)
                texts.append((node, text * seen.is_legible, seen.look))
            else:
                inner = [*node.iter(include_text=True)]
                parts_them = display.endswith(("flex", "grid"))
                waiting += ((each, seen, parts_them) for each in reversed(inner))
    for node in blocks:
        # A blank line would end a sentence, which a mere break does not.
        if node.tag != "br":
            node.insert_before("\n")
        if node.tag != "br" or not re.match(
            r"[ \t]*\n", (node.next and node.next.text_content) or ""
        ):
            node.insert_after("\n")
    _write(texts)
    for node in gone:
        node.decompose()
    _mark_items(page, styles)


def _write(texts: list[_Text]) -> None:
    """Neighbours share a mark, so the first of them takes the text of all."""
    for is_plain, group in groupby(texts, lambda each: not any(each[2])):
        nodes = [(node, text, look) for node, text, look in group if node]
        if not is_plain:
            whole = marked((re.sub(r"[^\S\n]+", " ", text), look) for _, text, look in nodes)
            nodes = [(node, whole * (not at), look) for at, (node, _, look) in enumerate(nodes)]
        for node, text, _ in nodes:
            if text != node.text_content:
                node.replace_with(text)


def _mark_items(page: LexborHTMLParser, styles: Styles) -> None:
    """A list may finish a sentence, which a quotation of one item must show."""
    for items in page.css("ul, ol"):
        if items.tag == "ol" and _counts_plainly(items, styles):
            _number(items)
            continue
        before = items.prev
        while before and not before.text().strip():
            before = before.prev
        if before and before.tag not in _HEADINGS and _LEADS_ON.match(before.text().rstrip()[-1:]):
            for item in [each for each in items.iter() if each.tag == "li"]:
                item.insert_before("- ")


def _counts_plainly(items: LexborNode, styles: Styles) -> bool:
    """No number is better than a wrong one."""
    given = items.attributes
    nodes = items, *(each for each in items.iter() if each.tag == "li")
    is_styled = any(name.startswith("list-style") for each in nodes for name in styles.of(each))
    return given.get("type", "1") == "1" and "reversed" not in given and not is_styled


def _number(items: LexborNode) -> None:
    number, given = 0, items.attributes.get("start")
    for item in [each for each in items.iter() if each.tag == "li"]:
        given = item.attributes.get("value") or given or ""
        number, given = int(given) if re.fullmatch("[0-9]{1,9}", given) else number + 1, None
        item.insert_before(f"{number}. ")


def _entry(field: LexborNode) -> str:
    """What a form's field holds."""
    given = field.attributes
    if field.tag == "select":
        chosen = field.css("option[selected]") or field.css("option")[: "multiple" not in given]
        return f" {', '.join(each.text().strip() for each in chosen)} "
    if (kind := (given.get("type") or "").lower()) in ("checkbox", "radio"):
        return " ☒ " if "checked" in given else " ☐ "
    return f" {value} " if (value := given.get("value")) and kind not in _NO_ENTRIES else ""


def _lays_out_the_page(table: LexborNode) -> bool:
    return any(part.css_first(",".join(("table", *_HEADINGS))) for part in table.iter())


def _table(table: LexborNode) -> Table:
    """A merged cell is repeated in each place that it covers, unless it is the whole row."""

    def span(cell: LexborNode, name: str) -> int:
        value = cell.attributes.get(name) or ""
        return max(1, int(value)) if re.fullmatch(r"[0-9]{1,2}", value) else 1

    found = table.css("tr")
    rows: list[dict[int, str]] = [{} for _ in found]
    widest = 0
    for number, row in enumerate(found):
        column, cells = 0, row.css("td, th")
        for cell in cells:
            while column in rows[number]:
                column += 1
            columns = range(column, column + (span(cell, "colspan") if cells[1:] or column else 1))
            text, widest = cell.text(), max(widest, columns.stop)
            if widest * len(rows) > MAX_CELLS:
                raise Unreadable(f"a table has over {MAX_CELLS:,} cells: split it")
            for covered in rows[number : number + span(cell, "rowspan")]:
                covered.update(dict.fromkeys(columns, text))
    return Table([[row.get(at, "") for at in range(max(row, default=0) + 1)] for row in rows])
