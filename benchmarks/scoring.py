"""Our side of a task's race. Peers give bare values, so intervals are a row of their own."""

from collections.abc import Callable, Sequence
from typing import Any

import confcal as cc


def ours(
    task: str, names: Sequence[str], *frames: Any, intervals: bool = False, **options: Any
) -> Callable[[], list[float]]:
    """Score the frames, compute every metric of the task, and pick those that the peer gives."""
    module = getattr(cc, task)

    def figures() -> list[float]:
        table = module.metrics(module.score(*frames, **options), intervals=intervals)
        values = dict(zip(table["metric"].tolist(), table["value"].tolist(), strict=True))
        return [values[name] for name in names]

    return figures


def job(name: str, intervals: bool) -> str:
    """The row's name."""
    return f"{name}, with intervals" if intervals else name
