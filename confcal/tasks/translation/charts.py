"""Charts of what a BLEU score is made of."""

import altair as alt
import pandas as pd

from confcal.charts.theme import BLUE, GREY, Chart, percent_axis, themed
from confcal.tasks.shared.charts import interval_bars

_ORDERS = {1: "Single words", 2: "Pairs", 3: "Runs of three", 4: "Runs of four"}


@themed
def precisions(table: pd.DataFrame) -> Chart:
    """How many of the predicted words, and runs of words, are in a reference?"""
    counts = {"predicted": "Predicted", "matched": "In a reference"}
    data = table[[*counts, "ci_low", "ci_high"]]
    data = data.assign(label=table["order"].map(_ORDERS), value=table["precision"])
    scale, orders = alt.Scale(domain=[0, 100]), list(_ORDERS.values())
    x = alt.X("value:Q", title="Found in a reference, per 100 predicted", scale=scale)
    blue = alt.value(BLUE)
    return interval_bars(data, orders, x=x, colour=blue, form=".1f", counts=counts, whole=100)


def _histogram(table: pd.DataFrame, title: str, axis: alt.Axis) -> alt.Chart:
    bars = alt.Chart(table[["low", "high", "n", "share"]], height=190)
    return bars.mark_bar(color=BLUE, opacity=0.8, binSpacing=1).encode(
        x=alt.X("low:Q", bin="binned", title=title, axis=axis),
        x2=alt.X2("high:Q"),
        y=alt.Y("share:Q", title="Share of translations", axis=percent_axis()),
        tooltip=[
            alt.Tooltip("low:Q", title="From"),
            alt.Tooltip("n:Q", title="Translations", format=","),
            alt.Tooltip("share:Q", title="Share", format=".1%"),
        ],
    )


@themed
def length_ratios(table: pd.DataFrame) -> Chart:
    """Are the translations as long as their references?"""
    axis = alt.Axis(
        values=[0, 0.5, 1, 1.5, 2], labelExpr="datum.value + (datum.value < 2 ? '×' : '×+')"
    )
    even = alt.Chart(alt.InlineData(values=[{"low": 1}])).encode(x=alt.X("low:Q"))
    return alt.layer(
        _histogram(table, "Length against the reference's", axis),
        even.mark_rule(color=GREY, strokeDash=[4, 4], y=-14),
        even.mark_text(text="same length", align="left", dx=5, y=-9),
        height=190,
    )


@themed
def sentence_scores(table: pd.DataFrame) -> Chart:
    """How widely does BLEU vary from sentence to sentence?"""
    axis = alt.Axis(values=list(range(0, 101, 20)), labelOverlap=False)
    return alt.layer(_histogram(table, "Sentence BLEU", axis), height=190)
