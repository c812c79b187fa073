"""Each item as a claim that it is positive: a positive is `correct`, and a negative `spurious`."""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.core import columns
from confcal.core.arrays import Floats
from confcal.core.blanks import Missing, has_marker, refuse_markers, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError, listed, quoted, suggestion
from confcal.core.ids import Id
from confcal.core.lists import averaged
from confcal.tasks.shared.truths import matched

_SPELLED = dict.fromkeys(("true", "t", "yes", "y", "1"), 1.0)
_SPELLED |= dict.fromkeys(("false", "f", "no", "n", "0"), 0.0)
_SPELLED |= dict.fromkeys(columns.MISSING, np.nan)


def score(
    frame: Table | ArrayLike,
    score: str | ArrayLike | None = None,
    *,
    truth: str = "truth",
    confidence: str | None = None,
    positive: object = None,
    id: Id = None,
    count: str | None = None,
    ignore_case: bool = False,
    lower_is_surer: bool = False,
    logprob: bool = False,
    missing: Missing = (),
    na_is_label: bool = False,
    check_labels: bool = True,
) -> pd.DataFrame:
    """Calls from a score and a yes-or-no truth: a table's columns, or two arrays, truths first.

    The truth is true/false, yes/no or 1/0, or else `positive` names one label against the rest.
    A blank truth is unjudged. `confidence` is another name for `score`.

    >>> score(["spam", "ham"], [0.8, 0.3], positive="spam")[["truth", "confidence", "outcome"]]
      truth  confidence   outcome
    0  spam         0.8   correct
    1   ham         0.3  spurious
    """
    if not (score is None or isinstance(score, str)):
        if hasattr(frame, "columns"):
            raise InputError("with a table, --score takes a column's name; or give two arrays")
        frame, score = {truth: frame, "score": score}, "score"
    frame = columns.as_frame(cast("Table", frame))
    name = _score_column(frame, score, confidence)
    frame = averaged(frame, name, missing) if logprob else frame
    cells: dict[str, Any] = {"flags" if positive is None else "labels": [truth], "others": [name]}
    frame = settled(frame, missing, na_is_label=True, ignore_case=ignore_case, **cells)
    truths, scores = columns.find(frame, truth), columns.find(frame, name)
    if truths.name == scores.name:
        problem = "is both the truth and the score; name another with --truth or --score"
        raise InputError(problem, column=truths.name)
    label = None if positive is None else str(positive).strip()
    found = positives(truths, label, ignore_case, na_is_label, check_labels)
    yes = found == 1
    own = {
        "truth": truths,
        "outcome": judge(yes, has_truth=yes, known=~np.isnan(found) & matched(frame)),
    }
    read = {"truth": truths, "confidence": scores}
    settings = {"positive": label, "binary": True, "lower_is_surer": lower_is_surer or None}
    return assemble(frame, own, task="binary", id=id, count=count, read=read, settings=settings)


def _score_column(frame: pd.DataFrame, score: str | None, confidence: str | None) -> str:
    named = [name for name in (score, confidence) if name is not None]
    names = named or [name for name in ("score", "confidence") if columns.places(frame, name)]
    if not names:
        problem = "no column 'score'; name one with --score"
        raise InputError(f"{problem}. The columns are {listed(frame.columns) or 'none'}")
    if len(set(map(columns.folded, names))) > 1:
        raise InputError(f"{listed(names)} could each be the score; name one, with --score alone")
    return names[0]


def positives(
    truths: pd.Series, label: str | None, fold: bool, na_is_label: bool, whole: bool
) -> Floats:
    """1 for a positive, 0 for a negative and NaN for a blank. A `whole` run must hold the label."""
    if label is None and truths.dtype.kind in "iubf":
        values = columns.floats(truths)
        if ((values == 0) | (values == 1) | np.isnan(values)).all():
            return values
    codes, distinct = columns.label_codes(truths)
    if label is None:
        # Not every verdict will do: a "fail" is as often the class of interest as not.
        found = [_SPELLED.get(name.lower(), -1.0) for name in distinct.to_pylist()]
        values = np.array([*found, np.nan]).take(codes)
        if -1.0 in found:
            remedy = "name the positive class with --positive"
            columns.reject(truths, values == -1, f"is not true/false, yes/no or 1/0; {remedy}")
        return values
    if not na_is_label and has_marker(distinct):
        refuse_markers(truths)
    names, wanted = distinct.to_pylist(), columns.label_codes(pd.Series([label]))[1].to_pylist()
    if not wanted:
        raise InputError("--positive is blank; give the label of a class")
    keys = [name.casefold() for name in (*names, *wanted)]
    # Tools spell one flag as True, TRUE or 1, so `--positive 1` means them all.
    if flagged := all(_SPELLED.get(key) in (0, 1) for key in keys):
        keys = [_SPELLED[key] for key in keys]
    alike = [name for name, key in zip(names, keys, strict=False) if key == keys[-1]]
    if not (fold or flagged) and set(alike) - set(wanted):
        twins = listed(dict.fromkeys([*wanted, *alike]))
        raise InputError(f"{twins} differ only in case; add --ignore-case", column=truths.name)
    # A run of one class may simply hold no positives.
    if whole and not alike and len(names) > 1:
        raise InputError(
            f"--positive {quoted(label)} is not a class{suggestion(label, names)}; "
            f"the classes are {listed(sorted(names), 10)}"
        )
    return np.array([*(key == keys[-1] for key in keys[:-1]), np.nan]).take(codes)
