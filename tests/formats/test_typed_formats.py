import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import confcal as cc
from confcal.core import columns
from confcal.core.errors import InputError
from confcal.formats import files, read, read_run, scannable

RUN = pd.DataFrame({"id": ["007", "b"], "truth": ["2020-01-01", None], "confidence": [0.5, 1.0]})


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table", "lines", "lists"])
def test_json_is_read_in_its_usual_shapes(write, orient):
    if orient == "lists":
        text = json.dumps(RUN.astype(object).where(RUN.notna(), None).to_dict("list"))
    else:
        text = RUN.to_json(orient=orient.replace("lines", "records"), lines=orient == "lines")
    pd.testing.assert_frame_equal(read(write("run.json", text))[list(RUN)], RUN)


def test_json_keyed_by_id_gives_ids(write, cells):
    run = write("run.json", '{"7": {"out": {"bpm": 120.5}}, "8": {"out": null}}')
    joined = read(run, reference=write("truth.json", '{"8": "x", "7": "y"}'))
    assert list(joined) == ["id", "out.bpm", "truth"]
    assert cells(joined) == [["7", 120.5, "y"], ["8", None, "x"]]


def test_json_loses_no_digit_and_no_mixed_value(write):
    text = '{"a": 9007199254740993, "b": 9007199254740993, "c": 1}\n\n{"b": 0.5, "c": "01"}\n'
    run = read_run(write("run.jsonl", text)).frame
    assert list(run.index) == [1, 3]
    assert [columns.texts(run[name]).to_pylist() for name in "abc"] == [
        ["9007199254740993", None],
        ["9007199254740993", "0.5"],
        ["1", "01"],
    ]


def test_nan_in_json_is_a_missing_label(write, cells):
    assert cells(read(write("run.jsonl", '{"truth": "a"}\n{"truth": NaN}\n'))) == [["a"], [None]]


def test_word_confidences_in_json_become_an_arrow_list(write):
    run = read(write("run.jsonl", '{"prediction": "a b", "confidence": [0.5, 1]}'))
    assert run["confidence"].dtype == pd.ArrowDtype(pa.list_(pa.float64()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }\n', "line 2: is not JSON"),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: has the key 'a' twice"),
        ('{"truth": 1}\n{"Truth": 2}\n', "several ways.*'truth', 'Truth'"),
        ('{"a": 1}\n5\n', "row 2: is not a record"),
        ('{"a": "\\ud800"}', "broken Unicode"),
        ("[" * 100_000, "limit of 50 levels"),
        ('{"a":' * 60 + "1" + "}" * 60, "limit of 50 levels"),
        ("".join(f'{{"u{i}": 1}}\n' for i in range(4000)), "4,000 different keys"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write("run.jsonl", text))


@pytest.fixture
def workbook(tmp_path):
    def saved(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            sheet["D4"].number_format = "0%"
        book.save(tmp_path / "run.xlsx")
        return tmp_path / "run.xlsx"

    return saved


def test_a_sheet_keeps_its_numbers_dates_and_row_numbers(workbook, cells):
    rows = [[], ["Title"], [None, "id", "truth", "confidence", "correct"]]
    rows += [[None, 7, datetime.date(2020, 1, 2), 0.85, True], [], [None, "007", 3, "#N/A", False]]
    run = read_run(workbook(notes=[["Read me"]], run=rows)).frame
    assert list(run.index) == [4, 6]
    assert cells(run) == [["7", "2020-01-02", "0.85", True], ["007", "3", "#N/A", False]]


@pytest.mark.parametrize(("above", "error"), [(1.5, "#DIV/0!"), ("cat", "#REF!"), ("cat", "#N/A")])
def test_an_error_cell_means_what_its_text_does_in_a_csv(workbook, write, above, error):
    rows = [["truth", "prediction"], [above, above], [error, above]]
    for path in (workbook(run=rows), write("run.csv", pd.DataFrame(rows).to_csv(header=False))):
        with pytest.raises(InputError, match=f"row 3, column 'truth': '{error}'.*missing="):
            cc.analyse(path, task="classification")
        for options, accuracy in (({"missing": error}, 1), ({"na_is_label": True}, 0.5)):
            result = cc.analyse(path, task="classification", **options)
            assert result["metrics"]["value"][0] == accuracy


def test_a_merged_cell_counts_for_each_of_its_rows(workbook):
    book = openpyxl.load_workbook(path := workbook(run=[["id", "truth"], ["a", "x"], ["b"]]))
    book["run"].merge_cells("B2:B3")
    book.save(path)
    assert list(read(path)["truth"]) == ["x", "x"]


def test_several_likely_sheets_need_a_choice(workbook):
    path = workbook(old=[["id", "truth"], ["a", "x"]], new=[["id", "truth"], ["a", "y"]])
    assert read(path, sheet="NEW")["truth"][0] == "y"
    for sheet in (None, "newer"):
        with pytest.raises(InputError, match=r"sheet= one of.*'old', 'new'"):
            read(path, sheet=sheet)


@pytest.fixture
def parts(tmp_path):
    def saved(*tables):
        for number, table in enumerate(tables):
            pq.write_table(pa.table(table), tmp_path / f"part-{number}.parquet")
        (tmp_path / "_SUCCESS").touch()
        return tmp_path

    return saved


def test_parquet_keeps_its_types_and_a_named_index(tmp_path, cells):
    frame = RUN.assign(n=pd.array([2**60 + 1, None]), s=[{"p": 0.5}, {"p": 1.0}]).set_index("id")
    frame.to_parquet(path := tmp_path / "ผล*[1].parquet")
    assert cells(read(path)[["id", "n", "s.p"]]) == [["007", 2**60 + 1, 0.5], ["b", None, 1.0]]
    rows = read_run(path, columns=["S.P", "absent"], only=True)
    narrow = rows.frame
    assert list(narrow) == ["truth", "confidence", "s.p", "id"]
    assert set(rows.columns) == {"truth", "confidence", "n", "s.p", "id"}


def test_parts_may_differ_in_order_and_width(parts, cells):
    first = {"truth": pa.array(["x"]).dictionary_encode(), "n": pa.array([1], pa.int8())}
    folder = parts(first, {"n": [0.5], "truth": [None]}, {"truth": ["y"], "n": [None]})
    expected = [["x", 1], [None, 0.5], ["y", None]]
    assert cells(read(folder)[["truth", "n"]]) == expected
    assert cells(next(scannable(folder).batches(["truth", "n"]))) == expected


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"m": [1]}, r"part-1\.parquet.*'m', 'n'"),
        ({"n": ["1"]}, r"part-1\.parquet, column 'n': holds text"),
        ({"n": pa.array([0.5], pa.float32())}, "holds float32"),
        ({"n": [0.5]}, "column 'n': cannot be read"),
    ],
)
def test_parts_that_disagree_are_refused(parts, second, message):
    with pytest.raises(InputError, match=message):
        read(parts({"n": [2**60 + 1]}, second))


