"""Two releases' runs, from their settings to the tables of a comparison report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from confcal.analysis.chapters.gate import with_rounded
from confcal.analysis.draft import log
from confcal.analysis.items import shown_rows
from confcal.analysis.loading import AnyRun, given
from confcal.analysis.result import Analysis, findings_table
from confcal.analysis.run import Run
from confcal.analysis.settings import RunOptions, RunSettings
from confcal.comparison import left_out, metrics, pairing, unlabelled
from confcal.comparison.advice import advise
from confcal.comparison.caveats import partial, unlike
from confcal.comparison.figures import GATE_SCORE, GatedRun
from confcal.comparison.findings import change_findings
from confcal.comparison.opening import MOST_PAIRED, SIDES
from confcal.comparison.significance import Measured
from confcal.comparison.together import stacked, told_apart
from confcal.confidence.gate_sweep import price_gate, spurious_weight
from confcal.core import intervals
from confcal.core.arrays import Bools
from confcal.core.calls import CORRECT, SILENT, UNJUDGED, outcome_codes, weights
from confcal.core.columns import rows_of
from confcal.core.errors import InputError, in_file
from confcal.core.labels import Metric
from confcal.core.text import Finding, counted

MOST_SLICES = 50
NO_PAIRED_TEST = ("ece", "brier")


def analyse_change(
    old: AnyRun,
    new: AnyRun,
    *,
    names: Sequence[str] | None = None,
    stored: str | Path | None = None,
    **options: Unpack[RunOptions],
) -> Analysis:
    """Every table of a comparison by name. Each side is as for `analyse`, or a JSON summary.

    `names` are what the two releases are called. `stored` is the summary that the old one was
    judged on, which stands in for its files where those have changed.
    """
    sides = [given(each, options) for each in (old, new)]
    # The items are the same on both sides, so what one keeps private the other must too.
    if not sides[0].settings.mistakes:
        sides[1] = given(new, {**options, "mistakes": 0})
    settings = [each.settings for each in sides]
    runs, results, why_not = opened = unlabelled.opened_with_or_without_labels(sides, stored)
    tasks = [each.about["task"] for each in results]
    if tasks[0] != tasks[1]:
        raise InputError(f"cannot compare a {tasks[0]} run with a {tasks[1]} run; check --task")
    log.info("Comparing")
    names = list(names or told_apart(settings) or SIDES)
    if any(each.unlabelled for each in results):
        return unlabelled.estimated(opened, names)
    threshold, source = _shipped(settings[1], *results)
    shipped = results[0].settings.threshold if stored else settings[0].threshold
    thresholds = (threshold if shipped is None else shipped, threshold)
    if any(each.settings.gate for each in results):
        # A saved gate's threshold is on its own score, so neither side can borrow the other's.
        thresholds, source = (_given(results[0]), _given(results[1])), "saved"
        threshold = thresholds[1]
    pairs = pairing.unpaired(why_not) if why_not else _pairs(runs)
    measured = list(map(_measured, runs, results, thresholds))
    if runs[0] and runs[1] and not pairs.why_not:
        with in_file(settings[1].run):
            tables, compared = _paired(
                runs[0], runs[1], pairs, thresholds, measured, results[1].glossary
            )
    else:
        table = metrics.table(metrics.unpaired(*measured), results[1].glossary)
        tables, compared = {"comparison": table}, 0
    pooled = ["bands_with_spurious"] * all("bands_with_spurious" in each for each in results)
    for name in ("outcomes", "bands", *pooled, "gate_curve"):
        both = {side: each.table(name) for side, each in zip(SIDES, results, strict=True)}
        tables[name] = stacked(both, "release")
    if runs[0] and runs[1] and thresholds[0] is not None and source != "saved":
        tables["matching_gate"] = _matching(runs[0], runs[1], thresholds[0])
    tables["left_out"] = left_out.since(runs, results, pairs)
    differing = unlike(runs, results, pairs)
    about = results[1].about | {
        "names": names,
        "inputs": opened.inputs,
        "unpaired_because": pairs.why_not,
        "pairs": compared,
        "threshold": threshold,
        "old_threshold": thresholds[0],
        "threshold_source": source,
        "unlike": {each.headline: share for each, share in differing},
    }
    named = replace(results[1].settings, name=settings[1].name)
    result = Analysis(tables, named, about, results, results[1].task)
    caveats = [*_assumptions(*results), *(each for each, _ in differing), *partial(result)]
    if compared < len(pairs.new):
        shared = counted(len(pairs.new), result.words.item)
        headline = f"The changes cover {compared:,} of the {shared} that both runs have."
        caveats.append(Finding("caveat", "minor", headline, "Only one run judges the others."))
    result["findings"] = findings_table(change_findings(result, caveats), settings[1])
    advise(result)
    return result


def _assumptions(old: Analysis, new: Analysis) -> list[Finding]:
    """The findings on the labels and the clusters, which the comparison rests on too."""
    found = {}
    for result, start in ((old, "In the old run: "), (new, "")):
        for row in rows_of(result["findings"]):
            if row.topic == "sample" or (row.topic == "cluster" and result is new):
                detail = row.text.removeprefix(row.headline).strip()
                found[row.verdict] = Finding(row.topic, row.verdict, start + row.headline, detail)
    return list(found.values())


def _given(result: Analysis) -> float | None:
    """The threshold of the gate in use, whether that is a plain one or a saved one."""
    rows = rows_of(result.table("gate"))
    return next((row.threshold for row in rows if row.status == "given"), None)


def _shipped(settings: RunSettings, old: Analysis, new: Analysis) -> tuple[float | None, str]:
    """The threshold to try on both releases, and where it came from."""
    for threshold in (settings.threshold, new.settings.threshold, old.settings.threshold):
        if threshold is not None:
            return threshold, "given"
    for row in rows_of(old.table("gate")):
        if row.status in ("chosen", "likely") and np.isfinite(row.rounded):
            return row.rounded, "chosen"
    curve = old.table("gate_curve")
    curve = curve[np.isfinite(curve["rounded"])] if len(curve) else curve
    if curve.empty:
        return None, "none"
    # Even with no gate in use, one at the median shows whether the scale has moved.
    return float(curve["rounded"].iloc[int((curve["coverage"] - 0.5).abs().argmin())]), "median"


def _pairs(runs: tuple[Run | None, ...]) -> pairing.Pairs:
    old, new = runs
    if old is None or new is None or old.scanned or new.scanned:
        return pairing.unpaired(f"pairing is limited to runs of {MOST_PAIRED:,} rows")
    return pairing.pair(old.calls, new.calls)


def _paired(
    old: Run,
    new: Run,
    pairs: pairing.Pairs,
    thresholds: Sequence[float | None],
    measured: Sequence[Mapping[str, Measured]],
    glossary: Mapping[str, Metric],
) -> tuple[dict[str, pd.DataFrame], int]:
    """The tables on the items that both runs have and have judged, and how many those are."""
    weight = spurious_weight(new.tally, new.settings.mix)
    before, after = (
        GatedRun(x.task, *_with_gate_scores(x), new.cluster, threshold, x.tally.sign, weight)
        for x, threshold in zip((old, new), thresholds, strict=True)
    )
    pairs = metrics.judged_in_both(before, after, pairs)
    untested = (
        {
            name: each[name]
            for name in NO_PAIRED_TEST
            if name in each and not np.isnan(each[name].value)
        }
        for each in measured
    )
    found = metrics.changes(before, after, pairs) | metrics.unpaired(*untested)
    tables = {"comparison": metrics.table(found, glossary)}
    tables |= _changed(old, new, pairs, thresholds)
    if new.by:
        sliced = metrics.by_slice(before, after, pairs, new.by, MOST_SLICES)
        tables["slice_comparison"] = sliced
        tables["slice_changes"] = _slice_changes(sliced, next(iter(glossary)))
    return tables, len(pairs.new)


def _with_gate_scores(run: Run) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Its calls and parts, with a saved gate's scores beside the confidences."""
    calls, parts, gated = run.calls, run.scored.parts, run.gated.scored
    if gated is run.scored:
        return calls, parts
    if parts is None or gated.parts is None:
        return calls.assign(**{GATE_SCORE: gated.calls["confidence"].to_numpy()}), None
    return calls, parts.assign(**{GATE_SCORE: gated.parts["confidence"].to_numpy()})


