"""Classification: labels compared as text, and scikit-learn's metrics with null where undefined."""

from functools import partial, wraps
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.blanks import MARKERS, Missing, refuse_markers, settled
from confcal.core.calls import assemble, judge
from confcal.core.errors import InputError, listed, quoted, suggestion
from confcal.core.estimates import Estimate, accuracy, metrics_table, spurious_rate
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id, id_names
from confcal.core.labels import SPURIOUS_RATE, Metric
from confcal.core.memory import recall
from confcal.tasks.classification.class_scores import (
    PREFIX,
    find,
    mean_area,
    of_answer,
    roc,
    scored_classes,
    top,
)
from confcal.tasks.classification.classes import (
    case_twins,
    coded,
    condense,
    means,
    one_class,
    read,
    read_both,
    totals,
    unite,
)
from confcal.tasks.classification.report import describe, exhibits
from confcal.tasks.classification.sections import SECTIONS
from confcal.tasks.classification.tables import confusion, confusions, per_class
from confcal.tasks.shared.truths import standing
from confcal.tasks.task import Scored, Task

__all__ = [
    "TASK",
    "confusion",
    "confusions",
    "estimates",
    "examine",
    "judged",
    "metrics",
    "per_class",
    "roc",
    "score",
]

_MARKED = MARKERS | set(map(str.casefold, MARKERS))
_RATES = {
    "precision": Metric(
        "precision", "percent", "higher", "Answers of a class that are right", rests_on="answers"
    ),
    "recall": Metric("recall", "percent", "higher", "How much of a class is found"),
    "f1": Metric(
        "F1", "percent", "higher", "Precision and recall in one figure", rests_on="answers"
    ),
    "fpr": Metric(
        "false positive rate",
        "percent",
        "lower",
        "How often others get a class's label",
        rests_on="answers",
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
        "number",
        "higher",
        "How often a class's score is higher for one of its own than for another's. "
        "The confidence's AUROC is a different figure, on right and wrong answers.",
        rests_on="values",
        top=1,
    ),
    "spurious_rate": SPURIOUS_RATE,
}


