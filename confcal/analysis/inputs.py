"""From settings to a scored run: which columns to read, from which files, for which task."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from confcal import formats
from confcal.analysis.repeats import check_ids
from confcal.analysis.settings import RunSettings, flag
from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.calls import weights
from confcal.core.errors import InputError, in_file, listed, quoted
from confcal.core.ids import id_names, item_ids
from confcal.tasks.shared.truths import marked
from confcal.tasks.task import Scored, Task

log = logging.getLogger("confcal")
# The inputs that are in memory, by the name that the settings give in place of a path.
Tables = Mapping[str, pd.DataFrame]
_COLUMNS = ("truth", "prediction", "confidence", "correct", "has_truth")


def task_options(settings: RunSettings, task: Task) -> dict[str, Any]:
    """The keywords for the task's `score`. An option that it does not use is an error."""
    given = settings.for_task(task)
    groups = map(columns.folded, [*settings.by, settings.cluster])
    if "count" in groups and "count" in task.options:
        given.setdefault("count", "")  # The column was named, for something else.
    return given


def wanted_columns(settings: RunSettings, task: Task, options: dict[str, Any]) -> list[str]:
    """The columns that this run may use."""
    roles = [options.get(role, role) for role in _COLUMNS if role in task.options]
    count = settings.count or ("count" if "count" in task.options else None)
    named = [count, settings.score, settings.series, settings.cluster, *settings.by]
    return list(dict.fromkeys([*roles, *id_names(settings.id), *filter(None, named)]))


@contextmanager
def naming_files(settings: RunSettings) -> Iterator[None]:
    """Tasks name their other inputs by role; put the files' names in their place."""
    try:
        with in_file("standard input" if settings.run == "-" else settings.run):
            yield
    except InputError as error:
        files = {"uem": settings.uem, "history": settings.history}
        files["reference"] = next(iter(settings.reference), None)
        error.file = files.get(str(error.file)) or error.file
        raise


def read_frames(
    settings: RunSettings,
    task: Task,
    options: dict[str, Any],
    tables: Tables,
    also: Sequence[str] = (),
) -> list[formats.Rows]:
    """The tables that the task scores. `also` names more columns to load from Parquet."""
    wanted = [*wanted_columns(settings, task, options), *also]
    text: dict[str, Any] = {"sheet": settings.sheet, "encoding": settings.encoding}
    if settings.uem:
        options["uem"] = formats.read_run(
            settings.uem, format="uem", encoding=settings.encoding
        ).frame
    if settings.history:
        options["history"] = formats.read_run(
            settings.history, encoding=settings.encoding, columns=wanted
        ).frame
    if task.takes_reference:
        if len(settings.reference) != 1:
            raise InputError(f"{task.name} needs one file of true turns; name it with --reference")
        sides = {
            settings.reference[0]: settings.reference_format or settings.format,
            settings.run: settings.format,
        }
        read = {path: formats.read_run(path, format=form, **text) for path, form in sides.items()}
        return [read[settings.reference[0]], read[settings.run]]
    if settings.run in tables and not settings.reference:
        _check_columns(settings, task, options, list(tables[settings.run].columns))
        return [formats.Rows(tables[settings.run])]
    truth = (settings.truth or "truth") if "truth" in task.options else None
    own = [settings.prediction or "prediction", settings.confidence or "confidence", settings.score]
    if settings.reference and columns.folded(truth) in map(columns.folded, filter(None, own)):
        options["truth"] = f"{truth}_reference"
        if settings.history:
            past = options["history"]
            with in_file("history"):
                past[options["truth"]] = columns.find(past, str(truth))
    rows = formats.read_run(
        settings.run,
        reference=list(settings.reference) or None,
        format=settings.format,
        reference_format=settings.reference_format,
        id=settings.id,
        truth=truth,
        truth_as=options.get("truth"),
        own=filter(None, own),
        verdict=None if truth else settings.correct or "correct",
        task=task.annotation,
        prediction=settings.prediction,
        columns=wanted,
        only=task.batch is not None and not settings.class_scores and settings.run != "-",
        **text,
    )
    _check_columns(settings, task, options, rows.columns)
    return [rows]


