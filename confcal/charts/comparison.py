"""Charts of two releases, and of many."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import (
    INTERVAL,
    THRESHOLD,
    WRAPPED,
    along,
    curve,
    faceted,
    infinity_label,
    placed,
    reference,
    share,
    slim,
    spelled,
    stepped,
    tips,
)
from confcal.charts.theme import BLUE, GREY, ORANGE, PALETTE, RED, Chart, colours, guide, themed
from confcal.core.labels import Metric
from confcal.core.spread import spread

MOST_RELEASES, MOST_SYSTEMS = 24, 60


def _releases() -> alt.Color:
    return colours("slice", ["old", "new"], [ORANGE, BLUE])


def _in_units(table: pd.DataFrame, figures: list[str], percent: str) -> pd.DataFrame:
    """The label and these figures, shares out of 100, since panels cannot each have a format."""
    shares = table["unit"] == "percent"
    data = table[figures].mul(1 + 99 * shares, axis=0)
    return data.assign(label=table["label"].astype("str") + np.where(shares, f" ({percent})", ""))


@themed
def compare(table: pd.DataFrame, *, glossary: Mapping[str, Metric] | None = None) -> Chart:
    """Draw `cc.compare`: a panel for each metric's difference and interval, against no change."""
    table, known = table.dropna(subset="difference"), glossary or {}
    metrics = [known.get(x, Metric(x, "number", None, "")) for x in table["metric"]]
    table = table.assign(label=[x.label for x in metrics], unit=[x.unit for x in metrics])
    data = _in_units(table, ["old", "new", "difference", "ci_low", "ci_high"], "points")
    kinds = ["Better", "Worse", "Neither shown"]
    data = data.assign(
        kind=table["verdict"].map({"better": kinds[0], "worse": kinds[1]}).fillna(kinds[2]),
    )
    titles = {"old": "Old", "new": "New", "difference": "Change", "ci_low": "From", "ci_high": "To"}
    base = alt.Chart().encode(
        color=colours("kind", kinds, [BLUE, RED, GREY]),
        tooltip=tips(**{field: (title, ".4~g") for field, title in titles.items()}),
    )
    axis = alt.Axis(tickCount=3, format=".3~g", grid=False, labelFlush=False)
    x = alt.X("ci_low:Q", title=None, axis=axis, scale=alt.Scale(zero=True, padding=10))
    return faceted(
        data,
        "label",
        alt.Chart().mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.XDatum(0)),
        base.mark_rule(strokeWidth=3, opacity=0.55).encode(x=x, x2=alt.X2("ci_high:Q")),
        base.mark_circle(size=90, opacity=1).encode(x=alt.X("difference:Q")),
        height=30,
    ).resolve_scale(x="independent")


@themed
def compare_bands(table: pd.DataFrame) -> Chart:
    """Draw two releases' bands on one confidence scale, where a shift in that scale shows."""
    data = slim(table, "band", ["low", "high", "n", "accuracy", "ci_low", "ci_high"])
    scale = spread(data[["low", "high"]])
    data, digits = placed(data, scale), ".6~g" if scale.even else ".16~g"
    about = tips(start=("From", digits), end=("To", digits), accuracy=("Right", ".1%"), **INTERVAL)
    x = along(alt.X, "low", "Confidence", scale)
    y = share(alt.Y, "accuracy", "Answers right")
    base = alt.Chart().encode(x=x, x2=alt.X2("high:Q"), color=_releases(), tooltip=about)
    spans = base.mark_rect(opacity=0.13).encode(y=alt.Y("ci_low:Q"), y2=alt.Y2("ci_high:Q"))
    levels = base.mark_rule(strokeWidth=3, strokeCap="round").encode(y=y)
    return alt.layer(spans, levels, *infinity_label(data), data=spelled(data))


@themed
def compare_gates(table: pd.DataFrame, *, threshold: float | None = None) -> Chart:
    """Draw two releases' gate sweeps, marking the `threshold` that ships."""
    data = curve(slim(table, "threshold", ["threshold", "precision", "correct_kept"]))
    steps, data = stepped(data), data[np.isfinite(data["threshold"])]
    marked = [threshold] if threshold is not None and np.isfinite(threshold) else []
    scale = spread([*data["threshold"], *marked])
    data, x = data.assign(at=scale.place(data["threshold"])), along(alt.X, "at", "Gate", scale)
    about = tips(precision=("Precision", ".1%"), correct_kept=("Right kept", ".1%"))
    base = (
        alt.Chart()
        .transform_fold(["precision", "correct_kept"], as_=["field", "share"])
        .transform_calculate(line="datum.field === 'precision' ? 'Precision' : 'Right kept'")
        .encode(x=x, y=share(alt.Y, "share", None))
    )
    lines = alt.Scale(domain=["Precision", "Right kept"], range=[[1, 0], [5, 3]])
    dashes = alt.StrokeDash("line:N", title=None, scale=lines)
    layers = [
        base.mark_line(strokeWidth=2, interpolate=steps).encode(
            color=_releases(), strokeDash=dashes
        ),
        base.mark_circle(size=120, opacity=0, aria=False).encode(tooltip=[THRESHOLD, *about]),
    ]
    if marked:
        layers.append(guide(scale.place(marked).tolist(), None))
    return alt.layer(*layers, data=data)


