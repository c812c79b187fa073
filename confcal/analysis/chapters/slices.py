"""Do the slices differ, and which do worse?"""

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.chapters import accuracy, gate, ranking
from confcal.analysis.gate_findings import the_gate
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence import slices
from confcal.confidence.slices import MEASURES
from confcal.confidence.tally.tables import Sliced
from confcal.core.grouping import slice_names
from confcal.core.intervals import ALPHA
from confcal.core.labels import AUROC, COUNT, Column
from confcal.core.text import Finding, counted, isolated, outscores, percent
from confcal.tasks.section import Section

PANELS, PANEL_BANDS, NAMED_SLICES, TOLD_MEASURES = 12, 5, 3, 2
# As many rows as leave the page under 1.5 MB.
LISTED = 200
_P = [each.p for each in MEASURES.values()]
# For each measure, what it is about, and what its figures are.
_SAID = {
    "coverage": ("the gate", "Answers that the gate keeps"),
    "precision": ("the gate", "Shown answers that are right"),
    "auroc": ("ranking", "How often a right answer outscores a wrong one"),
    "accuracy": ("accuracy", "Answer accuracy"),
    "spurious_shown": ("spurious answers", "Items with no true answer that are shown one"),
    "spurious_share": ("spurious answers", "Answers that are spurious"),
    "spurious_auroc": ("spurious answers", "How often a right answer outscores a spurious one"),
    "correct_kept": ("the gate", "Right answers that the gate keeps"),
}

_SAID_OF_POSITIVES = {
    "coverage": ("the share flagged", "Items flagged"),
    "precision": ("precision", "Precision"),
    "auroc": ("AUROC", "How often a positive outscores a negative"),
    "spurious_shown": ("false positive rate", "False positive rate"),
    "spurious_share": ("prevalence", "Items that are negative"),
    "correct_kept": ("recall", "Recall"),
}


def _tables(run: Run, result: Analysis) -> Tables:
    parts, with_spurious = run.sliced, result.with_spurious
    if parts is None or run.slice_metrics is None:
        return {}
    used = the_gate(result)
    threshold = None if used is None else used.threshold
    table, differences = slices.examined(parts, threshold, with_spurious, run.gated.sliced)
    # The slices that stand out come first, and then the largest.
    flagged = table[_P].min(axis=1).where(lambda p: p <= ALPHA)
    order = np.lexsort((-table["n"], flagged.fillna(1.0)))
    shown = [i for i in order if parts.tallies[i].n][:PANELS]
    panels = Sliced(parts.labels.take(shown), [parts.tallies[i] for i in shown])
    groups = min(PANEL_BANDS, accuracy.band_count(result))
    return {
        "slices": table.take(order).reset_index(drop=True),
        "slice_differences": differences,
        "slice_metrics": run.slice_metrics,
        "slice_bands": slices.slice_bands(panels, run.tally, groups, with_spurious),
    }


def _joined(parts: list[str]) -> str:
    parts = list(dict.fromkeys(parts))
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _contrast(table: pd.DataFrame, name: str, labels: list[str]) -> str:
    """The slices that are most plainly worst in a measure, against the most plainly best."""
    p = table[MEASURES[name].p].dropna()
    values = table.loc[p.index, name]
    weights = 1 + table.loc[p.index, "n"]
    # Weighing by size keeps a tiny slice's chance extreme from standing for the difference.
    lead = (values - np.average(values, weights=weights)) * np.sqrt(weights)
    lead = (-lead if MEASURES[name].lower_is_better else lead).sort_values(kind="stable")
    flagged = p[lead.index] <= ALPHA
    worst = lead.index[flagged if flagged.any() else lead <= lead.iloc[0] / 2]
    named = values[worst[:NAMED_SLICES]].sort_values(ascending=not MEASURES[name].lower_is_better)
    figures = [f"{percent(values[i])} in {labels[i]}" for i in (*named.index, lead.index[-1])]
    more = len(worst) - len(named) if flagged.any() else 0
    others = f" (and {more:,} more)" if more else ""
    return f"{_joined(figures[:-1])}{others}, against {figures[-1]}"


def _worded(text: str, result: Analysis) -> str:
    """One of the texts above, in the run's own nouns."""
    words = result.words
    own = {
        "with no true answer": words.empty,
        "answer": words.answer,
        "item": result.about["unit"],
        "outscores": outscores(result.settings.lower_is_surer),
        "wrong": "wrong or spurious" if result.with_spurious else "wrong",
    }
    return words._replace(terms=own).say(text)


