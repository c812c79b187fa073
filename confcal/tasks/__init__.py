"""A module per task. Each has `score`, `metrics` and a `TASK` that describes it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from confcal.tasks.task import Task

# Modules load on first use, so a run pays only for its own task's libraries.
TASKS = {
    "key": "musical key",
    "tempo": "tempo",
    "classification": "classification",
    "transcription": "transcription",
    "diarization": "diarization",
    "translation": "translation",
    "regression": "regression",
    "judged": "ready-judged calls",
}


def load(name: str | None) -> "Task":
    """The task of that name; no name means calls that are already judged."""
    return import_module(f"{__name__}.{name or 'judged'}").TASK
