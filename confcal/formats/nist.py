"""NIST's formats: RTTM and UEM for who spoke when, CTM, STM and TRN for what was said."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.errors import InputError, quoted
from confcal.formats.cells import frame_of, series_of, text_frame
from confcal.formats.sources import lines_of

_RTTM_TYPES = (
    "SPEAKER SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP CB "
    "A/P SU"
)
_IGNORED = "ignore_?time_?segment_?in_?scoring"
# The seconds by which md-eval may widen a NON-LEX region on each side.
_REACH = 0.5
# Whole numbers past this are percentages, not the numbers of speakers.
_MOST_SPEAKERS = 30


class _Fields:
    """The whitespace-separated fields of every line that is not blank or a comment."""

    def __init__(self, text: str, sizes: tuple[int, ...], layout: str) -> None:
        lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
        lines = pc.ascii_trim_whitespace(lines)
        comment = pc.or_(pc.starts_with(lines, ";"), pc.starts_with(lines, "#"))
        used = pc.invert(pc.or_(pc.equal(lines, ""), comment))
        split = pc.ascii_split_whitespace(lines.filter(used))
        offsets = split.offsets.to_numpy()
        self.lines, self.words = np.flatnonzero(used) + 1, split.values
        self.starts, counts = offsets[:-1], np.diff(offsets)
        if (bad := ~np.isin(counts, sizes)).any():
            self.refuse(bad, f"has {counts[bad][0]} fields; write it as: {layout}")

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            raise InputError(problem, line=int(self.lines[np.argmax(bad)]))

    def text(self, place: int) -> pa.Array:
        return self.words.take(self.starts + place)

    def numbers(
        self, place: int, name: str, *, needed: np.ndarray | bool = True, infinite: bool = False
    ) -> np.ndarray:
        cells = pd.Series(series_of(self.text(place)), index=self.lines, name=name)
        try:
            values = columns.floats(cells) if infinite else columns.numbers(cells)
        except InputError as error:
            value = quoted(cells[error.row])
            problem = f"has {value} as its {name}; give a plain number such as 1.25"
            raise InputError(problem, line=error.row) from None  # type: ignore[arg-type]
        self.refuse(np.isnan(values) & needed, f"has no {name}; give it in seconds")
        return values


def read_rttm(text: str) -> pd.DataFrame:
    """Speakers' turns, and the regions that md-eval leaves unscored; `rttm_type` tells which."""
    layout = "SPEAKER file channel onset duration <NA> <NA> speaker confidence <NA>"
    fields = _Fields(text, (9, 10), f"{layout}, with no space in a name")
    kinds = pc.ascii_upper(fields.text(0))
    known = np.asarray(pc.is_in(kinds, pa.array(_RTTM_TYPES.split())))
    fields.refuse(~known, f"does not start with an RTTM type; write it as: {layout}")
    used = ["SPEAKER", "NOSCORE"]
    used += ["NON-LEX", "LEXEME"] if pc.any(pc.equal(kinds, "NON-LEX")).as_py() else []
    kept = np.asarray(pc.is_in(kinds, pa.array(used)))
    fields.starts, fields.lines, kinds = fields.starts[kept], fields.lines[kept], kinds.filter(kept)
    turns = np.asarray(pc.equal(kinds, "SPEAKER"))
    start = fields.numbers(3, "onset", needed=turns)
    duration = fields.numbers(4, "duration", needed=turns)
    fields.refuse(duration < 0, "has a negative duration; correct or remove it")
    fields.refuse(
        np.maximum(abs(start), duration) > 1e9, "has a time past the limit of 1e9 seconds"
    )
    speakers = pc.if_else(turns, fields.text(7), None)
    nameless = pc.equal(speakers, "<NA>").fill_null(False)
    fields.refuse(np.asarray(nameless), "names no speaker in field 8")
    confidence = fields.numbers(8, "confidence", needed=False, infinite=True)
    _refuse_split_names(fields, confidence)
    # Microseconds, or onset plus duration would overlap the next onset by a rounding error.
    times = [pa.array(each) for each in (start.round(6), (start + duration).round(6), confidence)]
    names = ["recording", "speaker", "start", "end", "confidence", "channel", "rttm_type"]
    frame = frame_of(names, [fields.text(1), speakers, *times, fields.text(2), kinds], fields.lines)
    return frame if turns.all() else _widened(frame[turns | (frame["end"] > frame["start"])])


def _refuse_split_names(fields: _Fields, confidence: np.ndarray) -> None:
    """`Speaker 2 <NA>` has as many fields as the speaker `Speaker` with a confidence of 2."""
    given = ~np.isnan(confidence)
    if not given.any() or not pc.all(pc.ascii_is_decimal(fields.text(8).filter(given))).as_py():
        return
    names, numbers = fields.text(7).filter(given).unique(), np.unique(confidence[given])
    numbered = pc.any(pc.match_substring_regex(names, r"\d")).as_py()
    yes_or_no = len(names) > 1 and numbers[-1] == 1
    if len(numbers) > 1 and numbers[-1] <= _MOST_SPEAKERS and not numbered and not yes_or_no:
        fields.refuse(
            given,
            "seems to have a space in its speaker's name; write it as Speaker_1, or, "
            "if field 9 is a confidence, write that as 1.0",
        )