def score_frames(
    settings: RunSettings,
    task: Task,
    options: dict[str, Any],
    frames: list[pd.DataFrame],
    rows: formats.Rows,
) -> Scored:
    """The scored run, with notes on the items that only one side has. The frames stay as is."""
    if task.takes_reference:
        return task.examine(*frames, **options)
    [frame] = frames
    log.info("Scoring %s rows", f"{len(frame):,}")
    scored = task.examine(frame, cluster=settings.cluster or None, **options)
    notes = rows.notes
    outside = marked(frame, "unmatched")
    if notes and "truth" not in task.options:
        calls = _with_gaps(scored.calls, outside, rows.unanswered)
        scored = replace(scored, calls=calls)
    unmatched = outside.sum()
    if unmatched and (sizes := weights(scored.calls)) is not None:
        unmatched = sizes[outside].sum()
    return replace(scored, findings=(*notes, *scored.findings), unmatched=int(unmatched))


def _with_gaps(calls: pd.DataFrame, unmatched: Bools, unanswered: int) -> pd.DataFrame:
    """Ready-made verdicts know nothing of a join. The run lacks the last `unanswered` items."""
    absent = np.arange(len(calls)) >= len(calls) - unanswered
    keyless = calls["outcome"].isin(["spurious", "silent"])
    outcome = calls["outcome"].mask(absent, "missed").mask(absent & keyless, "silent")
    return calls.assign(outcome=outcome.mask(unmatched, "unjudged"))


def _check_columns(
    settings: RunSettings, task: Task, options: dict[str, Any], names: Sequence[str]
) -> None:
    """Name the option to use where a needed column is missing, and list all that the file has."""
    present = pd.DataFrame(columns=pd.Index(names))
    named = [options.get(role) for role in (*_COLUMNS, "count", "score", "series")]
    for name in filter(None, [*named, *settings.id, settings.cluster, *settings.by]):
        columns.find(present, name)
    needed = "correct" if task.judged else "truth"
    unnamed = needed in task.options and getattr(settings, needed) is None
    if unnamed and needed not in map(columns.folded, present.columns):
        remedy = "--correct, or give --task" if task.judged else "--truth or --reference"
        raise InputError(
            f"no column {needed!r}; name one with {remedy}. "
            f"The columns are {listed(present.columns) or 'none'}"
        )
    used = {role: options.get(role, role) for role in (*_COLUMNS, "score") if role in task.options}
    used = {role: name for role, name in used.items() if columns.places(present, name)}
    for fact, claim in product(("truth", "correct"), ("prediction", "confidence", "score")):
        if fact in used and claim in used:
            name = columns.find(present, used[fact]).name
            if name == columns.find(present, used[claim]).name:
                raise InputError(
                    f"{flag(fact)} and {flag(claim)} both mean the column {quoted(name)}, which "
                    "would be scored against itself; name another, or give --reference"
                )
    if settings.reference and columns.places(present, f"{used.get('correct')}_reference"):
        raise InputError(
            f"the run and the reference have different verdicts in {quoted(used['correct'])}; "
            "rename one of the columns, and name the other with --correct"
        )


def read_batches(
    settings: RunSettings,
    task: Task,
    options: dict[str, Any],
    also: Sequence[str] = (),
    *,
    ids: bool = True,
) -> Iterator[pd.DataFrame]:
    """A Parquet run a batch at a time, once its columns and, with `ids`, its ids are checked."""
    batches = formats.batches(
        settings.run, columns=[*wanted_columns(settings, task, options), *also]
    )
    first = next(batches)
    _check_columns(settings, task, options, formats.parquet_header(settings.run))
    if ids and item_ids(first.iloc[:0], settings.id) is not None:
        log.info("Checking that no id repeats")
        keys = id_names(settings.id)
        check_ids(partial(formats.batches, settings.run, columns=keys), keys)
    return chain([first], batches)
