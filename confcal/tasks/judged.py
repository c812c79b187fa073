"""Calls that arrive already judged: accuracy, and how often an answer is given where none is."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from confcal.core.calls import calls
from confcal.core.estimates import Estimate, accuracy, spurious_rate
from confcal.core.labels import SPURIOUS_RATE, Metric, Words
from confcal.core.text import Finding
from confcal.tasks.task import Scored, Task, share_right

METRICS = {
    "accuracy": Metric(
        "Accuracy", "percent", "higher", "How often a true answer is given.", average="share"
    ),
    "spurious_rate": SPURIOUS_RATE,
}


def estimates(table: pd.DataFrame) -> dict[str, Estimate]:
    """Accuracy over the items that have a true answer, and the spurious rate over the rest."""
    return {"accuracy": accuracy(table), "spurious_rate": spurious_rate(table)}


def examine(frame: pd.DataFrame, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, which is all there is to show."""
    return Scored(calls(frame, **options), Words("item", "answer"))


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many answers are right."""
    return share_right(metrics["accuracy"], scored.words)


TASK = Task("judged", calls, examine, estimates, METRICS, describe, batch=calls)
