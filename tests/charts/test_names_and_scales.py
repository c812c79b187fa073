"""Names that stay apart when they are cut, and scales that spread crowded values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from confcal.core.spread import spread
from confcal.core.text import clipped, drawn_width, isolated, short_names

PIECES = st.sampled_from(["a", "b", "_", "…", " (1)", "語", "e\u0301", "שלום", "x" * 9])
NAMES = st.lists(st.lists(PIECES, max_size=12).map("".join), max_size=30)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(NAMES, st.integers(10, 24))
def test_short_names_fit_and_differ_and_those_that_fitted_are_untouched(names, width):
    short = short_names(names, width)
    assert len(set(short.values())) == len(set(names))
    assert all(drawn_width(cut) <= width for cut in short.values())
    assert all(short[name] == name for name in names if drawn_width(name) <= width)
    assert short == short_names(names[::-1], width)


def test_a_cut_keeps_the_word_that_tells_two_names_apart():
    places = ["paris", "parma", "oslo"]
    short = short_names([f"recordings/2026/{x}/headset/left.wav" for x in places], 20)
    assert all(name.split("/")[2] in cut for name, cut in short.items())


def test_width_is_as_drawn_in_any_script():
    assert short_names(["Возврат товара"], 14) == {"Возврат товара": "Возврат товара"}
    assert clipped("日本語です", 5) == "日本"
    assert clipped("e\u0301" * 5, 2, end=True) == "e\u0301" * 2
    assert len(short_names(["e" + "\u0301" * 9999], 20).popitem()[1]) < 200


def test_only_right_to_left_text_is_isolated_and_it_cannot_break_out():
    assert [isolated(x) for x in ("cat", "кот")] == ["cat", "кот"]
    assert isolated("של\u2069ום") == isolated(isolated("שלום")) == "\u2068שלום\u2069"


LOGITS = np.random.default_rng(0).normal(18, 6, 2000)
SURE = 1 / (1 + np.exp(-LOGITS))
CROWDED = {
    "near one": SURE,
    "with exact ends": np.append(SURE, [0, 1]),
    "out of 100": 100 * SURE,
    "near zero": np.exp(-LOGITS),
    "both ends": np.append(SURE, 1 - SURE),
    "log-probabilities": np.append(np.log(SURE), -np.inf),
    "both signs": np.exp(LOGITS) * np.resize([1, -1], 2000),
}


@pytest.mark.parametrize("name", CROWDED)
def test_crowded_values_are_spread_in_order_over_bins_that_look_equal(name):
    values = np.sort(CROWDED[name][np.isfinite(CROWDED[name])])
    scale = spread(CROWDED[name])
    assert (np.diff(scale.place(values)) >= 0).all()
    edges = scale.edges(30)
    counts = np.histogram(values, edges)[0]
    assert counts.sum() == len(values)
    assert counts.max() < len(values) / 5
    widths = np.diff(scale.place(edges))
    assert widths == pytest.approx(widths.mean(), rel=0.02)
    assert 3 <= len(set(scale.ticks().values())) == len(scale.ticks()) <= 16


def test_ordinary_confidences_keep_an_even_scale_even_with_a_tie_at_the_top():
    values = np.append(np.random.default_rng(0).beta(5, 2, 500), np.ones(5000))
    assert spread(values).even
    assert spread([]).even
