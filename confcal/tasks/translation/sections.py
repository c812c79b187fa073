"""The translation task's part of the report."""

from confcal.core.labels import CI, COUNT, LIMITS, Column
from confcal.tasks.section import Section
from confcal.tasks.shared.relation_section import RELATION_CAPTION

_HISTOGRAM = {**LIMITS, "n": COUNT, "share": Column("Share", "percent")}
SECTIONS = (
    Section(
        "How much of the wording is in a reference?",
        "precisions",
        "Single words show choice of words, longer runs their order; BLEU averages the four. "
        f"{RELATION_CAPTION}",
        chart="precisions",
        columns={
            "order": Column("Order"),
            "matched": Column("Matched"),
            "predicted": Column("Predicted"),
            "precision": Column("Precision", "number", CI),
        },
    ),
    Section(
        "Are the translations the right length?",
        "length_ratios",
        "Translations left of the dashed line are shorter than their reference, and may leave "
        "something out. The last bar holds everything from about twice the length up.",
        chart="length_ratios",
        columns=_HISTOGRAM,
    ),
    Section(
        "How much do the translations vary?",
        "sentence_scores",
        "100 is a word-for-word match. One translation's score is rough, and the overall BLEU "
        "pools their counts, so it is not the average of these.",
        chart="sentence_scores",
        columns=_HISTOGRAM,
    ),
    Section(
        "How was BLEU computed?",
        "signature",
        "Compare two BLEU scores only if they share these settings and the same references.",
        terminal="Signature",
    ),
)
