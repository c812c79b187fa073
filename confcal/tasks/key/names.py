"""Read a musical key however it is spelled. A key is 12 × its mode's number + its pitch class."""

import re

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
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


def mode_of(word: str) -> int:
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
        mode = mode_of(word)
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


def read(column: pd.Series) -> Ints:
    """Each cell's place in NAMES, or BLANK."""
    codes, spellings = columns.label_codes(column)
    keys = [*map(parse, spellings.to_pylist()), BLANK]
    cells = np.array(keys, dtype=np.int8).take(codes)
    if UNREADABLE in keys:
        remedy = "write it like Am, A minor, F#, Bb:maj or 8A, or none where there is no key"
        columns.reject(column, cells == UNREADABLE, f"is not a key; {remedy}")
    return cells


def all_bare(column: pd.Series) -> bool:
    """Whether there are keys and none shows its mode, by a word or by its letter's case."""
    texts = [text for text in columns.label_codes(column)[1].to_pylist() if _is_key(text)]
    names = [_NAME.fullmatch(text.rpartition("/")[2].strip()) for text in texts]
    cases = {text[0].islower() for text in texts}
    return len(cases) == 1 and all(name and not name[4] for name in names)


def _is_key(text: str) -> bool:
    return 0 <= parse(text) < KEYLESS
