"""The calls table: one row per item, each with one of six outcomes."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.blanks import Missing, has_marker, refuse_markers, settled
from confcal.core.columns import Table
from confcal.core.counted_rows import refuse_counts
from confcal.core.errors import InputError
from confcal.core.grouping import By, gathered, is_dask, per_group, tidy
from confcal.core.ids import Id, item_ids
from confcal.core.lists import averaged
from confcal.core.memory import is_memory, recall, remember

OUTCOMES = ("correct", "wrong", "spurious", "missed", "silent", "unjudged")
CORRECT, WRONG, SPURIOUS, MISSED, SILENT, UNJUDGED = range(6)
OUTCOME = pd.CategoricalDtype(list(OUTCOMES))
# Words and turns name their item in this column, and are clustered by it.
PART_OF = "part_of"
SAME_COLUMN = "is both the truth and the prediction; name another with --truth or --prediction"
_RESERVED = ("id", "confidence", "outcome", "count", PART_OF)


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
    for code, where in (
        (MISSED, unanswered),
        (SPURIOUS, keyless),
        (SILENT, unanswered & keyless),
        (UNJUDGED, np.logical_not(known)),
    ):
        if where.any():
            np.copyto(codes, code, where=where)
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
    settings: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """A calls table: a task's own columns (arrays, `outcome` among them), then the user's.

    `id`, `confidence` and `count` name columns of `frame`, and are read here unless `own` has
    them; `read` has the columns that others of `own` came from. A user's column that shares a
    name with ours is kept as `NAME_input`, unless ours was read from it. The table remembers
    its `task` and `settings`. An empty `count` says that a column of that name holds no counts.
    """
    ours: dict[str, Any] = {}
    sources = dict(read or {})
    truths, answers = sources.get("truth"), sources.get("prediction")
    if truths is not None and answers is not None and truths.name == answers.name:
        raise InputError(SAME_COLUMN, column=truths.name)
    if "id" not in own and (ids := item_ids(frame, id)) is not None:
        ours["id"] = sources["id"] = ids
    ours |= own
    if "confidence" not in sources:
        sources["confidence"] = columns.optional(frame, confidence, "confidence")
    scores = sources["confidence"]
    if "confidence" not in own:
        absent = np.full(len(frame), np.nan)
        ours["confidence"] = absent if scores is None else columns.confidences(scores)
    ours = {name: _safe(values, sources.get(name)) for name, values in ours.items()}
    if count:
        sources["count"] = sizes = columns.find(frame, count)
        ours["count"] = columns.counts(sizes)
    elif count is None:
        used = [column.name for column in sources.values() if column is not None]
        refuse_counts(frame, used, sources.get("id"))
    spent = {name for name, column in sources.items() if column is not None and column.name == name}
    table: dict[Hashable, Any] = dict(ours.items())
    for key, column in frame.items():
        if key not in spent and not is_memory(key):
            while key in table or key in _RESERVED:
                key = f"{key}_input"
            table[key] = column
    calls = pd.DataFrame(table, index=frame.index, copy=False)
    return remember(calls, task=task, **(settings or {}))


def _safe(values: Any, source: pd.Series | None) -> Any:
    """A column that neither follows the user's later edits nor refuses ours, as a view would."""
    if not isinstance(values, np.ndarray) or values.flags.writeable:
        return values
    # pandas shares a Series safely. A copy would cost a fifth of the README's ratio for AUROC.
    same = source is not None and source.dtype == values.dtype
    return source if same and np.may_share_memory(np.asarray(source), values) else values.copy()


def kept_as(table: pd.DataFrame, name: str) -> str:
    """What a calls table calls the user's column, which wins over ours of the same name."""
    renamed = columns.optional(table, None, f"{columns.folded(name)}_input")
    return cast(str, (columns.find(table, name) if renamed is None else renamed).name)


def usual_cluster(table: pd.DataFrame) -> str | None:
    """The column that clusters these calls where none is named, such as their several series."""
    if (cluster := recall(table, "cluster")) is not None:
        return cluster
    series = recall(table, "series")
    return series if series in table and table[series].nunique() > 1 else None


