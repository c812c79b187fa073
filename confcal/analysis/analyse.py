"""Every table of a run, which the terminal, the JSON and the notebook all show."""

from decimal import ROUND_FLOOR, Context, Decimal
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from confcal import tasks
from confcal.analysis.draft import log
from confcal.analysis.findings import findings
from confcal.analysis.loading import load
from confcal.analysis.result import Analysis, findings_table, inputs, versions
from confcal.analysis.run import Run
from confcal.analysis.settings import RunSettings
from confcal.confidence import (
    bands,
    calibration,
    discrimination,
    gate_choice,
    gate_sweep,
    risk,
    slices,
)
from confcal.confidence.tally import Tally
from confcal.confidence.tally.tables import Sliced
from confcal.core.calls import OUTCOMES, PART_OF, weights
from confcal.core.errors import InputError
from confcal.core.estimates import metrics_table, ratio

Tables = dict[str, pd.DataFrame]
# The slider has about this many stops, and the other curves this many points.
THRESHOLDS, POINTS = 500, 200
PANELS, PANEL_BANDS = 12, 5
LONGEST_CELL = 160


def analyse(settings: Any, **options: Any) -> Analysis:
    """Every table of a run by name, from `RunSettings`, a dict of them, or a path and keywords."""
    return analysed(load(settings, **options))


