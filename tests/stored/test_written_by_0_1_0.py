"""What users keep must go on opening. The archive is never rewritten, only joined by newer ones.

0.1.0 wrote it from simulated runs: releases 1.0, 1.1 and 1.2 (which has half the rows, and passed),
a report, a comparison and a map in `single`, and a notebook from `confcal notebook`.
"""

import json
import shutil
from pathlib import Path

import nbformat
import pytest

import confcal as cc
from confcal.reporting import kernel

OPTIONS = ("--task", "classification", "--out", "single")


@pytest.fixture(autouse=True)
def unpacked(confcal):
    shutil.unpack_archive(Path(__file__).with_name("written-by-0.1.0.tar.xz"), filter="data")


def test_its_releases_open_and_the_last_sound_one_is_the_baseline(confcal):
    history = cc.history()
    assert history["problems"].empty and history["runs"].status.tolist() == ["pass"] * 3
    accuracy = history["figures"].query("metric == 'accuracy'").value
    assert accuracy.tolist() == pytest.approx([317 / 400, 317 / 400, 155 / 200])
    shutil.copy("runs/1.0.csv", "runs/1.3.csv")
    status, out, err = confcal("release", "1.3")
    assert (status, err) == (0, "") and out.endswith("reports/index.html\n")
    assert "against 1.1:" in out and "1.2 had partial evidence" in out
    assert cc.Analysis.load("reports/1.3/pets-compare.json").about["pairs"] == 400


def test_its_release_can_be_made_again_and_outdates_nothing(confcal):
    before = Path("reports/1.2/release.json").read_text()
    assert confcal("release", "1.1")[::2] == (0, "")
    assert Path("reports/1.2/release.json").read_text() == before


def test_its_files_are_replaced_for_the_same_input_only(confcal):
    before = sorted(Path("single").iterdir())
    assert confcal("report", "runs/1.0.csv", "--bands", "5", *OPTIONS)[::2] == (0, "")
    assert confcal("compare", "runs/1.0.csv", "runs/1.1.csv", *OPTIONS)[::2] == (0, "")
    assert confcal("recalibrate", "runs/1.0.csv", *OPTIONS)[::2] == (0, "")
    assert sorted(Path("single").iterdir()) == before


def test_its_report_on_another_input_and_its_edited_notebook_are_kept(confcal):
    shutil.copy("runs/1.0.csv", "1.0.csv")
    assert confcal("report", "1.0.csv", *OPTIONS)[1] != "single/1.0.html\n"
    notebook = Path("single/1.0.ipynb")
    notebook.write_text(
        notebook.read_text().replace('fication\\"}', 'fication\\", \\"bands\\": 3}')
    )
    assert confcal("report", "runs/1.0.csv", *OPTIONS)[1] == "single/runs-1.0.html\n"


def test_its_map_opens_whole():
    path = Path("single/1.0-recalibration.json")
    assert json.loads(cc.Recalibration.load(path).to_json()) == json.loads(path.read_text())


def test_its_notebook_makes_a_report(confcal):
    options = ("--task", "classification", "--notebook", "1.0.ipynb", "--out", "new")
    assert confcal("report", "runs/1.1.csv", *options)[:2] == (0, "new/1.1.html\n")
    assert "79% of items get the right label." in Path("new/1.1.html").read_text()


def test_its_executed_notebooks_run_again(monkeypatch):
    monkeypatch.chdir("reports/1.1")
    with kernel.started() as running:
        for name in ("pets", "pets-compare"):
            _, summary = running.execute(nbformat.read(f"{name}.ipynb", 4))
            saved = cc.Analysis.load(f"{name}.json")["outcomes"]
            assert cc.Analysis.parse(summary)["outcomes"].equals(saved)
