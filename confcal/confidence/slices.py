"""Do the slices differ, and where do the answers, the confidence or the gate do worse?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.confidence.bands import band_limits, band_rows
from confcal.confidence.differences import Rates, compared, overlap
from confcal.confidence.discrimination import Auroc, auroc
from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, Sliced, analysed, no_calls, sliced
from confcal.confidence.tally.uncertainty import Proportion
from confcal.core import intervals
from confcal.core.arrays import Floats, divide
from confcal.core.calls import CORRECT, MISSED, SILENT, SPURIOUS, WRONG
from confcal.core.grouping import By

# With fewer right or wrong calls than this, a slice's AUROC is not tested.
FEWEST = 5
# The gate all but hides a slice that it keeps less of than this, as a share of what is usual.
HIDDEN = 0.2


class Measure(NamedTuple):
    """The column of a figure's p-values, and the verdict on a slice that is worse in it."""

    p: str
    verdict: str
    lower_is_better: bool = False


# The figures that are tested, the gravest first.
MEASURES = {
    "coverage": Measure("p_hidden", "hidden"),
    "precision": Measure("p_gate", "gate weaker"),
    "auroc": Measure("p_ranking", "ranks worse"),
    "spurious_auroc": Measure("p_spurious_auroc", "ranks worse"),
    "accuracy": Measure("p_accuracy", "less accurate"),
    "spurious_shown": Measure("p_spurious_shown", "more spurious", lower_is_better=True),
    "spurious_share": Measure("p_spurious_share", "more spurious", lower_is_better=True),
    "correct_kept": Measure("p_correct_kept", "loses more"),
}
_RATES: dict[str, uncertainty.Rate] = {
    "coverage": uncertainty.coverage,
    "precision": uncertainty.precision,
    "accuracy": lambda x: (x[3], x[3] + x[4]),
    "spurious_shown": lambda x: (x[2], x[5]),
    "spurious_share": lambda x: (x[2], x[0] + x[1] + x[2]),
    "correct_kept": lambda x: (x[0], x[3]),
}


def _counts(tally: Tally, gate: float) -> Floats:
    """Each outcome's calls that the gate keeps, then all of them: a column a cluster."""
    kept, removed = tally.by_cluster(np.array([-np.inf, gate]))
    return np.vstack([kept, kept + removed])


def _proportions(tallies: Sequence[Tally], counts: Floats, gate: float) -> dict[str, Proportion]:
    """Each rate in each slice, given the slices' `counts` as a rate takes them."""
    if not tallies[0].clustered:
        return {name: Proportion(*rate(counts), None) for name, rate in _RATES.items()}
    by_cluster = [_counts(each, gate) for each in tallies]
    found = {}
    for name, rate in _RATES.items():
        sums = np.array([intervals.cluster_sums(*rate(each)) for each in by_cluster])
        found[name] = Proportion(*rate(counts), intervals.cluster_moments(sums))
    return found


def _rates(rated: Proportion, hits: Any = 0, n: Any = 0) -> Rates:
    """A proportion, with `n` more items that have no confidence, and the `hits` among them."""
    total = rated.n + n
    value = divide(rated.hits + hits, total)
    if rated.moments is None:
        return Rates(value, total)
    variance, _, worth = rated.moments
    # A tally does not know those items' clusters, so they are taken to come in whole ones.
    share, theirs = divide(n, total), np.nan_to_num(divide(hits, n))
    apart = (1 - share) * (theirs - rated.value) ** 2 + theirs * (1 - theirs)
    error = (1 - share) * np.sqrt(variance) + np.sqrt(share * apart / worth)
    return Rates(value, total, np.array([error**2, worth, total / worth]))


def _area_rates(areas: list[Auroc]) -> Rates:
    """Each area as the yes-or-no trials that it is worth, were all slices to rank alike."""
    value = np.array([area.value for area in areas])
    fewer = np.array([min(area.right, area.wrong) for area in areas])
    n = np.zeros(len(areas))
    # A slice of a single cluster has no variance to test with.
    enough = [i for i, x in enumerate(areas) if fewer[i] >= FEWEST and x.inflation > 0]
    if not enough:
        return Rates(value, n)
    common = np.clip(np.average(value[enough], weights=fewer[enough]), 0.01, 0.99)
    for i in enough:
        variance = max(areas[i].variance_at(common), areas[i].se ** 2) / areas[i].inflation
        n[i] = common * (1 - common) / variance
    if areas[enough[0]].degrees is None:
        return Rates(value, n)
    worth = np.array([area.degrees for area in areas], dtype=float) + 1
    return Rates(value, n, np.array([[area.se**2 for area in areas], worth, fewer / worth]))


def _against_spurious(tally: Tally) -> Tally:
    right, _, spurious = tally.by_outcome
    return replace(tally, by_outcome=(right, spurious, spurious.starting_at(np.inf)))


def _tests(
    rates: dict[str, Rates], tallies: Sequence[Tally]
) -> tuple[dict[str, float], dict[str, Floats]]:
    """By measure, the corrected p-values that the slices differ, and that each is worse."""
    shared, found = overlap(tallies), []
    for name, each in rates.items():
        value = 1 - each.value if MEASURES[name].lower_is_better else each.value
        found.append(compared(each._replace(value=value), shared))
    differ, worse = map(np.array, zip(*found, strict=True))
    differ = intervals.holm(differ)
    # No slice is named unless the slices differ, so that naming adds no false alarms.
    worse = np.maximum(intervals.holm(worse.ravel()).reshape(worse.shape), differ[:, None])
    return dict(zip(rates, differ, strict=True)), dict(zip(rates, worse, strict=True))


