"""Read a run's transcripts and word confidences, and prepare their words for comparison."""

import unicodedata
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.blanks import Missing
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.lists import averaged
from confcal.tasks.shared import truths
from confcal.tasks.shared.tokens import (
    TEXT,
    UNSPACED,
    Tokens,
    byte_offsets,
    cut,
    lines,
    respell,
    rewritten,
    words,
)
from confcal.tasks.transcription import alternatives
from confcal.tasks.transcription.normalising import Normaliser, Normalize
from confcal.tasks.transcription.word_lists import TIMES, WordLists, word_lists

_PUNCTUATION = regex.compile(r"\p{P}+")
# A dash or an ellipsis parts the words around it, in scripts that have spaces. A hyphen does not.
_PARTING = regex.compile(
    rf"(?<!{UNSPACED}|\p{{P}})(?=\p{{P}}*(?:[‒–—―⸺⸻…]|--|\.\.))"
    rf"\p{{P}}++(?!{UNSPACED})"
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
            word = _PUNCTUATION.sub("", _PARTING.sub(" ", word)).strip()
        return unicodedata.normalize("NFC", word)

    def forms(self, vocabulary: pa.Array) -> pa.Array:
        """Many words as they are compared. Python rewrites only those that may change."""
        # Passing over the others holds up the README's ratio for WER.
        same = np.asarray(pc.string_is_ascii(vocabulary))
        # Not Arrow's utf8_normalize, which in some versions does not compose.
        foreign = " ".join(vocabulary.filter(~same).to_numpy(zero_copy_only=False))
        if unicodedata.is_normalized("NFC", foreign) and _DOTTED_I not in foreign:
            same = np.ones(len(vocabulary), dtype=bool)
        if self.ignore_case:
            same &= np.asarray(pc.equal(vocabulary, pc.utf8_lower(vocabulary)))
        if self.strip_punctuation:
            same &= np.asarray(pc.utf8_is_alnum(vocabulary))
        return rewritten(vocabulary, ~same, lambda some: [*map(self, some)])

    def undotted(self, sides: list[pa.Array]) -> list[pa.Array]:
        """Lower a word's I to Turkish ı where its pair of texts shows that this is its spelling."""
        if not self.ignore_case:
            return sides
        rows = np.any([np.asarray(pc.match_substring_regex(x, "ı")) for x in sides], axis=0)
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


def _dotless(word: str) -> str:
    return unicodedata.normalize("NFC", word).replace("I", "ı")


class TextOptions(TypedDict, total=False):
    """The keywords of `score` that say which texts are compared, and how they are prepared."""

    truth: str
    prediction: str
    count: str | None
    ignore_case: bool
    strip_punctuation: bool
    normalize: Normalize
    blank_truth: str | None
    missing: Missing
    na_is_label: bool


class Transcripts(NamedTuple):
    """A run's pairs of texts, with any alternatives decided, and normalised if asked."""

    # The user's table, with its missing cells blank.
    frame: pd.DataFrame
    # The truths, then the predictions: as the table has them, and as they are read.
    sides: list[pd.Series]
    texts: list[pa.Array]
    counted_by: str | None
    # The predicted words' `confidence`, and their TIMES, as far as the run has them.
    lists: dict[str, WordLists]
    spelling: Spelling
    # False where an item has no reference, or one that is not known.
    known: Bools
    # How many optional words each item's reading leaves out.
    forgiven: Ints

    @property
    def sizes(self) -> Ints:
        """The bytes of text before each item."""
        return np.add(*map(byte_offsets, self.texts))

    def prepared(
        self, rows: slice, *, by_character: bool = False
    ) -> tuple[Tokens, pa.Array | None, dict[str, Floats]]:
        """Truths' then predictions' words; the texts, if in final form; the words' `lists`.

        With `by_character`, each character of a script that has no spaces is a word.
        """
        texts = pa.concat_arrays([side[rows] for side in self.texts])
        pieces = cut(texts)
        written = words(pieces)
        forms = self.spelling.forms(written.vocabulary)
        if by_character:
            spaced = pc.replace_substring_regex(forms, rf"({UNSPACED}\p{{M}}*)", r" \1 ")
            forms = pc.utf8_trim(pc.replace_substring(spaced, "  ", " "), " ")
        tokens = written if forms.equals(written.vocabulary) else respell(written, forms)
        numbers = {}
        if self.lists:
            items = len(texts) // 2
            # A word that is dropped takes its confidence with it; one that is split shares it.
            parts = pc.count_substring(forms, " ").to_numpy() + (np.diff(byte_offsets(forms)) > 0)
            parts = parts[written.codes[written.offsets[items] :]]
            for name, each in self.lists.items():
                numbers[name] = each.of(rows, written.lengths[items:]).repeat(parts)
        # Not joining the words again holds up the README's ratio for WER.
        return tokens, texts if tokens is pieces else None, numbers


def read(
    table: Table,
    confidence: str | None,
    *,
    confident: bool = True,
    timed: bool = False,
    logprob: bool = False,
    lower_is_surer: bool = False,
    truth: str = "truth",
    prediction: str = "prediction",
    count: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    normalize: Normalize = None,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> Transcripts:
    """The table's transcripts, with their words' confidences and times where those are wanted."""
    normaliser = None if normalize is None else Normaliser(normalize)
    frame, known = truths.settled_texts(
        table,
        [truth],
        prediction,
        confidence,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )
    spelling = Spelling(ignore_case, strip_punctuation)
    sides = [columns.find(frame, truth), columns.find(frame, prediction)]
    texts = spelling.undotted([lines(side) for side in sides])
    scores = columns.optional(frame, confidence, "confidence") if confident else None
    marked = truths.marked(frame, "alternatives")
    least_sure = np.fmax if lower_is_surer else np.fmin
    sure = word_lists(
        scores, least_sure, missing, columns.logprobs if logprob else columns.confidences
    )
    if logprob and not (sure and _one_a_word(sure, texts[1], marked)):
        frame, sure = averaged(frame, confidence, missing), None
    found = {"confidence": sure}
    if timed:
        found |= {name: word_lists(frame.get(name), merge) for name, merge in TIMES.items()}
    lists = {name: each for name, each in found.items() if each is not None}
    forgiven = np.zeros(len(frame), dtype=np.int64)
    run = Transcripts(frame, sides, texts, count, lists, spelling, known, forgiven)
    if marked.any():
        run = _decided(run, marked, normaliser)
    return _normalised(run, normaliser) if normaliser else run


def _one_a_word(scores: WordLists, predictions: pa.Array, marked: Bools) -> bool:
    """Whether log-probabilities are those of words, and not of a language model's tokens."""
    fits = np.diff(scores.offsets) == words(cut(predictions)).lengths
    return bool((fits | marked | ~scores.given).all())


def _decided(run: Transcripts, marked: Bools, normaliser: Normaliser | None) -> Transcripts:
    """The run once each marked row has its cheapest reading."""

    def spell(text: str) -> list[str]:
        said = normaliser(text) if normaliser else text.split()
        return " ".join(map(run.spelling, said)).split()

    forgiven, changes = run.forgiven.copy(), {}
    readings: list[list[str]] = [[], []]
    for row in np.flatnonzero(marked).tolist():
        parsed = []
        for side, text in zip(run.sides, run.texts, strict=True):
            try:
                parsed.append(alternatives.parse(text[row].as_py()))
            except InputError as error:
                columns.reject(side.iloc[[row]], np.array([True]), error.problem)
        kept = alternatives.resolve(parsed[0], parsed[1], spell, in_context=bool(normaliser))
        for reading, (written, _), places in zip(readings, parsed, kept, strict=True):
            reading.append(alternatives.spoken(written, places))
            forgiven[row] += sum(len(spell(written[~place])) for place in places if place < 0)
        changes[row] = len(parsed[1][0]), [[place] for place in kept[1] if place >= 0]
    pairs = zip(run.texts, readings, strict=True)
    texts = [pc.replace_with_mask(t, pa.array(marked), pa.array(r, TEXT)) for t, r in pairs]
    lists = {name: each.carried(changes) for name, each in run.lists.items()}
    return run._replace(texts=texts, lists=lists, forgiven=forgiven)


def _normalised(run: Transcripts, normaliser: Normaliser) -> Transcripts:
    """The run with its texts rewritten, and its words' numbers carried across."""
    texts = [
        rewritten(side, np.ones(len(side), dtype=bool), normaliser.texts) for side in run.texts
    ]
    changes = {}
    if run.lists:
        pairs = zip(run.texts[1].to_pylist(), texts[1].to_pylist(), strict=True)
        for row, (before, after) in enumerate(pairs):
            written = before.split()
            changes[row] = len(written), normaliser.origins(written, after.split())
    lists = {name: each.carried(changes) for name, each in run.lists.items()}
    return run._replace(texts=texts, lists=lists)
