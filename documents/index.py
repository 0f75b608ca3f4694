"""Passages in SQLite, searched with FTS5: a folder's on disk, and a few files' in memory."""

import fcntl
import hashlib
import json
import sqlite3
import threading
import weakref
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import accumulate
from pathlib import Path

from .. import office
from .folder import Document
from .formats import read_passages
from .passages import Found, Passage, Unreadable
from .words import as_term, searchable, telling, words_of

_FINGERPRINT_FORM = 2
"""Batches keep the fingerprint, so another form would have their rows asked again."""
MAX_QUERY_WORDS = 64
MAX_RANKED = 5000

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, problem TEXT, digest TEXT);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, file TEXT, number INTEGER, place TEXT, text TEXT, UNIQUE (file, number)
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    file, place, text, content = '',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);
"""
_WORDS_OF_A_FILE = (
    "id, searchable(file), searchable(place), searchable(text) FROM passages WHERE file = ?"
)
# Ties go by name and number, since ids depend on the order in which files were indexed.
_BEST = """
WITH scored AS (SELECT rowid AS id, bm25(words) AS score FROM words WHERE words MATCH :query)
SELECT file, number, place, text FROM scored CROSS JOIN passages USING (id)
WHERE score <= (SELECT max(score) FROM (SELECT score FROM scored ORDER BY score LIMIT :limit))
ORDER BY score, file, number LIMIT :limit
"""


class Index:
    """Each call has a connection of its own, so any thread may make it."""

    def __init__(self, path: Path, folder: str = "") -> None:
        """`folder` is where the documents lie, to tell a person."""
        self.path, self.folder = path, folder

    def update(self, documents: Sequence[Document], progress: Callable[[int, int], None]) -> None:
        """One transaction a file: an update that is interrupted keeps what it has done."""
        with self.path.with_suffix(".lock").open("w") as lock, self._connect() as db:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _prepare(db)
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

    def fingerprint(self) -> str:
        """Of the files' names and passages: not of where the folder is, or when it was saved."""
        with self._connect() as db:
            files = db.execute("SELECT name, digest FROM files WHERE problem = '' ORDER BY name")
            return _digest([_FINGERPRINT_FORM, *files])

    def search(self, query: str, limit: int) -> list[Found]:
        """The best passages that hold any of the words."""
        words = words_of(query)
        terms = [as_term(word) for word in (telling(words) or words)[:MAX_QUERY_WORDS]]
        with self._connect() as db:
            if not (rarest := _rarest(db, terms)):
                return []
            query = f"({' OR '.join(rarest)}) AND ({' OR '.join(terms)})"
            return [Found(*row) for row in db.execute(_BEST, {"query": query, "limit": limit})]

    def read(self, file: str, start: int, limit: int) -> list[Found]:
        with self._connect() as db:
            rows = db.execute(
                "SELECT file, number, place, text FROM passages"
                " WHERE file = ? AND number >= ? ORDER BY number LIMIT ?",
                [file, start, limit],
            )
            return [Found(*row) for row in rows]

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path, timeout=30))


class MemoryIndex(Index):
    """Of files that have been read already. Threads take turns at its one connection."""

    def __init__(self, files: Mapping[str, Sequence[Passage]], *, spills: bool = False) -> None:
        """If it `spills`, all but 2 MB go to a file that has no name, and ends with the process."""
        super().__init__(Path(":memory:"))
        self._db = sqlite3.connect("" if spills else self.path, check_same_thread=False)
        self._turn = threading.Lock()
        weakref.finalize(self, self._db.close)
        _prepare(self._db)
        for name, passages in files.items():
            self.add(name, passages)

    def add(self, name: str, passages: Sequence[Passage]) -> None:
        with self._connect() as db, db:
            _add(db, name, passages)

    def remove(self, name: str) -> None:
        with self._connect() as db, db:
            _remove(db, name)

    def copy(self) -> "MemoryIndex":
        """It spills."""
        other = MemoryIndex({}, spills=True)
        with self._connect() as ours, other._connect() as theirs:
            ours.backup(theirs)
        return other

    def whole(self) -> list[Found]:
        with self._connect() as db:
            rows = db.execute("SELECT file, number, place, text FROM passages ORDER BY id")
            return [Found(*row) for row in rows]

    @contextmanager
    def _connect(self) -> Generator[sqlite3.Connection]:
        with self._turn:
            yield self._db


def readers_digest() -> str:
    """Of the code that makes an index, so that none made by other code is ever trusted."""
    folders = Path(__file__).parent, Path(office.__file__).parent
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _rarest(db: sqlite3.Connection, terms: list[str]) -> list[str]:
    """The terms that choose which passages are ranked. Ranking is most of a search's time."""
    count = "SELECT count(*) FROM words WHERE words MATCH ?"
    counts = {term: db.execute(count, [term]).fetchone()[0] for term in terms}
    present = sorted(filter(counts.get, terms), key=lambda term: counts[term])
    totals = accumulate(counts[term] for term in present)
    return present[: max(1, sum(total <= MAX_RANKED for total in totals))]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _prepare(db: sqlite3.Connection) -> None:
    db.executescript(_TABLES)
    db.create_function("searchable", 1, searchable)


def _remove(db: sqlite3.Connection, name: str) -> None:
    db.execute(
        f"INSERT INTO words (words, rowid, file, place, text) SELECT 'delete', {_WORDS_OF_A_FILE}",
        [name],
    )
    db.execute("DELETE FROM passages WHERE file = ?", [name])
    db.execute("DELETE FROM files WHERE name = ?", [name])


def _replace(db: sqlite3.Connection, document: Document) -> None:
    name, (passages, problem) = document.name, _read(document)
    _remove(db, name)
    db.execute(
        "INSERT INTO files VALUES (?, ?, ?, ?)", [name, document.stamp, problem, _digest(passages)]
    )
    _add(db, name, passages)


def _add(db: sqlite3.Connection, name: str, passages: Sequence[Passage]) -> None:
    db.executemany(
        "INSERT INTO passages (file, number, place, text) VALUES (?, ?, ?, ?)",
        [(name, number, *passage) for number, passage in enumerate(passages, 1)],
    )
    db.execute(f"INSERT INTO words (rowid, file, place, text) SELECT {_WORDS_OF_A_FILE}", [name])


def _read(document: Document) -> tuple[list[Passage], str]:
    try:
        passages = read_passages(document.path, Path(document.name).suffix.lower())
    except Unreadable as error:
        return [], str(error)
    return passages, "" if passages else "it holds no text (a scan needs OCR first)"
