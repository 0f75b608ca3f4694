"""Filling a set of documents: each file is read in a child process, or skipped with its reason."""

import asyncio
import hashlib
import time
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ..agent.confinement import OverLimit, confined
from ..agent.documents.results import passages_in
from ..core.document_sets import (
    MOST_FILES,
    MOST_SET_BYTES,
    OF_THE_OPERATOR,
    DocumentSet,
    SetFile,
    SetPassage,
    SetWithFiles,
)
from ..core.errors import Problem, Refusal
from ..core.words import count
from ..documents.folder import MAX_FILE_BYTES
from ..documents.formats import READERS
from ..documents.passages import Unreadable
from ..sheets.found import RowRanges
from ..store.document_sets import Files, Found
from ..store.files import read_attachment
from ..store.records import Page
from ..store.store import Store
from .attachments import Given, as_stored, files_below, listed, read_document
from .unpacking import is_zip, unpack
from .uploads import FILE_S, UPLOAD_S, in_turn, scratch_folder


async def sets_for_the_caller(store: Store) -> list[DocumentSet]:
    """The operator's folder is among them while a worker has it."""
    workers = [worker for worker in await store.fleet.workers() if not worker.owner]
    agents = sorted({a.name for worker in workers for a in worker.agents if a.documents_digest})
    sets = await store.documents.all()
    for each in sets:
        each.agents = agents if each.id == OF_THE_OPERATOR else []
    return [each for each in sets if each.id != OF_THE_OPERATOR or agents]


async def fill(
    store: Store, found: Found, sent: Given, folder: str = "", *, replaces: bool = False
) -> SetWithFiles:
    """Each file takes the place of the one with its name. One zip stands for what it holds.

    `folder` is the name of the one that the files are named from, if they are. If it `replaces` the
    set, the files that were not sent are taken out.
    """
    known = (await store.documents.get(found.about.id)).files if found.snapshot else []
    async with scratch_folder() as scratch:
        new = await in_turn(_read_all, sent, folder, {each.name for each in known}, scratch)
        contents = {f.digest: (scratch / f.digest).read_bytes for f in new.values() if f.digest}
        done = await store.documents.change(
            found, lambda old: _checked(new if replaces else _joined(old, new)), contents
        )
    done.changes = _changes(known, done.files, new) if known else []
    return done


async def remove(store: Store, found: Found, names: Iterable[str]) -> SetWithFiles:
    def without(old: Files) -> Files:
        if missing := gone - old.keys():
            raise _no_such_file(min(missing))
        if not any(each.digest for name, each in old.items() if name not in gone):
            raise Refusal("The set would have no file left to search. Delete the set instead.")
        return {name: each for name, each in old.items() if name not in gone}

    gone = {*map(_tidy, names)}
    return await store.documents.change(found, without, {})


async def passages_of(store: Store, id: str, name: str, start: int, limit: int) -> Page[SetPassage]:
    """As a model is shown them. `start` counts from 0."""
    files = (await store.documents.get(id)).files
    if not (file := next((each for each in files if each.name == _tidy(name)), None)):
        raise _no_such_file(name)
    text = (await read_attachment(store.link, file.digest)).decode()
    found = (await asyncio.to_thread(passages_in, file.name, text))[start : start + limit]
    items = [SetPassage(number=n, place=p, text=t) for n, (p, t) in enumerate(found, start + 1)]
    return Page(items=items, next=str(start + limit) if start + limit < file.passages else None)


def _read_all(sent: Given, folder: str, known: set[str], scratch: Path) -> Files:
    """The passages of each are left in `scratch`, under their digest."""
    if len(sent) == 1 and is_zip(name := min(sent)) and (archive := sent[name]):
        sent, folder = _unzipped(archive, name, scratch / "files")
    if len(sent) > MOST_FILES:
        raise Problem(f"A set may hold {MOST_FILES:,} files. Leave some out.", "too_large")
    place = _place_of(_tidy(folder), {*map(_tidy, sent)}, known)
    files, deadline, size = dict[str, SetFile](), time.monotonic() + UPLOAD_S, 0
    for given, path in sent.items():
        if (name := place + _tidy(given)) in files:
            raise Refusal(f"Two of the files are named {name[:200]!r}. Rename one.")
        if time.monotonic() > deadline:
            raise Problem(
                f"Reading these files takes over {UPLOAD_S // 60} minutes. Send fewer at a time.",
                "too_large",
            )
        if not name.endswith(".css"):  # It is read with the web pages that link to it.
            files[name] = _examined(path, name, scratch)
            if (size := size + files[name].text_bytes) > MOST_SET_BYTES:
                break  # The set is refused.
    return files


