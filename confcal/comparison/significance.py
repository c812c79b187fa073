"""The difference between two estimates of one figure, with its interval and p-value."""

from typing import NamedTuple

import numpy as np
from scipy import special

from confcal.core import intervals
from confcal.core.arrays import Floats, divide, inner

_Z = float(-special.ndtri(intervals.ALPHA / 2))


class Measured(NamedTuple):
    """One release's figure and interval and, for pairing, how far each unit moves it."""

    value: float
    low: float
    high: float
    moves: Floats = np.empty(0)


class Difference(NamedTuple):
    """New minus old: its interval, its test statistic and the two-sided p-value."""

    low: float = np.nan
    high: float = np.nan
    z: float = np.nan
    p: float = np.nan


NO_CHANGE = Difference(0.0, 0.0, 0.0, 1.0)


def _reach(old: Measured, new: Measured, correlation: float) -> tuple[float, float]:
    """How far the difference may lie below and above, from each side's own lopsided interval."""
    a = np.array([new.value - new.low, new.high - new.value])
    b = np.array([old.high - old.value, old.value - old.low])
    return tuple(np.sqrt(np.maximum(a * a + b * b - 2 * correlation * a * b, 0.0)))


def independent(old: Measured, new: Measured) -> Difference:
    """For runs on different items, from their intervals alone."""
    change, (down, up) = new.value - old.value, _reach(old, new, 0.0)
    z = _Z * divide(change, down if change > 0 else up)
    return Difference(change - down, change + up, z, 2 * special.ndtr(-abs(z)))


def paired(
    old: Measured,
    new: Measured,
    sizes: Floats,
    degrees: float | None = None,
    *,
    skewed: bool = False,
) -> Difference:
    """For runs on the same units, `sizes` saying how many each entry of `moves` stands for.

    The t interval is widened by the sides' own intervals. Those of `skewed` figures are lopsided
    by large errors that both runs may share, so there the skew of the changes widens it instead.
    """
    change, apart, units = new.value - old.value, new.moves - old.moves, float(sizes.sum())
    if np.isnan(change):
        return Difference()
    squares = [inner(each * sizes, each) for each in (old.moves, new.moves, apart)]
    # Identical runs can differ by rounding, as sums are taken in another order.
    alike = np.allclose(old[:3], new[:3], rtol=1e-9, atol=0, equal_nan=True)
    if alike and squares[2] <= 1e-24 * squares[0]:
        return NO_CHANGE
    if units < 2:
        return Difference()
    degrees = units - 1 if degrees is None else max(1.0, degrees)
    # Where every unit changed alike, the changes show no spread to go by.
    if skewed and squares[2] > 1e-24 * squares[0]:
        # A change that rests on a few units has few degrees of freedom.
        degrees = min(degrees, inner(np.abs(apart), sizes) ** 2 / squares[2])
        lean = apart[sizes > 0].max() + apart[sizes > 0].min()
        extra, least = np.maximum([-lean, lean], 0.0), (0.0, 0.0)
    else:
        together = divide(inner(old.moves * sizes, new.moves), np.sqrt(squares[0] * squares[1]))
        extra, least = np.zeros(2), _reach(old, new, np.nan_to_num(together))
    t = intervals.t_quantile(degrees, intervals.ALPHA / 2)
    se = np.sqrt(squares[2] * units / (units - 1))
    down, up = np.fmax(t * se + extra, least)
    if not down + up:
        return Difference()
    # Where the widened interval holds 0, the plain test's p-value would claim too much.
    toward_zero = down if change > 0 else up
    strength = divide(abs(change), se)
    if not se or (abs(change) <= toward_zero > t * se and strength > t):
        strength = t * divide(abs(change), toward_zero)
    p = 2 * special.stdtr(degrees, -strength)
    return Difference(change - down, change + up, divide(change, se), p)


def mcnemar(fixed: float, broken: float, n: float) -> Difference:
    """For a share of the same `n` independent items, from those that changed each way."""
    changed = fixed + broken
    if not changed:
        return NO_CHANGE
    fewer = min(fixed, broken)
    p = min(1.0, 2 * special.betainc(changed - fewer, fewer + 1, 0.5))
    # The exact interval agrees with the test but takes the number changed as fixed. Bonett and
    # Price's allows for that, so the outer bounds of both are given.
    exact = (2 * np.array(intervals.clopper_pearson(fixed, changed)) - 1) * changed / n
    centre = (fixed - broken) / (n + 2)
    reach = _Z * np.sqrt(((changed + 2) / (n + 2) - centre**2) / (n + 2))
    low, high = min(exact[0], centre - reach), max(exact[1], centre + reach)
    return Difference(max(low, -1.0), min(high, 1.0), (fixed - broken) / np.sqrt(changed), p)
