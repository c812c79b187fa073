"""A scale on which crowded numbers stand apart: saturated confidences, or values of every size."""

import math
from typing import Any, NamedTuple

import numpy as np

from confcal.core.arrays import Floats
from confcal.core.text import number

MOST_TICKS = 16


class Spread(NamedTuple):
    """Where numbers stand along an axis that runs from `least` to `most`.

    Each tenfold step towards zero takes equal room, down to a distance of `near_zero`. So does
    each towards `top`, if there is one, down to `near_top`. With neither, the scale is even.
    """

    least: float = 0.0
    most: float = 0.0
    near_zero: float = 0.0
    top: float = 0.0
    near_top: float = 0.0

    @property
    def even(self) -> bool:
        """Whether every number stands at its own value."""
        return not self.near_zero

    def place(self, values: Any) -> Floats:
        """Where these values stand."""
        x = np.asarray(values, dtype=float)
        if self.even:
            return x
        if self.top:
            inside = x.clip(0, self.top)
            places = np.log(inside + self.near_zero) - np.log(self.top - inside + self.near_top)
        else:
            places = np.sign(x) * (np.log(abs(x) + self.near_zero) - np.log(self.near_zero))
        return np.where(np.isinf(x), x, places.round(6))

    def pinned(self, values: Any) -> Floats:
        """Where these values stand, with any beyond an end of the axis at that end."""
        return self.place(np.clip(values, self.least, self.most))

    def edges(self, bins: int) -> Floats:
        """The limits of bins that look equally wide, from `least` to `most`."""
        steps, (first, last) = np.linspace(0, 1, bins + 1), self.place([self.least, self.most])
        x = first * (1 - steps) + last * steps
        if self.top:
            up, down = np.exp(-np.logaddexp(0, -x)), np.exp(-np.logaddexp(0, x))
            x = (self.top + self.near_top) * up - self.near_zero * down
        elif not self.even:
            x = np.sign(x) * (np.exp(abs(x) + np.log(self.near_zero)) - self.near_zero)
        return np.unique([self.least, *x[1:-1].clip(self.least, self.most), self.most])

    def ticks(self) -> dict[float, str]:
        """Round values along a scale that is not even, with their labels."""
        largest = self.top / 2 or max(-self.least, self.most)
        powers = range(round(math.log10(self.near_zero)), math.floor(math.log10(largest)) + 1)
        rounds = [0.0, *(sign * 10.0**power for power in powers for sign in (-1, 1))]
        labels = {x: number(x) for x in [*rounds, self.top / 2, self.top]}
        for nines in range(1, 16) if self.top else ():
            if (gap := self.top / 10**nines) >= self.near_top:
                # Nobody can count more nines than this at a glance.
                spelled = number(self.top - gap, nines + 2) if nines <= 6 else ""
                labels[self.top - gap] = spelled or f"{self.top:g} − {number(gap)}"
        within = sorted(x for x in labels if self.least <= x <= self.most)
        if len(within) < 2:
            return {x: repr(x) for x in (self.least, self.most)}
        return {x: labels[x] for x in within[:: math.ceil(len(within) / MOST_TICKS)]}


EVEN = Spread()


def spread(values: Any, *, bounded: bool = True, crowd: float = 0.5) -> Spread:
    """The scale for values like these, which should include the least and the greatest.

    It is even unless over a share `crowd` of the different values lie within a fiftieth of their
    range from an end of the scale. Where they are `bounded`, that may be 1 or 100 as well as zero.
    """
    x = np.unique(np.asarray(values, dtype=float))
    x = x[np.isfinite(x)]
    if not len(x):
        return EVEN
    least, most = float(x[0]), float(x[-1])
    top = next((end for end in (1.0, 100.0) if bounded and least >= 0 and most <= end), 0.0)
    near = most / 50 - least / 50
    at_zero, at_top = abs(x) < near, (top - x < near) & bool(top)
    if len(x) < 8 or np.mean(at_zero | at_top) <= crowd:
        return Spread(least, most)

    def nearest(gaps: Floats) -> float:
        # A stray value far nearer than the rest must not take most of the axis.
        return max(float(np.quantile(gaps[gaps > 0], 0.02, method="lower")), 1e-300)

    if at_top.mean() < 0.1:
        return Spread(least, most, nearest(abs(x)))
    return Spread(least, most, nearest(x), top, nearest(top - x))
