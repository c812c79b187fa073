import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.releases.order import in_order
from confcal.releases.records import BLANK_ENTRY
from confcal.releases.summary import markdown
from confcal.releases.verdicts import judged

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


@pytest.mark.parametrize(
    "names",
    [
        "v1.9 v1.10rc1 v1.10 v1.10.1",
        "1.2 1.3 1.3-hotfix 1.4 v2.0.dev3 v2.0b1 v2.0rc1 2.0.0-rc.2 2.0",
        "15-11-2026 31-12-2026 20-01-2027",
        "12.31.2026 01.20.2027",
        "2026-11-15 2026-12-01 2027-01-20",
        "app-9 app-10 app-11",
    ],
)
def test_names_that_settle_the_order_do_so_whenever_they_were_made(names):
    for seed in range(20):
        times = np.random.default_rng(seed).permutation(len(names.split())).astype(str)
        assert in_order(dict(zip(names.split(), times, strict=True))) == names.split()


@pytest.mark.parametrize(
    "names",
    [
        "main 9f3a 01bc",
        "9876543 1234567 12b4567",
        "02-01-2027 01-02-2027",
        "31.12.26 20.01.27",
        "31122026 20012027",
        "31-12 20-01",
        "2026-11-15 1.0",
        "1.3-nightly 1.3 1.3a",
    ],
)
def test_other_names_go_by_when_they_were_made(names):
    assert in_order({name: str(n) for n, name in enumerate(names.split())}) == names.split()


def test_an_odd_name_leaves_the_versions_in_their_order():
    made = {"1.4": "0", "nightly": "1", "1.3": "2"}
    assert in_order(made) == ["1.3", "1.4", "nightly"]


def test_users_text_stays_text_in_markdown():
    text = "a|b <img> [x](http://y) @z *w*\n# h"
    runs = {text: BLANK_ENTRY | {"status": "error", "error": text, "baseline": text}}
    written = markdown(text, {"status": "error", "runs": runs})
    assert not any(mark in written for mark in ("|", "<", "[", "://", "@", "*", "\n# h"))


DROP = '[runs.det]\nrun = "runs/{release}.csv"\nchecks.accuracy = { min = 0.2, max_drop = 0.02 }\n'


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_only_a_sound_or_an_accepted_release_becomes_the_baseline(release, judged_run):
    Path("confcal.toml").write_text(DROP)
    good, bad = judged_run(), judged_run(spoilt=0.3)
    status, said, _ = release("1", good)
    assert status == 3 and "There is no baseline." in said
    assert [release("2", bad)[0], release("3")[0], release("4", bad[:1000])[0]] == [1, 2, 1]
    assert release("5", good[:1000])[0] == 3
    status, said, _ = release("6", bad)
    assert status == 1 and "against 1:" in said
    assert "Passed over: 5 had partial evidence, 4 failed, 3 erred and 1 more." in said
    assert release("7", bad[:1000], "--new-baseline")[0] == 0
    status, said, _ = release("8", bad[:1000])
    assert status == 0 and "against 7:" in said
    assert cc.history()["runs"].set_index("release").status["3"] == "error"
    assert release("8", None, "--baseline", "8")[0] == 2


def test_the_reason_stands_beside_the_check_everywhere(release, judged_run):
    Path("confcal.toml").write_text(DROP.replace("0.2, max_drop = 0.02", "0.4"))
    release("1", judged_run())
    status, said, _ = release("2", judged_run()[:200])
    shown = ("2/summary.md", "2/det-compare.html", "index.html")
    beside = r"must be at least 40.0%.{,99}The new run lacks 1,800 of the 2,000 items"
    assert status == 3
    for text in (said, *(Path("reports", name).read_text() for name in shown)):
        assert re.search(beside, text)


def test_a_run_with_no_checks_is_unchecked(release, judged_run):
    Path("confcal.toml").write_text(DROP.partition("checks")[0])
    status, said, record = release("1", judged_run())
    assert (status, record["status"]) == (0, "unchecked") and "pass" not in said
    assert "✅" not in Path("reports/1/summary.md").read_text()
    assert 'class="badge good"' not in Path("reports/index.html").read_text()


@pytest.mark.parametrize("paired", [True, False])
def test_each_release_is_priced_at_the_gate_that_it_shipped_with(paired, release, judged_run):
    Path("confcal.toml").write_text(CONFIG)
    run = judged_run()
    release("1", run)
    if not paired:
        Path("runs/1.csv").unlink()
    Path("confcal.toml").write_text(CONFIG.replace("threshold = 0.5", "threshold = 1.5"))
    status, _, record = release("2", run.assign(confidence=run.confidence + 1))
    assert status == 0 and record["runs"]["det"]["checks"][2]["value"] == 0
    assert "moved from 0.5 to 1.5" in Path("reports/2/summary.md").read_text()


