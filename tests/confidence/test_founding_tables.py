import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

import confcal as cc
from confcal.confidence.tally import counting, model, sorted_scores
from confcal.core.memory import remember
from tests.runs import made, random_calls

VECTORS = json.loads((Path(__file__).parents[1] / "vectors.json").read_text())
ANALYSES = {
    "tally": cc.tally,
    "discrimination": cc.discrimination,
    "with spurious": lambda c, **k: cc.discrimination(c, include_spurious=True, **k),
    "roc": cc.roc,
    "bands": cc.bands,
    "distribution": cc.distribution,
    "sweep": cc.gate_sweep,
    "steps": lambda c, **k: cc.gate_sweep(c, steps=7, **k),
    "price": lambda c, **k: cc.price_gate(c, threshold=0.5, no_truth_share=0.4, **k),
    "choose": lambda c, **k: cc.choose_gate(c, min_precision=0.55, **k),
    "menu": cc.gate_menu,
    "cheapest": lambda c, **k: cc.cheapest_gate(c, cost_bad=2, cost_lost=1, **k),
    "risk": cc.risk_coverage,
    "areas": cc.risk_areas,
    "calibration": cc.calibration,
    "reliability": cc.reliability,
}
every_analysis = pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)


def same(left, right):
    pd.testing.assert_frame_equal(
        left.reset_index(drop=True), right.reset_index(drop=True), check_dtype=False, rtol=1e-9
    )


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_exact_vectors(case):
    calls = made(case["confidence"], case["outcome"])
    expected = np.nan if case["auroc"] is None else case["auroc"]
    assert cc.discrimination(calls).auroc[0] == pytest.approx(expected, nan_ok=True, abs=1e-12)
    tables = {
        "bands": cc.bands(calls, groups=case["groups"]),
        "gate_sweep": cc.gate_sweep(calls, steps=case["steps"]),
    }
    for name, table in tables.items():
        assert len(table) == len(case[name])
        for (_, row), wanted in zip(table.iterrows(), case[name], strict=True):
            for column, value in wanted.items():
                value = np.nan if value is None else value
                assert row[column] == pytest.approx(value, nan_ok=True, rel=1e-15, abs=1e-15)


@pytest.mark.parametrize("seed", range(12))
def test_auroc_and_delong_equal_counting_every_pair(seed):
    calls = random_calls(seed, 150, digits=seed % 3 + 1)
    right, wrong = (
        calls.confidence[calls.outcome == x].dropna().to_numpy() for x in ("correct", "wrong")
    )
    wins = (right[:, None] > wrong) + (right[:, None] == wrong) / 2
    variance = wins.mean(1).var(ddof=1) / len(right) + wins.mean(0).var(ddof=1) / len(wrong)
    row = cc.discrimination(calls).iloc[0]
    assert (row.auroc, row.se**2) == pytest.approx((wins.mean(), variance))


def test_the_clustered_error_sums_placements_by_cluster():
    calls = random_calls(3, 300).dropna().query("outcome in ('correct', 'wrong')")
    right, wrong = calls[calls.outcome == "correct"], calls[calls.outcome == "wrong"]
    gaps = right.confidence.to_numpy()[:, None] - wrong.confidence.to_numpy()
    wins = (np.sign(gaps) + 1) / 2
    moves = np.append(
        (wins.mean(1) - wins.mean()) / len(right), (wins.mean(0) - wins.mean()) / len(wrong)
    )
    z = pd.Series(moves).groupby([*right.pack, *wrong.pack]).sum()
    se = cc.discrimination(calls, cluster="pack").se[0]
    assert se**2 == pytest.approx(len(z) / (len(z) - 1) * (z**2).sum())


@pytest.mark.parametrize("seed", range(6))
def test_the_full_sweep_equals_filtering_at_every_threshold(seed):
    calls = random_calls(seed, 120)
    answered = calls.dropna().query("outcome in ('correct', 'wrong', 'spurious')")
    sweep = cc.gate_sweep(calls)
    assert sweep.threshold.tolist() == sorted(set(answered.confidence))
    for row in sweep.itertuples():
        kept = answered.outcome[answered.confidence >= row.threshold]
        assert row.kept_exact == (kept == "correct").sum()
        assert row.kept_spurious == (kept == "spurious").sum()
        assert row.precision == pytest.approx((kept == "correct").mean())


def test_roc_matches_scikit_learn():
    calls = random_calls(1, 400).dropna().query("outcome in ('correct', 'wrong')")
    fpr, tpr, _ = roc_curve(calls.outcome == "correct", calls.confidence, drop_intermediate=False)
    np.testing.assert_allclose(cc.roc(calls)[["fpr", "tpr"]].T, [fpr, tpr])


@pytest.mark.parametrize("digits", [2, 12])
def test_a_run_of_many_blocks_matches_scikit_learn(digits):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=600_000).round(digits)
    right = rng.normal(size=len(scores)) < scores
    calls = cc.calls(pd.DataFrame({"confidence": scores, "correct": right}))
    assert cc.discrimination(calls).auroc[0] == pytest.approx(roc_auc_score(right, scores), 1e-12)
    assert cc.bands(calls).n.sum() == len(scores)


