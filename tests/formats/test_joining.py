import json

import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.loading import load
from confcal.analysis.settings import RunSettings
from confcal.core.errors import InputError
from confcal.formats import read, read_run


def test_a_join_by_id_keeps_the_rows_of_both_sides(write, cells):
    run = write("a/run.csv", "id,prediction,genre\nb,B,pop\nx,X,ska\na,A,rock\n")
    reference = write("a/ref.csv", "ID,Key,genre,bpm\na,1,rock,90\nb,2,pop,91\nc,3,dub,92\n")
    joined = read_run(run, reference=reference, truth="key").frame
    assert list(joined) == ["id", "prediction", "genre", "key", "bpm", "unmatched"]
    assert cells(joined) == [
        ["b", "B", "pop", "2", "91", False],
        ["x", "X", "ska", None, None, True],
        ["a", "A", "rock", "1", "90", False],
        ["c", None, "dub", "3", "92", False],
    ]
    assert list(joined.index) == [
        "2 (row 3 of ref.csv)",
        "3",
        "4 (row 2 of ref.csv)",
        "4 of ref.csv",
    ]
    assert read(run, reference=reference).attrs["notes"] == [
        "1 id in run.csv is not in ref.csv and is left out of the scores: 'x'.",
        "1 id in ref.csv is not in run.csv and is scored as unanswered: 'c'.",
    ]


def test_a_reference_never_supplies_the_confidence_and_always_the_truth(write):
    run = write("run.csv", "id,prediction,truth\n1.0,A,old\n")
    reference = write("ref.jsonl", '{"id": 1, "truth": "new", "confidence": 0.5}')
    (row,) = read(run, reference=reference).to_dict("records")
    assert row == {
        "id": 1,
        "prediction": "A",
        "truth_input": "old",
        "truth": "new",
        "confidence_reference": 0.5,
    }


def test_lines_split_on_newlines_only_and_take_several_references(write, cells):
    run = write("run.txt", "a\u2028b\x0c\rc\r\n\r\n")
    joined = read(run, reference=[write("one.txt", "x\ny"), write("two.txt", "NA\n007\n\n \n")])
    assert list(joined) == ["id", "prediction", "truth", "truth_2", "verbatim_truth"]
    assert cells(joined) == [["1", "a\u2028b\x0c\rc", "x", "NA", True], ["2", "", "y", "007", True]]


def test_a_table_joins_plain_lines_in_order(write, cells):
    joined = read(write("run.csv", "id,prediction\nz,A\ny,B\n"), reference=write("r.txt", "a\nb\n"))
    assert cells(joined) == [["z", "A", "a"], ["y", "B", "b"]]


def test_a_bare_kaldi_id_is_an_empty_transcript(write, cells):
    run, reference = write("hyp", "u1\nu2\ta  b\n"), write("text", "u1 x\nu2 y\nu3 z\n")
    joined = read(run, reference=[reference, write("more", "u3 w\nu1 v\n")], format="kaldi")
    assert cells(joined) == [
        ["u1", "", "x", "v"],
        ["u2", "a  b", "y", None],
        ["u3", None, "z", "w"],
    ]
    assert "1 id in text is not in more" in joined.attrs["notes"][1]


@pytest.mark.parametrize(("text", "format"), [("u1 a\nu2 b\n", "kaldi"), ("a (x)\nb (y)", "trn")])
def test_ids_in_a_txt_are_not_scored_as_words(write, text, format):
    with pytest.raises(InputError, match=f"format='{format}'"):
        read(write("run.txt", text))
    assert len(read(write("run.txt", text), format="lines")) == 2


def test_folders_join_by_file_name(write, cells):
    for name in ("out/.DS_Store", "out/pack/a.v2.wav", "out/pack/a.v2.key", "out/Zoe\u0308.key"):
        write(name, "A minor\n")
    write("ref/pack/a.v2.key", "C")
    root = write("ref/Zoë.key", "D").parents[1]
    joined = read(root / "out", reference=root / "ref")
    assert cells(joined) == [["Zoë", "A minor", "D"], ["pack/a.v2", "A minor", "C"]]
    write("out/b.bpm", "120")
    with pytest.raises(InputError, match="several kinds"):
        read(root / "out")


