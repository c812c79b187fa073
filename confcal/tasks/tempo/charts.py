"""Charts of a tempo estimator's answers."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.theme import Chart, guide, themed
from confcal.tasks.shared.charts import KINDS, dots, kind_colours, kinds, relation_bars
from confcal.tasks.tempo import FACTORS

_LABELS = {
    "same": "Same tempo",
    "double": "Double",
    "half": "Half",
    "triple": "Triple",
    "third": "A third",
    "other": "Another tempo",
    "missed": "No answer",
}
_MARKS = {"same": "×1", "double": "×2", "half": "×½", "triple": "×3", "third": "×⅓"}
_TICKS = [15, 20, 30, 40, 60, 80, 100, 120, 160, 200, 240, 320, 480, 640]


@themed
def tempo_relations(table: pd.DataFrame) -> Chart:
    """Draw `cc.tempo.relations`: how the answers relate to the true tempos."""
    return relation_bars(table, _LABELS, "Share of the true tempos")


@themed
def tempo_against_truth(table: pd.DataFrame) -> Chart:
    """Draw `cc.tempo.against_truth` on log axes, where each multiple is a parallel line."""
    data = table[["truth", "prediction", "n"]].assign(kind=kinds(table))
    true = data["truth"].dropna() if data["truth"].notna().any() else pd.Series([60.0, 180.0])
    left, right = true.min() / 1.08, true.max() * 1.08
    given = np.append(data["prediction"].dropna(), [left, right])
    low, high = given.min() / 1.15, given.max() * 1.15

    def axis(start: float, end: float) -> dict[str, Any]:
        ticks = [tick for tick in _TICKS if start <= tick <= end]
        return {
            "scale": alt.Scale(type="log", domain=[start, end], nice=False),
            "axis": alt.Axis(
                values=ticks if len(ticks) > 1 else alt.Undefined, grid=False, labelOverlap="greedy"
            ),
        }

    x = alt.X("truth:Q", title="True tempo (BPM)", **axis(left, right))
    y = alt.Y("prediction:Q", title="Answer (BPM)", **axis(low, high))
    points = dots(data, x, y).encode(color=kind_colours(list(KINDS.values())[:3]))
    lines = [guide([left, right], [left * f, right * f]) for f in FACTORS.values()]
    # Each line is named where it leaves the chart: at the right edge, or at the top.
    ends = [
        {"x": min(right, high / f), "y": min(right * f, high), "mark": _MARKS[name]}
        for name, f in FACTORS.items()
        if left * f < high and right * f > low
    ]
    names = alt.Chart(alt.InlineData(values=ends)).mark_text(align="left", dx=3, dy=-5)
    return alt.layer(
        *lines,
        points,
        names.encode(x=alt.X("x:Q"), y=alt.Y("y:Q"), text=alt.Text("mark:N")),
        height=340,
    )
