import json

import mir_eval
import numpy as np
import pandas as pd
import pytest

import confcal as cc
from tests.tasks import checks
from tests.tasks.checks import close, values


def score(truth, prediction, **options):
    return cc.tempo.score(pd.DataFrame({"truth": truth, "prediction": prediction}), **options)


def simulated(n):
    rng = np.random.default_rng(n)
    true = rng.uniform(50, 200, n)
    factors = rng.choice([1, 1, 2, 0.5, 3, 1 / 3, 1.5, 0], n)
    given = true * factors * rng.normal(1, 0.03, n)
    return pd.DataFrame({"truth": true * (rng.random(n) > 0.1), "prediction": given})


def test_the_window_scales_with_the_factor(cases):
    given, expected = (cases["tempo-octave-factors"][side] for side in ("input", "expected"))
    calls = score(given["ref"], given["est"], tolerance=given["tolerance"])
    assert (calls["outcome"] == "correct").tolist() == expected["acc1"]
    assert (calls["relation"] != "other").tolist() == expected["acc2"]
    close(calls["oe1"], expected["oe1"])
    close(calls["oe2"], expected["oe2"])


def test_no_estimate_is_a_miss_and_no_tempo_makes_one_spurious(cases):
    given, expected = (cases["tempo-no-answer"][side] for side in ("input", "expected"))
    calls = score(given["ref"], given["est"])
    assert " ".join(calls["outcome"]) == "correct missed missed spurious"
    close(calls["oe1"], expected["oe1"])
    close(values(cc.tempo.metrics(calls))["accuracy"], expected["acc1"])


def test_the_edge_of_the_window_is_inside_unlike_mir_eval():
    assert " ".join(score([62, 62], [64.48, 64.4801])["outcome"]) == "correct wrong"
    assert not mir_eval.tempo.detection(np.full(2, 62.0), 0.5, np.full(2, 64.48), tol=0.04)[1]


@pytest.mark.parametrize("tolerance", [0.02, 0.04, 0.3])
def test_accuracies_agree_with_mir_eval(tolerance):
    run = simulated(150).query("truth > 0")
    hits = np.array(
        [
            [
                mir_eval.tempo.detection(np.full(2, true * f), 0.5, np.full(2, given), tolerance)[1]
                for f in (1, 2, 3, 1 / 2, 1 / 3)
            ]
            for true, given in run.to_numpy()
        ]
    )
    found = values(cc.tempo.metrics(cc.tempo.score(run, tolerance=tolerance)))
    close([found["accuracy"], found["accuracy2"]], [hits[:, 0].mean(), hits.any(axis=1).mean()])


def test_none_is_no_tempo_and_a_blank_must_be_explained():
    sides = ["None", " 120 ", "", "90"], ["95", "X", "100", "-1"]
    with pytest.raises(cc.InputError, match=r"row 2.*blank_truth="):
        score(*sides)
    outcomes = score(*sides, blank_truth="unknown")["outcome"]
    assert " ".join(outcomes) == "spurious missed unjudged missed"


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (-1, {}, "is not a tempo"),
        ("fast", {}, "is not a number"),
        (np.inf, {}, "is not finite"),
        (120, {"tolerance": 4}, "4% is 0.04"),
        (120, {"tolerance": np.nan}, "tolerance="),
    ],
)
def test_bad_input_is_refused(truth, options, message):
    with pytest.raises(cc.InputError, match=message):
        score([truth], [120], **options)


def test_unmatched_rows_and_rows_with_no_tempo_have_no_octave_error():
    run = pd.DataFrame({"truth": [60, None, 60], "prediction": 120, "has_truth": [1, None, 0]})
    calls = cc.tempo.score(run.assign(unmatched=[False, True, False]))
    assert " ".join(calls["outcome"]) == "wrong unjudged spurious"
    assert cc.tempo.metrics(calls)["n"].eq(1).all()


def test_an_octave_error_above_one_lies_inside_its_interval():
    row = cc.tempo.metrics(score([60] * 3, [170, 180, 190])).set_index("metric").loc["oe1"]
    assert 1 < row["ci_low"] < row["value"] < row["ci_high"]


def test_the_23_published_counts_reproduce(reference_data):
    folder = reference_data / "tempo-aes42"
    estimators = json.loads((folder / "expected.json").read_text())["estimators"]
    run = pd.read_csv(folder / "estimates.csv")
    assert len(estimators) == 23
    for name, expected in estimators.items():
        found = values(cc.tempo.metrics(cc.tempo.score(run, truth="GROUNDTRUTH", prediction=name)))
        counts = [found["accuracy"] * 465, found["accuracy2"] * 465]
        close(counts, [expected["published_good"], expected["acc2_count"]])


def test_the_cloud_is_bounded_and_holds_every_answered_track():
    calls = cc.tempo.score(simulated(50_000))
    points = cc.tempo.against_truth(calls)
    assert len(points) <= 600
    expected = cc.tempo.relations(calls).set_index("relation")["n"].drop("missed")
    assert points.groupby("relation")["n"].sum().to_dict() == expected.to_dict()


def test_influences_are_derivatives():
    checks.assert_influences_are_derivatives("tempo", simulated(15))


def test_counts_equal_repeated_rows():
    checks.assert_counts_equal_repeats("tempo", simulated(2_000))


@pytest.mark.parametrize("rows", [0, 1, 5_000])
def test_any_run_gets_a_finding_and_charts(rows):
    assert checks.assert_reports("tempo", simulated(rows)).topic == "answers"
