import numpy as np
import pytest
from scipy import stats

import confcal as cc
from tests.runs import made, random_calls


def screened(n=1500, seed=0, digits=2):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.3
    return cc.binary.score(truth, (rng.normal(size=n) + 2.5 * truth).round(digits))


def every_gate(calls):
    """Each threshold, with the right answers and the errors that it keeps, by counting."""
    right, erring = (
        calls.confidence[calls.outcome.isin(x)].dropna().to_numpy()
        for x in (["correct"], ["wrong", "spurious"])
    )
    gates = np.union1d(right, erring)
    return gates, *((side >= gates[:, None]).sum(axis=1) for side in (right, erring))


@pytest.mark.parametrize("calls", [screened(), screened(digits=0), random_calls(0, 3000)])
def test_recall_and_fpr_stop_at_the_first_binomial_test_that_fails(calls):
    calls = calls[calls.outcome != "unjudged"]
    gates, hits, errors = every_gate(calls)
    truths = calls.outcome.isin(["correct", "wrong", "missed"]).sum()
    row = cc.choose_gate(calls, min_recall=0.5).iloc[0]
    assert row.threshold == gates[stats.binom.sf(hits - 1, truths, 0.5) <= 0.05].max()
    assert row.just_threshold == gates[hits / truths >= 0.5].max()
    row = cc.choose_gate(calls, max_fpr=0.1).iloc[0]
    assert row.threshold == gates[stats.binom.cdf(errors, errors[0], 0.1) <= 0.05].min()
    assert row.just_threshold == gates[errors / errors[0] <= 0.1].min()


def test_beside_each_promise_of_precision_is_the_loosest_gate_that_just_meets_it():
    calls = screened()
    gates, hits, errors = every_gate(calls)
    for row in cc.gate_menu(calls).itertuples():
        just = gates[hits / (hits + errors) >= row.target].min()
        assert row.just_threshold == just <= row.threshold
        assert row.just_correct_kept == hits[gates == just][0] / hits[0]


def test_several_targets_share_the_risk_and_are_met_by_one_gate():
    calls, targets = screened(), {"min_precision": 0.7, "min_recall": 0.7, "max_fpr": 0.06}
    row = cc.choose_gate(calls, **targets).iloc[0]
    alone = cc.choose_gate(calls, max_fpr=0.06, risk=0.05 / 3).iloc[0]
    assert row.status == "chosen" and row.threshold >= alone.threshold
    assert row.precision_ci_low > 0.7 and row.recall_ci_low > 0.7 and row.fpr_ci_high < 0.06


def test_targets_that_are_each_within_reach_may_not_be_together():
    calls, targets = screened(), {"min_recall": 0.95, "max_fpr": 0.02}
    assert [cc.choose_gate(calls, **dict([x])).status[0] for x in targets.items()] == ["chosen"] * 2
    row = cc.choose_gate(calls, **targets).iloc[0]
    assert row.status == "out_of_reach" and np.isnan(row.threshold)


def test_a_flawless_run_is_promised_recall_from_the_count_at_which_the_test_could_pass():
    # 0.9 ** 29 is the first power under 0.05.
    short, enough = (
        cc.choose_gate(made(np.arange(n), ["correct"] * n), min_recall=0.9).iloc[0]
        for n in (28, 29)
    )
    assert (short.status, enough.status, enough.threshold) == ("needs_labels", "chosen", 0)


def test_few_clusters_make_recall_only_likely_and_a_shortfall_asks_for_more_of_them():
    calls = screened(6000).assign(pack=np.arange(6000) % 12)
    row = cc.choose_gate(calls, min_recall=0.9, cluster="pack").iloc[0]
    assert row.status == "likely" and row.clusters_needed > 12
    row = cc.choose_gate(calls.head(120), min_recall=0.95, cluster="pack").iloc[0]
    assert row.status == "needs_labels" and 0.95**row.clusters_needed < 0.03


def test_misses_that_may_fill_whole_clusters_widen_recall():
    pack = np.arange(2000) // 50
    calls = made(np.arange(2000) % 50, np.where(pack < 4, "missed", "correct")).assign(pack=pack)
    row = cc.price_gate(calls, threshold=0, cluster="pack").iloc[0]
    assert row.recall == 0.9 and row.recall_ci_low < 0.8


def test_no_advice_rests_on_a_gate_that_keeps_next_to_nothing():
    outcomes = ["correct", "wrong"] * 1000 + ["correct"] * 25
    row = cc.choose_gate(made(np.arange(2025), outcomes), min_precision=0.95).iloc[0]
    assert row.status == "out_of_reach" and row.best_correct_kept >= 0.1
    assert row.best_precision < 0.6


def test_a_gate_needs_a_target():
    with pytest.raises(cc.InputError, match="min_recall="):
        cc.choose_gate(screened())
