"""Reading batches, and what a person can do to one: pause, resume, cancel, retry, delete."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic_core import from_json, to_json

from ..agent.models.meter import STATED
from ..agent.models.prices import Price
from ..core.caller import calling_key
from ..core.columns import OF_THE_BATCH
from ..core.own_prices import BARE, by_model
from ..core.reasons import RETRY_REASONS
from ..core.setting_list import LIMITS, SETTINGS
from ..core.settings import Settings
from ..core.words import COMMAND, mention, only, the
from . import marks, unpriced
from .accounts import Models
from .batch_record import batch_record
from .cells import Cells, dumped
from .connection.link import Argument, Link, pairs
from .connection.notifications import Notifications
from .connection.scripts import Value
from .details import Details, read_details
from .errors import Conflict, NotFound
from .ids import batch_key, id_in, is_id, locate
from .keys import batches_of
from .money import stored_cap, usd
from .records import Batch, Page
from .waves.wave import deadline_fields


class Batches:
    def __init__(self, link: Link, notifications: Notifications) -> None:
        self._link, self._notifications = link, notifications

    async def get(self, id: str) -> Batch:
        if not (found := await self._link.script("read.batch", batch=batch_key(id))):
            raise NotFound(id)
        return batch_record(id, *found)

    async def exists(self, id: str) -> bool:
        return await self._link.call("ZSCORE", "askq:batches", batch_key(id)) is not None

    async def page(self, cursor: str | None = None, limit: int = 50) -> Page[Batch]:
        """Those that the caller may see, the newest first."""
        start = f"({batch_key(cursor)}" if cursor else "+"
        keys = await self._link.call(
            "ZRANGE", batches_of(calling_key()), start, "-", "BYLEX", "REV", "LIMIT", 0, limit + 1
        )
        found = await asyncio.gather(
            *(self._link.script("read.batch", batch=k) for k in keys[:limit])
        )
        items = [
            batch_record(id_in(key), *each) for key, each in zip(keys, found, strict=False) if each
        ]
        return Page[Batch](items=items, next=id_in(keys[limit - 1]) if keys[limit:] else None)

    async def wait(self, id: str, timeout_s: float | None = None) -> Batch:
        """The batch, once it is not running or the time is up."""
        loop = asyncio.get_running_loop()
        deadline = None if timeout_s is None else loop.time() + timeout_s
        with self._notifications.on(id) as wakeup:
            while (batch := await self.get(id)).status == "running":
                if not await wakeup.wait(deadline and deadline - loop.time()):
                    return await self.get(id)
            return batch

    async def cost_under_way(self, id: str) -> tuple[float, int]:
        """The known cost of the runs that have not ended, and how many they are."""
        cost, runs = await self._link.script("read.cost_under_way", batch=batch_key(id))
        return usd(cost), runs

    async def details(self, id: str) -> Details:
        return await read_details(self._link, id)

    async def progress(self, id: str, points: int = 60) -> list[tuple[float, int]]:
        """How many runs had ended by when, as Unix times, from the batch's creation on."""
        batch, ends = await self.get(id), f"{batch_key(id)}:ends"
        length: int = await self._link.call("LLEN", ends)
        counts = sorted({-(-length * point // points) for point in range(1, points + 1)} - {0})
        found = await asyncio.gather(*(self._link.call("LINDEX", ends, n - 1) for n in counts))
        times = [int(entry.split(b":")[0]) / 1000 for entry in found if entry]
        return [(batch.created_at.timestamp(), 0), *zip(times, counts, strict=False)]

    async def named(self, name: str) -> str | None:
        key = await self._link.call("GET", name_key(name))
        return key and id_in(key)

    async def label(self, id: str, name: str) -> None:
        """From now on the name stands for this batch, wherever an id does."""
        await self._steer(id, "annotate", fields={"name": name})
        await self.name(id, f"label {name}")

    async def labelled(self, name: str) -> str | None:
        return await self.named(f"label {name}")

    async def resolve(self, id_or_name: str) -> str:
        return id_or_name if is_id(id_or_name) else await self.labelled(id_or_name) or id_or_name

    async def name(self, id: str, *names: str) -> None:
        await self._link.script("submit.name", batch=batch_key(id), names=[*map(name_key, names)])

    async def pause(self, id: str, *, insist: bool = False) -> None:
        """Calls in flight land, and are kept. With `insist`, no approval will end the pause."""
        await self._steer(id, "pause", reason="user", message="", insist=insist)

    async def resume(self, id: str) -> None:
        await Cells(self._link).refresh(locate(id)[0])
        await self._steer(id, "resume", row=locate(id)[1])

    async def sample(self, id: str, rows: Sequence[int]) -> None:
        """Resume, but hold back every queued row except these."""
        await self._steer(id, "sample", rows=rows)

    async def cancelled_singly(self, id: str) -> set[int]:
        """The rows that were cancelled by their own ids, and not retried since."""
        return {*map(int, await self._link.call("SMEMBERS", f"{batch_key(id)}:cancelled"))}

    async def replaced_by(self, id: str) -> str | None:
        """The batch that its rows have gone to. That may have been deleted since."""
        found = await self._link.call("HGET", batch_key(id), "replaced_by")
        return found and found.decode()

    async def refuse_if_replaced(self, id: str) -> None:
        """Takes a batch or a run."""
        if heir := await self.replaced_by(batch_id := locate(id)[0]):
            raise _replaced(batch_id, heir)

    async def reinstate(self, id: str) -> bool:
        """Whether it can be worked on: it was never replaced, or had nothing left to hand on."""
        return bool(await self._steer(id, "reinstate"))

    async def call_off_waves(self, id: str, owner: str | None) -> None:
        """The worker of `owner`, or the fleet, cancels them and keeps what they have finished."""
        await self._steer(id, "call_off_waves", owner=owner or "")

    async def lines_inherited(self, id: str) -> int:
        """How many of the calls in its waves were for rows that it still has."""
        return int(await self._link.call("HGET", batch_key(id), "lines_taken") or 0)

    async def note(self, id: str, topic: str, text: str) -> None:
        """Every summary shows it from now on."""
        await self._steer(id, "annotate", fields={f"note:{topic}": text})

    async def cancel(self, id: str) -> int:
        """Cancel a batch's unfinished runs, or one run. Returns how many that was."""
        return await self._steer(id, "cancel", row=locate(id)[1])

    async def retry(self, id: str, reasons: Collection[str] = ()) -> int:
        """Queue again the runs of a batch, or the one run, that did not succeed."""
        if unknown := sorted(set(reasons) - {*RETRY_REASONS}):
            known = ", ".join(RETRY_REASONS)
            raise Conflict(f"{unknown[0]!r} is not a reason. The reasons are: {known}.")
        rewound = await self._rewind(id) if "tool_errors" in reasons else 0
        retried = marks.matching(marks.RETRYABLE, reasons)
        return rewound + await self._steer(id, "retry", row=locate(id)[1], marks=retried)

    async def _rewind(self, id: str) -> int:
        batch_id, row = locate(id)
        key = batch_key(batch_id)
        rows = (
            [row] if row else [*map(int, await self._link.call("SMEMBERS", f"{key}:tool_errors"))]
        )
        pages = [rows[start : start + 500] for start in range(0, len(rows), 500)]
        return sum([await self._link.script("reopen.rewind", batch=key, rows=p) for p in pages])

    async def configure(self, id: str, changes: Settings, unset: Collection[str] = ()) -> None:
        """Give a batch, or a run's, new limits. Those left out stay, unless they are `unset`."""
        batch_id = (batch := await self.get(locate(id)[0])).id
        while before := await self._link.call("HGET", batch_key(batch_id), "settings"):
            old = from_json(before)
            changed = {name for name, value in changes.given().items() if value != old.get(name)}
            dropped = {*unset} & old.keys() - changes.given().keys()
            if not (changed := changed | dropped):
                break
            if batch.columns and (own := sorted(changed - {*LIMITS, *OF_THE_BATCH, "price"})):
                raise Conflict(
                    f"Each column of {batch_id} has its own {mention(own[0])}. Change it in the"
                    " job, and run that again: only what it changes is paid for."
                )
            if fixed := sorted(name for name in changed if SETTINGS[name].about.fixed):
                raise Conflict(f"A batch cannot change its {fixed[0]}. Submit a new batch.")
            if "model" in changed and (batch.tokens or batch.counts["running"]):
                await self._refuse_other_model(batch, changes.model)
            merged = Settings.model_validate(old).without(dropped).overlaid(changes)
            fields = deadline_fields(merged.deadline if "deadline" in changed else None)
            if "deadline" in dropped:
                fields += ["deadline", "", "deadline_at", 0]
            if "tier" in dropped:
                fields += ["tier", ""]
            details = await self.details(batch_id)
            if details.columns and changes.price:
                details, merged.price = _with_prices(details, changes), None
                fields += ["columns", dumped(details.columns)]
            await self.correct_costs(batch_id, batch, _models(merged, details))
            fields += stored(merged)
            if changed & {"tier", "deadline"}:
                fields += ["late", 0]
            if batch.tokens and (merged.params or {}) != (old.get("params") or {}):
                fields += ["note:mixed params", "Its first answers had other model parameters."]
            if changed & {"model", "price", "params"}:  # It may be billed in another way.
                fields += ["bill_is_old", 1, *(("markup", 0) if "price" in changed else ())]
            if await self._steer(batch_id, "configure", before=before, fields=fields) == 0:
                break
        await self.price_earlier_calls(batch_id)

    async def models(self, id: str) -> Models:
        settings = Settings.model_validate((await self.get(id)).settings)
        return _models(settings, await self.details(id))

    async def price_earlier_calls(self, id: str) -> None:
        """Those that had no price, if their model now has one."""
        await unpriced.price(self._link, id, (await self.models(id)).own_prices())

    async def correct_costs(self, id: str, was: Batch, now: Models) -> None:
        """A user's new price is a correction, so it also holds for the calls that `was` made."""
        if not (was.tokens and (prices := now.own_prices())):
            return
        new = dict(prices.items() - (await self.models(was.id)).own_prices().items())
        for account, price in [*new.items()]:
            notes = [f"note:price{tier} {account[1:]}".strip() for tier in ("", " batch", " flex")]
            if await self._link.call("HGET", batch_key(was.id), notes[0]) == STATED.encode():
                del new[account]
            else:
                source = Price.flat(*price, now.model_of(account)).source
                await self._steer(id, "annotate", fields=dict.fromkeys(notes, source))
        await unpriced.correct(self._link, id, new)

    async def _refuse_other_model(self, batch: Batch, model: str) -> None:
        used = (await self.details(batch.id)).model
        if model != used:
            raise Conflict(
                f"{batch.id} has replies from {used or 'its model'}, so it cannot change its model."
                " Submit a new batch."
            )

    async def tools_first_used(self, id: str) -> dict[str, datetime]:
        """By each tool that has worked for its runs, here or where they were inherited from."""
        fields = pairs(await self._link.call("HGETALL", batch_key(id)))
        return {
            found[1]: datetime.fromtimestamp(float(ms) / 1000, UTC)
            for name, ms in fields.items()
            if (found := re.fullmatch("tool:(.+):first_ok_at", name))
        }

    async def link_follow_up(self, id: str, previous_run_id: str) -> None:
        """Of a run, which is a batch of one."""
        await self._steer(id, "annotate", fields={"follows": previous_run_id})
        with suppress(NotFound):
            await self._steer(previous_run_id, "annotate", fields={f"then:{id}": previous_run_id})

    async def follow_ups(self, id: str) -> tuple[str | None, list[str]]:
        """The run that this one continues, and those that continue it. Any may be deleted."""
        fields = pairs(await self._link.call("HGETALL", batch_key(locate(id)[0])))
        later = (n for n, run in fields.items() if n.startswith("then:") and run == id.encode())
        earlier = fields.get("follows", b"").decode() or None
        return earlier, sorted(name.removeprefix("then:") for name in later)

    async def set_origin(self, id: str, origin: str) -> None:
        await self._steer(id, "annotate", fields={"origin": origin})

    async def delete(self, id: str) -> None:
        """Takes a batch, or the run of a batch of one."""
        batch_id, row = locate(id)
        batch = await self.get(batch_id)
        if row > batch.total:
            raise NotFound(id)
        if row and batch.total > 1:
            raise Conflict(f"{id} is one row of {batch.id}. Only a whole batch can be deleted.")
        is_billed = any(wave.status != "cancelling" for wave in batch.waves)
        if is_billed and (await self.details(batch.id)).owner:
            raise Conflict(
                f"{batch.id} has a wave at the provider, which nothing would stop if the batch"
                " were deleted. Stop it first" + only(COMMAND, f": askq cancel {batch.id}", ".")
            )
        await purge(self._link, batch_key(batch.id))

    async def _steer(self, id: str, action: str, **arguments: Value) -> int:
        batch_id, row = locate(id)
        if row and row > (await self.get(batch_id)).total:
            raise NotFound(id)
        moved = await self._link.script(f"steer.{action}", batch=batch_key(batch_id), **arguments)
        if moved is None:
            raise NotFound(id)
        if isinstance(moved, bytes):
            raise _replaced(batch_id, moved.decode())
        return moved


def _models(settings: Settings, details: Details) -> Models:
    agents = Settings(model=details.model) if details.model else Settings()
    return Models.of(agents, settings, details.columns)


def _with_prices(grid: Details, changes: Settings) -> Details:
    if BARE in by_model(changes.price) and len({each.model for each in grid.each_column}) > 1:
        raise Conflict(
            f"The columns have different models, so {the.price} must say whose it is,"
            f" as in {grid.of_column(0).model or 'MODEL'}=0.75,4.50."
        )
    prices = Settings(price=changes.price)
    columns = [c.model_copy(update={"settings": c.settings.overlaid(prices)}) for c in grid.columns]
    return grid._replace(columns=columns)


def _replaced(id: str, heir: str) -> Conflict:
    return Conflict(
        f"The rows of {id} have gone on to {heir}, so that nothing is paid for or done twice."
        f" Use that batch, or run the command that made {id} again."
    )


async def purge(link: Link, key: str | bytes, *, only_if_expired: bool = False) -> None:
    while await link.script("purge", batch=key, only_if_expired=only_if_expired):
        pass


def name_key(name: str) -> str:
    """Each key has names of its own, and so its own labels, idempotency keys and reuse."""
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
    return f"askq:name:{key}:{digest}" if (key := calling_key()) else f"askq:name:{digest}"


def stored(settings: Settings) -> list[Argument]:
    """The fields of a batch's hash that hold its settings."""
    given = settings.given()
    tier = ["tier", settings.tier] if "tier" in given else []
    return ["settings", to_json(given), "cap", stored_cap(settings.max_cost), *tier]
