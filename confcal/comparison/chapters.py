"""The chapters of a comparison's report."""

from dataclasses import replace
from functools import partial

from confcal.analysis.chapter import Chapter, has
from confcal.analysis.chapters import accuracy, gate
from confcal.analysis.result import Analysis
from confcal.comparison.unlabelled_findings import ESTIMATES
from confcal.core.labels import CONFIDENCE, COUNT, Column
from confcal.tasks.section import Section

GATES = Chapter(
    "What does today's gate do on the new release?",
    introduction="A release can shift the confidence scale and rank as well as ever. The same "
    "threshold then keeps different answers.",
    topics=("gate",),
    otherwise="The old release has no judged confidences to gate.",
    sections=(
        Section(
            "Both releases at every gate",
            "gate_curve",
            "Solid lines are the share of shown answers that are right, and dashed ones the share "
            "of right answers kept. The upright line is the gate being tried.",
            chart="compare_gates",
            chart_takes="threshold",
            columns=gate.LEDGER,
            layout="curve",
        ),
        Section(
            "The new gate that keeps about as many answers",
            "matching_gate",
            columns=gate.LEDGER,
            applies=has("rounded"),
        ),
    ),
)
ANSWERS = Chapter(
    "Are the answers better or worse?",
    topics=("sample", "caveat", "answers", "spurious", "pairing", "cluster", "slices"),
    sections=(
        Section(
            "New minus old",
            "comparison",
            "A change counts only where its 95% interval clears the dashed line. Among many "
            "figures, about one in twenty may do so by chance.",
            chart="compare",
            chart_takes="glossary",
            layout="changes",
            terminal="Differences",
        ),
        Section(
            "The headline metric in each slice",
            "slice_changes",
            "Up to 50 of the largest slices. P-values and verdicts allow for their number.",
            layout="changes",
        ),
        Section("", "slice_comparison"),
        Section("", "left_out"),
        Section("", "checks"),
    ),
)


def _whom(result: Analysis, *, pooled: bool) -> dict[str, str]:
    """Terms that say whether the bands count the spurious answers, where there are any."""
    spurious = result["outcomes"].query("outcome == 'spurious'")["n"].sum()
    if not spurious or "gate_fpr" in result.glossary:
        return {}
    counted = "included" if pooled or result.with_spurious else "left out"
    return dict.fromkeys(("accuracy", "answers right"), f"share right, spurious {counted}")


_BANDS = Section(
    "Accuracy, in each band of confidence",
    "bands",
    "Each step spans one band, shaded by its 95% interval. Steps that slide sideways mean that "
    "the scale has moved.",
    chart="compare_bands",
    columns=accuracy.COLUMNS,
    terms=partial(_whom, pooled=False),
)
RANKING = Chapter(
    "Does the confidence still rank?",
    topics=("ranking",),
    otherwise="This needs right and wrong answers with confidences.",
    sections=(
        replace(_BANDS, table="bands_with_spurious", terms=partial(_whom, pooled=True)),
        _BANDS,
    ),
)
_ITEM = {
    "row": Column("Row", "row"),
    "old_confidence": CONFIDENCE._replace(label="Old confidence"),
    "new_confidence": CONFIDENCE._replace(label="New confidence"),
}
ITEMS = Chapter(
    "Which items changed?",
    topics=("items",),
    otherwise="The runs are unpaired, so no item can be followed.",
    sections=(
        Section("", "changes", columns={"change": Column("Change"), "n": COUNT}, terminal="Items"),
        Section(
            "Worse in the new release",
            "broken",
            "The clearest changes come first.",
            columns=_ITEM,
            layout="items",
            shows_items=True,
            folded=True,
        ),
        Section(
            "Better in the new release",
            "fixed",
            columns=_ITEM,
            layout="items",
            shows_items=True,
            folded=True,
        ),
        Section(
            "The outcomes of each release",
            "outcomes",
            columns={"outcome": Column("Outcome"), "n": COUNT},
            folded=True,
        ),
    ),
)
CHAPTERS = (GATES, ANSWERS, RANKING, ITEMS, ESTIMATES)
