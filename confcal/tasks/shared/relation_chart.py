"""The bar chart that key and tempo relations share."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from confcal.charts.theme import BLUE, GREY, ORANGE, RED, Chart, colours, percent_axis
from confcal.tasks.shared.bar_chart import interval_bars

KINDS = {"same": "Right", "near": "Near miss", "other": "Wrong", "missed": "No answer"}


def kinds(table: pd.DataFrame) -> pd.Series:
    """Each row's relation as right, a near miss, wrong or no answer."""
    return table["relation"].map(lambda relation: KINDS.get(relation, KINDS["near"]))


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
