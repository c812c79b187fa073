"""Does a fitted gate hold on new data, the choice of signals included?"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import confcal as cc
from benchmarks.simulation.study import RARE, Case, Promise, Study

FRESH = 30_000


@dataclass(frozen=True)
class World:
    """Simulated calls whose log-odds of being right are a sum of what these sizes weigh."""

    n: int = 3000
    target: float = 0.9
    base: float = 1.2
    confidence: float = 1.0
    second: float = 0.0
    noise: int = 0
    levels: int = 0
    level: float = 0.0
    clusters: int = 0
    # How many different confidences there are, if they tie.
    steps: int = 0
    each: bool = False
    goal: str = "min_precision"

    def draw(self, rng, offsets, n, clusters):
        """A run, and each call's chance of being right."""
        x, second = rng.normal(size=(2, n))
        x = np.floor(ndtr(x) * self.steps) - self.steps // 2 if self.steps else x
        run, odds = {"confidence": x}, self.base + self.confidence * x + self.second * second
        if self.second:
            run["second"] = np.where(rng.random(n) < 0.05, np.nan, np.exp(second))
        run |= {f"noise_{i}": rng.normal(size=n) for i in range(self.noise)}
        if self.levels:
            codes = rng.integers(self.levels, size=n)
            names = [f"level {i}" for i in range(self.levels)]
            run["kind"], odds = pd.Categorical.from_codes(codes, names), odds + offsets[codes]
        if clusters:
            homes, shifts = rng.integers(clusters, size=n), rng.normal(size=(2, clusters))
            # A cluster's calls share their luck, and a trait that says nothing of new clusters.
            run["group"], run["trait"], odds = (
                homes,
                shifts[1, homes],
                odds + 0.6 * shifts[0, homes],
            )
        return pd.DataFrame(run), expit(odds)


def trial(world, rng):
    """Fit a gate and a plain one to a run, and judge them on fresh calls."""
    offsets = world.level * rng.normal(size=world.levels)
    run, chance = world.draw(rng, offsets, world.n, world.clusters)
    fresh, chances = world.draw(rng, offsets, FRESH, world.clusters and FRESH)
    signals = [name for name in run if name not in ("confidence", "group")]
    run["correct"] = rng.random(world.n) < chance
    options = {"cluster": "group"} if world.clusters else {"independent": True}
    options |= {world.goal: world.target, "each": "kind" if world.each else None}

    if world.goal != "min_precision":
        options |= {"task": "binary", "truth": "correct"}

    def fate(signal):
        try:
            gate = cc.fit_gate(run, signal=signal, **options)
        except cc.InputError:
            return False, 0.0, False
        kept = gate.keep(fresh)
        parts = fresh["kind"].cat.codes[kept] if world.each else np.zeros(kept.sum())
        worst = pd.Series(chances[kept]).groupby(np.asarray(parts)).mean().min()
        recall, fpr = (each[kept].sum() / each.sum() for each in (chances, 1 - chances))
        shortfalls = {"min_precision": world.target - worst, "min_recall": world.target - recall}
        misses = shortfalls.get(world.goal, fpr - world.target) > 0
        # At a promised recall, the better gate is the one that removes more errors.
        return misses, 1 - fpr if world.goal == "min_recall" else recall, len(gate.signals) > 1

    (misses, keeps, combined), (_, plain, _) = fate(signals), fate([])
    return {
        "Misses": misses,
        "Combined": combined,
        "Keeps": keeps,
        "Plain keeps": plain,
        "Lead": keeps - plain,
    }


WORLDS = {
    "A second real signal": World(confidence=0.6, second=1.0),
    "A real signal among ten of noise": World(confidence=0.6, second=1.0, noise=10),
    "Ten columns of noise": World(noise=10),
    "Noise, and flat at 89.9%": World(base=2.186, confidence=0.0, noise=10),
    "60 clusters, a real signal": World(target=0.8, confidence=0.6, second=1.0, clusters=60),
    "60 clusters, noise": World(target=0.8, noise=3, clusters=60),
    "1,000 levels that matter": World(20_000, levels=1000, level=0.8),
    "1,000 levels of noise": World(20_000, levels=1000),
    "300 calls, a real signal": World(300, 0.8, 0.7, second=1.5),
    "300 calls, ten of noise": World(300, 0.8, noise=10),
    "Three confidences, four levels": World(levels=4, level=1.0, steps=3, confidence=0.7),
    "90% recall": World(1000, second=1.0, levels=20, level=0.7, goal="min_recall"),
    "10% false positives": World(1000, 0.1, second=1.0, levels=20, level=0.7, goal="max_fpr"),
    "Each of five levels": World(10_000, second=1.0, levels=5, level=0.5, each=True),
}
SIGNALS = Study(
    "Fitted gates",
    [Case(name, partial(trial, world), 120) for name, world in WORLDS.items()],
    {"Misses": RARE, "Lead": Promise(-0.02, 1.0)},
)
