"""Tidy tables in, altair charts out. Each chart is named after the table it draws."""

from importlib import import_module
from typing import Any

# Chart modules load on first use; one dict names them.
_CHARTS = {
    "ranking": ("discrimination", "slices", "distribution", "bands", "error_by_band", "roc"),
    "gate": ("gate_sweep", "gate_tradeoff", "risk_coverage"),
    "probability": ("reliability", "calibration"),
    "change": ("compare", "compare_bands", "compare_gates", "history"),
    "key": ("key_relations",),
    "tempo": ("tempo_relations", "tempo_against_truth"),
    "classification": ("confusion", "per_class", "class_roc"),
    "transcription": ("breakdown", "substitutions"),
    "diarization": ("recordings", "timeline"),
    "translation": ("precisions", "length_ratios", "sentence_scores"),
    "regression": ("predicted_against_actual", "residuals"),
}
__all__ = [name for names in _CHARTS.values() for name in names]


def figures(task: str) -> Any:
    """The exhibits of a task's report; none where it has no chart module."""
    return import_module(f"{__name__}.{task}").FIGURES if task in _CHARTS else ()


def __getattr__(name: str) -> Any:
    for module, names in _CHARTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
