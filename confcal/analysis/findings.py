"""What the evidence supports, in sentences that stay true for any run."""

from typing import Any

import numpy as np

from confcal.analysis.gate_findings import gate_findings
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.analysis.sample_findings import sample_finding
from confcal.analysis.strays import stray_finding
from confcal.confidence.bands import FLAT, shape
from confcal.core.calls import MISSED, SILENT, SPURIOUS, UNJUDGED
from confcal.core.grouping import slice_names
from confcal.core.text import Finding, counted, exact, measured, number, percent, plural

# One confidence is worth a finding when it holds this share of the answers, and this many.
TIED_SHARE, FEWEST_TIED = 0.25, 5
NAMED_SLICES = 3


def findings(run: Run, result: Analysis) -> list[Finding]:
    """Every finding on a run, the ones that matter most first."""
    metrics = {row.metric: row for row in result["metrics"].itertuples()}
    sample = sample_finding(run, result.about["unit"])
    found = [sample, run.grouping, run.task.describe(metrics, run.scored)]
    found += [_ranking(run, result), _spurious(run, result)]
    if run.tally.n:
        found += gate_findings(run.tally, result, sample)
        found += [_shape(run, result), _saturation(run, result), _calibration(run, result)]
    found += [_slices(result), *_notes(run, result), *run.scored.findings]
    return [each for each in found if each is not None]


def _no_confidences(run: Run) -> Finding:
    answer, outcomes = run.scored.words.answer, run.tally.outcomes
    if outcomes[: SPURIOUS + 1].any():
        headline = "This run has no confidences."
        detail = "Name their column with --confidence to see if they rank, and to price a gate."
    elif outcomes[UNJUDGED]:
        headline = f"No {answer} is judged right or wrong, so the confidence cannot be checked."
        detail = run.task.how_to_judge
    else:
        headline, detail = f"There are no {plural(answer)} whose confidence could be checked.", ""
    return Finding("ranking", "undefined", headline, detail)


def _ranking(run: Run, result: Analysis) -> Finding:
    tally, answer = run.tally, run.scored.words.answer
    if not tally.n:
        return _no_confidences(run)
    plain, joined = (result[f"discrimination{x}"].iloc[0] for x in ("", "_with_spurious"))
    leads = tally.counts[SPURIOUS] and (result.about["with_spurious"] or not plain.n_wrong)
    row = joined if leads else plain
    if np.isnan(row.auroc):
        side = "right" if row.n_correct else "wrong or spurious" if tally.counts[2] else "wrong"
        return Finding(
            "ranking",
            "undefined",
            "There is nothing to rank.",
            f"Every judged {answer} with a confidence ({tally.n:,} in all) is {side}, and ranking "
            "takes both right and wrong ones.",
        )
    tie = result["largest_tie"].iloc[0]
    if tie.n == tally.n:
        detail = f"All {counted(tally.n, answer)} have the same one, {exact(tie.confidence)}."
        return Finding("ranking", "not shown", "The confidence cannot rank.", detail)
    beats = "is rated surer than" if tally.sign < 0 else "outscores"
    detail = (
        f"A right {answer} {beats} a wrong{' or spurious' if leads else ''} one "
        f"{_of_the_time(row)}; a coin would manage 50%."
    )
    if tally.counts[SPURIOUS] and not leads:
        detail += f" With the spurious ones counted as wrong, it does so {_of_the_time(joined)}."
    if row.ci_low > 0.5:
        how = "weakly" if row.auroc < 0.7 else "moderately well" if row.auroc < 0.85 else "well"
        return Finding("ranking", "better than chance", f"The confidence ranks {how}.", detail)
    if row.ci_high < 0.5:
        change = "leave out" if tally.sign < 0 else "add"
        detail += f" If the scale runs the other way, {change} --lower-is-surer."
        return Finding("ranking", "reversed", "The confidence ranks backwards.", detail)
    if np.isnan(row.ci_low):
        detail += " All come from one cluster, so there is no interval."
    return Finding("ranking", "not shown", "The confidence is not shown to rank.", detail)


def _of_the_time(row: Any) -> str:
    value, _, interval = measured(row.auroc, row.ci_low, row.ci_high).partition(" ")
    return f"{value} of the time {interval}".strip()


