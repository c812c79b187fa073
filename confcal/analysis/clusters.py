"""Find the column that groups a run's items, where nobody named one.

Dependence alone picks the wrong column: accuracy also varies with the class, the language and the
true tempo, which new data will share. So a column must look like a grouping too.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis import dependence
from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.calls import CORRECT, kept_as, outcome_codes
from confcal.core.errors import InputError, quoted
from confcal.core.text import Finding, plural
from confcal.tasks.task import Task

_GROUPS = re.compile(
    r"(speaker|spk|talker|patient|subject|participant|person|user|customer|client|account|author"
    r"|writer|artist|album|pack|song|track|document|doc|article|book|chapter|passage|conversation"
    r"|dialog|dialogue|thread|session|meeting|recording|video|scene|episode|slide|study|device"
    r"|household|hospital|school|store|series|cluster|group)(id|name)?"
)
_CATEGORIES = re.compile(
    r"lang|language|locale|country|region|genre|category|type|kind|domain|topic|condition|split"
    r"|fold|task|model|system|version"
)
# Words for an answer or a measurement. Either may repeat, and go with being right.
_NO_GROUPS = re.compile(
    r"true|truth|gold|target|label|class|pred|predicted|prediction|answer|correct|outcome|verdict"
    r"|error|errors|score|confidence|prob|probability|rank|length|len|duration|count|age|size|n"
)
_SUFFIXES = ("id", "ids", "idx", "index", "uuid", "name", "no", "nr", "num", "number", "code")
# Groups that it takes to cluster unasked, and to suggest it: with a telling name, and without.
TO_FIND, TO_SUGGEST = {True: 5, False: 20}, {True: 2, False: 5}
# The chance of a false find among all the columns with a telling name, and among all the others.
LEVEL = {True: 0.005, False: 0.004}
# A column is first judged by this many rows, which spares most of a wide table.
HEAD = 10_000
BLANK = "(blank)"


class Grouping(NamedTuple):
    """A column whose groups differ by more than chance."""

    name: str
    codes: Ints
    groups: int
    together: bool
    telling: bool
    # Whether to cluster by it, and not only suggest it.
    found: bool


def _words(name: str) -> list[str]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return [word.lower() for word in words if word.lower() not in _SUFFIXES] or [""]


def telling(name: str) -> bool:
    """Whether a column's name says that it is a grouping.

    >>> [telling(name) for name in ("SpeakerID", "doc_id", "speaker_age", "class_id")]
    [True, True, False, False]
    """
    return bool(_GROUPS.fullmatch(_words(name)[-1]))


def _together(codes: Ints) -> bool:
    """Whether most rows that repeat a value come straight after it."""
    repeats = len(codes) - np.count_nonzero(np.bincount(codes))
    return bool(repeats and np.count_nonzero(codes[1:] == codes[:-1]) >= 0.9 * repeats)


def _codes(column: pd.Series) -> Ints:
    """A number for each row's group. The blanks are one group, which is the cautious reading."""
    return columns.label_codes(column)[0].astype(np.int64) + 1


def _plausible(column: pd.Series) -> bool:
    if telling(name := str(column.name)):
        return True
    if any(map(_NO_GROUPS.fullmatch, _words(name))):
        return False
    # Most of a wide table is measurements, which the first few cells give away.
    numbers = pd.to_numeric(columns.texts(column.head(100)).to_pandas(), errors="coerce")
    if (numbers.abs() % 1 > 0).any():
        return False
    codes = _codes(column.head(HEAD))
    groups = int(np.count_nonzero(np.bincount(codes)))
    # A rare flag also has long stretches of one value, but keeps coming back to it.
    if _together(codes) and np.count_nonzero(np.diff(codes)) < 5 * groups:
        return True
    return not numbers.count() and TO_SUGGEST[False] <= groups <= 0.99 * len(codes)


def candidates(frame: pd.DataFrame, taken: Iterable[str]) -> list[str]:
    """The columns that may be a grouping, going by their names and first rows."""
    skipped, names = set(map(columns.folded, taken)), []
    for name in map(str, frame.columns):
        try:
            if columns.folded(name) not in skipped and _plausible(columns.find(frame, name)):
                names.append(name)
        except InputError:
            continue  # Lists or broken text in a column that the run does not need.
    return names


