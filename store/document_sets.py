"""Named sets of documents. Another key's does not exist, unless it has been shared.

Each version of a set is a snapshot, which never changes: the list of its files, and a share in the
passages of each. It is kept for as long as the set or any batch has it.
"""

import asyncio
import hashlib
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

from pydantic import TypeAdapter
from pydantic_core import to_json

from ..core.caller import OPERATOR, calling_key
from ..core.document_sets import (
    MOST_FILES,
    MOST_SET_BYTES,
    MOST_SETS,
    NONE,
    OF_THE_OPERATOR,
    DocumentSet,
    SetFile,
    SetWithFiles,
    Used,
)
from ..core.errors import Problem, Refusal
from ..core.words import COMMAND, only, the
from .connection import health
from .connection.link import Link, pairs
from .errors import Conflict, NotFound
from .files import Contents, no_room
from .keys import Keys

_ID = re.compile(r"docs_[0-9a-f]{1,32}")
_NAME = re.compile(r"\w(?:[\w .,&'()+=@-]|[^\0-\x7f]){0,99}(?<! )")
_FILES = TypeAdapter(list[SetFile])

Files = Mapping[str, SetFile]
"""By name."""


class NoSuchSet(Problem):
    def __init__(self, given: str) -> None:
        how = only(COMMAND, " with `askq documents add NAME FOLDER`")
        where = only(COMMAND, f" If it is on a service's page, give that service's {the.redis}.")
        super().__init__(
            f"You have no set {given[:100]!r}, and none such is shared with you."
            f" It may have been deleted. Choose another, or upload it{how}.{where}",
            "not_found",
        )


class Found(NamedTuple):
    about: DocumentSet
    snapshot: str = ""

    @property
    def used(self) -> Used:
        return Used.model_validate(dict(self.about) | {"snapshot": self.snapshot})


