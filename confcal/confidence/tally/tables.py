"""Between tables and tallies: every analysis takes calls or a tally, and `by`, through here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from confcal.confidence.tally.counting import count, from_counts
from confcal.confidence.tally.model import Tally, combine
from confcal.core import columns, grouping
from confcal.core.arrays import Floats, Ints, run_starts
from confcal.core.calls import (
    OUTCOME,
    OUTCOMES,
    PART_OF,
    direction,
    in_logs,
    outcome_codes,
    usual_cluster,
    weights,
)
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.grouping import By, Rows
from confcal.core.memory import recall, remember

_CLUSTER = "cluster number"
# What a table remembers of its confidences, under the names of the tally's own fields.
_MARKS = ("logprob", "binary")


class Sliced(NamedTuple):
    """A tally for each row of `labels`."""

    labels: pd.DataFrame
    tallies: list[Tally]


# What every confidence analysis takes: a table of calls, `tally`'s table, or a run's own tallies.
Calls: TypeAlias = Table | Tally | Sliced


def _as_calls(
    data: Table, by: By, cluster: str | None, lower_is_surer: bool | None
) -> tuple[pd.DataFrame, str | None, float]:
    """Calls, the column that clusters them, and the sign that makes more mean surer."""
    frame = grouping.gathered(
        data, lambda part: tally(part, by=by, cluster=cluster, lower_is_surer=lower_is_surer)
    )
    if cluster is None:
        cluster = usual_cluster(frame) or (PART_OF if PART_OF in frame else None)
    if _is_tally(frame):
        _check_direction(direction(frame), lower_is_surer)
        sizes = np.array([columns.counts(columns.find(frame, name)) for name in OUTCOMES])
        codes, rows = np.nonzero(sizes)
        outcomes = pd.Categorical.from_codes(codes, dtype=OUTCOME)
        frame = frame.drop(columns=list(OUTCOMES)).take(rows)
        frame = frame.assign(outcome=outcomes, count=sizes[codes, rows])
    return frame, cluster, direction(frame, lower_is_surer)


def _is_tally(frame: pd.DataFrame) -> bool:
    return "outcome" not in frame and OUTCOMES[0] in frame and bool(recall(frame, "lower_is_surer"))


def _marks(frame: pd.DataFrame) -> dict[str, Any]:
    return {name: bool(recall(frame, name)) for name in _MARKS}


def _as_made(data: Calls) -> Tally | None:
    """An unclustered table still as `tally` made it needs no sort: a tenth of the time."""
    if not isinstance(data, pd.DataFrame) or not _is_tally(data):
        return None
    counts, sign = [columns.find(data, name).to_numpy() for name in OUTCOMES], direction(data)
    if usual_cluster(data) or PART_OF in data or any(each.dtype != np.int64 for each in counts):
        return None
    made = from_counts(confidences(data, sign), counts, sign)
    return made and replace(made, **_marks(data))


def _check_direction(sign: float, lower_is_surer: bool | None) -> None:
    if lower_is_surer is not None and lower_is_surer != (sign < 0):
        raise InputError("this tally was made with another lower_is_surer; tally it again")


def confidences(calls: pd.DataFrame, sign: float) -> Floats:
    """The calls' confidences. Only the least sure can be infinite: no gate could be set at ∞."""
    column = columns.find(calls, "confidence")
    if in_logs(calls) and sign < 0:
        raise InputError("a higher log-probability is surer; give --logprob or --lower-is-surer")
    values = columns.logprobs(column) if in_logs(calls) else columns.confidences(column)
    if (surest := values == sign * np.inf).any():
        change = "add" if sign > 0 else "leave out"
        remedy = f"give a finite number, or {change} --lower-is-surer if it is the least sure"
        columns.reject(column, surest, f"is not finite; {remedy}")
    return values


def is_binary(calls: pd.DataFrame) -> bool:
    """Whether these calls, or this tally's table, are of a yes-or-no score."""
    return recall(calls, "binary") == "True"


def split(frame: pd.DataFrame, by: By, clusters: Ints | None, sign: float) -> Sliced:
    """A tally for each group of calls, given a cluster number for each; one group without `by`."""
    codes, scores, sizes = outcome_codes(frame), confidences(frame, sign), weights(frame)
    marks = _marks(frame)

    def part(rows: Ints | slice) -> Tally:
        own_sizes, own_clusters = (None if x is None else x[rows] for x in (sizes, clusters))
        return replace(count(scores[rows], codes[rows], own_sizes, own_clusters, sign), **marks)

    if not grouping.names(by):
        return Sliced(pd.DataFrame(index=[0]), [part(slice(None))])
    labels, groups = grouping.groups(frame, by)
    return Sliced(labels, [part(rows) for rows in groups])


def sliced(
    data: Calls, by: By, cluster: str | None = None, lower_is_surer: bool | None = None
) -> Sliced:
    """A tally for each group. A run's own tallies cannot be sliced, clustered or turned anew."""
    if cluster is None and not grouping.names(by):
        data = _as_made(data) or data
    if not isinstance(data, Tally | Sliced):
        frame, cluster, sign = _as_calls(data, by, cluster, lower_is_surer)
        return split(frame, by, grouping.cluster_codes(frame, cluster), sign)
    parts = data if isinstance(data, Sliced) else Sliced(pd.DataFrame(index=[0]), [data])
    if cluster is not None or grouping.names(by) not in ([], parts.labels.columns.tolist()):
        raise InputError("a run's tally has no columns for --by or --cluster; give the run's calls")
    for each in parts.tallies:
        _check_direction(each.sign, lower_is_surer)
    return parts


