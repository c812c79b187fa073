"""Small runs for tests to share."""

import numpy as np
import pandas as pd

from confcal.core.calls import OUTCOMES


def made(confidence, outcome):
    return pd.DataFrame({"confidence": np.array(confidence, dtype=float), "outcome": outcome})


def random_calls(seed, n, digits=2):
    """Every outcome, ties, and a few answers with no confidence."""
    rng = np.random.default_rng(seed)
    confidence = rng.random(n).round(digits)
    others = rng.choice(OUTCOMES[1:], n, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    outcome = np.where(rng.random(n) < confidence, "correct", others)
    confidence[rng.random(n) < 0.02] = np.nan
    genre, pack = rng.choice(["dub", "folk", "jazz"], n), rng.integers(0, 25, n)
    return made(confidence, outcome).assign(genre=genre, pack=pack)
