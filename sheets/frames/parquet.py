"""Parquet, in and out. Given the original, its columns are written back with their own types."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import accumulate
from typing import Any, BinaryIO, cast

from ...core.errors import Refusal
from ..cells import Cell, Json, Record, cell_of, text_of, value_of
from ..formats.json_files import keys_for
from ..layout import Layout
from ..limits import MAX_COLUMNS, MAX_PARQUET_BYTES, MAX_ROWS
from ..table import Table
from .frames import ROWS_AT_ONCE, json_rows, new_frame, with_columns
from .values import as_seen


def library() -> Any:
    try:
        import pyarrow.parquet  # pyright: ignore[reportMissingTypeStubs]
    except ImportError:
        raise Refusal(
            "Parquet needs an extra.\nIn askq's folder: pip install '.[parquet]'"
        ) from None
    return pyarrow.parquet


def read_parquet(file: BinaryIO, name: str) -> Table:
    table = _read(file, name)

    def records() -> Iterator[Record]:
        for index, row in enumerate(json_rows(table)):
            first, *others = map(_cell, row.values())
            wrapped = first if isinstance(first, dict) else {"v": first}
            yield index + 1, [{**wrapped, "n": index}, *others]

    return Table(Layout("parquet", tuple(table.column_names)), records(), "row")


def _cell(value: Json) -> Cell:
    seen = as_seen(value)
    return cell_of(value) if seen == value else {"v": value, "s": text_of(cell_of(seen))}


def _read(file: BinaryIO, name: str) -> Any:
    parquet = library()
    try:
        if _fits(opened := parquet.ParquetFile(file)):
            return opened.read()
    except MemoryError:
        pass
    except (ValueError, OSError, NotImplementedError) as error:
        raise Refusal(
            f"{name} is no Parquet file, or is damaged: {error}\nSave it again."
        ) from None
    raise Refusal(
        f"{name} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or"
        f" {MAX_PARQUET_BYTES:,} bytes, unpacked.\nSplit the file."
    )


def _fits(opened: Any) -> bool:
    """A file stores a repeated value once, so only unpacking it, a little at a time, can tell."""
    about = opened.metadata
    stored = [about.row_group(at).total_byte_size for at in range(about.num_row_groups)]
    if about.num_rows > MAX_ROWS or about.num_columns > MAX_COLUMNS:
        return False
    if sum(stored) > MAX_PARQUET_BYTES:
        return False
    rows = min(1 + MAX_PARQUET_BYTES // 8 // max([1, *stored]), ROWS_AT_ONCE)
    sizes = accumulate(batch.nbytes for batch in opened.iter_batches(rows, use_threads=False))
    return all(size <= MAX_PARQUET_BYTES for size in sizes)


class ParquetSink:
    def __init__(
        self, file: BinaryIO, layout: Layout, added: Sequence[str], original: bytes | None
    ) -> None:
        self._file, self._original = file, original
        names = keys_for([*layout.columns, *added])[len(layout.columns) if original else 0 :]
        self._columns: dict[str, list[Json]] = {name: [] for name in names}
        self._rows: list[int] = []
        library()

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        if self._original:
            self._rows.append(cast(dict[str, int], own[0])["n"])
        cells = added if self._original else own + added
        for column, cell in zip(self._columns.values(), cells, strict=True):
            column.append(value_of(cell))

    def close(self) -> None:
        if self._original:
            asked = _read(BytesIO(self._original), "The input").take(self._rows)
            table = with_columns(asked, self._columns)
        else:
            table = new_frame(self._columns, "pyarrow")
        whole = (
            BytesIO()
        )  # A download empties the file as it goes, which the library cannot follow.
        library().write_table(table, whole)
        self._file.write(whole.getbuffer())
