"""A run that is read and scored, but not yet clustered: a comparison has a say in that."""

import logging
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal import formats
from confcal.analysis import clusters, spill
from confcal.analysis.counts import Counts
from confcal.analysis.gates.reading import reading_of
from confcal.analysis.inputs import Inputs, Tables
from confcal.analysis.run import Run, keys
from confcal.analysis.scanning import scan
from confcal.analysis.settings import RunSettings
from confcal.core import columns
from confcal.core.calls import MISSED
from confcal.core.ids import id_names
from confcal.core.memory import remember
from confcal.core.text import Finding
from confcal.tasks.task import Scored, UnscannableError

log = logging.getLogger("confcal")
# A run with more rows than this is scanned in batches.
MOST_ROWS = 2_000_000
# As `most_rows`, for work that needs every row.
WHOLE = 2**63
# Measurements and blobs are not worth reading to see if they are a grouping.
_NO_LABELS = (pa.types.is_floating, pa.types.is_binary, pa.types.is_large_binary)


class Draft:
    """A run scored as its settings say, and the grouping that it shows.

    `also` names columns that must be read, and `search=False` spares the search for a grouping.
    """

    def __init__(
        self,
        settings: RunSettings,
        tables: Tables,
        *,
        most_rows: int = MOST_ROWS,
        search: bool = True,
        also: Sequence[str] = (),
    ) -> None:
        self.settings, self.inputs = settings, Inputs(settings, tables)
        self.task, self.options = self.inputs.task, self.inputs.options
        search = search and not (settings.independent or settings.cluster)
        # A slice, or a part of a key of several columns, may still be a grouping.
        keyed_by = id_names(settings.id)
        taken = self.inputs.roles + (keyed_by if len(keyed_by) == 1 else [])
        # A gate cannot learn of a level, or promise within it, if that is one cluster.
        taken += [*settings.signal, *filter(None, [settings.each])]
        self.scanned: Run | None = None
        self.grouping: clusters.Grouping | None = None
        with self.inputs.naming_files():
            source, calls = self.inputs.scan, None
            # Only an estimate for text, until a scan has counted them.
            self.rows = source.rows if source else 0
            long = self.rows > most_rows and not settings.signal
            if source and search and source.exact:
                also = [*also, *_parquet_candidates(source, taken)]
            if long:
                with suppress(UnscannableError):
                    calls = self._survey(also, most_rows)
            if calls is None:
                calls = self._read(also)
            if gate := self.inputs.gate:
                own = reading_of(self.task, self.options, self.frames[-1])
                gate.check_fits(own, settings.lower_is_surer, self.frames[-1])
            if search:
                kinds = ChainMap(*(clusters.candidates(frame, taken) for frame in self.frames))
                self.grouping = clusters.find(calls, self.task, kinds, *keys(settings, calls))

    @property
    def cluster(self) -> str | None:
        """The column that this run alone would be clustered by."""
        found = self.grouping and self.grouping.found
        return self.grouping.name if self.grouping and found else self.settings.cluster

    @property
    def note(self) -> Finding | None:
        """What to say of the grouping that this run shows."""
        item = self.settings.noun or self.scored.words.item
        return clusters.finding(self.grouping, item) if self.grouping else None

    def finished(
        self, cluster: str | None, note: Finding | None, groups: pd.Categorical | None = None
    ) -> Run:
        """The run, with this cluster unless its settings say otherwise.

        `groups` stands in for that column where the run lacks it.
        """
        settings = self.settings
        with self.inputs.naming_files():
            if cluster and not (settings.cluster or settings.independent):
                run = self._clustered(cluster, groups)
            else:
                run = self.scanned or scan(settings, self.task, [self.scored])
        # The calls then give the same figures as the tally does.
        how: dict[str, object] = {"series": None} if settings.independent else {}
        how |= {"task": self.task.name, "cluster": run.cluster}
        how |= {"lower_is_surer": settings.lower_is_surer or None}
        how |= {"logprob": settings.logprob or None}
        words = run.scored.words._replace(item=settings.noun or run.scored.words.item)
        scored = replace(run.scored, calls=remember(run.calls, **how), words=words)
        return replace(run, settings=settings, scored=scored, grouping=note, draft=self)

    def gated(self, run: Run) -> Run:
        """One of its finished runs again, with the saved gate's scores as its confidences."""
        gate, cluster = self.inputs.gate, run.settings.cluster or run.cluster
        assert gate is not None
        settings = replace(run.settings, gate=None, threshold=gate.cut)
        if not gate.columns:
            return replace(run, settings=settings)
        log.info("Applying the saved gate")
        with self.inputs.naming_files():
            if run.scanned:
                batches = self.inputs.batches([*filter(None, [cluster])], ids=False)
                batches = (
                    clusters.with_blanks_named(x, cluster) if cluster else x for x in batches
                )
                again, _ = self._scan(replace(settings, cluster=cluster), batches, gate.rescored)
            else:
                again = scan(settings, self.task, [gate.rescored(run.scored)])
        scored = run.scored if run.scanned else again.scored
        return replace(
            run, settings=settings, scored=scored, tally=again.tally, sliced=again.sliced
        )

    def _read(self, also: Sequence[str]) -> pd.DataFrame:
        """Read and score the run whole, and give its calls."""
        log.info("Reading %s", self.settings.title)
        self.frames = self.inputs.frames(also)
        self.scored = self.inputs.score(self.frames, self.settings.cluster)
        return self.scored.calls

    def _survey(self, also: Sequence[str], most_rows: int) -> pd.DataFrame | None:
        """Scan the run, and give a sample of its calls; None if it proves to be short after all."""
        # Whether some item is known to be judged, and whether a batch was read as if none were.
        self.judged = self.silenced = False
        run, sample = self._scan(self.settings, self.inputs.batches(also))
        if self.rows <= most_rows:
            return None
        self.judged = bool(run.tally.outcomes[:MISSED].any())
        if self.judged and self.silenced:
            run, sample = self._scan(self.settings, self.inputs.batches(also, ids=False))
        self.scanned, self.scored = run, run.scored
        return sample

    def _batch(self, frame: pd.DataFrame, first: bool) -> Scored:
        task, options = self.task, self.options
        if not first and "count" in task.options:
            # Whether a column could hold counts is judged on a run's first rows.
            options = {"count": ""} | options
        make = partial(task.scoring, task.batch) if task.batch else task.calls
        given = Scored(make(frame, **options), task.words)
        scored = given if self.judged else self.inputs.answered(given)
        self.silenced |= scored.calls["confidence"].count() < given.calls["confidence"].count()
        return scored

    def _scan(
        self,
        settings: RunSettings,
        batches: Iterable[pd.DataFrame],
        change: Callable[[Scored], Scored] = lambda scored: scored,
    ) -> tuple[Run, pd.DataFrame]:
        """The run and a sample of its calls. Its first rows are kept as its frame."""

        def scored() -> Iterator[Scored]:
            done = 0
            for batch in batches:
                if not done:
                    self.frames = [batch.take(np.arange(min(len(batch), clusters.HEAD)))]
                yield change(self._batch(batch, first=not done))
                done += len(batch)
                log.info("Read %s of about %s calls", f"{done:,}", f"{max(done, self.rows):,}")
            self.rows = done

        with spill.buckets() as buckets:
            counts = Counts(self.task, self.options, self.rows, buckets, self.inputs.unlabelled)
            return scan(settings, self.task, scored(), counts), counts.sample

    def _clustered(self, name: str, groups: pd.Categorical | None) -> Run:
        """The run scored again, since a task's own tables allow for the clusters too."""
        log.info("Clustering by %s", name)
        settings = replace(self.settings, cluster=name)
        if self.scanned:
            batches = self.inputs.batches([name], ids=False)
            return self._scan(settings, (clusters.with_blanks_named(x, name) for x in batches))[0]
        frames = self.frames if groups is None else [self.frames[0].assign(**{name: groups})]
        frames = [clusters.with_blanks_named(frame, name) for frame in frames]
        scored = self.inputs.score(frames, name)
        if self.task.takes_reference and scored.parts is not None:
            # A recording has no group if the side that names the groups has no turn in it.
            calls, parts = (
                clusters.with_blanks_named(x, name) for x in (scored.calls, scored.parts)
            )
            scored = replace(scored, calls=calls, parts=parts)
        return scan(settings, self.task, [scored])


def _parquet_candidates(source: formats.Scan, taken: list[str]) -> list[str]:
    """The columns worth loading in case they are a grouping, going by a Parquet run's start."""
    names = [
        name
        for name, kind in source.types.items()
        if not pa.types.is_nested(kind)
        and (clusters.telling(name) or not any(is_kind(kind) for is_kind in _NO_LABELS))
        and columns.folded(name) not in map(columns.folded, taken)
    ]
    if not names:
        return []
    return list(clusters.candidates(source.head(names, clusters.HEAD), taken))
