"""Classification: labels compared as text, and scikit-learn's metrics with null where undefined."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from confcal.core.calls import clustered
from confcal.core.errors import listed, quoted
from confcal.core.labels import COUNT, GATE, PREDICTION, TRUTH, Column, Words
from confcal.core.memory import recall
from confcal.core.text import Finding, counted, from_to, isolated, measured, percent, plural
from confcal.tasks.classification import class_scores
from confcal.tasks.classification.class_scores import roc
from confcal.tasks.classification.classes import case_twins, condense
from confcal.tasks.classification.measures import METRICS, estimates, metrics
from confcal.tasks.classification.one_class_score import one_class_score
from confcal.tasks.classification.scoring import check_written_alike, judged, score
from confcal.tasks.classification.tables import (
    SHOWN_CLASSES,
    confusion,
    confusions,
    per_class,
)
from confcal.tasks.section import Section
from confcal.tasks.shared.tables import shortened
from confcal.tasks.task import Held, Scored, Task, share_right

__all__ = [
    "TASK",
    "confusion",
    "confusions",
    "estimates",
    "judged",
    "metrics",
    "per_class",
    "roc",
    "score",
]

WORDS = Words("item", "label", spurious="spurious label", empty="with no class")
_MOST_CLASSES, _MOST_PAIRS, _CURVES, _POINTS, _LABEL = 300, 15, 5, 250, 32
_NAMING = ("class", "truth", "prediction")
# The commonest class's score joins the headline if accuracy leads it by less than this.
_NEAR = 0.1

_PAIRS = {
    "truth": TRUTH,
    "prediction": PREDICTION,
    "n": COUNT,
    "share_of_true": Column("Share of true", "percent"),
    "share_of_predicted": Column("Share of predicted", "percent"),
}
SECTIONS = (
    Section(
        "Which classes get which answers?",
        "confusion",
        "Each row is a true class and each column an answer. Cells where the two match are right, "
        "all others are mistakes, and deeper colour means more. A dash is a share of nothing.",
        chart="confusion",
        columns=_PAIRS,
    ),
    Section(
        "Which classes are weakest?",
        "per_class",
        "Precision is how often an answer of that class is right; recall is how much of the class "
        "is found. Lines are 95% intervals.",
        chart="per_class",
        columns={
            "class": Column("Class"),
            "n": COUNT,
            "precision": Column("Precision", "percent", ("precision_low", "precision_high")),
            "recall": Column("Recall", "percent", ("recall_low", "recall_high")),
            "f1": Column("F1", "percent", ("f1_low", "f1_high")),
            "fpr": Column("FPR", "percent", ("fpr_low", "fpr_high")),
            "class_auroc": Column("Class AUROC", "percent"),
        },
        most_rows=_MOST_CLASSES,
    ),
    Section(
        "What is mistaken for what?",
        "confusions",
        "The commonest mistakes, each as a share of its true class and of its answer.",
        columns=_PAIRS,
    ),
    Section(
        "Does each class's score pick it out?",
        "class_roc",
        "Lowering the bar on a class's score finds more of that class and flags more of the "
        "others. The nearer the top left corner the better; the dashed line is chance.",
        chart="class_roc",
        layout="curve",
        columns={
            "class": Column("Class"),
            "threshold": GATE,
            "fpr": Column("FPR", "percent"),
            "tpr": Column("TPR", "percent"),
        },
    ),
)


def _note(headline: str, detail: str) -> Finding:
    return Finding("note", "note", headline, detail)


def review(held: Held) -> Scored:
    """The calls, and the most telling part of each table, with notes."""
    calls, cluster = held.calls, held.cluster
    if held.scanned:
        check_written_alike(calls)
    cells, (labelled, cluster) = condense(calls), clustered(calls, cluster)
    classes, pairs = per_class(labelled, cluster=cluster), confusions(cells)
    tables = {
        "confusion": confusion(cells, top=SHOWN_CLASSES).drop(columns="value"),
        "confusions": pairs.head(_MOST_PAIRS),
    }
    cuts = []
    if len(classes) > SHOWN_CLASSES:
        cuts.append(
            f"Of {len(classes):,} classes, the matrix shows the {SHOWN_CLASSES} in the commonest "
            f"confusions, and the chart of classes the {SHOWN_CLASSES} most surely weak."
        )
    if len(pairs) > _MOST_PAIRS:
        cuts.append(
            f"Of {len(pairs):,} kinds of confusion, the {_MOST_PAIRS} commonest are listed."
        )
    if "class_auroc" in classes:
        ranked = classes.dropna(subset="class_auroc").sort_values("class_auroc", kind="stable")
        labels = ranked["class"].head(_CURVES).tolist()
        tables["class_roc"] = class_scores.curves(calls, labels, _POINTS // max(1, len(labels)))
        if len(ranked) > _CURVES:
            cuts.append(f"ROC curves are drawn for the {_CURVES} classes with the lowest AUROC.")
    notes = [*_cautions(calls, classes), *one_class_score(held.sample)]
    if cuts:
        headline = "The class tables show their most telling part."
        notes.append(Finding("note", "cut", headline, " ".join(cuts)))
    # Here every class can be looked up by its whole name, the most surely weak first.
    every = classes.sort_values(["f1_high", "f1"], kind="stable", ignore_index=True)
    tables = shortened(tables, _NAMING, _LABEL) | {"per_class": every}
    return Scored(calls, WORDS, tables, tuple(notes))


def _cautions(calls: pd.DataFrame, classes: pd.DataFrame) -> Iterator[Finding]:
    judged = classes[classes["f1"].notna()]
    scored = class_scores.scored_classes(calls)
    if scored and len(classes) and judged.empty:
        yield _note(
            "A score alone names no class.",
            "No cut-off is assumed, so nothing is judged and only the score's ranking is "
            "measured. Give --task binary to choose one, or add a --prediction column.",
        )
    for rate, why in (("precision", "never predicted"), ("recall", "never the true class")):
        if len(names := judged["class"][judged[rate].isna()]):
            yield _note(
                f"Mean {rate} skips {counted(len(names), 'class')}.",
                f"It is undefined for a class that is {why}: {listed(names, 5)}. "
                "Macro F1 counts such a class as 0.",
            )
    if len(scored) > 1 and len(names := classes["class"][classes["class_auroc"].isna()]):
        yield _note(
            f"Class AUROC skips {counted(len(names), 'class')}.",
            f"It needs a score column, and truths in the class and outside it: {listed(names, 5)}.",
        )
    positive = recall(calls, "positive")
    if positive is not None and len(judged) and not judged["class"].eq(positive).any():
        yield _note(
            f"The positive class {quoted(positive)} never occurs.",
            "Its precision, recall and F1 are undefined.",
        )
    if alike := [name for twins in case_twins(judged["class"]) for name in twins]:
        yield _note(
            "Some labels differ only in case.",
            f"{listed(alike, 6)} count as different classes; --ignore-case would join them.",
        )


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many labels are right, the commonest mistake, and what no skill would score."""
    accuracy, area, item = metrics["accuracy"], metrics.get("class_auroc"), scored.words.item
    if not accuracy.n and area is not None and area.n:
        chance = measured(area.value, area.ci_low, area.ci_high)
        return Finding(
            "answers",
            "measured",
            f"One {item} of the class outscores one outside it {chance} of the time.",
            "A coin would manage 50%. The run has scores but no answers, so it has no accuracy.",
        )
    more = []
    if (positive := recall(scored.calls, "positive")) is not None:
        for name, sentence in (
            ("recall", "Of the {2} that are {0}, {1} are found."),
            ("precision", "Of those labelled {0}, {1} really are."),
        ):
            if (row := metrics[name]).n:
                share = measured(row.value, row.ci_low, row.ci_high)
                more.append(sentence.format(quoted(positive), share, plural(item)))
    elif len(pairs := scored.tables["confusions"]):
        truth, answer, n = pairs.iloc[0][["truth", "prediction", "n"]]
        lead = (
            "One of the commonest mistakes"
            if pairs["n"].eq(n).sum() > 1
            else "The commonest mistake"
        )
        more.append(f"{lead} is {quoted(truth)} taken for {quoted(answer)} ({counted(n, item)}).")
    found = share_right(accuracy, scored.words, " ".join(more))
    return _beside_commonest(found, accuracy, scored.tables["per_class"]) if accuracy.n else found


def _beside_commonest(found: Finding, accuracy: Any, classes: pd.DataFrame) -> Finding:
    """The finding, with what it would score to give the commonest class every time."""
    commonest = classes.iloc[classes["n"].argmax()]
    baseline, label = commonest["n"] / accuracy.n, isolated(quoted(commonest["class"]))
    ours, theirs = from_to(accuracy.value, baseline, "percent")
    if accuracy.value - baseline < _NEAR:
        headline = f"{ours} {found.headline.partition(' ')[2][:-1]}"
        return found._replace(headline=f"{headline}; always giving {label} would get {theirs}.")
    detail = f"Always giving the commonest class, {label}, would get {percent(baseline)}."
    return found._replace(detail=f"{found.detail} {detail}")


TASK = Task(
    "classification",
    score,
    METRICS,
    estimator=estimates,
    review=review,
    kept=("truth", "prediction"),
    finding=describe,
    batch=judged,
    words=WORDS,
    sections=SECTIONS,
    categories={"label": str},
)
