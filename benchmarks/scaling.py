"""`python -m benchmarks.scaling [tasks] [long] [text]`: how time and memory grow with the run.

Memory is the peak of the largest process, which for a report is its kernel.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import confcal as cc

# A process starts with its parent's peak, so a small one in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "confcal", *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
USUAL = {"transcription": 10_000, "translation": 10_000, "diarization": 10_000}
SLICED = ("--by", "site", "--cluster", "user")


def measured(*arguments: Any) -> tuple[float, float]:
    """A command's seconds and peak bytes."""
    command = [sys.executable, "-c", MEASURE, *map(str, arguments)]
    seconds, peak = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(seconds), float(peak)


def _repeated(name: str, copies: int, path: Path) -> Path:
    """A bundled example many times over, with new ids, jittered confidences and slices."""
    run = cc.example(name)
    key = "recording" if "recording" in run else "id"
    run = pd.concat([run.assign(**{key: run[key].astype(str) + f"-{i}"}) for i in range(copies)])
    for column in ("confidence", "key_strength", "bpm_confidence"):
        if column in run and run[column].dtype == float:
            run[column] *= np.random.default_rng(0).uniform(0.99, 1, len(run))
    codes = pd.factorize(run[key])[0]
    run.assign(site=codes % 20, user=codes % max(20, codes.max() // 20)).to_csv(path, index=False)
    return path


def tasks(folder: Path) -> Iterator[str]:
    """Each task at a usual size and at ten times that, plain and with slices and clusters."""
    yield "| Task | Rows | `score` | ×10 | With `--by`, `--cluster` | ×10 | `report`, ×10 |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for task in cc.examples.SETTINGS:
        given = cc.examples.settings(task)
        options = [
            word
            for name, value in given.items()
            if name not in ("run", "by", "cluster", "reference", "note")
            for word in [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        ]
        rows, cells = USUAL.get(task, 100_000), {}
        for times in (1, 10):
            copies = times * round(rows / len(cc.example(task)))
            arguments = [_repeated(task, copies, folder / "run.csv"), *options]
            if task == "diarization":
                truth = _repeated("diarization-reference", copies, folder / "truth.csv")
                arguments += ["--reference", truth]
            cells[0, times] = measured("score", *arguments, "--json")
            cells[1, times] = measured("score", *arguments, *SLICED, "--json")
        cells[2, 10] = measured("report", *arguments, "--out", folder)
        texts = [f"{cells[key][0]:.1f} s, {cells[key][1] / 1e6:,.0f} MB" for key in sorted(cells)]
        yield f"| {task} | {rows:,} | {' | '.join(texts)} |"


def _log(folder: Path, rows: int, digits: int | None) -> Path:
    """A Parquet folder of calls with 1,000 classes, 100 sites and 1,000 users."""
    folder.mkdir()
    for part in range(rows // (size := 2_000_000)):
        rng = np.random.default_rng(part)
        confidence, truth = rng.random(size) ** 0.3, rng.integers(0, 1000, size, dtype=np.int16)
        other = rng.integers(0, 1000, size, dtype=np.int16)
        prediction = np.where(rng.random(size) < confidence, truth, other)
        pd.DataFrame({"truth": truth, "prediction": prediction}).assign(
            correct=truth == prediction,
            confidence=confidence if digits is None else confidence.round(digits),
            site=pd.Categorical.from_codes(
                rng.integers(0, 100, size), [f"s{i}" for i in range(100)]
            ),
            user=rng.integers(0, 1000, size, dtype=np.int16),
        ).to_parquet(folder / f"{part:03}.parquet")
    return folder


def long(folder: Path) -> Iterator[str]:
    """Logs that outgrow memory."""
    yield "| Calls | Confidences | Command | Time | Peak | Bytes a call | Page |"
    yield "|--:|---|---|--:|--:|--:|--:|"
    classes, sites = ("--task", "classification"), ("--by", "site")
    plans = {
        (200_000_000, 4): [("score",), ("score", *sites), ("report", *classes, *sites)],
        (50_000_000, None): [
            ("score",),
            ("report", *classes, *sites),
            ("score", "--cluster", "user"),
        ],
        (10_000_000, None): [("score",), ("report",)],
    }
    for (rows, digits), commands in plans.items():
        run = _log(folder / str(rows), rows, digits)
        for command, *options in commands:
            out = ["--out", folder] if command == "report" else []
            seconds, peak = measured(command, run, *options, *out)
            page = f"{(folder / f'{rows}.html').stat().st_size / 1e6:.2f} MB" if out else "–"
            kind, words = (
                f"{digits} decimals" if digits else "distinct",
                " ".join([command, *options]),
            )
            figures = f"{seconds:.0f} s | {peak / 1e6:,.0f} MB | {peak / rows:.0f} | {page}"
            yield f"| {rows:,} | {kind} | `{words}` | {figures} |"


def _text_log(path: Path, rows: int) -> Path:
    """One CSV file with an id, 20 sites, keys and tempos, and confidences to 4 decimals."""
    names = pa.array([f"{tonic} {mode}" for tonic in "ABCDEFG" for mode in ("major", "minor")])
    with path.open("wb") as file:
        for part in range(rows // (size := 1_000_000)):
            rng = np.random.default_rng(part)
            confidence, (true, other) = rng.random(size), rng.integers(0, len(names), (2, size))
            right, tempo = rng.random(size) < confidence, rng.integers(60, 180, size)
            cells = {
                "id": np.arange(size) + part * size,
                "site": rng.integers(0, 20, size),
                "confidence": confidence.round(4),
                "correct": right,
                "truth": names.take(true),
                "prediction": names.take(np.where(right, true, other)),
                "true_bpm": tempo,
                "bpm": (tempo * np.where(right, 1, 2) + rng.normal(0, 2, size)).round(2),
            }
            how = pyarrow.csv.WriteOptions(include_header=not part)
            pyarrow.csv.write_csv(pa.table(cells), file, how)
    return path


def text(folder: Path, sizes: tuple[int, ...] = (10_000_000, 50_000_000)) -> Iterator[str]:
    """A CSV log that outgrows memory, scored by site as each of several tasks."""
    runs = [_text_log(folder / f"{rows}.csv", rows) for rows in sizes]
    tempos = ("--truth", "true_bpm", "--prediction", "bpm")
    plans = {"judged": (), "key": (), "classification": (), "extraction": ()}
    plans |= {"binary": ("--truth", "correct"), "tempo": tempos}
    yield f"| Task | {' | '.join(f'{rows:,} rows' for rows in sizes)} |"
    yield "|---|" + "--:|" * len(sizes)
    for task, options in plans.items():
        cells = [measured("score", run, "--task", task, "--by", "site", *options) for run in runs]
        yield f"| {task} | {' | '.join(f'{s:.0f} s, {peak / 1e6:,.0f} MB' for s, peak in cells)} |"


if __name__ == "__main__":
    for table in sys.argv[1:] or ("tasks", "long", "text"):
        with tempfile.TemporaryDirectory() as name:
            for line in {"tasks": tasks, "long": long, "text": text}[table](Path(name)):
                print(line, flush=True)
        print()
