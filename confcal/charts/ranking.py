"""Charts of whether the confidence ranks."""

import json
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import (
    INTERVAL,
    THRESHOLD,
    along,
    curve,
    hover,
    infinity_label,
    panels,
    placed,
    reference,
    reined,
    share,
    slim,
    spelled,
    tips,
)
from confcal.charts.theme import BLUE, GREY, OUTCOME_COLOURS, RED, Chart, colours, guide, themed
from confcal.core.spread import spread
from confcal.core.text import distinct, number, percent

MOST_ROWS = 24


def _areas(data: pd.DataFrame, colour: Any) -> Chart:
    y = alt.Y("slice:N", sort=None, title=None, axis=alt.Axis(labelOverlap=False))
    x = share(alt.X, "ci_low", "Right is surer than wrong")
    about = tips(
        auroc=("AUROC", ".1%"), **INTERVAL, n_correct=("Right", ","), n_wrong=("Wrong", ",")
    )
    base = alt.Chart().encode(
        y=y, color=colour, tooltip=[alt.Tooltip("slice:N", title="Slice"), *about]
    )
    return alt.layer(
        guide([0.5], None),
        base.mark_rule(strokeWidth=2, opacity=0.55).encode(x=x, x2=alt.X2("ci_high:Q")),
        base.mark_circle(size=80, opacity=1).encode(x=alt.X("auroc:Q")),
        data=data,
        height=max(60, 26 * len(data)),
    )


_AREA = ["auroc", "ci_low", "ci_high", "n_correct", "n_wrong"]


@themed
def discrimination(table: pd.DataFrame) -> Chart:
    """Draw `cc.discrimination`: the first slices' areas and intervals against a coin's 50%."""
    data = slim(table, "auroc", _AREA).head(MOST_ROWS)
    return _areas(data if "slice" in data else data.assign(slice="All"), alt.value(BLUE))


@themed
def slices(table: pd.DataFrame) -> Chart:
    """Draw `cc.slices`: the first slices' areas, with those that rank worse picked out."""
    kinds = ["Ranks worse", "Not shown to be worse", "Too few to tell"]
    p = table["p_ranking"]
    data = slim(table, "n", _AREA).assign(
        kind=np.select([p <= 0.05, p > 0.05], kinds[:2], kinds[2])
    )
    colour = colours("kind", kinds, [RED, BLUE, GREY]).legend(
        columns={"expr": "width < 440 ? 1 : 3"}
    )
    return _areas(data.head(MOST_ROWS), colour)


@themed
def distribution(table: pd.DataFrame) -> Chart:
    """Draw `cc.distribution`: a histogram of the confidences of each outcome."""
    data = slim(table, "outcome", ["outcome", "low", "high", "n", "share"]).query("n > 0")
    # Bins of equal width have only their first and last limits near an end of the scale.
    scale = spread(table[["low", "high"]], crowd=0.15)
    data = placed(data, scale)
    digits = ".4~g" if scale.even else ".16~g"
    names = ["correct", "wrong", "spurious"]
    bars = alt.Chart().mark_rect(opacity=0.55 if "slice" in data else 1, x2Offset=-1)
    bars = bars.encode(
        x=along(alt.X, "low", "Confidence", scale),
        x2=alt.X2("high:Q"),
        y=share(alt.Y, "share", None, zero=True).axis(format=".2~%", tickCount=2),
        y2=alt.Y2Datum(0),
        color=colours("outcome", names, [OUTCOME_COLOURS[name] for name in names]),
        tooltip=tips(
            start=("From", digits), end=("To", digits), n=("Answers", ","), share=("Share", ".1%")
        ),
    )
    if "slice" in data:
        return panels(data, bars, *infinity_label(data))
    bars.encoding.color.legend = None
    header = alt.Header(
        labelAnchor="start",
        labelPadding=2,
        labelExpr="upper(datum.value[0]) + slice(datum.value, 1)",
    )
    facet = alt.Facet("outcome:N", sort=names, title=None, header=header)
    chart = alt.layer(bars, *infinity_label(data), data=spelled(data), width=560, height=48)
    return chart.facet(facet, columns=1, spacing=10)


