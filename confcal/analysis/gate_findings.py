"""What a gate costs and buys, in sentences."""

from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.result import Analysis
from confcal.confidence.gate_choice import merit
from confcal.confidence.gate_targets import WORTH_KEEPING
from confcal.confidence.tally import Tally
from confcal.core.labels import Words
from confcal.core.text import Finding, counted, exact, labellable, measured, number, percent, plural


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
    menu = result.table("gate_menu")
    if "cheapest_gate" in result or menu.empty:
        return None
    menu = menu[menu["correct_kept"] >= WORTH_KEEPING]
    if (promised := menu["status"] == "chosen").any():
        menu = menu[promised]
    if menu.empty:
        return None
    return menu.assign(status="suggested").iloc[int(np.argmax(merit(menu)))]


def gate_findings(tally: Tally, result: Analysis, sample: Finding | None) -> list[Finding]:
    """The gate in use, the chosen or suggested one, and the cheapest, as far as each was asked."""
    words, ungated = result.words, result["gate_curve"]["precision"].iloc[0]

    def ledger(row: Any) -> str:
        return _ledger(row, tally, words, ungated)

    found = []
    if result.settings.threshold is not None:
        row = result["gate"].iloc[0]
        kept = row.kept_true + row.kept_spurious
        share = "nothing" if not kept else f"{percent(row.coverage)} of the {plural(words.answer)}"
        headline = f"The gate at {exact(row.threshold)} keeps {share}."
        detail = ledger(row)
        if sample and sample.verdict == "unfair":
            headline = f"These labels cannot price the gate at {exact(row.threshold)}."
            share = f"{percent(row.coverage)} of the {plural(labellable(words.answer))}"
            detail = f"It keeps {share} that are labelled, and these figures are theirs. {detail}"
        elif sample:
            precision = measured(row.precision, row.precision_ci_low, row.precision_ci_high)
            headline = f"The gate at {exact(row.threshold)} has a precision of {precision}."
            detail = "These labels cannot show what it loses or removes."
        found.append(Finding("gate", "given", headline, detail))
    topic = "gate_choice" if found else "gate"
    if "gate_choice" in result:
        row = result["gate_choice"].iloc[0]
        if row.status == "likely":
            found.append(_likely(topic, row, words, ledger(row)))
        elif row.status != "chosen":
            found.append(_no_gate(topic, row, words))
        elif row.coverage == 1:
            headline = f"{_target(row)} precision needs no gate."
            precision = measured(row.precision, row.precision_ci_low, row.precision_ci_high)
            detail = f"With every {words.answer} kept it is {precision}."
            found.append(Finding(topic, "chosen", headline, detail))
        else:
            headline = f"A gate at {exact(row.rounded)} gives at least {_target(row)} precision."
            found.append(Finding(topic, "chosen", headline, f"{ledger(row)} {_PROMISE}"))
    elif not found and "cheapest_gate" not in result:
        found.append(_menu(result, tally, ungated))
    if "cheapest_gate" in result:
        row = result["cheapest_gate"].iloc[0]
        costs = f"{number(row.cost)} per {words.answer}"
        if row.coverage == 1:
            headline, detail = "At these costs no gate pays.", f"Keeping everything costs {costs}."
        else:
            gated = row.status == "cheapest"
            best = f"a gate at {exact(row.rounded)}" if gated else "showing nothing"
            headline = f"At these costs {best} is cheapest."
            detail = f"On this run it costs {costs}, against {number(row.cost_ungated)} ungated."
            detail += f" {ledger(row)}" if gated else ""
        if sample:
            headline = f"{headline[:-1]}, on the {_labelled(words)} only."
        found.append(Finding("cost", row.status, headline, detail))
    return found


_PROMISE = "The target holds with 95% confidence on data like this run's."


def _labelled(words: Words) -> str:
    return f"labelled {plural(labellable(words.answer))}"


def _target(row: Any) -> str:
    return f"{100 * row.target:.10g}%"


def _ledger(row: Any, tally: Tally, words: Words, ungated: float) -> str:
    correct, wrong, spurious = tally.counts
    answers = plural(words.answer)
    removed = [f"{percent(row.suppression)} of the {plural(words.spurious)}"] if spurious else []
    removed += [f"{percent(row.wrong_removed)} of the wrong {answers}"] if wrong else []
    effects = [f"removes {' and '.join(removed)}"] if removed else []
    if correct:
        effects.append(f"loses {percent(row.correct_lost)} of the right {answers}")
    start = "It" if tally.sign > 0 else "Keeping confidences at or under that"
    text = f"{start} {(', and ' if len(removed) > 1 else ' and ').join(effects)}"
    if np.isnan(row.precision):
        return text + "."
    precision = measured(row.precision, row.precision_ci_low, row.precision_ci_high)
    change = f"goes from {percent(ungated)} to {precision}"
    return f"{text}. Precision, the share of shown {answers} that are right, {change}."


def _likely(topic: str, row: Any, words: Words, ledger: str) -> Finding:
    gate = (
        f"Keeping every {words.answer}" if row.coverage == 1 else f"A gate at {exact(row.rounded)}"
    )
    headline = f"{gate} is likely to give {_target(row)} precision, but that is no promise."
    detail = (
        "The run has too few clusters to rule out a rare kind that goes badly wrong; "
        f"if this precision holds up, about {row.clusters_needed:,.0f} clusters in all would do."
    )
    return Finding(topic, "likely", headline, f"{ledger} {detail}")


def _no_gate(topic: str, row: Any, words: Words) -> Finding:
    if row.status == "unfair_sample":
        detail = f"The {_labelled(words)} are no fair sample of those it would keep."
        return Finding(topic, row.status, "No gate can be promised from these labels.", detail)
    target = _target(row)
    best = f"The best gate reaches {percent(row.best_precision, 1)} on this run"
    if row.status == "needs_labels":
        headline = f"No gate is shown to give {target} precision yet."
        more = counted(row.labels_needed, f"more labelled {labellable(words.answer)}")
        detail = f"{best}, on too few answers to be sure. "
        detail += f"If that holds up, about {more} would give even odds of showing it."
    elif row.status == "one_cluster":
        headline = f"No gate can be vouched for at {target} precision."
        detail = "Every answer comes from one cluster; label items from more of them."
    else:
        headline = f"{target} precision looks out of reach."
        detail = f"{best}, leaving aside those that keep only a handful."
    return Finding(topic, row.status, headline, detail)


def _menu(result: Analysis, tally: Tally, ungated: float) -> Finding:
    menu, words = result["gate_menu"], result.words
    if "unfair_sample" in menu["status"].tolist():
        return _no_gate("gate", menu.iloc[0], words)
    if not tally.counts[1:].any():
        detail = f"Every judged {words.answer} is right, so it could only lose some."
        return Finding("gate", "not needed", "A gate has nothing to remove in this run.", detail)
    row = the_gate(result)
    if row is None:
        detail = (
            f"With no gate, {percent(ungated)} of the {plural(words.answer)} are right. "
            "Give --min-precision to see how far off a target is."
        )
        headline = "No gate is shown to raise precision by much."
        return Finding("gate", "none", headline, detail)
    if pd.notna(row.clusters_needed):
        return _likely("gate", row, words, _ledger(row, tally, words, ungated))
    headline = f"A gate at {exact(row.rounded)} would give at least {_target(row)} precision."
    return Finding("gate", "menu", headline, _ledger(row, tally, words, ungated))
