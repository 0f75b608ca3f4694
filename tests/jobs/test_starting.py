"""Which rows a sample takes."""

import pytest

from askq.jobs.starting import last_sample, start


async def batch_of(desk, rows):
    desk.questions(*(f"q{n}" for n in range(rows)))
    await desk.choose()
    return await desk.store.batches.get(desk.id)


async def test_a_file_that_repeats_a_pattern_is_sampled_across_the_pattern(desk):
    """As one of 100 firms is, with the same ten questions for each."""
    rows = await start(desk.store, await batch_of(desk, 1000), 20)
    assert [(row - 1) // 50 for row in rows] == [*range(20)]
    assert len({row % 10 for row in rows}) > 5


@pytest.mark.parametrize(("rows", "size"), [(3, 2), (7, 6), (5, 20)])
async def test_no_row_is_drawn_twice_and_another_try_has_the_same_rows(desk, rows, size):
    batch = await batch_of(desk, rows)
    drawn = await start(desk.store, batch, size)
    assert len({*drawn}) == len(drawn) == min(rows, size)
    assert await start(desk.store, batch, size) == drawn


async def test_a_sample_of_which_format_2_kept_only_the_size_is_the_rows_that_it_asked(desk):
    await desk.store.batches.sample((await batch_of(desk, 40)).id, asked := [6, 16, 26, 36])
    assert await last_sample(desk.store, await desk.store.batches.get(desk.id)) == asked
