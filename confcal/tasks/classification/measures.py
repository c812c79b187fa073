"""Classification's metrics: accuracy, each rate's means over the classes, and class AUROC."""

import pandas as pd

from confcal.core import columns
from confcal.core.calls import usual_cluster
from confcal.core.columns import Table
from confcal.core.estimates import Estimate, accuracy, metrics_table, spurious_rate
from confcal.core.grouping import By, per_group
from confcal.core.labels import SPURIOUS_RATE, Metric
from confcal.core.memory import recall, remember
from confcal.tasks.classification.class_scores import mean_area, scored_classes
from confcal.tasks.classification.classes import condense, means, one_class, totals

_RATES = {
    "precision": Metric(
        "precision", "percent", "higher", "Answers of a class that are right", rests_on="claims"
    ),
    "recall": Metric("recall", "percent", "higher", "How much of a class is found"),
    "f1": Metric(
        "F1", "percent", "higher", "Precision and recall in one figure", rests_on="claims"
    ),
    "fpr": Metric(
        "false positive rate",
        "percent",
        "lower",
        "How often others get a class's label",
        rests_on="claims",
    ),
}
_VIEWS = {
    "": ("Positive-class", "for the positive class"),
    "macro_": ("Macro", "every class counting equally"),
    "weighted_": ("Weighted", "each class counting by its true size"),
    "micro_": ("Micro", "pooled over the classes"),
}
METRICS = {
    "accuracy": Metric(
        "Accuracy", "percent", "higher", "How often the true class is named.", average="share"
    ),
    **{
        prefix + name: rate._replace(
            label=f"{view} {rate.label}",
            meaning=f"{rate.meaning}, {how}.",
            # A mean over classes has no worst case, as one lost item may be all of its class.
            average="share" if prefix in ("", "micro_") and name != "f1" else None,
        )
        for prefix, (view, how) in _VIEWS.items()
        for name, rate in _RATES.items()
    },
    "class_auroc": Metric(
        "Class AUROC",
        "percent",
        "higher",
        "How often a class's score is higher for one of its own than for another's. "
        "The confidence's AUROC is a different figure, on right and wrong answers.",
        rests_on="values",
    ),
    "spurious_rate": SPURIOUS_RATE,
}


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Accuracy and the means over classes; `positive` adds its rates, and scores `class_auroc`."""
    counts = totals(calls, every_class=False)
    found = {"accuracy": accuracy(calls), "spurious_rate": spurious_rate(calls)}
    found |= means(counts)
    # These are accuracy by another name, so they share its exact interval.
    found["micro_recall"] = found["weighted_recall"] = found["accuracy"]
    if (positive := recall(calls, "positive")) is not None:
        found |= one_class(calls, counts, positive)
    if scored_classes(calls):
        found["class_auroc"] = mean_area(calls)
    return {name: found[name] for name in METRICS if name in found}


def metrics(
    calls: Table, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """How good are the labels? Each metric with its 95% interval.

    >>> from confcal.tasks.classification import score
    >>> run = pd.DataFrame({"truth": ["owl", "owl", "elk"], "prediction": ["owl"] * 3})
    >>> metrics(score(run))[["metric", "value"]].head(4)
                metric     value
    0         accuracy  0.666667
    1  macro_precision  0.666667
    2     macro_recall  0.500000
    3         macro_f1  0.400000
    """

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        # Condensing saves 0.1 s a million rows, but loses clusters and scores.
        if len(part) > 5_000 and not (cluster or usual_cluster(part) or scored_classes(part)):
            part = remember(condense(part), positive=recall(part, "positive"))
        return metrics_table(part, estimates, cluster=cluster, intervals=intervals)

    return per_group(columns.as_frame(calls), by, rows)
