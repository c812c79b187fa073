"""Where a gate should sit: for a precision that holds on new data, or for the least cost."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from confcal.confidence import fair_sample
from confcal.confidence.gate_sweep import gate_precision, ledger, spurious_weight
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.errors import InputError
from confcal.core.grouping import By

# The risk is shared among this many candidates. The finer ones between them only inherit it.
CANDIDATES, FINER = 40, 6
# The share of the risk that unseen clusters may take. With all of it, simulated misses pass 5%.
UNSEEN = 0.6
MENU = (*(step / 20 for step in range(2, 20)), 0.98, 0.99, 0.995, 0.999)
# A gate that keeps fewer calls than this says little about what more labels would show.
FEWEST_TO_EXTRAPOLATE = 20
# No advice rests on a gate that keeps less than this share of the right answers.
WORTH_KEEPING = 0.1


def merit(gates: Any) -> Floats:
    """How far each priced gate's gain exceeds its loss of right answers, both as shares.

    The gain is in errors of any kind or, if they are a good part of those, in spurious answers
    where that is more: they are often all that a confidence can tell.
    """
    spurious = gates["kept_spurious"] + gates["removed_spurious"]
    wrong = gates["kept_true"] - gates["kept_exact"] + gates["removed_wrong"]
    stopped = np.where(3 * spurious >= wrong, gates["suppression"], np.nan)
    return np.asarray(np.fmax(gates["errors_removed"], stopped) - gates["correct_lost"])


def _candidates(tally: Tally, fewest: int, how_many: int) -> Floats:
    """The scores at ranks evenly spaced in square root, counted from the surest."""
    ranks = np.ceil(np.linspace(np.sqrt(fewest), np.sqrt(tally.n), how_many) ** 2 - 1e-9)
    return tally.at(tally.n - np.clip(ranks, 1, tally.n))


def _p_values(target: float, hits: Any, n: Any) -> Any:
    """P(Binomial(n, target) ≥ hits), for counts that need not be whole."""
    return np.where(hits > 0, special.betainc(hits, n - hits + 1, target), 1.0)


def _passing(tally: Tally, target: float, risk: float, weight: float) -> Floats:
    """The scores, ascending, that pass Learn-then-Test with the fallback procedure."""
    fewest = int(np.ceil(np.log(risk / CANDIDATES) / np.log(target)))
    if tally.n < fewest:
        return np.empty(0)
    grid = _candidates(tally, fewest, (CANDIDATES - 1) * FINER + 1)
    funded = np.unique(grid[::FINER])
    # Clustered p-values are approximate, so they do without the extra power.
    scores = funded if tally.clustered else np.unique(grid)
    share = risk / len(funded)
    p = _p_values(target, *gate_precision(tally, scores, weight).effective(share))
    level, passed = 0.0, []
    for score, own, value in zip(scores[::-1], np.isin(scores, funded)[::-1], p[::-1], strict=True):
        level += share * own
        if level and value <= level:
            passed.append(score)
        else:
            level = 0.0
    return np.array(passed[::-1], dtype=float)


def _cluster_growth(
    tally: Tally, scores: Floats, target: float, risk: float, weight: float
) -> Floats:
    """How many times the run's clusters it takes to promise each of these gates.

    A share 1 − target/p of wholly wrong clusters would pull a precision of p down to the target,
    and G clusters would all have missed those with chance (target/p)^G.
    """
    precision = gate_precision(tally, scores, weight)
    if precision.moments is None:
        return np.zeros(len(scores))
    lead = np.log(np.maximum(precision.value / target, 1.0))
    return divide(-np.log(UNSEEN * risk), lead * precision.moments[2])


class Choice(NamedTuple):
    """A gate's score, and whether it is `chosen`, only `likely`, or withheld."""

    score: float | None
    status: str
    clusters_needed: float = np.nan


UNFAIR = Choice(None, "unfair_sample")


