"""From settings to a scored, tallied run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from confcal import formats, tasks
from confcal.analysis import scanning
from confcal.analysis.loaded import Run, check_slices, keys, labelled
from confcal.analysis.repeats import check_ids
from confcal.analysis.settings import TASK_OPTIONS, RunSettings, flag
from confcal.confidence.mistakes import mistakes
from confcal.confidence.tables import split
from confcal.core import columns, grouping
from confcal.core.calls import PART_OF
from confcal.core.errors import InputError, in_file, listed
from confcal.core.task import Scored, Task
from confcal.core.wording import Finding

log = logging.getLogger("confcal")
_COLUMNS = ("truth", "prediction", "confidence", "correct", "has_truth", "id")
# With fewer items than this, words or turns are clustered in consecutive blocks instead.
FEWEST_ITEMS, BLOCKS, SHORTEST_BLOCK = 5, 40, 10
# A Parquet run with more rows than this is scanned in batches.
MOST_ROWS = 2_000_000


def task_options(settings: RunSettings, task: Task) -> dict[str, Any]:
    """The keywords for the task's `score`. An option that it does not use is an error."""
    given = {name: value for name, value in settings.plain().items() if name in TASK_OPTIONS}
    for name in given:
        if name not in task.options:
            which = f"the {task.name} task" if settings.task else "calls that are already judged"
            remedy = "leave it out" if settings.task else "name a task with --task"
            raise InputError(f"{flag(name)} does not apply to {which}; {remedy}")
    if settings.lower_is_surer and "lower_is_surer" in task.options:
        given["lower_is_surer"] = True
    return given


def load(settings: RunSettings, *, most_rows: int = MOST_ROWS) -> Run:
    """Read, score and tally a run. A Parquet run past `most_rows` is scanned in batches."""
    task = tasks.load(settings.task)
    options = task_options(settings, task)
    wanted = _wanted(settings, task, options)
    with _naming_files(settings):
        rows = formats.parquet_rows(settings.run, settings.format)
        by_class = settings.score or settings.class_scores
        if rows and rows > most_rows and task.batch and not (settings.reference or by_class):
            batches = formats.batches(settings.run, columns=wanted)
            first = next(batches)
            check_columns(settings, task, first)
            if (ids := columns.optional(first, settings.id, "id")) is not None:
                log.info("Checking that no id repeats")
                check_ids(partial(formats.batches, settings.run, columns=[ids.name]))
            run = scanning.scan(settings, task, options, chain([first], batches), rows)
        else:
            run = _in_memory(settings, task, options, wanted)
    if settings.noun:
        words = run.scored.words._replace(item=settings.noun)
        run = replace(run, scored=replace(run.scored, words=words))
    return run


def _wanted(settings: RunSettings, task: Task, options: dict[str, Any]) -> list[str]:
    """The columns that this run may use."""
    roles = [options.get(role, role) for role in _COLUMNS if role in task.options]
    named = [settings.count, settings.score, settings.series, settings.cluster, *settings.by]
    return list(dict.fromkeys([*roles, *filter(None, named)]))


@contextmanager
def _naming_files(settings: RunSettings) -> Iterator[None]:
    """Tasks name their other inputs by role; put the files' names in their place."""
    try:
        with in_file("standard input" if settings.run == "-" else settings.run):
            yield
    except InputError as error:
        files = {"uem": settings.uem, "history": settings.history}
        files["reference"] = next(iter(settings.reference), None)
        error.file = files.get(str(error.file)) or error.file
        raise


def _read(settings: RunSettings, task: Task, options: dict[str, Any], wanted: list[str]) -> Scored:
    text: dict[str, Any] = {"sheet": settings.sheet, "encoding": settings.encoding}
    if settings.uem:
        options["uem"] = formats.read_run(settings.uem, format="uem", encoding=settings.encoding)
    if settings.history:
        options["history"] = formats.read_run(
            settings.history, encoding=settings.encoding, columns=wanted
        )
    if task.takes_reference:
        if len(settings.reference) != 1:
            raise InputError(f"{task.name} needs one file of true turns; name it with --reference")
        sides = {
            settings.reference[0]: settings.reference_format or settings.format,
            settings.run: settings.format,
        }
        read = {path: formats.read_run(path, format=form, **text) for path, form in sides.items()}
        return task.examine(read[settings.reference[0]], read[settings.run], **options)
    frame = formats.read_run(
        settings.run,
        reference=list(settings.reference) or None,
        format=settings.format,
        reference_format=settings.reference_format,
        id=settings.id,
        truth=settings.truth,
        prediction=settings.prediction,
        columns=wanted,
        only=task.batch is not None and not settings.class_scores,
        **text,
    )
    check_columns(settings, task, frame)
    log.info("Scoring %s rows", f"{len(frame):,}")
    scored = task.examine(frame, cluster=settings.cluster or None, **options)
    notes = [Finding("note", "unmatched", note) for note in frame.attrs.get("notes", ())]
    return replace(scored, findings=(*notes, *scored.findings))


def check_columns(settings: RunSettings, task: Task, frame: pd.DataFrame) -> None:
    """Name the option to use where a needed column is missing, and list all that the file has."""
    present = pd.DataFrame(columns=frame.attrs.get("columns", frame.columns))
    named = [getattr(settings, role) for role in (*_COLUMNS, "count", "score", "series", "cluster")]
    for name in filter(None, [*named, *settings.by]):
        columns.find(present, name)
    needed = "truth" if settings.task not in (None, "judged") else "correct"
    if getattr(settings, needed) is None and needed not in map(columns.folded, present.columns):
        remedy = "--truth or --reference" if settings.task else "--correct, or give --task"
        raise InputError(
            f"no column {needed!r}; name one with {remedy}. "
            f"The columns are {listed(present.columns) or 'none'}"
        )


def _in_memory(
    settings: RunSettings, task: Task, options: dict[str, Any], wanted: list[str]
) -> Run:
    log.info("Reading %s", settings.title)
    scored = _read(settings, task, options, wanted)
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
