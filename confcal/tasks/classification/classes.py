"""Class labels on one footing, and the per-class rates and their means.

Everything here is linear in the rows and the classes: no classes × classes matrix is built.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide
from confcal.core.calls import OUTCOME, OUTCOMES, outcome_codes, weights
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, ratio, with_truth

MOST_CLASSES = 200_000
# Each rate is one sum over another, of a class's hits, true items, answers and all items.
RATES = {
    "precision": ((1, 0, 0, 0), (0, 0, 1, 0)),
    "recall": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "f1": ((2, 0, 0, 0), (0, 1, 1, 0)),
    "fpr": ((-1, 0, 1, 0), (0, -1, 0, 1)),
}
_WHOLE = re.compile(r"0|[1-9][0-9]*")


def read(column: pd.Series, ignore_case: bool = False) -> tuple[list[str], Ints]:
    """A column's distinct labels, and each cell's place among them (-1 for a blank)."""
    codes, distinct = columns.label_codes(column)
    if len(distinct) > MOST_CLASSES:
        raise InputError(
            f"holds over the limit of {MOST_CLASSES:,} classes; "
            "for numbers use --task regression, and for text --task transcription",
            column=column.name,
        )
    names = distinct.to_pylist()
    return [name.casefold() for name in names] if ignore_case else names, codes


def unite(*sides: tuple[list[str], Ints]) -> tuple[pd.Index, list[Ints]]:
    """All the sides' labels in order (text, then whole numbers by size), and their new codes."""
    distinct = {name for names, _ in sides for name in names}
    ordered = sorted(sorted(distinct), key=lambda name: len(name) if _WHOLE.fullmatch(name) else 0)
    place = {name: number for number, name in enumerate(ordered)}
    kind = np.min_scalar_type(-len(ordered) - 2)
    return pd.Index(ordered, dtype="str"), [
        np.array([*map(place.get, names), -1], dtype=kind).take(codes) for names, codes in sides
    ]


def case_twins(names: Iterable[str]) -> list[list[str]]:
    """The groups of labels that differ only in case."""
    groups = defaultdict(list)
    for name in names:
        groups[name.casefold()].append(name)
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


def coded(calls: pd.DataFrame) -> tuple[pd.Index, Ints, Ints]:
    """A calls table's classes, and each row's true and given class as places among them."""
    true, given = calls["truth"].array, calls["prediction"].array
    both = isinstance(true, pd.Categorical) and isinstance(given, pd.Categorical)
    if both and (true.dtype is given.dtype or true.categories.equals(given.categories)):
        return true.categories, true.codes, given.codes
    classes, codes = unite(read(calls["truth"]), read(calls["prediction"]))
    return classes, codes[0], codes[1]


def condense(calls: pd.DataFrame) -> pd.DataFrame:
    """Calls with one counted row for each truth, prediction and outcome that occur together."""
    classes, true, given = coded(calls)
    shape = len(classes) + 1, len(classes) + 1, len(OUTCOMES)
    keys = np.ravel_multi_index((true + 1, given + 1, outcome_codes(calls)), shape)
    places, keys = pd.factorize(keys, sort=True)
    n = np.bincount(places, weights(calls)).astype(np.int64)
    true, given, outcomes = np.unravel_index(keys[n > 0], shape)
    dtype = pd.CategoricalDtype(classes)
    cells = {
        "truth": pd.Categorical.from_codes(true - 1, dtype=dtype, validate=False),
        "prediction": pd.Categorical.from_codes(given - 1, dtype=dtype, validate=False),
        "outcome": pd.Categorical.from_codes(outcomes, dtype=OUTCOME, validate=False),
        "count": n[n > 0],
    }
    return pd.DataFrame(cells, copy=False)


class Totals(NamedTuple):
    """What the items with a true class add up to."""

    classes: pd.Index
    # Per row of the calls table; -1 for no answer, and on both sides where not counted.
    true: Ints
    given: Ints
    counted: Bools
    # Per class (columns): hits, true items, answers and all items; all 0 for an absent class.
    sums: Floats


