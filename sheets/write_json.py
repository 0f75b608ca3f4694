"""Writing JSON and JSON Lines. Both have one object a line."""

from collections.abc import Sequence
from typing import BinaryIO

from .cells import ABSENT, Cell, is_blank, spaced, value_of
from .layout import Format, Layout


class JsonSink:
    def __init__(
        self, file: BinaryIO, format: Format, layout: Layout, added: Sequence[str]
    ) -> None:
        self._file = file
        self._is_list = format == "json"
        self._is_first = True
        self._names = [*layout.columns, *added]
        self._keys = _keys(self._names)

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        record = {
            key: value_of(cell)
            for key, name, cell in zip(self._keys, self._names, own + added, strict=True)
            if cell != ABSENT and (name or not is_blank(cell))
        }
        if self._is_list:
            text = ("[\n" if self._is_first else ",\n") + spaced(record)
        else:
            text = spaced(record) + "\n"
        self._is_first = False
        self._file.write(text.encode(errors="backslashreplace"))

    def close(self) -> None:
        if self._is_list:
            self._file.write(b"[]\n" if self._is_first else b"\n]\n")


def _keys(names: Sequence[str]) -> list[str]:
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