def whole(data: Calls, cluster: str | None = None, lower_is_surer: bool | None = None) -> Tally:
    """One tally of all the calls."""
    tallies = sliced(data, None, cluster, lower_is_surer).tallies
    return tallies[0] if len(tallies) == 1 else combine(tallies or [no_calls()])


def analysed(
    table: Callable[[Tally], Rows],
    data: Calls,
    by: By,
    cluster: str | None,
    lower_is_surer: bool | None,
) -> pd.DataFrame:
    """`table` of the whole run, or of each group with its labels in front."""
    labels, tallies = sliced(data, by, cluster, lower_is_surer)
    if labels.columns.empty:
        return grouping.as_table(table(tallies[0]))
    return grouping.stack(labels, [table(each) for each in tallies], lambda: table(no_calls()))


def no_calls() -> Tally:
    """An empty tally."""
    return count(np.empty(0), np.empty(0, dtype=np.int8))


def tally(
    calls: Calls, *, by: By = None, cluster: str | None = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """How many calls of each outcome are there at each distinct confidence?

    Every confidence analysis accepts this table in place of the calls. Tallies of parts add up:
    `tally(pd.concat([first, second]))` is the tally of both. A last row with a null confidence
    holds the items that have none, where there are any.

    >>> outcomes = ["correct", "correct", "wrong"]
    >>> calls = pd.DataFrame({"confidence": [0.9, 0.9, 0.4], "outcome": outcomes})
    >>> tally(calls)[["confidence", "correct", "wrong"]]
       confidence  correct  wrong
    0         0.4        0      1
    1         0.9        2      0
    """
    if isinstance(calls, Tally | Sliced):
        parts = sliced(calls, by, cluster, lower_is_surer)
        table = analysed(_rows, parts, None, None, None)
        lower = any(each.sign < 0 for each in parts.tallies)
        cluster = _CLUSTER if _CLUSTER in table else None
        marks = {name: any(getattr(x, name) for x in parts.tallies) or None for name in _MARKS}
        return remember(table, cluster=cluster, lower_is_surer=lower, **marks)
    named = cluster is not None
    frame, cluster, sign = _as_calls(calls, by, cluster, lower_is_surer)
    role, series = "cluster", recall(frame, "series")
    if series in frame and not named and not recall(frame, "cluster"):
        # A lone series is kept too, since this tally may be added to those of others.
        role, cluster = "series", series
    clusters = grouping.cluster_codes(frame, cluster)
    table = analysed(_rows, split(frame, by, clusters, sign), None, None, None)
    if cluster is not None and clusters is not None:
        column = columns.find(frame, cluster)
        cluster, firsts = str(column.name), np.unique(clusters, return_index=True)[1]
        numbers = table.pop(_CLUSTER).to_numpy() if _CLUSTER in table else firsts[:0]
        if cluster not in table:
            place = table.columns.tolist().index("confidence")
            table.insert(place, cluster, column.array.take(firsts[numbers]))
    return remember(
        table, **{role: cluster}, lower_is_surer=sign < 0, **{x: recall(frame, x) for x in _MARKS}
    )


def _rows(tally: Tally) -> dict[str, Any]:
    """Each outcome's items at each score and cluster. The unjudged show if a sample is fair."""
    every = Tally((*tally.by_outcome, *tally.ungated), tally.aside)
    rows: dict[str, Any] = {}
    if tally.clustered:
        entries = ((each.scores, each.clusters, each.sizes()) for each in every.by_outcome)
        scores, clusters, sizes = map(np.concatenate, zip(*entries, strict=True))
        codes = np.repeat(range(len(OUTCOMES)), [len(each.scores) for each in every.by_outcome])
        order = np.lexsort((clusters, scores))
        starts = np.union1d(run_starts(scores[order]), run_starts(clusters[order]))
        sizes, codes = sizes[order], codes[order]
        counts = [np.add.reduceat(sizes * (codes == x), starts) for x in range(len(OUTCOMES))]
        scores, rows[_CLUSTER] = scores[order[starts]] + 0.0, clusters[order[starts]]
    else:
        # Most runs lack most outcomes, and passing over those halves the time.
        present = np.flatnonzero(every.counts).tolist() or [0]
        some = Tally(tuple(every.by_outcome[x] for x in present), tally.aside)
        scores, under = some.distinct()
        counts = [np.zeros(len(scores), dtype=np.int64) for _ in OUTCOMES]
        for outcome, before, n in zip(present, under, some.counts, strict=True):
            np.subtract(before[1:], before[:-1], out=counts[outcome][:-1])
            counts[outcome][-1:] = n - before[-1:]
    rows |= {"confidence": tally.confidence(scores), **dict(zip(OUTCOMES, counts, strict=True))}
    if (unrated := tally.outcomes - every.counts).any():
        # Items with no confidence need no cluster, so they borrow the first.
        last = {_CLUSTER: 0, "confidence": np.nan, **dict(zip(OUTCOMES, unrated, strict=True))}
        rows = {name: np.append(values, last[name]) for name, values in rows.items()}
    return rows
