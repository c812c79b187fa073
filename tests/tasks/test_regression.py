import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sklearn

import confcal as cc
from confcal.core.calls import usual_cluster
from confcal.tasks import regression
from tests.tasks import checks
from tests.tasks.checks import close, values


def measure(truth, prediction, **options):
    run = pd.DataFrame({"truth": truth, "prediction": prediction})
    return values(regression.metrics(regression.score(run, **options)))


def simulated(n, seed=0):
    """Interleaved series of unequal length and scale."""
    rng = np.random.default_rng(seed)
    series = (rng.random(n) ** 2 * 6).astype(int)
    true = rng.normal(1, 2, n) * (1 + series)
    return pd.DataFrame({"series": series, "truth": true, "prediction": true + rng.normal(size=n)})


HISTORY = simulated(300, seed=1)


def test_errors_match_the_case(cases):
    given, expected = (cases["reg-negative-actual"][side] for side in ("input", "expected"))
    found = measure(given["truth"], given["pred"])
    close([found[name] for name in expected], list(expected.values()))


def test_mase_is_scaled_by_the_history_at_the_season(cases):
    given, expected = (cases["reg-mase-season"][side] for side in ("input", "expected"))
    history = pd.DataFrame({"truth": given["train"]})
    for season in (1, 2):
        found = measure(given["truth"], given["pred"], history=history, season=season)
        close(found["mase"], expected[f"mase_m{season}"])


def test_an_unchanging_or_short_history_gives_no_mase(cases):
    given, expected = (cases["reg-mase-zero-scale"][side] for side in ("input", "expected"))
    history = pd.DataFrame({"truth": given["train"]})
    for season in (given["m"], 4, 10**30):
        found = measure(given["truth"], given["pred"], history=history, season=season)
        close([found[name] for name in expected], list(expected.values()))


def test_a_zero_truth_gives_no_mape_unlike_sklearn():
    found = measure([0, 4], [1, 5])
    close([found["mape"], found["mape_nonzero"]], [None, 0.25])
    assert sklearn.mean_absolute_percentage_error([0, 4], [1, 5]) > 1e15


@pytest.mark.parametrize("seed", range(4))
def test_metrics_agree_with_sklearn(seed):
    run, mae = simulated(200, seed), sklearn.mean_absolute_error
    sides = run["truth"], run["prediction"]
    found = values(regression.metrics(regression.score(run, history=HISTORY, season=3)))
    close(found["mae"], mae(*sides))
    close(found["mse"], sklearn.mean_squared_error(*sides))
    close(found["rmse"], sklearn.root_mean_squared_error(*sides))
    close(found["mape"], sklearn.mean_absolute_percentage_error(*sides))
    close(found["bias"], sides[1].mean() - sides[0].mean())
    pasts = dict(list(HISTORY.groupby("series")["truth"]))
    each = [
        mae(part["truth"], part["prediction"]) / mae(pasts[name].iloc[3:], pasts[name].iloc[:-3])
        for name, part in run.groupby("series")
    ]
    close(found["mase"], np.mean(each))


def test_mase_varies_as_a_mean_over_series_and_intervals_cluster_by_series():
    calls = regression.score(simulated(200), history=HISTORY)
    assert usual_cluster(calls) == "series"
    table = regression.metrics(calls, by="series").query("metric == 'mase'")
    assert table["ci_low"].notna().all()
    moves = pd.Series(regression.estimates(calls)["mase"].influence).groupby(calls["series"]).sum()
    close(np.sqrt((moves**2).sum() * 6 / 5), stats.sem(table["value"]))
    clustered = regression.metrics(calls, cluster="series")
    pd.testing.assert_frame_equal(regression.metrics(calls), clustered)


def test_a_series_with_no_history_is_named_and_leaves_only_the_labelled_mase():
    run, history = simulated(200), HISTORY.query("series != 2")
    scored = regression.TASK.examine(run, history=history)
    found = values(regression.metrics(scored.calls))
    rest = values(regression.metrics(regression.score(run.query("series != 2"), history=history)))
    close([found["mase"], found["mase_scalable"]], [None, rest["mase"]])
    assert "'2'" in scored.findings[0].examples


def test_a_gap_in_the_history_keeps_its_place_in_time():
    assert measure([5], [7], history=pd.DataFrame({"truth": [1, 2, None, 50, 51]}))["mase"] == 2


