"""`cc.load`: from a path or a table, and settings, to a scored and tallied run."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, Unpack

import pandas as pd
from pandas.api.types import is_list_like

from confcal import tasks
from confcal.analysis.draft import MOST_ROWS, Draft
from confcal.analysis.inputs import Tables
from confcal.analysis.run import Run
from confcal.analysis.settings import PATHS, RunOptions, RunSettings
from confcal.core import columns
from confcal.core.errors import InputError, flag

AnyRun: TypeAlias = str | os.PathLike[str] | columns.Table | RunSettings | Mapping[str, Any] | Run
# The settings that only an analysis reads, so that they can change once a run is loaded.
_AFTERWARDS = (
    *("min_precision", "min_recall", "max_fpr", "threshold", "cost_bad", "cost_lost"),
    *("no_truth_share", "prevalence", "name", "note", "bands", "steps", "seed"),
)


class Given(NamedTuple):
    """A run's settings, and what is in memory already: some of its tables, or the whole run."""

    settings: RunSettings
    tables: Tables
    loaded: Run | None = None


def load(run: AnyRun, /, **options: Unpack[RunOptions]) -> Run:
    """Read, score and tally a run: a path, a table, `RunSettings` or a dict of them.

    The keywords are run settings, and `reference`, `history` and `uem` take tables too.
    The result's `calls` and `tally` go into any analysis.

    >>> load({"confidence": [0.9, 0.4, 0.7], "correct": [True, False, True]})
    <Run 'run': 3 items, 3 answers with a confidence; see .calls, .tally, .settings>
    """
    settings, tables, already = given(run, options)
    return replace(already, settings=settings) if already else loaded(settings, tables)


def loaded(
    settings: RunSettings, tables: Tables | None = None, *, most_rows: int = MOST_ROWS
) -> Run:
    """The run of these settings. One past `most_rows` is scanned in batches, if it can be."""
    draft = Draft(settings, tables or {}, most_rows=most_rows)
    return draft.finished(draft.cluster, draft.note)


def given(run: AnyRun, options: Mapping[str, Any]) -> Given:
    """Sort out what a caller gave. In the settings, a name stands for each table."""
    if isinstance(run, Run):
        settings = RunSettings.of(run.settings, options)
        for name in options:
            changed = getattr(settings, name) != getattr(run.settings, name)
            if changed and (name not in _AFTERWARDS or name in run.task.options):
                raise InputError(f"this run is loaded already; give {flag(name)} to cc.load")
        return Given(settings, {}, run)
    if isinstance(run, RunSettings):
        run = run.plain()
    values = {**(run if isinstance(run, Mapping) and not _is_table(run) else {"run": run})}
    values |= options
    tables: dict[str, Any] = {}

    def named(value: Any, name: str) -> Any:
        if not _is_table(value):
            return value
        # Under copy-on-write, this keeps the caller's later edits out of the run.
        tables[name] = columns.as_frame(value).copy(deep=False)
        return name

    for role in (role for role in PATHS if role in values):
        if isinstance(several := values[role], list | tuple):
            values[role] = [named(x, f"{role} table {n}") for n, x in enumerate(several, 1)]
        else:
            values[role] = named(values[role], "run" if role == "run" else f"{role} table")
    if callable(function := values.get("normalize")):
        address = tasks.variable_of(function, getattr(function, "__module__", ""))
        # A function that no other process could import is held as a table is.
        if address is None or "__main__:" in address:
            address = f"function {getattr(function, '__name__', type(function).__name__)}"
            tables[address] = function
        values["normalize"] = address
    return Given(RunSettings.of(values, {}), tables)


def _is_table(value: object) -> bool:
    """A dict of arrays is a table, and any other dict holds settings."""
    if isinstance(value, Mapping):
        return all(is_list_like(each) and not _is_table(each) for each in value.values())
    # A lone column is an Arrow stream too.
    is_stream = hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns")
    return isinstance(value, pd.DataFrame) or is_stream
