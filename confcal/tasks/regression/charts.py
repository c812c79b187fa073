"""Charts of a regression's errors."""

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import along
from confcal.charts.theme import BLUE, ORANGE, Chart, colours, count_axis, guide, themed
from confcal.core.text import number
from confcal.tasks.regression.scoring import scatter_scale
from confcal.tasks.shared.charts import dots

_FAR = "Off the scale"


@themed
def predicted_against_actual(table: pd.DataFrame) -> Chart:
    """Draw `cc.regression.against_truth`, on stretched axes where values of every size mix.

    Outliers are drawn at the edge, and marked.
    """
    data = table[["truth", "prediction", "n"]].dropna()
    true, given, sizes = (data[name].to_numpy() for name in data)
    scale = scatter_scale(true, given, sizes)
    low, high = scale.place([scale.least, scale.most]).tolist()
    margin = (high - low or abs(high) or 1) * 0.04
    ends = [low - margin, high + margin]
    places = scale.place([true, given])
    beyond = ((places < low) | (places > high)).any(axis=0)
    across, up = places.clip(*ends)
    data = data.assign(across=across, up=up, beyond=beyond)
    limits = alt.Scale(domain=ends, nice=False, zero=False)
    x = along(alt.X, "across", "Actual", scale).scale(limits)
    y = along(alt.Y, "up", "Predicted", scale).scale(limits)
    points = dots(data, x, y)
    far = points.transform_filter("datum.beyond").mark_point(shape="diamond", opacity=1)
    far = far.transform_calculate(kind=repr(_FAR)).encode(
        color=colours("kind", [_FAR], [ORANGE]), size=alt.value(120)
    )
    return alt.layer(points, *([far] if beyond.any() else []), guide(ends, ends), height=340)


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
            y=alt.Y("n:Q", title="Predictions", axis=count_axis()),
            y2=alt.Y2Datum(0),
            color=alt.condition("datum.beyond", alt.value(ORANGE), alt.value(BLUE)),
            tooltip=[
                alt.Tooltip("errors:N", title="Error"),
                alt.Tooltip("n:Q", title="Predictions", format=","),
            ],
        )
    )
    return alt.layer(bars, guide([0, 0], [0, 1.05 * int(max(table["n"], default=1))]))
