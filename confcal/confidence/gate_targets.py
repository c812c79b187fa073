"""Which gates can be promised to meet some targets on new data, and if none can, why not."""

from bisect import bisect_left
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from confcal.confidence import fair_sample
from confcal.confidence.gate_sweep import as_sampled, at_mix, rates_at, rates_of, with_truth
from confcal.confidence.tally import Tally
from confcal.confidence.tally.uncertainty import Proportion
from confcal.core.arrays import Floats, Ints, divide

# The least `precision`, the least `recall` and the most `fpr`, as far as each is asked.
Targets: TypeAlias = dict[str, float]
# The risk is shared among this many candidates. The finer ones between them only inherit it.
CANDIDATES, FINER = 40, 6
# The share of the risk that unseen clusters may take. With all of it, simulated misses pass 5%.
UNSEEN = 0.6
# A gate that keeps fewer calls than this says little about what more labels would show.
FEWEST_TO_EXTRAPOLATE = 20
# No advice rests on a gate that keeps less than this share of the right answers.
WORTH_KEEPING = 0.1


class Choice(NamedTuple):
    """A gate's score, and whether it is `chosen`, only `likely`, or withheld."""

    score: float | None
    status: str
    clusters_needed: float = np.nan


UNFAIR = Choice(None, "unfair_sample")


def _floors(
    tally: Tally, scores: Floats, targets: Targets, weight: float
) -> list[tuple[Proportion, float]]:
    """Each target's rate at these gates and its floor. A ceiling on one is a floor on the rest."""
    return [
        (rate._replace(hits=rate.n - rate.hits), 1 - targets[name])
        if name == "fpr"
        else (rate, as_sampled(targets[name], weight) if name == "precision" else targets[name])
        for name, rate in rates_at(tally, scores, targets, weight).items()
    ]


def _candidates(tally: Tally, fewest: int, how_many: int) -> Floats:
    """The scores at ranks evenly spaced in square root, counted from the surest."""
    ranks = np.ceil(np.linspace(np.sqrt(fewest), np.sqrt(tally.n), how_many) ** 2 - 1e-9)
    return tally.at(tally.n - np.clip(ranks, 1, tally.n))


def _p_values(target: float, hits: Any, n: Any) -> Any:
    """P(Binomial(n, target) ≥ hits), for counts that need not be whole."""
    return np.where(hits > 0, special.betainc(hits, n - hits + 1, target), 1.0)


def _precise(tally: Tally, target: float, risk: float, weight: float) -> Floats:
    """The scores, ascending, that pass Learn-then-Test with the fallback procedure."""
    least = as_sampled(target, weight)
    fewest = int(np.ceil(np.log(risk / CANDIDATES) / np.log(least)))
    if tally.n < fewest:
        return np.empty(0)
    grid = _candidates(tally, fewest, (CANDIDATES - 1) * FINER + 1)
    funded = np.unique(grid[::FINER])
    # Clustered p-values are approximate, so they do without the extra power.
    scores = funded if tally.clustered else np.unique(grid)
    share = risk / len(funded)
    [(precision, _)] = _floors(tally, scores, {"precision": target}, weight)
    p = _p_values(least, *precision.effective(share))
    level, passed = 0.0, []
    for score, own, value in zip(scores[::-1], np.isin(scores, funded)[::-1], p[::-1], strict=True):
        level += share * own
        if level and value <= level:
            passed.append(score)
        else:
            level = 0.0
    return np.array(passed[::-1], dtype=float)


def _walked(tally: Tally, name: str, target: float, risk: float) -> Floats:
    """Some of the scores, ascending, that pass for `recall` or `fpr`, the furthest among them.

    Either rate is monotone in the threshold, so a walk from the safe end needs no correction.
    """
    recall = name == "recall"
    side = Tally(tally.by_outcome[:1] if recall else tally.by_outcome[1:], tally.aside)
    n, least = (with_truth(tally), target) if recall else (side.n, 1 - target)
    hits = bisect_left(range(n + 1), True, key=lambda x: bool(_p_values(least, x, n) <= risk))
    if hits > side.n:
        return np.empty(0)
    # The walk ends no later than it would on independent calls.
    if recall:
        first, last = 0, tally.under(side.at([side.n - hits])).sum()
    else:
        first, last = tally.under(side.at([hits - 1]), "right").sum(), tally.n - 1
    if first > last:
        return np.empty(0)
    scores = np.unique(tally.at(np.linspace(first, last, CANDIDATES * FINER).round()))
    [(rate, _)] = _floors(tally, scores, {name: target}, 1.0)
    order = slice(None, None, 1 if recall else -1)
    # Clustered p-values are approximate: at the whole risk, simulated misses pass it.
    level = risk / 2 if tally.clustered else risk
    passes = (_p_values(least, *rate.effective(level)) <= level)[order]
    # Clusters that all agree count for one call each, so the very safest gates may fail.
    started = np.logical_or.accumulate(passes)
    return scores[(started & np.logical_and.accumulate(passes | ~started))[order]]


def _cluster_growth(rate: Proportion, least: float, risk: float) -> Any:
    """How many times the run's clusters it takes to promise each of these gates.

    A share 1 − least/p of wholly bad clusters would pull a rate of p down to its floor, and G
    clusters would all have missed those with chance (least/p)^G.
    """
    if rate.moments is None:
        return np.zeros(np.shape(rate.hits))
    lead = np.log(np.maximum(rate.value / least, 1.0))
    return divide(-np.log(UNSEEN * risk), lead * rate.moments[2])


