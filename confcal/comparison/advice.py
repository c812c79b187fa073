"""What to do with a new release, as far as a comparison and its checks can tell."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.result import Analysis, findings_table
from confcal.comparison.caveats import SERIOUS
from confcal.core.columns import rows_of
from confcal.core.text import Finding, counted, exact, isolated, plural, shift

# A test finds a change four times in five once that is 2.8 standard errors, where it needs 1.96.
_FOR_POWER = (2.8 / 1.96) ** 2
# A guess at more than this many times the labels would rest on noise.
_MOST_GROWTH = 25


def advise(result: Analysis) -> None:
    """Put the advice first among a comparison's findings. Call it again once there are `checks`."""
    statuses = {row.status for row in rows_of(result.table("checks"))}
    if result.unlabelled and not statuses & {"fail", "inconclusive"}:
        # Checks that pass cannot make up for labels, so the advice on those stands.
        return
    others = result["findings"].query("topic != 'advice'")
    advice = findings_table([_advice(result)], result.settings)
    result["findings"] = pd.concat([advice, others], ignore_index=True)


def _say(verdict: str, headline: str, *sentences: str) -> Finding:
    return Finding("advice", verdict, headline, " ".join(filter(None, sentences)))


def _advice(result: Analysis) -> Finding:
    new = isolated(result.about["names"][1])
    new = "the new release" if new == "new" else new
    checks = [row for row in rows_of(result.table("checks")) if row.status != "unchecked"]
    shown = _shown(result)
    worse, better = ([x.headline for x in shown if x.verdict == way] for way in ("worse", "better"))
    doubts = [x.headline for x in result.findings if x.verdict in ("serious", "unfair")]
    if checks:
        return _by_checks(result, new, checks, worse, doubts)

    unlike = max(result.about["unlike"].values(), default=0) > SERIOUS
    unfair = any(each.verdict == "unfair" for each in result.findings)
    harmed = {each.topic for each in shown if each.verdict == "worse"}
    if not (unlike or unfair):
        if harmed & {"answers", "spurious"}:
            return _say("do not ship", f"Do not ship {new}.", *worse)
        if "gate" in harmed:
            headline = result.words.say("Do not ship {new} with this gate.", new=new)
            return _say("do not ship", headline, *worse, *better, _moved_gate(result))
    if doubts:
        headline = f"These runs cannot show whether to ship {new}."
        return _say("not shown", headline, *doubts, "Settle that, and compare again.")
    if worse:
        return _say("not shown", f"Weigh what got worse before you ship {new}.", *worse, *better)
    return _unharmed(result, new, shown, better)


def _shown(result: Analysis) -> list[Finding]:
    """The findings that bear on shipping. A trial gate is nobody's, so it has no say."""
    topics = {"answers", "spurious", "ranking", "slices"}
    topics |= set() if result.about["threshold_source"] == "median" else {"gate"}
    return [each for each in result.findings if each.topic in topics]


def _by_checks(
    result: Analysis, new: str, checks: list[Any], worse: list[str], doubts: list[str]
) -> Finding:
    """The project's own standard decides, though it may not cover all that changed."""
    failed, undecided = (
        [x for x in checks if x.status == each] for each in ("fail", "inconclusive")
    )
    which = [f"{row.check}; found: {row.found}." for row in failed or undecided]
    some = f"{len(which):,} of its {len(checks):,} checks" if len(checks) > 1 else "its check"
    if failed:
        gated = any(row.metric.startswith("gate") for row in failed)
        headline = f"Do not ship {new}: it fails {some}."
        return _say("do not ship", headline, *which, _moved_gate(result) if gated else "")
    if undecided:
        reasons = dict.fromkeys(row.reason for row in undecided if row.reason)
        remedy = "Settle that, and run it again." if reasons else _label_more(result)
        headline = f"Do not ship {new} yet: {some} cannot be decided."
        return _say("not shown", headline, *which, *reasons, remedy)
    if worse or doubts:
        headline = f"The checks pass, but weigh what they leave out before you ship {new}."
        return _say("not shown", headline, *worse, *doubts)
    return _say("ship", f"Ship {new}: it passes every check.", _lesser_losses(result))


def _lesser_losses(result: Analysis) -> str:
    """What is worse among the figures that do not decide."""
    rows = result["comparison"].query("verdict == 'worse'")["metric"]
    if result.about["threshold_source"] == "median":
        rows = rows[~rows.str.startswith("gate_")]
    if rows.empty:
        return "Nothing is shown to be worse, though small losses cannot be ruled out."
    labels = ", ".join(result.glossary[name].label for name in rows)
    return f"Check first that you do not rely on these, which look worse: {labels}."


def _unharmed(result: Analysis, new: str, shown: list[Finding], better: list[str]) -> Finding:
    """Nothing is shown to be worse, which is not to say that nothing is."""
    verdicts = {each.topic: each.verdict for each in shown}
    name, metric = next(iter(result.glossary.items()))
    row = next(each for each in rows_of(result["comparison"]) if each.metric == name)
    unsettled = f"It is not shown whether to ship {new}."
    if verdicts.get("gate") == "undefined" or row.verdict == "undefined":
        undefined = [each.headline for each in shown if each.verdict == "undefined"]
        remedy = "Compare two runs of the same items that both have those figures."
        return _say("not shown", unsettled, *undefined, *better, remedy)
    # Gains elsewhere do not show that the answers themselves are no worse.
    if better and row.verdict in ("better", "same"):
        return _say("ship", f"Ship {new}.", *better, _lesser_losses(result))
    if row.verdict == "same":
        headline = f"These {plural(result.words.item)} show no gain from shipping {new}."
        return _say("not shown", headline, f"{metric.label} is unchanged.", _lesser_losses(result))
    low, high = (
        shift(end, metric.unit, suffix=end == row.ci_high) for end in (row.ci_low, row.ci_high)
    )
    reach = f"{metric.label} may have changed by anything from {low} to {high}."
    tolerate = "If a loss of that size would do no harm, say so in a max_drop check."
    return _say("not shown", unsettled, reach, *better, _label_more(result, row), tolerate)


def _label_more(result: Analysis, row: Any = None) -> str:
    """What would narrow an interval, and by how much where a change was seen."""
    item, cluster = result.words.item, result.about["cluster"]
    if result.about["unpaired_because"]:
        return f"Comparing both on the same {plural(item)} would narrow that."
    units = f"clusters by {isolated(cluster)}" if cluster else f"labelled {plural(item)}"
    if row is not None and row.difference:
        toward_zero = row.difference - (row.ci_low if row.difference > 0 else row.ci_high)
        if (growth := _FOR_POWER * (toward_zero / row.difference) ** 2) <= _MOST_GROWTH:
            n = float(f"{growth * result.about['pairs']:.2g}")
            enough = (
                f"{ceil(growth)} times the {units}" if cluster else counted(n, f"labelled {item}")
            )
            return f"It would take about {enough} to show a change of the size seen."
    return f"Four times the {units} would about halve the range."


def _moved_gate(result: Analysis) -> str:
    """The threshold that undoes a shift in the confidence's scale, if there was one."""
    now = result["comparison"].query("metric == 'gate_precision'")["new"]
    for row in rows_of(result.table("matching_gate")):
        if len(now) and not np.isclose(row.precision, now.iloc[0]):
            said = "A gate at {at} would keep about as many answers as before; compare again there."
            return result.words.say(said, at=exact(row.rounded))
    return ""
