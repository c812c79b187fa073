"""Rows that sum up other rows, and would otherwise be scored as items."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.errors import InputError, quoted
from confcal.formats.cells import NUMERIC, is_plain

_SUMS = ("sum", "all", "overall", "summe", "gesamt", "somme", "итого", "合计")
_MEANS = ("average", "avg", "mean", "overall average", "overall mean")
# A label stands in one of the first columns, perhaps after a row number and a group.
_LABEL_COLUMNS = 3


def refuse_totals(frame: pd.DataFrame, wanted: Collection[str], id: Sequence[str]) -> None:
    """Stop at a row that is labelled as a sum, or that has no name and adds up."""
    if len(frame) < 2 or frame.shape[1] < 2:
        return
    keys = {place for name in id for place in columns.places(frame, name)}
    for place in sorted({*range(min(_LABEL_COLUMNS, frame.shape[1])), *keys}):
        labels = frame.iloc[:, place]
        others = frame.iloc[:, [i for i in range(frame.shape[1]) if i != place and i not in keys]]
        if labels.dtype == "str":
            _refuse_labelled(labels, others, wanted)
        if (place == 0 or place in keys) and labels.hasnans:
            rows = np.flatnonzero(labels.isna())
            _refuse(frame.index[_adding_up(others, wanted, rows, terms=3, both=True)])
    if not keys and _numeric(frame.iloc[:2]).all():
        # With nothing to name a row by, only the largest can be the sum of the rest.
        for values in islice(_measures(frame, wanted), 1):
            rows = np.abs(np.nan_to_num(values)).argmax(axis=0, keepdims=True)
            if _near(values[rows], np.nansum(values) - values[rows], len(frame)).all():
                _refuse(frame.index[_adding_up(frame, wanted, rows, terms=4, both=True)])


def _refuse(rows: pd.Index) -> None:
    if len(rows):
        problem = "looks like a summary of other rows; remove it, or give it an id if it is an item"
        raise InputError(problem, row=rows[0])


def _refuse_labelled(labels: pd.Series, others: pd.DataFrame, wanted: Collection[str]) -> None:
    cells = pa.array(labels.array)
    # Searching columns of classes by their names saves 0.15 s in three million rows.
    names = cells.unique() if len(cells[:1000].unique()) < 500 else cells
    bare = pc.utf8_lower(pc.utf8_trim(names, " \t:-.0123456789"))
    listed = pc.is_in(bare, pa.array(_SUMS + _MEANS, bare.type))
    suspects = names.filter(pc.or_(listed, pc.match_substring(bare, "total")))
    said = np.flatnonzero(pc.is_in(cells, suspects) if len(suspects) else [])
    if not len(said):
        return
    rows = said[_numeric(others.iloc[said], or_groups=True)]
    words = labels.iloc[rows].str.strip().str.lower().str.removesuffix(":")
    # "sum1" is an ordinary id, and a sentence may say "totally".
    kept = words.isin(_SUMS + _MEANS) | words.str.contains(r"\b(?:sub)?total[es]?\b")
    rows, words = rows[kept], words[kept]
    means = words.isin(_MEANS).to_numpy()
    # Elsewhere "total" may be a word that was heard, so its figures must bear the label out.
    total = words.str.fullmatch("(grand )?totals?").to_numpy(dtype=bool)
    last = (rows == len(labels) - 1) & (total | words.isin(_SUMS + _MEANS).to_numpy())
    edge = (last | (total & (rows == 0))) & ~words.duplicated(keep=False).to_numpy()
    found = [
        *rows[edge & _numeric(others.iloc[rows])],
        *_adding_up(others, wanted, rows[~means], terms=2, apart=rows),
        *_adding_up(others, wanted, rows, terms=2, apart=rows, mean=True),
    ]
    if found:
        problem = f"looks like a summary ({quoted(labels.iloc[min(found)])})"
        remedy = "remove it, or rename it if it is an item"
        raise InputError(f"{problem}; {remedy}", row=labels.index[min(found)])


def _numeric(rows: pd.DataFrame, *, or_groups: bool = False) -> Bools:
    """The rows that hold numbers and nothing else or, with `or_groups`, any number."""
    some, every = np.zeros(len(rows), dtype=bool), np.ones(len(rows), dtype=bool)
    for column in filter(is_plain, (column for _, column in rows.items())):
        cells = column.astype("str").str.strip().fillna("")
        number = cells.str.fullmatch(f"{NUMERIC}(e[-+]?\\d+)?").to_numpy(dtype=bool)
        some, every = some | number, every & (number | (cells == "").to_numpy(dtype=bool))
    return some if or_groups else some & every


def _measures(frame: pd.DataFrame, wanted: Collection[str]) -> Iterator[Floats]:
    """The columns of numbers that the run uses, or all where it names none."""
    used = [column for name, column in frame.items() if columns.folded(name) in wanted]
    for column in used or [column for _, column in frame.items()]:
        with suppress(InputError):
            if _numeric(column.dropna().iloc[:1].to_frame()).any():
                yield columns.numbers(column)


def _adding_up(
    frame: pd.DataFrame,
    wanted: Collection[str],
    rows: Ints,
    *,
    terms: int,
    apart: Ints | None = None,
    mean: bool = False,
    both: bool = False,
) -> Ints:
    """Those of `rows` that are the sum of all other rows, or of those just above or below.

    It takes `terms` rows that are not 0, and with `both`, two columns where there are two. The
    rows `apart` (by default `rows`) are no terms, and end a group.
    """
    if not len(rows) or not (measures := list(_measures(frame, wanted))):
        return rows[:0]
    apart = rows if apart is None else apart
    edges = np.concatenate([[0], apart, [len(frame)]])
    at = np.searchsorted(apart, rows)
    spans: list[tuple[Any, Any]] = [([0], [len(frame)]), (edges[at], rows), (rows, edges[at + 2])]
    votes = np.zeros((len(spans), len(rows)), dtype=int)
    for values in measures:
        items = values.copy()
        items[apart] = np.nan
        filled = np.nan_to_num(items)
        running = np.cumsum([filled, filled != 0, ~np.isnan(items)], axis=1)
        running = np.pad(running, ((0, 0), (1, 0)))
        for vote, (start, end) in zip(votes, spans, strict=True):
            total, nonzero, size = running[:, end] - running[:, start]
            expected = divide(total, size) if mean else total
            vote += _near(values[rows], expected, 1 if mean else size) & (nonzero >= terms)
    whole, *groups = votes >= (min(2, len(measures)) if both else 1)
    # Among many such rows, a few would equal their neighbours' sum by chance.
    grouped = [each for each in groups if each.mean() >= 0.5]
    return rows[np.any([whole & (not mean or len(rows) == 1), *grouped], axis=0)]


def _near(shown: Floats, exact: Floats, terms: Floats | int) -> Bools:
    """Equal but for rounding: a sheet may show two decimals of each term. 0 shows nothing."""
    slack = np.minimum(0.005 * np.sqrt(terms) + 0.005, 1e-3 * np.abs(exact))
    return (np.abs(shown - exact) <= slack + 1e-12 * np.abs(exact)) & (shown != 0)
