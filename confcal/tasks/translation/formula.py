"""BLEU from n-gram counts, for each sentence or for their sum. Orders run down the first axis."""

from typing import Any

import numpy as np

from confcal.core.arrays import Floats, divide

SMOOTHINGS = ("exp", "floor", "add-k", "none")


def brevity_penalty(predicted: Any, true: Any) -> Any:
    """exp(1 − true/predicted) for output that is too short, 0 for none, null if none was due."""
    penalty = np.exp(np.minimum(0, 1 - divide(true, predicted)))
    return np.where((predicted == 0) & (true > 0), 0.0, penalty)[()]


def smoothed(matches: Any, totals: Any, smoothing: str) -> tuple[Floats, Floats]:
    """The counts as sacreBLEU adjusts them, so that one matchless order need not zero the score."""
    if smoothing == "add-k":
        added = np.array([[0.0], [1], [1], [1]])
        return matches + added, totals + added
    matchless = matches == 0
    stand_in = {"floor": 0.1, "none": 0.0}.get(smoothing)
    if stand_in is None:
        return np.where(matchless, np.exp2(-np.cumsum(matchless, axis=0)), matches), totals
    return np.where(matchless, stand_in, matches), totals


def bleu(matches: Any, totals: Any, true: Any, smoothing: str) -> Floats:
    """BLEU from 0 to 100 for each column of counts, over the orders that it has."""
    top, bottom = smoothed(matches, totals, smoothing)
    present = bottom > 0
    product = np.where(present, divide(top, bottom), 1.0).prod(axis=0)
    mean = np.where(matches[0] > 0, product ** (1 / np.maximum(1, present.sum(axis=0))), 0.0)
    return 100 * brevity_penalty(totals[0], true) * mean
