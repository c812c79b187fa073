"""Charts of what a gate costs and buys. The report's slider moves their `gate` parameter."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import (
    INFINITIES,
    WRAPPED,
    along,
    curve,
    hover,
    panels,
    reference,
    share,
    slim,
    stepped,
    tips,
)
from confcal.charts.theme import BLUE, GREEN, GREY, PINK, RED, Chart, colours, guide, themed
from confcal.core.spread import spread
from confcal.core.text import exact

_HERE = "datum.threshold === gate"
_GATE = alt.Tooltip("shown:N", title="Gate")
_DOT: dict[str, Any] = {"size": 130, "opacity": 1}
_LINES = {
    "precision": ("Precision", GREEN),
    "correct_kept": ("Right kept", BLUE),
    "wrong_removed": ("Wrong removed", RED),
    "suppression": ("Spurious removed", PINK),
}


def _points(table: pd.DataFrame, columns: list[str], mark: float | None = None) -> pd.DataFrame:
    """The rows to draw, the marked one among them, each with its threshold `shown` in full."""
    data = slim(table, "threshold", ["threshold", *columns])
    data = data.assign(shown=table.get("rounded", table["threshold"]).map(exact))
    data = data.reset_index(drop=True)
    return data[data.index.isin(curve(data).index) | (data["threshold"] == mark)]


def _lines(data: pd.DataFrame, fields: list[str]) -> tuple[alt.Chart, Any]:
    """One line for each of these columns that is defined, and tooltips for them all."""
    fields = [name for name in fields if data[name].notna().any()] or fields
    labels, palette = zip(*(_LINES[name] for name in fields), strict=True)
    lines = (
        alt.Chart()
        .transform_fold([*fields], as_=["field", "share"])
        .transform_calculate(line=f"{dict(zip(fields, labels, strict=True))}[datum.field]")
        .encode(color=colours("line", labels, palette).legend(columns=WRAPPED))
    )
    return lines, [_GATE, *tips(**{x: (_LINES[x][0], ".1%") for x in fields})]


def _with_mark(chart: Chart, threshold: float | None) -> Chart:
    if threshold is not None:
        chart.params = [alt.param(name="gate", value=INFINITIES.get(threshold, threshold)).param]
    return chart


@themed
def gate_sweep(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw `cc.gate_sweep` along the confidence scale, marking one `threshold` if given."""
    interval = ["precision_ci_low", "precision_ci_high"]
    data = _points(table, [*_LINES, *interval], threshold)
    lines, about = _lines(data, list(_LINES))
    steps, data = stepped(data), data[np.isfinite(data["threshold"])]
    scale = spread(data["threshold"])
    data = data if scale.even else data.assign(at=scale.place(data["threshold"]))
    x = along(alt.X, "threshold" if scale.even else "at", "Gate", scale)
    y = share(alt.Y, "share", None)
    layers = [
        lines.mark_line(strokeWidth=2, interpolate=steps, point=len(data) == 1).encode(x=x, y=y),
        alt.Chart().mark_rule(strokeWidth=8, opacity=0, aria=False).encode(x=x, tooltip=about),
    ]
    if interval[0] in data:
        band = alt.Chart().mark_area(color=GREEN, opacity=0.16, interpolate=steps)
        layers.insert(
            0, band.encode(x=x, y=alt.Y(f"{interval[0]}:Q"), y2=alt.Y2(f"{interval[1]}:Q"))
        )
    if threshold is not None:
        rule = alt.Chart().transform_filter(_HERE).mark_rule(color=GREY, strokeWidth=1.5)
        layers.append(rule.encode(x=x))
    return _with_mark(panels(data, *layers), threshold)


