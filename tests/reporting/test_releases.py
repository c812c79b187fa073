import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis import checks, history, project
from confcal.reporting.outcome import markdown

CONFIG = """
[runs.det]
run = "runs/{release}.csv"
threshold = 0.5
[runs.det.checks]
accuracy = { min = 0.4 }
gate_precision = { min = 0.65 }
gate_correct_kept = { max_drop = 0.1 }
"""


def save(release, shift=0.0):
    rng = np.random.default_rng(0)
    confidence = rng.random(2000)
    run = {"id": range(2000), "correct": rng.random(2000) < confidence}
    Path("runs").mkdir(exist_ok=True)
    pd.DataFrame(run).assign(confidence=confidence + shift).to_csv(
        f"runs/{release}.csv", index=False
    )


def tables(path):
    return json.loads(Path(path).read_text())["tables"]


def test_a_release_cycle(confcal):
    Path("confcal.toml").write_text(CONFIG)
    save("1.9"), save("1.10"), save("1.11", shift=0.3)
    status, out, _ = confcal("release", "1.9")
    assert status == 3 and "no baseline" in out
    status, out, _ = confcal("release", "1.10")
    assert status == 0 and "against 1.9" in out
    assert tables("reports/1.10/det.json") == tables("reports/1.9/det.json")

    # A shifted scale leaves AUROC as it was, and breaks the gate.
    assert confcal("release", "1.11")[0] == 1
    rows = {x["metric"]: x for x in tables("reports/1.11/det-compare.json")["comparison"]}
    assert (rows["auroc"]["difference"], rows["auroc"]["p_value"]) == (0, 1)
    assert rows["gate_precision"]["verdict"] == "worse" and rows["gate_precision"]["paired"]
    assert (
        "| Gate precision must be at least 65.0% |" in Path("reports/1.11/summary.md").read_text()
    )

    Path("runs/1.9.csv").unlink()
    assert confcal("release", "1.11", "--baseline", "1.9")[0] == 1
    change = tables("reports/1.11/det-compare.json")
    assert not any(row["paired"] for row in change["comparison"])
    assert "only the old run's summary is left" in change["findings"][-1]["text"]
    old = {row["metric"]: row["old"] for row in change["comparison"]}
    assert old["gate_precision"] == pytest.approx(rows["gate_precision"]["old"])

    summary = Path("reports/1.10/det.json")
    summary.write_text(summary.read_text().replace('"format":1', '"format":2', 1))
    assert confcal("index")[0] == 0
    assert "is in format 2" in Path("reports/index.html").read_text()
    assert cc.history()["figures"].release.unique().tolist() == ["1.9", "1.11"]


def test_a_broken_run_neither_stops_the_others_nor_passes(confcal):
    Path("confcal.toml").write_text('[runs.lost]\nrun = "lost/{release}.csv"\n' + CONFIG)
    save("a")
    status, _, err = confcal("release", "a", "--config", Path("confcal.toml").resolve())
    assert status == 2 and err.startswith("confcal: lost: lost/a.csv") and err.count("\n") == 1
    assert Path("reports/a/det.html").exists() and not Path("reports/a/lost.html").exists()
    assert str(Path.cwd()) not in Path("reports/index.html").read_text()
    assert confcal("release", "a", "--baseline", "never")[0] == 2


def test_two_releases_at_once_both_reach_the_index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("confcal.toml").write_text(CONFIG.split("[runs.det.checks]")[0])
    save("a"), save("b")
    commands = [[sys.executable, "-m", "confcal", "release", name] for name in "aba"]
    assert [each.wait() for each in [*map(subprocess.Popen, commands)]] == [0, 0, 0]
    index = Path("reports/index.html").read_text()
    assert 'href="a/det.html"' in index and 'href="b/det.html"' in index
    assert not list(Path("reports").rglob(".*"))


