"""Scores for a class: the answer they imply, and how they rank that class against the rest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints, divide, inner
from confcal.core.calls import weights
from confcal.core.errors import InputError, listed, quoted
from confcal.core.estimates import Estimate
from confcal.core.grouping import By, per_group
from confcal.tasks.classification.classes import coded, read

# A calls table keeps a class's scores in the column of this prefix and its label.
PREFIX = "class_score:"


def find(
    frame: pd.DataFrame, prefix: str, taken: Sequence[str | None], ignore_case: bool
) -> dict[str, Any]:
    """The score columns' names by class: those that start with `prefix` and have no other role."""
    roles = {columns.folded(name) for name in taken if name is not None}
    names = [
        name
        for name in frame.columns
        if str(name).strip()[: len(prefix)].lower() == prefix.lower()
        and len(str(name).strip()) > len(prefix)
        and columns.folded(name) not in roles
    ]
    if len(names) < 2:
        raise InputError(
            f"--class-scores needs two or more columns named {quoted(prefix)} then a class; "
            f"the columns are {listed(frame.columns)}"
        )
    endings = pd.Series([str(name).strip()[len(prefix) :] for name in names])
    labels, codes = read(endings, ignore_case)
    found: dict[str, Any] = {}
    for name, code in zip(names, codes, strict=True):
        if labels[code] in found:
            twins = listed([found[labels[code]], name])
            raise InputError(f"columns {twins} score the same class; remove one")
        found[labels[code]] = name
    return found


def top(scores: Mapping[str, Floats], rows: int) -> tuple[list[str], Ints]:
    """The classes, and the place of each row's highest score: the first of ties, -1 for none."""
    best, places = np.full(rows, -np.inf), np.full(rows, -1)
    for place, values in enumerate(scores.values()):
        np.copyto(places, place, where=values > best)
        np.fmax(best, values, out=best)
    return list(scores), places


def of_answer(scores: Mapping[str, Floats], classes: pd.Index, given: Ints) -> Floats:
    """The score of the class that each row answered."""
    found = np.full(len(given), np.nan)
    for label, values in scores.items():
        np.copyto(found, values, where=given == classes.get_loc(label))
    return found


def scored_classes(calls: pd.DataFrame) -> list[str]:
    """The classes whose scores a calls table holds."""
    names = map(str, calls.columns.tolist())
    return [name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)]


class _Contest(NamedTuple):
    """One class against the rest: its scores, and how many items of each side a row holds."""

    label: str
    scores: Floats
    members: Any
    others: Any
    counted: Bools


def _contests(calls: pd.DataFrame, labels: Sequence[str]) -> Iterator[_Contest]:
    """Each of these classes that has scored items both in it and outside it."""
    classes, true, _ = coded(calls)
    sizes = weights(calls)
    for label, place in zip(labels, classes.get_indexer(labels), strict=True):
        scores = calls[PREFIX + label].to_numpy(dtype=float)
        counted = (true >= 0) & ~np.isnan(scores)
        members, others = counted & (true == place), counted & (true != place)
        if sizes is not None:
            members, others = members * sizes, others * sizes
        if members.any() and others.any():
            yield _Contest(label, scores, members, others, counted)


def _area(contest: _Contest) -> tuple[float, Floats]:
    """The chance that a member outscores another item, ties counting half, and its influence."""
    # A slot is a score that some member has, or the gap between two such.
    inside, order = contest.members > 0, np.argsort(contest.scores)
    levels, ordered = np.unique(contest.scores[inside]), contest.scores.take(order)
    edges = np.column_stack([ordered.searchsorted(levels, side) for side in ("left", "right")])
    widths = np.diff(edges.ravel(), prepend=0, append=len(order))
    slots = np.empty(len(order), dtype=np.intp)
    slots[order] = np.arange(len(widths)).repeat(widths)
    members, others = (
        np.bincount(slots, side, len(widths)) for side in (contest.members, contest.others)
    )
    m, n = members.sum(), others.sum()
    beats, beaten = (np.cumsum(others) - others / 2) / n, 1 - (np.cumsum(members) - members / 2) / m
    area = inner(beats, members) / m
    moves = np.where(inside, ((beats - area) / m)[slots], ((beaten - area) / n)[slots])
    return area, moves * contest.counted


def areas(calls: pd.DataFrame) -> dict[str, float]:
    """Each class's AUROC, where it has one."""
    labels = scored_classes(calls)
    return {each.label: _area(each)[0] for each in _contests(calls, labels)}


def mean_area(calls: pd.DataFrame) -> Estimate:
    """The mean AUROC of the classes that have one."""
    found, influence, counted = [], np.zeros(len(calls)), np.zeros(len(calls), dtype=bool)
    for contest in _contests(calls, scored_classes(calls)):
        area, moves = _area(contest)
        found.append(area)
        influence += moves
        counted |= contest.counted
    # Perfect separation leaves no variance, and the count of all items would overstate the
    # evidence on a rare class: "real" then gives no interval.
    scale: Any = "bounded" if influence.any() else "real"
    value = divide(sum(found), len(found))
    return Estimate(value, influence / max(1, len(found)), counted, scale)


def curves(calls: pd.DataFrame, labels: Sequence[str], points: int | None) -> pd.DataFrame:
    """These classes' ROC curves, each thinned to about `points` rows."""
    parts = [pd.DataFrame({"class": pd.array([], "str"), "threshold": [], "fpr": [], "tpr": []})]
    for contest in _contests(calls, labels):
        rows = (contest.members + contest.others) > 0
        levels, places = np.unique(-contest.scores[rows], return_inverse=True)
        fpr, tpr = (
            np.append(0, np.cumsum(np.bincount(places, side[rows])) / side.sum())
            for side in (contest.others, contest.members)
        )
        kept: Any = slice(None)
        if points is not None and len(fpr) > points:
            # Even steps along the curve keep its corner, however rare the class.
            kept = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, max(2, points))))
        curve = {"threshold": np.append(np.nan, -levels)[kept], "fpr": fpr[kept], "tpr": tpr[kept]}
        parts.append(pd.DataFrame({"class": contest.label, **curve}))
    return pd.concat(parts, ignore_index=True)


def roc(calls: Any, *, points: int | None = None, by: By = None) -> pd.DataFrame:
    """What does each threshold on a class's score catch? `class`, `threshold`, `fpr`, `tpr`.

    A row for every distinct score, or at most `points` a class. Each curve starts where nothing
    is kept, with a null threshold. This ranks classes; `cc.roc` ranks right answers over wrong.

    >>> from confcal.tasks.classification import score
    >>> run = pd.DataFrame({"truth": ["spam", "ham"], "p": [0.8, 0.3]})
    >>> roc(score(run, positive="spam", score="p"))
      class  threshold  fpr  tpr
    0  spam        NaN  0.0  0.0
    1  spam        0.8  0.0  1.0
    2  spam        0.3  1.0  1.0
    """
    calls = columns.as_frame(calls)
    if not (labels := scored_classes(calls)):
        raise InputError("a class ROC needs --positive with --score, or --class-scores")
    return per_group(calls, by, lambda part: curves(part, labels, points))
