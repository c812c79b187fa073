"""NIST's formats for who spoke when: RTTM's turns, and UEM's regions to score."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.errors import InputError, quoted
from confcal.formats.cells import frame_of, series_of
from confcal.formats.folders import each_file, refuse_shared_recording, stacked
from confcal.formats.source import Input, Request, Source, file_id

_RTTM_TYPES = (
    "SPEAKER SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP CB "
    "A/P SU"
)
# What pyannote calls a recording that it was handed without a name.
_NO_NAMES = ("waveform", "<NA>")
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
            line = int(str(error.row))
            problem = f"has {quoted(cells[line])} as its {name}; give a plain number such as 1.25"
            raise InputError(problem, line=line) from None
        self.refuse(np.isnan(values) & needed, f"has no {name}; give it in seconds")
        return values


def read_rttm(source: Source, request: Request) -> Input:
    parts = _recordings(source, request, _turns)
    _refuse_shared(parts)
    return Input(source, stacked(source, request, parts).frame)


def read_uem(source: Source, request: Request) -> Input:
    return Input(source, stacked(source, request, _recordings(source, request, _regions)).frame)


def _recordings(
    source: Source, request: Request, parse: Callable[[str], pd.DataFrame]
) -> dict[Path, pd.DataFrame]:
    """Each file's rows. Among several files, a recording that has no name takes its file's."""
    parts = each_file(source, request, lambda data: parse(data.decode()))
    for file, part in parts.items() if len(parts) > 1 else ():
        nameless = part["recording"].isin(_NO_NAMES)
        part["recording"] = part["recording"].mask(nameless, file_id(source.inside(file)))
    return parts


def _refuse_shared(parts: dict[Path, pd.DataFrame]) -> None:
    """Stop where files share a recording, unless they have a channel or a speaker each."""
    if len(parts) < 2:
        return
    turns = pd.concat(parts.values(), keys=range(len(parts)), names=["file"]).reset_index("file")
    track = ["recording", "channel"]
    voices = turns[[*track, "file", "speaker"]].dropna().drop_duplicates()
    for _, shared in voices[voices.groupby(track)["file"].transform("nunique") > 1].groupby(track):
        if not (shared["file"].is_unique and shared["speaker"].is_unique):
            first, second = (list(parts)[place] for place in shared["file"].unique()[:2])
            refuse_shared_recording(shared["recording"].iloc[0], first, second)


def _turns(text: str) -> pd.DataFrame:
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


def _regions(text: str) -> pd.DataFrame:
    fields = _Fields(text, (4,), "file channel start end")
    start, end = fields.numbers(2, "start"), fields.numbers(3, "end")
    fields.refuse(end < start, "ends before it starts; the last field is an end, not a duration")
    cells = [fields.text(0), pa.array(start), pa.array(end), fields.text(1)]
    return frame_of(["recording", "start", "end", "channel"], cells, fields.lines)
