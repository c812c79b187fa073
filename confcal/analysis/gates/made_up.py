"""Made-up rows with a gate's decisions on them, for testing a port."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.gates import reading
from confcal.analysis.gates.saved import Gate

TRIED, EACH_WAY = 400, 4
UNSEEN = "an unseen level"


def rows(gate: Gate) -> list[dict[str, Any]]:
    """The rows nearest to the threshold on each side, then blank, unseen and far-out values."""
    rng, known = np.random.default_rng(0), _values(gate)
    tried = [{name: x[rng.integers(len(x))] for name, x in known.items()} for _ in range(TRIED)]
    # Rows of one score, such as two major keys of one strength, would test the same thing.
    tried = list(dict(zip(_scores(gate, tried), tried, strict=True)).values())
    scores = _scores(gate, tried)
    nearest, kept = np.argsort(np.abs(scores - gate.cut), kind="stable"), gate.passes(scores)
    found = [tried[i] for side in (kept, ~kept) for i in nearest[side[nearest]][:EACH_WAY]]
    for name, values in known.items():
        by_level = isinstance(values[0], str)
        odd = [UNSEEN] if by_level else [np.floor(min(values)) - 1, np.ceil(max(values)) + 1]
        # The gate is asked only where there is an answer, and in its task's own terms.
        if not (by_level and name == gate.reading.get("prediction")):
            found += [found[0] | {name: value} for value in (None, *odd)]
    if gate.reading.get("logprob"):
        found = [row for row in found if (row[gate.reading["confidence"]] or 0) <= 0]
    decisions = gate.passes(_scores(gate, found)).tolist()
    return [{"row": row, "keep": keep} for row, keep in zip(found, decisions, strict=True)]


def _values(gate: Gate) -> dict[str, list[Any]]:
    """Values worth trying in each column, all taken from the gate's own tables."""
    bars = [*gate.each["thresholds"].values()] if gate.each else [gate.cut]
    near = [x for bar in bars if np.isfinite(bar) for x in (bar, *_short([bar - 1e-3, bar + 1e-3]))]
    known: dict[str, list[Any]] = {}
    for signal in gate.signals:
        knots = np.array(signal.get("x", ()))
        between = _short(knots[1:] / 2 + knots[:-1] / 2)
        levels = [*signal.get("levels", ())] or [UNSEEN]
        known[signal["column"]] = levels if "levels" in signal else between or near or [0.0]
    return known | ({gate.each["column"]: [*gate.each["thresholds"]]} if gate.each else {})


def _short(values: Any) -> list[float]:
    return [float(f"{x:.12g}") for x in values]


def _scores(gate: Gate, made: list[dict[str, Any]]) -> Any:
    table = pd.DataFrame(made)
    # Made-up values are no cells of a run, so none of them stands for a blank.
    plain = replace(gate, reading=gate.reading | {"missing": ()})
    answer = gate.reading.get("prediction")
    answers = reading.levels(table[answer]) if answer in table else None
    return plain.scores(table[gate.reading["confidence"]].to_numpy(float), answers, table)
