"""A grid's cells at the cheaper tiers."""

from collections import Counter
from contextlib import suppress

import pytest

from tests.grids import submit_grid
from tests.invariants import check_store
from tests.waves.test_paying_once import Death, Reaper

MINI, NANO = "gpt-5.4-mini", "gpt-5.4-nano"
COLUMNS = {
    "a": {"ask": "A {x}", "model": MINI, "system": "For A."},
    "b": {"ask": "B {x}", "model": NANO, "system": "For B.", "price": "100,100"},
    "c": {"ask": "C {x}", "model": MINI, "system": "For C."},
    "d": {"ask": "D {a} {b}", "model": NANO, "system": "For D."},
}


async def submit(rig, rows, columns=COLUMNS, **options):
    lines = ["x,y", *(f"row{number},y" for number in range(rows))]
    return await submit_grid(rig.store, lines, columns, **{"tier": "batch"} | options)


def sizes(model):
    return [job["request_counts"]["total"] for job in model.batches().jobs]


async def check(rig, id, rows):
    batch = await rig.stopped(id)
    assert (batch.status, batch.counts["succeeded"]) == ("finished", 4 * rows)
    assert [*Counter(entry.question for entry in rig.billed()).values()] == [1] * 4 * rows
    for body in rig.model.requests():
        system, question = (message["content"] for message in body["messages"])
        column = COLUMNS[question[0].lower()]
        assert (body["model"], system[:6]) == (column["model"], column["system"])
    return batch


async def test_each_line_is_made_and_priced_as_its_column_and_a_wave_has_one_model(rig, model):
    batch = await check(rig, id := await submit(rig, 6), 6)
    assert all(f"price for {name}" in " ".join(batch.notes) for name in (MINI, NANO))
    assert sorted(sizes(model)[:2]) + sizes(model)[2:] == [5, 10, 5]
    assert rig.tiers() == {"default": 4, "batch": 20}
    billed = {entry.question: entry for entry in rig.billed()}
    for a, b, _, d in zip(*[iter((await rig.store.runs.page(id)).items)] * 4, strict=True):
        assert a.cost_usd == pytest.approx(billed[a.question].cost_usd)
        assert b.cost_usd >= b.tokens * 50 / 1e6
        assert 0 < d.cost_usd < billed[d.question].cost_usd / 3
        assert d.answer == f"Answer to: D {a.answer} {b.answer}"


async def test_a_columns_wrong_model_is_found_before_any_wave_has_it(rig, model):
    model.configure(models=[MINI])
    batch = await rig.stopped(await submit(rig, 4))
    assert (batch.reason, rig.jobs()) == ("bad_request", [])


async def test_the_cap_holds_back_each_line_at_its_columns_price(rig, model):
    columns = {"a": COLUMNS["a"], "b": COLUMNS["b"]}
    batch = await rig.stopped(await submit(rig, 30, columns, max_cost=0.2, max_output_tokens=50))
    assert batch.reason == "spend_cap"
    assert 0.1 < batch.cost_usd <= 0.2


async def test_a_death_at_any_moment_pays_for_no_cell_twice(rig, model, monkeypatch):
    class OfTenders(Reaper):
        def pass_by(self, place):
            if "chat" not in place:
                super().pass_by(place)

    reaper = OfTenders(monkeypatch, every=3)
    while True:
        model.reset()
        id = await submit(rig, 2, max_cost=10)
        await rig.work()
        reaper.arm()
        with suppress(Death):
            await rig.stopped(id)
            break
        check_store(rig.bench.redis)
        await check(rig, id, 2)
        await rig.batches.delete(id)


async def test_a_wave_outlives_a_change_of_columns(rig, model):
    model.configure(batch_share=0)
    await rig.in_wave(await submit(rig, 4, COLUMNS | {"c": COLUMNS["c"] | {"price": "7,7"}}))
    id = await submit(rig, 4, {name: COLUMNS[name] for name in "bad"})
    model.configure(batch_share=1)
    batch = await rig.stopped(id)
    assert {*Counter(entry.question for entry in rig.billed()).values()} == {1}
    dropped = [entry for entry in rig.billed() if entry.question.startswith("C")]
    of_c = sum(entry.input_tokens + entry.output_tokens for entry in dropped) * 7 / 1e6
    assert (batch.counts["succeeded"], batch.removed_usd) == (12, pytest.approx(of_c))


async def test_flex_holds_for_every_column(rig):
    batch = await check(rig, await submit(rig, 2, tier="flex"), 2)
    assert all(f"price for {name}" in " ".join(batch.notes) for name in (MINI, NANO))
    assert rig.tiers() == {"flex": 8}


async def test_a_deadline_counts_the_cells_that_wait_for_others(rig, model):
    model.configure(batch_share=0)
    await rig.in_wave(id := await submit(rig, 5, deadline="10m"))
    rig.member.limits = (11, 0)  # Enough for the 12 cells in waves, but not for 4 more.
    await rig.look()
    rig.member.limits = (0, 0)
    batch = await check(rig, id, 5)
    assert "left the batch tier" in " ".join(batch.notes)
