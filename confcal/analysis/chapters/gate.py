"""What would a gate cost and buy?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.gate_findings import gate_findings
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.analysis.sample_findings import sample_finding
from confcal.confidence import gate_choice, gate_sweep, risk
from confcal.confidence.discrimination import landmarks
from confcal.confidence.gate_sweep import with_rounded
from confcal.core.calls import CORRECT, SPURIOUS
from confcal.core.errors import InputError
from confcal.core.labels import Column
from confcal.core.text import Finding
from confcal.tasks.section import Section

# The slider has about this many stops.
THRESHOLDS = 500


def _tables(run: Run, result: Analysis) -> Tables:
    tally, settings = run.gated.tally, run.gated.settings
    mix: dict[str, Any] = {"no_truth_share": settings.mix}
    if settings.prevalence and not tally.outcomes[[CORRECT, SPURIOUS]].all():
        problem = "--prevalence needs both positives and negatives to reweight; add some"
        raise InputError(f"{problem}, or leave it out", file=settings.run)
    if np.isnan(gate_sweep.spurious_weight(tally, settings.mix)):
        raise InputError(
            "every item has a true answer, so --no-truth-share has nothing to reweight; "
            "add items that have none, or leave it out",
            file=settings.run,
        )
    gates = {}
    targets = {x: getattr(settings, x) for x in ("min_precision", "min_recall", "max_fpr")}
    if any(targets.values()):
        gates["gate_choice"] = gate_choice.choose_gate(tally, **targets, **mix)
    else:
        gates["gate_menu"] = gate_choice.gate_menu(tally, **mix)
    if settings.cost_bad is not None and settings.cost_lost is not None:
        costs: dict[str, Any] = {"cost_bad": settings.cost_bad, "cost_lost": settings.cost_lost}
        gates["cheapest_gate"] = gate_choice.cheapest_gate(tally, **costs, **mix)
    gates = {name: with_rounded(table, tally) for name, table in gates.items()}
    given = [] if settings.threshold is None else [settings.threshold]
    priced = gate_sweep.price_gate(tally, threshold=given, **mix).assign(
        status="given", rounded=given
    )
    gates["gate"] = priced if given else gates.get("gate_choice", priced)
    sweep = gate_sweep.gate_sweep(tally, steps=settings.steps, **mix)
    # The slider stops at every gate that the page names.
    named = np.concatenate([x.filter(like="threshold").to_numpy().ravel() for x in gates.values()])
    marked: Any = np.append(named[~np.isnan(named)], sweep["threshold"]) if tally.n else []
    stops = np.union1d(tally.confidence(landmarks(tally, THRESHOLDS)), marked)
    curve = with_rounded(gate_sweep.price_gate(tally, threshold=stops, **mix), tally)
    curve.loc[curve["threshold"].isin(given), "rounded"] = settings.threshold or 0.0
    tables = {"gate_sweep": sweep, "gate_curve": curve, **gates}
    tables["risk_coverage"] = risk.risk_coverage(run.tally, points=200)
    if not tally.binary:
        return tables | {"risk_areas": risk.risk_areas(run.tally)}
    points = curve[["threshold", "rounded", "recall", "precision", "fpr"]]
    return tables | {"precision_recall": points[::-1].reset_index(drop=True)}


def _fits(run: Run, table: pd.DataFrame) -> bool:
    """Whether a sweep or a risk curve agrees with the slider on what each gate keeps."""
    tally, mix = (run.gated.tally, run.settings.mix) if "precision" in table else (run.tally, None)
    thresholds = table["threshold"].to_numpy()
    gates = gate_sweep.price_gate(tally, threshold=thresholds, no_truth_share=mix)
    return np.allclose(np.sort(table["coverage"]), np.sort(gates["coverage"]))


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    sample = sample_finding(run.gated, result.about["unit"])
    yield sample
    if run.gated.tally.n:
        yield from gate_findings(run.gated.tally, result, sample)


PRECISION: Column = Column("Precision", "percent", ("precision_ci_low", "precision_ci_high"))
KEPT: Column = Column("Kept", "percent")
_COUNTS = {
    "true_positives": Column("True positives"),
    "false_positives": Column("False positives"),
    "lost_correct": Column("Right lost"),
    "removed_wrong": Column("Wrong removed", needs="wrong_removed"),
    "removed_spurious": Column("Spurious removed", needs="suppression"),
}


def _rate(name: str, label: str, needs: str | None = None) -> dict[str, Column]:
    return {name: Column(label, "percent", (f"{name}_ci_low", f"{name}_ci_high"), needs)}


# A threshold is printed with the digits that it takes to give the counts beside it.
_ROUNDED = {"threshold": None, "rounded": Column("Gate", "exact")}
_SWEEP = {
    **_ROUNDED,
    "precision": PRECISION,
    **_rate("retention", "Retention", "wrong_removed"),
    **_rate("recall", "Recall", "false_positives"),
    **_rate("suppression", "Share of spurious removed", "suppression"),
    **_COUNTS,
}
_EFFECTS = {
    "precision": PRECISION,
    "recall": Column("Recall", "percent"),
    **_rate("fpr", "FPR", "false_positives"),
    "coverage": KEPT,
    **_COUNTS,
}
LEDGER = {**_ROUNDED, **_EFFECTS}
_TARGETS = {
    "target": Column("Target", "percent", needs="target"),
    "target_recall": Column("Least recall", "percent", needs="target_recall"),
    "target_fpr": Column("Most FPR", "percent", needs="target_fpr"),
    "status": Column("Status"),
    **LEDGER,
    "just_rounded": Column("Just met at", "exact"),
    "clusters_needed": Column("Clusters needed", needs="clusters_needed"),
}
_CURVE = {**_ROUNDED, "recall": _EFFECTS["recall"], "precision": Column("Precision", "percent")}
_PROMISE = (
    "Only a target marked chosen holds with 95% confidence on data like this run's. Where it is "
    "just met on this run, it is about as likely as not to be missed on the next."
)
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
            "Precision against recall",
            "precision_recall",
            "The dot is the gate above. The higher the line stays the better; a random score would "
            "stay on the dashed line.",
            chart="precision_recall",
            chart_takes="threshold",
            columns=_CURVE,
            layout="curve",
        ),
        Section(
            "Recall where false positives must be rare (ROC)",
            "precision_recall",
            "Each tenfold step in the false positive rate takes the same room. The dot is the gate "
            "above, and the dashed line is chance.",
            chart="recall_by_fpr",
            chart_takes="threshold",
            columns={**_CURVE, "fpr": Column("FPR", "percent")},
            applies=has("fpr"),
            layout="curve",
        ),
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
                "threshold": Column("Gate", "exact"),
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
