"""Calls that arrive already judged: accuracy, and how often an answer is given where none is."""

from confcal.core.calls import calls
from confcal.core.labels import SPURIOUS_RATE, Metric
from confcal.tasks.task import Task

METRICS = {
    "accuracy": Metric(
        "Accuracy", "percent", "higher", "How often a true answer is given.", average="share"
    ),
    "spurious_rate": SPURIOUS_RATE,
}
TASK = Task(
    "judged", calls, METRICS, title="ready-judged calls", kept=(), categories={"answer": str}
)
