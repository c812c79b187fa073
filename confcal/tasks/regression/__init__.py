"""Regression and forecasting: the size of the errors, and right within a stated tolerance."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.errors import listed
from confcal.core.estimates import total
from confcal.core.labels import COUNT, LIMITS, PREDICTION, TRUTH, Column, Words
from confcal.core.memory import recall
from confcal.core.text import Finding, counted, measured, number, percent, plural, span
from confcal.tasks.regression.largest import (
    error_sizes,
    furthest,
    largest_among,
    largest_errors,
    worst_series,
)
from confcal.tasks.regression.measures import METRICS, estimates
from confcal.tasks.regression.scoring import against_truth, residuals, score
from confcal.tasks.section import Section
from confcal.tasks.shared.tables import shortened
from confcal.tasks.task import Held, Scored, Task

__all__ = [
    "TASK",
    "against_truth",
    "error_sizes",
    "estimates",
    "largest_errors",
    "metrics",
    "residuals",
    "score",
    "worst_series",
]

WORDS = Words("item", "prediction")
MOST_SERIES = 10

SECTIONS = (
    Section(
        "How close are the predictions?",
        "predicted_against_actual",
        "Exact predictions lie on the dashed line; those above it are too high. A larger dot is "
        "several neighbouring predictions.",
        chart="predicted_against_actual",
        columns={"truth": TRUTH, "prediction": PREDICTION, "n": COUNT},
        shows_items=True,
    ),
    Section(
        "Which predictions are furthest off?",
        "largest_errors",
        "An error is the prediction minus the truth.",
        columns={
            "row": Column("Row", "row"),
            "series": Column("Series"),
            "truth": TRUTH,
            "prediction": PREDICTION,
            "error": Column("Error"),
            "share": Column("Share of all error", "percent"),
        },
        shows_items=True,
    ),
    Section(
        "Which series are predicted worst for their size?",
        "worst_series",
        f"Up to {MOST_SERIES} series, worst first: by MASE where there is a history, and otherwise "
        "by the mean error as a share of the truths' mean size.",
        columns={
            "series": Column("Series"),
            "n": Column("Predictions"),
            "mae": Column("Mean error"),
            "relative_error": Column("Error for its size", "percent"),
            "mase": Column("MASE", needs="mase"),
        },
        applies=lambda table: len(table) > 1,
        shows_items=True,
    ),
    Section(
        "How are the errors spread?",
        "residuals",
        "Errors right of the dashed line are predictions that are too high. An end bar in another "
        "colour gathers all the errors beyond it, however large.",
        chart="residuals",
        columns={**LIMITS, "n": COUNT},
    ),
    Section(
        "How large is a typical error?",
        "error_sizes",
        "The first row is the median error. Unlike the mean, it is not moved by a few large ones.",
        columns={
            "share": Column("Share of predictions", "percent"),
            "absolute_error": Column("Off by at most"),
        },
        shows_items=True,
    ),
)


def review(held: Held) -> Scored:
    """The calls, the predictions against the truth, and the errors from typical to largest."""
    calls = held.calls
    tables = {
        "predicted_against_actual": against_truth(calls),
        "residuals": residuals(calls),
        "error_sizes": error_sizes(calls),
        "largest_errors": largest_among(held.worst, calls),
    }
    if "series" in calls:
        tables["worst_series"] = worst_series(calls).head(MOST_SERIES)
    notes = tuple(Finding("note", "note", *each) for each in _notes(calls))
    return Scored(calls, WORDS, shortened(tables, ["series"], 60), notes)


def _notes(calls: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    true, both = calls["truth"].to_numpy(), calls["error"].notna().to_numpy()
    if missed := total(calls, ~np.isnan(true) & ~both):
        yield (
            f"The errors leave out {counted(missed, 'true value')} with no prediction.",
            "If those are the hard ones, the errors look smaller than they are.",
        )
    if zeros := total(calls, both & (true == 0)):
        yield (
            "MAPE is undefined.",
            f"It divides by the truth, which is 0 for {counted(zeros, 'prediction')}. "
            "The figure for non-zero truths leaves those out.",
        )
    if recall(calls, "history"):
        yield (
            "The history is used only up to where the run starts.",
            "It also holds values that the run predicts, and MASE's scale must come before those.",
        )
    if "naive_error" in calls and total(
        calls, bare := both & calls["naive_error"].isna().to_numpy()
    ):
        names = listed(sorted(calls["series"][bare].unique()), 5) if "series" in calls else ""
        yield (
            "MASE is undefined.",
            "A history is absent, no longer than a season, or the same every season. "
            "The figure for scalable series covers any others.",
            f"That goes for {names}." if names else "",
        )


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How far off the predictions are, and which way."""
    mae, bias, close, mase = (metrics[name] for name in ("mae", "bias", "accuracy", "mase"))
    item = scored.words.item
    if not mae.n:
        detail = f"No {item} has both a true value and a prediction."
        return Finding("answers", "undefined", "There is nothing to score.", detail)
    over = counted(mae.n, item)
    if mae.value == 0:
        return Finding(
            "answers", "measured", "Every prediction is exact.", f"That is measured on {over}."
        )
    interval = span(mae.ci_low, mae.ci_high, "number")
    said = [
        f"That is measured on {over}"
        + ("." if np.isnan(mae.ci_low) else f", and its 95% interval is {interval}.")
    ]
    median = scored.tables["error_sizes"]["absolute_error"].iloc[0]
    said.append(f"The median error is {number(median)}.")
    largest, example = scored.tables["largest_errors"].iloc[0], ""
    if mae.n >= 10 and largest["share"] > 0.5:
        said.append(f"One prediction makes up {percent(largest['share'])} of all the error.")
        given, true = (number(largest[name]) for name in ("prediction", "truth"))
        example = f"It is {given}, for a truth of {true}."
    if bias.ci_low > 0 or bias.ci_high < 0:
        way = "high" if bias.value > 0 else "low"
        said.append(f"They run too {way}, by {number(abs(bias.value))} on average.")
    if close.n:
        within = number(float(recall(scored.calls, "tolerance") or 0))
        share = measured(close.value, close.ci_low, close.ci_high)
        said.append(f"{share} of {plural(item)} get a prediction within {within} of the truth.")
    if np.isfinite(mase.value):
        said.append(
            f"The errors are {percent(mase.value)} of the size that simply repeating an earlier "
            "value gave on the history."
        )
    headline = f"Predictions are off by {number(mae.value)} on average."
    return Finding("answers", "measured", headline, " ".join(said), example)


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right."""
    return f"it is off by at most {options['tolerance']:g}" if "tolerance" in options else None


TASK = Task(
    "regression",
    score,
    METRICS,
    estimator=estimates,
    review=review,
    kept=("truth", "prediction", "confidence", "error", "absolute_error", "series"),
    worst=furthest,
    finding=describe,
    rule=rule,
    how_to_judge="Say how close is close enough with --tolerance.",
    item_figure="absolute_error",
    error_size="absolute_error",
    words=WORDS,
    sections=SECTIONS,
)
metrics, examine = TASK.measure, TASK.examine
