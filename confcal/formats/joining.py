"""Put each prediction beside its references, by id or else by line."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Ints
from confcal.core.errors import InputError, listed
from confcal.core.ids import REPEATED_ID, differing, id_labels, key_of
from confcal.core.text import Finding
from confcal.formats import line_order
from confcal.formats.folders import WORD_TIMES, row_labels
from confcal.formats.source import Input, Kind, naming


@dataclass(frozen=True)
class Roles:
    """Which columns come from which side."""

    id: Sequence[str]
    # The references' column, and its name once joined. None where they need hold no truth.
    truth: str | None
    truth_as: str
    # The folded names that only ever mean the run's columns.
    own: frozenset[str]
    # Whether the user vouches that each row is an item, in the same order in every file.
    by_row: bool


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


@dataclass(frozen=True)
class Rows:
    """A run beside its references. The frame's index is each row's place in its file."""

    frame: pd.DataFrame
    # The columns that were left on disk.
    unread: Sequence[str] = ()
    remarks: Sequence[Note] = ()
    # How many of the last rows only the reference has.
    unanswered: int = 0

    @property
    def columns(self) -> list[str]:
        return [*self.frame.columns, *self.unread]

    @property
    def notes(self) -> list[Finding]:
        return [remark.finding() for remark in self.remarks]


def join(run: Input, references: Sequence[Input], roles: Roles) -> Rows:
    """The run's rows in order, then the items that only the first reference has."""
    sides = [run, *references]
    keyed = [side.has(roles.id) for side in sides]
    if all(keyed):
        places, notes = _by_id(sides, roles.id)
    else:
        places = [np.arange(line_order.common_length(sides, roles.id))] * len(sides)
        notes = [] if roles.by_row else _checked_order(run, references, roles)
    own, theirs = places[:2]
    table: dict[Hashable, pd.Series] = {}
    if not any(keyed):
        table[roles.id[0] if roles.by_row else "id"] = row_labels(pd.RangeIndex(1, len(own) + 1))
    ours = {"unmatched", columns.folded(roles.truth_as) if roles.truth else "unmatched"}
    for name in run.frame.columns:
        taken = columns.folded(name) in ours
        table[f"{name}_input" if taken else name] = _take(columns.find(run.frame, name), own)
    named = [(side, at) for side, at, has in zip(sides, places, keyed, strict=True) if has]
    for name in roles.id if named else ():
        cells = [_take(columns.find(side.frame, name), at) for side, at in named[:2]]
        # The reference's spelling, so that two runs against it have the same ids.
        table[columns.find(named[0][0].frame, name).name] = _either(*reversed(cells))
    spent = {"alternatives", *map(columns.folded, roles.id if keyed[1] else ())}
    for number, (side, at) in enumerate(zip(references, places[1:], strict=True), 1):
        if roles.truth:
            with naming(side.source.path):
                answers = _take(columns.find(side.frame, roles.truth), at)
            table[roles.truth_as + (f"_{number}" if number > 1 else "")] = answers
            spent.add(columns.folded(roles.truth))
        if side.source.format.nist:
            marked = _take(side.frame["alternatives"].astype(bool), at).fillna(False)
            earlier = table.get("alternatives", marked).isin([True])
            table["alternatives"] = marked | earlier
        both, twins = (own >= 0) & (at >= 0), {columns.folded(x): x for x in reversed(table)}
        for header, column in side.frame.items() if number == 1 or not roles.truth else ():
            if columns.folded(header) not in spent:
                _carry(table, twins, header, _take(column, at), both, roles)
    if (theirs < 0).any():
        table["unmatched"] = pd.Series(theirs < 0)
    if run.files is not None and "file" not in map(columns.folded, table):
        table["file"] = _take(run.files, own)
    frame = pd.DataFrame(table, copy=False)
    frame.index = _row_labels(run, references[0], own, theirs)
    return Rows(frame, remarks=notes, unanswered=int((own < 0).sum()))


def _by_id(sides: list[Input], id: Sequence[str]) -> tuple[list[Ints], list[Note]]:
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


def _one_item(side: Input) -> bool:
    """A file that is one item needs no name in common with another such."""
    return side.source.single and side.kind is Kind.FILES and len(side.frame) == 1


def _keys(side: Input, id: Sequence[str], caseless: bool) -> tuple[pd.Series, pa.Array]:
    """A side's ids as written, and as they are compared."""
    with naming(side.source.path):
        ids = key_of(side.frame, id)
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


def _checked_order(run: Input, references: Sequence[Input], roles: Roles) -> list[Note]:
    truth = {columns.folded(roles.truth)}
    # Under one name, the two sides' answers are still different things.
    apart = roles.own | truth if roles.truth != roles.truth_as else roles.own
    answers = roles.own | truth | {columns.folded(roles.truth_as)}
    notes = []
    for each in references:
        shown = line_order.check_order(run, each, roles.id, apart, answers)
        if not shown and run.kind is each.kind is Kind.TABLE:
            said = f"The rows of {run.source.name} and {each.source.name} are joined by line"
            notes.append(
                Note("joined by line", f"{said}, and no ids show that they are in one order")
            )
    return notes


def _either(first: pd.Series, second: pd.Series | None = None) -> pd.Series:
    """The first column, with its gaps filled from the second."""
    if second is None or not first.hasnans:
        return first
    if first.dtype != second.dtype or first.dtype == "category":
        first, second = (pd.Series(columns.texts(each), dtype="str") for each in (first, second))
    return first.fillna(second)


def _take(column: pd.Series, places: Ints) -> pd.Series:
    """The cells at those places; -1 gives a null, without turning integers into floats."""
    if column.dtype.kind in "iub" and (places < 0).any():
        column = column.convert_dtypes()
    return pd.Series(column.array.take(places, allow_fill=True))


def _carry(
    table: dict[Hashable, pd.Series],
    twins: dict[str, Hashable],
    name: Hashable,
    cells: pd.Series,
    both: Bools,
    roles: Roles,
) -> None:
    """Add a column of the reference. It must never be taken for the detector's.

    `twins` has the table's first column of each folded name, which spares a wide one a search.
    """
    twin = twins.get(columns.folded(name))
    if columns.folded(name) not in (*roles.own, "unmatched", *WORD_TIMES):
        if twin is None:
            table[name], twins[columns.folded(name)] = cells, name
            return
        # A slice such as genre must cover the items that have no prediction too.
        if not differing(table[twin][both], cells[both]).any():
            table[twin] = table[twin] if both.all() else _either(table[twin], cells)
            return
    table[renamed := f"{name}_reference"] = cells
    twins.setdefault(columns.folded(renamed), renamed)


def _row_labels(run: Input, reference: Input, own: Ints, theirs: Ints) -> pd.Index:
    """Such as "5 (row 9 of truth.csv)": a bad cell may have come from either file."""
    here, there = (
        _take(row_labels(side.frame.index), at) for side, at in ((run, own), (reference, theirs))
    )
    there = there + f" of {reference.source.name}"
    return pd.Index((here + " (row " + there + ")").fillna(here).fillna(there))
