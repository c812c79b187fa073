"""Count and align the edits between prepared transcripts, with RapidFuzz."""

import sys
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from rapidfuzz.distance import Editops, Levenshtein
from rapidfuzz.process import cpdist

from confcal.core.arrays import Bools, Floats, Ints, starts
from confcal.core.errors import InputError
from confcal.tasks.shared.tokens import Tokens

# In the order of the outcomes that they are for a word: correct, wrong, spurious, missed.
OPS = ("correct", "substitution", "insertion", "deletion")
SUBSTITUTION, INSERTION, DELETION = 1, 2, 3
_KINDS = {"replace": SUBSTITUTION, "insert": INSERTION, "delete": DELETION}


def spelled(tokens: Tokens) -> list[str]:
    """Each line with a character for each word. The README's ratio for WER rests on this form."""
    if len(tokens.vocabulary) >= sys.maxunicode:
        raise InputError(
            f"an item has over the limit of {sys.maxunicode:,} different words; split it up"
        )
    if len(tokens.offsets) == 1:
        return []
    # numpy drops trailing NULs from a string, so 0 is no word and only parts the lines.
    letters = np.insert(tokens.codes + 1, tokens.offsets[1:], 0)
    letters[-1] = 1
    return letters.view(f"U{len(letters)}").item()[:-1].split("\0")


def distances(lines: Any) -> Ints:
    """The edit distance of each line in the first half from its fellow in the second."""
    half = len(lines) // 2
    # The hint makes RapidFuzz try a narrow band first, which pays on long, similar lines.
    found = cpdist(
        lines[:half], lines[half:], scorer=Levenshtein.distance, score_hint=31, dtype=np.int64
    )
    return found.reshape(half)


def characters(
    tokens: Tokens, texts: pa.Array | None, *, graphemes: bool, ignore_spaces: bool
) -> tuple[Ints, Ints]:
    """Each pair's edit distance in characters, and the length of its truth.

    `texts` are the tokens' lines, where those are already at hand.
    """
    texts = tokens.joined() if texts is None else texts
    half = len(texts) // 2
    if not graphemes:
        texts = pc.replace_substring(texts, " ", "") if ignore_spaces else texts
        lines = texts.to_numpy(zero_copy_only=False).tolist()
    else:
        codes: dict[str, int] = {}
        clusters = regex.compile(r"(?! )\X" if ignore_spaces else r"\X").findall
        lines = [[codes.setdefault(c, len(codes)) for c in clusters(t)] for t in texts.to_pylist()]
    return distances(lines), np.fromiter(map(len, lines[:half]), np.int64, half)


class Edits(NamedTuple):
    """The word edits of some items, in reading order."""

    tokens: Tokens
    item: Ints
    kind: Ints
    # The place of each edit among all the predicted words.
    place: Ints

    def counts(self) -> Ints:
        """How many edits of each kind (rows, as in OPS) each item (columns) has."""
        items = len(self.tokens.offsets) // 2
        return np.bincount(self.kind * items + self.item, minlength=4 * items).reshape(4, items)

    def right(self) -> Bools:
        """Whether each predicted word is correct."""
        offsets = self.tokens.offsets
        right = np.ones(offsets[-1] - offsets[len(offsets) // 2], dtype=bool)
        right[self.place[self.kind != DELETION]] = False
        return right

    def steps(self, first: int, numbers: Mapping[str, Floats]) -> pa.Table:
        """A row for each predicted word and each deletion; the items are numbered from `first`."""
        codes, offsets, vocabulary = self.tokens
        items = len(offsets) // 2
        sizes = self.tokens.lengths[items:] + self.counts()[DELETION]
        op = np.zeros(sizes.sum(), dtype=np.int8)
        op[self.place + starts(self.kind == DELETION)[:-1]] = self.kind

        def side(words: Ints, absent: Bools) -> pa.Array:
            indices = np.zeros(len(op), dtype=np.int32)
            indices[~absent] = words
            return pa.DictionaryArray.from_arrays(indices, vocabulary, mask=absent, safe=False)

        placed = {name: np.full(len(op), np.nan) for name in ("confidence", *numbers)}
        for name, values in numbers.items():
            placed[name][op != DELETION] = values
        return pa.table(
            {
                "item": np.repeat(np.arange(first, first + items), sizes),
                "position": np.arange(len(op)) - np.repeat(starts(sizes)[:-1], sizes),
                "op": op,
                "truth": side(codes[: offsets[items]], op == INSERTION),
                "prediction": side(codes[offsets[items] :], op == DELETION),
                **placed,
            }
        )


def align(tokens: Tokens) -> Edits:
    """The edits that turn each line of the first half into its fellow in the second."""
    lines = spelled(tokens)
    half = len(lines) // 2
    scripts = list(map(Levenshtein.editops, lines[:half], lines[half:]))
    fields: list[Any] = list(
        chain.from_iterable(chain.from_iterable(map(Editops.as_list, scripts)))
    )
    item = np.repeat(np.arange(half), np.fromiter(map(len, scripts), np.int64, half))
    kind = np.fromiter(map(_KINDS.__getitem__, fields[::3]), np.int64, len(item))
    place = np.fromiter(fields[2::3], np.int64, len(item))
    return Edits(tokens, item, kind, place + tokens.offsets[half + item] - tokens.offsets[half])
