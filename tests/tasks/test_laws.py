"""What holds for every task, on its bundled example."""

import json

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal import tasks

pytestmark = pytest.mark.parametrize("task", cc.examples.SETTINGS)


def inputs(task):
    """The frames that `score` takes, each with a `side` to slice by, and its keywords."""
    settings = cc.RunSettings.of(cc.examples.settings(task), {})
    options = settings.for_task(tasks.load(task)) | ({"logprob": True} if settings.logprob else {})
    if "history" in options:
        options["history"] = cc.example("regression-history")
    frames = [cc.example(task)]
    if task == "diarization":
        frames.insert(0, cc.example("diarization-reference"))
    key = "recording" if task == "diarization" else "id"
    return [x.assign(side=x[key].astype(str).str[-1] < "4") for x in frames], options


def metrics(task, frames, options, **keywords):
    module = getattr(cc, task)
    return module.metrics(module.score(*frames, **options), **keywords)


def same(left, right):
    pd.testing.assert_frame_equal(left.reset_index(drop=True), right, rtol=1e-9)


def test_row_order_is_irrelevant(task):
    frames, options = inputs(task)
    shuffled = [each.sample(frac=1, random_state=1) for each in frames]
    same(metrics(task, shuffled, options), metrics(task, frames, options))


def test_by_equals_filtering(task):
    frames, options = inputs(task)
    grouped = metrics(task, frames, options, by="side")
    for side in (False, True):
        alone = metrics(task, [each[each.side == side] for each in frames], options)
        same(grouped[grouped.side == side].drop(columns="side"), alone)


def test_bare_values_are_the_same_table_without_its_intervals(task):
    full, bare = (metrics(task, *inputs(task), by="side", intervals=x) for x in (True, False))
    same(full.drop(columns=["ci_low", "ci_high"]), bare)


def test_the_outcomes_add_up(task):
    frames, options = inputs(task)
    items = frames[0].recording.nunique() if task == "diarization" else len(frames[0])
    assert cc.outcomes(getattr(cc, task).score(*frames, **options)).n.sum() == items


def test_empty_input_keeps_the_columns(task):
    frames, options = inputs(task)
    empty, score = [each[:0] for each in frames], getattr(cc, task).score
    assert list(score(*empty, **options)) == list(score(*frames, **options))
    assert list(metrics(task, empty, options)) == list(metrics(task, frames, options))
    assert metrics(task, empty, options).value.isna().all()


def test_the_callers_frame_is_untouched_and_its_index_irrelevant(task):
    frames, options = inputs(task)
    odd = [each.set_axis(np.zeros(len(each), dtype=int)).convert_dtypes() for each in frames]
    copies = [each.copy(deep=True) for each in odd]
    same(metrics(task, odd, options), metrics(task, frames, options))
    for frame, copy in zip(odd, copies, strict=True):
        pd.testing.assert_frame_equal(frame, copy)


def test_every_defined_metric_lies_within_its_interval(task):
    table = metrics(task, *inputs(task)).dropna(subset="value")
    assert ((table.ci_low <= table.value + 1e-12) & (table.value <= table.ci_high + 1e-12)).all()


@pytest.mark.parametrize("rated", [True, False])
@pytest.mark.parametrize("rows", [0, 1, 10, None])
def test_any_size_of_run_gets_strict_json_with_or_without_confidences(task, rated, rows, tmp_path):
    settings = cc.examples.settings(task)
    run = cc.example(task)[:rows]
    if not rated and task == "binary":
        with pytest.raises(cc.InputError, match="score"):
            cc.analyse(
                run.drop(columns=settings.get("score", "score")), task=task, positive="malignant"
            )
        return
    if not rated:
        run = run.drop(columns=settings.pop("confidence", "confidence"))
        settings.pop("class_scores", None)
    run.to_csv(tmp_path / "run.csv", index=False)
    result = cc.analyse(settings, run=tmp_path / "run.csv", min_precision=0.8)
    tables = json.loads(result.to_json(), parse_constant=pytest.fail)["tables"]
    assert len(tables["outcomes"]) == 6 and tables["findings"][0]["topic"] == "advice"
    assert bool(tables["bands"]) <= (rated and rows != 0)
    assert not result["findings"].text.str.contains(r"\bnan\b|n/a").any()
    change = cc.analyse_change(result.settings, result.settings)["comparison"].dropna(
        subset="p_value"
    )
    assert (change.difference == 0).all() and (change.p_value == 1).all()


def test_the_calls_and_the_callers_frame_can_each_be_edited_alone(task):
    frames, options = inputs(task)
    calls, run = getattr(cc, task).score(*frames, **options), frames[-1]
    before = calls.copy(deep=True)
    for column in run.select_dtypes(float):
        run.loc[0, column] = -1.0
    pd.testing.assert_frame_equal(calls, before)
    before = run.copy(deep=True)
    for column in calls.select_dtypes(float):
        calls.loc[calls.index[1], column] = -2.0
    pd.testing.assert_frame_equal(run, before)
