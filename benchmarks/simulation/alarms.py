"""How often is a trend or a weak slice reported where there is none, and found where there is?"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.simulation.study import RARE, Case, Study
from benchmarks.simulation.worlds import World, each_world, framed, level, packs_of
from confcal.confidence.bands import band_limits, shape
from confcal.confidence.discrimination import auroc
from confcal.confidence.slices import p_values
from confcal.confidence.tally.tables import split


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


def _slices(world, how_many, spread, crossed, rng):
    """Slices are runs of calls, and so of whole packs, unless they are `crossed` with the packs."""
    confidence, right, pack = world.draw(rng)
    part = packs_of(rng, world.n, how_many, spread)
    part = rng.permutation(part) if crossed else part
    # In one slice of middling size, the confidence says nothing.
    sizes = np.bincount(part)
    weak = np.argsort(sizes)[len(sizes) * 3 // 4]
    useless = confidence.copy()
    useless[part == weak] = rng.permutation(confidence[part == weak])

    def flagged(scores):
        tallies = split(framed(scores, right, part=part), "part", pack, 1.0).tallies
        p = p_values(tallies, [auroc(each) for each in tallies], 0.5)
        return np.flatnonzero(sizes)[(p <= 0.05).any(axis=0)].tolist()

    # The weak slice only lowers the rest, so it needs a run of its own. Few runs measure power.
    power = {"Weak slice found": weak in flagged(useless)} if rng.random() < 0.25 else {}
    return {"Alarm": bool(flagged(confidence)), **power}


SLICES = Study(
    "Slices",
    [
        Case(name, partial(_slices, *design), runs)
        for name, runs, *design in (
            ("20 slices of 200", 150, World(4000), 20, 0, False),
            ("20 unequal slices", 150, World(4000), 20, 1.5, False),
            ("20 slices of 20 packs", 150, World(8000, packs=400), 20, 0, False),
            ("20 slices across 60 packs", 150, World(4000, packs=60), 20, 0, True),
            ("500 slices of 200", 30, World(100_000), 500, 0, False),
            ("500 unequal slices", 30, World(50_000), 500, 2.0, False),
            ("500 unequal slices, packs of 10", 30, World(100_000, packs=10_000), 500, 2.0, False),
        )
    ],
    {"Alarm": RARE},
)
