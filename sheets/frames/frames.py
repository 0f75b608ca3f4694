"""A pandas, polars or Arrow frame as JSON rows, and the same frame with columns added."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from typing import Any, cast

import narwhals as nw
from narwhals.exceptions import DuplicateError

from ..cells import Json, spaced
from ..limits import SheetError

ROWS_AT_ONCE = 10_000


def is_frame(given: object) -> bool:
    return isinstance(_wrapped(given), nw.DataFrame)


def json_rows(native: Any) -> Iterator[dict[str, Json]]:
    """Of a frame, or of a list of mappings."""
    if not is_frame(native):
        yield from ({str(name): _as_json(value) for name, value in row.items()} for row in native)
        return
    frame = _wrapped(native)
    names = [str(name) for name in frame.columns]
    for start in range(0, len(frame), ROWS_AT_ONCE):
        part = frame[start : start + ROWS_AT_ONCE]
        columns = [
            zip(c.to_list(), c.is_null().to_list(), strict=True) for c in part.iter_columns()
        ]
        for row in zip(*columns, strict=True):
            values = (None if is_null else _as_json(value) for value, is_null in row)
            yield dict(zip(names, values, strict=True))


def json_line(row: Mapping[str, Json]) -> bytes:
    return spaced(row).encode(errors="backslashreplace") + b"\n"


def with_columns(native: Any, columns: Mapping[str, Sequence[Json]]) -> Any:
    """By position, so a pandas index is kept whatever it is."""
    frame = _wrapped(native)
    added = [_series(name, values, frame.implementation) for name, values in columns.items()]
    if frame.implementation.is_pandas_like():
        return native.assign(**{each.name: each.to_native().array for each in added})
    return frame.with_columns(*added).to_native()


def new_frame(columns: Mapping[str, Sequence[Json]], library: str) -> Any:
    backend: Any = nw.Implementation.from_backend(cast(Any, library))
    series = {name: _series(name, values, backend) for name, values in columns.items()}
    return nw.from_dict(series, backend=backend).to_native()


def _wrapped(native: Any) -> Any:
    try:
        return nw.from_native(native, eager_only=True, pass_through=True)
    except DuplicateError:
        raise SheetError("The frame has two columns of one name.\nRename one.") from None


def _series(name: str, values: Sequence[Json], backend: Any) -> Any:
    """Of one type. Values that have none in common become JSON text."""
    kinds = {type(value) for value in values if value is not None}
    if backend.is_pandas_like():
        pandas = backend.to_native_namespace()
        # Left to itself, pandas would turn whole numbers with a gap among them into floats.
        nullable = "Int64" if kinds == {int} else "boolean" if kinds == {bool} else None
        dtype = nullable if None in values else None
        return nw.from_native(pandas.Series(values, name=name, dtype=dtype), series_only=True)
    if kinds == {int, float}:
        values = [value if value is None else float(cast(float, value)) for value in values]
    try:
        return nw.new_series(name, values, None if kinds else nw.String(), backend=backend)
    except (TypeError, ValueError, OverflowError):
        texts = [v if v is None or isinstance(v, str) else spaced(v) for v in values]
        return nw.new_series(name, texts, nw.String(), backend=backend)


def _as_json(value: Any) -> Json:
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if value is None or isinstance(value, str | int):
        return value
    return json.loads(
        json.dumps(value, default=_simpler, skipkeys=True), parse_constant=lambda _: None
    )


def _simpler(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return f"[{len(value):,} bytes]"
    return value.tolist() if hasattr(value, "tolist") else str(value)
