"""A presentation's visible slides, and the speaker's notes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pptx

from .office import Element, Package, attribute, child, drawn_text, name_of, parse
from .passages import Block, Passage, Table, at_place


def read_pptx(path: Path) -> Iterator[Passage]:
    with Package(path), path.open("rb") as file:
        slides: Any = pptx.Presentation(file).slides
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        yield from at_place(f"slide {number}", _blocks(slide.shapes.element, slide.part))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder):
            yield from at_place(f"slide {number}, notes", [drawn_text(notes.element)])


def _blocks(group: Element, part: Any) -> Iterator[Block]:
    """The title, and then the rest in PowerPoint's reading order."""
    for shape in sorted(group, key=lambda shape: not _is_title(shape)):
        if attribute(shape.find("*/{*}cNvPr"), "hidden") in ("1", "true"):
            continue
        if name_of(shape) == "grpSp":
            yield from _blocks(shape, part)
        elif name_of(shape) == "AlternateContent":
            yield from _blocks(shape[0], part)
        elif (table := shape.find(".//{*}tbl")) is not None:
            yield _table(table)
        elif (diagram := shape.find(".//{*}relIds")) is not None:
            yield drawn_text(parse(part.related_part(attribute(diagram, "dm")).blob))
        elif (chart := shape.find(".//{*}chart")) is not None:
            yield from _chart(parse(part.related_part(attribute(chart, "id")).blob))
        elif text := drawn_text(shape):
            yield text


def _is_title(shape: Element) -> bool:
    return attribute(child(shape, "nvSpPr", "nvPr", "ph"), "type") in ("title", "ctrTitle")


def _table(table: Element) -> Table:
    """A merged cell is repeated in each place that it covers."""
    rows: list[list[str]] = []
    for row in table.iterchildren("{*}tr"):
        texts: list[str] = []
        for at, cell in enumerate(row.iterchildren("{*}tc")):
            if cell.get("hMerge") in ("1", "true"):
                texts.append(texts[-1])
            else:
                is_merged = cell.get("vMerge") in ("1", "true")
                texts.append(rows[-1][at] if is_merged else drawn_text(cell))
        rows.append(texts)
    return Table(rows)


def _chart(chart: Element) -> Iterator[Block]:
    """Its titles, and a row for each series under the categories."""

    def points(series: Element, name: str) -> dict[str, str]:
        found = series.iterfind(f"{{*}}{name}//{{*}}pt")
        return {point.get("idx", ""): point.findtext("{*}v", "") for point in found}

    yield drawn_text(chart)
    series = list(chart.iter("{*}ser"))
    categories = {at: name for each in series for at, name in points(each, "cat").items()}
    rows = [["", *categories.values()]]
    for each in series:
        values = points(each, "val")
        rows.append(
            [*(points(each, "tx").values() or [""]), *(values.get(at, "") for at in categories)]
        )
    yield Table(rows)
