"""Put each prediction beside its references, by id or by line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.sides import ITEMS, TABLES, TRANSCRIPTS, Side, reading

# A reference's column must never be taken for the detector's.
_DETECTORS = ("prediction", "confidence", "correct", "unmatched")


def join(
    run: Side, references: Sequence[Side], *, id: str | None, truth: str, prediction: str
) -> pd.DataFrame:
    """The run's rows in order, then the items that only the first reference has."""
    sides = [run, *references]
    ids = [_ids(side, id) for side in sides]
    if all(each is not None for each in ids):
        places, notes = _by_id(sides, ids)
    else:
        places, notes = _by_line(sides, ids, truth), []
    own, theirs = places[:2]
    keys = [(each, at) for each, at in zip(ids, places, strict=True) if each is not None]
    table = {} if keys else {"id": pd.Series(np.arange(1, len(own) + 1)).astype("str")}
    for name in run.frame.columns:
        taken = columns.folded(name) in (columns.folded(truth), "unmatched")
        table[f"{name}_input" if taken else name] = _take(columns.find(run.frame, name), own)
    if keys:
        # The reference's spelling, so that two runs against it have the same ids.
        table[keys[0][0].name] = _either(*(_take(*key) for key in keys[1::-1]))
    for number, (side, at) in enumerate(zip(references, places[1:], strict=True), 1):
        with reading(side.source.path):
            answers = columns.find(side.frame, truth)
        table[truth if number == 1 else f"{truth}_{number}"] = _take(answers, at)
        if side.source.format in TRANSCRIPTS:
            marked = _take(side.frame["alternatives"].astype(bool), at).fillna(False)
            earlier = table.get("alternatives", marked).isin([True])
            table["alternatives"] = marked | earlier
        spent = {answers.name, "alternatives", getattr(ids[1], "name", None)}
        for name, column in side.frame.items() if number == 1 else ():
            if name not in spent:
                _carry(table, name, _take(column, at), (own >= 0) & (at >= 0), prediction)
    if (theirs < 0).any():
        table["unmatched"] = theirs < 0
    frame = pd.DataFrame(table, copy=False)
    frame.index = _row_labels(run, references[0], own, theirs)
    frame.attrs["notes"] = notes
    return frame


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


def _ids(side: Side, id: str | None) -> pd.Series | None:
    with reading(side.source.path):
        if side.source.format == "lines":
            return None
        # The two files may call it differently, as long as one says plain "id".
        present = set(map(columns.folded, side.frame.columns))
        plain = id is not None and columns.folded(id) not in present and "id" in present
        return columns.optional(side.frame, None if plain else id, "id")


def _carry(
    table: dict[str, pd.Series], name: str, cells: pd.Series, both: np.ndarray, prediction: str
) -> None:
    twin = next((each for each in table if columns.folded(each) == columns.folded(name)), None)
    if columns.folded(name) not in (*_DETECTORS, columns.folded(prediction)):
        if twin is None:
            table[name] = cells
            return
        # A slice such as genre must cover the items that have no prediction too.
        if table[twin][both].astype("str").equals(cells[both].astype("str")):
            table[twin] = table[twin] if both.all() else _either(table[twin], cells)
            return
    table[f"{name}_reference"] = cells


def _keys(side: Side, ids: pd.Series, caseless: bool) -> pa.Array:
    with reading(side.source.path):
        codes, keys = columns.label_codes(ids.astype("str").str.lower() if caseless else ids)
        if (codes < 0).any():
            columns.reject(ids, codes < 0, "is no id; give every row one, to join the files by")
        if len(keys) < len(ids):
            repeats = pd.Index(codes).duplicated()
            columns.reject(ids, repeats, "is the id of an earlier row too; remove one")
    return keys


def _places(keys: pa.Array, among: pa.Array) -> Ints:
    return pc.index_in(keys, among).fill_null(-1).to_numpy()


def _by_id(sides: list[Side], ids: list[pd.Series]) -> tuple[list[Ints], list[str]]:
    """Each item's place in each side (-1 where it is absent), and notes on the absences."""
    if all(side.source.single and side.source.format in ITEMS for side in sides):
        return [np.zeros(1, dtype=np.int64) for _ in sides], []
    caseless = any(side.source.format in TRANSCRIPTS for side in sides)
    keys = [_keys(side, each, caseless) for side, each in zip(sides, ids, strict=True)]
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
    return places, [_note(*gap) for gap in gaps if len(gap[0])]


def _note(ids: pd.Series, here: str, there: str, fate: str) -> str:
    count, verb = ("1 id", "is") if len(ids) == 1 else (f"{len(ids):,} ids", "are")
    # Ids are often paths, and a report holds no directories.
    shown = ids.astype("str").str.replace(r"^(/|~|[A-Za-z]:[/\\])(.*[/\\])?", "", regex=True)
    return f"{count} in {here} {verb} not in {there} and {verb} {fate}: {listed(sorted(shown), 3)}."


def _by_line(sides: list[Side], ids: list[pd.Series | None], truth: str) -> list[Ints]:
    run = sides[0]
    shortest = min(len(side.frame) for side in sides)
    keyed = [side for side, each in zip(sides, ids, strict=True) if each is not None]
    for side, each in zip(sides, ids, strict=True):
        # Only a table or Kaldi file beside plain lines has an order that can be trusted.
        if each is None and keyed:
            ordered = all(other.source.format not in (*ITEMS, "ctm") for other in keyed)
            if side.source.format in TABLES or not ordered:
                problem = f"has no ids but {keyed[0].source.name} does"
                remedy = "give both an id column of the same name, and name it with --id"
                raise InputError(f"{problem}; {remedy}", file=side.source.path)
        if _length(side, shortest) != _length(run, shortest):
            raise InputError(
                f"has a length of {len(side.frame):,} but {run.source.name} has "
                f"{len(run.frame):,}; files without ids are joined by line, "
                "so make them equal or give both ids",
                file=side.source.path,
            )
        if side is not run and len(side.frame) == len(run.frame):
            _refuse_shuffled(run, side, truth)
    return [np.arange(shortest) for _ in sides]


def _length(side: Side, shortest: int) -> int:
    """Blank lines after the last item of the other files are no items."""
    surplus = side.frame.iloc[shortest:, 0] if side.source.format == "lines" else None
    return shortest if surplus is not None and not "".join(surplus).strip() else len(side.frame)


def _refuse_shuffled(run: Side, side: Side, truth: str) -> None:
    """Stop where a column that both files have looks like an id, in another order."""
    theirs = {columns.folded(name): column for name, column in side.frame.items()}
    for name, column in run.frame.items():
        if columns.folded(name) in set(theirs) - {columns.folded(truth), "confidence"}:
            one, other = column.astype("str"), theirs[columns.folded(name)].astype("str")
            if one.is_unique and other.is_unique and (one.array != other.array).any():
                raise InputError(
                    f"does not line up with {run.source.name} on {quoted(name)}; "
                    "join by that column with --id, or rename it if it is no id",
                    file=side.source.path,
                )


def _row_labels(run: Side, reference: Side, own: Ints, theirs: Ints) -> pd.Index:
    """Such as "5 (row 9 of truth.csv)": a bad cell may have come from either file."""
    here, there = (
        _take(side.frame.index.to_series().astype("str"), at)
        for side, at in ((run, own), (reference, theirs))
    )
    there = there + f" of {reference.source.name}"
    return pd.Index((here + " (row " + there + ")").fillna(here).fillna(there))
