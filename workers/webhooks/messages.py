"""The body of an event's request."""

import re

from pydantic_core import to_json

from ...agent.transcript import whole_spend
from ...core.reasons import PAUSES, Pause
from ...core.words import COMMAND, worded
from ...store.outbox import Event
from ...store.records import Approval, Batch, Page, tally
from ...store.store import Store

LISTED_RUNS = 10

_PLAIN_FILE = re.compile(r"(?a)[\w -]{1,60}\.(csv|tsv|xlsx|jsonl?|txt)")


async def body_of(store: Store, event: Event) -> bytes | None:
    """None if it has nothing left to say. The calls that it lists are those that wait now."""
    said, text = event.batch["message"], _text(event)
    data = event.batch | {"message": said and worded(said, COMMAND)}
    if event.type == "approval.waiting" or data["reason"] == "approval":
        waiting = await store.approvals.page(data["batch_id"], limit=LISTED_RUNS)
        if not waiting.items and event.type == "approval.waiting":
            return None
        text += (
            _calls_text(await store.batches.get(data["batch_id"]), waiting) if waiting.items else ""
        )
        data = data | {"approvals": waiting.items, "more_approvals": bool(waiting.next)}
    message = {"type": event.type, "timestamp": event.at, "text": text, "data": data}
    return to_json(message, inf_nan_mode="strings")


def _text(event: Event) -> str:
    """Chat services obey mentions and markup, so of a user's words only a plain file name is in."""
    batch = event.batch
    name = f" (`{batch['name']}`)" if _PLAIN_FILE.fullmatch(batch["name"]) else ""
    subject = f"askq: `{batch['batch_id']}`{name}"
    if event.type == "approval.waiting":
        return f"{subject} needs a decision."
    counts = tally(
        batch["counts"], batch["skipped"], batch["without_input"], is_grid=bool(batch["columns"])
    )
    why = PAUSES.get(batch["reason"], Pause("")).words
    cost, lost = batch["cost_usd"], batch["lost_usd"]
    spend = whole_spend(cost and cost - lost, lost)
    return f"{subject} {batch['status']}: {counts}, {spend}. {why}".rstrip()


def _calls_text(batch: Batch, waiting: Page[Approval]) -> str:
    tools = ", ".join(dict.fromkeys(f"`{each.tool}`" for each in waiting.items))
    runs = batch.parked.get("approval", 0)
    return f" Runs that wait to call {tools}: {runs:,}. See `askq approvals {batch.id}`."
