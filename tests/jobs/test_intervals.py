"""The statistics, against scipy."""

import random

import pytest
import scipy

from askq.jobs.scores import intervals


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 20), (7, 10), (20, 20), (900, 1319)])
def test_single_answers_get_wilsons_interval(right, total):
    rows = [[1]] * right + [[0]] * (total - right)
    assert intervals.of_share(rows) == pytest.approx(
        tuple(scipy.stats.binomtest(right, total).proportion_ci(method="wilson"))
    )


def test_with_repeats_the_interval_holds_the_truth_though_few_rows_are_hard():
    dice, truth, held = random.Random(1), 0.95 * 0.97, 0
    for _ in range(500):
        chances = [0.97 * (dice.random() < 0.95) for _ in range(20)]
        low, high = intervals.of_share([[dice.random() < p for _ in range(10)] for p in chances])
        held += low <= truth <= high
    assert held >= 0.95 * 500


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
        tuple(scipy.stats.ttest_rel(b, a).confidence_interval())
    )
