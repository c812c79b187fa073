"""Joining by line, and the signs that two files' lines are not in the same order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.errors import InputError, quoted
from confcal.core.ids import differing, id_labels
from confcal.formats.cells import is_plain
from confcal.formats.source import Input, Kind

# An index that pandas or R wrote without a name, as confcal and as pandas read it back.
_UNNAMED = ("column_1", "unnamed: 0")


def common_length(tables: list[Input], id: Sequence[str]) -> int:
    """How many items the tables have, if they can be joined by line at all."""
    run = tables[0]
    shortest = min(len(table.frame) for table in tables)
    keyed = [table for table in tables if table.has(id) and not table.ids_from_index]
    for table in tables:
        # Only a table or Kaldi file beside plain lines has an order that can be trusted.
        trusted = table.kind is Kind.LINES and all(x.kind is not Kind.FILES for x in keyed)
        if keyed and not table.has(id) and not trusted:
            problem = f"has no ids but {keyed[0].source.name} does"
            remedy = "give it an id column or, if it has one by another name, name that with --id"
            raise InputError(f"{problem}; {remedy}", file=table.source.path)
        if _length(table, shortest) != _length(run, shortest):
            raise InputError(
                f"has a length of {len(table.frame):,} but {run.source.name} has "
                f"{len(run.frame):,}; files without ids are joined by line, "
                "so make them equal or name the columns that identify items with --id",
                file=table.source.path,
            )
    return shortest


def _length(table: Input, shortest: int) -> int:
    """Blank lines after the last item of the other files are no items."""
    surplus = table.frame.iloc[shortest:, 0] if table.kind is Kind.LINES else None
    return shortest if surplus is not None and not "".join(surplus).strip() else len(table.frame)


def check_order(
    run: Input, other: Input, id: Sequence[str], apart: Collection[str], answers: Collection[str]
) -> bool:
    """Whether the columns show that the rows are in one order. Stop where they seem not to be.

    Columns of one name must agree, except those `apart`. The `answers` say nothing of the order.
    """
    if len(run.frame) != len(other.frame):
        return False
    agreeing = _shared(run, other, apart)
    if _tell_apart(agreeing):
        return True
    shuffled = None
    for column, twin in _lookalikes(run, other, answers):
        labels, theirs = id_labels(column), id_labels(twin)
        if labels.equals(theirs):
            agreeing.append(column)
        elif not shuffled and labels.sort().equals(theirs.sort()):
            shuffled = (column.name, twin.name)
    if _tell_apart(agreeing):
        return True
    for table in (run, other):
        _refuse_shuffled_index(table, id)
    if shuffled:
        raise InputError(
            f"holds {run.source.name}'s {quoted(shuffled[0])} in another order; to join by it, "
            "give the two columns one name and name that with --id (repeat it for several). "
            "If the rows do line up, give --id row",
            file=other.source.path,
            column=shuffled[1],
        )
    return False


def _shared(run: Input, other: Input, apart: Collection[str]) -> list[pd.Series]:
    """The columns that both tables have, which must agree on every row."""
    theirs = {columns.folded(name): column for name, column in other.frame.items()}
    agreeing = []
    for name, column in run.frame.items():
        if columns.folded(name) in apart or (twin := theirs.get(columns.folded(name))) is None:
            continue
        if (odd := differing(column, twin)).any():
            raise InputError(
                f"does not line up with {run.source.name} on {quoted(name)}; name the columns "
                "that identify items with --id (repeat it for several), or rename this one "
                "if it means something else in each file",
                file=other.source.path,
                row=twin.index[int(np.argmax(odd))],
            )
        agreeing.append(column)
    return agreeing


def _tell_apart(agreeing: list[pd.Series]) -> bool:
    """Whether these columns give each row a name. Row numbers would agree in any order."""
    names = [x for x in agreeing if is_plain(x) and not (counts_rows(x) or counts_rows(x, 1))]
    codes = pd.DataFrame({place: columns.label_codes(x)[0] for place, x in enumerate(names)})
    return bool(names) and not codes.duplicated().any()


def counts_rows(column: pd.Series, first: int = 0) -> bool:
    """Whether a column is `first`, the next number, and so on."""
    if len(column) and str(column.iloc[0]) not in (str(first), f"{first}.0"):
        return False
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.array_equal(numbers, first + np.arange(len(column)))


def _lookalikes(
    run: Input, other: Input, answers: Collection[str]
) -> Iterator[tuple[pd.Series, pd.Series]]:
    """The pairs of columns, one of each table, that have the same least and greatest value."""
    ours, theirs = (
        [
            x
            for name, x in table.frame.items()
            if columns.folded(name) not in answers and is_plain(x)
        ]
        for table in (run, other)
    )
    twins = defaultdict(list)
    for twin in theirs if ours else ():
        twins[_extent(twin)].append(twin)
    for column in ours if twins else ():
        extent = _extent(column)
        # Two unrelated columns of yes and no often have the same totals.
        if not set(extent) <= set(columns.FLAGS) or column.is_unique:
            yield from ((column, twin) for twin in twins[extent])


def _extent(column: pd.Series) -> tuple[str, ...]:
    # Spelling out a million numbers as labels would take a second.
    with suppress(InputError):
        columns.floats(column.head())
        ends = pc.min_max(columns.floats(column)).as_py().values()
        return tuple("nan" if end is None else f"{end + 0:g}" for end in ends)
    return tuple(str(end).lower() for end in pc.min_max(id_labels(column)).values())


def _refuse_shuffled_index(table: Input, id: Sequence[str]) -> None:
    """An index that is the row numbers in another order may stand for the other file's lines."""
    for name in id if table.ids_from_index else _UNNAMED:
        if columns.places(table.frame, name):
            index = pd.to_numeric(columns.find(table.frame, name), errors="coerce")
            numbered = any(counts_rows(index.sort_values(), first) for first in (0, 1))
            if numbered and not index.is_monotonic_increasing:
                raise InputError(
                    "has a shuffled index, so it could be joined by index or by line; "
                    "sort it by its index or, if the rows do line up, give --id row",
                    file=table.source.path,
                )
