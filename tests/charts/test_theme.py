import pytest
import vl_convert

import confcal as cc
from confcal.charts.theme import MIME
from confcal.reporting.tables import cells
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


def test_charts_compose_and_keep_the_theme():
    calls = random_calls(0, 200)
    both = cc.charts.bands(cc.bands(calls)) | cc.charts.gate_sweep(cc.gate_sweep(calls))
    spec = (
        (both & cc.charts.roc(cc.roc(calls))).configure_axis(grid=False)._repr_mimebundle_()[MIME]
    )
    assert spec["config"]["axis"].items() >= {"grid": False, "labelFontSize": 12}.items()


def test_seconds_are_not_shown_as_shares():
    mapping = cc.analyse(cc.examples.settings("diarization"))["mapping"]
    assert not any("%" in text for row in cells(mapping).rows for text in row)
