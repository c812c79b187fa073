"""A fitted gate in sentences: what it promises, what it learnt, or why there is none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapters.signals import on_the_signals
from confcal.analysis.gate_findings import gate_findings, wanted, why_not
from confcal.analysis.gates.study import Fitted, Study
from confcal.analysis.result import Analysis
from confcal.confidence.combining import Values, looked_up
from confcal.confidence.gate_sweep import price_gate
from confcal.core.arrays import Bools, Floats
from confcal.core.calls import SPURIOUS, UNJUDGED
from confcal.core.errors import listed, quoted
from confcal.core.text import Finding, counted, distinct, exact, percent, plural

# With more levels than this, only the easiest and the hardest are told of.
NAMED_LEVELS = 4


def on_the_fit(study: Study, fit: Fitted, result: Analysis) -> Iterator[Finding]:
    """All that `confcal gate` says."""
    run, words = study.run, result.words
    yield _each(study, fit, result) if study.each else _promise(study, fit, result)
    if fit.promised and len(fit.lookups) > 1:
        yield from _learnt(study, fit)
    yield from on_the_signals(study.table, words)
    if study.helps and len(fit.lookups) == 1:
        headline = "Even so, only the plain gate can be promised the target."
        yield Finding("signals", "plain", words.say(headline))
    yield from filter(None, [run.grouping])
    yield from (x for x in run.scored.findings if x.topic == "note" and x.verdict != "cut")
    unrated, unjudged = run.tally.aside[: SPURIOUS + 1].sum(), run.tally.outcomes[UNJUDGED]
    left = [f"{counted(unrated, words.answer)} with no confidence, which no gate keeps"]
    left = left * bool(unrated) + [f"{counted(unjudged, 'row')} with no label"] * bool(unjudged)
    if left:
        yield Finding("note", "left out", words.say(f"This leaves out {', and '.join(left)}."))


def _promise(study: Study, fit: Fitted, result: Analysis) -> Finding:
    """The report's own sentences on a chosen gate, and what this one's threshold is a bar for."""
    run, say, row = study.run, result.words.say, fit.row.iloc[0]
    if fit.promised:
        keeps_all = -study.sign * np.inf
        ungated = price_gate(run.tally, threshold=keeps_all, no_truth_share=run.settings.mix)
        tables = {"gate_choice": fit.row, "gate_curve": ungated, "gate": fit.row}
        report = Analysis(tables, run.settings, result.about, task=run.task)
        [found] = gate_findings(run.tally, report, None)
    else:
        # A threshold that is not promised is left unnamed, so that nobody ships it.
        unnamed = row.drop(row.filter(like="rounded").index)
        found = Finding("gate", row.status, *map(say, why_not(unnamed, run.tally, result.words)))
    *first, last = (lookup["column"] for lookup in fit.lookups)
    if not first:
        return found
    names = f"{listed(first)} and {quoted(last)}"
    if not fit.promised:
        return found._replace(detail=f"{found.detail} That is with {names} combined.")
    headline = say("A gate on {names} gives {target}.", names=names, target=wanted(row))
    start = f"It adds them into one score, with a threshold of {exact(row.rounded)}, "
    return Finding("gate", "chosen", headline, f"{start}and is judged out of fold. {found.detail}")


def _each(study: Study, fit: Fitted, result: Analysis) -> Finding:
    levels, say = fit.levels, result.words.say
    shown, name = levels["status"] == "chosen", quoted(study.each[0])
    target, hidden = wanted(levels.filter(like="target").max()), levels["level"][~shown].dropna()
    where = f"{shown.sum():,} of the {counted(len(levels), 'level')} of {name}"
    lacking = f"The table says what it would take for {listed(hidden, 5)}." * bool(len(hidden))
    if not fit.promised:
        headline = "No gate can be promised {target} in each level of {name}."
        lost = "To hide the rest would lose their recall, so there is no gate. " * bool(shown.any())
        headline = say(headline, target=target, name=name)
        return Finding("gate", "not promised", headline, say(lost) + lacking)
    row = fit.row.iloc[0]
    headline = say("A gate for each level gives {target} in {where}.", target=target, where=where)
    detail = say(
        "That holds in all of them at once, with 95% confidence on data like this run's. Together "
        f"they keep {percent(row.correct_kept)} of the right {plural(result.words.answer)}, at "
        f"{percent(row.precision)} precision. Any other level, or a blank, is never shown."
    )
    return Finding("gate", "chosen", headline, f"{detail} {lacking}".strip())


def _learnt(study: Study, fit: Fitted) -> Iterator[Finding]:
    """For each signal, the confidence that the typical call of each kind needs."""
    first, say = fit.lookups[0], study.run.scored.words.say
    cut = 0.0 if study.each else fit.row["rounded"].iloc[0]
    # How far the rest of a call's score leaves it from the threshold.
    lead = study.sign * (fit.scores - looked_up(first, study.confidence) - cut)
    usable = study.judged.known & np.isfinite(lead)
    for name in (lookup["column"] for lookup in fit.lookups[1:]):
        leads = {
            kind: float(np.median(lead[rows & usable]))
            for kind, rows in _kinds(study, name, lead, usable).items()
            if (rows & usable).any()
        }
        needs = _needs(first, study.sign, list(leads.values()))
        told = "; ".join(f"{need} where {kind}" for kind, need in zip(leads, needs, strict=True))
        headline = say("The confidence that it takes depends on {name}.", name=quoted(name))
        detail = f"Typically it takes {told}."
        if len(set(needs)) == 1 < len(needs):
            hardest, easiest = (end(leads, key=leads.__getitem__) for end in (min, max))
            detail = f"The score is surer where {easiest} than where {hardest}."
        yield Finding("learnt", "learnt", headline, detail)


def _kinds(study: Study, name: str, lead: Floats, usable: Bools) -> dict[str, Bools]:
    """The rows of a signal's most telling levels, or of its ends; and its blanks."""
    values: Values = study.signals[name]
    what = "it"
    if name == study.answer:
        kind = next(iter(study.run.task.categories))
        values, what = study.category(kind), f"the {kind}"
    blank = {"it is blank": np.asarray(pd.isna(values))}
    if isinstance(values, pd.Categorical):
        typical = pd.Series(lead[usable]).groupby(pd.Series(values[usable])).median().sort_values()
        names: Any = dict.fromkeys(typical.index, "")
        if len(typical) > NAMED_LEVELS:
            hardest, *_, easiest = names
            names = {hardest: f", the hardest of {len(typical):,}", easiest: ", the easiest"}
        return {f"{what} is {quoted(x)}{names[x]}": np.asarray(values == x) for x in names} | blank
    low, high = np.nanquantile(values[usable], [0.2, 0.8], method="nearest")
    ends = [f"it is about {end}" for end in distinct([low, high])]
    return {f"{ends[0]} or less": values <= low, f"{ends[1]} or more": values >= high} | blank


def _needs(first: dict[str, Any], sign: float, leads: list[float]) -> list[str]:
    """The confidences that pass with each lead, in words."""
    knots = first["x"]
    grid = np.interp(np.linspace(0, len(knots) - 1, 40 * len(knots)), range(len(knots)), knots)
    passing = [grid[sign * looked_up(first, grid) + lead >= 0] for lead in leads]
    ends = [float(end) for each in passing if len(each) for end in each[[0, -1]]]
    texts = dict(zip(ends, distinct([*ends, *knots], knots), strict=False))

    def need(passes: Floats) -> str:
        if len(passes) in (0, len(grid)):
            return "any at all" if len(passes) else "more than any in this run"
        low, high = passes[[0, -1]]
        if high == grid[-1] or low == grid[0]:
            return f"{texts[low]} or more" if high == grid[-1] else f"{texts[high]} or less"
        return f"from {texts[low]} to {texts[high]}"

    return [*map(need, passing)]
