"""Tempo in beats per minute: right within a share of the truth, with octave errors told apart."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Floats
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, ratio, share, spurious_rate
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id
from confcal.core.labels import COUNT, PREDICTION, SPURIOUS_RATE, TRUTH, Column, Metric, Words
from confcal.core.text import Finding, percent
from confcal.tasks.section import Section
from confcal.tasks.shared.accepting import Accept, Near, NearMisses, memory
from confcal.tasks.shared.tables import (
    RELATION_COLUMNS,
    cloud,
    items,
    relation_codes,
    relation_shares,
    shown_shares,
)
from confcal.tasks.shared.truths import NONE_WORDS, standing
from confcal.tasks.task import Held, Scored, Task, share_right

__all__ = ["TASK", "against_truth", "estimates", "metrics", "relations", "score"]

FACTORS = {"same": 1.0, "double": 2.0, "half": 1 / 2, "triple": 3.0, "third": 1 / 3}
RELATIONS = (*FACTORS, "other", "missed")
NEAR = NearMisses(
    RELATIONS,
    {
        "double": Near("double", ("double",)),
        "half": Near("half", ("half",)),
        "triple": Near("triple", ("triple",)),
        "third": Near("a third of", ("third",)),
    },
    " the true tempo",
)
_OTHER, _MISSED = len(FACTORS), len(FACTORS) + 1
_RELATION = pd.CategoricalDtype([*RELATIONS])
# Without this, 64.48 against 62 would fail through rounding.
_SLACK = 1e-9
_octaves = partial(Metric, rests_on="values")
METRICS = {
    "accuracy": Metric(
        "Accuracy",
        "percent",
        "higher",
        "How often a true tempo gets a right answer. This is Acc1, unless multiples are accepted.",
        average="share",
    ),
    "accuracy_strict": Metric(
        "Strict accuracy (Acc1)",
        "percent",
        "higher",
        "How often a true tempo is met within tolerance.",
        average="share",
    ),
    "accuracy2": Metric(
        "Accuracy 2 (Acc2)",
        "percent",
        "higher",
        "How often it is met, forgiving double, half, triple and a third of the tempo.",
        average="share",
    ),
    "oe1": _octaves(
        "Octave error (OE1)", "number", None, "Mean doublings off the tempo; above 0 is too fast."
    ),
    "oe2": _octaves("Octave error 2 (OE2)", "number", None, "OE1 from the nearest forgiven tempo."),
    "aoe1": _octaves(
        "Absolute OE1", "number", "lower", "Mean doublings off the tempo, either way."
    ),
    "aoe2": _octaves(
        "Absolute OE2", "number", "lower", "Mean doublings off the nearest forgiven tempo."
    ),
    "spurious_rate": SPURIOUS_RATE,
}
TOLERANCE = 0.04


def _tempos(column: pd.Series) -> Floats:
    """Beats per minute, with 0 where a cell says there is no tempo and NaN for a blank."""
    if column.dtype.kind in "iuf":
        return columns.numbers(column)
    cells = pd.Series(columns.texts(column), dtype="str", index=column.index, name=column.name)
    return columns.numbers(cells.mask(cells.str.strip().str.lower().isin(NONE_WORDS), "0"))


def score(
    frame: Table,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    tolerance: float = TOLERANCE,
    accept: Accept = (),
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Did each track get its tempo? Calls with their `relation` and octave errors `oe1`, `oe2`.

    `tolerance` is a share of the truth. A truth of 0 or `none` means the track has no tempo;
    `blank_truth` says whether a blank means that too ("none") or that nobody knows ("unknown").
    `accept` names multiples that count as right too: "double", "half", "triple" or "third".

    >>> run = pd.DataFrame({"truth": [120, 90, 0], "prediction": [120, 180, 95]})
    >>> score(run)[["outcome", "relation", "oe1", "oe2"]]
        outcome relation  oe1  oe2
    0   correct     same  0.0  0.0
    1     wrong   double  1.0  0.0
    2  spurious      NaN  NaN  NaN
    """
    if not 0 <= tolerance < 1:
        raise InputError(
            f"--tolerance {tolerance:g} is not a share of the true tempo below 1; 4% is 0.04"
        )
    kinds = NEAR.chosen(accept)
    cells = [truth, prediction, confidence or "confidence"]
    frame = settled(frame, missing, na_is_label, others=cells, flags=[has_truth or "has_truth"])
    truths, answers = columns.find(frame, truth), columns.find(frame, prediction)
    true, given = _tempos(truths), _tempos(answers)
    timed, timeless = standing(
        frame,
        truths,
        blank=np.isnan(true),
        none=true == 0,
        has_truth=has_truth,
        blank_truth=blank_truth,
    )
    if (negative := timed & (true < 0)).any():
        columns.reject(truths, negative, "is not a tempo; write 0 or none where there is no tempo")
    answered = given > 0
    true, given = np.where(timed, true, np.nan), np.where(answered, given, np.nan)
    with np.errstate(over="ignore"):
        speed = given / true
    oe1 = np.log2(given) - np.log2(true)
    relation = np.where(answered, np.int8(_OTHER), np.int8(_MISSED))
    # Where a wide tolerance lets windows overlap, a right relation wins, and then the plainest.
    for name in reversed(dict.fromkeys(["same", *kinds, *FACTORS])):
        within = np.abs(speed - FACTORS[name]) <= (tolerance + _SLACK) * FACTORS[name]
        relation[within] = RELATIONS.index(name)
    relation[~timed] = -1
    octaves = np.log2(sorted(FACTORS.values()))
    nearest = np.searchsorted((octaves[1:] + octaves[:-1]) / 2, oe1)
    true[timeless] = 0
    right = NEAR.right(relation, kinds)
    own = {
        "truth": true,
        "prediction": given,
        "outcome": judge(right, answered=answered, has_truth=timed, known=timed | timeless),
        "relation": pd.Categorical.from_codes(relation, dtype=_RELATION, validate=False),
        "oe1": oe1,
        "oe2": oe1 - octaves.take(nearest),
    }
    read = {"truth": truths, "prediction": answers}
    return assemble(
        frame,
        own,
        task="tempo",
        id=id,
        confidence=confidence,
        count=count,
        read=read,
        settings=memory(kinds),
    )


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Accuracies over the tracks with a tempo, and octave errors over those answered."""
    codes = relation_codes(calls, RELATIONS)
    found = {**NEAR.accuracies(calls), "accuracy2": share(calls, codes < _OTHER, codes >= 0)}
    for name in ("oe1", "oe2"):
        errors = calls[name].to_numpy(dtype=float)
        both = ~np.isnan(errors)
        # A "real" interval is cut at `top`, and an octave error can pass 1.
        found[name] = replace(ratio(calls, errors, scale="real", counted=both), top=np.inf)
        found[f"a{name}"] = ratio(calls, np.abs(errors), scale="positive", counted=both)
    found["spurious_rate"] = spurious_rate(calls)
    return {name: found[name] for name in METRICS if name in found}


def relations(calls: Table, *, by: By = None, cluster: str | None = None) -> pd.DataFrame:
    """When the tempo is wrong, how is it wrong? `relation`, `n`, `share`, `ci_low`, `ci_high`.

    >>> run = pd.DataFrame({"truth": [120, 90], "prediction": [60, 135]})
    >>> relations(score(run)).query("n > 0")[["relation", "n", "share"]]
      relation  n  share
    2     half  1    0.5
    5    other  1    0.5
    """
    calls = columns.as_frame(calls)
    return NEAR.marked(relation_shares(calls, RELATIONS, by, cluster), calls)


def against_truth(calls: Table, *, by: By = None) -> pd.DataFrame:
    """At which tempos do the errors fall? Up to 600 points: `truth`, `prediction`, `n`, `relation`.

    Neighbouring tracks of one relation share a point, at their mean.

    >>> against_truth(score(pd.DataFrame({"truth": [90, 90], "prediction": [180, 180]})))
       truth  prediction  n relation
    0   90.0       180.0  2   double
    """

    def points(part: pd.DataFrame) -> pd.DataFrame:
        coded = part.assign(relation=relation_codes(part, RELATIONS))
        rows = part["oe1"].notna().to_numpy()
        true, given, kinds, sizes = items(coded, rows, "truth", "prediction", "relation")
        table = cloud(true, given, sizes, kinds, np.log)
        return table.assign(relation=_RELATION.categories.take(table.pop("kind").to_numpy()))

    calls = columns.as_frame(calls)
    return NEAR.marked(per_group(calls, by, points), calls)


WORDS = Words("track", "tempo", spurious="spurious tempo", empty="with no tempo")

SECTIONS = (
    Section(
        "How do the answers relate to the true tempos?",
        "tempo_relations",
        "Double, half, triple and a third are near misses: the pulse is found but counted at "
        "another level. Lines are 95% intervals.",
        chart="tempo_relations",
        columns=RELATION_COLUMNS,
    ),
    Section(
        "At which tempos do the errors fall?",
        "tempo_against_truth",
        "The ×1 line is the true tempo, and the other lines are its multiples. A "
        "larger dot is several neighbouring answers.",
        chart="tempo_against_truth",
        columns={
            "truth": TRUTH,
            "prediction": PREDICTION,
            "n": COUNT,
            "relation": Column("Relation"),
        },
        shows_items=True,
    ),
)


def review(held: Held) -> Scored:
    """The calls, their relations, and the tempos against the truth."""
    calls, cluster = held.calls, held.cluster
    tables = {
        "tempo_relations": NEAR.marked(shown_shares(calls, RELATIONS, cluster), calls),
        "tempo_against_truth": against_truth(calls),
    }
    return Scored(calls, WORDS, tables, NEAR.pointers(calls, held.sample))


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many tempos are right, and how many more are a simple multiple."""
    exact, forgiving = metrics["accuracy"], metrics["accuracy2"]
    more = (
        f"Another {percent(forgiving.value - exact.value)} get double, half, triple or a third "
        f"of it; forgiving those makes {percent(forgiving.value)}."
        if forgiving.value > exact.value
        else ""
    )
    return share_right(exact, scored.words, NEAR.strictly(metrics, scored.calls) or more)


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right."""
    within = f"it is within {100 * options.get('tolerance', TOLERANCE):g}% of the truth"
    kinds = NEAR.remembered(scored.calls)
    return f"{within}, or of {NEAR.phrase(kinds)}" if kinds else within


TASK = Task(
    "tempo",
    score,
    METRICS,
    annotation="tempo",
    estimator=estimates,
    review=review,
    kept=("truth", "prediction", "relation", "oe1", "oe2"),
    finding=describe,
    rule=rule,
    words=WORDS,
    sections=SECTIONS,
)
metrics, examine = TASK.measure, TASK.examine
