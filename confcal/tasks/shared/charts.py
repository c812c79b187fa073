"""What several tasks' charts share: bars with intervals, and a cloud of dots."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from confcal.charts.marks import reined
from confcal.charts.theme import BLUE, GREY, ORANGE, RED, Chart, colours, percent_axis

KINDS = {"same": "Right", "near": "Near miss", "other": "Wrong", "missed": "No answer"}


def interval_bars(
    data: pd.DataFrame,
    labels: Sequence[str],
    *,
    x: alt.X,
    colour: Any,
    form: str,
    counts: Mapping[str, str],
    whole: float = 1.0,
) -> Chart:
    """A bar for each `label`'s `value`, with `ci_low` to `ci_high` and its figure in `form`.

    `counts` gives the titles of further columns for the tooltip. An interval is drawn as far as
    the `whole`, or twice the longest bar.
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
    limit = float(max(whole, 2 * data["value"].max()))
    scale, arrows = reined(base, alt.X, "ci_high", data["ci_high"], limit)
    x = x.scale(scale) if arrows else x
    bars = base.mark_bar(size=19, cornerRadiusEnd=2, opacity=0.85).encode(x=x, color=colour)
    spans = base.mark_rule(color=GREY, strokeWidth=2).encode(
        x=alt.X("ci_low:Q"), x2=alt.X2("ci_high:Q")
    )
    # At an arrow's tip the figure would seem to be where the interval ends.
    cut = f"datum.ci_high > {limit}"
    figures = (
        base.transform_calculate(end=f"{cut} ? datum.value : max(datum.value, datum.ci_high)")
        .mark_text(align="left", dx=6, dy=alt.expr(f"{cut} ? -9 : 0"))
        .encode(x=alt.X("end:Q"), text=alt.Text("value:Q", format=form))
    )
    return alt.layer(bars, spans, *arrows, figures, height=26 * len(labels))


def kinds(table: pd.DataFrame) -> pd.Series:
    """Each row's relation as right, a near miss, wrong or no answer."""
    found = table["relation"].map(lambda relation: KINDS.get(relation, KINDS["near"]))
    return found.mask(table["accepted"], KINDS["same"]) if "accepted" in table else found


def kind_colours(shown: list[str]) -> alt.Color:
    """The colours of the first few kinds."""
    return colours("kind", shown, [BLUE, ORANGE, RED, GREY])


def relation_bars(table: pd.DataFrame, labels: Mapping[str, str], title: str) -> Chart:
    """A bar for each relation's share, with its interval and its figure."""
    data = table[["n", "ci_low", "ci_high"]].assign(
        label=table["relation"].map(labels), value=table["share"], kind=kinds(table)
    )
    x = alt.X("value:Q", title=title, axis=percent_axis())
    colour = kind_colours(list(KINDS.values())).legend(None)
    order = list(labels.values())
    return interval_bars(data, order, x=x, colour=colour, form=".1%", counts={"n": "Count"})


def dots(data: pd.DataFrame, x: alt.X, y: alt.Y) -> alt.Chart:
    """A dot for each row, its area growing with the items it stands for."""
    most = max(8, int(data["n"].max())) if len(data) else 8
    area = alt.Scale(
        type="sqrt", domain=[1, most], range=[22, 90 if most == 8 else 240], zero=False
    )
    return (
        alt.Chart(data)
        .mark_circle(opacity=0.6)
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
