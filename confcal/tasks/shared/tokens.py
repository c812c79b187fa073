"""Lines of text as integer words, so that all later work is arithmetic on arrays."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Ints, spans, starts
from confcal.core.threads import threaded
from confcal.tasks.shared.truths import matched

T = TypeVar("T")
TEXT = pa.large_string()
EMPTY, SPACE = pa.scalar("", TEXT), pa.scalar(" ", TEXT)
# A block of this many bytes is worked on within the processor's cache.
BLOCK = 2**20
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"


class Tokens(NamedTuple):
    """Line i is `vocabulary[codes[offsets[i]:offsets[i + 1]]]`."""

    codes: Ints
    offsets: Ints
    vocabulary: pa.Array

    @property
    def lengths(self) -> Ints:
        """The number of words in each line."""
        return self.offsets[1:] - self.offsets[:-1]

    def joined(self) -> pa.Array:
        """The lines, with single spaces between their words."""
        words = self.vocabulary.take(self.codes)
        return pc.binary_join(pa.LargeListArray.from_arrays(self.offsets, words), SPACE)


def lines(column: pd.Series) -> pa.Array:
    """A column's texts; a missing one is empty."""
    return columns.texts(column).fill_null(EMPTY)


def items(frame: pd.DataFrame, count: str | None) -> Ints:
    """How many scored items each row stands for: none where it has no reference."""
    return matched(frame) * (1 if not count else columns.counts(columns.find(frame, count)))


def unspaced(texts: pd.Series) -> Bools:
    """The texts with words in a script that puts no spaces between them."""
    return np.asarray(pc.match_substring_regex(lines(texts), UNSPACED + "{2}"))


def byte_offsets(texts: pa.Array) -> Ints:
    """Where each text begins in the array's bytes, and where the last one ends."""
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def in_blocks(work: Callable[[slice], T], sizes: Ints, block: int = BLOCK) -> list[T]:
    """`work` on each run of rows of about `block` in size; `sizes` is cumulative from 0."""
    # Beyond one block the number is even, so that two threads finish together.
    count = 2 * ((sizes[-1] - sizes[0] + block) // (2 * block))
    marks = np.linspace(sizes[0], sizes[-1], count + 1)[1:-1]
    inner = sorted(set(np.searchsorted(sizes, marks).tolist()) - {0, len(sizes) - 1})
    blocks = [slice(*ends) for ends in pairwise([0, *inner, len(sizes) - 1])]
    return threaded(work, blocks)


def cut(texts: pa.Array) -> Tokens:
    """The pieces between ASCII spaces, empty ones included.

    Each piece is hashed where it lies, with its space, which is several times faster than
    Arrow's splitting kernels because those copy every word. The README's ratios for WER and BLEU
    rest on it.
    """
    padded = pc.binary_join_element_wise(texts, EMPTY, SPACE)
    edges, data = byte_offsets(padded), padded.buffers()[2]
    ends = np.empty(edges[-1] + 1, dtype=bool)
    ends[0] = True
    np.equal(np.frombuffer(data, np.uint8, edges[-1]), ord(" "), out=ends[1:])
    bounds = np.flatnonzero(ends)
    pieces = pa.Array.from_buffers(TEXT, len(bounds) - 1, [None, pa.py_buffer(bounds), data])
    coded = pieces.dictionary_encode()
    vocabulary = pc.ascii_rtrim(coded.dictionary, " ")
    return Tokens(coded.indices.to_numpy(), np.searchsorted(bounds, edges), vocabulary)


def respell(tokens: Tokens, spellings: pa.Array) -> Tokens:
    """Replace each word of the vocabulary by the words, if any, of its spelling."""
    lists = pc.utf8_split_whitespace(spellings)
    real = np.diff(byte_offsets(lists.values)) > 0
    coded, edges = lists.values.filter(real).dictionary_encode(), starts(real)[lists.offsets]
    lengths = np.diff(edges).take(tokens.codes)
    codes = coded.indices.to_numpy().take(spans(edges.take(tokens.codes), lengths))
    return Tokens(codes, starts(lengths)[tokens.offsets], coded.dictionary)


def rewritten(texts: pa.Array, chosen: Bools, write: Callable[[list[str]], list[str]]) -> pa.Array:
    """The texts with the chosen ones passed through Python."""
    written = pa.array(write(texts.filter(chosen).to_pylist()), TEXT)
    return pc.replace_with_mask(texts, chosen, written)


def words(tokens: Tokens) -> Tokens:
    """From `cut`'s pieces, the words between any Unicode whitespace, as `str.split` finds them.

    >>> words(cut(pa.array(["to be\\tor  not", "", "to be"], TEXT))).lengths.tolist()
    [4, 0, 2]
    """
    printable = pc.all(pc.utf8_is_printable(tokens.vocabulary), min_count=0).as_py()
    if printable and np.diff(byte_offsets(tokens.vocabulary)).all():
        return tokens
    return respell(tokens, tokens.vocabulary)
