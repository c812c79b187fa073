import pytest

from confcal.core.errors import InputError
from confcal.formats import read, read_run


def test_a_join_by_id_keeps_the_rows_of_both_sides(write, cells):
    run = write("a/run.csv", "id,prediction,genre\nb,B,pop\nx,X,ska\na,A,rock\n")
    reference = write("a/ref.csv", "ID,Key,genre,bpm\na,1,rock,90\nb,2,pop,91\nc,3,dub,92\n")
    joined = read_run(run, reference=reference, truth="key")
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
    assert joined.attrs["notes"] == [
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
    with pytest.raises(InputError, match=f"--format {format}"):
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
        ("id,p\na,1\n", "file,truth\na,1\n", r"ref\.csv: has no ids but run\.csv does"),
        ("p\n1\n2\n", "truth\n1\n", r"ref\.csv: has a length of 1 but run\.csv has 2"),
        ("file,p\na,1\nb,2\n", "file,truth\nb,1\na,2\n", r"ref\.csv: does not line up.*--id"),
    ],
)
def test_a_join_that_could_misalign_is_refused(write, run, reference, message):
    with pytest.raises(InputError, match=message):
        read_run(write("run.csv", run), reference=write("ref.csv", reference))
