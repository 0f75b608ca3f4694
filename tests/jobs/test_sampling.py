"""What a sample says of a finite set of rows, against scipy."""

import random

import pytest
import scipy

from askq.scoring.sampling import chance_of_at_most, interval


def test_the_tail_is_scipys_at_any_size():
    dice = random.Random(1)
    for total in [1, 2, 3, 10, 1000, 1_000_000] * 25:
        drawn = dice.randint(0, min(total, dice.choice([100, 5000, total])))
        hits = dice.choice([0, total, dice.randint(0, total), dice.randint(0, total // 20)])
        found = round(drawn * hits / total) + dice.choice([-40, -3, -1, 0, 1, 3, 40])
        assert chance_of_at_most(found, drawn=drawn, hits=hits, total=total) == pytest.approx(
            scipy.stats.hypergeom.cdf(found, total, hits, drawn), rel=1e-8, abs=1e-280
        )


def test_a_sample_that_cannot_be_is_refused():
    with pytest.raises(ValueError, match="cannot have"):
        chance_of_at_most(0, drawn=11, hits=0, total=10)


@pytest.mark.parametrize(
    ("found", "drawn", "total"), [(95, 100, 50_000), (95, 100, 120), (1, 2, 9), (4900, 5000, 10**6)]
)
def test_each_end_is_the_last_that_scipy_does_not_rule_out(found, drawn, total):
    low, high = interval(found, drawn=drawn, total=total)
    at_least = scipy.stats.hypergeom.sf(found - 1, total, [low - 1, low], drawn)
    at_most = scipy.stats.hypergeom.cdf(found, total, [high + 1, high], drawn)
    assert at_least[0] <= 0.025 < at_least[1]
    assert at_most[0] <= 0.025 < at_most[1]


@pytest.mark.parametrize("found", [0, 1, 50, 95, 100])
def test_of_very_many_rows_it_is_clopper_and_pearsons(found):
    shares = [hits / 10**6 for hits in interval(found, drawn=100, total=10**6)]
    exact = scipy.stats.binomtest(found, 100).proportion_ci(method="exact")
    assert shares == pytest.approx(tuple(exact), abs=2e-5)


def test_all_of_the_rows_leave_no_doubt_and_none_of_them_says_nothing():
    assert interval(7, drawn=10, total=10) == (7, 7)
    assert interval(0, drawn=0, total=10) == (0, 10)
    assert interval(0, drawn=0, total=0) == (0, 0)


@pytest.mark.parametrize(("drawn", "total"), [(1, 40), (10, 12), (20, 60), (100, 400)])
def test_the_interval_holds_the_truth_95_times_in_100_whatever_that_is(drawn, total):
    ends = [interval(found, drawn=drawn, total=total) for found in range(drawn + 1)]
    for hits in range(0, total + 1, 1 + total // 100):
        held = [found for found, (low, high) in enumerate(ends) if low <= hits <= high]
        assert scipy.stats.hypergeom.pmf(held, total, hits, drawn).sum() >= 0.95 - 1e-12