def _band_axis(data: pd.DataFrame) -> alt.X:
    """Bands from least sure to surest, labelled with their limits where all panels share them."""
    if "slice" in data:
        return alt.X("band:O", title="Band, least sure first", axis=alt.Axis(labelAngle=0))
    limits = distinct([*data["low"], *data["high"]], apart=data["low"].tolist())
    pairs = zip(limits[: len(data)], limits[len(data) :], strict=True)
    labels = [[low, f"to {high}"] if low != high else [low] for low, high in pairs]
    if max(map(len, limits), default=0) > 8 and data["high"].max() <= 1 and data["low"].min() >= 0:
        # Rows of nines cannot be told apart, and few would fit.
        labels = [["from", _short_of_one(low)] for low in data["low"]]
    title = "Confidence, from least sure to surest"
    if data["n"].max() > 2 * data["n"].min():
        # Evenly spaced dots would pass for equal bands.
        shares = [f"({percent(n / data['n'].sum())})" for n in data["n"]]
        labels = [[*lines, share] for lines, share in zip(labels, shares, strict=True)]
        title += " (share of all)"
    # Vega measures the first line of a label, so each is padded to the width of its widest.
    labels = [[x[0].center(max(map(len, x)) + 1, "\u2007"), *x[1:]] for x in labels]
    first = int(data["band"].min()) if len(data) else 1
    named = f"{json.dumps(labels, ensure_ascii=False)}[datum.value - {first}]"
    axis = alt.Axis(labelAngle=0, labelExpr=named, labelFontSize=11)
    return alt.X("band:O", title=title, axis=axis)


def _short_of_one(confidence: float) -> str:
    return f"1 − {number(1 - confidence, 2)}" if 0.9999 < confidence < 1 else number(confidence)


def _by_band(data: pd.DataFrame, y: Any, about: Any, limit: float = 1.0) -> Chart:
    digits = ".6~g" if spread(data[["low", "high"]]).even else ".16~g"
    limits = tips(low=("From", digits), high=("To", digits), n=("Answers", ","))
    base = alt.Chart().encode(x=_band_axis(data), tooltip=[*limits, *about])
    scale, arrows = reined(base, alt.Y, "ci_high", data["ci_high"], limit)
    y = y.scale(scale) if arrows else y
    return panels(
        data,
        reference(y=alt.Y("min(overall):Q")),
        *arrows,
        base.mark_rule(strokeWidth=7, opacity=0.25).encode(
            y=alt.Y("ci_low:Q"), y2=alt.Y2("ci_high:Q")
        ),
        base.mark_line(strokeWidth=1.5, point={"size": 60, "opacity": 1}).encode(y=y),
    )


@themed
def bands(table: pd.DataFrame) -> Chart:
    """Draw `cc.bands`: each band's accuracy and interval, against that of all the answers."""
    names = ["band", "low", "high", "n", "accuracy", "ci_low", "ci_high", "overall"]
    about = tips(accuracy=("Right", ".1%"), **INTERVAL)
    y = share(alt.Y, "accuracy", "Answers right")
    return _by_band(slim(table, "band", names), y, about)


@themed
def error_by_band(table: pd.DataFrame) -> Chart:
    """Draw a regression run's mean absolute error in each band of confidence."""
    about = tips(
        mae=("Mean error", ".4~g"), ci_low=("95% from", ".4~g"), ci_high=("95% to", ".4~g")
    )
    y = alt.Y("mae:Q", title="Mean absolute error")
    return _by_band(table, y, about, 3 * float(table["mae"].max()))


@themed
def roc(table: pd.DataFrame) -> Chart:
    """Draw `cc.roc`, against the diagonal that a coin would give."""
    data = curve(slim(table, "threshold", ["threshold", "fpr", "tpr"]))
    x, y = share(alt.X, "fpr", "Wrong answers kept"), share(alt.Y, "tpr", "Right answers kept")
    about = [THRESHOLD, *tips(tpr=("Right kept", ".1%"), fpr=("Wrong kept", ".1%"))]
    line = alt.Chart().mark_line(strokeWidth=2, order=False).encode(x=x, y=y)
    return panels(data, guide([0, 1], [0, 1]), line, hover(x, y, about))
