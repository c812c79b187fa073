"""The report's words, as they are said of a positive class."""

TERMS = {
    "right answer": "positive",
    "wrong answer": "negative",
    "spurious answer": "negative",
    "bad answer": "negative",
    "wrong or spurious": "negative",
    "spurious one": "negative",
    "correct": "positive",
    "right": "positive",
    "wrong": "negative",
    "spurious": "negative",
    "answer": "item",
    "accuracy": "share of positives",
    "confidence": "score",
    "% confidence": "% confidence",
    "gate": "cut-off",
    "ungated": "with no cut-off",
    "kept": "flagged",
    "shown answer": "flagged item",
    "the top right": "the top right",
}
