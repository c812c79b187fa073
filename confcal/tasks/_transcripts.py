"""Read a run's transcripts and word confidences, and prepare their words for comparison."""

import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, starts
from confcal.core.errors import InputError
from confcal.core.wording import counted
from confcal.tasks import _alternatives, _tokens, _truths
from confcal.tasks._tokens import TEXT, Tokens


@dataclass(frozen=True)
class Spelling:
    """Which differences between two words are ignored."""

    ignore_case: bool = False
    strip_punctuation: bool = False

    def __call__(self, word: str) -> str:
        """The word as it is compared; empty if nothing is left of it."""
        word = word.lower() if self.ignore_case else word
        if self.strip_punctuation and not word.isalnum():
            word = "".join([c for c in word if unicodedata.category(c)[0] != "P"])
        return unicodedata.normalize("NFC", word)

    def forms(self, vocabulary: pa.Array) -> pa.Array:
        """Many words as they are compared. Python sees only those that may change."""
        same = pc.equal(vocabulary, pc.utf8_normalize(vocabulary, "NFC"))
        if self.ignore_case:
            same = pc.and_(same, pc.equal(vocabulary, pc.utf8_lower(vocabulary)))
        if self.strip_punctuation:
            same = pc.and_(same, pc.utf8_is_alnum(vocabulary))
        return _tokens.rewritten(vocabulary, ~_tokens.mask(same), lambda some: [*map(self, some)])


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
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.types.is_nested(column.dtype.pyarrow_dtype)
    kinds = set(map(type, column.to_numpy())) if column.dtype == object else set()
    return bool(kinds & {list, tuple, np.ndarray})


def word_confidences(column: pd.Series | None) -> WordConfidences | None:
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
        offsets, given = starts(sizes.to_numpy()), _tokens.mask(lists.is_valid())
    else:
        texts = pc.utf8_trim_whitespace(_tokens.lines(column))
        if not pc.any(pc.match_substring_regex(texts, r"^\[|\d,?\s+[-+.\d]")).as_py():
            return None
        given = ~_tokens.mask(pc.is_in(pc.utf8_lower(texts), pa.array(columns.MISSING, TEXT)))
        texts = pc.if_else(given, texts, _tokens.EMPTY)
        # Without brackets or a space after it, a comma may be a decimal mark.
        bare = pc.replace_substring(pc.ascii_trim(texts, "[]"), ",", " ")
        texts = pc.if_else(pc.starts_with(texts, "["), bare, pc.replace_substring(texts, ", ", " "))
        tokens = _tokens.words(_tokens.cut(texts))
        cells, offsets = tokens.vocabulary.take(tokens.codes), tokens.offsets
    flat = cells.to_pandas().set_axis(column.index.repeat(np.diff(offsets))).rename(column.name)
    return WordConfidences(column, columns.numbers(flat), offsets, given)


class Transcripts(NamedTuple):
    """A run's pairs of texts, with any alternatives decided."""

    truth: pa.Array
    prediction: pa.Array
    confidences: WordConfidences | None
    spelling: Spelling
    unmatched: Bools

    @property
    def sizes(self) -> Ints:
        """The bytes of text before each item."""
        return _tokens.byte_offsets(self.truth) + _tokens.byte_offsets(self.prediction)

    def texts(self, rows: slice) -> pa.Array:
        """These rows' truths, then their predictions."""
        return pa.concat_arrays([self.truth[rows], self.prediction[rows]])

    def prepared(self, rows: slice) -> tuple[Tokens, pa.Array | None, Floats | None]:
        """Those texts' words; the texts, if already in final form; the words' confidences."""
        texts = self.texts(rows)
        pieces = _tokens.cut(texts)
        written = _tokens.words(pieces)
        forms = self.spelling.forms(written.vocabulary)
        tokens = written if forms.equals(written.vocabulary) else _tokens.respell(written, forms)
        scores = None
        if self.confidences is not None:
            items = len(texts) // 2
            kept = np.diff(_tokens.byte_offsets(forms)) > 0
            scores = self.confidences.of(rows, written.lengths[items:])
            scores = scores[kept[written.codes[written.offsets[items] :]]]
        return tokens, texts if tokens is pieces else None, scores


def read(
    frame: pd.DataFrame,
    truth: str,
    prediction: str,
    spelling: Spelling,
    scores: pd.Series | None = None,
) -> Transcripts:
    """The transcripts in these columns."""
    sides = [columns.find(frame, truth), columns.find(frame, prediction)]
    texts = [_tokens.lines(side) for side in sides]
    confidences = word_confidences(scores)
    if (marked := _truths.marked(frame, "alternatives")).any():
        texts, confidences = _decided(sides, texts, confidences, spelling, marked)
    return Transcripts(texts[0], texts[1], confidences, spelling, ~_truths.matched(frame))


def _decided(
    sides: list[pd.Series],
    texts: list[pa.Array],
    scores: WordConfidences | None,
    spelling: Spelling,
    marked: Bools,
) -> tuple[list[pa.Array], WordConfidences | None]:
    """The texts and confidences once each marked row is cut to its cheapest reading."""
    readings: list[list[str]] = [[], []]
    keep = np.ones(0 if scores is None else len(scores.values), dtype=bool)
    for row in np.flatnonzero(marked).tolist():
        parsed = []
        for side, text in zip(sides, texts, strict=True):
            try:
                parsed.append(_alternatives.parse(text[row].as_py()))
            except InputError as error:
                columns.reject(side.iloc[[row]], np.array([True]), error.problem)
        kept = _alternatives.resolve(parsed[0], parsed[1], spelling)
        for reading, (words, _), places in zip(readings, parsed, kept, strict=True):
            reading.append(" ".join(words[place] for place in places))
        if scores is not None and scores.given[row]:
            every = scores.of(slice(row, row + 1), np.array([len(parsed[1][0])]))
            own = slice(*scores.offsets[row : row + 2])
            keep[own] = np.isin(np.arange(len(every)), kept[1])
    if scores is not None:
        offsets = starts(keep)[scores.offsets]
        scores = scores._replace(values=scores.values[keep], offsets=offsets)
    pairs = zip(texts, readings, strict=True)
    return [pc.replace_with_mask(t, pa.array(marked), pa.array(r, TEXT)) for t, r in pairs], scores
