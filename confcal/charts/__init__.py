"""Tidy tables in, altair charts out. Each chart is named after the table it draws."""

from importlib import import_module
from typing import Any

# Chart modules load on first use; one dict names them.
_CHARTS = {
    "confidence": ("distribution", "bands", "roc", "risk_coverage", "reliability", "calibration"),
    "gate": ("gate_sweep", "gate_tradeoff"),
    "slice": ("slices", "slice_bands"),
    "change": ("compare", "history"),
    "key": ("key_relations",),
    "tempo": ("tempo_relations", "tempo_against_truth"),
    "classification": ("confusion", "per_class", "class_roc"),
    "transcription": (),
    "diarization": ("recordings", "timeline"),
    "translation": (),
    "regression": ("predicted_against_actual", "residuals"),
}
__all__ = [name for names in _CHARTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _CHARTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
