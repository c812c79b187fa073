"""One look for every chart, and the plumbing that lets it draw in Jupyter with no network."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import altair as alt
import pandas as pd
from altair.utils.schemapi import debug_mode

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, RED, ORANGE, GREEN, PINK, SKY = (
    "#1f83c4",
    "#d55e00",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
)
# Mid grey reads on light and dark pages alike.
GREY = "#878e99"
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY]
OUTCOME_COLOURS = {"correct": BLUE, "wrong": RED, "spurious": PINK, "missed": GREY}
WIDTH, HEIGHT = 560, 250
# JupyterLab bundles a renderer for this type, so charts keep to what Vega-Lite 5 and 6 share.
MIME = "application/vnd.vegalite.v5+json"
_INK = "#59616d"
CONFIG: dict[str, Any] = {
    "font": "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": BLUE},
    "rule": {"color": BLUE},
    "text": {"color": _INK, "fontSize": 12},
    "range": {"category": PALETTE},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": "#e6e8ec",
        "labelColor": _INK,
        "labelFontSize": 12,
        "labelPadding": 6,
        "labelLimit": 130,
        "labelOverlap": True,
        "labelSeparation": 6,
        "titleColor": _INK,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "titlePadding": 10,
    },
    "axisQuantitative": {"tickCount": 5},
    "legend": {
        "orient": "top",
        "labelColor": _INK,
        "labelFontSize": 12,
        "titleColor": _INK,
        "titleFontWeight": 500,
    },
    "header": {"labelColor": _INK, "labelFontSize": 12, "labelFontWeight": 600},
}


class Figure(NamedTuple):
    """One exhibit of a task's report: a table by name, its chart if any, and how to read it."""

    title: str
    table: str
    chart: Callable[[pd.DataFrame], Any] | None
    reading: str


class _Themed:
    """Carries the theme outside the chart's own `config`, which would forbid composing it."""

    def to_dict(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        spec = super().to_dict(*arguments, **options)  # type: ignore[misc]
        if "$schema" in spec:
            own = spec.get("config", {})
            merged = {k: v | own.get(k, {}) for k, v in CONFIG.items() if isinstance(v, dict)}
            spec["config"] = CONFIG | own | merged
        return spec

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, Any]:
        # Altair's own renderer fetches Vega from a CDN, and lets labels close its script element.
        # Validating a spec takes as long as building it, and the tests validate every one of ours.
        return {MIME: self.to_dict(validate=False), "text/plain": "<confcal chart>"}

    def __or__(self, other: Any) -> Any:
        return _with_theme(alt.hconcat(self, other))  # type: ignore[arg-type]

    def __and__(self, other: Any) -> Any:
        return _with_theme(alt.vconcat(self, other))  # type: ignore[arg-type]


_CLASSES = {
    kind: type(kind.__name__, (_Themed, kind), {})
    for kind in (alt.LayerChart, alt.FacetChart, alt.HConcatChart, alt.VConcatChart)
}


def _with_theme(chart: Any) -> Any:
    object.__setattr__(chart, "__class__", _CLASSES[type(chart)])
    return chart


P = ParamSpec("P")


def themed(draw: Callable[P, Any]) -> Callable[P, Any]:
    """Give the theme to a function that returns a single, layered or faceted chart."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Any:
        # Checking each part as it is made is slow. So are channels given as bare strings.
        with debug_mode(False):
            chart = draw(*args, **kwargs)
            if not isinstance(chart, alt.FacetChart):
                chart = chart if isinstance(chart, alt.LayerChart) else alt.layer(chart)
                chart.width = WIDTH if chart.width is alt.Undefined else chart.width
                chart.height = HEIGHT if chart.height is alt.Undefined else chart.height
        return _with_theme(chart)

    return drawn


def colours(field: str, domain: Sequence[str], palette: Sequence[str] = PALETTE) -> alt.Color:
    """A colour per value of a field, in a fixed order, with a legend and no title."""
    scale = alt.Scale(domain=list(domain), range=list(palette)[: len(domain)])
    return alt.Color(f"{field}:N", scale=scale, title=None)


def percent_axis() -> alt.Axis:
    """Shares as percentages, with decimals only where the ticks need them."""
    return alt.Axis(format=".2~%")


def guide(x: Sequence[float], y: Sequence[float] | None) -> alt.Chart:
    """A dashed reference line through the given points, or upright at `x` without `y`."""
    if y is None:
        upright = alt.Chart(alt.InlineData(values=[{"x": a} for a in x]))
        return upright.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.X("x:Q"))
    points = alt.InlineData(values=[{"x": a, "y": b} for a, b in zip(x, y, strict=True)])
    line = alt.Chart(points).mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1, clip=True)
    return line.encode(x=alt.X("x:Q"), y=alt.Y("y:Q"))
