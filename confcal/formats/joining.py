"""Put each prediction beside its references, by id or by line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.sides import ITEMS, TABLES, Side, reading

_CASELESS = ("trn", "stm", "ctm")
# A reference's column must never be taken for the detector's.
_DETECTORS = ("prediction", "confidence", "correct", "unmatched")


def join(
    run: Side, references: Sequence[Side], *, id: str | None, truth: str, prediction: str
) -> pd.DataFrame:
    """The run's rows in order, then the items that only the first reference has."""
    sides = [run, *references]
    ids = [_ids(side, id) for side in sides]
    notes: list[str] = []
    if all(each is not None for each in ids):
        places = _by_id(sides, ids, notes)
    else:
        places = _by_line(sides, ids, truth)
    own, theirs = places[:2]
    named = next((each for each in ids if each is not None), None)
    table = {"id": np.arange(1, len(own) + 1).astype(str)} if named is None else {}
    repeats = run.frame.columns.duplicated(keep=False)
    for (name, column), repeated in zip(run.frame.items(), repeats, strict=True):
        if repeated:
            with reading(run.source.path):
                column = columns.find(run.frame, name)
        table[f"{name}_input" if columns.folded(name) == columns.folded(truth) else name] = _take(
            column, own
        )
    if named is not None:
        keys = [
            _take(each.astype("str"), at)
            for each, at in zip(ids, places, strict=True)
            if each is not None
        ]
        table[named.name] = keys[0].fillna(keys[1]) if len(keys) > 1 else keys[0]
    for number, (side, at) in enumerate(zip(references, places[1:], strict=True), 1):
        with reading(side.source.path):
            answers = columns.find(side.frame, truth)
        table[truth if number == 1 else f"{truth}_{number}"] = _take(answers, at)
        if "alternatives" in side.frame and side.source.format in _CASELESS:
            marked = _take(side.frame["alternatives"], at).fillna(False)
            table["alternatives"] = marked | table.get("alternatives", marked).fillna(False)
        if number == 1:
            spent = {answers.name, "alternatives", getattr(ids[1], "name", None)}
            for name, column in side.frame.items():
                if name not in spent:
                    _carry(table, name, _take(column, at), (own >= 0) & (at >= 0), prediction)
    if (theirs < 0).any():
        table["unmatched"] = theirs < 0
    frame = pd.DataFrame(table, copy=False)
    frame.index = _row_labels(run, references[0], own, theirs)
    frame.attrs["notes"] = notes
    return frame


def _take(column: pd.Series, places: Ints) -> pd.Series:
    """The cells at those places; -1 gives a null, without turning integers into floats."""
    if column.dtype.kind in "iub" and (places < 0).any():
        column = column.convert_dtypes()
    return pd.Series(column.array.take(places, allow_fill=True))


def _ids(side: Side, id: str | None) -> pd.Series | None:
    with reading(side.source.path):
        if side.source.format == "lines":
            return None
        if id is not None and columns.folded(id) not in map(columns.folded, side.frame.columns):
            # The two files may call it differently, as long as one says plain "id".
            if (plain := columns.optional(side.frame, None, "id")) is not None:
                return plain
        return columns.optional(side.frame, id, "id")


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
            if not both.all():
                same = table[twin].dtype == cells.dtype != "category"
                pair = [each if same else each.astype("str") for each in (table[twin], cells)]
                table[twin] = pair[0].fillna(pair[1])
            return
    table[f"{name}_reference"] = cells


def _keys(side: Side, ids: pd.Series, caseless: bool) -> pd.Index:
    with reading(side.source.path):
        # macOS decomposes the accents in file names.
        text = pd.Series(columns.labels(ids), index=ids.index).astype("str")
        if not text.str.isascii().all():
            text = text.str.normalize("NFC")
        keys = pd.Index(text.str.lower() if caseless else text)
        if keys.hasnans:
            columns.reject(ids, keys.isna(), "is no id; give every row one, to join the files by")
        if not keys.is_unique:
            columns.reject(ids, keys.duplicated(), "is the id of an earlier row too; remove one")
    return keys


def _by_id(sides: list[Side], ids: list[pd.Series], notes: list[str]) -> list[Ints]:
    if all(side.source.single and side.source.format in ITEMS for side in sides):
        return [np.zeros(1, dtype=np.int64) for _ in sides]
    caseless = any(side.source.format in _CASELESS for side in sides)
    keys = [_keys(side, each, caseless) for side, each in zip(sides, ids, strict=True)]
    every = keys[0].append(keys[1][keys[0].get_indexer(keys[1]) < 0])
    places = [each.get_indexer(every) for each in keys]
    for side, own, at in zip(sides[1:], ids[1:], places[1:], strict=True):
        if not ((at >= 0) & (places[0] >= 0)).any():
            raise InputError(
                f"has no id in common with {sides[0].source.name}: its ids are "
                f"{listed(own, 3) or 'none'} and the run's are {listed(ids[0], 3) or 'none'}; "
                "spell them the same way, or name the right column with --id",
                file=side.source.path,
            )
    run, first = (side.source.name for side in sides[:2])
    own, theirs = places[:2]
    gaps = [
        (ids[0].iloc[own[theirs < 0]], run, first, "left out of the scores"),
        (ids[1].iloc[theirs[own < 0]], first, run, "scored as unanswered"),
    ]
    for side, key, names, at in list(zip(sides, keys, ids, places, strict=True))[2:]:
        other = side.source.name
        gaps.append(
            (ids[1].iloc[theirs[(theirs >= 0) & (at < 0)]], first, other, "scored without it")
        )
        gaps.append((names[keys[1].get_indexer(key) < 0], other, first, "left out of the scores"))
    for names, here, there, fate in gaps:
        if n := len(names):
            count, verb = ("1 id", "is") if n == 1 else (f"{n:,} ids", "are")
            shown = listed(sorted(map(str, names)), 3)
            notes.append(f"{count} in {here} {verb} not in {there} and {verb} {fate}: {shown}.")
    return places


def _by_line(sides: list[Side], ids: list[pd.Series | None], truth: str) -> list[Ints]:
    run = sides[0]
    keyed = [side for side, each in zip(sides, ids, strict=True) if each is not None]
    for side, each in zip(sides, ids, strict=True):
        # Only a table or Kaldi file beside plain lines has an order that can be trusted.
        if each is None and keyed:
            ordered = all(other.source.format not in (*ITEMS, "ctm") for other in keyed)
            if side.source.format in TABLES or not ordered:
                problem = f"has no ids but {keyed[0].source.name} does"
                remedy = "give both an id column of the same name, and name it with --id"
                raise InputError(f"{problem}; {remedy}", file=side.source.path)
        if len(side.frame) != len(run.frame):
            raise InputError(
                f"has {len(side.frame):,} items but {run.source.name} has {len(run.frame):,}; "
                "files without ids are joined by line, so make them equal or give both ids",
                file=side.source.path,
            )
        if side is not run:
            _refuse_shuffled(run, side, truth)
    return [np.arange(len(run.frame)) for _ in sides]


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
