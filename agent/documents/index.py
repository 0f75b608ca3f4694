"""The passages of a folder in SQLite, searched with FTS5."""

import fcntl
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from .folder import Document
from .formats import Passage, read_passages

VERSION = 1
"""Part of the file's name. Raise it when the tables change, or how documents are read."""
MAX_QUERY_WORDS = 32
MAX_RANKED = 5000

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, problem TEXT);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, file TEXT, number INTEGER, place TEXT, text TEXT, UNIQUE (file, number)
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    file, place, text, content = passages, content_rowid = id,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
"""
_COMMON_WORDS = re.compile(
    "a|an|and|any|are|as|at|be|by|can|do|does|for|from|has|have|how|i|if|in|is|it|of|on|or|our"
    "|s|that|the|there|this|to|was|we|what|when|where|which|who|why|with|you|your"
)


class Found(NamedTuple):
    file: str
    number: int
    place: str
    text: str

    @property
    def source(self) -> str:
        return f"{self.file}, {self.place}" if self.place else self.file


class Index:
    """Each call has a connection of its own, so any thread may make it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def update(self, documents: Sequence[Document], progress: Callable[[int, int], None]) -> None:
        """One transaction a file: an update that is interrupted keeps what it has done."""
        with self.path.with_suffix(".lock").open("w") as lock, self._connect() as db:
            fcntl.flock(lock, fcntl.LOCK_EX)
            db.executescript(_TABLES)
            stamps = dict[str, str](db.execute("SELECT name, stamp FROM files"))
            with db:
                for name in stamps.keys() - {document.name for document in documents}:
                    _remove(db, name)
            changed = [each for each in documents if stamps.get(each.name) != each.stamp]
            for done, document in enumerate(changed):
                progress(done, len(changed))
                with db:
                    _replace(db, document)
            if changed:
                progress(len(changed), len(changed))

    def problems(self) -> dict[str, str]:
        """Why each unreadable file is so."""
        with self._connect() as db:
            return dict(db.execute("SELECT name, problem FROM files WHERE problem != ''"))

    def search(self, query: str, limit: int) -> list[Found]:
        """The best passages that hold any of the words. Quoting makes each one plain text."""
        words = list(dict.fromkeys(re.findall("[0-9a-z\x80-\U0010ffff]+", query.lower())))
        telling = [word for word in words if not _COMMON_WORDS.fullmatch(word)] or words
        quoted = [f'"{word}"' for word in telling[:MAX_QUERY_WORDS]]
        if not (rarest := self._rarest(quoted)):
            return []
        return self._select(
            "JOIN (SELECT rowid, bm25(words) AS score FROM words WHERE words MATCH ?"
            " ORDER BY score LIMIT ?) AS best ON id = best.rowid ORDER BY score",
            f"({' OR '.join(rarest)}) AND ({' OR '.join(quoted)})",
            limit,
        )

    def read(self, file: str, start: int, limit: int) -> list[Found]:
        return self._select(
            "WHERE file = ? AND number >= ? ORDER BY number LIMIT ?", file, start, limit
        )

    def _rarest(self, words: list[str]) -> list[str]:
        """The words that choose which passages are ranked. Ranking is most of a search's time."""
        count = "SELECT count(*) FROM words WHERE words MATCH ?"
        with self._connect() as db:
            counts = {word: db.execute(count, [word]).fetchone()[0] for word in words}
        present = sorted(filter(counts.get, words), key=lambda word: counts[word])
        totals = accumulate(counts[word] for word in present)
        return present[: max(1, sum(total <= MAX_RANKED for total in totals))]

    def _select(self, clauses: str, *values: str | int) -> list[Found]:
        with self._connect() as db:
            rows = db.execute(f"SELECT file, number, place, text FROM passages {clauses}", values)
            return [Found(*row) for row in rows]

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path, timeout=30))


def _remove(db: sqlite3.Connection, name: str) -> None:
    db.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE file = ?)", [name])
    db.execute("DELETE FROM passages WHERE file = ?", [name])
    db.execute("DELETE FROM files WHERE name = ?", [name])


def _replace(db: sqlite3.Connection, document: Document) -> None:
    name, (passages, problem) = document.name, _read(document)
    _remove(db, name)
    db.execute("INSERT INTO files VALUES (?, ?, ?)", [name, document.stamp, problem])
    db.executemany(
        "INSERT INTO passages (file, number, place, text) VALUES (?, ?, ?, ?)",
        [(name, number, *passage) for number, passage in enumerate(passages, 1)],
    )
    db.execute(
        "INSERT INTO words (rowid, file, place, text)"
        " SELECT id, file, place, text FROM passages WHERE file = ?",
        [name],
    )


def _read(document: Document) -> tuple[list[Passage], str]:
    try:
        passages = read_passages(document.path, Path(document.name).suffix.lower())
    except ImportError:
        message = f"Reading {document.name} needs an extra. In askq's folder: pip install '.[docs]'"
        raise ValueError(message) from None
    except UnicodeDecodeError:
        return [], "it is not UTF-8 text"
    except Exception as error:  # A parser may raise anything at a damaged file.
        return [], f"it cannot be read ({error})"
    return passages, "" if passages else "it holds no text (a scan needs OCR first)"
