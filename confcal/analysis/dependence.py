"""Whether items of one group are more alike than chance would make them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from confcal.core.arrays import Floats, Ints
from confcal.core.calls import CORRECT, SPURIOUS, UNJUDGED, outcome_codes, weights
from confcal.core.estimates import share
from confcal.tasks.task import Task

# A grouping that adds less than this to a variance leaves a 95% interval covering about 94%.
LEAST_EFFECT = 1.1


class Residuals(NamedTuple):
    """How far each row's items lie from the mean of some figure, and how many they are."""

    values: Floats
    sizes: Ints | None


def of_answers(calls: pd.DataFrame, task: Task) -> list[Residuals]:
    """Being right and, where the task measures errors, their size and their direction."""
    codes = outcome_codes(calls)
    figures = [share(calls, codes == CORRECT, codes <= SPURIOUS)]
    if ((codes > SPURIOUS) & (codes != UNJUDGED)).any():
        figures.append(share(calls, codes == CORRECT, codes != UNJUDGED))
    if task.item_figure or task.error_size:
        headline, *others = task.estimates(calls).values()
        figures += [headline, *(each for each in others if each.scale == "real")]
    found = []
    for figure in (each for each in figures if np.isfinite(each.value)):
        if largest := np.abs(figure.influence).max():
            found.append(Residuals(figure.influence / largest, weights(calls)))
    return found


def of_confidence(calls: pd.DataFrame) -> list[Residuals]:
    """Being surer than the median, on which a gate's figures depend."""
    scores = calls["confidence"].to_numpy()
    if not (rated := ~np.isnan(scores)).any():
        return []
    median = np.quantile(scores[rated], 0.5, method="lower")
    surer = scores > median if (scores > median).any() else scores == median
    return [Residuals(share(calls, surer, rated).influence, weights(calls))]


def detrended(residuals: Residuals, column: pd.Series) -> Residuals:
    """What is left once a smooth curve in the order of these numbers has explained what it can."""
    values, sizes = residuals
    numbers = pd.to_numeric(column, errors="coerce")
    ranks = pd.factorize(numbers, sort=True, use_na_sentinel=False)[0]
    items = np.bincount(ranks, sizes)
    means = np.bincount(ranks, values if sizes is None else values * sizes) / np.maximum(items, 1)
    curves = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(items)), 3)
    weight = np.sqrt(items)
    fit = np.linalg.lstsq(curves * weight[:, None], means * weight, rcond=None)[0]
    # A residual of 0 marks a row that the figure does not count.
    return Residuals(np.where(values == 0, 0.0, values - (curves @ fit)[ranks]), sizes)


def p_value(residuals: Residuals, groups: Ints, units: Ints | None = None) -> float:
    """The chance of groups this alike, were the items (or these `units` of them) independent.

    The statistic is what clustering would add to the variance: the products of residuals within
    each group. Its tail is that of a chi-squared with the same variance and skew, which keeps the
    level with rare errors, heavy tails and unequal groups, where an F test does not.
    """
    values: Any = residuals.values
    sizes = residuals.sizes
    if units is not None:
        homes = np.zeros(units.max() + 1, dtype=groups.dtype)
        homes[units] = groups
        values, sizes = np.bincount(units, values if sizes is None else values * sizes), None
        groups = homes

    def summed(terms: Floats) -> Any:
        return np.bincount(groups, terms if sizes is None else terms * sizes)

    squares = values * values
    first, second = summed(values), summed(squares)
    if (first**2).sum() <= LEAST_EFFECT * second.sum():
        return 1.0
    third, fourth, sixth = map(summed, (squares * values, squares**2, squares**2 * squares))
    added = (first**2 - second).sum()
    # Once as if any residual could have fallen in any group, and once with each group's own.
    n = summed(values != 0)
    pairs, square, cube = n * (n - 1), second.sum() / n.sum(), third.sum() / n.sum()
    shuffled = 2 * pairs * square**2, 8 * pairs * (n - 2) * square**3 + 4 * pairs * cube**2
    triples = second**3 - 3 * second * fourth + 2 * sixth
    own = 2 * (second**2 - fourth), 8 * triples + 4 * (third**2 - sixth)
    return max(_tail(added, variance.sum(), skew.sum()) for variance, skew in (shuffled, own))


def _tail(value: float, variance: float, third_moment: float) -> float:
    """The chance of this value or more, from a chi-squared that is moved to a mean of 0."""
    if not variance > 0:
        return 1.0
    scale = max(third_moment / (4 * variance), 1e-3 * np.sqrt(variance))
    degrees = variance / (2 * scale**2)
    return float(special.chdtrc(degrees, degrees + value / scale))
