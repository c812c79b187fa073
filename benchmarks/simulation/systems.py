"""How often is one of many equally good systems called behind the leader?"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.simulation.study import RARE, Case, Study
from benchmarks.simulation.worlds import normals, packs_of
from confcal import tasks
from confcal.comparison.figures import GatedRun
from confcal.comparison.standings import standings


def _verdicts(luck, truth):
    return {"correct": luck < ndtri(0.8)}


def _forecasts(luck, truth):
    return {"truth": 0.0, "prediction": np.exp(luck)}


def _scores(luck, truth):
    return {"truth": truth, "score": luck + 1.5 * truth}


def _trial(task, answers, systems, n, packs, unequal, rng):
    """Each system has half its luck from the item and half of its own, and both vary by pack."""
    task, pack = tasks.load(task), packs_of(rng, n, packs, unequal) if packs else None
    shared, truth, runs = normals(rng, n, pack), rng.random(n) < 0.2, {}
    for name in range(systems):
        luck = (shared + normals(rng, n, pack)) / np.sqrt(2)
        calls = task.calls(pd.DataFrame(answers(luck, truth) | {"pack": pack}))
        runs[str(name)] = GatedRun(task, calls, None, "pack" if packs else None, None, 1.0)
    return {"Any behind": (standings(runs, next(iter(task.metrics)))["verdict"] == "behind").any()}


_DESIGNS = {"500 items": (500, 0, 0), "40 packs": (1000, 40, 0), "12 unequal packs": (600, 12, 1.2)}
_METRICS = (
    ("Accuracy", "judged", _verdicts, (2, 5, 25)),
    ("MAE", "regression", _forecasts, (10,)),
    ("Average precision", "binary", _scores, (10,)),
)
LEADERS = Study(
    "Runs in which any of several equal systems is called behind",
    [
        Case(f"{metric}, {k} systems, {name}", partial(_trial, task, answers, k, *design), 400)
        for metric, task, answers, counts in _METRICS
        for k in counts
        for name, design in _DESIGNS.items()
    ],
    {"Any behind": RARE},
)
