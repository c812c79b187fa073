"""Whisper's JSON: a file is one item, with a confidence for each word."""

import re
import unicodedata
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Any

from confcal.core.errors import InputError
from confcal.formats.folders import Item, Times
from confcal.formats.records import number, parse

# What Whisper, faster-whisper, WhisperX, whisper-timestamped, whisper.cpp and OpenAI's API call
# each thing. A piece is a word or a token.
_FIELDS = {
    "segments": ("segments", "transcription"),
    "pieces": ("words", "tokens", "logprobs"),
    "piece": ("word", "text", "token"),
    "confidence": ("probability", "score", "confidence", "p", "logprob"),
}
# With no list of segments to go by, a record is Whisper's only if it has no field of the user's.
_RESPONSE = {"text", "task", "language", "duration", "segments", "words", "logprobs", "usage"}
_RESPONSE |= {"chunks"}  # Hugging Face's, which hold no confidence.
_SEGMENT = {"id", "seek", "start", "end", "text", "tokens", "words", "temperature"}
_SEGMENT |= {"avg_logprob", "compression_ratio", "no_speech_prob"}
# How Unicode's names begin in the scripts that put no spaces between words.
_UNSPACED = re.compile("CJK|IDEOGRAPHIC|FULLWIDTH|HIRAGANA|KATAKANA|THAI|LAO|KHMER|MYANMAR|TIBETAN")


def recognises(data: bytes) -> bool:
    # A look at the bytes spares a large table from being parsed twice, which takes seconds.
    bare = re.match(rb'\s*\{\s*"text"\s*:', data) and data.count(b'"text"') == 1
    signs = ("segments", "chunks", "systeminfo", "no_speech_prob", "task", "usage")
    if not bare and not any(f'"{sign}"'.encode() in data for sign in signs):
        return False
    whole = _whole(data.decode())
    segments = _field(whole, "segments")
    if not isinstance(segments, list):
        return isinstance(whole.get("text"), str) and whole.keys() <= _RESPONSE
    if whole.keys() & {"text", "language", "word_segments", "systeminfo"}:
        return True
    return bool(segments) and all(
        isinstance(each, dict) and {"text", "no_speech_prob"} <= each.keys() <= _SEGMENT
        for each in segments
    )


def item(contents: str) -> Item | tuple[*Item, Times]:
    """The text with its words' probabilities and times, or else its mean log-probability."""
    whole = _whole(contents)
    segments = _field(whole, "segments")
    segments = [whole] if segments is None else segments
    if not isinstance(segments, list) or not all(
        isinstance(each, dict) and isinstance(each.get("text"), str) for each in segments
    ):
        raise InputError(
            'is not Whisper\'s JSON, which has a "text", or "segments" that each have one; '
            "write it with --output_format json"
        )
    text = _joined([segment["text"] for segment in segments], whole)
    spoken = [segment for segment in segments if segment["text"].strip()]
    pieces = [piece for segment in spoken for piece in _letter_pieces(segment)]
    by_letter = [number(_field(piece, "confidence")) for piece in pieces]
    # A clip that WhisperX could not align has no scores, but belongs with clips that have them.
    if "word_segments" in whole or any(score is not None for score in by_letter):
        return text, _word_scores(text, by_letter), _word_times(text, pieces)
    return text, _mean_logprob(spoken)


def _whole(contents: str) -> dict[str, Any]:
    """faster-whisper gives bare segments, which people save as a list or one to a line."""
    documents = parse(contents)[0]
    whole = documents[0] if len(documents) == 1 else documents
    if isinstance(whole, dict):
        return {"segments": [whole]} if "no_speech_prob" in whole else whole
    return {"segments": whole}


def _field(entry: dict[str, Any], role: str) -> Any:
    return next((entry[name] for name in _FIELDS[role] if entry.get(name) is not None), None)


def _joined(texts: list[str], whole: dict[str, Any]) -> str:
    """The segments as one text, with the spaces put back where a tool trimmed them."""
    text = "".join(texts).strip()
    # whisper.cpp trims nothing, and may end a segment inside a word.
    if "transcription" in whole or text == str(whole.get("text")).strip():
        return text
    text = ""
    for following in texts:
        edge = text[-1:] + following[:1]
        if not any(c.isspace() or _UNSPACED.match(unicodedata.name(c, "")) for c in edge):
            text += " "
        text += following
    return text.strip()


def _letter_pieces(segment: dict[str, Any]) -> list[dict[str, Any]]:
    """For each character of a segment but its spaces, the piece that holds it."""
    pieces = _field(segment, "pieces")
    spelled, held = "", []
    for piece in pieces if isinstance(pieces, list) else ():
        if isinstance(piece, dict):
            own = "".join(str(_field(piece, "piece") or "").split())
            spelled += own
            held += [piece] * len(own)
    letters = "".join(segment["text"].split())
    if letters == spelled:
        return held
    # Pieces may add markers such as [_BEG_], or leave out punctuation and numerals.
    found: list[dict[str, Any]] = [{}] * len(letters)
    matcher = SequenceMatcher(None, letters, spelled, autojunk=False)
    for here, there, size in matcher.get_matching_blocks():
        found[here : here + size] = held[there : there + size]
    return found


def _word_scores(text: str, by_letter: list[float | None]) -> list[float | None]:
    """Whisper splits "well-worn" and "3.5". A word is only as sure as its least sure piece."""
    confidences, at = [], 0
    for word in text.split():
        own = zip(word, by_letter[at : at + len(word)], strict=True)
        known = [(letter, score) for letter, score in own if score is not None]
        # Doubt about a comma is no doubt about the word before it.
        spoken = [score for letter, score in known if letter.isalnum()]
        confidences.append(min(spoken or [score for _, score in known], default=None))
        at += len(word)
    return confidences


def _word_times(text: str, pieces: list[dict[str, Any]]) -> Times:
    """From the start of each word's first piece to the end of its last."""
    times = []
    for first, last in pairwise(accumulate(map(len, text.split()), initial=0)):
        own = [piece for piece in pieces[first:last] if piece] or [{}]
        start, end = own[0].get("start"), own[-1].get("end")
        known = isinstance(start, int | float) and isinstance(end, int | float)
        times.append((number(start, "a time"), number(end, "a time")) if known else (None, None))
    return times


def _mean_logprob(segments: list[dict[str, Any]]) -> float | None:
    scores = [number(segment.get("avg_logprob")) for segment in segments]
    if not scores or None in scores:
        return None
    if len(set(scores)) == 1:
        return scores[0]
    sizes = [_size(segment) for segment in segments]
    return sum(a * n for a, n in zip(scores, sizes, strict=True) if a) / sum(sizes)


def _size(segment: dict[str, Any]) -> int:
    tokens = segment.get("tokens")
    return len(tokens if isinstance(tokens, list) and tokens else segment["text"].split())
