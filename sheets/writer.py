"""Writing an answer file, a row at a time."""

from collections.abc import Sequence
from typing import BinaryIO, Protocol

from .cells import Cell, Json, cell_of
from .columns import fold
from .layout import Format, Layout, Row
from .write_csv import CsvSink
from .write_json import JsonSink


class _Sink(Protocol):
    def write(self, own: list[Cell], added: list[Cell]) -> None: ...
    def close(self) -> None: ...


class Writer:
    """Writes the input's columns and then the `added` ones. It leaves `file` open."""

    def __init__(
        self, file: BinaryIO, format: Format, layout: Layout, added: Sequence[str]
    ) -> None:
        self._layout = layout
        self._sink: _Sink
        self.added = _unclashed(added, layout.columns)
        """The added columns, by the names that they have in the file."""
        match format:
            case "csv" | "tsv":
                self._sink = CsvSink(file, format, layout, self.added)
            case "json" | "jsonl":
                self._sink = JsonSink(file, format, layout, self.added)
            case "xlsx":
                from .write_xlsx import XlsxSink

                answer = added.index("answer") if "answer" in added else None
                self._sink = XlsxSink(file, layout, self.added, answer)

    def write(self, row: Row, values: Sequence[Json]) -> None:
        added = [cell_of(value) for _, value in zip(self.added, values, strict=True)]
        self._sink.write(self._layout.unpack(row), added)

    def close(self) -> None:
        self._sink.close()


def _unclashed(added: Sequence[str], columns: Sequence[str]) -> list[str]:
    taken = set(map(fold, columns))
    names: list[str] = []
    for name in added:
        while fold(name) in taken:
            name = f"askq_{name}"
        taken.add(fold(name))
        names.append(name)
    return names
