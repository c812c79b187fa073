"""The task of docs/adding-a-task.md, used as its author would use it."""

import dataclasses
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.settings import RunOptions
from tests.tasks.checks import values

PAGE = Path(__file__).parents[2] / "docs" / "adding-a-task.md"
SOURCE = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
# The overlaps are 1, 1/2, 0 and 1/3.
RUN = pd.DataFrame(
    {
        "id": range(400),
        "truth": ["sea sky", "dog park", "cat sofa", "snow"] * 100,
        "prediction": ["sky sea", "dog", "rug", "snow hill tree"] * 100,
        "confidence": np.random.default_rng(0).random(400),
    }
)
CONFIG = """
[runs.photos]
run = "{release}.csv"
task = "tagging:TAGS"
option = { min_overlap = 0.3 }
checks = { accuracy = { min = 0.6 }, overlap = { max_drop = 0.05 } }
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder with the task's module and a run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("tagging.py").write_text(SOURCE)
    RUN.to_csv("1.csv", index=False)
    yield tmp_path
    sys.modules.pop("tagging", None)


@pytest.fixture
def tags(project):
    sys.path.append(str(project))
    return import_module("tagging").TAGS


def command(*arguments):
    program = [sys.executable, "-P", "-m", "confcal", *arguments]
    return subprocess.run(program, capture_output=True, text=True, check=False)


def test_it_gets_a_report_with_its_own_option_and_section(project):
    done = command("report", "1.csv", "--task", "tagging:TAGS", "--option", "min-overlap=0.6")
    assert done.returncode == 0, done.stderr
    page = Path("reports/1.html").read_text()
    assert "Which tags are left out?" in page and "Tag overlap is 46%" in page
    assert str(project) not in page + Path("reports/1.json").read_text()
    result = cc.Analysis.load("reports/1.json")
    assert values(result["metrics"]) == pytest.approx({"overlap": 11 / 24, "accuracy": 0.25})
    assert set(result["left_out_tags"]["tag"]) == {"park", "cat", "sofa"}


def test_its_releases_pass_and_fail_and_are_read_without_its_code(project, monkeypatch):
    Path("confcal.toml").write_text(CONFIG)
    RUN.assign(prediction=RUN.prediction.replace("dog", "cow")).to_csv("2.csv", index=False)
    (project / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    releases = ["1", "--new-baseline"], ["2"]
    done = [command("release", *each, "--config", "../confcal.toml") for each in releases]
    assert [each.returncode for each in done] == [0, 1], [each.stderr for each in done]
    checks = json.loads(Path("reports/2/photos-compare.json").read_text())["tables"]["checks"]
    assert {row["metric"]: row["status"] for row in checks} == {
        "accuracy": "fail",
        "overlap": "fail",
    }
    pages = "".join(each.read_text() for each in Path("reports").glob("*/*.html"))
    assert "tagging:TAGS" in pages and "/tagging" not in pages
    Path("tagging.py").write_text("raise SystemExit('the code was run')")
    assert command("index").returncode == 0
    assert "Tag overlap" in Path("reports/index.html").read_text()
    assert cc.Analysis.load("reports/2/photos.json").glossary["overlap"].top == 1
    assert "tagging" not in sys.modules


def test_a_package_may_offer_it_by_an_entry_point(project):
    (info := project / "tagging-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tagging\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[confcal.tasks]\ntags = tagging:TAGS\n")
    sys.path.append(str(project))
    Path("saved.json").write_text(cc.analyse("1.csv", task="tags").to_json())
    sys.path.pop()
    assert values(cc.Analysis.load("saved.json")["metrics"])["accuracy"] == 0.5
    with pytest.raises(cc.InputError, match="there is no task 'tags'"):
        cc.analyse("1.csv", task="tags")


def test_python_takes_the_task_itself(tags):
    result = cc.analyse(RUN, task=tags, option={"min_overlap": 0.3}, mistakes=0)
    assert values(result["metrics"])["accuracy"] == 0.75
    assert result["left_out_tags"].empty
    change = cc.compare(tags.calls(RUN), tags.calls(RUN.assign(prediction=RUN.truth)), task=tags)
    assert change.set_index("metric").difference["overlap"] == pytest.approx(13 / 24)


def test_a_report_finds_the_task_itself_from_any_folder(tags, project, monkeypatch):
    (project / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    page = cc.report(RUN, task=tags).read_text()
    assert "Tag overlap" in page and str(project) not in page


def test_blanks_and_other_column_names_are_handled_for_it(tags):
    run = {"Gold": ["a", "a", "NA", None], "said": ["a", None, "NA", "a"]}
    names = {"truth": "gold", "prediction": "said"}
    with pytest.raises(cc.InputError, match="could be a missing value"):
        tags.calls(run, **names)
    with pytest.raises(cc.InputError, match="blank_truth"):
        tags.calls(run, **names, missing="NA")
    for blank, rest in (("none", ["silent", "spurious"]), ("unknown", ["unjudged"] * 2)):
        calls = tags.calls(run, **names, missing="NA", blank_truth=blank)
        assert calls["outcome"].tolist() == ["correct", "missed", *rest]
        assert values(tags.measure(calls)) == {"overlap": 0.5, "accuracy": 0.5}


def test_rows_that_no_reference_matches_stay_out_of_its_metrics(tags):
    RUN[["id", "truth"]][RUN.id % 4 < 2].to_csv("truth.csv", index=False)
    result = cc.analyse(RUN.drop(columns="truth"), task=tags, reference="truth.csv")
    assert values(result["metrics"]) == {"overlap": 0.75, "accuracy": 1}


def test_a_mean_may_not_quietly_skip_the_unanswered():
    def score(table, *, truth="truth", prediction="prediction"):
        off = abs(cc.numbers(table[truth]) - cc.numbers(table[prediction]))
        return table.assign(off=off, correct=off < 1)

    run, off = {"truth": [1, 2], "prediction": [3, None]}, cc.Metric("Off", "number", "lower", "")
    task = cc.Task("gap", score, {"off": off})
    with pytest.raises(cc.InputError, match=r"row 1, column 'off'.*rests_on"):
        task.measure(task.calls(run))
    task = cc.Task("gap", score, {"off": off._replace(rests_on="answers")})
    assert values(task.measure(task.calls(run))) == {"off": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "tagging:TAG"}, "did you mean 'TAGS'"),
        ({"task": "taging:TAGS"}, "module 'taging', which is neither installed"),
        ({"task": "json:TAGS"}, "name of another module"),
        ({"option": {"min_overlab": 1}}, "did you mean 'min_overlap'"),
        ({"option": "min_overlap=high"}, "takes a finite number"),
        ({"option": "min_overlap"}, "NAME=VALUE"),
        ({"collar": 1}, "does not apply to the tagging task"),
    ],
)
def test_a_mistake_in_naming_it_stops_with_its_cause(project, options, message):
    Path("json.py").write_text(SOURCE)
    with pytest.raises(cc.InputError, match=message):
        cc.analyse("1.csv", **{"task": "tagging:TAGS", **options})


def test_the_typed_keywords_are_the_run_settings():
    fields = {field.name: field.type for field in dataclasses.fields(cc.RunSettings)}
    typed = RunOptions.__annotations__
    assert ["run", *typed] == list(fields)
    numeric = (bool, int, int | None, float | None)
    assert all(typed[name] == kind for name, kind in fields.items() if kind in numeric)


def near(table, *, truth="truth", prediction="prediction", within=2):
    error = np.abs(cc.numbers(table[truth]) - cc.numbers(table[prediction]))
    table = table.assign(error=error, close=error <= within, correct=error <= within)
    return table.sort_values("error").reset_index(drop=True)


NEAR = cc.Task(
    "near",
    near,
    {
        "close": cc.Metric("Close", "percent", "higher", "", average="share"),
        "error": cc.Metric("Error", "number", "lower", "", rests_on="answers"),
    },
)
GUESSES = pd.DataFrame({"id": range(400), "truth": 0.0, "prediction": [9, 1, 3, 0] * 100})


def test_a_score_may_reorder_its_rows_and_leave_truths_blank():
    run = GUESSES.assign(truth=GUESSES.truth.mask(GUESSES.id == 0))
    calls = NEAR.calls(run, blank_truth="unknown")
    assert calls.outcome[:5].tolist() == ["unjudged", "correct", "wrong", "correct", "wrong"]
    assert values(NEAR.measure(calls))["close"] == pytest.approx(200 / 399)


def test_a_changed_option_is_no_improvement():
    old, new = (cc.load(GUESSES, task=NEAR, option={"within": x}) for x in (2, 5))
    [row] = cc.check(cc.analyse_change(old, new), {"checks": {"close": {"max_drop": 0.1}}}).values
    assert "inconclusive" in row
    with pytest.raises(cc.InputError, match="scored with different"):
        NEAR.measure(pd.concat([old.calls, new.calls]))


def test_a_mean_over_the_answers_cannot_pass_without_the_hard_ones():
    easy = GUESSES.assign(prediction=GUESSES.prediction.mask(GUESSES.prediction == 9))
    checks = cc.check(cc.analyse(easy, task=NEAR), {"checks": {"error": {"max": 2}}})
    assert checks.status[0] == "inconclusive" and "100 of its 400" in checks.reason[0]
