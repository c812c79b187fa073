"""Seeded simulations that measure every statistical promise against a known truth."""

from benchmarks.simulation import (
    alarms,
    assumptions,
    comparisons,
    coverage,
    gates,
    probabilities,
    signals,
    systems,
    targets,
    unlabelled,
)

STUDIES = {
    "coverage": coverage.CONFIDENCE,
    "metrics": coverage.METRICS,
    "words": coverage.WORDS,
    "groupings": assumptions.GROUPINGS,
    "samples": assumptions.SAMPLES,
    "gates": gates.GATES,
    "mapie": gates.AGAINST_MAPIE,
    "clusters": gates.FEW_CLUSTERS,
    "repricing": gates.REPRICED,
    "targets": targets.TARGETS,
    "average-precision": targets.AVERAGE_PRECISION,
    "labels": gates.LABELS,
    "signals": signals.SIGNALS,
    "shape": alarms.SHAPE,
    "slices": alarms.SLICES,
    "calibration": probabilities.CALIBRATED,
    "recalibration": probabilities.OUT_OF_FOLD,
    "comparisons": comparisons.CALLS,
    "systems": systems.LEADERS,
    "bootstrap": comparisons.BOOTSTRAP,
    "unlabelled": unlabelled.ESTIMATES,
}