class DocumentSets:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def all(self) -> list[DocumentSet]:
        """Those that the caller may use, by name, and first the operator's folder."""
        keys: list[bytes] = await self._link.call("HVALS", "askq:documents")
        ids = [OF_THE_OPERATOR, *(key.decode().removeprefix("askq:") for key in keys)]
        sets = (each.about for each in await asyncio.gather(*map(self._read, ids)) if each)
        return sorted(sets, key=lambda each: (each.id != OF_THE_OPERATOR, each.name.casefold()))

    async def find(self, id_or_name: str, *, to_change: bool = False) -> Found:
        """A name stands only for a set of the caller's own."""
        is_id = id_or_name == OF_THE_OPERATOR or _ID.fullmatch(id_or_name)
        id = id_or_name if is_id else await self._named(id_or_name)
        if not (found := id and await self._read(id)):
            raise NoSuchSet(id_or_name)
        if to_change and calling_key() not in ("", found.about.key):
            owner = found.about.key or f"the {OPERATOR}"
            raise Problem(f"That set is only shared with you. Ask {owner} to do that.", "forbidden")
        return found

    async def get(self, id_or_name: str) -> SetWithFiles:
        while True:
            about, snapshot = await self.find(id_or_name)
            if (files := await self._listed(snapshot)) is not None:  # Or it has just changed.
                return _with_files(about, files)

    async def files_in(self, snapshot: str) -> list[SetFile]:
        """Those that were read."""
        if (files := await self._listed(snapshot)) is None:
            raise NotFound(snapshot)
        return [each for each in files if not each.problem]

    async def to_fill(self, name: str) -> Found:
        """The caller's set of that name, or a new one that is not stored yet."""
        is_plain = _NAME.fullmatch(name := normalize("NFC", name)) and name.isprintable()
        if not is_plain or _ID.fullmatch(name) or name in (NONE, OF_THE_OPERATOR):
            raise Refusal(
                "A set's name is at most 100 letters, digits, spaces and signs of . , & ' ( ) _ +"
                f" = @ -, begins with a letter or digit, and is not {NONE} or {OF_THE_OPERATOR}."
            )
        if await self._named(name):
            return await self.find(name)
        key = calling_key() or None
        if key and sum(each.key == key for each in await self.all()) >= MOST_SETS:
            raise Conflict(f"A key may have {MOST_SETS} sets. Delete one first.")
        return Found(DocumentSet(id=f"docs_{secrets.token_hex(8)}", name=name, key=key))

    async def change(
        self, found: Found, changed: Callable[[Files], Files], contents: Contents
    ) -> SetWithFiles:
        """All or nothing. `changed` is asked again if someone else changes the set meanwhile."""
        _refuse_if_the_operators(found.about)
        while True:
            if (old := await self._listed(found.snapshot)) is not None:
                files = changed({each.name: each for each in old})
                if done := await self._commit(found, [files[n] for n in sorted(files)], contents):
                    await health.on_disk(self._link)
                    return done
            about = found.about
            found = await (self.find(about.id) if found.snapshot else self.to_fill(about.name))

    async def delete(self, id_or_name: str) -> None:
        """A batch that uses it keeps its version."""
        found = await self.find(id_or_name, to_change=True)
        _refuse_if_the_operators(found.about)
        await self._link.script(
            "documents.delete", set=_key(found.about.id), label=found.used.label
        )

    async def share(self, id_or_name: str, name: str, *, may: bool) -> DocumentSet:
        about, snapshot = await self.find(id_or_name, to_change=True)
        if (await Keys(self._link).get(name)).name == about.key:
            raise Conflict(f"That set is {name}'s own.")
        await self._link.script(
            "documents.share", set=_key(about.id), name=name, may=may, is_stored=bool(snapshot)
        )
        await health.on_disk(self._link)
        return (await self.find(about.id)).about

    async def _commit(
        self, found: Found, files: list[SetFile], contents: Contents
    ) -> SetWithFiles | None:
        about = _summed_up(found.about, files)
        digests = {each.digest: each.text_bytes for each in files if each.digest}
        size = sum(digests.values()) if contents else 0  # Taking a file out is never refused.
        if about.key and size > (await Keys(self._link).get(about.key)).room_bytes:
            raise await no_room(self._link, about.key)
        await self._stage({d: size for d, size in digests.items() if d in contents}, contents)
        listed = _FILES.dump_json(files, exclude_defaults=True)
        outcome = await self._link.script(
            "documents.change",
            set=_key(about.id),
            label=found.used.label,
            owner=about.key,
            before=found.snapshot,
            after=hashlib.sha256(about.id.encode() + listed).hexdigest()[:32],
            about=about.model_dump_json(),
            files=listed,
            digests=[*digests],
        )
        if outcome == b"no room":
            raise await no_room(self._link, about.key or "")
        return _with_files(about, files) if outcome == b"done" else None

    async def _stage(self, sizes: Mapping[str, int], contents: Contents) -> None:
        """Sends the passages that Redis lacks, one file's at a time."""
        stage = partial(self._link.script, "documents.stage")
        has = await asyncio.gather(*(stage(digest=digest, content=None) for digest in sizes))
        if missing := [digest for digest, is_there in zip(sizes, has, strict=True) if not is_there]:
            await health.check_room(self._link, sum(sizes[digest] for digest in missing))
        for digest in missing:
            await stage(digest=digest, content=contents[digest]())

    async def _named(self, name: str) -> str | None:
        label = f"{calling_key()}/{normalize('NFC', name)}".encode(errors="replace")
        key = await self._link.call("HGET", "askq:documents", label)
        return key and key.decode().removeprefix("askq:")

    async def _read(self, id: str) -> Found | None:
        fields, caller = pairs(await self._link.call("HGETALL", _key(id))), calling_key()
        if id == OF_THE_OPERATOR:
            about = DocumentSet(id=id, name="The operator's folder")
        elif fields:
            about = DocumentSet.model_validate_json(fields["about"])
        else:
            return None
        about.shared = sorted(n.removeprefix("shared:") for n in fields if n.startswith("shared:"))
        if caller not in ("", about.key):
            if caller not in about.shared:
                return None
            about.shared = [caller]
        return Found(about, fields.get("snapshot", b"").decode())

    async def _listed(self, snapshot: str) -> list[SetFile] | None:
        listed = await self._link.call("HGET", f"askq:snapshot:{snapshot}", "files")
        return listed and _FILES.validate_json(listed) if snapshot else []


async def pin(link: Link, batch_key: str, used: Iterable[Used]) -> None:
    for each in used:
        if each.snapshot and not await link.script(
            "documents.pin", batch=batch_key, id=each.snapshot
        ):
            raise Conflict(f'The set "{each.name}" has just been changed. Send this again.')


def _key(id: str) -> str:
    return f"askq:docs_{id.removeprefix('docs_')}"


def _refuse_if_the_operators(about: DocumentSet) -> None:
    if about.id == OF_THE_OPERATOR:
        raise Conflict("That is the workers' own folder. Change it there, and start them again.")


def _with_files(about: DocumentSet, files: list[SetFile]) -> SetWithFiles:
    skipped = [each for each in files if each.problem]
    return SetWithFiles(**dict(about), files=[f for f in files if not f.problem], skipped=skipped)


def _summed_up(about: DocumentSet, files: list[SetFile]) -> DocumentSet:
    read = [each for each in files if not each.problem]
    size = sum(each.text_bytes for each in read)
    if len(files) > MOST_FILES or size > MOST_SET_BYTES:
        raise Problem(
            f"A set may hold {MOST_FILES:,} files, with {MOST_SET_BYTES // 10**6} MB of text in"
            " all. Leave some out, or make two.",
            "too_large",
        )
    now = {
        "version": hashlib.sha256(to_json([(f.name, f.digest) for f in read])).hexdigest()[:16],
        "file_count": len(read),
        "skipped_count": len(files) - len(read),
        "text_bytes": size,
        "changed_at": datetime.now(UTC),
    }
    return about.model_copy(update=now)
