"""No death, lost reply or change of mind sends a call twice, or leaves a wave unattended."""

import itertools
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest

from askq.agent.models.request import Attachment
from askq.agent.models.session import Session
from askq.core.settings import Settings
from askq.jobs.reuse.recipe import Parts, Recipe
from askq.jobs.reuse.replaying import Replaying
from askq.store.errors import Conflict
from askq.store.ids import run_id
from askq.store.inheriting import Source
from askq.store.questions import Question
from askq.store.submitting import Submission
from askq.store.waves import tending
from askq.store.waves.tending import Fenced, Tending
from askq.workers.waves.tender import Tender
from tests.invariants import check_store
from tests.model_server import drop, error, standard_question
from tests.waves.rig import Rig


class Death(BaseException):
    """Nothing catches it, so the worker does no more than a killed one would."""


class Reaper:
    """Once armed, kills at the next new moment: before or after a request, or after a script.

    A moment is a place and how often it has been passed, since the number of polls varies.
    """

    def __init__(self, monkeypatch, every=1):
        self.is_armed, self.places = False, set()
        self._every, self._moments, self._passed = every, set(), Counter()
        stream, do = Session.stream, Tending._do

        @asynccontextmanager
        async def dying_stream(session, method, path, **parts):
            name = f"{method} {path.split('/')[1]}{path.count('/')}"
            self.pass_by(f"before {name}")
            async with stream(session, method, path, **parts) as response:
                self.pass_by(f"after {name}")
                yield response

        async def dying_do(tending, action, **arguments):
            found = await do(tending, action, **arguments)
            if action not in ("look", "note", "waiting", "unrecorded"):
                self.pass_by(f"after {action}")
            return found

        monkeypatch.setattr(Session, "stream", dying_stream)
        monkeypatch.setattr(Tending, "_do", dying_do)

    def arm(self):
        self.is_armed, self._passed = True, Counter()

    def pass_by(self, place):
        self._passed[place] += 1
        if not self.is_armed or (moment := (place, self._passed[place])) in self._moments:
            return
        self._moments.add(moment)
        if len(self._moments) % self._every == 0:
            self.is_armed = False
            self.places.add(place)
            raise Death


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_death_at_any_moment_pays_nothing_twice(rig, model, monkeypatch, is_cancelled):
    reaper = Reaper(monkeypatch)
    for moment in itertools.count():
        model.reset()
        id = await rig.submit(["a", "b", "c"], max_cost=1)
        await rig.work()
        if is_cancelled:
            model.configure(batch_share=0.5)
            await rig.in_wave(id, answered=1)
            await rig.batches.cancel(id)
        reaper.arm()
        with suppress(Death):
            await rig.stopped(id)
            break
        check_store(rig.bench.redis)
        await rig.stopped(id)
        model.configure(batch_share=1)
        await rig.batches.retry(id)
        batch = await rig.stopped(id)
        assert sorted(entry.question for entry in rig.billed()) == ["a", "b", "c"], moment
        assert batch.cost_usd == pytest.approx(sum(entry.cost_usd for entry in rig.billed()))
        assert (batch.counts["succeeded"], model.batches().files) == (3, []), moment
        await rig.batches.delete(id)
    requests = ["post batches3"] if is_cancelled else ["post files1", "post batches1"]
    requests += ["get batches2", "get files3", "delete files2"]
    assert {f"{when} {each}" for when in ("before", "after") for each in requests} <= reaper.places


@pytest.mark.parametrize("reply", [drop(after=True), error(500, after=True)])
async def test_a_job_whose_reply_was_lost_is_found_though_the_list_lags(rig, model, timing, reply):
    timing(wave_list_lag_s=60)
    model.configure(batch_faults={"create": reply}, list_lag_s=60)
    id = await rig.submit(3)

    async def has_looked_in_vain():
        return model.batches().requests.count("list") > 4

    await rig.until(has_looked_in_vain)
    assert len(rig.jobs()) == 1
    model.configure(list_lag_s=0)
    await rig.check_answered(id)
    assert len(rig.jobs()) == 3


