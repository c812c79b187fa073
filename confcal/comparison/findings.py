"""What changed between two releases, in sentences."""

from typing import Any, NamedTuple

import numpy as np

from confcal.analysis.result import Analysis
from confcal.core.columns import rows_of
from confcal.core.grouping import slice_names
from confcal.core.labels import Metric
from confcal.core.text import (
    Finding,
    amount,
    counted,
    exact,
    from_to,
    outscores,
    percent,
    plural,
    shift,
)

_HOW = {
    "better": "is better",
    "worse": "is worse",
    "same": "is unchanged",
    "unclear": "shows no clear change",
    "undefined": "cannot be compared",
}


class _Rate(NamedTuple):
    """What to call one of a gate's rates, and what the gate does if that is worse or better."""

    share: str
    worse: str
    better: str


_GATE = {
    "gate_precision": _Rate(
        "The share of shown $answers that are right",
        "shows a larger share of bad $answers",
        "shows a smaller share of bad $answers",
    ),
    "gate_correct_kept": _Rate(
        "The share of right $answers that pass",
        "loses more of the right $answers",
        "keeps more of the right $answers",
    ),
}
_CUT_OFF = {
    "gate_recall": _Rate("Recall", "misses more positives", "finds more positives"),
    "gate_fpr": _Rate("The false positive rate", "flags more negatives", "flags fewer negatives"),
    "gate_precision": _Rate("Precision", "is less precise", "is more precise"),
}


def change_findings(result: Analysis, caveats: list[Finding]) -> list[Finding]:
    """Any serious caveat, the shipped gate, the answers, the ranking, the items and the pairing."""
    rows = {row.metric: row for row in rows_of(result["comparison"])}
    headline = next(iter(result.glossary))
    found = [_gate(result, rows), _figure("answers", rows[headline], result)]
    if "spurious_rate" in rows and rows["spurious_rate"].verdict in ("better", "worse"):
        found.append(_figure("spurious", rows["spurious_rate"], result))
    found += [_ranking(result, rows), _slices(result), _items(result), _pairing(result), *caveats]
    first = ("unfair", "serious", "found")
    return sorted(filter(None, found), key=lambda each: each.verdict not in first)


def _figure(topic: str, row: Any, result: Analysis) -> Finding:
    metric = result.glossary[row.metric]
    headline = f"{metric.label} {_HOW[row.verdict]}."
    return Finding(topic, row.verdict, headline, f"It {_movement(row, metric)}.")


def _movement(row: Any, metric: Metric) -> str:
    old, new = from_to(row.old, row.new, metric.unit)
    if row.verdict == "same":
        return f"stays at {amount(row.new, metric.unit)}"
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
        "saved": "The shipped gate",
    }[source]
    if source != "saved" and (before := result.about["old_threshold"]) != threshold:
        gate = f"The shipped gate, moved from {exact(before)} to {exact(threshold)},"
    say, answers, metrics = result.words.say, plural(result.words.answer), result.glossary
    if "gate_precision" not in rows:
        detail = "One release has no confidences, or only a summary that did not price this gate."
        return Finding("gate", "undefined", say(f"{gate} cannot be compared."), say(detail))
    told = _CUT_OFF if "gate_fpr" in metrics else _GATE
    said = [f"{each.share} {_movement(rows[name], metrics[name])}." for name, each in told.items()]
    verdict, what = _gate_verdict({told[name]: rows[name].verdict for name in told})
    precision = rows["gate_precision"]
    if np.isnan(precision.new) and not np.isnan(precision.old):
        verdict, what = "worse", "now lets nothing through"
    for row in rows_of(result.table("matching_gate")) if verdict == "worse" else ():
        if not np.isclose(row.precision, precision.new):
            said.append(
                f"To keep about as many $answers as before, move it to {exact(row.rounded)}, "
                f"where {percent(row.precision)} are right."
            )
    if source == "median":
        said.append("It sits near the old release's median; give --threshold to try your own.")
    texts = (say(x.replace("$answers", answers)) for x in (f"{gate} {what}.", " ".join(said)))
    return Finding("gate", verdict, *texts)


def _gate_verdict(verdicts: dict[_Rate, str]) -> tuple[str, str]:
    """A gain in one of a gate's rates does not excuse a loss in another."""
    for way in ("worse", "better"):
        for rate in (rate for rate, verdict in verdicts.items() if verdict == way):
            return way, f"now {getattr(rate, way)}"
    if set(verdicts.values()) == {"same"}:
        return "same", "does just what it did"
    if "unclear" in verdicts.values():
        return "unclear", "shows no clear change"
    return "undefined", "has too little behind it to compare"


def _ranking(result: Analysis, rows: dict[str, Any]) -> Finding | None:
    plain, every = (getattr(rows.get(x), "verdict", None) for x in ("auroc", "auroc_with_spurious"))
    # A confidence may rank wrong answers as well as ever, and no longer tell the spurious ones.
    joined = every and (result.with_spurious or (plain != "worse" and every == "worse"))
    row = rows.get("auroc_with_spurious" if joined else "auroc")
    if row is None or (np.isnan(row.old) and np.isnan(row.new)):
        return None
    moved = _movement(row, result.glossary["auroc"]._replace(unit="percent"))
    wrong = "wrong or spurious" if joined else "wrong"
    beats = outscores(result.settings.lower_is_surer)
    detail = f"How often a right {result.words.answer} {beats} a {wrong} one {moved}."
    if row.verdict == "worse" and "augrc" in rows and rows["augrc"].verdict == "better":
        detail += " Gates still leave less risk overall, as when easily spotted errors are fixed."
    texts = f"The confidence's ranking {_HOW[row.verdict]}.", detail
    return Finding("ranking", row.verdict, *map(result.words.say, texts))


def _items(result: Analysis) -> Finding | None:
    if "changes" not in result:
        return None
    (up, better), (down, worse), (_, same) = result["changes"].itertuples(index=False)
    item, where = result.words.item, " at that cut-off" * ("gate_fpr" in result.glossary)
    if not better + worse:
        return Finding("items", "same", f"No {item} is {up} or {down}{where}.")
    headline = f"{counted(better, item)} {up}, {worse:,} {down}{where}."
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
