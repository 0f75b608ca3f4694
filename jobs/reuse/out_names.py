"""The names under which the store knows an answer file, wherever its folder has gone.

A mark in `.askq` beside the file lists them, and travels with it. In each new place the file gets
one more, so a copy of the folder starts from what the original had, and then goes its own way.
"""

import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...core.errors import Refusal
from ...core.record import Record
from ...sheets import read_sheet, replacing
from ...store.errors import NotFound
from ...store.ids import locate_run

if TYPE_CHECKING:  # The client asks `is_marked`, and imports nothing of Redis.
    from ...store.store import Store

PREFIX, MOST_NAMES = "out ", 50


class Found(NamedTuple):
    id: str
    name: str
    is_the_originals: bool
    """It is from before the folder was copied, so the original may still be using it."""


class _Mark(Record):
    host: str
    path: Path
    names: list[str]
    """The newest first."""
    own: int = 1
    """How many of them it has had since it was last copied."""


def out_name(out: Path) -> str:
    return _mark_of(out).names[0]


async def find(store: "Store", out: Path, prefix: str = "") -> Found | None:
    """The batch that a name of this file stands for, after this prefix."""
    mark = _mark_of(out)
    for age, name in enumerate(mark.names):
        if id := await store.batches.named(prefix + name):
            return Found(id, name, age >= mark.own)
    return None


async def last_written_to(store: "Store", out: Path) -> str | None:
    """The batch whose answers belong in this file."""
    found = await find(store, out)
    return found and found.id


async def written_by(store: "Store", batch_id: str) -> list[str]:
    """The names of the answer files that this batch has written."""
    return [name for name in await store.files.names(batch_id) if name.startswith(PREFIX)]


def is_marked(out: Path) -> bool:
    return _mark_beside(out).is_file()


async def recognise(store: "Store", out: Path) -> None:
    """A file that was renamed has no mark, but its run ids tell under which name it was written."""
    if is_marked(out) or await find(store, out):
        return
    if found := await named_by_its_ids(store, out):
        was_at = Path(found.name.split(" ", 2)[2])
        own = _name_by_place(out.resolve())
        new = _Mark(host=socket.gethostname(), path=out.resolve(), names=[own, found.name])
        _save(out, new.model_copy(update={"own": 1 if was_at.is_file() else 2}))


def mark(out: Path, was_at: Path | None = None, known_as: Sequence[str] = ()) -> None:
    """Before anything is paid for. The other two are for a file that has moved without a mark."""
    if was_at:
        names = [*known_as, _name_by_place(was_at)]
        _save(out, _Mark(host=socket.gethostname(), path=was_at, names=names, own=len(names)))
    elif not is_marked(out):
        _save(out, _mark_of(out))


def _mark_of(out: Path) -> _Mark:
    host, path = socket.gethostname(), out.resolve()
    try:
        old = _Mark.model_validate_json(_mark_beside(out).read_bytes())
    except (OSError, ValueError):
        return _Mark(host=host, path=path, names=[_name_by_place(path)])
    if (old.host, old.path) == (host, path) and old.names:
        return old
    is_copy = old.host == host and (is_marked(old.path) or old.path.is_file())
    names = [f"{PREFIX}{secrets.token_hex(8)} {path}", *old.names][:MOST_NAMES]
    new = _Mark(host=host, path=path, names=names, own=1 if is_copy else old.own + 1)
    return new if _save(out, new) else old


def _name_by_place(path: Path) -> str:
    return f"{PREFIX}{socket.gethostname()} {path}"


def _mark_beside(out: Path) -> Path:
    path = out.resolve()
    return path.parent / ".askq" / f"{path.name}.job"


def _save(out: Path, mark: _Mark) -> bool:
    """Without a mark, the file is still known where it stands."""
    with suppress(OSError, ValueError):
        (path := _mark_beside(out)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(mark.model_dump_json().encode())
        return True
    return False


async def named_by_its_ids(store: "Store", out: Path) -> Found | None:
    """The batch whose run ids stand in the file, under the name that it was written with."""
    if not ((id := _batch_in(out)) and await store.batches.exists(id)):
        return None
    names = await written_by(store, id)
    ours = (name for name in _mark_of(out).names if name in names)
    return Found(id, next(ours, names[-1]), False) if names else None


def _batch_in(out: Path) -> str | None:
    for column in ("askq_run_id", "run_id"):  # The questions may have come with the second.
        with suppress(OSError, Refusal, NotFound, StopIteration), out.open("rb") as file:
            return locate_run(next(read_sheet(file, out.name, column=column).rows()).question)[0]
    return None
