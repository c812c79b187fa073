"""Does the gate still hold on a run that has no labels? It is estimated from one that has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from confcal import formats, tasks
from confcal.analysis.analyse import analysed
from confcal.analysis.chapters.unlabelled import curves, figure_row, kept
from confcal.analysis.gate_findings import the_gate
from confcal.analysis.loading import Given, loaded
from confcal.analysis.missing_labels import label_option, maybe_labels
from confcal.analysis.result import Analysis, findings_table
from confcal.analysis.run import Run
from confcal.comparison import left_out, metrics
from confcal.comparison.opening import SIDES, Opened, opened
from confcal.comparison.together import stacked
from confcal.comparison.unlabelled_findings import estimate_findings
from confcal.confidence.coverage import answers, coverage
from confcal.confidence.gate_sweep import price_gate
from confcal.confidence.mixture import Explained, Mixture
from confcal.confidence.tally import Tally
from confcal.core import columns, grouping, saved_files
from confcal.core.calls import CORRECT, MISSED, WRONG
from confcal.core.errors import InputError, quoted

_OF_THE_LABELS = ("truth", "correct", "blank_truth", "prevalence", "no_truth_share")


def opened_with_or_without_labels(sides: list[Given], judged_on: str | Path | None) -> Opened:
    """As `opened`, but the options that describe the old run's labels need not fit a new log."""
    try:
        found = opened(sides, judged_on)
    except InputError:
        if as_log := _opened_as_log(*sides):
            return as_log
        raise
    # The old run's --blank-truth would take a column of blanks for a run with no true answers.
    old, new = (each["outcomes"]["n"][[CORRECT, WRONG, MISSED]].sum() for each in found.results)
    misread = old and not new and not found.results[1].unlabelled
    return (_opened_as_log(*sides) if misread else None) or found


def _names(side: Given) -> list[str]:
    settings = side.settings
    source = side.tables.get(settings.run, settings.run)
    how: dict[str, Any] = {"format": settings.format, "encoding": settings.encoding}
    wanted = [name for name in (settings.confidence, settings.score, settings.prediction) if name]
    if isinstance(source, str) and (scan := formats.scannable(source, columns=wanted, **how)):
        return scan.header
    return list(formats.read_run(source, columns=wanted, sheet=settings.sheet, **how).columns)


def _having(side: Given, names: Sequence[str], options: Sequence[str]) -> Given:
    """The side without those of these options' columns that its file lacks."""
    present = pd.DataFrame(columns=pd.Index(names))
    changed: dict[str, Any] = {}
    for option in options:
        value = getattr(side.settings, option)
        if isinstance(value, tuple):
            changed[option] = tuple(name for name in value if columns.places(present, name))
        elif value and not columns.places(present, value):
            changed[option] = None
    return side._replace(settings=replace(side.settings, **changed))


def _opened_as_log(old: Given, new: Given) -> Opened | None:
    """Both sides, each read for the columns that it has; None if the new one has labels."""
    task = tasks.load(new.settings.task)
    option = label_option(task)
    stored = [saved_files.is_summary(Path(each.settings.run)) for each in (old, new)]
    if option is None or new.loaded or new.settings.reference or stored[1]:
        return None
    if "-" in (old.settings.run, new.settings.run):
        return None
    names = _names(new)
    label = getattr(new.settings, option) or option
    absent = not columns.places(pd.DataFrame(columns=pd.Index(names)), label)
    # A column that the labelled run has as well is not its labels under another name.
    renamed = set(maybe_labels(names, new.settings)) if absent else set()
    if renamed and (stored[0] or old.loaded or renamed - set(_names(old))):
        return None
    new = _having(new, names, ["id", "cluster", "has_truth", "correct", "count"])
    # A mix to price for is the labelled run's affair: the log's own is what is estimated.
    as_log: dict[str, Any] = {"prevalence": None, "no_truth_share": None}
    as_log |= {"blank_truth": "unknown"} if "blank_truth" in task.options else {}
    as_log |= {option: ""} if absent else {}
    try:
        log = loaded(replace(new.settings, **as_log), new.tables)
    except InputError:
        if absent:
            raise
        return None
    if not (result := analysed(log)).unlabelled:
        if absent:
            problem = f"has no column {quoted(label)}, and no confidence to compare without it"
            raise InputError(problem, file=new.settings.run)
        return None
    if stored[0]:
        why_not = "only the old run's summary is left"
        return Opened((None, log), (Analysis.load(old.settings.run), result), why_not)
    test_set = old.loaded or loaded(_having(old, _names(old), ["by"]).settings, old.tables)
    return Opened((test_set, log), (analysed(test_set), result), None)


