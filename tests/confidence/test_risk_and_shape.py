import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import confcal as cc
from confcal.confidence import risk
from confcal.confidence.bands import band_limits, shape
from confcal.confidence.tally.tables import whole
from tests.runs import made, random_calls


def areas(calls):
    return cc.risk_areas(calls)["value"].tolist()


@pytest.mark.parametrize(
    ("confidence", "outcome", "area"),
    [
        ([200, 300], ["wrong", "correct"], 1),
        ([0.3, 0.8], ["correct", "correct"], np.nan),
        ([0.9, 0.1], ["wrong", "correct"], 0),
        ([0.9, 0.7, 0.7, 0.7, 0.2], ["correct"] * 2 + ["wrong"] * 3, 5 / 6),
    ],
)
def test_small_areas_that_other_libraries_get_wrong(confidence, outcome, area):
    found = cc.discrimination(made(confidence, outcome)).auroc[0]
    assert found == pytest.approx(area, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_risk_areas_are_the_mean_over_every_order_of_the_ties(seed):
    rng = np.random.default_rng(seed)
    confidence, erring = rng.integers(0, 3, 6), rng.random(6) < 0.5
    orders = np.array(list(itertools.permutations(range(6))))
    orders = orders[(np.diff(confidence[orders]) <= 0).all(axis=1)]
    errors = erring[orders].cumsum(axis=1).mean(axis=0)
    expected = [np.mean(errors / np.arange(1, 7)), np.trapezoid(np.append(0, errors)) / 36]
    calls = made(confidence, np.where(erring, "wrong", "correct"))
    assert areas(calls) == pytest.approx(expected)


def test_augrc_follows_from_accuracy_and_auroc():
    calls = random_calls(0, 2000).dropna().query("outcome in ['correct', 'wrong', 'spurious']")
    right = calls.outcome == "correct"
    a, area = right.mean(), roc_auc_score(right, calls.confidence)
    assert areas(calls)[1] == pytest.approx((1 - area) * a * (1 - a) + (1 - a) ** 2 / 2)


@pytest.mark.parametrize("outcome", ["correct", "wrong", "spurious"])
def test_augrc_influence_is_the_change_from_one_more_call(outcome):
    calls = random_calls(1, 20_000)
    before, after = areas(calls)[1], areas(pd.concat([calls, made([0.6], [outcome])]))[1]
    moves = risk.augrc_influence(whole(calls), before, np.array([0.6]), outcome == "correct")
    assert moves[0] == pytest.approx(after - before, rel=1e-2)


def banded(accuracies, size):
    right = np.rint(np.array(accuracies) * size).astype(int)
    calls = made(np.tile(np.arange(len(right)), 2), np.repeat(["correct", "wrong"], len(right)))
    return whole(calls.assign(count=np.append(right, size - right)))


@pytest.mark.parametrize(
    ("accuracies", "size", "verdict"),
    [
        ([0.5, 0.62, 0.6, 0.8], 300, "rises"),
        ([0.9, 0.8, 0.82, 0.6], 300, "falls"),
        ([0.9, 0.6, 0.6, 0.9], 300, "non-monotone"),
        ([0.7, 0.705, 0.7, 0.695], 5000, "flat"),
        ([0.7, 0.7, 0.7, 0.7], 100, "inconclusive"),
        ([0, 0.5, 0.5, 1], 2, "inconclusive"),
        ([0.7], 5000, "inconclusive"),
    ],
)
def test_the_shape_follows_the_evidence(accuracies, size, verdict):
    tally = banded(accuracies, size)
    assert shape(tally, band_limits(tally, len(accuracies))[0]).verdict == verdict


def test_mistakes_are_the_surest_errors_whatever_the_row_order():
    calls = random_calls(2, 500, digits=1).assign(id=np.arange(500))
    errors = calls.query("outcome in ['wrong', 'spurious']")
    found = cc.mistakes(calls, n=7)
    assert found.confidence.tolist() == errors.confidence.nlargest(7).tolist()
    assert cc.mistakes(calls[::-1], n=7).id.tolist() == found.id.tolist()
    least = cc.mistakes(calls, n=7, lower_is_surer=True)
    assert least.confidence.tolist() == errors.confidence.nsmallest(7).tolist()
