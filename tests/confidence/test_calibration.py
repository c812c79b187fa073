import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss

import confcal as cc
from tests.runs import made


def judged(confidence, right):
    return made(confidence, np.where(right, "correct", "wrong"))


def figures(calls, **options):
    return cc.calibration(calls, **options).set_index("metric")["value"]


@pytest.mark.parametrize(
    "name", ["snacks", "probs_densenet40_c10_logits", "probs_resnet110_c100_logits"]
)
def test_ece_is_the_published_one(reference_data, name):
    folder = reference_data / "classifier-top1"
    expected = json.loads((folder / "expected.json").read_text())["files"][f"{name}.csv"]
    run = pd.read_csv(folder / f"{name}.csv")
    found = figures(judged(run.confidence, run.true_label == run.pred_label))
    assert round(100 * found["ece"], 2) == expected["published_ece_percent"]
    assert [found["ece"], found["brier"]] == pytest.approx([expected["ece"], expected["brier"]])


@pytest.mark.parametrize("forecast", ["ENS", "EPC", "Logistic"])
def test_the_decomposition_is_the_published_one(reference_data, forecast):
    folder = reference_data / "rain-niamey"
    expected = json.loads((folder / "expected.json").read_text())
    run = pd.read_csv(folder / "precip_Niamey_2016.csv")
    parts = ["miscalibration", "discrimination", "uncertainty"]
    found = figures(judged(run[forecast], run.obs == 1))[parts]
    assert found.round(3).tolist() == expected["published_MCB_DSC_UNC"][forecast]
    assert found.tolist() == pytest.approx([expected["computed"][forecast][x] for x in parts])


@pytest.mark.parametrize(("n", "digits"), [(50, 1), (2000, 2), (150_000, 12)])
def test_the_isotonic_fit_and_the_decomposition_match_scikit_learn(n, digits):
    rng = np.random.default_rng(n)
    confidence = rng.random(n).round(digits)
    right = rng.random(n) < confidence**2
    calls, fit = judged(confidence, right), IsotonicRegression().fit(confidence, right)
    ours, probes = cc.recalibrate(calls, method="isotonic", folds=0), rng.uniform(0.1, 0.9, 99)
    # A map's end that would be certain gets one call of the other kind.
    ends = [x for x in (confidence.min(), confidence.max()) if fit.predict([x])[0] in (0, 1)]
    doubted = IsotonicRegression().fit([*confidence, *ends], [*right, *1 - fit.predict(ends)])
    np.testing.assert_allclose(ours(probes), doubted.predict(probes), atol=1e-9)
    brier, fitted = (brier_score_loss(right, x) for x in (confidence, fit.predict(confidence)))
    expected = [brier, brier - fitted, right.var() - fitted]
    found = figures(calls)[["brier", "miscalibration", "discrimination"]]
    assert found.tolist() == pytest.approx(expected)
    if digits < 3:
        curve = cc.reliability(calls)
        np.testing.assert_allclose(curve.fitted, fit.predict(curve.confidence), atol=1e-9)


def test_bins_are_closed_on_the_right_with_zero_in_the_first():
    assert figures(judged([0.0, 0.1], [True, False]))["ece"] == pytest.approx(0.45)
    assert figures(judged([0.3, 0.31], [True, False]))["ece"] == pytest.approx(0.505)


def test_the_noise_floor_of_500_uniform_calls_is_the_known_one():
    calls = judged(np.linspace(0, 1, 500), np.arange(500) % 2)
    assert figures(calls)["ece_noise_floor"] == pytest.approx(0.044, abs=0.002)


@pytest.mark.parametrize(("top", "lower"), [(1.01, False), (1.0, True)])
def test_only_probabilities_have_a_calibration(top, lower):
    calls = judged([0.2, top], [False, True])
    assert figures(calls, lower_is_surer=lower).isna().all()
    assert cc.reliability(calls, lower_is_surer=lower).empty


def test_one_cluster_gives_an_ece_but_no_noise_floor():
    calls = judged(np.linspace(0, 1, 50), np.arange(50) > 20).assign(pack="a")
    found = figures(calls, cluster="pack")
    assert found["ece"] == figures(calls)["ece"]
    assert np.isnan(found["ece_noise_floor"])
    assert cc.reliability(calls, cluster="pack").band_low.isna().all()


def test_a_flawless_small_run_does_not_pin_down_ece_or_brier():
    calls = judged(np.linspace(0.985, 0.995, 100), [True] * 100)
    table = cc.calibration(calls).set_index("metric")
    assert table.ci_low["ece"] == 0
    assert table.ci_high[["ece", "brier"]].min() > 0.03


def test_the_clustered_noise_floor_is_the_mean_ece_of_a_calibrated_detector():
    rng, pack, found = np.random.default_rng(0), np.arange(2000) // 50, []
    for _ in range(40):
        confidence = rng.random(2000)
        luck = 0.5 * rng.standard_normal(40)[pack] + 0.75**0.5 * rng.standard_normal(2000)
        calls = judged(confidence, ndtr(luck) < confidence).assign(pack=pack)
        found.append(figures(calls, cluster="pack")[["ece", "ece_noise_floor"]])
    ece, floor = np.mean(found, axis=0)
    assert floor == pytest.approx(ece, rel=0.2)
