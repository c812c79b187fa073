"""Fitting a gate, beside the same kind of model out of fold through scikit-learn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, SplineTransformer

from benchmarks.harness import Race
from confcal.analysis.gates.fitting import fitted

NUMBERS, LEVELS = ["confidence", "a", "b", "c", "d"], 100


def run(n: int) -> pd.DataFrame:
    """Simulated calls with four more numbers, two of them noise, and a category."""
    rng = np.random.default_rng(n)
    numbers, codes = rng.normal(size=(n, len(NUMBERS))), rng.integers(LEVELS, size=n)
    odds = 1 + numbers @ [1, 0.5, 0.3, 0, 0] + rng.normal(0, 0.5, LEVELS)[codes]
    kind = pd.Categorical.from_codes(codes, [f"kind {i}" for i in range(LEVELS)])
    frame = pd.DataFrame(numbers, columns=NUMBERS)
    return frame.assign(kind=kind, correct=rng.random(n) < expit(odds))


def _race(n: int) -> Race:
    frame = run(n)

    def ours() -> float:
        # This also ranks each signal, and chooses and words the gate; the peer only scores.
        result = fitted(frame, signal=[*NUMBERS[1:], "kind"], min_precision=0.9).result
        return result["signals"]["auroc"].iloc[-1]

    def theirs() -> float:
        knots = np.array([[-5.3, -1.2, -0.6, 0, 0.6, 1.2, 5.3]] * len(NUMBERS)).T
        line = SplineTransformer(degree=1, knots=knots, include_bias=False)
        numbers = make_pipeline(QuantileTransformer(output_distribution="normal"), line)
        columns = make_column_transformer((numbers, NUMBERS), (OneHotEncoder(), ["kind"]))
        model = make_pipeline(columns, LogisticRegression())
        scores = cross_val_predict(model, frame, frame["correct"], method="decision_function")
        return roc_auc_score(frame["correct"], scores)

    data = f"{n:,} calls, five signals"
    return Race("Fit a gate", data, "scikit-learn", ours, theirs, tolerance=0.003)


def races() -> Iterator[Race]:
    """The rows of the benchmark table."""
    yield from map(_race, (100_000, 1_000_000))
