"""A release's checks: passed only where the whole interval clears the bar, on the whole run."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.result import Analysis, glossary
from confcal.analysis.settings import RunSettings
from confcal.comparison import left_out
from confcal.comparison.left_out import Gap
from confcal.core.errors import InputError
from confcal.core.labels import Metric
from confcal.core.text import amount, percent, shift, span
from confcal.releases.config import Check, Standard, known
from confcal.releases.worst_case import at_worst, population

# Exit statuses, the one that outranks the others first.
EXIT = {"error": 2, "fail": 1, "inconclusive": 3, "unchecked": 0, "pass": 0}
COLUMNS = [
    *("metric", "rule", "bar", "value", "ci_low", "ci_high"),
    *("status", "check", "found", "reason", "partial"),
]
# The causes of a gap that can hide a fault in each kind of figure.
_HARMED_BY = {
    "truths": ("truths",),
    "values": ("truths",),
    "answers": ("truths", "answers"),
    "claims": ("truths", "answers"),
    "confidences": ("truths", "answers", "confidences"),
}


def worst(statuses: Iterable[str]) -> str:
    """The status that outranks the rest."""
    return min(statuses, key=list(EXIT).index, default="unchecked")


def validate(standard: Standard, settings: RunSettings) -> None:
    """Refuse a check that could never be decided, or whose bar is in the wrong units."""
    metrics = glossary(settings.task)
    for check in standard.checks:
        of_a_class = settings.task == "classification" and settings.positive is not None
        gated = f"gate_{check.metric}"
        if gated in metrics and not (of_a_class and check.metric in metrics):
            raise InputError(f"the {check.metric} at the threshold is called {gated}; rename it")
        if of_a_class and check.metric.startswith("gate_"):
            raise InputError(f'{check.metric} is of every class; for one, use task = "binary"')
        known([check.metric], metrics, "metric")
        if check.metric.startswith("gate_") and settings.threshold is None and not settings.gate:
            problem = f"{check.metric} is measured at the shipped gate"
            raise InputError(f"{problem}; add `threshold` or `gate`")
        if check.metric == "accuracy_strict" and not settings.accept:
            raise InputError("accuracy_strict is measured beside `accept`; use accuracy")
        if check.metric == "aurc":
            raise InputError("aurc has no interval to check; use augrc")
        if check.rule == "max_drop" and (metrics[check.metric].better is None or check.bar < 0):
            raise InputError("max_drop takes a size from 0 up, on a metric with a better direction")
        _check_units(check, metrics[check.metric])


def _check_units(check: Check, metric: Metric) -> None:
    name, rule, bar, in_percent = check
    given = f"{name} = {{ {rule} = {bar:g} }}"
    if in_percent:
        if metric.unit != "percent":
            raise InputError(f"{name} is no percentage; give its {rule} as a plain number")
        # An error rate can pass 100%, so a bar there is taken as written.
        if metric.better == "lower" and metric.average != "share":
            return
    if metric.most is None:
        return
    # Only a floor can sit at the very top; anything else there could never fail.
    if bar > metric.most or (bar == metric.most and rule != "min"):
        remedy = f"write {bar / 100:g}" if metric.most == 1 and not in_percent else "lower it"
        raise InputError(f"{given} cannot be meant, as it runs from 0 to {metric.most:g}; {remedy}")
    if metric.most == 100 and rule != "max_drop" and 0 < bar <= 1:
        raise InputError(f"{given} cannot be meant, as it runs from 0 to 100; write {bar * 100:g}")


def check(result: Analysis, standard: Mapping[str, Any]) -> pd.DataFrame:
    """Does a run, or the new side of a comparison, pass these checks? A row for each.

    `standard` is written as in confcal.toml: `checks`, and perhaps `max_missing`. With
    `new_baseline`, nothing rests on the old side.
    """
    if not isinstance(result, Analysis):
        raise InputError("checks are made on what cc.analyse or cc.analyse_change gives")
    held_to = Standard.of(standard)
    baseline, run = result.sides or (None, result)
    validate(held_to, run.settings)
    return pd.DataFrame(
        _judge_all(held_to, run, baseline, result if result.sides else None), columns=COLUMNS
    )


def _judge_all(
    standard: Standard, result: Analysis, baseline: Analysis | None, change: Analysis | None
) -> list[dict[str, Any]]:
    rows = [_judged(check, standard, result, baseline, change) for check in standard.checks]
    gated = any(check.metric.startswith("gate_") for check in standard.checks)
    # A gate that shows nothing is a broken release, whichever figures were to be checked.
    if (
        rows
        and not gated
        and _keeps_nothing(result)
        and (len(result["gate_curve"]) or result.unlabelled)
    ):
        row = {"metric": "gate", "check": "The gate must keep something", "found": "nothing"}
        rows.append(
            dict.fromkeys(COLUMNS) | row | {"status": "fail", "reason": "", "partial": False}
        )
    return rows


def lacks_items(standard: Standard, change: Analysis | None) -> bool:
    """Whether a run has lost too many of its baseline's items to take that one's place."""
    if change is None or standard.new_baseline:
        return False
    if change.unlabelled:
        return bool(change.about["lost_labels"])
    lost = left_out.gaps_of(change)
    return sum(gap.share for gap in lost if gap.needs == "truths") > standard.max_missing + 1e-12


def _keeps_nothing(result: Analysis) -> bool:
    if result.unlabelled:
        return "estimates" in result and not result["estimates"]["kept"].iloc[0]
    answers = result["outcomes"].query("outcome in ('correct', 'wrong', 'spurious')")["n"].sum()
    if (result.settings.threshold is None and not result.settings.gate) or not answers:
        return False
    return not result["gate"][["kept_true", "kept_spurious"]].to_numpy().sum()


def _judged(
    check: Check,
    standard: Standard,
    result: Analysis,
    baseline: Analysis | None,
    change: Analysis | None,
) -> dict[str, Any]:
    metric, drop = result.glossary[check.metric], check.rule == "max_drop"
    floor = metric.better == "higher" if drop else check.rule == "min"
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | {"reason": "", "partial": False}
    row |= {"metric": check.metric, "rule": check.rule, "bar": check.bar}
    row["check"] = f"{metric.label} {_asked(check, metric)}"
    if standard.new_baseline:
        baseline = change = None
        if drop:
            return row | {"status": "unchecked", "found": "not judged in a new baseline"}
    if check.metric.startswith("gate_") and _keeps_nothing(result):
        return row | {"status": "fail", "found": "the gate keeps nothing"}
    if result.unlabelled:
        return row | _without_labels(check, metric, result, standard.max_missing)
    if change is not None and change.unlabelled:
        baseline = change = None
    if drop and change is None:
        value = low = high = np.nan
        row["found"] = "no baseline to compare with"
    else:
        value, low, high = _change(check, result, change) if drop else _figure(check, result)
        row["found"] = _found(value, low, high, metric, drop)
    figures = {"value": value, "ci_low": low, "ci_high": high}
    row |= {name: _or_null(x) for name, x in figures.items()}

    bar = -check.bar if drop and floor else check.bar
    near, far = (low, high) if floor else (high, low)
    reasons = _doubts(check, result, change if drop else None, standard.max_missing)
    doubted = bool(reasons)
    gaps, earlier_gaps = _gaps(check, result, baseline, change)
    share = max(sum(gap.share for gap in each) for each in (gaps, earlier_gaps))
    if share > standard.max_missing + 1e-12:
        reasons += [gap.reason for gap in gaps] + [f"Baseline: {x.reason}" for x in earlier_gaps]
        if not drop:
            near = at_worst(near, check.metric, result, gaps, upward=not floor)
        elif baseline is not None and change is not None:
            # The old release might have done its best on what the new one did its worst.
            old, new = _row(change["comparison"], check.metric, ["old", "new"])
            earlier_gaps += [gap for gap in gaps if gap.needs == "truths"]
            near += at_worst(new, check.metric, result, gaps, upward=not floor) - new
            near -= at_worst(old, check.metric, baseline, earlier_gaps, upward=floor) - old
        if not np.isnan(value):
            reasons.append(_worst_case(near, metric, drop, standard.max_missing))
    status = _status(np.nan if doubted else near, far, bar, floor=floor)
    return row | {"status": status, "reason": " ".join(reasons), "partial": bool(reasons)}


def _without_labels(
    check: Check, metric: Metric, result: Analysis, allowed: float
) -> dict[str, Any]:
    """Only what a gate keeps can be checked. An estimate of any other figure is no evidence."""
    if check.metric != "gate_coverage":
        reason = "The run has no labels, and only gate_coverage can be checked without them."
        return {"status": "inconclusive", "found": "undefined", "reason": reason, "partial": True}
    value, low, high = _figure(check, result)
    floor, items = check.rule == "min", result["outcomes"]["n"].sum()
    near, far = (low, high) if floor else (high, low)
    rated, reason = result["estimates"]["n"].iloc[0], ""
    if items - rated > allowed * items:
        # The gate shows none of those, so a detector that falls silent must not pass a floor.
        near = near * rated / items if floor else near
        reason = f"No answer or no confidence is given for {items - rated:,} of {items:,} items. "
        reason += _worst_case(near, metric, False, allowed)
    return {
        **{"value": value, "ci_low": _or_null(low), "ci_high": _or_null(high)},
        "found": _found(value, low, high, metric, False),
        "status": _status(near, far, check.bar, floor=floor),
        "reason": reason,
        "partial": bool(reason),
    }


def _or_null(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _status(near: float, far: float, bar: float, *, floor: bool) -> str:
    """From the interval's end that is nearer to failing, and its other end."""
    cleared, missed = (near >= bar, far < bar) if floor else (near <= bar, far > bar)
    # A fault that shows through partial evidence still fails.
    return "fail" if missed else "pass" if cleared else "inconclusive"


