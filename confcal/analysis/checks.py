"""A release's checks: passed or failed only where the whole interval says so."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from confcal.analysis.project import Check, Entry, known
from confcal.analysis.summary import Analysis, glossary
from confcal.core.errors import InputError
from confcal.core.wording import amount, shift, span

# Exit statuses, the one that outranks the others first.
EXIT = {"error": 2, "fail": 1, "inconclusive": 3, "pass": 0}


def worst(statuses: Iterable[str]) -> str:
    """The status that outranks the rest; nothing to check is a pass."""
    return min(statuses, key=list(EXIT).index, default="pass")


def validate(entry: Entry) -> None:
    """Refuse a check that could never be decided."""
    metrics, settings = glossary(entry.settings.task), entry.settings
    for check in entry.checks:
        if check.metric == "precision" and settings.positive is None:
            raise InputError("the precision at the threshold is called gate_precision; rename it")
        known([check.metric], metrics, "metric")
        if check.metric.startswith("gate_") and settings.threshold is None:
            raise InputError(f"{check.metric} is measured at the shipped gate; add `threshold`")
        share = metrics[check.metric].unit == "percent" and metrics[check.metric].better == "higher"
        if (share or check.metric.startswith("auroc")) and check.bar > 1:
            raise InputError(f"{check.metric} runs from 0 to 1; write {check.bar / 100:g}")
        if check.metric == "aurc":
            raise InputError("aurc has no interval to check; use augrc")
        if check.rule == "max_drop" and (metrics[check.metric].better is None or check.bar < 0):
            raise InputError("max_drop takes a size from 0 up, on a metric with a better direction")


def judge(check: Check, result: Analysis, change: Analysis | None) -> dict[str, Any]:
    """One row of results: the check, the figure and its interval, a `status` and a sentence."""
    metric, drop = result.glossary[check.metric], check.rule == "max_drop"
    table = result.figures()
    if drop and change is not None:
        table = change["comparison"].rename(columns={"difference": "value"})
    rows = table.loc[table["metric"] == check.metric, ["value", "ci_low", "ci_high"]].to_numpy()
    value, low, high = rows[0] if len(rows) and not (drop and change is None) else [np.nan] * 3
    floor = metric.better == "higher" if drop else check.rule == "min"
    bar = -check.bar if drop and floor else check.bar
    passed, failed = (low >= bar, high < bar) if floor else (high <= bar, low > bar)
    if drop:
        asked = f"may worsen by at most {shift(check.bar, metric.unit).lstrip('+')}"
        ends = " to ".join(shift(end, metric.unit, suffix=False) for end in (low, high))
        found = f"{shift(value, metric.unit)} ({'no interval' if np.isnan(low) else ends})"
    else:
        asked = f"must be at {'least' if floor else 'most'} {amount(check.bar, metric.unit)}"
        found = f"{amount(value, metric.unit)} ({span(low, high, metric.unit, 1)})"
    if np.isnan(value):
        found = "no baseline to compare with" if drop and change is None else "undefined"
    if drop and change is not None:
        # Runs that are unlike can hide a drop, though a drop that shows through still fails.
        for caveat in change["findings"].query("verdict == 'serious'")["headline"]:
            passed, found = False, f"{found}. {caveat[:-1]}"
    figures = {"value": value, "ci_low": low, "ci_high": high}
    return {
        **check._asdict(),
        **{name: None if np.isnan(x) else float(x) for name, x in figures.items()},
        "status": "pass" if passed else "fail" if failed else "inconclusive",
        "check": f"{metric.label} {asked}",
        "found": found,
    }
