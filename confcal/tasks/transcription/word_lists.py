"""Columns that hold a number for each predicted word: its confidence, or when it was said."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, starts
from confcal.core.blanks import Missing
from confcal.core.errors import InputError
from confcal.core.lists import number_lists
from confcal.core.text import counted
from confcal.tasks.transcription.normalising import Origins

# The columns of words' times, and which of its parts' times a merged word takes.
TIMES = {"word_start": np.fmin, "word_end": np.fmax}


class WordLists(NamedTuple):
    """Every item's numbers in one array. An item that gives none is not `given`."""

    column: pd.Series
    values: Floats
    offsets: Ints
    given: Bools
    # Of the numbers of several words that become one, the one to keep.
    merge: np.ufunc

    def of(self, rows: slice, words: Ints) -> Floats:
        """A number for each word of these rows, which have that many words each."""
        offsets, given = self.offsets[rows.start : rows.stop + 1], self.given[rows]
        if (unequal := given & (np.diff(offsets) != words)).any():
            row = int(np.argmax(unequal))
            noun, remedy = "time", "give one for each word, or none"
            if self.column.name not in TIMES:
                noun, remedy = "confidence", f"{remedy}, or --logprob to average those of tokens"
            raise InputError(
                f"{counted(np.diff(offsets)[row], noun)} for "
                f"{counted(words[row], 'predicted word')}; {remedy}",
                row=self.column.index[rows][row],
                column=self.column.name,
            )
        values = np.full(words.sum(), np.nan)
        values[np.repeat(given, words)] = self.values[offsets[0] : offsets[-1]]
        return values

    def carried(self, changes: Mapping[int, tuple[int, Origins]]) -> "WordLists":
        """The lists once some rows are rewritten: each from so many words, with these origins."""
        sizes, pieces, done = np.diff(self.offsets), [], 0
        for row, (written, origins) in changes.items():
            if self.given[row]:
                old = self.of(slice(row, row + 1), np.array([written]))
                new = [old[x[0]] if len(x) == 1 else self.merge.reduce(old[x]) for x in origins]
                pieces += [self.values[done : self.offsets[row]], np.array(new, dtype=float)]
                sizes[row], done = len(new), self.offsets[row + 1]
        values = np.concatenate([*pieces, self.values[done:]])
        return self._replace(values=values, offsets=starts(sizes))


def word_lists(
    column: pd.Series | None,
    merge: np.ufunc,
    missing: Missing = (),
    read: Callable[[pd.Series], Floats] = columns.floats,
) -> WordLists | None:
    """The column's lists of numbers, or None where it has just one for each item."""
    if column is None or (lists := number_lists(column, missing)) is None:
        return None
    cells, sizes, given = lists
    return WordLists(column, read(cells), starts(sizes), given, merge)
