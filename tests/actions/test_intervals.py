"""The statistics, against scipy and statsmodels."""

import random

import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from askq.actions.scores import intervals


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 20), (7, 10), (20, 20), (900, 1319)])
def test_single_answers_get_wilsons_interval(right, total):
    rows = [[1]] * right + [[0]] * (total - right)
    assert intervals.of_share(rows) == pytest.approx(
        proportion_confint(right, total, method="wilson")
    )


@pytest.mark.parametrize("seed", range(5))
def test_repeats_count_as_much_as_their_clustered_error_says(seed):
    dice = random.Random(seed)
    chances = [dice.betavariate(1, 0.5) for _ in range(60)]
    rows = [[dice.random() < chance for _ in range(dice.randint(3, 5))] for chance in chances]
    groups, scores = zip(*((i, float(x)) for i, row in enumerate(rows) for x in row), strict=True)
    options = {"groups": groups, "use_correction": False}
    fit = OLS(scores, [1] * len(scores)).fit(cov_type="cluster", cov_kwds=options)
    share, size = fit.params[0], fit.params[0] * (1 - fit.params[0]) / fit.bse[0] ** 2
    assert 60 < size < len(scores)
    expected = proportion_confint(share * size, size, method="wilson")
    assert intervals.of_share(rows) == pytest.approx(expected)


def test_repeats_that_always_agree_add_nothing():
    rows = [[1]] * 7 + [[0]] * 3
    assert intervals.of_share([row * 5 for row in rows]) == pytest.approx(intervals.of_share(rows))
    assert intervals.of_share([[1] * 5] * 4) == pytest.approx(intervals.of_share([[1]] * 4))


@pytest.mark.parametrize("count", [2, 3, 4, 5, 30, 501, 502, 5000])
def test_a_paired_difference_gets_students_interval(count):
    dice = random.Random(count)
    a, b = ([dice.random() for _ in range(count)] for _ in "ab")
    differences = [y - x for x, y in zip(a, b, strict=True)]
    assert intervals.of_mean(differences) == pytest.approx(
        tuple(stats.ttest_rel(b, a).confidence_interval())
    )
