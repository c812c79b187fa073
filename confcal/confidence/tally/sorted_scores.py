"""One outcome's confidences, sorted: the only sort that the confidence tables need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from confcal.core import arrays
from confcal.core.arrays import Floats, Ints, run_starts

# Work goes a piece at a time, so temporaries stay in cache and memory stays near 8 bytes a call.
PIECE = 1 << 16


@dataclass(frozen=True)
class SortedScores:
    """Ascending scores, which may repeat, and the calls that each entry stands for."""

    scores: Floats
    # The calls before each entry, then the total. None where every entry is one call.
    before: Ints | None = None
    clusters: Ints | None = None

    @property
    def n(self) -> int:
        """How many calls there are."""
        return int(self.rank(len(self.scores)))

    def rank(self, places: Any) -> Any:
        """How many calls come before these entries."""
        return places if self.before is None else self.before[places]

    def under(self, scores: Any, side: Literal["left", "right"] = "left") -> Any:
        """How many calls score less; with side="right", no more."""
        return self.rank(self.scores.searchsorted(scores, side))

    def midrank(self, scores: Floats) -> Floats:
        """How many calls score less, ties counting half."""
        return (self.under(scores) + self.under(scores, "right")) / 2

    def sizes(self, start: int = 0, stop: int | None = None) -> Ints:
        """How many calls each entry of a stretch stands for."""
        stop = len(self.scores) if stop is None else min(stop, len(self.scores))
        if self.before is None:
            return np.ones(stop - start, dtype=np.int64)
        return self.before[start + 1 : stop + 1] - self.before[start:stop]

    def starting_at(self, low: float) -> "SortedScores":
        """The calls that score `low` or more."""
        start = self.scores.searchsorted(low)
        before = None if self.before is None else self.before[start:] - self.before[start]
        clusters = None if self.clusters is None else self.clusters[start:]
        return SortedScores(self.scores[start:], before, clusters)

    def pieces(self, step: int = 2 * PIECE) -> Iterator[tuple[Floats, Ints, Ints | None]]:
        """Scores, sizes and clusters, a stretch at a time."""
        for start in range(0, len(self.scores), step):
            part = slice(start, start + step)
            clusters = None if self.clusters is None else self.clusters[part]
            yield self.scores[part], self.sizes(start, start + step), clusters


def sort_scores(
    scores: Floats, sizes: Ints | None = None, clusters: Ints | None = None
) -> SortedScores:
    """Sort the scores, which must be a copy that may be overwritten."""
    if not len(scores):
        return SortedScores(scores, None, clusters)
    if sizes is not None or clusters is not None:
        order = np.argsort(scores)
        sizes, clusters = (None if each is None else each[order] for each in (sizes, clusters))
        del order
    # numpy sorts values several times faster than it argsorts them: the README's ratio.
    scores.sort()
    fresh = scores[1:] != scores[:-1]
    if clusters is not None:
        if 2 * np.count_nonzero(fresh) < len(scores):
            # Ordering each tie by cluster makes neighbours of the entries that can be folded.
            ties = np.append(0, fresh).cumsum()
            order = np.argsort(ties * (int(clusters.max()) + 1) + clusters)
            sizes, clusters = None if sizes is None else sizes[order], clusters[order]
        fresh |= clusters[1:] != clusters[:-1]
    before = None if sizes is None else arrays.starts(sizes)
    # Counts cost 8 bytes an entry, so folding repeats pays only when it halves the entries.
    if sizes is None and 2 * np.count_nonzero(fresh) >= len(scores):
        return SortedScores(scores, before, clusters)
    places = np.concatenate([[0], np.flatnonzero(fresh) + 1, [len(scores)]])
    starts = places[:-1]
    folded = places if before is None else before[places]
    return SortedScores(scores[starts], folded, None if clusters is None else clusters[starts])


def merge(outcomes: Sequence[SortedScores]) -> SortedScores:
    """All these calls, sorted together."""
    full = [each for each in outcomes if len(each.scores)]
    if len(full) < 2:
        return (full or outcomes)[0]
    entries, calls = sum(len(each.scores) for each in full), sum(each.n for each in full)
    # Spelling out a few repeats spares an argsort: a third of a second on ten million calls.
    spell = calls < 2 * entries

    def joined(field: str) -> Any:
        parts = [(getattr(each, field), each) for each in full]
        return np.concatenate(
            [
                np.repeat(x, each.sizes()) if spell and each.before is not None else x
                for x, each in parts
            ]
        )

    sizes = None if spell else np.concatenate([each.sizes() for each in full])
    return sort_scores(
        joined("scores"), sizes, None if full[0].clusters is None else joined("clusters")
    )


def interleave(outcomes: Sequence[SortedScores], starts: Any, stops: Any) -> tuple[Floats, Ints]:
    """The distinct scores in a stretch of each outcome, and its calls under each.

    The counts have a row an outcome and one more column than there are scores, for the end.
    """
    parts = [each.scores[a:b] for each, a, b in zip(outcomes, starts, stops, strict=True)]
    scores = np.concatenate(parts)
    # The stable sort finds the sorted runs and merges them in linear time.
    order = np.argsort(scores, kind="stable")
    scores = scores[order]
    ends = np.append(run_starts(scores), len(scores))
    # Doing less for untied scores and for absent outcomes is a tenth of the README's ratio.
    tied = len(ends) <= len(scores)
    under = np.empty((len(outcomes), len(ends)), dtype=np.int64)
    # At each end, how many of the entries before it came from the earlier outcomes.
    earlier: Any = 0
    reach = 0
    for row, (each, part) in enumerate(zip(outcomes, parts, strict=True)):
        if not len(part):
            under[row] = each.rank(starts[row])
            continue
        reach += len(part)
        seen = ends
        if reach < len(order):
            seen = arrays.starts(order < reach)
            seen = seen[ends] if tied else seen
        under[row] = each.rank(starts[row] + seen - earlier)
        earlier = seen
    # Adding zero turns −0.0 into 0.0, whichever of the tied pair came first.
    return (scores[ends[:-1]] if tied else scores) + 0.0, under
