"""The confidence tables beside rapidstats, polars-ds and scikit-learn."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import rapidstats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import confcal as cc
from benchmarks.harness import Race

# What our sweep gives, by rapidstats' names. Its default is 27 metrics, which takes far longer.
SWEPT = ["tp", "fp", "precision", "tpr", "tnr", "ppr"]


def run(n: int, *, tied: bool = False) -> pd.DataFrame:
    """Ready-judged calls from an overconfident detector; tied ones are rounded to two decimals."""
    rng = np.random.default_rng(n)
    confidence = rng.beta(4, 1.6, n)
    correct = rng.random(n) < confidence**1.3
    return pd.DataFrame(
        {"confidence": confidence.round(2) if tied else confidence, "correct": correct}
    )


def _label(n: int, tied: bool) -> str:
    return f"{n:,} calls, {'tied' if tied else 'distinct'}"


def _auroc(frame: pd.DataFrame, label: str) -> Iterator[Race]:
    theirs = pl.from_pandas(frame)

    def ours() -> float:
        return cc.discrimination(cc.calls(frame))["auroc"][0]

    peers = {
        "rapidstats": lambda: rapidstats.metrics.roc_auc(theirs["correct"], theirs["confidence"]),
        "polars-ds": lambda: theirs.select(polars_ds.query_roc_auc("correct", "confidence")).item(),
    }
    for peer, work in peers.items():
        yield Race("AUROC", label, peer, ours, work, tolerance=1e-6)


def _three_tables(frame: pd.DataFrame, label: str, targets: dict[str, float]) -> Iterator[Race]:
    correct, confidence = frame["correct"].to_numpy(), frame["confidence"].to_numpy()
    theirs = pl.from_pandas(frame)

    def ours() -> tuple[float, float]:
        calls = cc.calls(frame)
        cc.bands(calls)
        return cc.discrimination(calls)["auroc"][0], cc.gate_sweep(calls)["precision"].mean()

    def scikit() -> tuple[float, float]:
        calibration_curve(correct, confidence, n_bins=10, strategy="quantile")
        precision = metrics.precision_recall_curve(correct, confidence)[0][:-1]
        return metrics.roc_auc_score(correct, confidence), precision.mean()

    def rapid() -> tuple[float, float]:
        sides = theirs["correct"], theirs["confidence"]
        sweep = rapidstats.metrics.confusion_matrix_at_thresholds(*sides, metrics=SWEPT)
        return rapidstats.metrics.roc_auc(*sides), sweep.filter(metric="precision")["value"].mean()

    for peer, target in targets.items():
        work = rapid if peer == "rapidstats" else scikit
        yield Race("Discrimination, bands and sweep", label, peer, ours, work, target, 1e-6)


def _interval(frame: pd.DataFrame) -> Race:
    def ours() -> Any:
        return cc.discrimination(cc.calls(frame))[["ci_low", "ci_high"]].to_numpy()[0]

    def theirs() -> Any:
        bootstrap = rapidstats.Bootstrap(iterations=1000, seed=0)
        return bootstrap.roc_auc(frame["correct"].to_numpy(), frame["confidence"].to_numpy())[::2]

    label = _label(len(frame), False)
    return Race("AUROC's interval", label, "rapidstats, 1,000 resamples", ours, theirs, 100, 2e-3)


def _isotonic(frame: pd.DataFrame, label: str) -> Race:
    probes = np.linspace(0.2, 0.99, 50)

    def theirs() -> Any:
        fit = IsotonicRegression(out_of_bounds="clip").fit(frame["confidence"], frame["correct"])
        return fit.predict(probes)

    def ours() -> Any:
        return cc.recalibrate(cc.calls(frame), folds=0).apply(probes)

    return Race("Isotonic calibration", label, "scikit-learn", ours, theirs)


def races() -> Iterator[Race]:
    """Small, medium and large runs, with distinct and with heavily tied confidences."""
    for tied in (False, True):
        for n in (1_000_000, 10_000_000):
            yield from _auroc(run(n, tied=tied), _label(n, tied))
        yield from _three_tables(run(3000, tied=tied), _label(3000, tied), {"scikit-learn": 2})
        large = {"rapidstats": 2, "scikit-learn": 10}
        yield from _three_tables(run(10_000_000, tied=tied), _label(10_000_000, tied), large)
        yield _isotonic(run(1_000_000, tied=tied), _label(1_000_000, tied))
    yield _interval(run(100_000))
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        real = pd.read_csv(Path(folder, "classifier-top1", "gluon_senet154.csv"))
        real = real.assign(correct=real["true_label"] == real["pred_label"])
        peers = {"rapidstats": 2.0, "scikit-learn": 2.0}
        yield from _three_tables(real[["confidence", "correct"]], "ImageNet, 50,000 calls", peers)
