"""How the error rate grows as less sure answers are let through."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from confcal.confidence.discrimination import stations
from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core.arrays import Bools, Floats, Ints, divide, inner
from confcal.core.estimates import Estimate
from confcal.core.grouping import By


def risk_coverage(
    calls: Calls, *, by: By = None, points: int | None = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """What share of the answers does each threshold keep, and what share of those are errors?

    Columns: `threshold`, `coverage`, `risk`, `generalized_risk` (kept errors over all answers) and
    `ideal_risk` (of a perfect ranking), from the strictest threshold to the loosest. Spurious
    answers are errors. `points` thins the curve.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        scores, under = stations(tally, points)
        right, kept = uncertainty.precision((tally.counts[:, None] - under)[:, ::-1])
        return {
            "threshold": tally.confidence(scores[::-1]),
            "coverage": divide(kept, tally.n),
            "risk": (kept - right) / kept,
            "generalized_risk": divide(kept - right, tally.n),
            "ideal_risk": np.maximum(kept - tally.counts[0], 0) / kept,
        }

    return analysed(rows, calls, by, None, lower_is_surer)


def areas(tally: Tally) -> tuple[float, float]:
    """AURC and AUGRC. Errors accrue evenly across a tie, so the order of rows cannot matter."""

    def sums(_: Floats, under: Ints) -> tuple[float, float]:
        right, kept = uncertainty.precision(tally.counts[:, None] - under)
        errors = kept - right
        sizes, fresh = kept[:-1] - kept[1:], errors[:-1] - errors[1:]
        # Σ 1/k over each tie, without visiting its calls.
        harmonic = special.digamma(kept + 1.0)
        offsets = errors[1:] - fresh / sizes * kept[1:]
        risk = fresh.sum() + inner(offsets, harmonic[:-1] - harmonic[1:])
        return risk, inner(sizes, errors[1:] + errors[:-1]) / 2

    risk, generalized = np.sum(tally.scan(sums), axis=0)
    return divide(risk, tally.n), divide(generalized, float(tally.n) ** 2)


def augrc_influence(tally: Tally, augrc: float, scores: Floats, right: bool) -> Floats:
    """How far one right or erring call at each score moves AUGRC."""
    errors = tally.counts[1:].sum()
    if right:
        pairs = errors - sum(each.midrank(scores) for each in tally.by_outcome[1:])
    else:
        pairs = errors + tally.by_outcome[0].midrank(scores)
    return (pairs / tally.n - 2 * augrc) / tally.n


def augrc_estimate(tally: Tally, scores: Floats, right: Bools, wrong: Bools) -> Estimate:
    """AUGRC, with how far each row of the table that was tallied moves it."""
    augrc = areas(tally)[1]
    moves = uncertainty.by_row(partial(augrc_influence, tally, augrc), scores, right, wrong)
    return Estimate(augrc, moves, right | wrong, "bounded", 0.5)


def risk_areas(
    calls: Calls, *, by: By = None, cluster: str | None = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """How much risk is left, averaged over every gate? `aurc` and `augrc`; lower is better.

    >>> outcomes = ["correct", "correct", "wrong", "wrong", "wrong"]
    >>> calls = pd.DataFrame({"confidence": [0.9, 0.7, 0.7, 0.7, 0.2], "outcome": outcomes})
    >>> risk_areas(calls)[["metric", "value"]].round(5)
      metric    value
    0   aurc  0.37556
    1  augrc  0.22000
    """

    def rows(tally: Tally) -> dict[str, Any]:
        aurc, augrc = areas(tally)
        spread = uncertainty.mean_spread(
            tally, augrc, partial(augrc_influence, tally, augrc), "bounded", 0.5
        )
        named = {"aurc": (aurc, np.nan, np.nan), "augrc": (augrc, *spread.bounds())}
        return uncertainty.metric_rows(named, tally.n)

    return analysed(rows, calls, by, cluster, lower_is_surer)
