"""Charts of whether the confidence is a probability."""

import altair as alt
import pandas as pd

from confcal.charts.marks import INTERVAL, along, curve, hover, panels, share, slim, tips
from confcal.charts.theme import GREY, Chart, guide, themed
from confcal.core.spread import spread


@themed
def reliability(table: pd.DataFrame) -> Chart:
    """Draw `cc.reliability`: the fit, over the band in which a calibrated detector's would stay."""
    data = curve(slim(table, "confidence", ["confidence", "n", "fitted", "band_low", "band_high"]))
    x, y = share(alt.X, "confidence", "Confidence"), share(alt.Y, "fitted", "Answers right")
    scale = spread(data["confidence"])
    diagonal = guide([0, 1], [0, 1])
    if not scale.even:
        data = data.assign(at=scale.place(data["confidence"]))
        x, steps = along(alt.X, "at", "Confidence", scale), scale.edges(60)
        diagonal = guide(scale.place(steps).tolist(), steps.tolist())
    digits = ".4~g" if scale.even else ".16~g"
    band = alt.Chart().mark_area(color=GREY, opacity=0.22)
    return panels(
        data,
        band.encode(x=x, y=alt.Y("band_low:Q"), y2=alt.Y2("band_high:Q")),
        diagonal,
        alt.Chart().mark_line(strokeWidth=2, point=len(data) < 12).encode(x=x, y=y),
        hover(x, y, tips(confidence=("Confidence", digits), fitted=("Right", ".1%"))),
    )


@themed
def calibration(table: pd.DataFrame) -> Chart:
    """Draw `cc.calibration`: ECE beside what chance alone would give."""
    names = {"ece": "This detector", "ece_noise_floor": "Chance alone"}
    data = slim(table, "metric", ["value", "ci_low", "ci_high"]).assign(
        row=table["metric"].map(names)
    )
    base = alt.Chart().encode(
        y=alt.Y("row:N", sort=None, title=None), tooltip=tips(value=("ECE", ".1%"), **INTERVAL)
    )
    x = share(alt.X, "ci_low", "Calibration error", zero=True)
    spans = base.mark_rule(strokeWidth=2, opacity=0.55).encode(x=x, x2=alt.X2("ci_high:Q"))
    dots = base.mark_circle(size=80, opacity=1).encode(x=alt.X("value:Q"))
    return panels(data.dropna(subset="row"), spans, dots, height=70)
