"""Binary: a score and a yes-or-no truth. It is the usual tally, in the positive class's words."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.confidence.precision_recall import average_precision, average_precision_spread
from confcal.confidence.tally.counting import count
from confcal.confidence.tally.tables import confidences
from confcal.core import columns
from confcal.core.calls import CORRECT, SPURIOUS, direction, outcome_codes, weights
from confcal.core.errors import listed, quoted
from confcal.core.estimates import Estimate, share
from confcal.core.labels import Metric, Words
from confcal.core.memory import recall
from confcal.core.text import Finding, counted, measured, percent, plural
from confcal.tasks.binary.scoring import positives, score
from confcal.tasks.binary.terms import TERMS
from confcal.tasks.task import Held, Scored, Task, UnscannableError

__all__ = ["TASK", "estimates", "metrics", "score"]

WORDS = Words("item", "item", "negative", "that are negative", TERMS)
METRICS = {
    "average_precision": Metric(
        "Average precision",
        "percent",
        "higher",
        "Precision, averaged over every recall. A random score gets the share of positives.",
        rests_on="confidences",
    ),
    "prevalence": Metric(
        "Prevalence", "percent", None, "The share of the items that are positive.", average="share"
    ),
}


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """The average precision of the items that have a score, and the share of positives."""
    codes, sign = outcome_codes(calls), direction(calls)
    scores = confidences(calls, sign)
    tally = count(scores, codes, weights(calls), sign=sign)
    positive, negative, scored = codes == CORRECT, codes == SPURIOUS, ~np.isnan(scores)
    return {
        "average_precision": average_precision(
            tally, tally.confidence(scores), positive & scored, negative & scored
        ),
        "prevalence": share(calls, positive, positive | negative),
    }


def review(held: Held) -> Scored:
    """The calls, with a note where several labels make up the negatives."""
    calls, notes = held.calls, []
    if (label := recall(calls, "positive")) is not None:
        if held.scanned:
            # Whether 1 also means true and yes depends on all the labels that there are.
            found = positives(calls["truth"], label, "ignore_case" in held.options, True, True)
            if ((found == 1) != (outcome_codes(calls) == CORRECT)).any():
                raise UnscannableError
        _, others = columns.label_codes(calls["truth"][outcome_codes(calls) == SPURIOUS])
        if len(others) > 1:
            headline = f"{len(others):,} different labels count as negative."
            detail = "If one of them means that the truth is unknown, name it with --missing."
            labels = f"They are {listed(others.to_pylist(), 5)}."
            notes.append(Finding("note", "note", headline, detail, labels))
    return Scored(calls, WORDS, findings=tuple(notes))


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """The average precision, beside what chance would give."""
    area, prevalence, item = metrics["average_precision"], metrics["prevalence"], scored.words.item
    if not prevalence.n:
        detail = f"No {item} is known to be positive or negative."
        return Finding("answers", "undefined", "There is nothing to score.", detail)
    label = recall(scored.calls, "positive")
    detail = (
        f"The positives{'' if label is None else f' ({quoted(label)})'} are "
        f"{round(prevalence.value * prevalence.n):,} of {counted(prevalence.n, item)}."
    )
    if np.isnan(area.value):
        headline = f"It takes both positive and negative {plural(item)} to judge a score."
        return Finding("answers", "undefined", headline, detail)
    figure = measured(area.value, area.ci_low, area.ci_high)
    detail += f" A random score would get about their share, {percent(prevalence.value, 1)}."
    if unscored := prevalence.n - area.n:
        detail += f" The average precision leaves out {counted(unscored, item)} with no score."
    return Finding("answers", "measured", f"Average precision is {figure}.", detail)


TASK = Task(
    "binary",
    score,
    METRICS,
    estimator=estimates,
    review=review,
    finding=describe,
    words=WORDS,
    kept=("truth",),
    tallied={"average_precision": average_precision_spread},
    batch=partial(score, check_labels=False),
)
metrics = TASK.measure
