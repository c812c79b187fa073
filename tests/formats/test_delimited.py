import csv
import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from confcal.core import columns
from confcal.core.errors import InputError
from confcal.formats import read, read_run
from confcal.formats.cells import LONGEST_CELL

quick = settings(
    derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
CLEAN = "id,truth,confidence\n007,NA,0.9\n008,ไทย,0.25\n"
ORDINARY = {
    "clean": CLEAN,
    "semicolons and decimal commas": "id;truth;confidence\n007;NA;0,9\n008;ไทย;0,25\n",
    "quoted decimal commas": 'id,truth,confidence\n007,NA,"0,9"\n008,ไทย,"0,25"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "percent": "id,truth,confidence\n007,NA,90%\n008,ไทย,25 %\n",
    "padded quotes": 'id , "truth" , confidence\n007, "NA" , 9e-1\n008, "ไทย", 0.25\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "title": 'Run of 3 May, "final\n\n' + CLEAN,
    "padded title": "Confidence,,\nmodel,v2,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": ",id,,truth,confidence,\n,007,,NA,0.9,\n,008,,ไทย,0.25,\n",
    "rows end in a comma": "id,truth,confidence\n007,NA,0.9,\n008,ไทย,0.25,\n",
    "header ends in a comma": CLEAN.replace("confidence", "confidence,"),
    "capitals": CLEAN.replace("id,truth,confidence", "ID, Truth ,CONFIDENCE"),
    "pandas index": ",id,truth,confidence\n0,007,NA,0.9\n1,008,ไทย,0.25\n",
    "repeated column": "id,truth,truth,confidence\n007,NA,NA,0.9\n008,ไทย,ไทย,0.25\n",
    "quoted files joined": '\ufeff"id","truth","confidence"\n007,NA,0.9\n'
    '\ufeff"id","truth","confidence"\n008,ไทย,0.25\n',
    "markdown": "| id | truth | confidence |\n|---|:---| ---: |\n|007|NA|0.9|\n|008|ไทย|0.25|\n",
    "header repeated in capitals": CLEAN.replace("008", "ID, Truth,Confidence\n008"),
    "numpy": "# " + CLEAN,
    "numpy, spaces": "# " + CLEAN.replace(",", " "),
    "r": '"id" "truth" "confidence"\n"1" "007" "NA" 0.9\n"2" "008" "ไทย" 0.25\n',
    "r, tabs": "id\ttruth\tconfidence\n1\t007\tNA\t0.9\n2\t008\tไทย\t0.25\n",
    "r, commas": '"id","truth","confidence"\n"1","007","NA",0.9\n"2","008","ไทย",0.25\n',
    "repeated header": CLEAN.replace("008", "id,truth,confidence\n008"),
}


@pytest.mark.parametrize("reader", [read, lambda *a, **k: read_run(*a, **k).frame])
@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_clean_result(write, reader, form):
    run = reader(write("run.csv", ORDINARY[form]))
    assert list(columns.labels(columns.find(run, "id"))) == ["007", "008"]
    assert list(columns.labels(columns.find(run, "truth"))) == ["NA", "ไทย"]
    assert list(columns.numbers(columns.find(run, "confidence"))) == [0.9, 0.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,confidence\na,0,9\nb,0,8\n", "row 2: has 3 cells.*decimal commas"),
        ("name,p\na,0,9\nb,0,8\nc,0,7\n", "row 2: has 3 cells"),
        ("Title\n\nid,truth,confidence\na,x,1\n\nb,y\n", "row 6: has 2 cells"),
        ('id,truth\na,"x\ny"\nb,y,z\n', "row 3: has 3 cells"),
        ('id,truth\na,x\nb,"open\nc,y\n', "row 3: has a quote"),
        ('id,truth\na,"Hi" she said\n', "row 2: has a quote"),
        ("id,truth,confidence\na,x,1\nb,y,1\nTotal,,2\n", "row 4: looks like a summary"),
        ("id,truth,prediction\na,5,4\nb,3,2\nMean,4,3\n", "row 4: looks like a summary"),
        ("truth;prediction\n980;7\n1.234;8\n", "row 3, column 'truth'.*could mark thousands"),
        ("truth;confidence\n1.234;0,5\n", "row 2, column 'truth'.*could mark thousands"),
        ('{"truth": "a", "prediction": "b"}\n', "format='json'"),
        ("id,truth\na,x\0\n", "line 2: holds a NUL"),
        ("", "is empty"),
        ("a," * 100_001, "limit of 100,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubtful_file_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=rf"run\.csv.*{message}"):
        read_run(write("run.csv", text))


@pytest.mark.parametrize("cells", [("1.234", "98.500"), ("1.234", "98.5", "7"), ("0.125", "1")])
def test_points_beside_semicolons_are_decimals_where_nothing_suggests_thousands(write, cells):
    run = read_run(write("run.csv", "id;truth\n" + "".join(f"a;{each}\n" for each in cells))).frame
    assert list(columns.numbers(run["truth"])) == list(map(float, cells))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(write):
    path = write("run.csv", 'Title\n\nfile,p\na,1\n\n"b\nb",2\nc,3\n')
    assert list(read_run(path, columns=["p"]).frame.index) == [4, 6, 7]
    assert read(path).index.equals(pd.RangeIndex(3))


def test_blank_rows_of_any_width_and_padded_quotes_shift_no_row(write):
    path = write("run.csv", 'id,truth\n \na, "x\n \ny" \n,,,\n\n \nb,5"\n ')
    assert read_run(path).frame["truth"].to_dict() == {3: "x\n \ny", 7: '5"'}
    with pytest.raises(InputError, match="row 3: has a quote"):
        read_run(write("run.csv", 'id,truth\na, "x\ny"\nb, "z\n'))


def test_a_value_that_is_also_a_column_name_does_not_become_the_header(write, cells):
    assert cells(read(write("run.csv", "file,result\na,wrong\nb,correct\n")))[0] == ["a", "wrong"]


def test_a_single_column_keeps_its_gaps_and_its_commas(write, cells):
    run = read(write("run.tsv", "sentence\nYes, sir\n\nNo\nWell, now, then\n\n"))
    assert cells(run) == [["Yes, sir"], [None], ["No"], ["Well, now, then"]]


@pytest.mark.parametrize(
    "sentences",
    [
        ['"Stop', "she said", 'now"', "then"],
        ['"Stop," she said.', "x"],
        ['"Go away."', "He went away."],
        ['5" nails', '"open'],
    ],
)
def test_quotes_in_a_tsv_of_sentences_are_text(write, sentences):
    rows = "".join(f"{i}\t{each}\t0.5\n" for i, each in enumerate(sentences))
    assert list(read(write("run.tsv", "id\ttruth\tconfidence\n" + rows))["truth"]) == sentences


@quick
@given(
    st.lists(st.lists(st.text('a1 ,;\t\n"é', max_size=5), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_python_writes_is_read_back(write, cells, rows, mark, quoting):
    rows = [[f"r{i}", *row] for i, row in enumerate(rows)]
    writer = csv.writer(out := io.StringIO(), delimiter=mark, quoting=quoting)
    writer.writerows([["id", "truth", "prediction"], *rows])
    expected = [[cell or None for cell in row] for row in rows]
    assert cells(read_run(write("run.csv", out.getvalue())).frame) == expected


@quick
@given(st.lists(st.text('a ,"\\\n', max_size=5), max_size=3), st.sampled_from(",\t"))
def test_quotes_escaped_as_spark_does_are_read_back(write, texts, mark):
    texts = ['say "hi", you', *(f"<{each}>" for each in texts)]
    escaped = (each.replace("\\", "\\\\").replace('"', '\\"') for each in texts)
    rows = "".join(f'{i}{mark}"{each}"\n' for i, each in enumerate(escaped))
    assert list(read(write("run.csv", f"id{mark}truth\n{rows}"))["truth"]) == texts


def test_an_inch_mark_is_text_beside_escaped_quotes(write, cells):
    run = read(write("run.csv", 'id,truth\n5","a\\"b"\n6","c"\n'))
    assert cells(run) == [['5"', 'a"b'], ['6"', "c"]]


def test_a_backslash_before_a_closing_quote_is_text_in_an_ordinary_file(write):
    assert list(read(write("run.csv", 'id,truth\n1,"C:\\"\n2,"D:\\"\n'))["truth"]) == [
        "C:\\",
        "D:\\",
    ]


def test_quoted_newlines_survive_in_a_file_of_many_blocks(write):
    frame = pd.DataFrame({"id": np.arange(60_000).astype(str), "truth": 'one,\n"two"\n' * 3})
    assert read(write("run.csv", frame.to_csv(index=False))).equals(frame)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["007", "8"], "str"),
        (["NA", "1"], "str"),
        (["1.10", "1.1"], "str"),
        (["3.50", "2.5"], "str"),
        (["1e3", "2"], "str"),
        (["3", "2.5"], "str"),
        (["0.00001", "2.5"], "str"),
        (["true", "TRUE"], "str"),
        (["12345678901234567890", "1"], "str"),
        (["3.0", "1e-05", "-0.25", ""], "float64"),
        (["9007199254740993", ""], "Int64"),
        (["True", "False"], "bool"),
    ],
)
def test_a_column_is_typed_only_where_its_text_can_be_had_back(write, values, dtype):
    rows = "".join(f"{i},{value}\n" for i, value in enumerate(values))
    run = read(write("run.csv", "id,truth\n" + rows))
    assert (run["id"].dtype, run["truth"].dtype) == ("str", dtype)
    assert columns.texts(run["truth"]).to_pylist() == [value or None for value in values]


def test_confidences_and_verdicts_are_ready_to_explore(write, cells):
    run = read(write("run.csv", "key_strength,true_score,correct\n0.90,3.50,yes\nNA,1.0,no\n"))
    assert cells(run) == [[0.9, "3.50", True], [None, "1.0", False]]
    run.iloc[0] = [0.5, "x", False]
    assert cells(run)[0] == [0.5, "x", False]


def test_a_long_transcript_fits_in_a_cell_but_there_is_a_limit(write):
    said = "word " * 500_000
    assert read(write("run.csv", f"id,truth\na,{said}\n"))["truth"][0] == said
    with pytest.raises(InputError, match=r"row 2, column 'truth'.*limit"):
        read(write("run.csv", "id,truth\na," + "x" * (LONGEST_CELL + 1)))


def test_another_encoding_must_be_named(write):
    path = write("run.csv", "id,truth\na,Zoë\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2: is not UTF-8.*encoding="):
        read(path)
    assert read(path, encoding="cp1252")["truth"][0] == "Zoë"
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read(path, encoding="klingon")


def test_gzip_standard_input_and_a_table_saved_as_txt_read_the_same(write, monkeypatch):
    clean = read(write("run.csv", CLEAN))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read("-").equals(clean)
    assert read(write("ผล [1].CSV.gz", gzip.compress(CLEAN.encode()))).equals(clean)
    assert read(write("run.txt", ORDINARY["tabs"].encode("utf-16")), encoding="utf-16").equals(
        clean
    )
    with pytest.raises(InputError, match="cannot be read"):
        read(write("cut.csv.gz", gzip.compress(CLEAN.encode())[:-9]))


def test_a_folder_of_parts_is_one_table(write):
    write("runs [old]/b.csv", "truth,id\ny,2\n")
    folder = write("runs [old]/a.csv", "id,truth\n1,x\n").parent
    assert read_run(folder / "*.csv").frame["truth"].to_dict() == {
        "2 of a.csv": "x",
        "2 of b.csv": "y",
    }
    write("runs [old]/c.csv", "id,label\n3,z\n")
    with pytest.raises(InputError, match=r"c\.csv.*'label', 'truth'"):
        read(folder)


def test_a_path_that_tells_nothing_gets_a_remedy(write, tmp_path):
    with pytest.raises(InputError, match=r"format=.*csv, tsv.*tesseract"):
        read(write("run.dat", CLEAN))
    with pytest.raises(InputError, match="did you mean 'kaldi'"):
        read(tmp_path / "run.dat", format="kaldy")
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="local files only"):
        read((tmp_path / "run.dat").as_uri())
