"""Tidy tables in, altair charts out. Each chart is named after the table it draws."""

from importlib import import_module
from typing import Any

# Chart modules load on first use; one dict names them.
_CHARTS = {
    "charts.ranking": ("discrimination", "slices", "distribution", "bands", "error_by_band", "roc"),
    "charts.gate": (
        "gate_sweep",
        "gate_tradeoff",
        "precision_recall",
        "recall_by_fpr",
        "risk_coverage",
    ),
    "charts.probability": ("reliability", "calibration"),
    "charts.unlabelled": ("coverage", "confidences"),
    "charts.comparison": (
        *("compare", "compare_bands", "compare_gates", "history"),
        *("systems", "system_gates"),
    ),
    "tasks.key.charts": ("key_relations",),
    "tasks.tempo.charts": ("tempo_relations", "tempo_against_truth"),
    "tasks.classification.charts": ("confusion", "per_class", "class_roc"),
    "tasks.transcription.charts": ("breakdown", "substitutions"),
    "tasks.diarization.charts": ("recordings", "timeline"),
    "tasks.translation.charts": ("precisions", "length_ratios", "sentence_scores"),
    "tasks.regression.charts": ("predicted_against_actual", "residuals"),
}
__all__ = [name for names in _CHARTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _CHARTS.items():
        if name in names:
            return getattr(import_module(f"confcal.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
