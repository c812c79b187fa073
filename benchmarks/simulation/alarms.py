"""How often is a trend or a weak slice reported where there is none, and found where there is?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.simulation.study import RARE, Case, Study
from benchmarks.simulation.worlds import each_world, level, normals, packs_of, rising
from confcal.confidence.bands import band_limits, shape
from confcal.confidence.slices import examined
from confcal.confidence.tally.tables import split
from confcal.core.calls import CORRECT, OUTCOME, SILENT, SPURIOUS, WRONG


def _shape(world, rng):
    def verdict(chance):
        tally = replace(world, chance=chance).tally(rng)
        return shape(tally, band_limits(tally, 10)[0]).verdict

    trends = ("rises", "falls", "non-monotone")
    return {
        "Flat at 70%: alarm": verdict(level(0.7)) in trends,
        "Flat at 97%: alarm": verdict(level(0.97)) in trends,
        "Rise found": verdict(world.chance) == "rises",
        "U found": verdict(lambda u: 0.55 + 1.4 * (u - 0.5) ** 2) == "non-monotone",
    }


SHAPE = Study(
    "The shape of ten bands",
    [Case(name, partial(_shape, world), 250) for name, world in each_world().items()],
    dict.fromkeys(["Flat at 70%: alarm", "Flat at 97%: alarm"], RARE),
)


@dataclass(frozen=True)
class Slices:
    """Slices that are all alike in truth. A fifth of the items have no true answer."""

    n: int
    slices: int
    packs: int = 0
    # The spread in the logarithm of the slices' sizes, and of the packs'.
    spread: float = 0.0
    # Of each pack, the slices that its items fall in: 1 nests the packs in the slices.
    across: int = 1
    # The share of the variance that a pack's items have in common: in the first slice, and others.
    shared: tuple[float, float] = (0.2, 0.2)
    ruined: float = 0.0
    # It scales the chance of an error.
    errors: float = 1.0

    def draw(self, rng):
        """Each item's slice, pack, confidence and outcome."""
        units = self.packs or self.n
        pack = packs_of(rng, self.n, units, self.spread) if self.packs else np.arange(units)
        block = packs_of(rng, units, self.slices // self.across, self.spread)[pack]
        part = block * self.across + rng.integers(self.across, size=self.n)
        shared = np.where(part == 0, *self.shared)
        u, luck, empty, quiet = (ndtr(normals(rng, self.n, pack, shared)) for _ in range(4))
        wrong = (luck < self.errors * (1 - rising(u))) | (rng.random(units) < self.ruined)[pack]
        empty = empty < 0.2 * self.errors
        outcome = np.select(
            [empty & (quiet < 0.2), empty, wrong], [SILENT, SPURIOUS, WRONG], CORRECT
        )
        confidence = np.select([outcome == SILENT, empty], [np.nan, u * u], u)
        return part, pack if self.packs else None, confidence, outcome


def _slices(design, rng):
    part, pack, confidence, outcome = design.draw(rng)

    def tested(scores, codes):
        outcomes = pd.Categorical.from_codes(codes, dtype=OUTCOME)
        calls = pd.DataFrame({"confidence": scores, "outcome": outcomes, "part": part})
        table, differences = examined(split(calls, "part", pack, 1.0), 0.5, False)
        named = table["part"][~table["verdict"].isin(["not shown", "too few"])]
        return (differences["p_value"] <= 0.05).any(), named.tolist()

    found = {"Alarm": tested(confidence, outcome)[0]}
    # A fault needs a run of its own. Few runs measure power.
    if rng.random() < 0.1:
        sizes = np.bincount(part)
        weak = np.argsort(sizes)[len(sizes) * 3 // 4]
        useless, rows = confidence.copy(), (part == weak) & (outcome != SILENT)
        useless[rows] = rng.permutation(confidence[rows])
        found["Weak slice named"] = weak in tested(useless, outcome)[1]
        spoilt = (part % 2 == 0) & (outcome == CORRECT) & (rng.random(design.n) < 0.15)
        found["Difference found"] = tested(confidence, np.where(spoilt, WRONG, outcome))[0]
    return found


SLICES = Study(
    "Slices",
    [
        Case(name, partial(_slices, design), runs)
        for name, runs, design in (
            ("2 slices of 5,000", 600, Slices(10_000, 2)),
            ("20 slices of 200", 300, Slices(4000, 20)),
            ("20 unequal slices", 300, Slices(4000, 20, spread=1.5)),
            ("7 slices of 8 packs", 400, Slices(2000, 7, 56)),
            ("3 slices of 3 packs", 400, Slices(1800, 3, 9)),
            ("3 slices of 100 packs", 400, Slices(6000, 3, 300)),
            ("7 unequal slices of unequal packs", 400, Slices(3000, 7, 80, 1.2)),
            (
                "7 slices of 5 packs, far less steady in one",
                400,
                Slices(4000, 7, 35, shared=(0.7, 0)),
            ),
            ("7 slices of 15 such packs", 400, Slices(4000, 7, 105, shared=(0.7, 0))),
            ("7 slices, 1 pack in 10 all wrong", 400, Slices(2000, 7, 56, ruined=0.1)),
            ("10 slices across 60 packs", 200, Slices(4000, 10, 60, across=10)),
            (
                "2 groups of 10 slices that share packs",
                200,
                Slices(8000, 20, 30, 0, 10, (0.6, 0.6)),
            ),
            ("300 slices of 10, few errors", 60, Slices(3000, 300, errors=0.15)),
            ("300 unequal slices", 60, Slices(30_000, 300, spread=2.0)),
            ("100 slices of 3 packs", 60, Slices(6000, 100, 300)),
        )
    ],
    {"Alarm": RARE},
)
