from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import confcal as cc
from confcal.core import columns
from confcal.core.errors import InputError

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
NAN = np.nan


def text(*cells):
    return pd.Series(cells, dtype="str", index=range(2, 2 + len(cells)), name="c")


def arrow(cells, kind=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, kind)))


def named(column):
    return [None if pd.isna(each) else each for each in columns.labels(column)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.5", " 1e-3 ", "+2", ".5", "5.", "−3"], [0.5, 0.001, 2, 0.5, 5, -3]),
        ([None, " ", "NA", "NaN", "#N/A", "null", "1"], [NAN] * 6 + [1]),
        (["0,5", "1,234", "1,5E-02"], [0.5, 1.234, 0.015]),
        (["1,234.5", "1,234", "0.5"], [1234.5, 1234, 0.5]),
        (["57%", "7.1 %", "0.5"], [0.57, 0.071, 0.5]),
        (["57,5\u00a0%", "100%"], [0.575, 1]),
    ],
)
def test_numbers_are_read_however_they_are_spelled(cells, expected):
    np.testing.assert_array_equal(columns.numbers(text(*cells)), expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "1,234"], "decimals or thousands"),
        (["0.5", "0,5"], "decimals or thousands"),
        (["50%", "50"], "no % sign"),
        (["1", "inf"], "not finite"),
        (["1", "1e999"], "not finite"),
        (["1", "0x10"], "not a number"),
        (["1", "1_000"], "not a number"),
        (["1", "%"], "not a number"),
        (["1", "#DIV/0!"], "not a number"),
    ],
)
def test_a_doubtful_number_is_refused_with_its_row(cells, cause):
    with pytest.raises(InputError, match=f"row 3, column 'c'.*{cause}"):
        columns.numbers(text(*cells))


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_numbers_are_rounded_as_python_rounds_them(values, comma):
    cells = [f" {each:.17e}".replace(".", "," if comma else ".") for each in values]
    assert columns.numbers(text(*cells)).tolist() == values


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0.7, None], dtype="float32"),
        pd.Series([0.7, None], dtype="float16"),
        pd.Series([0.7, None], dtype="Float32"),
        pd.Series([0.7, None], dtype="float32").astype("category"),
        pd.Series(["0.7", None], dtype="category"),
        pd.Series([np.float32(0.7), None], dtype=object),
        pd.Series(["0.7", None], dtype="string[python]"),
        arrow([0.7, None], pa.float32()),
        arrow([Decimal("0.7"), None]),
        arrow(["0.7", None], pa.string_view()),
        arrow([b"0.7", None]),
        columns.as_frame(pl.DataFrame({"c": pl.Series([0.7, None], dtype=pl.Float32)}))["c"],
    ],
    ids=lambda column: str(column.dtype),
)
def test_every_dtype_gives_the_decimal_that_was_meant(column):
    np.testing.assert_array_equal(columns.numbers(column), [0.7, NAN])
    assert named(column) == columns.texts(column).to_pylist() == ["0.7", None]


@quick
@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False)))
def test_widening_float32_loses_no_value(values):
    narrow = np.array(values, dtype=np.float32)
    np.testing.assert_array_equal(columns.numbers(pd.Series(narrow)).astype(np.float32), narrow)


def test_only_an_empty_cell_is_a_missing_label():
    cells = ["NA", "None", "01", "1", "1.0", " a ", "A", "1.10", "1.1", " ", None]
    assert named(text(*cells)) == [
        "NA",
        "None",
        "01",
        "1",
        "1",
        "a",
        "A",
        "1.10",
        "1.1",
        None,
        None,
    ]


def test_labels_that_look_the_same_are_one():
    assert named(text("Zoe\u0308", "Zoë", "a\u00a0b", "a b")) == ["Zoë", "Zoë", "a b", "a b"]
    assert named(pd.Series([-0.0, 0.0, 1.0])) == ["0", "0", "1"]


