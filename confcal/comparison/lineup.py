"""Many systems, each scored on every item that any of them has a label for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis.draft import WHOLE, Draft
from confcal.analysis.loading import Given
from confcal.analysis.run import Run
from confcal.comparison import pairing
from confcal.comparison.figures import GatedRun
from confcal.comparison.left_out import NO_TRUTH, UNKNOWN, standing_of
from confcal.comparison.system_columns import shared_columns
from confcal.comparison.together import clustered_alike, drafted
from confcal.confidence.tally.tables import whole
from confcal.core import columns, saved_files
from confcal.core.arrays import Bools, Ints
from confcal.core.calls import CORRECT, MISSED, OUTCOME, SILENT, UNJUDGED, outcome_codes
from confcal.core.errors import InputError, quoted
from confcal.core.estimates import total
from confcal.core.ids import id_labels
from confcal.tasks.task import Task

_EVERY_ITEM = "the other systems"


class Entrant(NamedTuple):
    """A system's run, how many labelled items it left unanswered, and the rows of them all."""

    run: Run
    missed: int
    rows: Ints

    def gated(self) -> GatedRun:
        """Its labelled items, in the order that all the systems share."""
        run = self.run
        every = GatedRun(run.task, run.calls, run.scored.parts, run.cluster, None, run.tally.sign)
        return every.take(self.rows)


def lined_up(
    systems: Mapping[str, Given], *, one_table: bool
) -> tuple[dict[str, Entrant], dict[str, InputError]]:
    """The systems loaded alike, and the error of each that a bad cell kept from loading."""
    drafts, unread = {}, {}
    for name, given in systems.items():
        if saved_files.is_summary(Path(given.settings.run)):
            raise InputError(
                "is a summary, with no items to pair; give the run", file=given.settings.run
            )
        try:
            drafts[name] = drafted(given, [*systems.values()], WHOLE)
        except InputError as error:
            if not one_table and error.row is None and error.line is None:
                raise
            unread[name] = error
    if not drafts:
        raise next(iter(unread.values()))
    first = next(iter(drafts.values()))
    for each in drafts.values():
        if each.task is not first.task:
            raise InputError(f"cannot compare a {first.task.name} run with a {each.task.name} run")
    scored = [*drafts.values()]
    if one_table:
        rows: list[Ints] = [np.arange(len(first.scored.calls))] * len(scored)
    else:
        scored, rows = _on_the_same_items(scored)
    runs = clustered_alike([systems[name]._replace(loaded=None) for name in drafts], scored)
    standings = np.array([standing_of(run)[at] for run, at in zip(runs, rows, strict=True)])
    labelled = (standings > UNKNOWN).any(axis=0)
    if not labelled.any():
        raise InputError("no item has a known truth, so the systems cannot be ranked; label some")
    keyless, lineup = (standings == NO_TRUTH).any(axis=0)[labelled], {}
    for name, run, at in zip(drafts, runs, rows, strict=True):
        lineup[name] = Entrant(*_absent_as_missed(run, at[labelled], keyless), at[labelled])
    return lineup, unread


def _on_the_same_items(drafts: list[Draft]) -> tuple[list[Draft], list[Ints]]:
    """Files that lack labelled items are scored again, against all the files' labels."""
    pairs, scored = [_pairs(drafts[0], each) for each in drafts], drafts
    known = [standing_of(each) > UNKNOWN for each in drafts]
    complete = all(
        known[0].sum() == own.sum() == (known[0][at.old] & own[at.new]).sum()
        for own, at in zip(known, pairs, strict=True)
    )
    if not complete and not any(each.settings.reference for each in drafts):
        labels = _labels(drafts)
        scored = [_against(labels, each) for each in drafts]
    for each, at in zip(drafts, pairs, strict=True):
        _refuse_other_truths(scored[0], each, at if scored is drafts else _pairs(scored[0], each))
    if scored is not drafts:
        pairs = [_pairs(scored[0], each) for each in scored]
    places = np.full((len(scored), len(scored[0].scored.calls)), -1)
    for own, at in zip(places, pairs, strict=True):
        own[at.old] = at.new
    return scored, list(places[:, (places >= 0).all(axis=0)])


