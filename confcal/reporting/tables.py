"""Tables as people read them: plain headings, percentages, and intervals in one cell."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.core.columns import rows_of
from confcal.core.labels import Column, Metric
from confcal.core.text import (
    TOO_FEW,
    UNDEFINED,
    Unit,
    amount,
    distinct,
    exact,
    number,
    percent,
    shift,
    span,
)


class Cells(NamedTuple):
    """A table in text. `numeric` says which columns are set flush right."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    # For a table of metrics, what each row means.
    meanings: Sequence[str] = ()


def _texts(values: pd.Series, unit: str) -> list[str]:
    if values.dtype.kind not in "iuf":
        return values.astype("str").fillna("–").tolist()
    floats = values.to_numpy(dtype=float, na_value=np.nan).tolist()
    if unit == "exact":
        return [UNDEFINED if np.isnan(x) else exact(x) for x in floats]
    if unit == "confidence":
        return distinct(floats)
    if unit == "p":
        return ["<0.001" if x < 0.001 else number(x, 2) for x in floats]
    if unit == "percent":
        return [percent(x, 1) for x in floats]
    if unit == "row":
        return [f"{x:.0f}" for x in floats]
    return [f"{x:,.0f}" if x.is_integer() and abs(x) < 1e15 else number(x) for x in floats]


# These have none on a run of any size.
_NO_INTERVAL = ("aurc", "miscalibration", "discrimination", "uncertainty", "mean_confidence")


def _interval(low: float, high: float, unit: Unit) -> str:
    return TOO_FEW if np.isnan(low) else span(low, high, unit, 1)


def cells(table: pd.DataFrame, columns: Mapping[str, Column] | None = None) -> Cells:
    """These columns of a table, each with its interval where it has one; or all, as they are."""
    columns = columns or {name: Column.plain(name) for name in table.columns}
    texts = []
    for name, column in columns.items():
        shown = _texts(table[name], column.unit)
        if column.interval and column.interval[0] in table:
            unit: Unit = "percent" if column.unit == "percent" else "number"
            limits = table[list(column.interval)].to_numpy(dtype=float)
            shown = [
                text if text == UNDEFINED else f"{text} ({_interval(low, high, unit)})"
                for text, (low, high) in zip(shown, limits, strict=True)
            ]
        texts.append(shown)
    return Cells(
        [column.label for column in columns.values()],
        [list(row) for row in zip(*texts, strict=True)],
        [table[name].dtype.kind in "iuf" for name in columns],
    )


def metric_cells(table: pd.DataFrame, glossary: Mapping[str, Metric]) -> Cells:
    """A metrics table, each figure in its own unit and with what it means."""
    rows, meanings = [], []
    for row in rows_of(table):
        metric = glossary.get(row.metric, Metric(row.metric, "number", None, ""))
        label, unit, meaning = metric.label, metric.unit, metric.meaning
        if np.isnan(row.value):
            meaning += " Undefined here." if row.n else " This run has nothing to measure it on."
        has_one = not np.isnan(row.value) and row.metric not in _NO_INTERVAL
        interval = _interval(row.ci_low, row.ci_high, unit) if has_one else "–"
        rows.append([label, amount(row.value, unit), interval])
        meanings.append(meaning)
    return Cells(["Metric", "Value", "95% interval"], rows, [False, True, True], meanings)


def comparison_cells(table: pd.DataFrame, glossary: Mapping[str, Metric]) -> Cells:
    """The comparison table, without the figures that neither release has."""
    table = table.dropna(subset=["old", "new"], how="all")
    rows = []
    for row, p in zip(rows_of(table), _texts(table["p_value"], "p"), strict=True):
        label, unit, *_ = glossary[row.metric]
        label += "" if row.paired or not table["paired"].any() else " (unpaired)"
        ends = " to ".join(shift(end, unit, suffix=False) for end in (row.ci_low, row.ci_high))
        figures = [amount(row.old, unit), amount(row.new, unit), shift(row.difference, unit)]
        rows.append([label, *figures, "–" if np.isnan(row.ci_low) else ends, p, row.verdict])
    headings = ["Metric", "Old", "New", "Change", "95% interval", "p", "Verdict"]
    meanings = [glossary[name].meaning for name in table["metric"]]
    return Cells(headings, rows, [False, *[True] * 5, False], meanings)
