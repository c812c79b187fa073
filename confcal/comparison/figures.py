"""One run's figures, each with how far every item or cluster moves it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis.result import gate_metric
from confcal.comparison.significance import Measured
from confcal.confidence import discrimination, gate_sweep, risk
from confcal.confidence.tally import tables
from confcal.confidence.tally.counting import count
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.calls import CORRECT, PART_OF, SPURIOUS, UNJUDGED, WRONG, outcome_codes, weights
from confcal.core.estimates import Estimate, spread
from confcal.core.memory import remember
from confcal.tasks.task import Task

# Where a run has this column, its threshold is a bar for that and not for the confidence.
GATE_SCORE = "score of the saved gate"


@dataclass(frozen=True)
class GatedRun:
    """A run's calls, and the gate to try on them."""

    task: Task
    calls: pd.DataFrame
    # Its words or turns, where the confidences belong to those.
    parts: pd.DataFrame | None
    cluster: str | None
    threshold: float | None
    # The sign that makes more mean surer.
    sign: float
    spurious_weight: float = 1.0

    def homes(self) -> Ints:
        """The position of each part's item."""
        assert self.parts is not None
        items = pd.Index(self.calls.get("id", self.calls.index))
        return items.get_indexer(pd.Index(self.parts[PART_OF]))

    def take(self, rows: Ints) -> "GatedRun":
        """These items, in this order, and their parts."""
        parts = None if self.parts is None else self.parts[np.isin(self.homes(), rows)]
        return replace(self, calls=self.calls.take(rows), parts=parts)

    def judged(self) -> Bools:
        """Which items have a verdict, or count in the metrics without one."""
        if self.parts is not None and "outcome" not in self.calls:
            known_parts = outcome_codes(self.parts) != UNJUDGED
            return np.bincount(self.homes(), known_parts, len(self.calls)) > 0
        known: Bools = outcome_codes(self.calls) != UNJUDGED
        for estimate in () if known.all() else self.task.estimates(self.calls).values():
            known = known | estimate.counted
        return known


class Figure(NamedTuple):
    """A figure as it was measured and, where it is a plain function of the rows, its estimate."""

    measured: Measured
    estimate: Estimate | None = None
    # Whether the estimate's rows are the items themselves.
    of_items: bool = False


def figures(run: GatedRun, clusters: Ints | None, *, ranking: bool = True) -> dict[str, Figure]:
    """The task's metrics and, with `ranking`, the confidence's, given each item's cluster."""
    calls, sign, sizes = run.calls, run.sign, weights(run.calls)
    rows, homes = (calls, None) if run.parts is None else (run.parts, run.homes())
    units = homes if clusters is None else clusters if homes is None else clusters[homes]

    def moves(influence: Floats, of_items: bool) -> Floats:
        if not of_items and homes is not None:
            influence = np.bincount(homes, influence, len(calls)).astype(float)
        if clusters is None:
            return influence
        return np.bincount(clusters, influence if sizes is None else influence * sizes).astype(
            float
        )

    def figure(estimate: Estimate, of_items: bool = False) -> Figure:
        own = spread(estimate, *((sizes, clusters) if of_items else (weights(rows), units)))
        measured = Measured(estimate.value, *own.bounds(), moves(estimate.influence, of_items))
        return Figure(measured, estimate, of_items or homes is None)

    estimates = run.task.estimates(calls) if "outcome" in calls else {}
    found = {name: figure(estimate, True) for name, estimate in estimates.items()}
    if not ranking:
        return found
    codes, confidences = outcome_codes(rows), tables.confidences(rows, sign)
    tally, scores = count(confidences, codes, weights(rows), units, sign), sign * confidences
    tally = replace(tally, binary=tables.is_binary(rows))
    right, wrong, spurious = ((codes == x) & ~np.isnan(scores) for x in (CORRECT, WRONG, SPURIOUS))

    def auroc(with_spurious: bool) -> Figure:
        sides, erring = tally.two_sided(with_spurious), wrong | (spurious & with_spurious)
        area = discrimination.auroc(sides)
        influence = discrimination.auroc_influence(sides, area.value, scores, right, erring)
        return Figure(Measured(area.value, *area.bounds(), moves(influence, False)))

    found["auroc"] = auroc(tally.binary)
    if tally.counts[SPURIOUS]:
        found["auroc_with_spurious"] = auroc(True)
    if tally.n:
        found["augrc"] = figure(risk.augrc_estimate(tally, scores, right, wrong | spurious))
    if tally.n and run.threshold is not None:
        if GATE_SCORE in rows:
            rows = remember(rows.assign(confidence=rows[GATE_SCORE]), logprob=None)
        rates = gate_sweep.gate_estimates(rows, run.threshold, sign, run.spurious_weight)
        found |= {gate_metric(name): figure(estimate) for name, estimate in rates.items()}
    return found