def _clusters(tally: Tally) -> int:
    return int(np.count_nonzero(tally.cluster_counts().any(axis=0)))


def _strictest(targets: Targets) -> bool:
    """Whether the best gate for these targets is the strictest that meets them, not the loosest."""
    return list(targets) == ["recall"]


def choice(tally: Tally, targets: Targets, risk: float, weight: float) -> Choice | None:
    """The best gate that can be promised every target, or else the best that is likely to hold."""
    risk /= len(targets)
    walks = {x: _walked(tally, x, targets[x], risk) for x in ("fpr", "recall") if x in targets}
    if "precision" in targets:
        scores = _precise(tally, targets["precision"], risk, weight)
    else:
        scores = next(iter(walks.values()))
    if "recall" in walks:
        scores = scores[scores <= walks["recall"].max()] if len(walks["recall"]) else scores[:0]
    if "fpr" in walks:
        scores = scores[scores >= walks["fpr"].min(initial=np.inf)]
    if not len(scores):
        return None
    floors = _floors(tally, scores, targets, weight)
    growth = np.max([_cluster_growth(rate, least, risk) for rate, least in floors], axis=0)
    if _strictest(targets):
        scores, growth = scores[::-1], growth[::-1]
    at = int(np.argmax(growth <= 1))
    # A few unlabelled rows hardly matter to the run, yet may be most of what a strict gate keeps.
    if fair_sample.gap(tally, scores[at]):
        return UNFAIR
    if growth[at] <= 1:
        return Choice(float(scores[at]), "chosen")
    return Choice(float(scores[at]), "likely", np.ceil(growth[at] * _clusters(tally)))


def just_reaching(tally: Tally, asked: list[Targets], weight: float) -> Floats:
    """For each set of targets, the best score that meets them on these very calls, or null."""
    names = {name for targets in asked for name in targets}

    def ends(scores: Floats, under: Ints) -> list[Floats]:
        counts = [*(tally.counts[:, None] - under[:, :-1]), *tally.counts]
        rates = rates_of(tally, weight)
        seen = {name: divide(*rates[name](counts)) for name in names}
        found = []
        for targets in asked:
            met = [seen[x] <= bar if x == "fpr" else seen[x] >= bar for x, bar in targets.items()]
            ordered = scores[np.all(met, axis=0)][:: -1 if _strictest(targets) else 1]
            # A view would hold every block's scores in memory until the scan ends.
            found.append(ordered[:1].copy())
        return found

    best = []
    for targets, blocks in zip(asked, zip(*tally.scan(ends), strict=True), strict=True):
        found = np.concatenate(blocks)
        best.append(found[-1 if _strictest(targets) else 0] if len(found) else np.nan)
    return np.array(best, dtype=float)


def shortfall(
    tally: Tally, targets: Targets, risk: float, weight: float
) -> tuple[dict[str, Any], float | None]:
    """Why no gate passed and what more data might settle it; and the gate that this rests on."""
    sizes = {"precision": tally.n, "recall": with_truth(tally), "fpr": tally.counts[1:].sum()}
    # Without a positive there is no evidence on a score, for or against.
    sizes = {} if tally.binary and not tally.counts[0] else sizes
    if not (tally.n and all(map(sizes.get, targets))) or np.isnan(weight):
        return {"status": "no_calls"}, None
    if tally.clustered and _clusters(tally) == 1:
        return {"status": "one_cluster"}, None
    scores = _worth_having(tally, targets)
    growth, risk = np.geomspace(1.1, 1e6, 280)[:, None], risk / len(targets)
    passes, margins = np.ones((len(growth), len(scores)), dtype=bool), []
    for name, (rate, least) in zip(targets, _floors(tally, scores, targets, weight), strict=True):
        level = risk / CANDIDATES if name == "precision" else risk / (1 + tally.clustered)
        # The effective size of very few clusters is too small to extrapolate from.
        seen, n = np.nan_to_num(rate.value), np.fmax(rate.effective(level)[1], 1.0) * growth
        passes &= _p_values(least, seen * n, n) <= level
        passes &= growth >= _cluster_growth(rate, least, risk)
        mix = weight if name == "precision" else 1.0
        margins.append(at_mix(seen, mix) - at_mix(least, mix))
    # Of equally near gates, the one that would be chosen.
    order = slice(None, None, -1 if _strictest(targets) else 1)
    if not passes.any():
        return {"status": "out_of_reach"}, scores[order][np.min(margins, axis=0)[order].argmax()]
    soonest = passes.any(axis=1).argmax()
    more = growth[soonest, 0] - 1
    why = {"status": "needs_labels", "labels_needed": _roughly(more * tally.n)}
    if tally.clustered:
        why["clusters_needed"] = _clusters(tally) + _roughly(more * _clusters(tally))
    return why, scores[order][passes[soonest][order].argmax()]


def _worth_having(tally: Tally, targets: Targets) -> Floats:
    """Ascending candidates that keep more than a handful, and a fair share of the right answers."""
    fewest = min(1 + tally.n // 5, FEWEST_TO_EXTRAPOLATE)
    scores = np.unique(_candidates(tally, fewest, CANDIDATES))
    if list(targets) != ["precision"]:
        scores = np.union1d(scores, tally.landmarks(CANDIDATES * FINER))
    return scores[tally.kept(scores)[0] >= WORTH_KEEPING * tally.counts[0]]


def _roughly(n: float) -> float:
    return max(1.0, float(f"{n:.2g}") // 1)