@every_analysis
@pytest.mark.parametrize("digits", [1, 6])
def test_block_size_changes_nothing(analysis, digits, monkeypatch):
    calls = random_calls(5, 180, digits=digits)
    expected = analysis(calls)
    monkeypatch.setattr(counting, "PIECE", 8)
    monkeypatch.setattr(sorted_scores, "PIECE", 8)
    monkeypatch.setattr(model, "PIECE", 8)
    same(analysis(calls), expected)


@every_analysis
def test_row_order_is_irrelevant(analysis):
    calls = random_calls(2, 500)
    same(analysis(calls.sample(frac=1, random_state=0)), analysis(calls))


@every_analysis
def test_by_equals_filtering(analysis):
    calls = random_calls(3, 900)
    grouped = analysis(calls, by="genre")
    for genre, part in calls.groupby("genre"):
        same(grouped[grouped.genre == genre].drop(columns="genre"), analysis(part))


@every_analysis
def test_counts_equal_repeated_rows(analysis):
    calls = random_calls(4, 200)
    calls["count"] = np.random.default_rng(0).integers(0, 6, len(calls))
    same(
        analysis(calls),
        analysis(calls.loc[calls.index.repeat(calls["count"])].drop(columns="count")),
    )


@every_analysis
@pytest.mark.parametrize("cluster", [None, "pack"])
def test_tallies_of_parts_stand_in_for_the_calls(analysis, cluster):
    calls = random_calls(5, 600)
    parts = [cc.tally(part, by="genre", cluster=cluster) for part in (calls[:200], calls[200:])]
    calls = remember(calls, cluster=cluster)
    same(analysis(pd.concat(parts), by="genre"), analysis(calls, by="genre"))


@every_analysis
@pytest.mark.parametrize("by", [None, "genre"])
@pytest.mark.parametrize("cluster", [None, "pack"])
def test_empty_input_keeps_the_columns(analysis, by, cluster):
    calls = random_calls(6, 50)
    calls = remember(calls, cluster=cluster)
    assert list(analysis(calls[:0], by=by)) == list(analysis(calls, by=by))


def test_a_tally_remembers_that_lower_is_surer_and_thresholds_keep_their_units():
    calls = random_calls(7, 300)
    tally = cc.tally(calls.assign(confidence=-calls.confidence), lower_is_surer=True)
    same(cc.discrimination(tally), cc.discrimination(calls))
    same(cc.gate_sweep(tally).eval("threshold = -threshold"), cc.gate_sweep(calls))
    assert cc.bands(tally).low.tolist() == (-cc.bands(calls).high).tolist()
    with pytest.raises(cc.InputError, match="another lower_is_surer"):
        cc.bands(tally, lower_is_surer=False)


def test_a_tally_loses_no_item():
    calls = random_calls(8, 300)
    counts = cc.outcomes(calls).set_index("outcome").n
    assert cc.tally(calls)[list(counts.index)].sum().tolist() == counts.tolist()


def test_perfect_separation_of_few_calls_is_not_certain():
    row = cc.discrimination(made(range(20), ["wrong"] * 10 + ["correct"] * 10)).iloc[0]
    assert (row.auroc, row.ci_high) == (1, 1)
    assert row.ci_low == pytest.approx(0.80, abs=0.01)


def test_huge_tied_counts_do_not_overflow():
    calls = made([0.5, 0.5], ["correct", "wrong"]).assign(count=10**12)
    assert cc.discrimination(calls).auroc[0] == 0.5
    assert len(cc.bands(calls)) == len(cc.gate_sweep(calls)) == 1
    assert cc.risk_areas(calls).value.tolist() == pytest.approx([0.5, 0.25])


def test_one_cluster_gives_no_interval_and_no_gate():
    calls = random_calls(9, 2000).assign(pack="only")
    assert cc.discrimination(calls, cluster="pack")[["ci_low", "ci_high"]].isna().all(axis=None)
    assert cc.bands(calls, cluster="pack").ci_low.isna().all()
    gate = cc.choose_gate(calls, min_precision=0.5, cluster="pack").iloc[0]
    assert np.isnan(gate.threshold) and gate.status == "one_cluster"


def test_asah_areas_and_variances_are_the_published_ones(reference_data):
    folder = reference_data / "asah-delong"
    published = json.loads((folder / "expected.json").read_text())["published"]
    run = pd.read_csv(folder / "aSAH.csv").eval("poor = outcome == 'Poor'")
    for score, area in published["auc"].items():
        row = cc.discrimination(cc.calls(run, confidence=score, correct="poor")).iloc[0]
        assert (row.auroc, row.se**2) == pytest.approx((area, published["variance"][score]), 1e-12)


def test_counting_common_scores_in_place_loses_no_rare_one():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=400_000).round(2)
    scores[::97], scores[5::1001] = rng.normal(size=len(scores[::97])), np.nan
    calls = made(scores, rng.choice(["correct", "wrong", "spurious", "missed"], len(scores)))
    assert counting._common(scores) is not None
    same(cc.tally(calls), cc.tally(calls.assign(count=1)))
