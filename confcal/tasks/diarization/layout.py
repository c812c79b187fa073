"""Read tables of speaker turns, and lay every recording on one axis of microseconds."""

from collections.abc import Sequence
from math import isfinite
from numbers import Real
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.errors import InputError, in_file, listed, quoted

# Whole microseconds, so that an onset plus a duration cannot invent an overlap.
TICKS = 1_000_000
MOST_SECONDS = 4e9
_OWN = ("recording", "speaker", "start", "end", "duration", "rttm_type")
_REGIONS = ("NOSCORE", "NON-LEX")
_LIKE_RECORDING = ("file", "file_id", "filename", "uri", "recording_id", "session", "meeting")


class Spans(NamedTuple):
    """Stretches of the axis."""

    start: Ints
    end: Ints

    def take(self, rows: Ints | Bools) -> "Spans":
        """The spans in these rows."""
        return Spans(self.start[rows], self.end[rows])


class Turns(NamedTuple):
    """The reference or the prediction. Speakers are numbered by recording, then by name."""

    frame: pd.DataFrame
    # Per row of the frame.
    recording: Ints
    speaker: Ints
    spans: Spans
    # Per speaker: the name, and the recording.
    names: Any
    home: Ints
    # The name of its column of confidences, where the user gave one.
    confidence: str | None


class Layout(NamedTuple):
    """Both sides on one axis, where recording r starts at `r << bits`, at the time `origin`."""

    ids: Any
    scored: Bools
    reference: Turns
    predicted: Turns
    uem: Spans | None
    # The reference's NOSCORE regions, which lie outside the UEM, and its NON-LEX regions.
    noscore: Spans
    noises: Spans
    collar: int
    origin: int
    bits: int

    def seconds(self, places: Ints) -> Floats:
        """Places on the axis as times in their recordings."""
        return ((places & ((1 << self.bits) - 1)) + self.origin) / TICKS


class _Table(NamedTuple):
    frame: pd.DataFrame
    file: str | None
    times: Spans
    recordings: tuple[Ints, list[str]] | None

    def take(self, rows: Ints) -> "_Table":
        named = self.recordings and (self.recordings[0][rows], self.recordings[1])
        return _Table(self.frame.iloc[rows], self.file, self.times.take(rows), named)


def lay_out(
    reference: Any, predicted: Any, uem: Any, collar: float, confidence: str | None
) -> Layout:
    """Check the tables and match their recordings."""
    if not (isinstance(collar, Real) and isfinite(collar) and 0 <= collar <= MOST_SECONDS):
        raise InputError(f"--collar takes seconds from 0 up, not {quoted(collar)}")
    tables = [_read(reference, "reference"), _read(predicted, None)]
    tables += [] if uem is None else [_without_extensions(_read(uem, "uem"), tables)]
    ids, recordings, scored = _match(tables := _by_channel(tables))
    reach = round(collar * TICKS)
    times = [table.times for table in tables if len(table.frame)]
    origin = min((int(each.start.min()) for each in times), default=0) - reach
    length = max((int(each.end.max()) for each in times), default=0) + reach - origin
    bits = length.bit_length()
    places = [
        Spans(table.times.start + shift, table.times.end + shift)
        for table, shift in zip(tables, ((r << bits) - origin for r in recordings), strict=True)
    ]
    truth, said = map(_turns, tables[:2], recordings, places, (None, confidence))
    if max(len(ids), len(truth.home), len(said.home)) << bits >= 2**62:
        raise InputError(
            f"times span {length / TICKS:,.0f} seconds, over the limit for this many speakers; "
            "give seconds from the start of each recording"
        )
    covered = None if uem is None else places[2]
    noscore, noises = (places[0].take(_typed(tables[0].frame, kind)) for kind in _REGIONS)
    return Layout(ids, scored, truth, said, covered, noscore, noises, reach, origin, bits)


def _typed(frame: pd.DataFrame, *kinds: str) -> Bools:
    """The rows that an RTTM file gave one of these types."""
    if "rttm_type" not in frame:
        return np.zeros(len(frame), dtype=bool)
    return frame["rttm_type"].isin(kinds).to_numpy()


