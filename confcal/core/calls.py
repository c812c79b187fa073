"""The calls table: one row per item, each with one of six outcomes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.blanks import Missing, has_marker, refuse_markers, settled
from confcal.core.errors import InputError, listed
from confcal.core.grouping import By, gathered, is_dask, per_group, tidy
from confcal.core.ids import Id, item_ids

OUTCOMES = ("correct", "wrong", "spurious", "missed", "silent", "unjudged")
CORRECT, WRONG, SPURIOUS, MISSED, SILENT, UNJUDGED = range(6)
OUTCOME = pd.CategoricalDtype(OUTCOMES)
# Words and turns name their item in this column, and are clustered by it.
PART_OF = "part_of"
_RESERVED = ("id", "confidence", "outcome", "count", PART_OF)
# A setting that figures depend on is kept in the name of a column. Unlike `attrs`, that
# survives concatenation, Polars and a trip through a file.
_SETTING = "scored_with:"


def judge(
    right: ArrayLike,
    *,
    answered: ArrayLike = True,
    has_truth: ArrayLike = True,
    known: ArrayLike = True,
) -> pd.Categorical:
    """The outcome of each item, from boolean arrays."""
    codes = np.logical_not(right).view(np.int8)
    unanswered, keyless = np.logical_not(answered), np.logical_not(has_truth)
    neither = unanswered & keyless if keyless.any() else keyless
    for code, where in (
        (MISSED, unanswered),
        (SPURIOUS, keyless),
        (SILENT, neither),
        (UNJUDGED, np.logical_not(known)),
    ):
        if where.any():
            # Arithmetic on bytes is many times faster than a masked copy.
            codes += (code - codes) * where
    return pd.Categorical.from_codes(codes, dtype=OUTCOME, validate=False)


def assemble(
    frame: pd.DataFrame,
    own: Mapping[str, Any],
    *,
    task: str,
    id: Id = None,
    confidence: str | None = None,
    count: str | None = None,
    read: Mapping[str, pd.Series | None] | None = None,
    settings: Mapping[str, str | None] | None = None,
) -> pd.DataFrame:
    """A calls table: a task's own columns (arrays, `outcome` among them), then the user's.

    `id`, `confidence` and `count` name columns of `frame`, and are read here unless `own` has
    them; `read` has the columns that others of `own` came from. A user's column that shares a
    name with ours is kept as `NAME_input`, unless ours was read from it. `setting` gives back
    the `settings`. An empty `count` says that a column of that name holds no counts.
    """
    ours: dict[str, Any] = {}
    sources = dict(read or {})
    truths, answers = sources.get("truth"), sources.get("prediction")
    if truths is not None and answers is not None and truths.name == answers.name:
        problem = "is both the truth and the prediction; name another with --truth or --prediction"
        raise InputError(problem, column=truths.name)
    if "id" not in own and (ids := item_ids(frame, id)) is not None:
        ours["id"] = sources["id"] = ids
    ours |= own
    if "confidence" not in sources:
        sources["confidence"] = columns.optional(frame, confidence, "confidence")
    scores = sources["confidence"]
    if "confidence" not in own:
        absent = scores is None
        ours["confidence"] = np.full(len(frame), np.nan) if absent else columns.confidences(scores)
    for name, values in ours.items():
        # A read-only array is a view of the user's column. pandas shares a column safely only as a
        # Series; a bare view would follow their later edits, and refuse ours.
        if isinstance(values, np.ndarray) and not values.flags.writeable:
            source = sources.get(name)
            same = source is not None and source.dtype == values.dtype
            shared = same and np.may_share_memory(source.to_numpy(), values)  # type: ignore[union-attr]
            ours[name] = source if shared else values.copy()
    if count:
        sources["count"] = sizes = columns.find(frame, count)
        ours["count"] = columns.counts(sizes)
    elif count is None:
        _refuse_counts(frame, [column.name for column in sources.values() if column is not None])
    spent = {name for name, column in sources.items() if column is not None and column.name == name}
    names = frame.columns.tolist()
    if not spent.issuperset(names):
        for name, column in frame.items():
            if name in spent or str(name).startswith(_SETTING):
                continue
            while name in ours or name in _RESERVED:
                name = f"{name}_input"
            ours[name] = column
    for name, value in (settings or {}).items():
        if value is not None:
            ours[f"{_SETTING}{name}={value}"] = np.ones(len(frame), dtype=bool)
    table = columns.new_frame(ours, frame.index)
    table.attrs["task"] = task
    return table


def _refuse_counts(frame: pd.DataFrame, used: list[Any]) -> None:
    """Stop at a `count` column with no role: each of its rows would be scored as one item."""
    for place in columns.places(frame, "count"):
        column = frame.iloc[:, place]
        try:
            sizes = columns.numbers(column)
        except InputError:
            continue
        sizes = sizes[~np.isnan(sizes)]
        if column.name not in used and (sizes != 1).any() and (sizes == np.abs(sizes // 1)).all():
            raise InputError(
                "could say how many items each row stands for; "
                f'add --count {column.name} if so, or --count "" if not',
                column=column.name,
            )


def setting(table: pd.DataFrame, name: str) -> str | None:
    """A setting that these calls were scored with, if they have it."""
    prefix = f"{_SETTING}{name}="
    names = map(str, table.columns.tolist())
    found = [each.removeprefix(prefix) for each in names if each.startswith(prefix)]
    if len(found) > 1:
        raise InputError(
            f"these calls were scored with different --{name} ({listed(found)}); score them alike"
        )
    return found[0] if found else None


def kept_as(table: pd.DataFrame, name: str) -> str:
    """What a calls table calls the user's column, which wins over ours of the same name."""
    renamed = columns.optional(table, None, f"{columns.folded(name)}_input")
    return (columns.find(table, name) if renamed is None else renamed).name


