"""Classification: labels compared as text, and scikit-learn's metrics with null where undefined."""

from confcal.tasks.classification.class_scores import roc
from confcal.tasks.classification.measures import METRICS, estimates, metrics
from confcal.tasks.classification.report import SECTIONS, WORDS, describe, examine
from confcal.tasks.classification.scoring import judged, score
from confcal.tasks.classification.tables import confusion, confusions, per_class
from confcal.tasks.task import Task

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


TASK = Task(
    "classification",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    batch=judged,
    words=WORDS,
    sections=SECTIONS,
)
