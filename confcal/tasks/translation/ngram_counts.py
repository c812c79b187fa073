"""sacreBLEU's tokens as integers, and the n-grams that predictions share with references.

The short cuts here hold up the README's ratio for BLEU.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core.arrays import Bools, Ints, run_starts
from confcal.tasks.shared.tokens import TEXT, Tokens, cut, respell, rewritten

ORDERS = (1, 2, 3, 4)
TOKENISERS = {
    "13a": "Tokenizer13a",
    "intl": "TokenizerV14International",
    "zh": "TokenizerZh",
    "char": "TokenizerChar",
    "none": "NoneTokenizer",
}
# No UTF-8 text holds a lone surrogate, so one can part words that are tokenised in a single call.
_FENCE = "\ud800"
_MARKS = '.,:;?!"()/'


def tokenised(texts: pa.Array, name: str, ignore_case: bool) -> Tokens:
    """The texts as sacreBLEU tokenises them, though it sees each distinct word only once.

    Its rules look no further than the character next to a word, so a word between spaces splits
    the same way wherever it stands. Only `intl` and `zh` treat the ends of a line differently.
    """
    tokenise = getattr(import_module(f"sacrebleu.tokenizers.tokenizer_{name}"), TOKENISERS[name])()

    def together(words: list[str]) -> list[str]:
        return tokenise(f"\t{_FENCE}\t".join(["", *words, ""])).split(_FENCE)[1:-1]

    texts = pc.utf8_trim_whitespace(texts) if name == "zh" else pc.utf8_rtrim_whitespace(texts)
    if name == "zh":
        # The tokeniser would isolate these anyway; doing it first turns sentences into words.
        texts = pc.replace_substring_regex(texts, "[\u4e00-\u9fa5]", r" \0 ")
    tokens = cut(texts)
    words = tokens.vocabulary
    if ignore_case:
        words = pa.array([word.lower() for word in words.to_pylist()], TEXT)
    plain = np.asarray(pc.ascii_is_alnum(words)) & (name != "char")
    spellings = words
    if name in ("13a", "intl"):
        # Away from digits, both always isolate these marks, which Arrow does much faster.
        plain |= np.asarray(pc.utf8_is_alpha(words))
        marked = ~plain
        marked[marked] = np.asarray(
            pc.match_substring_regex(words.filter(marked), rf"^[\pL{_MARKS}]+$")
        )
        isolated = pc.replace_substring_regex(words.filter(marked), f"[{_MARKS}]", r" \0 ")
        spellings, plain = pc.replace_with_mask(words, marked, isolated), plain | marked
    spellings = rewritten(spellings, ~plain, together)
    if name in ("intl", "zh"):
        codes, padded = _line_ends(tokens._replace(vocabulary=words), ~plain)
        ends = pa.array([tokenise(word).replace(_FENCE, "") for word in padded], TEXT)
        tokens, spellings = tokens._replace(codes=codes), pa.concat_arrays([spellings, ends])
    return respell(tokens, spellings)


def _line_ends(tokens: Tokens, punctuated: Bools) -> tuple[Ints, list[str]]:
    """Give new codes to punctuated words at the ends of lines, and pad them as they stood."""
    codes, offsets, vocabulary = tokens
    ends = np.zeros(len(codes), dtype=np.int8)
    ends[offsets[:-1]] = 1
    ends[offsets[1:] - 1] += 2
    places = np.flatnonzero((ends > 0) & punctuated[codes])
    kinds, numbers = np.unique(codes[places] * np.int64(4) + ends[places], return_inverse=True)
    codes = codes.copy()
    codes[places] = len(vocabulary) + numbers
    # A fence keeps the space beside it from being stripped.
    forms = {1: f"{{}}\t{_FENCE}", 2: f"{_FENCE}\t{{}}", 3: "{}"}
    words = vocabulary.take(kinds // 4).to_pylist()
    return codes, [forms[k].format(word) for k, word in zip(kinds % 4, words, strict=True)]


class Grams(NamedTuple):
    """The distinct n-grams of one order in each of some items."""

    item: Ints
    # Where one such n-gram begins among all the tokens.
    start: Ints
    predicted: Ints
    # The most that any one reference has.
    allowed: Ints


def grams(tokens: Tokens, sides: int, rows: slice, *, shared_only: bool) -> Iterator[Grams]:
    """The n-grams of each order in turn. Each item has `sides` lines, its prediction first.

    An n-gram's key is the rank of its first n − 1 words and the code of its last, so sorting
    brings equal ones together. With `shared_only`, those that cannot match are not extended.
    """
    offsets = tokens.offsets[rows.start * sides : rows.stop * sides + 1]
    codes, lengths = tokens.codes[offsets[0] : offsets[-1]], np.diff(offsets)
    item, side = np.divmod(np.arange(len(lengths), dtype=np.int32), sides)
    item, side = np.repeat(item, lengths), np.repeat(side, lengths)
    goes_on = np.ones(len(codes), dtype=bool)
    goes_on[(offsets[1:] - offsets[0] - 1)[lengths > 0]] = False
    rank = item.astype(np.int64)
    last: Ints = np.arange(len(codes))
    for order in ORDERS:
        keys, last = _sorted(rank * len(tokens.vocabulary) + codes.take(last), last, len(codes))
        firsts = run_starts(keys)
        rank = np.zeros(len(keys), dtype=np.int64)
        rank[firsts[1:]] = 1
        np.cumsum(rank, out=rank)
        counts = np.bincount(rank * sides + side.take(last), minlength=len(firsts) * sides)
        predicted, allowed = counts[::sides], counts[1::sides]
        for other in range(2, sides):
            allowed = np.maximum(allowed, counts[other::sides])
        example = last.take(firsts)
        yield Grams(item.take(example), example + (offsets[0] + 1 - order), predicted, allowed)
        alive = goes_on.take(last)
        if shared_only:
            alive &= (np.minimum(predicted, allowed) > 0).take(rank)
        kept = np.flatnonzero(alive)
        rank, last = rank.take(kept), last.take(kept) + 1


def _sorted(keys: Ints, places: Ints, size: int) -> tuple[Ints, Ints]:
    """Both arrays in the order of the keys; `places` are below `size`."""
    bits = size.bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], places[order]
    # Sorting values is several times faster than argsort, so the places ride in the low bits.
    packed = keys << bits
    packed |= places
    packed.sort()
    return packed >> bits, packed & (2**bits - 1)
