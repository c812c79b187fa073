"""How far the items that a figure leaves out could move it."""

from collections.abc import Sequence

import numpy as np

from confcal.analysis.result import Analysis
from confcal.comparison.left_out import Gap
from confcal.core.arrays import divide
from confcal.core.calls import MISSED


def _ranked(metric: str, result: Analysis) -> tuple[float, float]:
    """The right answers and the erring ones that a figure on the confidence rests on."""
    table = result["discrimination" if metric == "auroc" else "discrimination_with_spurious"]
    return table["n_correct"].iloc[0], table["n_wrong"].iloc[0]


def population(metric: str, result: Analysis) -> float:
    """How many items or answers a figure rests on."""
    sizes = result["metrics"].set_index("metric")["n"]
    if metric in sizes:
        # A metric's `n` may count the unanswered items too, as micro precision's does.
        missed = result["outcomes"]["n"][MISSED] * (result.glossary[metric].rests_on == "claims")
        return min(sizes[metric], sizes.max() - missed)
    if metric.startswith("gate_") and len(result["gate"]):
        gate = result["gate"].iloc[0]
        return {
            "gate_coverage": sum(_ranked(metric, result)),
            "gate_precision": gate.kept_true + gate.kept_spurious,
            "gate_correct_kept": gate.kept_exact + gate.lost_correct,
            "gate_recall": gate.kept_exact + gate.lost_correct,
            "gate_fpr": gate.kept_spurious + gate.removed_spurious,
            "gate_retention": gate.kept_true + gate.lost_correct + gate.removed_wrong,
            "gate_suppression": gate.kept_spurious + gate.removed_spurious,
        }[metric]
    return sum(_ranked(metric, result))


def at_worst(
    value: float, metric: str, result: Analysis, gaps: Sequence[Gap], *, upward: bool
) -> float:
    """`value`, once the items left out have pulled it up or down as far as they can.

    It is null where nothing bounds them: one error can be of any size, and one item can be all
    there is of a class.
    """
    about, n = result.glossary[metric], population(metric, result)
    of_task = metric in set(result["metrics"]["metric"])
    whole = n if of_task else sum(_ranked("auroc_with_spurious", result))
    right, erring = (sum(getattr(gap, kind) for gap in gaps) for kind in ("right", "erring"))
    unknown = sum(np.maximum(gap.n, gap.length * whole) for gap in gaps) - right - erring
    if not right + erring + unknown:
        return value
    if metric.startswith("auroc"):
        rights, errors = _ranked(metric, result)
        # Those of unknown outcome make the most new pairs by evening up the two sides.
        to_right = np.clip((errors + erring + unknown - rights - right) / 2, 0, unknown)
        pairs = (rights + right + to_right) * (errors + erring + unknown - to_right)
        known = divide(rights * errors, pairs)
        return value * known + upward * (1 - known)
    reweighted = metric == "gate_precision" and result.settings.mix is not None
    if about.average is None or about.most is None or reweighted:
        return np.nan
    added = unknown + {
        "gate_precision": right if upward else erring,
        "gate_correct_kept": right,
        "gate_recall": 0,  # It counts a positive with no score as not found.
        "gate_fpr": erring,
        "gate_suppression": erring,
    }.get(metric, right + erring)
    return divide(value * n + upward * about.most * added, n + added)
