"""What a reader should know of how the transcripts were compared."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

from confcal.core.arrays import Bools
from confcal.core.calls import UNJUDGED, outcome_codes, weights
from confcal.core.errors import InputError
from confcal.core.estimates import total
from confcal.core.text import Finding, counted, percent
from confcal.tasks.shared import truths
from confcal.tasks.transcription.normalising import Normaliser, Normalize
from confcal.tasks.transcription.scoring import Compared
from confcal.tasks.transcription.transcripts import Spelling

# Formatting is worth a note from this share of the errors.
MANY = 0.1
# Normalising is slow, so the share is measured on at most this many transcripts and words.
SAMPLE_ITEMS, SAMPLE_WORDS = 300, 10_000
# Whisper's normaliser spoils other languages, which seldom use these.
_ENGLISH = {"the", "and", "of", "you", "that", "it", "with", "this", "have", "are", "is", "to"}


def notes_on(compared: Compared, unspaced: Bools, options: Mapping[str, Any]) -> Iterator[Finding]:
    """The notes on a run that was scored with these options."""
    if not options.get("normalize"):
        yield from _capitals(compared)
        yield from _formatting(compared)
    whose = "word " if "confidence" in compared.run.lists else ""
    yield from notes_on_counts(compared.calls, unspaced, options, whose)


def notes_on_counts(
    calls: pd.DataFrame, unspaced: Bools, options: Mapping[str, Any], whose: str = ""
) -> Iterator[Finding]:
    """Those of the notes that need no texts."""
    if normalize := options.get("normalize"):
        yield _normalised(normalize)
    if n := total(calls, unspaced):
        yield Finding(
            "note",
            "warning",
            "Some text has no spaces between its words, so read the character error rate.",
            f"Chinese, Japanese, Thai or a similar script is in {counted(n, 'true transcript')}. "
            "A whole phrase counts as one word there, which makes the word error rate misleading. "
            "The report aligns it by character.",
        )
    known = outcome_codes(calls) != UNJUDGED
    yield from truths.unscored(calls, known, "transcript", "A blank truth was read as not known.")
    if calls["nce_loss"].isna().any():
        detail = (
            f"It needs probabilities, and some {whose}confidences lie outside 0 to 1. "
            "If they are percentages, divide them by 100."
        )
        if options.get("lower_is_surer"):
            detail = "It needs probabilities, and with --lower-is-surer the confidences are not."
        yield Finding("note", "undefined", "Normalised cross entropy is not given.", detail)


def _normalised(normalize: Normalize) -> Finding:
    if normalize == "english":
        headline = "Both texts went through Whisper's English normaliser."
        detail = (
            "It drops case, punctuation, fillers and bracketed asides, and writes numbers, "
            "contractions and British spellings one way. "
        )
    else:
        name = getattr(normalize, "__name__", type(normalize).__name__)
        name = normalize.rpartition(":")[2] if isinstance(normalize, str) else name
        headline, detail = f"Both texts were normalised by the function {name}.", ""
    return Finding("note", "normalised", headline, f"{detail}Every figure is of the new texts.")


def _capitals(compared: Compared) -> Iterator[Finding]:
    sides = (compared.calls[side].head(1000).astype("str") for side in ("truth", "prediction"))
    true, predicted = (side.str.isupper().mean() for side in sides)
    if abs(true - predicted) > 0.5 and not compared.run.spelling.ignore_case:
        headline = "One side is written in capitals, and a difference of case counts as an error."
        yield Finding("note", "warning", headline, "Add --ignore-case if it should not.")


def _formatting(compared: Compared) -> Iterator[Finding]:
    """A note where many errors are only formatting, with the least that would forgive them."""
    run, calls = compared.run, compared.calls
    sizes = weights(calls)
    sizes = np.ones(len(calls), dtype=np.int64) if sizes is None else sizes
    faulty = np.flatnonzero(sizes * calls[["substitutions", "deletions", "insertions"]].sum(axis=1))
    rows = np.random.default_rng(0).choice(faulty, min(len(faulty), SAMPLE_ITEMS), replace=False)
    lengths = (calls["truth_words"].to_numpy() + calls["predicted_words"].to_numpy())[rows]
    rows = rows[: 1 + np.searchsorted(lengths.cumsum(), 2 * SAMPLE_WORDS)]
    true, predicted = (side.take(rows).to_pylist() for side in run.texts)

    def errors(spelling: Spelling, split: Callable[[str], list[str]] = str.split) -> int:
        spell = cache(spelling)
        sides = (
            [" ".join(map(spell, split(x))).split() for x in side] for side in (true, predicted)
        )
        return int(np.dot([*map(Levenshtein.distance, *sides)], sizes[rows]))

    if not (now := errors(run.spelling)):
        return
    # From the mildest up. An option that was given already saves nothing, so it is not offered.
    left = {
        "--ignore-case": errors(replace(run.spelling, ignore_case=True)),
        "--strip-punctuation": errors(replace(run.spelling, strip_punctuation=True)),
        "--ignore-case --strip-punctuation": errors(Spelling(True, True)),
    }
    words = " ".join(true).lower().split()
    if 20 * sum(word in _ENGLISH for word in words) >= len(words):
        with suppress(InputError):
            left["--normalize english"] = errors(run.spelling, Normaliser("english"))
    saved = {remedy: 1 - n / now for remedy, n in left.items()}
    if (most := max(saved.values())) < MANY:
        return
    remedy = next(remedy for remedy, share in saved.items() if share >= 0.9 * most)
    whole = len(rows) == len(faulty)
    where = "" if whole else f" in a sample of {counted(len(rows), 'transcript')}"
    detail = f"With {remedy}, {percent(saved[remedy])} of the errors{where} would go."
    yield Finding("note", "formatting", "Many of the errors are only formatting.", detail)
