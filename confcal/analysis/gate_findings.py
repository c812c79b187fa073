"""What a gate costs and buys, in sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.result import Analysis
from confcal.confidence.gate_choice import TARGET_COLUMNS, merit
from confcal.confidence.gate_targets import WORTH_KEEPING, Targets
from confcal.confidence.tally import Tally
from confcal.core.labels import Words
from confcal.core.text import (
    Finding,
    counted,
    exact,
    from_to,
    labellable,
    measured,
    number,
    percent,
    plural,
)

# A suggested gate must gain this much more than it loses, and a promise counts for this much.
LEAST_MERIT, PROMISE_MERIT = 0.05, 0.1
_RATES = {"precision": "{} precision", "recall": "{} recall", "fpr": "a false positive rate of {}"}


def the_gate(result: Analysis) -> pd.Series | None:
    """The one gate that runs through a page, as `price_gate`'s row with `rounded` and `status`.

    It is the `given` one, else the one `chosen` or `likely` for a target, else the `cheapest`,
    else the best that is worth being `suggested`. With a `coverage` of 1, it keeps everything.
    """
    for name in ("gate", "cheapest_gate"):
        if len(table := result.table(name)):
            row = table.iloc[0]
            if pd.notna(row.threshold):
                return row
    return suggestion(result)


def suggestion(result: Analysis) -> pd.Series | None:
    """The menu's best gate, if it is worth having and no target or costs say what is best."""
    menu = result.table("gate_menu")
    if "cheapest_gate" in result or menu.empty:
        return None
    menu = menu[(menu["correct_kept"] >= WORTH_KEEPING) & (merit(menu) >= LEAST_MERIT)]
    if menu.empty:
        return None
    worth = merit(menu) + PROMISE_MERIT * (menu["status"] == "chosen")
    return menu.assign(status="suggested").iloc[int(np.argmax(worth))]


def _targets(row: Any) -> Targets:
    return {name: row[x] for name, x in TARGET_COLUMNS.items() if pd.notna(row.get(x))}


def wanted(row: Any, *, bounds: bool = True) -> str:
    """A chosen gate's targets: "at least 90% precision and at least 80% recall"."""
    sides = {name: "at most " if name == "fpr" else "at least " for name in _RATES}
    return " and ".join(
        _RATES[name].format(f"{sides[name] if bounds else ''}{100 * target:.10g}%")
        for name, target in _targets(row).items()
    )


def lead(rates: Any, choice: Any, prefix: str = "") -> float:
    """The least by which these rates clear a choice's targets; negative where they miss one."""
    targets = _targets(choice).items()
    return float(min((rates[prefix + x] - bar) * (-1 if x == "fpr" else 1) for x, bar in targets))


def gate_findings(tally: Tally, result: Analysis, sample: Finding | None) -> Iterator[Finding]:
    """The gate in use, the chosen or suggested one, and the cheapest, as far as each was asked."""
    found, say = [], result.words.say
    if "given" in result["gate"]["status"].tolist():
        found.append(_given(tally, result, sample))
    if "gate_choice" in result:
        topic = "gate_choice" if found else "gate"
        found.append(Finding(topic, *_chosen(result["gate_choice"].iloc[0], tally, result)))
    if "cheapest_gate" in result:
        found.append(_cheapest(tally, result, sample))
    for each in found or [Finding("gate", *_suggested(tally, result))]:
        yield each._replace(headline=say(each.headline), detail=say(each.detail))


def _given(tally: Tally, result: Analysis, sample: Finding | None) -> Finding:
    row, answer = result["gate"].iloc[0], result.words.answer
    gate = "saved gate" if result.settings.gate else f"gate at {exact(row.threshold)}"
    kept = row.kept_true + row.kept_spurious
    share = f"{percent(row.coverage)} of the {plural(answer)}" if kept else "nothing"
    headline, detail = f"The {gate} keeps {share}.", _ledger(row, tally, result)
    if sample and sample.verdict == "unfair":
        headline = f"These labels cannot price the {gate}."
        share = f"{percent(row.coverage)} of the {plural(labellable(answer))}"
        detail = f"It keeps {share} that are labelled, and these figures are theirs. {detail}"
    elif sample:
        headline = f"The {gate} has a precision of {_rate(row, 'precision')}."
        detail = "These labels cannot show what it loses or removes."
    return Finding("gate", "given", headline, detail)


