"""The cloud of answers against truths that tempo and regression share."""

import altair as alt
import pandas as pd


def dots(data: pd.DataFrame, x: alt.X, y: alt.Y) -> alt.Chart:
    """A dot for each row, its area growing with the items it stands for."""
    most = max(8, int(data["n"].max())) if len(data) else 8
    area = alt.Scale(
        type="sqrt", domain=[1, most], range=[22, 90 if most == 8 else 240], zero=False
    )
    return (
        alt.Chart(data)
        .mark_circle(opacity=0.6, clip=True)
        .encode(
            x=x,
            y=y,
            size=alt.Size("n:Q", scale=area, legend=None),
            tooltip=[
                alt.Tooltip("truth:Q", title="Truth", format=",.5~g"),
                alt.Tooltip("prediction:Q", title="Answer", format=",.5~g"),
                alt.Tooltip("n:Q", title="Count", format=","),
            ],
        )
    )