@themed
def gate_tradeoff(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw `cc.gate_sweep` as cost against gain, marking one `threshold` if given."""
    gains = ["wrong_removed", "suppression"]
    data = _points(table, ["correct_kept", *gains], threshold)
    lines, about = _lines(data, gains)
    x = share(alt.X, "correct_lost", "Cost: right answers lost")
    y = share(alt.Y, "share", "Gain: bad answers removed")
    about += tips(correct_lost=("Right lost", ".1%"))
    lines = lines.transform_calculate(correct_lost="1 - datum.correct_kept").encode(x=x, y=y)
    dots = lines.transform_filter(_HERE).mark_circle(**_DOT)
    chart = panels(
        data,
        guide([0, 1], [0, 1]),
        lines.mark_line(strokeWidth=2, order=False),
        *([] if threshold is None else [dots]),
        lines.mark_circle(size=160, opacity=0, aria=False).encode(
            color=alt.ColorValue(GREY), tooltip=about
        ),
    )
    return _with_mark(chart, threshold)


@themed
def precision_recall(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw `cc.precision_recall` against a random ranking, marking one `threshold` if given."""
    data = _points(table, ["recall", "precision"], threshold)
    x, y = share(alt.X, "recall", "Recall"), share(alt.Y, "precision", "Precision")
    about = [_GATE, *tips(recall=("Recall", ".1%"), precision=("Precision", ".1%"))]
    points = alt.Chart().encode(x=x, y=y)
    # The loosest gate keeps everything, and so has the precision of chance.
    chance = reference(y=alt.Y("min(last):Q")).transform_window(
        last="last_value(precision)", frame=[None, None]
    )
    chart = panels(
        data,
        chance,
        points.mark_line(strokeWidth=2, order=False, interpolate="step-before"),
        *([] if threshold is None else [points.transform_filter(_HERE).mark_circle(**_DOT)]),
        hover(x, y, about),
    )
    return _with_mark(chart, threshold)


@themed
def recall_by_fpr(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw `cc.precision_recall` as a ROC curve with room for the lowest false positive rates."""
    # Rounding to five places would merge the very rates that this chart is for.
    data = _points(table.assign(value=table["fpr"]), ["recall", "value"], threshold)
    least = data["value"][data["value"] > 0].to_numpy().min(initial=0.1)
    decades = int(np.ceil(-np.log10(least)))
    scale = alt.Scale(type="symlog", constant=10.0**-decades, domain=[0, 1])
    ticks = [0, *(10.0**-power for power in range(decades, -1, -1))]
    axis = alt.Axis(
        values=ticks,
        tickCount=len(ticks),
        labelExpr="format(datum.value, '.1~p')",
        labelOverlap="greedy",
    )
    x = alt.X("value:Q", title="False positive rate (stretched)", scale=scale, axis=axis)
    y = share(alt.Y, "recall", "Recall")
    about = [_GATE, *tips(recall=("Recall", ".1%"), value=("False positive rate", ".3~p"))]
    points = alt.Chart().encode(x=x, y=y)
    chance = alt.Chart().mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1)
    chart = panels(
        data,
        chance.encode(x=x, y=alt.Y("value:Q")),
        points.mark_line(strokeWidth=2, order=False),
        *([] if threshold is None else [points.transform_filter(_HERE).mark_circle(**_DOT)]),
        hover(x, y, about),
    )
    return _with_mark(chart, threshold)


@themed
def risk_coverage(table: pd.DataFrame) -> Chart:
    """Draw `cc.risk_coverage`, against what a perfect ranking would give."""
    data = _points(table, ["coverage", "risk", "ideal_risk"])
    x = share(alt.X, "coverage", "Answers kept, surest first")
    y = share(alt.Y, "risk", "Errors among the kept", zero=True)
    about = [_GATE, *tips(coverage=("Kept", ".1%"), risk=("Errors", ".2%"))]
    ideal = alt.Chart().mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1)
    return panels(
        data,
        ideal.encode(x=x, y=alt.Y("ideal_risk:Q")),
        alt.Chart().mark_line(strokeWidth=2, point=len(data) == 1).encode(x=x, y=y),
        hover(x, y, about),
    )
