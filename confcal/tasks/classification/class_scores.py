"""Scores for a class: the answer they imply, and how they rank that class against the rest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.confidence import discrimination
from confcal.confidence.tally import Tally
from confcal.confidence.tally.counting import count
from confcal.core import columns
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import CORRECT, WRONG, judge, weights
from confcal.core.columns import Table
from confcal.core.errors import InputError, listed, quoted
from confcal.core.estimates import Estimate, Scale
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


def as_columns(
    table: Any, truth: str, scores: ArrayLike, classes: ArrayLike | None
) -> pd.DataFrame:
    """A table, or just the truths, with a score column for each class of a matrix."""
    one_column = not isinstance(table, Mapping) and not hasattr(table, "columns")
    frame = columns.as_frame({truth: table} if one_column else table)
    if isinstance(scores, pd.DataFrame):
        classes = scores.columns if classes is None else classes
        if not (isinstance(scores.index, pd.RangeIndex) or scores.index.equals(frame.index)):
            raise InputError("the scores and the truths have different indexes; give arrays")
    if classes is None:
        raise InputError("a matrix of scores needs its classes, as in classes=model.classes_")
    labels, places = read(pd.Series(np.asarray(classes)))
    if not np.array_equal(places, np.arange(len(places))):
        raise InputError("classes= must name each class once, with no blanks")
    matrix = np.asarray(scores)
    if matrix.shape != (len(frame), len(labels)):
        raise InputError(
            f"the scores need a row for each of {len(frame):,} items and a column for each of "
            f"{len(labels):,} classes, but their shape is {matrix.shape}"
        )
    own = pd.DataFrame(matrix, frame.index, [PREFIX + label for label in labels])
    return pd.concat([frame, own], axis=1)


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


def _contests(
    calls: pd.DataFrame, labels: Sequence[str]
) -> Iterator[tuple[str, Floats, Ints, Tally]]:
    """Each class against the rest, as a confidence: its own items are the right answers.

    A class is passed over unless it has scored items both in it and outside it.
    """
    classes, true, _ = coded(calls)
    for label in labels:
        scores = calls[PREFIX + label].to_numpy(dtype=float)
        members = true == classes.get_loc(label) if label in classes else np.zeros(len(true), bool)
        outcomes = judge(members, known=(true >= 0) & ~np.isnan(scores)).codes
        tally = count(scores, outcomes, weights(calls))
        if tally.counts[:2].all():
            yield label, scores, outcomes, tally


def areas(calls: pd.DataFrame) -> dict[str, float]:
    """Each class's AUROC, where it has one."""
    contests = _contests(calls, scored_classes(calls))
    return {label: discrimination.auroc(tally).value for label, *_, tally in contests}


def mean_area(calls: pd.DataFrame) -> Estimate:
    """The mean AUROC of the classes that have one."""
    found, influence, counted = [], np.zeros(len(calls)), np.zeros(len(calls), dtype=bool)
    for _, scores, outcomes, tally in _contests(calls, scored_classes(calls)):
        found.append(area := discrimination.auroc(tally).value)
        members, others = outcomes == CORRECT, outcomes == WRONG
        influence += discrimination.auroc_influence(tally, area, scores, members, others)
        counted |= members | others
    # Perfect separation leaves no variance, and the count of all items would overstate the
    # evidence on a rare class: "real" then gives no interval.
    scale: Scale = "bounded" if influence.any() else "real"
    return Estimate(divide(sum(found), len(found)), influence / max(1, len(found)), counted, scale)


def curves(calls: pd.DataFrame, labels: Sequence[str], points: int | None) -> pd.DataFrame:
    """These classes' ROC curves, each thinned to about `points` rows."""
    parts = [pd.DataFrame({"class": pd.array([], "str"), "threshold": [], "fpr": [], "tpr": []})]
    for label, *_, tally in _contests(calls, labels):
        curve = discrimination.roc(tally)
        if points is not None and len(curve) > points:
            # Even steps along the curve keep its corner, however rare the class.
            along = (curve["fpr"] + curve["tpr"]).to_numpy()
            curve = curve.take(np.unique(along.searchsorted(np.linspace(0, 2, max(2, points)))))
        parts.append(curve.assign(**{"class": label}))
    return pd.concat(parts, ignore_index=True)


def roc(calls: Table, *, points: int | None = None, by: By = None) -> pd.DataFrame:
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
