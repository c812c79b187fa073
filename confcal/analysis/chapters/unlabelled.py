"""What does a gate keep of a run that has no labels?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables
from confcal.analysis.chapters.signals import on_the_saved_gate
from confcal.analysis.missing_labels import label_option
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence.bands import distribution
from confcal.confidence.coverage import answers, coverage
from confcal.confidence.tally.tables import Sliced, analysed
from confcal.core.calls import MISSED, SILENT
from confcal.core.errors import flag
from confcal.core.grouping import slice_names
from confcal.core.labels import CI, COUNT, GATE, LIMITS, Column, Words
from confcal.core.text import Finding, counted, exact, measured, percent, plural
from confcal.tasks.section import Section

POINTS = 100
_TARGETS = ("min_precision", "min_recall", "max_fpr", "cost_bad", "no_truth_share", "prevalence")


def has_no_labels(run: Run) -> bool:
    """Whether the run has confidences, and not one truth or verdict."""
    outcomes = run.tally.outcomes
    if outcomes[:MISSED].any() or outcomes[SILENT] or not answers(run.tally).n:
        return False
    # A run that only lacks a rule for what is close enough still has its metrics.
    return run.task.judged or not run.task.measure(run.calls, intervals=False)["n"].any()


def kept(run: Run, threshold: float, *, by_slice: bool = False) -> pd.DataFrame:
    """What the gate keeps of the run's answers, or of each slice's."""
    score = np.array([run.tally.confidence(threshold)])
    parts = run.sliced if by_slice and run.sliced else Sliced(pd.DataFrame(index=[0]), [run.tally])
    return analysed(lambda tally: coverage(answers(tally), score), parts, None, None, None)


def curves(run: Run) -> Tables:
    """Where the confidences lie, and what a gate at each would keep."""
    tally = answers(run.tally)
    bins = distribution(tally).groupby(["low", "high"], as_index=False, sort=False)["n"].sum()
    return {
        "confidences": bins.assign(share=bins["n"] / max(1, tally.n)),
        "coverage": pd.DataFrame(coverage(tally, tally.landmarks(POINTS))),
    }


def figure_row(metric: str, value: float, low: float, high: float, n: int) -> dict[str, Any]:
    """A row of the table `estimates`."""
    return {"metric": metric, "value": value, "ci_low": low, "ci_high": high, "n": int(n)}


def words_of(result: Analysis) -> Words:
    """The task's words, but a class is an answer here: the labels are what the run lacks."""
    words = result.words
    return words._replace(answer="answer") if words.answer == "label" else words


def kept_by_slice(shares: pd.Series) -> str:
    """The least and the most that a gate keeps of any slice."""
    least, most = percent(shares.min()), percent(shares.max())
    reach = f"about {least} of each" if least == most else f"from {least} to {most}"
    return f"By slice, the gate keeps {reach}."


def _tables(run: Run, result: Analysis) -> Tables:
    if not result.unlabelled:
        return {}
    tables, run = curves(run), run.gated
    threshold = run.settings.threshold
    if threshold is not None:
        gate = kept(run, threshold).iloc[0]
        row = figure_row("gate_coverage", gate.coverage, gate.ci_low, gate.ci_high, gate.n)
        tables["estimates"] = pd.DataFrame([row | {"kept": int(gate.kept)}])
        if run.by:
            sliced = kept(run, threshold, by_slice=True)
            tables["slice_coverage"] = sliced.sort_values(
                "coverage", kind="stable", ignore_index=True
            )
    return tables


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    if not result.unlabelled:
        return
    words, settings, tally = words_of(result), run.settings, answers(run.tally)
    say, given = words.say, plural(words.answer)
    option = label_option(run.task)
    named = f" If a column holds them, name it with {flag(option)}." if option else ""
    detail = "Label a random sample of it, or estimate a gate's precision from a labelled run"
    yield Finding(
        "advice",
        "label",
        say(f"This run has no labels, so it cannot show how many of its {given} are right."),
        f"{say(detail)} with: confcal compare LABELLED UNLABELLED.{named}",
    )
    if "estimates" in result:
        row = result["estimates"].iloc[0]
        at = settings.threshold
        gate = "The saved gate" if at is None else f"The gate at {exact(at)}"
        headline = say(f"{gate} keeps {percent(row.value)} of the {given}.")
        figure = measured(row.value, row.ci_low, row.ci_high)
        detail = f"That is {row.kept:,} of {counted(row.n, words.answer)} with a confidence"
        yield Finding("coverage", "measured", headline, say(f"{detail}: {figure}."))
    else:
        detail = "Give --threshold or --gate to see what yours keeps, and --by for each slice."
        yield Finding("coverage", "none", say("No gate was given."), detail)
    if len(rated := result.table("slice_coverage").dropna(how="any")) > 1:
        ends = rated.iloc[[0, -1]]
        by = " · ".join(run.by)
        first, last = slice_names(ends.iloc[:, : len(run.by)])
        detail = f"The least is in {by} {first}, and the most in {by} {last}. "
        detail += "Small slices vary by chance."
        headline = say(kept_by_slice(rated["coverage"]))
        yield Finding("coverage_by_slice", "measured", headline, detail)
    if unrated := tally.aside.sum():
        headline = (
            f"No {words.answer} or no confidence is given for {counted(unrated, words.item)}."
        )
        yield Finding("note", "no confidence", say(headline), "The shares leave those out.")
    if unused := [flag(name) for name in _TARGETS if getattr(settings, name) is not None]:
        headline = f"Without labels, nothing can be made of {' or '.join(unused)}."
        yield Finding("note", "unused", headline)
    yield from on_the_saved_gate(run, words)
    yield run.grouping


KEPT = {
    "threshold": GATE,
    "n": Column("Answers"),
    "kept": Column("Kept"),
    "coverage": Column("Share kept", "percent", CI),
}
COVERAGE = Section(
    "The share kept at every gate",
    "coverage",
    "The shading is the 95% interval.",
    chart="coverage",
    chart_takes="threshold",
    columns=KEPT,
    layout="curve",
)
CONFIDENCES = {**LIMITS, "n": COUNT, "share": Column("Share", "percent")}
UNLABELLED = Chapter(
    "What does a gate keep of this run?",
    introduction="This needs no labels. It does not show whether what is kept is right.",
    needs_labels=False,
    tables=_tables,
    findings=_findings,
    sections=(
        replace(COVERAGE, terminal=COVERAGE.question),
        Section(
            "The share kept in each slice",
            "slice_coverage",
            "The lowest comes first.",
            columns=KEPT | {"threshold": None},
            folded=False,
            terminal="The share kept in each slice",
        ),
        Section(
            "Where the confidences lie",
            "confidences",
            chart="confidences",
            columns=CONFIDENCES,
            folded=False,
        ),
    ),
)
