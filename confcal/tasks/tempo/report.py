"""What a report shows and says of a tempo estimator."""

from collections.abc import Mapping
from typing import Any

from confcal.core.columns import Table
from confcal.core.labels import COUNT, PREDICTION, TRUTH, Column, Words
from confcal.core.text import Finding, percent
from confcal.tasks.section import Section
from confcal.tasks.shared.relations import RELATION_COLUMNS, shown_shares
from confcal.tasks.task import Scored, share_right
from confcal.tasks.tempo.scoring import RELATIONS, TOLERANCE, against_truth, score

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
        "Right answers lie on the ×1 line; the other lines are multiples of the true tempo. A "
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


def examine(frame: Table, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, their relations, and the tempos against the truth."""
    calls = score(frame, **options)
    tables = {
        "tempo_relations": shown_shares(calls, RELATIONS, cluster),
        "tempo_against_truth": against_truth(calls),
    }
    return Scored(calls, WORDS, tables)


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many tempos are right, and how many more are a simple multiple."""
    exact, forgiving = metrics["accuracy"], metrics["accuracy2"]
    more = (
        f"Another {percent(forgiving.value - exact.value)} get double, half, triple or a third "
        f"of it; forgiving those makes {percent(forgiving.value)}."
        if forgiving.value > exact.value
        else ""
    )
    return share_right(exact, scored.words, more)


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right."""
    return f"it is within {100 * options.get('tolerance', TOLERANCE):g}% of the truth"
