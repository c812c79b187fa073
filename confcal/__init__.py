"""Does a detector's confidence predict being right, and what would a gate on it cost and buy?"""

from importlib import import_module
from typing import Any

from confcal.tasks import TASKS

__version__ = "0.2.0"

# Names load on first use, so that `confcal --help` does not wait for pandas.
_MODULES = {
    "charts": "charts",
    "chapters": "analysis.chapters",
    "change_chapters": "comparison.chapters",
    "system_chapters": "comparison.system_chapters",
    "examples": "examples",
    **{task: f"tasks.{task}" for task in TASKS if task != "judged"},
}
_MEMBERS = {
    "InputError": "core.errors",
    "calls": "core.calls",
    "outcomes": "core.calls",
    "read": "formats",
    "example": "examples",
    "tally": "confidence.tally.tables",
    "distribution": "confidence.bands",
    "bands": "confidence.bands",
    "discrimination": "confidence.discrimination",
    "roc": "confidence.discrimination",
    "precision_recall": "confidence.precision_recall",
    "gate_sweep": "confidence.gate_sweep",
    "price_gate": "confidence.gate_sweep",
    "choose_gate": "confidence.gate_choice",
    "gate_menu": "confidence.gate_choice",
    "cheapest_gate": "confidence.gate_choice",
    "signals": "analysis.gates.fitting",
    "fit_gate": "analysis.gates.fitting",
    "Gate": "analysis.gates.saved",
    "risk_coverage": "confidence.risk",
    "risk_areas": "confidence.risk",
    "calibration": "confidence.calibration",
    "reliability": "confidence.calibration",
    "recalibrate": "confidence.recalibration",
    "Recalibration": "confidence.recalibration",
    "slices": "confidence.slices",
    "mistakes": "confidence.mistakes",
    "Task": "tasks.task",
    "Metric": "core.labels",
    "Words": "core.labels",
    "Column": "core.labels",
    "Section": "tasks.section",
    "Finding": "core.text",
    "numbers": "core.columns",
    "ratio": "core.estimates",
    "RunSettings": "analysis.settings",
    "load": "analysis.loading",
    "Run": "analysis.run",
    "Analysis": "analysis.result",
    "analyse": "analysis.analyse",
    "compare": "comparison.compare",
    "analyse_change": "comparison.analyse",
    "analyse_systems": "comparison.systems",
    "check": "releases.checks",
    "history": "releases.history",
    "Page": "reporting.page",
    "report": "reporting.reports",
    "release": "releases.release",
}
__all__ = [*_MODULES, *_MEMBERS]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _MEMBERS:
        return getattr(import_module(f"{__name__}.{_MEMBERS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
