"""Is the new release better or worse? Every figure of two runs, side by side."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis.result import glossary
from confcal.comparison import significance
from confcal.comparison.figures import Figure, GatedRun, figures
from confcal.comparison.pairing import Pairs
from confcal.comparison.significance import Difference, Measured
from confcal.core import grouping, intervals
from confcal.core.arrays import Floats, Ints
from confcal.core.calls import weights
from confcal.core.estimates import SKEWED
from confcal.core.labels import Metric

COLUMNS = ["metric", "old", "new", "difference", "ci_low", "ci_high", "p_value", "z"]
_WORDS = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("up", "down")}


class Change(NamedTuple):
    """A figure in each run, and the test of their difference."""

    old: float
    new: float
    test: Difference
    paired: bool


def judged_in_both(old: GatedRun, new: GatedRun, pairs: Pairs) -> Pairs:
    """Without the items that only one run has a verdict for: losing the hard ones is no gain."""
    alike = old.judged()[pairs.old] == new.judged()[pairs.new]
    return pairs._replace(old=pairs.old[alike], new=pairs.new[alike])


def unpaired(old: Mapping[str, Measured], new: Mapping[str, Measured]) -> dict[str, Change]:
    """The change in each figure that both runs have, from their intervals alone."""
    return {
        name: Change(before.value, after.value, significance.independent(before, after), False)
        for name, before in old.items()
        if (after := new.get(name))
    }


def changes(old: GatedRun, new: GatedRun, pairs: Pairs) -> dict[str, Change]:
    """The change in each figure: on the paired items, or on all where there are no pairs."""
    if pairs.why_not is None:
        old, new = old.take(pairs.old), new.take(pairs.new)
    clusters = grouping.cluster_codes(new.calls, new.cluster)
    before = figures(
        old, grouping.cluster_codes(old.calls, old.cluster) if pairs.why_not else clusters
    )
    after = figures(new, clusters)
    if "auroc_with_spurious" in before | after:
        for each in (before, after):
            each.setdefault("auroc_with_spurious", each["auroc"])
    if pairs.why_not:
        return unpaired(
            *({name: x.measured for name, x in each.items()} for each in (before, after))
        )
    sizes, degrees = units(new.calls, clusters)
    found = {}
    for name in before.keys() & after.keys():
        test = paired_test(before[name], after[name], sizes, degrees)
        found[name] = Change(before[name].measured.value, after[name].measured.value, test, True)
    return found


def units(calls: pd.DataFrame, clusters: Ints | None) -> tuple[Floats, float | None]:
    """How many independent units each row or cluster is, and the clusters' degrees of freedom."""
    counts = weights(calls)
    sizes = np.ones(len(calls)) if counts is None else counts.astype(float)
    if clusters is None:
        return sizes, None
    members = np.bincount(clusters, sizes)
    return (members > 0).astype(float), intervals.effective_clusters(members) - 1


def paired_test(old: Figure, new: Figure, sizes: Floats, degrees: float | None) -> Difference:
    """The test that suits a figure of two runs on the same `units`."""
    before, after = old.estimate, new.estimate
    if before is None or after is None or np.isnan(before.value + after.value):
        return significance.paired(old.measured, new.measured, sizes, degrees)
    if before.scale == "exact":
        return Difference()
    same_items = old.of_items and np.array_equal(before.counted, after.counted)
    if before.scale == "share" and degrees is None and same_items:
        n = sizes[before.counted].sum()
        flips = np.rint((after.influence - before.influence) * n + after.value - before.value)
        fixed, broken = (sizes[before.counted & (flips == way)].sum() for way in (1, -1))
        return significance.mcnemar(fixed, broken, n)
    skewed = before.scale in SKEWED
    return significance.paired(old.measured, new.measured, sizes, degrees, skewed=skewed)


def table(found: Mapping[str, Change], metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """The comparison table, paired figures first, with a verdict from each interval."""
    names = sorted((name for name in metrics if name in found), key=lambda x: not found[x].paired)
    rows = []
    for name in names:
        old, new, test, paired = found[name]
        difference = 0.0 if test == significance.NO_CHANGE else new - old
        verdict = _verdict(test, metrics[name])
        rows.append(
            (name, old, new, difference, test.low, test.high, test.p, test.z, verdict, paired)
        )
    frame = pd.DataFrame(rows, columns=[*COLUMNS, "verdict", "paired"])
    return frame.astype(dict.fromkeys(COLUMNS[1:], float))


def _verdict(test: Difference, metric: Metric) -> str:
    up, down = _WORDS[metric.better]
    if np.isnan(test.low):
        return "undefined"
    unclear = "same" if test.low == test.high == 0 else "unclear"
    return up if test.low > 0 else down if test.high < 0 else unclear


def by_slice(
    old: GatedRun, new: GatedRun, pairs: Pairs, by: grouping.By, most: int | None = None
) -> pd.DataFrame:
    """The comparison within each slice of the new run, or within the `most` largest."""
    labels, groups = grouping.groups(new.calls.take(pairs.new), by)
    largest = np.sort(np.argsort([-len(rows) for rows in groups], kind="stable")[:most])

    def compared(rows: Ints) -> pd.DataFrame:
        return table(changes(old, new, Pairs(pairs.old[rows], pairs.new[rows])), glossary(new.task))

    parts = [compared(groups[place]) for place in largest]
    return grouping.stack(labels.take(largest), parts, lambda: compared(np.arange(0)))
