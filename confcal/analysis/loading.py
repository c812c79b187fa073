"""From settings to a scored, tallied run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from confcal import formats, tasks
from confcal.analysis import scanning
from confcal.analysis.inputs import naming_files, read_batches, read_scored, task_options
from confcal.analysis.loaded import Run, check_slices, keys, labelled
from confcal.analysis.settings import RunSettings
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tables import split
from confcal.core import grouping
from confcal.core.calls import PART_OF
from confcal.core.task import Scored, Task
from confcal.core.wording import Finding

log = logging.getLogger("confcal")
# With fewer items than this, words or turns are clustered in consecutive blocks instead.
FEWEST_ITEMS, BLOCKS, SHORTEST_BLOCK = 5, 40, 10
# A Parquet run with more rows than this is scanned in batches.
MOST_ROWS = 2_000_000


def load(settings: RunSettings, *, most_rows: int = MOST_ROWS) -> Run:
    """Read, score and tally a run. A Parquet run past `most_rows` is scanned in batches."""
    task = tasks.load(settings.task)
    options = task_options(settings, task)
    with naming_files(settings):
        rows = formats.parquet_rows(settings.run, settings.format)
        by_class = settings.score or settings.class_scores
        if rows and rows > most_rows and task.batch and not (settings.reference or by_class):
            batches = read_batches(settings, task, options)
            run = scanning.scan(settings, task, options, batches, rows)
        else:
            run = _in_memory(settings, task, options)
    if settings.noun:
        words = run.scored.words._replace(item=settings.noun)
        run = replace(run, scored=replace(run.scored, words=words))
    return run


def load_together(settings: Sequence[RunSettings], *, most_rows: int = MOST_ROWS) -> list[Run]:
    """The runs of a comparison, oldest first."""
    return [load(each, most_rows=most_rows) for each in settings]


def _in_memory(settings: RunSettings, task: Task, options: dict[str, Any]) -> Run:
    log.info("Reading %s", settings.title)
    scored = read_scored(settings, task, options)
    by, cluster = keys(settings, scored.calls)
    parts = None if scored.parts is None else labelled(scored.parts, [*by, cluster])
    scored = replace(scored, calls=labelled(scored.calls, [*by, cluster]), parts=parts)
    confident = scored.calls if parts is None else parts
    clusters = grouping.cluster_codes(confident, cluster or (None if parts is None else PART_OF))
    if parts is not None and not cluster and len(np.unique(clusters)) < FEWEST_ITEMS:  # type: ignore[arg-type]
        clusters = np.arange(len(parts)) // max(SHORTEST_BLOCK, len(parts) // BLOCKS)
        scored = replace(scored, findings=(*scored.findings, *_blocks_note(scored)))
    sign = -1.0 if settings.lower_is_surer else 1.0
    if by:
        check_slices(len(confident[by].drop_duplicates()))
    [tally] = split(confident, None, clusters, sign).tallies
    sliced = split(confident, by, clusters, sign) if by else None
    worst = mistakes(confident, n=settings.mistakes, lower_is_surer=settings.lower_is_surer)
    return Run(settings, task, scored, tally, sliced, worst, by, cluster)


def _blocks_note(scored: Scored) -> list[Finding]:
    assert scored.parts is not None
    item, answer = scored.words.item, scored.words.answer
    headline = f"The confidence results describe only the {item}s in this run."
    detail = f"There are too few to generalise from, so blocks of {answer}s stand in as clusters."
    rated = scored.parts["confidence"].notna().any()
    return [Finding("note", "few items", headline, detail)] if rated else []
