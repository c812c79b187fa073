"""Whisper's JSON and Tesseract's TSV: a file is one item, with a confidence for each word."""

import math
from itertools import groupby
from typing import Any

from confcal.core.errors import InputError, quoted
from confcal.formats.sources import lines_of

# A text, and a confidence for each of its words, for the whole of it, or for neither.
Item = tuple[str, list[float | None] | float | None]
TESSERACT = "level page_num block_num par_num line_num word_num left top width height conf text"


def is_whisper(documents: list[Any]) -> bool:
    if len(documents) != 1 or not isinstance(whole := documents[0], dict):
        return False
    return "segments" in whole and bool({"text", "language", "word_segments"} & set(whole))


def is_tesseract(text: str) -> bool:
    return text[:200].partition("\n")[0].split() == TESSERACT.split()


def whisper_item(documents: list[Any]) -> Item:
    """The text with its word probabilities or, without those, its mean log-probability."""
    whole = documents[0] if len(documents) == 1 else None
    segments = _entries(whole.get("segments") if isinstance(whole, dict) else None, "text")
    spoken = [segment for segment in segments if segment["text"].strip()]
    if not any(segment.get("words") for segment in spoken):
        text = "".join(segment["text"] for segment in spoken).strip()
        scores = [_score(segment.get("avg_logprob")) for segment in spoken]
        sizes = [_size(segment) for segment in spoken]
        if not spoken or None in scores:
            return text, None
        if len(set(scores)) == 1:
            return text, scores[0]
        return text, sum(a * n for a, n in zip(scores, sizes, strict=True) if a) / sum(sizes)
    text, by_letter = "", []
    for segment in spoken:
        words = _entries(segment.get("words") or [], "word")
        said = segment["text"]
        letters = [
            _score(word.get("probability", word.get("score")))
            for word in words
            for _ in "".join(word["word"].split())
        ]
        if not words:
            letters = [None] * len("".join(said.split()))
        elif "".join(said.split()) != "".join("".join(word["word"] for word in words).split()):
            said = " " + " ".join(word["word"].strip() for word in words)
        # WhisperX trims its segments; Whisper's own start with a space where the script has any.
        text += said if words and "probability" in words[0] else " " + said.strip()
        by_letter += letters
    # Whisper splits "well-worn" and "3.5". A word is only as sure as its least sure piece.
    confidences, at = [], 0
    for token in text.split():
        known = [each for each in by_letter[at : at + len(token)] if each is not None]
        confidences.append(min(known, default=None))
        at += len(token)
    return text.strip(), confidences


def _entries(entries: Any, key: str) -> list[dict[str, Any]]:
    if isinstance(entries, list) and all(
        isinstance(entry, dict) and isinstance(entry.get(key), str) for entry in entries
    ):
        return entries
    raise InputError(
        'is not Whisper\'s JSON, which lists "segments" that each have a "text" and perhaps '
        '"words"; write it with --output_format json'
    )


def _size(segment: dict[str, Any]) -> int:
    tokens = segment.get("tokens")
    return len(tokens if isinstance(tokens, list) and tokens else segment["text"].split())


def _score(value: Any) -> float | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if type(value) not in (int, float) or abs(value) > 1e300:
        raise InputError(f"has {quoted(value)} as a probability; give a finite number")
    return float(value)


def tesseract_item(text: str) -> Item:
    """The words of every page, a line of text to a line, with their confidences from 0 to 100."""
    if not is_tesseract(text):
        problem = "lacks Tesseract's header; make it with: tesseract IMAGE NAME tsv"
        raise InputError(problem, line=1)
    words = []
    for number, line in enumerate(lines_of(text)[1:], 2):
        if not line.strip():
            continue
        fields = line.split("\t", 11)
        try:
            level, confidence = int(fields[0]), _score(float(fields[10]))
        except (ValueError, IndexError):
            problem = "is not a row of Tesseract's 12 tab-separated fields; make the file again"
            raise InputError(problem, line=number) from None
        if level == 5:
            known = None if confidence == -1 else confidence
            words += [(fields[1:5], word, known) for word in "".join(fields[11:]).split()]
    lines = groupby(words, key=lambda word: word[0])
    said = "\n".join(" ".join(word for _, word, _ in line) for _, line in lines)
    return said, [confidence for _, _, confidence in words]
