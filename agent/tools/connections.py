"""Finds the sqlite connections that a tool keeps, since each works in only one thread."""

import dis
import sqlite3
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, wraps
from types import CodeType, FunctionType
from typing import Any

from .reach import has_type, reached_from

CURE = (
    "Call sqlite3.connect inside the tool,"
    " or pass it check_same_thread=False and use it under a lock."
)
_CACHED: type = type(cache(print))


class _Adopted:
    """A connection whose thread check is off, because `placement` keeps it to one thread."""


@contextmanager
def adopting_connections() -> Generator[None]:
    """Connections opened in here may move to another thread than the one that loads the file."""
    connect: Any = sqlite3.connect
    loading = True

    @wraps(connect)
    def adopt(*args: Any, **options: Any) -> sqlite3.Connection:
        factory = options.get("factory", sqlite3.Connection)
        checked = len(args) < 5 and options.get("check_same_thread", True)  # The fifth parameter.
        if loading and checked and isinstance(factory, type):
            factory = type(factory.__name__, (factory, _Adopted), {})
            options |= {"factory": factory, "check_same_thread": False}
        return connect(*args, **options)

    sqlite3.connect = adopt
    try:
        yield
    finally:
        loading = False  # `from sqlite3 import connect` keeps ours.
        if sqlite3.connect is adopt:
            sqlite3.connect = connect


def kept_by(fn: Callable[..., Any]) -> list[object]:
    """Connections that need one thread, and functions that will open such a one and keep it."""
    reached = reached_from(fn)
    opened = [each for each in reached if has_type(each, sqlite3.Connection) and _is_open(each)]
    bound = [each for each in opened if isinstance(each, _Adopted) or not is_movable(each)]
    return [*bound, *filter(_opens_and_keeps, reached)]


def is_movable(kept: object) -> bool:
    with ThreadPoolExecutor(1) as elsewhere:
        return not elsewhere.submit(is_foreign, kept).result()


def is_foreign(kept: Any) -> bool:
    """Whether this is a connection that refuses the current thread."""
    try:
        if has_type(kept, sqlite3.Connection):
            kept.cursor().close()
    except sqlite3.ProgrammingError as error:
        return is_thread_error(error)
    return False


def is_thread_error(error: BaseException) -> bool:
    return "SQLite objects created in a thread" in str(error)


def _is_open(connection: sqlite3.Connection) -> bool:
    try:
        return connection.total_changes >= 0
    except sqlite3.ProgrammingError:
        return False


def _opens_and_keeps(value: Any) -> bool:
    """As a function does under @cache, or with `global db`."""
    cached = has_type(value, _CACHED)
    function = value.__wrapped__ if cached else value
    if not has_type(function, FunctionType):
        return False
    code: CodeType = function.__code__
    imported = function.__globals__.get("connect")
    return (
        "connect" in code.co_names
        and ("sqlite3" in code.co_names or getattr(imported, "__module__", "") == "_sqlite3")
        and "check_same_thread" not in repr(code.co_consts)
        and (cached or any(step.opname == "STORE_GLOBAL" for step in dis.get_instructions(code)))
    )
