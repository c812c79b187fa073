"""Columns that go with being right, yet are no grouping: they restate something about each item.

A band of the confidence, a reviewer's comment or another model's label all pass the test of
dependence, though the items are independent and new data will bring the same values again.
"""

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Floats, Ints
from confcal.core.calls import CORRECT, UNJUDGED, outcome_codes


def codes_of(column: pd.Series) -> Ints:
    """A number for each row's group. The blanks are one group, which is the cautious reading."""
    return columns.label_codes(column)[0].astype(np.int64) + 1


def follows(codes: Ints, source: Ints, exceptions: float = 0.02) -> bool:
    """Whether the source's value settles the group, but for this share of its repeats."""
    repeats = len(source) - np.count_nonzero(np.bincount(source))
    usual = np.zeros(source.max() + 1, dtype=codes.dtype)
    usual[source] = codes
    return bool(repeats and np.count_nonzero(usual[source] != codes) <= exceptions * repeats)


def bands(codes: Ints, values: Floats, *, of_one_value: bool = False) -> bool:
    """Whether the groups cut these numbers into ranges that do not overlap.

    Groups that each hold a single number count only `of_one_value`: a document may well have one
    confidence for all its rows.
    """
    ranges = pd.Series(values).groupby(codes).agg(["min", "max"]).dropna()
    lows, highs = ranges.sort_values(["min", "max"]).to_numpy().T
    if len(lows) < 2 or lows[0] == lows[-1] or (highs[:-1] > lows[1:]).any():
        return False
    return of_one_value or bool((highs > lows).any())


def routed(codes: Ints, confidences: Floats) -> bool:
    """Whether one value stands in for a whole range of confidences, as `auto` among reviewers."""
    sizes = np.bincount(codes)
    stands_in = sizes.max() > len(codes) / 4 and np.count_nonzero(sizes) > 4
    return bool(stands_in and bands((codes == sizes.argmax()).astype(np.int64), confidences))


def gives_verdict(codes: Ints, calls: pd.DataFrame) -> bool:
    """Whether an item's group all but says if it is right."""
    outcomes = outcome_codes(calls)
    right, wrong = (
        np.bincount(codes[rows], minlength=codes.max() + 1)
        for rows in (outcomes == CORRECT, (outcomes != CORRECT) & (outcomes != UNJUDGED))
    )
    return bool(np.minimum(right, wrong).sum() < 0.05 * min(right.sum(), wrong.sum()))


def names_classes(column: pd.Series, classes: list[pd.Series]) -> bool:
    """Whether the column's values are the run's class labels."""
    values = set(columns.label_codes(column)[1].to_pylist())
    labels = {name for each in classes for name in columns.label_codes(each)[1].to_pylist()}
    shared = values & labels
    # Forty numbered sites are all among a thousand numbered classes.
    among = labels | values if all(map(str.isdigit, shared)) else values
    return len(shared) > 0.8 * len(among)
