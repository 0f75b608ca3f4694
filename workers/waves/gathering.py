"""Making a wave: the waiting runs' calls go into a file, which is uploaded and started."""

import math
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import IO, NamedTuple

from pydantic import TypeAdapter

from ...agent.models.batch_api import Job
from ...agent.models.dialect import Form
from ...agent.models.failures import Failure
from ...agent.models.request import Attachment, attachments_in
from ...agent.plan import Plan
from ...core.words import mention, the
from ...store.waves.tending import Parked
from ...store.waves.wave import WaveRecord
from .work import Work

UNTIL_A_WAVE_ENDS_S = 60
"""How long to wait for room that another wave holds. Its end cuts this short."""
CAP_NOTE = (
    "The cap keeps some calls for a later wave, as each holds back its worst cost until it is"
    f" answered. A higher {the.max_cost} or a lower {the.max_output_tokens} makes fewer waves."
)
FIRST_CALL_NOTE = (
    "The deployment takes no ordinary calls, so one call goes first, in a wave of its own, to show"
    " that the settings work and what a call costs."
)
_FORM = TypeAdapter(Form)


class Line(NamedTuple):
    id: str
    text: bytes
    tokens: int
    worst_cost_usd: float
    files: list[Attachment]
    """Their contents are read only as the line is written."""

    @property
    def size(self) -> int:
        return len(self.text) + sum(file.size for file in self.files) * 4 // 3


async def send_waves(work: Work, can_call: Callable[[str], object]) -> None:
    """One for each model and form. Later columns go first, so that a tight cap finishes rows."""
    version = work.look.version
    for (name, form, _), lanes in (await _kinds(work, can_call)).items():
        if work.look.state != "running" or work.look.version != version:
            return
        try:
            await _send_wave(work, name, form, lanes)
        except Failure as failure:
            await work.set_back(failure, work.plans.model_named(name), form, "sending")
        work = work._replace(look=await work.tending.look())


async def _kinds(
    work: Work, can_call: Callable[[str], object]
) -> dict[tuple[str, Form, int | None], list[int]]:
    """The lanes that can share a wave. One whose form is not proven sends one call, and waits."""
    kinds = defaultdict[tuple[str, Form, int | None], list[int]](list)
    out = {w.lane for w in work.look.waves if not w.form.is_proven and w.stage != "recorded"}
    for queue in (each for each in reversed(work.look.queues) if each.waiting and each.form):
        form = _FORM.validate_json(queue.form)
        if not form.is_proven and queue.lane in out:
            continue
        for run in (await work.tending.waiting(queue.lane, 0))[:1]:
            plan = await work.plans.of(run)
            if await work.tending.is_held_up(plan.model, queue.lane):
                continue
            if form.only_in_waves and (problem := await _needs_ordinary_calls(work, plan)):
                await work.tending.pause("bad_request", problem)
                return {}
            if can_call(plan.model.name):  # Or else it is left to a worker that has its provider.
                alone = None if form.is_proven else queue.lane
                kinds[plan.model.name, form, alone].append(queue.lane)
    return kinds


async def _needs_ordinary_calls(work: Work, plan: Plan) -> str:
    """Why the settings cannot work on a model that takes none, if so."""
    if work.look.deadline_at:
        what, cure = the.deadline, f"Give {mention('deadline', 'none')}"
    elif plan.settings.critique:
        what, cure = the.critique, "Run the job without it"
    elif not plan.settings.judge_model and await work.plans.has_judge():
        what, cure = the.judge, f"Name another deployment with {the.judge_model}"
    else:
        return ""
    return f"{what} needs ordinary calls, which {plan.model.name} does not take. {cure}."


