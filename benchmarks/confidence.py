"""The confidence tables beside rapidstats, polars-ds and scikit-learn."""

from collections.abc import Iterator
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


def _three_tables(frame: pd.DataFrame, label: str, *, tied: bool) -> Iterator[Race]:
    correct, confidence = frame["correct"].to_numpy(), frame["confidence"].to_numpy()
    theirs = pl.from_pandas(frame)

    def ours() -> tuple[float, float]:
        calls = cc.calls(frame)
        cc.bands(calls)
        return cc.discrimination(calls)["auroc"][0], cc.gate_sweep(calls)["precision"].mean()

    def tallied() -> tuple[float, float]:
        tally = cc.tally(cc.calls(frame))
        cc.bands(tally)
        return cc.discrimination(tally)["auroc"][0], cc.gate_sweep(tally)["precision"].mean()

    def scikit() -> tuple[float, float]:
        calibration_curve(correct, confidence, n_bins=10, strategy="quantile")
        precision = metrics.precision_recall_curve(correct, confidence)[0][:-1]
        return metrics.roc_auc_score(correct, confidence), precision.mean()

    def rapid() -> tuple[float, float]:
        sides = theirs["correct"], theirs["confidence"]
        sweep = rapidstats.metrics.confusion_matrix_at_thresholds(*sides, metrics=SWEPT)
        return rapidstats.metrics.roc_auc(*sides), sweep.filter(metric="precision")["value"].mean()

    job = "Discrimination, bands and sweep"
    yield Race(job, label, "rapidstats", ours, rapid, 2, 1e-6)
    if not tied:
        yield Race(f"Tally once, then {job.lower()}", label, "rapidstats", tallied, rapid, 3, 1e-6)
        yield Race(job, label, "scikit-learn", ours, scikit, 10, 1e-6)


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
    """Large runs, with distinct and with heavily tied confidences."""
    for tied in (False, True):
        frame, label = run(10_000_000, tied=tied), _label(10_000_000, tied)
        yield from _auroc(frame, label)
        yield from _three_tables(frame, label, tied=tied)
        yield _isotonic(run(1_000_000, tied=tied), _label(1_000_000, tied))
    yield _interval(run(100_000))
