"""Explain a run that has no labels as a mix of a labelled run's two kinds of item.

The kinds are the items with a true answer and those without. A labelled run with too few of the
second offers only right answers and wrong ones. docs/unlabelled-runs.md gives the method.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from confcal.confidence.gate_sweep import gate_precision
from confcal.confidence.tally import Tally
from confcal.core import intervals
from confcal.core.arrays import Floats, divide
from confcal.core.calls import CORRECT, MISSED, SILENT, SPURIOUS, WRONG

FEWEST_OF_A_KIND = 10
DRAWS = 500
# Clusters are resampled in at most this many lots, so that a million of them cost no more.
LOTS = 200
# How often chance alone may make a run look changed.
FALSE_ALARMS = 0.01
# On long runs any misfit is beyond chance. This one is 2 points in the middle of the scale.
SLIGHT = 0.02
# The two outermost bins catch confidences that have left the labelled scale.
_QUANTILES = np.array([0.01, *np.arange(1, 10) / 10, 0.99])


class Figure(NamedTuple):
    """An estimate and its 95% interval."""

    value: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan


class Explained(NamedTuple):
    """`status` is "estimated", or why not: "changed", "alike", "too_few" or "nothing_kept"."""

    status: str
    no_truth_share: Figure = Figure()
    precision: Figure = Figure()


@dataclass(frozen=True)
class _Binned:
    """Items by row and bin, as they were seen and in each resampling."""

    seen: Floats
    drawn: Floats
    # How many equal clusters, or independent items, each row is worth.
    worth: Floats


class Mixture:
    """A labelled run's confidences in bins, one of which starts at the gate's `score`.

    Calls `of_parts` are words or turns, whose deletions no run without labels can show.
    """

    def __init__(
        self, labelled: Tally, score: float, seed: int = 0, *, of_parts: bool = False
    ) -> None:
        self.labelled, self.score, self.seed = labelled, score, seed
        ranks = (labelled.n - 1) * _QUANTILES if labelled.n else []
        self.lows = np.union1d(labelled.at(ranks), [-np.inf, score])
        # The first bin holds the items with no answer, or no confidence.
        self.kept = np.append(False, self.lows >= score)
        without = labelled.outcomes[[SPURIOUS, SILENT]].sum()
        self.by_truth = without >= FEWEST_OF_A_KIND and not of_parts
        aside, rng = labelled.aside, np.random.default_rng([seed, 0])
        missed = 0 if of_parts else aside[MISSED]
        unrated = [aside[CORRECT], aside[WRONG] + missed, aside[SPURIOUS] + aside[SILENT]]
        self.calls = _binned(labelled, self.lows, unrated, rng)
        self.kinds, self.drawn_kinds = self._kinds(self.calls.seen), self._kinds(self.calls.drawn)
        worth = self.calls.worth
        self.worth = min(worth[:SPURIOUS].max(), worth[SPURIOUS] if self.by_truth else np.inf)
        # An error that the gate never kept here may still be kept there: Jeffreys's half a call.
        half = np.outer(labelled.counts > 0, self.kept) / (2 * self.kept.sum())
        self.drawn_calls = self.calls.drawn + rng.gamma(half, size=self.calls.drawn.shape)
        self.as_labelled = gate_precision(labelled, np.array([score]))

    def explain(self, new: Tally) -> Explained:
        """The share with no true answer, and the gate's precision, among these answers."""
        if self.labelled.n < 2 * FEWEST_OF_A_KIND or self.worth < 2 or not new.n:
            return Explained("too_few")
        items = _binned(
            new, self.lows, [new.aside.sum(), 0, 0], np.random.default_rng([self.seed, 1])
        )
        seen, drawn, worth = _shares(items.seen[0]), _shares(items.drawn[:, 0]), items.worth[0]
        share = float(_likeliest(self.kinds, seen))
        fitted = _mixed(self.kinds, share)
        if self.labelled.clustered and not new.clustered:
            # Its items are taken to come in clusters like the labelled ones, and no more of them.
            fewer = max(1.0, self.labelled.n / new.n)
            noise = np.sqrt(fewer) * (_mixed(self.drawn_kinds[::-1], share) - fitted)
            drawn, worth = _shares(np.maximum(drawn + noise, 0)), self.worth / fewer

        # What chance would make of a run that really is this mix.
        alike = _shares(np.maximum(fitted + drawn - seen, 0))
        chance = _misfit(_mixed(self.drawn_kinds, _likeliest(self.drawn_kinds, alike)), alike)
        doubt = _doubt(min(self.worth, worth), FALSE_ALARMS) * np.quantile(chance, 1 - FALSE_ALARMS)
        if _misfit(fitted, seen) > max(doubt, SLIGHT) or self._cut_off(seen, share, new.n):
            return Explained("changed")

        noise = _misfit(self.drawn_kinds, self.kinds).sum(axis=1)
        told_apart = _misfit(*self.kinds) > 1.5 * np.quantile(noise, 0.95)
        shares, found = _likeliest(self.drawn_kinds, drawn), Figure(np.nan, 0.0, 1.0)
        if told_apart:
            found = _around(round(share, 4), shares, min(self.worth, worth), new.outcomes.sum())
        no_truth = found if self.by_truth else Figure()
        if not (shown := items.seen[0] @ self.kept):
            return Explained("nothing_kept", no_truth)
        if not self.as_labelled.n[0]:
            return Explained("too_few", no_truth)
        if self.by_truth and not told_apart:
            return Explained("alike", no_truth)

        given = (share, shares) if self.by_truth else (None, None)
        value = float(self._precision(self.calls.seen, seen, given[0]))
        draws = self._precision(self.drawn_calls, drawn, given[1])
        # The new run's clusters are a sample too, and nothing shows how right they happen to be.
        more = np.sqrt(1 + self.worth / worth) if self.labelled.clustered else 1.0
        _, low, high = _around(value, value + more * (draws - value), self.worth, shown)
        # Resampling sees no doubt where every labelled cluster agrees.
        low = min(low, value - (self.as_labelled.value - self.as_labelled.bounds()[0])[0])
        if told_apart and not self.by_truth:
            # Harder input is often worse at every confidence, so the interval reaches to that.
            ends = [self._precision(self.calls.seen, seen, end) for end in found[1:]]
            low, high = min(low, *ends), max(high, *ends)
        return Explained("estimated", no_truth, Figure(value, max(low, 0.0), high))

    def _cut_off(self, seen: Floats, share: float, n: int) -> bool:
        """Whether the run lacks all its lowest confidences, as a log of what was shown does.

        Such a log can pass for one with only the surer kind of item, but for this.
        """
        empty = seen[1:].cumsum() == 0
        expected = np.quantile(_mixed(self.drawn_kinds, share)[:, 1:] @ empty, FALSE_ALARMS)
        return bool(expected > SLIGHT and (1 - expected) ** n < FALSE_ALARMS)

    def _first_kind(self, calls: Floats) -> Floats:
        return calls[..., CORRECT, :] + self.by_truth * calls[..., WRONG, :]

    def _kinds(self, calls: Floats) -> Floats:
        """Each kind's shares of the bins. One more item, spread over all, leaves none empty."""
        first = self._first_kind(calls)
        return _shares(np.stack([first, calls.sum(axis=-2) - first], axis=-2) + 1 / len(self.kept))

    def _precision(self, calls: Floats, new: Floats, share: Any) -> Any:
        """Each kept answer's chance of being right, from its bin, averaged over the new run.

        With a `share`, the labelled kinds are first reweighted to that mix.
        """
        right, every = calls[..., CORRECT, :], calls.sum(axis=-2)
        if share is not None:
            first, share = self._first_kind(calls), np.expand_dims(share, -1)
            weights = [
                divide(part, kind.sum(axis=-1, keepdims=True))
                for part, kind in ((1 - share, first), (share, every - first))
            ]
            right, every = weights[0] * right, weights[0] * first + weights[1] * (every - first)
        overall = np.expand_dims(divide(right @ self.kept, every @ self.kept), -1)
        chances = np.where(every > 0, divide(right, every), overall)
        return divide((chances * new) @ self.kept, new @ self.kept)


