"""What a table remembers survives the trips that tables take, and every kind of table is taken."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import confcal as cc
from confcal.confidence.tally.tables import whole
from confcal.core.columns import as_frame
from confcal.core.memory import recall, remember
from tests.runs import made, random_calls


def through_csv(table, path):
    table.to_csv(path / "t.csv", index=False)
    return pd.read_csv(path / "t.csv")


def through_our_reader(table, path):
    table.to_csv(path / "t.csv", index=False)
    return cc.read(path / "t.csv")


def through_parquet(table, path):
    pl.from_pandas(table).write_parquet(path / "t.parquet")
    return pd.read_parquet(path / "t.parquet")


TRIPS = {
    "csv": through_csv,
    "cc.read": through_our_reader,
    "parquet": through_parquet,
    "polars": lambda table, _: pl.from_pandas(table),
    "dict": lambda table, _: {name: table[name].to_numpy() for name in table},
    "dask": lambda table, _: dd.from_pandas(table, npartitions=3),
    "concat": lambda table, _: pd.concat([table[:50], table[50:]]),
    "merge": lambda table, _: table.merge(pd.DataFrame({"extra": [1]}), how="cross"),
}


@pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)
def test_a_tally_keeps_its_clusters_and_direction(trip, tmp_path):
    calls = random_calls(1, 3000).eval("confidence = -confidence")
    how = {"cluster": "pack", "lower_is_surer": True}
    expected = cc.choose_gate(calls, min_precision=0.7, **how)
    assert not expected.equals(cc.choose_gate(calls, min_precision=0.7, lower_is_surer=True))
    back = trip(cc.tally(calls, **how), tmp_path)
    pd.testing.assert_frame_equal(cc.choose_gate(back, min_precision=0.7), expected)


@pytest.mark.parametrize("trip", [x for x in TRIPS if x != "dask"])
def test_calls_keep_their_task(trip, tmp_path):
    run = {"id": range(80), "truth": ["C major"] * 80, "prediction": ["C major", "G major"] * 40}
    calls = cc.key.score(run)
    back = TRIPS[trip](calls, tmp_path)
    assert recall(as_frame(back), "task") == "key"


def test_a_merge_of_two_runs_remembers_and_a_mixture_stops():
    calls = remember(pd.DataFrame({"id": [1, 2]}), positive="cat")
    assert recall(calls.merge(calls, on="id", suffixes=("", "_old")), "positive") == "cat"
    with pytest.raises(cc.InputError, match="different positive="):
        recall(pd.concat([calls, remember(calls, positive="cat_old")]), "positive")


def test_tallies_of_opposite_directions_do_not_add_up():
    calls = random_calls(2, 50)
    with pytest.raises(cc.InputError, match="different lower_is_surer="):
        cc.bands(pd.concat([cc.tally(calls), cc.tally(calls, lower_is_surer=True)]))


def test_calls_that_remember_their_direction_are_read_that_way():
    calls = random_calls(3, 200)
    for table in (cc.bands, cc.mistakes):
        found = table(remember(calls, lower_is_surer=True))
        expected = table(calls, lower_is_surer=True)
        pd.testing.assert_frame_equal(found[expected.columns], expected)


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_labels_that_are_no_fair_sample_give_no_gate_and_no_map(cluster):
    rng = np.random.default_rng(0)
    confidence = rng.random(4000).round(3)
    judged = np.where(rng.random(4000) < confidence, "correct", "wrong")
    calls = made(confidence, np.where(confidence > 0.6, judged, "unjudged"))
    calls["pack"] = np.arange(4000) // 10
    for table in (calls, cc.tally(calls, cluster=cluster), cc.tally(whole(calls, cluster))):
        assert cc.choose_gate(table, min_precision=0.7).status[0] == "unfair_sample"
        with pytest.raises(cc.InputError, match=r"no fair sample.*label a random sample"):
            cc.recalibrate(table)
    fair = calls.assign(outcome=np.where(rng.random(4000) < 0.4, judged, "unjudged"))
    assert cc.recalibrate(fair, cluster=cluster).apply(0.5) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("how", [{"by": "genre"}, {"cluster": "pack"}, {"lower_is_surer": True}])
def test_a_runs_own_tally_does_not_ignore_an_option(how):
    with pytest.raises(cc.InputError, match="tally"):
        cc.bands(whole(random_calls(4, 50)), **how)


@pytest.mark.parametrize("array", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_dict_of_arrays_is_a_table(array):
    run = {"confidence": [0.9, 0.2, 0.4], "correct": [True, False, True], "prediction": list("abc")}
    calls = cc.calls({name: array(values) for name, values in run.items()})
    pd.testing.assert_frame_equal(calls, cc.calls(pd.DataFrame(run)))


@pytest.mark.parametrize(
    ("confidence", "cause"),
    [
        ([0.5], "'correct' has 2, 'confidence' has 1"),
        (np.ones((2, 3)), "'confidence' has 2 × 3"),
        (pd.Series([0.1, 0.9], index=[1, 0]), "different indexes"),
    ],
)
def test_arrays_that_do_not_line_up_stop(confidence, cause):
    with pytest.raises(cc.InputError, match=cause):
        cc.calls({"correct": pd.Series([True, False]), "confidence": confidence})


def test_tallies_of_one_series_each_add_up_to_a_run_clustered_by_series():
    calls = random_calls(5, 900)
    forecast = remember(calls, series="pack")
    parts = [cc.tally(part) for _, part in forecast.groupby("pack")]
    pd.testing.assert_frame_equal(cc.bands(pd.concat(parts)), cc.bands(calls, cluster="pack"))
    pd.testing.assert_frame_equal(cc.bands(parts[0]), cc.bands(calls[calls.pack == 0]))


@pytest.mark.parametrize("table", ["metrics", "relations"])
def test_a_tasks_tables_take_the_clusters_that_the_calls_remember(table):
    calls = cc.key.score(cc.example("key"), truth="true_key", prediction="key")
    make = getattr(cc.key, table)
    expected = make(calls, cluster="pack")
    assert not expected.equals(make(calls))
    pd.testing.assert_frame_equal(make(remember(calls, cluster="pack")), expected)
