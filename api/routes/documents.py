"""/api/documents."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from ...core.document_sets import DocumentSet, SetPassage, SetWithFiles
from ...documents.formats import READERS
from ...jobs import document_sets
from ...jobs.attachments import Given
from ...store.document_sets import Found
from ...store.records import Page
from ..bodies import MoreDocuments, NewDocuments
from ..body_reading import documents_sent
from ..openapi import takes
from ..service import Cursor, Here, Limit, log

router = APIRouter(prefix="/api/documents", tags=["documents"])


class DocumentSets(Page[DocumentSet]):
    suffixes: list[str]
    """Of the files that are read."""
    max_body_mb: int
    """For one upload."""


async def _visible(here: Here, set_id: str) -> Found:
    return await here.store.documents.find(set_id)


async def _own(here: Here, set_id: str) -> Found:
    return await here.store.documents.find(set_id, to_change=True)


Visible = Annotated[Found, Depends(_visible)]
Own = Annotated[Found, Depends(_own)]
File = Annotated[str, Query(description="Its name in the set.")]


async def _fill(here: Here, found: Found, form: MoreDocuments, sent: Given) -> SetWithFiles:
    done = await document_sets.fill(here.store, found, sent, form.folder, replaces=form.replace)
    log.info("Filled the set %s", done.id)
    return done


@router.post("", status_code=201, openapi_extra=takes(None, form=NewDocuments))
async def upload_documents(here: Here, request: Request, response: Response) -> SetWithFiles:
    """Make a set or, if the caller has one of that name, add to it and replace files of it."""
    async with documents_sent(request, NewDocuments) as (given, sent):
        found = await here.store.documents.to_fill(given.name.strip())
        done = await _fill(here, found, given, sent)
    response.headers["Location"] = f"{router.prefix}/{done.id}"
    return done


@router.get("")
async def list_documents(here: Here) -> DocumentSets:
    """The sets that the caller may use. A key's room is in `GET /api/service`."""
    items, most = await document_sets.sets_for_the_caller(here.store), here.config.max_body_mb
    return DocumentSets(items=items, next=None, suffixes=[*READERS], max_body_mb=most)


@router.get("/{set_id}")
async def get_documents(here: Here, found: Visible) -> SetWithFiles:
    """With what was read, and what was skipped and why. One's own name for it works as its id."""
    return await here.store.documents.get(found.about.id)


@router.get("/{set_id}/passages")
async def list_passages(
    here: Here, found: Visible, file: File, cursor: Cursor = "", limit: Limit = 100
) -> Page[SetPassage]:
    """The text of one file, as a model is shown it."""
    start = int(cursor or 0)
    return await document_sets.passages_of(here.store, found.about.id, file, start, limit)


@router.post("/{set_id}", openapi_extra=takes(None, form=MoreDocuments))
async def add_documents(here: Here, found: Own, request: Request) -> SetWithFiles:
    """Each file takes the place of the one with its name. A batch keeps the version that it has."""
    async with documents_sent(request, MoreDocuments) as (given, sent):
        return await _fill(here, found, given, sent)


@router.delete("/{set_id}/files")
async def remove_document(here: Here, found: Own, file: File) -> SetWithFiles:
    return await document_sets.remove(here.store, found, [file])


@router.delete("/{set_id}", status_code=204)
async def delete_documents(here: Here, found: Own) -> None:
    """A batch that uses it goes on, and keeps its passages until that batch is deleted."""
    await here.store.documents.delete(found.about.id)
    log.info("Deleted the set %s", found.about.id)


@router.put("/{set_id}/shared/{name}")
async def share_documents(here: Here, found: Own, name: str) -> DocumentSet:
    """Let the key of that name read it and use it. The set `operator` is the workers' folder."""
    return await here.store.documents.share(found.about.id, name, may=True)


@router.delete("/{set_id}/shared/{name}")
async def unshare_documents(here: Here, found: Own, name: str) -> DocumentSet:
    return await here.store.documents.share(found.about.id, name, may=False)
