"""The transcription task's part of the report."""

from confcal.core.labels import CI, COUNT, PREDICTION, TRUTH, Column
from confcal.tasks.section import Section
from confcal.tasks.shared.relation_section import RELATION_CAPTION

SECTIONS = (
    Section(
        "What kinds of error are made?",
        "breakdown",
        f"The bars add up to the word error rate. {RELATION_CAPTION}",
        chart="breakdown",
        columns={
            "error": Column("Error"),
            "n": COUNT,
            "truth_words": Column("Truth words"),
            "rate": Column("Rate", "percent", CI),
        },
    ),
    Section(
        "Which words are confused most?",
        "substitutions",
        "Each row is a true word, then what was written in its place. If pairs differ only in "
        "case or punctuation, try --ignore-case or --strip-punctuation.",
        chart="substitutions",
        columns={"truth": TRUTH, "prediction": PREDICTION, "n": COUNT},
        shows_items=True,
    ),
    Section(
        "Which transcripts have the most errors?",
        "alignment",
        "Predicted words are lined up with the true ones, worst transcript first. A long "
        "transcript shows only its worst stretch.",
        shows_items=True,
        layout="alignment",
    ),
)
