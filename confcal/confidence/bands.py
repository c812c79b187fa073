"""Accuracy along the confidence scale, and whether it really rises."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed, whole
from confcal.core import intervals
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import OUTCOMES
from confcal.core.errors import InputError
from confcal.core.grouping import By
from confcal.core.spread import spread

# Bands are flat when every difference in accuracy is shown to be smaller than this.
FLAT = 0.05
# A band with less than this share of an equal one's answers is too small to stand alone.
SLIVER = 0.1


def band_limits(tally: Tally, groups: int) -> tuple[Floats, Floats]:
    """The lowest and highest score of each band of about equal population."""
    n = tally.n
    if groups < 0:
        raise InputError(f"cannot make {groups} bands; give a number from 1 up")
    if not n or not groups:
        return np.empty(0), np.empty(0)
    groups = min(groups, n)
    cuts = np.array([n * g // groups for g in range(groups)])
    scores = tally.at(cuts)
    start, end = (tally.under(scores, side).sum(axis=0) for side in ("left", "right"))
    # Always moving up would fold a few distinct scores into the saturated block above them.
    cuts = np.array(sorted({0, *np.where(cuts - start < end - cuts, start, end).tolist(), n}))
    lows, highs = tally.at(np.concatenate([cuts[:-1], cuts[1:] - 1])).reshape(2, -1)
    # A large tie can leave a sliver beside it, which joins the run of scores on its other side.
    sliver, spans = np.diff(cuts) < SLIVER * n / groups, lows < highs
    joined = (sliver[1:] & spans[:-1]) | (sliver[:-1] & spans[1:])
    return lows[np.append(True, ~joined)], highs[np.append(~joined, True)]


def limits_of(calls: pd.DataFrame, sign: float, groups: int) -> tuple[Floats, Floats]:
    """`band_limits` over all these rows, whether or not they are judged."""
    return band_limits(whole(calls.assign(outcome="correct"), None, sign < 0), groups)


def band_rows(tally: Tally, lows: Floats, highs: Floats) -> dict[str, Any]:
    """The bands table of a two-sided tally, for bands with these limits."""
    accuracy = uncertainty.in_bands(tally, lows)
    correct, n = accuracy.hits, accuracy.n
    ci_low, ci_high = accuracy.bounds()
    low, high = (lows, highs) if tally.sign > 0 else (0.0 - highs, 0.0 - lows)
    return {
        "band": np.arange(1, len(n) + 1),
        "low": low,
        "high": high,
        "n": n,
        "correct": correct,
        "accuracy": accuracy.value,
        "ci_low": ci_low,
        "ci_high": ci_high,
        "overall": np.full(len(n), divide(correct.sum(), n.sum())),
    }


def bands(
    calls: Calls,
    *,
    groups: int = 10,
    by: By = None,
    cluster: str | None = None,
    include_spurious: bool = False,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """How often is the detector right in each band of confidence, from least sure to surest?

    At most `groups` bands hold about equally many calls; equal confidences share a band.

    >>> outcomes = ["wrong", "correct", "correct", "correct"]
    >>> calls = pd.DataFrame({"confidence": [0.2, 0.4, 0.9, 0.9], "outcome": outcomes})
    >>> bands(calls, groups=2).round(2)
       band  low  high  n  correct  accuracy  ci_low  ci_high  overall
    0     1  0.2   0.4  2        1       0.5    0.01     0.99     0.75
    1     2  0.9   0.9  2        2       1.0    0.16     1.00     0.75
    """

    def rows(tally: Tally) -> dict[str, Any]:
        tally = tally.two_sided(include_spurious)
        return band_rows(tally, *band_limits(tally, groups))

    return analysed(rows, calls, by, cluster, lower_is_surer)


class Shape(NamedTuple):
    """The verdict on the bands, with the clearest rise and fall as pairs of 0-based bands."""

    verdict: str
    rise: tuple[int, int] | None = None
    fall: tuple[int, int] | None = None


def shape(tally: Tally, lows: Floats) -> Shape:
    """Test every pair of bands of a two-sided tally both ways, correcting for their number."""
    if len(lows) < 2:
        return Shape("inconclusive")
    level = intervals.ALPHA / (len(lows) * (len(lows) - 1))
    found = uncertainty.in_bands(tally, lows)
    accuracy, (hits, size) = found.value, found.effective(level)
    first, second = np.triu_indices(len(lows), 1)

    def clearest(lower: Ints, higher: Ints) -> tuple[int, int] | None:
        p = intervals.p_lower(hits[lower], size[lower], hits[higher], size[higher])
        gaps = np.where(p <= level, accuracy[higher] - accuracy[lower], 0.0)
        best = int(np.argmax(gaps))
        return (int(first[best]), int(second[best])) if gaps[best] > 0 else None

    rise, fall = clearest(first, second), clearest(second, first)
    if rise or fall:
        return Shape("non-monotone" if rise and fall else "rises" if rise else "falls", rise, fall)
    low, high = found.bounds()
    reach = np.hypot((high - accuracy)[:, None], accuracy - low)
    widest = accuracy[:, None] - accuracy + reach
    np.fill_diagonal(widest, 0.0)
    return Shape("flat" if np.all(widest <= FLAT) else "inconclusive")


def distribution(
    calls: Calls, *, bins: int = 30, by: By = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """Where do the confidences of each outcome lie?

    Bins from `low` to `high`, with `n` calls, which are `share` of their `outcome`. They are
    equally wide, unless most confidences crowd at an end of the scale; then they narrow there.
    Infinite confidences have a bin of their own.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        edges = np.empty(0)
        if tally.n > tally.infinite:
            ranks = np.linspace(tally.infinite, tally.n - 1, 201).round()
            scale = spread(tally.confidence(tally.at(ranks)))
            pad = max(abs(scale.most), 1.0) / 50 * np.array([-1, 1])
            edges = scale.edges(bins) if scale.most > scale.least else scale.most + pad
            edges = np.sort(tally.confidence(edges))
        apart = [-np.inf] if tally.infinite else []
        lows, highs = np.append(apart, edges[:-1]), np.append(apart, edges[1:])
        present = np.flatnonzero(tally.counts)
        n = tally.between(lows)[present]
        low, high = np.sort([tally.confidence(lows), tally.confidence(highs)], axis=0)
        return {
            "outcome": np.repeat(np.array(OUTCOMES)[present], len(low)),
            "low": np.tile(low, len(present)),
            "high": np.tile(high, len(present)),
            "n": n.ravel(),
            "share": (n / tally.counts[present, None]).ravel(),
        }

    return analysed(rows, calls, by, None, lower_is_surer)


def largest_tie(tally: Tally) -> dict[str, Any]:
    """The confidence that most calls share, and whether it is the surest; no row without calls."""
    if not tally.n:
        return {name: [] for name in ("confidence", "n", "share", "correct", "surest")}

    def largest(scores: Floats, under: Ints) -> tuple[int, float, int]:
        sizes = np.diff(under.sum(axis=0))
        at = len(sizes) - 1 - int(np.argmax(sizes[::-1]))
        return sizes[at], scores[at], under[0, at + 1] - under[0, at]

    n, score, correct = max(tally.scan(largest))
    return {
        "confidence": [tally.confidence(score)],
        "n": [n],
        "share": [n / tally.n],
        "correct": [correct],
        "surest": [bool(tally.under(score, "right").sum() == tally.n)],
    }
