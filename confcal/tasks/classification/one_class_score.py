"""A column given as the confidence that is plainly the score of one class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from confcal.core.calls import weights
from confcal.core.errors import quoted
from confcal.core.text import Finding, isolated
from confcal.tasks.classification.classes import coded

# The answers must be this unlikely to fall in order by luck, and all but this share be in order.
LUCK, STRAYS = 0.001, 0.01


def one_class_score(calls: pd.DataFrame) -> Iterator[Finding]:
    """A finding if one class is the answer where the confidence is high, and only there."""
    classes, _, given = coded(calls)
    scores, sizes = calls["confidence"].to_numpy(), weights(calls)
    rated = (given >= 0) & ~np.isnan(scores)
    if not rated.any():
        return
    given, scores = given[rated], scores[rated]
    top = given[scores.argmax()]
    high, low = scores[given == top], scores[given != top]
    n = np.bincount(given == top, None if sizes is None else sizes[rated], 2)
    if not len(low) or special.betaln(*(n + 1)) + np.log(n.sum() + 1) > np.log(LUCK):
        return
    # Where a class is answered because it is likeliest, a confidence in it is over a half.
    if scores.min() >= 0 and scores.max() <= 1 and np.mean(low < 0.5) <= 0.5:
        return
    if np.mean(low >= np.quantile(high, STRAYS, method="lower")) > STRAYS or np.ptp(low) == 0:
        return
    label = isolated(quoted(classes[top]))
    yield Finding(
        "confidence",
        "one class",
        f"The confidence is the score of one class, {label}.",
        "It is high where that is the answer and low elsewhere, so it does not say how sure an "
        f"answer is. To choose a cut-off on it, give --task binary --positive {label}, and name "
        "its column with --score.",
    )
