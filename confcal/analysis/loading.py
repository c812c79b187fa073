"""From settings to a scored, tallied run, clustered by the grouping that it shows."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal import formats, tasks
from confcal.analysis import clusters, inputs, scanning
from confcal.analysis.run import Run, check_slices, keys, labelled
from confcal.analysis.settings import RunSettings
from confcal.comparison import pairing
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tally.tables import split
from confcal.core import columns, grouping
from confcal.core.calls import PART_OF, kept_as
from confcal.core.errors import InputError, quoted
from confcal.core.text import Finding
from confcal.formats import reading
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


def load(settings: RunSettings, *, most_rows: int = MOST_ROWS) -> Run:
    """Read, score and tally a run. A Parquet run past `most_rows` is scanned in batches."""
    return load_together([settings], most_rows=most_rows)[0]


def load_together(settings: Sequence[RunSettings], *, most_rows: int = MOST_ROWS) -> list[Run]:
    """Runs to compare, oldest first. Those that name no cluster take the newest named or found."""
    independent = any(each.independent for each in settings)
    named = next((each.cluster for each in reversed(settings) if each.cluster), None)
    drafts = [_Draft(each, most_rows, not (independent or named), named) for each in settings]
    seen = [each for each in drafts if each.grouping]
    # The newest find leads, and failing that the newest suggestion.
    leader = max(reversed(seen), key=lambda each: bool(each.cluster), default=None)
    note = None
    if leader and leader.grouping:
        note = clusters.finding(leader.grouping, leader.settings.noun or leader.scored.words.item)
    elif named:
        leader = next(each for each in reversed(drafts) if each.settings.cluster)
    runs = []
    for draft in drafts:
        with inputs.naming_files(draft.settings):
            run = replace(draft.finished(leader), grouping=note)
        if draft.settings.noun:
            words = run.scored.words._replace(item=draft.settings.noun)
            run = replace(run, scored=replace(run.scored, words=words))
        runs.append(run)
    return runs


class _Draft:
    """A run scored as its settings say, which can be scored again once a grouping is found."""

    def __init__(
        self, settings: RunSettings, most_rows: int, searching: bool, named: str | None
    ) -> None:
        self.settings, self.task = settings, tasks.load(settings.task)
        self.options = inputs.task_options(settings, self.task)
        self.frames: list[pd.DataFrame] = []
        self.scanned: Run | None = None
        self.grouping: clusters.Grouping | None = None
        with inputs.naming_files(settings):
            self.rows = formats.parquet_rows(settings.run, settings.format) or 0
            taken = inputs.wanted_columns(settings, self.task, self.options)
            also = _parquet_candidates(settings, taken) if searching and self.task.batch else []
            also += [named] if named else []
            by_class = settings.score or settings.class_scores
            if self.rows > most_rows and self.task.batch and not (settings.reference or by_class):
                calls = self._scan(also)
            else:
                log.info("Reading %s", settings.title)
                self.frames = inputs.read_frames(settings, self.task, self.options, also)
                self.scored = inputs.score_frames(settings, self.task, self.options, self.frames)
                calls = self.scored.calls
            if searching:
                names = (name for x in self.frames for name in clusters.candidates(x, taken))
                by, usual = keys(settings, calls)
                self.grouping = clusters.find(calls, self.task, [*dict.fromkeys(names)], by, usual)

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

    def finished(self, leader: "_Draft | None") -> Run:
        """The run, clustered as the leader is unless its own settings say how."""
        name = leader.cluster if leader else None
        if not leader or not name or self.settings.cluster or self.settings.independent:
            return self.scanned or _tallied(self.settings, self.task, self.scored)
        log.info("Clustering by %s", name)
        settings = replace(self.settings, cluster=name)
        if not any(columns.folded(name) in map(columns.folded, x.columns) for x in self.frames):
            self.frames = [self.frames[0].assign(**{name: self._borrowed(leader, name)})]
        if self.scanned:
            batches = inputs.read_batches(settings, self.task, self.options, ids=False)
            batches = (clusters.with_blanks_named(batch, name) for batch in batches)
            run = scanning.scan(settings, self.task, self.options, batches, self.rows)
        else:
            frames = [clusters.with_blanks_named(frame, name) for frame in self.frames]
            scored = inputs.score_frames(settings, self.task, self.options, frames)
            if self.task.takes_reference and scored.parts is not None:
                # A recording has no group if the side that names the groups has no turn in it.
                calls, parts = (
                    clusters.with_blanks_named(x, name) for x in (scored.calls, scored.parts)
                )
                scored = replace(scored, calls=calls, parts=parts)
            run = _tallied(settings, self.task, scored)
        return replace(run, settings=self.settings)

    def _borrowed(self, leader: "_Draft", name: str) -> pd.Categorical:
        """The group that each item has in the other run."""
        own, other = self.scored.calls, leader.scored.calls
        whole = not (self.scanned or leader.scanned or self.task.takes_reference)
        if not whole or (pairs := pairing.pair(own, other)).why_not:
            raise InputError(
                f"has no column {quoted(name)}, which groups the other run's items; "
                "add it, or give --independent"
            )
        places = np.full(len(own), -1)
        places[pairs.old] = pairs.new
        return columns.labels(other[kept_as(other, name)]).take(places, allow_fill=True)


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
    head = next(reading.batches(settings.run, columns=names, rows=clusters.HEAD))
    return clusters.candidates(head, taken)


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
