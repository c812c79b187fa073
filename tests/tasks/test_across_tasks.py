"""Clusters, kept columns, lost attrs and reversed confidences, which several tasks share."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import confcal as cc
from confcal.analysis.loading import loaded
from confcal.core.errors import InputError

WORDS = ("one two three four five", "one two six four")
PAIRS = {
    "key": ("C", "G"),
    "tempo": (120, 60),
    "classification": ("cat", "dog"),
    "transcription": WORDS,
    "translation": WORDS,
    "regression": (1.0, 3.0),
}
TABLES = {
    "key": ("key_relations", "ci_low", "ci_high"),
    "tempo": ("tempo_relations", "ci_low", "ci_high"),
    "classification": ("per_class", "f1_low", "f1_high"),
    "transcription": ("breakdown", "ci_low", "ci_high"),
    "translation": ("precisions", "ci_low", "ci_high"),
}


def packed(task):
    """Twelve packs, each all right or all wrong."""
    pack, (right, wrong) = np.arange(240) // 20, PAIRS[task]
    said = np.where(pack % 3, right, wrong)
    return pd.DataFrame({"truth": right, "prediction": said, "pack": pack})


def analysed(run, tmp_path, **options):
    run.to_csv(tmp_path / "run.csv", index=False)
    return cc.analyse(tmp_path / "run.csv", **options)


@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("column", ["pack", "outcome"])
def test_clusters_widen_the_intervals_of_a_tasks_own_tables(task, column, tmp_path):
    name, low, high = TABLES[task]
    run = packed(task).rename(columns={"pack": column})
    hows = ({"independent": True}, {"cluster": column})
    plain, wide = (analysed(run, tmp_path, task=task, **how)[name] for how in hows)
    assert ((wide[high] - wide[low]) > 2 * (plain[high] - plain[low]))[:2].all()


def test_a_scanned_run_clusters_its_classes_alike(tmp_path):
    packed("classification").to_parquet(tmp_path / "run.parquet")
    settings = cc.RunSettings(tmp_path / "run.parquet", task="classification", cluster="pack")
    whole, scanned = loaded(settings), loaded(settings, most_rows=10)
    assert scanned.scanned
    pd.testing.assert_frame_equal(*(x.scored.tables["per_class"] for x in (whole, scanned)))


def test_clustered_class_intervals_are_those_of_each_class_as_the_positive_one():
    rng = np.random.default_rng(0)
    pack = rng.integers(25, size=400)
    true = (pack + rng.integers(2, size=400)) % 6
    said = np.where(rng.random(400) < pack / 25, true, rng.choice([0, 1, 2, 3, 4, 5, None], 400))
    run = pd.DataFrame({"truth": true, "prediction": said, "pack": pack, "n": pack % 4})
    task = cc.classification
    table = task.per_class(task.score(run, count="n"), cluster="pack").set_index("class")
    for label, row in table.iterrows():
        own = task.metrics(task.score(run, count="n", positive=label), cluster="pack")
        for rate in ("precision", "recall", "fpr"):
            bounds = own.set_index("metric").loc[rate, ["ci_low", "ci_high"]].tolist()
            assert [row[f"{rate}_low"], row[f"{rate}_high"]] == pytest.approx(bounds)
    assert task.per_class(task.score(run[:0]), cluster="pack").empty


@pytest.mark.parametrize("task", PAIRS)
def test_a_users_truth_column_is_kept_when_ours_comes_from_another(task):
    run, score = packed(task), getattr(cc, task).score
    assert not {"truth_input", "prediction_input"} & set(score(run))
    run = run.assign(gold=run.truth, said=run.prediction, truth="old", prediction="draft")
    calls = score(run, truth="gold", prediction="said")
    assert {*calls.truth_input, *calls.prediction_input} == {"old", "draft"}


@pytest.mark.parametrize("task", PAIRS)
def test_metrics_survive_the_loss_of_attrs(task):
    options = {
        "classification": {"positive": "dog"},
        "regression": {"tolerance": 1, "series": "pack"},
    }
    module = getattr(cc, task)
    calls = module.score(packed(task), **options.get(task, {}))
    bare = pl.from_pandas(calls)
    pd.testing.assert_frame_equal(module.metrics(bare), module.metrics(calls))
    pd.testing.assert_frame_equal(cc.compare(bare, bare), cc.compare(calls, calls))
    with pytest.raises(InputError, match="task="):
        cc.compare(*[bare.drop(f"scored_with:task={task}")] * 2)


def test_calls_with_different_positive_classes_are_not_pooled():
    task, run = cc.classification, packed("classification")
    mixed = pd.concat([task.score(run, positive=label) for label in ("cat", "dog")])
    with pytest.raises(InputError, match="different positive="):
        task.metrics(mixed)


def test_confidences_where_lower_is_surer_give_no_nce(tmp_path):
    run = packed("transcription").assign(confidence=0.4)
    for lower in (False, True):
        result = analysed(run, tmp_path, task="transcription", lower_is_surer=lower)
        assert np.isnan(result["metrics"].set_index("metric").value["nce"]) == lower
        assert result["findings"].text.str.contains("with --lower-is-surer").any() == lower


def test_class_scores_are_never_read_backwards(tmp_path):
    run = pd.DataFrame({"truth": ["a", "b"], "p_a": [0.9, 0.2], "p_b": [0.1, 0.8], "h": 0.3})
    options = {"task": "classification", "class_scores": "p_", "lower_is_surer": True}
    with pytest.raises(InputError, match="lower_is_surer="):
        analysed(run, tmp_path, **options)
    assert analysed(run, tmp_path, confidence="h", **options)["metrics"].value[0] == 1


def test_examining_turns_gives_a_note_and_no_warning():
    truth = pd.DataFrame({"recording": ["a"], "speaker": "A", "start": 0, "end": 4})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scored = cc.diarization.TASK.examine(truth, pd.concat([truth, truth.assign(recording="b")]))
    assert [note.verdict for note in scored.findings] == ["excluded"]


@pytest.mark.parametrize("table", [cc.classification.metrics, cc.classification.per_class])
def test_a_long_classification_runs_tables_use_the_cluster_that_it_remembers(table):
    pack = np.arange(6_000) // 100
    run = {"truth": "a", "prediction": np.where(pack % 3, "a", "b"), "pack": pack}
    calls = cc.load(pd.DataFrame(run), task="classification", cluster="pack").calls
    pd.testing.assert_frame_equal(table(calls), table(calls, cluster="pack"))