def _cheapest(tally: Tally, result: Analysis, sample: Finding | None) -> Finding:
    row, words = result["cheapest_gate"].iloc[0], result.words
    costs = f"{number(row.cost)} per {words.answer}"
    if row.coverage == 1:
        headline, detail = "At these costs no gate pays.", f"Keeping everything costs {costs}."
    else:
        gated = row.status == "cheapest"
        best = f"a gate at {exact(row.rounded)}" if gated else "showing nothing"
        headline = f"At these costs {best} is cheapest."
        detail = f"On this run it costs {costs}, against {number(row.cost_ungated)} ungated"
        nothing = (result.settings.cost_lost or 0) * result["gate_curve"]["precision"].iloc[0]
        # The nearer rival is the one to beat.
        rival = gated and nothing < row.cost_ungated
        detail += f" and {number(nothing)} for showing nothing." if rival else "."
        detail += f" {_ledger(row, tally, result)}" if gated else ""
    if sample:
        headline = f"{headline[:-1]}, on the {_labelled(words)} only."
    return Finding("cost", row.status, headline, detail)


def _labelled(words: Words) -> str:
    return f"labelled {plural(labellable(words.answer))}"


def _rate(row: Any, name: str) -> str:
    return measured(row[name], row[f"{name}_ci_low"], row[f"{name}_ci_high"])


def _ledger(row: Any, tally: Tally, result: Analysis) -> str:
    return effects(row, tally, result.words, result["gate_curve"]["precision"].iloc[0])


def effects(row: Any, tally: Tally, words: Words, ungated: float) -> str:
    """What a priced gate removes and loses, and what becomes of the `ungated` precision."""
    (correct, wrong, spurious), answers = tally.counts, plural(words.answer)
    if tally.binary:
        sides = (("recall", "positives", correct), ("fpr", "negatives", spurious))
        shares = [f"{_rate(row, name)} of the {side}" for name, side, n in sides if n]
        does = f"flags {' and '.join(shares)}"
        if unscored := tally.aside[0]:
            does += f", counting {counted(unscored, 'positive')} with no score as not found"
    else:
        removed = [f"{percent(row.suppression)} of the {plural(words.spurious)}"] * bool(spurious)
        removed += [f"{percent(row.wrong_removed)} of the wrong {answers}"] * bool(wrong)
        both = [f"removes {' and '.join(removed)}"] * bool(removed)
        both += [f"loses {percent(row.correct_lost)} of the right {answers}"] * bool(correct)
        does = (", and " if len(removed) > 1 else " and ").join(both)
    text = f"{'It' if tally.sign > 0 else 'Keeping confidences at or under that'} {does}."
    if "recall" in _targets(row) and not tally.binary:
        text += f" Recall, the share of all true {answers} found, is {_rate(row, 'recall')}."
    if np.isnan(row.precision):
        return text
    before = percent(ungated, int(not 0.1 <= ungated <= 0.95))
    change = f"goes from {before} to {_rate(row, 'precision')}"
    return f"{text} Precision, the share of shown {answers} that are right, {change}."


def _just_reached(row: Any, words: Words) -> str:
    """What the promise costs: the gate that meets the target on this run and no more."""
    if pd.isna(row.just_threshold) or row.just_threshold == row.threshold:
        return ""
    if list(_targets(row)) == ["recall"]:
        effect = f"gives {percent(row.just_precision)} precision"
    else:
        effect = f"keeps {percent(row.just_correct_kept)} of the right {plural(words.answer)}"
    return f" With no promise, {exact(row.just_rounded)} just meets it on this run, and {effect}."


