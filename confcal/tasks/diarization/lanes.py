"""One recording as lanes of speech and of errors, for drawing."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Ints
from confcal.core.text import isolated, short_names
from confcal.tasks.diarization.layout import TICKS, Spans
from confcal.tasks.diarization.overlaps import NOTHING, Speech, Sweep, common, join, pairs, union

WINDOW, MOST_SPEAKERS, MOST_BARS = 120 * TICKS, 10, 400
_LANES = {
    "miss": "Missed",
    "false_alarm": "False alarm",
    "confusion": "Confused",
    "unscored": "Not scored",
}


def lanes(swept: Sweep, ids: pd.Series) -> tuple[pd.DataFrame, bool]:
    """The bars of the first recording's worst stretch, and whether anything is left out."""
    layout = swept.layout
    recording = layout.ids.tolist().index(ids.iloc[0]) if len(ids) else -1
    whole = recording << layout.bits, (recording + 1) << layout.bits
    truth, said = _within(swept.reference, *whole), _within(swept.predicted, *whole)
    edges = np.unique(np.concatenate([*truth.spans, *said.spans]))
    if not len(edges):
        return _table(swept, recording, []), False
    unscored = _clip(swept.unscored, edges[0], edges[-1])[0]
    edges = np.union1d(edges, np.concatenate(unscored))
    depths = _depths(swept, truth, said, unscored, edges[:-1])
    weight = depths["miss"] + depths["false_alarm"] + depths["confusion"]
    low, high = _worst_window(edges, weight, np.append(truth.spans.start, said.spans.start))
    bars, crowded = _speakers(swept, _within(truth, low, high), _within(said, low, high))
    for kind, depth in depths.items():
        change = np.flatnonzero(np.diff(depth > 0, prepend=False, append=False))
        spans = _clip(Spans(edges[change[::2]], edges[change[1::2]]), low, high)[0]
        bars.append((_LANES[kind], kind, spans))
    table = _table(swept, recording, bars)
    cut = crowded or len(table) > MOST_BARS or (low, high) != (edges[0], edges[-1])
    if len(table) > MOST_BARS:
        stop = np.sort(table["start"])[MOST_BARS]
        table = table[table["start"] < stop].reset_index(drop=True)
        table["end"] = table["end"].clip(upper=stop)
    return table, cut


def _clip(spans: Spans, low: int, high: int) -> tuple[Spans, Ints]:
    start, end = np.maximum(spans.start, low), np.minimum(spans.end, high)
    kept = np.flatnonzero(end > start)
    return Spans(start[kept], end[kept]), kept


def _within(speech: Speech, low: int, high: int) -> Speech:
    spans, kept = _clip(speech.spans, low, high)
    return Speech(spans, speech.speaker[kept])


def _depths(
    swept: Sweep, truth: Speech, said: Speech, unscored: Spans, places: Ints
) -> dict[str, Ints]:
    """How many speakers are in each kind of error just after each place."""

    def depth(spans: Spans) -> Ints:
        begun, ended = (np.sort(each).searchsorted(places, "right") for each in spans)
        return begun - ended

    agreed = [NOTHING]
    for i, j in pairs(truth.spans, said.spans):
        mine = truth.speaker[i] == swept.partner[said.speaker[j]]
        agreed.append(common(truth.spans, said.spans, i[mine], j[mine]))
    scored = depth(unscored) == 0
    true, heard, right = (depth(each) * scored for each in (truth.spans, said.spans, join(*agreed)))
    both = np.minimum(true, heard)
    return dict(zip(_LANES, (true - both, heard - both, both - right, ~scored * 1), strict=True))


def _worst_window(edges: Ints, weight: Ints, starts: Ints) -> tuple[int, int]:
    """The stretch with the most error: shorter than usual where turns come too fast to draw."""
    starts = np.sort(starts)
    crowd = np.append(starts, edges[-1])[
        np.minimum(starts.searchsorted(edges) + MOST_BARS // 2, len(starts))
    ]
    ends = np.minimum(edges + WINDOW, crowd)
    so_far = np.append(0, np.cumsum(weight * np.diff(edges)))
    first = np.argmax(np.interp(ends - edges[0], edges - edges[0], so_far) - so_far)
    return int(edges[first]), int(ends[first])


def _speakers(swept: Sweep, truth: Speech, said: Speech) -> tuple[list[Any], bool]:
    """A lane for each mapped pair and each unmatched speaker, the busiest first."""
    true_names, said_names = swept.layout.reference.names, swept.layout.predicted.names
    alone = len(true_names) + np.arange(len(said_names))
    lane_of = np.where(swept.partner < 0, alone, swept.partner)
    voice = dict(zip(lane_of.tolist(), said_names, strict=True))
    sides = {"reference": (truth, truth.speaker), "predicted": (said, lane_of[said.speaker])}
    start, end = join(truth.spans, said.spans)
    time = np.bincount(np.concatenate([lane for _, lane in sides.values()]), end - start)
    busiest = np.argsort(-time, kind="stable")[: np.count_nonzero(time)]
    named = {
        lane: (true_names[lane] if lane < len(true_names) else "nobody", voice.get(lane, "nobody"))
        for lane in busiest[:MOST_SPEAKERS]
    }
    short = short_names((name for pair in named.values() for name in pair), 18)
    groups: list[tuple[str, Any]] = [
        (" ↔ ".join(isolated(short[name]) for name in pair), lane) for lane, pair in named.items()
    ]
    groups.append(("Other speakers", busiest[MOST_SPEAKERS:]))
    bars = [
        (label, kind, union(Spans(*(each[np.isin(lane, members)] for each in speech.spans))))
        for label, members in groups
        for kind, (speech, lane) in sides.items()
    ]
    return bars, len(busiest) > MOST_SPEAKERS


def _table(swept: Sweep, recording: int, bars: list[Any]) -> pd.DataFrame:
    layout = swept.layout
    rows = [
        (layout.ids[recording], lane, kind, start, end)
        for lane, kind, spans in bars
        for start, end in zip(*map(layout.seconds, spans), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["recording", "lane", "kind", "start", "end"])
    return table.astype({name: float if name in ("start", "end") else "str" for name in table})
