"""Which rows of a run and its references are one item, by their ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, listed
from confcal.core.ids import REPEATED_ID, id_labels, item_ids
from confcal.core.text import Finding
from confcal.formats.source import Input, Kind, naming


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


def by_id(sides: list[Input], id: Sequence[str]) -> tuple[list[Ints], list[Note]]:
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
