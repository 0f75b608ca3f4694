"""Moving a wave on from wherever its last worker left it, until nothing of it is left."""

from contextlib import suppress

from ...agent.models.batch_api import Missing
from ...agent.models.failures import Failure
from ...core.timing import TIMING
from ...store.waves.tending import Fenced
from ...store.waves.wave import Look, WaveRecord
from .recording import record
from .work import Work


def is_due(wave: WaveRecord, look: Look) -> bool:
    is_to_be_cancelled = not (look.wants(wave) or wave.is_cancelled or wave.unwanted_at)
    return look.now >= wave.poll_at or is_to_be_cancelled


async def follow(work: Work, wave: WaveRecord) -> None:
    now = work.look.now
    wave.unwanted_at = 0 if work.look.wants(wave) else wave.unwanted_at or now
    try:
        if await _move(work, wave):
            return await work.tending.forget(wave)
    except Failure as failure:
        will_pass = failure.action in ("wait", "retry")
        if will_pass or await work.waits_out(work.plans.model_of(wave), failure):
            await work.tell(f"Wave {wave.number} waits for the provider. {failure.message}")
        else:
            await _stop_for(work, wave, failure)
    age_s = now - (wave.unwanted_at or wave.sent_at.timestamp())
    wave.poll_at = now + min(max(age_s / 10, TIMING.wave_poll_s), TIMING.slowest_wave_poll_s)
    return await work.tending.save(wave)


async def _move(work: Work, wave: WaveRecord) -> bool:
    """True once the provider has nothing left of it."""
    if wave.stage == "gathering":
        await work.tending.release(wave)
        wave.stage = "recorded"
    if wave.provider != work.plans.model_of(wave).provider.name:
        if wave.stage == "recorded":
            return True
        raise Missing("pause", "bad_request", "It went to another provider's address.")
    if wave.stage == "creating":
        await _find_job(work, wave)
    if wave.stage == "created":
        await _poll(work, wave)
    if wave.stage == "recorded":
        await _delete_files(work, wave)
    return wave.stage == "recorded"


async def _find_job(work: Work, wave: WaveRecord) -> None:
    """Nobody knows whether the request to start it arrived."""
    now, api = work.look.now, work.api(wave)
    wave.doubted_at = wave.doubted_at or now
    id = await api.find(wave.sent)
    if not id and now - wave.doubted_at >= TIMING.wave_list_lag_s * api.patience:
        if doubt := _why_unlisted_proves_nothing(work, wave):
            raise Missing("pause", "bad_request", doubt)
        await api.withdraw(wave.sent)
        if not (id := await api.find(wave.sent)):
            await work.tending.release(wave)
            wave.stage = "recorded"
    if id:
        wave.stage, wave.provider_id, wave.doubted_at = "created", id, 0
    is_open = wave.stage == "creating"
    await work.tell(is_open * f"Making sure that wave {wave.number} was not sent already.")


def _why_unlisted_proves_nothing(work: Work, wave: WaveRecord) -> str:
    if wave.signature not in ("", work.plans.model_of(wave).provider.signature(wave.tag)):
        return "It was sent with another key, and this one does not see it."
    if wave.is_unanswered:
        return "It may have been started, but the provider never replied, and does not list it."
    return ""


async def _poll(work: Work, wave: WaveRecord) -> None:
    assert wave.provider_id
    job = await work.api(wave).job(wave.provider_id)
    if wave.unwanted_at and not (job.has_ended or wave.is_cancelled):
        with suppress(Failure):  # It may just have ended. If not, the next look asks again.
            job = job if job.state == "cancelling" else await work.api(wave).cancel(job.id)
            wave.is_cancelled = True
    wave.status, wave.answered = job.status, job.answered or int(job.share_done * wave.calls)
    if work.look.wave_message.startswith(f"Wave {wave.number} "):
        await work.tell("")
    if job.has_ended and await record(work, wave, job):
        wave.stage, wave.result_files = "recorded", [*job.result_files]
        await work.tending.save(wave)


async def _delete_files(work: Work, wave: WaveRecord) -> None:
    """Until the replies are on our disk, the provider has the only safe copy."""
    if await work.tending.is_the_originals(wave):
        return
    if wave.result_files and not await work.tending.is_on_disk(wave):
        raise Fenced
    try:
        await work.api(wave).clean_up(wave.sent, wave.result_files)
    except Failure as failure:
        if failure.action in ("wait", "retry"):
            raise
        if wave.file_id or wave.provider_id:
            note = f"The provider would not delete the files of a wave. {failure.message}"
            await work.tending.note(**{"note:files": note.encode(errors="replace")})


async def _stop_for(work: Work, wave: WaveRecord, failure: Failure) -> None:
    """Its calls may well have been paid for, so only a person can give them up."""
    if isinstance(failure, Missing) and work.look.state not in ("running", "paused"):
        await work.tending.release(wave, is_billed=True)
        wave.stage = "recorded"
        name = wave.provider_id or f"{wave.calls:,} calls"
        note = f"Wave {wave.number} ({name}) was not found, and may still be billed."
        return await work.tending.note(wave_message="", **{f"note:wave {wave.number}": note})
    return await work.tending.pause(
        failure.reason if failure.reason in ("auth", "quota") else "bad_request",
        f"Wave {wave.number} cannot be collected. {failure.message}\nGo on with the address and"
        " key that sent it, or give it up: cancel the batch, and retry its cancelled rows.",
    )
