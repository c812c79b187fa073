"""Which columns of each table a reader is shown, on the page and in the terminal alike."""

import pandas as pd

from confcal.analysis.result import Analysis
from confcal.core.grouping import slice_names
from confcal.core.labels import Metric
from confcal.reporting.tables import Cells, cells, comparison_cells, metric_cells

_LEDGER = ["precision", "coverage", "lost_correct", "removed_wrong", "removed_spurious", "recall"]
_COLUMNS = {
    "bands": ["release", "band", "low", "high", "n", "correct", "accuracy"],
    "error_by_band": ["band", "low", "high", "n", "mae"],
    "gate_sweep": ["threshold", "precision", "retention", "suppression", *_LEDGER[2:5]],
    "gate_curve": ["release", "rounded", *_LEDGER],
    "gate": ["rounded", *_LEDGER],
    "matching_gate": ["rounded", *_LEDGER],
    "gate_choice": ["target", "status", "rounded", *_LEDGER, "clusters_needed"],
    "gate_menu": ["target", "status", "rounded", *_LEDGER, "clusters_needed"],
    "cheapest_gate": ["rounded", "cost", "cost_ungated", *_LEDGER],
    "discrimination": ["auroc", "n_correct", "n_wrong"],
    "discrimination_with_spurious": ["auroc", "n_correct", "n_wrong"],
    "per_class": ["class", "n", "precision", "recall", "f1", "fpr", "class_auroc"],
}
_SPURIOUS = ("suppression", "removed_spurious")
_CALIBRATION = {
    "ece_noise_floor": Metric(
        "ECE by chance", "percent", None, "What a calibrated detector shows."
    ),
    "miscalibration": Metric("Miscalibration", "number", "lower", "What recalibrating would save."),
    "discrimination": Metric("Discrimination", "number", "higher", "What the ranking saves."),
    "uncertainty": Metric("Uncertainty", "number", None, "The score of a constant confidence."),
    "mean_confidence": Metric("Mean confidence", "percent", None, "What the detector promises."),
    "accuracy": Metric("Answers right", "percent", "higher", "What it delivers."),
}


def view(result: Analysis, name: str, most: int = 30) -> tuple[Cells, str]:
    """Up to `most` rows of a table in text, and a line that says so if there are more."""
    table, glossary = result[name], result.glossary
    if name == "comparison":
        return comparison_cells(table, glossary), ""
    if name == "slice_changes":
        table = table.dropna(subset=["old", "new"], how="all")
        headings, rows, numeric, _ = comparison_cells(table, glossary)
        labels = slice_names(table.iloc[:, : len(result.about["by"])])
        rows = [[label, *row[1:]] for label, row in zip(labels, rows, strict=True)]
        return Cells([" · ".join(result.about["by"]), *headings[1:]], rows, numeric), ""
    if name in ("metrics", "risk_areas", "calibration"):
        return metric_cells(table, glossary | (_CALIBRATION if name == "calibration" else {})), ""
    shown, note = table, ""
    if len(table) > most:
        curve = ("threshold" in table and name != "slices") or name == "reliability"
        shown = table.iloc[:: -(-len(table) // most)] if curve else table.head(most)
        which = f"{len(shown)} evenly spaced" if curve else f"The first {most}"
        note = f"{which} of {len(table):,} rows. The JSON summary has them all."
    if name == "slices":
        return _slices(result, shown), note
    columns = _COLUMNS.get(name, list(table.columns))
    if "suppression" in table and table["suppression"].isna().all():
        columns = [each for each in columns if each not in _SPURIOUS]
    if "clusters_needed" in table and table["clusters_needed"].isna().all():
        columns = [each for each in columns if each != "clusters_needed"]
    return cells(shown, columns), note


def _slices(result: Analysis, table: pd.DataFrame) -> Cells:
    """Each slice's headline metric, its ranking, and the gate there."""
    width, metrics = len(result.about["by"]), result["slice_metrics"]
    name, metric = next(iter(result.glossary.items()))
    metrics = metrics[metrics["metric"] == name]
    values = metric_cells(metrics, result.glossary).rows
    keys = [list(map(str, each.iloc[:, :width].to_numpy().tolist())) for each in (metrics, table)]
    by_slice = {key: row[1:3] for key, row in zip(keys[0], values, strict=True)}
    gated = ["coverage", "precision"] if table["threshold"].notna().any() else []
    headings, rows, numeric, _ = cells(table.iloc[:, width:], ["n", "auroc", *gated, "verdict"])
    if table["n"].sum() == 0:
        headings, rows, numeric = [], [[] for _ in rows], []
    front = [
        [label, value if interval == "–" else f"{value} ({interval})"]
        for label, key in zip(slice_names(table.iloc[:, :width]), keys[1], strict=True)
        for value, interval in [by_slice.get(key, ["–", "–"])]
    ]
    return Cells(
        [" · ".join(result.about["by"]), metric.label, *headings],
        [first + rest for first, rest in zip(front, rows, strict=True)],
        [False, True, *numeric],
    )
