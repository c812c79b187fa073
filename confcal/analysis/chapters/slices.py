"""In which slices does the confidence do worse?"""

import numpy as np

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.chapters import accuracy, gate
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence import slices
from confcal.confidence.tally.tables import Sliced
from confcal.core.columns import rows_of
from confcal.core.grouping import slice_names
from confcal.core.labels import AUROC, COUNT, Column
from confcal.core.text import Finding, counted, outscores, percent
from confcal.tasks.section import Section

PANELS, PANEL_BANDS, NAMED_SLICES = 12, 5, 3


def _tables(run: Run, result: Analysis) -> Tables:
    parts, with_spurious = run.sliced, result.with_spurious
    if parts is None or run.slice_metrics is None:
        return {}
    threshold = next(iter(result["gate"]["threshold"].dropna()), None)
    table = slices.slices(parts, by=run.by, threshold=threshold, include_spurious=with_spurious)
    # The slices that stand out come first, and then the largest.
    flagged = table[["p_ranking", "p_gate"]].min(axis=1).where(lambda p: p <= 0.05)
    order = np.lexsort((-table["n"], flagged.fillna(1.0)))
    shown = [i for i in order if parts.tallies[i].n][:PANELS]
    panels = Sliced(parts.labels.take(shown), [parts.tallies[i] for i in shown])
    groups = min(PANEL_BANDS, accuracy.band_count(result))
    return {
        "slices": table.take(order).reset_index(drop=True),
        "slice_metrics": run.slice_metrics,
        "slice_bands": slices.slice_bands(panels, run.tally, groups, with_spurious),
    }


def _weak_spots(run: Run, result: Analysis) -> Finding | None:
    table = result.table("slices")
    if table.empty or not table["n"].any():
        return None
    by = result.about["by"]
    table = table.assign(label=slice_names(table.iloc[:, : len(by)]))
    tested = int(table[["p_ranking", "p_gate"]].notna().any(axis=1).sum())
    across = f"{counted(len(table), 'slice')} by {' and '.join(by)}"
    parts, beats = [], outscores(run.tally.sign < 0)
    for p, column, claim in (
        ("p_ranking", "auroc", f"A right answer {beats} a wrong one less often in"),
        ("p_gate", "precision", "The gate's precision is lower than elsewhere in"),
    ):
        failing = table[table[p] <= 0.05].sort_values(p)
        named = [f"{r.label} ({percent(getattr(r, column))})" for r in rows_of(failing)]
        if more := len(named[NAMED_SLICES:]):
            named[NAMED_SLICES:] = [f"and {more} more"]
        if named:
            parts.append(f"{claim} {', '.join(named)}.")
    if parts:
        n = int((table[["p_ranking", "p_gate"]] <= 0.05).any(axis=1).sum())
        headline = f"The confidence does worse in {n:,} of {across}."
        return Finding("slices", "fails", headline, " ".join(parts))
    if not tested:
        detail = "It takes two slices with five right and five wrong answers"
        detail += ", in several clusters." if run.tally.clustered else "."
        return Finding("slices", "too few", f"There is too little to compare {across}.", detail)
    few = len(table) - tested
    gated = " or the gate hold less well" if table["p_gate"].notna().any() else ""
    detail = f"In none of the {tested:,} tested does it rank worse than elsewhere{gated}"
    detail += f"; {few:,} had too little to test." if few else "."
    detail += " The answers themselves may still differ from slice to slice."
    headline = f"The confidence shows no weak spot among {across}."
    return Finding("slices", "no sign", headline, detail)


_COLUMNS = {
    "n": COUNT,
    "auroc": AUROC,
    "coverage": gate.KEPT._replace(needs="threshold"),
    "precision": gate.PRECISION._replace(needs="threshold"),
    "verdict": Column("Verdict"),
}
SLICES = Chapter(
    "Where does it do worse?",
    topics=("slices",),
    otherwise="Give --by COLUMN to see slices.",
    unless="slices",
    tables=_tables,
    findings=lambda run, result: [_weak_spots(run, result)],
    sections=(
        Section(
            "Each slice",
            "slices",
            "Slices that stand out come first, then the largest. Verdicts allow for the number of "
            "tests.",
            columns=_COLUMNS,
            layout="slices",
            terminal="Slices",
        ),
        Section(
            "Ranking within each slice",
            "slices",
            "Lines are 95% intervals, and the dashed line is a coin. At most the first 24 slices "
            "are drawn.",
            chart="slices",
            numbers="",
            columns=_COLUMNS,
            layout="slices",
            applies=has("auroc"),
        ),
        Section(
            "Accuracy by band, slice by slice",
            "slice_bands",
            "Every panel uses the whole run's bands, so one gate cuts them all at the same place. "
            f"At most the first {PANELS} slices are drawn.",
            chart="bands",
            columns={**accuracy.COLUMNS, "overall": Column("Overall", "percent")},
        ),
        Section("", "slice_metrics"),
    ),
)
