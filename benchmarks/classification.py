"""Classification metrics and class AUROC against scikit-learn."""

from collections.abc import Iterator
from functools import partial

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
    for n, classes in ((1_000_000, 10), (1_000_000, 1_000)):
        true = rng.integers(classes, size=n)
        given = np.where(rng.random(n) < 0.8, true, rng.integers(classes, size=n))
        names = np.array([f"class {number}" for number in range(classes)], dtype=object)
        run = pd.DataFrame({"truth": names[true], "prediction": names[given]})
        data = f"{n:,} text labels, {classes:,} classes"
        yield _race(data, run, true, given)
    yield _race(data, run, true, given, intervals=True)
    true = rng.integers(10, size=300_000)
    scores = np.exp(rng.normal(size=(len(true), 10)) + 2 * np.eye(10)[true])
    scores /= scores.sum(axis=1, keepdims=True)
    run = pd.DataFrame(scores).add_prefix("p_").assign(truth=true)
    yield Race(
        "Class AUROC with all metrics",
        f"{len(true):,} items, 10 score columns",
        "scikit-learn, AUROC alone",
        ours("classification", ["class_auroc"], run, class_scores="p_"),
        partial(roc_auc_score, true, scores, multi_class="ovr"),
    )
