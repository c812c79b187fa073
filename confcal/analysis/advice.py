"""What to do, which opens a run's findings. It claims nothing that the others do not show."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from confcal.analysis.chapters.ranking import WEAK, errors, how_well, may_be_flipped
from confcal.analysis.gate_findings import effects, lead, suggestion, the_gate, wanted
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence.gate_choice import MENU, merit
from confcal.confidence.gate_targets import WORTH_KEEPING
from confcal.core.calls import CORRECT, SPURIOUS, WRONG
from confcal.core.text import Finding, counted, exact, isolated, measured, percent, plural

# An AUROC whose interval is wider than this does not settle whether a gate can work.
VAGUE = 0.2
# A share of the answers that is too small to advise on.
FEW = 0.05
# A verdict, a headline and its detail, in the report's own terms.
Advice = tuple[str, str, str]


def advice(run: Run, result: Analysis, findings: Sequence[Finding]) -> Iterator[Finding]:
    """What to do about a gate, then what the gate will miss, and where the run differs."""
    found, say = {each.topic: each for each in findings}, result.words.say
    for verdict, headline, detail in _on_the_gate(run, result, found):
        yield Finding("advice", verdict, say(headline), say(detail))
    for each in (each for each in findings if each.verdict == "near misses"):
        yield Finding("advice", "cannot say", "Decide whether near misses are right.", each.detail)
    if "slices" in found and found["slices"].verdict == "fails":
        headline = f"Do not expect the same in every {' and '.join(map(isolated, run.by))}."
        yield Finding("advice", "slices differ", headline, found["slices"].detail)


def _told(finding: Finding) -> str:
    return f"{finding.headline} {finding.detail}".strip()


def _on_the_gate(run: Run, result: Analysis, found: dict[str, Finding]) -> Iterator[Advice]:
    if "sample" in found:
        detail = "The labels at hand are no fair sample, so they cannot show what a gate would do."
        if found["sample"].verdict != "unfair":
            detail = "The labels at hand show the gate's precision, but not what it loses."
        yield "label more", "Label a random sample before you rely on a gate.", detail
        return
    if "confidence" in found:
        yield "do not gate", "Do not gate on this as a confidence.", _told(found["confidence"])
        return
    if not run.tally.n:
        yield "cannot say", "Build no gate on this run yet.", _told(found["ranking"])
        return
    gate, choice = the_gate(result), result.table("gate_choice")
    targeted = len(choice) and run.tally.counts[CORRECT]
    if gate is None and "cost" in found and not targeted:
        yield "do not gate", "At these costs, show nothing.", found["cost"].detail
    elif (gate is None and not targeted) or _only_meets_recall(result, gate):
        yield _without(run, result, found)
    elif gate is not None:
        yield from _with(run, result, found, gate)
    if targeted and (gate is None or gate.status not in ("chosen", "likely")):
        yield _for_the_target(run, choice.iloc[0], found.get("gate_choice") or found["gate"])


def _with(run: Run, result: Analysis, found: dict[str, Finding], gate: Any) -> Iterator[Advice]:
    """On the page's gate, what would do better, and what it leaves undone."""
    verdict, headline, detail = _at(run, result, gate)
    yield verdict, headline, detail
    sound = verdict in ("gate", "label more")
    if gate.status == "given" and (not sound or gate.correct_lost > 0.5):
        yield from _instead(run, result, found, sound=sound)
    yield from _unrated(run, result)
    if sound and gate.coverage < 1:
        yield from _blind_spot(run, result, gate)


def _helps(result: Analysis, gate: Any) -> bool:
    """Whether it is shown to do better than dropping answers at random."""
    ungated = result["gate_curve"]["precision"].iloc[0]
    stops_spurious = gate.suppression_ci_low > 1 - gate.correct_kept_ci_low
    return bool(gate.precision_ci_low > ungated or (stops_spurious and gate.precision > ungated))


def _only_meets_recall(result: Analysis, gate: Any) -> bool:
    """Whether a target chose a gate on a useless confidence, as one for recall alone can."""
    every = result["discrimination_with_spurious"].iloc[0]
    chosen = gate is not None and gate.status in ("chosen", "likely") and gate.coverage < 1
    return chosen and every.ci_high < WEAK and not (how_well(every) or _helps(result, gate))


