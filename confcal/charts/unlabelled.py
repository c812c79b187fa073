"""Charts of runs that have no labels. Where a table has a `release`, each gets a colour."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import INTERVAL, along, share, stepped, tips
from confcal.charts.theme import BLUE, GREY, Chart, colours, themed
from confcal.core.spread import spread


def _runs(table: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    if "release" not in table:
        return table, alt.value(BLUE)
    named = table.assign(run=table["release"].map({"old": "Old run", "new": "New run"}))
    return named, colours("run", ["Old run", "New run"], [GREY, BLUE]).legend(symbolOpacity=1)


@themed
def coverage(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw the share of the answers that each gate keeps, marking one `threshold` if given."""
    data, colour = _runs(table[np.isfinite(table["threshold"])])
    scale, steps = spread(data["threshold"]), stepped(data)
    data = data.assign(at=scale.place(data["threshold"]))
    x = along(alt.X, "at", "Gate", scale)
    about = tips(threshold=("Gate", ".6~g"), coverage=("Kept", ".1%"), **INTERVAL)
    base = alt.Chart(data).encode(x=x, color=colour)
    layers = [
        base.mark_area(opacity=0.16, interpolate=steps).encode(y="ci_low:Q", y2="ci_high:Q"),
        base.mark_line(strokeWidth=2, interpolate=steps, point=len(data) == 1).encode(
            y=share(alt.Y, "coverage", "Answers kept")
        ),
        base.mark_rule(strokeWidth=8, opacity=0, aria=False).encode(tooltip=about),
    ]
    if threshold is not None and np.isfinite(threshold):
        gate = pd.DataFrame({"at": scale.place([threshold])})
        layers.append(alt.Chart(gate).mark_rule(color=GREY, strokeWidth=1.5).encode(x=x))
    return alt.layer(*layers, height=250)


@themed
def confidences(table: pd.DataFrame) -> Chart:
    """Draw a histogram of a run's finite confidences."""
    data = table[np.isfinite(table["low"]) & (table["n"] > 0)]
    scale = spread(table[["low", "high"]], crowd=0.15)
    data = data.assign(start=scale.place(data["low"]), end=scale.place(data["high"]))
    about = tips(low=("From", ".6~g"), high=("To", ".6~g"), n=("Answers", ","))
    bars = alt.Chart(data, height=160).mark_rect(color=BLUE, x2Offset=-1)
    return bars.encode(
        x=along(alt.X, "start", "Confidence", scale),
        x2="end:Q",
        y=share(alt.Y, "share", "Share of the answers", zero=True),
        y2=alt.Y2Datum(0),
        tooltip=about,
    )