def _row(table: Any, metric: str, columns: list[str]) -> Any:
    rows = table.loc[table["metric"] == metric, columns].to_numpy(dtype=float)
    return rows[0] if len(rows) else np.full(len(columns), np.nan)


def _figure(check: Check, result: Analysis) -> Any:
    return _row(result.figures(), check.metric, ["value", "ci_low", "ci_high"])


def _change(check: Check, result: Analysis, change: Any) -> tuple[float, float, float]:
    """The change and its interval, which allows for changes too rare to show in so few items."""
    metric, wanted = result.glossary[check.metric], ["difference", "ci_low", "ci_high", "new"]
    difference, low, high, new = _row(change["comparison"], check.metric, wanted)
    size = 1.0 if metric.average == "share" else abs(new) or metric.most or np.nan
    # The rule of three: what n items do not show may still befall 3 in n.
    unseen = size * 3 / max(3, population(check.metric, result))
    return difference, np.minimum(low, difference - unseen), np.maximum(high, difference + unseen)


def _gaps(
    check: Check, result: Analysis, baseline: Analysis | None, change: Analysis | None
) -> tuple[list[Gap], list[Gap]]:
    """What the figure leaves out of the run, and for a `max_drop`, out of the baseline too."""
    gaps = left_out.within(result, check.metric)
    if baseline is None or change is None:
        return gaps, []
    causes = _HARMED_BY[result.glossary[check.metric].rests_on]
    gaps = left_out.together(gaps, [x for x in left_out.gaps_of(change) if x.needs in causes])
    return gaps, left_out.within(baseline, check.metric) if check.rule == "max_drop" else []


