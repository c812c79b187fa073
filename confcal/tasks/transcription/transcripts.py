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
from confcal.core.arrays import Bools, Floats, Ints, starts
from confcal.core.blanks import Missing, settled
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.text import counted
from confcal.tasks.shared import truths
from confcal.tasks.shared.tokens import (
    EMPTY,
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
    blank_truth: str | None
    missing: Missing
    na_is_label: bool


class WordConfidences(NamedTuple):
    """Every item's confidences in one array. An item that gives none is not `given`."""

    column: pd.Series
    values: Floats
    offsets: Ints
    given: Bools

    def of(self, rows: slice, words: Ints) -> Floats:
        """A confidence for each word of these rows, which have that many words each."""
        offsets, given = self.offsets[rows.start : rows.stop + 1], self.given[rows]
        if (unequal := given & (np.diff(offsets) != words)).any():
            row = int(np.argmax(unequal))
            raise InputError(
                f"{counted(np.diff(offsets)[row], 'confidence')} for "
                f"{counted(words[row], 'predicted word')}; give one for each word, or none",
                row=self.column.index[rows][row],
                column=self.column.name,
            )
        values = np.full(words.sum(), np.nan)
        values[np.repeat(given, words)] = self.values[offsets[0] : offsets[-1]]
        return values


def _holds_lists(column: pd.Series) -> bool:
    """Whether any cell is a list."""
    kinds = set(map(type, column.to_numpy())) if column.dtype == object else set()
    return bool(kinds & {list, tuple, np.ndarray}) or columns.holds_lists(column)


def word_confidences(column: pd.Series | None, missing: Missing) -> WordConfidences | None:
    """The column's lists of confidences, or None where it has one number for each item."""
    if column is None or column.dtype.kind in "iufb":
        return None
    if _holds_lists(column):
        try:
            lists = pa.table({"lists": pa.array(column, from_pandas=True)})[0].combine_chunks()
            cells, sizes = pc.list_flatten(lists), pc.list_value_length(lists).fill_null(0)
        except (pa.ArrowException, TypeError):
            problem = "must hold a list of numbers in every row, or one number in every row"
            raise InputError(problem, column=column.name) from None
        offsets, given = starts(sizes.to_numpy()), np.asarray(lists.is_valid())
    else:
        texts = pc.utf8_trim_whitespace(lines(column))
        if not pc.any(pc.match_substring_regex(texts, r"^\[|(\d|inf),?\s+[-+.\d]")).as_py():
            return None
        given = ~np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(columns.MISSING, TEXT)))
        texts = pc.if_else(given, texts, EMPTY)
        # Without brackets or a space after it, a comma may be a decimal mark.
        bare = pc.replace_substring(pc.ascii_trim(texts, "[]"), ",", " ")
        texts = pc.if_else(pc.starts_with(texts, "["), bare, pc.replace_substring(texts, ", ", " "))
        tokens = words(cut(texts))
        cells, offsets = tokens.vocabulary.take(tokens.codes), tokens.offsets
    flat = cells.to_pandas().set_axis(column.index.repeat(np.diff(offsets)))
    flat = settled(flat.to_frame("word"), missing, na_is_label=True, others=["word"])["word"]
    return WordConfidences(
        column, columns.confidences(pd.Series(flat, name=column.name)), offsets, given
    )


class Transcripts(NamedTuple):
    """A run's pairs of texts, with any alternatives decided."""

    # The user's table, with its missing cells blank.
    frame: pd.DataFrame
    # The truths, then the predictions: as the table has them, and as they are read.
    sides: list[pd.Series]
    texts: list[pa.Array]
    counted_by: str | None
    confidences: WordConfidences | None
    spelling: Spelling
    # False where an item has no reference, or one that is not known.
    known: Bools
    # How many optional words each item's reading leaves out.
    forgiven: Ints

    @property
    def sizes(self) -> Ints:
        """The bytes of text before each item."""
        return np.add(*map(byte_offsets, self.texts))

    def prepared(self, rows: slice) -> tuple[Tokens, pa.Array | None, Floats | None]:
        """Truths' then predictions' words; the texts, if in final form; the words' confidences."""
        texts = pa.concat_arrays([side[rows] for side in self.texts])
        pieces = cut(texts)
        written = words(pieces)
        forms = self.spelling.forms(written.vocabulary)
        tokens = written if forms.equals(written.vocabulary) else respell(written, forms)
        scores = None
        if self.confidences is not None:
            items = len(texts) // 2
            # A word that is dropped takes its confidence with it; one that is split shares it.
            parts = pc.count_substring(forms, " ").to_numpy() + (np.diff(byte_offsets(forms)) > 0)
            scores = self.confidences.of(rows, written.lengths[items:])
            scores = scores.repeat(parts[written.codes[written.offsets[items] :]])
        # Not joining the words again holds up the README's ratio for WER.
        return tokens, texts if tokens is pieces else None, scores


def read(
    table: Table,
    confidence: str | None,
    *,
    confident: bool = True,
    truth: str = "truth",
    prediction: str = "prediction",
    count: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> Transcripts:
    """The table's transcripts and, if `confident`, their words' confidences."""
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
    confidences = word_confidences(scores, missing)
    forgiven = np.zeros(len(frame), dtype=np.int64)
    run = Transcripts(frame, sides, texts, count, confidences, spelling, known, forgiven)
    marked = truths.marked(frame, "alternatives")
    return _decided(run, marked) if marked.any() else run


def _decided(run: Transcripts, marked: Bools) -> Transcripts:
    """The run once each marked row has its cheapest reading."""
    scores, forgiven = run.confidences, run.forgiven.copy()
    readings: list[list[str]] = [[], []]
    keep = np.ones(0 if scores is None else len(scores.values), dtype=bool)
    for row in np.flatnonzero(marked).tolist():
        parsed = []
        for side, text in zip(run.sides, run.texts, strict=True):
            try:
                parsed.append(alternatives.parse(text[row].as_py()))
            except InputError as error:
                columns.reject(side.iloc[[row]], np.array([True]), error.problem)
        kept = alternatives.resolve(parsed[0], parsed[1], run.spelling)
        for reading, (written, _), places in zip(readings, parsed, kept, strict=True):
            said = [written[place] for place in places if place != alternatives.FORGIVEN]
            reading.append(" ".join(said))
            forgiven[row] += len(places) - len(said)
        if scores is not None and scores.given[row]:
            every = scores.of(slice(row, row + 1), np.array([len(parsed[1][0])]))
            own = slice(*scores.offsets[row : row + 2])
            keep[own] = np.isin(np.arange(len(every)), kept[1])
    if scores is not None:
        offsets = starts(keep)[scores.offsets]
        scores = scores._replace(values=scores.values[keep], offsets=offsets)
    pairs = zip(run.texts, readings, strict=True)
    texts = [pc.replace_with_mask(t, pa.array(marked), pa.array(r, TEXT)) for t, r in pairs]
    return run._replace(texts=texts, confidences=scores, forgiven=forgiven)
