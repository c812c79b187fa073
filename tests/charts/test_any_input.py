"""Charts keep their shape, and their rows apart, whatever the names and the scale."""

import re

import numpy as np
import pandas as pd
import pytest
import vl_convert

import confcal as cc
from confcal.core.text import drawn_width, number, span
from confcal.reporting.tables import cells
from tests.runs import random_calls


def items(chart, role):
    """Everything that Vega draws in a role, such as "mark" or "axis-label"."""

    def within(node):
        if node.get("role") == role:
            yield from node["items"]
        else:
            for item in node.get("items", []):
                yield from within(item)

    return list(within(vl_convert.vegalite_to_scenegraph(chart.to_dict())["scenegraph"]))


def labels(chart, role="axis-label"):
    """The lines of each label that is not a figure."""
    texts = [x["text"] if isinstance(x["text"], list) else [x["text"]] for x in items(chart, role)]
    return [tuple(x) for x in texts if not re.fullmatch(r"[\d.,%]*", x[0])]


def classes(truth, prediction):
    calls = cc.classification.score(pd.DataFrame({"truth": truth, "prediction": prediction}))
    return cc.charts.per_class(cc.classification.per_class(calls))


@pytest.mark.parametrize("filler", ["customer-support/", "Возврат товара ", "返品と交換の手続き"])
def test_long_names_that_differ_in_the_middle_keep_a_row_and_a_label_each(filler):
    names = np.array([f"{filler * 5}{n}{filler * 5}" for n in range(12)])
    calls = random_calls(0, 600).assign(site=np.resize(names, 600))
    for shown in (
        labels(classes(names, names)),
        labels(cc.charts.discrimination(cc.discrimination(calls, by="site"))),
        labels(cc.charts.roc(cc.roc(calls, by="site")), "title-text"),
    ):
        assert len(set(shown)) == len(shown) == 12
        assert max(drawn_width(line) for label in shown for line in label) <= 24


def test_a_name_that_javascript_reserves_is_drawn_like_any_other():
    names = ["__proto__", "constructor", "toString", "datum.value " * 9, "a\x01" * 30]
    shown = [label[0].strip("\u2060") for label in labels(classes(names, names))]
    assert len(shown) == 5 and set(names[:3]) <= set(shown)


def test_each_side_of_an_arrow_keeps_its_own_direction():
    table = pd.DataFrame({"truth": ["הולך"], "prediction": ["רץ"], "n": [1]})
    assert labels(cc.charts.substitutions(table)) == [("\u2068הולך\u2069 → \u2068רץ\u2069",)]


def test_a_class_that_is_never_predicted_is_drawn_as_the_weakest():
    assert labels(classes(["a"] * 9 + ["rare"] * 4, ["a"] * 13)) == [("rare",), ("a",)]


def test_saturated_confidences_fill_the_histogram_and_the_reliability_chart():
    calls = random_calls(0, 2000)
    calls["confidence"] = 1 - 10 ** np.random.default_rng(0).uniform(-13, -1, 2000)
    histogram = cc.charts.distribution(cc.distribution(calls))
    widths = [bar["width"] for bar in items(histogram, "mark")]
    assert len(widths) > 60 and min(widths) > 8
    assert {"0.99", "1 − 10⁻⁹"} <= {x["text"] for x in items(histogram, "axis-label")}
    points = items(cc.charts.reliability(cc.reliability(calls)), "mark")
    assert len({round(x["x"] / 56) for x in points if x.get("opacity") == 0}) >= 10


def test_one_wild_interval_leaves_the_bars_their_length():
    table = pd.DataFrame({"error": ["substitutions", "insertions"], "n": 9, "rate": [0.2, 0.6]})
    chart = cc.charts.breakdown(table.assign(ci_low=0.04, ci_high=[0.3, 300.0]))
    drawn = items(chart, "mark")
    assert max(x.get("width", 0) for x in drawn) == pytest.approx(560 / 2)
    assert [x["shape"] for x in drawn if "shape" in x] == ["triangle-right"]


def forecast(truth, noise=0.1):
    truth = np.asarray(truth, dtype=float)
    wobble = np.random.default_rng(0).normal(1, noise, len(truth))
    return pd.DataFrame({"truth": truth, "prediction": truth * wobble})


