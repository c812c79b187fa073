"""What a task tells the rest of confcal about itself, and what it need not state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from inspect import Parameter, signature
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import numpy as np
import pandas as pd

from confcal.confidence.tally import Tally
from confcal.core import columns
from confcal.core.columns import Table
from confcal.core.errors import InputError, quoted
from confcal.core.estimates import (
    Estimate,
    Estimator,
    Spread,
    accuracy,
    metrics_table,
    ratio,
    share,
    spurious_rate,
    with_truth,
)
from confcal.core.grouping import By
from confcal.core.labels import Metric, Words
from confcal.core.lists import averaged
from confcal.core.memory import recall, remember
from confcal.core.text import Finding, counted, measured, percent, plural, span
from confcal.tasks.section import Section
from confcal.tasks.verdicts import calls_from_verdicts, keywords

_OUTLINED = ("name", "title", "item_figure", "item_length", "error_size")
_OF_OUTCOMES = {"accuracy": accuracy, "spurious_rate": spurious_rate}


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
    # The metric to lead with, where the task's first would mislead on this run.
    headline: str | None = None


class Held(NamedTuple):
    """What there is of a run's calls when its tables are made."""

    # Those of a scanned run have only the task's `kept` columns, and like rows are counted.
    calls: pd.DataFrame
    cluster: str | None
    options: Mapping[str, Any]
    # Calls with every column: all of them or, from a scan, a stretch of each batch and the
    # task's `worst`.
    sample: pd.DataFrame
    worst: pd.DataFrame

    @property
    def scanned(self) -> bool:
        """Whether the run was too long for memory."""
        return self.sample is not self.calls


class UnscannableError(Exception):
    """A batch shows that its run must be read whole."""


T = TypeVar("T", pd.DataFrame, Scored)


