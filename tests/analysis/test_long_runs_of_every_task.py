import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis import counts, loading
from confcal.analysis.analyse import analysed
from tests.analysis.test_long_runs import assert_alike, both_ways, log, small_batches

LOOPS = {"blank_truth": "none"}
OPTIONS = {
    "key": {"truth": "true_key", "prediction": "key", "confidence": "key_strength", **LOOPS},
    "tempo": {"truth": "true_bpm", "prediction": "bpm", "confidence": "bpm_confidence", **LOOPS},
    "binary": {"positive": "malignant"},
    "extraction": {"confidence": "logprobs", "logprob": True, "missing": "unanswerable", **LOOPS},
    "regression": {"tolerance": 5, "lower_is_surer": True},
    "translation": {"min_bleu": 40},
    "transcription": {},
}
ROWS = 240


@pytest.fixture
def saved(tmp_path, monkeypatch):
    small_batches(monkeypatch, 70)
    monkeypatch.setattr(counts, "MOST_WAITING", 100)

    def save(frame, name="run.csv"):
        path = tmp_path / name
        if path.suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
        return str(path)

    return save


def example(task):
    rng = np.random.default_rng(0)
    run = cc.example(task).sample(ROWS, replace=True, random_state=0).reset_index(drop=True)
    if task == "transcription":
        run["confidence"] = rng.random(ROWS).round(2)
    return run.assign(
        id=[f"item {n}" for n in range(ROWS)],
        site=np.sort(rng.choice(["b", "a 10", "a 9", ""], ROWS)),
        user=rng.integers(0, 30, ROWS),
        times=rng.integers(0, 4, ROWS),
    )


def without_words(scanned, whole):
    """A scan of transcripts says that it shows no words, and leaves out the notes on them."""
    for name in ("substitutions", "alignment"):
        assert scanned.pop(name).empty and len(whole.pop(name))
    ours, theirs = (each.pop("findings") for each in (scanned, whole))
    assert set(ours.text) - set(theirs.text) == set(ours.text[ours.verdict == "scanned"]) != set()
    assert set(theirs.topic[~theirs.text.isin(ours.text)]) <= {"note"}


WAYS = [
    ("run.csv", {"by": "site", "cluster": "user"}, True),
    ("run.jsonl", {"by": "site"}, False),
    ("run.parquet", {"count": "times", "independent": True}, True),
]


@pytest.mark.parametrize(
    ("task", "name", "options", "repeating"),
    [(task, *way) for n, task in enumerate(OPTIONS) for way in (WAYS[0], WAYS[1 + n % 2])],
)
def test_a_scan_gives_the_tables_of_reading_whole(
    saved, monkeypatch, task, name, options, repeating
):
    if not repeating:
        monkeypatch.setattr(counts, "MANY_ROWS", 0)
        monkeypatch.setattr(counts, "FEW_REPEATS", 0)
    path = saved(example(task), name)
    tables = both_ways(cc.RunSettings(path, task=task, **OPTIONS[task], **options))
    if task == "transcription":
        without_words(*tables)
    assert_alike(*tables)


@pytest.mark.parametrize("task", OPTIONS)
def test_a_log_with_no_labels_is_scanned_into_a_few_counts(saved, task):
    options = {**OPTIONS[task], "truth": "", "threshold": -0.1 if task == "extraction" else 0.5}
    path = saved(
        example(task).drop(columns=[OPTIONS[task].get("truth", "truth"), "series"], errors="ignore")
    )
    settings = cc.RunSettings(path, task=task, by="site", independent=True, **options)
    scanned, whole = both_ways(settings)
    assert len(whole["coverage"])
    assert_alike(scanned, whole)
    assert len(loading.loaded(settings, most_rows=10).calls) < 10