def _against(labels: pd.DataFrame, draft: Draft) -> Draft:
    settings = replace(draft.settings, reference=(_EVERY_ITEM,))
    tables = {**draft.inputs.tables, _EVERY_ITEM: labels}
    again = Draft(settings, tables, most_rows=WHOLE, search=False)
    # The added rows are all missed and mostly blank, so they would look like a group.
    again.grouping = draft.grouping
    return again


def _pairs(first: Draft, other: Draft) -> pairing.Pairs:
    pairs = pairing.pair(first.scored.calls, other.scored.calls)
    if pairs.why_not:
        problem = f"cannot be paired with {quoted(first.settings.title)}: {pairs.why_not}"
        raise InputError(problem, file=other.settings.run)
    return pairs


def _labels(drafts: Sequence[Draft]) -> pd.DataFrame:
    """A row for each item that any of the runs has labelled, with none of their answers."""
    wanted = [*shared_columns(drafts[0].settings), *filter(None, (x.cluster for x in drafts))]
    tables, ids = [], []
    for each in drafts:
        [frame], calls, known = each.frames, each.scored.calls, standing_of(each) > UNKNOWN
        if "id" not in calls:
            problem = "has other labelled rows than the rest, and no id to pair them by; give --id"
            raise InputError(problem, file=each.settings.run)
        own = {name: columns.find(frame, name) for name in wanted if columns.places(frame, name)}
        tables.append(pd.DataFrame(own)[known])
        ids.append(pd.Series(id_labels(calls["id"]), dtype="str")[known])
    return pd.concat(tables)[~pd.concat(ids).duplicated().to_numpy()].reset_index(drop=True)


def _refuse_other_truths(first: Draft, other: Draft, pairs: pairing.Pairs) -> None:
    """Systems that are held to different truths cannot be ranked."""
    ours, theirs = first.scored.calls, other.scored.calls
    one_reference = (
        other.settings.reference and other.settings.reference == first.settings.reference
    )
    if one_reference or "truth" not in theirs or first.task.judged:
        return
    known = (standing_of(first)[pairs.old] > UNKNOWN) & (standing_of(other)[pairs.new] > UNKNOWN)
    truths = ours["truth"].take(pairs.old), theirs["truth"].take(pairs.new)
    if (changed := known & pairing.differing(*truths)).any():
        raise InputError(
            f"another system's file has another truth for this item, and {changed.sum() - 1:,} "
            "more; name the file whose truths count with --reference",
            file=other.settings.run,
            row=truths[1].index[int(np.argmax(changed))],
        )


def _absent_as_missed(run: Run, rows: Ints, keyless: Bools) -> tuple[Run, int]:
    """The run in which no labelled item escapes for want of an answer, and how many lacked one."""
    calls, codes = run.calls, outcome_codes(run.calls).copy()
    if run.task.judged:
        absent = np.isin(codes[rows], (MISSED, UNJUDGED))
        codes[rows[absent]] = np.where(keyless[absent], SILENT, MISSED)
        calls = calls.assign(outcome=pd.Categorical.from_codes(codes, dtype=OUTCOME))
    absent = codes[rows] == MISSED
    if scores_only(run.task):
        # Any kinder score would let a system gain by leaving out the items that it gets wrong.
        scores = run.tally.sign * calls["confidence"]
        absent = scores.isna().to_numpy()[rows]
        worst = np.where(codes == CORRECT, scores.min(), scores.max())
        calls = calls.assign(confidence=run.tally.sign * scores.where(scores.notna(), worst))
    if calls is not run.calls:
        tally = whole(calls, run.cluster, run.tally.sign < 0)
        run = replace(run, scored=replace(run.scored, calls=calls), tally=tally)
    return run, int(total(calls.take(rows), absent))


def scores_only(task: Task) -> bool:
    """Whether the task's systems give a score, and no answer beside it."""
    return next(iter(task.metrics.values())).rests_on == "confidences"
