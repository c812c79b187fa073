"""What would a gate cost and buy?"""

from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.gate_findings import gate_findings
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.analysis.sample_findings import sample_finding
from confcal.confidence import gate_choice, gate_sweep, risk
from confcal.confidence.tally import Tally
from confcal.core.errors import InputError
from confcal.core.labels import GATE, Column
from confcal.core.text import Finding
from confcal.tasks.section import Section

# The slider has about this many stops.
THRESHOLDS = 500


def _tables(run: Run, result: Analysis) -> Tables:
    tally, settings = run.tally, run.settings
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
    return {
        "gate_sweep": gate_sweep.gate_sweep(tally, steps=settings.steps, **mix),
        "gate_curve": curve,
        **gates,
        "risk_coverage": risk.risk_coverage(tally, points=200),
        "risk_areas": risk.risk_areas(tally),
    }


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


def _fits(run: Run, table: pd.DataFrame) -> bool:
    """Whether a sweep or a risk curve agrees with the slider on what each gate keeps."""
    mix = run.settings.no_truth_share if "precision" in table else None
    thresholds = table["threshold"].to_numpy()
    gates = gate_sweep.price_gate(run.tally, threshold=thresholds, no_truth_share=mix)
    return np.allclose(np.sort(table["coverage"]), np.sort(gates["coverage"]))


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    sample = sample_finding(run, result.about["unit"])
    yield sample
    if run.tally.n:
        yield from gate_findings(run.tally, result, sample)


PRECISION: Column = Column("Precision", "percent", ("precision_ci_low", "precision_ci_high"))
KEPT: Column = Column("Kept", "percent")
_COUNTS = {
    "lost_correct": Column("Right lost"),
    "removed_wrong": Column("Wrong removed"),
    "removed_spurious": Column("Spurious removed", needs="suppression"),
}
_SWEEP = {
    "threshold": GATE,
    "precision": PRECISION,
    "retention": Column("Retention", "percent", ("retention_ci_low", "retention_ci_high")),
    "suppression": Column(
        "Share of spurious removed",
        "percent",
        ("suppression_ci_low", "suppression_ci_high"),
        needs="suppression",
    ),
    **_COUNTS,
}
_ROUNDED = {"threshold": None, "rounded": Column("Gate", "exact")}
_EFFECTS = {
    "precision": PRECISION,
    "coverage": KEPT,
    **_COUNTS,
    "recall": Column("Recall", "percent"),
}
LEDGER = {**_ROUNDED, **_EFFECTS}
_TARGETS = {
    "target": Column("Target", "percent"),
    "status": Column("Status"),
    **LEDGER,
    "clusters_needed": Column("Clusters needed", needs="clusters_needed"),
}
_PROMISE = "Only a target marked chosen holds with 95% confidence on data like this run's."
GATES = Chapter(
    "What would a gate cost and buy?",
    introduction="A gate hides the answers that the detector is least sure of. It removes bad ones "
    "and loses some good ones.",
    topics=("gate", "gate_choice", "cost"),
    otherwise="There are no judged confidences to gate.",
    tables=_tables,
    findings=_findings,
    editable=("gate_sweep", "risk_coverage"),
    fits=_fits,
    slider=True,
    sections=(
        Section(
            "Along the confidence scale",
            "gate_curve",
            "The upright line is the gate above. The shading is the 95% interval of precision, the "
            "share of shown answers that are right.",
            chart="gate_sweep",
            chart_takes="threshold",
            numbers="gate_sweep",
            columns=LEDGER,
            layout="curve",
        ),
        Section(
            "Cost against gain",
            "gate_curve",
            "A good gate sits near the top left. On the dashed line it would do no better than "
            "dropping answers at random.",
            chart="gate_tradeoff",
            chart_takes="threshold",
            columns=LEDGER,
            layout="curve",
        ),
        Section("", "gate", columns=LEDGER, applies=has("rounded"), terminal="The gate"),
        Section(
            "The gate in use",
            "gate",
            "Recall is the share of all true answers still found.",
            columns=LEDGER,
            applies=lambda gate: "given" in gate["status"].tolist(),
        ),
        Section(
            "The chosen gate", "gate_choice", _PROMISE, columns=_TARGETS, applies=has("rounded")
        ),
        Section(
            "Targets that a gate can meet",
            "gate_menu",
            _PROMISE,
            columns=_TARGETS,
            applies=has("rounded"),
            terminal="Targets that a gate can meet",
        ),
        Section(
            "The cheapest gate",
            "cheapest_gate",
            "It is tuned to this run, so expect a little more.",
            columns={
                **_ROUNDED,
                "cost": Column("Cost"),
                "cost_ungated": Column("Cost ungated"),
                **_EFFECTS,
            },
            applies=has("rounded"),
            terminal="The cheapest gate",
        ),
        Section(
            "",
            "gate_sweep",
            chart="gate_sweep",
            columns=_SWEEP,
            layout="curve",
            terminal="Gate sweep",
        ),
        Section(
            "Risk against coverage",
            "risk_coverage",
            "Keeping more answers lets more errors through. The dashed line is a perfect ranking.",
            chart="risk_coverage",
            numbers="risk_areas",
            columns={
                "threshold": GATE,
                "coverage": KEPT,
                "risk": Column("Risk", "percent"),
                "generalized_risk": Column("Generalized risk", "percent"),
                "ideal_risk": Column("Ideal risk", "percent"),
            },
            layout="curve",
        ),
        Section(
            "", "risk_areas", layout="metrics", applies=has("value"), terminal="Risk and coverage"
        ),
    ),
)
