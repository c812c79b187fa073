"""The gate's slider: what each stop keeps and removes, for the page's script to show."""

from typing import Any

import numpy as np

from confcal.analysis.result import Analysis
from confcal.charts.marks import INFINITIES
from confcal.core.columns import rows_of
from confcal.core.text import exact, measured, percent, plural
from confcal.reporting.parts import part

# Each outcome's name, and what to call those of it that pass the gate and those that do not.
_KINDS = {
    "correct": ("Right {}", "kept", "lost"),
    "wrong": ("Wrong {}", "kept", "removed"),
    "spurious": ("Spurious {}", "kept", "removed"),
}
_CLASSES = {
    "correct": ("Positives", "true positives", "false negatives"),
    "spurious": ("Negatives", "false positives", "true negatives"),
}


def slider(result: Analysis, threshold: float | None) -> None:
    """A threshold to drag, with the counts that each position keeps and removes."""
    curve, answers = result["gate_curve"], plural(result.words.answer)
    if curve.empty:
        return
    binary = "false_positives" in curve
    stops = [_stop(row, binary) for row in rows_of(curve)]
    start = int(np.argmax(curve["threshold"] == threshold))
    # The loosest gate keeps everything, so its counts are the totals.
    kinds = [
        (name, label.format(answers), stops[0][f"{name}_kept"], *fates)
        for name, (label, *fates) in (_CLASSES if binary else _KINDS).items()
        if stops[0][f"{name}_kept"]
    ]
    rule = "at most" if result.settings.lower_is_surer else "at least"
    scale = "the saved gate's score" if result.settings.gate else "confidence"
    dials = {"gate": f"Keep if {scale} is {rule}"}
    if binary:
        dials |= {"precision": "Precision", "recall": "Recall", "fpr": "False positive rate"}
    else:
        dials["precision"] = f"Shown {answers} that are right"
        dials["coverage"] = f"Share of {answers} shown"
    say = result.words.say
    data = {"fields": list(stops[0]), "stops": [list(stop.values()) for stop in stops]}
    part("slider", data, stops[start], start, kinds, {x: say(dials[x]) for x in dials}, say)


def _stop(row: Any, binary: bool) -> dict[str, Any]:
    shares = {"coverage": percent(row.coverage)}
    if binary:
        # A false positive rate may be tiny, and then its second digit matters.
        shares = {"recall": percent(row.recall, 1), "fpr": percent(row.fpr, 1 + (row.fpr < 0.01))}
    return {
        "threshold": INFINITIES.get(row.threshold, row.threshold),
        "gate": exact(row.rounded),
        "precision": measured(row.precision, row.precision_ci_low, row.precision_ci_high),
        **shares,
        "correct_kept": row.kept_exact,
        "wrong_kept": row.kept_true - row.kept_exact,
        "spurious_kept": row.kept_spurious,
        "correct_removed": row.lost_correct,
        "wrong_removed": row.removed_wrong,
        "spurious_removed": row.removed_spurious,
    }
