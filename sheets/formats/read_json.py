"""Reading JSON and JSON Lines, each of which is often saved under the other's extension."""

import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeAlias

from ..cells import ABSENT, Json, cell_of
from ..columns import Wanted
from ..layout import Format, Layout
from ..limits import MAX_COLUMNS, MAX_JSON_BYTES, MAX_NESTING, SheetError
from ..table import Table
from ..text import HALF_A_CHARACTER, first_line, is_unicode, lines

_Items: TypeAlias = Iterable[tuple[int, Json]]

_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep.\nFlatten it."


def read_json(file: BinaryIO, wanted: Wanted, format: Format = "json") -> Table:
    name = wanted.name
    first = first_line(file, name)
    if format == "jsonl":
        by_line = first != "{" and not first.startswith("[")
    else:
        by_line = not first or (first.startswith("{") and _goes_on_after(first, file, name))
    if by_line:
        return _table(lambda: _items_by_line(file, name), name, "jsonl", "line", [])

    if file.seek(0, io.SEEK_END) > MAX_JSON_BYTES:
        raise SheetError(
            f"{name} is over the limit of {MAX_JSON_BYTES:,} bytes for one JSON document.\n"
            "Save it as JSON Lines (.jsonl), with one object a line."
        )
    items, notes = _items_in(_parse("".join(lines(file, name, MAX_JSON_BYTES)), name), wanted)
    return _table(lambda: enumerate(items, 1), name, "json", "item", notes)


def _goes_on_after(first: str, file: BinaryIO, name: str) -> bool:
    """Whether the first line is a whole value, and not the only one."""
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return False
    return sum(not line.isspace() for line in lines(file, name)) > 1


def _items_by_line(file: BinaryIO, name: str) -> _Items:
    for number, line in enumerate(lines(file, name), 1):
        if line := line.rstrip():
            yield number, _parse(line, name, number)


def _items_in(document: Json, wanted: Wanted) -> tuple[list[Json], list[str]]:
    """A list, an object around one list, or an object that is the only row."""
    if isinstance(document, list):
        return document, []
    if isinstance(document, dict):
        lists: dict[str, Any] = {k: v for k, v in document.items() if isinstance(v, list)}
        named = [key for key in lists if wanted.fit([key])]
        is_row = wanted.fit([key for key in document if key not in lists])
        is_row = is_row or "messages" in document or "custom_id" in document
        if len(keys := named or list(lists)) == 1 and not is_row:
            note = f'The rows are those in "{keys[0]}". The keys beside it are left out.'
            return lists[keys[0]], [note] if len(document) > 1 else []
        if is_row:
            return [document], []
    raise SheetError(
        f"{wanted.name} does not hold one list of questions.\n"
        'Write it as [{"question": "…"}, …] or as ["…", …].'
    )


def _table(
    items: Callable[[], _Items], name: str, format: Format, unit: str, notes: list[str]
) -> Table:
    def objects() -> Iterator[tuple[int, dict[str, Json]]]:
        for number, item in items():
            if isinstance(item, dict):
                yield number, item
            elif isinstance(item, str):
                yield number, {"question": item}
            elif item is not None:
                raise SheetError(
                    f"{name}, {unit} {number} is neither an object nor text.\n"
                    'Write each row as {"question": "…"} or as "…".'
                )

    keys: dict[str, Json] = {}
    for number, item in objects():
        if _nests_deeper(item, MAX_NESTING):
            raise SheetError(f"{name}, {unit} {number} {_TOO_DEEP}")
        if item.keys() <= keys.keys():
            continue
        keys |= item
        if not is_unicode("".join(item)):
            raise SheetError(f"{name}, {unit} {number} {HALF_A_CHARACTER}")
        if len(keys) > MAX_COLUMNS:
            raise SheetError(
                f"{name}, {unit} {number} brings the keys to over the limit of {MAX_COLUMNS:,}.\n"
                "Give every row the same keys, and remove those that you do not need."
            )
    records = (
        (number, [cell_of(item[key]) if key in item else ABSENT for key in keys])
        for number, item in objects()
    )
    return Table(Layout(format, tuple(keys)), records, unit, notes)


def _nests_deeper(value: list[Json] | dict[str, Json], levels: int) -> bool:
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (list, dict)) and (levels == 1 or _nests_deeper(inner, levels - 1)):
            return True
    return False


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(unique := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return unique


def _constant(word: str) -> float | None:
    """NaN is how pandas and Python write a missing value."""
    return None if word == "NaN" else float(word)


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant, strict=False).decode


def _parse(text: str, name: str, line: int | None = None) -> Json:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = line or error.lineno
        near = text[max(0, error.pos - 20) : error.pos + 20]
        problem = (
            f"is not valid JSON at column {error.colno}, near {near!r}: {error.msg}.\n"
            "Correct it there. JSON needs double quotes, and has no comments or trailing commas."
        )
    except KeyError as error:
        problem = f'has the key "{error.args[0]}" twice in one object.\nRename or remove one.'
    except RecursionError:
        problem = _TOO_DEEP
    except ValueError:
        problem = "has a number with thousands of digits.\nPut it in quotes."
    raise SheetError(f"{name}, line {line} {problem}" if line else f"{name} {problem}")
