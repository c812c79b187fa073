"""The tally, and the questions that every table asks of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from confcal.confidence.tally.sorted_scores import PIECE, SortedScores, interleave, merge
from confcal.core.arrays import Floats, Ints
from confcal.core.calls import CORRECT, OUTCOMES, SPURIOUS, WRONG
from confcal.core.threads import threaded

T = TypeVar("T")
ANSWERED = (CORRECT, WRONG, SPURIOUS)


@dataclass(frozen=True)
class Tally:
    """Correct, wrong and spurious calls. A score is a confidence times `sign`: more is surer."""

    by_outcome: tuple[SortedScores, ...]
    # By outcome, the items that no gate sees: unanswered, unjudged or without a confidence.
    aside: Ints
    sign: float = 1.0
    # Of those aside, the confidences of the missed, the silent and the unjudged items.
    ungated: tuple[SortedScores, ...] = ()
    # Whether the confidences are log-probabilities.
    logprob: bool = False
    # A yes-or-no score's negatives are its spurious calls, so no figure may leave those out.
    binary: bool = False

    @cached_property
    def counts(self) -> Ints:
        """The calls of each outcome."""
        return np.array([each.n for each in self.by_outcome], dtype=np.int64)

    @property
    def n(self) -> int:
        """The answered, judged calls that have a confidence."""
        return int(self.counts.sum())

    @property
    def infinite(self) -> int:
        """The calls that score −∞, as the logarithm of 0 does. They rank first, as least sure."""
        return int(self.under(-np.inf, "right").sum())

    @property
    def outcomes(self) -> Ints:
        """Every item, by outcome."""
        return self.aside + np.pad(self.counts, (0, len(OUTCOMES) - len(ANSWERED)))

    @property
    def clustered(self) -> bool:
        """Whether the calls come in clusters."""
        return self.by_outcome[0].clusters is not None

    def confidence(self, scores: Any) -> Any:
        """Scores in the user's units, or the user's thresholds as scores."""
        return scores if self.sign > 0 else 0.0 - scores

    def probability(self, scores: Floats) -> Floats:
        """Scores as the probabilities that they claim to be."""
        # Rounding brings the logarithm of 0.1 back as 0.1, and so into the same bin.
        return np.exp(scores).round(14) if self.logprob else scores

    def as_probabilities(self) -> "Tally":
        """The tally as calibration reads it."""
        if not self.logprob:
            return self
        calls = (replace(each, scores=self.probability(each.scores)) for each in self.by_outcome)
        return replace(self, by_outcome=tuple(calls), ungated=(), logprob=False)

    def two_sided(self, include_spurious: bool) -> "Tally":
        """Correct calls against wrong ones, the spurious joining the wrong or dropping out."""
        if not self.counts[SPURIOUS]:
            return self
        right, wrong, spurious = self.by_outcome
        errors = self._errors if include_spurious or self.binary else wrong
        return replace(self, by_outcome=(right, errors, spurious.starting_at(np.inf)))

    @cached_property
    def _errors(self) -> SortedScores:
        return merge(self.by_outcome[WRONG:])

    def under(self, scores: Any, side: Any = "left") -> Ints:
        """Each outcome's calls that score less: a row an outcome."""
        return np.array([each.under(scores, side) for each in self.by_outcome])

    def kept(self, scores: Floats) -> Ints:
        """Each outcome's calls that score as much or more: those that a gate there keeps."""
        return self.counts[:, None] - self.under(scores)

    def between(self, lows: Floats) -> Ints:
        """Each outcome's calls from one low up to the next."""
        return np.diff(self.under(np.append(lows, np.inf)))

    @cached_property
    def _edges(self) -> Ints:
        """Where each block starts in each outcome's scores. Equal scores always share a block."""
        pivots = np.unique(np.concatenate([each.scores[PIECE::PIECE] for each in self.by_outcome]))
        pivots = np.concatenate([[-np.inf], pivots, [np.inf]])
        edges = np.array([each.scores.searchsorted(pivots) for each in self.by_outcome]).T
        return edges[np.append(True, (edges[1:] != edges[:-1]).any(axis=1))]

    @cached_property
    def _small(self) -> bool:
        """Whether to keep the one block, which saves 0.2 s a table on a thousand slices."""
        return sum(len(each.scores) for each in self.by_outcome) <= PIECE // 8

    @cached_property
    def _only_block(self) -> tuple[Floats, Ints]:
        ends = [len(each.scores) for each in self.by_outcome]
        return interleave(self.by_outcome, [0] * len(ends), ends)

    def scan(self, work: Callable[[Floats, Ints], T]) -> list[T]:
        """`work` on the distinct scores and the calls under them, in ascending blocks.

        There is always a block, even with no calls. See `interleave` for the two arguments.
        """
        if self._small:
            return [work(*self._only_block)]
        blocks = list(pairwise(self._edges))
        return threaded(
            lambda ends: work(*interleave(self.by_outcome, *ends)), blocks, len(blocks) > 3
        )

    def tabulate(self, work: Callable[[Floats, Ints], dict[str, Any]]) -> dict[str, Any]:
        """Columns with a row for each distinct score, from the scores and the calls under them."""
        if self._small:
            scores, under = self._only_block
            return work(scores, under[:, :-1])
        # Each block goes straight to its place, which saves a sweep of ten million 0.8 GB.
        places = self._edges.sum(axis=1)
        kinds = work(np.empty(0), np.empty((len(self.by_outcome), 0), dtype=np.int64))
        table = {name: np.empty(places[-1], values.dtype) for name, values in kinds.items()}

        def fill(number: int) -> int:
            scores, under = interleave(
                self.by_outcome, self._edges[number], self._edges[number + 1]
            )
            for name, values in work(scores, under[:, :-1]).items():
                table[name][places[number] : places[number] + len(scores)] = values
            return len(scores)

        # Ties leave a block short of the room that it was given.
        end = 0
        for place, size in zip(places, threaded(fill, range(len(places) - 1)), strict=False):
            for column in table.values() if place > end else ():
                column[end : end + size] = column[place : place + size]
            end += size
        return {name: column[:end] for name, column in table.items()}

    def distinct(self) -> tuple[Floats, Ints]:
        """Every distinct score, and each outcome's calls under it."""
        table = self.tabulate(lambda x, under: {"x": x, **dict(zip(OUTCOMES, under, strict=False))})
        return table.pop("x"), np.array(list(table.values()))

    def at(self, ranks: Any) -> Floats:
        """The scores at these 0-based positions among all the calls."""
        ranks = np.asarray(ranks, dtype=np.int64)
        if self._small:
            scores, under = self._only_block
            return scores[under.sum(axis=0).searchsorted(ranks, "right") - 1]
        # Bisect each outcome for its first score with more than `rank` calls at or under it.
        found = np.full(len(ranks), np.inf)
        for scores in (each.scores for each in self.by_outcome if len(each.scores)):
            place = np.zeros(len(ranks), dtype=np.int64)
            for step in 1 << np.arange(len(scores).bit_length())[::-1]:
                tried = scores.take(place + step - 1, mode="clip")
                place += step * (self.under(tried, "right").sum(axis=0) <= ranks)
            beyond = place >= len(scores)
            found = np.minimum(found, np.where(beyond, np.inf, scores.take(place, mode="clip")))
        return found + 0.0

    def quantiles(self, steps: int) -> Floats:
        """The distinct scores at positions ⌊(N−1)·s/steps⌋, for s from 0 to steps−1."""
        n = self.n
        return np.unique(self.at([(n - 1) * s // steps for s in range(steps if n else 0)]))

    def landmarks(self, most: int) -> Floats:
        """Every distinct score or, past `most`, about that many that trace the curves."""
        samples = [each.scores[:: 1 + len(each.scores) // (4 * most)] for each in self.by_outcome]
        if len(np.unique(np.concatenate(samples))) <= most:
            scores = self.distinct()[0]
            if len(scores) <= most:
                return scores
        # Even ranks, closer at both ends where the strictest gates lie, and even scores too,
        # since ties can hold most of the ranks.
        turns = np.linspace(0, np.pi, most * 3 // 4)
        by_rank = self.at(np.rint((self.n - 1) * (1 - np.cos(turns)) / 2))
        grid = np.linspace(0, 1, most // 4, endpoint=False)
        [least] = self.at([self.infinite])
        grid = least * (1 - grid) + by_rank[-1] * grid
        return np.union1d(by_rank, self.at(np.minimum(self.under(grid).sum(axis=0), self.n - 1)))

    def cluster_counts(self) -> Floats:
        """Each outcome's calls in each cluster."""
        return next(self.by_cluster(np.array([-np.inf])))

    def by_cluster(self, lows: Floats) -> Iterator[Floats]:
        """Each outcome's calls in each cluster, from one of `lows` to the next, surest first."""
        codes: list[Any] = [each.clusters for each in self.by_outcome]
        size = 1 + max(int(each.max(initial=0)) for each in codes)
        if size > sum(map(len, codes)):
            # A small slice of a large run need not count the clusters that it lacks.
            present = np.unique(np.concatenate(codes))
            codes, size = [present.searchsorted(each) for each in codes], len(present)
        places = [
            np.append(each.scores.searchsorted(lows), len(each.scores)) for each in self.by_outcome
        ]
        for i in reversed(range(len(lows))):
            yield np.array(
                [
                    np.bincount(code[at[i] : at[i + 1]], each.sizes(at[i], at[i + 1]), size)
                    for each, code, at in zip(self.by_outcome, codes, places, strict=True)
                ],
                dtype=float,
            )


def combine(tallies: Sequence[Tally]) -> Tally:
    """The tally of the whole, from the tallies of its parts."""
    calls = tuple(merge(same) for same in zip(*(each.by_outcome for each in tallies), strict=True))
    ungated = tuple(merge(same) for same in zip(*(each.ungated for each in tallies), strict=True))
    aside = np.sum([each.aside for each in tallies], axis=0)
    return replace(tallies[0], by_outcome=calls, aside=aside, ungated=ungated)