async def _send_wave(work: Work, model: str, form: Form, lanes: list[int]) -> None:
    """Raises Failure. Whatever it leaves unfinished, following.py finds in the wave's record."""
    tending, look = work.tending, work.look
    tag, provider = f"wave_{secrets.token_hex(12)}", work.plans.model_named(model).provider
    wave = WaveRecord(
        tag=tag,
        number=look.waves_sent + 1,
        sent_at=datetime.fromtimestamp(look.now, UTC),
        provider=provider.name,
        signature=provider.signature(tag),
        model=model,
        form=form,
        lane=lanes[0],
    )
    await tending.save(wave)
    with tempfile.TemporaryFile() as file:
        await _fill(work, wave, lanes, file)
        if not wave.calls:
            return await tending.forget(wave)
        await tending.note(waiting_since=int(look.now * 1000) if wave.calls < look.waiting else 0)
        wave.file_id = await work.api(wave).upload(wave.tag, file)
        wave.stage = "creating"
        if not await tending.commit(wave, look.version):
            return None
        job = await _create(work, wave, file)
    wave.stage, wave.provider_id, wave.status = "created", job.id, job.status
    await tending.save(wave)
    await tending.passed(work.plans.model_of(wave), "sending")
    return await work.tell(CAP_NOTE * wave.is_cut_by_cap if form.is_proven else FIRST_CALL_NOTE)


async def _create(work: Work, wave: WaveRecord, file: IO[bytes]) -> Job:
    async def confirm() -> None:
        wave.is_unanswered = True
        await work.tending.save(wave)

    try:
        return await work.api(wave).create(wave.sent, file, confirm)
    except Failure as failure:
        if 400 <= failure.status < 500 and failure.action != "retry":  # So there is no job.
            wave.stage = "gathering"
        if failure.status:
            wave.is_unanswered = False
            await work.tending.save(wave)
        if failure.action == "wait":  # Gemini's words do not tell a full queue from a rate.
            await work.narrow_queue(wave)
        raise


async def _fill(work: Work, wave: WaveRecord, lanes: list[int], file: IO[bytes]) -> None:
    """With as many calls as the provider's limits and the cap allow."""
    passed_over = [line for at in lanes for line in await _add_lane(work, wave, at, file)]
    if not wave.calls and work.look.waves:
        await work.tending.note(gather_at=work.look.now + UNTIL_A_WAVE_ENDS_S)
    if passed_over and work.plan.settings.max_cost is not None:
        wave.is_cut_by_cap = True
        if not wave.calls:
            await work.tending.pause_at_cap(passed_over[0].worst_cost_usd)


async def _add_lane(work: Work, wave: WaveRecord, lane: int, file: IO[bytes]) -> list[Line]:
    """Returns the lines that the store would not take."""
    passed_over: list[Line] = []
    while page := await work.tending.waiting(lane, len(passed_over)):
        made = [await _line(work, wave, run) for run in page]
        offered = _within_limits(work, wave, file.tell(), made)
        added = await work.tending.add(wave, [(x.id, x.worst_cost_usd) for x in offered])
        for line in offered:
            if line.id in added:
                file.write(await work.filling.filled(line.text, line.files))
                wave.calls, wave.tokens = wave.calls + 1, wave.tokens + line.tokens
            else:
                passed_over.append(line)
        if not added or len(offered) < len(page):
            break
    return passed_over


async def _line(work: Work, wave: WaveRecord, run: Parked) -> Line:
    model, _, request = await work.next_turn(run)
    payload = model.encode_as(request, wave.form)
    worst_cost_usd = model.worst_cost_usd(request, len(payload), "batch")
    text = work.api(wave).line(wave.tag, run.line_id, payload)
    files = attachments_in(request)
    tokens = len(text) // 4 + sum(file.most_tokens for file in files)
    return Line(run.line_id, text, tokens, worst_cost_usd or 0, files)


def _within_limits(work: Work, wave: WaveRecord, size: int, page: list[Line]) -> list[Line]:
    """With nothing else at the provider, one line always goes: it may be refused, but not stuck."""
    look, api = work.look, work.api(wave)
    most_lines = api.most_lines if wave.form.is_proven else 1
    beside = look.tokens_beside(wave)
    room = (look.limit_for(wave).tokens or math.inf) - beside - wave.tokens
    for count, line in enumerate(page):
        size, room = size + line.size, room - line.tokens
        is_first = wave.calls + count == 0
        if wave.calls + count == most_lines or (size > api.most_bytes and not is_first):
            return page[:count]
        if room < 0 and (beside or not is_first):
            return page[:count]
    return page
