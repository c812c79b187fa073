import ast
import pickle
from pathlib import Path

import altair as alt
import pandas as pd
import pytest
import vl_convert

import confcal as cc
from confcal.charts import display, specs
from tests.runs import random_calls

NAMES = [
    *("discrimination", "distribution", "bands", "roc", "gate_sweep", "risk_coverage"),
    *("reliability", "calibration"),
]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("by", [None, "genre"])
def test_each_table_draws_in_the_chart_of_its_name(name, by):
    calls = random_calls(0, 20_000, digits=9)
    chart = getattr(cc.charts, name)(getattr(cc, name)(calls, by=by))
    svg = vl_convert.vegalite_to_svg(chart.to_dict())
    assert "role-mark" in svg and ("jazz" in svg) == bool(by)


@pytest.fixture(scope="module")
def ours():
    calls = random_calls(0, 200)
    return cc.charts.bands(cc.bands(calls)), cc.charts.gate_sweep(cc.gate_sweep(calls), threshold=1)


def test_charts_are_altairs_own_and_keep_their_look_when_pickled_composed_and_saved(ours, tmp_path):
    bands, sweep = pickle.loads(pickle.dumps(ours))
    assert type(bands) is alt.LayerChart and bands.to_dict() == ours[0].to_dict()
    mine = alt.Chart(pd.DataFrame({"y": [0.5]})).mark_rule().encode(y="y")
    for chart in (bands | sweep, mine & bands, sweep + mine, mine + sweep):
        chart.configure_axis(grid=False).save(tmp_path / "chart.svg")
        assert "Segoe UI" in (tmp_path / "chart.svg").read_text()


def test_a_chart_is_ours_only_while_it_holds_no_other_table(ours):
    bands, sweep = ours
    table = pd.DataFrame({"id": ["a"], "accuracy": [0.5]})
    mine = alt.Chart(table).mark_rule().encode(y="accuracy:Q")
    looked_up = bands.transform_lookup("band", alt.LookupData(table, "id", ["accuracy"]))
    named = mine.properties(data=alt.InlineData(values=[{"accuracy": 1}], name="mine"))
    assert all(specs.is_ours(x.to_dict()) for x in (bands.properties(title="Mine"), bands | sweep))
    others = (mine, bands + mine, mine | bands, bands.properties(data=table), looked_up)
    assert not any(specs.is_ours(x.to_dict()) for x in (*others, bands + named))


def test_a_chart_shows_as_a_spec_and_a_picture_unless_a_renderer_was_chosen(ours):
    forms, _ = ours[0]._repr_mimebundle_()
    assert "layer" in forms[specs.MIME] and ">Answers right<" in forms["image/svg+xml"]
    with alt.renderers.enable("json"):
        display.draw_offline()
        assert "application/json" in ours[0]._repr_mimebundle_()[0]


def test_no_label_closes_the_script_of_altairs_own_html():
    def html(label):
        calls = random_calls(0, 200).assign(genre=label)
        return cc.charts.bands(cc.bands(calls, by="genre")).to_html().lower()

    hostile, plain = html("</SCRIPT><!--<script>"), html("jazz")
    assert hostile.count("</script") == plain.count("</script") and "<!--" not in hostile


def test_the_stub_names_every_chart():
    stub = ast.parse(Path(cc.charts.__file__).with_suffix(".pyi").read_text())
    lines = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    named = {x.name: line.module for line in lines for x in line.names}
    assert named == {name: getattr(cc.charts, name).__module__ for name in dir(cc.charts)}
    assert set(ast.literal_eval(stub.body[-1].value)) == set(named)
