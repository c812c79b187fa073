"""Load the runs of a comparison alike, so that all are clustered by the same column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from confcal.analysis.draft import MOST_ROWS, Draft
from confcal.analysis.loading import Given
from confcal.analysis.run import Run
from confcal.comparison import pairing
from confcal.core import columns
from confcal.core.calls import kept_as
from confcal.core.errors import InputError, quoted


def load_together(given: Sequence[Given], *, most_rows: int = MOST_ROWS) -> list[Run]:
    """Runs to compare, oldest first. Those that name no cluster take the newest named or found."""
    named = [each.settings.cluster for each in given if each.settings.cluster]
    search = not (named or any(each.settings.independent for each in given))
    drafts = [
        (loaded and loaded.draft)
        or Draft(settings, tables, most_rows=most_rows, search=search, also=named)
        for settings, tables, loaded in given
    ]
    # The newest cluster leads, and failing that the newest suggestion.
    leaders = [each for each in reversed(drafts) if search or each.settings.cluster]
    leader = max(leaders, key=lambda each: (bool(each.cluster), bool(each.grouping)), default=None)
    name, note = (leader.cluster, leader.note) if leader else (None, None)
    runs = []
    for (settings, _, run), draft in zip(given, drafts, strict=True):
        if run is None or draft.cluster != name:
            run = draft.finished(name, note, _borrowed(draft, leader) if leader else None)
        runs.append(replace(run, settings=settings, grouping=note))
    return runs


def _borrowed(draft: Draft, leader: Draft) -> pd.Categorical | None:
    """The group that each item has in the leading run, if this one needs them and lacks them."""
    name, settings = leader.cluster, draft.settings
    if not name or settings.cluster or settings.independent:
        return None
    if any(columns.places(frame, name) for frame in draft.frames):
        return None
    own, other = draft.scored.calls, leader.scored.calls
    whole = not (draft.scanned or leader.scanned or draft.task.takes_reference)
    if not whole or (pairs := pairing.pair(own, other)).why_not:
        raise InputError(
            f"has no column {quoted(name)}, which groups the other run's items; "
            "add it, or give --independent",
            file=settings.run,
        )
    places = np.full(len(own), -1)
    places[pairs.old] = pairs.new
    return columns.labels(other[kept_as(other, name)]).take(places, allow_fill=True)