def _chosen(row: Any, tally: Tally, result: Analysis) -> tuple[str, str, str]:
    """The verdict, headline and detail on a target, or on a suggested gate."""
    words, target = result.words, wanted(row, bounds=False)
    if pd.isna(row.threshold):
        headline, detail = why_not(row, tally, words)
        if pd.notna(row.get("best_threshold")) and pd.notna(row.target):
            detail += " The command confcal gate looks for a better one, using other signals too."
        return row.status, headline, detail
    every = f"Keeping every {words.answer}"
    gate = every if row.coverage == 1 else f"A gate at {exact(row.rounded)}"
    ledger, verdict = _ledger(row, tally, result), row.status.replace("suggested", "menu")
    if pd.notna(row.clusters_needed):
        headline = f"{gate} is likely to give {target}, but that is no promise."
        return "likely", headline, f"{ledger} {why_not(row, tally, words)[1]}"
    if row.coverage == 1 and "recall" not in _targets(row):
        detail = f"With every {words.answer} kept it is {_rate(row, 'precision')}."
        return verdict, f"{target} needs no gate.", detail
    gives = "would give" if verdict == "menu" else "gives"
    promise = " The target holds with 95% confidence on data like this run's." * (verdict != "menu")
    return verdict, f"{gate} {gives} {wanted(row)}.", ledger + promise + _just_reached(row, words)


def why_not(row: Any, tally: Tally, words: Words) -> tuple[str, str]:
    """The headline and detail on why a row of `choose_gate` is no promise."""
    if row.status == "unfair_sample":
        detail = f"The {_labelled(words)} are no fair sample of those it would keep."
        return "No gate can be promised from these labels.", detail
    targets, target, answers = _targets(row), wanted(row, bounds=False), plural(words.answer)
    if pd.notna(row.threshold):
        detail = (
            "The run has too few clusters to rule out a rare kind that goes badly wrong; "
            f"if these figures hold up, about {row.clusters_needed:,.0f} clusters in all would do."
        )
        return f"No gate can be promised {target} yet.", detail
    if row.status == "one_cluster":
        detail = "Every answer comes from one cluster; label items from more of them."
        return f"No gate can be vouched for at {target}.", detail
    if row.status == "no_calls":
        detail = f"The run lacks the {'wrong' if tally.counts[0] else 'right'} {answers} it takes."
        return f"No gate can be vouched for at {target}.", detail
    # A figure just short of its target must not be rounded up to it.
    seen = {x: from_to(row[f"best_{x}"], bar, "percent")[0] for x, bar in targets.items()}
    best = f"reaches {' and '.join(_RATES[x].format(seen[x]) for x in seen)} on this run"
    at = f" at {exact(row.best_rounded)}" if "best_rounded" in row else ""
    if "recall" not in targets and tally.counts[0]:
        best += f", and keeps {percent(row.best_correct_kept)} of the right {answers}"
    if row.status == "needs_labels":
        headline = f"No gate is shown to give {target} yet."
        more = counted(row.labels_needed, f"more labelled {labellable(words.answer)}")
        more = f"{row.clusters_needed:,.0f} labelled clusters in all" if tally.clustered else more
        detail = (
            f"A gate{at} {best}, but the run is too small to be sure. "
            f"If that holds up, about {more} would give even odds of showing it."
        )
    elif list(targets) == ["recall"]:
        headline, detail = f"{target} looks out of reach.", f"Keeping everything {best}."
    else:
        headline = f"{target[0].upper()}{target[1:]} looks out of reach."
        if len(targets) > 1:
            headline = f"No gate looks able to give {target} together."
        detail = (
            f"Leaving aside gates that keep under {percent(WORTH_KEEPING)} of the right {answers}, "
            f"the nearest{at and f' ({at.strip()})'} {best}."
        )
    if row.status == "out_of_reach" and lead(row, row, "best_") >= 0:
        headline = f"No gate can be promised {target}."
        detail += " That leaves no margin for new data."
    return headline, detail


def _suggested(tally: Tally, result: Analysis) -> tuple[str, str, str]:
    menu, answer = result["gate_menu"], result.words.answer
    if "unfair_sample" in menu["status"].tolist():
        return _chosen(menu.iloc[0], tally, result)
    if not tally.counts[1:].any():
        detail = f"Every judged {answer} is right, so it could only lose some."
        return "not needed", "A gate has nothing to remove in this run.", detail
    if (row := the_gate(result)) is not None:
        return _chosen(row, tally, result)
    detail = (
        f"With no gate, {percent(result['gate_curve']['precision'].iloc[0])} of the "
        f"{plural(answer)} are right. Give --min-precision to see how far off a target is."
    )
    worth = " worth having" if len(menu) else ""
    return "none", f"No gate{worth} is shown to raise precision by much.", detail
