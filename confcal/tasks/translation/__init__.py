"""Machine translation: corpus and sentence BLEU from 0 to 100, as sacreBLEU computes them.

Orders 1 to 4 weigh alike, case is kept, and texts are not normalised. Counts are clipped by the
most that any one reference has, and lengths are compared with the closest reference's.
"""

from confcal.tasks.task import Task
from confcal.tasks.translation.measures import METRICS, estimates
from confcal.tasks.translation.report import SECTIONS, WORDS, describe, examine, rule
from confcal.tasks.translation.scoring import ngrams, score

__all__ = ["TASK", "estimates", "metrics", "ngrams", "score"]


TASK = Task(
    "translation",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=rule,
    how_to_judge="Say which are right with --correct or --min-bleu.",
    item_figure="bleu",
    item_length="truth_length",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