@dataclass(frozen=True, eq=False)
class Task:
    """A kind of detector: how its answers are scored, measured and reported.

    `score` takes the run's table, and its keywords are the task's options. It adds a column
    `correct`; or, if it takes `confidence` too, it makes the calls table itself.
    The first of `metrics` is the headline. Without an `estimator`, a metric is the mean of the
    calls' column of its name, or else `accuracy` or `spurious_rate`.
    """

    name: str
    score: Callable[..., pd.DataFrame]
    metrics: Mapping[str, Metric]
    _: KW_ONLY
    # What a report calls the task, if not its name.
    title: str = ""
    words: Words = field(default=Words("item", "answer"))
    estimator: Estimator | None = None
    # A truth may list several answers. `score` then finds a list of texts in every truth.
    any_of: bool = False
    # Its part of the report, and the functions that make the sections' tables from the calls.
    sections: Sequence[Section] = ()
    tables: Mapping[str, Callable[[pd.DataFrame], pd.DataFrame]] = field(default_factory=dict)
    # In place of `tables`, where they need the clusters or the options, or bring notes.
    review: Callable[[Held], Scored] | None = None
    # In place of those, where calls are not enough: takes `score`'s arguments and `cluster`.
    examiner: Callable[..., Scored] | None = None
    # The finding on the answers, from the rows of the metrics table by name.
    finding: Callable[[Mapping[str, Any], Scored], Finding] | None = None
    # Where right is a matter of degree, the rule that these options set: "its error is …".
    rule: Callable[[Mapping[str, Any], Scored], str | None] | None = None
    # What to tell someone whose run has no rule for which answers are right.
    how_to_judge: str = "Give the true answers."
    # `score` takes the truth as a frame of its own, before the detector's.
    takes_reference: bool = False
    # What to read from a music annotation file that may hold both: "key" or "tempo".
    annotation: str | None = None
    # The calls' columns, beside `outcome`, that its metrics and tables read. A task that names
    # them can be scanned, so its items must stand alone and its tables must honour `count`.
    kept: Sequence[str] | None = None
    # The metrics that a scan reads from its tally, which spares it keeping the confidences.
    tallied: Mapping[str, Callable[[Tally], Spread]] = field(default_factory=dict)
    # `score` for one batch of such a run, where that differs.
    batch: Callable[..., pd.DataFrame] | None = None
    # The few rows of some calls that a table names, which a scan must keep whole.
    worst: Callable[[pd.DataFrame], pd.DataFrame] = lambda calls: calls.take([])
    # The column with each item's own headline figure, where that is finer than right or wrong.
    item_figure: str | None = None
    # The column of each item's words or seconds, where long items weigh more in the metrics.
    item_length: str | None = None
    # The column of error sizes, where their mean in each band of confidence is worth showing.
    error_size: str | None = None
    # The categories that an answer gives, coarsest first, for a gate to learn from: each is a
    # function of the text in the calls' column `prediction`.
    categories: Mapping[str, Callable[[str], str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.metrics:
            raise InputError(f"the task {quoted(self.name)} needs at least one metric")
        for section in () if self.examiner or self.review else self.sections:
            if section.table not in self.tables:
                raise InputError(f"no function in tables= makes the table {quoted(section.table)}")
        object.__setattr__(self, "title", self.title or self.name)

    @property
    def options(self) -> dict[str, Parameter]:
        """The options that this task takes, by name."""
        own = keywords(self.score, 1 + self.takes_reference)
        return own if self._makes_calls else keywords(calls_from_verdicts, 2) | own

    @property
    def _makes_calls(self) -> bool:
        return "confidence" in signature(self.score).parameters

    @property
    def judged(self) -> bool:
        """Whether the run brings its own verdicts, and no truth to compare with."""
        return "correct" in self.options and "truth" not in self.options

    def calls(self, *tables: Table, **options: Any) -> pd.DataFrame:
        """The calls table of a run. Like `examine`, it takes `logprob` for any task."""
        make = self.score if self._makes_calls else partial(calls_from_verdicts, self)
        return self.scoring(make, *tables, **options)

    def scoring(
        self, score: Callable[..., T], /, *tables: Table, logprob: bool = False, **options: Any
    ) -> T:
        """What one of the task's scoring functions gives, with `logprob` applied for it."""
        if not logprob:
            return score(*tables, **options)
        if "logprob" in self.options:
            made = score(*tables, logprob=True, **options)
        else:
            run = columns.as_frame(tables[-1])
            for name in (options.get("confidence"), *filter(None, [options.get("score")])):
                run = averaged(run, name, options.get("missing"))
            made = score(*tables[:-1], run, **options)
        if isinstance(made, pd.DataFrame):
            return cast("T", remember(made, logprob=True))
        parts = None if made.parts is None else remember(made.parts, logprob=True)
        return replace(made, calls=remember(made.calls, logprob=True), parts=parts)

    def examine(self, *tables: Table, cluster: str | None = None, **options: Any) -> Scored:
        """The calls, with all that a report needs of the task."""
        if self.examiner:
            return self.scoring(self.examiner, *tables, cluster=cluster, **options)
        calls = self.calls(*tables, **options)
        return self.reviewed(Held(calls, cluster, options, calls, calls))

    def reviewed(self, held: Held) -> Scored:
        """The task's tables and notes, from calls that are made already."""
        if self.review:
            return self.review(held)
        tables = {name: make(held.calls) for name, make in self.tables.items()}
        return Scored(held.calls, self.words, tables)

    def estimates(self, calls: pd.DataFrame) -> Mapping[str, Estimate]:
        """Each metric over these calls, with how far every item moves it."""
        recall(calls, "option")  # This stops where calls of different options were joined.
        if self.estimator:
            return self.estimator(calls)
        return {name: _mean(calls, name, metric) for name, metric in self.metrics.items()}

    def measure(
        self, calls: Table, *, by: By = None, cluster: str | None = None, intervals: bool = True
    ) -> pd.DataFrame:
        """How good are the answers? `metric`, `value`, its 95% `ci_low` and `ci_high`, and `n`.

        Without `cluster`, they are clustered as the calls remember, as by a forecast's series.
        `intervals=False` leaves out the bounds, which are most of the work on a long run.
        """
        return metrics_table(calls, self.estimates, by=by, cluster=cluster, intervals=intervals)

    def describe(self, metrics: Mapping[str, Any], scored: Scored) -> Finding:
        """The finding on the answers; by default the headline metric, with its interval."""
        if self.finding:
            return self.finding(metrics, scored)
        name, metric = next(iter(self.metrics.items()))
        row, item = metrics[name], scored.words.item
        if name == "accuracy" or not row.n:
            return share_right(row, scored.words)
        figure = measured(row.value, row.ci_low, row.ci_high, metric.unit)
        detail = f"{metric.meaning} It is measured on {counted(row.n, item)}."
        return Finding("answers", "measured", f"{metric.label} is {figure}.", detail)

    def outline(self) -> dict[str, Any]:
        """What reading and checking a summary needs of the task, in JSON's types."""
        metrics = {name: metric._asdict() for name, metric in self.metrics.items()}
        return {**{name: getattr(self, name) for name in _OUTLINED}, "metrics": metrics}

    @classmethod
    def outlined(cls, outline: Mapping[str, Any]) -> "Task":
        """A task that can only be read about, from its `outline`."""
        metrics = {name: Metric(**metric) for name, metric in outline["metrics"].items()}
        return cls(score=_absent, metrics=metrics, **{name: outline[name] for name in _OUTLINED})


def _absent(*_: object) -> NoReturn:
    raise InputError("a summary does not bring its task's code; name the task with --task")


def share_right(row: Any, words: Words, more: str = "") -> Finding:
    """The usual finding on the answers, from the metrics table's accuracy row."""
    if not row.n:
        detail = f"No {words.item} has a known true answer to compare with."
        return Finding("answers", "undefined", "There is nothing to score.", detail)
    right = f"{round(row.value * row.n):,} of {counted(row.n, words.item)}"
    interval = span(row.ci_low, row.ci_high)
    return Finding(
        "answers",
        "measured",
        f"{percent(row.value)} of {plural(words.item)} get the right {words.answer}.",
        f"That is {right} with a true {words.answer} (95% interval: {interval}). {more}".strip(),
    )


def _mean(table: pd.DataFrame, name: str, metric: Metric) -> Estimate:
    if name in _OF_OUTCOMES:
        return _OF_OUTCOMES[name](table)
    column = columns.find(table, name)
    values = columns.numbers(column)
    counted = ~np.isnan(values)
    # Otherwise a detector could raise its mean by giving no answer on the hard items.
    if metric.rests_on == "truths" and (blank := with_truth(table) & ~counted).any():
        remedy = "score every item that has a truth, or give the Metric rests_on='answers'"
        columns.reject(column, blank, f"would drop out of the mean; {remedy}")
    if metric.average == "share":
        if (other := counted & (values != 0) & (values != 1)).any():
            columns.reject(column, other, "is neither true nor false, as a share needs")
        return share(table, values == 1, counted)
    if metric.top is None:
        return replace(ratio(table, values, scale="real", counted=counted), top=np.inf)
    if (outside := counted & ((values < 0) | (values > metric.top))).any():
        columns.reject(column, outside, f"is outside the metric's scale of 0 to {metric.top:g}")
    return replace(ratio(table, values, scale="bounded", counted=counted), top=metric.top)
