"""Every table of a run, which the terminal, the JSON and the notebook all show."""

from typing import Unpack

from confcal import tasks
from confcal.analysis.advice import advice
from confcal.analysis.chapter import counts_spurious
from confcal.analysis.chapters import CHAPTERS
from confcal.analysis.chapters.unlabelled import has_no_labels
from confcal.analysis.draft import log
from confcal.analysis.loading import AnyRun, load
from confcal.analysis.result import Analysis, findings_table, inputs, versions
from confcal.analysis.run import Run
from confcal.analysis.settings import RunOptions
from confcal.core.estimates import total
from confcal.core.text import Finding

# The topics that matter most come first. Any others follow these, and notes come last.
TOPICS = (
    "advice",
    "sample",
    "cluster",
    "answers",
    "confidence",
    "ranking",
    "spurious",
    "spurious_ranking",
    "gate",
    "gate_choice",
    "cost",
    "signals",
    "shape",
)


def analyse(settings: AnyRun, **options: Unpack[RunOptions]) -> Analysis:
    """Every table and finding of a run: what `cc.load` gives, or anything that it takes."""
    return analysed(load(settings, **options))


def analysed(run: Run) -> Analysis:
    """The tables of a run that is already loaded."""
    log.info("Analysing %s answers", f"{run.tally.n:,}")
    settings, scored, length = run.settings, run.scored, run.task.item_length
    about = {
        "task": run.task.name,
        **tasks.outline(settings.task),
        "words": scored.words._asdict(),
        "unit": scored.words.answer if scored.parts is not None else scored.words.item,
        "with_spurious": counts_spurious(run),
        "unlabelled": has_no_labels(run),
        "by": run.by,
        "headline": scored.headline,
        "unmatched": scored.unmatched,
        "length": float(total(run.calls, run.calls[length].to_numpy())) if length else None,
        "cluster": settings.cluster or run.cluster,
        "inputs": inputs(settings, run.in_memory),
        "versions": versions(),
    }
    result = Analysis({}, settings, about, task=run.task)
    complete(result, run)
    return result


def complete(result: Analysis, run: Run) -> None:
    """Make every table but those that a notebook has made, and then the findings."""
    for chapter in CHAPTERS:
        made = chapter.tables(run, result)
        result.update({name: made[name] for name in made if name not in result.edited})
    if not run.settings.mistakes:
        for section in (*(x for chapter in CHAPTERS for x in chapter.sections), *run.task.sections):
            if section.shows_items and section.table in result:
                result[section.table] = result[section.table].head(0)
    shown = [each for each in CHAPTERS if each.needs_labels != result.unlabelled]
    found = [each for chapter in shown for each in chapter.findings(run, result) if each]
    if not result.unlabelled:
        found = [*advice(run, result, found), *found]
    result["findings"] = findings_table(sorted(found, key=_place), run.settings)


def _place(finding: Finding) -> int:
    if finding.topic in TOPICS:
        return TOPICS.index(finding.topic)
    return len(TOPICS) + (finding.topic == "note")