def totals(calls: pd.DataFrame, *, every_class: bool = True) -> Totals:
    """Count each class's hits, true items and answers; or perhaps only those that occur."""
    classes, true, given = coded(calls)
    if not every_class and len(classes) > 2 * len(calls):
        # Otherwise each small slice of a run costs as much as the run has classes.
        used, codes = np.unique(np.concatenate([true, given, [-1]]), return_inverse=True)
        classes, (true, given) = classes.take(used[1:]), np.split(codes[:-1] - 1, 2)
    counted, sizes = with_truth(calls), weights(calls)
    true, given = (np.where(counted, side, -1).astype(np.intp) for side in (true, given))
    hits, items, answers = (
        np.bincount(side + 1, sizes, len(classes) + 1)[1:].astype(float)
        for side in (np.where(true == given, true, -1), true, given)
    )
    everything = items.sum() * (items + answers > 0)
    return Totals(classes, true, given, counted, np.array([hits, items, answers, everything]))


def fraction(sides: Any, sums: Any) -> Floats:
    """A rate's numerators and denominators, class by class."""
    return np.einsum("ij,jk->ik", sides, sums)


def means(counts: Totals) -> dict[str, Estimate]:
    """Each rate's macro, weighted and micro mean over the classes where it is defined."""
    items, present = counts.sums[1], counts.sums[3] > 0
    sides = np.array(list(RATES.values()), dtype=float)
    # Rates run down the rows, and classes along them.
    top, bottom = np.einsum("rsj,jk->srk", sides, counts.sums)
    defined = bottom > 0
    safe = np.where(defined, bottom, np.inf)
    each = top / safe
    weight = {"macro": 1.0 * defined, "weighted": items * defined, "micro": bottom}
    size = {mean: rows.sum(axis=1) for mean, rows in weight.items()}
    sums = {"macro": each, "weighted": each * items, "micro": top}
    value = {mean: divide(rows.sum(axis=1), size[mean]) for mean, rows in sums.items()}
    hit = np.where(counts.true == counts.given, counts.true, -1)

    def moves(mean: str, rate: int) -> Floats:
        above, below = sides[rate, :, :, None]
        if mean == "micro":
            slopes = (above - value[mean][rate] * below) * present
        else:
            slopes = (above - each[rate] * below) * (weight[mean][rate] / safe[rate])
        if mean == "weighted":
            slopes[1] += (each[rate] - value[mean][rate]) * defined[rate]
        # One more item adds to its two classes' sums, and to every class's count of all items.
        padded = np.zeros((3, len(items) + 1))
        padded[:, :-1] = slopes[:3]
        padded[1, :-1] += slopes[3].sum()
        padded[:, :-1] *= divide(1.0, size[mean][rate])
        return padded[0].take(hit) + padded[1].take(counts.true) + padded[2].take(counts.given)

    found = {
        f"{mean}_{name}": Estimate(
            value[mean][rate], partial(moves, mean, rate), counts.counted, "bounded"
        )
        for rate, name in enumerate(RATES)
        for mean in value
    }
    # F1 is concave in its counts, so that of a class with few items runs low on average.
    f1 = list(RATES).index("f1")
    shortfall = float(np.nan_to_num(divide(np.sum(0.25 / safe[f1]), size["macro"][f1])))
    return found | {"macro_f1": replace(found["macro_f1"], shortfall=shortfall)}


def one_class(calls: pd.DataFrame, counts: Totals, label: str) -> dict[str, Estimate]:
    """The four rates of one class against the rest."""
    place = counts.classes.get_loc(label) if label in counts.classes else -2
    true, given = counts.true == place, counts.given == place
    sums = np.array([true & given, true, given, counts.counted], dtype=np.int8)
    found = {}
    for rate, sides in RATES.items():
        top, bottom = fraction(sides, sums)
        found[rate] = ratio(calls, top, bottom, scale="share", counted=bottom > 0)
    return found | {"f1": replace(found["f1"], scale="bounded")}
