"""Where does the confidence fail? Each slice against the rest."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.confidence.bands import band_limits, band_rows
from confcal.confidence.discrimination import Auroc, auroc, auroc_row
from confcal.confidence.gate_sweep import gate_precision, ledger
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Calls, Sliced, analysed, no_calls, sliced
from confcal.core import intervals
from confcal.core.arrays import Floats, divide
from confcal.core.grouping import By, stack

# With fewer right or wrong calls than this, a slice's AUROC is not tested.
FEWEST = 5
_GATE = (
    *("threshold", "coverage", "precision", "precision_ci_low", "precision_ci_high"),
    *("lost_correct", "removed_wrong", "removed_spurious"),
)


def _against_the_rest(shares: Floats, sizes: Floats) -> Floats:
    """The p-value that each share is lower than the others' together; null where untested."""
    tested = (sizes > 0) & ~np.isnan(shares)
    sizes = np.where(tested, sizes, 0.0)
    hits = np.where(tested, shares, 0.0) * sizes
    p = intervals.p_lower(hits, sizes, hits.sum() - hits, sizes.sum() - sizes)
    return np.where(tested & (tested.sum() > 1), p, np.nan)


def _worth(areas: list[Auroc], tail: float) -> Floats:
    """How many yes-or-no trials each area is worth, were all slices to rank alike."""
    sizes = np.zeros(len(areas))
    # A slice of a single cluster has no variance to test with.
    enough = [i for i, x in enumerate(areas) if min(x.right, x.wrong) >= FEWEST and x.inflation > 0]
    if not enough:
        return sizes
    fewer = [min(areas[i].right, areas[i].wrong) for i in enough]
    common = np.clip(np.average([areas[i].value for i in enough], weights=fewer), 0.01, 0.99)
    for i in enough:
        area = areas[i]
        variance = np.maximum(area.variance_at(common), area.se**2)
        worth = np.inf if area.degrees is None else area.degrees + 1
        sizes[i] = intervals.effective_size(common, np.inf, variance, 2, worth, tail)
    return sizes


def _gate(tally: Tally, threshold: float | None) -> Floats:
    return np.array([-np.inf if threshold is None else tally.confidence(threshold)])


def p_values(tallies: list[Tally], areas: list[Auroc], threshold: float | None) -> Floats:
    """Each slice's corrected p-value for ranking, then for the gate; null where untested."""
    tail = intervals.ALPHA / max(1, 2 * len(tallies))
    p = np.full((2, len(tallies)), np.nan)
    p[0] = _against_the_rest(np.array([area.value for area in areas]), _worth(areas, tail))
    if threshold is not None and tallies:
        gates = [gate_precision(each, _gate(each, threshold)) for each in tallies]
        hits, n = np.hstack([each.effective(tail) for each in gates])
        p[1] = _against_the_rest(divide(hits, n), n)
    return intervals.holm(p.ravel()).reshape(p.shape)


def slices(
    calls: Calls,
    *,
    by: By,
    threshold: float | None = None,
    cluster: str | None = None,
    include_spurious: bool = False,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """In which slices does the confidence rank worse, or one gate hold less well, than elsewhere?

    A row per slice: its `n` answers, `discrimination`'s columns, the gate at `threshold` priced
    there (ungated without one), `p_ranking` and `p_gate` after Holm's correction over all the
    tests, and a `verdict`: `ranks worse`, `gate weaker`, `both`, `too few` or `no sign`.
    """
    labels, tallies = sliced(calls, by, cluster, lower_is_surer)
    areas = [auroc(each.two_sided(include_spurious)) for each in tallies]

    def rows(tally: Tally, area: Auroc) -> dict[str, Any]:
        priced = ledger(tally, _gate(tally, threshold))
        priced["threshold"] = np.array([threshold], dtype=float)
        return {"n": [tally.n], **auroc_row(area), **{name: priced[name] for name in _GATE}}

    parts = [rows(*each) for each in zip(tallies, areas, strict=True)]
    table = stack(labels, parts, lambda: rows(no_calls(), auroc(no_calls())))
    p = p_values(tallies, areas, threshold)
    ranking, gating = p <= intervals.ALPHA
    few = ~(_worth(areas, intervals.ALPHA) > 0)
    verdicts = ["both", "ranks worse", "gate weaker", "too few"]
    verdict = np.select([ranking & gating, ranking, gating, few], verdicts, "no sign")
    added = {"p_ranking": p[0], "p_gate": p[1], "verdict": verdict}
    return table.rename(columns={name: f"{name}_input" for name in added}).assign(**added)


def slice_bands(parts: Sliced, pooled: Tally, groups: int, include_spurious: bool) -> pd.DataFrame:
    """Each slice's accuracy in the whole run's bands, so that the panels can be compared."""
    limits = band_limits(pooled.two_sided(include_spurious), groups)

    def rows(tally: Tally) -> dict[str, Any]:
        return band_rows(tally.two_sided(include_spurious), *limits)

    return analysed(rows, parts, None, None, None)
