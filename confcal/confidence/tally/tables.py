"""Between tables and tallies: every analysis takes calls or a tally, and `by`, through here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.confidence.tally import ANSWERED, Tally
from confcal.confidence.tally.counting import count
from confcal.core import columns, grouping
from confcal.core.arrays import Floats, run_starts
from confcal.core.calls import OUTCOME, OUTCOMES, PART_OF, outcome_codes, usual_cluster, weights
from confcal.core.errors import InputError
from confcal.core.grouping import By, Rows

DIRECTION = "lower_is_surer"


class Sliced(NamedTuple):
    """A tally for each row of `labels`."""

    labels: pd.DataFrame
    tallies: list[Tally]


def _as_calls(
    data: Any, by: By, cluster: str | None, lower_is_surer: bool | None
) -> tuple[pd.DataFrame, str | None, float]:
    """Calls, the column that clusters them, and the sign that makes more mean surer."""
    options: dict[str, Any] = {"by": by, "cluster": cluster, DIRECTION: lower_is_surer}
    frame = grouping.gathered(data, lambda part: tally(part, **options))
    if cluster is None:
        cluster = PART_OF if PART_OF in frame else usual_cluster(frame)
    if DIRECTION in frame and "outcome" not in frame:
        directions = {*frame[DIRECTION].unique(), lower_is_surer} - {None}
        if len(directions) > 1:
            raise InputError("this tally was made with another lower_is_surer; tally it again")
        lower_is_surer = any(directions)
        sizes = frame[list(OUTCOMES)].to_numpy()
        codes, rows = np.nonzero(sizes.T)
        outcomes = pd.Categorical.from_codes(codes, dtype=OUTCOME)
        frame = frame.drop(columns=[*OUTCOMES, DIRECTION]).take(rows)
        frame = frame.assign(outcome=outcomes, count=sizes[rows, codes])
    return frame, cluster, -1.0 if lower_is_surer else 1.0


def confidences(calls: pd.DataFrame, sign: float) -> Floats:
    """The calls' confidences. Only the least sure can be infinite: no gate could be set at ∞."""
    column = columns.find(calls, "confidence")
    values = columns.confidences(column)
    if (surest := values == sign * np.inf).any():
        change = "add" if sign > 0 else "leave out"
        remedy = f"give a finite number, or {change} --lower-is-surer if it is the least sure"
        columns.reject(column, surest, f"is not finite; {remedy}")
    return values


def _counter(frame: pd.DataFrame, clusters: Any, sign: float) -> Callable[[Any], Tally]:
    codes = outcome_codes(frame)
    scores = confidences(frame, sign)
    arrays = (scores, codes, weights(frame), clusters)
    return lambda rows: count(*(x if x is None else x[rows] for x in arrays), sign)  # type: ignore[call-arg, arg-type]


def sliced(
    data: Any, by: By, cluster: str | None = None, lower_is_surer: bool | None = None
) -> Sliced:
    """A tally for each group."""
    if isinstance(data, Sliced):
        return data
    frame, cluster, sign = _as_calls(data, by, cluster, lower_is_surer)
    return split(frame, by, grouping.cluster_codes(frame, cluster), sign)


def split(frame: pd.DataFrame, by: By, clusters: Any, sign: float) -> Sliced:
    """A tally for each group of calls, given a cluster number for each; one group without `by`."""
    counter = _counter(frame, clusters, sign)
    if not grouping.names(by):
        return Sliced(pd.DataFrame(index=[0]), [counter(slice(None))])
    labels, rows = grouping.groups(frame, by)
    return Sliced(labels, [counter(part) for part in rows])


def whole(data: Any, cluster: str | None = None, lower_is_surer: bool | None = None) -> Tally:
    """One tally of all the calls."""
    if isinstance(data, Tally):
        return data
    frame, cluster, sign = _as_calls(data, None, cluster, lower_is_surer)
    return _counter(frame, grouping.cluster_codes(frame, cluster), sign)(slice(None))


def analysed(
    table: Callable[[Tally], Rows],
    data: Any,
    by: By,
    cluster: str | None,
    lower_is_surer: bool | None,
) -> pd.DataFrame:
    """`table` of the whole run, or of each group with its labels in front."""
    if not grouping.names(by) and not isinstance(data, Sliced):
        return grouping.as_table(table(whole(data, cluster, lower_is_surer)))
    labels, tallies = sliced(data, by, cluster, lower_is_surer)
    return grouping.stack(labels, [table(each) for each in tallies], lambda: table(no_calls()))


def no_calls() -> Tally:
    """An empty tally."""
    return count(np.empty(0), np.empty(0, dtype=np.int8))


def tally(
    calls: Any, *, by: By = None, cluster: str | None = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """How many calls of each outcome are there at each distinct confidence?

    Every confidence analysis accepts this table in place of the calls. Tallies of parts add up:
    `tally(pd.concat([first, second]))` is the tally of both. A last row with a null confidence
    holds the items that no gate sees, where there are any.

    >>> outcomes = ["correct", "correct", "wrong"]
    >>> calls = pd.DataFrame({"confidence": [0.9, 0.9, 0.4], "outcome": outcomes})
    >>> tally(calls)[["confidence", "correct", "wrong"]]
       confidence  correct  wrong
    0         0.4        0      1
    1         0.9        2      0
    """
    frame, cluster, sign = _as_calls(calls, by, cluster, lower_is_surer)
    clusters = grouping.cluster_codes(frame, cluster)
    table = analysed(_rows, split(frame, by, clusters, sign), by, None, None)
    if cluster is not None and clusters is not None:
        column = columns.find(frame, cluster)
        firsts = np.unique(clusters, return_index=True)[1]
        # Items that no gate sees need no cluster, so they borrow the first.
        names = column.array.take(firsts[np.asarray(table.get(_CLUSTER, []), dtype=int)])
        table = table.drop(columns=_CLUSTER, errors="ignore")
        if column.name not in table:
            table.insert(table.columns.get_loc("confidence"), column.name, names)
        table.attrs["cluster"] = column.name
    table[DIRECTION] = sign < 0
    return table


_CLUSTER = "cluster number"


def _rows(tally: Tally) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if tally.clustered:
        scores, clusters, sizes = (
            np.concatenate(parts)
            for parts in zip(
                *((p.scores, p.clusters, p.sizes()) for p in tally.by_outcome), strict=True
            )
        )
        codes = np.repeat(ANSWERED, [len(each.scores) for each in tally.by_outcome])
        order = np.lexsort((clusters, scores))
        starts = np.union1d(run_starts(scores[order]), run_starts(clusters[order]))
        counts = [np.add.reduceat((sizes * (codes == code))[order], starts) for code in ANSWERED]
        scores, keys[_CLUSTER] = scores[order[starts]] + 0.0, clusters[order[starts]]
    else:
        scores, under = tally.distinct()
        counts = list(np.diff(under, append=tally.counts[:, None]))
    counts += [np.zeros(len(scores), dtype=np.int64) for _ in OUTCOMES[len(ANSWERED) :]]
    rows = {
        **keys,
        "confidence": tally.confidence(scores),
        **dict(zip(OUTCOMES, counts, strict=True)),
    }
    if tally.aside.any():
        last = {_CLUSTER: 0, "confidence": np.nan, **dict(zip(OUTCOMES, tally.aside, strict=True))}
        rows = {name: np.append(values, last[name]) for name, values in rows.items()}
    return rows