def _doubts(check: Check, result: Analysis, change: Analysis | None, allowed: float) -> list[str]:
    """Why no margin could be wide enough: the labels are no fair sample, or the runs unlike."""
    # A comparison's findings hold those on either run's labels.
    sample = (change or result)["findings"].query("topic == 'sample'")
    if check.metric == "gate_precision":
        sample = sample[sample["verdict"] != "fair where kept"]
    unlike = {} if change is None else change.about["unlike"]
    # Other settings mar every item, whatever share is allowed.
    return [
        *sample["headline"],
        *(x for x, share in unlike.items() if share > allowed or share == 1),
    ]


def _asked(check: Check, metric: Metric) -> str:
    if check.rule == "max_drop":
        return f"may worsen by at most {shift(check.bar, metric.unit).lstrip('+')}"
    side = "least" if check.rule == "min" else "most"
    return f"must be at {side} {amount(check.bar, metric.unit)}"


def _found(value: float, low: float, high: float, metric: Metric, drop: bool) -> str:
    if np.isnan(value):
        return "undefined"
    if not drop:
        return f"{amount(value, metric.unit)} ({span(low, high, metric.unit, 1)})"
    ends = " to ".join(shift(end, metric.unit, suffix=False) for end in (low, high))
    return f"{shift(value, metric.unit)} ({'no interval' if np.isnan(low) else ends})"


def _worst_case(end: float, metric: Metric, drop: bool, allowed: float) -> str:
    over = f"That is over the {percent(allowed, 0 if allowed * 100 % 1 == 0 else 1)} allowed"
    if np.isnan(end):
        return f"{over}, and nothing bounds what those could do to this figure."
    reach = shift(end, metric.unit) if drop else amount(end, metric.unit)
    return f"{over}; with those at their worst, it could be {reach}."
