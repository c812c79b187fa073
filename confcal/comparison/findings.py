"""What changed between two releases, in sentences."""

from typing import Any

import numpy as np

from confcal.analysis.result import Analysis
from confcal.core.columns import rows_of
from confcal.core.grouping import slice_names
from confcal.core.labels import Metric
from confcal.core.text import Finding, amount, counted, exact, outscores, percent, plural, shift

_HOW = {
    "better": "is better",
    "worse": "is worse",
    "same": "is unchanged",
    "unclear": "shows no clear change",
    "undefined": "cannot be compared",
}


def change_findings(result: Analysis, caveats: list[Finding]) -> list[Finding]:
    """Any serious caveat, the shipped gate, the answers, the ranking, the items and the pairing."""
    rows = {row.metric: row for row in rows_of(result["comparison"])}
    metrics = result.glossary
    headline = next(iter(metrics))
    answers = Finding(
        "answers",
        rows[headline].verdict,
        f"{metrics[headline].label} {_HOW[rows[headline].verdict]}.",
        f"It {_movement(rows[headline], metrics[headline])}.",
    )
    found = [_gate(result, rows), answers, _ranking(result, rows), _slices(result), _items(result)]
    found = [*found, _pairing(result), *caveats]
    first = ("unfair", "serious", "found")
    return sorted(filter(None, found), key=lambda each: each.verdict not in first)


def _movement(row: Any, metric: Metric) -> str:
    old, new = amount(row.old, metric.unit), amount(row.new, metric.unit)
    if row.verdict == "same":
        return f"stays at {new}"
    if np.isnan(row.ci_low):
        return f"goes from {old} to {new}"
    ends = " to ".join(shift(end, metric.unit, suffix=False) for end in (row.ci_low, row.ci_high))
    return f"goes from {old} to {new} ({shift(row.difference, metric.unit)}; 95% interval {ends})"


def _gate(result: Analysis, rows: dict[str, Any]) -> Finding | None:
    threshold, source = result.about["threshold"], result.about["threshold_source"]
    if threshold is None:
        return None
    gate = {
        "given": f"The shipped gate at {exact(threshold)}",
        "chosen": f"The old release's gate at {exact(threshold)}",
        "median": f"A trial gate at {exact(threshold)}",
    }[source]
    if (before := result.about["old_threshold"]) != threshold:
        gate = f"The shipped gate, moved from {exact(before)} to {exact(threshold)},"
    if "gate_precision" not in rows:
        detail = "One release has no confidences, or only a summary that did not price this gate."
        return Finding("gate", "undefined", f"{gate} cannot be compared.", detail)
    precision, kept, answers = (
        rows["gate_precision"],
        rows["gate_correct_kept"],
        result.words.answer,
    )
    answers, metrics = plural(answers), result.glossary
    detail = (
        f"The share of shown {answers} that are right "
        f"{_movement(precision, metrics['gate_precision'])}. The share of right {answers} that "
        f"pass {_movement(kept, metrics['gate_correct_kept'])}."
    )
    verdicts = (precision.verdict, kept.verdict)
    if np.isnan(precision.new) and not np.isnan(precision.old):
        verdict, what = "worse", "now lets nothing through"
    elif verdicts[0] == "worse":
        verdict, what = "worse", f"now shows a larger share of bad {answers}"
    elif verdicts[1] == "worse":
        verdict, what = "worse", f"now loses more of the right {answers}"
    elif verdicts[0] == "better":
        verdict, what = "better", f"now shows a smaller share of bad {answers}"
    elif verdicts[1] == "better":
        verdict, what = "better", f"now keeps more of the right {answers}"
    elif verdicts == ("same", "same"):
        verdict, what = "same", "does just what it did"
    elif "unclear" in verdicts:
        verdict, what = "unclear", "shows no clear change"
    else:
        verdict, what = "undefined", "has too little behind it to compare"
    for row in rows_of(result.table("matching_gate")) if verdict == "worse" else ():
        if not np.isclose(row.precision, precision.new):
            detail += (
                f" To keep about as many {answers} as before, move it to {exact(row.rounded)}, "
                f"where {percent(row.precision)} are right."
            )
    if source == "median":
        detail += " It sits near the old release's median; give --threshold to try your own."
    return Finding("gate", verdict, f"{gate} {what}.", detail)


def _ranking(result: Analysis, rows: dict[str, Any]) -> Finding | None:
    joined = result.about["with_spurious"] and "auroc_with_spurious" in rows
    row = rows.get("auroc_with_spurious" if joined else "auroc")
    if row is None or (np.isnan(row.old) and np.isnan(row.new)):
        return None
    moved = _movement(row, result.glossary["auroc"]._replace(unit="percent"))
    wrong = "wrong or spurious" if joined else "wrong"
    beats = outscores(result.settings.lower_is_surer)
    detail = f"How often a right {result.words.answer} {beats} a {wrong} one {moved}."
    if row.verdict == "worse" and "augrc" in rows and rows["augrc"].verdict == "better":
        detail += " Gates still leave less risk overall, as when easily spotted errors are fixed."
    return Finding("ranking", row.verdict, f"The confidence's ranking {_HOW[row.verdict]}.", detail)


def _items(result: Analysis) -> Finding | None:
    if "changes" not in result:
        return None
    (up, better), (down, worse), (_, same) = result["changes"].itertuples(index=False)
    item = result.words.item
    if not better + worse:
        return Finding("items", "same", f"No {item} is {up} or {down}.")
    headline = f"{counted(better, item)} {up}, {worse:,} {down}."
    return Finding("items", "changed", headline, f"The other {same:,} fare as they did.")


def _slices(result: Analysis) -> Finding | None:
    table, by = result.table("slice_changes"), result.about["by"]
    if table.empty:
        return None
    label = next(iter(result.glossary.values())).label
    worse = slice_names(table[table["verdict"] == "worse"].iloc[:, : len(by)])
    across = f"{counted(len(table), 'slice')} by {' and '.join(by)}"
    if not worse:
        return Finding("slices", "no sign", f"{label} is not shown to be worse in any of {across}.")
    detail = f"The clearest: {', '.join(worse[:3])}."
    return Finding("slices", "worse", f"{label} is worse in {len(worse)} of {across}.", detail)


def _pairing(result: Analysis) -> Finding | None:
    if not (why := result.about["unpaired_because"]):
        return None
    detail = f"That is because {why}. Its intervals are wider than paired ones would be."
    return Finding("pairing", "unpaired", "The comparison is unpaired.", detail)
