import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import confcal as cc
from tests.runs import made

FROZEN = Path(__file__).with_name("recalibration-format-1.json")
both_methods = pytest.mark.parametrize("method", ["logistic", "isotonic"])


def graded(n, seed=0, digits=6):
    rng = np.random.default_rng(seed)
    confidence = rng.random(n).round(digits)
    return made(confidence, np.where(rng.random(n) < confidence**2, "correct", "wrong"))


def test_the_method_follows_the_size_of_the_run():
    assert [cc.recalibrate(graded(n)).method for n in (999, 1000)] == ["logistic", "isotonic"]


def test_the_logistic_map_matches_scikit_learn():
    calls = graded(800)
    x = ((calls.confidence - calls.confidence.mean()) / calls.confidence.std(ddof=0)).to_frame()
    expected = LogisticRegression().fit(x, calls.outcome == "correct").predict_proba(x)[:, 1]
    np.testing.assert_allclose(cc.recalibrate(calls)(calls.confidence), expected, atol=2e-3)


@both_methods
def test_a_saved_map_comes_back_and_needs_only_interpolation(method, tmp_path):
    fit, probes = cc.recalibrate(graded(300), method=method), np.linspace(-1, 2, 301)
    fit.save(tmp_path / "map.json")
    assert cc.Recalibration.load(tmp_path / "map.json") == fit
    saved = json.loads((tmp_path / "map.json").read_text())
    assert (np.diff(saved["confidence"]) > 0).all()
    assert (np.interp(probes, saved["confidence"], saved["probability"]) == fit(probes)).all()


def test_a_format_1_map_keeps_opening():
    fit = cc.Recalibration.load(FROZEN)
    np.testing.assert_allclose(fit([0, 15, 25, 45, 99, np.nan]), [0.1, 0.1, 0.3, 0.8, 0.9, np.nan])
    assert fit.evaluation.after.tolist() == [0.17, 0.03]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2 .* upgrade confcal"),
        ({"format": None}, "not a recalibration map"),
        ({"confidence": [50, 30, 20, 10]}, "make it again"),
        ({"confidence": [], "probability": []}, "make it again"),
        ({"probability": [0.1, 0.2]}, "make it again"),
        ({"probability": [0.1, 0.2, 0.3, 7]}, "make it again"),
        ({"probability": "high"}, "make it again"),
    ],
)
def test_a_newer_or_damaged_map_is_refused(change, message, tmp_path):
    (tmp_path / "map.json").write_text(json.dumps(json.loads(FROZEN.read_text()) | change))
    with pytest.raises(cc.InputError, match=message):
        cc.Recalibration.load(tmp_path / "map.json")


@both_methods
def test_lower_is_surer_mirrors_the_map(method):
    calls, probes = graded(300), np.linspace(0, 1, 21)
    mirrored = calls.assign(confidence=-calls.confidence)
    fit = cc.recalibrate(mirrored, method=method, lower_is_surer=True)
    assert (np.diff(fit.confidence) > 0).all()
    np.testing.assert_allclose(fit(-probes), cc.recalibrate(calls, method=method)(probes))
    assert fit.evaluation.before.isna().all()


@both_methods
def test_one_outcome_or_one_confidence_gives_a_level_map(method):
    flawless = cc.recalibrate(made(np.arange(200), ["correct"] * 200), method=method)
    assert flawless([-5, 100, 500]).min() > 0.99
    tied = cc.recalibrate(made([7] * 200, ["correct"] * 150 + ["wrong"] * 50), method=method)
    assert tied([0, 7, 9]) == pytest.approx(0.75, abs=0.002)


@pytest.mark.parametrize("scale", [1e6, 1e-300, 1e300])
def test_separated_scores_of_any_size_stay_ordered(scale):
    confidence = np.arange(1, 5) * scale
    fit = cc.recalibrate(made(confidence, ["wrong", "wrong", "correct", "correct"]))
    assert (np.diff(fit(confidence)) > 0.1).all()


@both_methods
def test_the_evaluation_depends_on_the_calls_and_not_on_how_they_are_given(method):
    calls = graded(400, digits=2)
    fit = cc.recalibrate(calls, method=method)
    for same in (calls[::-1], cc.tally(calls)):
        other = cc.recalibrate(same, method=method)
        pd.testing.assert_frame_equal(other.evaluation, fit.evaluation)
    before = cc.calibration(calls).set_index("metric").value[["brier", "ece"]]
    assert fit.evaluation.before.tolist() == pytest.approx(before.tolist())


def test_on_noise_the_map_does_worse_out_of_fold_than_the_base_rate():
    def excess(seed):
        calls = graded(60, seed).assign(confidence=np.arange(60.0))
        brier = cc.recalibrate(calls, method="isotonic", seed=seed).evaluation.iloc[0]
        return brier.after - brier.constant

    # In sample an isotonic fit can never lose to a constant.
    assert np.mean([excess(seed) for seed in range(30)]) > 0.003


def test_the_ece_out_of_fold_does_not_flatter_the_map():
    claimed, fresh = [], []
    for seed in range(25):
        fit, run = cc.recalibrate(graded(1500, seed, digits=1)), graded(1500, 99 + seed, digits=1)
        claimed.append(fit.evaluation.after[1])
        fresh.append(cc.calibration(run.assign(confidence=fit(run.confidence))).value[0])
    assert 0.9 < np.mean(claimed) / np.mean(fresh) < 1.4


def test_a_cluster_is_never_on_both_sides_of_a_fold():
    calls = made([0.2] * 50 + [0.8] * 50, ["wrong"] * 50 + ["correct"] * 50)
    calls = calls.assign(pack=calls.confidence, all="one")
    assert cc.recalibrate(calls, method="isotonic").evaluation.after[0] == pytest.approx(
        41**-2, rel=0.2
    )
    for seed in range(5):
        held = cc.recalibrate(calls, method="isotonic", cluster="pack", seed=seed)
        assert held.evaluation.after[0] == pytest.approx((50 / 51) ** 2)
    assert cc.recalibrate(calls, cluster="all").evaluation.empty


def test_bad_input_is_refused():
    with pytest.raises(cc.InputError, match="confidence="):
        cc.recalibrate(made([np.nan], ["correct"]))
    with pytest.raises(cc.InputError, match="logistic or isotonic"):
        cc.recalibrate(graded(9), method="beta")


def test_a_map_s_ends_claim_no_more_than_their_calls_support():
    outcomes = ["wrong"] * 9 + ["correct", "wrong"] * 20 + ["correct"] * 19
    fit = cc.recalibrate(made([0.1] * 9 + [0.5] * 40 + [0.9] * 19, outcomes), method="isotonic")
    assert fit([0.1, 0.5, 0.9]).tolist() == pytest.approx([0.1, 0.5, 0.95])
    lone = made([0.5] * 10 + [0.9], ["wrong"] + ["correct"] * 10)
    assert cc.recalibrate(lone, method="isotonic")([0.5, 0.9]) == pytest.approx(10 / 12)
    far = made([*range(98), 1e3], ["wrong"] * 49 + ["correct"] * 50)
    assert cc.recalibrate(far, method="logistic")(1e3) == 0.99
