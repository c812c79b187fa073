"""One way to split a table by its `by` columns and stack what each part gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.columns import DaskFrame, Table
from confcal.core.errors import InputError
from confcal.core.text import isolated, natural, short_names

By = str | Sequence[str] | None
# A table, or its columns as equally long arrays, which is cheaper when there are many parts.
Rows: TypeAlias = pd.DataFrame | Mapping[str, Any]


def names(by: By) -> list[str]:
    """`by` as a list."""
    return [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))


def as_table(rows: Rows) -> pd.DataFrame:
    """Rows as a DataFrame."""
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(dict(rows), copy=False)


def groups(frame: pd.DataFrame, by: By) -> tuple[pd.DataFrame, list[Ints]]:
    """Each group's labels, sorted with blanks last, and the positions of its rows."""
    keys = [columns.find(frame, name) for name in names(by)]
    codes = np.zeros(len(frame), dtype=np.int64)
    for number, key in enumerate(keys):
        places, distinct = pd.factorize(key, sort=True, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + places, sort=True)[0] if number else places
    sizes = np.bincount(codes)
    # numpy radix-sorts narrow integers, which saves 0.07 s a million rows.
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    starts = np.cumsum(sizes) - sizes
    labels = pd.DataFrame({key.name: key.array.take(order[starts]) for key in keys})
    return labels, np.split(order, starts[1:]) if len(sizes) else []


def stack(labels: pd.DataFrame, parts: Sequence[Rows], empty: Callable[[], Rows]) -> pd.DataFrame:
    """The parts' rows under their groups' labels; `empty` gives the columns if there are none."""
    if not parts:
        table, sizes = as_table(empty()).iloc[:0], []
    elif isinstance(parts[0], pd.DataFrame):
        table = pd.concat(map(as_table, parts), ignore_index=True)
        sizes = [len(part) for part in parts]
    else:
        table = as_table({k: np.concatenate([part[k] for part in parts]) for k in parts[0]})
        sizes = [len(part[table.columns[0]]) for part in parts]
    front = labels.take(np.repeat(np.arange(len(labels)), sizes)).reset_index(drop=True)
    front.columns = [f"{name}_input" if name in table else name for name in front.columns]
    return pd.concat([front, table], axis=1)


def per_group(frame: pd.DataFrame, by: By, table: Callable[[pd.DataFrame], Rows]) -> pd.DataFrame:
    """`table` of the whole frame, or of each group with its labels in front."""
    if not names(by):
        return as_table(table(frame))
    labels, rows = groups(frame, by)
    return stack(labels, [table(frame.take(part)) for part in rows], lambda: table(frame))


def cluster_codes(frame: pd.DataFrame, cluster: str | None) -> Ints | None:
    """A number from 0 up for each row's cluster, or None without clusters."""
    if cluster is None:
        return None
    if not isinstance(cluster, str):
        raise InputError("cluster takes the name of one column")
    column = columns.find(frame, cluster)
    # Sorted, so that seeded draws over clusters do not depend on the order of the rows.
    codes = pd.factorize(column, sort=True)[0]
    if codes.min(initial=0) < 0:
        columns.reject(column, codes < 0, "names no cluster; give a lone item a name of its own")
    return codes


def tidy(column: pd.Series) -> pd.Categorical:
    """A column of slice or cluster names, trimmed, and ordered with numbers by their value."""
    labels = columns.labels(column)
    return labels.reorder_categories(sorted(labels.categories, key=natural))


def slice_names(labels: pd.DataFrame, *, width: int = 60) -> list[str]:
    """Each row of labels as one short text, fit for a sentence. Different rows stay different."""
    texts = labels.astype("str").fillna("(blank)").to_numpy(dtype=object)
    short = {name: isolated(cut) for name, cut in short_names(texts.ravel(), width).items()}
    return [" · ".join(short[name] for name in row) for row in texts]


def is_dask(table: object) -> TypeGuard[DaskFrame]:
    """Whether this is a Dask DataFrame, without importing Dask."""
    return hasattr(type(table), "to_delayed")


def gathered(table: Table, reduce: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The table as pandas. Dask partitions are reduced where they lie; only that comes back."""
    if not is_dask(table):
        return columns.as_frame(table)
    import dask

    return pd.concat(dask.compute(*map(dask.delayed(reduce), table.to_delayed())))
