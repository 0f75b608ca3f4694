"""Writing an answer file, a row at a time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, BinaryIO, Protocol

from ..core.errors import Refusal
from .cells import Cell, Json, cell_of
from .columns import unclashed
from .formats.write_csv import CsvSink
from .formats.write_json import JsonSink
from .layout import Format, Layout, Row

if TYPE_CHECKING:
    from .workbook.filling import Filler


class _Sink(Protocol):
    def write(self, own: list[Cell], added: list[Cell]) -> None: ...
    def close(self) -> None: ...


class Writer:
    """Writes the input's columns and then the `added` ones. It leaves `file` open.

    Given the `original` workbook of a layout with targets, and the format "xlsx", it writes a
    filled copy instead. The added columns then go on a sheet of their own, if `report`.
    """

    def __init__(
        self,
        file: BinaryIO,
        format: Format,
        layout: Layout,
        added: Sequence[str],
        *,
        original: bytes | None = None,
        report: bool = True,
    ) -> None:
        self._layout = layout
        self._sink: _Sink
        self._filler: Filler | None = None
        self.added = unclashed(added, layout.columns)
        """The added columns, by the names that they have in the file."""
        match format:
            case "csv" | "tsv":
                self._sink = CsvSink(file, format, layout, self.added)
            case "json" | "jsonl":
                self._sink = JsonSink(file, format, layout, self.added)
            case "parquet":
                from .frames.parquet import ParquetSink

                self._sink = ParquetSink(file, layout, self.added, original)
            case "xlsx" if layout.targets:
                from .workbook import filling

                if original is None:
                    raise Refusal("The workbook to fill in is not at hand.\nWrite .csv or .jsonl.")
                self._filler = filling.Filler(file, original, layout, added if report else None)
            case "xlsx":
                from .workbook.write_new import XlsxSink

                answer = added.index("answer") if "answer" in added else None
                self._sink = XlsxSink(file, layout, self.added, answer)

    def write(
        self, row: Row, values: Sequence[Json], fill: Mapping[str, Json] | None = None
    ) -> None:
        """`fill` has the values of the targets. One that it lacks is left empty."""
        if self._filler:
            self._filler.write(row, values, fill or {})
        else:
            added = [cell_of(value) for _, value in zip(self.added, values, strict=True)]
            self._sink.write(self._layout.unpack(row), added)

    def close(self) -> None:
        (self._filler or self._sink).close()
