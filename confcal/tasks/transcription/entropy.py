"""Normalised cross entropy, as NIST's sclite gives it: counted by item, then pooled."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.estimates import Estimate, ratio, total

# sclite's clamp, without which one sure mistake would make NCE infinite.
_CLAMP = 1e-7


def counts(confidences: Floats, right: Bools, item: Ints, items: int) -> dict[str, Any]:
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


def nce(calls: pd.DataFrame) -> Estimate:
    """NCE from the items' `counts`; null unless there are right and wrong answers."""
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
