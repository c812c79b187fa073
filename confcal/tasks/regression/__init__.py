"""Regression and forecasting: the size of the errors, and right within a stated tolerance."""

from confcal.tasks.regression.measures import METRICS, estimates
from confcal.tasks.regression.report import SECTIONS, WORDS, describe, examine, rule
from confcal.tasks.regression.scoring import score
from confcal.tasks.regression.tables import against_truth, residuals
from confcal.tasks.task import Task

__all__ = ["TASK", "against_truth", "estimates", "metrics", "residuals", "score"]


TASK = Task(
    "regression",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=rule,
    how_to_judge="Say how close is close enough with --tolerance.",
    item_figure="absolute_error",
    error_size="absolute_error",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