def _slice_changes(table: pd.DataFrame, headline: str) -> pd.DataFrame:
    """The headline metric in each slice, the clearest change first, allowing for their number."""
    rows = table[table["metric"] == headline]
    p = intervals.holm(rows["p_value"].to_numpy())
    chance = rows["verdict"].isin(("better", "worse")) & (p > intervals.ALPHA)
    rows = rows.assign(p_value=p, verdict=rows["verdict"].mask(chance, "unclear"))
    return rows.sort_values("p_value", kind="stable", ignore_index=True)


def _measured(run: Run | None, result: Analysis, threshold: float | None) -> dict[str, Measured]:
    """Each figure with its own interval, the gate's being those at the shipped threshold."""
    gate = result.table("gate_curve")
    if run is not None and threshold is not None:
        mix = run.settings.mix
        gate = price_gate(run.gated.tally, threshold=threshold, no_truth_share=mix)
    elif not gate.empty:
        # A summary knows only the thresholds on its curve.
        gate = gate[(gate["threshold"] == threshold) | (gate["rounded"] == threshold)].head(1)
    figures = Analysis(result | {"gate": gate}, result.settings, result.about).figures()
    return {name: Measured(*row) for name, *row in figures.itertuples(index=False)}


def _matching(old: Run, new: Run, threshold: float) -> pd.DataFrame:
    """The new release's gate that keeps the share of answers which the shipped one kept before."""
    kept = np.nan_to_num(price_gate(old.tally, threshold=threshold)["coverage"].iloc[0])
    rank = min(round((1 - kept) * new.tally.n), new.tally.n - 1)
    # That rank may fall inside a tie, which a gate must keep or drop whole.
    past = new.tally.under(new.tally.at([rank] if kept and new.tally.n else []), "right").sum(
        axis=0
    )
    scores = new.tally.at(np.minimum([rank] * len(past) + list(past), new.tally.n - 1))
    mix = new.settings.mix
    gates = price_gate(new.tally, threshold=new.tally.confidence(scores), no_truth_share=mix)
    gate = gates.take(np.argsort(np.abs(gates["coverage"].to_numpy() - kept))[:1])
    return with_rounded(gate, new.tally)


