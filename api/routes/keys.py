"""/api/keys, which are the operator's, and sharing a batch with one."""

from fastapi import APIRouter, Request

from ...core.caller import IssuedKey, Key
from ...store.records import Page
from ..bodies import KeyLimits, NewKey, Sharing
from ..body_reading import read_json
from ..openapi import takes
from ..service import Here, ServedBatch, log

router = APIRouter(prefix="/api", tags=["keys"])


@router.get("/keys")
async def list_keys(here: Here) -> Page[Key]:
    """With what each has spent, and those that are revoked."""
    return Page[Key](items=await here.store.keys.all(), next=None)


@router.post("/keys", status_code=201, openapi_extra=takes(NewKey))
async def add_key(here: Here, request: Request) -> IssuedKey:
    given = await read_json(request, NewKey)
    key = await here.store.keys.add(given.name, given.budget_usd)
    log.info("Added the key %s", key.name)
    return key


@router.patch("/keys/{name}", openapi_extra=takes(KeyLimits))
async def set_budget(here: Here, name: str, request: Request) -> Key:
    """What the key has spent still counts. Its batches that had met the last budget go on."""
    given = await read_json(request, KeyLimits)
    if given.room_mb is not None:
        await here.store.keys.set_room(name, given.room_mb)
    if "budget_usd" in given.model_fields_set:
        await here.store.keys.set_budget(name, given.budget_usd)
    log.info("Changed the key %s", name)
    return await here.store.keys.get(name)


@router.post("/keys/{name}/revoke")
async def revoke_key(here: Here, name: str) -> Key:
    """End its sessions and streams, and pause its batches."""
    key = await here.store.keys.revoke(name)
    log.info("Revoked the key %s", name)
    return key


@router.post("/keys/{name}/renew")
async def renew_key(here: Here, name: str) -> IssuedKey:
    """Give it a new token in the place of its last, even if it was revoked."""
    key = await here.store.keys.renew(name)
    log.info("Renewed the key %s", name)
    return key


@router.put("/batches/{id}/shared/{name}", openapi_extra=takes(Sharing, required=False))
async def share_batch(here: Here, id: str, name: str, request: Request) -> ServedBatch:
    """Let the key of that name review the batch, or steer it too."""
    await here.store.keys.share(id, name, (await read_json(request, Sharing)).may)
    return await here.steered(id, "Shared")


@router.delete("/batches/{id}/shared/{name}")
async def unshare_batch(here: Here, id: str, name: str) -> ServedBatch:
    await here.store.keys.share(id, name, None)
    return await here.steered(id, "No longer shared")
