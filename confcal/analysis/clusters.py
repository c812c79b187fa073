"""Find the column that groups a run's items, where nobody named one.

Dependence alone picks the wrong column: accuracy also varies with the class, the language and the
true tempo, which new data will share. So a column must look like a grouping too.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis import dependence, lookalikes
from confcal.analysis.lookalikes import codes_of, follows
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
    r"|household|hospital|school|store|series|cluster|group|subj|site|clinic|centre|center|case"
    r"|[psu]id)(id|name)?"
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
_AN_ID = re.compile(r"(?:[\W_][iI]|[a-z]I)[dD]$")
# A measurement as text: 66%, or a range such as (0.6, 0.7].
_MEASURED = re.compile(r"[-+\d.,\s]+%|[(\[][^,]*\d[^,]*,[^,]+[)\]]")
# Groups that it takes to cluster unasked, and to suggest it: with a telling name, and without.
TO_FIND, TO_SUGGEST = {True: 5, False: 20}, {True: 2, False: 5}
# The chance of a false find among all the columns with a telling name, and among all the others.
LEVEL = {True: 0.005, False: 0.004}
# A column is first judged by this many rows, which spares most of a wide table.
HEAD = 10_000
# A table with more columns of scattered whole numbers than this holds features or pixels.
MOST_NUMBERED = 10
BLANK = "(blank)"
# A telling name; text, ids or rows that lie together; or scattered whole numbers.
Kind = Literal["named", "labels", "numbers"]


class Grouping(NamedTuple):
    """A column whose groups differ by more than chance."""

    name: str
    codes: Ints
    groups: int
    together: bool
    telling: bool
    # Scattered whole numbers, which could be a measurement.
    numbered: bool
    # It is a `by` column, or follows from one.
    sliced: bool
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


def _kind(column: pd.Series) -> Kind | None:
    """Why the column may be a grouping, going by its name and first rows."""
    if telling(name := str(column.name)):
        return "named"
    if any(map(_NO_GROUPS.fullmatch, _words(name))):
        return None
    # Most of a wide table is measurements, which the first few cells give away.
    cells = columns.texts(column.head(100)).drop_null().to_pylist()
    numbers = [float(cell) for cell in cells if re.fullmatch(columns.NUMBER, cell.strip())]
    if any(x % 1 > 0 for x in numbers) or (cells and all(map(_MEASURED.fullmatch, cells))):
        return None
    codes = codes_of(column.head(HEAD))
    groups = int(np.count_nonzero(np.bincount(codes)))
    # A rare flag also has long stretches of one value, but keeps coming back to it.
    if _together(codes) and np.count_nonzero(np.diff(codes)) < 5 * groups:
        return "labels"
    if not TO_SUGGEST[False] <= groups <= 0.99 * len(codes):
        return None
    return "numbers" if numbers and not _AN_ID.search(name) else "labels"


def candidates(frame: pd.DataFrame, taken: Iterable[str]) -> dict[str, Kind]:
    """The columns that may be a grouping, going by their names and first rows."""
    skipped, kinds = set(map(columns.folded, taken)), {}
    for name in map(str, frame.columns):
        # Lists or broken text do no harm in a column that the run does not need.
        with suppress(InputError):
            if columns.folded(name) not in skipped and (kind := _kind(columns.find(frame, name))):
                kinds[name] = kind
    features = list(kinds.values()).count("numbers") > MOST_NUMBERED
    return {name: kind for name, kind in kinds.items() if kind != "numbers" or not features}


def _shaped(calls: pd.DataFrame, name: str, kind: Kind, by: Sequence[str]) -> Grouping | None:
    """The column as a grouping, if it has the shape of one."""
    try:
        codes = codes_of(calls[kept_as(calls, name)])
    except InputError:
        return None
    sizes, named, together = np.bincount(codes), kind == "named", _together(codes)
    groups = int(np.count_nonzero(sizes))
    if not TO_SUGGEST[named] <= groups < len(codes):
        return None
    # One value for most rows, or for all the right answers, marks a remark or a kind of error.
    right = np.bincount(codes[outcome_codes(calls) == CORRECT], minlength=1)
    if not named and (sizes.max() > len(codes) / 2 or right.max() > 0.9 * max(right.sum(), 10)):
        return None
    numbered = kind == "numbers"
    found = groups >= TO_FIND[named] and sizes[0] < sizes.sum() / 2 and not numbered
    found = found and not _CATEGORIES.fullmatch(_words(name)[-1])
    sliced = any(follows(codes, codes_of(calls[each])) for each in by)
    # Slices are taken for fixed categories, unless they have every mark of a grouping.
    if sliced and not (named or found):
        return None
    return Grouping(name, codes, groups, together, named, numbered, sliced, found and not sliced)


def _restates(each: Grouping, calls: pd.DataFrame, task: Task) -> bool:
    """Whether the column only restates the confidence, the verdict, the truth or the answer."""
    codes, confidences = each.codes, calls["confidence"].to_numpy()
    steps = np.diff(confidences[np.isfinite(confidences)])
    ranked = bool((steps >= 0).all() or (steps <= 0).all())
    bare = not each.telling and (ranked or not each.together)
    if lookalikes.bands(codes, confidences, of_one_value=bare):
        return True
    if lookalikes.routed(codes, confidences):
        return True
    # A patient's true age may be theirs alone, so a telling name outweighs following the truth.
    if each.telling:
        return False
    # Whole packs may be wrong, but then their rows lie together.
    if not each.together and lookalikes.gives_verdict(codes, calls):
        return True
    answers = [calls[name] for name in ("truth", "prediction") if name in calls]
    if any(lookalikes.bands(codes, x.to_numpy()) for x in answers if x.dtype == float):
        return True
    # Texts are no fixed classes: readings of one sentence are a grouping.
    if task.item_figure or not answers:
        return False
    sources = [pd.factorize(x)[0] + 1 for x in answers]
    sources.append(pd.factorize(sources[0] * (sources[-1].max() + 1) + sources[-1])[0])
    # Another model's label agrees only mostly, and may spell the classes in its own way.
    exceptions = [0.02 if each.together else 0.6] * len(answers) + [0.02]
    if any(follows(codes, *pair) for pair in zip(sources, exceptions, strict=True)):
        return True
    return lookalikes.names_classes(calls[kept_as(calls, each.name)], answers)


def find(
    calls: pd.DataFrame, task: Task, kinds: Mapping[str, Kind], by: Sequence[str], usual: str | None
) -> Grouping | None:
    """The best grouping among these columns, beyond the `usual` one that the task has already."""
    if not len(calls):
        return None
    shaped = [each for name in kinds if (each := _shaped(calls, name, kinds[name], by))]
    if not shaped:
        return None
    answers = dependence.of_answers(calls, task)
    sureness = dependence.of_confidence(calls)

    def matters(each: Grouping, units: Ints | None) -> bool:
        if units is not None and not follows(each.codes, units):
            return False
        # Scattered text that only follows the confidence is likely to be derived from it.
        tests = answers + sureness if each.telling or each.together else answers
        tried = len(tests) * sum(other.telling == each.telling for other in shaped)

        def shows(test: dependence.Residuals) -> bool:
            return dependence.p_value(test, each.codes, units) * tried <= LEVEL[each.telling]

        shown = filter(shows, tests)
        if not each.numbered:
            return any(shown)
        # Results change smoothly with a measurement, and at random with a group's number.
        column = calls[kept_as(calls, each.name)]
        return any(shows(dependence.detrended(test, column)) for test in shown)

    best, units = None, None if usual is None else codes_of(calls[usual])
    for each in sorted(shaped, key=lambda x: (x.found, x.together, x.telling, x.groups))[::-1]:
        # Past the first find, only a wider grouping counts: the speakers of some sessions.
        wanted = best is None or each.found
        if wanted and matters(each, units) and not _restates(each, calls, task):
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
    otherwise = "" if grouping.sliced else "; if these are fixed categories, slice with --by"
    detail = (
        f"{alike}, which the intervals and gates do not allow for. If new data will bring other "
        f"groups, give --cluster {name}{otherwise}."
    )
    return Finding("cluster", "suggested", f"The {items} may be clustered by {name}.", detail)
