"""Key and tempo scoring against mir_eval, which scores one track a call."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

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


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for n in (3_000, 200_000):
        true = rng.choice(KEYS, n)
        given = np.where(rng.random(n) < 0.6, true, rng.choice(KEYS, n))
        run = pd.DataFrame({"truth": true, "prediction": given})
        yield _race("Key", f"{n:,} tracks", run)
        yield _race("Key", f"{n:,} tracks", run, intervals=True)
    for n in (3_000, 50_000):
        true = rng.uniform(60, 190, n)
        given = true * rng.choice([1, 1, 1, 2, 0.5, 1.5], n) * rng.normal(1, 0.02, n)
        yield _race("Tempo", f"{n:,} tracks", pd.DataFrame({"truth": true, "prediction": given}))
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        run = pd.read_csv(Path(folder, "key-giantsteps-tunelock", "joined.csv"))
        run = run.rename(columns={"truth_key": "truth", "pred_key": "prediction"})
        yield _race("Key", "GiantSteps, 604 tracks", run)
        run = pd.read_csv(Path(folder, "tempo-aes42", "estimates.csv"))
        run = run.rename(columns={"GROUNDTRUTH": "truth", "Klapuri": "prediction"})
        yield _race("Tempo", "ISMIR 2004, 465 songs", run[["SONG", "truth", "prediction"]])
