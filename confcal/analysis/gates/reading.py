"""A run's own columns as a gate sees them: the same way when it is fitted, priced and applied."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from confcal import tasks
from confcal.core import columns
from confcal.core.arrays import Floats
from confcal.core.blanks import settled
from confcal.core.calls import kept_as
from confcal.core.lists import averaged
from confcal.tasks.task import Task

# The `task`, the columns of the `confidence` and the `prediction`, and the options that read them.
Reading: TypeAlias = Mapping[str, Any]
OPTIONS = ("class_scores", "ignore_case", "logprob", "missing")


def reading_of(task: Task, options: Mapping[str, Any], table: pd.DataFrame) -> dict[str, Any]:
    """How a run with these options and this table's columns is read."""
    confidence = options.get("confidence")
    if "prediction" not in task.options and "score" in task.options:
        usual = "score" if columns.places(table, "score") else None
        confidence = confidence or options.get("score") or usual
    names = {"confidence": confidence or "confidence"}
    if "prediction" in task.options:
        default = task.options["prediction"].default
        names["prediction"] = options.get("prediction") or default or "prediction"
    for role, name in names.items():
        # A port will look for the column as the file spells it.
        names[role] = str(next(iter(table.columns[columns.places(table, name)]), name))
    return {"task": task.name, **names, **{x: options[x] for x in OPTIONS if x in options}}


def cells(table: pd.DataFrame, name: str, reading: Reading) -> pd.Series:
    """The user's column of a run or of its calls, with the `missing` cells blank."""
    column = columns.find(table, kept_as(table, name)).rename(name)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return settled(column.to_frame(), reading.get("missing"), True, others=[name])[name]


def levels(column: pd.Series) -> pd.Categorical:
    """A column as levels. Tools spell true and false in their own cases, so those are one."""
    found = columns.labels(column)
    names, lower = found.categories, found.categories.str.lower()
    codes, distinct = pd.factorize(names.where(~lower.isin(["true", "false"]), lower))
    return pd.Categorical.from_codes(np.append(codes, -1)[found.codes], distinct)


def _speller(reading: Reading) -> Task | None:
    """The task, if it has its own spelling of an answer. A file must not name code to import."""
    task = tasks.load(reading["task"]) if reading["task"] in tasks.TASKS else None
    return task if task and task.categories and not task.judged else None


def answers(calls: pd.DataFrame, reading: Reading) -> pd.Categorical:
    """Each call's answer, in its task's own spelling."""
    own = _speller(reading)
    return levels(calls["prediction"] if own else cells(calls, reading["prediction"], reading))


def unlabelled(table: pd.DataFrame, reading: Reading) -> tuple[Floats, pd.Categorical | None]:
    """The confidences of a run's rows, and their answers if the table has them."""
    confidence, prediction = reading["confidence"], reading.get("prediction")
    if reading.get("logprob"):
        table = averaged(table, confidence, reading.get("missing"))
    prefix = reading.get("class_scores")
    scores = [name for name in table.columns if prefix and str(name).startswith(prefix)]
    given = bool(prediction and columns.places(table, prediction))
    task = _speller(reading)
    if task is None or not (given or scores):
        said = levels(cells(table, reading["prediction"], reading)) if given else None
        return columns.confidences(cells(table, confidence, reading)), said
    # Class scores may stand for the other two, and a key's mode may have a column of its own.
    needed = [
        x for x in (confidence, reading["prediction"]) if columns.places(table, x) or not scores
    ]
    needed += [*scores, *filter(None, [reading.get("modes")])]
    frame = pd.DataFrame({name: columns.find(table, name) for name in needed} | {"": ""})
    options = {**reading, "truth": "", "blank_truth": "unknown", "na_is_label": True, "count": ""}
    options["confidence"] = confidence if confidence in needed else None
    options["class_scores"] = prefix if scores else None
    options = {name: value for name, value in options.items() if name in task.options}
    calls = (task.batch or task.score)(frame, **options)
    return columns.confidences(calls["confidence"]), answers(calls, reading)
