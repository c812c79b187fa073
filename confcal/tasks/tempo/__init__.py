"""Tempo in beats per minute: right within a share of the truth, with octave errors told apart."""

from confcal.tasks.task import Task
from confcal.tasks.tempo.report import SECTIONS, WORDS, describe, examine, rule
from confcal.tasks.tempo.scoring import METRICS, against_truth, estimates, relations, score

__all__ = ["TASK", "against_truth", "estimates", "metrics", "relations", "score"]


TASK = Task(
    "tempo",
    score,
    METRICS,
    annotation="tempo",
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=rule,
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
