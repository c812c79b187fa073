"""Transcription's metrics, from each item's counts of edits."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.calls import UNJUDGED, outcome_codes
from confcal.core.estimates import Estimate, Scale, ratio, total
from confcal.core.labels import Metric

# sclite's clamp, without which one sure mistake would make NCE infinite.
_CLAMP = 1e-7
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

    def rate(errors: Any, size: Ints, scale: Scale = "rate") -> Estimate:
        return ratio(calls, errors, size, scale=scale, counted=known)

    return {
        "wer": rate(sum(edits.values()), true),
        "cer": rate(distance, length),
        "substitutions": rate(edits["substitutions"], true, "part"),
        "deletions": rate(edits["deletions"], true, "part"),
        "insertions": rate(edits["insertions"], true),
        "edit_distance": ratio(calls, distance, scale="positive", counted=known),
        "normalised_edit_distance": ratio(
            calls, divide(distance, length), scale="rate", counted=length > 0
        ),
        "nce": _nce(calls),
    }


def nce_counts(confidences: Floats, right: Bools, item: Ints, items: int) -> dict[str, Any]:
    """What NCE needs of each item. Its loss is null if a confidence is no probability."""
    given = ~np.isnan(confidences)
    values, right, item = confidences[given], right[given], item[given]
    clamped = np.where((values < 0) | (values > 1), np.nan, values.clip(_CLAMP, 1 - _CLAMP))
    bits = -np.log2(np.where(right, clamped, 1 - clamped))
    return {
        "nce_right": np.bincount(item[right], minlength=items),
        "nce_wrong": np.bincount(item[~right], minlength=items),
        "nce_loss": np.bincount(item, bits, items).astype(float),
    }


def _nce(calls: pd.DataFrame) -> Estimate:
    """Normalised cross entropy, pooled; null unless there are right and wrong answers."""
    right, wrong, loss = (calls[f"nce_{name}"].to_numpy() for name in ("right", "wrong", "loss"))
    hits, misses = total(calls, right), total(calls, wrong)
    counted = right + wrong > 0
    if "count" in calls:
        counted &= calls["count"].to_numpy() > 0
    if not hits or not misses:
        return Estimate(np.nan, np.zeros(len(calls)), counted, "real")
    # The share correct minimises this entropy, so its own movement adds nothing to the influence.
    entropy = -right * np.log2(hits / (hits + misses)) - wrong * np.log2(misses / (hits + misses))
    left = ratio(calls, loss, entropy, scale="real", counted=counted)
    return left.through(1 - left.value, -1)
