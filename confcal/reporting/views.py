"""A section's table in text, on the page and in the terminal alike."""

from dataclasses import replace

import pandas as pd

from confcal.analysis import chapters as run_chapters
from confcal.analysis.result import Analysis, worded
from confcal.comparison import chapters as change_chapters
from confcal.core.calls import OUTCOMES
from confcal.core.grouping import slice_names
from confcal.core.labels import Column
from confcal.reporting.tables import Cells, cells, comparison_cells, metric_cells
from confcal.tasks.section import Section


def sections(result: Analysis) -> list[Section]:
    """Every section that is declared for an analysis of this kind and task."""
    chapters = change_chapters.CHAPTERS if result.compares else run_chapters.CHAPTERS
    shown = [
        x for each in chapters if each.needs_labels != result.unlabelled for x in each.sections
    ]
    return shown if result.unlabelled else [*shown, *result.task.sections]


def applies(section: Section, table: pd.DataFrame) -> bool:
    """Whether the table has something to say."""
    return bool(table.notna().to_numpy().any()) and section.applies(table)


def view(result: Analysis, section: Section, table: pd.DataFrame) -> tuple[Cells, str]:
    """A table as its section declares it, and a line that says so if rows are left out."""
    say = result.words.say
    labelled = {x: y and y._replace(label=say(y.label)) for x, y in section.columns.items()}
    section = replace(section, columns=labelled, metrics=worded(section.metrics, result.words))
    if section.layout == "changes":
        return _changes(result, table), ""
    if section.layout == "metrics":
        return metric_cells(table, {**result.glossary, **section.metrics}), ""
    shown, note, most = table, "", section.most_rows
    if len(table) > most:
        curve = section.layout == "curve"
        shown = table.iloc[:: -(-len(table) // most)] if curve else table.head(most)
        which = f"{len(shown)} evenly spaced" if curve else f"The first {most}"
        note = f"{which} of {len(table):,} rows."
        note += " The JSON summary has them all." if table is result.get(section.table) else ""
    if result.words.terms and "outcome" in shown and section.table:
        # A task with terms of its own may not have all six outcomes.
        shown = shown[shown["n"] > 0] if section.table == "outcomes" else shown
        shown = shown.assign(outcome=shown["outcome"].map(lambda x: say(x) if x in OUTCOMES else x))
    if section.layout == "slices":
        return _slices(result, section, shown), note
    if section.layout == "items":
        return cells(shown, _item_columns(result, section, table)), note
    return cells(shown, _columns(section, table)), note


def _columns(section: Section, table: pd.DataFrame) -> dict[str, Column]:
    """The declared columns that the table has, after any in front that name its slices."""
    columns = {}
    for name in table.columns:
        if name in section.columns:
            break
        columns[name] = Column.plain(name)
    for name, column in section.columns.items():
        if column and name in table and (not column.needs or _has(table, column.needs)):
            columns[name] = column
    return columns


def _has(table: pd.DataFrame, name: str) -> bool:
    return name in table and bool(table[name].notna().any())


def _item_columns(result: Analysis, section: Section, table: pd.DataFrame) -> dict[str, Column]:
    """Every column, since they vary with the task and the slices."""
    declared = {x: column for x, column in section.columns.items() if x not in result.about["by"]}
    if result.compares and (figure := result.task.item_figure):
        unit = next(iter(result.glossary.values())).unit
        for name in (f"old_{figure}", f"new_{figure}"):
            declared[name] = Column.plain(name)._replace(unit=unit)
    return {name: declared.get(name) or Column.plain(name) for name in table.columns}


def _changes(result: Analysis, table: pd.DataFrame) -> Cells:
    """A row for each metric, or for each slice where the table has their columns in front."""
    table = table.dropna(subset=["old", "new"], how="all")
    shown = comparison_cells(table, result.glossary)
    if table.columns[0] == "metric":
        return shown
    by = result.about["by"]
    labels = slice_names(table.iloc[:, : len(by)])
    rows = [[label, *row[1:]] for label, row in zip(labels, shown.rows, strict=True)]
    return Cells([" · ".join(by), *shown.headings[1:]], rows, shown.numeric)


def _slices(result: Analysis, section: Section, table: pd.DataFrame) -> Cells:
    """Each slice's headline metric, its ranking, and the gate there."""
    width, metrics = len(result.about["by"]), result["slice_metrics"]
    name, metric = next(iter(result.glossary.items()))
    metrics = metrics[metrics["metric"] == name]
    values = metric_cells(metrics, result.glossary).rows
    keys = [list(map(str, each.iloc[:, :width].to_numpy().tolist())) for each in (metrics, table)]
    by_slice = {key: row[1:3] for key, row in zip(keys[0], values, strict=True)}
    figures = table.iloc[:, width:].assign(verdict=table["verdict"].map(result.words.say))
    headings, rows, numeric, _ = cells(figures, _columns(section, figures))
    if table["n"].sum() == 0:
        headings, rows, numeric = [], [[] for _ in rows], []
    # Names stay whole as far as is sensible, so that any part of one can be looked up.
    labels = slice_names(table.iloc[:, :width], width=120)
    front = [
        [label, value if interval == "–" else f"{value} ({interval})"]
        for label, key in zip(labels, keys[1], strict=True)
        for value, interval in [by_slice.get(key, ["–", "–"])]
    ]
    return Cells(
        [" · ".join(result.about["by"]), metric.label, *headings],
        [first + rest for first, rest in zip(front, rows, strict=True)],
        [False, True, *numeric],
    )
