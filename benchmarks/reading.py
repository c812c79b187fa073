"""From a file on disk to typed calls or turns."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import confcal as cc
from benchmarks.harness import Race
from confcal.formats import read_run

_EXACT = {"float_precision": "round_trip"}
_LINES = {"orient": "records", "lines": True}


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


def _wide(rows: int) -> pd.DataFrame:
    """The run among twenty columns that it does not use: measurements, and some labels."""
    rng, run = np.random.default_rng(1), _run(rows)
    return run.assign(
        **{f"feature_{i}": rng.random(rows).round(6) if i % 4 else run["genre"] for i in range(20)}
    )


def _calls(path: Path) -> list[float]:
    calls = cc.calls(read_run(path, only=True).frame)
    return [calls["confidence"].sum(), (calls["outcome"] == "correct").sum()]


def _pandas(reader: Callable[[Path], pd.DataFrame], path: Path) -> list[float]:
    # pandas 3.1 always rounds correctly, and warns of the option that 3.0 needs.
    with warnings.catch_warnings(action="ignore"):
        run = reader(path)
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
    from pyannote.database.util import load_rttm

    recordings = load_rttm(path).values()
    return sum(turn.duration for each in recordings for turn, _ in each.itertracks())


def races() -> Iterator[Race]:
    tables: dict[str, Any] = {
        "CSV": ("csv", (100_000, 1_000_000), {}, _EXACT),
        "Parquet": ("parquet", (1_000_000,), {}, {}),
        "JSON Lines": ("json", (30_000, 1_000_000), _LINES, _LINES | {"precise_float": True}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (kind, sizes, saving, loading) in tables.items():
            path = Path(folder, f"run.{kind}")
            ours = partial(_calls, path)
            theirs = partial(_pandas, partial(getattr(pd, f"read_{kind}"), **loading), path)
            for rows in sizes:
                getattr(_run(rows), f"to_{kind}")(path, index=False, **saving)
                job, peer = f"{name} to calls", f"pandas.read_{kind}"
                yield Race(job, f"{rows:,} rows", peer, ours, theirs, 1 if kind == "csv" else 2)
        _wide(1_000_000).to_csv(path := Path(folder, "wide.csv"), index=False)
        wide = partial(_calls, path), partial(_pandas, partial(pd.read_csv, **_EXACT), path)
        yield Race("CSV to calls", "1,000,000 rows, 20 unused columns", "pandas.read_csv", *wide)
        (path := Path(folder, "turns.rttm")).write_text(_rttm(10_000))
        speech = partial(_speech, path), partial(_pyannote, path)
        yield Race("Read RTTM", "10,000 turns", "pyannote.database", *speech)
