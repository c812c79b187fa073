import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client

import confcal as cc
from confcal import formats
from confcal.analysis import counts, loading
from confcal.analysis.analyse import analysed
from tests.runs import random_calls


def log(n, digits):
    rng = np.random.default_rng(0)
    truth, confidence = rng.integers(0, 8, n), rng.random(n).round(digits)
    prediction = np.where(rng.random(n) < confidence, truth, rng.integers(0, 8, n))
    has_truth = rng.random(n) < 0.9
    columns = {"truth": truth, "prediction": prediction, "has_truth": has_truth}
    return pd.DataFrame(columns).assign(
        id=np.arange(n),
        correct=(truth == prediction) & has_truth,
        confidence=np.where(rng.random(n) < 0.01, np.nan, confidence),
        site=np.sort(rng.choice(["b", "a 10", "a 9", ""], n)),
        user=rng.integers(0, 60, n),
        n=rng.integers(0, 4, n),
    )


def small_batches(monkeypatch, rows):
    batches = formats.Scan.batches
    monkeypatch.setattr(formats.Scan, "batches", lambda scan, names: batches(scan, names, rows))


def both_ways(settings):
    """The summary's tables from a scan, and from reading the run whole."""
    runs = loading.loaded(settings, most_rows=10), loading.loaded(settings)
    assert [run.scanned for run in runs] == [True, False]
    tables = (json.loads(analysed(run).to_json())["tables"] for run in runs)
    return [{name: pd.DataFrame(rows) for name, rows in each.items()} for each in tables]


def assert_alike(scanned, whole):
    assert set(scanned) == set(whole)
    for name in whole:
        pd.testing.assert_frame_equal(
            scanned[name], whole[name], rtol=1e-9, check_dtype=False, obj=name
        )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Saves a frame as a Parquet folder that is read a few hundred rows at a time."""
    small_batches(monkeypatch, 700)
    monkeypatch.setattr(counts, "MOST_WAITING", 1000)

    def save(frame):
        for start in range(0, len(frame), 2000):
            frame[start : start + 2000].to_parquet(tmp_path / f"{start:06}.parquet", index=False)
        return str(tmp_path)

    return save


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize("digits", [1, 9])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": "site", "cluster": "user"},
        {"by": ["site", "has_truth"], "count": "n", "lower_is_surer": True},
    ],
)
def test_scanning_gives_the_tables_of_reading_whole(folder, task, digits, options):
    settings = cc.RunSettings(folder(log(5000, digits)), task=task, min_precision=0.6, **options)
    assert_alike(*both_ways(settings))


@pytest.mark.parametrize("kind", ["Int64", "str"])
def test_an_id_repeated_in_another_batch_is_still_an_error(folder, kind):
    frame = log(5000, 2).astype({"id": kind})
    frame.loc[[10, 4990], "id"] = None
    assert loading.loaded(cc.RunSettings(folder(frame)), most_rows=10).scanned
    frame.loc[4999, "id"] = frame.id[3]
    with pytest.raises(cc.InputError, match=r"row 5000, column 'id': '3' is the id of"):
        loading.loaded(cc.RunSettings(folder(frame)), most_rows=10)


def test_too_many_slices_are_refused(folder):
    with pytest.raises(cc.InputError, match="limit of 5,000 slices"):
        cc.analyse(folder(log(5100, 2)), by="id")


def test_a_dask_cluster_tallies_and_sends_back_only_tallies(monkeypatch):
    calls = random_calls(0, 20_000)
    parts, run = dd.from_pandas(calls, npartitions=5), log(5000, 2).drop(columns="id")
    returned, concat = [], pd.concat

    def watched(frames, **options):
        returned.extend(frames := list(frames))
        return concat(frames, **options)

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with Client(n_workers=2, threads_per_worker=1, **local):
        with monkeypatch.context() as patch:
            patch.setattr(pd, "concat", watched)
            cc.discrimination(parts)
        assert [len(each) for each in returned] == [102] * 5
        options = {"by": "genre", "cluster": "pack"}
        for analysis in (
            cc.tally,
            lambda c: cc.outcomes(c, by="genre"),
            lambda c: cc.discrimination(c, **options),
            lambda c: cc.bands(c, lower_is_surer=True, **options),
            lambda c: cc.choose_gate(c, min_precision=0.8, **options),
            lambda c: cc.slices(c, threshold=0.5, **options),
            lambda c: cc.mistakes(c)[["confidence", "outcome"]],
            cc.gate_sweep,
            cc.calibration,
        ):
            pd.testing.assert_frame_equal(analysis(parts), analysis(calls), check_dtype=False)
        judged = cc.calls(dd.from_pandas(run, npartitions=3))
        pd.testing.assert_frame_equal(cc.bands(judged), cc.bands(cc.calls(run)))


@pytest.mark.parametrize("options", [{}, {"positive": "c7"}, {"ignore_case": True}])
def test_a_small_slice_of_many_classes_has_its_own_rows_metrics_scanned_or_not(folder, options):
    rng = np.random.default_rng(0)
    truth, other = np.char.add("c", rng.integers(400, size=(2, 2400)).astype(str))
    frame = pd.DataFrame({"truth": truth, "site": np.arange(2400) % 30, "confidence": 0.5})
    frame["prediction"] = pd.Series(np.where(rng.random(2400) < 0.7, truth, other)).mask(
        rng.random(2400) < 0.05
    )
    if "ignore_case" in options:
        frame.loc[::7, "prediction"] = frame.prediction.str.upper()
    settings = cc.RunSettings(folder(frame), task="classification", by="site", **options)
    scanned, whole = (loading.loaded(settings, most_rows=n).slice_metrics for n in (10, 10_000))
    pd.testing.assert_frame_equal(scanned, whole)
    site = frame.site[frame.truth == "c7"].iloc[0]
    alone = cc.classification.metrics(cc.classification.score(frame[frame.site == site], **options))
    found = whole[whole.site == str(site)].drop(columns="site").reset_index(drop=True)
    pd.testing.assert_frame_equal(found, alone)