def test_the_starter_file_works_as_written(confcal):
    assert confcal("init")[0] == 0 and confcal("init")[0] == 2
    Path("runs/1").mkdir(parents=True)
    shutil.copy(cc.examples.path("classification"), "runs/1/detector.csv")
    assert confcal("release", "1")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold", "treshold", "no option 'treshold' (did you mean 'threshold'?)"),
        ("runs.det]", "run.det]", "no key 'run' (did you mean 'runs'?)"),
        (".checks", ".check", "did you mean 'checks'?"),
        ("accuracy", "acuracy", "did you mean 'accuracy'?"),
        ("max_drop", "maxdrop", "did you mean 'max_drop'?"),
        ("gate_precision", "precision", "is called gate_precision"),
        ("threshold = 0.5", "", "add `threshold`"),
        ("0.5", '"high"', "--threshold takes a finite number"),
        ("{ min = 0.4 }", "0.4", "must be a table"),
        ("min = 0.4", "min = 40", "runs from 0 to 1"),
        ("{release}", "x", "put {release} in"),
        ("[runs.det]", "format = 2\n[runs.det]", "is in format 2"),
        ("[runs.det]", "[runs.det", "line 2"),
    ],
)
def test_a_fault_in_the_config_is_one_line(old, new, message, tmp_path):
    (tmp_path / "confcal.toml").write_text(CONFIG.replace(old, new, 1))
    with pytest.raises(cc.InputError) as error:
        for entry in project.read(tmp_path / "confcal.toml").values():
            checks.validate(entry)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("rule", "bar", "status"),
    [
        *(("min", 0.70, "pass"), ("min", 0.75, "inconclusive"), ("min", 0.85, "inconclusive")),
        *(("min", 0.88, "fail"), ("max", 0.88, "pass"), ("max", 0.8, "inconclusive")),
        *(("max", 0.70, "fail"), ("max_drop", 0.5, "inconclusive")),
    ],
)
def test_a_check_follows_the_whole_interval(rule, bar, status, tmp_path):
    # 80 of 100 has the exact interval 0.708 to 0.873.
    (tmp_path / "run.csv").write_text("correct,n\nyes,80\nno,20\n")
    result = cc.analyse(tmp_path / "run.csv", count="n")
    assert checks.judge(project.Check("accuracy", rule, bar), result, None)["status"] == status
    assert checks.judge(project.Check("auroc", rule, bar), result, None)["status"] == "inconclusive"


def test_an_error_outranks_a_failure_which_outranks_doubt():
    statuses = ["pass", "inconclusive", "fail", "error"]
    assert [checks.EXIT[checks.worst(statuses[:n])] for n in range(5)] == [0, 0, 3, 1, 2]


def test_releases_are_ordered_by_version_or_else_as_they_were_made():
    made = {"v1.10": "1", "v1.9": "2", "v1.10rc1": "3", "v1.10.1": "0"}
    assert history.in_order(made) == ["v1.9", "v1.10rc1", "v1.10", "v1.10.1"]
    assert history.in_order({"9f3a": "1", "01bc": "2", "main": "0"}) == ["main", "9f3a", "01bc"]


def test_users_text_stays_text_in_markdown():
    text = "a|b <img> [x](http://y) @z *w*\n# h"
    entry = {"status": "error", "error": text, "findings": [], "checks": [], "baseline": text}
    runs = {text: entry | {"report": False, "comparison": False}}
    written = markdown(text, {"status": "error", "runs": runs})
    assert not any(mark in written for mark in ("|", "<", "[", "://", "@", "*", "\n# h"))


def test_a_broken_release_is_no_baseline_and_a_failed_rerun_keeps_the_history(confcal):
    Path("confcal.toml").write_text(CONFIG)
    save("1"), save("3", shift=-0.3)
    assert [confcal("release", name)[0] for name in "12"] == [3, 2]
    Path("runs/1.csv").unlink()
    assert confcal("release", "1")[0] == 2
    status, out, _ = confcal("release", "3")
    assert status == 1 and "against 1:" in out
    assert cc.history()["figures"].release.unique().tolist() == ["1", "3"]
    assert confcal("release", "3", "--baseline", "3")[0] == 2
