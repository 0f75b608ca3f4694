"""Writing JSON and JSON Lines. Both have one object a line."""

import json
from collections.abc import Sequence
from typing import BinaryIO

from ..cells import ABSENT, Cell, Json, is_blank, spaced, value_of
from ..layout import Format, Layout


class JsonSink:
    def __init__(
        self, file: BinaryIO, format: Format, layout: Layout, added: Sequence[str]
    ) -> None:
        self._file = file
        self._is_list = format == "json"
        self._is_first = True
        self._names = [*layout.columns, *added]
        self._keys = keys_for(self._names)

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        record = {
            key: value_of(cell)
            for key, name, cell in zip(self._keys, self._names, own + added, strict=True)
            if cell != ABSENT and (name or not is_blank(cell))
        }
        if self._is_list:
            text = ("[\n" if self._is_first else ",\n") + _valid(record)
        else:
            text = _valid(record) + "\n"
        self._is_first = False
        self._file.write(text.encode(errors="backslashreplace"))

    def close(self) -> None:
        if self._is_list:
            self._file.write(b"[]\n" if self._is_first else b"\n]\n")


def _valid(record: dict[str, Json]) -> str:
    """JSON has no NaN, which becomes null, and no infinity, which becomes text."""
    text = spaced(record)
    if "NaN" in text or "Infinity" in text:
        return spaced(json.loads(text, parse_constant=lambda w: None if w == "NaN" else w))
    return text


def keys_for(names: Sequence[str]) -> list[str]:
    """A key for each column. One with a blank or repeated name is told apart by its position."""
    keys: list[str] = []
    for position, name in enumerate(names, 1):
        key = name
        if not name or name in keys:
            key = f"{name or 'column'}_{position}"
            while key in names or key in keys:
                key += "_"
        keys.append(key)
    return keys
