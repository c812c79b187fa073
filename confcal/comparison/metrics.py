"""Is the new release better or worse? Every figure of two runs, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal import tasks
from confcal.analysis.result import gate_metric, glossary
from confcal.comparison import pairing, significance
from confcal.comparison.significance import Difference, Side
from confcal.confidence import discrimination, risk
from confcal.confidence.tally import tables
from confcal.confidence.tally.counting import count
from confcal.core import grouping, intervals
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.calls import CORRECT, PART_OF, SPURIOUS, WRONG, outcome_codes, weights
from confcal.core.estimates import SKEWED, Estimate, ratio, share, spread
from confcal.core.labels import Metric
from confcal.tasks.task import Task

COLUMNS = ["metric", "old", "new", "difference", "ci_low", "ci_high", "p_value", "z"]


class Release(NamedTuple):
    """One run's items, and its words or turns where the confidences belong to those."""

    calls: pd.DataFrame
    parts: pd.DataFrame | None = None

    def homes(self) -> Ints:
        """The position of each part's item."""
        assert self.parts is not None
        items = pd.Index(self.calls.get("id", self.calls.index))
        return items.get_indexer(self.parts[PART_OF])

    def take(self, rows: Ints) -> "Release":
        """These items, in this order, and their parts."""
        parts = None if self.parts is None else self.parts[np.isin(self.homes(), rows)]
        return Release(self.calls.take(rows), parts)


class Gate(NamedTuple):
    """The threshold to try, the sign that makes more mean surer, and a spurious call's weight."""

    threshold: float | None
    sign: float
    weight: float = 1.0


class _Figure(NamedTuple):
    side: Side
    estimate: Estimate | None = None
    # Whether the estimate's rows are the items themselves.
    of_items: bool = False


def _figures(
    release: Release, task: Task | str | None, clusters: Ints | None, gate: Gate
) -> dict[str, _Figure]:
    """Each figure, with how far every item or cluster moves it."""
    (calls, parts), (threshold, sign, weight) = release, gate
    rows, sizes = calls if parts is None else parts, weights(calls)
    homes = None if parts is None else release.homes()
    units = homes if clusters is None else clusters if homes is None else clusters[homes]

    def moves(influence: Floats, of_items: bool) -> Any:
        if not of_items and homes is not None:
            influence = np.bincount(homes, influence, len(calls)).astype(float)
        if clusters is None:
            return influence
        return np.bincount(clusters, influence if sizes is None else influence * sizes)

    def figure(estimate: Estimate, of_items: bool) -> _Figure:
        own = spread(estimate, *((sizes, clusters) if of_items else (weights(rows), units)))
        side = Side(estimate.value, *own.bounds(), moves(estimate.influence, of_items))
        return _Figure(side, estimate, of_items or homes is None)

    estimates = tasks.load(task).estimates(calls) if "outcome" in calls else {}
    found = {name: figure(estimate, True) for name, estimate in estimates.items()}
    codes, confidences = outcome_codes(rows), tables.confidences(rows, sign)
    tally, scores = count(confidences, codes, weights(rows), units, sign), sign * confidences
    rated = (codes <= SPURIOUS) & ~np.isnan(scores)
    right = rated & (codes == CORRECT)

    def influences(of: Any, erring: Bools, *given: Any) -> Floats:
        influence = np.zeros(len(rows))
        for where, is_right in ((right, True), (erring, False)):
            # Searching in order is several times faster than at random.
            places = np.flatnonzero(where)[np.argsort(scores[where])]
            influence[places] = of(*given, scores[places], is_right)
        return influence

    for name, last in (("auroc", WRONG), ("auroc_with_spurious", SPURIOUS)):
        if last == WRONG or tally.counts[SPURIOUS]:
            sides = tally.two_sided(last == SPURIOUS)
            area, influence = discrimination.auroc(sides), np.zeros(len(rows))
            if not np.isnan(area.value):
                erring = rated & ~right & (codes <= last)
                influence = influences(discrimination.influence, erring, sides, area.value)
            found[name] = _Figure(Side(area.value, *area.bounds(), moves(influence, False)))
    if tally.n:
        augrc = risk.areas(tally)[1]
        influence = influences(risk.augrc_influence, rated & ~right, tally, augrc)
        found["augrc"] = figure(Estimate(augrc, influence, rated, "bounded", 0.5), False)
    if tally.n and threshold is not None:
        kept = rated & (scores >= sign * threshold)
        for name, hits, among in (
            ("precision", right, kept),
            ("correct_kept", kept, right),
            ("retention", kept, rated & (codes <= WRONG)),
            ("suppression", ~kept, rated & (codes == SPURIOUS)),
        ):
            found[gate_metric(name)] = figure(share(rows, hits, among), False)
        if weight != 1:
            shown = np.where(codes == SPURIOUS, weight, 1.0)
            reweighted = ratio(rows, right, shown, scale="bounded", counted=kept)
            found[gate_metric("precision")] = figure(reweighted, False)
    return found


