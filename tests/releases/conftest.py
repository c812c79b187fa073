import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def judged_run():
    """Simulated answers that are right as often as their confidence says, less some `spoilt`."""

    def made(n=2000, spoilt=0.0):
        rng = np.random.default_rng(0)
        confidence = rng.random(n)
        correct = (rng.random(n) < confidence) & (rng.random(n) >= spoilt)
        return pd.DataFrame({"id": range(n), "correct": correct, "confidence": confidence})

    return made


@pytest.fixture
def release(confcal):
    """Save a run if one is given, and release it: the status, all that was said, and the record."""

    def run(name, frame=None, *options):
        if frame is not None:
            Path("runs").mkdir(exist_ok=True)
            frame.to_csv(f"runs/{name}.csv", index=False)
        status, out, err = confcal("release", name, *options)
        record = Path("reports", name, "release.json")
        return status, out + err, json.loads(record.read_text()) if record.exists() else None

    return run
