"""Carrying a plan out: resume the job's batch, or make one that takes over the earlier answers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from io import BytesIO

from ..core.columns import OF_THE_BATCH
from ..core.errors import Busy, Refusal
from ..core.setting_list import LIMITS, SETTINGS
from ..core.settings import Settings
from ..store.records import Batch
from ..store.store import Store
from ..store.submitting import first_sent, keep_key, turn
from . import starting
from .answer_file import Rescued, take_edits
from .chosen_documents import has_other_choice
from .plan import Earlier, JobPlan
from .reuse import notes, out_names
from .reuse.decisions import Carried, carry, decisions_in, keep_unplaced
from .reuse.recipe import note_address, note_code
from .review import rows_answered
from .scores.rescore import score_as_asked
from .scores.scorer import Scorer
from .steer import landed


@dataclass
class Submitted:
    batch: Batch
    is_resumed: bool = False
    kept: int = 0
    """How many runs have an answer from before, which no edit has outdated."""
    notes: list[str] = field(default_factory=list[str])
    """Whatever is kept in spite of a change, or will be paid for again."""
    doubted_rows: str | None = None
    """The rows that are kept in spite of a change. Empty if there is no short way to name them."""
    replaced_id: str | None = None
    """Another batch, whose answers are now in the answer file and will not be kept."""
    is_replaced_stopped: bool = False
    """If so, this batch's worker is to cancel its waves."""
    rescued: Rescued = field(default_factory=Rescued)


TakeOver = Callable[[str], Awaitable[None]]
"""Is called before an earlier batch is changed, and raises Busy if someone attends it."""


async def _unattended(_: str) -> None:
    pass


async def submit(
    plan: JobPlan,
    *,
    start: bool = True,
    owner: str | None = None,
    scorer: Scorer | None = None,
    take_over: TakeOver = _unattended,
) -> Submitted:
    """Without `start`, the batch does not run unless it already did. `owner` is a new batch's."""
    store, submission = plan.store, plan.submission
    async with turn(store.link, plan.job_name), turn(store.link, plan.row_names[0]):
        # A request that is sent again must not hold back a batch that has since been let go.
        if first := await first_sent(store.link, plan.questions(), submission):
            return Submitted(await store.batches.get(first))
        done = await _carry_out(plan, await plan.earlier(), owner, take_over)
        await score_as_asked(store, done.batch.id, submission, scorer)
        await keep_key(store.link, done.batch.id, plan.questions(), submission)
        if start:
            await starting.start(store, done.batch, submission.sample)
    await store.on_disk()
    return replace(done, batch=await store.batches.get(done.batch.id)) if start else done


async def _carry_out(
    plan: JobPlan, earlier: Earlier, owner: str | None, take_over: TakeOver
) -> Submitted:
    store, last, out = plan.store, earlier.last, plan.out
    if out:
        out_names.mark(out)
    for source in earlier.sources:
        if not source.only_lends:
            await take_over(source.id)
        if last and last.is_the_originals and not earlier.is_resumed:
            await _refuse_if_under_way(store, source.id)
    rescued = await take_edits(store, out, last and last.id) if out else Rescued()

    id = await (_resume(plan, earlier) if earlier.is_resumed else _make(plan, earlier, owner))
    if earlier.index and earlier.index.last_id != id:
        await earlier.index.hand_on(store, id, plan.keys)
    carried = await _carry_decisions(plan, last.id, id) if last and last.id != id else Carried()
    if label := plan.submission.label:
        await store.batches.label(id, label)
    await plan.recipe.keep_with(store, id)
    await store.batches.name(id, *plan.names)

    done = Submitted(await store.batches.get(id), earlier.is_resumed, rescued=rescued)
    outlooks = await plan.outlooks_of(id)
    done.kept = sum(each.kept for each in outlooks)
    done.replaced_id = earlier.replaced_id if out else None
    if done.replaced_id and last and not last.is_the_originals:
        done.is_replaced_stopped = await _stop(store, done.replaced_id, id, take_over)
    done.notes = await plan.explain(earlier, outlooks)
    done.notes += notes.of_edits(carried)
    await _note_doubts(store, done, earlier)
    return done


async def _refuse_if_under_way(store: Store, id: str) -> None:
    """A fleet goes on with the original's batch, whether or not a command attends it."""
    is_running = (await store.batches.get(id)).status == "running"
    if is_running and not (await store.batches.details(id)).owner:
        raise Busy(id)