def _paired(old: _Figure, new: _Figure, sizes: Floats, degrees: float | None) -> Difference:
    before, after = old.estimate, new.estimate
    if before is None or after is None or np.isnan(before.value + after.value):
        return significance.paired(old.side, new.side, sizes, degrees)
    if before.scale == "exact":
        return Difference()
    same_items = old.of_items and np.array_equal(before.counted, after.counted)
    if before.scale == "share" and degrees is None and same_items:
        n = sizes[before.counted].sum()
        flips = np.rint((after.influence - before.influence) * n + after.value - before.value)
        fixed, broken = (sizes[before.counted & (flips == way)].sum() for way in (1, -1))
        return significance.mcnemar(fixed, broken, n)
    return significance.paired(old.side, new.side, sizes, degrees, skewed=before.scale in SKEWED)


def table(
    rows: Mapping[str, tuple[float, float, Difference]], metrics: Mapping[str, Metric], paired: bool
) -> pd.DataFrame:
    """The comparison table, with a verdict from each interval."""
    listed = [
        (name, old, new, 0.0 if d == (0, 0, 0, 1) else new - old, d.low, d.high, d.p, d.z)
        for name in metrics
        if name in rows
        for old, new, d in [rows[name]]
    ]
    frame = pd.DataFrame(listed, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:], float))
    words = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("up", "down")}

    def verdict(row: Any) -> str:
        up, down = words[metrics[row.metric].better]
        if np.isnan(row.ci_low):
            return "undefined"
        unclear = "same" if row.ci_low == row.ci_high == 0 else "unclear"
        return up if row.ci_low > 0 else down if row.ci_high < 0 else unclear

    return frame.assign(verdict=[verdict(row) for row in frame.itertuples()], paired=paired)


def compare_releases(
    old: Release,
    new: Release,
    pairs: pairing.Pairs,
    *,
    task: Task | str | None,
    cluster: str | None,
    gates: Sequence[Gate],
) -> pd.DataFrame:
    """The comparison table: on the shared items, or on all where there are no pairs."""
    if pairs.why_not is None:
        old, new = old.take(pairs.old), new.take(pairs.new)
    clusters = [grouping.cluster_codes(each.calls, cluster) for each in (old, new)]
    if pairs.why_not is None:
        clusters[0] = clusters[1]
    before, after = (
        _figures(each, task, codes, gate)
        for each, codes, gate in zip((old, new), clusters, gates, strict=True)
    )
    if "auroc_with_spurious" in before.keys() | after.keys():
        for figures in (before, after):
            figures.setdefault("auroc_with_spurious", figures["auroc"])
    counts = weights(new.calls)
    sizes, degrees = np.ones(len(new.calls)) if counts is None else counts.astype(float), None
    if clusters[1] is not None:
        members = np.bincount(clusters[1], sizes)
        sizes, degrees = (members > 0).astype(float), intervals.effective_clusters(members) - 1
    rows = {}
    for name in before.keys() & after.keys():
        sides = before[name].side, after[name].side
        difference = (
            significance.independent(*sides)
            if pairs.why_not
            else _paired(before[name], after[name], sizes, degrees)
        )
        rows[name] = (sides[0].value, sides[1].value, difference)
    result = table(rows, glossary(task), pairs.why_not is None)
    result.attrs["unpaired_because"] = pairs.why_not
    return result


def compare_slices(
    old: Release,
    new: Release,
    pairs: pairing.Pairs,
    by: grouping.By,
    *,
    most: int | None = None,
    **how: Any,
) -> pd.DataFrame:
    """The comparison within each slice of the new run, or within the `most` largest."""
    labels, groups = grouping.groups(new.calls.take(pairs.new), by)
    largest = np.sort(np.argsort([-len(rows) for rows in groups], kind="stable")[:most])

    def compared(rows: Ints) -> pd.DataFrame:
        return compare_releases(old, new, pairing.Pairs(pairs.old[rows], pairs.new[rows]), **how)

    parts = [compared(groups[place]) for place in largest]
    return grouping.stack(labels.take(largest), parts, lambda: compared(np.arange(0)))