def test_batches_add_up_to_the_whole_of_a_partitioned_folder(tmp_path):
    rng = np.random.default_rng(0)
    table = {"p": rng.random(500), "truth": rng.choice(["a", "b"], 500), "other": np.ones(500)}
    table["site"] = rng.choice(np.array(["007", "a/b", None]), 500)
    pq.write_to_dataset(pa.table(table), tmp_path, ["site"], row_group_size=70)
    whole = read_run(tmp_path).frame.drop(columns=["other", "file"])
    pieces = list(scannable(tmp_path).batches(["P", "truth", "site", "absent"], rows=100))
    assert max(map(len, pieces)) <= 100
    assert all(piece[name].dtype == "category" for piece in pieces for name in ("truth", "site"))
    pd.testing.assert_frame_equal(pd.concat(pieces).astype(whole.dtypes), whole)
    assert dict(zip(whole["p"], whole["site"].fillna(""), strict=True)) == {
        p: site or "" for p, site in zip(table["p"], table["site"], strict=True)
    }
    assert scannable(tmp_path).rows == len(read(tmp_path / "**" / "*.parquet")) == 500


def test_a_scan_with_no_rows_or_no_wanted_column_still_names_the_columns(parts):
    (empty,) = scannable(parts({"n": pa.array([], pa.int8())})).batches(["n"])
    (bare,) = scannable(parts({"n": [1, 2]})).batches(["absent"])
    assert (empty.shape, bare.shape) == ((0, 1), (2, 0))
    assert scannable(parts({"n": [1]})).header == ["n", "file"]


def test_files_lists_the_data_and_only_parquet_has_a_row_count(parts, write):
    folder = parts({"n": [1]}, {"n": [2]})
    assert [file.name for file in files(folder)] == ["part-0.parquet", "part-1.parquet"]
    assert scannable(folder).exact and not scannable(write("run.csv", "id\n")).exact


@pytest.mark.parametrize("name", ["run.parquet", "run.xlsx", "run.xls", "run.ods"])
def test_a_damaged_file_is_named(write, name):
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        read(write(name, "id,truth\n"))
