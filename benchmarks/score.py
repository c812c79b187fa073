"""`confcal score` on every task, from start to exit, beside the tool that its users run."""

import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

from benchmarks.diarization import meetings
from benchmarks.harness import Race
from benchmarks.music import keys, tempos
from benchmarks.processes import CONFCAL, call
from benchmarks.regression import forecasts
from benchmarks.transcription import sentences

BINARY = """
from sklearn import calibration, metrics
metrics.roc_auc_score(run.truth, run.score)
metrics.precision_recall_curve(run.truth, run.score)
calibration.calibration_curve(run.truth, run.score, n_bins=10, strategy="quantile")
print(metrics.average_precision_score(run.truth, run.score))
"""
CLASSIFICATION = """
from sklearn import calibration, metrics
right = run.truth == run.prediction
metrics.roc_auc_score(right, run.confidence)
metrics.precision_recall_curve(right, run.confidence)
calibration.calibration_curve(right, run.confidence, n_bins=10, strategy="quantile")
print(metrics.classification_report(run.truth, run.prediction, output_dict=True)["accuracy"])
"""
REGRESSION = """
from sklearn import metrics
metrics.root_mean_squared_error(run.truth, run.prediction)
metrics.mean_absolute_percentage_error(run.truth, run.prediction)
metrics.median_absolute_error(run.truth, run.prediction)
metrics.r2_score(run.truth, run.prediction)
print(metrics.mean_absolute_error(run.truth, run.prediction))
"""
EXTRACTION = """
import string
punctuation = str.maketrans("", "", string.punctuation)
def plain(text):
    return " ".join(text.lower().translate(punctuation).split())
print((run.truth.map(plain) == run.prediction.map(plain)).mean())
"""
KEY = """
import mir_eval
scores = pd.Series(map(mir_eval.key.weighted_score, run.truth, run.prediction))
print(scores.mean(), (scores == 1).mean())
"""
TEMPO = """
import mir_eval
pairs = zip(run[["truth"] * 2].to_numpy(), run[["prediction"] * 2].to_numpy())
print(pd.Series(mir_eval.tempo.detection(t, 0.5, p, tol=0.04)[1] for t, p in pairs).mean())
"""


def _binary(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(n)
    truth = (rng.random(n) < 0.1).astype(int)
    return pd.DataFrame({"truth": truth, "score": expit(rng.normal(2 * truth - 3))})


def _classes(n: int) -> pd.DataFrame:
    """Ten numbered classes, since scikit-learn is many times slower on text."""
    rng = np.random.default_rng(n)
    true, confidence = rng.integers(10, size=n), rng.beta(4, 1.6, n)
    given = np.where(rng.random(n) < confidence**1.3, true, rng.integers(10, size=n))
    return pd.DataFrame({"truth": true, "prediction": given, "confidence": confidence})


def _answers(n: int) -> pd.DataFrame:
    """Names of two words. Some answers are another name, and some differ in case or a stop."""
    rng = np.random.default_rng(n)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (5_000, 6))
    words = np.array(["".join(each).title() for each in letters], dtype=object)
    true, other = (pd.Series(rng.choice(words, n) + " " + rng.choice(words, n)) for _ in range(2))
    luck = rng.random(n)
    kinds = [other, true.str.lower(), true + "."]
    given = np.select([luck < 0.25, luck < 0.35, luck < 0.45], kinds, true)
    return pd.DataFrame({"truth": true, "prediction": given})


class Job(NamedTuple):
    """A run on disk: confcal's arguments, the peer's command, and how to read what that prints."""

    arguments: list[str]
    command: list[str | Path]
    figure: Callable[[str], float] = lambda printed: float(printed.split()[-1])


