"""What is worked out for a grid before it is paid for, and what its workers say of a cell."""

import pytest

from askq.jobs.prompt_cost import prompt_cost
from tests.grids import submit_grid
from tests.jobs.test_inheritance_machine import rig_for


async def test_the_prompts_that_are_sure_to_be_sent_count_at_their_columns_prices(desk):
    lines = ["n,body", *(f"{n},{'x' * 400_000}" for n in range(4))]
    columns = {
        "a": {"ask": "{body}", "price": "10,0"},
        "b": {"ask": "{body} {a}", "price": "100,0"},
        "maybe": {"ask": "{body} {a}", "when": "a == 'yes'", "price": "1000,0"},
        "after": {"ask": "{body} {maybe}", "price": "1000,0"},
    }
    id = await submit_grid(desk.store, lines, columns, start=False, where="n > 0")
    cost = await prompt_cost(desk.store, await desk.store.batches.get(id), ())
    assert (cost.rows, cost.usd) == (6, pytest.approx(3 * (1 + 10), rel=0.01))


async def test_flower_is_told_a_cells_column_and_model(desk, model):
    columns = {"a": {"ask": "{x}", "model": "one"}, "b": {"ask": "{a}", "when": "a == 'no'"}}
    await submit_grid(desk.store, ["x", "1"], columns, model="two")
    async with rig_for(desk, model) as rig:
        said = []
        while runs := await desk.bench.feed(rig.member):
            said += [(await rig.attempts.attempt(run)).words for run in runs]
    left_empty = "left empty (column b, two): Its condition is false."
    assert said == ["succeeded (column a, one)", left_empty]
