"""Where diarization goes wrong: by recording, and second by second."""

import altair as alt
import pandas as pd

from confcal.charts.marks import WRAPPED, reined
from confcal.charts.theme import BLUE, GREY, ORANGE, PINK, RED, Chart, colours, percent_axis, themed

_ERRORS = {"miss": "Missed", "false_alarm": "False alarm", "confusion": "Confused"}
_ERROR_COLOURS = [ORANGE, PINK, RED]
_SPEECH = {"reference": "True speech", "predicted": "Predicted"}
_IN_ORDER = alt.EncodingSortField("place", op="min")
MOST_RECORDINGS = 100


@themed
def recordings(table: pd.DataFrame) -> Chart:
    """Each recording's error rate as a bar made of its three parts; the first 100 rows."""
    rows = table[["recording", "seconds", "der", *_ERRORS]].head(MOST_RECORDINGS)
    rows = rows.rename(columns=_ERRORS).assign(place=range(len(rows)))
    names = list(_ERRORS.values())
    base = alt.Chart(rows).encode(
        y=alt.Y("recording:N", title=None, sort=_IN_ORDER, axis=alt.Axis(labelOverlap=False)),
        tooltip=[
            alt.Tooltip("recording:N", title="Recording"),
            alt.Tooltip("der:Q", title="Error rate", format=".1%"),
            *(alt.Tooltip(f"{name}:Q", format=".1%") for name in names),
            alt.Tooltip("seconds:Q", title="Seconds of speech", format=",.1f"),
        ],
    )
    title = "Errors as a share of true speech"
    typical = float(rows["der"].quantile(0.5, interpolation="lower"))
    scale, arrows = reined(base, alt.X, "der", rows["der"], max(1.0, 3 * typical))
    bars = (
        base.transform_fold([*names], as_=["kind", "rate"])
        .transform_calculate(part=f"indexof({names}, datum.kind)")
        .mark_bar(height=14)
        .encode(
            x=alt.X("rate:Q", title=title, axis=percent_axis(), scale=scale),
            color=colours("kind", names, _ERROR_COLOURS).legend(columns=WRAPPED),
            order=alt.Order("part:Q"),
        )
    )
    totals = (
        base.transform_calculate(
            at="datum.der || 0",
            label="isValid(datum.der) ? format(datum.der, '.1%') : 'no true speech'",
        )
        .mark_text(align="left", dx=9 if arrows else 5)
        .encode(x=alt.X("at:Q", title=title), text=alt.Text("label:N"))
    )
    return alt.LayerChart(layer=[bars, *arrows, totals], height=max(40, 21 * len(rows)))


@themed
def timeline(table: pd.DataFrame) -> Chart:
    """A lane for each speaker, the truth above the prediction, then a lane for each error."""
    kinds = _SPEECH | _ERRORS | {"unscored": "Not scored"}
    rows = table[["lane", "start", "end"]].assign(
        kind=table["kind"].map(kinds), place=range(len(table))
    )
    names = list(kinds.values())
    # The recording's name is data, so it is drawn as a mark and not as a title.
    name = alt.Chart(table[["recording"]].head(1)).mark_text(align="left", dy=-10, fontWeight=600)
    name = name.encode(x=alt.value(0), y=alt.value(0), text=alt.Text("recording:N"))
    colour = colours("kind", names, [GREY, BLUE, *_ERROR_COLOURS, f"{GREY}55"])
    base = alt.Chart(rows).encode(
        x=alt.X(
            "start:Q", title="Seconds into the recording", scale=alt.Scale(zero=False, nice=False)
        ),
        x2=alt.X2("end:Q"),
        y=alt.Y("lane:N", title=None, sort=_IN_ORDER, axis=alt.Axis(labelOverlap=False)),
        color=colour.legend(values=names[:2], offset=26),
        tooltip=[
            alt.Tooltip("lane:N", title="Lane"),
            alt.Tooltip("kind:N", title="Shows"),
            alt.Tooltip("start:Q", title="From (s)", format=",.2f"),
            alt.Tooltip("end:Q", title="To (s)", format=",.2f"),
        ],
    )
    bars = [
        base.transform_filter(alt.FieldOneOfPredicate("kind", shown)).mark_bar(
            height=height, yOffset=offset
        )
        for shown, height, offset in (
            (names[:1], 10, -5.5),
            (names[1:2], 10, 5.5),
            (names[2:], 16, 0),
        )
    ]
    return alt.LayerChart(layer=[*bars, name], height=max(40, 32 * rows["lane"].nunique()))