def analysed(run: Run) -> Analysis:
    """The tables of a run that is already loaded."""
    log.info("Analysing %s answers", f"{run.tally.n:,}")
    settings, scored, tally = run.settings, run.scored, run.tally
    # An inserted word or a false turn is an error like any other.
    with_spurious = scored.parts is not None
    tables = {
        "outcomes": pd.DataFrame({"outcome": OUTCOMES, "n": tally.outcomes}),
        "metrics": metrics_table(scored.calls, run.task.estimates, cluster=run.cluster),
        **scored.tables,
        **_ranking(tally, settings, with_spurious),
        **_gates(tally, settings),
        "calibration": calibration.calibration(tally, seed=settings.seed),
        "reliability": calibration.reliability(tally, seed=settings.seed, points=POINTS // 2),
        "mistakes": _mistakes(run),
    }
    if not settings.mistakes:
        tables |= {x.table: tables[x.table].head(0) for x in run.task.sections if x.shows_items}
    if "alignment" in tables:
        tables["alignment"] = tables["alignment"].assign(id=short_ids(tables["alignment"]["id"]))
    if run.sliced is not None:
        tables |= _slices(run, run.sliced, tables["gate"], with_spurious)
    if run.task.error_size:
        tables["error_by_band"] = _error_by_band(run, run.task.error_size)
    about = {
        "task": run.task.name,
        **tasks.outline(settings.task),
        "words": scored.words._asdict(),
        "unit": scored.words.answer if with_spurious else scored.words.item,
        "with_spurious": with_spurious,
        "by": run.by,
        "unmatched": scored.unmatched,
        "cluster": settings.cluster or run.cluster,
        "inputs": inputs(settings, run.in_memory),
        "versions": versions(),
    }
    result = Analysis(tables, settings, about, task=run.task)
    result["findings"] = findings_table(findings(run, result), settings)
    return result


def _ranking(tally: Tally, settings: RunSettings, with_spurious: bool) -> Tables:
    plain = discrimination.discrimination(tally)
    return {
        "discrimination": plain,
        "discrimination_with_spurious": (
            discrimination.discrimination(tally, include_spurious=True)
            if tally.counts[2]
            else plain
        ),
        "distribution": bands.distribution(tally),
        "bands": bands.bands(tally, groups=settings.bands, include_spurious=with_spurious),
        "roc": discrimination.roc(tally, include_spurious=with_spurious, points=POINTS),
        "largest_tie": pd.DataFrame(bands.largest_tie(tally)),
        "risk_coverage": risk.risk_coverage(tally, points=POINTS),
        "risk_areas": risk.risk_areas(tally),
    }


def _gates(tally: Tally, settings: RunSettings) -> Tables:
    mix: dict[str, Any] = {"no_truth_share": settings.no_truth_share}
    weight = gate_sweep.spurious_weight(tally, settings.no_truth_share)
    if np.isnan(weight):
        raise InputError(
            "every item has a true answer, so --no-truth-share has nothing to reweight; "
            "add items that have none, or leave it out",
            file=settings.run,
        )
    gates = {}
    if settings.min_precision is None:
        gates["gate_menu"] = gate_choice.gate_menu(tally, **mix)
    else:
        gates["gate_choice"] = gate_choice.choose_gate(
            tally, min_precision=settings.min_precision, **mix
        )
    if settings.cost_bad is not None and settings.cost_lost is not None:
        costs: dict[str, Any] = {"cost_bad": settings.cost_bad, "cost_lost": settings.cost_lost}
        gates["cheapest_gate"] = gate_choice.cheapest_gate(tally, **costs, **mix)
    gates = {name: with_rounded(table, tally) for name, table in gates.items()}
    given = [] if settings.threshold is None else [settings.threshold]
    priced = gate_sweep.price_gate(tally, threshold=given, **mix).assign(
        status="given", rounded=given
    )
    gates["gate"] = priced if given else gates.get("gate_choice", priced)
    marked = np.concatenate([table["threshold"].dropna() for table in gates.values()])
    stops = np.union1d(tally.confidence(tally.landmarks(THRESHOLDS)), marked if tally.n else [])
    curve = with_rounded(gate_sweep.price_gate(tally, threshold=stops, **mix), tally)
    curve.loc[curve["threshold"].isin(given), "rounded"] = settings.threshold or 0.0
    sweep_table = gate_sweep.gate_sweep(tally, steps=settings.steps, **mix)
    return {"gate_sweep": sweep_table, "gate_curve": curve, **gates}


def with_rounded(gates: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """Add each threshold in few digits that still keep exactly the same calls."""
    scores = tally.confidence(gates["threshold"].to_numpy(dtype=float))
    nearest = np.full(len(scores), -np.inf)
    for each in (each for each in tally.by_outcome if len(each.scores)):
        places = each.scores.searchsorted(scores)
        nearest = np.maximum(nearest, np.where(places > 0, each.scores[places - 1], -np.inf))

    def rounded(score: float, floor: float) -> float:
        exact = Decimal(repr(score))
        tries = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(4, 17))
        return next((short for short in tries if short > floor), score)

    short = np.array(list(map(rounded, scores.tolist(), nearest.tolist())), dtype=float)
    return gates.assign(rounded=tally.confidence(short))


def _slices(run: Run, parts: Sliced, gate: pd.DataFrame, with_spurious: bool) -> Tables:
    threshold = next(iter(gate["threshold"].dropna()), None)
    table = slices.slices(parts, by=run.by, threshold=threshold, include_spurious=with_spurious)
    assert run.slice_metrics is not None
    # The slices that stand out come first, and then the largest.
    flagged = table[["p_ranking", "p_gate"]].min(axis=1).where(lambda p: p <= 0.05)
    order = np.lexsort((-table["n"], flagged.fillna(1.0)))
    shown = [i for i in order if parts.tallies[i].n][:PANELS]
    panels = Sliced(parts.labels.take(shown), [parts.tallies[i] for i in shown])
    groups = min(PANEL_BANDS, run.settings.bands)
    return {
        "slices": table.take(order).reset_index(drop=True),
        "slice_metrics": run.slice_metrics,
        "slice_bands": slices.slice_bands(panels, run.tally, groups, with_spurious),
    }


def _error_by_band(run: Run, column: str) -> pd.DataFrame:
    """The mean error in each band of confidence, which needs no rule for what is close enough."""
    calls = run.scored.calls.dropna(subset=[column, "confidence"])
    sign = run.tally.sign
    scores = sign * calls["confidence"].to_numpy()
    # A lone item's band would show its error. Blanking it is not enough: the rest give it away.
    for groups in range(run.settings.bands, -1, -1):
        lows, highs = bands.limits_of(calls, sign, groups)
        places = lows.searchsorted(scores, "right")
        if run.settings.mistakes or 1 not in np.bincount(places, weights(calls)):
            break
    calls = calls.assign(band=places)[places > 0]

    def mean_error(part: pd.DataFrame) -> dict[str, Any]:
        return {"mae": ratio(part, part[column], scale="positive")}

    table = metrics_table(calls, mean_error, by="band", cluster=run.cluster)
    low, high = np.sort([sign * lows, sign * highs], axis=0)
    table = table.assign(low=low, high=high).rename(columns={"value": "mae"})
    table = table[["band", "low", "high", "n", "mae", "ci_low", "ci_high"]]
    return table.assign(overall=mean_error(calls)["mae"].value)


def short_ids(ids: pd.Series) -> pd.Series:
    """Ids as text, those that are absolute paths cut to their file names."""

    def short(text: str) -> str:
        path = PureWindowsPath(text)
        return path.name if path.root or text.startswith("~") else text

    return ids.astype("str").map(short, na_action="ignore")


def shown_rows(calls: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Calls as a report may show them: which item, then these columns, with long text cut."""
    key = next((name for name in (PART_OF, "id") if name in calls), None)
    table = pd.DataFrame({"id": short_ids(calls[key]).array} if key else {"row": calls.index})
    for name in (name for name in dict.fromkeys(names) if name in calls and name not in table):
        cells = calls[name].reset_index(drop=True)
        if cells.dtype.kind not in "iuf":
            cells = cells.astype("str")
            cells = cells.mask(cells.str.len() > LONGEST_CELL, cells.str[: LONGEST_CELL - 1] + "…")
        table[name] = cells
    return table


def _mistakes(run: Run) -> pd.DataFrame:
    times = ["start", "end"] if run.task.takes_reference else []
    answers = [] if run.task.judged else ["truth", "prediction"]
    return shown_rows(run.mistakes, [*times, *answers, "confidence", "outcome", "count", *run.by])
