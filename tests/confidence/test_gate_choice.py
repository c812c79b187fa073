import numpy as np
import pandas as pd
import pytest
from scipy import stats

import confcal as cc
from confcal.confidence.gate_targets import _p_values
from tests.runs import made, random_calls


def graded(n, seed=0):
    rng = np.random.default_rng(seed)
    confidence = rng.random(n)
    return made(confidence, np.where(rng.random(n) < confidence**0.3, "correct", "wrong"))


def rated(calls):
    return calls[calls.outcome.isin(["correct", "wrong", "spurious"]) & calls.confidence.notna()]


def test_a_candidates_p_value_is_the_binomial_tail():
    assert _p_values(0.9, 97, 100) == pytest.approx(0.0078, abs=5e-5)
    hits = np.arange(51)
    np.testing.assert_allclose(_p_values(0.8, hits, 50), stats.binom.sf(hits - 1, 50, 0.8))


def test_flawless_calls_pass_from_the_count_at_which_the_test_could():
    def choice(n):
        return cc.choose_gate(made(np.arange(n), ["correct"] * n), min_precision=0.9).iloc[0]

    assert choice(64).threshold == 0
    short = choice(40)
    assert short.status == "needs_labels"
    assert choice(40 + int(short.labels_needed)).status == "chosen"
    assert short.labels_needed < 60


@pytest.mark.parametrize("seed", range(5))
def test_a_chosen_gate_passes_an_exact_test_and_a_stricter_target_keeps_no_more(seed):
    loose, strict = (cc.choose_gate(graded(3000, seed), min_precision=x) for x in (0.85, 0.92))
    for row in pd.concat([loose, strict]).itertuples():
        assert stats.binom.sf(row.kept_exact - 1, row.kept_true, row.target) <= 0.05
    assert strict.coverage[0] <= loose.coverage[0]


def test_an_unreliable_top_does_not_stop_the_walk():
    calls = graded(5000)
    calls.loc[calls.confidence > 0.995, "outcome"] = "wrong"
    assert cc.choose_gate(calls, min_precision=0.85).coverage[0] > 0.4


def test_a_target_above_every_gate_is_out_of_reach():
    calls = made(np.arange(900), ["correct", "correct", "wrong"] * 300)
    row = cc.choose_gate(calls, min_precision=0.9).iloc[0]
    assert row.status == "out_of_reach"
    assert np.isnan([row.threshold, row.labels_needed]).all()


def test_lower_is_surer_mirrors_the_gate():
    calls = graded(2000)
    mirrored = calls.assign(confidence=-calls.confidence)
    gate = cc.choose_gate(mirrored, min_precision=0.85, lower_is_surer=True)
    assert gate.threshold[0] == -cc.choose_gate(calls, min_precision=0.85).threshold[0]


def test_the_menu_holds_the_gates_that_would_be_chosen():
    calls = graded(3000)
    menu = cc.gate_menu(calls)
    chosen = [cc.choose_gate(calls, min_precision=x).threshold[0] for x in menu.target]
    assert len(chosen) == 4
    assert menu.threshold.tolist() == chosen


@pytest.mark.parametrize("target", [0, 1, 90, np.nan])
def test_a_target_that_is_no_share_is_refused(target):
    with pytest.raises(cc.InputError, match="min_precision="):
        cc.choose_gate(graded(10), min_precision=target)


@pytest.mark.parametrize(("bad", "lost"), [(1, 1), (5, 1), (1, 5), (0, 1), (1, 0), (1000, 1)])
def test_the_cheapest_gate_is_the_best_of_trying_every_one(bad, lost):
    calls = random_calls(1, 400, digits=1)
    answers = rated(calls)
    right = answers.outcome == "correct"

    def cost(threshold):
        kept = answers.confidence >= threshold
        return (bad * (kept & ~right).sum() + lost * (~kept & right).sum()) / len(answers)

    best = min([*sorted(set(answers.confidence)), np.inf], key=cost)
    row = cc.cheapest_gate(calls, cost_bad=bad, cost_lost=lost).iloc[0]
    assert (row.cost, row.cost_ungated) == pytest.approx((cost(best), cost(-np.inf)))
    assert np.nan_to_num(row.threshold, nan=np.inf) == best


@pytest.mark.parametrize(("keyed", "keyless"), [(1, 3), (4, 1), (1, 0)])
def test_repricing_equals_repeating_rows(keyed, keyless):
    calls = random_calls(2, 600).query("outcome != 'unjudged'")
    without = calls.outcome.isin(["spurious", "silent"])
    mixed = pd.concat([calls[~without]] * keyed + [calls[without]] * keyless)
    mix = {"no_truth_share": mixed.outcome.isin(["spurious", "silent"]).mean()}
    for table, options, names in (
        (cc.price_gate, {"threshold": [0.2, 0.5, 0.9]}, ["precision", "coverage", "recall"]),
        (cc.cheapest_gate, {"cost_bad": 2.1, "cost_lost": 1}, ["threshold", "cost"]),
    ):
        expected = table(mixed, **options)[names]
        np.testing.assert_allclose(table(calls, **options, **mix)[names], expected)


