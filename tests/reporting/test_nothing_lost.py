import json
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

import confcal as cc
from confcal.reporting import ownership

RUN = "id,confidence,correct\n" + "".join(f"{n},0.{n},{n % 3 > 0}\n" for n in range(10, 40))


@pytest.fixture
def written(confcal):
    """The file that a command says that it wrote. There are runs in the folders a, b and c."""
    for folder in "abc":
        Path(folder).mkdir()
        Path(folder, "run.csv").write_text(RUN)

    def run(*arguments):
        status, out, _ = confcal(*arguments)
        assert status == 0
        return out.splitlines()[-1]

    return run


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook)
    nbformat.write(notebook, path)
    return Path(path).read_bytes()


def add_a_cell(notebook):
    notebook.cells.append(new_code_cell("mine = 1"))


def run_again(notebook):
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs, cell.execution_count, cell.metadata["execution"] = [], 99, {}
    # Jupyter adds an empty cell when the last one is run.
    notebook.cells.append(new_code_cell(""))


def test_an_edited_notebook_is_kept_and_one_that_only_ran_again_is_not(written, confcal):
    assert written("notebook", "a/run.csv") == "run.ipynb"
    edit("run.ipynb", run_again)
    assert written("report", "a/run.csv", "--out", ".") == "run.html"
    mine = edit("run.ipynb", add_a_cell)
    status, out, err = confcal("report", "a/run.csv", "--out", ".")
    assert (status, out) == (0, "a-run.html\n") and "run.ipynb was edited" in err
    status, _, err = confcal("report", "a/run.csv", "--out", ".", "--name", "run")
    assert status == 2 and "run.ipynb: was edited" in err
    assert Path("run.ipynb").read_bytes() == mine


def test_a_report_replaces_only_that_of_its_own_path_or_name(written):
    assert written("report", "a/run.csv") == "reports/run.html"
    assert written("report", "b/run.csv") == "reports/b-run.html"
    Path("b/run.csv").write_text(RUN + "99,0.5,no\n")
    assert written("report", Path("b/run.csv").resolve()) == "reports/b-run.html"
    assert written("report", "c/run.csv", "--name", "run") == "reports/run.html"
    assert len(list(Path("reports").iterdir())) == 6


def test_comparisons_and_maps_of_other_runs_stay(written):
    assert written("compare", "a/run.csv", "c/run.csv") == "reports/run-compare.html"
    assert written("compare", "b/run.csv", "c/run.csv") == "reports/b-run-to-c-run-compare.html"
    assert written("compare", "a/run.csv", "c/run.csv") == "reports/run-compare.html"
    maps = [written("recalibrate", f"{folder}/run.csv") for folder in "aba"]
    assert maps == [f"reports/{x}-recalibration.json" for x in ("run", "b-run", "run")]
    assert cc.Recalibration.load(maps[1]).n == 30


def test_tables_in_memory_are_told_apart_by_their_content(tmp_path):
    frames = [pd.DataFrame({"correct": [True, each]}) for each in (True, False, True)]
    pages = [cc.report(frame, out=tmp_path).name for frame in frames]
    assert pages == ["run.html", "run-2.html", "run.html"]


def test_a_release_spares_a_sites_index_and_an_edited_notebook(written, confcal):
    Path("confcal.toml").write_text('[runs.det]\nrun = "{release}/run.csv"')
    Path("site").mkdir()
    Path("site/index.html").write_text("<h1>Home</h1>")
    assert written("release", "a", "--out", "site") == "site/confcal-index.html"
    assert written("index", "--out", "site") == "site/confcal-index.html"
    mine = edit("site/a/det.ipynb", add_a_cell)
    status, _, err = confcal("release", "a", "--out", "site")
    assert status == 2 and "det.ipynb: was edited" in err
    assert Path("site/a/det.ipynb").read_bytes() == mine
    assert Path("site/index.html").read_text() == "<h1>Home</h1>"


@pytest.mark.parametrize("text", ["<p>A page\r\n</p>", "## Markdown", '{"format": 1, "method": 2}'])
def test_a_stamp_survives_a_checkout_and_no_edit(text, tmp_path):
    file, stamped = tmp_path / "file", ownership.stamped(text, "abc")
    file.write_bytes(stamped.replace("\r", "").replace("\n", "\r\n").encode())
    assert ownership.made_from(file) == "abc"
    for edited in (stamped[:3] + "x" + stamped[3:], stamped + "more"):
        file.write_text(edited)
        assert ownership.made_from(file) is None


def test_a_moved_project_still_knows_its_reports_and_an_edited_summary_is_kept(
    written, monkeypatch
):
    written("report", "a/run.csv")
    for folder in ("a", "reports"):
        shutil.move(folder, Path("c", folder))
    monkeypatch.chdir("c")
    assert written("report", "a/run.csv") == "reports/run.html"
    summary = Path("reports/run.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"approved": True}))
    assert written("report", "a/run.csv") == "reports/a-run.html"