def test_the_id_may_repeat_only_where_it_is_the_series():
    run = simulated(20).rename(columns={"series": "id"})
    assert regression.score(run, series="id")["id"].equals(run["id"])
    with pytest.raises(cc.InputError, match="id of an earlier row"):
        regression.score(run)


def test_only_a_tolerance_judges_a_prediction():
    run = pd.DataFrame({"truth": [1, 1, 1, None, 1], "prediction": [1.1, 1.10001, None, 1, 9]})
    run["unmatched"] = [False] * 4 + [True]
    judged, unjudged = regression.score(run, tolerance=0.1), regression.score(run)
    assert " ".join(judged["outcome"]) == "correct wrong missed unjudged unjudged"
    assert " ".join(unjudged["outcome"]) == "unjudged unjudged missed unjudged unjudged"
    for calls, accuracy in ((judged, 1 / 3), (unjudged, None)):
        found = values(regression.metrics(calls))
        close([found["accuracy"], found["mae"], found["missed_rate"]], [accuracy, 0.100005, 1 / 3])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"prediction": np.inf}, {}, "is not finite"),
        ({"truth": 1e200}, {}, "beyond the limit"),
        ({}, {"tolerance": -1}, "tolerance="),
        ({}, {"history": HISTORY, "season": 0}, "season="),
        ({}, {"season": 7}, "needs history="),
        ({}, {"history": HISTORY[["series"]]}, "history: no column 'truth'"),
        ({"series": "other"}, {"history": HISTORY}, "none of the run's series"),
        ({"series": None}, {"series": "series"}, "names no series"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(cc.InputError, match=message):
        regression.score(simulated(5).assign(**change), **options)


def test_several_series_of_history_are_not_scaled_as_one():
    with pytest.raises(cc.InputError, match="holds several series"):
        measure([1], [2], history=HISTORY)


def test_m4_reproduces(reference_data):
    folder = reference_data / "forecast-m4-hourly"

    def melted(name, value):
        cells = pd.read_csv(folder / f"{name}.csv", index_col=0, dtype=str)
        cells.columns = range(cells.shape[1])
        return cells.stack().dropna().rename_axis(["id", "step"]).reset_index(name=value)

    history, test = melted("Hourly-train", "truth"), melted("Hourly-test", "truth")
    for name, expected in json.loads((folder / "expected.json").read_text())["methods"].items():
        run = test.merge(melted(f"submission-{name}", "prediction"))
        calls = regression.score(run, history=history, series="id", season=24)
        found, names = values(regression.metrics(calls)), ["mase", "mae", "rmse", "mape"]
        close([found[each] for each in names], [expected[each] for each in names])
        assert round(found["mase"], 3) == expected["published_mase"]


def test_the_histogram_counts_each_error_in_its_bin():
    errors = np.random.default_rng(0).standard_cauchy(5_000)
    table = regression.residuals(regression.score(pd.DataFrame({"truth": 0, "prediction": errors})))
    edges = [-np.inf, *table["high"].fillna(np.inf)]
    assert table["n"].tolist() == np.histogram(errors, edges)[0].tolist()
    assert len(table) <= 44


def test_influences_are_derivatives():
    run = simulated(12).drop(columns="series")
    options = {"history": HISTORY[["truth"]], "tolerance": 0.5}
    checks.assert_influences_are_derivatives("regression", run, **options)


def test_counts_equal_repeated_rows():
    checks.assert_counts_equal_repeats("regression", simulated(2_000), history=HISTORY, tolerance=1)


@pytest.mark.parametrize(
    "run",
    [
        simulated(0),
        simulated(1),
        simulated(20_000),
        simulated(9).assign(truth=0.0, prediction=0.0),
        simulated(3).assign(truth=[1e-320, 1e99, 5], prediction=[1, -1e99, None]),
    ],
    ids=["empty", "one", "long", "perfect", "extreme"],
)
def test_any_run_gets_a_finding_and_charts(run):
    assert checks.assert_reports("regression", run, history=HISTORY, tolerance=1).headline


@pytest.mark.parametrize("dtype", ["float64", "Float64"])
def test_calls_do_not_follow_later_edits_of_the_run(dtype):
    run = pd.DataFrame({"truth": [1.0], "prediction": [2.0]}, dtype=dtype)
    calls = regression.score(run)
    run.iloc[0, 0] = run.iloc[0, 1] = 9.0
    assert calls.loc[0, ["truth", "prediction"]].tolist() == [1, 2]