def _spurious(run: Run, result: Analysis) -> Finding | None:
    words, outcomes = run.scored.words, run.tally.outcomes
    spurious, answers = outcomes[SPURIOUS], outcomes[: SPURIOUS + 1].sum()
    without, items = spurious + outcomes[SILENT], f"{plural(words.item)} {words.empty}"
    if result.about["with_spurious"]:
        if not spurious:
            return None
        headline = f"{percent(spurious / answers)} of the {plural(words.answer)} are spurious."
        detail = f"That is {counted(spurious, words.spurious)} among {answers:,} judged."
        return Finding("spurious", "present", headline, detail)
    if spurious:
        headline = f"{percent(spurious / without)} of {items} were given one."
        detail = (
            f"That is {spurious:,} of {without:,}, and makes {percent(spurious / answers)} of all "
            f"the judged {plural(words.answer)} spurious."
        )
        return Finding("spurious", "present", headline, detail)
    if without:
        detail = f"The detector stayed silent on all {items} ({without:,})."
        return Finding("spurious", "none", f"No {words.answer} is spurious.", detail)
    if "blank_truth" not in run.task.options or not answers:
        return None
    detail = f"The run has no {items}, so it cannot show how often those are given one."
    return Finding(
        "spurious", "untested", f"Spurious {plural(words.answer)} went untested.", detail
    )


def _shape(run: Run, result: Analysis) -> Finding | None:
    table = result["bands"]
    if table.empty:
        return None
    found = shape(run.tally.two_sided(result.about["with_spurious"]), run.settings.bands)

    def change(pair: tuple[int, int]) -> str:
        names = {0: "the least sure band", len(table) - 1: "the surest band"}
        ends = [
            f"{percent(table['accuracy'][i])} in "
            + names.get(i, f"the band from {number(table['low'][i], 3)}")
            for i in pair
        ]
        return f"from {ends[0]} to {ends[1]}"

    least, most = percent(table["accuracy"].min()), percent(table["accuracy"].max())
    across = f"Across {counted(len(table), 'band')} it " + (
        f"is {least}" if least == most else f"runs between {least} and {most}"
    )
    if found.rise and found.fall:
        headline = "Accuracy both rises and falls as the detector gets surer."
        detail = f"It rises {change(found.rise)}, and falls {change(found.fall)}."
    elif pair := found.rise or found.fall:
        headline = f"Accuracy {found.verdict} as the detector gets surer."
        # The two ends tell it more fairly than the widest gap, unless they hide it.
        overall = table["accuracy"].iloc[-1] - table["accuracy"].iloc[0]
        pair = (0, len(table) - 1) if overall * (1 if found.rise else -1) > 0 else pair
        detail = f"It goes {change(pair)}. Any step the other way could be chance."
    elif len(table) == 1:
        headline = "There is no trend in accuracy to judge."
        detail = f"The answers form a single band, with accuracy {least}."
    elif found.verdict == "flat":
        headline = "Accuracy is flat, however sure the detector is."
        detail = f"{across}, and no two differ by more than {100 * FLAT:.0f} points."
    else:
        headline = "The bands do not show whether accuracy rises with confidence."
        detail = f"{across}." if least == most else f"{across}, which chance could explain."
    return Finding("shape", found.verdict, headline, detail)


def _saturation(run: Run, result: Analysis) -> Finding | None:
    tie = result["largest_tie"].iloc[0]
    if tie.share < TIED_SHARE or tie.n < FEWEST_TIED:
        return None
    answers = plural(run.scored.words.answer)
    value = exact(tie.confidence)
    return Finding(
        "saturation",
        "saturated" if tie.surest else "tied",
        f"{percent(tie.share)} of the {answers} have a confidence of exactly {value}.",
        f"No gate can tell those {int(tie.n):,} apart, and {percent(tie.correct / tie.n)} of them "
        "are right" + (": that is the strictest a gate can be." if tie.surest else "."),
    )


