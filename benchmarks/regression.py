"""Regression metrics against scikit-learn. We compute ten metrics to the peer's four."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.harness import Race
from benchmarks.scoring import job, ours

PEERS = {
    "mae": metrics.mean_absolute_error,
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mape": metrics.mean_absolute_percentage_error,
}


def _theirs(run: pd.DataFrame) -> list[float]:
    return [metric(run["truth"], run["prediction"]) for metric in PEERS.values()]


def _their_mase(run: pd.DataFrame, history: pd.DataFrame) -> float:
    mae = metrics.mean_absolute_error
    pasts = {name: past.to_numpy() for name, past in history.groupby("series")["truth"]}
    return np.mean(
        [
            mae(part["truth"], part["prediction"]) / mae(pasts[name][24:], pasts[name][:-24])
            for name, part in run.groupby("series")
        ]
    )


def _mase(data: str, run: pd.DataFrame, history: pd.DataFrame) -> Race:
    own = ours("regression", ["mase"], run, history=history, season=24)
    return Race("MASE", data, "scikit-learn, per series", own, partial(_their_mase, run, history))


def _long(path: Path) -> pd.DataFrame:
    cells = pd.read_csv(path, index_col=0).stack().dropna()
    return pd.DataFrame({"series": cells.index.get_level_values(0), "truth": cells.to_numpy()})


def forecasts(n: int) -> pd.DataFrame:
    """Simulated positive amounts, predicted to within about a fifth."""
    rng = np.random.default_rng(n)
    true = rng.lognormal(3, 1, n)
    return pd.DataFrame({"truth": true, "prediction": true * rng.normal(1, 0.2, n)})


def races() -> Iterator[Race]:
    run = forecasts(1_000_000)
    for intervals in (False, True):
        own = ours("regression", list(PEERS), run, intervals=intervals)
        name = job("MAE, MSE, RMSE, MAPE", intervals)
        yield Race(name, f"{len(run):,} items", "scikit-learn", own, partial(_theirs, run))
    rng, names = np.random.default_rng(0), [f"series {number}" for number in range(500)]
    history, run = (
        pd.DataFrame({"series": np.repeat(names, n), "truth": rng.normal(50, 5, len(names) * n)})
        for n in (500, 50)
    )
    yield _mase(f"{len(names):,} series", run.assign(prediction=50.0), history)
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        history, run, forecast = (
            _long(Path(folder, "forecast-m4-hourly", f"{name}.csv"))
            for name in ("Hourly-train", "Hourly-test", "submission-sNaive")
        )
        yield _mase("M4 hourly, 414 series", run.assign(prediction=forecast["truth"]), history)
