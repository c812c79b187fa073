"""Transcription's metrics, from each item's counts of edits."""

from functools import partial
from typing import Any

import pandas as pd

from confcal.core.arrays import Ints, divide
from confcal.core.calls import UNJUDGED, outcome_codes
from confcal.core.estimates import Estimate, ratio
from confcal.core.labels import Metric
from confcal.tasks.transcription import entropy

_rate = partial(Metric, unit="percent", better="lower", average="mean")
METRICS = {
    "wer": _rate("Word error rate", meaning="Words changed, dropped or added, per true word."),
    "cer": _rate("Character error rate", meaning="The same, counted in characters."),
    "substitutions": _rate("Substitutions", meaning="Words changed, per true word."),
    "deletions": _rate("Deletions", meaning="Words dropped, per true word."),
    "insertions": _rate("Insertions", meaning="Words added, per true word."),
    "edit_distance": Metric(
        "Edit distance", "number", "lower", "Characters to correct in the average transcript."
    ),
    "normalised_edit_distance": _rate(
        "Normalised edit distance",
        meaning="The average transcript's character error rate, "
        "with short and long ones counting alike.",
    ),
    "nce": Metric(
        "Normalised cross entropy",
        "number",
        "higher",
        "What the confidences tell of being right: 1 is everything, 0 no more than the overall "
        "rate, less misleads. It needs confidences from 0 to 1 on both right and wrong answers.",
        rests_on="confidences",
        top=1,
    ),
}


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """The error rates, pooled over the items; the edit distances, averaged over them; and NCE."""
    known = outcome_codes(calls) != UNJUDGED
    true, length = calls["truth_words"].to_numpy(), calls["truth_characters"].to_numpy()
    edits = {name: calls[name].to_numpy() for name in ("substitutions", "deletions", "insertions")}
    distance = calls["edit_distance"].to_numpy()

    def rate(errors: Any, size: Ints) -> Estimate:
        return ratio(calls, errors, size, scale="rate", counted=known)

    return {
        "wer": rate(sum(edits.values()), true),
        "cer": rate(distance, length),
        **{name: rate(errors, true) for name, errors in edits.items()},
        "edit_distance": ratio(calls, distance, scale="positive", counted=known),
        "normalised_edit_distance": ratio(
            calls, divide(distance, length), scale="rate", counted=length > 0
        ),
        "nce": entropy.nce(calls),
    }