def _calibration(run: Run, result: Analysis) -> Finding:
    rows = {row.metric: row for row in result["calibration"].itertuples()}
    ece, floor, accuracy = rows["ece"], rows["ece_noise_floor"], rows["accuracy"]
    if np.isnan(ece.value):
        if strays := stray_finding(run):
            return strays
        why = "Lower is surer" if run.tally.sign < 0 else "It does not stay within 0 to 1"
        detail = (
            f"{why}, so calibration does not apply. The command confcal recalibrate maps it to one."
        )
        return Finding("calibration", "undefined", "The confidence is not a probability.", detail)
    promised = rows["mean_confidence"].value
    detail = (
        f"It averages {percent(promised, 1)}, and "
        f"{measured(accuracy.value, accuracy.ci_low, accuracy.ci_high)} of the "
        f"{plural(run.scored.words.answer)} are right. Band by band it is off by "
        f"{100 * ece.value:.1f} points"
    )
    detail += (
        "." if np.isnan(floor.value) else f"; chance alone would give {100 * floor.value:.1f}."
    )
    if promised > accuracy.ci_high + 1e-9:
        verdict, headline = "overconfident", "As a probability, the confidence is too high."
    elif promised < accuracy.ci_low - 1e-9:
        verdict, headline = "underconfident", "As a probability, the confidence is too low."
    elif ece.value > floor.ci_high + 1e-9 and ece.ci_low > 0:
        verdict, headline = (
            "miscalibrated",
            "As a probability, the confidence is off in places.",
        )
    else:
        verdict, headline = (
            "not shown",
            "As a probability, the confidence is not shown to be off.",
        )
    return Finding("calibration", verdict, headline, detail)


def _slices(result: Analysis) -> Finding | None:
    table = result.table("slices")
    if table.empty or not table["n"].any():
        return None
    by = result.about["by"]
    table = table.assign(label=slice_names(table.iloc[:, : len(by)]))
    tested = int(table[["p_ranking", "p_gate"]].notna().any(axis=1).sum())
    across = f"{counted(len(table), 'slice')} by {' and '.join(by)}"
    parts = []
    for p, column, claim in (
        ("p_ranking", "auroc", "A right answer outscores a wrong one less often in"),
        ("p_gate", "precision", "The gate's precision is lower than elsewhere in"),
    ):
        failing = table[table[p] <= 0.05].sort_values(p)
        named = [f"{r.label} ({percent(getattr(r, column))})" for r in failing.itertuples()]
        if more := len(named[NAMED_SLICES:]):
            named[NAMED_SLICES:] = [f"and {more} more"]
        if named:
            parts.append(f"{claim} {', '.join(named)}.")
    if parts:
        n = int((table[["p_ranking", "p_gate"]] <= 0.05).any(axis=1).sum())
        headline = f"The confidence does worse in {n:,} of {across}."
        return Finding("slices", "fails", headline, " ".join(parts))
    if not tested:
        detail = "It takes two slices with five right and five wrong answers, in several clusters."
        return Finding("slices", "too few", f"There is too little to compare {across}.", detail)
    few = len(table) - tested
    gated = " or the gate hold less well" if table["p_gate"].notna().any() else ""
    detail = f"In none of the {tested:,} tested does it rank worse than elsewhere{gated}"
    detail += f"; {few:,} had too little to test." if few else "."
    detail += " The answers themselves may still differ from slice to slice."
    headline = f"The confidence shows no weak spot among {across}."
    return Finding("slices", "no sign", headline, detail)


def _notes(run: Run, result: Analysis) -> list[Finding]:
    tally, words, unit = run.tally, run.scored.words, result.about["unit"]
    notes = []
    if run.task.rule and (rule := run.task.rule(run.settings.plain(), run.scored)):
        notes.append(Finding("note", "rule", f"A {words.answer} counts as right if {rule}."))
    if tally.n and (unrated := tally.aside[: SPURIOUS + 1].sum()):
        headline = f"The confidence is missing for {counted(unrated, words.answer)}."
        detail = "Those count in the task's metrics, but not in the ranking or the gate."
        notes.append(Finding("note", "no confidence", headline, detail))
    if tally.n and (missed := tally.outcomes[MISSED]):
        headline = f"The detector missed {counted(missed, unit)}."
        detail = "A miss counts in the task's metrics, but has no place in the ranking or the gate."
        notes.append(Finding("note", "missed", headline, detail))
    if 0 < (unjudged := tally.outcomes[UNJUDGED]) < tally.outcomes.sum():
        headline = f"{counted(unjudged, unit)} could not be judged."
        notes.append(
            Finding("note", "unjudged", headline, "The confidence tables leave those out.")
        )
    if result.settings.no_truth_share is not None:
        share = percent(result.settings.no_truth_share)
        headline = f"Gates are priced for a mix of {share} {plural(words.item)} {words.empty}."
        detail = (
            "Precision and coverage are reweighted to that mix; counts are as seen in this run."
        )
        notes.append(Finding("note", "reweighted", headline, detail))
    return notes
