"""Who spoke when: the diarization error rate, its parts, and a verdict on each predicted turn.

Times are seconds. As in NIST's md-eval, the collar reaches to each side of a reference boundary,
and speakers are mapped inside the UEM before collars and overlap are cut.
"""

from confcal.tasks.diarization.report import SECTIONS, WORDS, describe, examine
from confcal.tasks.diarization.scoring import (
    METRICS,
    estimates,
    mapping,
    recordings,
    score,
    timeline,
    turns,
)
from confcal.tasks.task import Task

__all__ = ["TASK", "estimates", "mapping", "metrics", "recordings", "score", "timeline", "turns"]


TASK = Task(
    "diarization",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    takes_reference=True,
    item_figure="der",
    item_length="total",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
