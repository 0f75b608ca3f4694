"""`askq documents`."""

from pathlib import Path

from ...core.caller import OPERATOR
from ...core.document_sets import DocumentSet, SetWithFiles
from ...core.errors import Refusal
from ...core.words import count
from ...jobs.attachments import files_in
from ...jobs.document_sets import fill, remove, sets_for_the_caller
from ...local.session import Session
from ...store.records import Page
from ..options import Place
from ..session import command, session
from ..terminal import show, table

USAGE = {
    "add": "SET PATH...",
    "list": "",
    "show": "SET",
    "remove": "SET FILE...",
    "delete": "SET",
    "share": "SET KEY...",
    "unshare": "SET KEY...",
}


async def documents(
    action: str, name: str | None, items: list[str], replace: bool, as_json: bool, place: Place
) -> None:
    if action not in USAGE:
        raise Refusal(f"askq documents takes one of {', '.join(USAGE)}, and not {action!r}.")
    if (name is not None) + bool(items) != len(USAGE[action].split()):
        raise Refusal(f"Give it as: askq documents {action} {USAGE[action]}".strip())
    sent, folder = files_in([*map(Path, items)] if action == "add" else [])
    async with session(place, starts_work=action == "add") as here:
        store, sets = here.store, here.store.documents
        if name is None:
            listed = Page[DocumentSet](items=await sets_for_the_caller(store), next=None)
            return show(listed.model_dump_json() if as_json else _table(here, listed.items))
        if action == "delete":
            await sets.delete(name)
            return show(f"Deleted {name}. A batch that uses it keeps its version.")
        if action == "add":
            found = await fill(store, await sets.to_fill(name), sent, folder, replaces=replace)
        elif action == "remove":
            found = await remove(store, await sets.find(name), items)
        else:
            for key in items:
                await sets.share(name, key, may=action == "share")
            found = await sets.get(name)
        return show(found.model_dump_json() if as_json else _in_words(found, action == "show"))


def _in_words(found: SetWithFiles, with_files: bool) -> str:
    extent = f"{count(found.file_count, 'file')} read, version {found.version[:8]}."
    lines = [f"{found.name} ({found.id})" + (f": {extent}" if found.version else ".")]
    lines += found.changes
    lines += (f"  {f.name}: {count(f.passages, 'passage')}" for f in found.files * with_files)
    lines += (f"Not read in {f.name}, being pictures: {f.unread}." for f in found.files if f.unread)
    lines += (f"Skipped {each.name}: {each.problem}." for each in found.skipped)
    lines += [f"Shared with {', '.join(found.shared)}."] * bool(found.shared)
    return "\n".join(lines)


def _table(here: Session, sets: list[DocumentSet]) -> str:
    if not sets:
        return f"No sets yet. To add one: {command(here, 'documents add NAME FOLDER')}"
    rows = [
        [
            each.name,
            each.id,
            each.key or OPERATOR,
            *(f"{n:,}" if each.version else "" for n in (each.file_count, each.skipped_count)),
            ", ".join(each.shared),
        ]
        for each in sets
    ]
    return table([["set", "id", "owner", "files", "skipped", "shared with"], *rows])