def judged(
    frame: Any,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    positive: Any = None,
    score: str | None = None,
    class_scores: str | None = None,
    ignore_case: bool = False,
    lower_is_surer: bool = False,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """`score` for one batch of a run: without the checks on labels that need the whole of it."""
    frame = columns.as_frame(frame)
    positive = None if positive is None else _label(positive, ignore_case)
    sources = {}
    if score is not None:
        if positive is None or class_scores is not None:
            raise InputError("--score needs --positive to name its class, and no --class-scores")
        sources = {positive: score}
    elif class_scores is not None:
        roles = [truth, prediction, has_truth or "has_truth", *id_names(id), count, "confidence"]
        sources = find(frame, class_scores, roles, ignore_case)
    # Markers are looked for below, among the distinct labels, which saves a pass over the rows.
    frame = settled(
        frame,
        missing,
        na_is_label=True,
        labels=[truth, prediction],
        others=[confidence or "confidence", *sources.values()],
        flags=[has_truth or "has_truth"],
        ignore_case=ignore_case,
    )
    truths = columns.find(frame, truth)
    # `columns.find` scans every column, which is slow for thousands of class scores.
    scores = {
        label: columns.confidences(columns.find(frame, name) if score else frame[name])
        for label, name in sources.items()
    }

    named = None if sources and prediction == "prediction" else prediction
    if (answers := columns.optional(frame, named, "prediction")) is not None:
        real, said = read_both(truths, answers, ignore_case)
    else:
        real = read(truths, ignore_case)
        # One class's score has no top class, and its scale gives no cut-off.
        said = top({} if score else scores, len(frame))
    for column, (names, _) in ((truths, real), (answers, said)):
        if column is not None and not na_is_label and not _MARKED.isdisjoint(names):
            refuse_markers(column)
    classes, (true, given, _) = unite(real, said, (list(scores), np.arange(0)))
    stated, classless = standing(
        frame,
        truths,
        blank=true < 0,
        none=np.zeros(len(frame), dtype=bool),
        has_truth=has_truth,
        blank_truth="unknown",
    )
    true[~stated] = -1
    known = False if answers is None and score is not None else stated | classless
    dtype = pd.CategoricalDtype(classes)
    own: dict[str, Any] = {
        "truth": pd.Categorical.from_codes(true, dtype=dtype, validate=False),
        "prediction": pd.Categorical.from_codes(given, dtype=dtype, validate=False),
        "outcome": judge(true == given, answered=given >= 0, has_truth=stated, known=known),
    }
    marks = columns.optional(frame, has_truth, "has_truth")
    if marks is not None:
        own["has_truth"] = ~classless
    if class_scores is not None:
        sure = columns.optional(frame, confidence, "confidence")
        if sure is None and lower_is_surer:
            raise InputError(
                "the confidence is the answer's class score, where higher is surer; leave out "
                "--lower-is-surer, or name a column of distances with --confidence"
            )
        if sure is None:
            own["confidence"] = of_answer(scores, classes, given)
        moved = [name for name in sources.values() if sure is None or name != sure.name]
        frame = frame.drop(columns=moved)
    own |= {PREFIX + label: values for label, values in scores.items()}
    return assemble(
        frame,
        own,
        task="classification",
        id=id,
        confidence=confidence,
        count=count,
        read={"truth": truths, "prediction": answers, "has_truth": marks},
        settings={"positive": positive},
    )


# This lends `score` the keywords of `judged`, for `help` and for the run settings.
@wraps(judged, assigned=())
def score(frame: Any, **options: Any) -> pd.DataFrame:
    """Did each item get its class? A blank truth is unjudged, and a blank prediction missed.

    `positive` names a class of interest and `score` its score column. `class_scores` is the
    prefix of a score column per class; with no prediction column the top class is the answer.
    Stops where the columns share no label, or write one in different cases.

    >>> run = pd.DataFrame({"truth": ["cat", "dog"], "p_cat": [0.9, 0.6], "p_dog": [0.1, 0.4]})
    >>> score(run, class_scores="p_")[["truth", "prediction", "confidence", "outcome"]]
      truth prediction  confidence  outcome
    0   cat        cat         0.9  correct
    1   dog        cat         0.6    wrong
    """
    calls = judged(frame, **options)
    _check_labels(calls)
    return calls


def _label(value: Any, ignore_case: bool) -> str:
    names, _ = read(pd.Series([str(value)]), ignore_case)
    if not names:
        raise InputError("--positive is blank; give the label of a class")
    return names[0]


def _check_labels(calls: pd.DataFrame) -> None:
    """Stop where labels are written in two ways, which would score right answers as wrong."""
    classes, *sides = coded(calls)
    names, used = classes.tolist(), np.zeros((2, len(classes) + 1), dtype=bool)
    for marks, side in zip(used, sides, strict=True):
        marks[side[:50_000]] = True
        # The start of a long run has usually shown every class already.
        if not marks[:-1].all():
            marks[side] = True
    true, given = (set(compress(names, marks)) for marks in used)
    scored = set(scored_classes(calls))
    # A lone score column is named by `positive`, so it is no evidence of a class.
    scored = scored if len(scored) > 1 else set()
    # Answers that are all among the score columns' classes are written as those are.
    own = set() if given <= scored else given
    for what, other in (("score columns", scored), ("predictions", own)):
        shared = len(true & other)
        alike = set(map(str.casefold, true - other)) & set(map(str.casefold, other - true))
        if true and other and (len(alike) > shared or not shared):
            problem = "line up only when case is ignored" if alike else "share no label"
            remedy = "add --ignore-case" if alike else "write both the same way"
            raise InputError(
                f"the truth ({listed(sorted(true), 3)}) and the {what} "
                f"({listed(sorted(other), 3)}) {problem}; {remedy}"
            )
    _refuse_stray_case(true, given | scored)
    positive, seen = recall(calls, "positive"), true | given | scored
    if positive is None or positive in seen:
        return
    # A run of one class may simply hold no positives.
    if len(seen) > 1 or positive.casefold() in map(str.casefold, seen):
        raise InputError(
            f"--positive {quoted(positive)} is not a class{suggestion(positive, seen)}; "
            f"the classes are {listed(sorted(seen), 10)}"
        )


def _refuse_stray_case(true: set[str], given: set[str]) -> None:
    """Stop where one side has `Cat` and the other only `cat`, unless case tells classes apart.

    It does where both sides use two cases of some label, and for single letters where the truth
    has both capital and small ones.
    """
    letters = {name.islower() for name in true if len(name) == 1 and name.isalpha()}
    if case_twins(true & given):
        return
    for twins in case_twins(true | given):
        meant = len(twins[0]) == 1 and len(letters) > 1
        if not meant and true.intersection(twins) and given.intersection(twins):
            raise InputError(
                f"the labels {listed(twins, 3)} differ only in case, and one side never uses one "
                "of them; add --ignore-case, or rename one if they are different classes"
            )


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Accuracy and the means over classes; `positive` adds its rates, and scores `class_auroc`."""
    return _estimates(calls, recall(calls, "positive"))


def _estimates(calls: pd.DataFrame, positive: str | None) -> dict[str, Estimate]:
    counts = totals(calls)
    found = {"accuracy": accuracy(calls), "spurious_rate": spurious_rate(calls)}
    found |= means(counts)
    # These are accuracy by another name, so they share its exact interval.
    found["micro_recall"] = found["weighted_recall"] = found["accuracy"]
    if positive is not None:
        found |= one_class(calls, counts, positive)
    if scored_classes(calls):
        found["class_auroc"] = mean_area(calls)
    return {name: found[name] for name in METRICS if name in found}


def metrics(
    calls: Any, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """How good are the labels? Each metric with its 95% interval.

    >>> run = pd.DataFrame({"truth": ["owl", "owl", "elk"], "prediction": ["owl"] * 3})
    >>> metrics(score(run))[["metric", "value"]].head(4)
                metric     value
    0         accuracy  0.666667
    1  macro_precision  0.666667
    2     macro_recall  0.500000
    3         macro_f1  0.400000
    """

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        # Condensing pays only on a long run, and would lose the clusters and the scores.
        alike = len(part) > 5_000 and cluster is None and not scored_classes(part)
        own = partial(_estimates, positive=recall(part, "positive"))
        return metrics_table(
            condense(part) if alike else part, own, cluster=cluster, intervals=intervals
        )

    return per_group(columns.as_frame(calls), by, rows)


def examine(frame: Any, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, the matrix, the weakest classes, the commonest confusions and the ROC curves."""
    return exhibits(score(frame, **options), cluster)


TASK = Task(
    "classification",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    batch=judged,
    sections=SECTIONS,
)