def test_making_a_baseline_anew_puts_the_verdicts_on_it_out_of_date(release, judged_run):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run(spoilt=0.3))
    assert release("2", judged_run(spoilt=0.3))[0] == 0
    before = files("reports/2")
    release("1")
    assert files("reports/2") == before
    release("1", judged_run())
    assert json.loads(Path("reports/2/release.json").read_text())["status"] == "inconclusive"
    for name in ("2/summary.md", "index.html"):
        assert "out of date, as 1 has changed" in Path("reports", name).read_text()
    assert "✅" not in Path("reports/2/summary.md").read_text()
    status, said, _ = release("2")
    assert status == 1 and "out of date" not in said + Path("reports/index.html").read_text()


def test_the_summary_stands_in_for_a_file_that_is_not_the_one_judged(release, judged_run):
    Path("confcal.toml").write_text(DROP.replace("{release}", "latest"))
    Path("runs").mkdir()
    for name, spoilt, expected in (("1", 0, 3), ("2", 0.3, 1)):
        judged_run(spoilt=spoilt).to_csv("runs/latest.csv", index=False)
        assert release(name)[0] == expected
    assert "not the ones that it was judged on" in Path("reports/2/summary.md").read_text()


def test_the_summary_stands_in_for_a_baseline_that_todays_settings_cannot_read(release, judged_run):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run())
    Path("confcal.toml").write_text(DROP + 'correct = "ok"')
    status, said, _ = release("2", judged_run(spoilt=0.3).rename(columns={"correct": "ok"}))
    assert status == 1 and "against 1:" in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2/det.json", '{"format":1,"settings":{"run":"x"},"about":{},"tables":[]}'),
        ("2/release.json", '{"format": 1, "created": "", "status": "pass", "runs": {"det": 5}}'),
    ],
)
def test_a_bad_stored_file_is_named_and_blocks_nothing(name, text, release, judged_run):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run()), release("2", judged_run())
    Path("reports", name).write_text(text)
    status, said, _ = release("3", judged_run())
    assert status == 0 and name in said and name in Path("reports/index.html").read_text()
    status, said, _ = release("2")
    assert status == 0 and name not in said


def test_a_rerun_that_errs_or_is_interrupted_leaves_the_release_whole(
    release, judged_run, monkeypatch
):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run()), release("2", judged_run())
    before = files("reports/2")
    assert release("2", judged_run().assign(confidence="high"))[0] == 2
    assert files("reports/2") == before
    assert "error" in Path("reports/2.error.md").read_text()
    assert "A later attempt at this release erred" in Path("reports/index.html").read_text()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("confcal.releases.verdicts.judged", interrupt)
    assert release("2", judged_run(spoilt=0.3))[0] == 130
    assert files("reports/2") == before
    monkeypatch.setattr("confcal.releases.verdicts.judged", judged)
    assert release("2", judged_run())[0] == 0 and not Path("reports/2.error.md").exists()


def test_a_release_whose_record_is_gone_is_named_as_passed_over(release, judged_run):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run()), release("2", judged_run())
    Path("reports/2/release.json").unlink()
    said = release("3", judged_run())[1]
    for text in (said, Path("reports/3/summary.md").read_text()):
        assert "Passed over: 2 has no record that can be read." in text


def test_a_second_config_adds_to_a_release(release, judged_run):
    Path("a.toml").write_text(DROP.replace("min = 0.2, max_drop = 0.02", "min = 0.9"))
    Path("b.toml").write_text(DROP.replace("det", "other").replace(", max_drop = 0.02", ""))
    Path("c.toml").write_text(DROP.partition("checks")[0])
    assert release("1", judged_run(), "--config", "a.toml")[0] == 1
    status, _, record = release("1", None, "--config", "b.toml")
    assert (status, record["status"]) == (1, "fail")
    assert {run: x["status"] for run, x in record["runs"].items()} == {
        "det": "fail",
        "other": "pass",
    }
    status, said, after = release("1", None, "--config", "c.toml")
    assert status == 2 and "another config's run" in said and after == record


def test_own_notebooks_change_the_pages_and_no_verdict(release, confcal, judged_run):
    Path("confcal.toml").write_text(DROP)
    release("1", judged_run())
    confcal("notebook", "runs/1.csv", "--name", "one")
    confcal("notebook", "runs/1.csv", "runs/1.csv", "--name", "two")
    for name in ("one", "two"):
        notebook = nbformat.read(f"{name}.ipynb", 4)
        notebook.cells.insert(2, nbformat.v4.new_code_cell("standard = None\n'Made by' + ' me'"))
        nbformat.write(notebook, f"{name}.ipynb")
    own = ("--notebook", "one.ipynb", "--compare-notebook", "two.ipynb")
    assert release("2", judged_run(spoilt=0.3), *own)[0] == 1
    assert all(
        "Made by me" in Path(f"reports/2/{x}.html").read_text() for x in ("det", "det-compare")
    )
