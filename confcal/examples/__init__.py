"""Small runs that ship with the package. docs/examples.md says which parts are real."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from confcal.core.errors import InputError, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

FOLDER = Path(__file__).parent
_ALIASES = {"key": "loops-1.0", "tempo": "loops-1.0", "loops": "loops-1.0"}
_LOOPS = {"by": "genre", "cluster": "pack", "noun": "loop"}
_LOOPS["note"] = "Essentia's real output on synthetic audio."
# The settings under which `confcal demo` reports on each example.
SETTINGS: dict[str, dict[str, Any]] = {
    "key": {"truth": "true_key", "prediction": "key", "confidence": "key_strength", **_LOOPS},
    "tempo": {"truth": "true_bpm", "prediction": "bpm", "confidence": "bpm_confidence", **_LOOPS},
    "binary": {
        "positive": "malignant",
        "min_recall": 0.9,
        "noun": "sample",
        "note": "A real scikit-learn model on the UCI Wisconsin breast cancer samples.",
    },
    "classification": {
        "class_scores": "p_",
        "noun": "digit",
        "note": "A real scikit-learn model on the UCI handwritten digits.",
    },
    "extraction": {
        "confidence": "logprobs",
        "logprob": True,
        "document": "invoice",
        "by": "field",
        "missing": "unanswerable",
        "blank_truth": "none",
        "strip_punctuation": True,
        "noun": "field",
        "note": "Flan-T5-base's real output on simulated invoices.",
    },
    "transcription": {
        "by": "condition",
        "noun": "line",
        "note": "Tesseract's real output on synthetic images of text.",
    },
    "diarization": {
        "reference": FOLDER / "diarization-reference.rttm",
        "note": "Simulated meetings and a simulated detector.",
    },
    "translation": {
        "min_bleu": 40,
        "note": "T5-small's real output, against model-written references.",
    },
    "regression": {
        "history": FOLDER / "regression-history.csv",
        "series": "series",
        "season": 7,
        "tolerance": 5,
        "lower_is_surer": True,
        "note": "A real scikit-learn forest on simulated series.",
    },
}


def files() -> dict[str, Path]:
    """Each example's file, by name."""
    return {
        path.stem: path for path in sorted(FOLDER.iterdir()) if path.suffix in (".csv", ".rttm")
    }


def path(name: str) -> Path:
    """The file of an example, or of a task's example."""
    found = files()
    if _ALIASES.get(name, name) not in found:
        raise InputError(f"there is no example {quoted(name)}; use {listed([*_ALIASES, *found])}")
    return found[_ALIASES.get(name, name)]


def settings(task: str, release: str | None = None) -> dict[str, Any]:
    """The run settings for a task's example, or for release 1.0 or 1.1 of the loops."""
    run = path(f"loops-{release}" if release else task)
    return {"run": run, "task": task, "name": task, **SETTINGS[task]}


def example(name: str = "key") -> "pd.DataFrame":
    """A bundled run, by its task or its file's name, such as "key" or "loops-1.1"."""
    from confcal.formats import read

    return read(path(name))
