"""The bar chart that key and tempo relations share."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from confcal.charts.theme import BLUE, GREY, ORANGE, RED, colours, percent_axis

KINDS = {"same": "Right", "near": "Near miss", "other": "Wrong", "missed": "No answer"}
READING = "Lines are 95% intervals."


def kinds(table: pd.DataFrame) -> pd.Series:
    """Each row's relation as right, a near miss, wrong or no answer."""
    return table["relation"].map(lambda relation: KINDS.get(relation, KINDS["near"]))


def kind_colours(shown: list[str]) -> alt.Color:
    """The colours of the first few kinds."""
    return colours("kind", shown, [BLUE, ORANGE, RED, GREY])


def relation_bars(table: pd.DataFrame, labels: Mapping[str, str], title: str) -> Any:
    """A bar for each relation's share, with its interval and its figure."""
    data = table[["n", "share", "ci_low", "ci_high"]].assign(
        relation=table["relation"].map(labels),
        kind=kinds(table),
    )
    base = alt.Chart(data).encode(
        y=alt.Y("relation:N", sort=list(labels.values()), title=None),
        tooltip=[
            alt.Tooltip("relation:N", title="Relation"),
            alt.Tooltip("n:Q", title="Count", format=","),
            alt.Tooltip("share:Q", title="Share", format=".1%"),
            alt.Tooltip("ci_low:Q", title="95% from", format=".1%"),
            alt.Tooltip("ci_high:Q", title="95% to", format=".1%"),
        ],
    )
    bars = base.mark_bar(size=18, cornerRadiusEnd=2).encode(
        x=alt.X("share:Q", title=title, axis=percent_axis()),
        color=kind_colours(list(KINDS.values())).legend(columns=4, columnPadding=6),
    )
    spans = base.mark_rule(color=GREY, strokeWidth=2).encode(x="ci_low:Q", x2="ci_high:Q")
    figures = base.mark_text(align="left", dx=6).encode(
        x="ci_high:Q", text=alt.Text("share:Q", format=".1%")
    )
    return alt.layer(bars, spans, figures, height=30 * len(labels))
