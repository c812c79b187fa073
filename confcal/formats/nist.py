"""NIST's transcripts: TRN's utterances, STM's timed segments and CTM's timed words."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.cells import series_of, text_frame
from confcal.formats.folders import each_file, line_items, named, refuse_shared_recording, timed
from confcal.formats.source import Input, Request, Source, lines_of

_COLUMNS = ("id", "value", "alternatives")
_IGNORED = "ignore_?time_?segment_?in_?scoring"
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
    times: list[tuple[float, float]]
    alternatives: bool
    line: int


def trn(text: str) -> pd.DataFrame:
    rows = []
    for number, line in _numbered_lines(text):
        words, opening, name = line.rpartition("(")
        if not opening or not name.endswith(")") or not name[:-1].strip():
            raise InputError("does not end with an id; write it as: some words (id)", line=number)
        rows.append((number, name[:-1].strip(), *_transcript(words, number)))
    return text_frame(_COLUMNS, rows)


def read_stm(source: Source, request: Request) -> Input:
    table = line_items(_segments, source, request)
    frame = table.frame
    scored = ~frame[request.value].str.lower().str.contains(_IGNORED).to_numpy(dtype=bool)
    files = None if table.files is None else table.files[scored]
    segments = frame.assign(id=frame[request.id[0]], scored=scored)
    return Input(source, frame[scored], files, segments=segments)


def _segments(text: str) -> pd.DataFrame:
    rows = []
    for number, line in _numbered_lines(text):
        fields = line.split(maxsplit=5)
        if len(fields) < 5:
            layout = "file channel speaker start end words"
            raise InputError(f"has {len(fields)} fields; write it as: {layout}", line=number)
        start, end = _number(fields[3], "start", number), _number(fields[4], "end", number)
        if end < start:
            raise InputError("ends before it starts; give an end, not a duration", line=number)
        said = re.sub(r"^<[^\s>]*>(\s+|$)", "", "".join(fields[5:]))
        name = "_".join([*fields[:3], f"{start:.3f}", f"{end:.3f}"])
        rows.append((number, name, *_transcript(said, number), *fields[:3], start, end))
    return text_frame([*_COLUMNS, "recording", "channel", "speaker", "start", "end"], rows)


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text), 1):
        if (line := line.strip()) and not line.startswith(";;"):
            yield number, line


def _number(text: str, name: str, line: int) -> float:
    if re.fullmatch(columns.NUMBER, text, re.ASCII) and math.isfinite(value := float(text)):
        return value
    problem = f"has {quoted(text)} as its {name}; give a plain number such as 1.25"
    raise InputError(problem, line=line)


def _untagged(token: str) -> str:
    """A word without its `;tag` suffixes."""
    if ";" in token:
        return re.split(r"(?<!\\);", token, maxsplit=1)[0].replace("\\;", ";") or token
    return token


def _braced(word: str) -> str:
    """An `(optional)` word goes in braces, which tell it from a recogniser's plain `(laughs)`."""
    return f"{{ {word} }}" if len(word) > 2 and word[0] == "(" and word[-1] == ")" else word


def _transcript(text: str, line: int) -> tuple[str, bool]:
    """Plain words with choices as `{ a / b }` and `{ (c) }`, and whether there are any."""
    words: list[str] = []
    depth = 0
    for piece in re.split(r"([{}])", text):
        if piece in ("{", "}"):
            depth += 1 if piece == "{" else -1
            if depth < 0:
                problem = "closes a brace that was not opened; write alternatives as { a / b / @ }"
                raise InputError(problem, line=line)
            words.append(piece)
        elif depth:
            words += map(_untagged, piece.replace("/", " / ").split())
        else:
            words += [_braced(_untagged(token)) for token in piece.split() if token != "@"]
    if depth:
        raise InputError("opens alternatives with { but does not close them with }", line=line)
    said = " ".join(words)
    return said, "{" in said


def read_ctm(source: Source, request: Request) -> Input:
    """Timed words, gathered into the segments of an STM or into whole recordings."""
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
    for number, line in _numbered_lines(text):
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
    start, duration = _number(fields[2], "start", line), _number(fields[3], "duration", line)
    if duration < 0:
        raise InputError("has a negative duration; correct or remove it", line=line)
    confidence = _confidence(fields[5], line) if len(fields) > 5 else None
    word = _braced(_untagged(fields[4]))
    marked = word.startswith("{ ")
    times = start, round(start + duration, 6)
    return Word(fields[0], fields[1], *times, word, [confidence], [times], marked, line)


def _confidence(text: str, line: int) -> float | None:
    if text.lower() in ("-inf", "-infinity"):
        return -math.inf
    return None if text.lower() in columns.MISSING else _number(text, "confidence", line)


def _either(branches: list[list[Word]]) -> list[Word]:
    every = [word for branch in branches for word in branch]
    text = " / ".join(" ".join(word.text for word in branch) or "@" for branch in branches)
    return [
        first._replace(
            start=min(word.start for word in every),
            end=max(word.end for word in every),
            text=f"{{ {text} }}",
            confidences=[each for word in every for each in word.confidences],
            times=[each for word in every for each in word.times],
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
    rows = [
        (line, name, " ".join(x.text for x in said), any(x.alternatives for x in said))
        for name, said, line in items
    ]
    frame = text_frame(_COLUMNS, rows)
    confidences = [[each for word in said for each in word.confidences] for _, said, _ in items]
    if any(each is not None for item in confidences for each in item):
        frame["confidence"] = series_of(pa.array(confidences, pa.list_(pa.float64())))
    return timed(frame, [[each for word in said for each in word.times] for _, said, _ in items])
