"""Long truths and predictions, cut so that where they differ still shows."""

from itertools import takewhile

import pandas as pd

from confcal.core.text import characters, clipped, drawn_width


def differing_parts(
    truths: pd.Series, predictions: pd.Series, width: int
) -> tuple[pd.Series, pd.Series]:
    """Both columns as text within a drawn width, each pair cut round its first difference.

    >>> pair = pd.Series(["0123456789 cat 0123456789"]), pd.Series(["0123456789 hat 0123456789"])
    >>> [side[0] for side in differing_parts(*pair, 12)]
    ['…789 cat 01…', '…789 hat 01…']
    """
    sides = [side.astype("str") for side in (truths, predictions)]
    for row, pair in enumerate(zip(*(side.fillna("") for side in sides), strict=True)):
        if max(map(drawn_width, pair)) > width:
            alike = 0 if pair[0] == pair[1] else _alike(*pair)
            for side, text in zip(sides, pair, strict=True):
                if text:
                    side.iloc[row] = _excerpt(text, alike, width)
    return sides[0], sides[1]


def _alike(one: str, other: str) -> int:
    """The length of the whole characters that two texts both start with."""
    pairs = zip(characters(one), characters(other), strict=False)
    return sum(len(first) for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _excerpt(text: str, at: int, width: int) -> str:
    before = text[:at]
    if drawn_width(before) > width // 2:
        before = "…" + clipped(before, width // 3, end=True)
    rest = before + text[at:]
    return rest if drawn_width(rest) <= width else clipped(rest, width - 1) + "…"
