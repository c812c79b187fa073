"""One score from several signals: an additive logistic model of being right, as lookup tables.

A number goes through its normal scores to a line with five bends. A category has an offset for
each level, shrunk by how much its levels are seen to differ. Each fold picks its own signals, so
that the scores out of fold pay for the picking too.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from confcal.confidence.tally import Tally
from confcal.confidence.tally.counting import count
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.calls import CORRECT

# A signal's value on each row: a number or a level.
Values: TypeAlias = Floats | pd.Categorical
# `x` and `y` for a number, or `levels` for a category; and the score of a `blank`.
Lookup: TypeAlias = dict[str, Any]

FOLDS = 5
# A signal enters a fold's model where chance would show its like this seldom.
ENTRY = 0.01
# A rarer level has no offset. It could teach little, and its name might identify an item.
FEWEST_IN_LEVEL = 5
# The most right calls, and the most errors, that a model is fitted to.
MOST_FITTED = 60_000
_KNOTS, _BENDS = special.ndtr(np.linspace(-3.5, 3.5, 29)), np.linspace(-1.2, 1.2, 5)
# On a number's slope, its bends and its blank.
_RIDGE = (0.5, *[6.0] * len(_BENDS), 1.0)


class Judged(NamedTuple):
    """Calls without their scores: each row's outcome code, count and cluster."""

    codes: Ints
    sizes: Ints | None
    clusters: Ints | None
    # The answers that are judged and have a confidence, which are all that a gate is judged on.
    known: Bools

    def tally(self, scores: Floats, sign: float = 1.0) -> Tally:
        """The tally of these calls, were those their confidences."""
        return count(scores, self.codes, self.sizes, self.clusters, sign)

    def take(self, rows: Ints) -> "Judged":
        """Some of the rows."""
        return Judged._make(None if each is None else each[rows] for each in self)

    @property
    def weights(self) -> Floats:
        """How many items each row stands for."""
        return np.ones(len(self.codes)) if self.sizes is None else self.sizes.astype(float)


class Model(NamedTuple):
    """The mean of the folds' models, and each row's score from the one that did not see it."""

    intercept: float
    lookups: dict[Any, Lookup]
    held_out: Floats


def looked_up(lookup: Lookup, values: Values) -> Floats:
    """One signal's share of each row's score. With no `x`, a number stands as it is."""
    blank = np.nan if lookup["blank"] is None else lookup["blank"]
    if isinstance(values, pd.Categorical):
        offsets = [lookup["levels"].get(level, 0.0) for level in values.categories]
        return np.array([*offsets, blank], dtype=float)[values.codes]
    scores = np.interp(values, lookup["x"], lookup["y"]) if len(lookup["x"]) else values
    return np.where(np.isnan(values), blank, scores)


def dealt(judged: Judged, confidence: Floats, seed: int) -> tuple[Ints, Judged, Ints]:
    """The rows in a random order, with their calls and their folds of whole clusters.

    A row that stands for many independent items is shared out among the folds.
    """
    rng = np.random.default_rng(seed)
    # Sorting first gives the same folds however the file was ordered, but for ties.
    rows = rng.permutation(np.lexsort((judged.codes, confidence)))
    judged = judged.take(rows)
    if judged.clusters is not None:
        homes = rng.permutation(judged.clusters.max(initial=0) + 1) % FOLDS
        return rows, judged, homes[judged.clusters]
    if judged.sizes is None:
        return rows, judged, np.arange(len(rows)) % FOLDS
    shares = rng.multinomial(judged.sizes, [1 / FOLDS] * FOLDS)
    places, folds = np.nonzero(shares)
    return rows[places], judged.take(places)._replace(sizes=shares[places, folds]), folds


def _normal_scores(values: Floats) -> tuple[Floats, Floats]:
    """Quantiles in as few digits as keep them apart, and the normal score of each."""
    ordered = np.sort(values[np.isfinite(values)])
    knots = np.unique(ordered[(_KNOTS * len(ordered)).astype(int)] if len(ordered) else [0.0])
    if len(knots) == 1:
        return np.array([0.0, 1.0]), np.zeros(2)
    ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")
    tries = (np.array([float(f"{x:.{digits}g}") for x in knots]) for digits in range(3, 18))
    short = next(each for each in tries if (each[1:] > each[:-1]).all())
    return short, special.ndtri(ranks / (2 * len(ordered)))


