"""Musical key: right means the same tonic and mode, and near misses earn MIREX's part credit."""

from confcal.tasks.key.report import SECTIONS, WORDS, describe, examine
from confcal.tasks.key.scoring import METRICS, estimates, relations, score
from confcal.tasks.task import Task

__all__ = ["TASK", "estimates", "metrics", "relations", "score"]


TASK = Task(
    "key",
    score,
    METRICS,
    title="musical key",
    annotation="key",
    estimator=estimates,
    examiner=examine,
    finding=describe,
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