@themed
def systems(table: pd.DataFrame, *, metric: Metric | None = None) -> Chart:
    """Draw the table `systems`: each one's headline `metric` and interval, against the leader's."""
    kinds = {"leader": "Leader", "tied": "Cannot be told from it", "behind": "Behind"}
    table = table.dropna(subset="value").head(MOST_SYSTEMS)
    data = table[["system", "value", "ci_low", "ci_high"]].assign(place=table["verdict"].map(kinds))
    form = ".2~%" if metric and metric.unit == "percent" else ".4~g"
    x = alt.X("value:Q", title=metric and metric.label, scale=alt.Scale(zero=False, padding=10))
    about = tips(value=("Value", form), ci_low=("95% from", form), ci_high=("95% to", form))
    columns = {"expr": "width < 440 ? 1 : 3"}
    base = alt.Chart().encode(
        y=alt.Y("system:N", sort=None, title=None, axis=alt.Axis(labelOverlap=False)),
        color=colours("place", [*kinds.values()], [BLUE, ORANGE, GREY]).legend(columns=columns),
        tooltip=[alt.Tooltip("system:N", title="System"), *about],
    )
    return alt.layer(
        base.mark_circle(size=80, opacity=1).encode(x=x.axis(format=form)),
        base.mark_rule(strokeWidth=2, opacity=0.55).encode(x=alt.X("ci_low:Q"), x2="ci_high:Q"),
        guide(data["value"].head(1).tolist(), None),
        data=data,
        height=max(60, 22 * len(data)),
    )


@themed
def system_gates(table: pd.DataFrame, *, target: float | None = None) -> Chart:
    """Draw the table `system_gates`, with the first systems in colour and a `target` precision."""
    data = table[["system", "threshold", "precision", "recall"]].dropna()
    data = spelled(data.round({"precision": 4, "recall": 4}).assign(step=range(len(data))))
    names = data["system"].unique().tolist()
    named = names[: len(PALETTE) - 1]
    about = tips(precision=("Precision", ".1%"), recall=("Recall", ".1%"))
    base = alt.Chart().encode(
        x=share(alt.X, "recall", "Recall", zero=True),
        y=share(alt.Y, "precision", "Precision", zero=False),
        detail="system:N",
        order="step:Q",
        tooltip=[alt.Tooltip("system:N", title="System"), THRESHOLD, *about],
    )
    first = alt.datum.step < int(data["system"].isin(named).sum())
    colour = colours("system", named).legend(columns=WRAPPED)
    layers = [
        base.transform_filter(~first).mark_line(color=GREY, strokeWidth=1, opacity=0.5),
        base.transform_filter(first).mark_line(strokeWidth=2).encode(color=colour),
        base.transform_filter(first).mark_circle(size=12).encode(color=colour),
        *([] if target is None else [reference(y=alt.YDatum(target))]),
    ]
    return alt.layer(*layers, data=data)


@themed
def history(table: pd.DataFrame) -> Chart:
    """Draw one run's rows of `cc.history`'s figures: its leading metrics over the last releases."""
    releases = list(table["release"].unique()[-MOST_RELEASES:])
    data = table[table["leading"].astype(bool) & table["release"].isin(releases)]
    data = _in_units(data, ["value", "ci_low", "ci_high"], "%").assign(release=data["release"])
    data = data.assign(order=data["release"].map(releases.index)).dropna(subset="value")
    about = tips(value=("Value", ".4~g"), ci_low=("95% from", ".4~g"), ci_high=("95% to", ".4~g"))
    axis = alt.Axis(labelAngle=0, labelLimit=70)
    base = alt.Chart().encode(
        x=alt.X("release:O", sort=alt.SortField("order"), title=None, axis=axis),
        tooltip=[alt.Tooltip("release:N", title="Release"), *about],
    )
    y = alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=3))
    chart = faceted(
        data,
        "label",
        base.mark_rule(strokeWidth=7, opacity=0.25).encode(
            y=alt.Y("ci_low:Q"), y2=alt.Y2("ci_high:Q")
        ),
        base.mark_line(strokeWidth=1.5, point={"size": 60, "opacity": 1}).encode(y=y),
        height=110,
    )
    return chart.resolve_scale(y="independent").resolve_axis(x="independent")
