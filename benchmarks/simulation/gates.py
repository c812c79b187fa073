"""Does a chosen gate hold on new data, and how much does it keep?"""

import warnings
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.special import expit

import confcal as cc
from benchmarks.simulation.study import COVERS, RARE, Case, Promise, Study
from benchmarks.simulation.worlds import CLUSTERED, INDEPENDENT, World, level, rising, tallied
from confcal.confidence import gate_choice, gate_targets
from confcal.confidence.gate_sweep import ledger, spurious_weight
from confcal.confidence.tally.counting import count
from confcal.core.calls import SPURIOUS

TARGET, RISK = 0.9, 0.05
UNRELIABLE_TOP = {"Top 3% unreliable": World(chance=lambda u: np.where(u > 0.97, 0.6, rising(u)))}
# Every gate misses here, and by so little that the whole risk can be spent.
JUST_UNDER = level(TARGET - 1e-4)


def fate(world, threshold):
    """Whether this gate truly misses the target, and the share of new calls that it keeps."""
    if threshold is None:
        return False, 0.0
    kept, precision = world.truth.between(threshold)
    return precision < TARGET, kept


def _gate(world, rng):
    tally = world.tally(rng)
    misses, kept = fate(world, gate_choice.certified(tally, TARGET, RISK, 1.0))
    with patch.object(gate_targets, "FINER", 1):
        plain = fate(world, gate_choice.certified(tally, TARGET, RISK, 1.0))
    return {
        "Misses": misses,
        "Keeps": kept,
        "40 only: misses": plain[0],
        "40 only: keeps": plain[1],
    }


_HARD = UNRELIABLE_TOP | {
    "Flat at 89.99%": World(chance=JUST_UNDER),
    "Steep, 89.5% with no gate": World(chance=lambda u: expit(12 * u - 0.92)),
    "Slow slope, 94% to 84%": World(30_000, chance=lambda u: 0.84 + 0.1 * u),
    **{f"{name}, flat at 89.99%": replace(x, chance=JUST_UNDER) for name, x in CLUSTERED.items()},
}
GATES = Study(
    "Gates chosen for 90% precision",
    [
        Case(name, partial(_gate, world), 250 if world.packs or world.n > 3000 else 700)
        for name, world in (INDEPENDENT | CLUSTERED | _HARD).items()
    ],
    {"Misses": RARE},
)


def _few_clusters(world, rng):
    row = cc.choose_gate(world.tally(rng), min_precision=TARGET).iloc[0]
    promised, likely = row.status == "chosen", row.status == "likely"
    misses = (promised or likely) and fate(world, row.threshold)[0]
    return {
        "Promised": promised,
        "Misses": promised and misses,
        "Likely": likely,
        "Likely, and misses": likely and misses,
    }


def _ruined(packs, ruined, spread=0.0):
    """A run of few packs often holds no ruined one, and then nothing in it hints at them."""
    chance = level((TARGET - 0.001) / (1 - ruined))
    return World(50 * packs, chance=chance, packs=packs, spread=spread, ruined=ruined)


FEW_CLUSTERS = Study(
    "Gates on few clusters",
    [
        Case(name, partial(_few_clusters, world), 600)
        for name, world in {
            **{f"{n} packs, smooth": World(50 * n, packs=n) for n in (20, 40, 60, 200)},
            **{f"{n} packs, 8% all wrong": _ruined(n, 0.08) for n in (20, 30, 40, 60)},
            "30 packs, 10% all wrong": _ruined(30, 0.1),
            "60 packs, 5% all wrong": _ruined(60, 0.05),
            "100 packs, 3% all wrong": _ruined(100, 0.03),
            "60 unequal packs, 8% all wrong": _ruined(60, 0.08, 1.2),
        }.items()
    ],
    {"Misses": RARE},
)


def _against_mapie(world, rng):
    from mapie.risk_control import BinaryClassificationController

    confidence, right, _ = world.draw(rng)
    peer = BinaryClassificationController(
        lambda x: np.column_stack([1 - x, x]), "precision", TARGET, confidence_level=1 - RISK
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = fate(world, peer.calibrate(confidence, right.astype(int)).best_predict_param)
    ours = fate(world, gate_choice.certified(tallied(confidence, right), TARGET, RISK, 1.0))
    return {"Ours keeps": ours[1], "MAPIE keeps": theirs[1], "Lead": ours[1] - theirs[1]}


AGAINST_MAPIE = Study(
    "The same runs through MAPIE's default",
    [
        Case(name, partial(_against_mapie, world), 100 if world.n <= 3000 else 15)
        for name, world in (INDEPENDENT | UNRELIABLE_TOP | {"30,000 calls": World(30_000)}).items()
    ],
    {"Lead": Promise(-0.02, 1.0)},
)


def _repriced(world, tested, shipped, rng):
    """Items with no truth are all answered, with a confidence that is Beta(1, 2)."""
    confidence, right, _ = world.draw(rng)
    keyless = rng.random(world.n) < tested
    codes = np.where(keyless, SPURIOUS, ~right).astype(np.int8)
    tally = count(np.where(keyless, rng.beta(1, 2, world.n), confidence), codes)

    def precision(threshold):
        kept, accuracy = world.truth.between(threshold)
        kept *= 1 - shipped
        return kept * accuracy / (kept + shipped * (1 - threshold) ** 2)

    weight = spurious_weight(tally, shipped)
    # A target that can just be met, whatever the mix.
    target = precision(0.4)
    threshold = gate_choice.certified(tally, target, RISK, weight)
    gate = ledger(tally, np.array([0.4]), weight)
    return {
        "Misses": threshold is not None and precision(threshold) < target,
        "Finds a gate": threshold is not None,
        "Interval covers": gate["precision_ci_low"][0] <= target <= gate["precision_ci_high"][0],
    }


REPRICED = Study(
    "Gates re-priced for another share of items with no truth",
    [
        Case(f"{a:.0%} tested, {b:.0%} shipped", partial(_repriced, World(), a, b), 500)
        for a, b in ((0.5, 0.05), (0.3, 0.3), (0.1, 0.5), (0.01, 0.3))
    ],
    {"Misses": RARE, "Interval covers": COVERS},
)


def _labels(world, rng):
    first = world.draw(rng)
    row = cc.choose_gate(tallied(*first), min_precision=TARGET).iloc[0]
    found = {"Asks for labels": row.status == "needs_labels"}
    found["Says out of reach"] = row.status == "out_of_reach"
    for name, times in (("Gate after that many", 1), ("After twice as many", 2)):
        if row.labels_needed <= 100_000:
            more = int(row.labels_needed * times)
            packs = max(1, round(world.packs * more / world.n)) if world.packs else 0
            confidence, right, pack = replace(world, n=more, packs=packs).draw(rng)
            pack = np.append(first[2], pack + world.packs) if packs else None
            tally = tallied(np.append(first[0], confidence), np.append(first[1], right), pack)
            found[name] = gate_choice.certified(tally, TARGET, RISK, 1.0) is not None
    return found


LABELS = Study(
    "What follows the advice on more labels",
    [
        Case(name, partial(_labels, world), 150)
        for name, world in {
            "Smooth, 60 calls": World(60),
            "Smooth, 150 calls": World(150),
            "Smooth, 10 packs of 30": World(300, packs=10),
            "Flat at 93%, 300 calls": World(300, chance=level(0.93)),
            "From 70% to 96%, 500 calls": World(500, chance=lambda u: 0.7 + 0.26 * u),
            "Flat at 85%, 500 calls": World(500, chance=level(0.85)),
        }.items()
    ],
    {},
)