def _basis(z: Floats) -> Floats:
    """The columns of a line with bends, then one that marks a blank."""
    line = np.column_stack([z, (np.abs(z[:, None] - _BENDS) - np.abs(_BENDS)) / 2])
    return np.column_stack([np.nan_to_num(line), np.isnan(z)])


def _common_codes(values: pd.Categorical, judged: Judged) -> Ints:
    """Each row's level: the blank after the named ones, and last all that are too rare."""
    rare = len(values.categories) + 1
    codes = np.where(values.codes < 0, rare - 1, values.codes.astype(np.int64))
    common = np.bincount(codes, judged.weights * judged.known, rare) >= FEWEST_IN_LEVEL
    if judged.clusters is not None:
        pairs = pd.unique((judged.clusters * rare + codes)[judged.known])
        common &= np.bincount(pairs % rare, minlength=rare) > 1
    return np.where(common[codes], codes, rare)


class _Fit:
    """One fold's model. The first number, which is the confidence, is always in it."""

    def __init__(self, design: Floats, right: Bools, weights: Floats) -> None:
        self.design, self.right, self.weights = design, right, weights
        self.numbers = list(range(design.shape[1] // len(_RIDGE)))
        self.ridge = np.array([0.01, *_RIDGE * len(self.numbers)])
        self.beta, self.scores = np.zeros(design.shape[1]), np.zeros(len(right))
        self.categories: dict[str, tuple[Ints, float, Floats]] = {}
        self._drop_numbers(self._converge())

    @staticmethod
    def block(number: int) -> range:
        """The places of a number's coefficients, which follow the intercept."""
        return range(1 + number * len(_RIDGE), 1 + (number + 1) * len(_RIDGE))

    def _places(self) -> list[int]:
        return [0, *(place for number in self.numbers for place in self.block(number))]

    def _slopes(self) -> tuple[Floats, Floats]:
        """Each row's share of the log-likelihood's slope, and of its curvature."""
        p = special.expit(self.scores)
        return self.weights * (self.right - p), self.weights * p * (1 - p)

    def _converge(self) -> Floats:
        """Newton steps on the numbers and on each category in turn. Gives the last curvature."""
        places = self._places()
        design, ridge = self.design[:, places], self.ridge[places]
        for _ in range(30):
            before, (slope, bend) = self.scores, self._slopes()
            curvature = (design.T * bend) @ design + np.diag(ridge)
            step = np.linalg.solve(curvature, slope @ design - ridge * self.beta[places])
            step /= max(1.0, np.abs(step).max() / 2)
            self.beta[places] += step
            self.scores = self.scores + design @ step
            for codes, shrink, offsets in self.categories.values():
                pull, worth = (np.bincount(codes, x, len(offsets)) for x in self._slopes())
                step = np.clip((pull - shrink * offsets) / (worth + shrink), -1, 1)
                step[-1] = 0
                offsets += step
                self.scores += step[codes]
            if np.abs(self.scores - before).max(initial=0) < 0.02:
                break
        return curvature

    def _drop_numbers(self, curvature: Floats) -> None:
        """Drop the weakest number while it is too weak, by Wald's test on the quadratic fit."""
        pull, beta = curvature @ self.beta, self.beta.copy()
        while self.numbers[1:]:
            places = np.array(self._places())
            spread = np.linalg.inv(curvature[np.ix_(places, places)])
            beta[places] = spread @ pull[places]
            chances = {}
            for number in self.numbers[1:]:
                own = np.isin(places, self.block(number))
                found, information = beta[places[own]], np.linalg.inv(spread[np.ix_(own, own)])
                # A plain slope is the likeliest shape, so it has a test of its own.
                slope = (information @ found)[0] ** 2 / information[0, 0]
                tests = special.chdtrc([1, len(_RIDGE) - 1], [slope, found @ information @ found])
                chances[number] = 2 * tests.min()
            weakest = max(chances, key=chances.__getitem__)
            if chances[weakest] < ENTRY:
                break
            self.numbers.remove(weakest)
            self.beta[self.block(weakest)] = 0
        self.scores = self.design @ self.beta
        self._converge()

    def offer(self, name: str, codes: Ints, size: int) -> None:
        """Take in a category if its levels' residuals differ by more than chance."""
        slope, bend = (np.bincount(codes, x, size)[:-1] for x in self._slopes())
        # The 2 keeps a level of a few calls from counting as much as one of many.
        worth, strength = bend / (bend + 2), slope**2 / (bend + 2)
        if not worth.any():
            return
        scale = (worth**2).sum() / worth.sum()
        if special.chdtrc(worth.sum() / scale, strength.sum() / scale) < ENTRY:
            variance = ((strength - worth) / (bend + 2)).sum() / (worth**2).sum()
            self.categories[name] = (codes, 1 / np.clip(variance, 0.01, 4), np.zeros(size))
            self._converge()


def _sample(judged: Judged, rows: Bools) -> tuple[Ints, float]:
    """The first rows of each kind, and what leaving out the rest takes from the log-odds."""
    right = judged.codes == CORRECT
    sides = [np.flatnonzero(rows & side) for side in (right, ~right)]
    thinned = [np.log(max(1.0, len(side) / MOST_FITTED)) for side in sides]
    return np.concatenate([side[:MOST_FITTED] for side in sides]), thinned[0] - thinned[1]


def combine(judged: Judged, folds: Ints, signals: Mapping[Any, Values]) -> Model:
    """The model of `dealt` calls. A signal that no fold took in has no lookup."""
    known, weights = judged.known, judged.weights
    numbers = {name: x for name, x in signals.items() if not isinstance(x, pd.Categorical)}
    levels = {name: x for name, x in signals.items() if isinstance(x, pd.Categorical)}
    knots = {name: _normal_scores(x) for name, x in numbers.items()}
    codes = {name: _common_codes(x, judged) for name, x in levels.items()}

    def lookup(name: str, heights: Floats) -> Lookup:
        *scores, blank = heights.tolist()
        if name in numbers:
            return {"x": knots[name][0].tolist(), "y": scores, "blank": blank}
        named = zip(levels[name].categories, scores, strict=True)
        return {"levels": {level: y for level, y in named if y}, "blank": blank}

    intercepts, centres, held_out = np.zeros(FOLDS), np.zeros(FOLDS), np.zeros(len(folds))
    totals: dict[str, Floats] = {}
    for fold in range(FOLDS):
        rows, shift = _sample(judged, known & (folds != fold))
        z = [np.interp(x[rows], *knots[name]) for name, x in numbers.items()]
        design = np.column_stack([np.ones(len(rows)), *map(_basis, z)])
        fit = _Fit(design, judged.codes[rows] == CORRECT, weights[rows])
        for name, values in levels.items():
            fit.offer(name, codes[name][rows], len(values.categories) + 2)
        heights = {name: offsets[:-1] for name, (_, _, offsets) in fit.categories.items()}
        for number, name in enumerate(numbers):
            if number in fit.numbers:
                line = _basis(np.append(knots[name][1], np.nan))
                heights[name] = line @ fit.beta[fit.block(number)]
        out = np.flatnonzero(folds == fold)
        intercepts[fold] = fit.beta[0] + shift
        centres[fold] = (fit.scores - fit.beta[0]).sum() / max(1, len(rows))
        for name, each in heights.items():
            held_out[out] += looked_up(lookup(name, each), signals[name][out])
            totals[name] = totals.get(name, 0.0) + each / FOLDS
    # A fold's model runs low just where its own calls did well, so all are put on one level.
    intercept = round(float(intercepts.mean()), 4)
    held_out += intercept + centres.mean() - centres[folds]
    mean = {name: lookup(name, totals[name].round(4)) for name in signals if name in totals}
    return Model(intercept, mean, held_out)
