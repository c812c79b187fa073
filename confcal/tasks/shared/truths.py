"""Which items have a true answer, which have none, and which cannot be judged."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.blanks import Missing, refuse_markers, settled
from confcal.core.columns import Table
from confcal.core.errors import InputError, quoted
from confcal.core.estimates import total
from confcal.core.text import Finding, counted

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
    inside = matched(frame)
    undecided = blank & inside
    if (marks := columns.optional(frame, has_truth, "has_truth")) is not None:
        stated = columns.flags(marks)
        if (clash := none & (stated == 1)).any():
            problem = f"says there is no true answer but {quoted(marks.name)} says there is"
            columns.reject(truths, clash, f"{problem}; correct one of them")
        none, undecided = none | (stated == 0), undecided & np.isnan(stated)
    _check_blanks(truths, undecided, blank_truth)
    none = (none | undecided if blank_truth == "none" else none) & inside
    return ~blank & ~none & inside, none


def settled_texts(
    table: Table,
    truths: Sequence[str],
    prediction: str,
    confidence: str | None,
    *,
    blank_truth: str | None,
    missing: Missing,
    na_is_label: bool,
) -> tuple[pd.DataFrame, Bools]:
    """A run of texts with its `missing` cells blank, and the rows whose truth is known.

    A reader marks a side as verbatim where it is no table. There `NA` is a word, and an empty
    text is silence. With several `truths`, the truth is blank only where all of them are.
    """
    written = columns.as_frame(table)
    sides = {prediction: marked(written, "verbatim_prediction")}
    sides |= dict.fromkeys(truths, verbatim := marked(written, "verbatim_truth"))
    cells = [confidence or "confidence"]
    frame = settled(written, missing, na_is_label=True, labels=list(sides), others=cells)
    for name, as_written in () if na_is_label else sides.items():
        column = columns.find(frame, name)
        refuse_markers(column[~as_written] if as_written.any() else column)
    inside = matched(frame)
    undecided = _empty(frame, truths) & inside
    if undecided.any():
        undecided &= ~(verbatim & _empty(written, truths))
    _check_blanks(columns.find(frame, truths[0]), undecided, blank_truth)
    return frame, inside & ~undecided if blank_truth == "unknown" else inside


def _empty(frame: pd.DataFrame, names: Sequence[str]) -> Bools:
    """The rows on which none of these columns has more than spaces."""
    empty = np.ones(len(frame), dtype=bool)
    for name in names:
        cells = columns.texts(columns.find(frame, name))
        blank = pc.or_(pc.utf8_is_space(cells), pc.equal(pc.binary_length(cells), 0))
        empty &= np.asarray(blank.fill_null(True))
    return empty


def _check_blanks(truths: pd.Series, undecided: Bools, blank_truth: str | None) -> None:
    if blank_truth not in (None, "none", "unknown"):
        raise InputError(f"--blank-truth is none or unknown, not {quoted(blank_truth)}")
    if blank_truth is None and undecided.any():
        remedy = "say which with --blank-truth none or --blank-truth unknown"
        columns.reject(truths, undecided, f"could mean 'has none' or 'not known'; {remedy}")


def unscored(calls: pd.DataFrame, known: Bools, noun: str, why_blank: str) -> Iterator[Finding]:
    """The notes on texts that no reference matches, and on those whose truth is not `known`."""
    inside = matched(calls)
    why_unmatched = "No reference has the same id, so there is nothing to compare with."
    for rows, why in ((~inside, why_unmatched), (inside & ~known, why_blank)):
        if n := total(calls, rows):
            yield Finding("note", "excluded", f"{counted(n, noun)} went unscored.", why)
