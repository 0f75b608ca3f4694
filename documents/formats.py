"""Reads a document of any kind as passages. A kind's library is imported when it is first met."""

import csv
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ..office.package import TooLarge
from .passages import MAX_ROW_CHARS, Passage, Unreadable, at_place, by_rows, encoding_of

MAX_PLACE_CHARS = 200
MAX_PASSAGES = 200_000

Reader = Callable[[Path], Iterable[Passage]]


def read_passages(path: Path, suffix: str) -> list[Passage]:
    """Raises Unreadable."""
    passages: list[Passage] = []
    with reading():
        for place, text in READERS[suffix](path):
            passages.append(Passage(" ".join(place[-MAX_PLACE_CHARS:].split()), text))
            # A small file can repeat one long cell without end.
            if len(passages) > MAX_PASSAGES:
                raise Unreadable(f"it holds over {MAX_PASSAGES:,} passages: split it")
    return passages


@contextmanager
def reading() -> Generator[None]:
    """Whatever goes wrong within is raised as Unreadable."""
    try:
        yield
    except (ImportError, Unreadable):
        raise
    except TooLarge as error:
        raise Unreadable(str(error)) from None
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text") from None
    except MemoryError:
        raise Unreadable("it took too much memory to read") from None
    except RecursionError:
        raise Unreadable("its parts are nested too deeply") from None
    except PermissionError:
        raise Unreadable("it may not be read by this user") from None
    except Exception as error:  # A parser may raise anything at a damaged file.
        detail = f"{type(error).__name__}: {error}"[:200]
        raise Unreadable(f"it is damaged or needs a password ({detail})") from error


def _text(path: Path) -> Iterable[Passage]:
    return at_place("", [path.read_text(encoding_of(path))])


def _csv(path: Path) -> Iterable[Passage]:
    # The limit is the whole process's, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    with path.open(encoding=encoding_of(path), newline="") as file:
        unquoted = re.sub(r'"[^"]*(?:"|\Z)', "", file.read(MAX_ROW_CHARS))[:10_000]
        first_line = unquoted.strip().partition("\n")[0]
        delimiter = max(",;\t", key=lambda each: (first_line.count(each), unquoted.count(each)))
        file.seek(0)
        try:
            yield from by_rows("", enumerate(csv.reader(file, delimiter=delimiter), 1))
        except csv.Error:
            raise Unreadable(f"a row holds over {MAX_ROW_CHARS:,} characters") from None


def _in_module(kind: str) -> Reader:
    return lambda path: getattr(import_module(f".{kind}", __package__), f"read_{kind}")(path)


READERS: dict[str, Reader] = {
    ".md": _in_module("markdown"),
    ".markdown": _in_module("markdown"),
    ".txt": _text,
    ".rst": _text,
    ".html": _in_module("html"),
    ".htm": _in_module("html"),
    ".csv": _csv,
    ".tsv": _csv,
    ".docx": _in_module("docx"),
    ".xlsx": _in_module("xlsx"),
    ".xlsm": _in_module("xlsx"),
    ".pptx": _in_module("pptx"),
    ".pdf": _in_module("pdf"),
}