def _widened(rows: pd.DataFrame) -> pd.DataFrame:
    """As md-eval does, stretch each NON-LEX as far as the next word or edge of a turn."""
    rows = rows.copy()
    for _, track in rows.groupby([rows[name].str.lower() for name in ("recording", "channel")]):
        kind = track["rttm_type"]
        noises, words = track[kind == "NON-LEX"], track[kind == "LEXEME"]
        speech = track[kind.isin(["SPEAKER", "LEXEME"]) & (track["end"] > track["start"])]
        edges = np.sort([-np.inf, *speech["start"], *speech["end"], np.inf])
        begun, ended = np.sort(words["start"]), np.sort(words["end"])
        start, end = noises["start"].to_numpy(), noises["end"].to_numpy()
        reached = {
            "start": np.maximum(start - _REACH, edges[edges.searchsorted(start, "right") - 1]),
            "end": np.minimum(end + _REACH, edges[edges.searchsorted(end)]),
        }
        for name, time in (("start", start), ("end", end)):
            in_word = begun.searchsorted(time) > ended.searchsorted(time)
            rows.loc[noises.index, name] = np.where(in_word, time, reached[name].round(6))
    return rows[rows["rttm_type"] != "LEXEME"]


def read_uem(text: str) -> pd.DataFrame:
    fields = _Fields(text, (4,), "file channel start end")
    start, end = fields.numbers(2, "start"), fields.numbers(3, "end")
    fields.refuse(end < start, "ends before it starts; the last field is an end, not a duration")
    cells = [fields.text(0), pa.array(start), pa.array(end), fields.text(1)]
    return frame_of(["recording", "start", "end", "channel"], cells, fields.lines)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text), 1):
        if (line := line.strip()) and not line.startswith(";;"):
            yield number, line


def _number(text: str, name: str, line: int) -> float:
    if re.fullmatch(columns.NUMBER, text, re.ASCII) and math.isfinite(value := float(text)):
        return value
    problem = f"has {quoted(text)} as its {name}; give a plain number such as 1.25"
    raise InputError(problem, line=line)


def _word(token: str) -> str:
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
            words += map(_word, piece.replace("/", " / ").split())
        else:
            words += [_braced(_word(token)) for token in piece.split() if token != "@"]
    if depth:
        raise InputError("opens alternatives with { but does not close them with }", line=line)
    said = " ".join(words)
    return said, "{" in said


def read_trn(text: str) -> pd.DataFrame:
    rows, ids, said, marked = [], [], [], []
    for number, line in _lines(text):
        words, opening, name = line.rpartition("(")
        if not opening or not name.endswith(")") or not name[:-1].strip():
            raise InputError("does not end with an id; write it as: some words (id)", line=number)
        words, alternatives = _transcript(words, number)
        rows.append(number)
        ids.append(name[:-1].strip())
        said.append(words)
        marked.append(alternatives)
    return text_frame(rows, id=ids, value=said, alternatives=marked)


def read_stm(text: str) -> pd.DataFrame:
    rows, segments = [], []
    for number, line in _lines(text):
        fields = line.split(maxsplit=5)
        if len(fields) < 5:
            layout = "file channel speaker start end words"
            raise InputError(f"has {len(fields)} fields; write it as: {layout}", line=number)
        start, end = _number(fields[3], "start", number), _number(fields[4], "end", number)
        if end < start:
            raise InputError("ends before it starts; give an end, not a duration", line=number)
        said = re.sub(r"^<[^\s>]*>(\s+|$)", "", "".join(fields[5:]))
        name = "_".join([*fields[:3], f"{start:.3f}", f"{end:.3f}"])
        rows.append(number)
        segments.append((name, *_transcript(said, number), *fields[:3], start, end))
    names = ("id", "value", "alternatives", "recording", "channel", "speaker", "start", "end")
    return text_frame(
        rows, **{name: [each[i] for each in segments] for i, name in enumerate(names)}
    )


def scored(segments: pd.DataFrame) -> np.ndarray:
    """Which STM segments are not marked to be ignored?"""
    return ~segments["value"].str.lower().str.contains(_IGNORED).to_numpy(dtype=bool)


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


def ctm_words(text: str) -> list[Word]:
    words: list[Word] = []
    branches: list[list[Word]] | None = None
    for number, line in _lines(text):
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
    word = _braced(_word(fields[4]))
    marked = word.startswith("{ ")
    return Word(fields[0], fields[1], start, start + duration, word, [confidence], marked, line)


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
            alternatives=True,
        )
        for first in every[:1]
    ]


def ctm_items(words: list[Word], segments: pd.DataFrame | None) -> pd.DataFrame:
    """The words of each STM segment, placed by their midpoints, or else of each recording."""
    tracks: dict[tuple[str, str], list[Word]] = defaultdict(list)
    for word in sorted(words, key=lambda word: word.start):
        channel = "" if segments is None else word.channel.casefold()
        tracks[word.recording.casefold(), channel].append(word)
    slots = defaultdict(list)
    if segments is not None:
        ordered = segments.assign(scored=scored(segments)).sort_values(["start", "end"])
        for segment in ordered.itertuples():
            slots[segment.recording.casefold(), segment.channel.casefold()].append(segment)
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
