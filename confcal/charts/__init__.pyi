# What editors and type checkers see of the charts, which load on first use.
from confcal.charts.comparison import (
    compare,
    compare_bands,
    compare_gates,
    history,
    system_gates,
    systems,
)
from confcal.charts.gate import (
    gate_sweep,
    gate_tradeoff,
    precision_recall,
    recall_by_fpr,
    risk_coverage,
)
from confcal.charts.probability import calibration, reliability
from confcal.charts.ranking import bands, discrimination, distribution, error_by_band, roc, slices
from confcal.charts.unlabelled import confidences, coverage
from confcal.tasks.classification.charts import class_roc, confusion, per_class
from confcal.tasks.diarization.charts import recordings, timeline
from confcal.tasks.key.charts import key_relations
from confcal.tasks.regression.charts import predicted_against_actual, residuals
from confcal.tasks.tempo.charts import tempo_against_truth, tempo_relations
from confcal.tasks.transcription.charts import breakdown, substitutions
from confcal.tasks.translation.charts import length_ratios, precisions, sentence_scores

__all__ = [
    "bands",
    "breakdown",
    "calibration",
    "class_roc",
    "compare",
    "compare_bands",
    "compare_gates",
    "confidences",
    "confusion",
    "coverage",
    "discrimination",
    "distribution",
    "error_by_band",
    "gate_sweep",
    "gate_tradeoff",
    "history",
    "key_relations",
    "length_ratios",
    "per_class",
    "precision_recall",
    "precisions",
    "predicted_against_actual",
    "recall_by_fpr",
    "recordings",
    "reliability",
    "residuals",
    "risk_coverage",
    "roc",
    "sentence_scores",
    "slices",
    "substitutions",
    "system_gates",
    "systems",
    "tempo_against_truth",
    "tempo_relations",
    "timeline",
]
