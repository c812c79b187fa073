"""From settings to a scored run: which columns to read, from which files, for which task."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from confcal import formats, tasks
from confcal.analysis import missing_labels
from confcal.analysis.gates.saved import Gate
from confcal.analysis.repeats import with_ids_checked
from confcal.analysis.settings import RunSettings
from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.calls import weights
from confcal.core.counted_rows import COUNT_NAMES
from confcal.core.errors import InputError, flag, in_file, listed, quoted
from confcal.core.ids import id_names, item_ids
from confcal.core.memory import recall
from confcal.core.threads import threaded
from confcal.tasks.shared.truths import marked
from confcal.tasks.task import Scored, UnscannableError

log = logging.getLogger("confcal")
# The inputs that are in memory, by the name that the settings give in place of a path.
Tables = Mapping[str, pd.DataFrame]
_COLUMNS = ("truth", "prediction", "confidence", "correct", "has_truth")
# These read no column but those that their options name, so the rest of a Parquet file is spared.
_NARROW = ("judged", "classification", "binary")


class Inputs:
    """A run's files and tables, its task, and the `options` for that task's `score`."""

    def __init__(self, settings: RunSettings, tables: Tables) -> None:
        self.settings, self.tables, self.task = settings, tables, tasks.load(settings.task)
        self.options = settings.for_task(self.task)
        if settings.logprob:
            self.options["logprob"] = True
        # Whether the run has no column of labels, which its header will show.
        self.unlabelled = False
        if settings.normalize and settings.normalize in tables:
            self.options["normalize"] = tables[settings.normalize]
        # The columns that the task may read. Ids, slices and clusters are apart from these.
        roles = [self.options.get(role, role) for role in _COLUMNS if role in self.task.options]
        roles += ["score"] if self.task.name == "binary" else []
        if "count" in self.task.options:
            roles += COUNT_NAMES if settings.count is None else [settings.count]
        roles += [settings.score, settings.series, settings.document]
        self.roles: list[str] = [name for name in roles if name]
        self.gate = Gate.load(settings.gate) if settings.gate else None

    @contextmanager
    def naming_files(self) -> Iterator[None]:
        """Tasks name their other inputs by role; put the files' names in their place."""
        settings = self.settings
        try:
            with in_file("standard input" if settings.run == "-" else settings.run):
                yield
        except InputError as error:
            files = {"uem": settings.uem, "history": settings.history}
            files["reference"] = next(iter(settings.reference), None)
            error.file = files.get(str(error.file)) or error.file
            raise

    def frames(self, also: Sequence[str]) -> list[pd.DataFrame]:
        """Read the tables that the task scores. `also` names more columns to load from Parquet."""
        settings, wanted = self.settings, self._wanted(also)
        if settings.uem:
            self.options["uem"] = self._read(settings.uem, format="uem").frame
        if settings.history:
            self.options["history"] = self._read(settings.history, columns=wanted).frame
        if not self.task.takes_reference:
            self.joined = self._joined(wanted)
            self._check_columns(self.joined.columns)
            return [self._labelled(self.joined.frame)]
        if len(settings.reference) != 1:
            problem = f"{self.task.name} needs one file of true turns; name it with --reference"
            raise InputError(problem)
        sides = [
            (settings.reference[0], settings.reference_format or settings.format),
            (settings.run, settings.format),
        ]

        def read(side: tuple[str, str | None]) -> pd.DataFrame:
            return self._read(side[0], format=side[1], sheet=settings.sheet).frame

        # Splitting the two files is over half of a long diarization's time.
        return threaded(read, sides)

    @cached_property
    def scan(self) -> formats.Scan | None:
        """The run as batches, if its format allows that and its items stand alone."""
        settings = self.settings
        joined = settings.reference or settings.history or settings.series or settings.document
        scores = settings.class_scores or (settings.score and self.task.name != "binary")
        if joined or scores or self.task.kept is None or settings.run in self.tables:
            return None
        if settings.sheet:
            return None
        return formats.scannable(
            settings.run,
            format=settings.format,
            encoding=settings.encoding,
            id=settings.id,
            columns=self._wanted(()),
            truth=settings.truth,
        )

    def batches(self, also: Sequence[str], *, ids: bool = True) -> Iterator[pd.DataFrame]:
        """The run in batches, with its columns and, with `ids`, its ids checked."""
        scan, keys = self.scan, id_names(self.settings.id)
        assert scan is not None
        header = pd.DataFrame(columns=pd.Index(scan.header))
        if "unmatched" in header:
            raise UnscannableError
        self._check_columns(scan.header)
        narrow = scan.exact and self.task.name in _NARROW
        batches = scan.batches(self._wanted(also) if narrow else scan.header)
        if ids and item_ids(header, self.settings.id) is not None:
            batches = with_ids_checked(batches, partial(scan.batches, keys), keys)
        return map(self._labelled, batches)

    def score(self, frames: list[pd.DataFrame], cluster: str | None) -> Scored:
        """The scored run, with notes on the items that only one side has."""
        if self.task.takes_reference:
            return self.task.examine(*frames, **self.options)
        [frame], notes = frames, self.joined.notes
        log.info("Scoring %s rows", f"{len(frame):,}")
        scored = self.task.examine(frame, cluster=cluster or None, **self.options)
        scored, outside = self.answered(scored), marked(frame, "unmatched")
        if notes and "truth" not in self.task.options:
            calls = _with_gaps(scored.calls, outside, self.joined.unanswered)
            scored = replace(scored, calls=calls)
        unmatched = outside.sum()
        if unmatched and (sizes := weights(scored.calls)) is not None:
            unmatched = sizes[outside].sum()
        return replace(scored, findings=(*notes, *scored.findings), unmatched=int(unmatched))

    def answered(self, scored: Scored) -> Scored:
        """The scored run, with no confidence on the unjudged items that have no answer."""
        return missing_labels.answered(
            scored, self.settings.prediction if self.task.judged else None
        )

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        return missing_labels.with_blank_labels(frame) if self.unlabelled else frame

    def _wanted(self, also: Sequence[str]) -> list[str]:
        settings = self.settings
        names = [*self.roles, *id_names(settings.id), settings.cluster, *settings.by, *also]
        names += [*settings.signal, settings.each, *(self.gate.columns if self.gate else ())]
        return list(dict.fromkeys(filter(None, names)))

    def _read(self, path: str, **how: Any) -> formats.Rows:
        source = self.tables.get(path, path)
        return formats.read_run(source, encoding=self.settings.encoding, **how)

    def _joined(self, wanted: list[str]) -> formats.Rows:
        """The run beside its references, if it has any."""
        settings, task, options = self.settings, self.task, self.options
        truth = (settings.truth or "truth") if "truth" in task.options else None
        own = [settings.prediction or "prediction", settings.confidence or "confidence"]
        own += [settings.score] if settings.score else []
        if truth and settings.reference and columns.folded(truth) in map(columns.folded, own):
            options["truth"] = f"{truth}_reference"
            if settings.history:
                with in_file("history"):
                    options["history"][options["truth"]] = columns.find(options["history"], truth)
        return self._read(
            settings.run,
            reference=[self.tables.get(path, path) for path in settings.reference] or None,
            format=settings.format,
            reference_format=settings.reference_format,
            sheet=settings.sheet,
            id=settings.id,
            truth=truth,
            truth_as=options.get("truth"),
            own=own,
            verdict=None if truth else settings.correct or "correct",
            task=task.annotation,
            prediction=settings.prediction,
            columns=wanted,
            fields=task.any_of,
            only=task.name in _NARROW and not settings.class_scores and settings.run != "-",
        )

    def _check_columns(self, names: Sequence[str]) -> None:
        """Name the option to use where a needed column is missing, and list all that there are."""
        settings, task, options = self.settings, self.task, self.options
        present = pd.DataFrame(columns=pd.Index(names))
        self.unlabelled = missing_labels.is_unlabelled(names, settings, task)
        if self.unlabelled:
            options |= missing_labels.blank_labels(task)
            present = self._labelled(present)
        named = [options.get(role) for role in (*_COLUMNS, "count", "score", "series", "document")]
        for name in filter(None, [*named, *settings.id, settings.cluster, *settings.by]):
            columns.find(present, name)
        needed = "correct" if task.judged or (task.any_of and settings.correct) else "truth"
        if needed in task.options and needed not in options and not columns.places(present, needed):
            if "outcome" in names and recall(present, "task"):
                raise InputError(
                    "holds calls that are scored already; give the run that they came from, with "
                    "its options, or give --correct 'outcome' to check the confidence alone"
                )
            remedy = "--correct, or give --task" if task.judged else "--truth or --reference"
            remedy += f', or say that it has no labels with {flag(needed)} ""'
            raise InputError(
                f"no column {needed!r}; name one with {remedy}. "
                f"The columns are {listed(names) or 'none'}"
            )
        used = {x: options.get(x, x) for x in (*_COLUMNS, "score") if x in task.options}
        _refuse_same_column(present, used)
        if settings.reference and columns.places(present, f"{used.get('correct')}_reference"):
            raise InputError(
                f"the run and the reference have different verdicts in {quoted(used['correct'])}; "
                "rename one of the columns, and name the other with --correct"
            )
        counts = set(map(columns.folded, names)).intersection(COUNT_NAMES)
        groups = set(map(columns.folded, [*settings.by, settings.cluster]))
        if "count" in task.options and counts and counts <= groups:
            options.setdefault("count", "")  # What could be a count was named, for something else.


def _with_gaps(calls: pd.DataFrame, unmatched: Bools, unanswered: int) -> pd.DataFrame:
    """Ready-made verdicts know nothing of a join. The run lacks the last `unanswered` items."""
    absent = np.arange(len(calls)) >= len(calls) - unanswered
    keyless = calls["outcome"].isin(["spurious", "silent"])
    outcome = calls["outcome"].mask(absent, "missed").mask(absent & keyless, "silent")
    return calls.assign(outcome=outcome.mask(unmatched, "unjudged"))


def _refuse_same_column(present: pd.DataFrame, used: Mapping[str, str]) -> None:
    places = {role: columns.places(present, name) for role, name in used.items()}
    for fact, claim in product(("truth", "correct"), ("prediction", "confidence", "score")):
        if places.get(fact) and places[fact] == places.get(claim):
            name = present.columns[places[fact][0]]
            raise InputError(
                f"{flag(fact)} and {flag(claim)} both mean the column {quoted(name)}, which "
                "would be scored against itself; name another, or give --reference"
            )
