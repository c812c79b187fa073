import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from confcal.core import intervals
from confcal.core.estimates import metrics_table, ratio, share, spread


@pytest.mark.parametrize(("hits", "n"), [(0, 7), (2, 2), (3, 10), (97, 100), (40_000, 100_000)])
def test_clopper_pearson_matches_scipy(hits, n):
    exact = stats.binomtest(hits, n).proportion_ci()
    assert intervals.clopper_pearson(hits, n) == pytest.approx((exact.low, exact.high))


def test_no_items_give_no_interval():
    assert np.isnan(intervals.clopper_pearson(0, 0)).all()


def fisher(hits, n, other_hits, other_n):
    return stats.hypergeom.cdf(hits, n + other_n, hits + other_hits, n)


def test_p_lower_is_close_to_fishers_test():
    for table in [(210, 300, 240, 300), (12, 30, 24, 30), (80, 100, 9000, 10_000)]:
        hits, n, other_hits, other_n = table
        cells = [[hits, n - hits], [other_hits, other_n - other_hits]]
        exact = stats.fisher_exact(cells, alternative="less").pvalue
        assert fisher(*table) == pytest.approx(exact)
        assert intervals.p_lower(*table) == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize(("n", "other_n"), [(3, 300), (300, 3), (10, 10), (20, 2000), (200, 200)])
def test_p_lower_keeps_its_level_however_lopsided_the_table(n, other_n):
    hits, others = np.arange(n + 1)[:, None], np.arange(other_n + 1)
    p = intervals.p_lower(hits, n, others, other_n)
    for rate, level in itertools.product([0.02, 0.2, 0.5, 0.8, 0.98], [0.05, 0.001, 0.00005]):
        chance = stats.binom.pmf(hits, n, rate) * stats.binom.pmf(others, other_n, rate)
        assert chance[p <= level].sum() <= level


def test_p_lower_is_one_without_items_or_without_a_gap():
    assert [intervals.p_lower(*x) for x in [(0, 0, 3, 9), (3, 9, 0, 0), (5, 9, 3, 9)]] == [1, 1, 1]


def test_holm_steps_down_and_skips_tests_not_made():
    adjusted = intervals.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.025, 0.9])


def interval(values, scale, cluster=None, **columns):
    def estimator(part):
        return {"mean": ratio(part, part["x"], scale=scale)}

    table = metrics_table(pd.DataFrame({"x": values, **columns}), estimator, cluster=cluster)
    return table[["ci_low", "ci_high"]].iloc[0].to_numpy()


def test_the_interval_of_a_light_tailed_mean_is_students():
    values = np.linspace(-0.6, 0.6, 25)
    exact = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(values, "real") == pytest.approx(exact)


@pytest.mark.parametrize("scale", ["bounded", "rate", "positive", "real"])
def test_a_count_gives_the_interval_of_repeated_rows(scale):
    rng = np.random.default_rng(0)
    values, counts = rng.random(40) ** 4, rng.integers(0, 5, 40)
    repeated = interval(values.repeat(counts), scale)
    assert interval(values, scale, count=counts) == pytest.approx(repeated)


def test_copies_within_a_cluster_add_no_evidence():
    hits = np.arange(30) < 21
    frame = pd.DataFrame({"hit": hits.repeat(50), "pack": np.arange(30).repeat(50)})
    row = metrics_table(frame, lambda x: {"share": share(x, x["hit"])}, cluster="pack").iloc[0]
    low, high = intervals.clopper_pearson(21, 30)
    assert low - 0.03 < row.ci_low < low
    assert high < row.ci_high < high + 0.03


def test_a_bounded_mean_allows_for_an_extreme_that_no_item_showed():
    values = np.linspace(0.001, 0.002, 100)
    assert interval(values, "bounded")[1] >= intervals.clopper_pearson(0, 100)[1]
    assert interval(1 - values, "bounded")[0] <= intervals.clopper_pearson(100, 100)[0]


def test_a_shortfall_raises_only_the_upper_bound_and_never_past_the_top():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 50)})
    plain = ratio(frame, frame["x"], scale="bounded")
    low, high = spread(plain, None, None).bounds()
    assert spread(replace(plain, shortfall=0.1), None, None).bounds() == (low, high + 0.1)
    assert spread(replace(plain, shortfall=0.9), None, None).bounds() == (low, 1)


def test_the_mean_of_thirty_lognormal_errors_is_covered():
    frame, rng, held = pd.DataFrame(index=range(30)), np.random.default_rng(0), 0
    for errors in rng.lognormal(size=(1500, 30)):
        low, high = spread(ratio(frame, errors, scale="positive"), None, None).bounds()
        held += low <= np.exp(0.5) <= high
    assert held / 1500 >= 0.93
