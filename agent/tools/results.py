"""What a tool returns, as the text that a model reads.

Arrays and tables are known by their methods, so that none of their libraries is imported.
"""

import math
from collections.abc import MappingView
from typing import Any, cast

from pydantic_core import to_json

MAX_RESULT_CHARS = 20_000


def as_text(result: object) -> str:
    if not isinstance(result, str):
        result = to_json(_plain(result), fallback=_converted, inf_nan_mode="strings").decode()
    return shorten(result)


def shorten(text: str) -> str:
    if (over := len(text) - MAX_RESULT_CHARS) > 100:
        text = f"{text[:MAX_RESULT_CHARS]}\n[truncated: {over:,} more characters were cut]"
    return text.encode(errors="replace").decode()


def _plain(value: object) -> object:
    """Missing values become null. Left alone, pandas' NaT would pass for a date."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in cast(dict[object, object], value).items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in cast(list[object], value)]
    if isinstance(value, float) and math.isnan(value):
        return None
    return None if type(value).__name__ in ("NaTType", "NAType") else value


def _converted(value: Any) -> object:
    """For whatever JSON has no form for. Its `str` is the last resort: that leaves rows out."""
    kind: object = value.__class__
    if hasattr(kind, "iloc"):
        return _plain(_frame(value) if value.ndim == 2 else _series(value))
    if hasattr(kind, "dtype") and hasattr(kind, "tolist"):
        return _plain(_array(value))
    for method in ("to_dicts", "to_pylist", "to_list", "tolist"):
        if hasattr(kind, method):
            return _plain(getattr(value, method)())
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # Such as a database's row.
        return _plain(dict(value))
    return _plain([*cast(Any, value)]) if isinstance(value, MappingView) else str(value)


def _array(array: Any) -> Any:
    dtype = str(array.dtype)
    if dtype in ("float16", "float32"):  # Or 0.1 would read 0.10000000149011612.
        return array.astype(str).astype(float).tolist()
    if dtype.startswith(("datetime64", "timedelta64")) and hasattr(array, "flat"):
        # numpy would give a bare count of nanoseconds.
        return array.astype(str).tolist()
    return array.tolist()


def _series(series: Any) -> object:
    if not _is_labelled(series):
        return _array(series)
    pairs = [*zip(map(_label, series.index), _array(series), strict=True)]
    return by_label if len(by_label := dict(pairs)) == len(pairs) else pairs


def _frame(frame: Any) -> object:
    if _is_labelled(frame):
        frame = frame.reset_index(allow_duplicates=True)
    names = [_label(name) for name in frame.columns]
    rows = zip(*(_array(column) for _, column in frame.items()), strict=True)
    if len(set(names)) < len(names):
        return [names, *rows]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _is_labelled(table: Any) -> bool:
    """Whether its index says more than 0, 1, 2…"""
    return any(table.index.names) or [*table.index] != [*range(len(table))]


def _label(label: Any) -> str:
    levels = cast(tuple[object, ...], label) if isinstance(label, tuple) else [label]
    return " ".join(map(str, levels)).strip()
