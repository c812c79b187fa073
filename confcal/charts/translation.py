"""Charts of what a BLEU score is made of."""

from typing import Any

import altair as alt
import pandas as pd

from confcal.charts.theme import BLUE, GREY, Figure, percent_axis, themed

_ORDERS = {1: "Single words", 2: "Pairs", 3: "Runs of three", 4: "Runs of four"}


@themed
def precisions(table: pd.DataFrame) -> Any:
    """How many of the predicted words, and runs of words, are in a reference?"""
    data = table[["matched", "predicted", "precision", "ci_low", "ci_high"]]
    data = data.assign(order=table["order"].map(_ORDERS)).dropna(subset="precision")
    base = alt.Chart(data).encode(
        y=alt.Y("order:N", sort=list(_ORDERS.values()), title=None),
        tooltip=[
            alt.Tooltip("predicted:Q", title="Predicted", format=","),
            alt.Tooltip("matched:Q", title="In a reference", format=","),
            alt.Tooltip("precision:Q", title="Per 100", format=".1f"),
            alt.Tooltip("ci_low:Q", title="95% from", format=".1f"),
            alt.Tooltip("ci_high:Q", title="95% to", format=".1f"),
        ],
    )
    scale = alt.Scale(domain=[0, 100])
    bars = base.mark_bar(size=20, cornerRadiusEnd=2, color=BLUE, opacity=0.8).encode(
        x=alt.X("precision:Q", title="Found in a reference, per 100 predicted", scale=scale)
    )
    spans = base.mark_rule(color=GREY, strokeWidth=2).encode(x="ci_low:Q", x2="ci_high:Q")
    figures = base.transform_calculate(end="max(datum.precision, datum.ci_high)")
    figures = figures.mark_text(align="left", dx=6).encode(
        x="end:Q", text=alt.Text("precision:Q", format=".1f")
    )
    return alt.layer(bars, spans, figures, height=135)


def _histogram(table: pd.DataFrame, title: str, axis: alt.Axis) -> alt.Chart:
    bars = alt.Chart(table[["low", "high", "n", "share"]], height=190)
    return bars.mark_bar(color=BLUE, opacity=0.8, binSpacing=1).encode(
        x=alt.X("low:Q", bin="binned", title=title, axis=axis),
        x2="high:Q",
        y=alt.Y("share:Q", title="Share of translations", axis=percent_axis()),
        tooltip=[
            alt.Tooltip("low:Q", title="From"),
            alt.Tooltip("n:Q", title="Translations", format=","),
            alt.Tooltip("share:Q", title="Share", format=".1%"),
        ],
    )


@themed
def length_ratios(table: pd.DataFrame) -> Any:
    """Are the translations as long as their references?"""
    axis = alt.Axis(
        values=[0, 0.5, 1, 1.5, 2], labelExpr="datum.value + (datum.value < 2 ? '×' : '×+')"
    )
    even = alt.Chart(alt.InlineData(values=[{"low": 1}])).encode(x="low:Q")
    return alt.layer(
        _histogram(table, "Length against the reference's", axis),
        even.mark_rule(color=GREY, strokeDash=[4, 4], y=-14),
        even.mark_text(text="same length", align="left", dx=5, y=-9),
        height=190,
    )


@themed
def sentence_scores(table: pd.DataFrame) -> Any:
    """How widely does BLEU vary from sentence to sentence?"""
    axis = alt.Axis(values=list(range(0, 101, 20)), labelOverlap=False)
    return alt.layer(_histogram(table, "Sentence BLEU", axis), height=190)


FIGURES = (
    Figure(
        "How much of the wording is in a reference?",
        "precisions",
        precisions,
        "Single words show choice of words, longer runs their order; BLEU averages the four. Lines "
        "are 95% intervals.",
    ),
    Figure(
        "Are the translations the right length?",
        "length_ratios",
        length_ratios,
        "Translations left of the dashed line are shorter than their reference, and may leave "
        "something out. The last bar holds everything from about twice the length up.",
    ),
    Figure(
        "How much do the translations vary?",
        "sentence_scores",
        sentence_scores,
        "100 is a word-for-word match. One translation's score is rough, and the overall BLEU "
        "pools their counts, so it is not the average of these.",
    ),
    Figure(
        "How was BLEU computed?",
        "signature",
        None,
        "Compare two BLEU scores only if they share these settings and the same references.",
    ),
)