def _at(run: Run, result: Analysis, gate: Any) -> Advice:
    """On the page's gate. One that a target chose has its evidence; any other must show some."""
    name = "the saved gate" if result.settings.gate else f"the gate at {exact(gate.rounded)}"
    detail, likely = _effects(run, result, gate), pd.notna(gate.get("clusters_needed"))
    saved = run.draft and run.draft.inputs.gate
    if saved and saved.is_broken_by(gate, result.settings.mix):
        names = {"min_precision": "target", "min_recall": "target_recall", "max_fpr": "target_fpr"}
        promised = wanted({column: saved.promise.get(name) for name, column in names.items()})
        return "do not gate", f"Fit {name} again: it no longer gives {promised}.", detail
    if gate.coverage == 1:
        if gate.status == "given":
            return "do not gate", f"Do not count on {name}: it removes nothing.", detail
        if likely:
            return "label more", "Keep everything for now, and label more clusters.", detail
        why = "at these costs no gate pays" if gate.status == "cheapest" else "the target is met"
        if pd.notna(gate.get("target_recall")):
            why = f"no gate is sure to give {wanted(gate)}"
        return "no gate needed", f"Keep everything: {why}.", detail
    if gate.status == "given" and gate.correct_kept < WORTH_KEEPING:
        return "do not gate", f"Loosen {name}: it hides nearly every right answer.", detail
    if gate.precision_ci_high < result["gate_curve"]["precision"].iloc[0]:
        return "do not gate", f"Drop {name}: it lowers precision.", detail
    if gate.status == "given" and "gate_choice" in result:
        choice = result["gate_choice"].iloc[0]
        if lead(gate, choice) < 0:
            target = wanted(choice, bounds=False)
            return "do not gate", f"Do not count on {name} for {target}.", detail
    if gate.status in ("given", "cheapest") and not _helps(result, gate):
        return "unproven", f"Do not count on {name}: it is not shown to help.", detail
    start = f"{'Use' if gate.status == 'given' else 'Set'} {name}"
    if likely:
        return "label more", f"{start} for now, and label more clusters.", detail
    spare = f"if you can spare most right {plural(result.words.answer)}"
    if gate.status == "given" and gate.correct_lost > 0.5:
        return "gate", f"{start} only {spare}.", detail
    cost = f", {spare}" if gate.correct_lost > 0.5 else ""
    return "gate", f"{start} to {_purpose(run, result, gate)}{cost}.", detail


def _instead(
    run: Run, result: Analysis, found: dict[str, Finding], *, sound: bool
) -> Iterator[Advice]:
    """What to do in place of a given gate that is costly, or is not even `sound`."""
    if result.settings.gate or "gate_menu" not in result or "cost" in found:
        return
    better = suggestion(result)
    if better is None and not sound:
        yield _without(run, result, found)
    elif better is not None and merit(better) > merit(the_gate(result)):
        verdict = "gate" if pd.isna(better.clusters_needed) else "label more"
        headline = f"Consider a gate at {exact(better.rounded)} instead."
        yield verdict, headline, _effects(run, result, better)


def _removed(run: Run, result: Analysis, gate: Any) -> dict[str, tuple[float, int]]:
    """For each kind of error that the run has, the share that a gate removes, and of how many."""
    words, counts = result.words, run.tally.counts
    # A reader of the first line has not yet been told what "spurious" means.
    spurious = f"{plural(words.answer)} on {plural(words.item)} {words.empty}"
    if result.with_spurious or run.tally.binary:
        spurious = plural(words.spurious)
    kinds = {
        f"wrong {plural(words.answer)}": (gate.wrong_removed, counts[WRONG]),
        spurious: (gate.suppression, counts[SPURIOUS]),
    }
    return {kind: (share, n) for kind, (share, n) in kinds.items() if n}


def _most(share: float, n: int) -> bool:
    """Whether a share of so many leads a half clearly enough to be "most" on new data too."""
    return bool(share >= max(2 / 3, 0.5 + n**-0.5))


def _purpose(run: Run, result: Analysis, gate: Any) -> str:
    if gate.status == "chosen":
        return f"get {wanted(gate)}"
    stopped = [kind for kind, removed in _removed(run, result, gate).items() if _most(*removed)]
    if not stopped:
        return "raise precision"
    return f"stop most {stopped[0] if len(stopped) == 1 else 'errors'}"


def _effects(run: Run, result: Analysis, gate: Any) -> str:
    """What it did on this run, and to how many answers that does not apply."""
    tally, words = run.gated.tally, result.words
    said = effects(gate, tally, words, result["gate_curve"]["precision"].iloc[0])
    if gate.coverage == 1:
        precision = measured(gate.precision, gate.precision_ci_low, gate.precision_ci_high)
        said = f"With no gate, {precision} of the {plural(words.answer)} are right."
    if result.settings.mix is not None:
        said += " That is at the given mix."
    if unrated := tally.aside[: SPURIOUS + 1].sum():
        said += f" That leaves out {counted(unrated, words.answer)} with no confidence."
    if pd.notna(gate.get("clusters_needed")):
        said += " It is no promise: the run has too few clusters."
    return said


def _unrated(run: Run, result: Analysis) -> Iterator[Advice]:
    """Where so many answers have no confidence that the gate is not the whole decision."""
    tally, answers = run.gated.tally, plural(result.words.answer)
    unrated = tally.aside[: SPURIOUS + 1].sum()
    if (share := unrated / (unrated + tally.n)) > FEW:
        detail = f"They are {percent(share)} of all. A gate must pass every one of them, or none."
        yield "blind spot", f"Decide what to do with the {answers} that have no confidence.", detail


