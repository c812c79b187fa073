import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import confcal as cc


def screened(n=2000, seed=0, digits=2):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.2
    score = (1 / (1 + np.exp(2 - 3 * truth - 1.5 * rng.normal(size=n)))).round(digits)
    return pd.DataFrame({"truth": truth, "score": score, "site": np.arange(n) % 3})


def value(calls, name="average_precision"):
    return cc.binary.metrics(calls).set_index("metric").value[name]


@pytest.mark.parametrize("digits", [1, 3, 12])
def test_the_areas_and_curves_are_scikit_learns(digits):
    run = screened(digits=digits)
    sides, calls = (run.truth, run.score), cc.binary.score(run.truth.to_numpy(), run.score.tolist())
    assert value(calls) == pytest.approx(peer.average_precision_score(*sides))
    for table in (calls, cc.tally(calls)):
        assert cc.discrimination(table).auroc[0] == pytest.approx(peer.roc_auc_score(*sides))
    precision, recall, thresholds = peer.precision_recall_curve(*sides)
    curve = cc.precision_recall(calls)[["threshold", "precision", "recall"]][::-1]
    np.testing.assert_allclose(curve.T, [thresholds, precision[:-1], recall[:-1]])
    fpr, tpr, _ = peer.roc_curve(*sides, drop_intermediate=False)
    np.testing.assert_allclose(cc.roc(calls)[["fpr", "tpr"]].T, [fpr, tpr])


def test_an_items_influence_is_how_far_it_moves_average_precision():
    run = screened(40, digits=1).assign(n=10**7)
    influence = cc.binary.estimates(cc.binary.score(run, count="n"))["average_precision"].influence
    before = peer.average_precision_score(run.truth, run.score)
    moved = [
        peer.average_precision_score(run.truth, run.score, sample_weight=run.n + 100 * more)
        for more in np.eye(40)
    ]
    np.testing.assert_allclose(influence, (np.array(moved) - before) / 100, rtol=1e-3, atol=1e-15)


def test_a_few_perfectly_separated_positives_leave_average_precision_in_doubt():
    row = cc.binary.metrics(cc.binary.score(np.arange(5000) >= 4995, np.arange(5000))).iloc[0]
    assert (row.value, row.ci_low) == pytest.approx((1, 0.025 ** (1 / 5)))


@pytest.mark.parametrize(
    ("truths", "options"),
    [
        ([True, False, False, None], {}),
        (["Yes", "no", "N", "NA"], {}),
        ([1.0, 0.0, 0.0, np.nan], {}),
        ([1, 0, 0, -1], {"missing": -1}),
        (["TRUE", "false", "0", ""], {"positive": 1}),
        ([0, 1, 1, None], {"positive": False}),
        ([1, -1, -1, None], {"positive": 1}),
        ([" cat", "dog", "owl", ""], {"positive": "cat"}),
        (
            ["Fail", "pass", "pass", "NA"],
            {"positive": "fail", "ignore_case": True, "missing": "NA"},
        ),
    ],
)
def test_a_truth_is_a_flag_or_one_label_against_the_rest(truths, options):
    calls = cc.binary.score(truths, [0.9, 0.5, 0.2, 0.1], **options)
    assert calls.outcome.tolist() == ["correct", "spurious", "spurious", "unjudged"]


@pytest.mark.parametrize(
    ("run", "options", "problem"),
    [
        ({"truth": ["pass", "fail"]}, {}, "row 0.*name the positive class with positive="),
        ({"truth": [1, -1]}, {}, "row 1.*positive="),
        ({"truth": ["fraud", "ok"]}, {"positive": "frod"}, "did you mean 'fraud'"),
        ({"truth": ["fraud", "Fraud"]}, {"positive": "fraud"}, "differ only in case"),
        ({"truth": ["fraud", "NA"]}, {"positive": "fraud"}, "missing='NA'"),
        ({"truth": [1, 0], "confidence": [1, 1]}, {}, "could each be the score"),
        ({"truth": [1, 1]}, {"prevalence": 0.1}, "both positives and negatives"),
        ({"truth": [1, 0]}, {"no_truth_share": 0.1}, "give prevalence="),
        ({"truth": [1, 0]}, {"truth": "truth", "score": "truth"}, "scored against itself"),
    ],
)
def test_what_could_be_misread_stops(run, options, problem):
    with pytest.raises(cc.InputError, match=problem):
        cc.analyse({"score": [0.9, 0.1], **run}, task="binary", **options)


def test_a_cut_off_has_the_positive_classs_counts_and_rates():
    run = screened()
    result = cc.analyse(run, task="binary", threshold=0.4)
    tn, fp, fn, tp = peer.confusion_matrix(run.truth, run.score >= 0.4).ravel()
    counts = ["true_positives", "false_positives", "lost_correct", "removed_spurious"]
    assert result["gate"].loc[0, counts].tolist() == [tp, fp, fn, tn]
    figures = result.figures().set_index("metric").value
    found = figures[["gate_precision", "gate_recall", "gate_fpr", "brier"]].tolist()
    brier = peer.brier_score_loss(run.truth, run.score)
    assert found == pytest.approx([tp / (tp + fp), tp / (tp + fn), fp / (fp + tn), brier])


