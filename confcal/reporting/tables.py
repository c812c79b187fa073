"""Tables as people read them: plain headings, percentages, and intervals in one cell."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.core.labels import Metric
from confcal.core.text import UNDEFINED, amount, distinct, exact, number, percent, shift, span

HEADINGS = {
    "n": "Count",
    "low": "From",
    "high": "To",
    "rounded": "Gate",
    "threshold": "Gate",
    "correct": "Right",
    "n_correct": "Right",
    "n_wrong": "Wrong",
    "coverage": "Kept",
    "kept_true": "Right or wrong kept",
    "kept_exact": "Right kept",
    "kept_spurious": "Spurious kept",
    "lost_correct": "Right lost",
    "removed_wrong": "Wrong removed",
    "removed_spurious": "Spurious removed",
    "suppression": "Spurious removed",
    "recall": "Recall",
    "fitted": "Right",
    "p_value": "p",
    "p_ranking": "p, ranking",
    "p_gate": "p, gate",
    **{
        name: name.upper() for name in ("auroc", "der", "fpr", "tpr", "mae", "tp", "fp", "fn", "tn")
    },
}
_SHARES = re.compile(
    r"accuracy|share(_.*)?|rate|.*risk|precision|recall|f1|[ft]pr|coverage|retention|suppression|target"
    r"|correct_(kept|lost)|(wrong|errors)_removed|fitted|band_.*|(old_|new_)?(der|wer)|miss"
    r"|false_alarm|confusion|auroc|overall"
)
_CONFIDENCES = ("low", "high", "threshold", "confidence", "old_confidence", "new_confidence")
# A bare ci_low and ci_high belong to the first of these that the table has.
_MEASURED = ("auroc", "accuracy", "mae", "share", "rate", "precision", "value")


class Cells(NamedTuple):
    """A table in text. `numeric` says which columns are set flush right."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    # For a table of metrics, what each row means.
    meanings: Sequence[str] = ()


def _is_share(name: str, values: pd.Series) -> bool:
    # BLEU's precisions already run from 0 to 100.
    return bool(_SHARES.fullmatch(name)) and not (name == "precision" and values.max() > 1)


def _column(name: str, values: pd.Series) -> list[str]:
    if values.dtype.kind not in "iuf":
        return values.astype("str").fillna("–").tolist()
    floats = values.to_numpy(dtype=float, na_value=np.nan).tolist()
    if name == "rounded":
        return [UNDEFINED if x != x else exact(x) for x in floats]
    if name in _CONFIDENCES:
        return distinct(floats)
    if name.startswith("p_"):
        return ["<0.001" if x < 0.001 else number(x, 2) for x in floats]
    if _is_share(name, values):
        return [percent(x, 1) for x in floats]
    if name == "row":
        return [f"{x:.0f}" for x in floats]
    return [f"{x:,.0f}" if x.is_integer() and abs(x) < 1e15 else number(x) for x in floats]


def cells(table: pd.DataFrame, columns: Any = None) -> Cells:
    """These columns of any of our tables, each followed by its interval where it has one."""
    measured = next((name for name in _MEASURED if name in table), None)
    ends = {name: (f"{name}_ci_low", f"{name}_ci_high") for name in table}
    ends |= {name: (f"{name}_low", f"{name}_high") for name in table if f"{name}_low" in table}
    ends |= {measured: ("ci_low", "ci_high")} if "ci_low" in table else {}
    ends = {name: pair for name, pair in ends.items() if pair[0] in table and name != "band"}
    folded = {end for pair in ends.values() for end in pair}
    headings, texts, numeric = [], [], []
    for name in (x for x in columns or table.columns if x in table and x not in folded):
        shown = _column(str(name), table[name])
        if name in ends:
            share = _is_share(name, table[name])
            limits = table[list(ends[name])].to_numpy(dtype=float)
            spans = [span(a, b, "percent" if share else "number", 1) for a, b in limits]
            shown = [
                x if np.isnan(a) else f"{x} ({s})"
                for x, s, (a, _) in zip(shown, spans, limits, strict=True)
            ]
        plain = str(name).replace("_", " ")
        headings.append(HEADINGS.get(name, plain[:1].upper() + plain[1:]))
        texts.append(shown)
        numeric.append(table[name].dtype.kind in "iuf")
    return Cells(headings, [list(row) for row in zip(*texts, strict=True)], numeric)


def metric_cells(table: pd.DataFrame, glossary: Mapping[str, Metric]) -> Cells:
    """A metrics table, each figure in its own unit and with what it means."""
    rows, meanings = [], []
    for row in table.itertuples():
        metric = glossary.get(row.metric, Metric(row.metric, "number", None, ""))
        label, unit, meaning = metric.label, metric.unit, metric.meaning
        if np.isnan(row.value):
            meaning += " Undefined here." if row.n else " This run has nothing to measure it on."
        interval = "–" if np.isnan(row.ci_low) else span(row.ci_low, row.ci_high, unit, 1)
        rows.append([label, amount(row.value, unit), interval])
        meanings.append(meaning)
    return Cells(["Metric", "Value", "95% interval"], rows, [False, True, True], meanings)


def comparison_cells(table: pd.DataFrame, glossary: Mapping[str, Metric]) -> Cells:
    """The comparison table, without the figures that neither release has."""
    table = table.dropna(subset=["old", "new"], how="all")
    rows = []
    for row, p in zip(table.itertuples(), _column("p_value", table["p_value"]), strict=True):
        label, unit, *_ = glossary[row.metric]
        label += "" if row.paired or not table["paired"].any() else " (unpaired)"
        ends = " to ".join(shift(end, unit, suffix=False) for end in (row.ci_low, row.ci_high))
        figures = [amount(row.old, unit), amount(row.new, unit), shift(row.difference, unit)]
        rows.append([label, *figures, "–" if np.isnan(row.ci_low) else ends, p, row.verdict])
    headings = ["Metric", "Old", "New", "Change", "95% interval", "p", "Verdict"]
    meanings = [glossary[name].meaning for name in table["metric"]]
    return Cells(headings, rows, [False, *[True] * 5, False], meanings)
