"""The chart of a few labelled rates with their intervals, which several tasks share."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from confcal.charts.theme import GREY, Chart


def interval_bars(
    data: pd.DataFrame,
    labels: Sequence[str],
    *,
    x: alt.X,
    colour: Any,
    form: str,
    counts: Mapping[str, str],
) -> Chart:
    """A bar for each `label`'s `value`, with `ci_low` to `ci_high` and its figure in `form`.

    `counts` gives the titles of further columns for the tooltip.
    """
    shown = {"value": "Rate", "ci_low": "95% from", "ci_high": "95% to"}
    base = alt.Chart(data.dropna(subset="value")).encode(
        y=alt.Y("label:N", sort=list(labels), title=None),
        tooltip=[
            alt.Tooltip("label:N", title="Kind"),
            *(alt.Tooltip(f"{name}:Q", title=title, format=",") for name, title in counts.items()),
            *(alt.Tooltip(f"{name}:Q", title=title, format=form) for name, title in shown.items()),
        ],
    )
    bars = base.mark_bar(size=19, cornerRadiusEnd=2, opacity=0.85).encode(x=x, color=colour)
    spans = base.mark_rule(color=GREY, strokeWidth=2).encode(
        x=alt.X("ci_low:Q"), x2=alt.X2("ci_high:Q")
    )
    figures = (
        base.transform_calculate(end="max(datum.value, datum.ci_high)")
        .mark_text(align="left", dx=6)
        .encode(x=alt.X("end:Q"), text=alt.Text("value:Q", format=form))
    )
    return alt.layer(bars, spans, figures, height=32 * len(labels))
