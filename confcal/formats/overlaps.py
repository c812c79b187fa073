"""Files of one folder that hold the same items, and so cannot be one run."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints, run_starts
from confcal.core.errors import InputError, listed, quoted
from confcal.core.ids import key_of, repeated
from confcal.formats.cells import is_plain
from confcal.formats.source import is_part

# Files without ids are the same items where their truths would seldom agree so by chance.
_CHANCE = 0.1
# How many of each file's rows are looked for in the others.
_SAMPLE = 20
_FOLD = re.compile(r"(?i)(fold|split|cv)[-_= ]?\d+")


def refuse_overlaps(
    frame: pd.DataFrame, files: pd.Series, id: Sequence[str], truth: str, own: Collection[str]
) -> None:
    """Stop where two files hold the same items: pooled, they would describe neither system."""
    frame, places = frame.reset_index(drop=True), files.cat.codes.to_numpy()
    firsts = run_starts(places)
    sizes = np.diff(firsts, append=len(places))
    if (len(id) > 1 and "file" in map(columns.folded, id)) or len(firsts) < 2:
        return
    remedy = "score each by itself, or set two side by side with confcal compare"
    if all(columns.places(frame, name) for name in id):
        ids = key_of(frame, id)
        # Each file's first ids are enough to go by, and save hashing all: 0.2 s in a million.
        starts = firsts[:, None] + np.arange(_SAMPLE)
        heads = ids.iloc[np.unique(starts.clip(max=len(ids) - 1))].dropna().unique()
        if not repeated(ids[ids.isin(heads)]).any():
            return
        codes = columns.label_codes(ids)[0]
        # An id that repeats inside a file, as a forecast's series does, is the task's to judge.
        if not pd.DataFrame({"id": codes, "file": places})[codes >= 0].duplicated().any():
            again = int(np.argmax(repeated(ids)))
            both = files.iloc[[int(np.argmax(codes == codes[again])), again]]
            key = " ".join(f"--id {name}" for name in ("file", *id))
            raise InputError(
                f"{listed(both)} both have the id {quoted(ids.iloc[again])}, as two systems "
                f"would; {remedy}. If each file numbers its own items, give {key}"
            )
    paths = [Path(name) for name in files.cat.categories]
    if all(is_part(path) and path.parent == paths[0].parent for path in paths):
        return
    otherwise = "If every row is a different item, give --id row"
    folds = all(_FOLD.search(str(path)) for path in paths)
    folds = folds and len({_FOLD.sub("", str(path)) for path in paths}) == 1
    if twins := _twins(frame, firsts, sizes, truth, own, folds):
        raise InputError(
            f"{listed(files.iloc[twins])} seem to hold the same items, as two systems would; "
            f"{remedy}. {otherwise}"
        )
    if copy := _copy(frame, firsts, sizes):
        whole, part = map(quoted, files.iloc[copy])
        raise InputError(
            f"{whole} holds the rows of {part} too, which would count twice; "
            f"score it by itself, or leave it out with a pattern. {otherwise}"
        )


def _copy(frame: pd.DataFrame, firsts: Ints, sizes: Ints) -> list[int]:
    """The first rows of the longest file and of another that is a part of it, if one is."""
    start, size = firsts[sizes.argmax()], sizes.max()
    frame = frame.loc[:, [is_plain(column) for _, column in frame.items()]]
    # Where rows are too alike to be recognised one by one, the other files may still add up to it.
    if len(firsts) > 2 and 2 * size == len(frame) and size >= _SAMPLE:
        rows = _hashes(frame)
        inside = rows.iloc[start : start + size]
        if rows.nunique() > 3 and rows.value_counts().sub(2 * inside.value_counts()).eq(0).all():
            return [start, next(first for first in firsts if first != start)]
    others = firsts[(firsts != start) & (sizes >= _SAMPLE)]
    heads = frame.iloc[(others[:, None] + np.arange(_SAMPLE)).ravel()]
    whole = frame.iloc[start : start + size]
    for place in reversed(range(frame.shape[1])):
        whole = whole[whole.iloc[:, place].isin(heads.iloc[:, place].unique())]
    times = _hashes(whole).value_counts().reindex(_hashes(heads), fill_value=0)
    found = times.to_numpy().reshape(-1, _SAMPLE)
    # By chance, about as many rows would be absent from it as are there exactly once.
    copied = (found > 0).all(axis=1) & ((found == 1).mean(axis=1) >= 0.75)
    return [start, others[copied][0]] if copied.any() else []


def _hashes(rows: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(rows, index=False)


def _twins(
    frame: pd.DataFrame, firsts: Ints, sizes: Ints, truth: str, own: Collection[str], folds: bool
) -> list[int]:
    """The first rows of two files that have the same truths, by line or by some name."""
    truths, chance = np.zeros(len(frame), dtype=np.int64), np.ones(len(firsts))
    if columns.places(frame, truth) and is_plain(cells := columns.find(frame, truth)):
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
        size = sizes[firsts == found[0]][0]
        pair = [frame.iloc[first : first + size] for first in found]
        if not (folds and _stratified(pair, truths[found[0] :][:size], own)):
            return found
    names = _names(frame, slice(sizes[0]), {*own, columns.folded(truth)})
    return next(filter(None, (alike(key, sizes > 2) for key in names)), [])


def _stratified(pair: list[pd.DataFrame], truths: Ints, own: Collection[str]) -> bool:
    """Whether two folds have the same truths only because they were cut from sorted classes.

    On the same items, two models would tend to be sure, and to err, on the same rows.
    """
    if not len(run_starts(truths)) == len(np.unique(truths)) <= len(truths) / 2:
        return False
    for name in own:
        with suppress(InputError):
            figures = np.column_stack([columns.floats(columns.find(x, name)) for x in pair])
            ranks = pd.DataFrame(figures).groupby(truths).rank(pct=True)
            ranks -= ranks.groupby(truths).transform("mean")
            if ranks.corr().to_numpy()[0, 1] > 3 / np.sqrt(len(truths)):
                return False
    return True


def _names(frame: pd.DataFrame, first: slice, spent: Collection[str]) -> Iterator[Ints]:
    """The columns that give each row of the first file a name. Files may share dates or numbers."""
    for name, column in frame.items():
        cells = column.iloc[first]
        if columns.folded(name) in spent or cells.dtype != "str" or not cells.is_unique:
            continue
        if cells.str.contains(r"^[^\d+-]|[A-Za-z]{2}").all():
            yield columns.label_codes(column)[0].astype(np.int64)
