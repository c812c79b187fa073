"""`report` and `release`, from start to exit, beside what a person would otherwise run."""

import json
import os
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Race
from benchmarks.processes import CONFCAL, PYTHON, call, headline

EVIDENTLY = """
import sys, pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset
task = BinaryClassification(target="truth", prediction_labels="prediction", prediction_probas="p")
definition = DataDefinition(classification=[task])
data = Dataset.from_pandas(pd.read_csv(sys.argv[1]), data_definition=definition)
snapshot = Report([ClassificationPreset()]).run(data)
snapshot.save_html("evidently.html")
print(snapshot.dict()["metrics"][0]["value"])
"""


def _save(path: Path, n: int, seed: int = 0) -> str:
    rng = np.random.default_rng(seed)
    p = rng.beta(0.7, 0.7, n)
    columns = {"truth": (rng.random(n) < p).astype(int), "prediction": (p >= 0.5).astype(int)}
    pd.DataFrame(columns).assign(p=p, confidence=np.maximum(p, 1 - p)).to_csv(path, index=False)
    return path.name


def _reports(folder: Path, n: int) -> Iterator[Race]:
    run, label = _save(folder / "run.csv", n), f"{n:,} classification calls"

    def ours() -> float:
        call(folder, *CONFCAL, "report", run, "--task", "classification")
        return headline((folder / "reports" / "run.json").read_text())

    def stock() -> float:
        settings = json.dumps({"settings": {"run": run, "task": "classification"}})
        notebook = str(files("confcal.notebooks") / "run.ipynb")
        call(folder, PYTHON, "-m", "papermill", notebook, "stock.ipynb", "-y", settings)
        call(folder, PYTHON, "-m", "nbconvert", "--to", "html", "--no-input", "stock.ipynb")
        right = (folder / "stock.html").read_text().split("That is ")[1].split(" of ")[0]
        return int(right.replace(",", "")) / n

    yield Race("`confcal report`", label, "stock papermill and nbconvert", ours, stock, 1.5)
    if python := os.environ.get("EVIDENTLY_PYTHON"):

        def evidently() -> float:
            return float(call(folder, Path(python).absolute(), "-c", EVIDENTLY, run))

        yield Race("`confcal report`", label, "Evidently", ours, evidently, 3)


def _release(folder: Path) -> Race:
    names = [_save(folder / f"d{i}-1.csv", 3000, i).removesuffix("-1.csv") for i in range(6)]
    tables = [f'[runs.{x}]\nrun = "{x}-{{release}}.csv"\ntask = "classification"\n' for x in names]
    (folder / "confcal.toml").write_text("".join(tables))

    def accuracies(out: str, suffix: str) -> list[float]:
        return [headline((folder / out / f"{x}{suffix}.json").read_text()) for x in names]

    def together() -> list[float]:
        call(folder, *CONFCAL, "release", "1")
        return accuracies("reports/1", "")

    def apart() -> list[float]:
        for name in names:
            call(folder, *CONFCAL, "report", f"{name}-1.csv", "--task", "classification")
        return accuracies("reports", "-1")

    return Race(
        "`confcal release`", "6 runs of 3,000", "6 `confcal report` commands", together, apart
    )


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _reports(Path(folder), 100_000)
        yield _release(Path(folder))
