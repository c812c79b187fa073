"""Musical key: right means the same tonic and mode, and near misses earn MIREX's part credit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import quoted
from confcal.core.estimates import Estimate, ratio, spurious_rate
from confcal.core.grouping import By
from confcal.core.ids import Id
from confcal.core.labels import SPURIOUS_RATE, Metric, Words
from confcal.core.memory import recall
from confcal.core.text import Finding, percent
from confcal.tasks.key.names import BLANK, KEYLESS, MAJOR, MINOR, NAMES, keys
from confcal.tasks.section import Section
from confcal.tasks.shared.accepting import Accept, Near, NearMisses, memory
from confcal.tasks.shared.tables import (
    RELATION_COLUMNS,
    relation_codes,
    relation_shares,
    shown_shares,
)
from confcal.tasks.shared.truths import standing
from confcal.tasks.task import Held, Scored, Task, share_right

__all__ = ["TASK", "estimates", "metrics", "relations", "score"]

RELATIONS = ("same", "fifth_above", "fifth_below", "relative", "parallel", "other", "missed")
NEAR = NearMisses(
    RELATIONS,
    {
        "fifth": Near("a fifth above or below", ("fifth_above", "fifth_below")),
        "relative": Near("the relative key", ("relative",)),
        "parallel": Near("the parallel key", ("parallel",)),
    },
)
CREDITS = {
    "weighted_score": (1.0, 0.5, 0.0, 0.3, 0.2, 0.0, 0.0),
    "mirex_score": (1.0, 0.5, 0.5, 0.3, 0.2, 0.0, 0.0),
}
METRICS = {
    "accuracy": Metric(
        "Accuracy",
        "percent",
        "higher",
        "How often a true key gets a right answer.",
        average="share",
    ),
    "accuracy_strict": Metric(
        "Strict accuracy", "percent", "higher", "How often it is named exactly.", average="share"
    ),
    "weighted_score": Metric(
        "Weighted score",
        "number",
        "higher",
        "Mean credit as in mir_eval: same key 1, a fifth above 0.5, relative 0.3, parallel 0.2.",
        average="mean",
        top=1,
    ),
    "mirex_score": Metric(
        "MIREX score",
        "number",
        "higher",
        "The weighted score, with 0.5 for a fifth below too.",
        average="mean",
        top=1,
    ),
    "spurious_rate": SPURIOUS_RATE,
}
_KEY, _RELATION = pd.CategoricalDtype([*NAMES]), pd.CategoricalDtype([*RELATIONS])


def _relate() -> np.ndarray:
    """The relation of every answer (columns, the last being no answer) to every key (rows)."""
    mode, pitch = np.divmod(np.arange(len(NAMES)), 12)
    true_mode, step = mode[:, None], (pitch - pitch[:, None]) % 12
    tonal = (mode <= MINOR) & (true_mode <= MINOR)
    alike = mode == true_mode
    tests = [
        alike & (step == 0),
        tonal & alike & (step == 7),
        tonal & alike & (step == 5),
        tonal & ~alike & (step == np.where(true_mode == MAJOR, 9, 3)),
        tonal & ~alike & (step == 0),
    ]
    table = np.select(tests, range(len(tests)), RELATIONS.index("other")).astype(np.int8)
    table[:, KEYLESS] = RELATIONS.index("missed")
    return table


_RELATED = _relate()


def score(
    frame: Table,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    has_truth: str | None = None,
    id: Id = None,
    count: str | None = None,
    accept: Accept = (),
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Did each track get its key? Calls with both keys in one spelling, and their `relation`.

    `blank_truth` says whether a blank truth means the track has no key ("none") or that nobody
    knows ("unknown"), and is needed only where there is one. Bare tonics in `key` take their mode
    from a column `scale` or `mode`. `accept` names relations that count as right too: "fifth"
    (either way), "relative" or "parallel".

    >>> run = pd.DataFrame({"truth": ["Am", "D", "none"], "prediction": ["8A", "A:maj", "bb"]})
    >>> score(run)[["truth", "prediction", "outcome", "relation"]]
         truth prediction   outcome     relation
    0  A minor    A minor   correct         same
    1  D major    A major     wrong  fifth_above
    2     none   Bb minor  spurious          NaN
    """
    kinds = NEAR.chosen(accept)
    cells = [truth, prediction, confidence or "confidence"]
    frame = settled(frame, missing, na_is_label, others=cells, flags=[has_truth or "has_truth"])
    truths, answers = columns.find(frame, truth), columns.find(frame, prediction)
    (true, true_modes), (given, modes) = (keys(frame, x) for x in (truths, answers))
    keyed, keyless = standing(
        frame,
        truths,
        blank=true == BLANK,
        none=true == KEYLESS,
        has_truth=has_truth,
        blank_truth=blank_truth,
    )
    true[~keyed], true[keyless], given[given == KEYLESS] = BLANK, KEYLESS, BLANK
    relation = np.where(keyed, _RELATED[true, given], np.int8(-1))
    own = {
        "truth": pd.Categorical.from_codes(true, dtype=_KEY, validate=False),
        "prediction": pd.Categorical.from_codes(given, dtype=_KEY, validate=False),
        "outcome": judge(
            NEAR.right(relation, kinds),
            answered=given != BLANK,
            has_truth=keyed,
            known=keyed | keyless,
        ),
        "relation": pd.Categorical.from_codes(relation, dtype=_RELATION, validate=False),
    }
    read = {"truth": truths, "prediction": answers}
    settings = {"truth_modes": true_modes, "prediction_modes": modes, **memory(kinds)}
    return assemble(
        frame,
        own,
        task="key",
        id=id,
        confidence=confidence,
        count=count,
        read=read,
        settings=settings,
    )


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Accuracy and mean credit over the tracks with a key; the spurious rate over the rest."""
    codes = relation_codes(calls, RELATIONS)
    means = {
        name: ratio(calls, np.take(credit, codes), scale="bounded", counted=codes >= 0)
        for name, credit in CREDITS.items()
    }
    return {**NEAR.accuracies(calls), **means, "spurious_rate": spurious_rate(calls)}


def relations(calls: Table, *, by: By = None, cluster: str | None = None) -> pd.DataFrame:
    """When the key is wrong, how is it wrong? `relation`, `n`, `share`, `ci_low`, `ci_high`.

    >>> run = pd.DataFrame({"truth": ["D", "D"], "prediction": ["D", "Bm"]})
    >>> relations(score(run)).query("n > 0")[["relation", "n", "share"]]
       relation  n  share
    0      same  1    0.5
    3  relative  1    0.5
    """
    calls = columns.as_frame(calls)
    return NEAR.marked(relation_shares(calls, RELATIONS, by, cluster), calls)


WORDS = Words("track", "key", spurious="spurious key", empty="with no key")

SECTIONS = (
    Section(
        "How do the answers relate to the true keys?",
        "key_relations",
        "Fifths and the relative and parallel keys are near misses. For C major, a fifth above is "
        "G major, a fifth below is F major, the relative key is A minor and the parallel key is "
        "C minor. Lines are 95% intervals.",
        chart="key_relations",
        columns=RELATION_COLUMNS,
    ),
)


def review(held: Held) -> Scored:
    """The calls and their relations."""
    calls, cluster = held.calls, held.cluster
    notes = tuple(
        Finding("note", "modes", f"The tonics in {tonics} take their mode from {quoted(modes)}.")
        for side in ("truth", "prediction")
        for tonics in [quoted(held.options.get(side, side))]
        if (modes := recall(calls, f"{side}_modes"))
    )
    tables = {"key_relations": NEAR.marked(shown_shares(calls, RELATIONS, cluster), calls)}
    return Scored(calls, WORDS, tables, notes + NEAR.pointers(calls, held.sample))


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many keys are right, and how many of the wrong ones are near."""
    n = scored.tables["key_relations"]["n"].to_numpy()
    near, wrong = n[1:5].sum(), n[1:6].sum()
    more = (
        f"Of the wrong keys, {percent(near / wrong)} are near misses: "
        "a fifth away, or the relative or parallel major or minor."
        if near
        else ""
    )
    more = NEAR.strictly(metrics, scored.calls) or more
    return share_right(metrics["accuracy"], scored.words, more)


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right, if that is more than the true key."""
    kinds = NEAR.remembered(scored.calls)
    return f"it is the true key, or {NEAR.phrase(kinds)}" if kinds else None


TASK = Task(
    "key",
    score,
    METRICS,
    title="musical key",
    annotation="key",
    estimator=estimates,
    review=review,
    kept=("relation",),
    finding=describe,
    rule=rule,
    words=WORDS,
    sections=SECTIONS,
    categories={"mode": lambda name: name.split()[-1], "key": str},
)
metrics, examine = TASK.measure, TASK.examine