def _at_gate(tallies: Sequence[Tally], gate: float) -> tuple[dict[str, Any], dict[str, Rates]]:
    """The columns that price the gate in each slice, and every measure but the rankings."""
    totals = np.array([each.counts for each in tallies]).T
    removed = np.array([each.under(gate) for each in tallies]).T
    found = _proportions(tallies, np.vstack([totals - removed, totals]), gate)
    rates = {name: _rates(each) for name, each in found.items()}
    aside = np.array([each.aside for each in tallies]).T
    with_truth = aside[[CORRECT, WRONG, MISSED]].sum(axis=0)
    rates["accuracy"] = _rates(found["accuracy"], aside[CORRECT], with_truth)
    shown = aside[SPURIOUS] * (gate == -np.inf)
    rates["spurious_shown"] = _rates(found["spurious_shown"], shown, shown + aside[SILENT])
    low, high = found["precision"].bounds()
    priced = {name: found[name].value for name in ("coverage", "precision")}
    priced |= {"precision_ci_low": low, "precision_ci_high": high}
    priced |= dict(zip(("lost_correct", "removed_wrong", "removed_spurious"), removed, strict=True))
    return priced, rates


def _verdicts(worse: dict[str, Floats], ranked: Floats) -> Any:
    flagged = {name: worse[name] <= intervals.ALPHA for name in MEASURES}
    both = flagged["auroc"] & flagged["precision"] & ~flagged["coverage"]
    verdicts = ["both", *(each.verdict for each in MEASURES.values()), "too few"]
    return np.select([both, *flagged.values(), ranked == 0], verdicts, "not shown")


def examined(
    parts: Sliced, threshold: float | None, include_spurious: bool, gated: Sliced | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of `slices`, and whether they differ: a `p_value` for each `measure` tested.

    `gated` holds the same slices by the score that the gate reads, if that is not the confidence.
    """
    tallies = parts.tallies or [no_calls()]
    scored = (gated or parts).tallies or tallies
    gate = -np.inf if threshold is None else scored[0].confidence(threshold)
    priced, rates = _at_gate(scored, gate)
    areas = [auroc(each.two_sided(include_spurious)) for each in tallies]
    rates["auroc"] = _area_rates(areas)
    rates["spurious_auroc"] = _area_rates([auroc(_against_spurious(each)) for each in tallies])
    # Each of these would repeat another test, and so only weaken the rest.
    repeats = ["precision" if threshold is None else "spurious_share"]
    repeats += ["spurious_auroc"] * (include_spurious or tallies[0].binary)
    for name in repeats:
        rates[name] = rates[name]._replace(n=np.zeros(len(tallies)))
    differ, worse = _tests({name: rates[name] for name in MEASURES}, tallies)
    n, coverage = np.array([each.n for each in tallies]), rates["coverage"].value
    kept = np.nan_to_num(coverage) * n
    usual = divide(kept.sum() - kept, n.sum() - n)
    worse["coverage"][coverage > HIDDEN * usual] = 1.0
    # That the gate keeps more of some slices is no fault, unless it hides one.
    differ["coverage"] = np.nan
    if (worse["coverage"] <= intervals.ALPHA).any():
        differ["coverage"] = np.nanmin(worse["coverage"])

    rows = [(x.value, x.se, *x.bounds(), x.right, x.wrong) for x in areas]
    table = pd.DataFrame(rows, columns=["auroc", "se", "ci_low", "ci_high", "n_correct", "n_wrong"])
    table.insert(0, "n", n)
    table = table.assign(threshold=np.nan if threshold is None else float(threshold), **priced)
    table = table.assign(**{name: each.value for name, each in rates.items()})
    table = table.assign(**{each.p: worse[name] for name, each in MEASURES.items()})
    table["verdict"] = _verdicts(worse, np.maximum(rates["auroc"].n, rates["spurious_auroc"].n))
    labels = parts.labels.reset_index(drop=True)
    labels = labels.rename(columns={name: f"{name}_input" for name in table})
    differences = pd.DataFrame({"measure": list(differ), "p_value": list(differ.values())})
    table = pd.concat([labels, table.head(len(parts.tallies))], axis=1)
    return table, differences.dropna(ignore_index=True)


def slices(
    calls: Calls,
    *,
    by: By,
    threshold: float | None = None,
    cluster: str | None = None,
    include_spurious: bool = False,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """In which slices do the answers, the confidence or one gate do worse than elsewhere?

    A row per slice: its `n` answers, `discrimination`'s columns, the gate at `threshold` priced
    there (ungated without one), and its `accuracy`. `spurious_shown` is the share of items with
    no true answer that are shown one, `spurious_share` that of shown answers that are spurious,
    and `spurious_auroc` ranks right against spurious answers.

    The p-values (`p_ranking`, `p_gate`, `p_accuracy` and so on) are corrected for all the tests.
    The `verdict` is the gravest of `hidden`, `both` (the next two), `gate weaker`, `ranks worse`,
    `less accurate`, `more spurious` and `loses more`; or else `too few`, or `not shown`.
    """
    return examined(sliced(calls, by, cluster, lower_is_surer), threshold, include_spurious)[0]


def slice_bands(parts: Sliced, pooled: Tally, groups: int, include_spurious: bool) -> pd.DataFrame:
    """Each slice's accuracy in the whole run's bands, so that the panels can be compared."""
    limits = band_limits(pooled.two_sided(include_spurious), groups)

    def rows(tally: Tally) -> dict[str, Any]:
        return band_rows(tally.two_sided(include_spurious), *limits)

    return analysed(rows, parts, None, None, None)
