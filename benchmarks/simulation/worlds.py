"""Detectors whose true figures are known, by summing over a fine grid of their scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from confcal.confidence.tally import Tally
from confcal.confidence.tally.counting import count
from confcal.core.calls import judge


def rising(u):
    """The chance of being right at rank u: from 27% to 99%, and 80% on average."""
    return expit(6 * u - 1)


def level(accuracy):
    """A chance of being right that is the same at every rank."""
    return lambda u: np.full(len(u), accuracy)


def packs_of(rng, n, packs, spread):
    """Each call's pack. Pack sizes are lognormal, with this spread in their logarithm."""
    sizes = np.exp(spread * rng.standard_normal(packs))
    return np.searchsorted(np.cumsum(sizes) / sizes.sum(), (np.arange(n) + 0.5) / n)


def normals(rng, n, pack=None, shared=0.2):
    """Standard normals, with this share of their variance common to a pack."""
    own = rng.standard_normal(n)
    if pack is None:
        return own
    return np.sqrt(shared) * rng.standard_normal(pack.max() + 1)[pack] + np.sqrt(1 - shared) * own


class Truth:
    """A population's figures, from equally likely scores and the chance of being right at each."""

    def __init__(self, scores, chances):
        self.scores, places = np.unique(scores, return_inverse=True)
        right, wrong = (np.bincount(places, x) / len(scores) for x in (chances, 1 - chances))
        self._under = np.pad(np.cumsum([right, wrong], axis=1), ((0, 0), (1, 0)))
        self.accuracy = a = right.sum()
        self.auroc = right @ (np.cumsum(wrong) - wrong / 2) / (a * (1 - a))
        self.augrc = (1 - self.auroc) * a * (1 - a) + (1 - a) ** 2 / 2
        self.brier = right @ (1 - self.scores) ** 2 + wrong @ self.scores**2
        bins = np.digitize(scores, np.arange(1, 10) / 10, right=True)
        self.ece = np.abs(np.bincount(bins, chances - scores)).sum() / len(scores)

    def between(self, low, high=np.inf):
        """The share of calls from `low` to under `high`, and the share of those that are right."""
        start, stop = self.scores.searchsorted(low), self.scores.searchsorted(high)
        right, wrong = self._under[:, stop] - self._under[:, start]
        return right + wrong, right / (right + wrong)


GRID = (np.arange(100_000) + 0.5) / 100_000


@dataclass(frozen=True)
class World:
    """`n` calls with a uniform rank u, the confidence `score(u)`, right with `chance(u)`.

    Packs share a fifth of the variance in rank and in luck, which leaves the truth as it is.
    """

    n: int = 3000
    score: Callable = np.asarray
    chance: Callable = rising
    packs: int = 0
    spread: float = 0.0
    # The share of packs in which every call is wrong.
    ruined: float = 0.0

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.score(GRID), self.chance(GRID) * (1 - self.ruined))

    def draw(self, rng):
        """Each call's confidence, whether it is right, and its pack."""
        pack = packs_of(rng, self.n, self.packs, self.spread) if self.packs else None
        u = GRID[(ndtr(normals(rng, self.n, pack)) * (len(GRID) - 1e-6)).astype(int)]
        right = normals(rng, self.n, pack) < ndtri(self.chance(u))
        if self.ruined:
            right &= (rng.random(self.packs) >= self.ruined)[pack]
        return self.score(u), right, pack

    def tally(self, rng) -> Tally:
        return tallied(*self.draw(rng))


def tallied(confidence, right, pack=None) -> Tally:
    """A tally, which every analysis takes in place of calls, so that a run is sorted once."""
    return count(confidence, (~right).astype(np.int8), None, pack)


def framed(confidence, right, pack=None, **more) -> pd.DataFrame:
    """A calls table."""
    more |= {} if pack is None else {"pack": pack}
    return pd.DataFrame({"confidence": confidence, "outcome": judge(right), **more})


INDEPENDENT = {
    "Smooth": World(),
    "Tied (11 values)": World(score=lambda u: u.round(1)),
    "Narrow (0.62–0.71)": World(score=lambda u: 0.62 + 0.09 * u),
    "Saturated (60% at 1)": World(score=lambda u: np.minimum(1, u / 0.4)),
    "500 calls": World(500),
    "200 calls": World(200),
}
CLUSTERED = {
    "60 packs": World(packs=60),
    "10 packs": World(1000, packs=10),
    "40 unequal packs": World(2000, packs=40, spread=1.2),
}
FEW_ERRORS = World(150, lambda u: 0.99 + 0.01 * u, lambda u: expit(3 + 3 * u))
WORLDS = INDEPENDENT | {"30 calls": World(30), "150 calls, 2 errors": FEW_ERRORS} | CLUSTERED


def each_world(**changes) -> dict[str, World]:
    """The usual kinds of data, with something changed in all of them."""
    return {name: replace(world, **changes) for name, world in (INDEPENDENT | CLUSTERED).items()}