def test_a_batch_with_no_positive_is_no_error_but_a_run_with_none_is(saved):
    run = pd.DataFrame({"truth": ["ham", "eggs"] * 100 + ["spam"], "score": np.arange(201)})
    assert_alike(*both_ways(cc.RunSettings(saved(run), task="binary", positive="spam")))
    with pytest.raises(cc.InputError, match="'spam' is not a class"):
        loading.loaded(
            cc.RunSettings(saved(run[:200]), task="binary", positive="spam"), most_rows=9
        )


def test_labels_that_start_late_in_a_log_give_the_same(saved):
    run = log(300, 2)[["correct", "confidence", "prediction"]].astype({"correct": "boolean"})
    run.loc[:150, "correct"] = None
    run["prediction"] = run.prediction.mask(run.index % 7 == 0)
    settings = cc.RunSettings(saved(run), task="classification", truth="correct")
    run["correct"] = run.prediction.fillna(1).where(run.correct, 99).mask(run.correct.isna())
    saved(run)
    assert_alike(*both_ways(settings))
    scanned, whole = (loading.loaded(settings, most_rows=n).tally for n in (10, 1000))
    pd.testing.assert_frame_equal(cc.tally(scanned), cc.tally(whole))


@pytest.mark.parametrize("task", ["transcription", "extraction", "regression", "classification"])
def test_a_run_whose_items_do_not_stand_alone_is_read_whole(task):
    assert not loading.loaded(cc.RunSettings(**cc.examples.settings(task)), most_rows=10).scanned


def test_batches_that_would_be_read_in_different_ways_are_read_whole(saved):
    # Only the first batch has nothing but bare tonics, which would take their mode from `scale`.
    run = pd.DataFrame({"truth": "A minor", "key": ["A"] * 100 + ["A minor"] * 100})
    settings = cc.RunSettings(saved(run.assign(scale="minor")), task="key", prediction="key")
    scanned, whole = (analysed(loading.loaded(settings, most_rows=n)) for n in (10, 1000))
    pd.testing.assert_frame_equal(scanned["metrics"], whole["metrics"])


def test_a_scanned_log_is_the_new_side_of_a_comparison(saved, monkeypatch, caplog):
    old = saved(example("key"), "old.csv")
    new = saved(pd.concat([example("key")[["key", "key_strength", "site"]]] * 2))
    options = {**OPTIONS["key"], "task": "key", "threshold": 0.7, "by": "site", "independent": True}
    whole = cc.analyse_change(old, new, **options)
    monkeypatch.setitem(loading.loaded.__kwdefaults__, "most_rows", ROWS + 100)
    with caplog.at_level("INFO", "confcal"):
        scanned = cc.analyse_change(old, new, **options)
    assert f"Read {2 * ROWS} of" in caplog.text
    assert whole["estimates"].value.count() > 1
    pd.testing.assert_frame_equal(scanned["estimates"], whole["estimates"])


@pytest.mark.parametrize("options", [{"count": "n", "lower_is_surer": True}, {"cluster": "user"}])
def test_average_precision_comes_from_the_tally_in_every_kind_of_slice(saved, options):
    run = log(600, 2).drop(columns=["truth", "prediction", "has_truth"]).assign(metric="x")
    run.loc[run.site == "b", "correct"] = False
    options = {"count": "", "truth": "correct", "by": ["site", "metric"], **options}
    settings = cc.RunSettings(saved(run), task="binary", **options)
    assert_alike(*both_ways(settings))
    assert loading.loaded(settings, most_rows=10).calls.confidence.isna().all()


def test_a_scan_finds_a_grouping_that_shows_only_at_the_end_of_a_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "SAMPLED", 2000)
    rows = np.arange(10_000)
    site = np.where(rows < 5000, rows % 3, 3 + rows % 3)
    pd.DataFrame({"truth": rows >= 9000, "score": rows % 7, "site": site}).to_csv(
        path := tmp_path / "sorted.csv", index=False
    )
    run = loading.loaded(cc.RunSettings(str(path), task="binary"), most_rows=10)
    assert (run.scanned, run.cluster) == (True, "site")
