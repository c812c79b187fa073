"""Speech recognition and OCR: word and character error rates, and confidences on words.

Texts are put in NFC and their whitespace is collapsed; case and punctuation are kept unless
asked. Edits are unit-cost Levenshtein, aligned by RapidFuzz as in jiwer. NCE follows NIST's sclite.
"""

from confcal.tasks.task import Task
from confcal.tasks.transcription.measures import METRICS, estimates
from confcal.tasks.transcription.report import SECTIONS, WORDS, describe, examine, rule
from confcal.tasks.transcription.scoring import alignment, cer, edit_distance, score, wer, words

__all__ = [
    "TASK",
    "alignment",
    "cer",
    "edit_distance",
    "estimates",
    "metrics",
    "score",
    "wer",
    "words",
]


TASK = Task(
    "transcription",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=rule,
    item_figure="wer",
    item_length="truth_words",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
