"""Charts of a transcription run's errors."""

import altair as alt
import pandas as pd

from confcal.charts.theme import OUTCOME_COLOURS, Chart, colours, count_axis, percent_axis, themed
from confcal.core.text import short_names
from confcal.tasks.shared.charts import interval_bars

_KINDS = {"substitutions": "Changed", "deletions": "Dropped", "insertions": "Added"}


@themed
def breakdown(table: pd.DataFrame) -> Chart:
    """What kinds of error make up the word error rate?"""
    data = table[["n", "ci_low", "ci_high"]]
    data = data.assign(label=table["error"].map(_KINDS), value=table["rate"])
    kinds = list(_KINDS.values())
    palette = [OUTCOME_COLOURS[outcome] for outcome in ("wrong", "missed", "spurious")]
    x = alt.X("value:Q", title="Errors as a share of the true words", axis=percent_axis())
    colour = colours("label", kinds, palette).legend(None)
    return interval_bars(data, kinds, x=x, colour=colour, form=".1%", counts={"n": "Words"})


@themed
def substitutions(table: pd.DataFrame) -> Chart:
    """Which words are most often taken for which others?"""
    data = table[["truth", "prediction", "n"]]
    short = short_names([*data["truth"], *data["prediction"]], 18)
    pairs = [f"{short[a]} → {short[b]}" for a, b in data[["truth", "prediction"]].to_numpy()]
    base = alt.Chart(data.assign(pair=pairs)).encode(
        x=alt.X("n:Q", title="Times", axis=count_axis()),
        y=alt.Y("pair:N", sort=None, title=None, axis=alt.Axis(labelOverlap=False)),
        tooltip=[
            alt.Tooltip("truth:N", title="True"),
            alt.Tooltip("prediction:N", title="Predicted"),
            alt.Tooltip("n:Q", title="Times", format=","),
        ],
    )
    bars = base.mark_bar(size=13, cornerRadiusEnd=2, color=OUTCOME_COLOURS["wrong"], opacity=0.8)
    figures = base.mark_text(align="left", dx=5).encode(text=alt.Text("n:Q", format=","))
    return alt.layer(bars, figures, height=20 * max(1, len(data)))
