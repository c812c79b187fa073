"""What a task tells the rest of confcal about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any

import pandas as pd

from confcal.core.estimates import Estimator
from confcal.core.labels import Metric, Words
from confcal.core.text import Finding, counted, percent, plural, span
from confcal.tasks.section import Section


@dataclass(frozen=True)
class Scored:
    """A run as a task sees it."""

    calls: pd.DataFrame
    words: Words
    # The task's own tables and findings. A table's size must not grow with the run.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    # Calls on words or turns, where the confidences belong to those.
    parts: pd.DataFrame | None = None
    # How many of the run's items match no reference, and so are in no figure.
    unmatched: int = 0


@dataclass(frozen=True)
class Task:
    """One entry of `TASKS`."""

    name: str
    score: Callable[..., pd.DataFrame]
    # Takes the arguments of `score` and the user's `cluster` column; gives all that a report needs.
    examine: Callable[..., Scored]
    estimates: Estimator
    # Every metric that `estimates` can give. The first is the headline.
    metrics: Mapping[str, Metric]
    # The finding on topic "answers", from the rows of the metrics table by name.
    describe: Callable[[Mapping[str, Any], Scored], Finding]
    # Where right is a matter of degree, the rule that these options set: "its error is …".
    rule: Callable[[Mapping[str, Any], Scored], str | None] | None = None
    # What to tell someone whose run has no rule for which answers are right.
    how_to_judge: str = "Give the true answers."
    # `score` takes the truth as a frame of its own, before the detector's.
    takes_reference: bool = False
    # `score` for one batch of a run too long for memory, where the task can be scanned so.
    batch: Callable[..., pd.DataFrame] | None = None
    # The column with each item's own headline figure, where that is finer than right or wrong.
    item_figure: str | None = None
    # The column of each item's words or seconds, where long items weigh more in the metrics.
    item_length: str | None = None
    # The column of error sizes, where their mean in each band of confidence is worth showing.
    error_size: str | None = None
    # Its part of the report, a section for each of `Scored.tables`.
    sections: tuple[Section, ...] = ()

    @property
    def options(self) -> list[str]:
        """The run settings that this task takes: the keywords of its `score`."""
        parameters = signature(self.score).parameters.values()
        return [each.name for each in parameters if each.kind is Parameter.KEYWORD_ONLY]


def share_right(accuracy: Any, words: Words, more: str = "") -> Finding:
    """The usual finding on the answers, from the metrics table's accuracy row."""
    if not accuracy.n:
        detail = f"No {words.item} has a known true answer to compare with."
        return Finding("answers", "undefined", "There is nothing to score.", detail)
    right = f"{round(accuracy.value * accuracy.n):,} of {counted(accuracy.n, words.item)}"
    interval = span(accuracy.ci_low, accuracy.ci_high)
    return Finding(
        "answers",
        "measured",
        f"{percent(accuracy.value)} of {plural(words.item)} get the right {words.answer}.",
        f"That is {right} with a true {words.answer} (95% interval: {interval}). {more}".strip(),
    )
