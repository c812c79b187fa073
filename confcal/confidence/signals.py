"""Which signal ranks right answers above errors best, and is any better than the confidence?"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from confcal.confidence import combining, discrimination
from confcal.confidence.combining import Judged, Values
from confcal.core import intervals
from confcal.core.arrays import Floats, Ints, divide, inner
from confcal.core.calls import CORRECT

COMBINED = "combined"
COLUMNS = (
    *("signal", "direction", "blank", "auroc", "ci_low", "ci_high"),
    *("difference", "z", "p_value", "verdict"),
)
# With fewer right answers or errors than this, the normal curve is no guide to a difference.
FEWEST = 5


def _area(judged: Judged, scores: Floats) -> tuple[discrimination.Auroc, Floats]:
    """Right against every error, and how far one call like each row moves that."""
    sides, right = judged.tally(scores).two_sided(True), judged.known & (judged.codes == CORRECT)
    area, errors = discrimination.auroc(sides), ~right & judged.known
    return area, discrimination.auroc_influence(sides, area.value, scores, right, errors)


def _paired(judged: Judged, area: discrimination.Auroc, gain: float, moves: Floats) -> Any:
    """DeLong's z and two-sided p-value, or with clusters Obuchowski's, against Student's t."""
    if min(area.right, area.wrong) < FEWEST:
        return np.nan, np.nan
    weights = judged.weights * judged.known
    if judged.clusters is None:
        n = np.where(judged.codes == CORRECT, area.right, area.wrong)
        variance = inner(moves**2, weights * n / (n - 1))
    else:
        sums, sizes = (np.bincount(judged.clusters, x) for x in (moves * weights, weights))
        variance = intervals.cluster_variance(inner(sums, sums), np.count_nonzero(sizes))
    z = divide(gain, np.sqrt(variance)) if gain else 0.0
    degrees = np.inf if area.degrees is None else max(1.0, area.degrees)
    return z, 2 * special.stdtr(degrees, -abs(z))


def _alone(judged: Judged, folds: Ints, values: Values) -> tuple[Floats, str]:
    """A signal as scores where more is surer, and its direction. A blank number is least sure."""
    if isinstance(values, pd.Categorical):
        return combining.combine(judged, folds, {"": values}).held_out, "by level"
    lower = discrimination.auroc(judged.tally(values).two_sided(True)).value < 0.5
    scores = np.minimum(-values if lower else values, np.finfo(float).max)
    return np.where(np.isnan(values), -np.inf, scores), "lower" if lower else "higher"


def ranked(
    judged: Judged,
    folds: Ints,
    signals: Mapping[str, Values],
    sign: float,
    combined: Floats,
    priced: Callable[[Floats], Mapping[str, Any]],
) -> pd.DataFrame:
    """A row for each signal, the confidence first, then one for the `combined` scores.

    Those two have the direction of `sign`. `priced` adds columns from a row's scores.
    """
    (first, values), *others = signals.items()
    confidence = np.asarray(values)
    scored = [(first, sign * confidence, "higher" if sign > 0 else "lower")]
    scored += [(name, *_alone(judged, folds, values)) for name, values in others]
    scored += [(COMBINED, sign * combined, "")] if others else []
    rows: list[dict[str, Any]] = []
    for name, scores, direction in scored:
        # Every signal is judged on the same calls: those that have a confidence.
        scores = np.where(np.isnan(confidence), np.nan, scores)
        area, moves = _area(judged, scores)
        blank = inner(pd.isna(signals.get(name, scores)), judged.weights * judged.known)
        row: dict[str, Any] = {
            "signal": name,
            "direction": direction,
            "blank": int(blank),
            "auroc": area.value,
        }
        row["ci_low"], row["ci_high"] = area.bounds()
        if not rows:
            own = moves
        else:
            row["difference"] = area.value - rows[0]["auroc"]
            row["z"], row["p_value"] = _paired(judged, area, row["difference"], moves - own)
        rows.append(row | {**priced(scores)})
    table = pd.DataFrame(rows, columns=list(dict.fromkeys([*COLUMNS, *rows[0]])))
    # The combination is one question, however many signals went into it.
    p = table["p_value"].to_numpy(dtype=float, copy=True)
    p[1:-1] = intervals.holm(p[1:-1])
    shown = np.where(table["difference"] > 0, "better", "worse")
    verdicts = np.where(p <= intervals.ALPHA, shown, "unclear")
    return table.assign(verdict=["", *verdicts[1:]])
