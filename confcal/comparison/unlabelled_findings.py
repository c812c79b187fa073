"""What may be said of a run with no labels, and the chapter that shows it."""

import math
from typing import Any

import numpy as np

from confcal.analysis.chapter import Chapter, has
from confcal.analysis.chapters.unlabelled import COVERAGE, KEPT, kept_by_slice, words_of
from confcal.analysis.result import Analysis
from confcal.core.columns import rows_of
from confcal.core.grouping import slice_names
from confcal.core.labels import Column, Metric
from confcal.core.text import Finding, counted, exact, measured, percent, plural, span
from confcal.tasks.section import Section

# A sample should measure the precision to within this.
MARGIN = 0.05
_WHY_NOT = {
    "changed": "No mix of the labelled run's items gives these confidences. A log of only the "
    "answers that were shown looks so too.",
    "alike": "Items with a true answer and without get too similar confidences to be counted.",
    "too_few": "Too few of the labelled run's answers are judged right or wrong, or kept.",
    "nothing_kept": "The gate keeps nothing.",
    "no_run": "It needs the files of both runs; a summary is not enough.",
    "no_labels": "It needs labels in the old run.",
    "no_gate": "No gate was given, and the old run's own report chooses none.",
}


def estimate_findings(result: Analysis, status: str) -> list[Finding]:
    """What to do, what the gate keeps, and the estimate or why there is none."""
    rows = {row.metric: row for row in rows_of(result["estimates"])}
    found = [_advice(result, status, rows.get("gate_precision"))]
    if rows:
        found.append(_coverage(result))
    if status == "estimated":
        found.append(_estimate(result, rows))
    elif result.sides[1].unlabelled:
        headline = "The gate's precision on the new run is not estimated."
        if status == "changed":
            headline = "The detector or its input has changed, so no precision is estimated."
        found.append(
            Finding("estimate", status, *map(result.words.say, (headline, _WHY_NOT[status])))
        )
    if len(result.table("slice_estimates")):
        found.append(_slices(result))
    notes = [x for x in result.sides[1].findings if x.topic == "note" and x.verdict != "unused"]
    return [*found, *(x for x in result.sides[0].findings if x.topic == "sample"), *notes]


def labels_to_confirm(low: float, high: float) -> int:
    """The random sample that measures any precision in this interval to within `MARGIN`."""
    hardest = 0.5 if np.isnan(low) else min(max(0.5, low), high)
    # The second term is what an exact interval needs beyond the normal one.
    return 10 * math.ceil((1.96**2 * hardest * (1 - hardest) / MARGIN**2 + 2 / MARGIN) / 10)


def _advice(result: Analysis, status: str, precision: Any) -> Finding:
    words, say = words_of(result), result.words.say
    if not result.sides[1].unlabelled:
        headline = "The old run has no labels, so it cannot show whether the new one is better."
        return Finding("advice", "not shown", headline, "Judge the new run by its own report.")
    if status == "no_gate":
        return Finding(
            "advice", "label", say("Name the gate to try."), "Give --threshold or --gate."
        )
    if status == "nothing_kept":
        last = result["kept"].iloc[-1]
        headline = f"The gate keeps nothing of the new run's {counted(last.n, words.answer)}."
        if last.ci_high > MARGIN:
            return Finding("advice", "not shown", say(headline), "Compare a longer run.")
        return Finding("advice", "stop", say(headline), "Do not use it there.")
    n = labels_to_confirm(*((precision.ci_low, precision.ci_high) if precision else (np.nan,) * 2))
    shown = int(result["kept"]["kept"].iloc[-1]) if len(result.table("kept")) else n
    sample = f"a random {n:,} of the" if n < shown else f"all {shown:,}"
    step = f"Label {sample} {plural(words.answer)} that the gate keeps"
    detail = (
        f"That measures its precision to within {MARGIN * 100:.0f} points." if n < shown else ""
    )
    if status == "changed":
        detail = f"The labelled run's figures do not carry over to this one. {detail}"
        return Finding("advice", "stop", say(f"{step} before you trust it here."), say(detail))
    bar, name = result.settings.min_precision, "its target"
    if bar is None and status == "estimated":
        bar, name = result["kept"]["precision_ci_low"].iloc[0], "the labelled run's"
    if status == "estimated" and precision.ci_high < bar:
        headline = f"The gate's precision on the new run is probably under {name}."
        return Finding("advice", "stop", say(headline), say(f"{step} to confirm it. {detail}"))
    end = "to confirm the estimate" if status == "estimated" else "to learn how many are right"
    return Finding("advice", "label", say(f"{step}, {end}."), say(detail))