def test_repricing_without_any_item_that_lacks_a_truth_gives_no_gate():
    row = cc.choose_gate(graded(3000), min_precision=0.8, no_truth_share=0.3).iloc[0]
    assert np.isnan(row.threshold)


@pytest.mark.parametrize("share", [None, 0.5])
def test_a_clustered_sweep_equals_pricing_each_gate_alone(share):
    calls, options = random_calls(3, 900), {"cluster": "pack", "no_truth_share": share}
    sweep = cc.gate_sweep(calls, steps=12, **options)
    alone = pd.concat([cc.price_gate(calls, threshold=x, **options) for x in sweep.threshold])
    np.testing.assert_allclose(sweep.drop(columns="rounded"), alone, rtol=1e-9)


def test_clustered_gate_intervals_equal_those_of_the_same_rate_from_rows():
    from confcal.core.estimates import metrics_table, share

    calls = rated(random_calls(4, 900))

    def rates(part):
        kept, right = part.confidence >= 0.6, part.outcome == "correct"
        spurious = part.outcome == "spurious"
        return {
            "precision": share(part, right, kept),
            "correct_kept": share(part, kept, right),
            "retention": share(part, kept, ~spurious),
            "suppression": share(part, ~kept, spurious),
        }

    gate = cc.price_gate(calls, threshold=[0.3, 0.6, 0.8], cluster="pack").iloc[1]
    for row in metrics_table(calls, rates, cluster="pack").itertuples():
        ours = gate[[f"{row.metric}_ci_low", f"{row.metric}_ci_high"]].tolist()
        assert ours == pytest.approx([row.ci_low, row.ci_high])


def packed(packs):
    """Every pack has 97 right answers in 100, all equally sure."""
    outcomes = np.tile(["correct"] * 97 + ["wrong"] * 3, packs)
    calls = made(np.ones(100 * packs), outcomes).assign(pack=np.arange(packs).repeat(100))
    calls.loc[0, "outcome"], calls.loc[199, "outcome"] = "wrong", "correct"
    return calls


def test_a_promise_needs_enough_clusters_to_have_shown_a_wholly_wrong_kind():
    # (0.9 / 0.97) ** 47 is the first power under 0.03, their share of the risk.
    few, almost, enough = (
        cc.choose_gate(packed(n), min_precision=0.9, cluster="pack").iloc[0] for n in (20, 46, 47)
    )
    assert (few.status, few.threshold, few.clusters_needed) == ("likely", 1, 47)
    assert (almost.status, enough.status) == ("likely", "chosen")
    assert np.isnan(enough.clusters_needed)


def test_with_few_clusters_a_stricter_gate_is_promised_and_the_menu_agrees():
    calls = graded(30_000).assign(pack=np.arange(30_000) % 25)
    gate = cc.choose_gate(calls, min_precision=0.8, cluster="pack").iloc[0]
    assert gate.status == "chosen" and (0.8 / gate.precision) ** 25 <= 0.03
    menu = cc.gate_menu(calls, cluster="pack")
    assert set(menu.status) == {"chosen", "likely"} and menu.target.is_monotonic_increasing
    for row in menu.itertuples():
        alone = cc.choose_gate(calls, min_precision=row.target, cluster="pack").iloc[0]
        assert (alone.threshold, alone.status) == (row.threshold, row.status)


def test_labels_chosen_by_confidence_give_no_gate_in_that_slice():
    calls = graded(6000).assign(site=np.tile(["fair", "picked"], 3000))
    hidden = np.where(calls.site == "fair", calls.index % 4 == 0, calls.confidence < 0.5)
    calls.loc[hidden, "outcome"] = "unjudged"
    for table in (
        cc.choose_gate(calls, min_precision=0.85, by="site"),
        cc.gate_menu(calls, by="site"),
    ):
        assert set(table.status[table.site == "fair"]) == {"chosen"}
        picked = table[table.site == "picked"]
        assert picked.status.tolist() == ["unfair_sample"] and picked.threshold.isna().all()


def test_precision_in_a_mix_that_the_run_cannot_show_is_null():
    calls = made([0.2, 0.9], ["wrong", "correct"])
    assert cc.price_gate(calls, threshold=0.1, no_truth_share=0.3).precision.isna().all()