def test_prevalence_reprices_precision_by_bayes_and_leaves_the_other_rates():
    seen, repriced = (
        cc.analyse(screened(), task="binary", threshold=0.4, prevalence=x) for x in (None, 0.01)
    )
    for name in ("gate", "precision_recall"):
        recall, fpr = seen[name].recall, seen[name].fpr
        bayes = 0.01 * recall / (0.01 * recall + 0.99 * fpr)
        found = repriced[name][["precision", "recall", "fpr"]].T
        np.testing.assert_allclose(found, [bayes, recall, fpr])


def test_a_ranking_cannot_pass_by_leaving_a_rare_classs_hard_cases_unscored():
    run = {"truth": [1] * 100 + [0] * 4900, "score": [0.9] * 80 + [None] * 20 + [0.1] * 4900}
    checks = {"auroc": {"min": 0.9}, "average_precision": {"min": 0.9}}
    found = cc.check(cc.analyse(run, task="binary"), {"checks": checks})
    assert found.status.tolist() == ["inconclusive"] * 2
    assert "20% from one side" in found.reason[0]


def test_a_positive_with_no_score_is_not_found():
    run = {"truth": [1, 1, 1, 1, 0], "score": [0.9, 0.8, 0.7, None, 0.1]}
    result = cc.analyse(run, task="binary", threshold=0.5)
    assert result["gate"].recall[0] == 0.75
    assert "1 positive with no score as not found" in repr(result)


@pytest.mark.parametrize(("option", "turn"), [("lower_is_surer", np.negative), ("logprob", np.log)])
def test_a_turned_score_gives_the_same_figures_in_every_slice(option, turn):
    run = screened(digits=9)
    plain = cc.analyse(run, task="binary", by="site")
    turned = cc.analyse(
        run.assign(score=turn(run.score)), task="binary", by="site", **{option: True}
    )
    for name in ("metrics", "slice_metrics", "discrimination"):
        pd.testing.assert_frame_equal(turned[name], plain[name])


def test_a_thinned_roc_has_detail_at_the_rarest_false_positives():
    rng = np.random.default_rng(0)
    truth = np.arange(100_000) % 2
    fpr = cc.roc(cc.binary.score(truth, rng.normal(size=len(truth)) + 5 * truth), points=200).fpr
    assert fpr.between(5e-4, 2e-3).sum() >= 5 and (fpr == 0).sum() > 1


def test_recall_and_the_false_positive_rate_can_be_compared_and_checked():
    old = screened().rename_axis("id").reset_index()
    new = old.assign(score=np.where(old.truth, old.score, old.score + 0.2))
    change = cc.analyse_change(old, new, task="binary", threshold=0.4)
    verdicts = change["comparison"].set_index("metric").verdict
    found = verdicts[["gate_recall", "gate_fpr", "auroc", "average_precision"]].tolist()
    assert found == ["same", "worse", "worse", "worse"]
    checks = {"gate_recall": {"min": 0.7}, "gate_fpr": {"max": 0.2, "max_drop": 0.02}}
    assert cc.check(change, {"checks": checks}).status.tolist() == ["pass", "fail", "fail"]


def test_the_published_areas_and_decomposition_reproduce(reference_data):
    def published(folder):
        return json.loads((reference_data / folder / "expected.json").read_text())

    run = reference_data / "asah-delong" / "aSAH.csv"
    for name, area in published("asah-delong")["published"]["auc"].items():
        result = cc.analyse(run, task="binary", truth="outcome", positive="Poor", score=name)
        assert result["discrimination"].auroc[0] == pytest.approx(area)
    run = reference_data / "rain-niamey" / "precip_Niamey_2016.csv"
    for name, parts in published("rain-niamey")["published_MCB_DSC_UNC"].items():
        table = cc.analyse(run, task="binary", truth="obs", score=name)["calibration"]
        ours = table.set_index("metric").value[["miscalibration", "discrimination", "uncertainty"]]
        assert ours.round(3).tolist() == parts


def test_a_rare_prevalence_moves_the_ends_of_precisions_interval_by_bayes_too():
    run = screened()
    calls, odds = cc.binary.score(run), run.truth.sum() / (~run.truth).sum()
    seen, rare = (cc.price_gate(calls, threshold=0.4, no_truth_share=x) for x in (None, 0.999))
    for end in ("precision_ci_low", "precision_ci_high"):
        ratio = seen[end] / (1 - seen[end]) / odds
        np.testing.assert_allclose(rare[end], 0.001 * ratio / (0.001 * ratio + 0.999))
    chosen = cc.choose_gate(calls, min_precision=0.01, no_truth_share=0.999).iloc[0]
    assert chosen.status == "chosen" and chosen.precision_ci_low > 0.01


@pytest.mark.parametrize("blanks", [0, 24])
def test_the_average_precision_says_beside_it_how_many_it_leaves_out(blanks):
    run = cc.example("binary")
    run = run.assign(score=run.score.mask(run.index < blanks))
    found = cc.analyse(run, task="binary", positive="malignant").findings
    [detail] = [each.detail for each in found if each.topic == "answers"]
    assert (
        ("leaves out" in detail) == ("leaves out 24 items with no score" in detail) == bool(blanks)
    )
