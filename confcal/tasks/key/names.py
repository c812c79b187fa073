"""Read a musical key however it is spelled. A key is 12 × its mode's number + its pitch class."""

import re

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, quoted
from confcal.tasks.shared.truths import NONE_WORDS

MODES = ("major", "minor", "dorian", "phrygian", "lydian", "mixolydian", "locrian", "other")
MAJOR, MINOR = 0, 1
_MAJOR_TONICS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_OTHER_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
NAMES = (
    *(f"{tonic} major" for tonic in _MAJOR_TONICS),
    *(f"{tonic} {mode}" for mode in MODES[1:] for tonic in _OTHER_TONICS),
    "none",
)
KEYLESS, BLANK, UNREADABLE = len(NAMES) - 1, -1, -2

_MODE_WORDS = {mode: number for number, mode in enumerate(MODES)}
_MODE_WORDS |= {"maj": MAJOR, "ionian": MAJOR, "min": MINOR, "aeolian": MINOR}
_LETTERS = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_NAME = re.compile(
    r"([A-Ga-g])(?:( ?[#♯]|[ -]?(?i:sharp))|(b| ?♭|[ -]?(?i:flat)))?(?:[\s:_-]{0,3}([A-Za-z]+))?"
)
_WHEEL = re.compile(r"(0?[1-9]|1[0-2])([abmd])")
_MODE_NAME = re.compile(r"(scale|mode|major|minor|tonality|(?<![a-z])(maj|min))(?![a-z])")
# How many cells show whether a column of another name holds modes.
_SAMPLE = 1000


def _mode_of(word: str) -> int:
    """A mode's place in MODES, or UNREADABLE."""
    return {"M": MAJOR, "m": MINOR}.get(word, _MODE_WORDS.get(word.lower(), UNREADABLE))


def _spelled(text: str, implied: int | None = None) -> int:
    if wheel := _WHEEL.fullmatch(text.lower()):
        # C major is 8B in Camelot and 1d in Open Key; each step up adds a fifth.
        major = 7 * (int(wheel[1]) - (8 if wheel[2] in "ab" else 1))
        return 12 * MINOR + (major + 9) % 12 if wheel[2] in "am" else major % 12
    if not (name := _NAME.fullmatch(text)):
        return UNREADABLE
    letter, sharp, flat, word = name.groups()
    if word:
        mode = _mode_of(word)
    else:
        mode = implied if implied is not None else MINOR if letter.islower() else MAJOR
    pitch = (_LETTERS[letter.lower()] + bool(sharp) - bool(flat)) % 12
    return UNREADABLE if mode == UNREADABLE else 12 * mode + pitch


def parse(text: str) -> int:
    """A key's place in NAMES, or BLANK, or UNREADABLE.

    >>> [NAMES[parse(text)] for text in ("bb", "AM", "8A", "F♯/G♭ minor", "X")]
    ['Bb minor', 'A major', 'A minor', 'F# minor', 'none']
    """
    if text.lower() in NONE_WORDS:
        return KEYLESS
    if text.lower() in columns.MISSING:
        return BLANK
    first, slash, second = text.partition("/")
    if not slash:
        return _spelled(text)
    key = _spelled(second.strip())
    return key if key >= 0 and _spelled(first.strip(), key // 12) == key else UNREADABLE


def _read(column: pd.Series) -> Ints:
    """Each cell's place in NAMES, or BLANK."""
    codes, spellings = columns.label_codes(column)
    keys = [*map(parse, spellings.to_pylist()), BLANK]
    cells = np.array(keys, dtype=np.int8).take(codes)
    if UNREADABLE in keys:
        remedy = "write it like Am, A minor, F#, Bb:maj or 8A, or none where there is no key"
        columns.reject(column, cells == UNREADABLE, f"is not a key; {remedy}")
    return cells


def _all_bare(column: pd.Series) -> bool:
    """Whether there are keys and none shows its mode, by a word or by its letter's case."""
    texts = [x for x in columns.label_codes(column)[1].to_pylist() if 0 <= parse(x) < KEYLESS]
    names = [_NAME.fullmatch(text.rpartition("/")[2].strip()) for text in texts]
    cases = {text[0].islower() for text in texts}
    return len(cases) == 1 and all(name and not name[4] for name in names)


def keys(frame: pd.DataFrame, column: pd.Series) -> tuple[Ints, str | None]:
    """Each cell's key, and the name of the column that its mode came from, if another.

    Bare tonics take their mode from the column that is named after theirs, as `true_scale` is
    after `true_key`. Beside any other column of modes they stop the run.
    """
    found = _read(column)
    named = [cells for _, cells in frame.items() if _may_hold_modes(cells)]
    if not named or not _all_bare(column):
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
    modes = [word for word in words if _mode_of(word) in (MAJOR, MINOR)]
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
    modes = [_mode_of(word) for word in words.to_pylist()]
    return np.array([*modes, UNREADABLE], dtype=np.int8).take(codes)
