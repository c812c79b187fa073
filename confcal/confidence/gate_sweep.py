"""What a gate at each threshold keeps, loses and removes."""

from collections.abc import Iterable
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed, confidences
from confcal.core import estimates
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import CORRECT, MISSED, SILENT, SPURIOUS, WRONG, outcome_codes
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, ratio, share
from confcal.core.grouping import By


def with_truth(tally: Tally) -> int:
    """The items that have a true answer, whether or not a gate sees them."""
    return int(tally.outcomes[[CORRECT, WRONG, MISSED]].sum())


def spurious_weight(tally: Tally, no_truth_share: float | None) -> float:
    """What one spurious call counts for, were that share of the items to have no true answer."""
    if no_truth_share is None:
        return 1.0
    if not 0 <= no_truth_share < 1:
        raise InputError(f"--no-truth-share is {no_truth_share}; give a share from 0 to under 1")
    without = tally.outcomes[[SPURIOUS, SILENT]].sum()
    odds = no_truth_share / (1 - no_truth_share)
    return divide(odds * with_truth(tally), without) if no_truth_share else 0.0


def gate_rates(weight: float = 1.0) -> dict[str, uncertainty.Rate]:
    """A gate's rates, from the correct, wrong and spurious calls kept, then those in all."""
    # No call counts for more than one, so reweighting never narrows the coverage's interval.
    most = max(1.0, weight)

    def reweighted(kept: Any) -> tuple[Any, Any]:
        return kept[0] / most, (kept[0] + kept[1] + weight * kept[2]) / most

    return {
        "precision": uncertainty.precision if weight == 1 else reweighted,
        "coverage": lambda x: (reweighted(x)[1], reweighted(x[3:])[1]),
        "retention": lambda x: (x[0] + x[1], x[3] + x[4]),
        "correct_kept": lambda x: (x[0], x[3]),
        "suppression": lambda x: (x[5] - x[2], x[5]),
        "fpr": lambda x: (x[1] + x[2], x[4] + x[5]),
    }


def rates_of(tally: Tally, weight: float = 1.0) -> dict[str, uncertainty.Rate]:
    """`gate_rates` and the `recall`, which is also out of the items that no gate sees."""
    return gate_rates(weight) | {"recall": lambda x: (x[0], with_truth(tally))}


def rates_at(
    tally: Tally, scores: Floats, names: Iterable[str], weight: float = 1.0
) -> dict[str, uncertainty.Proportion]:
    """These of `rates_of`, for a gate at each of these ascending scores.

    Reweighting adds no evidence and takes none away, so the precision is left as it was sampled,
    with each error counted for at most one. `at_mix` turns it, or a bound on it, into the mix's.
    """
    most = max(1.0, weight)
    size, seen = with_truth(tally), max(1, tally.counts[:SPURIOUS].sum())
    rates = gate_rates(weight) | {"recall": lambda x: (x[0], (x[3] + x[4]) * size / seen)}
    rates["precision"] = lambda x: (x[0], x[0] + (x[1] + weight * x[2]) / most)
    rates = {name: rates[name] for name in names}
    found = dict(zip(rates, uncertainty.at_gates(tally, scores, list(rates.values())), strict=True))
    if "recall" in found:
        recall = found["recall"] = found["recall"]._replace(n=size)
        if recall.moments is not None and size > seen:
            # A tally lacks the clusters of the items that no gate sees, so take the worst: that
            # they make up whole clusters.
            each = np.minimum(size - seen, seen / recall.moments[2])
            recall.moments[0] += (size - seen) * each * (recall.value / size) ** 2
    return found


def at_mix(precision: Any, weight: float) -> Any:
    """A precision of `rates_at`, once its errors count in full."""
    return precision / (1 + (max(1.0, weight) - 1) * (1 - precision))


def as_sampled(precision: float, weight: float) -> float:
    """The inverse of `at_mix`."""
    return precision * max(1.0, weight) / (1 + (max(1.0, weight) - 1) * precision)


def gate_precision(tally: Tally, scores: Floats) -> uncertainty.Proportion:
    """The precision of a gate at each of these ascending scores."""
    return rates_at(tally, scores, ["precision"])["precision"]


