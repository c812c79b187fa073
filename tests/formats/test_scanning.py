import csv
import gzip
import io
import json
import random

import pandas as pd
import pytest

from confcal import InputError
from confcal.formats import json_lines, read_run, records, scannable, source

NAMES = ["id", "truth", "prediction", "note", "column_1", "file", "a", "b", "c", "c.x", "c.y"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 150)
    monkeypatch.setattr(json_lines, "_START", 60)


@pytest.fixture
def outcome(cells):
    """The columns, rows and cells that a reader gives, or its error."""

    def of(reader):
        try:
            frame = reader()
        except InputError as error:
            return str(error)
        return list(frame.columns), list(frame.index), repr(cells(frame))

    return of


@pytest.fixture
def alike(outcome):
    """Check that a scan gives what reading the whole does, and return that."""

    def checked(path, **how):
        def scanned():
            batches = list(scannable(path, **how).batches(NAMES, rows=7))
            assert max(map(len, batches)) <= 7
            return pd.concat(batches)

        whole = outcome(lambda: read_run(path, **how).frame)
        assert outcome(scanned) == whole
        return whole

    return checked


def rows(first, last, form="i{0},t{0},p"):
    return "".join(form.format(number) + "\n" for number in range(first, last))


HEADER = "id,truth,prediction\n"
START = HEADER + rows(0, 25)


@pytest.mark.parametrize("seed", range(30))
def test_batches_of_a_csv_add_up_to_the_whole(write, alike, seed):
    rng = random.Random(seed)
    mark, quoting = rng.choice(",;\t"), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending, encoding = rng.choice(["\n", "\r\n"]), rng.choice([None, None, "utf-16"])
    writer = csv.writer(
        out := io.StringIO(), delimiter=mark, quoting=quoting, lineterminator=ending
    )
    header = ["id", "truth", "note"]
    writer.writerows([["Monday"], [], header][rng.choice([0, 2]) :])
    for number in range(30):
        texts = ["".join(rng.choices('a ,\t\n\n"é\\', k=rng.randrange(6))) for _ in "ab"]
        writer.writerow([f"{number:03}", *(texts if number > 8 else "xy")])
        writer.writerows(rng.choice([[], [], [], [], [[]], [header]]))
    data = out.getvalue().encode(encoding or rng.choice(["utf-8", "utf-8-sig"]))
    path = write("run.csv.gz", gzip.compress(data)) if seed % 3 else write("run.csv", data)
    assert len(alike(path, encoding=encoding)[1]) == 30


READ = {
    "spark": HEADER + 'a,"x\\\\y",p\n' + rows(0, 30) + rows(30, 50, 'i{},"say \\"hi\\"\nnow",p'),
    "padded quotes and inches": START + rows(30, 60, 'i{}, "x\ny" ,5"'),
    "sentences": ("id\ttruth\n" + 'a\t"Go away."\n' + rows(0, 40, "{}\tx") + 'b\t"Stop\n'),
    "row names": "id\ttruth\n" + rows(0, 40, "{0}\ti{0}\tx"),
    "an index with gaps": ",id,truth\n0,a,x\n" + rows(0, 60, ",i{},x"),
    "one column": "truth\n" + "x\n" * 60 + "\n" * 400 + "y\n" + "\n" * 200,
    "a late decimal": "id;truth\n" + rows(0, 40, "i{0};1.{0:03}") + "a;7\n" * 40 + "b;0.25\n",
    "a late rule": START + "---,---,---\n" * 20,
    "no rows": HEADER,
}


@pytest.mark.parametrize("case", READ)
def test_what_only_the_whole_file_shows_holds_in_every_batch(write, alike, case):
    assert not isinstance(alike(write("run.csv", READ[case])), str)


