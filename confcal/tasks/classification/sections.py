"""The classification task's part of the report."""

from confcal.core.labels import COUNT, PREDICTION, TRUTH, Column
from confcal.tasks.section import Section
from confcal.tasks.shared.relation_section import RELATION_CAPTION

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
        f"is found. {RELATION_CAPTION}",
        chart="per_class",
        columns={
            "class": Column("Class"),
            "n": COUNT,
            "precision": Column("Precision", "percent", ("precision_low", "precision_high")),
            "recall": Column("Recall", "percent", ("recall_low", "recall_high")),
            "f1": Column("F1", "percent", ("f1_low", "f1_high")),
            "fpr": Column("FPR", "percent", ("fpr_low", "fpr_high")),
            "class_auroc": Column("Class AUROC"),
        },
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
            "threshold": Column("Gate", "confidence"),
            "fpr": Column("FPR", "percent"),
            "tpr": Column("TPR", "percent"),
        },
    ),
)
