"""Each item's label against the truth, with the checks that labels are written alike."""

from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.core import columns
from confcal.core.blanks import MARKERS, Missing, refuse_markers, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError, listed, quoted, suggestion
from confcal.core.ids import Id, id_names
from confcal.core.memory import recall
from confcal.tasks.classification.class_scores import (
    PREFIX,
    as_columns,
    find,
    of_answer,
    scored_classes,
    top,
)
from confcal.tasks.classification.classes import case_twins, coded, read, unite
from confcal.tasks.shared.truths import standing

_MARKED = MARKERS | set(map(str.casefold, MARKERS))


def score(
    frame: Table | ArrayLike,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    positive: object = None,
    score: str | None = None,
    class_scores: str | ArrayLike | None = None,
    classes: ArrayLike | None = None,
    ignore_case: bool = False,
    lower_is_surer: bool = False,
    missing: Missing = (),
    na_is_label: bool = False,
    check_labels: bool = True,
) -> pd.DataFrame:
    """Did each item get its class? A blank truth is unjudged, and a blank prediction missed.

    `positive` names a class of interest and `score` its score column. `class_scores` is the
    prefix of a score column per class, or a matrix with a column for each of `classes`, and
    `frame` may then be just the truths. With no prediction column the top class is the answer.
    Stops where the columns share no label, or write one in different cases.

    >>> calls = score(["cat", "dog"], class_scores=[[0.9, 0.1], [0.6, 0.4]], classes=["cat", "dog"])
    >>> calls[["truth", "prediction", "confidence", "outcome"]]
      truth prediction  confidence  outcome
    0   cat        cat         0.9  correct
    1   dog        cat         0.6    wrong
    """
    if class_scores is None or isinstance(class_scores, str):
        if classes is not None:
            raise InputError("classes= names a matrix's columns; give that as --class-scores")
        frame = columns.as_frame(cast("Table", frame))
    else:
        frame, class_scores = as_columns(frame, truth, class_scores, classes), PREFIX
    positive = None if positive is None else _label(positive, ignore_case)
    sources = {}
    if score is not None:
        if positive is None or class_scores is not None:
            raise InputError("--score needs --positive to name its class, and no --class-scores")
        sources = {positive: score}
    elif class_scores is not None:
        roles = [truth, prediction, has_truth or "has_truth", *id_names(id), count, "confidence"]
        sources = find(frame, class_scores, roles, ignore_case)
    # Markers are looked for below, among the distinct labels: 0.2 s less on three million rows.
    frame = settled(
        frame,
        missing,
        na_is_label=True,
        labels=[truth, prediction],
        others=[confidence or "confidence", *sources.values()],
        flags=[has_truth or "has_truth"],
        ignore_case=ignore_case,
    )
    truths = columns.find(frame, truth)
    # `columns.find` scans every column, which is slow for thousands of class scores.
    scores = {
        label: columns.confidences(columns.find(frame, name) if score else frame[name])
        for label, name in sources.items()
    }

    named = None if sources and prediction == "prediction" else prediction
    answers, real = columns.optional(frame, named, "prediction"), read(truths, ignore_case)
    if answers is not None:
        said = read(answers, ignore_case)
    else:
        # One class's score has no top class, and its scale gives no cut-off.
        said = top({} if score else scores, len(frame))
    for column, (names, _) in ((truths, real), (answers, said)):
        if column is not None and not na_is_label and not _MARKED.isdisjoint(names):
            refuse_markers(column)
    labels, (true, given, _) = unite(real, said, (list(scores), np.arange(0)))
    stated, classless = standing(
        frame,
        truths,
        blank=true < 0,
        none=np.zeros(len(frame), dtype=bool),
        has_truth=has_truth,
        blank_truth="unknown",
    )
    true[~stated] = -1
    known = False if answers is None and score is not None else stated | classless
    dtype = pd.CategoricalDtype(labels)
    own: dict[str, Any] = {
        "truth": pd.Categorical.from_codes(true, dtype=dtype, validate=False),
        "prediction": pd.Categorical.from_codes(given, dtype=dtype, validate=False),
        "outcome": judge(true == given, answered=given >= 0, has_truth=stated, known=known),
    }
    marks = columns.optional(frame, has_truth, "has_truth")
    if marks is not None:
        own["has_truth"] = ~classless
    if class_scores is not None:
        sure = columns.optional(frame, confidence, "confidence")
        if sure is None and lower_is_surer:
            raise InputError(
                "the confidence is the answer's class score, where higher is surer; leave out "
                "--lower-is-surer, or name a column of distances with --confidence"
            )
        if sure is None:
            own["confidence"] = of_answer(scores, labels, given)
        moved = [name for name in sources.values() if sure is None or name != sure.name]
        frame = frame.drop(columns=moved)
    own |= {PREFIX + label: values for label, values in scores.items()}
    calls = assemble(
        frame,
        own,
        task="classification",
        id=id,
        confidence=confidence,
        count=count,
        read={"truth": truths, "prediction": answers, "has_truth": marks},
        settings={"positive": positive},
    )
    if check_labels:
        check_written_alike(calls)
    return calls


# For one batch of a run, since the checks on labels need the whole of it.
judged = partial(score, check_labels=False)


def _label(value: object, ignore_case: bool) -> str:
    names, _ = read(pd.Series([str(value)]), ignore_case)
    if not names:
        raise InputError("--positive is blank; give the label of a class")
    return names[0]


def check_written_alike(calls: pd.DataFrame) -> None:
    """Stop where labels are written in two ways, which would score right answers as wrong."""
    classes, *sides = coded(calls)
    true, given = (set(classes[pd.unique(side[side >= 0])]) for side in sides)
    scored = set(scored_classes(calls))
    # A lone score column is named by `positive`, so it is no evidence of a class.
    scored = scored if len(scored) > 1 else set()
    # Answers that are all among the score columns' classes are written as those are.
    own = set() if given <= scored else given
    for what, other in (("score columns", scored), ("predictions", own)):
        shared = len(true & other)
        alike = set(map(str.casefold, true - other)) & set(map(str.casefold, other - true))
        if true and other and (len(alike) > shared or not shared):
            problem = "line up only when case is ignored" if alike else "share no label"
            remedy = "add --ignore-case" if alike else "write both the same way"
            raise InputError(
                f"the truth ({listed(sorted(true), 3)}) and the {what} "
                f"({listed(sorted(other), 3)}) {problem}; {remedy}"
            )
    _refuse_stray_case(true, given | scored)
    positive, seen = recall(calls, "positive"), true | given | scored
    if positive is None or positive in seen:
        return
    # A run of one class may simply hold no positives.
    if len(seen) > 1 or positive.casefold() in map(str.casefold, seen):
        raise InputError(
            f"--positive {quoted(positive)} is not a class{suggestion(positive, seen)}; "
            f"the classes are {listed(sorted(seen), 10)}"
        )


def _refuse_stray_case(true: set[str], given: set[str]) -> None:
    """Stop where one side has `Cat` and the other only `cat`, unless case tells classes apart.

    It does where both sides use two cases of some label, and for single letters where the truth
    has both capital and small ones.
    """
    letters = {name.islower() for name in true if len(name) == 1 and name.isalpha()}
    if case_twins(true & given):
        return
    for twins in case_twins(true | given):
        meant = len(twins[0]) == 1 and len(letters) > 1
        if not meant and true.intersection(twins) and given.intersection(twins):
            raise InputError(
                f"the labels {listed(twins, 3)} differ only in case, and one side never uses one "
                "of them; add --ignore-case, or rename one if they are different classes"
            )
