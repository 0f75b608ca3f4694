"""Parsing JSON a row at a time, since parsed JSON takes up to 30 times the memory of its text."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from ...core.errors import Refusal
from ..cells import Json
from ..limits import MAX_NESTING, MAX_ROW_BYTES, MAX_ROW_VALUES
from .text import pieces

TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep.\nFlatten it."

_SPACE = re.compile(r"[ \t\r\n]*")
_TEXT_OR_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([,\[{])', re.DOTALL)
_NEAR = 20  # Longer than "-Infinity" and than a character's escapes.
_MOST_READ_AHEAD = 2**21


def parse_line(text: str, name: str, line: int) -> Json:
    try:
        _check_size(text)
        return _decoder.decode(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name}, line {line} {_problem(error)}") from None


class Document:
    """A file of one value, which is usually a long list. It is read from its start, once."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._name, self._pieces = name, pieces(file, name)
        self._text, self._at = "", 0
        self._lines = self._columns = 0
        """How far into the file the text starts."""

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Json:
        self.peek()
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                if not (_may_be_cut(error) and self._read_more()):
                    raise self._refusal(error) from None
            else:
                if end < len(self._text) - _NEAR or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[Json]:
        return (self.value() for _ in self._members("[", "]"))

    def keys(self) -> Iterator[str]:
        """Of an object. The caller reads each one's value."""
        seen: set[str] = set()
        for _ in self._members("{", "}"):
            self._expect('"', step=0)
            if (key := str(self.value())) in seen:
                raise self._refusal(_twice(key))
            seen.add(key)
            self._expect(":")
            yield key

    def finish(self) -> None:
        if self.peek():
            raise self._refusal(json.JSONDecodeError("Extra data", self._text, self._at))

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self._expect(closing, f"',' or {closing!r}")

    def _expect(self, mark: str, wanted: str = "", step: int = 1) -> None:
        if self.peek() != mark:
            message = f"Expecting {wanted or repr(mark)}"
            raise self._refusal(json.JSONDecodeError(message, self._text, self._at))
        self._at += step

    def _read_more(self) -> bool:
        """At the end of the file, nothing changes."""
        passed, rest = self._text[: self._at], self._text[self._at :]
        try:
            _check_size(rest)
        except ValueError as error:
            raise self._refusal(error) from None
        more = ""
        while len(more) <= min(len(rest), _MOST_READ_AHEAD) and (piece := next(self._pieces, "")):
            more += piece
        if more:
            self._lines += passed.count("\n")
            self._columns = len(passed.rpartition("\n")[2]) + self._columns * ("\n" not in passed)
            self._text, self._at = rest + more, 0
        return bool(more)

    def _refusal(self, error: Exception) -> Refusal:
        line = 1 + self._text.count("\n", 0, self._at)
        if isinstance(error, json.JSONDecodeError):
            line = error.lineno
            error.colno += self._columns * (line == 1)
        return Refusal(f"{self._name}, line {self._lines + line} {_problem(error)}")


def _may_be_cut(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.pos > len(error.doc) - _NEAR or error.msg.startswith("Unterminated string")
    )


def _check_size(row: str) -> None:
    if len(row) > MAX_ROW_BYTES:
        raise Refusal(f"has a row over the limit of {MAX_ROW_BYTES:,} bytes.\nShorten it.")
    if len(row) > MAX_ROW_VALUES and sum(map(row.count, ",[{")) > MAX_ROW_VALUES:
        values = (match for match in _TEXT_OR_VALUE.finditer(row) if match[1])
        if next(islice(values, MAX_ROW_VALUES, None), None):
            raise Refusal(f"has a row over the limit of {MAX_ROW_VALUES:,} values.\nShorten it.")


def _problem(error: Exception) -> str:
    match error:
        case Refusal():
            return str(error)
        case json.JSONDecodeError():
            near = error.doc[max(0, error.pos - _NEAR) : error.pos + _NEAR]
            return (
                f"is not valid JSON at column {error.colno}, near {near!r}: {error.msg}.\nCorrect"
                " it there. JSON needs double quotes, and has no comments or trailing commas."
            )
        case RecursionError():
            return TOO_DEEP
        case _:
            return "has a number with thousands of digits.\nPut it in quotes."


def _twice(key: str) -> Refusal:
    return Refusal(f'has the key "{key[:100]}" twice in one object.\nRename or remove one.')


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(unique := dict(pairs)) < len(pairs):
        raise _twice(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return unique


def _constant(word: str) -> float | None:
    """NaN is how pandas and Python write a missing value."""
    return None if word == "NaN" else float(word)


_decoder = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant, strict=False)
