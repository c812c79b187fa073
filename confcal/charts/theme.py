"""One look for every chart, set on its own parts: a chart with a `config` cannot be composed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import altair as alt
import pandas as pd

from confcal.charts import display, names, specs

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
WIDTH, HEIGHT, TALL_ROW = 560, 200, 32
# Axes and legends take their ink from the host's theme. Text marks would stay black on a dark one.
_INK = {"expr": "luminance(background) < 0.3 ? '#e6e9ee' : '#59616d'"}
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_TEXT = {"color": _INK, "font": _FONT, "fontSize": 12}
_LABELS = {"labelFont": _FONT, "labelFontSize": 12}
_TITLES = {"titleFont": _FONT, "titleFontSize": 12, "titleFontWeight": 500}
_LEGEND = {**_LABELS, **_TITLES, "orient": "top", "labelLimit": 160}
_AXIS = {
    **_LABELS,
    **_TITLES,
    "domain": False,
    "ticks": False,
    "gridColor": GREY,
    "gridOpacity": 0.22,
    "labelPadding": 6,
    "labelLimit": 130,
    "labelOverlap": True,
    "labelSeparation": 6,
    "titlePadding": 10,
}

Chart = alt.LayerChart | alt.FacetChart
P = ParamSpec("P")

display.draw_offline()


def themed(draw: Callable[P, Chart]) -> Callable[P, Chart]:
    """Give the look to the charts that a function makes, wherever they set none of their own."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Chart:
        chart = draw(*args, **kwargs)
        _dress(chart)
        return chart

    return drawn


def _dress(chart: Chart) -> None:
    panel = chart.spec if isinstance(chart, alt.FacetChart) else chart
    _fill([panel], {"width": WIDTH, "height": HEIGHT, "view": {"stroke": None}})
    parts = list(_parts(chart))
    layers = [part for part in parts if isinstance(part, alt.Chart)]
    tables = []
    for part in parts:
        if isinstance(part.data, pd.DataFrame):
            part.data = _safe(part.data)
            tables.append(specs.outline(len(part.data), part.data.columns))
        elif isinstance(part.data, alt.InlineData):
            tables.append(specs.outline_of(part.data["values"]))
    for layer in layers:
        mark: Any = layer.mark
        mark = mark.copy() if isinstance(mark, alt.MarkDef) else alt.MarkDef(mark)
        _fill([mark], _TEXT if mark["type"] == "text" else {"color": BLUE})
        layer.mark = mark
    layers[0].mark["style"] = tables
    frames = [part.data for part in parts if isinstance(part.data, pd.DataFrame)]
    if isinstance(chart, alt.FacetChart):
        _fill([chart.facet["header"]], _LABELS | {"labelFontWeight": 600, "labelLimit": 145})
        _label([chart.facet["header"]], _named(chart.facet, frames), lines=2)
    for name in ("x", "y", "color", "strokeDash"):
        look = ("axis", alt.Axis, _AXIS) if name in ("x", "y") else ("legend", alt.Legend, _LEGEND)
        shown = _dress_guides([layer.encoding[name] for layer in layers], *look)
        texts = list(dict.fromkeys(x for channel in shown for x in _named(channel, frames)))
        if _label([x[look[0]] for x in shown], texts, lines=2 if name == "y" else 1):
            panel["height"] = max(panel["height"], TALL_ROW * len(texts))


def _parts(chart: Any) -> Iterator[Any]:
    """A chart and every chart within it."""
    yield chart
    if isinstance(chart, alt.FacetChart):
        yield from _parts(chart.spec)
    elif isinstance(chart, alt.LayerChart):
        for layer in chart.layer:
            yield from _parts(layer)


def _dress_guides(channels: list[Any], key: str, kind: type, look: dict[str, Any]) -> list[Any]:
    """Style the one axis or legend that these layers' channels share, and give those that do."""
    fields = (alt.X, alt.Y, alt.Color, alt.StrokeDash)
    shown = [x for x in channels if isinstance(x, fields) and x[key] is not None]
    for channel in shown:
        guide = {} if channel[key] is alt.Undefined else channel[key]
        channel[key] = kind(**guide) if isinstance(guide, dict) else guide.copy()
    if key == "axis" and any(channel["shorthand"].endswith(":Q") for channel in shown):
        look = look | {"tickCount": 5}
    if shown:
        _fill([channel[key] for channel in shown], look)
    return shown


def _fill(parts: Sequence[Any], defaults: Mapping[str, Any]) -> None:
    """Give the first part each default that none of them sets."""
    for name, value in defaults.items():
        if all(part[name] is alt.Undefined for part in parts):
            parts[0][name] = value


def _safe(table: pd.DataFrame) -> pd.DataFrame:
    texts = table.select_dtypes(["str", "object", "category"])
    return table.assign(**{name: texts[name].map(names.safe) for name in texts.columns})


def _named(channel: Any, tables: Sequence[pd.DataFrame]) -> list[str]:
    """The texts that a channel takes from these tables."""
    field, _, kind = str(channel["shorthand"]).rpartition(":")
    columns = [table[field] for table in tables if field in table and kind in ("N", "O")]
    return list(dict.fromkeys(x for column in columns for x in column if isinstance(x, str)))


def _label(guides: Sequence[Any], texts: list[str], *, lines: int) -> bool:
    """Fit names to the guide's `labelLimit`, unless it words its own. Did any take two lines?"""
    if not texts or any(each["labelExpr"] is not alt.Undefined for each in guides):
        return False
    limit = next(x["labelLimit"] for x in guides if x["labelLimit"] is not alt.Undefined)
    options = names.labelling(texts, int(limit / names.LETTER), lines)
    for each in guides:
        each["labelLimit"] = alt.Undefined
    if isinstance(guides[0], alt.Header):
        options.pop("labelBaseline", None)
    _fill(guides, options)
    return "labelBaseline" in options


def colours(field: str, domain: Sequence[str], palette: Sequence[str] = PALETTE) -> alt.Color:
    """A colour per value of a field, in a fixed order, with a legend and no title."""
    scale = alt.Scale(domain=list(domain), range=list(palette)[: len(domain)])
    return alt.Color(f"{field}:N", scale=scale, title=None)


def percent_axis() -> alt.Axis:
    """Shares as percentages, with decimals only where the ticks need them."""
    return alt.Axis(format=".2~%")


def count_axis() -> alt.Axis:
    """Counts, with no label between two whole numbers."""
    return alt.Axis(labelExpr="datum.value % 1 ? '' : format(datum.value, ',d')", tickMinStep=1)


def guide(x: Sequence[float], y: Sequence[float] | None) -> alt.Chart:
    """A dashed reference line through the given points, or upright at `x` without `y`."""
    if y is None:
        upright = alt.Chart(alt.InlineData(values=[{"x": a} for a in x]))
        return upright.mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.X("x:Q"))
    points = alt.InlineData(values=[{"x": a, "y": b} for a, b in zip(x, y, strict=True)])
    line = alt.Chart(points).mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1, clip=True)
    return line.encode(x=alt.X("x:Q"), y=alt.Y("y:Q"))
