import json

import pytest

import confcal as cc
from confcal.formats import read


def jams(*annotations):
    names = ("duration", "value", "confidence")
    listed = [
        {"namespace": namespace, "data": [dict(zip(names, row, strict=True)) for row in rows]}
        for namespace, rows in annotations
    ]
    return json.dumps({"annotations": listed, "file_metadata": {"duration": 30}})


KEY = ("key_mode", [(10, "A:minor", 0.5), (12, "C:major", 0.9), (8, "A:minor", 0.25)])
TEMPO = ("tempo", [(30, 60.0, 0.25), (30, 120.0, 0.75)])


def test_jams_gives_the_longest_key_and_the_surest_tempo(write, cells):
    write("run/b.jams", jams(("key_mode", []), ("tempo", []), ("beat", [(0, 1, None)])))
    run = write("run/a.jams", jams(KEY, TEMPO)).parent
    assert cells(read(run, columns=["key"])) == [["a", "A:minor", 0.5], ["b", "", None]]
    assert cells(read(run, columns=["tempo"]))[0] == ["a", "120.0", 0.75]
    for task, truth in (("key", "Am"), ("tempo", "120")):
        reference = write("truth.csv", f"id,truth\na,{truth}\nb,{truth}\n")
        assert cc.analyse(run, reference=reference, task=task)["metrics"]["value"][0] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jams(KEY, TEMPO), "both a key and a tempo.*task="),
        (jams(KEY, ("key_mode", [(30, "D", 1)])), "disagree.*'A:minor', 'D'"),
        (jams(("beat", [])), "no annotation in the namespace"),
        (jams(("tempo", [(30, 60, "high")])), "'high' as a duration or confidence"),
        ("[1]", "is not JAMS"),
    ],
)
def test_a_jams_file_with_no_one_answer_is_refused(write, text, message):
    with pytest.raises(cc.InputError, match=rf"a\.jams: .*{message}"):
        read(write("a.jams", text))


def test_the_stronger_of_two_tempi_is_the_answer(write, cells):
    write("run/a.bpm", "60.0\t120.0\t0.2\n")
    write("run/b.bpm", "90 180 0.7")
    run = write("run/c.bpm", "100\n").parent
    assert cells(read(run)) == [["a", "120.0", 0.8], ["b", "90", 0.7], ["c", "100", None]]
    assert read(write("said/a.txt", "60 120 0.2").parent)["prediction"][0] == "60 120 0.2"
