"""Where a gate should sit: for targets that hold on new data, or for the least cost."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.confidence import fair_sample
from confcal.confidence.gate_sweep import ledger, rates_of, spurious_weight
from confcal.confidence.gate_targets import UNFAIR, Targets, choice, just_reaching, shortfall
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.errors import InputError
from confcal.core.grouping import By

MENU = (*(step / 20 for step in range(2, 20)), 0.98, 0.99, 0.995, 0.999)
# The column of `choose_gate`'s table that holds the target for each rate.
TARGET_COLUMNS = {"precision": "target", "recall": "target_recall", "fpr": "target_fpr"}


def merit(gates: Any) -> Floats:
    """How far each priced gate's gain exceeds its loss of right answers, both as shares.

    The gain is in errors of any kind or, if they are a good part of those, in spurious answers
    where that is more: they are often all that a confidence can tell.
    """
    spurious = gates["kept_spurious"] + gates["removed_spurious"]
    wrong = gates["kept_true"] - gates["kept_exact"] + gates["removed_wrong"]
    stopped = np.where(3 * spurious >= wrong, gates["suppression"], np.nan)
    return np.asarray(np.fmax(gates["errors_removed"], stopped) - gates["correct_lost"])


def certified(tally: Tally, target: float, risk: float, weight: float) -> float | None:
    """The loosest score that is promised to meet a target for precision."""
    found = choice(tally, {"precision": target}, risk, weight)
    return found.score if found and found.status == "chosen" else None


def _gate_row(tally: Tally, score: float | None, weight: float, **more: Any) -> dict[str, Any]:
    row = ledger(tally, np.array([np.inf if score is None else score]), weight)
    if score is None:
        row = {name: np.array([np.nan]) for name in row}
    return row | {name: np.array([value]) for name, value in more.items()}


def _unfair(tally: Tally) -> bool:
    return bool(tally.n and fair_sample.gap(tally))


def _beside(tally: Tally, prefix: str, scores: Floats, weight: float) -> dict[str, Any]:
    """A few figures of other gates, to stand beside the chosen ones. Null gives null."""
    rates, counts = rates_of(tally, weight), [*tally.kept(scores), *tally.counts]
    found = {x: divide(*rates[x](counts)) for x in (*TARGET_COLUMNS, "correct_kept")}
    found = {"threshold": tally.confidence(scores), **found}
    return {f"{prefix}_{name}": np.where(np.isnan(scores), np.nan, x) for name, x in found.items()}


def _targets(risk: float, **given: float | None) -> Targets:
    """The targets that are given, by their rates."""
    for name, share in {**given, "risk": risk}.items():
        if share is not None and not 0 < share < 1:
            usual = 0.9 if name.startswith("min") else 0.05
            raise InputError(
                f"--{name.replace('_', '-')} is {share}; "
                f"give a share between 0 and 1, such as {usual}"
            )
    targets = {name.partition("_")[2]: x for name, x in given.items() if x is not None}
    if not targets:
        raise InputError("a gate needs a target; give --min-precision, --min-recall or --max-fpr")
    return targets


def choose_gate(
    calls: Calls,
    *,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    risk: float = 0.05,
    by: By = None,
    cluster: str | None = None,
    no_truth_share: float | None = None,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """Which gate meets all these targets together on new data, 1 − `risk` sure?

    It is the loosest such gate or, for `min_recall` alone, the strictest. One row, with
    `price_gate`'s columns, the targets and a `status`. That is `chosen`, or only `likely` where the
    promise would take about `clusters_needed` clusters in all. The `just_` columns are of the gate
    that just meets the targets on these calls, with no promise.

    Otherwise `threshold` is null, and the `best_` columns are of the nearest gate worth having. The
    status is `needs_labels` (about `labels_needed` more, or `clusters_needed` in all, if that gate
    holds up), `out_of_reach`, `one_cluster`, `no_calls` or, where the unjudged calls' confidences
    are unlike the others', `unfair_sample`.
    """
    targets = _targets(risk, min_precision=min_precision, min_recall=min_recall, max_fpr=max_fpr)

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        found = UNFAIR if _unfair(tally) else choice(tally, targets, risk, weight)
        why: dict[str, Any] = {x: targets.get(name, np.nan) for name, x in TARGET_COLUMNS.items()}
        why |= dict.fromkeys(("status", "labels_needed", "clusters_needed"), np.nan)
        score = best = None
        if found is None:
            lacking, best = shortfall(tally, targets, risk, weight)
            why |= lacking
        else:
            score, why["status"], why["clusters_needed"] = found
        just = np.array([np.nan]) if score is None else just_reaching(tally, [targets], weight)
        return {
            **_gate_row(tally, score, weight, **why),
            **_beside(tally, "best", np.array([best], dtype=float), weight),
            **_beside(tally, "just", just, weight),
        }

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

    The other columns are `choose_gate`'s. An unfair sample gives one row, and no gate.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        weight = spurious_weight(tally, no_truth_share)
        ungated = divide(*rates_of(tally, weight)["precision"](tally.counts))
        if _unfair(tally):
            why = {"status": UNFAIR.status, "clusters_needed": np.nan}
            row, none = _gate_row(tally, None, weight, **why), np.array([np.nan])
            return {"target": none, **row, **_beside(tally, "just", none, weight)}
        met: dict[float, tuple[float, str, float]] = {}
        for target in (each for each in MENU if each > ungated):
            found = choice(tally, {"precision": target}, 0.05, weight)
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
        just = just_reaching(tally, [{"precision": met[score][0]} for score in scores], weight)
        menu = {
            "target": np.array([met[score][0] for score in scores], dtype=float),
            **ledger(tally, np.array(scores, dtype=float), weight),
            "status": np.array([met[score][1] for score in scores], dtype=str),
            "clusters_needed": np.array([met[score][2] for score in scores], dtype=float),
            **_beside(tally, "just", just, weight),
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