def _choice(tally: Tally, target: float, risk: float, weight: float) -> Choice | None:
    """The loosest gate that can be promised, or else the loosest that is likely to hold."""
    scores = _passing(tally, target, risk, weight)
    if not len(scores):
        return None
    growth = _cluster_growth(tally, scores, target, risk, weight)
    at = int(np.argmax(growth <= 1))
    # A few unlabelled rows hardly matter to the run, yet may be most of what a strict gate keeps.
    if fair_sample.gap(tally, scores[at]):
        return UNFAIR
    if growth[at] <= 1:
        return Choice(float(scores[at]), "chosen")
    clusters = np.count_nonzero(tally.cluster_counts().any(axis=0))
    return Choice(float(scores[at]), "likely", np.ceil(growth[at] * clusters))


def certified(tally: Tally, target: float, risk: float, weight: float) -> float | None:
    """The loosest score that is promised to meet the target."""
    found = _choice(tally, target, risk, weight)
    return found.score if found and found.status == "chosen" else None


def _shortfall(tally: Tally, target: float, risk: float, weight: float) -> dict[str, Any]:
    """Why no gate passed, the best precision seen, and how many more labels might settle it."""
    if not tally.n or np.isnan(weight):
        return {"status": "no_calls"}
    scores = np.unique(_candidates(tally, min(1 + tally.n // 5, FEWEST_TO_EXTRAPOLATE), CANDIDATES))
    level = risk / CANDIDATES
    hits, n = gate_precision(tally, scores, weight).effective(level)
    if tally.clustered and np.isnan(n).all():
        return {"status": "one_cluster"}
    seen = np.nan_to_num(divide(hits, n))
    growth = np.geomspace(1.1, 1e6, 280)[:, None]
    # The effective size of very few clusters is too small to extrapolate from.
    n = np.maximum(np.nan_to_num(n), 1.0)
    passes = _p_values(target, seen * n * growth, n * growth) <= level
    enough = (passes & (growth >= _cluster_growth(tally, scores, target, risk, weight))).any(axis=1)
    if not enough.any():
        return {"status": "out_of_reach", "best_precision": seen.max()}
    more = (growth[np.argmax(enough), 0] - 1) * tally.n
    needed = max(1.0, float(f"{more:.2g}") // 1)
    return {"status": "needs_labels", "best_precision": seen.max(), "labels_needed": needed}


def _gate_row(tally: Tally, score: float | None, weight: float, **more: Any) -> dict[str, Any]:
    row = ledger(tally, np.array([np.inf if score is None else score]), weight)
    if score is None:
        row = {name: np.array([np.nan]) for name in row}
    return row | {name: np.array([value]) for name, value in more.items()}


def _unfair(tally: Tally) -> bool:
    return bool(tally.n and fair_sample.gap(tally))


def _check(target: float, risk: float) -> None:
    if not 0 < target < 1:
        raise InputError(f"--min-precision is {target}; give a share between 0 and 1, such as 0.9")
    if not 0 < risk < 1:
        raise InputError(f"risk is {risk}; give a share between 0 and 1, such as 0.05")


def choose_gate(
    calls: Calls,
    *,
    min_precision: float,
    risk: float = 0.05,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """Which is the loosest gate whose precision on new data meets the target, 1 − `risk` sure?

    One row with `price_gate`'s columns, the `target` and a `status`. It is `chosen`, or only
    `likely` where the promise would take about `clusters_needed` clusters in all. Otherwise
    `threshold` is null and it is `needs_labels` (about `labels_needed` more, if `best_precision`
    holds up), `out_of_reach`, `one_cluster`, `no_calls` or, where the unjudged calls' confidences
    are unlike the others', `unfair_sample`.
    """
    _check(min_precision, risk)

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        found = UNFAIR if _unfair(tally) else _choice(tally, min_precision, risk, weight)
        why: dict[str, Any] = dict.fromkeys(
            ("status", "best_precision", "labels_needed", "clusters_needed"), np.nan
        )
        if found is None:
            why |= _shortfall(tally, min_precision, risk, weight)
        else:
            why |= {"status": found.status, "clusters_needed": found.clusters_needed}
        return _gate_row(tally, found.score if found else None, weight, target=min_precision, **why)

    return analysed(rows, calls, by, cluster, lower_is_surer)


def gate_menu(
    calls: Calls,
    *,
    most: int = 4,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """Which round targets above today's precision can a gate meet? Up to `most`, priced.

    `status` and `clusters_needed` are `choose_gate`'s. An unfair sample gives one row, and no gate.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        ungated = gate_precision(tally, np.array([-np.inf]), weight).value[0]
        if _unfair(tally):
            why = {"status": UNFAIR.status, "clusters_needed": np.nan}
            return {"target": np.array([np.nan]), **_gate_row(tally, None, weight, **why)}
        met: dict[float, tuple[float, str, float]] = {}
        for target in (each for each in MENU if each > ungated):
            found = _choice(tally, target, 0.05, weight)
            if found is None or found.score is None:
                break
            # A gate is listed under the highest target it meets, and a promise outranks a hope.
            if found.status == "chosen" or "chosen" not in met.get(found.score, ()):
                met[found.score] = (target, found.status, found.clusters_needed)
        spread = np.unique(np.linspace(len(met) - 1, 0, min(most, len(met))).round())
        listed = sorted(met, key=met.__getitem__)
        if len(listed) > most > 0:
            # The best gate takes the place of its nearest neighbour, so that it is always listed.
            best = listed.index(sorted(met)[merit(ledger(tally, np.sort(listed), weight)).argmax()])
            spread[np.abs(spread - best).argmin()] = best
        scores = sorted(listed[int(place)] for place in spread)
        menu = {
            "target": np.array([met[score][0] for score in scores], dtype=float),
            **ledger(tally, np.array(scores, dtype=float), weight),
            "status": np.array([met[score][1] for score in scores], dtype=str),
            "clusters_needed": np.array([met[score][2] for score in scores], dtype=float),
        }
        order = np.argsort(menu["target"])
        return {name: column[order] for name, column in menu.items()}

    return analysed(rows, calls, by, cluster, lower_is_surer)


def cheapest_gate(
    calls: Calls,
    *,
    cost_bad: float,
    cost_lost: float,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """Which gate costs least on these calls, given the costs of a bad answer and of a lost one?

    `cost_bad` is paid for each wrong or spurious answer kept and `cost_lost` for each right one
    removed. One row with `price_gate`'s columns, the mean `cost` a call and `cost_ungated`.
    Where showing nothing is cheapest, `threshold` is null and `status` is `show_nothing`.
    """
    if not (0 <= cost_bad < np.inf and 0 <= cost_lost < np.inf):
        raise InputError("--cost-bad and --cost-lost must be numbers from 0 up")

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        correct, wrong, spurious = tally.counts
        size, ungated = correct + wrong + weight * spurious, cost_bad * (wrong + weight * spurious)
        if not size > 0:
            return _gate_row(tally, None, 1.0, status="no_calls", cost=np.nan, cost_ungated=np.nan)

        def cheapest(scores: Floats, under: Ints) -> tuple[float, float]:
            bad = wrong - under[1, :-1] + weight * (spurious - under[2, :-1])
            costs = cost_bad * bad + cost_lost * under[0, :-1]
            return costs.min(), scores[np.argmin(costs)]

        cost, score = min([*tally.scan(cheapest), (cost_lost * correct, np.inf)])
        status = "cheapest" if score < np.inf else "show_nothing"
        costs = {"cost": cost / size, "cost_ungated": ungated / size}
        return _gate_row(tally, score if score < np.inf else None, weight, status=status, **costs)

    return analysed(rows, calls, by, cluster, lower_is_surer)
