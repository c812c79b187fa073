"""A run with no column of labels is scored as one whose every truth is unknown."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from confcal.analysis.settings import RunSettings
from confcal.core import columns
from confcal.core.calls import SPURIOUS, UNJUDGED, outcome_codes
from confcal.tasks.task import Scored, Task

# A column with one of these words in its name may hold labels that the user forgot to name.
_LABEL_WORDS = {
    *("truth", "true", "gold", "gt", "label", "labels", "ref", "reference", "target", "actual"),
    *("expected", "annotation", "y", "correct", "ok", "right", "verdict", "outcome", "match"),
}


def label_option(task: Task) -> str | None:
    """The option that names the task's labels, if they are a column of the run."""
    return next((name for name in ("truth", "correct") if name in task.options), None)


def maybe_labels(names: Sequence[str], settings: RunSettings) -> list[str]:
    """The columns that are named like labels, and that no option has another use for."""
    given = settings.plain().values()
    taken = {
        columns.folded(x) for each in given for x in (each if isinstance(each, list) else [each])
    }
    return [
        name
        for name in names
        if columns.folded(name) not in taken
        and _LABEL_WORDS.intersection(re.split(r"[\W_]+", columns.folded(name)))
    ]


def is_unlabelled(names: Sequence[str], settings: RunSettings, task: Task) -> bool:
    """Whether the user says that there are no labels, or names none and no column could be them."""
    option = label_option(task)
    if option is None or settings.reference or task.takes_reference:
        return False
    named = [getattr(settings, each) for each in ("truth", "correct")]
    if any(each is not None for each in named):
        return not any(named)
    present = pd.DataFrame(columns=pd.Index(names))
    rated = [settings.confidence, settings.score, settings.class_scores]
    rated += [name for name in ("confidence", "score") if columns.places(present, name)]
    return any(rated) and not (columns.places(present, option) or maybe_labels(names, settings))


def blank_labels(task: Task) -> dict[str, object]:
    """The options under which `with_blank_labels` is read. With no errors, none is scaled."""
    blank = {label_option(task) or "": "no labels", "has_truth": "no labels either"}
    options = {**blank, "blank_truth": "unknown", "history": None, "season": 1}
    return {name: value for name, value in options.items() if name in task.options}


def with_blank_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """The run with the blank columns that `blank_labels` names."""
    blank = pd.Series(np.nan, index=frame.index)
    return frame.assign(**{"no labels": blank, "no labels either": blank})


def answered(scored: Scored, prediction: str | None) -> Scored:
    """In a run with no judged answer, an unanswered item loses its confidence: no gate sees it.

    Elsewhere its outcome, or that of the labelled items like it, already says so.
    """
    calls = scored.calls
    judged = outcome_codes(calls).min(initial=UNJUDGED) <= SPURIOUS
    if judged or not columns.places(calls, prediction or "prediction"):
        return scored
    given = columns.find(calls, prediction or "prediction")
    # Measurements are nearly all distinct, and so slow to read as labels.
    silent = given.isna() if given.dtype.kind == "f" else columns.label_codes(given)[0] < 0
    return replace(scored, calls=calls.assign(confidence=calls["confidence"].mask(silent)))
