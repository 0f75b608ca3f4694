"""From a value to a cell's XML."""

import re
from xml.sax.saxutils import escape

from ..cells import Cell, fitted, is_exact, text_of, value_of

# What XML cannot hold or would change, and what would be read as the escape for such a thing.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def cell_xml(place: str, cell: Cell) -> str:
    """Text is written inline: it can be no formula, and the shared strings stay as they are."""
    value = value_of(cell)
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{value:d}</v></c>'
    if is_exact(value):
        return f'<c r="{place}"><v>{value}</v></c>'
    if not (text := text_of(cell)):
        return f'<c r="{place}"/>'
    text = escape(_UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", fitted(text)))
    return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
