"""What a gate at each threshold keeps, loses and removes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import CORRECT, MISSED, SILENT, SPURIOUS, WRONG
from confcal.core.errors import InputError
from confcal.core.grouping import By


def spurious_weight(tally: Tally, no_truth_share: float | None) -> float:
    """What one spurious call counts for, were that share of the items to have no true answer."""
    if no_truth_share is None:
        return 1.0
    if not 0 <= no_truth_share < 1:
        raise InputError(f"--no-truth-share is {no_truth_share}; give a share from 0 to under 1")
    items = tally.outcomes
    with_truth, without = items[[CORRECT, WRONG, MISSED]].sum(), items[[SPURIOUS, SILENT]].sum()
    odds = no_truth_share / (1 - no_truth_share)
    return divide(odds * with_truth, without) if no_truth_share else 0.0


def weighted_precision(weight: float) -> uncertainty.Rate:
    """Precision with the spurious calls reweighted.

    No call counts for more than one, so reweighting never adds evidence.
    """
    if weight == 1:
        return uncertainty.precision
    most = max(1.0, weight)
    return lambda kept: (kept[0] / most, (kept[0] + kept[1] + weight * kept[2]) / most)


def _rates(tally: Tally, scores: Floats, under: Ints, weight: float) -> dict[str, Any]:
    correct, wrong, spurious = tally.counts
    kept = tally.counts[:, None] - under
    kept_true = kept[0] + kept[1]
    shown = kept_true + weight * kept[2] if spurious else kept_true
    return {
        "threshold": tally.confidence(scores),
        "kept_true": kept_true,
        "kept_exact": kept[0],
        "kept_spurious": kept[2],
        "retention": divide(kept_true, correct + wrong),
        "suppression": 1 - divide(kept[2], spurious),
        "precision": divide(kept[0], shown),
        "coverage": divide(shown, correct + wrong + weight * spurious),
        "correct_kept": divide(kept[0], correct),
        "wrong_removed": divide(under[1], wrong),
    }


def ledger(tally: Tally, scores: Floats, weight: float = 1.0) -> dict[str, Any]:
    """The sweep at these ascending scores, with the counts lost and removed, and intervals."""
    under = tally.under(scores)
    rows = _rates(tally, scores, under, weight)
    rows |= {
        "correct_lost": divide(under[0], tally.counts[0]),
        "lost_correct": under[0],
        "removed_wrong": under[1],
        "removed_spurious": under[2],
        "errors_removed": divide(under[1] + under[2], tally.counts[1:].sum()),
        "recall": divide(rows["kept_exact"], tally.outcomes[[CORRECT, WRONG, MISSED]].sum()),
    }
    rates: dict[str, uncertainty.Rate] = {
        "precision": weighted_precision(weight),
        "retention": lambda x: (x[0] + x[1], x[3] + x[4]),
        "correct_kept": lambda x: (x[0], x[3]),
        "suppression": lambda x: (x[5] - x[2], x[5]),
    }
    moments = uncertainty.moments(tally, scores, list(rates.values()), cumulative=True)
    kept = [*(tally.counts[:, None] - under), *tally.counts]
    for (name, rate), own in zip(rates.items(), moments, strict=True):
        rows[f"{name}_ci_low"], rows[f"{name}_ci_high"] = uncertainty.bounds(*rate(kept), own)
    return rows


def gate_sweep(
    calls: Calls,
    *,
    steps: int | None = None,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """What would a gate cost and buy at each threshold, from the loosest to the strictest?

    A gate keeps `confidence >= threshold` (`<=` where lower is surer). Without `steps` the
    thresholds are every distinct confidence. With it they are that many quantiles, and the
    table also has `price_gate`'s ledger and intervals.

    >>> outcomes = ["spurious", "wrong", "correct"]
    >>> calls = pd.DataFrame({"confidence": [0.2, 0.5, 0.9], "outcome": outcomes})
    >>> gate_sweep(calls)[["threshold", "retention", "suppression", "precision"]].round(2)
       threshold  retention  suppression  precision
    0        0.2        1.0          0.0       0.33
    1        0.5        1.0          1.0       0.50
    2        0.9        0.5          1.0       1.00
    """
    if steps is not None and steps < 0:
        raise InputError(f"cannot sweep {steps} steps; give a number from 1 up")

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        if steps is None:
            return tally.tabulate(lambda scores, under: _rates(tally, scores, under, weight))
        return ledger(tally, tally.quantiles(min(steps, tally.n)), weight)

    return analysed(rows, calls, by, cluster, lower_is_surer)


def price_gate(
    calls: Calls,
    *,
    threshold: ArrayLike,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """What does a gate at this threshold, or at each of these, cost and buy?

    Beside the sweep's columns: `lost_correct`, `removed_wrong`, `removed_spurious`, the `recall`
    that remains, and 95% intervals. With `no_truth_share`, `precision` and `coverage` are those
    of a mix where that share of the items has no true answer; the counts stay as they were seen.
    """
    thresholds = np.atleast_1d(np.asarray(threshold, dtype=float))

    def rows(tally: Tally) -> dict[str, Any]:
        scores = np.unique(tally.confidence(thresholds))
        if not (scores < np.inf).all():
            raise InputError("a threshold must be a finite number, or the infinity that keeps all")
        return ledger(tally, scores, spurious_weight(tally, no_truth_share))

    return analysed(rows, calls, by, cluster, lower_is_surer)


def kept_evidence(tally: Tally, scores: Floats, weight: float, tail: float) -> tuple[Any, Any]:
    """The effective right and kept calls at each of these ascending scores."""
    rate = weighted_precision(weight)
    [moments] = uncertainty.moments(tally, scores, [rate], cumulative=True)
    return uncertainty.effective(*rate(tally.counts[:, None] - tally.under(scores)), moments, tail)
