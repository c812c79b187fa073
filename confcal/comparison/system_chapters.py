"""The chapters of a report on many systems. Their columns follow the task's headline metric."""

from functools import partial

from confcal.analysis.chapter import Chapter, has
from confcal.analysis.chapters.gate import PRECISION
from confcal.analysis.result import Analysis
from confcal.charts import comparison as charts
from confcal.core.labels import CI, GATE, Column
from confcal.tasks.section import Section

_SYSTEM = {"system": Column("System")}
_EVERY_ROW = 1000


def leader(result: Analysis) -> Chapter:
    """Who leads on the headline metric, overall and in each slice."""
    metric = next(iter(result.glossary.values()))
    columns = _SYSTEM | {
        "value": Column(metric.label, metric.unit, CI),
        "gap": Column("Trails by", metric.unit),
        "gap_high": Column("May trail by", metric.unit),
        "p_value": Column("p", "p"),
        "verdict": Column("Verdict"),
    }
    tied = "Tied means that a system cannot be told from the leader, not that it is as good."
    return Chapter(
        "Which system leads?",
        topics=("sample", "caveat", "answers", "cluster", "slices"),
        sections=(
            Section(
                "Every system, best first",
                "systems",
                f"Lines are each system's own 95% interval. {tied} The test pairs the items, so "
                "lines may overlap where one system is behind.",
                chart=partial(charts.systems, metric=metric),
                columns=columns | {"missed": Column("Unanswered")},
                applies=has("value"),
                most_rows=_EVERY_ROW,
            ),
            Section(
                "The ranking in each slice",
                "slice_systems",
                "Up to 50 of the largest slices. P-values and verdicts allow for their number.",
                columns=columns,
                most_rows=_EVERY_ROW,
            ),
        ),
    )


def gates(result: Analysis) -> Chapter:
    """What each system's confidence is worth."""
    areas = {}
    for name in (x for x in ("auroc", "auroc_with_spurious", "brier") if x in result.glossary):
        label, unit, *_ = result.glossary[name]
        areas[name] = Column(label, unit, (f"{name}_ci_low", f"{name}_ci_high"), needs=name)
    recall = Column("Recall", "percent")
    gate = {
        "kept_exact": Column("Right answers kept"),
        "recall": recall,
        "precision": PRECISION,
        "threshold": Column("Gate", "exact"),
        "status": Column("Status"),
    }
    return Chapter(
        "Which keeps the most right answers behind a gate?",
        topics=("gate", "ranking"),
        otherwise="No system has judged confidences to gate.",
        sections=(
            Section(
                "Every system at every gate",
                "system_gates",
                "Each line is one system; past the sixth they are grey. A stricter gate lowers "
                "recall, the share of true answers still found, and should raise precision. The "
                "best lines run nearest the top right.",
                chart=partial(charts.system_gates, target=result.settings.min_precision),
                columns=_SYSTEM | {"threshold": GATE, "precision": PRECISION, "recall": recall},
                layout="curve",
            ),
            Section(
                "Each system's confidence and gate",
                "systems",
                columns=_SYSTEM | gate | areas | {"unrated": Column("No confidence", "percent")},
                applies=lambda _: not result["system_gates"].empty,
                most_rows=_EVERY_ROW,
            ),
        ),
    )