def _read(table: Any, file: str | None) -> _Table:
    with in_file(file):
        frame = columns.as_frame(table)
        names = [columns.folded(name) for name in frame.columns.tolist()]
        start = _seconds(columns.find(frame, "start"))
        by_length = "duration" in names and "end" not in names
        last = columns.find(frame, "duration" if by_length else "end")
        end = start + _seconds(last) if by_length else _seconds(last)
        times = Spans(*(np.rint(each * TICKS).astype(np.int64) for each in (start, end)))
        if (backwards := times.end < times.start).any():
            columns.reject(last, backwards, "puts the end before the start; correct the times")
        if "recording" in names:
            return _Table(frame, file, times, _names(columns.find(frame, "recording")))
        for name in names:
            if name in _LIKE_RECORDING and columns.texts(columns.find(frame, name)).unique()[1:]:
                problem = "seems to tell recordings apart; rename it 'recording', or remove it"
                raise InputError(problem, column=name)
        return _Table(frame, file, times, None)


def _seconds(column: pd.Series) -> Floats:
    values = columns.numbers(column)
    if not (usable := np.abs(values) <= MOST_SECONDS).all():
        columns.reject(column, ~usable, f"is not a time; give seconds, up to {MOST_SECONDS:,.0f}")
    return values


def _names(column: pd.Series) -> tuple[Ints, list[str]]:
    codes, names = columns.label_codes(column)
    if codes.min(initial=0) < 0:
        columns.reject(column, codes < 0, "is not a name; fill it in or remove the row")
    return codes, names.to_pylist()


def _without_extensions(uem: _Table, sides: Sequence[_Table]) -> _Table:
    """A UEM may list audio files: `audio/a.sph` stands for `a`, where nothing else does."""
    if uem.recordings is None:
        return uem
    codes, names = uem.recordings
    known = {name.casefold() for side in sides if side.recordings for name in side.recordings[1]}
    unlisted = known - {name.casefold() for name in names}

    def meant(name: str) -> str:
        path = PurePosixPath(name)
        shorter = [each for each in (path.name, path.stem) if each.casefold() in unlisted]
        return shorter[0] if shorter and name.casefold() not in known else name

    return uem._replace(recordings=(codes, [*map(meant, names)]))


def _by_channel(tables: list[_Table]) -> list[_Table]:
    """Where a table gives a recording several channels, make each a recording of its own.

    A lone channel matches whatever it is called, since tools write 0, 1, A or <NA> for it.
    """
    channels = [columns.optional(table.frame, None, "channel") for table in tables]
    if channels[0] is None or channels[1] is None or not all(each.recordings for each in tables):
        return tables
    if not any(each is not None and each.nunique() > 1 for each in channels):
        return tables
    tracks = list(map(_tracks, tables, channels))
    several: set[str] = set()
    for track in tracks:
        if "channel" in track:
            counts = track.groupby("key")["channel"].nunique()
            several.update(counts.index[counts > 1])
    if "channel" not in tracks[-1]:
        # A UEM that names no channels covers them all.
        heard = pd.concat(tracks[:2])[["key", "channel"]].drop_duplicates()
        tracks[-1] = tracks[-1].merge(heard[heard["key"].isin(several)], how="left")
    parted = []
    for table, track in zip(tables, tracks, strict=True):
        whole = ~track["key"].isin(several)
        names = track["name"].where(whole, track["name"] + " channel " + track["channel"])
        parted.append(table.take(track["row"].to_numpy())._replace(recordings=_names(names)))
    return parted


def _tracks(table: _Table, channels: pd.Series | None) -> pd.DataFrame:
    """Each row's recording, as written and as matched, and its channel."""
    codes, names = table.recordings or ([], [])
    track = pd.DataFrame({"name": names, "key": [name.casefold() for name in names]}, dtype="str")
    track = track.take(codes).reset_index(drop=True).reset_index(names="row")
    if channels is not None:
        with in_file(table.file):
            codes, names = _names(channels)
        track["channel"] = pd.array([name.upper() for name in names], dtype="str").take(codes)
    return track


