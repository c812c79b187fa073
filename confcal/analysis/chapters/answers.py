"""How good are the answers?"""

from collections.abc import Iterator

import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.items import short_ids
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.core.calls import MISSED, OUTCOMES, SILENT, SPURIOUS, UNJUDGED
from confcal.core.columns import rows_of
from confcal.core.estimates import metrics_table
from confcal.core.labels import COUNT, Column
from confcal.core.text import Finding, counted, percent, plural
from confcal.tasks.section import Section


def _tables(run: Run, result: Analysis) -> Tables:
    own = dict(run.scored.tables)
    for name in (x.table for x in run.task.sections if "id" in own.get(x.table, ())):
        own[name] = own[name].assign(id=short_ids(own[name]["id"]))
    return {
        "outcomes": pd.DataFrame({"outcome": OUTCOMES, "n": run.tally.outcomes}),
        "metrics": metrics_table(run.calls, run.task.estimates, cluster=run.cluster),
        **own,
    }


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    say = result.words.say
    yield run.grouping
    yield run.task.describe({row.metric: row for row in rows_of(result["metrics"])}, run.scored)
    yield None if run.tally.binary else _spurious(run, result)
    for section in run.task.sections:
        table = result.table(section.table)
        if section.finding and len(table) and (found := section.finding(table)):
            # The page finds it again by its table's name.
            yield found._replace(topic=section.table)
    for note in _notes(run, result):
        yield note._replace(headline=say(note.headline), detail=say(note.detail))
    if run.task.rule and (rule := run.task.rule(run.settings.plain(), run.scored)):
        answer = result.words.answer
        article = "An" if answer[:1] in "aeiou" else "A"
        yield Finding("note", "rule", f"{article} {answer} counts as right if {rule}.")
    yield from run.scored.findings


def _spurious(run: Run, result: Analysis) -> Finding | None:
    words, outcomes = run.scored.words, run.tally.outcomes
    spurious, answers = outcomes[SPURIOUS], outcomes[: SPURIOUS + 1].sum()
    without, items = spurious + outcomes[SILENT], f"{plural(words.item)} {words.empty}"
    if result.with_spurious:
        if not spurious:
            return None
        headline = f"{percent(spurious / answers)} of the {plural(words.answer)} are spurious."
        detail = f"That is {counted(spurious, words.spurious)} among {answers:,} judged."
        return Finding("spurious", "present", headline, detail)
    if spurious:
        headline = f"{percent(spurious / without)} of {items} were given one."
        detail = (
            f"That is {spurious:,} of {without:,}, and makes {percent(spurious / answers)} of all "
            f"the judged {plural(words.answer)} spurious."
        )
        return Finding("spurious", "present", headline, detail)
    if without:
        detail = f"The detector stayed silent on all {items} ({without:,})."
        return Finding("spurious", "none", f"No {words.answer} is spurious.", detail)
    if "blank_truth" not in run.task.options or not answers:
        return None
    detail = f"The run has no {items}, so it cannot show how often those are given one."
    return Finding(
        "spurious", "untested", f"Spurious {plural(words.answer)} went untested.", detail
    )


def _notes(run: Run, result: Analysis) -> list[Finding]:
    tally, words, unit = run.tally, run.scored.words, result.about["unit"]
    notes = []
    if tally.n and (unrated := tally.aside[: SPURIOUS + 1].sum()):
        headline = f"The confidence is missing for {counted(unrated, words.answer)}."
        detail = "Those count in the task's metrics, but not in the ranking or the gate."
        if tally.binary:
            detail = "Only the prevalence counts those, and recall, as positives not found."
        notes.append(Finding("note", "no confidence", headline, detail))
    if tally.n and (missed := tally.outcomes[MISSED]):
        headline = f"The detector missed {counted(missed, unit)}."
        detail = "A miss counts in the task's metrics, but has no place in the ranking or the gate."
        notes.append(Finding("note", "missed", headline, detail))
    if 0 < (unjudged := tally.outcomes[UNJUDGED]) < tally.outcomes.sum():
        headline = f"{counted(unjudged, unit)} could not be judged."
        notes.append(
            Finding("note", "unjudged", headline, "The confidence tables leave those out.")
        )
    if result.settings.mix is not None:
        share = f"{100 * (1 - result.settings.mix if tally.binary else result.settings.mix):.6g}%"
        headline = f"Gates are priced for a mix of {share} {plural(words.item)} {words.empty}."
        if tally.binary:
            headline = f"Gates are priced for a prevalence of {share}."
        detail = (
            "Precision and coverage are reweighted to that mix; counts and all other figures are "
            "as seen in this run."
        )
        detail += " The slices are not reweighted." * bool(result.settings.by)
        notes.append(Finding("note", "reweighted", headline, detail))
    return notes


ANSWERS = Chapter(
    "How good are the answers?",
    topics=("sample", "answers", "spurious", "cluster"),
    tables=_tables,
    findings=_findings,
    sections=(
        Section(
            "", "outcomes", columns={"outcome": Column("Outcome"), "n": COUNT}, terminal="Outcomes"
        ),
        Section(
            "The task's metrics",
            "metrics",
            layout="metrics",
            applies=has("value"),
            terminal="Metrics",
            folded=True,
        ),
    ),
)