def estimated(found: Opened, names: Sequence[str]) -> Analysis:
    """The comparison of two runs, one of which at least has no labels."""
    (old, new), (before, after) = found.runs, found.results
    threshold, source = _gate(found)
    tables = {"estimates": pd.DataFrame(), "comparison": metrics.table({}, after.glossary)}
    tables["left_out"] = pd.DataFrame(columns=list(left_out.Gap._fields))
    shown = {side: run.gated for side, run in zip(SIDES, found.runs, strict=True) if run}
    tables["outcomes"] = stacked({"old": before["outcomes"], "new": after["outcomes"]}, "release")
    if shown:
        tables["coverage"] = stacked(
            {side: curves(x)["coverage"] for side, x in shown.items()}, "release"
        )
    status = "no_gate" if threshold is None else "no_run"
    if new and threshold is not None:
        tables["kept"] = stacked({side: kept(x, threshold) for side, x in shown.items()}, "release")
        explained = Explained("no_run" if old is None else "no_labels")
        if old and not before.unlabelled and after.unlabelled:
            whole = _mixture(old.gated, old.gated.tally, threshold)
            priced = price_gate(old.gated.tally, threshold=threshold)
            tables["kept"] = tables["kept"].join(priced.filter(regex="^precision"))
            explained = whole.explain(answers(new.gated.tally))
            if new.sliced:
                tables["slice_estimates"] = _by_slice(old.gated, new.gated, threshold, whole)
        gate, status = tables["kept"].iloc[-1], explained.status
        rows = [
            figure_row("gate_coverage", gate.coverage, gate.ci_low, gate.ci_high, gate.n),
            figure_row("no_truth_share", *explained.no_truth_share, gate.n),
            figure_row("gate_precision", *explained.precision, gate.kept),
        ]
        tables["estimates"] = pd.DataFrame(rows)
    about: dict[str, Any] = after.about | {
        "names": list(names),
        "inputs": found.inputs,
        "unlabelled": True,
        "lost_labels": not before.unlabelled,
        "unpaired_because": "a run has no labels",
        "pairs": 0,
        "threshold": threshold,
        "old_threshold": threshold,
        "threshold_source": source,
        "unlike": {},
    }
    labels = {name: getattr(before.settings, name) for name in _OF_THE_LABELS}
    result = Analysis(tables, replace(after.settings, **labels), about, found.results, after.task)
    result["findings"] = findings_table(estimate_findings(result, status), after.settings)
    return result


def _gate(found: Opened) -> tuple[float | None, str]:
    """The gate that was given, or else the one that the old run's own page rests on."""
    for run, result in reversed(list(zip(found.runs, found.results, strict=True))):
        if (threshold := (run.gated if run else result).settings.threshold) is not None:
            return threshold, "given"
    gate = the_gate(found.results[0])
    if gate is None or not np.isfinite(gate.rounded):
        return None, "none"
    return float(gate.rounded), "chosen"


def _mixture(run: Run, labelled: Tally, threshold: float) -> Mixture:
    score = labelled.confidence(threshold)
    return Mixture(labelled, score, run.settings.seed, of_parts=run.scored.parts is not None)


def _by_slice(old: Run, new: Run, threshold: float, whole: Mixture) -> pd.DataFrame:
    """A slice that the labelled run has too is estimated from its own labels: slices differ."""
    assert new.sliced is not None
    labels, own = new.sliced.labels, {}
    if old.sliced and old.by == new.by:
        own = dict(zip(grouping.slice_names(old.sliced.labels), old.sliced.tallies, strict=True))
    parts = []
    for name, tally in zip(grouping.slice_names(labels), new.sliced.tallies, strict=True):
        mixture = _mixture(old, own[name], threshold) if name in own else whole
        status, share, precision = mixture.explain(answers(tally))
        rests_on = "this slice" if name in own else "the whole run"
        row: dict[str, Any] = {"status": [status], "rests_on": [rests_on]}
        for metric, (value, low, high) in (
            ("no_truth_share", share),
            ("gate_precision", precision),
        ):
            row |= {metric: [value], f"{metric}_ci_low": [low], f"{metric}_ci_high": [high]}
        parts.append(coverage(answers(tally), np.array([whole.score])) | row)
    return grouping.stack(labels, parts, dict)