def _match(tables: Sequence[_Table]) -> tuple[Any, list[Ints], Bools]:
    """The recordings' ids, each table's rows as places among them, and which ones are scored."""
    spelling: dict[str, str] = {}
    for table in reversed(tables):
        names = table.recordings[1] if table.recordings else []
        spelling |= {name.casefold(): name for name in sorted(names, reverse=True)}
    if not spelling and any(len(table.frame) for table in tables):
        spelling = {"": "recording"}
    place = {key: number for number, key in enumerate(sorted(spelling))}
    ids = np.array([spelling[key] for key in place], dtype=object)
    rows: list[Ints] = []
    present = np.zeros((3, len(ids)), dtype=bool)
    for table, has in zip(tables, present, strict=False):
        if table.recordings:
            codes, names = table.recordings
            places = np.array([place[name.casefold()] for name in names], dtype=np.int64)
            rows.append(places[codes])
        elif len(ids) > 1 and len(table.frame):
            problem = f"no column 'recording' says which of {listed(ids, 3)} each row is in; add it"
            raise InputError(problem, file=table.file)
        else:
            rows.append(places := np.zeros(len(table.frame), dtype=np.int64))
        has[places] = True
    true, said, covered = present
    if said.any() and not (said & (true | covered)).any():
        raise InputError(
            f"no recording is in both the prediction ({listed(ids[said], 3)}) and the reference "
            f"({listed(ids[true], 3) or 'empty'}); give them the same ids"
        )
    if len(tables) > 2 and true.any() and not (true & covered).any():
        raise InputError(
            f"lists none of the reference's recordings ({listed(ids[true], 3)}); use the same ids",
            file="uem",
        )
    return ids, rows, covered if len(tables) > 2 else true


def _turns(table: _Table, recording: Ints, spans: Spans, confidence: str | None) -> Turns:
    if (regions := _typed(table.frame, *_REGIONS)).any():
        turns = np.flatnonzero(~regions)
        table, recording, spans = table.take(turns), recording[turns], spans.take(turns)
    with in_file(table.file):
        codes, names = _names(columns.find(table.frame, "speaker"))
    # Numbering by name keeps the order of the rows from settling ties in the mapping.
    ordered, rank = np.unique(np.array(names, dtype=object), return_inverse=True)
    speaker, pairs = pd.factorize(recording * len(names) + rank[codes], sort=True)
    home, name = np.divmod(pairs, len(names))
    return Turns(table.frame, recording, speaker, spans, ordered[name], home, confidence)


def user_columns(side: Turns) -> dict[Any, pd.Series]:
    """The columns that scoring does not read, under names that a calls table will keep."""
    read = (*_OWN, columns.folded("confidence" if side.confidence is None else side.confidence))
    found = {}
    for place, name in enumerate(side.frame.columns.tolist()):
        if (plain := columns.folded(name)) not in read:
            ours = plain in ("id", "truth", "prediction", "confidence")
            found[f"{name}_input" if ours else name] = side.frame.iloc[:, place]
    return found


def recording_columns(layout: Layout) -> dict[Any, Any]:
    """The user's columns that hold one value a recording. The reference's value comes first."""
    found: dict[Any, Any] = {}
    for side in (layout.predicted, layout.reference):
        for name, column in user_columns(side).items():
            try:
                codes = pd.factorize(column)[0]
            except (TypeError, NotImplementedError):
                continue  # Lists cannot label a group.
            row = np.full(len(layout.ids), -1)
            row[side.recording] = np.arange(len(column))
            if (codes == codes[row[side.recording]]).all():
                values = column.array.take(row, allow_fill=True)
                if name in found and (gaps := pd.isna(values)).any():
                    both = (np.asarray(each, dtype=object) for each in (found[name], values))
                    values = pd.array(np.where(gaps, *both))
                found[name] = values
    return found
