import json

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.loading import loaded
from confcal.analysis.settings import RunSettings
from confcal.formats import Scan, read

TRUTHS = list("abcabbca")


@pytest.fixture(params=["csv", "parquet", "jsonl"])
def folder(request, tmp_path):
    def saved(**tables):
        for name, table in tables.items():
            frame, path = pd.DataFrame(table), tmp_path / f"{name}.{request.param}"
            if request.param == "jsonl":
                frame.to_json(path, orient="records", lines=True)
            else:
                getattr(frame, f"to_{request.param}")(path, index=False)
        return tmp_path

    return saved


def test_a_folder_can_be_sliced_by_file(folder):
    path = folder(mon={"correct": [True, True]}, tue={"correct": [True, False]})
    assert [name[:3] for name in read(path / "*")["file"]] == ["mon", "mon", "tue", "tue"]
    assert "tue." in cc.analyse(path, by="file")["slices"].to_csv()


def test_a_column_named_file_is_kept(folder):
    path = folder(mon={"file": ["x"], "truth": ["a"]}, tue={"file": ["y"], "truth": ["b"]})
    assert list(read(path)["file"]) == ["x", "y"]


@pytest.mark.parametrize("key", ["id", "track", None])
def test_files_that_repeat_the_same_items_are_not_one_run(folder, key):
    one = pd.DataFrame({"truth": TRUTHS, "prediction": "a"})
    one = one.assign(**{key: [f"t{i}" for i in range(8)]}) if key else one
    other = one.assign(prediction="b")
    with pytest.raises(cc.InputError, match=r"'new\.\w+', 'old\.\w+'.*two systems"):
        read(folder(old=one, new=other[::-1] if key else other))


def test_files_that_number_their_own_items_are_told_apart_by_file(folder):
    table = {"id": range(8), "truth": TRUTHS, "prediction": TRUTHS}
    result = cc.analyse(folder(a=table, b=table), task="classification", id=["file", "id"])
    assert result["outcomes"]["n"].sum() == 16


def test_files_that_share_dates_or_a_mix_of_classes_are_one_run(folder):
    rng = np.random.default_rng(0)
    days = [f"2024-01-{day:02}" for day in range(1, 25)]
    tables = {f"s{i}": {"day": days, "truth": rng.permutation(TRUTHS * 3)} for i in range(20)}
    assert len(read(folder(**tables))) == 480


def test_a_pattern_skips_what_a_folder_does(write, tmp_path):
    write("out/day=1/a.csv", "truth\nx\n")
    write("out/_temporary/0/a.csv", "truth\ny\n")
    write("out/.cache/a.csv", "truth\nz\n")
    for path in ("out", "out/**/*.csv", "out/*/*", "*"):
        assert list(read(tmp_path / path)["truth"]) == ["x"]


