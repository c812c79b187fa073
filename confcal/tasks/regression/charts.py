"""Charts of a regression's errors."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.theme import BLUE, ORANGE, Chart, guide, themed
from confcal.core.text import number
from confcal.tasks.shared.charts import dots
from confcal.tasks.shared.tables import spans_magnitudes


@themed
def predicted_against_actual(table: pd.DataFrame) -> Chart:
    """Draw `cc.regression.against_truth`, on log axes where the values span magnitudes."""
    data = table[["truth", "prediction", "n"]].dropna()
    both = np.append(data["truth"], data["prediction"]) if len(data) else np.array([0.0, 1.0])
    low, high = both.min(), both.max()
    if log := spans_magnitudes(data["truth"], data["prediction"]):
        ends = [low / 1.3, high * 1.3]
    else:
        margin = (high - low or abs(high) or 1) * 0.04
        ends = [low - margin, high + margin]
    scale = alt.Scale(type="log" if log else "linear", domain=ends, nice=False, zero=False)
    decades: Any = 10 ** np.arange(*np.ceil(np.log10(ends))) if log else []
    axis = alt.Axis(values=list(decades), format=",.6~g") if log else alt.Axis()
    note = " (log scale)" if log else ""
    x = alt.X("truth:Q", title=f"Actual{note}", scale=scale, axis=axis)
    y = alt.Y("prediction:Q", title=f"Predicted{note}", scale=scale, axis=axis)
    return alt.layer(dots(data, x, y), guide(ends, ends), height=340)


@themed
def residuals(table: pd.DataFrame) -> Chart:
    """Draw `cc.regression.residuals`: a histogram whose orange end bars hold all that is beyond."""
    low, high = table["low"], table["high"]
    width = (high - low).max()
    data = pd.DataFrame(
        {
            "start": low.fillna(high - width),
            "end": high.fillna(low + width),
            "n": table["n"],
            "beyond": low.isna() | high.isna(),
            "errors": [
                f"below {number(b)}"
                if np.isnan(a)
                else f"{number(a)} " + ("or more" if np.isnan(b) else f"to {number(b)}")
                for a, b in zip(low, high, strict=True)
            ],
        }
    )
    bars = (
        alt.Chart(data)
        .mark_rect(xOffset=0.5, x2Offset=-0.5)
        .encode(
            x=alt.X("start:Q", title="Predicted minus actual", axis=alt.Axis(grid=False)),
            x2=alt.X2("end:Q"),
            y=alt.Y("n:Q", title="Predictions", axis=alt.Axis(tickMinStep=1)),
            y2=alt.Y2Datum(0),
            color=alt.condition("datum.beyond", alt.value(ORANGE), alt.value(BLUE)),
            tooltip=[
                alt.Tooltip("errors:N", title="Error"),
                alt.Tooltip("n:Q", title="Predictions", format=","),
            ],
        )
    )
    return alt.layer(bars, guide([0, 0], [0, 1.05 * int(max(table["n"], default=1))]))