async def _resume(plan: JobPlan, earlier: Earlier) -> str:
    store, [source] = plan.store, earlier.sources
    await store.batches.reinstate(id := source.id)
    await store.files.take_room(id, plan.submission.files)
    await store.batches.configure(id, _settings(plan, earlier).changeable(), _unset(plan))
    for name, content in plan.submission.files.items():  # Its other sheets may have changed.
        if content != await store.files.get(id, name):
            await store.files.put(id, name, BytesIO(content))
    return id


async def _make(plan: JobPlan, earlier: Earlier, owner: str | None) -> str:
    store, settings = plan.store, _settings(plan, earlier)
    for id in (source.id for source in earlier.sources if not source.only_lends):
        await store.batches.pause(id, insist=True)
        if not await landed(store, id):
            raise Refusal(f"{id} is now paused, but still has calls in flight. Try again.")
        # Its limits hold until they are changed, as they would if it were resumed.
        before = Settings.model_validate((await store.batches.get(id)).settings)
        if settings.cheap:  # The two do not go together.
            before.fallback = None
        settings = before.changeable().without(_unset(plan)).overlaid(settings)
    submission = replace(
        plan.submission, settings=settings, owner=owner, paused=True, idempotency_key=None
    )
    new = (await store.submit(plan.questions(), submission)).id
    await plan.recipe.keep_with(store, new, [source.id for source in earlier.sources])
    await store.inheriting.inherit(new, *earlier.sources)
    for source in earlier.sources:
        was = await store.batches.get(source.id)
        await store.batches.correct_costs(new, was, await store.batches.models(new))
        if not source.only_lends:
            await store.batches.cancel(source.id)
    await store.batches.price_earlier_calls(new)
    calls = sum(wave.calls for wave in (await store.batches.get(new)).waves)
    if calls > 2 * await store.batches.lines_inherited(new):  # Most are for rows that are gone.
        await store.batches.call_off_waves(new, owner)
    return new


def _unset(plan: JobPlan) -> list[str]:
    """The settings that end if they are left out. A price may be the operator's, so it stays."""
    names = [*LIMITS, *OF_THE_BATCH, "fallback", "fallback_after"]
    return [
        name for name in names if plan.asked.job.fresh_settings and not SETTINGS[name].about.fixed
    ]


def _settings(plan: JobPlan, earlier: Earlier) -> Settings:
    """Leaving a parameter out is a change too, so the batch must lose it."""
    settings = plan.submission.settings
    return Settings(params={}).overlaid(settings) if earlier.change.params else settings


async def _carry_decisions(plan: JobPlan, last_id: str, id: str) -> Carried:
    """What people have said of the job's rows holds whatever the recipe."""
    store = plan.store
    if plan.asked.job.fresh:
        return Carried()
    decisions, is_audited = await decisions_in(store, last_id), await store.audits.exist(last_id)
    if not ((decisions or is_audited) and (plan.out or await plan.has_most_of(last_id))):
        return Carried()
    await store.audits.carry(id, last_id)
    differ = await plan.recipe.has_other_documents(store, last_id)
    differ = differ or await has_other_choice(store, id, last_id)
    carried = await carry(store, decisions, id, documents_differ=differ)
    await keep_unplaced(store, id, carried)
    return carried


async def _stop(store: Store, id: str, successor: str, take_over: TakeOver) -> bool:
    """Nobody will read its answers, so it is to spend no more. It can still be resumed."""
    batch = await store.batches.get(id)
    if not (batch.status == "running" or batch.waves or batch.reason == "approval"):
        return False
    try:
        await take_over(id)
    except Busy:
        return False
    await store.batches.pause(id, insist=True)
    await store.batches.call_off_waves(id, (await store.batches.details(successor)).owner)
    return True


async def _note_doubts(store: Store, done: Submitted, earlier: Earlier) -> None:
    id, change = done.batch.id, earlier.change
    if change.provider:
        done.notes.append(await note_address(store, id))
    if change.code or change.params or change.provider or change.is_unsure:
        count, rows = await rows_answered(store, id)
        if count:
            done.notes += notes.doubts(change, count)
            done.doubted_rows = rows
            if change.code:
                await note_code(store, id)
