"""The runs of a comparison together: clustered by one column, named apart, and stacked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from confcal.analysis.draft import MOST_ROWS, Draft
from confcal.analysis.loading import Given
from confcal.analysis.run import Run
from confcal.analysis.settings import RunSettings
from confcal.comparison import pairing
from confcal.core import columns
from confcal.core.calls import kept_as
from confcal.core.errors import InputError, quoted


def load_together(given: Sequence[Given], *, most_rows: int = MOST_ROWS) -> list[Run]:
    """Runs to compare, oldest first. Those that name no cluster take the newest named or found."""
    return clustered_alike(given, [drafted(each, given, most_rows) for each in given])


def drafted(one: Given, among: Sequence[Given], most_rows: int) -> Draft:
    """One of the runs, read and scored."""
    named = [each.settings.cluster for each in among if each.settings.cluster]
    draft = one.loaded and one.loaded.draft
    if draft and not (draft.scanned and draft.rows <= most_rows):
        return draft
    return Draft(
        one.settings, one.tables, most_rows=most_rows, search=_searching(among), also=named
    )


def _searching(given: Sequence[Given]) -> bool:
    return not any(each.settings.cluster or each.settings.independent for each in given)


def clustered_alike(given: Sequence[Given], drafts: Sequence[Draft]) -> list[Run]:
    """The runs of these drafts."""
    search = _searching(given)
    # The newest cluster leads, and failing that the newest suggestion.
    leaders = [each for each in reversed(drafts) if search or each.settings.cluster]
    leader = max(leaders, key=lambda each: (bool(each.cluster), bool(each.grouping)), default=None)
    name, note = (leader.cluster, leader.note) if leader else (None, None)
    runs = []
    for (settings, _, run), draft in zip(given, drafts, strict=True):
        if run is None or run.draft is not draft or draft.cluster != name:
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


def told_apart(settings: Sequence[RunSettings]) -> list[str] | None:
    """The first thing that tells these runs apart: their files' names, or else their folders'."""
    titles = [replace(each, name=None).title for each in settings]
    paths = [Path(each.run).resolve() for each in settings]
    folders = [each.parent.name for each in paths]
    both = [f"{folder}/{title}" for folder, title in zip(folders, titles, strict=True)]
    tried = (titles, folders, both, [each.name for each in paths])
    return next((names for names in tried if len(set(names)) == len(names)), None)


def stacked(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """The runs' tables as one, with each run's name in a first column."""
    named = [table.assign(**{key: name}) for name, table in tables.items()]
    whole = pd.concat([each for each in named if len(each)] or named, ignore_index=True)
    return whole[[key, *whole.columns.drop(key)]]
