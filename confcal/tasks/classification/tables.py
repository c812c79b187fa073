"""Classification's tables: figures per class, the confusion matrix, the commonest confusions."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns, intervals
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import usual_cluster, weights
from confcal.core.columns import Table
from confcal.core.errors import InputError, quoted
from confcal.core.grouping import By, cluster_codes, per_group
from confcal.tasks.classification import class_scores
from confcal.tasks.classification.classes import RATES, Totals, condense, fraction, totals

# The full matrix has a row for every pair of classes.
MOST_MATRIX_CLASSES = 2_000
# How many classes a chart can show legibly.
SHOWN_CLASSES = 20
# F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain proportion like the other rates.
_PROPORTIONS = RATES | {"f1": ((1, 0, 0, 0), (-1, 1, 1, 0))}
_FORMS = {None: "n", "true": "share_of_true", "predicted": "share_of_predicted"}


def per_class(calls: Table, *, by: By = None, cluster: str | None = None) -> pd.DataFrame:
    """Which classes are hard? Each class against the rest.

    `class`, `n` (its true items), `tp`, `fp`, `fn`, `tn`; then `precision`, `recall`, `f1` and
    `fpr`, each with 95% bounds in `NAME_low` and `NAME_high`; and, where there are class
    scores, `class_auroc`. A rate with no denominator is null. Bounds are exact without `cluster`,
    and null for a rate that rests on a single cluster.

    >>> from confcal.tasks.classification import score
    >>> run = pd.DataFrame({"truth": ["owl", "owl", "elk"], "prediction": ["owl"] * 3})
    >>> per_class(score(run))[["class", "n", "precision", "recall", "f1"]]
      class  n  precision  recall   f1
    0   elk  1        NaN     0.0  0.0
    1   owl  2   0.666667     1.0  0.8
    """
    calls = columns.as_frame(calls)
    cluster = cluster or usual_cluster(calls)
    return per_group(calls, by, lambda part: _class_rows(part, cluster))


def _class_rows(calls: pd.DataFrame, cluster: str | None) -> pd.DataFrame:
    counts = totals(calls)
    areas = class_scores.areas(calls)
    present = (counts.sums[3] > 0) | counts.classes.isin(list(areas))
    sums = counts.sums[:, present]
    tp, items, answers, everything = sums.astype(np.int64)
    fp, fn = answers - tp, items - tp
    table = {"class": counts.classes[present], "n": items, "tp": tp, "fp": fp, "fn": fn}
    table["tn"] = everything - items - fp
    clusters = cluster_codes(calls, cluster)
    worth = {} if clusters is None else _effective_sizes(counts, weights(calls), clusters)
    for rate, sides in _PROPORTIONS.items():
        hits, n = fraction(sides, sums)
        if rate in worth:
            hits, n = divide(hits, n) * worth[rate][present], worth[rate][present]
        ends = intervals.clopper_pearson(hits, n)
        low, high = (2 * end / (1 + end) for end in ends) if rate == "f1" else ends
        value = divide(*fraction(RATES[rate], sums))
        table |= {rate: value, f"{rate}_low": low, f"{rate}_high": high}
    if class_scores.scored_classes(calls):
        table["class_auroc"] = np.array([areas.get(label, np.nan) for label in table["class"]])
    return pd.DataFrame(table)


def _effective_sizes(counts: Totals, sizes: Ints | None, clusters: Ints) -> dict[str, Floats]:
    """For each rate and class, how many independent items its clusters are worth.

    Only the pairs of a class and a cluster that occur are formed, so this is linear in the rows.
    """
    n = counts.counted * (1.0 if sizes is None else sizes)
    members = np.bincount(clusters, n, 1)
    true, given = counts.true, counts.given
    cells, keys = pd.factorize(
        (np.array([true, given]) + 1).ravel() * len(members) + np.tile(clusters, 2)
    )
    place, cluster = np.divmod(keys, len(members))
    of_true, of_given = cells.reshape(2, -1)
    parts = (of_true, n * (true == given)), (of_true, n), (of_given, n)
    sums = np.array([*(np.bincount(at, x, len(keys)) for at, x in parts), members[cluster]])

    def by_class(values: Any) -> Floats:
        return np.bincount(place, values, len(counts.classes) + 1)[1:].astype(float)

    found = {}
    for rate, sides in _PROPORTIONS.items():
        top, bottom = fraction(sides, sums)
        terms = top, bottom, bottom > 0
        moments = np.array([[by_class(a * b) for a in terms] for b in terms])
        if sides[1][3]:
            # A cluster that never meets the class adds all its items to the denominator.
            for power, at in enumerate(((2, 2), (1, 2), (1, 1))):
                each = (members > 0) * members**power
                moments[at] += each.sum() - by_class(each[cluster])
        spread = intervals.cluster_moments(np.moveaxis(moments, -1, 0))
        hits, size = moments[:2, 2]
        found[rate] = intervals.effective_size(divide(hits, size), size, *spread)
    return found


def _pairs(counts: Totals, true: Ints, given: Ints, n: Ints) -> pd.DataFrame:
    """Cells of the matrix with their shares of its rows and columns; -1 is no answer."""
    _, items, answers, _ = counts.sums
    answers = np.append(answers, items.sum() - answers.sum())
    return pd.DataFrame(
        {
            "truth": counts.classes.array.take(true),
            "prediction": counts.classes.array.take(given, allow_fill=True),
            "n": n,
            "share_of_true": divide(n, items[true]),
            "share_of_predicted": divide(n, answers[given]),
        }
    )


def confusions(calls: Table, *, by: By = None) -> pd.DataFrame:
    """What is mistaken for what? The wrong pairs that occur, commonest first.

    `truth`, `prediction`, `n`, `share_of_true`, `share_of_predicted`.

    >>> from confcal.tasks.classification import score
    >>> run = pd.DataFrame({"truth": ["owl", "owl", "elk"], "prediction": ["owl"] * 3})
    >>> confusions(score(run))
      truth prediction  n  share_of_true  share_of_predicted
    0   elk        owl  1            1.0            0.333333
    """

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        cells = condense(part)
        counts, n = totals(cells), cells["count"].to_numpy()
        wrong = np.flatnonzero((counts.true != counts.given) & (counts.given >= 0))
        wrong = wrong[np.argsort(-n[wrong], kind="stable")]
        return _pairs(counts, counts.true[wrong], counts.given[wrong], n[wrong])

    return per_group(columns.as_frame(calls), by, rows)


def most_confused(true: Ints, given: Ints, n: Any, classes: Ints, most: int) -> Ints:
    """At most `most` of `classes`, in order: those in the largest wrong cells, then the first."""
    wrong = np.flatnonzero((true != given) & (given >= 0) & (n > 0))
    wrong = wrong[np.argsort(-n[wrong], kind="stable")]
    ranked = np.append(np.column_stack([true[wrong], given[wrong]]), classes)
    return np.sort(pd.unique(ranked)[:most])


def confusion(
    calls: Table, *, normalize: str | None = None, top: int | None = None, by: By = None
) -> pd.DataFrame:
    """Which classes get which answers? The confusion matrix, a row per cell.

    `truth`, `prediction` (null for no answer), `n`, `share_of_true`, `share_of_predicted`, and
    `value`, which is the one of those three that `normalize` (None, "true" or "predicted") names.
    `top` keeps only that many classes, those most confused; shares are still of the whole run.

    >>> from confcal.tasks.classification import score
    >>> run = pd.DataFrame({"truth": ["owl", "elk"], "prediction": ["owl", "owl"]})
    >>> confusion(score(run), normalize="predicted")[["truth", "prediction", "n", "value"]]
      truth prediction  n  value
    0   elk        elk  0    NaN
    1   elk        owl  1    0.5
    2   owl        elk  0    NaN
    3   owl        owl  1    0.5
    """
    if normalize not in tuple(_FORMS):
        raise InputError(f"normalize is None, 'true' or 'predicted', not {quoted(normalize)}")
    if top is not None and top < 1:
        raise InputError(f"top is a number of classes from 1 up, not {top}")

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        cells = condense(part)
        counts, n = totals(cells), cells["count"].to_numpy()
        shown: Ints = np.flatnonzero(counts.sums[3])
        if top is not None:
            shown = most_confused(counts.true, counts.given, n, shown, top)
        if len(shown) > MOST_MATRIX_CLASSES:
            raise InputError(
                f"{len(shown):,} classes pass the full matrix's limit of {MOST_MATRIX_CLASSES:,}; "
                "give top=, or list the wrong pairs with cc.classification.confusions"
            )
        answers = np.append(shown, -1) if (counts.counted & (counts.given < 0)).any() else shown
        row = pd.Index(shown).get_indexer(pd.Index(counts.true))
        column = pd.Index(answers).get_indexer(pd.Index(counts.given))
        inside = (row >= 0) & (column >= 0)
        matrix = np.zeros((len(shown), len(answers)), dtype=np.int64)
        matrix[row[inside], column[inside]] = n[inside]
        true, given = np.repeat(shown, len(answers)), np.tile(answers, len(shown))
        table = _pairs(counts, true, given, matrix.ravel())
        return table.assign(value=table[_FORMS[normalize]])

    return per_group(columns.as_frame(calls), by, rows)


def weakest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `per_class` most surely poor, by F1's upper bound, listed from lowest F1."""
    chosen = table.sort_values(["f1_high", "f1"], kind="stable").head(SHOWN_CLASSES)
    return chosen.sort_values("f1", kind="stable", ignore_index=True)