def _good(calls: pd.DataFrame, run: Run, threshold: float | None) -> Bools:
    """Which items fare well. A yes-or-no score's do so only at a cut-off."""
    codes, sign = outcome_codes(calls), run.tally.sign
    if run.tally.binary and threshold is not None:
        return (sign * calls["confidence"].to_numpy() >= sign * threshold) == (codes == CORRECT)
    return (codes == CORRECT) | (codes == SILENT)


def _changed(
    old: Run, new: Run, pairs: pairing.Pairs, thresholds: Sequence[float | None]
) -> dict[str, pd.DataFrame]:
    """How many items got better and worse, and the clearest of each."""
    before, after = old.calls.take(pairs.old), new.calls.take(pairs.new)
    figure = new.task.item_figure
    if figure is None:
        codes = [outcome_codes(each) for each in (before, after)]
        gated = (old.gated.calls.take(pairs.old), new.gated.calls.take(pairs.new))
        good = np.array([*map(_good, gated, (old, new), thresholds)], dtype=int)
        gain = (good[1] - good[0]) * ((codes[0] != UNJUDGED) & (codes[1] != UNJUDGED))
        # The changes that the new release is surest of come first.
        rank = np.nan_to_num(new.tally.sign * after["confidence"].to_numpy(), nan=-np.inf)
        names, shown = ("fixed", "broken"), ["prediction", "outcome", "confidence"]
    else:
        way = 1 if next(iter(new.task.metrics.values())).better == "higher" else -1
        gain = np.nan_to_num(way * (after[figure].to_numpy() - before[figure].to_numpy()))
        rank, names, shown = np.abs(gain), ("improved", "worsened"), ["prediction", figure]
    sizes = weights(after)
    ways = (gain > 0, gain < 0, gain == 0)
    counts = [int(each.sum() if sizes is None else sizes[each].sum()) for each in ways]
    tables = {"changes": pd.DataFrame({"change": [*names, "unchanged"], "n": counts})}
    if new.tally.binary:
        shown = ["confidence"]
    private = new.task.judged
    shown = [name for name in shown if name in after and not (private and name == "prediction")]
    for table, where in zip(("fixed", "broken"), ways, strict=False):
        rows = np.flatnonzero(where)
        rows = rows[np.argsort(-rank[rows], kind="stable")[: new.settings.mistakes]]
        tables[table] = shown_rows(after.take(rows), [] if private else ["truth"])
        for name in shown:
            for side, calls in zip(SIDES, (before, after), strict=True):
                tables[table][f"{side}_{name}"] = shown_rows(calls.take(rows), [name])[name]
    return tables