@pytest.mark.parametrize(
    ("run", "reference", "message"),
    [
        ("id,p\na,1\na,2\n", "id,truth\na,1\n", r"run\.csv, row 3.*earlier row"),
        ("id,p\na,1\n", "id,truth\na,1\n a,2\n", r"ref\.csv, row 3.*earlier row"),
        ("id,p\na,1\n", "id,truth\na,1\n,2\n", r"ref\.csv, row 3.*no id"),
        ("id,p\n007,1\n", "id,truth\n7,1\n", r"ref\.csv: has no id in common.*'7'.*'007'"),
        ("id,p\na,1\n", "id,label\na,1\n", r"ref\.csv: no column 'truth'.*'label'"),
        (
            "shop,p\na,1\na,2\nb,3\n",
            "shop,truth\na,1\nb,2\na,3\n",
            r"ref\.csv, row 3: does not line",
        ),
        ("truth,p\na,1\nb,2\n", "truth\nb\na\n", "does not line up.*'truth'"),
        ("id,p\n3,1\n3.0,2\n", "id,truth\n3,1\n", r"run\.csv, row 3.*earlier row"),
        ("id,p\na,1\n", "file,truth\na,1\n", r"ref\.csv: has no ids but run\.csv does"),
        ("p\n1\n2\n", "truth\n1\n", r"ref\.csv: has a length of 1 but run\.csv has 2"),
        ("file,p\na,1\nb,2\n", "file,truth\nb,1\na,2\n", r"ref\.csv, row 2: does not.*id="),
    ],
)
def test_a_join_that_could_misalign_is_refused(write, run, reference, message):
    with pytest.raises(InputError, match=message):
        read_run(write("run.csv", run), reference=write("ref.csv", reference), truth="truth")


def figure(result, metric="accuracy"):
    return result["metrics"].set_index("metric")["value"][metric]


@pytest.mark.parametrize("ids", [True, False])
def test_one_name_means_the_runs_answer_and_the_references_truth(write, ids):
    run = pd.DataFrame({"label": list("ppnn"), "score": [0.9, 0.8, 0.7, 0.6]})
    gold = pd.DataFrame({"label": list("pnpn"), "score": 1})
    run, gold = (
        write(name, table.to_csv(index=ids, index_label="id" if ids else None))
        for name, table in (("run.csv", run), ("gold.csv", gold))
    )
    names = {"truth": "label", "prediction": "label", "confidence": "score"}
    assert figure(cc.analyse(run, reference=gold, task="classification", **names)) == 0.5
    if ids:
        joined = read(run, reference=gold, truth="label")
        assert ("".join(joined["label"]), "".join(joined["truth"])) == ("ppnn", "pnpn")
        assert "".join(read(run, reference=gold)["label_reference"]) == "pnpn"


@pytest.mark.parametrize("role", ["prediction", "confidence"])
def test_a_column_that_only_the_reference_has_is_not_the_detectors(write, role):
    run, gold = write("run.csv", "id,prediction\n1,1\n"), write("gold.csv", "id,truth,x\n1,1,1\n")
    with pytest.raises(InputError, match="no column 'x'"):
        cc.analyse(run, reference=gold, task="classification", **{role: "x"})


@pytest.mark.parametrize(
    "options",
    [
        {"task": "classification", "truth": "x", "prediction": "X"},
        {"task": "regression", "truth": "prediction"},
        {"correct": "x", "confidence": "x"},
    ],
)
def test_a_column_is_never_scored_against_itself(write, options):
    with pytest.raises(InputError, match="against itself"):
        cc.analyse(write("run.csv", "x,prediction\n1,0\n0,0\n"), **options)


def test_verdicts_may_be_in_the_reference(write):
    run = write("run.csv", "id,confidence\n1,0.9\n2,0.8\n3,0.3\n9,0.1\n")
    labels = write("labels.csv", "id,label\n3,false\n1,true\n2,true\n4,true\n")
    result = cc.analyse(run, reference=labels, correct="label")
    counts = result["outcomes"].set_index("outcome")["n"]
    assert counts[counts > 0].to_dict() == {"correct": 2, "wrong": 1, "missed": 1, "unjudged": 1}
    assert result["discrimination"]["auroc"].iloc[0] == 1
    assert figure(cc.analyse(run, reference=write("v.txt", "yes\nyes\nno\nyes\n"))) == 0.75
    with pytest.raises(InputError, match="different verdicts in 'label'"):
        cc.analyse(write("own.csv", "id,label\n1,no\n"), reference=labels, correct="label")


