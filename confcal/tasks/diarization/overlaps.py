"""Who speaks when, from sorted boundaries, in memory linear in the turns.

Unscored time is squeezed out of the axis, so collars, overlap and a UEM need no arithmetic of
their own: a length read on the squeezed axis is a scored length.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from confcal.core.arrays import Floats, Ints, run_starts, starts
from confcal.core.errors import InputError
from confcal.tasks.diarization.layout import Layout, Spans, Turns

# Pairs of a reference and a predicted speaker of one recording, over all recordings.
MOST_SPEAKER_PAIRS = 25_000_000
# Pairs of a reference and a predicted turn that overlap: in all, and held at one time.
MOST_TURN_PAIRS, BLOCK = 1_000_000_000, 1 << 16
NOTHING = Spans(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64))
Both = tuple[Spans, Spans]


class Speech(NamedTuple):
    """Turns in order of their starts."""

    spans: Spans
    speaker: Ints


class Sweep(NamedTuple):
    """A run with its speakers mapped."""

    layout: Layout
    reference: Speech
    predicted: Speech
    # What the UEM and the reference leave out, with the collars and any skipped overlap.
    unscored: Spans
    # The reference's and the prediction's spans squeezed to the UEM, then to the scored time.
    inside: Both
    scored: Both
    # Per predicted speaker: the reference speaker or -1, and the scored time that they share.
    partner: Ints
    shared: Floats


def join(*parts: Spans) -> Spans:
    """The parts' spans together."""
    return Spans(*map(np.concatenate, zip(*parts, strict=True)))


def union(spans: Spans) -> Spans:
    """Disjoint spans in order. Those that merely touch stay apart, and empty ones go."""
    real = spans.end > spans.start
    start, end = np.sort(spans.start[real]), np.sort(spans.end[real])
    # With starts and ends sorted separately, nothing is open between end i and start i + 1.
    apart = np.ones(len(start) + 1, dtype=bool)
    apart[1:-1] = start[1:] >= end[:-1]
    return Spans(start[apart[:-1]], end[apart[1:]])


def squeeze(spans: Spans, cut: Spans) -> Spans:
    """Where the spans lie once the disjoint, ordered `cut` is taken out of the axis."""
    if not len(cut.start):
        return spans
    removed = starts(cut.end - cut.start)
    ends = np.concatenate(([0], cut.end))

    def moved(places: Ints) -> Ints:
        begun = cut.start.searchsorted(places)
        return np.maximum(places, ends[begun]) - removed[begun]

    return Spans(moved(spans.start), moved(spans.end))


def sweep(layout: Layout, skip_overlap: bool) -> Sweep:
    """Merge each speaker's turns, find the unscored time, and map the speakers."""
    truth, said = _speech(layout.reference, layout.bits), _speech(layout.predicted, layout.bits)
    outside = NOTHING
    if layout.uem is not None:
        start, end = union(layout.uem)
        outside = Spans(np.append(0, end), np.append(start, len(layout.ids) << layout.bits))
    outside = union(join(outside, layout.noscore))
    cuts = [layout.noises] if len(layout.noises.start) else []
    if layout.collar:
        edges = np.concatenate(truth.spans)
        cuts.append(Spans(edges - layout.collar, edges + layout.collar))
    if skip_overlap:
        cuts.append(Spans(truth.spans.start[1:], np.sort(truth.spans.end)[:-1]))
    unscored = union(join(outside, *cuts)) if cuts else outside
    # Most runs have no cuts, and sparing their second view holds up the README's ratio for DER.
    views = [
        (squeeze(truth.spans, cut), squeeze(said.spans, cut))
        for cut in ([outside, unscored] if cuts else [outside])
    ]
    partner, shared = _map(layout, truth, said, views)
    return Sweep(layout, truth, said, unscored, views[0], views[-1], partner, shared)


def _speech(side: Turns, bits: int) -> Speech:
    """Merge a speaker's overlapping turns, by giving each speaker a stretch of axis to itself."""
    shift = (np.arange(len(side.home)) - side.home) << bits
    away = shift[side.speaker]
    start, end = union(Spans(side.spans.start + away, side.spans.end + away))
    speaker = start >> bits
    back = shift[speaker]
    start, end = start - back, end - back
    order = start.argsort(kind="stable")
    return Speech(Spans(start[order], end[order]), speaker[order])