@pytest.mark.parametrize("path", ["t", "t/data", "t/**/*.parquet", "*/data/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_that_keeps_deleted_rows_is_not_plain_parquet(write, tmp_path, path, log, kind):
    write(f"t/{log}", "{}")
    write("t/data/a.parquet", pd.DataFrame({"n": [1]}).to_parquet())
    with pytest.raises(cc.InputError, match=f"{kind} table"):
        read(tmp_path / path)


def test_spark_may_leave_a_part_empty_and_the_keys_of_nulls_out(write, cells):
    write("csv/part-0.csv", "")
    assert len(read(write("csv/part-1.csv", "id,truth\n1,a\n").parent)) == 1
    write("json/part-0.json", '{"truth": "a", "prediction": "a"}\n')
    write("json/part-1.json", "")
    path = write("json/part-2.json", '{"truth": "b"}\n{"truth": "c"}\n').parent
    assert cells(read(path).drop(columns="file")) == [["a", "a"], ["b", None], ["c", None]]
    write("json/config.json", '{"seed": 1, "layers": [2]}')
    with pytest.raises(cc.InputError, match="has keys that"):
        read(path)


def test_a_json_record_to_a_file_is_an_item_named_by_it(write, cells):
    for name, bpm in (("a", 120), ("b", 98)):
        record = {"metadata": {"version": {"x": "2"}}, "rhythm": {"bpm": bpm, "beats": [1, 2]}}
        run = write(f"run/{name}.json", json.dumps(record)).parent
    assert cells(read(run)[["id", "rhythm.bpm"]]) == [["a", 120], ["b", 98]]
    truth = write("truth.csv", "id,truth\nb,50\na,120\n")
    result = cc.analyse(run, reference=truth, task="tempo", prediction="rhythm.bpm")
    assert result["metrics"]["value"][0] == 0.5


@pytest.mark.parametrize(
    ("first", "second", "id"),
    [
        ({"id": ["3", ""]}, {"id": [" ", "3.0"]}, ()),
        ({"id": [3, 4]}, {"id": [0.5, 3.0]}, ()),
        ({"a": ["x", "x"], "b": [1, 2]}, {"a": ["y", "x"], "b": [1, 2]}, ("a", "b")),
    ],
)
def test_a_scan_compares_ids_as_labels(tmp_path, monkeypatch, first, second, id):
    monkeypatch.setattr(Scan.batches, "__defaults__", (2,))
    for number, table in enumerate((first, second)):
        pd.DataFrame(table).assign(correct=True).to_parquet(tmp_path / f"{number}.parquet")
    with pytest.raises(cc.InputError, match=r"row 4.*earlier row"):
        loaded(RunSettings(str(tmp_path), id=id), most_rows=1)
    scanned = loaded(
        RunSettings(str(tmp_path), id=("file", *(id or ["id"])), by="file"), most_rows=1
    )
    assert list(scanned.sliced.labels["file"]) == ["0.parquet", "1.parquet"]


def fold(rng, truths, ease=0):
    confidence = (rng.random(len(truths)) + ease).round(4)
    return pd.DataFrame({"truth": truths, "prediction": "a", "confidence": confidence})


def test_stratified_folds_of_sorted_classes_are_one_run(folder):
    rng = np.random.default_rng(0)
    assert len(read(folder(**{f"fold{n}": fold(rng, sorted("abc" * 10)) for n in range(5)}))) == 150


@pytest.mark.parametrize(
    ("name", "order", "shared"), [("model", sorted, 0), ("fold", list, 0), ("fold", sorted, 3)]
)
def test_files_that_may_be_the_same_items_need_the_users_word(folder, name, order, shared):
    rng = np.random.default_rng(0)
    ease = shared * rng.random(30)
    path = folder(**{f"{name}{n}": fold(rng, order("abc" * 10), ease) for n in range(3)})
    with pytest.raises(cc.InputError, match=r"two systems.*id=.*row"):
        read(path)
    assert cc.analyse(path, task="classification", id="row")["outcomes"]["n"].sum() == 90


@pytest.mark.parametrize(("kept", "parts"), [(3, 3), (3, 1), (1, 3)])
def test_parts_beside_their_whole_are_not_counted_twice(folder, kept, parts):
    rng = np.random.default_rng(0)
    whole = fold(rng, rng.choice(list("abcde"), 90)).iloc[:, :kept]
    assert len(read(folder(**{f"f{n}": whole[n::3] for n in range(parts)}))) == 30 * parts
    with pytest.raises(cc.InputError, match=r"'all\.\w+' holds the rows of 'f0"):
        read(folder(all=whole))


@pytest.mark.parametrize("values", [2, 30, 100, 300, 1000])
def test_files_that_share_rows_by_chance_are_one_run(folder, values):
    rng = np.random.default_rng(0)
    sizes = [600, *rng.integers(20, 60, 30)]
    tables = {
        f"d{n}": {"a": rng.integers(values, size=size), "b": 1} for n, size in enumerate(sizes)
    }
    assert len(read(folder(**tables))) == sum(sizes)


def test_parts_with_no_header_are_refused_as_such(write):
    write("out/part-0.csv", "a,1,0.5\nb,2,0.6\n")
    with pytest.raises(cc.InputError, match="no header row"):
        read(write("out/part-1.csv", "c,1,0.7\nd,2,0.8\n").parent)


def test_columns_of_images_do_not_hinder_the_checks(tmp_path):
    for name, size in (("a", 30), ("b", 25)):
        table = pd.DataFrame({"prediction": name, "image": [b"\xff\xd8"] * size})
        table.to_parquet(tmp_path / f"{name}.parquet")
    table.set_axis(["truth", "picture"], axis=1).to_parquet(truths := tmp_path / ".truths.parquet")
    assert len(read(tmp_path)) == 55
    assert len(read(tmp_path / "b.parquet", reference=truths)) == 25