def with_outlier(run):
    return pd.concat([run, pd.DataFrame({"truth": [1005.0], "prediction": [1e6]})])


SHAPES = {
    "mixed scales and zeros": forecast([0] * 9 + [*np.geomspace(1, 1e7, 3000)]),
    "both signs": forecast(np.geomspace(1, 1e7, 3000) * np.resize([1, -1], 3000)),
    "an outlier": with_outlier(forecast(np.linspace(1000, 1010, 3000), 0.001)),
    "an outlier in a short run": with_outlier(forecast(np.linspace(1000, 1010, 20), 0.001)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_scatter_keeps_its_shape(name):
    table = cc.regression.against_truth(cc.regression.score(SHAPES[name]))
    assert table["n"].sum() == len(SHAPES[name]) > 10 * table["n"].max()
    drawn = items(cc.charts.predicted_against_actual(table), "mark")
    dots = [x for x in drawn if x.get("shape") == "circle"]
    assert len({round(x["x"] / 56) for x in dots}) >= 6
    assert all(0 <= x["x"] <= 560 and 0 <= x["y"] <= 340 for x in dots)
    assert sum(x.get("shape") == "diamond" for x in drawn) == ("outlier" in name)


def test_an_outlier_is_named_beside_the_median_error():
    run = pd.DataFrame({"truth": 10.0, "prediction": [11, 8, 13] * 9 + [1e6]})
    result = cc.analyse(run.assign(id=[f"/private/day{n}" for n in range(28)]), task="regression")
    [finding] = [each for each in result.findings if each.topic == "answers"]
    assert "The median error is 2. One prediction makes up 99.99% of all" in finding.detail
    assert "1,000,000, for a truth of 10" in finding.examples + finding.detail
    assert result["largest_errors"].iloc[0][["id", "error"]].tolist() == ["day27", 999_990]


def test_the_median_and_the_worst_series_are_those_of_pandas():
    run = forecast(np.geomspace(1, 1e6, 200)).assign(series=np.repeat([*"abcd"], 50))
    run.loc[run["series"] == "b", "prediction"] *= 2
    history = pd.DataFrame({"series": [*"aabbccdd"], "truth": [0, 1, 0, 1e3, 0, 10, 0, 1e6]})
    sizes = (run["prediction"] - run["truth"]).abs()
    mae = sizes.groupby(run["series"]).mean()
    calls = cc.regression.score(run)
    assert cc.regression.error_sizes(calls)["absolute_error"][0] == pytest.approx(sizes.median())
    plain = cc.regression.worst_series(calls).set_index("series")["relative_error"]
    assert plain.index[0] == "b"
    assert plain.to_dict() == pytest.approx((mae / run.groupby("series")["truth"].mean()).to_dict())
    scaled = cc.regression.worst_series(cc.regression.score(run, history=history))
    assert scaled["series"][0] == "c"
    assert scaled["mase"].tolist() == pytest.approx(sorted(mae / [1, 1e3, 10, 1e6], reverse=True))


def test_the_timeline_is_of_the_recording_with_the_most_seconds_of_error():
    truth = pd.DataFrame({"recording": ["clip", "call"], "speaker": "A", "start": 0})
    sides = truth.assign(end=[1.5, 100]), truth.assign(end=[0.1, 80])
    assert cc.diarization.recordings(cc.diarization.score(*sides))["recording"][0] == "clip"
    assert set(cc.diarization.timeline(*sides)["recording"]) == {"call"}
    assert set(cc.diarization.TASK.examine(*sides).tables["timeline"]["recording"]) == {"call"}


def test_a_precision_under_one_in_a_hundred_is_not_taken_for_a_share():
    run = pd.DataFrame({"truth": ["a b c d"], "prediction": ["a" + " z" * 399]})
    section, table = cc.translation.SECTIONS[0], cc.translation.TASK.examine(run).tables
    assert cells(table["precisions"], section.columns).rows[0][-1].split()[0] == "0.25"


def test_no_figure_is_written_with_an_e():
    assert span(1.273e-46, 20.5, "number") == "0–20.5"
    assert [number(x, 3) for x in (999.7, 2e-6, 3e-9)] == ["1,000", "0.000002", "3×10⁻⁹"]
