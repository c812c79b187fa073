"""Charts of a classifier's answers."""

import altair as alt
import numpy as np
import pandas as pd

from confcal.charts.marks import WRAPPED, share, spelled
from confcal.charts.theme import BLUE, GREY, ORANGE, PALETTE, RED, Chart, colours, guide, themed
from confcal.core.text import drawn_width
from confcal.tasks.classification.tables import SHOWN_CLASSES, most_confused, weakest

_FORMS = {
    "n": "Counts",
    "share_of_true": "Share of each true class",
    "share_of_predicted": "Share of each predicted class",
}
_NO_ANSWER = "(no answer)"
_NAME = 98


@themed
def confusion(table: pd.DataFrame) -> Chart:
    """Draw `cc.classification.confusion`, with a switch between counts and the two shares.

    Of a large matrix it shows the 20 classes in the commonest confusions.
    """
    true, classes = pd.factorize(table["truth"])
    given = classes.get_indexer(pd.Index(table["prediction"]))
    n, everything = table["n"].to_numpy(), np.arange(len(classes))
    shown = most_confused(true, given, n, everything, SHOWN_CLASSES)
    kept = np.isin(true, shown) & np.isin(given, [*shown, -1])
    data = table.loc[kept, ["truth", "prediction", *_FORMS]].fillna({"prediction": _NO_ANSWER})
    value = table.get("value", table["n"])
    start = next((form for form in _FORMS if table[form].equals(value)), "n")
    switch = alt.binding_radio(options=list(_FORMS), labels=list(_FORMS.values()), name="Show ")
    form = alt.param(name="form", value=start, bind=switch)
    across = max(1, data["prediction"].nunique())
    part = f" ({len(shown)} of {len(classes):,})" if len(shown) < len(classes) else ""
    short = data["prediction"].map(drawn_width).le(max(1, 24 // across)).all()
    type_size = alt.expr(f"clamp(width / {across}, 10, 12)")
    base = (
        alt.Chart(data)
        .transform_calculate(shown="datum[form]")
        .transform_joinaggregate(most="max(shown)")
        # A square root keeps small confusions visible beside a strong diagonal.
        .transform_calculate(depth="datum.shown ? sqrt(datum.shown / datum.most) : 0")
        .encode(
            x=alt.X(
                "prediction:N",
                sort=None,
                title="Predicted class",
                axis=alt.Axis(
                    orient="top",
                    labelAngle=0 if short else -90,
                    # One line as long as the rows' two, so that a class is cut alike on both axes.
                    labelLimit=2 * _NAME,
                    labelOverlap=False,
                    labelFontSize=type_size,
                ),
            ),
            y=alt.Y(
                "truth:N",
                sort=None,
                title=f"True class{part}",
                axis=alt.Axis(labelLimit=_NAME, labelOverlap=False),
            ),
            tooltip=[
                alt.Tooltip("truth:N", title="True class"),
                alt.Tooltip("prediction:N", title="Predicted"),
                alt.Tooltip("n:Q", title="Count", format=","),
                alt.Tooltip("share_of_true:Q", title="Of the true class", format=".1%"),
                alt.Tooltip("share_of_predicted:Q", title="Of the predicted", format=".1%"),
            ],
        )
    )
    cells = base.mark_rect(
        width=alt.RelativeBandSize(0.94),
        height=alt.RelativeBandSize(0.92),
        color=alt.expr(
            f"!datum.n ? '{GREY}' : datum.truth === datum.prediction ? '{BLUE}' : '{RED}'"
        ),
        opacity=alt.expr("datum.n ? 0.1 + 0.45 * datum.depth : 0.06"),
    )
    figures = (
        base.transform_calculate(
            figure="!isValid(datum.shown) ? '–' : !datum.n ? '' : form === 'n' ? "
            "format(datum.n, datum.n < 1e4 ? 'd' : '.2~s') : "
            "datum.shown < 0.005 ? '<1%' : datum.shown < 1 && datum.shown > 0.99 ? '99%' : "
            "format(datum.shown, '.0%')"
        )
        # On a phone a wide matrix has no room for figures; the tooltips still hold them.
        .mark_text(
            fontSize=alt.expr(f"clamp(width / {across} / 2.4, 10, 13)"),
            opacity=alt.expr(f"width / {across} < 22 ? 0 : 1"),
        )
        .encode(text=alt.Text("figure:N"))
    )
    height = int(np.clip(36 * len(shown), 120, 440))
    return alt.layer(cells, figures, height=height).add_params(form)


@themed
def per_class(table: pd.DataFrame) -> Chart:
    """Draw `cc.classification.per_class`: precision and recall of the 20 weakest classes."""
    rows = weakest(table.dropna(subset="f1"))
    rates = {"precision": "Precision", "recall": "Recall"}
    data = pd.concat(
        rows[["class", "n", rate, f"{rate}_low", f"{rate}_high"]]
        .set_axis(["label", "n", "value", "low", "high"], axis=1)
        .assign(rate=name, place=range(len(rows)))
        for rate, name in rates.items()
    )
    part = f"The {len(rows)} weakest of {len(table):,} classes" if len(table) > len(rows) else None
    base = alt.Chart(data).encode(
        y=alt.Y(
            "label:N",
            # A class that is never predicted has no precision, and by rows would come last.
            sort=alt.EncodingSortField("place", op="min"),
            title=part,
            scale=alt.Scale(paddingInner=0.4, paddingOuter=0.2),
            axis=alt.Axis(labelOverlap=False),
        ),
        yOffset=alt.YOffset("rate:N"),
        color=colours("rate", list(rates.values()), [BLUE, ORANGE]),
        tooltip=[
            alt.Tooltip("label:N", title="Class"),
            alt.Tooltip("n:Q", title="In the class", format=","),
            alt.Tooltip("rate:N", title="Measure"),
            alt.Tooltip("value:Q", title="Value", format=".1%"),
            alt.Tooltip("low:Q", title="95% from", format=".1%"),
            alt.Tooltip("high:Q", title="95% to", format=".1%"),
        ],
    )
    x = share(alt.X, "low", None, zero=False, domainMax=1)
    spans = base.mark_rule(strokeWidth=2, opacity=0.5).encode(x=x, x2=alt.X2("high:Q"))
    dots = base.mark_circle(size=55, opacity=1).encode(x=alt.X("value:Q"))
    return alt.layer(spans, dots, height=max(80, 28 * len(rows)))


@themed
def class_roc(table: pd.DataFrame) -> Chart:
    """Draw `cc.classification.roc`: the first seven classes, at up to 600 points each."""
    data = table[table["class"].isin(table["class"].unique()[:7])]
    data = data[["class", "threshold", "fpr", "tpr"]].rename(columns={"class": "label"})
    along = np.ceil((data["fpr"] + data["tpr"]) * 300)
    data = data[~data[["label"]].assign(along=along).duplicated(keep="last")]
    lines = (
        alt.Chart(spelled(data))
        .transform_calculate(along="datum.fpr + datum.tpr")
        .mark_line(strokeWidth=2)
        .encode(
            x=share(alt.X, "fpr", "Others flagged (FPR)"),
            y=share(alt.Y, "tpr", "Share of the class found (TPR)"),
            order=alt.Order("along:Q"),
            color=alt.Color(
                "label:N",
                sort=None,
                title=None,
                scale=alt.Scale(range=PALETTE),
                legend=alt.Legend(columns=WRAPPED, labelLimit=130),
            ),
        )
    )
    targets = lines.mark_circle(size=120, opacity=0).encode(
        color=alt.ColorValue(GREY),
        tooltip=[
            alt.Tooltip("label:N", title="Class"),
            alt.Tooltip("threshold:N", title="Score at least"),
            alt.Tooltip("tpr:Q", title="Found", format=".1%"),
            alt.Tooltip("fpr:Q", title="Others flagged", format=".1%"),
        ],
    )
    return alt.layer(guide([0, 1], [0, 1]), lines, targets, height=300)
