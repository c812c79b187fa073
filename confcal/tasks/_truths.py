"""Which items have a true answer, which have none, and which cannot be judged."""

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.errors import InputError, quoted

# How music tools write "no key" and "no tempo"; `o` is ID3's.
NONE_WORDS = ("none", "x", "n", "o")


def marked(frame: pd.DataFrame, name: str) -> Bools:
    """The rows that a reader flagged in the column of that name, if there is one."""
    return columns.flags(frame[name]) == 1 if name in frame else np.zeros(len(frame), dtype=bool)


def matched(frame: pd.DataFrame) -> Bools:
    """False on the rows that a reader found among the predictions only."""
    return ~marked(frame, "unmatched")


def standing(
    frame: pd.DataFrame,
    truths: pd.Series,
    *,
    blank: Bools,
    none: Bools,
    has_truth: str | None,
    blank_truth: str | None,
) -> tuple[Bools, Bools]:
    """The rows whose true answer is given, and the rows known to have none.

    `blank` and `none` say what the truth cells hold. A `has_truth` cell outranks them.
    """
    if blank_truth not in (None, "none", "unknown"):
        raise InputError(f"--blank-truth is none or unknown, not {quoted(blank_truth)}")
    inside = matched(frame)
    undecided = blank & inside
    if (marks := columns.optional(frame, has_truth, "has_truth")) is not None:
        stated = columns.flags(marks)
        if (clash := none & (stated == 1)).any():
            problem = f"says there is no true answer but {quoted(marks.name)} says there is"
            columns.reject(truths, clash, f"{problem}; correct one of them")
        none, undecided = none | (stated == 0), undecided & np.isnan(stated)
    if blank_truth is None and undecided.any():
        remedy = "say which with --blank-truth none or --blank-truth unknown"
        columns.reject(truths, undecided, f"could mean 'has none' or 'not known'; {remedy}")
    none = (none | undecided if blank_truth == "none" else none) & inside
    return ~blank & ~none & inside, none
