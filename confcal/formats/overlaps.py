"""Files of one folder that hold the same items, and so cannot be one run."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints, run_starts
from confcal.core.errors import InputError, listed, quoted
from confcal.core.ids import item_ids, repeated
from confcal.formats.source import is_part

# Files without ids are the same items where their truths would seldom agree so by chance.
_CHANCE = 0.1


def refuse_systems(
    frame: pd.DataFrame, files: pd.Series, id: Sequence[str], truth: str, own: Collection[str]
) -> None:
    """Stop where two files hold the same items: pooled, they would describe neither system."""
    places = files.array.codes
    if "file" in map(columns.folded, id) or len(run_starts(places)) < 2:
        return
    remedy = "score each by itself, or set two side by side with confcal compare"
    if all(columns.places(frame, name) for name in id):
        ids = item_ids(frame, id, distinct=False)
        assert ids is not None
        if not (repeats := repeated(ids)).any():
            return
        codes = columns.label_codes(ids)[0]
        # An id that repeats inside a file, as a forecast's series does, is the task's to judge.
        if not pd.DataFrame({"id": codes, "file": places})[codes >= 0].duplicated().any():
            again = int(np.argmax(repeats))
            both = files.iloc[[int(np.argmax(codes == codes[again])), again]]
            key = " ".join(f"--id {name}" for name in ("file", *id))
            raise InputError(
                f"{listed(both)} both have the id {quoted(ids.iloc[again])}, as two systems "
                f"would; {remedy}. If each file numbers its own items, give {key}"
            )
    paths = [Path(name) for name in files.array.categories]
    if all(is_part(path) and path.parent == paths[0].parent for path in paths):
        return
    if twins := _twins(frame, places, truth, own):
        raise InputError(
            f"{listed(files.iloc[twins])} seem to hold the same items, as two systems would; "
            f"{remedy}. If the items differ, name the columns that tell them apart with --id"
        )


def _twins(frame: pd.DataFrame, places: Ints, truth: str, own: Collection[str]) -> list[int]:
    """The first rows of two files that have the same truths, by line or by some name."""
    firsts = run_starts(places)
    sizes = np.diff(firsts, append=len(places))
    truths, chance = np.zeros(len(frame), dtype=np.int64), np.ones(len(firsts))
    if columns.places(frame, truth) and not columns.holds_lists(
        cells := columns.find(frame, truth)
    ):
        truths = columns.label_codes(cells)[0].astype(np.int64) + 1
        chance = np.multiply.reduceat(np.bincount(truths)[truths] / len(truths), firsts)
    telling = chance * len(firsts) * (len(firsts) - 1) / 2 < _CHANCE

    def alike(key: Ints | int, among: np.ndarray) -> list[int]:
        # A sum of hashes does not depend on the order of the rows.
        sums = np.add.reduceat(pd.util.hash_array(key * (len(frame) + 1) + truths + 1), firsts)
        seen = pd.Series(sums, index=firsts)[among]
        again = seen[seen.duplicated()]
        return seen.index[seen == again.iloc[0]][:2].tolist() if len(again) else []

    if not alike(0, sizes > 1):
        return []
    if found := alike(np.arange(len(frame)) - np.repeat(firsts, sizes), telling):
        return found
    names = _names(frame, slice(sizes[0]), {*own, columns.folded(truth)})
    return next(filter(None, (alike(key, sizes > 2) for key in names)), [])


def _names(frame: pd.DataFrame, first: slice, spent: Collection[str]) -> Iterator[Ints]:
    """The columns that give each row of the first file a name. Files may share dates or numbers."""
    for name, column in frame.items():
        cells = column.iloc[first]
        if columns.folded(name) in spent or cells.dtype != "str" or not cells.is_unique:
            continue
        if cells.str.contains(r"^[^\d+-]|[A-Za-z]{2}").all():
            yield columns.label_codes(column)[0].astype(np.int64)
