import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import confcal as cc
from confcal.reporting import kernel

RUN = "id,confidence,correct\na,0.9,yes\nb,0.4,no\nc,0.7,yes\n"


def own_notebook(*sources):
    cells = [new_code_cell("settings = None", metadata={"tags": ["parameters"]})]
    nbformat.write(new_notebook(cells=[*cells, *map(new_code_cell, sources)]), "own.ipynb")
    Path("run.csv").write_text(RUN)
    return "own.ipynb"


def test_the_giantsteps_report_has_the_published_figures(confcal, reference_data):
    folder = reference_data / "key-giantsteps-tunelock"
    options = ["--task", "key", "--truth", "truth_key", "--prediction", "pred_key", "--by", "genre"]
    assert confcal("report", folder / "joined.csv", *options) == (0, "reports/joined.html\n", "")
    assert sorted(x.suffix for x in Path("reports").iterdir()) == [".html", ".ipynb", ".json"]
    summary = Path("reports/joined.json").read_text()
    assert summary == confcal("score", folder / "joined.csv", *options, "--json")[1]
    tables = json.loads(summary)["tables"]
    expected = json.loads((folder / "expected.json").read_text())
    assert tables["outcomes"][0] == {"outcome": "correct", "n": 367}
    assert tables["metrics"][2]["value"] == pytest.approx(expected["published"]["mirex_mean"])
    assert tables["discrimination"][0]["auroc"] == pytest.approx(expected["confidence"]["auroc"])
    cells = [x for x in nbformat.read("reports/joined.ipynb", 4).cells if x.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)


def test_the_working_folder_and_registered_kernels_cannot_take_over(confcal, monkeypatch):
    Path("kernels/python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    Path("kernels/python3/kernel.json").write_text(json.dumps(spec))
    Path("altair.py").write_text("raise SystemExit")
    monkeypatch.setenv("JUPYTER_PATH", str(Path.cwd()))
    Path("{a} ünï.csv").write_text(RUN)
    assert confcal("report", "{a} ünï.csv", "--out", "{b}")[:2] == (0, "{b}/{a} ünï.html\n")


def test_an_edited_notebook_makes_the_report_and_the_saved_one_runs_again(confcal, monkeypatch):
    Path("run.csv").write_text(RUN)
    assert confcal("notebook", "run.csv", "--threshold", "0.5")[:2] == (0, "run.ipynb\n")
    assert confcal("notebook", "run.csv")[0] == 2
    notebook = nbformat.read("run.ipynb", 4)
    notebook.cells.append(new_code_cell("f'Mine: {result.settings.threshold}'"))
    own = "import altair as alt\nalt.Chart(result['outcomes'], title='My bars').mark_bar()"
    notebook.cells.append(new_code_cell(own))
    nbformat.write(notebook, "run.ipynb")
    assert confcal("report", "run.csv", "--notebook", "run.ipynb", "--threshold", "0.6")[0] == 0
    page = Path("reports/run.html").read_text()
    assert "Mine: 0.6" in page and ">My bars<" in page
    monkeypatch.chdir("reports")
    with kernel.started() as running:
        _, summary = running.execute(nbformat.read("run.ipynb", 4))
    assert summary == Path("run.json").read_text()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import sys; sys.exit(0)", "exited before its last cell"),
        ("import os; os._exit(1)", "kernel died"),
    ],
)
def test_a_failed_notebook_leaves_the_earlier_report(confcal, source, message):
    Path("reports").mkdir()
    Path("reports/run.html").write_text("earlier")
    status, out, err = confcal("report", "run.csv", "--notebook", own_notebook(source))
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert {x.name: x.read_text() for x in Path("reports").iterdir()} == {"run.html": "earlier"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_report_leaves_no_kernel_and_no_file(tmp_path, monkeypatch, how):
    monkeypatch.chdir(tmp_path)
    wait = "import os, time\nopen('p', 'w').write(str(os.getpid()))\n"
    wait += "os.rename('p', 'pid'); time.sleep(300)"
    command = [
        sys.executable,
        "-m",
        "confcal",
        "report",
        "run.csv",
        "--notebook",
        own_notebook(wait),
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not Path("pid").exists() and process.poll() is None:
        time.sleep(0.1)
    process.send_signal(how)
    assert process.communicate(timeout=60)[1] == "confcal: interrupted\n"
    assert process.returncode == 130 and not Path("reports").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_a_report_never_overwrites_its_own_input(confcal):
    Path("run.json").write_text(text := '[{"confidence": 0.5, "correct": true}]')
    status, _, err = confcal("report", "run.json", "--out", ".")
    assert status == 2 and "overwrite" in err and Path("run.json").read_text() == text


def test_a_frame_in_memory_gets_a_report(tmp_path):
    frame = pd.DataFrame({"p": [0.9, 0.2], "ok": [True, "no"]})
    page = cc.report(frame, confidence="p", correct="ok", out=tmp_path, name="frame")
    tables = json.loads(page.with_suffix(".json").read_text())["tables"]
    assert tables["discrimination"][0]["auroc"] == 1


def test_standard_input_gets_a_report_and_progress_shows_on_a_terminal(tmp_path):
    terminal, its_end = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "confcal", "report", "-"],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=its_end,
    )
    process.stdin.write(RUN.encode())
    process.stdin.close()
    os.set_blocking(terminal, False)
    shown = b""
    while process.poll() is None:
        time.sleep(0.1)
        with suppress(BlockingIOError):
            shown += os.read(terminal, 65536)
    assert process.stdout.read() == b"reports/run.html\n"
    assert b"Running the notebook" in shown
