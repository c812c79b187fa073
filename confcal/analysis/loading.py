"""From settings to a scored, tallied run, clustered by the grouping that it shows."""

import logging
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal import formats, tasks
from confcal.analysis import clusters, inputs, scanning
from confcal.analysis.run import Run, check_slices, keys, labelled
from confcal.analysis.settings import RunSettings
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tally.tables import split
from confcal.core import columns, grouping
from confcal.core.calls import PART_OF
from confcal.core.errors import InputError
from confcal.core.text import Finding
from confcal.tasks.task import Scored, Task

log = logging.getLogger("confcal")
# With fewer items than this, words or turns are clustered in consecutive blocks instead.
FEWEST_ITEMS, BLOCKS, SHORTEST_BLOCK = 5, 40, 10
# A Parquet run with more rows than this is scanned in batches.
MOST_ROWS = 2_000_000
# How many of a scanned run's rows are searched for a grouping.
SURVEYED = 1_000_000
# Measurements and blobs are not worth reading to see if they are a grouping.
_NO_LABELS = (pa.types.is_floating, pa.types.is_binary, pa.types.is_large_binary)


def load(run: Any, /, **options: Any) -> Run:
    """Read, score and tally a run: a path, a table, `RunSettings` or a dict of them.

    The keywords are run settings. The result's `calls` and `tally` go into any analysis.

    >>> load({"confidence": [0.9, 0.4, 0.7], "correct": [True, False, True]})
    <Run 'run': 3 items, 3 answers with a confidence; see .calls, .tally, .settings>
    """
    if isinstance(run, Run):
        if options:
            raise InputError(f"{next(iter(options))}= goes to cc.load; this run is loaded already")
        return run
    return loaded(*inputs.settings_and_tables(run, options))


def loaded(
    settings: RunSettings, tables: inputs.Tables | None = None, *, most_rows: int = MOST_ROWS
) -> Run:
    """The run of these settings. A Parquet run past `most_rows` is scanned in batches."""
    searching = not (settings.independent or settings.cluster)
    draft = Draft(settings, tables or {}, most_rows, searching, None)
    return draft.finished(draft.cluster, draft.note)


