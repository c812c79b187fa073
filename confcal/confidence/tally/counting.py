"""From calls to a tally: the one pass over the rows."""

from typing import Any

import numpy as np

from confcal.confidence.tally.model import ANSWERED, Tally
from confcal.confidence.tally.sorted_scores import PIECE, SortedScores, sort_scores
from confcal.core.arrays import Floats, Ints, starts
from confcal.core.calls import MISSED, OUTCOMES, SILENT, UNJUDGED
from confcal.core.columns import MOST_ITEMS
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
    # Counting rounded confidences, not sorting them, is three times as fast: the README's ratio.
    plain = sizes is None and clusters is None
    if plain and len(scores) > 4 * PIECE and (common := _common(scores)) is not None:
        scores, codes, sizes = _counted(scores, codes, common)
    unrated = np.isnan(scores)
    stand_for = None if sizes is None else sizes[unrated]
    aside = np.bincount(codes[unrated], stand_for, len(OUTCOMES)).astype(np.int64)
    rated = ~unrated if sizes is None else ~unrated & (sizes > 0)

    def of(outcome: int) -> SortedScores:
        rows = np.flatnonzero(rated & (codes == outcome))
        own = scores[rows]
        return sort_scores(
            own if sign > 0 else np.negative(own, out=own),
            None if sizes is None else sizes[rows],
            None if clusters is None else clusters[rows].astype(np.int32),
        )

    by_outcome = threaded(of, ANSWERED, len(scores) > 4 * PIECE)
    ungated = [of(outcome) for outcome in (MISSED, SILENT, UNJUDGED)]
    aside[MISSED:] += [each.n for each in ungated]
    return Tally(tuple(by_outcome), aside, sign, tuple(ungated))


def from_counts(scores: Floats, counts: list[Ints], sign: float) -> Tally | None:
    """The tally of each outcome's counts at confidences that are in order already; else None.

    A last, null confidence holds the items that have none.
    """
    end = len(scores) - int(np.isnan(scores[-1:]).any())
    scores = scores[:end] if sign > 0 else -scores[:end]
    # A null among the scores fails the comparison, unless it is alone.
    if not (scores[1:] >= scores[:-1]).all() or np.isnan(scores[:1]).any():
        return None
    # One pass tells whether a column has only 0 and 1, or a negative number.
    bits = [int(np.bitwise_or.reduce(each)) for each in counts]
    if min(bits) < 0 or max(bits) * len(counts) * (end + 1) >= MOST_ITEMS:
        return None

    def of(outcome: int) -> SortedScores:
        sizes = counts[outcome][: end if bits[outcome] else 0]
        rows = np.flatnonzero(sizes != 0)
        return SortedScores(scores.take(rows), starts(sizes[rows]) if bits[outcome] > 1 else None)

    every = threaded(of, range(len(OUTCOMES)), end > 4 * PIECE)
    aside = np.array([each[end:].sum() for each in counts])
    aside[MISSED:] += [each.n for each in every[MISSED:]]
    return Tally(tuple(every[:MISSED]), aside, sign, tuple(every[MISSED:]))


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