def test_a_key_of_several_columns_joins_and_pairs_a_panel(write):
    run = write("run.csv", "shop,ds,model\na,1,10\na,2,11\nb,1,100\nb,2,101\n")
    actual = write("y.csv", "shop,ds,y\nb,1.0,101\nb,2.0,102\na,1.0,11\na,2.0,12\nc,1.0,5\n")
    options = {"task": "regression", "truth": "y", "prediction": "model", "series": "shop"}
    options |= {"reference": actual, "id": ["shop", "ds"]}
    result = cc.analyse(run, **options)
    assert (figure(result, "mae"), figure(result, "missed_rate")) == (1, 0.2)
    new = write("new.csv", "shop,ds,model\nb,2,102\na,1,11\nb,1,101\na,2,12\n")
    change = cc.compare(run, new, **options).set_index("metric").loc["mae"]
    assert (change["difference"], change["paired"]) == (-1, True)


def test_tables_that_only_spell_shared_values_differently_join_by_line(write):
    run = write("run.csv", "rate,loud,site,prediction\n0.50,TRUE, a,x\n2,FALSE,b,y\n")
    records = [{"rate": 0.5, "loud": True, "site": "a"}, {"rate": 2, "loud": False, "site": "b"}]
    reference = write("ref.json", json.dumps([each | {"truth": "x"} for each in records]))
    assert list(read(run, reference=reference))[1:] == [
        "rate",
        "loud",
        "site",
        "prediction",
        "truth",
    ]


SAVERS = {
    "a.parquet": pd.DataFrame.to_parquet,
    "columns.json": pd.DataFrame.to_json,
    "split.json": lambda table, path: table.to_json(path, orient="split"),
    "table.json": lambda table, path: table.to_json(path, orient="table"),
}
INDEXES = [
    pd.RangeIndex(1, 5, name="id"),
    pd.RangeIndex(1, 5, name="track"),
    pd.RangeIndex(1, 5),
    pd.Index([70, 3, 12, 5]),
    pd.Index(list("wxyz")),
]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("name", SAVERS)
def test_an_index_that_pandas_saved_gives_the_ids(tmp_path, name, index):
    table = pd.DataFrame({"prediction": list("abcd"), "truth": list("abcd")}, index=index)
    SAVERS[name](table[["prediction"]], run := tmp_path / f"run-{name}")
    SAVERS[name](table[["truth"]][::-1], reference := tmp_path / f"ref-{name}")
    table[["truth"]][::-1].to_csv(plain := tmp_path / "ref.csv", index_label="id")
    for each in (reference, plain):
        joined = read(run, reference=each)
        assert list(joined["truth"]) == list(joined["prediction"]) == list("abcd")


@pytest.mark.parametrize("name", SAVERS)
def test_an_index_on_one_side_is_passed_over_unless_it_shuffles_the_lines(tmp_path, name):
    SAVERS[name](pd.DataFrame({"prediction": list("abc")}), run := tmp_path / f"run-{name}")
    truths, reference = pd.DataFrame({"truth": list("abc")}), tmp_path / f"ref-{name}"
    SAVERS[name](truths.set_axis([8, 2, 5]), reference)
    assert list(read(run, reference=reference)["truth"]) == list("abc")
    SAVERS[name](truths.iloc[[2, 0, 1]], reference)
    with pytest.raises(InputError, match="by index or by line"):
        read(run, reference=reference)


def test_one_ctm_joins_one_text_file(write):
    words = write("hyp.ctm", "call A 0 1 hello 0.9\ncall A 1 1 word 0.4\n")
    text = write("said.txt", "hello\nworld\n")
    assert figure(cc.analyse(words, reference=text, task="transcription"), "wer") == 0.5
    assert figure(cc.analyse(text, reference=words, task="transcription"), "wer") == 0.5