class Draft:
    """A run scored as its settings say, which can be scored again once a grouping is found."""

    def __init__(
        self,
        settings: RunSettings,
        tables: inputs.Tables,
        most_rows: int,
        searching: bool,
        named: str | None,
    ) -> None:
        self.settings, self.tables, self.task = settings, tables, tasks.load(settings.task)
        self.options = inputs.task_options(settings, self.task)
        self.frames: list[pd.DataFrame] = []
        self.scanned: Run | None = None
        self.grouping: clusters.Grouping | None = None
        with inputs.naming_files(settings):
            self.rows = (
                0
                if settings.run in tables
                else formats.parquet_rows(settings.run, settings.format) or 0
            )
            # A slice, or a part of a key of several columns, may still be a grouping.
            bare = replace(settings, by=(), id=settings.id if len(settings.id) < 2 else ())
            taken = inputs.wanted_columns(bare, self.task, self.options)
            also = (
                _parquet_candidates(settings, taken)
                if searching and self.rows and self.task.batch
                else []
            )
            also += [named] if named else []
            by_class = settings.score or settings.class_scores
            if self.rows > most_rows and self.task.batch and not (settings.reference or by_class):
                calls = self._scan(also)
            else:
                log.info("Reading %s", settings.title)
                self.read = inputs.read_frames(settings, self.task, self.options, tables, also)
                self.frames = [each.frame for each in self.read]
                self.scored = inputs.score_frames(
                    settings, self.task, self.options, self.frames, self.read[-1]
                )
                calls = self.scored.calls
            if searching:
                kinds = dict(ChainMap(*(clusters.candidates(x, taken) for x in self.frames)))
                by, usual = keys(settings, calls)
                self.grouping = clusters.find(calls, self.task, kinds, by, usual)

    @property
    def cluster(self) -> str | None:
        """The column that this run alone would be clustered by."""
        found = self.grouping and self.grouping.found
        return self.grouping.name if self.grouping and found else self.settings.cluster

    def _scan(self, also: list[str]) -> pd.DataFrame:
        """Scan the run. A stretch of each batch is kept as its frame, and gives the calls."""
        stretches = []

        def surveyed(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            for batch in batches:
                size = len(batch) * SURVEYED // self.rows if also else 0
                stretches.append(batch.take(np.arange(min(size, len(batch)))))
                yield batch

        assert self.task.batch is not None
        batches = surveyed(inputs.read_batches(self.settings, self.task, self.options, also))
        self.scanned = scanning.scan(self.settings, self.task, self.options, batches, self.rows)
        self.scored, self.frames = self.scanned.scored, [pd.concat(stretches)]
        return self.task.batch(self.frames[0], **self.options)

    @property
    def note(self) -> Finding | None:
        """What to say of the grouping that this run shows."""
        item = self.settings.noun or self.scored.words.item
        return clusters.finding(self.grouping, item) if self.grouping else None

    def has(self, name: str) -> bool:
        """Whether the run has this column."""
        return any(columns.places(frame, name) for frame in self.frames)

    def finished(self, cluster: str | None, note: Finding | None) -> Run:
        """The run, with this cluster unless its own settings say otherwise."""
        with inputs.naming_files(self.settings):
            run = replace(self._clustered(cluster), grouping=note, in_memory=tuple(self.tables))
        words = run.scored.words._replace(item=self.settings.noun or run.scored.words.item)
        return replace(run, scored=replace(run.scored, words=words))

    def _clustered(self, name: str | None) -> Run:
        if not name or self.settings.cluster or self.settings.independent:
            return self.scanned or _tallied(self.settings, self.task, self.scored)
        log.info("Clustering by %s", name)
        settings = replace(self.settings, cluster=name)
        if self.scanned:
            batches = inputs.read_batches(settings, self.task, self.options, ids=False)
            batches = (clusters.with_blanks_named(batch, name) for batch in batches)
            run = scanning.scan(settings, self.task, self.options, batches, self.rows)
        else:
            frames = [clusters.with_blanks_named(frame, name) for frame in self.frames]
            scored = inputs.score_frames(settings, self.task, self.options, frames, self.read[-1])
            if self.task.takes_reference and scored.parts is not None:
                # A recording has no group if the side that names the groups has no turn in it.
                calls, parts = (
                    clusters.with_blanks_named(x, name) for x in (scored.calls, scored.parts)
                )
                scored = replace(scored, calls=calls, parts=parts)
            run = _tallied(settings, self.task, scored)
        return replace(run, settings=self.settings)


def _parquet_candidates(settings: RunSettings, taken: list[str]) -> list[str]:
    """The columns worth loading in case they are a grouping, going by a Parquet run's start."""
    names = [
        name
        for name, kind in formats.parquet_columns(settings.run, settings.format).items()
        if not pa.types.is_nested(kind)
        and (clusters.telling(name) or not any(is_kind(kind) for is_kind in _NO_LABELS))
        and columns.folded(name) not in map(columns.folded, taken)
    ]
    if not names:
        return []
    head = next(formats.scanning.batches(settings.run, columns=names, rows=clusters.HEAD))
    return list(clusters.candidates(head, taken))


def _tallied(settings: RunSettings, task: Task, scored: Scored) -> Run:
    by, cluster = keys(settings, scored.calls)
    parts = None if scored.parts is None else labelled(scored.parts, [*by, cluster])
    scored = replace(scored, calls=labelled(scored.calls, [*by, cluster]), parts=parts)
    confident = scored.calls if parts is None else parts
    codes = grouping.cluster_codes(confident, cluster or (None if parts is None else PART_OF))
    if parts is not None and not cluster and len(np.unique(codes)) < FEWEST_ITEMS:  # type: ignore[arg-type]
        codes = np.arange(len(parts)) // max(SHORTEST_BLOCK, len(parts) // BLOCKS)
        scored = replace(scored, findings=(*scored.findings, *_blocks_note(scored)))
    sign = -1.0 if settings.lower_is_surer else 1.0
    if by:
        check_slices(len(confident[by].drop_duplicates()))
    [tally] = split(confident, None, codes, sign).tallies
    if task.takes_reference:
        # An unjudged turn lies outside what the user chose to score; it lacks no label.
        tally = replace(tally, ungated=())
    sliced = split(confident, by, codes, sign) if by else None
    worst = mistakes(confident, n=settings.mistakes, lower_is_surer=settings.lower_is_surer)
    return Run(settings, task, scored, tally, sliced, worst, by, cluster)


def _blocks_note(scored: Scored) -> list[Finding]:
    assert scored.parts is not None
    item, answer = scored.words.item, scored.words.answer
    headline = f"The confidence results describe only the {item}s in this run."
    detail = f"There are too few to generalise from, so blocks of {answer}s stand in as clusters."
    rated = scored.parts["confidence"].notna().any()
    return [Finding("note", "few items", headline, detail)] if rated else []
