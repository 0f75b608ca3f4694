"""The cut keeps its promise whatever the confidences are worth."""

from random import Random

import pytest
import scipy

from askq.scoring.cascade import EARLY_RISK, RISK, Rank, allowed_in, cut, design, looks

SEEDS, WHOLE_RISK = 400, RISK + 2 * EARLY_RISK
CONFIDENCES = {
    "good": lambda row, is_wrong, chance: chance.random() - is_wrong / 2,
    "useless": lambda row, is_wrong, chance: chance.random(),
    "reversed": lambda row, is_wrong, chance: chance.random() + is_wrong / 2,
    "all equal": lambda row, is_wrong, chance: 1.0,
    "by row": lambda row, is_wrong, chance: -row,
}


def cut_of(ranks, wrong, agree, tier="standard"):
    designs = looks(len(ranks), allowed_in(len(ranks), agree), tier)
    return cut(ranks, [row not in wrong for row in range(len(ranks))], designs)


def kept_of(ranks, wrong, agree):
    return cut_of(ranks, wrong, agree).kept


def ranks_of(rows, wrong, kind, chance):
    return [Rank.drawn(CONFIDENCES[kind](row, row in wrong, chance), chance) for row in range(rows)]


def test_share_is_not_rounded_down_by_floats():
    assert [allowed_in(100, agree) for agree in (0.9, 0.93, 0.95, 0.999)] == [10, 7, 5, 0]


@pytest.mark.parametrize("rows", [1, 19, 20, 100, 1531, 50_000])
@pytest.mark.parametrize("agree", [0.5, 0.9, 0.95, 0.99])
def test_sample_is_the_smallest_that_holds_the_risk(rows, agree):
    size, stop_at = design(rows, allowed := allowed_in(rows, agree))
    risk, with_one_fewer = scipy.stats.hypergeom.cdf(
        stop_at - 1, rows, allowed + stop_at, [size, size - 1]
    )
    assert risk <= RISK + 1e-12 and with_one_fewer > RISK - 1e-12
    each = looks(rows, allowed, "standard")
    risks = [scipy.stats.hypergeom.cdf(k - 1, rows, allowed + k, size) for size, k in each]
    assert sum(risks) <= WHOLE_RISK < 0.05


@pytest.mark.parametrize("kind", CONFIDENCES)
@pytest.mark.parametrize(("rows", "every"), [(30, 3), (300, 9), (300, 3)])
def test_promise_holds(kind, rows, every):
    wrong, chance = {*range(rows // every)}, Random(f"{kind} {rows} {every}")
    runs = [kept_of(ranks_of(rows, wrong, kind, chance), wrong, 0.9) for _ in range(SEEDS)]
    missed = sum(len(kept & wrong) > rows // 10 for kept in runs)
    assert missed <= scipy.stats.binom.isf(1e-4, SEEDS, WHOLE_RISK)
    assert any(runs)


def test_promise_holds_when_worse_rows_are_added():
    """And the earlier sample is not paid for again."""
    wrong, chance, missed = {*range(0, 200, 25), *range(200, 300, 2)}, Random(0), 0
    for _ in range(SEEDS):
        ranks = ranks_of(300, wrong, "all equal", chance)
        before, after = cut_of(ranks[:200], wrong, 0.9, "batch"), cut_of(ranks, wrong, 0.9, "batch")
        assert len({row for row in after.sample if row < 200} - before.sample) < 20
        missed += len(after.kept & wrong) > 30
    assert missed <= scipy.stats.binom.isf(1e-4, SEEDS, RISK)


def test_good_confidence_keeps_more():
    wrong, chance = {*range(0, 2000, 5)}, Random(0)
    good, useless = (
        len(kept_of(ranks_of(2000, wrong, kind, chance), wrong, 0.95))
        for kind in ("good", "useless")
    )
    assert good > 2 * useless > 0


def test_order_of_the_rows_decides_no_tie():
    ranks, wrong = ranks_of(500, (), "all equal", Random(0)), {*range(0, 500, 4)}
    kept = kept_of(ranks, wrong, 0.9)
    assert {499 - row for row in kept_of(ranks[::-1], {499 - x for x in wrong}, 0.9)} == kept
    assert min(kept) < 50 and max(kept) > 450


def test_all_but_the_sample_is_kept_if_that_agrees():
    ranks = ranks_of(1000, (), "useless", Random(0))
    early, whole = cut_of(ranks, (), 0.9), cut_of(ranks, (), 0.9, "batch")
    assert early.sample < whole.sample and len(early.sample) < len(whole.sample) / 2
    assert early.kept == {*range(1000)} - early.sample
    assert whole.kept == {*range(1000)} - whole.sample


@pytest.mark.parametrize(("share", "steps"), [(0, {1}), (0.04, {1, 2, 3}), (0.5, {2})])
def test_sample_that_is_asked_in_steps_gives_the_same_cut_and_no_row_is_asked_in_vain(share, steps):
    chance, taken = Random(0), set()
    for _ in range(40):
        wrong = {*chance.sample(range(1000), round(1000 * share))}
        ranks, asked, step = ranks_of(1000, wrong, "good", chance), set(), 0
        while True:
            agrees = [row not in wrong if row in asked else None for row in range(1000)]
            if (found := cut(ranks, agrees, looks(1000, 100, "standard"))).kept is not None:
                break
            asked, step = asked | found.sample, step + 1
        assert found == cut_of(ranks, wrong, 0.9) and found.sample == asked
        taken.add(step)
    assert taken == steps
