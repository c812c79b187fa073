"""A binary score's AUROC, average precision and cut-off against scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

import confcal as cc
from benchmarks.harness import Race

RECALL = 0.9


def _ours(truths: np.ndarray, scores: np.ndarray) -> list[float]:
    """This also gives AUROC's interval and the promised cut-off, which the peer does not."""
    calls = cc.binary.score(truths, scores)
    return [
        cc.discrimination(calls)["auroc"][0],
        cc.binary.metrics(calls, intervals=False)["value"][0],
        cc.choose_gate(calls, min_recall=RECALL)["just_threshold"][0],
    ]


def _theirs(truths: np.ndarray, scores: np.ndarray) -> list[float]:
    _, recall, thresholds = precision_recall_curve(truths, scores)
    return [
        roc_auc_score(truths, scores),
        average_precision_score(truths, scores),
        thresholds[recall[:-1] >= RECALL][-1],
    ]


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for prevalence in (0.01, 0.5):
        truths = (rng.random(1_000_000) < prevalence).astype(int)
        run = truths, rng.normal(size=len(truths)) + 2 * truths
        yield Race(
            "Binary AUROC, average precision and cut-off",
            f"{len(truths):,} items, {prevalence:.0%} positive",
            "scikit-learn",
            partial(_ours, *run),
            partial(_theirs, *run),
            target=5,
        )
