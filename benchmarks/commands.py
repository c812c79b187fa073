"""Whole commands, from start to exit, beside what a person would otherwise run."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Race

CONFCAL = (sys.executable, "-m", "confcal")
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
SCRIPT = """
import sys, pandas as pd
from sklearn import calibration, metrics
run = pd.read_csv(sys.argv[1])
right = run.truth == run.prediction
metrics.roc_auc_score(right, run.confidence)
metrics.precision_recall_curve(right, run.confidence)
calibration.calibration_curve(right, run.confidence, n_bins=10, strategy="quantile")
print(metrics.classification_report(run.truth, run.prediction, output_dict=True)["accuracy"])
"""


def _call(folder: Path, *command: Any) -> str:
    # The interpreter's own folder goes first, so that the stock tools find its kernel.
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    quiet = {"DO_NOT_TRACK": "1"}
    options: dict[str, Any] = {"capture_output": True, "text": True, "check": True}
    return subprocess.run(command, cwd=folder, env=os.environ | path | quiet, **options).stdout


def _accuracy(summary: str) -> float:
    return json.loads(summary)["tables"]["metrics"][0]["value"]


def _save(path: Path, n: int, seed: int = 0) -> str:
    rng = np.random.default_rng(seed)
    p = rng.beta(0.7, 0.7, n)
    columns = {"truth": (rng.random(n) < p).astype(int), "prediction": (p >= 0.5).astype(int)}
    pd.DataFrame(columns).assign(p=p, confidence=np.maximum(p, 1 - p)).to_csv(path, index=False)
    return path.name


def _reports(folder: Path, n: int) -> Iterator[Race]:
    run, label = _save(folder / "run.csv", n), f"{n:,} classification calls"

    def ours() -> float:
        _call(folder, *CONFCAL, "report", run, "--task", "classification")
        return _accuracy((folder / "reports" / "run.json").read_text())

    def stock() -> float:
        settings = json.dumps({"settings": {"run": run, "task": "classification"}})
        notebook = str(files("confcal.notebooks") / "run.ipynb")
        _call(folder, sys.executable, "-m", "papermill", notebook, "stock.ipynb", "-y", settings)
        _call(
            folder, sys.executable, "-m", "nbconvert", "--to", "html", "--no-input", "stock.ipynb"
        )
        right = (folder / "stock.html").read_text().split("That is ")[1].split(" of ")[0]
        return int(right.replace(",", "")) / n

    yield Race("`confcal report`", label, "stock papermill and nbconvert", ours, stock, 1.5)
    if python := os.environ.get("EVIDENTLY_PYTHON"):

        def evidently() -> float:
            return float(_call(folder, Path(python).absolute(), "-c", EVIDENTLY, run))

        yield Race("`confcal report`", label, "Evidently", ours, evidently)


def _score(folder: Path, n: int) -> Race:
    run = _save(folder / "run.csv", n)
    return Race(
        "`confcal score`",
        f"{n:,} classification calls",
        "a pandas and scikit-learn script",
        lambda: _accuracy(
            _call(folder, *CONFCAL, "score", run, "--task", "classification", "--json")
        ),
        lambda: float(_call(folder, sys.executable, "-c", SCRIPT, run)),
    )


def _release(folder: Path) -> Race:
    names = [_save(folder / f"d{i}-1.csv", 3000, i).removesuffix("-1.csv") for i in range(12)]
    tables = [f'[runs.{x}]\nrun = "{x}-{{release}}.csv"\ntask = "classification"\n' for x in names]
    (folder / "confcal.toml").write_text("".join(tables))

    def accuracies(out: str, suffix: str) -> list[float]:
        return [_accuracy((folder / out / f"{x}{suffix}.json").read_text()) for x in names]

    def together() -> list[float]:
        _call(folder, *CONFCAL, "release", "1")
        return accuracies("reports/1", "")

    def apart() -> list[float]:
        for name in names:
            _call(folder, *CONFCAL, "report", f"{name}-1.csv", "--task", "classification")
        return accuracies("reports", "-1")

    return Race(
        "`confcal release`", "12 runs of 3,000", "12 `confcal report` commands", together, apart
    )


def races() -> Iterator[Race]:
    """`score`, `report` and `release` as whole processes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n in (3000, 100_000, 3_000_000):
            yield _score(folder, n)
        for n in (3000, 100_000, 1_000_000):
            yield from _reports(folder, n)
        yield _release(folder)