def test_whole_numbers_with_gaps_keep_every_digit():
    column = pd.Series([2**60 + 1, None], dtype="Int64")
    for each in (column, pd.Series(pd.Categorical.from_codes([0, -1], [2**60 + 1]))):
        assert named(each) == columns.texts(each).to_pylist() == [str(2**60 + 1), None]


@pytest.mark.parametrize(
    "column",
    [
        text("true", "FALSE", None),
        text(" Yes ", "n", "NA"),
        text("1.0", "0,0", "#N/A"),
        pd.Series([1.0, -0.0, NAN]),
        pd.Series([True, False, None]),
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series([1, 0, None], dtype="category"),
        arrow([True, False, None]),
    ],
)
def test_flags_are_read_however_they_are_spelled(column):
    np.testing.assert_array_equal(columns.flags(column), [1, 0, NAN])


@pytest.mark.parametrize("cell", ["2", "0.5", "maybe", "-1"])
def test_anything_else_is_no_flag(cell):
    with pytest.raises(InputError, match=r"row 3.*neither true nor false"):
        columns.flags(text("1", cell))


def test_texts_are_left_as_written():
    assert columns.texts(text(" 3.50 ", "", None)).to_pylist() == [" 3.50 ", "", None]


def test_a_count_with_a_thousands_point_is_not_read_as_one():
    with pytest.raises(InputError, match=r"row 3.*thousands"):
        columns.counts(text("5", "2.000"))


@pytest.mark.parametrize("read", [columns.numbers, columns.flags, columns.labels, columns.texts])
class TestEveryReader:
    @pytest.mark.parametrize("column", [pd.Series([None, ["a", "b"]]), arrow([["a"], ["a", "b"]])])
    def test_refuses_lists(self, read, column):
        with pytest.raises(InputError, match="holds lists"):
            read(column)

    @pytest.mark.parametrize("make", [pd.Series, arrow])
    def test_reads_a_list_of_one_as_its_element(self, read, make):
        found = read(make([None, ["1"], [], ["0"]]))
        assert str(list(found)) == str(list(read(text(None, "1", None, "0"))))

    def test_refuses_broken_unicode(self, read):
        with pytest.raises(InputError, match="broken Unicode"):
            read(pd.Series(["\ud800"], dtype=object))

    @pytest.mark.parametrize("dtype", [object, "str", float, "category", "boolean"])
    def test_takes_an_empty_column(self, read, dtype):
        assert len(read(pd.Series([], dtype=dtype))) == 0

    @quick
    @given(cells=st.lists(st.none() | st.floats() | st.text("01.,e%- −naé"), max_size=4))
    def test_gives_a_result_or_our_error_and_changes_nothing(self, read, cells):
        column = pd.Series(cells, dtype=object, index=[7] * len(cells))
        before = column.copy()
        try:
            assert len(read(column)) == len(cells)
        except InputError as error:
            assert error.row == 7
        pd.testing.assert_series_equal(column, before)


def test_points_mark_thousands_in_a_column_that_shows_one_before_a_decimal_comma():
    cells = pd.Series(["1.200,5", "1.234", "980", "0,25", "-1.000.000"])
    assert list(columns.numbers(cells)) == [1200.5, 1234, 980, 0.25, -1e6]
    for doubtful in (["1.234", "0,25"], ["1.200,5", "0.25"], ["1.200,5", "1,200.5"]):
        with pytest.raises(InputError, match="decimals or thousands"):
            columns.numbers(pd.Series(doubtful))


@pytest.mark.parametrize("dtype", ["float64", "Float64", "float64[pyarrow]"])
def test_calls_do_not_follow_a_later_edit_of_the_confidences(dtype):
    run = pd.DataFrame({"confidence": pd.array([0.1], dtype=dtype), "correct": [True]})
    calls = cc.calls(run)
    run.iloc[0, 0] = 0.9
    assert calls.confidence.tolist() == [0.1]
