"""Which rows of a run and its references are one item: by id, or else by line."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, listed, quoted
from confcal.core.ids import REPEATED_ID, differing, id_labels, item_ids
from confcal.core.text import Finding
from confcal.formats.source import Kind, Table, naming


class Note(NamedTuple):
    """What the user should know of a join, with no full stop, and some of the ids it concerns."""

    topic: str
    text: str
    examples: str = ""

    def __str__(self) -> str:
        return f"{self.text}: {self.examples}." if self.examples else f"{self.text}."

    def finding(self) -> Finding:
        return Finding(
            "note", self.topic, f"{self.text}.", "", self.examples and f"See {self.examples}."
        )


def by_id(sides: list[Table], id: Sequence[str]) -> tuple[list[Ints], list[Note]]:
    """Each item's place in each side (-1 where it is absent), and notes on the absences."""
    if all(map(_one_item, sides)):
        return [np.zeros(1, dtype=np.int64) for _ in sides], []
    caseless = any(side.source.format.nist for side in sides)
    ids, keys = zip(*(_keys(side, id, caseless) for side in sides), strict=True)
    found = _places(keys[0], keys[1])
    unanswered = np.flatnonzero(~np.isin(np.arange(len(keys[1])), found, kind="table"))
    every = pa.concat_arrays([keys[0], keys[1].take(unanswered)])
    own = np.append(np.arange(len(found)), np.full(len(unanswered), -1))
    theirs = np.append(found, unanswered)
    places = [own, theirs, *(_places(every, each) for each in keys[2:])]
    run, first, *others = (side.source.name for side in sides)
    for side, names, at in zip(sides[1:], ids[1:], places[1:], strict=True):
        if not ((at >= 0) & (own >= 0)).any():
            raise InputError(
                f"has no id in common with {run}: its ids are {listed(names, 3) or 'none'} "
                f"and the run's are {listed(ids[0], 3) or 'none'}; "
                "spell them the same way, or name the right column with --id",
                file=side.source.path,
            )
    if run == first:
        run, first = "the run", "the reference"
    gaps = [
        (ids[0][found < 0], run, first, "left out of the scores"),
        (ids[1].iloc[unanswered], first, run, "scored as unanswered"),
    ]
    for other, key, names in zip(others, keys[2:], ids[2:], strict=True):
        gaps.append((ids[1][_places(keys[1], key) < 0], first, other, "scored without it"))
        gaps.append((names[_places(key, keys[1]) < 0], other, first, "left out of the scores"))
    return places, [_gap(*gap) for gap in gaps if len(gap[0])]


def _one_item(side: Table) -> bool:
    """A file that is one item needs no name in common with another such."""
    return side.source.single and side.kind is Kind.FILES and len(side.frame) == 1


def _keys(side: Table, id: Sequence[str], caseless: bool) -> tuple[pd.Series, pa.Array]:
    """A side's ids as written, and as they are compared."""
    with naming(side.source.path):
        ids = item_ids(side.frame, id, distinct=False)
        assert ids is not None
        keys = id_labels(ids.astype("str").str.lower() if caseless else ids)
        if keys.null_count:
            problem = "is no id; give every row one, to join the files by"
            columns.reject(ids, np.asarray(keys.is_null()), problem)
        if len(keys.unique()) < len(keys):
            columns.reject(ids, pd.Series(keys, dtype="str").duplicated().to_numpy(), REPEATED_ID)
    return ids, keys


def _places(keys: pa.Array, among: pa.Array) -> Ints:
    return pc.index_in(keys, among).fill_null(-1).to_numpy()


def _gap(ids: pd.Series, here: str, there: str, fate: str) -> Note:
    count, verb = ("1 id", "is") if len(ids) == 1 else (f"{len(ids):,} ids", "are")
    # Ids are often paths, and a report holds no directories.
    shown = ids.astype("str").str.replace(r"^(/|~|[A-Za-z]:[/\\])(.*[/\\])?", "", regex=True)
    said = f"{count} in {here} {verb} not in {there} and {verb} {fate}"
    return Note("unmatched", said, listed(sorted(shown), 3))


def by_line(sides: list[Table], id: Sequence[str], apart: Collection[str]) -> list[Ints]:
    """Each item's line, where the sides agree on every column that they share but `apart`."""
    run = sides[0]
    shortest = min(len(side.frame) for side in sides)
    keyed = [side for side in sides if side.has(id) and not side.ids_from_index]
    for side in sides:
        # Only a table or Kaldi file beside plain lines has an order that can be trusted.
        if keyed and not side.has(id):
            ordered = all(other.kind is not Kind.FILES for other in keyed)
            if side.kind is Kind.TABLE or not ordered:
                problem = f"has no ids but {keyed[0].source.name} does"
                remedy = "give both an id column of the same name, and name it with --id"
                raise InputError(f"{problem}; {remedy}", file=side.source.path)
        if _length(side, shortest) != _length(run, shortest):
            raise InputError(
                f"has a length of {len(side.frame):,} but {run.source.name} has "
                f"{len(run.frame):,}; files without ids are joined by line, "
                "so make them equal or name the columns that identify items with --id",
                file=side.source.path,
            )
        if side.ids_from_index:
            _refuse_shuffled(side, columns.find(side.frame, id[0]))
        if side is not run and len(side.frame) == len(run.frame):
            _refuse_disagreement(run, side, apart)
    return [np.arange(shortest) for _ in sides]


def _length(side: Table, shortest: int) -> int:
    """Blank lines after the last item of the other files are no items."""
    surplus = side.frame.iloc[shortest:, 0] if side.kind is Kind.LINES else None
    return shortest if surplus is not None and not "".join(surplus).strip() else len(side.frame)


def _refuse_shuffled(side: Table, index: pd.Series) -> None:
    """An index that is the row numbers in another order may stand for the other file's lines."""
    numbers = pd.to_numeric(index, errors="coerce").to_numpy(dtype=float)
    if np.array_equal(np.sort(numbers), np.arange(len(index))):
        raise InputError(
            "has a shuffled pandas index, so it could be joined by index or by line; give both "
            "files an id column and name it with --id, or save this one without its index",
            file=side.source.path,
        )


def _refuse_disagreement(run: Table, side: Table, apart: Collection[str]) -> None:
    theirs = {columns.folded(name): column for name, column in side.frame.items()}
    for name, column in run.frame.items():
        other = None if columns.folded(name) in apart else theirs.get(columns.folded(name))
        if other is not None and (odd := differing(column, other)).any():
            raise InputError(
                f"does not line up with {run.source.name} on {quoted(name)}; name the columns "
                "that identify items with --id (repeat it for several), or rename this one "
                "if it means something else in each file",
                file=side.source.path,
                row=other.index[int(np.argmax(odd))],
            )
