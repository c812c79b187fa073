"""Rows that sum up other rows, and would otherwise be scored as items."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.errors import InputError, quoted
from confcal.formats.cells import NUMERIC, is_plain, may_say

_SUMS = ("sum", "all", "overall", "summe", "gesamt", "somme", "итого", "合计")
_MEANS = ("average", "avg", "mean", "overall average", "overall mean")
# A label stands in one of the first columns, perhaps after a row number and a group.
_LABEL_COLUMNS = 3
# Of a batch's rows that look like sums in one way, a scan keeps this many from each end.
_KEPT = 50


class _Measure(NamedTuple):
    """A column of numbers, and the `_terms` of any rows that were left out after each."""

    values: Floats
    skipped: Floats | float = 0.0


_Measures: TypeAlias = Callable[[pd.DataFrame], Iterator[_Measure]]


def refuse_totals(frame: pd.DataFrame, wanted: Collection[str], id: Sequence[str]) -> None:
    """Stop at a row that is labelled as a sum, or that has no name and adds up."""
    _judge(frame, id, partial(_measures, wanted=wanted))


class Totals:
    """As `refuse_totals`, for a scan. It keeps the rows in doubt, and the sums of the others."""

    def __init__(self, wanted: Collection[str], id: Sequence[str]) -> None:
        self.wanted, self.id = wanted, id
        self.rows: list[pd.DataFrame] = []
        self.measures: dict[Hashable, list[_Measure | None]] = {}

    def include(self, batch: pd.DataFrame) -> None:
        if not len(batch):
            return
        used = {
            name: _numbers(x) for name, x in batch.items() if columns.folded(name) in self.wanted
        }
        doubted: list[Any] = [range(min(2, len(batch))), [len(batch) - 1]]
        doubted += [_largest(values) for values in used.values() if values is not None]
        for _, labels, naming in _label_columns(batch, _keys(batch, self.id)):
            doubted += [_said(labels), np.flatnonzero(labels.isna() if naming else [])]
        ends = [end for each in doubted for end in (each[:_KEPT], each[-_KEPT:])]
        rows = np.unique(np.concatenate(ends))
        self.rows.append(batch.iloc[rows])
        for name, values in used.items():
            measure = None
            if values is not None:
                skipped = np.add.reduceat(_terms(values, rows), rows, axis=1)
                measure = _Measure(values[rows], skipped)
            self.measures.setdefault(name, []).append(measure)

    def refuse(self) -> None:
        def measures(frame: pd.DataFrame) -> Iterator[_Measure]:
            for name, parts in self.measures.items():
                if name in frame and all(parts):
                    values, skipped = map(np.hstack, zip(*filter(None, parts), strict=True))
                    if not np.isnan(values).all():
                        yield _Measure(values, skipped)

        if self.rows:
            _judge(pd.concat(self.rows), self.id, measures)


def _keys(frame: pd.DataFrame, id: Sequence[str]) -> set[int]:
    return {place for name in id for place in columns.places(frame, name)}


def _label_columns(frame: pd.DataFrame, keys: set[int]) -> Iterator[tuple[int, pd.Series, bool]]:
    """Each column that could label a sum: its place, its cells, and whether it names the rows."""
    for place in sorted({*range(min(_LABEL_COLUMNS, frame.shape[1])), *keys}):
        yield place, frame.iloc[:, place], place == 0 or place in keys


def _judge(frame: pd.DataFrame, id: Sequence[str], measures: _Measures) -> None:
    if len(frame) < 2 or frame.shape[1] < 2:
        return
    keys = _keys(frame, id)
    for place, labels, naming in _label_columns(frame, keys):
        said, blank = _said(labels), np.flatnonzero(labels.isna() if naming else [])
        if len(said) or len(blank):
            others = frame.iloc[:, [i for i in range(frame.shape[1]) if i not in (place, *keys)]]
            _refuse_labelled(labels, said, others, measures)
            _refuse(frame.index[_adding_up(others, measures, blank, terms=3, both=True)])
    if not keys and _numeric(frame.iloc[:2]).all():
        # With nothing to name a row by, only the largest can be the sum of the rest.
        for values, skipped in islice(measures(frame), 1):
            rows = _largest(values)
            total, _, size = (_terms(values, rows) + skipped).sum(axis=1)
            if _near(values[rows], total, size + 1).all():
                _refuse(frame.index[_adding_up(frame, measures, rows, terms=4, both=True)])


def _largest(values: Floats) -> Ints:
    return np.fmax(np.abs(values), 0).argmax(axis=0, keepdims=True)


def _terms(values: Floats, apart: Ints) -> Floats:
    """What each row adds to a sum, to a count of terms that are not 0, and to a count of all."""
    filled = ~np.isnan(values)
    filled[apart] = False
    terms = np.where(filled, values, 0.0)
    return np.array([terms, terms != 0, filled])


def _refuse(rows: pd.Index) -> None:
    if len(rows):
        problem = "looks like a summary of other rows; remove it, or give it an id if it is an item"
        raise InputError(problem, row=rows[0])


def _said(labels: pd.Series) -> Ints:
    """The rows whose label is a word for a sum or a mean."""
    if isinstance(labels.dtype, pd.CategoricalDtype):
        codes = _said(labels.cat.categories.to_series())
        return np.flatnonzero(np.isin(labels.cat.codes, codes)) if len(codes) else codes
    if labels.dtype != "str":
        return np.arange(0)
    cells = pa.array(labels.array)
    # Searching columns of classes by their names saves 0.15 s in three million rows.
    names = cells.unique() if len(cells[:1000].unique()) < 500 else cells
    if not may_say(names, ("total", *_SUMS, *_MEANS)):
        return np.arange(0)
    bare = pc.utf8_lower(pc.utf8_trim(names, " \t:-.0123456789"))
    listed = pc.is_in(bare, pa.array(_SUMS + _MEANS, bare.type))
    suspects = names.filter(pc.or_(listed, pc.match_substring(bare, "total")))
    rows = np.flatnonzero(pc.is_in(cells, suspects) if len(suspects) else [])
    words = _words(labels.iloc[rows])
    # "sum1" is an ordinary id, and a sentence may say "totally".
    return rows[words.isin(_SUMS + _MEANS) | words.str.contains(r"\b(?:sub)?total[es]?\b")]


def _words(labels: pd.Series) -> pd.Series:
    return labels.astype("str").str.strip().str.lower().str.removesuffix(":")


def _refuse_labelled(
    labels: pd.Series, said: Ints, others: pd.DataFrame, measures: _Measures
) -> None:
    rows = said[_numeric(others.iloc[said], or_groups=True)]
    words = _words(labels.iloc[rows])
    means = words.isin(_MEANS).to_numpy()
    # Elsewhere "total" may be a word that was heard, so its figures must bear the label out.
    total = words.str.fullmatch("(grand )?totals?").to_numpy(dtype=bool)
    last = (rows == len(labels) - 1) & (total | words.isin(_SUMS + _MEANS).to_numpy())
    edge = (last | (total & (rows == 0))) & ~words.duplicated(keep=False).to_numpy()
    found = [
        *rows[edge & _numeric(others.iloc[rows])],
        *_adding_up(others, measures, rows[~means], terms=2, apart=rows),
        *_adding_up(others, measures, rows, terms=2, apart=rows, mean=True),
    ]
    if found:
        problem = f"looks like a summary ({quoted(labels.iloc[min(found)])})"
        remedy = "remove it, or rename it if it is an item"
        raise InputError(f"{problem}; {remedy}", row=labels.index[min(found)])


def _numeric(rows: pd.DataFrame, *, or_groups: bool = False) -> Bools:
    """The rows that hold numbers and nothing else or, with `or_groups`, any number."""
    some, every = np.zeros(len(rows), dtype=bool), np.ones(len(rows), dtype=bool)
    for column in filter(is_plain, (column for _, column in rows.items())):
        if some.all() if or_groups else not every.any():
            break
        cells = column.astype("str").str.strip().fillna("")
        number = cells.str.fullmatch(f"{NUMERIC}(e[-+]?\\d+)?").to_numpy(dtype=bool)
        some, every = some | number, every & (number | (cells == "").to_numpy(dtype=bool))
    return some if or_groups else some & every


def _numbers(column: pd.Series) -> Floats | None:
    """The column's values, unless it holds something other than numbers and blanks."""
    first = column.iloc[[int(np.argmax(column.notna()))]]
    with suppress(InputError):
        if first.hasnans or _numeric(first.to_frame()).any():
            return columns.numbers(column)
    return None


