"""Signals that the detector could not have known, and those that would carry items into a file."""

import re

import numpy as np
import pandas as pd

from confcal.analysis.gates import reading
from confcal.analysis.run import Run
from confcal.confidence.combining import Values
from confcal.confidence.signals import FEWEST
from confcal.core import columns
from confcal.core.arrays import Floats, Ints
from confcal.core.calls import CORRECT, SPURIOUS, WRONG, outcome_codes, weights
from confcal.core.errors import InputError, quoted
from confcal.core.ids import id_names

# A category has this many levels whatever the run's size, and none of its names is longer.
ALWAYS_LEVELS, LONGEST_LEVEL = 20, 100
# A signal that ranks this well was probably made from the truth.
SUSPECT = 0.98
# A copy shows in this many rows as well as in all.
_LOOKED_AT = 20_000
_REMEDY = "name only what is known when the detector answers"


def check_name(run: Run, name: str, option: str) -> None:
    """Refuse a column that the run lacks, or that holds its truths, verdicts or ids."""
    assert run.draft is not None
    settings, frame = run.settings, run.draft.frames[-1]
    own = str(columns.find(frame, name).name)
    for role, what in (("truth", "truth"), ("has_truth", "truth"), ("correct", "verdict")):
        taken = run.draft.options.get(role, role)
        if role in run.task.options and columns.folded(taken) == columns.folded(own):
            raise InputError(f"{option} {quoted(name)} is the {what}; {_REMEDY}")
    if settings.class_scores and own.startswith(settings.class_scores):
        raise InputError(f"{option} {quoted(name)} is taken by --class-scores; name a copy of it")
    if [*map(columns.folded, id_names(settings.id))] == [columns.folded(own)]:
        raise InputError(f"{option} {quoted(name)} holds ids, which tell nothing of a new item")


def is_category(values: pd.Categorical, calls: pd.DataFrame) -> bool:
    """Whether levels recur and are short, as ids and items' texts are not."""
    filled, sizes = values.codes >= 0, weights(calls)
    seen = np.bincount(values.codes[filled], None if sizes is None else sizes[filled])
    few = np.count_nonzero(seen) <= max(min(ALWAYS_LEVELS, seen.sum() - 1), seen.sum() / 2)
    return bool(few and not (values.categories.str.len() > LONGEST_LEVEL).any())


def check_values(calls: pd.DataFrame, values: Values, name: str, option: str) -> bool:
    """Refuse ids or text, and a copy of the truth or of the verdict under any other names.

    Gives whether it is nearly always the truth where the detector is wrong.
    """
    if isinstance(values, pd.Categorical) and not is_category(values, calls):
        remedy = "name a category" + " or a number" * (option == "--signal")
        raise InputError(f"{option} {quoted(name)} holds ids or text, or rarely repeats; {remedy}")
    if not isinstance(values, pd.Categorical) and _numbers_items(values, name):
        raise InputError(f"{option} {quoted(name)} holds ids, which tell nothing of a new item")
    codes = outcome_codes(calls)
    rows = np.flatnonzero(codes <= SPURIOUS)
    rows = rows[:: 1 + len(rows) // _LOOKED_AT]
    own, codes = reading.levels(pd.Series(values[rows])), codes[rows]
    right = codes == CORRECT
    # With hardly an error, whatever follows the answer follows the truth too.
    if min(right.sum(), (~right).sum()) < FEWEST:
        return False
    for verdicts in (right, codes, codes == SPURIOUS):
        if len(np.unique(verdicts)) > 1 and _renames(own.codes, verdicts):
            raise InputError(f"{option} {quoted(name)} is a copy of the verdict; {_REMEDY}")
    wrong = codes == WRONG
    if "truth" not in calls or columns.holds_lists(calls["truth"]) or not wrong.any():
        return False
    stated = right | wrong
    own, truths = own[stated], reading.levels(calls["truth"].iloc[rows[stated]])
    same = np.asarray(own, dtype=object) == np.asarray(truths, dtype=object)
    recurs = 1 < len(truths.categories) <= len(truths) / 2
    if same.all() or (recurs and _renames(own.codes, truths.codes)):
        raise InputError(f"{option} {quoted(name)} is a copy of the truth; {_REMEDY}")
    return wrong.sum() >= 4 * FEWEST and same[wrong[stated]].mean() >= 0.9


def _numbers_items(values: Floats, name: str) -> bool:
    """Whether these are whole numbers that never repeat, and are named or packed as ids are."""
    head = values[:_LOOKED_AT]
    if len(head) <= ALWAYS_LEVELS or not (np.isfinite(head) & (head == head.round())).all():
        return False
    named = re.search(r"(?<![a-z])ids?$", name.lower())
    return pd.Index(head).is_unique and bool(named or np.ptp(head) < 2 * len(values))


def _renames(one: Ints, other: np.ndarray) -> bool:
    """Whether each value of one goes with just one value of the other, and the reverse."""
    pairs = pd.DataFrame({"one": one, "other": other}).drop_duplicates()
    return pairs["one"].is_unique and pairs["other"].is_unique
