"""Read `{ a b / c / @ }` on both sides of a pair, and choose the readings that cost least.

In braces a word may be `(optional)`: left out, it is forgiven and still counts, as in `sclite -D`.

This is Levenshtein's table with a lattice of words along each edge, filled a row at a time.
Dividing the choices, as Hirschberg divides a string, bounds the rows that are kept in memory.
"""

from collections.abc import Callable
from itertools import chain, product
from math import prod

import numpy as np

from confcal.core.arrays import Ints
from confcal.core.errors import InputError

# A text is a sequence of slots, each with one or more branches of words. An optional word
# that is left out stands there as ~place, which is negative.
Slots = list[list[list[int]]]
Parsed = tuple[list[str], Slots]
MOST_NESTED = 1000
# Up to this many readings of a pair are each spelled whole, where context matters.
MOST_TRIED = 128
_FAR = 2**31
# How many cells of the table each division may keep.
_KEPT = 2**22


def parse(text: str) -> Parsed:
    """A text's real words, and its slots as places among them."""
    words: list[str] = []
    # For each open brace, the slots before it and the branches that it has so far.
    open_: list[tuple[Slots, list[list[int]]]] = []
    slots: Slots = [[[]]]
    for token in text.split():
        if token == "{":
            open_.append((slots, []))
            slots = [[[]]]
        elif token in ("/", "}") and open_:
            if np.prod([float(len(slot)) for slot in slots]) > MOST_NESTED:
                raise InputError(f"nests over the limit of {MOST_NESTED:,} alternatives")
            open_[-1][1].extend([w for part in path for w in part] for path in product(*slots))
            slots = [[[]]]
            if token == "}":
                slots, branches = open_.pop()
                slots += [branches, [[]]]
        elif token == "}":
            raise InputError("closes a brace that was not opened; write { a / b }")
        elif open_ and len(token) > 2 and token[0] == "(" and token[-1] == ")":
            slots += [[[len(words)], [~len(words)]], [[]]]
            words.append(token[1:-1])
        elif token != "@":
            slots[-1][0].append(len(words))
            words.append(token)
    if open_:
        raise InputError("leaves a brace open; write { a / b }, with spaces round the braces")
    return words, slots


class _Lattice:
    """One side's slots as nodes. A row holds the least cost of reaching each node."""

    def __init__(self, slots: Slots) -> None:
        # A joint lies between slots. A node knows the joints around it and how far off they are.
        nodes, run = [(0, 0, 0, 0, 0)], 0
        edges: list[tuple[int, int, int]] = []
        for joint, slot in enumerate(slots):
            first = len(nodes) - 1
            last = len(nodes) + sum(len(branch[1:]) for branch in slot)
            for branch in filter(None, slot):
                run += 1
                path = [first, *range(len(nodes), len(nodes) + len(branch) - 1), last]
                edges += zip(path, path[1:], branch, strict=False)
                nodes += [
                    (joint, k, joint + 1, len(branch) - k, run) for k in range(1, len(branch))
                ]
            run += 1
            nodes.append((joint + 1, 0, joint + 1, 0, run))
        self.entry, self.since, self.exit, self.until, runs = np.array(nodes).T.copy()
        self.source, self.target, self.word = np.array(edges, np.int64).reshape(-1, 3).T.copy()
        self.slope = self.since + 2 * _FAR * runs
        self.shortest = np.cumsum([0, *(min(map(len, slot)) for slot in slots)])
        self.start = self.shortest[self.entry] + self.since
        self.plain = all(len(slot) == 1 for slot in slots) and len(edges) == len(nodes) - 1

    def _step(self, row: Ints, word: int) -> Ints:
        reached = row + 1
        if self.plain:
            np.minimum(reached[1:], row[:-1] + (self.word != word), out=reached[1:])
            return np.minimum.accumulate(reached - self.start) + self.start
        np.minimum.at(reached, self.target, row[self.source] + (self.word != word))
        # Words of this side may be skipped: along a branch, between joints, then into a branch.
        reached = np.minimum.accumulate(reached - self.slope) + self.slope
        joints = np.full(len(self.shortest), _FAR)
        np.minimum.at(joints, self.exit, reached + self.until)
        joints = np.minimum.accumulate(joints - self.shortest) + self.shortest
        return np.minimum(reached, joints[self.entry] + self.since)

    def after(self, row: Ints, slots: Slots) -> Ints:
        """The row once these slots of the other side are read too."""
        for slot in slots:
            ends = []
            for branch in slot:
                ends.append(row)
                for word in branch:
                    ends[-1] = self._step(ends[-1], word)
            row = np.min(ends, axis=0)
        return row


def _reversed(slots: Slots) -> Slots:
    return [[branch[::-1] for branch in slot[::-1]] for slot in slots[::-1]]


def _cheapest(slots: Slots, other: Slots) -> list[int]:
    """The branch to take in each slot; the earliest of those that tie."""
    if all(len(slot) == 1 for slot in slots):
        return [0] * len(slots)
    forward, backward = _Lattice(other), _Lattice(_reversed(other))
    taken = []

    def choose(part: Slots, before: Ints, behind: Ints) -> Ints:
        if len(part) == 1:
            rows = [forward.after(before, [[branch]]) for branch in part[0]]
            taken.append(int(np.argmin([(row + behind[::-1]).min() for row in rows])))
            return rows[taken[-1]]
        step = -(-len(part) // max(2, _KEPT // len(before)))
        pieces, behinds = [part[at : at + step] for at in range(0, len(part), step)], [behind]
        for piece in pieces[:0:-1]:
            behinds.append(backward.after(behinds[-1], _reversed(piece)))
        for piece in pieces:
            before = choose(piece, before, behinds.pop())
        return before

    choose(slots, forward.start, backward.start)
    return taken


def spoken(words: list[str], places: list[int]) -> str:
    """The text of a reading."""
    return " ".join(words[place] for place in places if place >= 0)


def resolve(
    truth: Parsed, prediction: Parsed, spell: Callable[[str], list[str]], *, in_context: bool
) -> list[list[int]]:
    """The places of the words to keep on each side; texts are compared as `spell` writes them.

    `in_context` says that it may join words across a brace, as in `twenty { five / six }`.

    >>> resolve(parse("{ um / uh } yes"), parse("uh yes { sir / @ }"), str.split, in_context=False)
    [[1, 2], [0, 1]]
    """
    codes: dict[str, int] = {}

    def coded(words: list[str], places: list[int]) -> list[int]:
        return [codes.setdefault(word, len(codes)) for word in spell(spoken(words, places))]

    if in_context and prod(map(len, truth[1] + prediction[1])) <= MOST_TRIED:
        truth, prediction = _whole(truth), _whole(prediction)
    sides = [
        [[coded(words, branch) for branch in slot] for slot in slots]
        for words, slots in (truth, prediction)
    ]
    first = _cheapest(sides[0], sides[1])
    second = _cheapest(sides[1], [[slot[k]] for slot, k in zip(sides[0], first, strict=True)])
    return [
        [place for slot, k in zip(slots, taken, strict=True) for place in slot[k]]
        for slots, taken in ((truth[1], first), (prediction[1], second))
    ]


def _whole(text: Parsed) -> Parsed:
    """The text as one slot, with a branch for each of its readings."""
    words, slots = text
    return words, [[[*chain(*path)] for path in product(*slots)]]
