"""Is a grouping that nobody named found, and an unfair sample of labels, but only where real?"""

from functools import cache, partial

import numpy as np
import pandas as pd

import confcal as cc
from benchmarks.simulation import gates
from benchmarks.simulation.study import COVERS, RARE, Case, Promise, Study, covers, named
from benchmarks.simulation.worlds import FEW_ERRORS, World, framed, level, normals, packs_of
from confcal import tasks
from confcal.analysis import clusters
from confcal.confidence import fair_sample, gate_choice
from confcal.confidence.tally.tables import whole
from confcal.core.calls import judge
from confcal.core.estimates import metrics_table
from confcal.core.memory import recall

VERY_RARE = Promise(0.0, 0.01)


def _decoys(rng, n):
    """Columns that look like groupings in every way, and are nothing of the kind."""
    return {
        "user_id": rng.integers(0, max(6, n // 3), n),
        "speaker": packs_of(rng, n, 12, 1.2),
        "folder": packs_of(rng, n, max(25, n // 10), 1.0),
        "tag": rng.integers(0, 30, n).astype(str),
    }


def _found(calls, task, names):
    grouping = clusters.find(calls, task, clusters.candidates(calls[names], []), [], None)
    return grouping.name if grouping and grouping.found else None


def _judged(world, rng):
    confidence, right, pack = world.draw(rng)
    return framed(confidence, right), pack, "accuracy", world.truth.accuracy


def _errors(packs, rng):
    """Lognormal errors with no tolerance, so that nothing is right or wrong."""
    pack = packs_of(rng, 2000, packs, 0.0) if packs else None
    run = pd.DataFrame({"truth": 0.0, "prediction": np.exp(normals(rng, 2000, pack))})
    return cc.regression.score(run), pack, "mae", np.exp(0.5)


def _grouped(draw, name, rng):
    calls, pack, metric, truth = draw(rng)
    task = tasks.load(recall(calls, "task"))
    calls = calls.assign(**{name: pack})
    cluster = _found(calls, task, [name])
    found = {"Found": cluster is not None}
    for column, used in (("Covers", cluster), ("Ignored: covers", None)):
        bounds = named(metrics_table(calls, task.estimates, cluster=used))[metric]
        found[column] = covers(*bounds, truth)
    if isinstance(world := draw.args[0], World):
        threshold = gate_choice.certified(whole(calls, cluster), gates.TARGET, gates.RISK, 1.0)
        found["Gate misses"] = gates.fate(world, threshold)[0]
    return found


def _ungrouped(draw, rng):
    calls = draw(rng)[0]
    decoys, task = _decoys(rng, len(calls)), tasks.load(recall(calls, "task"))
    return {"False find": _found(calls.assign(**decoys), task, list(decoys)) is not None}


@cache
def _loops():
    return cc.key.score(
        cc.example("key"), truth="true_key", prediction="key", confidence="key_strength"
    )


def _resampled_loops(rng):
    """The bundled loops are the population, and a run is 60 of their packs drawn anew."""
    loops, task = _loops(), cc.key.TASK
    packs = list(loops.groupby("pack").indices.values())
    drawn = [packs[i] for i in rng.integers(0, len(packs), len(packs))]
    calls = loops.take(np.concatenate(drawn))
    calls["pack"] = np.arange(len(drawn)).repeat([len(rows) for rows in drawn])
    cluster = _found(calls, task, ["pack", "genre"])
    found, truth = {"Found": cluster == "pack"}, task.estimates(loops)["accuracy"].value
    for column, used in (("Covers", cluster), ("Ignored: covers", None)):
        found[column] = covers(*named(cc.key.metrics(calls, cluster=used))["accuracy"], truth)
    threshold = gate_choice.certified(whole(calls, cluster), 0.6, gates.RISK, 1.0)
    misses = threshold is not None and cc.price_gate(loops, threshold=threshold).precision[0] < 0.6
    return found | {"Gate misses": misses}


GROUPINGS = Study(
    "Groupings that nobody named",
    [Case("The bundled loops, resampled by pack", _resampled_loops, 600)]
    + [
        Case(f"{title}, as `{name}`", partial(_grouped, draw, name), 600, promised)
        for title, draw, name, promised in (
            ("60 packs", partial(_judged, World(packs=60)), "folder", True),
            ("20 packs", partial(_judged, World(1000, packs=20)), "folder", True),
            ("10 packs", partial(_judged, World(1000, packs=10)), "pack", True),
            ("40 unequal packs", partial(_judged, World(2000, packs=40, spread=1.2)), "pack", True),
            ("600 packs of 5", partial(_judged, World(packs=600)), "folder", True),
            ("30 packs of 10", partial(_judged, World(300, packs=30)), "pack", True),
            ("30 packs of 10", partial(_judged, World(300, packs=30)), "folder", False),
            ("MAE, 40 packs", partial(_errors, 40), "folder", True),
        )
    ]
    + [
        Case(f"No grouping, {title}", partial(_ungrouped, draw), 1500)
        for title, draw in {
            "3,000 calls": partial(_judged, World()),
            "200 calls": partial(_judged, World(200)),
            "150 calls, 2 errors": partial(_judged, FEW_ERRORS),
            "99.5% right": partial(_judged, World(chance=level(0.995))),
            "lognormal errors": partial(_errors, 0),
        }.items()
    ],
    {"Covers": COVERS, "Gate misses": RARE, "False find": VERY_RARE},
)


def _labels(world, share, whole_packs, rng):
    confidence, right, pack = world.draw(rng)
    units = pack if whole_packs else np.arange(world.n)

    def alarm(known):
        calls = framed(confidence, right, pack).assign(outcome=judge(right, known=known))
        return fair_sample.gap(whole(calls, "pack" if world.packs else None)) is not None

    luck = rng.random(world.n)
    return {
        "At random: alarm": alarm(luck[units] < share),
        "The surer half only": alarm((luck < 2 * share) & (confidence > 0.5)),
        "The middle only": alarm(np.abs(confidence - 0.5) < share / 2),
        "Leaning": alarm(luck < share * (0.5 + confidence)),
    }


SAMPLES = Study(
    "Labels that are no fair sample",
    [
        Case(name, partial(_labels, *design), 600)
        for name, *design in (
            ("Half of 3,000", World(), 0.5, False),
            ("Half of 200", World(200), 0.5, False),
            ("30 of 3,000", World(), 0.01, False),
            ("Half of 3,000, tied", World(score=lambda u: u.round(1)), 0.5, False),
            ("Half of each of 60 packs", World(packs=60), 0.5, False),
            ("Half of 60 packs, whole", World(packs=60), 0.5, True),
            ("Half of 10 packs, whole", World(1000, packs=10), 0.5, True),
            ("Half of 40 unequal packs, whole", World(2000, packs=40, spread=1.2), 0.5, True),
        )
    ],
    {"At random: alarm": VERY_RARE},
)
