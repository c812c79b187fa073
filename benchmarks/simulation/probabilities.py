"""What do calibration and recalibration report, where the truth is known?"""

from dataclasses import replace
from functools import partial

import numpy as np

import confcal as cc
from benchmarks.simulation.study import COVERS, RARE, Case, Study, covers
from benchmarks.simulation.worlds import FEW_ERRORS, World, each_world, rising, tallied

_CALIBRATED = {
    name: replace(world, score=rising)
    for name, world in each_world().items()
    if world.score is np.asarray
} | {
    "Narrow (0.62–0.71)": World(score=(narrow := lambda u: 0.62 + 0.09 * u), chance=narrow),
    "150 calls, 2 errors": replace(FEW_ERRORS, score=FEW_ERRORS.chance),
}


def _calibrated(world, rng):
    tally = world.tally(rng)
    rows = {row.metric: row for row in cc.calibration(tally).itertuples()}
    ece, floor, accuracy = rows["ece"], rows["ece_noise_floor"], rows["accuracy"]
    off = not accuracy.ci_low <= rows["mean_confidence"].value <= accuracy.ci_high
    above = ece.value > floor.ci_high + 1e-9
    found = {
        "ECE": ece.value,
        "Noise floor": floor.value,
        "ECE above the floor's range": above,
        "Mean outside accuracy's interval": off,
        "Either": off or above,
        "ECE interval holds 0": covers(ece.ci_low, ece.ci_high, 0.0),
    }
    if rng.random() < 0.25:
        curve = cc.reliability(tally, points=50)
        inside = curve["fitted"].between(curve["band_low"] - 1e-9, curve["band_high"] + 1e-9)
        found["Curve inside its band"] = inside.mean()
    return found


CALIBRATED = Study(
    "Perfectly calibrated detectors",
    [Case(name, partial(_calibrated, world), 300) for name, world in _CALIBRATED.items()],
    {"ECE above the floor's range": RARE, "ECE interval holds 0": COVERS},
)


def _out_of_fold(world, method, rng):
    fit = cc.recalibrate(world.tally(rng), method=method)
    confidence, right, _ = world.draw(rng)
    fresh = cc.calibration(tallied(fit(confidence), right)).set_index("metric")["value"]
    brier, ece = (row["after"] for row in fit.judged)
    return {
        "Brier, out of fold": brier,
        "Brier, fresh": fresh["brier"],
        "ECE, out of fold": ece,
        "ECE, fresh": fresh["ece"],
    }


OUT_OF_FOLD = Study(
    "Recalibration judged out of fold, and on a fresh run of the same size",
    [
        Case(f"{name}, {method}", partial(_out_of_fold, world, method), 100)
        for name, world, method in (
            ("200 calls", World(200), "logistic"),
            ("200 calls", World(200), "isotonic"),
            ("Smooth", World(), "isotonic"),
            ("Tied", World(score=lambda u: u.round(1)), "isotonic"),
            ("U shape", World(900, chance=lambda u: 0.3 + 1.7 * (u - 0.4) ** 2), "logistic"),
            ("60 packs", World(packs=60), "isotonic"),
        )
    ],
    {},
)