def _measures(frame: pd.DataFrame, wanted: Collection[str]) -> Iterator[_Measure]:
    """The columns of numbers that the run uses, or all where it names none."""
    used = [column for name, column in frame.items() if columns.folded(name) in wanted]
    for values in map(_numbers, used or [column for _, column in frame.items()]):
        if values is not None and not np.isnan(values).all():
            yield _Measure(values)


def _adding_up(
    frame: pd.DataFrame,
    measures: _Measures,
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
    if not len(rows) or not (figures := list(measures(frame))):
        return rows[:0]
    apart = rows if apart is None else apart
    edges = np.concatenate([[0], apart, [len(frame)]])
    at = np.searchsorted(apart, rows)
    spans: list[tuple[Any, Any]] = [([0], [len(frame)]), (edges[at], rows), (rows, edges[at + 2])]
    votes = np.zeros((len(spans), len(rows)), dtype=int)
    for values, skipped in figures:
        running = np.cumsum(_terms(values, apart) + skipped, axis=1)
        running = np.pad(running, ((0, 0), (1, 0)))
        for vote, (start, end) in zip(votes, spans, strict=True):
            total, nonzero, size = running[:, end] - running[:, start]
            expected = divide(total, size) if mean else total
            vote += _near(values[rows], expected, 1 if mean else size) & (nonzero >= terms)
    whole, *groups = votes >= (min(2, len(figures)) if both else 1)
    # Among many such rows, a few would equal their neighbours' sum by chance.
    grouped = [each for each in groups if each.mean() >= 0.5]
    return rows[np.any([whole & (not mean or len(rows) == 1), *grouped], axis=0)]


def _near(shown: Floats, exact: Floats, terms: Floats | int) -> Bools:
    """Equal but for rounding: a sheet may show two decimals of each term. 0 shows nothing."""
    slack = np.minimum(0.005 * np.sqrt(terms) + 0.005, 1e-3 * np.abs(exact))
    return (np.abs(shown - exact) <= slack + 1e-12 * np.abs(exact)) & (shown != 0)