async def test_a_lost_job_that_another_key_does_not_see_is_not_sent_again(rig, model):
    model.configure(batch_faults={"create": drop(after=True)}, list_lag_s=600)
    id, first = await rig.submit(3), rig.agents["default"]
    await rig.work()
    await rig.look()
    rig.agents["default"] = other = replace(first, api_key="of-another-project")
    model.configure(batch_faults={}, key=other.api_key)
    async with other.plan().model.provider.connected():
        assert "another key" in (await rig.stopped(id)).message
    rig.agents["default"] = first
    model.configure(list_lag_s=0, key=first.api_key)
    await rig.batches.resume(id)
    await rig.check_answered(id)


async def test_a_worker_that_wakes_after_its_wave_was_given_up_can_start_nothing(
    rig, model, monkeypatch
):
    id, commit = await rig.submit(3), Tending.commit

    async def sleep_after(tending, *arguments):
        monkeypatch.setattr(Tending, "commit", commit)
        assert await commit(tending, *arguments)
        await rig.stopped(id)
        return True

    monkeypatch.setattr(Tending, "commit", sleep_after)
    await rig.work()
    (tending,) = await rig.take()
    with pytest.raises(Fenced):
        await Tender(rig.store.link, rig.member, rig.agents, tending).look()
    assert (model.batches().requests.count("create"), len(rig.jobs())) == (4, 3)
    await rig.check_answered(id)


@pytest.fixture
async def half_answered(rig, model):
    """A batch of six rows whose first wave stands still, with three calls billed."""
    model.configure(batch_share=0.5)
    id = await rig.submit(6, max_cost=1)
    await rig.batches.name(id, "first")
    await rig.in_wave(id, answered=3)
    return id


async def test_a_paused_batch_has_its_wave_recorded_and_starts_no_other(rig, model, half_answered):
    await rig.batches.pause(half_answered)
    model.configure(batch_share=1)

    async def is_recorded():
        return not (await rig.get(half_answered)).waves

    await rig.until(is_recorded)
    await rig.look()
    assert rig.jobs() == ["completed"]
    await rig.batches.resume(half_answered)
    await rig.check_answered(half_answered)


async def test_cancel_cancels_upstream_and_keeps_what_was_finished(rig, model, half_answered):
    await rig.batches.cancel(half_answered)
    batch = await rig.stopped(half_answered)
    assert (rig.jobs(), len(rig.billed())) == (["cancelled"], 4)
    assert batch.cost_usd == pytest.approx(sum(entry.cost_usd for entry in rig.billed()))
    model.configure(batch_share=1)
    await rig.batches.retry(half_answered)
    await rig.check_answered(half_answered)


@pytest.mark.parametrize("tier", ["batch", "standard"])
async def test_rows_retried_while_their_wave_is_out_wait_for_it(rig, model, half_answered, tier):
    model.configure(hold_cancel=True)
    await rig.batches.cancel(half_answered)
    await rig.look()
    await rig.batches.configure(half_answered, Settings(tier=tier))
    await rig.batches.retry(half_answered)
    await rig.work()
    await rig.look()
    assert (rig.bench.marks(half_answered), rig.jobs()) == ("wwwwww", ["cancelling"])
    model.configure(hold_cancel=False, batch_share=1)
    await rig.check_answered(half_answered)


async def test_a_reply_does_not_land_on_an_answer_that_a_person_gave(rig, model, half_answered):
    run = run_id(half_answered, 2)
    await rig.store.edits.set(await rig.store.runs.get(run), "Mine.")
    model.configure(batch_share=1)
    batch = await rig.stopped(half_answered)
    assert [step.kind for step in (await rig.store.runs.steps(run)).items] == ["end"]
    assert batch.cost_usd == pytest.approx(sum(entry.cost_usd for entry in rig.billed()))


async def test_a_change_of_tier_takes_the_rest_out_of_the_wave(rig, half_answered):
    await rig.batches.configure(half_answered, Settings(tier="standard"))
    await rig.check_answered(half_answered)
    assert (rig.jobs(), rig.tiers()["batch"]) == (["cancelled"], 3)


async def test_a_fleet_sees_off_the_wave_of_a_deleted_batch(rig, model, half_answered):
    await rig.batches.delete(half_answered)

    async def is_forgotten():
        return not rig.bench.redis.keys("askq:tended*")

    await rig.until(is_forgotten)
    assert (rig.jobs(), model.batches().files) == (["cancelled"], [])
    assert not rig.bench.redis.keys("askq:wave*")