FIGURES = HEADER + rows(1, 30, "i{0},{0},2"), rows(30, 41, "i{0},{0},2")
REFUSED = {
    "row 27: has 2 cells": START + "a,b\n" + rows(30, 60),
    "row 27: has a quote": START + 'a,"b,c\n' + rows(30, 60),
    "line 27: holds a NUL": START + "a,\0,c\n",
    "line 27: is not UTF-8": START.encode() + b"a,\xe9,c\n",
    "could mark thousands": "id;truth\n" + rows(0, 40, "i{};7") + rows(0, 40, "j{};1.250"),
    "row 42: looks like a summary ('Total')": "".join(FIGURES) + "Total,3,4\n",
    "row 31: looks like a summary ('Mean')": "Mean,20.5,2\n".join(FIGURES),
    "row 31: looks like a summary of": ",820,80\n".join(FIGURES),
    "row 31: looks like a summary ('a total')": "a total,435,58\n".join(FIGURES),
    "row 42: looks like a summary of": "truth,prediction\n" + rows(1, 41, "{},2") + "820,80\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_scan_stops_where_reading_the_whole_does(write, alike, message):
    assert message in alike(write("run.csv", REFUSED[message]))


def test_rows_that_only_resemble_sums_are_scanned(write, alike):
    assert len(alike(write("run.csv", "total,3,4\n,5,6\n".join(FIGURES)))[1]) == 42


@pytest.mark.parametrize("label", ["Total", None])
def test_a_sum_in_parquet_stops_a_scan(tmp_path, label):
    frame = pd.DataFrame({"id": [*"abcdefgh", label], "truth": [*range(8), 28]})
    frame.to_parquet(path := tmp_path / "run.parquet")
    with pytest.raises(InputError, match="row 9: looks like a summary"):
        list(scannable(path).batches(["truth"], rows=3))


def test_a_folder_is_scanned_as_one_table(write, alike):
    write("logs/a.csv", START)
    write("logs/b.csv", "")
    folder = write("logs/c.csv", "truth,id,prediction\n" + rows(30, 60)).parent
    assert alike(folder)[1][-1] == "31 of c.csv"
    write("logs/d.csv", START)
    assert "both have the id" in alike(folder)
    write("logs/d.csv", "id,label\n1,x\n")
    assert "differ from a.csv" in alike(folder)


def test_files_of_the_same_items_stop_a_scan_unless_rows_are_the_ids(write, alike):
    for name in "ab":
        path = write(f"logs/{name}.csv", "truth,prediction\n" + rows(0, 30, "t{}," + name))
    assert "seem to hold the same items" in alike(path.parent)
    batches = scannable(path.parent, id="row").batches(["row", "truth"], rows=7)
    assert list(pd.concat(batches)["row"]) == list(range(1, 61))


VALUES = [1, 2**53 + 1, 2**70, 0.5, 1e22, float("nan"), True, None, "007", "2020-01-01", "é\n"]
VALUES += [[], [1], [0.5, None], [float("nan")], ["x"], [{"k": 1}], {}, {"x": 1}, {"y": "1"}]


@pytest.mark.parametrize("seed", range(60))
def test_json_lines_are_the_same_by_arrow_by_python_and_in_batches(
    write, alike, outcome, monkeypatch, seed
):
    rng = random.Random(seed)
    items = [{"id": f"i{number}", "a": VALUES[seed % 17], "b": 0.1} for number in range(14)]
    for record in rng.sample(items[2:], seed // 17):
        record[key] = rng.choice(VALUES if (key := rng.choice("abc")) == "c" else VALUES[:-3])
    text = "".join(json.dumps(record) + "\n" for record in items)
    path = write("run.jsonl", text + "\n" * (seed % 7 == 0) + '{"id":\n"z"}' * (seed % 11 == 0))
    whole = alike(path)
    monkeypatch.setattr(json_lines, "applies", lambda *_: False)
    assert outcome(lambda: read_run(path).frame) == whole


LINES = rows(0, 20, '{{"id": "i{}", "a": 0.5}}')


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": null, "a": 1}', "line 21: has the key 'a' twice"),
        ('{"a": Inf}', "line 21: is not JSON"),
        ('{"a": 1} null {"a": 1}', "row 21: is not a record"),
        ('{"id": "\\udc00"}', "broken Unicode"),
        ('{"ID": "x"}', "several ways"),
    ],
)
def test_a_late_fault_in_json_lines_is_found(write, alike, line, message):
    assert message in alike(write("run.jsonl", f"{LINES}{line}\n"))


@pytest.mark.parametrize("value", ['"0.5"', "9007199254740993", "true", "NaN"])
def test_a_late_value_of_another_type_is_kept_as_written(write, alike, value):
    found = alike(write("run.jsonl", LINES + f'{{"a": {value}}}\n'))[2]
    assert found.endswith("None]]" if value == "NaN" else f"{str(json.loads(value))!r}]]")


def test_python_parses_only_the_first_of_regular_lines(write, alike, monkeypatch):
    parse, sizes = records.parse, []
    monkeypatch.setattr(records, "parse", lambda text: sizes.append(len(text)) or parse(text))
    write("logs/part-0.json", LINES)
    folder = write("logs/part-1.json", LINES.replace('"i', '"j').replace('"jd', '"id')).parent
    assert alike(folder)[1][-1] == "20 of part-1.json"
    assert max(sizes) < 100


def test_a_text_has_a_header_and_an_estimate_and_a_document_has_no_scan(write):
    scan = scannable(write("run.csv", "Monday\n" + START))
    assert (scan.header, scan.rows, scan.exact) == (["id", "truth", "prediction"], 27, False)
    assert scannable(write("run.json", '[{"id": 1},\n{"id": 2}]')) is None
