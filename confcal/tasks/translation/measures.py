"""BLEU from n-gram counts, for each sentence or for their sum. Orders run down the first axis."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Floats, divide
from confcal.core.estimates import Estimate, ratio, total
from confcal.core.labels import Metric
from confcal.core.memory import recall
from confcal.tasks.translation.ngram_counts import ORDERS

SMOOTHINGS = ("exp", "floor", "add-k", "none")
_RUNS = ("words", "pairs of words", "runs of three words", "runs of four words")
METRICS = {
    "bleu": Metric(
        "BLEU",
        "number",
        "higher",
        "Wording shared with the references, from 0 to 100.",
        average="mean",
        top=100,
    ),
    **{
        f"precision_{n}": Metric(
            f"{n}-gram precision",
            "number",
            "higher",
            f"Predicted {runs} in a reference, per 100.",
            average="mean",
            top=100,
            rests_on="claims",
        )
        for n, runs in zip(ORDERS, _RUNS, strict=True)
    },
    "brevity_penalty": Metric(
        "Brevity penalty",
        "number",
        "higher",
        "Scales BLEU down if the output is short; 1 if not.",
        top=1,
    ),
    "length_ratio": Metric("Length ratio", "number", None, "Predicted words per reference word."),
}


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Corpus BLEU and its parts, from the summed counts."""
    scored, true = calls["scored"].to_numpy(dtype=bool), calls["truth_length"].to_numpy()
    matches, totals = (
        [calls[f"{name}_{n}"].to_numpy() for n in ORDERS] for name in ("matches", "ngrams")
    )
    smoothing = recall(calls, "smoothing") or "exp"
    hits, sizes = (np.array([[total(calls, row)] for row in rows]) for rows in (matches, totals))
    length = ratio(calls, totals[0], true, scale="positive", counted=scored)
    due = total(calls, true)
    penalty = brevity_penalty(sizes[0, 0], due)
    # The influence of each item on the logarithms of the penalty, then of the whole score.
    brief = length.influence / length.value**2 if 0 < length.value < 1 else np.zeros(len(calls))
    value, moves = np.nan, brief
    if sizes[-1, 0] > 0 or sizes[0, 0] == 0:
        value = bleu(hits, sizes, due, smoothing)[0]
    if value > 0:
        top, bottom = smoothed(hits, sizes, smoothing)
        for order in range(len(ORDERS)):
            moves = moves + (matches[order] / top[order] - totals[order] / bottom[order]) / 4
    precisions = {
        f"precision_{n}": replace(
            ratio(calls, 100.0 * hit, size, scale="bounded", counted=size > 0), top=100.0
        )
        for n, hit, size in zip(ORDERS, matches, totals, strict=True)
    }
    return {
        "bleu": Estimate(value, value * moves, scored, "bounded", top=100.0),
        **precisions,
        "brevity_penalty": Estimate(penalty, penalty * brief, scored, "bounded"),
        "length_ratio": length,
    }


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
