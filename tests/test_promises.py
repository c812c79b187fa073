"""The simulation at a thirtieth of its runs.

A rate fails only where a method that just keeps its promise would do as badly less than once in
a thousand seeds. So few runs catch gross faults in one case, and smaller ones in the pooled cases.
"""

import pandas as pd
import pytest

from benchmarks.simulation import STUDIES
from benchmarks.simulation.study import COVERS, RARE, Case, Study

SHARE, CHANCE = 1 / 30, 0.001


@pytest.mark.parametrize("name", [name for name, study in STUDIES.items() if study.promises])
def test_the_promises_hold(name):
    if name == "mapie":
        pytest.importorskip("mapie")
    study = STUDIES[name]
    cases = [case for case in study.cases if case.promised]
    found = {case.name: case.measure(max(2, round(case.runs * SHARE))) for case in cases}
    found["pooled"] = pd.concat(found.values())
    broken = {
        (case, column): runs[column].mean()
        for case, runs in found.items()
        for column, promise in study.promises.items()
        if column in runs and promise.broken(runs[column], CHANCE)
    }
    assert set(study.promises) <= set(found["pooled"])
    assert not broken


def test_a_broken_promise_is_marked_and_noise_is_not():
    def trial(rng):
        draw = rng.random()
        return {"fine": draw < 0.05, "alarms": draw < 0.12, "covers": draw < 0.85}

    promises = {"fine": RARE, "alarms": RARE, "covers": COVERS}
    row = Study("", [Case("coin", trial, 500)], promises).table().splitlines()[-1]
    assert ["**" in cell for cell in row.split(" | ")[2:]] == [False, True, True]
