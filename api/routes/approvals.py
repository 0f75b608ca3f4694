"""/api/approvals, and the decisions on them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from ...jobs import approvals
from ...store.parking.approvals import Verdict
from ...store.records import Page, Run
from ..bodies import Decision, Denial
from ..body_reading import read_json
from ..openapi import takes
from ..service import Here, IdempotencyKey, Limit, Service, log

router = APIRouter(prefix="/api", tags=["approvals"])


@router.get("/approvals")
async def list_approvals(
    here: Here,
    of: Annotated[str, Query(max_length=100, description="Only this batch's or run's.")] = "",
    cursor: Annotated[str, Query(pattern="^(run_[0-9a-f]{1,32}_[1-9][0-9]{0,8})?$")] = "",
    limit: Limit = 100,
) -> Page[approvals.PlacedApproval]:
    """The tool calls that wait for a decision. The limit counts runs."""
    page = await approvals.waiting(here.store, await here.store.batches.resolve(of), cursor, limit)
    return await approvals.placed(here.store, page)


@router.post("/runs/{id}/approve", openapi_extra=takes(Decision, required=False))
async def approve_call(
    here: Here, id: str, request: Request, idempotency_key: IdempotencyKey = None
) -> Run:
    """Let one call be made, with the arguments that were listed. A second decision is a 409."""
    given = await read_json(request, Decision)
    return await _decide(here, id, "approved", given.call, "", idempotency_key)


@router.post("/runs/{id}/deny", openapi_extra=takes(Denial, required=False))
async def deny_call(
    here: Here, id: str, request: Request, idempotency_key: IdempotencyKey = None
) -> Run:
    """The call is not made, and the model is told so. A second decision is a 409."""
    given = await read_json(request, Denial)
    return await _decide(here, id, "denied", given.call, given.note, idempotency_key)


async def _decide(
    here: Service, id: str, verdict: Verdict, call: str, note: str, key: str | None
) -> Run:
    run = await approvals.decide(here.store, id, verdict, call, note, key or "")
    log.info("A call was %s", verdict, extra={"batch": run.batch_id, "run": id})
    return run