def test_unmatched_ids_are_counted_but_not_shown_in_a_private_report(write):
    run = write("run.csv", "id,prediction,n\na,x,5\nsecret,x,7\n")
    options = {"reference": write("ref.csv", "id,truth\na,x\n"), "task": "classification"}
    for mistakes in (0, 20):
        said = cc.analyse(run, mistakes=mistakes, **options)["findings"].to_csv()
        assert "1 id in run.csv is not in ref.csv" in said
        assert ("secret" in said) == bool(mistakes)
    assert load(RunSettings.of(run, options | {"count": "n"})).scored.unmatched == 7


def saved_pair(write, run, reference):
    tables = {"run.csv": run, "ref.csv": reference}
    return [write(name, pd.DataFrame(x).to_csv(index=False)) for name, x in tables.items()]


@pytest.mark.parametrize("ids", [list("wxyz"), [7, 3, 9, 5], [0, 1, 2, 3]])
def test_ids_under_two_names_are_not_joined_by_line(write, ids):
    run = {"filename": ids, "prediction": list("abcd")}
    truths = {"image": ids[::-1], "truth": list("dcba")}
    path, reference = saved_pair(write, run, truths)
    with pytest.raises(InputError, match=r"'image'.*'filename' in another order"):
        read(path, reference=reference)
    assert list(read(path, reference=reference, id="row")["truth"]) == list("dcba")
    for name in ("filename", "id"):
        path, reference = saved_pair(write, run, {name: ids[::-1], "truth": list("dcba")})
        assert list(read(path, reference=reference, id="filename")["truth"]) == list("abcd")


def test_part_of_a_key_under_two_names_is_not_joined_by_line():
    run = pd.DataFrame({"shop": list("aabb"), "prediction": 1})
    with pytest.raises(InputError, match="'shop' in another order"):
        read_run(run, reference=pd.DataFrame({"store": list("abab"), "truth": 1}))


@pytest.mark.parametrize("first", [0, 1])
def test_a_csv_with_a_shuffled_index_is_joined_once_it_is_sorted(write, first):
    run = write("run.csv", "prediction\na\nb\nc\n")
    truths = pd.DataFrame({"truth": list("abc")}, index=range(first, first + 3)).iloc[[2, 0, 1]]
    with pytest.raises(InputError, match="shuffled index"):
        read(run, reference=write("ref.csv", truths.to_csv()))
    joined = read(run, reference=write("ref.csv", truths.sort_index().to_csv()))
    assert list(joined["truth"]) == list("abc")


@pytest.mark.parametrize(
    ("ours", "theirs", "vouched"),
    [
        ({}, {}, False),
        ({"site": "x"}, {"site": "x"}, False),
        ({"line": range(4)}, {"line": range(4)}, False),
        ({"loud": [1, 0, 0, 1]}, {"hard": [0, 0, 1, 1]}, False),
        ({"name": list("wxyz")}, {"image": list("wxyz")}, True),
        ({"a": list("xxyy"), "b": list("pqpq")}, {"a": list("xxyy"), "b": list("pqpq")}, True),
    ],
)
def test_a_join_by_line_is_noted_unless_some_ids_vouch_for_it(write, ours, theirs, vouched):
    run, truths = {"prediction": list("ppnn"), **ours}, {"truth": list("pnpn"), **theirs}
    path, reference = saved_pair(write, run, truths)
    result = cc.analyse(path, reference=reference, task="classification")
    assert ("joined by line" in result["findings"].to_csv()) != vouched
    assert len(read(path, reference=reference).attrs["notes"]) == (0 if vouched else 1)


def test_tables_in_memory_join_by_their_index_and_stay_as_they_were(write):
    run = pd.DataFrame({"prediction": list("abc")}, index=[7, 3, 5])
    truths = pd.DataFrame({"truth": list("cab")}, index=[5, 7, 3])
    for reference in (truths, write("ref.csv", truths.to_csv(index_label="id"))):
        assert list(read_run(run, reference=reference).frame["truth"]) == list("abc")
    assert (list(run), list(truths), list(run.index)) == (["prediction"], ["truth"], [7, 3, 5])
