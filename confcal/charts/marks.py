"""What the confidence charts share: slim data, a panel per slice, and tooltips."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.theme import GREY, HEIGHT, Chart, percent_axis
from confcal.core.errors import InputError
from confcal.core.grouping import slice_names
from confcal.core.spread import EVEN, Spread

MOST_POINTS, MOST_PANELS = 1000, 24
# A legend's columns, so that it wraps on a phone.
WRAPPED = {"expr": "width < 440 ? 2 : 4"}
INFINITIES = {-np.inf: "-Infinity", np.inf: "Infinity"}
# Confidences keep every digit, since a saturated scale lives in the last of them.
_EXACT = ("threshold", "confidence", "low", "high", "start", "end", "mae", "value")


def slim(table: pd.DataFrame, first: str, columns: Sequence[str]) -> pd.DataFrame:
    """The columns to draw. Any `by` columns, which stand before `first`, become one `slice`."""
    if first not in table:
        problem = f"this chart needs a column {first!r}; give it the table of its own name"
        raise InputError(f"{problem}, as in cc.charts.bands(cc.bands(calls))")
    data = table[[name for name in columns if name in table]]
    data = data.round({name: 5 for name in data if name not in _EXACT})
    if front := list(table.columns).index(first):
        data = data.assign(slice=slice_names(table.iloc[:, :front]))
    return data


def curve(data: pd.DataFrame) -> pd.DataFrame:
    """At most about MOST_POINTS rows, evenly spread and with both ends of each slice."""
    keys = data.get("slice", np.zeros(len(data)))
    lines, step = data.groupby(keys, sort=False), 1 + len(data) // MOST_POINTS
    return data[(lines.cumcount() % step == 0) | (lines.cumcount(ascending=False) == 0)]


def stepped(data: pd.DataFrame) -> Literal["step-before", "step-after"]:
    """How to join a gate's points: between two thresholds it keeps what the stricter one does."""
    return "step-before" if data["threshold"].head(2).is_monotonic_increasing else "step-after"


def spelled(data: pd.DataFrame) -> pd.DataFrame:
    """Infinite confidences as the text that JavaScript reads as such, since JSON has none."""
    endless = [name for name in _EXACT if name in data and np.isinf(data[name]).any()]
    return data.assign(**{name: data[name].astype(object).replace(INFINITIES) for name in endless})


def placed(data: pd.DataFrame, scale: Spread = EVEN) -> pd.DataFrame:
    """`low` and `high` on a scale, just off it if infinite; `start` and `end` keep the values."""
    limits = scale.place(data[["low", "high"]])
    finite = limits[np.isfinite(limits)]
    least, most = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    step = most / 30 - least / 30 or max(abs(most), 1.0) / 30
    return data.assign(
        start=data["low"],
        end=data["high"],
        low=np.nan_to_num(limits[:, 0], neginf=least - 2 * step, posinf=most + step),
        high=np.nan_to_num(limits[:, 1], neginf=least - step, posinf=most + 2 * step),
    )


def infinity_label(data: pd.DataFrame) -> list[alt.Chart]:
    """A layer that says what `placed` put off the scale's end, if anything."""
    layers = []
    for limit, at, value, text in (("start", "low", -np.inf, "−∞"), ("end", "high", np.inf, "∞")):
        if (data[limit] == value).any():
            rows = alt.Chart().transform_filter(f"datum.{limit} === '{INFINITIES[value]}'")
            mark = rows.mark_text(align="left" if value < 0 else "right", baseline="bottom")
            layers.append(mark.encode(x=alt.X(f"{at}:Q"), y=alt.value(0), text=alt.value(text)))
    return layers


def panels(data: pd.DataFrame, *layers: Any, height: int = HEIGHT) -> Chart:
    """The layers over the data, with a panel for each of the first slices if there are any."""
    data = spelled(data)
    if "slice" not in data:
        return alt.layer(*layers, data=data, height=height)
    data = data[data["slice"].isin(data["slice"].unique()[:MOST_PANELS])]
    return faceted(data, "slice", *layers, height=120)


def faceted(data: pd.DataFrame, field: str, *layers: Any, height: int) -> alt.FacetChart:
    """A small panel for each value of a field, in the order of the rows."""
    data = data.assign(panel=pd.factorize(data[field])[0])
    header = alt.Header(labelAnchor="start", labelPadding=6)
    order = alt.EncodingSortField("panel", op="min")
    facet = alt.Facet(f"{field}:N", sort=order, title=None, header=header)
    return alt.layer(*layers, data=data, width=160, height=height).facet(facet, columns=3)


def share(channel: Any, field: str, title: str | None, **scale: Any) -> Any:
    """An axis of percentages, from 0 to 100% unless `scale` says otherwise."""
    domain = alt.Scale(**(scale or {"domain": [0, 1]}))
    return channel(f"{field}:Q", title=title, scale=domain, axis=percent_axis())


def along(channel: Any, field: str, title: str | None, scale: Spread) -> Any:
    """An axis for a field that holds `scale.place` of some values, marked in their own units."""
    whole = alt.Scale(zero=False, nice=False)
    if scale.even:
        return channel(f"{field}:Q", title=title, scale=whole, axis=alt.Axis(format=".9~g"))
    ticks = scale.ticks()
    places = scale.place(list(ticks)).tolist()
    labels = json.dumps(list(ticks.values()), ensure_ascii=False)
    named = f"{labels}[indexof({places}, datum.value)]"
    axis = alt.Axis(values=places, labelExpr=named, labelOverlap="greedy", tickCount=len(places))
    return channel(f"{field}:Q", title=title and f"{title} (stretched)", scale=whole, axis=axis)


def tips(**fields: tuple[str, str]) -> list[alt.Tooltip]:
    """Tooltips, each field with its title and number format."""
    return [
        alt.Tooltip(field=field, type="quantitative", title=title, format=form)
        for field, (title, form) in fields.items()
    ]


# As text, a threshold keeps every digit, and so gives the counts shown beside it.
THRESHOLD = alt.Tooltip("threshold:N", title="Gate")
INTERVAL = {"ci_low": ("95% from", ".1%"), "ci_high": ("95% to", ".1%")}


def reference(**where: Any) -> alt.Chart:
    """A dashed rule."""
    return alt.Chart().mark_rule(color=GREY, strokeDash=[4, 4]).encode(**where)


def reined(
    base: alt.Chart, channel: Any, field: str, ends: pd.Series, limit: float
) -> tuple[alt.Scale, list[alt.Chart]]:
    """A scale that stops at `limit` if any of a field's `ends` pass it, and arrows where they do.

    Otherwise one wild interval would flatten everything else.
    """
    if not (limit > 0 and (ends > limit).any()):
        return alt.Scale(), []
    beyond = base.transform_filter(f"datum.{field} > {limit}")
    across = channel is alt.X
    shape = "triangle-right" if across else "triangle-up"
    arrows = beyond.mark_point(shape=shape, filled=True, color=GREY, size=90, opacity=1)
    scale = alt.Scale(domain=[0, limit], clamp=True, nice=False)
    return scale, [arrows.encode(**{"x" if across else "y": channel(f"{field}:Q")})]


def hover(x: Any, y: Any, tooltip: Any) -> alt.Chart:
    """Unseen targets that give a line's points their tooltips."""
    return (
        alt.Chart().mark_circle(size=160, opacity=0, aria=False).encode(x=x, y=y, tooltip=tooltip)
    )
