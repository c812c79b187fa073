import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import confcal as cc

FORMS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "arrays": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
}


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        pd.testing.assert_frame_equal(found[name], expected[name], obj=name)


@pytest.mark.parametrize("task", cc.examples.SETTINGS)
def test_tables_give_what_their_files_do(task):
    settings = cc.examples.settings(task) | {"mistakes": 0}
    tables = {x: cc.read(settings[x]) for x in ("run", "reference", "history") if x in settings}
    assert_same(cc.analyse(settings | tables), cc.analyse(settings))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_run_and_its_reference_are_joined_in_memory(form):
    run = pd.DataFrame({"id": [1, 2, 3], "label": list("aab"), "confidence": [0.9, 0.4, 0.7]})
    truth = pd.DataFrame({"id": [3, 2, 1, 4], "label": list("bbaa")})
    options = {"task": "classification", "truth": "label", "prediction": "label"}
    loaded = cc.load(form(run), reference=form(truth), **options)
    assert loaded.calls.outcome.tolist() == ["correct", "wrong", "correct", "missed"]
    assert list(run) == ["id", "label", "confidence"]


def test_a_table_of_regions_limits_what_is_scored():
    truth = {"recording": ["a"], "speaker": ["x"], "start": [0.0], "end": [10.0]}
    regions = {"recording": ["a"], "start": [0.0], "end": [8.0]}
    result = cc.analyse(truth | {"end": [6.0]}, task="diarization", reference=truth, uem=regions)
    assert result["metrics"].value[0] == pytest.approx(2 / 8)


def test_the_calls_remember_the_clusters_and_direction_that_the_tally_has():
    run = cc.load(cc.examples.settings("key"), cluster=None, lower_is_surer=True)
    assert "clustered by 'pack'" in repr(run)
    pd.testing.assert_frame_equal(cc.bands(run.calls), cc.bands(run.tally))


def test_a_loaded_run_takes_only_the_options_that_loading_did_not_use():
    settings = cc.examples.settings("key")
    run = cc.load(settings)
    assert_same(cc.analyse(run, threshold=0.6), cc.analyse(settings, threshold=0.6))
    with pytest.raises(cc.InputError, match="loaded already; give by="):
        cc.analyse(run, by="pack")


def test_a_column_of_counts_is_seen_in_parquet_unless_it_is_named_a_slice(tmp_path):
    counts = pd.DataFrame({"confidence": [0.5, 0.5, 0.9, 0.9], "correct": [0, 1, 0, 1]})
    counts.assign(n=[40, 60, 10, 90]).to_parquet(path := tmp_path / "run.parquet")
    with pytest.raises(cc.InputError, match="how many items"):
        cc.load(path)
    assert (cc.load(path, count="n").tally.n, cc.load(path, by="n").tally.n) == (200, 4)


def test_a_table_of_calls_is_told_what_to_give_instead():
    calls = cc.key.score({"truth": ["C", "D"], "prediction": ["C", "E"], "confidence": [0.9, 0.1]})
    with pytest.raises(cc.InputError, match=r"scored already.*correct='outcome'"):
        cc.analyse(calls)
    assert cc.analyse(calls, correct="outcome")["metrics"].value[0] == 0.5
