"""What a report shows and says of a key detector."""

from collections.abc import Mapping
from typing import Any

from confcal.core.columns import Table
from confcal.core.errors import quoted
from confcal.core.labels import Words
from confcal.core.memory import recall
from confcal.core.text import Finding, percent
from confcal.tasks.key.scoring import RELATIONS, score
from confcal.tasks.section import Section
from confcal.tasks.shared.relations import RELATION_COLUMNS, shown_shares
from confcal.tasks.task import Scored, share_right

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


def examine(frame: Table, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls and their relations."""
    calls = score(frame, **options)
    notes = tuple(
        Finding("note", "modes", f"The tonics in {tonics} take their mode from {quoted(modes)}.")
        for side in ("truth", "prediction")
        for tonics in [quoted(options.get(side, side))]
        if (modes := recall(calls, f"{side}_modes"))
    )
    return Scored(calls, WORDS, {"key_relations": shown_shares(calls, RELATIONS, cluster)}, notes)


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
    return share_right(metrics["accuracy"], scored.words, more)