@pytest.mark.parametrize("read", ["settings", "details", "attachment"])
async def test_a_batch_that_is_deleted_as_a_worker_reads_it_is_no_error(
    rig, model, monkeypatch, caplog, read
):
    question = Question("What is it?", attachments=[Attachment("d", "a.txt", "text/plain", 1, 1)])
    batch = await rig.store.submit([question], Submission(attachments={"d": lambda: b"a"}))
    really_read = getattr(rig.member, read)

    async def too_late(name):
        await rig.batches.delete(batch.id)
        return await really_read(name)

    monkeypatch.setattr(rig.member, read, too_late)
    (run,) = await rig.bench.feed(rig.member)
    rig = Rig(rig.bench, model, rig.member, rig.agents)  # It keeps the methods that it finds.
    outcome = await rig.attempts.attempt(run)
    assert (outcome.reason, caplog.text, model.stats().calls) == ("fenced", "", 0)


async def test_a_batch_with_no_fleet_is_not_deleted_over_its_wave(rig, half_answered):
    rig.bench.redis.hset(f"askq:{half_answered}", "owner", "a command")
    with pytest.raises(Conflict, match="askq cancel"):
        await rig.batches.delete(half_answered)


@pytest.mark.parametrize("died_first", [False, True])
async def test_an_edited_file_takes_the_wave_with_it(rig, model, half_answered, died_first):
    await rig.batches.pause(half_answered)
    numbers = [9, 5, 4, 3, 1, 0]
    earlier = [half_answered]
    for _ in range(1 + died_first):
        id = await rig.submit(map(standard_question, numbers), paused=True, max_cost=1)
        for each in earlier:
            await rig.store.inheriting.inherit(id, Source(each))
        earlier.insert(0, id)
    for each in earlier[1:]:
        await rig.batches.cancel(each)
    await rig.batches.resume(id)
    await rig.work()
    await rig.look()
    model.configure(batch_share=1)
    await rig.check_answered(id, numbers)
    assert "cancelled" not in rig.jobs()


async def test_a_wave_that_cannot_be_found_is_given_up_only_by_a_person(rig, model, half_answered):
    model.configure(batch_faults={"retrieve": error(404, "No batch found.")})
    assert "cannot be collected" in (await rig.stopped(half_answered)).message
    await rig.batches.cancel(half_answered)
    batch = await rig.stopped(half_answered)
    assert batch.lost_usd > 0
    assert "may still be billed" in " ".join(batch.notes)
    assert len(rig.jobs()) == 1


async def test_the_cap_holds_back_for_the_lines_of_rows_that_were_removed(rig, model):
    model.configure(batch_share=0)
    await rig.in_wave(old := await rig.submit(6, max_cost=1))
    await rig.batches.pause(old)
    held = rig.bench.redis.hget(f"askq:{old}", "reserved")
    id = await rig.submit(map(standard_question, [3, 9]), paused=True, max_cost=1)
    await rig.store.inheriting.inherit(id, Source(old))
    await rig.batches.cancel(old)
    assert int(rig.bench.redis.hget(f"askq:{id}", "reserved")) == int(held) > 0
    model.configure(batch_share=1)
    await rig.batches.resume(id)
    await rig.check_answered(id, [3, 9])


async def test_documents_that_change_during_the_first_wave_cost_no_line_twice(rig, model):
    model.configure(batch_share=0)
    await rig.in_wave(old := await rig.submit(3))
    await rig.batches.pause(old)
    id, replaying = await rig.submit(3, paused=True), Replaying(rig.store, Recipe([], Parts()))
    await rig.store.inheriting.inherit(id, Source(old, vouch=replaying.vouch))
    await rig.batches.cancel(old)
    model.configure(batch_share=1)
    await rig.batches.resume(id)
    await rig.check_answered(id)


async def test_no_file_is_deleted_before_its_replies_are_on_the_disk(rig, model, monkeypatch):
    async def lose_the_last_write(_):
        for key in rig.bench.redis.keys("askq:waves:*"):
            for tag, record in rig.bench.redis.hgetall(key).items():
                if b'"recorded"' in record and not lost:
                    lost.append(len(model.batches().files))
                    rig.bench.redis.hset(key, tag, record.replace(b'"recorded"', b'"created"'))

    lost = []
    monkeypatch.setattr(tending, "on_disk", lose_the_last_write)
    id = await rig.submit(3)
    with pytest.raises(Fenced):
        await rig.stopped(id)
    assert lost == [len(model.batches().files)] == [2]
    await rig.check_answered(id)