def _coverage(result: Analysis) -> Finding:
    *earlier, new = rows_of(result["kept"])
    words = words_of(result)
    gate = "The saved gate" if result.settings.gate else f"The gate at {exact(new.threshold)}"
    headline = f"{gate} keeps {percent(new.coverage)} of the new run's {plural(words.answer)}"
    headline += "".join(f", against {percent(old.coverage)} of the old run's" for old in earlier)
    detail = (
        f"That is {new.kept:,} of {counted(new.n, words.answer)} with a confidence "
        f"(95% interval: {span(new.ci_low, new.ci_high)}). It is counted, and needs no labels."
    )
    if result.about["threshold_source"] == "chosen":
        detail += " No gate was given, so this is the one from the old run's own report."
    return Finding("coverage", "measured", words.say(f"{headline}."), words.say(detail))


def _estimate(result: Analysis, rows: dict[str, Any]) -> Finding:
    words, precision, share = words_of(result), rows["gate_precision"], rows["no_truth_share"]
    figure = measured(precision.value, precision.ci_low, precision.ci_high)
    detail = f"On the labelled run it is {percent(result['kept']['precision'].iloc[0])}. "
    if np.isnan(share.value):
        detail += f"This assumes that each {words.answer} is as often right as a labelled one of "
        detail += "the same confidence. "
    else:
        items = f"{plural(words.item)} {words.empty}"
        detail += f"An estimated {measured(share.value, share.ci_low, share.ci_high)} of the new "
        detail += f"run are {items}. This assumes that only their share has changed. "
    detail += f"It cannot see {plural(words.answer)} that got worse at the same confidences."
    headline = f"The gate's precision on the new run is estimated at {figure}."
    return Finding("estimate", "estimated", words.say(headline), words.say(detail))


def _slices(result: Analysis) -> Finding:
    table, say = result["slice_estimates"], result.words.say
    by = result.about["by"]
    table = table.assign(
        name=[f"{' · '.join(by)} {x}" for x in slice_names(table.iloc[:, : len(by)])]
    )
    changed, known = table["status"] == "changed", table.dropna(subset="gate_precision")
    details = []
    if changed.any():
        details.append(
            f"No mix explains {changed.sum():,} of them, such as {table['name'][changed].iloc[0]}."
        )
    if len(known):
        row = known.iloc[int(known["gate_precision"].argmin())]
        figure = measured(row.gate_precision, row.gate_precision_ci_low, row.gate_precision_ci_high)
        details.append(f"The lowest estimate of precision is {figure}, in {row['name']}.")
    if missing := len(table) - len(known):
        details.append(f"{missing:,} of the {len(table):,} have no estimate.")
    headline = say(kept_by_slice(table["coverage"]))
    return Finding("coverage_by_slice", "estimated", headline, " ".join(details))


def _interval(name: str, label: str) -> dict[str, Column]:
    return {name: Column(label, "percent", (f"{name}_ci_low", f"{name}_ci_high"), needs=name)}


_FIGURES = {
    "gate_coverage": Metric("Answers kept", "percent", None, "Counted in the new run."),
    "no_truth_share": Metric(
        "With no true answer, estimated", "percent", None, "Of all its items."
    ),
    "gate_precision": Metric(
        "Gate precision, estimated", "percent", None, "Kept answers that are right."
    ),
}
ESTIMATES = Chapter(
    "Does the gate still hold on the new run?",
    introduction="What a gate keeps can be counted without labels. Whether those answers are right "
    "can only be estimated.",
    needs_labels=False,
    sections=(
        COVERAGE,
        Section(
            "The new run at this gate",
            "estimates",
            layout="metrics",
            metrics=_FIGURES,
            applies=has("value"),
            terminal="The new run at this gate",
        ),
        Section(
            "Each slice at this gate",
            "slice_estimates",
            "A slice that the labelled run has too is estimated from its own labels. Among many "
            "slices, about one in a hundred looks changed by chance.",
            columns={
                **KEPT,
                "threshold": None,
                **_interval("no_truth_share", "With no true answer, estimated"),
                **_interval("gate_precision", "Precision, estimated"),
                "status": Column("Estimate"),
                "rests_on": Column("From the labels of"),
            },
            folded=False,
        ),
    ),
)