def direction(table: pd.DataFrame, lower_is_surer: bool | None = None) -> float:
    """The sign that makes more mean surer: as it is given, or else as the table remembers."""
    if lower_is_surer is None:
        lower_is_surer = recall(table, "lower_is_surer") == "True"
    return -1.0 if lower_is_surer else 1.0


def in_logs(table: pd.DataFrame) -> bool:
    """Whether the table remembers that its confidences are log-probabilities."""
    return recall(table, "logprob") == "True"


def clustered(table: pd.DataFrame, cluster: str | None) -> tuple[pd.DataFrame, str | None]:
    """The calls with their `cluster` column, or the usual one, read as labels; and its name."""
    name = usual_cluster(table) if cluster is None else kept_as(table, cluster)
    if name is None:
        return table, None
    return table.assign(**{name: tidy(columns.find(table, name))}), name


def calls(
    frame: Table,
    *,
    confidence: str | None = None,
    correct: str = "correct",
    has_truth: str | None = None,
    prediction: str | None = None,
    id: Id = None,
    count: str | None = None,
    logprob: bool = False,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Calls from a run that is already judged.

    `correct` holds true or false (blank is unjudged), or the six outcomes by name. Where
    `has_truth` is false an answer is spurious. A blank `prediction` means no answer was given;
    without that column, so does a blank confidence on a row that carries no verdict.
    `missing` names cells to read as blank; `na_is_label` lets `NA` and its like be answers.
    With `logprob`, a confidence is a log-probability, or a list of them to average.

    >>> run = pd.DataFrame({"score": [0.9, 0.4], "ok": ["yes", "no"]})
    >>> calls(run, confidence="score", correct="ok")[["confidence", "outcome"]]
       confidence  outcome
    0         0.9  correct
    1         0.4    wrong
    """
    if is_dask(frame):
        from dask.dataframe.utils import make_meta

        judged = partial(calls, confidence=confidence, correct=correct, has_truth=has_truth)
        judged = partial(judged, prediction=prediction, id=id, count=count)
        judged = partial(judged, logprob=logprob, missing=missing, na_is_label=na_is_label)
        lazy: Any = frame
        return lazy.map_partitions(judged, meta=judged(make_meta(frame)))
    # Markers are looked for below, among the distinct answers: 0.2 s less on ten million rows.
    frame = settled(
        frame,
        missing,
        na_is_label=True,
        labels=[prediction or "prediction"],
        others=[confidence or "confidence"],
        flags=[correct, has_truth or "has_truth"],
    )
    frame = averaged(frame, confidence, missing) if logprob else frame
    verdicts = columns.find(frame, correct)
    scores = columns.optional(frame, confidence, "confidence")
    own: dict[str, Any] = {} if scores is None else {"confidence": columns.confidences(scores)}
    truths = columns.optional(frame, has_truth, "has_truth")
    answers = columns.optional(frame, prediction, "prediction")
    if verdicts.dtype == bool and truths is None and answers is None:
        # The README's ratio for AUROC rests on this short way.
        own["outcome"] = judge(verdicts.to_numpy())
    elif _are_outcomes(verdicts):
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
    read, settings = {"confidence": scores}, {"logprob": logprob or None}
    return assemble(frame, own, task="judged", id=id, count=count, read=read, settings=settings)


def _are_outcomes(verdicts: pd.Series) -> bool:
    """Whether these name outcomes. `correct` alone is a verdict, like `incorrect`."""
    if not len(verdicts) or columns.folded(verdicts.iloc[0]) not in OUTCOMES:
        return False
    words = map(columns.folded, columns.label_codes(verdicts)[1].to_pylist())
    return not set(words).isdisjoint(OUTCOMES[1:])


def _codes(column: pd.Series) -> Ints:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype) and tuple(dtype.categories) == OUTCOMES:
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


def outcomes(calls: Table, *, by: By = None) -> pd.DataFrame:
    """How many items had each of the six outcomes? Columns: `outcome`, `n`."""

    def counted(part: pd.DataFrame) -> dict[str, Any]:
        n = np.bincount(outcome_codes(part), weights(part), minlength=len(OUTCOMES))
        return {"outcome": OUTCOMES, "n": n.astype(np.int64)}

    rows = gathered(calls, lambda part: outcomes(part, by=by).rename(columns={"n": "count"}))
    return per_group(rows, by, counted)
