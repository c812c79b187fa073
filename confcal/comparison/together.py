"""Load the runs of a comparison alike, so that all are clustered by the same column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from confcal.analysis.loading import MOST_ROWS, Draft
from confcal.analysis.run import Run
from confcal.analysis.settings import RunSettings
from confcal.comparison import pairing
from confcal.core import columns
from confcal.core.calls import kept_as
from confcal.core.errors import InputError, quoted


def load_together(settings: Sequence[RunSettings], *, most_rows: int = MOST_ROWS) -> list[Run]:
    """Runs to compare, oldest first. Those that name no cluster take the newest named or found."""
    independent = any(each.independent for each in settings)
    named = next((each.cluster for each in reversed(settings) if each.cluster), None)
    drafts = [Draft(each, {}, most_rows, not (independent or named), named) for each in settings]
    if not drafts:
        return []
    # The newest cluster leads, and failing that the newest suggestion.
    leader = max(reversed(drafts), key=lambda each: (bool(each.cluster), bool(each.grouping)))
    name = leader.cluster
    for draft in drafts:
        if name and not (draft.settings.cluster or draft.settings.independent or draft.has(name)):
            draft.frames = [draft.frames[0].assign(**{name: _borrowed(draft, leader, name)})]
    return [draft.finished(name, leader.note) for draft in drafts]


def _borrowed(draft: Draft, leader: Draft, name: str) -> pd.Categorical:
    """The group that each item has in the other run."""
    own, other = draft.scored.calls, leader.scored.calls
    whole = not (draft.scanned or leader.scanned or draft.task.takes_reference)
    if not whole or (pairs := pairing.pair(own, other)).why_not:
        raise InputError(
            f"has no column {quoted(name)}, which groups the other run's items; "
            "add it, or give --independent",
            file=draft.settings.run,
        )
    places = np.full(len(own), -1)
    places[pairs.old] = pairs.new
    return columns.labels(other[kept_as(other, name)]).take(places, allow_fill=True)
