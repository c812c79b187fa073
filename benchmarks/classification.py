"""Classification metrics and class AUROC against scikit-learn."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import classification_report, roc_auc_score

from benchmarks.harness import Race
from benchmarks.scoring import job, ours

FIGURES = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]


def _theirs(true: np.ndarray, given: np.ndarray) -> list[float]:
    report = classification_report(true, given, output_dict=True, zero_division=np.nan)
    macro = report["macro avg"]
    return [report["accuracy"], macro["precision"], macro["recall"], macro["f1-score"]]


def _race(
    data: str, run: pd.DataFrame, true: np.ndarray, given: np.ndarray, intervals: bool = False
) -> Race:
    """Integer labels are scikit-learn's fastest input; text is what a user has."""
    own = ours("classification", FIGURES, run, intervals=intervals)
    name, theirs = job("Classification metrics", intervals), partial(_theirs, true, given)
    return Race(name, data, "scikit-learn, integer labels", own, theirs, target=10)


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for n, classes in ((3_000, 10), (100_000, 100), (1_000_000, 10), (1_000_000, 1_000)):
        true = rng.integers(classes, size=n)
        given = np.where(rng.random(n) < 0.8, true, rng.integers(classes, size=n))
        names = np.array([f"class {number}" for number in range(classes)], dtype=object)
        run = pd.DataFrame({"truth": names[true], "prediction": names[given]})
        data = f"{n:,} text labels, {classes:,} classes"
        yield _race(data, run, true, given)
    yield _race(data, run, true, given, intervals=True)
    for n in (3_000, 100_000):
        true = rng.integers(10, size=n)
        scores = np.exp(rng.normal(size=(n, 10)) + 2 * np.eye(10)[true])
        scores /= scores.sum(axis=1, keepdims=True)
        run = pd.DataFrame(scores).add_prefix("p_").assign(truth=true)
        yield Race(
            "Class AUROC with all metrics",
            f"{n:,} items, 10 score columns",
            "scikit-learn, AUROC alone",
            ours("classification", ["class_auroc"], run, class_scores="p_"),
            partial(roc_auc_score, true, scores, multi_class="ovr"),
        )
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        run = pd.read_csv(Path(folder, "classifier-top1", "gluon_senet154.csv"))
        run = run.rename(columns={"true_label": "truth", "pred_label": "prediction"})
        sides = run["truth"].to_numpy(), run["prediction"].to_numpy()
        yield _race("ImageNet, 50,000 labels", run, *sides)
