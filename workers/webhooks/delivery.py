"""Delivers a webhook's events, at least once each. Any number of senders may share an outbox."""

import asyncio
import itertools
import random
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
from pydantic_core import to_json

from ...agent.models.rate_headers import retry_after_s
from ...agent.transcript import whole_spend
from ...core.reasons import PAUSES, Pause
from ...core.timing import TIMING
from ...core.words import COMMAND, worded
from ...store.errors import StoreError
from ...store.outbox import TURN_S, Event, Outbox
from ...store.records import Approval, Batch, Page, tally
from ...store.store import Store
from .webhook import Webhook

REPLY_S, LONGEST_WAIT_S = TURN_S - 2, 900
TRIES = 300
"""About three days' worth."""
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)

Warn = Callable[[str], None]

LISTED_RUNS = 10

_PLAIN_FILE = re.compile(r"(?a)[\w -]{1,60}\.(csv|tsv|xlsx|jsonl?|txt)")


class Refused(NamedTuple):
    why: str
    retry_after_s: float = 0


@asynccontextmanager
async def delivering(
    store: Store, hook: Webhook, batch_id: str | None, warn: Warn
) -> AsyncGenerator[None]:
    """The events of one batch, up to those of the block's end. With None, the fleet's."""
    outbox = Outbox(store.link, hook.digest)
    if batch_id:
        await outbox.watch(batch_id)
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=REPLY_S, ceil_threshold=TURN_S), trust_env=True
    ) as http:
        sender = Sender(store, outbox, hook, http, warn)
        sending = asyncio.create_task(sender.keep_sending(for_fleet=not batch_id))
        try:
            yield
            if batch_id:
                await sender.send_the_last(batch_id)
        finally:
            sending.cancel()
            await asyncio.wait([sending])
            with suppress(TimeoutError, StoreError):  # Then its turn runs out.
                await asyncio.wait_for(outbox.report({}), 1)


class Sender:
    def __init__(
        self, store: Store, outbox: Outbox, hook: Webhook, http: aiohttp.ClientSession, warn: Warn
    ) -> None:
        self._store, self._outbox, self._hook, self._http = store, outbox, hook, http
        self._warn, self._trouble, self._is_gone = warn, "", False

    async def keep_sending(self, *, for_fleet: bool) -> None:
        for beat in itertools.count():
            try:
                if for_fleet and beat % 20 == 0 and not self._is_gone:
                    await self._outbox.watch_fleet()
                while await self.send_some():
                    pass
            except StoreError:  # The command reports what is wrong with Redis.
                pass
            except Exception as error:  # Or the webhook would fall silent, and nobody would know.
                self._warn(f"The webhook's events could not be sent ({type(error).__name__}).")
                await asyncio.sleep(TIMING.webhook_rest_s)
            await asyncio.sleep(TIMING.beat_s)

    async def send_the_last(self, batch_id: str) -> None:
        try:
            async with asyncio.timeout(TIMING.webhook_leaving_s):
                left = await self._outbox.unwatch(batch_id)
                while await self._outbox.holds_any(left):
                    await asyncio.sleep(0.05)
        except (TimeoutError, StoreError):
            self._warn(
                "The webhook has not taken this batch's last event. It is kept for three days, and"
                " the next command with the same webhook sends it."
            )

    async def send_some(self) -> bool:
        """False if none was due."""
        events, lost = await self._outbox.take()
        if lost:
            self._warn(f"The webhook is too far behind, and {lost:,} events were not kept for it.")
        if not events:
            return False
        outcomes = await asyncio.gather(*map(self._send, events))
        refusals = [each for each in outcomes if each]
        is_down = len(refusals) == len(events) > 1
        await self._outbox.report(
            {e.id: self._wait_s(e) if no else None for e, no in zip(events, outcomes, strict=True)},
            rest_s=max(
                [TIMING.webhook_rest_s * is_down, *(each.retry_after_s for each in refusals)]
            ),
        )
        trouble = refusals[0].why if refusals else ""
        if trouble and trouble != self._trouble:
            self._warn(f"The webhook did not take an event ({trouble}). It will be sent again.")
        self._trouble = trouble
        return True

    async def _send(self, event: Event) -> Refused | None:
        if self._is_gone or not (body := await body_of(self._store, event)):
            return None
        headers = self._hook.headers(event.id, body)
        try:
            async with self._http.post(
                self._hook.url, data=body, headers=headers, allow_redirects=False
            ) as reply:
                if 200 <= reply.status < 300:
                    return None
                if reply.status == HTTPStatus.GONE:
                    return self._give_up()
                rest_s = TIMING.webhook_rest_s if reply.status in _OVERLOADED else 0
                after_s = retry_after_s(reply.headers) or rest_s
                return Refused(f"HTTP {reply.status}", min(after_s, LONGEST_WAIT_S))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Refused(type(error).__name__)  # Its text may hold the address.

    def _give_up(self) -> None:
        if not self._is_gone:
            self._warn("The webhook says that it is gone (HTTP 410), so it is sent nothing more.")
        self._is_gone = True

    def _wait_s(self, event: Event) -> float | None:
        if event.tries >= TRIES:
            return self._warn(f"The webhook's event {event.id} is given up after {TRIES} tries.")
        wait_s = min(TIMING.webhook_retry_s * 2 ** (event.tries - 1), LONGEST_WAIT_S)
        return wait_s * random.uniform(0.9, 1.1)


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
