"""Calls from a task whose `score` only says which answers are right. The rest is done here."""

from collections.abc import Callable
from inspect import Parameter, signature
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from confcal.core import columns, grouping
from confcal.core.blanks import Missing, settled
from confcal.core.calls import SAME_COLUMN, calls, kept_as
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.ids import Id
from confcal.core.lists import text_lists
from confcal.core.memory import remember
from confcal.tasks.shared.truths import matched, standing

if TYPE_CHECKING:
    from confcal.tasks.task import Task

_ROW = "confcal_row"
_SIDES = ("truth", "prediction")


def keywords(function: Callable[..., object], tables: int) -> dict[str, Parameter]:
    """The named parameters of a function, after those that take its tables."""
    parameters = list(signature(function).parameters.values())[tables:]
    named = (Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    return {each.name: each for each in parameters if each.kind in named}


def calls_from_verdicts(
    task: "Task",
    table: Table,
    *,
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
    **own: Any,
) -> pd.DataFrame:
    """Calls from a `score` that only adds columns: `correct`, and any that its metrics average."""
    given = {name: each.default for name, each in keywords(task.score, 1).items()} | own
    frame, judge = columns.as_frame(table), given.get("correct")
    # A judge's verdicts need neither a truth nor a prediction beside them.
    named: dict[str, Any] = {
        role: columns.find(frame, given[role]).name
        for role in _SIDES
        if role in given and (not judge or given[role] != role or columns.places(frame, role))
    }
    if len(set(named.values())) < len(named):
        raise InputError(SAME_COLUMN, column=named["truth"])

    def settle(cells: pd.DataFrame, **roles: Any) -> pd.DataFrame:
        roles |= {name: bool(given.get(name)) for name in ("ignore_case", "strip_punctuation")}
        return settled(cells, missing, na_is_label, **roles)

    frame, choices = _unlisted(frame, named, settle) if task.any_of else (frame, None)
    marks = [judge] if judge else []
    frame = settle(
        frame, labels=[*named.values()], others=[confidence or "confidence"], flags=marks
    )
    sides = {role: columns.find(frame, name) for role, name in named.items()}
    read: dict[str, Any] = {role: named.get(role) for role in _SIDES if role in given}
    cells: dict[Any, Any] = {} if choices is None else {named["truth"]: choices}
    if judge:
        verdicts = columns.find(frame, judge)
        read["correct"], cells[verdicts.name] = verdicts.name, columns.flags(verdicts)
    if document := given.get("document"):
        documents = columns.find(frame, document)
        read["document"], cells[documents.name] = documents.name, columns.labels(documents)
    scored = _scored(task, frame, cells, own | read)

    never = np.zeros(len(frame), dtype=bool)
    blank = columns.label_codes(sides["truth"])[0] < 0 if "truth" in sides else never
    truths = sides.get("truth", scored["correct"])
    stated, none = standing(
        frame, truths, blank=blank, none=never, has_truth=has_truth, blank_truth=blank_truth
    )
    declined = never
    if judge:
        passed, inside = (scored["correct"] == 1).to_numpy(), matched(frame)
        if "prediction" in sides:
            abstained = columns.label_codes(sides["prediction"])[0] < 0
            none = none | (passed & abstained & inside & (blank | ("truth" not in sides)))
        stated = (stated | (inside & scored["correct"].notna().to_numpy())) & ~none
        # A judge who passes an answer where none is true has read it as "there is none".
        declined = none & passed
    # Whatever was worked out for a row with no true answer means nothing.
    figures = [name for name in ("correct", *task.metrics) if name in scored]
    scored = scored.astype({name: float for name in figures if scored[name].dtype == bool})
    scored = scored.assign(**{name: scored[name].where(stated) for name in figures}, **sides)
    if "prediction" in sides or not stated.all() or "has_truth" in scored:
        scored["has_truth"] = np.where(stated | none, stated, np.nan)
    judged = calls(scored, confidence=confidence, id=id, count=count, na_is_label=True)
    judged["outcome"] = judged["outcome"].mask(declined, "silent")
    cluster = kept_as(judged, document) if document else None
    grouping.cluster_codes(judged, cluster)  # This stops at a blank.
    rules = {name: value for name, value in given.items() if name not in _SIDES}
    return remember(judged, task=task.name, option=sorted(rules.items()) or None, cluster=cluster)


def _scored(
    task: "Task", frame: pd.DataFrame, cells: dict[Any, Any], options: dict[str, Any]
) -> pd.DataFrame:
    """What `score` makes of the table with these `cells` in it, in the table's own order."""
    numbered = frame.copy(deep=False)
    for name, values in (cells | {_ROW: np.arange(len(frame))}).items():
        numbered[name] = values
    scored = task.score(numbered, **options)
    # Sorting and merging reorder the rows and renumber the index, but carry the columns along.
    whole = {"correct", _ROW} <= set(getattr(scored, "columns", ()))
    if not whole or not np.array_equal(np.sort(scored[_ROW]), np.arange(len(frame))):
        problem = "must give back every row and column of its table, with a column 'correct'"
        raise InputError(f"the {task.name} task {problem}")
    return scored.sort_values(_ROW).drop(columns=_ROW).set_axis(frame.index)


def _unlisted(
    frame: pd.DataFrame, named: dict[str, Any], settle: Callable[..., pd.DataFrame]
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The table with one text in each truth and prediction, and each truth's list of texts."""
    frame, answers = frame.copy(deep=False), None
    if "prediction" in named:
        answers = pd.Series(columns.texts(column := frame[named["prediction"]]), dtype="str")
        if lists := text_lists(answers):
            pairs = zip(lists, answers, strict=True)
            lone = [text if len(each) > 1 else next(iter(each), None) for each, text in pairs]
            answers = pd.Series(lone, dtype="str")
        frame[column.name] = answers.array
    if "truth" not in named:
        return frame, None
    truths = frame[named["truth"]]
    flat, sizes = truths, np.ones(len(frame), dtype=int)
    if lists := text_lists(truths):
        if answers is not None and not columns.holds_lists(truths):
            # An answer that repeats the whole text shows that the list itself was asked for.
            rows = zip(lists, columns.texts(truths).to_pylist(), answers, strict=True)
            lists = [[text] if text == answer else each for each, text, answer in rows]
        sizes = np.array([len(each) for each in lists])
        flat = pd.Series([*chain(*lists)], truths.index.repeat(sizes), object, truths.name)
    flat = pd.Series(columns.texts(flat), flat.index, "str", flat.name)
    flat = settle(flat.to_frame(), labels=[truths.name]).iloc[:, 0].fillna("").str.strip()
    texts, ends = flat.tolist(), sizes.cumsum().tolist()
    if not lists:
        frame[truths.name] = flat.mask(flat == "").array
        return frame, pd.Series([[text] if text else [] for text in texts], frame.index, object)
    choices = [[*filter(None, texts[a:b])] for a, b in zip([0, *ends], ends, strict=False)]
    frame[truths.name] = pd.array([" | ".join(each) or None for each in choices], dtype="str")
    return frame, pd.Series(choices, frame.index, object)
