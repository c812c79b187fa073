"""NIST's CTM: timed words, gathered into the segments of an STM or into whole recordings."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.cells import series_of, text_frame
from confcal.formats.folders import each_file, named, refuse_shared_recording
from confcal.formats.source import Input, Request, Source
from confcal.formats.transcripts import braced, numbered_lines, plain_number, untagged

# A recording and one of its channels.
Track = tuple[str, str]


class Word(NamedTuple):
    """A CTM word, or a whole set of alternatives."""

    recording: str
    channel: str
    start: float
    end: float
    text: str
    confidences: list[float | None]
    alternatives: bool
    line: int


def read(source: Source, request: Request) -> Input:
    parts = each_file(source, request, lambda data: _words(data.decode()))
    _refuse_overlapping(parts)
    words = [word for part in parts.values() for word in part]
    return Input(source, named(_items(words, request.segments), request))


def _refuse_overlapping(parts: dict[Path, list[Word]]) -> None:
    """Files may hold successive stretches of a recording, but not the same stretch."""
    spans: dict[Track, list[tuple[float, float, Path]]] = defaultdict(list)
    for file, words in parts.items() if len(parts) > 1 else ():
        starts = defaultdict(list)
        for word in words:
            starts[word.recording, word.channel].append(word.start)
        for track, times in starts.items():
            spans[track].append((min(times), max(times), file))
    for track, found in spans.items():
        for (_, last, one), (first, _, other) in pairwise(sorted(found)):
            if first <= last:
                refuse_shared_recording(track[0], one, other)


def _words(text: str) -> list[Word]:
    words: list[Word] = []
    branches: list[list[Word]] | None = None
    for number, line in numbered_lines(text):
        fields = line.split()
        # The Rich Transcription evaluations add a type and a speaker.
        if not 5 <= len(fields) <= 8:
            layout = "file channel start duration word confidence"
            raise InputError(f"has {len(fields)} fields; write it as: {layout}", line=number)
        marker = fields[4].upper()
        if marker not in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            if fields[4] != "@":
                (words if branches is None else branches[-1]).append(_timed(fields, number))
        elif (branches is None) != (marker == "<ALT_BEGIN>"):
            problem = f"has {marker} out of place; use <ALT_BEGIN>, <ALT>, <ALT_END>, unnested"
            raise InputError(problem, line=number)
        elif branches is None:
            branches, opened = [[]], number
        elif marker == "<ALT>":
            branches.append([])
        else:
            words += _either(branches)
            branches = None
    if branches is not None:
        raise InputError("has <ALT_BEGIN> with no <ALT_END>; add one", line=opened)
    return words


def _timed(fields: list[str], line: int) -> Word:
    start, duration = (
        plain_number(fields[2], "start", line),
        plain_number(fields[3], "duration", line),
    )
    if duration < 0:
        raise InputError("has a negative duration; correct or remove it", line=line)
    confidence = _confidence(fields[5], line) if len(fields) > 5 else None
    word = braced(untagged(fields[4]))
    marked = word.startswith("{ ")
    return Word(fields[0], fields[1], start, start + duration, word, [confidence], marked, line)


def _confidence(text: str, line: int) -> float | None:
    if text.lower() in ("-inf", "-infinity"):
        return -math.inf
    return None if text.lower() in columns.MISSING else plain_number(text, "confidence", line)


def _either(branches: list[list[Word]]) -> list[Word]:
    every = [word for branch in branches for word in branch]
    text = " / ".join(" ".join(word.text for word in branch) or "@" for branch in branches)
    return [
        first._replace(
            start=min(word.start for word in every),
            end=max(word.end for word in every),
            text=f"{{ {text} }}",
            confidences=[each for word in every for each in word.confidences],
            alternatives=True,
        )
        for first in every[:1]
    ]


def _slots(segments: pd.DataFrame, tracks: Collection[Track]) -> dict[Track, list[Any]]:
    """The segments of each track. A lone channel matches whatever it is called: 1, 0 or A."""
    theirs: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for segment in columns.rows_of(segments.sort_values(["start", "end"])):
        theirs[segment.recording.casefold()][segment.channel.casefold()].append(segment)
    ours = defaultdict(list)
    for recording, channel in tracks:
        ours[recording].append(channel)
    slots: dict[Track, list[Any]] = {}
    for recording in sorted(ours.keys() & theirs.keys()):
        heard, known = ours[recording], theirs[recording]
        if len(heard) == len(known) == 1:
            known = dict(zip(heard, known.values(), strict=True))
        if known.keys().isdisjoint(heard):
            raise InputError(
                f"calls the channels of {quoted(recording)} {listed(heard)}, but the reference "
                f"calls them {listed(known)}; spell them the same way"
            )
        slots |= {(recording, channel): each for channel, each in known.items()}
    return slots


def _items(words: list[Word], segments: pd.DataFrame | None) -> pd.DataFrame:
    """The words of each STM segment, placed by their midpoints, or else of each recording."""
    tracks: dict[Track, list[Word]] = defaultdict(list)
    for word in sorted(words, key=lambda word: word.start):
        channel = "" if segments is None else word.channel.casefold()
        tracks[word.recording.casefold(), channel].append(word)
    slots = {} if segments is None else _slots(segments, tracks)
    items: list[tuple[str, list[Word], int]] = []
    for key, track in sorted(tracks.items()):
        if key not in slots:
            name = track[0].recording if segments is None else "_".join(track[0][:2])
            items.append((name, track, track[0].line))
            continue
        # A word in a gap joins the next segment, and one after the last segment joins that.
        ends = list(accumulate((slot.end for slot in slots[key]), max))
        placed: list[list[Word]] = [[] for _ in ends]
        for word in track:
            place = bisect_right(ends, round((word.start + word.end) / 2, 6))
            placed[min(place, len(ends) - 1)].append(word)
        items += [
            (slot.id, said, (said or track)[0].line)
            for slot, said in zip(slots[key], placed, strict=True)
            if slot.scored
        ]
    frame = text_frame(
        [line for _, _, line in items],
        id=[name for name, _, _ in items],
        value=[" ".join(word.text for word in said) for _, said, _ in items],
        alternatives=[any(word.alternatives for word in said) for _, said, _ in items],
    )
    confidences = [[each for word in said for each in word.confidences] for _, said, _ in items]
    if any(each is not None for item in confidences for each in item):
        frame["confidence"] = series_of(pa.array(confidences, pa.list_(pa.float64())))
    return frame