def _follows(codes: Ints, source: Ints) -> bool:
    """Whether the source's value all but settles the group."""
    repeats = len(source) - np.count_nonzero(np.bincount(source))
    usual = np.zeros(source.max() + 1, dtype=codes.dtype)
    usual[source] = codes
    return bool(repeats and np.count_nonzero(usual[source] != codes) <= 0.02 * repeats)


def _shaped(calls: pd.DataFrame, name: str) -> Grouping | None:
    """The column as a grouping, if it has the shape of one."""
    try:
        codes = _codes(calls[kept_as(calls, name)])
    except InputError:
        return None
    sizes, named = np.bincount(codes), telling(name)
    groups = int(np.count_nonzero(sizes))
    if not TO_SUGGEST[named] <= groups < len(codes):
        return None
    # One value for most rows, or for all the right answers, marks a remark or a kind of error.
    right = np.bincount(codes[outcome_codes(calls) == CORRECT], minlength=1)
    if not named and (sizes.max() > len(codes) / 2 or right.max() > 0.9 * max(right.sum(), 10)):
        return None
    found = groups >= TO_FIND[named] and not _CATEGORIES.fullmatch(_words(name)[-1])
    return Grouping(
        name, codes, groups, _together(codes), named, found and sizes[0] < sizes.sum() / 2
    )


def find(
    calls: pd.DataFrame, task: Task, names: Sequence[str], by: Sequence[str], usual: str | None
) -> Grouping | None:
    """The best grouping among these columns, beyond the `usual` one that the task has already."""
    shaped = [each for name in names if (each := _shaped(calls, name))] if len(calls) else []
    if not shaped:
        return None
    answers = dependence.of_answers(calls, task)
    sureness = dependence.of_confidence(calls)

    def matters(each: Grouping, units: Ints | None) -> bool:
        if units is not None and not _follows(each.codes, units):
            return False
        # Scattered text that only follows the confidence is likely to be derived from it.
        tests = answers + sureness if each.telling or each.together else answers
        tried = len(tests) * sum(other.telling == each.telling for other in shaped)
        p_values = (dependence.p_value(test, each.codes, units) for test in tests)
        return any(p * tried <= LEVEL[each.telling] for p in p_values)

    def copies(each: Grouping) -> bool:
        # A patient's true age may be theirs alone, so a telling name outweighs following the truth.
        # And texts are no fixed classes: readings of one sentence are a grouping.
        roles = () if each.telling or task.item_figure else ("truth", "prediction")
        sources = (calls[name] for name in (*by, *roles) if name in calls)
        return any(_follows(each.codes, pd.factorize(source)[0] + 1) for source in sources)

    best, units = None, None if usual is None else _codes(calls[usual])
    for each in sorted(shaped, key=lambda x: (x.found, x.together, x.telling, x.groups))[::-1]:
        # Past the first find, only a wider grouping counts: the speakers of some sessions.
        if (best is None or each.found) and matters(each, units) and not copies(each):
            best, units = each, each.codes
    return best


def with_blanks_named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The table with the rows that have no group put in one together."""
    if columns.optional(table, None, columns.folded(name)) is None:
        return table
    column = columns.find(table, name)
    labels = columns.labels(column)
    if labels.codes.min(initial=0) == 0:
        return table
    filled = labels.set_categories(labels.categories.union([BLANK], sort=False)).fillna(BLANK)
    return table.assign(**{str(column.name): filled})


def finding(grouping: Grouping, item: str) -> Finding:
    """What was found or is suggested, and the option that overrules it."""
    items, name = plural(item), quoted(grouping.name)
    alike = f"Results differ among its {grouping.groups:,} groups by more than chance"
    if grouping.found:
        blanks = "" if grouping.codes.all() else " Rows where it is blank count as one group."
        detail = (
            f"{alike}, so every interval and gate allows for that.{blanks} If new data will come "
            "from these same groups, give --independent. To use another column, give --cluster."
        )
        return Finding("cluster", "found", f"The {items} are clustered by {name}.", detail)
    detail = (
        f"{alike}, which the intervals and gates do not allow for. If new data will bring other "
        f"groups, give --cluster {name}; if these are fixed categories, slice with --by."
    )
    return Finding("cluster", "suggested", f"The {items} may be clustered by {name}.", detail)
