"""How words are written for comparison: composed, and perhaps without case or punctuation."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from confcal.tasks.shared import tokens

# A dash or an ellipsis parts the words around it, in scripts that have spaces. A hyphen does not.
_PARTING = (
    rf"(?<!{tokens.UNSPACED}|\p{{P}})(?=\p{{P}}*(?:[‒–—―⸺⸻…]|--|\.\.))"
    rf"\p{{P}}++(?!{tokens.UNSPACED})"
)
# Python keeps the dot of Turkish İ in lower case, as a mark on top of the i's own.
_DOTTED_I = "i\u0307"


@dataclass(frozen=True)
class Spelling:
    """Which differences between two words are ignored."""

    ignore_case: bool = False
    strip_punctuation: bool = False

    def __call__(self, word: str) -> str:
        """The word as it is compared, which may be no word or several.

        >>> Spelling(ignore_case=True, strip_punctuation=True)("İzmir—it's")
        'izmir its'
        """
        if self.ignore_case:
            word = word.lower().replace(_DOTTED_I, "i")
        if self.strip_punctuation and not word.isalnum():
            word = _pattern(r"\p{P}+").sub("", _pattern(_PARTING).sub(" ", word)).strip()
        return unicodedata.normalize("NFC", word)

    def forms(self, vocabulary: pa.Array) -> pa.Array:
        """Many words as they are compared. Python rewrites only those that may change."""
        same = tokens.mask(pc.string_is_ascii(vocabulary))
        # Not Arrow's utf8_normalize, which in some versions does not compose.
        foreign = " ".join(vocabulary.filter(~same).to_numpy(zero_copy_only=False))
        if unicodedata.is_normalized("NFC", foreign) and _DOTTED_I not in foreign:
            same = np.ones(len(vocabulary), dtype=bool)
        if self.ignore_case:
            same = same & tokens.mask(pc.equal(vocabulary, pc.utf8_lower(vocabulary)))
        if self.strip_punctuation:
            same = same & tokens.mask(pc.utf8_is_alnum(vocabulary))
        return tokens.rewritten(vocabulary, ~same, lambda some: [*map(self, some)])

    def undotted(self, sides: list[pa.Array]) -> list[pa.Array]:
        """Lower a word's I to Turkish ı where its pair of texts shows that this is its spelling."""
        # Most runs lack even the first byte of ı, and seeing so saves a tenth of `wer`'s time.
        if not self.ignore_case or not any(map(_may_hold_dotless, sides)):
            return sides
        rows = np.any([tokens.mask(pc.match_substring_regex(x, "ı")) for x in sides], axis=0)
        if not rows.any():
            return sides
        written: list[list[str]] = [[], []]
        for pair in zip(*(side.filter(rows).to_pylist() for side in sides), strict=True):
            seen = {self(_dotless(word)) for word in " ".join(pair).split() if "ı" in word}
            for texts, text in zip(written, pair, strict=True):
                words = [
                    _dotless(word) if "I" in word and self(_dotless(word)) in seen else word
                    for word in text.split()
                ]
                texts.append(" ".join(words))
        both = zip(sides, written, strict=True)
        return [pc.replace_with_mask(side, rows, pa.array(new, side.type)) for side, new in both]


@cache
def _pattern(text: str) -> Any:
    import regex

    return regex.compile(text)


def _may_hold_dotless(texts: pa.Array) -> bool:
    data = texts.buffers()[2]
    return data is not None and np.frombuffer(data, np.uint8).max(initial=0) >= "ı".encode()[0]


def _dotless(word: str) -> str:
    return unicodedata.normalize("NFC", word).replace("I", "ı")