def _differences(run: Run, result: Analysis) -> Finding | None:
    table, tests = result.table("slices"), result.table("slice_differences")
    if table.empty or not (table["n"].any() or len(tests)):
        return None
    said = _SAID | _SAID_OF_POSITIVES if run.tally.binary else _SAID
    by = " and ".join(map(isolated, result.about["by"]))
    across = f"{counted(len(table), 'slice')} by {by}"
    differing = tests.loc[tests["p_value"] <= ALPHA, "measure"].tolist()
    if tests.empty or (table["n"].any() and table["verdict"].eq("too few").all() and not differing):
        detail = result.words.say("It takes two slices with five right and five wrong answers")
        detail += ", in several clusters." if run.tally.clustered else "."
        return Finding("slices", "too few", f"There is too little to compare {across}.", detail)

    def topics(names: list[str]) -> str:
        return _joined(sorted(said[name][0] for name in names))

    labels = slice_names(table.iloc[:, : len(result.about["by"])], width=36)
    # A bare number would read as a figure.
    labels = [f"{by} {x}" if x.replace(".", "").isdigit() else x for x in labels]
    worse = table[_P] <= ALPHA
    if not differing:
        detail = f"They were tested in {topics(tests['measure'].tolist())}"
        few = int(table[_P].isna().all(axis=1).sum())
        detail += f"; {few:,} had too little to test." if few else "."
        name = tests.sort_values("p_value", kind="stable")["measure"].iloc[0]
        enough = table[table[MEASURES[name].p].notna() & table["verdict"].ne("too few")]
        if enough[name].nunique() > 1:
            detail += f" {_worded(said[name][1], result)}: {_contrast(enough, name, labels)}."
        detail += " A real difference may need more data to show."
        return Finding("slices", "not shown", f"The {across} are not shown to differ.", detail)

    pinned = [name for name in differing if worse[MEASURES[name].p].any()]
    told = (pinned or differing[:1])[:TOLD_MEASURES]
    sentences = [f"{_worded(said[x][1], result)}: {_contrast(table, x, labels)}." for x in told]
    covered = {said[name][0] for name in told}
    if rest := [name for name in differing if said[name][0] not in covered]:
        sentences.append(f"They also differ in {topics(rest)}.")
    if not pinned:
        sentences.append("That is more than chance, though no one slice is shown to be the cause.")
    headline = f"Results differ by {by}."
    if hidden := int(worse["p_hidden"].sum()):
        headline = result.words.say(
            "The gate all but hides {n} of {across}.", n=f"{hidden:,}", across=across
        )
    return Finding("slices", "fails", headline, " ".join(sentences))


_COLUMNS = {
    # On a phone only the first few are in view.
    "verdict": Column("Verdict"),
    "precision": gate.PRECISION._replace(needs="threshold"),
    "n": COUNT,
    "auroc": AUROC,
    "spurious_auroc": Column("Against spurious", "percent", needs="p_spurious_auroc"),
    "coverage": gate.KEPT._replace(needs="threshold"),
    "correct_kept": Column("Right kept", "percent", needs="p_correct_kept"),
    "spurious_shown": Column("Spurious shown", "percent", needs="p_spurious_shown"),
}
SLICES = Chapter(
    "Where does it do worse?",
    topics=("slices",),
    otherwise="Give --by COLUMN to see slices.",
    unless="slices",
    tables=_tables,
    findings=lambda run, result: [_differences(run, result)],
    sections=(
        Section(
            "Each slice",
            "slices",
            "Slices that stand out come first, then the largest. The gate is this page's. "
            "“Not shown” means not shown to be worse than the rest, allowing for the number of "
            "tests; it may still be. “Both” is a weaker gate and a worse ranking.",
            columns=_COLUMNS,
            layout="slices",
            terminal="Slices",
            most_rows=LISTED,
            terms=ranking.whom,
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
            terms=ranking.whom,
        ),
        Section(
            "Accuracy by band, slice by slice",
            "slice_bands",
            "Every panel uses the whole run's bands, so one gate cuts them all at the same place. "
            f"At most the first {PANELS} slices are drawn.",
            chart="bands",
            columns={**accuracy.COLUMNS, "overall": Column("Overall", "percent")},
            terms=accuracy.whom,
        ),
        Section("", "slice_metrics"),
        Section("", "slice_differences"),
    ),
)
