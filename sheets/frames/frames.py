"""A pandas, polars or Arrow frame as JSON rows, and the same frame with columns added."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import narwhals as nw
from narwhals.exceptions import DuplicateError

from ...core.errors import Refusal
from ..cells import Json, spaced
from .values import as_seen, reader_for

ROWS_AT_ONCE = 1_000
_MOST_FIELDS = 100
"""Objects with more keys between them are mappings, and every row would get every key."""


def is_frame(given: object) -> bool:
    return isinstance(_wrapped(given), nw.DataFrame)


def json_rows(native: Any) -> Iterator[dict[str, Json]]:
    """Of a frame, or of a list of mappings."""
    if not is_frame(native):
        columns = defaultdict[Any, list[Any]](list)
        for row in native:
            for name, value in row.items():
                columns[name].append(value)
        readers = {name: reader_for(column) for name, column in columns.items()}
        yield from ({str(n): readers[n](value) for n, value in row.items()} for row in native)
        return
    frame = _wrapped(native)
    names = [str(name) for name in frame.columns]
    for row in zip(*map(_json_values, frame.iter_columns()), strict=True):
        yield dict(zip(names, row, strict=True))


def _json_values(column: Any) -> Iterator[Json]:
    def values() -> Iterator[Any]:
        for start in range(0, len(column), ROWS_AT_ONCE):
            part = column[start : start + ROWS_AT_ONCE]
            for value, is_null in zip(part.to_list(), part.is_null().to_list(), strict=True):
                yield None if is_null else value

    return map(reader_for(values(), column.dtype), values())


def json_line(row: dict[str, Json]) -> bytes:
    return spaced(as_seen(row)).encode(errors="backslashreplace") + b"\n"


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
        raise Refusal("The frame has two columns of one name.\nRename one.") from None


def _series(name: str, values: Sequence[Json], backend: Any) -> Any:
    """Of one type. Values that have none in common stay objects, or else become JSON text."""
    try:
        dtype = _common_type(values)
    except _NoCommonType:
        dtype = None
    if backend.is_pandas_like():
        # Left to itself, pandas would turn whole numbers with a gap among them into floats.
        nullable: dict[Any, str] = {nw.Int64(): "Int64", nw.Boolean(): "boolean"}
        kind = object if dtype is None else nullable.get(dtype) if None in values else None
        series = backend.to_native_namespace().Series(values, name=name, dtype=kind)
        return nw.from_native(series, series_only=True)
    if dtype is None:
        texts = [v if v is None or isinstance(v, str) else spaced(v) for v in values]
        return nw.new_series(name, texts, nw.String(), backend=backend)
    return nw.new_series(name, [_as_type(value, dtype) for value in values], dtype, backend=backend)


class _NoCommonType(Exception):
    pass


def _common_type(column: Sequence[Any]) -> Any:
    values = [value for value in column if value is not None]
    kinds: set[type] = {*map(type, values)}
    if kinds <= {str}:
        return nw.String()
    if kinds == {bool}:
        return nw.Boolean()
    if kinds == {int} and all(-(2**63) <= value < 2**63 for value in values):
        return nw.Int64()
    if kinds <= {int, float} and all(type(v) is float or abs(v) <= 2**53 for v in values):
        return nw.Float64()
    if kinds == {list}:
        return nw.List(_common_type([item for value in values for item in value]))
    if kinds == {dict}:
        fields = defaultdict[str, list[Any]](list)
        for value in values:
            for key, item in value.items():
                fields[key].append(item)
        if 0 < len(fields) <= max(_MOST_FIELDS, min(map(len, values))):
            return nw.Struct({key: _common_type(items) for key, items in fields.items()})
    raise _NoCommonType


def _as_type(value: Any, dtype: Any) -> Any:
    if value is None:
        return None
    if isinstance(dtype, nw.List):
        return [_as_type(item, dtype.inner) for item in value]
    if isinstance(dtype, nw.Struct):
        return {field.name: _as_type(value.get(field.name), field.dtype) for field in dtype.fields}
    return float(value) if isinstance(dtype, nw.Float64) else value
