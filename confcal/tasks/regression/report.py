"""What a report shows of a regression run: two bounded tables, and notes on what is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.errors import listed
from confcal.core.estimates import total
from confcal.core.grouping import By, per_group
from confcal.core.labels import Words
from confcal.core.memory import recall
from confcal.core.text import Finding, counted, measured, number, percent, plural, span
from confcal.tasks.shared.cloud import cloud, items, spans_magnitudes
from confcal.tasks.task import Scored

WORDS = Words("item", "prediction")
_BINS = 40


def against_truth(calls: Any, *, by: By = None) -> pd.DataFrame:
    """Where do predictions leave the truth? Up to 600 points: `truth`, `prediction`, `n`.

    Neighbouring items share a point, at their mean.

    >>> from confcal.tasks.regression import score
    >>> against_truth(score(pd.DataFrame({"truth": [1, 1, 5], "prediction": [2, 2, 4]})))
       truth  prediction  n
    0    1.0         2.0  2
    1    5.0         4.0  1
    """

    def points(part: pd.DataFrame) -> pd.DataFrame:
        true, given, sizes = items(part, part["error"].notna().to_numpy(), "truth", "prediction")
        return cloud(true, given, sizes, 0, spans_magnitudes(true, given)).drop(columns="kind")

    return per_group(columns.as_frame(calls), by, points)


def residuals(calls: Any, *, by: By = None) -> pd.DataFrame:
    """How are the errors spread? A histogram of prediction − truth: `low`, `high`, `n`.

    A bin holds `low` and not `high`. Equal bins cover the middle 98% or more, and errors beyond
    them share a bin at each end, whose outer edge is null.

    >>> from confcal.tasks.regression import score
    >>> run = pd.DataFrame({"truth": [0, 0, 0], "prediction": [-20, 0, 20]})
    >>> residuals(score(run)).query("n > 0")
         low  high  n
    0  -22.5 -17.5  1
    4   -2.5   2.5  1
    8   17.5  22.5  1
    """

    def bins(part: pd.DataFrame) -> dict[str, Any]:
        errors, sizes = items(part, part["error"].notna().to_numpy(), "error")
        if not len(errors):
            return {"low": errors, "high": errors, "n": sizes}
        heavy = sizes if "count" in part else None
        low, high = np.quantile(errors, [0.01, 0.99], method="inverted_cdf", weights=heavy)
        wanted = np.clip(np.sqrt(sizes.sum()) * 2, 10, _BINS)
        rough = max((high - low) / wanted, max(-low, high) * 1e-6) or 1.0
        decade = 10 ** np.floor(np.log10(max(rough, 1e-300)))
        width = next(decade * step for step in (1, 2, 5, 10, 20) if decade * step >= rough)
        # Bins are centred on round numbers, so that exact predictions do not look too high.
        places = np.floor(errors / width + 0.5)
        first, last = np.floor(np.array([low, high]) / width + 0.5)
        n = np.bincount((places.clip(first - 1, last + 1) - first + 1).astype(int), sizes)
        n = np.pad(n, (0, int(last - first) + 3 - len(n))).astype(np.int64)
        edges = np.r_[np.nan, (np.arange(first, last + 2) - 0.5) * width, np.nan]
        kept = slice(0 if n[0] else 1, None if n[-1] else -1)
        return {"low": edges[:-1][kept], "high": edges[1:][kept], "n": n[kept]}

    return per_group(columns.as_frame(calls), by, bins)


def exhibits(calls: pd.DataFrame) -> Scored:
    """The calls with their tables and notes."""
    tables = {"predicted_against_actual": against_truth(calls), "residuals": residuals(calls)}
    return Scored(calls, WORDS, tables, tuple(Finding("note", "note", *n) for n in _notes(calls)))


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
    return Finding("answers", "measured", headline, " ".join(said))