def _unzipped(archive: Path, name: str, folder: Path) -> tuple[Given, str]:
    """With the name of the folder that it stands for: the one that holds all of it, or its own."""
    try:
        confined(FILE_S, unpack, archive, name, folder)
    except OverLimit as error:
        raise Refusal(f"{name} cannot be unpacked: {error}.") from None
    files = {each: folder / each for each in files_below(folder)}
    tops = {each.partition("/")[0] for each in files}
    if len(tops) != 1 or (top := min(tops)) in files:
        return files, PurePosixPath(name).stem
    return {each.removeprefix(f"{top}/"): path for each, path in files.items()}, top


def _place_of(folder: str, names: set[str], known: set[str]) -> str:
    """Of the set's folders with that name and its top, the one that has most of these files."""
    parents = {parent for name in known for parent in PurePosixPath(name).parents[:-1]}
    places = sorted((f"{each}/" for each in parents if each.name == folder), key=len)
    return max([*places, ""], key=lambda place: sum(place + name in known for name in names))


def _examined(path: Path | None, name: str, scratch: Path) -> SetFile:
    try:
        if not path:
            raise Unreadable("it is a link that leads outside the folder, or no ordinary file")
        if is_zip(name):
            raise Unreadable("a zip is opened only if it is sent alone, and not within another")
        if PurePosixPath(name).suffix.lower() not in READERS:
            raise Unreadable(f"only {', '.join(READERS)} files are read")
        if str(path) != str(path).encode(errors="replace").decode():
            raise Unreadable("its name is not Unicode")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
        return confined(FILE_S, read_into, path, name, scratch)
    except Unreadable as error:
        return SetFile(name=name, problem=_tidy(str(error)).replace(str(path), name))


def read_into(path: Path, name: str, scratch: Path) -> SetFile:
    """In the child."""
    passages, scanned, _ = read_document(path, PurePosixPath(name).suffix.lower())
    if not (text := as_stored(name, passages)):
        raise Unreadable("it holds no text (a scan needs OCR first)")
    (scratch / (digest := hashlib.sha256(text).hexdigest())).write_bytes(text)
    unread = RowRanges.of(scanned).named("page") if scanned else ""
    return SetFile(
        name=name, passages=len(passages), text_bytes=len(text), digest=digest, unread=unread
    )


def _joined(old: Files, new: Files) -> Files:
    """To Windows and macOS, names that differ only in case are one file's."""
    respelled = {name.casefold() for name in new.keys() - old.keys()}
    return {name: each for name, each in old.items() if name.casefold() not in respelled} | {**new}


def _changes(before: list[SetFile], after: list[SetFile], sent: Files) -> list[str]:
    had = {each.name: each.digest for each in before}
    added = [each.name for each in after if each.name not in had]
    replaced = sum(had.get(each.name, each.digest) != each.digest for each in after)
    kept = [each.name for each in after if each.name not in sent]
    said = [f"{count(len(added), 'file')} added, {replaced:,} replaced"]
    if gone := len(before) + len(added) - len(after):
        said.append(f"{gone:,} taken out")
    said += [f"{len(kept):,} not sent and so kept"] * bool(kept)
    older = {_stem(name): name for name in kept}
    twins = [f"{name}, beside {older[_stem(name)]}" for name in added if _stem(name) in older]
    first = "Both of these are now searched. If one is out of date, remove it:"
    return [f"{', '.join(said)}.", *[listed(first, twins)] * bool(twins)]


def _stem(name: str) -> str:
    return PurePosixPath(name).stem.casefold()


def _checked(files: Files) -> Files:
    if not any(each.digest for each in files.values()):
        problems = [f"{each.name}: {each.problem}" for each in files.values()]
        first = "There is no file that can be read, so nothing was changed"
        raise Refusal(listed(f"{first}{':' if problems else '.'}", problems))
    return files


def _tidy(name: str) -> str:
    """The same for a file whichever system it comes from, and fit for a passage's label."""
    name = name.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", name).splitlines())


def _no_such_file(name: str) -> Problem:
    return Problem(f"The set has no file {name[:200]!r}.", "not_found")
