"""Key and tempo scoring against mir_eval, which scores one track a call."""

from collections.abc import Iterator
from functools import partial

import mir_eval
import numpy as np
import pandas as pd

from benchmarks.harness import Race
from benchmarks.scoring import job, ours

TONICS = ("C", "C#", "Db", "D", "Eb", "E", "F", "F#", "Gb", "G", "Ab", "A", "Bb", "B")
KEYS = [f"{tonic} {mode}" for tonic in TONICS for mode in ("major", "minor")]


def _their_keys(run: pd.DataFrame) -> list[float]:
    pairs = zip(run["truth"].tolist(), run["prediction"].tolist(), strict=True)
    scores = np.array([mir_eval.key.weighted_score(*pair) for pair in pairs])
    return [np.mean(scores == 1), scores.mean()]


def _their_tempos(run: pd.DataFrame) -> float:
    true, given = (np.repeat(run[[name]].to_numpy(), 2, axis=1) for name in ("truth", "prediction"))
    pairs = zip(true, given, strict=True)
    return np.mean([mir_eval.tempo.detection(t, 0.5, g, tol=0.04)[1] for t, g in pairs])


def _race(task: str, data: str, run: pd.DataFrame, intervals: bool = False) -> Race:
    names, theirs = {
        "Key": (["accuracy", "weighted_score"], _their_keys),
        "Tempo": (["accuracy"], _their_tempos),
    }[task]
    own = ours(task.lower(), names, run, intervals=intervals)
    return Race(job(f"{task} metrics", intervals), data, "mir_eval", own, partial(theirs, run))


def keys(n: int) -> pd.DataFrame:
    """Simulated keys, over half of them right."""
    rng = np.random.default_rng(n)
    true = rng.choice(KEYS, n)
    given = np.where(rng.random(n) < 0.6, true, rng.choice(KEYS, n))
    return pd.DataFrame({"truth": true, "prediction": given})


def tempos(n: int) -> pd.DataFrame:
    """Simulated tempos, half of them off by a simple ratio."""
    rng = np.random.default_rng(n)
    true = rng.uniform(60, 190, n)
    given = true * rng.choice([1, 1, 1, 2, 0.5, 1.5], n) * rng.normal(1, 0.02, n)
    return pd.DataFrame({"truth": true, "prediction": given})


def races() -> Iterator[Race]:
    for intervals in (False, True):
        yield _race("Key", "200,000 tracks", keys(200_000), intervals)
    yield _race("Tempo", "50,000 tracks", tempos(50_000))
