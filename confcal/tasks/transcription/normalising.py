"""Rewrite whole texts before they are compared, and trace each new word to those it came from.

A normaliser is any function of a text, so the tracing can only ask it about pieces of the text.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeAlias

from rapidfuzz.distance import LCSseq

from confcal import tasks
from confcal.core.errors import InputError, quoted

Normalize: TypeAlias = str | Callable[[str], str] | None
# For each new word, the places of the written words that it came from.
Origins = list[list[int]]
# The most words that are tried as one phrase, such as a number spelled out.
_LONGEST_PHRASE = 40


class Normaliser:
    """What `normalize` names, as a function from a text to its words."""

    def __init__(self, normalize: str | Callable[[str], str]) -> None:
        self._function = _function(normalize)
        # Words and short phrases come up again and again.
        self._phrase = cache(self)

    def __call__(self, text: str) -> list[str]:
        """The text's words, once it is normalised."""
        written = self._function(text)
        if not isinstance(written, str):
            raise InputError(f"--normalize must give back text, not {type(written).__name__}")
        return written.split()

    def texts(self, texts: list[str]) -> list[str]:
        """Many texts, normalised. An empty one stays so."""
        written = {text: " ".join(self(text)) for text in dict.fromkeys(texts) if text.strip()}
        return [written.get(text, "") for text in texts]

    def origins(self, words: list[str], normalised: list[str]) -> Origins:
        """Where each normalised word came from.

        >>> english = Normaliser("english")
        >>> english.origins(["Um", "it's", "twenty", "five"], ["it", "is", "25"])
        [[1], [1], [2, 3]]
        """
        found: Origins = []
        start = 0
        while len(found) < len(normalised):
            end, made = self._next_phrase(words, start, normalised, len(found))
            found += self._within(words, range(start, end), made)
            start = end
        return found

    def _next_phrase(
        self, words: list[str], start: int, normalised: list[str], done: int
    ) -> tuple[int, list[str]]:
        """The end of the fewest words that give what comes next, and what they give."""
        for end in range(start + 1, min(start + _LONGEST_PHRASE + 1, len(words))):
            made = self._phrase(" ".join(words[start:end]))
            if made == normalised[done : done + len(made)]:
                return end, made
        return len(words), normalised[done:]

    def _within(self, words: list[str], places: range, made: list[str]) -> Iterator[list[int]]:
        """A word that came through unchanged is itself, and the others share those between."""
        if len(places) == 1:
            yield from [[places[0]]] * len(made)
            return
        pieces = [(place, piece) for place in places for piece in self._phrase(words[place])]
        sources = [place for place, _ in pieces]
        if len(made) == 1:
            yield sources or [*places]
            return
        read = written = 0
        matches = LCSseq.editops([piece for _, piece in pieces], made).as_matching_blocks()
        for match in matches:
            # A word that came from nowhere goes with its neighbours.
            between = sources[read : match.a] or sources[max(0, read - 1) : read + 1] or [*places]
            yield from [between] * (match.b - written)
            yield from ([place] for place in sources[match.a : match.a + match.size])
            read, written = match.a + match.size, match.b + match.size


def _english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    whisper = EnglishTextNormalizer()

    def english(text: str) -> str:
        try:
            return whisper(text)
        except (AssertionError, ValueError):
            # It fails on a number of thousands of digits, which a looping recogniser may write.
            problem = f"--normalize english cannot read the text {quoted(text)}"
            raise InputError(f"{problem}; shorten its longest number") from None

    return english


def _function(normalize: object) -> Callable[[str], str]:
    if callable(normalize):
        return normalize
    if normalize == "english":
        return _english()
    if isinstance(normalize, str) and ":" in normalize:
        return tasks.function(normalize)
    raise InputError(
        f"--normalize takes english, or module:NAME for your function, not {quoted(normalize)}"
    )
