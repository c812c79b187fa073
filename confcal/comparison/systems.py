"""Many systems, from their settings to the tables of a report on which of them leads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from confcal import tasks
from confcal.analysis.analyse import analysed
from confcal.analysis.draft import log
from confcal.analysis.gate_findings import the_gate
from confcal.analysis.loading import AnyRun, Given, given
from confcal.analysis.result import Analysis, findings_table, inputs
from confcal.analysis.settings import RunOptions
from confcal.comparison import system_findings
from confcal.comparison.analyse import MOST_SLICES
from confcal.comparison.caveats import SERIOUS, other_settings
from confcal.comparison.figures import GatedRun
from confcal.comparison.lineup import Entrant, lined_up
from confcal.comparison.standings import standings
from confcal.comparison.system_columns import by_column
from confcal.comparison.together import stacked, told_apart
from confcal.core import grouping
from confcal.core.arrays import divide
from confcal.core.calls import MISSED, SPURIOUS
from confcal.core.errors import InputError, flag
from confcal.core.estimates import total

_FOR_ONE_RUN = ("signal", "each", "gate", "bands", "steps")
# These say how to read a system's own output, so each may have its own.
_OWN = {"--score", "--class-scores", "--lower-is-surer", "--logprob"}
_ASKS_FOR_A_GATE = {"threshold", "min_precision", "min_recall", "max_fpr", "cost_bad"}
_GATE = (
    "precision",
    "precision_ci_low",
    "precision_ci_high",
    "kept_exact",
    "correct_kept",
    "recall",
)
CURVE_POINTS = 100


def analyse_systems(
    *runs: AnyRun, names: Sequence[str] | None = None, **options: Unpack[RunOptions]
) -> Analysis:
    """Which system leads, and which cannot be told from it? Every table of that report by name.

    Each run is as for `analyse`, and `names` says what to call them. Or there is one run, and
    `system` names its columns. The table `systems` has a row for each, best first.

    >>> run = {"truth": [1, 2] * 10, "exact": [1, 2] * 10, "lazy": [1] * 20}
    >>> result = analyse_systems(run, task="classification", system=["exact", "lazy"])
    >>> result["systems"][["system", "value", "p_value", "verdict"]]
      system  value   p_value verdict
    0  exact    1.0       NaN  leader
    1   lazy    0.5  0.001953  behind
    """
    sources = [given(each, options) for each in runs]
    systems, settings = _named(sources, names), sources[0].settings
    lineup, unread = lined_up(systems, one_table=bool(settings.system))
    log.info("Comparing")
    # The slices are ranked below, so no system needs its own.
    unsliced: dict[str, Any] = {"by": [], "sliced": None, "slice_metrics": None}
    sides = {name: analysed(replace(each.run, **unsliced)) for name, each in lineup.items()}
    headline = next(iter(next(iter(sides.values())).glossary))
    ranked, lacking = _on_the_same_answers(lineup, headline)
    first, by = next(iter(ranked.values())), next(iter(lineup.values())).run.by
    table = standings(ranked, headline)
    order = [*table["system"], *(name for name in systems if name not in ranked)]
    table = table.set_index("system").reindex(order).reset_index()
    figures = {name: _own_figures(lineup[name], side) for name, side in sides.items()}
    table = table.join(pd.DataFrame.from_dict(figures, orient="index"), on="system")
    # Only the first curves get a colour: the leader's, and then those of the best gates.
    rest = table[1:].sort_values(
        "kept_exact" if "kept_exact" in table else "auroc", ascending=False
    )
    curves = {x: _curve(sides[x]) for x in (order[0], *rest["system"]) if x in sides}
    tables = {
        "systems": table,
        "outcomes": stacked({name: side["outcomes"] for name, side in sides.items()}, "system"),
        "system_gates": stacked(curves, "system"),
    }
    if by:
        tables["slice_systems"] = _by_slice(ranked, by, headline)
    files = [x for each in sources for x in inputs(each.settings, _in_memory(each))]
    about = next(iter(sides.values())).about | {
        "names": list(systems),
        "title": f"{len(systems):,} systems",
        "by": by,
        "inputs": [each for at, each in enumerate(files) if each not in files[:at]],
        "unpaired_because": None,
        "pairs": int(total(first.calls, np.ones(len(first.calls)))),
        "threshold": None,
    }
    result = Analysis(tables, settings, about, list(sides.values()), first.task)
    caveats = system_findings.caveats(result, lineup, sides, unread, lacking)
    result["findings"] = findings_table(system_findings.findings(result, caveats), settings)
    return result


def _in_memory(source: Given) -> Sequence[str]:
    return source.loaded.in_memory if source.loaded else list(source.tables)


def _named(sources: Sequence[Given], names: Sequence[str] | None) -> dict[str, Given]:
    """Each system by its name, once the options are known to suit a ranking."""
    settings = [each.settings for each in sources]
    if not settings or (len(settings) > 1) == any(each.system for each in settings):
        raise InputError("give a run for each system, or one run with --system for its columns")
    for name in (name for each in settings for name in _FOR_ONE_RUN if name in each.plain()):
        raise InputError(f"{flag(name)} does not apply to many systems; score one by itself")
    if changed := {x for each in settings for x in other_settings(settings[0], each)} - _OWN:
        raise InputError(
            f"systems must be judged alike, but differ in {', '.join(sorted(changed))}"
        )
    headline = next(iter(tasks.load(settings[0].task).metrics.values()))
    if headline.better is None:
        raise InputError(f"{headline.label} cannot rank systems, as neither way is better")
    found = by_column(sources[0]) if settings[0].system else {}
    runs = list(found.values()) or sources
    numbered = [f"system {n}" for n in range(1, len(runs) + 1)]
    names = names or list(found) or told_apart(settings) or numbered
    if not len(names) == len(set(names)) == len(runs):
        raise InputError(f"names= needs a different name for each of the {len(runs):,} systems")
    return dict(zip(names, runs, strict=True))


def _on_the_same_answers(
    lineup: Mapping[str, Entrant], headline: str
) -> tuple[dict[str, GatedRun], dict[str, int]]:
    """The systems to rank, on items that all are measured on, and how many each is not.

    An absent number has no size of error, so it cannot count against its system. One that lacks
    many more than the fullest is not ranked: on the items that it picked, it would gain.
    """
    runs = {name: each.gated() for name, each in lineup.items()}
    first = next(iter(runs.values()))
    counted = {name: run.task.estimates(run.calls)[headline].counted for name, run in runs.items()}
    anywhere = np.any(list(counted.values()), axis=0)
    lacking = {name: int(total(first.calls, anywhere & ~own)) for name, own in counted.items()}
    if not any(lacking.values()):
        return runs, {}
    allowed = min(lacking.values()) + SERIOUS * total(first.calls, anywhere)
    ranked = [name for name, n in lacking.items() if n <= allowed]
    shared = np.flatnonzero(np.all([counted[name] for name in ranked], axis=0))
    return {name: runs[name].take(shared) for name in ranked}, lacking


def _own_figures(entrant: Entrant, side: Analysis) -> dict[str, Any]:
    """What a system's own report says of its confidence, and of the gate that was asked for."""
    row: dict[str, Any] = {"missed": entrant.missed}
    tally = entrant.run.tally
    row["unrated"] = float(1 - divide(tally.n, tally.outcomes[:MISSED].sum()))
    figures = side.figures().set_index("metric")
    if not tally.counts[SPURIOUS]:
        figures = figures.drop(index="auroc_with_spurious", errors="ignore")
    for name in ("auroc", "auroc_with_spurious", "brier"):
        found = figures.reindex([name]).iloc[0]
        row |= dict(zip((name, f"{name}_ci_low", f"{name}_ci_high"), found, strict=True))
    if _ASKS_FOR_A_GATE & side.settings.plain().keys():
        gate = the_gate(side) if tally.n else None
        if gate is None:
            gate = pd.Series({"status": next(iter(side["gate"]["status"]), None)})
        row |= {"threshold": gate.get("rounded", np.nan), "status": gate.status}
        row |= {name: gate.get(name, np.nan) for name in _GATE}
    return row


def _curve(side: Analysis) -> pd.DataFrame:
    curve = side["gate_curve"][["threshold", "precision", "recall", "coverage"]]
    return curve.iloc[:: 1 + len(curve) // CURVE_POINTS]


def _by_slice(runs: Mapping[str, GatedRun], by: list[str], headline: str) -> pd.DataFrame:
    """The ranking within each of the largest slices."""
    labels, groups = grouping.groups(next(iter(runs.values())).calls, by)
    largest = np.sort(np.argsort([-len(rows) for rows in groups], kind="stable")[:MOST_SLICES])
    parts = [
        standings(
            {name: run.take(groups[at]) for name, run in runs.items()}, headline, len(largest)
        )
        for at in largest
    ]
    return grouping.stack(labels.take(largest), parts, lambda: standings(runs, headline))
