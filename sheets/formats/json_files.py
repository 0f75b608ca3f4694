"""Reading and writing JSON and JSON Lines, each of which is often saved as the other."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import BinaryIO, TypeAlias

from ...core.errors import Refusal
from ..cells import ABSENT, Cell, Json, cell_of, is_blank, spaced, value_of
from ..columns import Wanted
from ..layout import Format, Layout
from ..limits import MAX_COLUMNS, MAX_NAME_CHARS, MAX_NESTING, MAX_ROWS, NAME_TOO_LONG
from ..table import Table
from .json_text import TOO_DEEP, Document, parse_line
from .text import HALF_A_CHARACTER, first_line, is_unicode, lines

_Items: TypeAlias = Iterable[tuple[int, Json]]


def read_json(file: BinaryIO, wanted: Wanted, format: Format = "json") -> Table:
    name = wanted.name
    first = first_line(file, name)
    if format == "jsonl":
        by_line = first != "{" and not first.startswith("[")
    else:
        by_line = not first or (first.startswith("{") and _goes_on_after(first, file, name))
    if by_line:
        return _table(lambda: _items_by_line(file, name), wanted, "jsonl", "line", [])
    key, notes = _key_of_rows(Document(file, name), wanted)
    return _table(lambda: enumerate(_items(file, name, key), 1), wanted, "json", "item", notes)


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
            yield number, parse_line(line, name, number)


def _key_of_rows(document: Document, wanted: Wanted) -> tuple[str | None, list[str]]:
    """In an object around one list. None for a list, and for an object that is the only row."""
    if document.peek() == "[":
        return None, []
    lists, others = list[str](), list[str]()
    if document.peek() == "{":
        for key in islice(document.keys(), MAX_COLUMNS + 1):
            is_list = document.peek() == "["
            (lists if is_list else others).append(key[:MAX_NAME_CHARS])
            items = document.items() if is_list else [document.value()]
            deque(_within_limit(enumerate(items, 1), wanted, "item"), maxlen=0)
    else:
        document.value()
    if wanted.fit(others) or {"messages", "custom_id"} & {*lists, *others}:
        return None, []
    keys = [key for key in lists if wanted.fit([key])] or lists
    if len(keys) != 1 or len(lists + others) > MAX_COLUMNS:
        raise Refusal(
            f"{wanted.name} does not hold one list of questions.\n"
            'Write it as [{"question": "…"}, …] or as ["…", …].'
        )
    note = f'The rows are those in "{keys[0]}". The keys beside it are left out.'
    return keys[0], [note] if others or lists[1:] else []


def _items(file: BinaryIO, name: str, key_of_rows: str | None) -> Iterator[Json]:
    document = Document(file, name)
    for key in [None] if key_of_rows is None else document.keys():
        items = document.items() if document.peek() == "[" else [document.value()]
        if key == key_of_rows:
            yield from items
        else:
            deque(items, maxlen=0)
    document.finish()


def _within_limit(items: _Items, wanted: Wanted, unit: str) -> _Items:
    """With --rows, only those that are chosen count, which is checked later."""
    for count, (number, item) in enumerate(items, 1):
        if count > MAX_ROWS and wanted.rows is None:
            raise Refusal(
                f"{wanted.name}, {unit} {number} is past the limit of {MAX_ROWS:,} rows.\n"
                "Split the file."
            )
        yield number, item


def _table(
    items: Callable[[], _Items], wanted: Wanted, format: Format, unit: str, notes: list[str]
) -> Table:
    name = wanted.name

    def objects() -> Iterator[tuple[int, dict[str, Json]]]:
        for number, item in _within_limit(items(), wanted, unit):
            if isinstance(item, dict):
                yield number, item
            elif isinstance(item, str):
                yield number, {"question": item}
            elif item is not None:
                raise Refusal(
                    f"{name}, {unit} {number} is neither an object nor text.\n"
                    'Write each row as {"question": "…"} or as "…".'
                )

    keys: dict[str, None] = {}
    for number, item in objects():
        if _nests_deeper(item, MAX_NESTING):
            raise Refusal(f"{name}, {unit} {number} {TOO_DEEP}")
        if item.keys() <= keys.keys():
            continue
        keys |= dict.fromkeys(item)
        if max(map(len, item)) > MAX_NAME_CHARS:
            raise Refusal(f"{name}, {unit} {number} {NAME_TOO_LONG}")
        if not is_unicode("".join(item)):
            raise Refusal(f"{name}, {unit} {number} {HALF_A_CHARACTER}")
        if len(keys) > MAX_COLUMNS:
            raise Refusal(
                f"{name}, {unit} {number} brings the keys to over the limit of {MAX_COLUMNS:,}.\n"
                "Give every row the same keys, and remove those that you do not need."
            )
    records = (
        (number, [cell_of(item[key]) if key in item else ABSENT for key in keys])
        for number, item in objects()
        if item
    )
    return Table(Layout(format, tuple(keys)), records, unit, notes)


def _nests_deeper(value: list[Json] | dict[str, Json], levels: int) -> bool:
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (list, dict)) and (levels == 1 or _nests_deeper(inner, levels - 1)):
            return True
    return False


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
