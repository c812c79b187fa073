import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.core.estimates import ratio, spread
from confcal.reporting.tables import metric_cells


def bounds(errors, sizes, scale):
    estimate = ratio(pd.DataFrame(index=range(len(errors))), errors, sizes, scale=scale)
    return estimate.value, *spread(estimate, None, None).bounds()


@pytest.mark.parametrize("n", [4, 5, 12, 40])
def test_a_part_of_the_truth_has_an_interval_within_100_percent_or_none(n):
    rng = np.random.default_rng(n)
    sizes = rng.integers(1, 30, (100, n))
    found = np.array([bounds(rng.binomial(x, rng.beta(1, 1, n)), x, "part") for x in sizes])
    value, low, high = found[~np.isnan(found[:, 1])].T
    assert len(value) > 5
    assert ((low >= 0) & (low <= value) & (value <= high) & (high <= 1)).all()


@pytest.mark.parametrize("scale", ["rate", "positive"])
def test_a_figure_that_is_all_one_outlier_has_no_interval(scale):
    value, *ends = bounds(np.array([5000, *[2] * 199]), np.full(200, 12), scale)
    assert value == 5398 / 2400
    assert np.isnan(ends).all()


def test_a_rare_error_and_a_steady_rate_over_100_percent_keep_their_intervals():
    assert bounds(np.array([1, *[0] * 999]), np.full(1000, 12), "rate")[2] < 0.02
    _, low, high = bounds(np.arange(10, 30), np.full(20, 10), "rate")
    assert 1 < low < 1.95 < high < 3


def test_three_transcripts_are_too_few_to_say():
    run = {"truth": ["a b c d"] * 3, "prediction": ["a b c d", "a x c d", "a b c"]}
    result = cc.analyse(run, task="transcription")
    rows = metric_cells(result["metrics"], result.glossary).rows
    assert ["Deletions", "8.3%", "too few to say"] in rows
