"""From calls to a tally: the one pass over the rows."""

from typing import Any

import numpy as np

from confcal.confidence.tally.model import ANSWERED, Tally
from confcal.confidence.tally.sorted_scores import PIECE, SortedScores, sort_scores
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.calls import MISSED, OUTCOMES, SILENT, SPURIOUS, UNJUDGED
from confcal.core.threads import threaded

SLOT_BITS = 14


def count(
    scores: Floats,
    codes: Ints,
    sizes: Ints | None = None,
    clusters: Ints | None = None,
    sign: float = 1.0,
) -> Tally:
    """Tally calls from their confidences and outcome codes."""
    long = len(scores) > 4 * PIECE
    if long and sizes is None and clusters is None and (common := _common(scores)) is not None:
        scores, codes, sizes = _counted(scores, codes, common)
    outside = np.isnan(scores)
    outside |= codes > SPURIOUS
    if sizes is not None:
        outside |= sizes == 0
    aside = np.zeros(len(OUTCOMES), dtype=np.int64)
    # With no row outside, masks of no length give empty scores at no cost.
    ungated = [outside[:0]] * 3
    if outside.any():
        stand_for = None if sizes is None else sizes[outside]
        aside += np.bincount(codes[outside], stand_for, len(OUTCOMES)).astype(np.int64)
        rated = (codes > SPURIOUS) & ~np.isnan(scores) & (True if sizes is None else sizes > 0)
        ungated = [rated & (codes == code) for code in (MISSED, SILENT, UNJUDGED)]
        codes = np.where(outside, np.int8(-1), codes)

    def one(rows: Bools) -> SortedScores:
        own = _chosen(scores, rows)
        return sort_scores(
            own if sign > 0 else np.negative(own, out=own),
            None if sizes is None else _chosen(sizes, rows),
            None if clusters is None else _chosen(clusters, rows).astype(np.int32),
        )

    by_outcome = threaded(lambda code: one(codes == code), ANSWERED, long and len(scores) > PIECE)
    return Tally(tuple(by_outcome), aside, sign, tuple(map(one, ungated)))


def _chosen(values: Any, rows: Bools) -> Any:
    """`values[rows]`, by positions found a piece at a time: twice as fast on a random mask."""
    if len(rows) <= PIECE:
        return values.compress(rows)
    chosen, end = np.empty(np.count_nonzero(rows), values.dtype), 0
    for start in range(0, len(rows) if len(chosen) else 0, PIECE):
        places = np.flatnonzero(rows[start : start + PIECE])
        values[start:].take(places, out=chosen[end : (end := end + len(places))], mode="wrap")
    return chosen


def _slots(scores: Floats) -> Ints:
    """A place in a small table for each score, by Fibonacci hashing of its bits."""
    slots = scores.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    slots >>= np.uint64(64 - SLOT_BITS)
    return slots.view(np.int64)


def _common(scores: Floats) -> Floats | None:
    """The scores of a sample in their slots, if nearly all of the sample repeat one of few."""
    sample = np.ascontiguousarray(scores[:: 1 + len(scores) // 8192])
    table = np.full(1 << SLOT_BITS, np.nan)
    table[_slots(sample)] = sample
    return table if np.count_nonzero(table == table) < len(sample) // 8 else None


def _counted(scores: Floats, codes: Ints, common: Floats) -> tuple[Any, ...]:
    """Scores, outcome codes and counts: the common scores counted in place, the rest one by one."""
    kinds, half = len(OUTCOMES), len(scores) // 2

    def part(ends: tuple[int, int]) -> tuple[Any, Ints]:
        sizes, rare = np.zeros(kinds * len(common), dtype=np.int64), []
        for start in range(*ends, PIECE):
            at = slice(start, min(start + PIECE, ends[1]))
            cells = _slots(scores[at])
            missing = np.flatnonzero(common.take(cells, mode="wrap") != scores[at])
            cells *= kinds
            cells += codes[at]
            np.add.at(sizes, cells, 1)
            np.subtract.at(sizes, cells[missing], 1)
            rare.append(missing + start)
        return sizes, np.concatenate(rare)

    (first, early), (second, late) = threaded(part, [(0, half), (half, len(scores))])
    sizes, rare = first + second, np.append(early, late)
    cells = np.flatnonzero(sizes)
    return (
        np.append(common[cells // kinds], scores[rare]),
        np.append(cells % kinds, codes[rare]),
        np.append(sizes[cells], np.ones(len(rare), dtype=np.int64)),
    )
