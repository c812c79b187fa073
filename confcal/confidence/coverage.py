"""What a gate keeps, which is all that can be measured without labels."""

from typing import Any

import numpy as np

from confcal.confidence.tally import Tally, uncertainty
from confcal.core.arrays import Floats
from confcal.core.calls import OUTCOMES, UNJUDGED


def answers(tally: Tally) -> Tally:
    """The judged calls or, where there are none, the unjudged ones in the first outcome's place."""
    if tally.n or not tally.ungated:
        return tally
    unjudged, aside = tally.ungated[-1], np.zeros(len(OUTCOMES), dtype=np.int64)
    aside[UNJUDGED] = tally.outcomes.sum() - unjudged.n
    return Tally((unjudged, *tally.by_outcome[1:]), aside, tally.sign)


def coverage(tally: Tally, scores: Floats) -> dict[str, Any]:
    """The share of the answers with a confidence that a gate at each ascending score keeps."""
    [rate] = uncertainty.at_gates(tally, scores, [uncertainty.coverage])
    low, high = rate.bounds()
    return {
        "threshold": tally.confidence(scores),
        "n": np.full(len(scores), tally.n),
        "kept": rate.hits,
        "coverage": rate.value,
        "ci_low": low,
        "ci_high": high,
    }