def gate_estimates(
    calls: pd.DataFrame, threshold: float, sign: float, weight: float = 1.0
) -> dict[str, Estimate]:
    """A gate's rates with each row's influence on them, which a paired comparison needs."""
    codes, scores = outcome_codes(calls), sign * confidences(calls, sign)
    every = [(codes == code) & ~np.isnan(scores) for code in (CORRECT, WRONG, SPURIOUS)]
    kept = [rows & (scores >= sign * threshold) for rows in every]
    counts = np.array([*kept, *every], dtype=np.int8)
    sides = {name: rate(counts) for name, rate in gate_rates().items()}
    found = {name: share(calls, hits > 0, n > 0) for name, (hits, n) in sides.items()}
    found["recall"] = share(calls, kept[CORRECT], estimates.with_truth(calls))
    for name in ("precision", "coverage") if weight != 1 else ():
        hits, n = gate_rates(weight)[name](counts)
        found[name] = ratio(calls, hits, n, scale="bounded", counted=found[name].counted)
    return found


def _sweep(tally: Tally, scores: Floats, under: Ints, weight: float) -> dict[str, Any]:
    kept = tally.counts[:, None] - under
    rates = {name: rate([*kept, *tally.counts]) for name, rate in gate_rates(weight).items()}
    return {
        "threshold": tally.confidence(scores),
        "kept_true": rates["retention"][0],
        "kept_exact": kept[CORRECT],
        "kept_spurious": kept[SPURIOUS],
        "retention": divide(*rates["retention"]),
        "suppression": divide(*rates["suppression"]),
        "precision": divide(*rates["precision"]),
        "coverage": divide(*rates["coverage"]),
        "correct_kept": divide(*rates["correct_kept"]),
        "wrong_removed": divide(under[WRONG], tally.counts[WRONG]),
    }


def ledger(tally: Tally, scores: Floats, weight: float = 1.0) -> dict[str, Any]:
    """The sweep at these ascending scores, with the counts lost and removed, and intervals."""
    under = tally.under(scores)
    rows = _sweep(tally, scores, under, weight)
    rows |= {
        "correct_lost": divide(under[CORRECT], tally.counts[CORRECT]),
        "lost_correct": under[CORRECT],
        "removed_wrong": under[WRONG],
        "removed_spurious": under[SPURIOUS],
        "errors_removed": divide(under[WRONG] + under[SPURIOUS], tally.counts[WRONG:].sum()),
    }
    found = rates_at(tally, scores, [*gate_rates(), "recall"], weight)
    rows |= {name: found[name].value for name in ("recall", "fpr")}
    if tally.binary:
        rows |= {"true_positives": rows["kept_exact"], "false_positives": rows["kept_spurious"]}
    for name, rate in found.items():
        rows[f"{name}_ci_low"], rows[f"{name}_ci_high"] = rate.bounds()
    for end in ("precision_ci_low", "precision_ci_high"):
        rows[end] = at_mix(rows[end], weight)
    return rows


def rounded(tally: Tally, scores: Floats) -> Floats:
    """The threshold at each score, in few digits that still keep exactly the same calls."""
    nearest = np.full(len(scores), -np.inf)
    for each in (each for each in tally.by_outcome if len(each.scores)):
        places = each.scores.searchsorted(scores)
        nearest = np.maximum(nearest, np.where(places > 0, each.scores[places - 1], -np.inf))

    def short(score: float, floor: float) -> float:
        exact = Decimal(repr(score))
        tries = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(4, 17))
        return next((each for each in tries if each > floor), score)

    found = list(map(short, scores.tolist(), nearest.tolist()))
    return tally.confidence(np.array(found, dtype=float))


def with_rounded(gates: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """The gates with each column of thresholds, such as `just_threshold`, also `rounded`."""
    names = [name for name in gates.columns if name.endswith("threshold")]
    scores = {name: tally.confidence(gates[name].to_numpy(dtype=float)) for name in names}
    short = {x.replace("threshold", "rounded"): rounded(tally, scores[x]) for x in names}
    return gates.assign(**short)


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
    table also has `price_gate`'s ledger and intervals, and each threshold `rounded` to few digits.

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
            return tally.tabulate(lambda scores, under: _sweep(tally, scores, under, weight))
        scores = tally.quantiles(min(steps, tally.n))
        return ledger(tally, scores, weight) | {"rounded": rounded(tally, scores)}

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
    that remains, the share of errors kept (`fpr`), and 95% intervals. With `no_truth_share`,
    `precision` and `coverage` are those of a mix where that share of the items has no true answer
    (or is negative); the counts stay as they were seen.
    """
    thresholds = np.atleast_1d(np.asarray(threshold, dtype=float))

    def rows(tally: Tally) -> dict[str, Any]:
        scores = np.unique(tally.confidence(thresholds))
        if not (scores < np.inf).all():
            raise InputError("a threshold must be a finite number, or the infinity that keeps all")
        return ledger(tally, scores, spurious_weight(tally, no_truth_share))

    return analysed(rows, calls, by, cluster, lower_is_surer)
