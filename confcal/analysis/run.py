"""A run that has been read, scored and tallied, and the columns that slice and cluster it."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from confcal.analysis.settings import RunSettings
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Sliced
from confcal.core import columns, grouping
from confcal.core.calls import kept_as, usual_cluster, weights
from confcal.core.errors import InputError
from confcal.core.text import Finding, counted
from confcal.tasks.task import Scored, Task

MOST_SLICES = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """A scored run. Its `tally` knows the clusters and the direction, and suits any analysis."""

    settings: RunSettings
    task: Task
    scored: Scored
    tally: Tally
    sliced: Sliced | None
    mistakes: pd.DataFrame
    by: list[str]
    cluster: str | None
    # A scanned run keeps only counts: `scored.calls` is grouped, and so are the slices' outcomes.
    scanned: bool = False
    slice_outcomes: pd.DataFrame | None = None
    # What to say of a grouping that nobody named.
    grouping: Finding | None = None
    # The names that stand in the settings for tables, and are no paths.
    in_memory: tuple[str, ...] = ()

    @property
    def calls(self) -> pd.DataFrame:
        """A row for each item. A run too long for memory has a `count` of like items a row."""
        return self.scored.calls

    def __repr__(self) -> str:
        words, sizes = self.scored.words, weights(self.calls)
        items = counted(len(self.calls) if sizes is None else int(sizes.sum()), words.item)
        facts = [items, f"{counted(self.tally.n, words.answer)} with a confidence"]
        facts += [f"clustered by {self.cluster!r}"] if self.cluster else []
        return f"<Run {self.settings.title!r}: {', '.join(facts)}; see .calls, .tally, .settings>"


def keys(settings: RunSettings, calls: pd.DataFrame) -> tuple[list[str], str | None]:
    """The calls' columns for `by` and `cluster`."""
    cluster = kept_as(calls, settings.cluster) if settings.cluster else usual_cluster(calls)
    by = list(dict.fromkeys(kept_as(calls, name) for name in settings.by))
    return by, None if settings.independent else cluster


def labelled(calls: pd.DataFrame, names: Iterable[str | None]) -> pd.DataFrame:
    """The calls with these columns read as labels."""
    tidied = {name: grouping.tidy(columns.find(calls, name)) for name in names if name}
    return calls.assign(**tidied)


def check_slices(n: int) -> None:
    """Refuse a `by` column that is really an id or a measurement."""
    if n > MOST_SLICES:
        raise InputError(
            f"--by makes more than the limit of {MOST_SLICES:,} slices; "
            "slice by a column with fewer values"
        )