def usual_cluster(table: pd.DataFrame) -> str | None:
    """The column that clusters these calls where none is named: a forecast's several series."""
    if (name := setting(table, "cluster")) is None or name not in table:
        return table.attrs.get("cluster")
    return name if table[name].nunique() > 1 else None


def clustered(table: pd.DataFrame, cluster: str | None) -> tuple[pd.DataFrame, str | None]:
    """The calls with the user's `cluster` column read as labels, and its name among them."""
    if cluster is None:
        return table, None
    name = kept_as(table, cluster)
    return table.assign(**{name: tidy(table[name])}), name


def calls(
    frame: Any,
    *,
    confidence: str | None = None,
    correct: str = "correct",
    has_truth: str | None = None,
    prediction: str | None = None,
    id: Id = None,
    count: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Calls from a run that is already judged.

    `correct` holds true or false (blank is unjudged), or the six outcomes by name. Where
    `has_truth` is false an answer is spurious. A blank `prediction` means no answer was given;
    without that column, so does a blank confidence on a row that carries no verdict.
    `missing` names cells to read as blank; `na_is_label` lets `NA` and its like be answers.

    >>> run = pd.DataFrame({"score": [0.9, 0.4], "ok": ["yes", "no"]})
    >>> calls(run, confidence="score", correct="ok")[["confidence", "outcome"]]
       confidence  outcome
    0         0.9  correct
    1         0.4    wrong
    """
    if is_dask(frame):
        judged = partial(calls, confidence=confidence, correct=correct, has_truth=has_truth)
        judged = partial(judged, prediction=prediction, id=id, count=count)
        judged = partial(judged, missing=missing, na_is_label=na_is_label)
        return frame.map_partitions(judged, meta=judged(frame._meta))
    # Markers are looked for below, among the distinct answers, which saves a pass over the rows.
    frame = settled(
        frame,
        missing,
        na_is_label=True,
        labels=[prediction or "prediction"],
        others=[confidence or "confidence"],
        flags=[correct, has_truth or "has_truth"],
    )
    verdicts = columns.find(frame, correct)
    scores = columns.optional(frame, confidence, "confidence")
    own: dict[str, Any] = {} if scores is None else {"confidence": columns.confidences(scores)}
    truths = columns.optional(frame, has_truth, "has_truth")
    answers = columns.optional(frame, prediction, "prediction")
    if verdicts.dtype == bool and truths is None and answers is None:
        own["outcome"] = judge(verdicts.to_numpy())
    elif len(verdicts) and columns.folded(verdicts.iloc[0]) in OUTCOMES:
        own["outcome"] = pd.Categorical.from_codes(_codes(verdicts), dtype=OUTCOME)
    else:
        right = columns.flags(verdicts)
        keyed = np.ones(len(frame)) if truths is None else columns.flags(truths)
        if (impossible := (keyed == 0) & (right == 1)).any():
            columns.reject(verdicts, impossible, "marks an item with no true answer as correct")
        if answers is not None:
            codes, names = columns.label_codes(answers)
            if not na_is_label and has_marker(names):
                refuse_markers(answers)
            answered = (codes >= 0) | (right == 1)
        elif scores is not None and truths is not None:
            answered = ~np.isnan(own["confidence"]) | ((keyed == 1) & ~np.isnan(right))
        else:
            answered = np.ones(len(frame), dtype=bool)
        known = (keyed == 0) | (right == 1) | ((keyed == 1) & ((right == 0) | ~answered))
        own["outcome"] = judge(right == 1, answered=answered, has_truth=keyed != 0, known=known)
    return assemble(frame, own, task="judged", id=id, count=count, read={"confidence": scores})


def _codes(column: pd.Series) -> Ints:
    dtype = column.dtype
    if dtype is OUTCOME or (dtype == "category" and tuple(dtype.categories) == OUTCOMES):
        codes = column.array.codes
    else:
        words = columns.labels(column)
        codes = np.append(OUTCOME.categories.get_indexer(words.categories.str.lower()), -1)
        codes = codes.astype(np.int8)[words.codes]
    if codes.min(initial=0) < 0:
        columns.reject(column, codes < 0, f"is not an outcome; use one of {', '.join(OUTCOMES)}")
    return codes


def outcome_codes(table: pd.DataFrame) -> Ints:
    """Each row's place in OUTCOMES."""
    if "outcome" not in table:
        raise InputError("this table has no outcomes; make calls with cc.calls or a task's score")
    return _codes(table["outcome"])


def weights(table: pd.DataFrame) -> Ints | None:
    """How many items each row stands for, or None where each is one."""
    return columns.counts(table["count"]) if "count" in table else None


def outcomes(calls: Any, *, by: By = None) -> pd.DataFrame:
    """How many items had each of the six outcomes? Columns: `outcome`, `n`."""

    def counted(part: pd.DataFrame) -> dict[str, Any]:
        n = np.bincount(outcome_codes(part), weights(part), minlength=len(OUTCOMES))
        return {"outcome": OUTCOMES, "n": n.astype(np.int64)}

    rows = gathered(calls, lambda part: outcomes(part, by=by).rename(columns={"n": "count"}))
    return per_group(rows, by, counted)