def pairs(truth: Spans, said: Spans) -> Iterator[tuple[Ints, Ints]]:
    """The places of the turns that overlap, in blocks that keep a predicted turn's together.

    Of two such turns, one starts inside the other; turns in order make that a range.
    """
    first, last = truth.start.searchsorted(said.start), truth.start.searchsorted(said.end)
    low, high = said.start.searchsorted(truth.start, "right"), said.start.searchsorted(truth.end)
    size, count = len(first), int((last - first).sum() + (high - low).sum())
    if count > MOST_TURN_PAIRS:
        raise InputError(
            f"{count:,} pairs of turns overlap, over the limit of {MOST_TURN_PAIRS:,}; "
            "check that the column 'recording' tells the recordings apart"
        )
    # Each block passes over all reference turns, so it must hold as many pairs to be worth it.
    edges, block = [0, size], BLOCK + 2 * len(low)
    if count > block:
        opened = np.bincount(low, minlength=size + 1) - np.bincount(high, minlength=size + 1)
        load = np.cumsum(last - first + opened.cumsum()[:size])
        edges = [*run_starts(load // block), size]
    for a, b in pairwise(edges):
        outer_said, inner_truth = _ranges(first[a:b], last[a:b])
        outer_truth, inner_said = _ranges(np.maximum(low, a), np.minimum(high, b))
        yield np.append(inner_truth, outer_truth), np.append(outer_said + a, inner_said)


def _ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Every member of every range, after the number of its range."""
    sizes = np.maximum(last - first, 0)
    owner = np.arange(len(sizes)).repeat(sizes)
    return owner, np.arange(len(owner)) + (last - sizes.cumsum())[owner]


def common(truth: Spans, said: Spans, i: Ints, j: Ints) -> Spans:
    """Where reference turns `i` and predicted turns `j` overlap."""
    return Spans(np.maximum(truth.start[i], said.start[j]), np.minimum(truth.end[i], said.end[j]))


def _map(layout: Layout, truth: Speech, said: Speech, views: list[Both]) -> tuple[Ints, Floats]:
    """The one-to-one mapping that shares the most time inside the UEM, in each recording."""
    from scipy.optimize import linear_sum_assignment

    true_home, said_home = layout.reference.home, layout.predicted.home
    widths = np.bincount(true_home, minlength=len(layout.ids))
    heights = np.bincount(said_home, minlength=len(layout.ids))
    if (cells := int(widths @ heights)) > MOST_SPEAKER_PAIRS:
        raise InputError(
            f"{cells:,} pairs of speakers could be mapped, over the limit of "
            f"{MOST_SPEAKER_PAIRS:,}; check that 'speaker' names speakers and not turns"
        )
    # The recordings' matrices lie end to end, with a row for each predicted speaker.
    leftmost = (widths.cumsum() - widths)[said_home]
    row = widths[said_home].cumsum() - widths[said_home] - leftmost
    times = np.zeros((len(views), cells))
    for i, j in pairs(truth.spans, said.spans):
        cell = row[said.speaker[j]] + truth.speaker[i]
        for time, view in zip(times, views, strict=True):
            start, end = common(*view, i, j)
            np.add.at(time, cell, (end - start).astype(float))
    # Scored time, shrunk to under a microsecond, settles ties; else speakers' names could move DER.
    worth = times[0] + times[-1] / (2.0 * (1 << layout.bits))
    partner, at, top = np.full(len(said_home), -1), 0, 0
    for height, width in zip(heights.tolist(), widths.tolist(), strict=True):
        matrix = worth[at : at + height * width].reshape(height, width)
        rows, chosen = linear_sum_assignment(matrix, maximize=True)
        partner[top:][rows] = chosen
        at, top = at + height * width, top + height
    mapped = np.flatnonzero(partner >= 0)
    partner[mapped] += leftmost[mapped]
    cell, shared = row[mapped] + partner[mapped], np.zeros(len(partner))
    shared[mapped] = times[-1][cell]
    partner[mapped[times[0][cell] == 0]] = -1
    return partner, shared


def speaking(swept: Sweep, view: Both) -> list[Floats]:
    """Each reference speaker's time in the view, then each predicted speaker's."""
    sides = (swept.reference, swept.layout.reference), (swept.predicted, swept.layout.predicted)
    return [
        np.bincount(speech.speaker, end - start, len(side.home)).astype(float)
        for (speech, side), (start, end) in zip(sides, view, strict=True)
    ]


def errors(swept: Sweep) -> dict[str, Floats]:
    """Per recording, the microseconds of reference speech and of each kind of error."""
    layout, (truth, said) = swept.layout, swept.scored
    bounds = np.arange(len(layout.ids) + 1) << layout.bits
    true_rows = swept.reference.spans.start.searchsorted(bounds)
    rows = true_rows + swept.predicted.spans.start.searchsorted(bounds)
    # Reference minus predicted speakers goes up at one set of boundaries and down at the other.
    # Pairing the k-th rise with the k-th fall slices that difference into strips of height one.
    rises, falls = join(truth, Spans(said.end, said.start))
    rises.sort()
    falls.sort()
    surplus = falls - rises
    total, miss = _sums(truth.end - truth.start, true_rows), _sums(np.maximum(surplus, 0), rows)
    right = np.bincount(layout.predicted.home, swept.shared, len(layout.ids))
    return {
        "total": total,
        "miss": miss,
        "false_alarm": miss - _sums(surplus, rows),
        "confusion": total - miss - right,
    }


def _sums(values: Ints, bounds: Ints) -> Floats:
    return np.diff(starts(values)[bounds]).astype(float)


def whereabouts(swept: Sweep, turns: Speech) -> tuple[Ints, Ints]:
    """Each predicted turn's scored time with its mapped speaker, with others only, and in silence.

    The second array has the other reference speaker who speaks most in the turn, or -1.
    """
    truth, speakers = swept.reference, len(swept.layout.reference.home)
    views = swept.scored[0], squeeze(turns.spans, swept.unscored)
    own, rival = np.zeros(len(turns.speaker), dtype=np.int64), np.full(len(turns.speaker), -1)
    for i, j in pairs(truth.spans, turns.spans):
        start, end = common(*views, i, j)
        mine = truth.speaker[i] == swept.partner[turns.speaker[j]]
        np.add.at(own, j[mine], (end - start)[mine])
        keys, key = np.unique((j * speakers + truth.speaker[i])[~mine], return_inverse=True)
        turn, speaker = np.divmod(keys, speakers)
        best = np.lexsort((-np.bincount(key, (end - start)[~mine]), turn))[run_starts(turn)]
        rival[turn[best]] = speaker[best]
    start, end = squeeze(turns.spans, union(join(swept.unscored, truth.spans)))
    silence = end - start
    return np.array([own, views[1].end - views[1].start - own - silence, silence]), rival