def _script(make: Callable[[int], pd.DataFrame], script: str, *flags: str) -> Callable[..., Job]:
    def saved(folder: Path, n: int) -> Job:
        run = make(n)
        # Models give single precision. Polars writes it far sooner than pandas would.
        run = run.astype(dict.fromkeys(run.select_dtypes(float), "float32"))
        pl.from_pandas(run).write_csv(folder / "run.csv")
        opening = "import pandas as pd\nrun = pd.read_csv('run.csv')"
        return Job(["run.csv", *flags], [sys.executable, "-c", opening + script])

    return saved


def _tool(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def _lines(folder: Path, run: pd.DataFrame) -> list[str]:
    for name in run:
        (folder / f"{name}.txt").write_text("\n".join(run[name]) + "\n")
    return ["prediction.txt", "--reference", "truth.txt", "--format", "lines"]


def _transcripts(folder: Path, n: int) -> Job:
    command = [_tool("jiwer"), "-r", "truth.txt", "-h", "prediction.txt"]
    return Job(_lines(folder, sentences(n)), command)


def _translations(folder: Path, n: int) -> Job:
    command = [_tool("sacrebleu"), "truth.txt", "-i", "prediction.txt", "-b", "-w", "6"]
    return Job(_lines(folder, sentences(n, errors=0.3, punctuated=True)), command)


def _turns(folder: Path, n: int) -> Job:
    line = "SPEAKER {0.recording} 1 {0.start:.3f} {1:.3f} <NA> <NA> {0.speaker} <NA> <NA>\n"
    for name, turns in zip(("truth", "run"), meetings(n, n // 500, 4), strict=True):
        lines = (line.format(turn, turn.end - turn.start) for turn in turns.itertuples())
        (folder / f"{name}.rttm").write_text("".join(lines))
    return Job(
        ["run.rttm", "--reference", "truth.rttm"],
        [_tool("spyder"), "truth.rttm", "run.rttm"],
        lambda printed: float(re.findall(r"([\d.]+)%", printed)[-1]) / 100,
    )


SCIKIT, PLAIN = "a pandas and scikit-learn script", ("--ignore-case", "--strip-punctuation")
# Each task's metric, peer and files, and its sizes. At the largest, the peer takes a few seconds.
TASKS = {
    "binary": ("average_precision", SCIKIT, _script(_binary, BINARY), [3_000_000]),
    "classification": ("accuracy", SCIKIT, _script(_classes, CLASSIFICATION), [100_000, 3_000_000]),
    "regression": ("mae", SCIKIT, _script(forecasts, REGRESSION), [10_000_000]),
    "extraction": (
        "accuracy",
        "a pandas script",
        _script(_answers, EXTRACTION, *PLAIN),
        [1_500_000],
    ),
    "transcription": ("wer", "the `jiwer` command", _transcripts, [100_000]),
    "translation": ("bleu", "the `sacrebleu` command", _translations, [30_000]),
    "diarization": ("der", "the `spyder` command", _turns, [600_000]),
    "key": ("accuracy", "a mir_eval script", _script(keys, KEY), [1_500_000]),
    "tempo": ("accuracy", "a mir_eval script", _script(tempos, TEMPO), [100_000]),
}


def race(folder: Path, task: str, n: int) -> Race:
    """Save a run of this size in the folder, and race on it."""
    metric, peer, save, _ = TASKS[task]
    job = save(folder, n)

    def ours() -> float:
        summary = json.loads(
            call(folder, *CONFCAL, "score", *job.arguments, "--task", task, "--json")
        )
        return next(x["value"] for x in summary["tables"]["metrics"] if x["metric"] == metric)

    def theirs() -> float:
        return job.figure(call(folder, *job.command))

    # spyder prints two decimals of a percentage.
    tolerance = 5e-4 if task == "diarization" else 1e-6
    return Race("`confcal score`", f"{task}, {n:,} rows", peer, ours, theirs, tolerance=tolerance)


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        for task, (*_, sizes) in TASKS.items():
            for n in sizes:
                yield race(Path(folder), task, n)