def _binned(tally: Tally, lows: Floats, unrated: list[Any], rng: np.random.Generator) -> _Binned:
    seen = np.column_stack([unrated, tally.between(lows)]).astype(float)
    drawn = rng.gamma(seen, size=(DRAWS, *seen.shape))
    if not tally.clustered:
        return _Binned(seen, drawn, seen.sum(axis=1))
    lots = [
        [np.bincount(np.arange(len(row)) % LOTS, row, LOTS) for row in stretch]
        for stretch in tally.by_cluster(lows)
    ]
    weights = rng.exponential(size=(DRAWS, LOTS))
    rated = np.einsum("dl,bol->dob", weights, np.array(lots[::-1]), optimize=True)
    # The unrated items' clusters are not known, so they keep in step with the rest.
    step = divide(rated.sum(axis=2), seen[:, 1:].sum(axis=1))
    drawn[:, :, 0] *= np.nan_to_num(step, nan=1.0)
    drawn[:, :, 1:] = rated
    worth = [intervals.effective_clusters(row) for row in tally.cluster_counts()]
    return _Binned(seen, drawn, np.nan_to_num(worth))


def _shares(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def _mixed(kinds: Floats, share: Any) -> Floats:
    share = np.expand_dims(share, -1)
    return (1 - share) * kinds[..., 0, :] + share * kinds[..., 1, :]


def _likeliest(kinds: Floats, shares: Floats) -> Floats:
    """The second kind's share by maximum likelihood. That has one peak, so bisection finds it."""
    share = np.full(shares.shape[:-1], 0.5)
    pull = shares * (kinds[..., 1, :] - kinds[..., 0, :])
    for step in 0.5 ** np.arange(2, 16):
        share += step * np.sign((pull / _mixed(kinds, share)).sum(axis=-1))
    return share


def _misfit(first: Floats, second: Floats) -> Any:
    """The widest gap between two distributions, on a scale where chance is the same all along."""
    one, other = (np.arcsin(np.sqrt(np.clip(x.cumsum(axis=-1), 0, 1))) for x in (first, second))
    return np.abs(one - other).max(axis=-1)


def _doubt(worth: float, chance: float) -> float:
    """By how much resampling so few clusters understates what happens with this chance."""
    return float(intervals.t_quantile(worth - 1, chance / 2) / -special.ndtri(chance / 2))


def _around(value: float, draws: Floats, worth: float, n: float) -> Figure:
    """The interval of a share of `n` items, whose expected value the `draws` resample."""
    reach = intervals.t_quantile(worth - 1, intervals.ALPHA / 2) * np.nanstd(draws)
    # Noise in the labelled bins biases a fit, and the draws show by about how much.
    reach += 2 * abs(np.nanmean(draws) - value)
    low, high = intervals.clopper_pearson(value * n, n)
    below, above = np.hypot(reach, [value - low, high - value])
    return Figure(value, max(0.0, value - below), min(1.0, value + above))
