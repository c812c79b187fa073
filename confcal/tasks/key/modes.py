"""Keys that a table writes in two columns, a bare tonic in one and its mode in the other."""

import re

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, quoted
from confcal.tasks.key import names
from confcal.tasks.key.names import BLANK, KEYLESS, UNREADABLE
from confcal.tasks.shared.truths import NONE_WORDS

_MODE_NAME = re.compile(r"(scale|mode|major|minor|tonality|(?<![a-z])(maj|min))(?![a-z])")
# How many cells show whether a column of another name holds modes.
_SAMPLE = 1000


def keys(frame: pd.DataFrame, column: pd.Series) -> tuple[Ints, str | None]:
    """Each cell's key, and the name of the column that its mode came from, if another.

    Bare tonics take their mode from the column that is named after theirs, as `true_scale` is
    after `true_key`. Beside any other column of modes they stop the run.
    """
    found = names.read(column)
    named = [cells for _, cells in frame.items() if _may_hold_modes(cells)]
    if not named or not names.all_bare(column):
        return found, None
    tonal = (found != BLANK) & (found != KEYLESS)
    own = [cells for cells in named if _named_after(cells.name, column.name)]
    for cells in (*own, *named):
        modes = _modes(cells)
        # Whether 1 is major or minor differs from tool to tool.
        labels = set(columns.labels(cells).categories.str.lower()) - {*columns.MISSING}
        coded = bool(labels) and labels <= {*columns.FLAGS}
        if not coded and not (modes >= 0).any():
            continue
        if not coded and _named_after(cells.name, column.name):
            if (unread := tonal & (modes < 0)).any():
                problem = f"is no mode for the tonic in {quoted(column.name)}"
                columns.reject(cells, unread, f"{problem}; write major or minor")
            return np.where(tonal, 12 * modes + found % 12, found), str(cells.name)
        if coded or (tonal & (modes >= 0) & (modes != found // 12)).any():
            raise InputError(
                f"holds bare tonics, beside modes in {quoted(cells.name)}; write each key whole, "
                f"like A minor, or put major and minor in a column {quoted(f'{column.name}_mode')}",
                column=column.name,
            )
    return found, None


def _may_hold_modes(column: pd.Series) -> bool:
    """Whether its name says so, or most of its cells do. A lone `m` or `M` could be anything."""
    if columns.holds_lists(column):
        return False
    if _MODE_NAME.search(columns.folded(column.name)):
        return True
    if column.dtype.kind != "O":
        return False
    words = [str(cell).strip() for cell in column.iloc[:: 1 + len(column) // _SAMPLE].dropna()]
    words = [word for word in words if word.lower() not in (*columns.MISSING, *NONE_WORDS)]
    modes = [word for word in words if names.mode_of(word) in (names.MAJOR, names.MINOR)]
    return 2 * len(modes) > len(words) and {*modes} not in ({"m"}, {"M"})


def _named_after(modes: object, tonics: object) -> bool:
    name, tonic = columns.folded(modes), columns.folded(tonics)
    head, word, tail = tonic.rpartition("tonic" if "tonic" in tonic else "key")
    return any(
        re.fullmatch(rf"{re.escape(tonic)}[ ._]?{mode}", name)
        or (word and name == head + mode + tail)
        for mode in ("scale", "mode")
    )


def _modes(column: pd.Series) -> Ints:
    """Each cell's place in MODES, or UNREADABLE."""
    codes, words = columns.label_codes(column)
    modes = [names.mode_of(word) for word in words.to_pylist()]
    return np.array([*modes, UNREADABLE], dtype=np.int8).take(codes)