def _blind_spot(run: Run, result: Analysis, gate: Any) -> Iterator[Advice]:
    """Where a gate stops most errors of one kind, and lets through most of the other."""
    removed = _removed(run, result, gate)
    if len(removed) < 2 or max(removed.values())[0] <= 0.5:
        return
    kind = min(removed, key=removed.__getitem__)
    share, n = removed[kind]
    if not _most(1 - share, n):
        return
    detail = f"It lets {percent(1 - share)} of them through."
    if not result.settings.gate and "discrimination_spurious" in result:
        tables = {"spurious": "discrimination_spurious", "wrong": "discrimination"}
        missed, caught = sorted(tables, key=lambda x: result[tables[x]]["auroc"].iloc[0])
        weak, strong = (how_well(result[tables[x]].iloc[0]) for x in (missed, caught))
        # The rankings explain it only if the kind that gets through is the one ranked worse.
        if strong and weak != strong and (missed == "wrong") == kind.startswith("wrong "):
            detail += (
                f" The confidence tells right {plural(result.words.answer)} from {caught} ones "
                f"{strong}, but from {missed} ones {f'only {weak}' if weak else 'not clearly'}."
            )
    yield "blind spot", f"It will not catch most {kind}.", detail


def _label_more(run: Run) -> str:
    return "Label more clusters" if run.tally.clustered else "Label more"


def _for_the_target(run: Run, choice: Any, finding: Finding) -> Advice:
    """On a target that the page's gate does not come from."""
    if choice.status == "chosen":
        how = (
            f"set the gate at {exact(choice.rounded)}" if choice.coverage < 1 else "keep everything"
        )
        return "gate", f"For {wanted(choice)}, {how}.", finding.detail
    target = wanted(choice, bounds=False)
    if choice.status == "out_of_reach":
        return "do not gate", f"Do not count on a gate for {target}.", finding.detail
    return "label more", f"{_label_more(run)} before you count on {target}.", finding.detail


def _without(run: Run, result: Analysis, found: dict[str, Finding]) -> Advice:
    """Where no target was set and no gate is worth suggesting."""
    tally, answer = run.tally, result.words.answer
    every = result["discrimination_with_spurious"].iloc[0]
    if not (every.n_wrong and every.n_correct):
        return _one_sided(run, result)
    if result["largest_tie"]["n"].iloc[0] == tally.n:
        return "do not gate", "Do not gate on this confidence.", _told(found["ranking"])
    evidence = (
        f"The confidence puts a right {answer} above a {errors(result, pooled=True)} one in "
        f"{measured(every.auroc, every.ci_low, every.ci_high)} of pairs, where a coin manages 50%."
    )
    if every.ci_high < 0.5:
        if may_be_flipped(run):
            evidence += " See whether its scale runs the other way (--lower-is-surer)."
        return "do not gate", "Do not gate on this confidence as it stands.", evidence
    more = f"{_label_more(run)} before you choose a gate."
    if not (every.ci_high < WEAK or every.ci_high - every.ci_low <= VAGUE):
        detail = f"{evidence} That is too uncertain to show whether a gate would help."
        return "label more", more, detail
    detail = f"No gate is shown to raise precision by much. {evidence}"
    if every.auroc < WEAK:
        return "do not gate", "Do not gate on this confidence.", detail
    if _lacks_only_evidence(result):
        detail = f"{evidence} So a gate is likely to help, but this run can promise none."
        return "label more", more, detail
    return "set a target", "Set a target or costs before you choose a gate.", detail


def _lacks_only_evidence(result: Analysis) -> bool:
    """Whether a gate worth having reaches, on this run, a target that the menu cannot promise."""
    curve = result["gate_curve"]
    promised = max([curve["precision"].iloc[0], *result["gate_menu"]["target"]])
    reached = curve.loc[curve["correct_kept"] >= WORTH_KEEPING, "precision"].max()
    return any(promised < target <= reached for target in MENU)


def _one_sided(run: Run, result: Analysis) -> Advice:
    """Where the answers that have a confidence are all right, or none is."""
    tally, answer, ungated = run.tally, result.words.answer, result["gate_curve"].iloc[0]
    side = "right" if tally.counts[CORRECT] else "wrong"
    detail = f"Every judged {answer} with a confidence ({tally.n:,} in all) is {side}."
    if side == "wrong" and "tolerance" in run.task.options and not result.with_spurious:
        detail += " If small errors do no harm, allow more with --tolerance."
    if not tally.binary and ungated.precision_ci_high < FEW:
        return "do not gate", f"No gate can help while no {answer} counts as right.", detail
    unrated_errors = tally.aside[WRONG : SPURIOUS + 1].any()
    if not (tally.binary or unrated_errors) and ungated.precision_ci_low > 1 - FEW:
        return "no gate needed", "Keep everything: a gate has nothing to remove.", detail
    return "label more", "Label more before you build a gate.", detail
