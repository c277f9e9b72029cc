from math import comb

import pytest

from tokentax.stats import central_interval, fisher_exact, least_squares, resampled_sums, t_quantile, wilson


@pytest.mark.parametrize(("freedom", "tabled"), [(3, 3.182), (4, 2.776), (10, 2.228), (120, 1.980)])
def test_t_quantile(freedom, tabled):
    assert t_quantile(freedom) == pytest.approx(tabled, rel=0.002)


def test_fishers_test_on_the_lady_tasting_tea():
    assert fisher_exact(4, 4, 4, 8) == pytest.approx(1 / comb(8, 4))
    assert fisher_exact(3, 4, 4, 8) == pytest.approx(17 / 70)


def test_wilsons_interval():
    assert wilson(0.5, 100, 1.96) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_least_squares_needs_independent_columns():
    assert least_squares([[1, 0], [1, 1], [1, 2]], [6, 0, 0]) == pytest.approx([5, -3])
    assert least_squares([[1, 2], [2, 4], [3, 6]], [1, 2, 3]) is None


def test_pooling_many_rows_keeps_the_spread_of_their_sum():
    rows = [[number % 2] for number in range(2500)]  # The sum's standard deviation is 25.
    low, high = central_interval([total for [total] in resampled_sums(rows)])
    assert (low, high) == pytest.approx((1250 - 49, 1250 + 49), abs=8)
