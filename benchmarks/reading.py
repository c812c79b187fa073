"""From a file on disk to typed calls or turns."""

import os
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyannote.database.util import load_rttm

import confcal as cc
from benchmarks.harness import Race
from confcal.formats import read_run


def _run(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    confidence = rng.random(rows)
    return pd.DataFrame(
        {
            "file": "loop_" + pd.Series(np.arange(rows)).astype("str"),
            "genre": rng.choice(["house", "techno", "drum and bass", "ambient"], rows),
            "confidence": confidence,
            "correct": rng.random(rows) < confidence,
        }
    )


def _calls(path: Path) -> list[float]:
    calls = cc.calls(read_run(path, only=True))
    return [calls["confidence"].sum(), (calls["outcome"] == "correct").sum()]


def _pandas(path: Path) -> list[float]:
    csv = path.suffix == ".csv"
    # pandas 3.1 always rounds correctly, and warns of the option that 3.0 needs.
    with warnings.catch_warnings(action="ignore"):
        run = pd.read_csv(path, float_precision="round_trip") if csv else pd.read_parquet(path)
    return [run["confidence"].sum(), run["correct"].sum()]


def _rttm(turns: int) -> str:
    rng = np.random.default_rng(0)
    lengths = rng.uniform(0.2, 5, turns)
    return "".join(
        f"SPEAKER m{i // 500} 1 {i % 500 * 4:.3f} {length:.3f} <NA> <NA> s{i % 5} <NA> <NA>\n"
        for i, length in enumerate(lengths)
    )


def _speech(path: Path) -> float:
    turns = cc.read(path, format="rttm")
    return (turns["end"] - turns["start"]).sum()


def _pyannote(path: Path) -> float:
    recordings = load_rttm(path).values()
    return sum(turn.duration for each in recordings for turn, _ in each.itertracks())


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        for rows in (3_000, 100_000, 1_000_000):
            run = _run(rows)
            run.to_csv(csv := Path(folder, "run.csv"), index=False)
            run.to_parquet(parquet := Path(folder, "run.parquet"))
            for job, peer, path in (
                ("CSV to calls", "pandas.read_csv", csv),
                ("Parquet to calls", "pandas.read_parquet", parquet),
            ):
                yield Race(
                    job, f"{rows:,} rows", peer, partial(_calls, path), partial(_pandas, path)
                )
        rttms = {}
        for turns in (3_000, 30_000, 100_000):
            rttms[f"{turns:,} turns"] = path = Path(folder, f"{turns}.rttm")
            path.write_text(_rttm(turns))
        if data := os.environ.get("CONFCAL_REFERENCE_DATA"):
            rttms["AMI test"] = Path(data, "diarization-ami", "ref_rttm_test")
        for name, path in rttms.items():
            ours, theirs = partial(_speech, path), partial(_pyannote, path)
            yield Race("Read RTTM", name, "pyannote.database", ours, theirs)
