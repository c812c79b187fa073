"""Each track's key against the truth, and the metrics of those calls."""

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.estimates import Estimate, accuracy, ratio, spurious_rate
from confcal.core.grouping import By
from confcal.core.ids import Id
from confcal.core.labels import SPURIOUS_RATE, Metric
from confcal.tasks.key import modes as key_modes
from confcal.tasks.key.names import BLANK, KEYLESS, MAJOR, MINOR, NAMES
from confcal.tasks.shared.relations import relation_codes, relation_shares
from confcal.tasks.shared.truths import standing

RELATIONS = ("same", "fifth_above", "fifth_below", "relative", "parallel", "other", "missed")
CREDITS = {
    "weighted_score": (1.0, 0.5, 0.0, 0.3, 0.2, 0.0, 0.0),
    "mirex_score": (1.0, 0.5, 0.5, 0.3, 0.2, 0.0, 0.0),
}
METRICS = {
    "accuracy": Metric(
        "Accuracy", "percent", "higher", "How often a true key is named exactly.", average="share"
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
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """Did each track get its key? Calls with both keys in one spelling, and their `relation`.

    `blank_truth` says whether a blank truth means the track has no key ("none") or that nobody
    knows ("unknown"), and is needed only where there is one. Bare tonics in `key` take their mode
    from a column `scale` or `mode`.

    >>> run = pd.DataFrame({"truth": ["Am", "D", "none"], "prediction": ["8A", "A:maj", "bb"]})
    >>> score(run)[["truth", "prediction", "outcome", "relation"]]
         truth prediction   outcome     relation
    0  A minor    A minor   correct         same
    1  D major    A major     wrong  fifth_above
    2     none   Bb minor  spurious          NaN
    """
    cells = [truth, prediction, confidence or "confidence"]
    frame = settled(frame, missing, na_is_label, others=cells, flags=[has_truth or "has_truth"])
    truths, answers = columns.find(frame, truth), columns.find(frame, prediction)
    (true, true_modes), (given, modes) = (key_modes.keys(frame, x) for x in (truths, answers))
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
            true == given, answered=given != BLANK, has_truth=keyed, known=keyed | keyless
        ),
        "relation": pd.Categorical.from_codes(relation, dtype=_RELATION, validate=False),
    }
    read = {"truth": truths, "prediction": answers}
    settings = {"truth_modes": true_modes, "prediction_modes": modes}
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
    return {"accuracy": accuracy(calls), **means, "spurious_rate": spurious_rate(calls)}


def relations(calls: Table, *, by: By = None, cluster: str | None = None) -> pd.DataFrame:
    """When the key is wrong, how is it wrong? `relation`, `n`, `share`, `ci_low`, `ci_high`.

    >>> run = pd.DataFrame({"truth": ["D", "D"], "prediction": ["D", "Bm"]})
    >>> relations(score(run)).query("n > 0")[["relation", "n", "share"]]
       relation  n  share
    0      same  1    0.5
    3  relative  1    0.5
    """
    return relation_shares(calls, RELATIONS, by, cluster)
