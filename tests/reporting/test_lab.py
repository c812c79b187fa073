import os
import socket
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import nbformat
import pytest

from confcal.reporting import kernel

MORE = [
    "import confcal as cc\nrun = cc.example('classification')\n"
    "cc.charts.confusion(cc.classification.confusion(cc.classification.score(run)))",
    "import altair as alt\nlabel = '</script><img src=x>'\n"
    "alt.Chart(run.assign(set=label)).mark_bar().encode(x='count()', y='set')",
]


@pytest.mark.parametrize("name", ["run", "compare", "releases"])
def test_each_notebook_runs_with_no_parameters(name):
    notebook = nbformat.reads((files("confcal.notebooks") / f"{name}.ipynb").read_text(), 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    with kernel.started() as running:
        done, _ = running.execute(notebook)
    kinds = [
        x for cell in done.cells for out in cell.get("outputs", ()) for x in out.get("data", ())
    ]
    assert sum("vegalite" in kind for kind in kinds) >= 2


def test_our_charts_and_a_users_draw_in_a_dark_jupyterlab_with_no_network(browser, tmp_path):
    notebook = nbformat.reads((files("confcal.notebooks") / "tour.ipynb").read_text(), 4)
    notebook.cells += map(nbformat.v4.new_code_cell, MORE)
    charts = sum(
        cell.source.count("cc.charts.") for cell in notebook.cells if cell.cell_type == "code"
    )
    charts += 1  # The user's own.
    nbformat.write(notebook, tmp_path / "tour.ipynb")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
        ),
        *(
            "--IdentityProvider.token=test",
            "--LabApp.news_url=",
            "--LabApp.extension_manager=readonly",
        ),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(homes, str(tmp_path / ".home")),
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        # Lab draws only the cells in view.
        page = browser.new_page(viewport={"width": 1200, "height": 14000})
        page.set_default_timeout(180_000)
        outside = []

        def local_only(route):
            if route.request.url.startswith(f"http://127.0.0.1:{port}/"):
                return route.continue_()
            outside.append(route.request.url)
            return route.abort()

        page.route("**/*", local_only)
        page.goto(f"http://127.0.0.1:{port}/lab/tree/tour.ipynb?token=test")
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
        page.wait_for_function(f"{session}?.session?.kernel?.status === 'idle'")
        dark = "'apputils:change-theme', {theme: 'JupyterLab Dark'}"
        page.evaluate(f"window.jupyterapp.commands.execute({dark}).then(() => 0)")
        page.wait_for_selector("body[data-jp-theme-light=false]", state="attached")
        page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
        page.wait_for_function(
            f"document.querySelectorAll('.vega-embed .marks').length >= {charts}"
        )
        if picture := os.environ.get("CONFCAL_LAB_PICTURE"):
            page.screenshot(path=picture)
        assert charts >= 6 and page.locator("table.dataframe").count() >= 4
        assert page.locator("[data-mime-type='application/vnd.jupyter.error']").count() == 0
        assert outside == []
        inks = page.locator(".vega-embed text").evaluate_all(
            "x => x.map(y => y.getAttribute('fill'))"
        )
        assert set(inks) == {"#fff", "#e6e9ee"}
        assert "</script><img" in page.locator(".vega-embed").last.text_content()
    finally:
        server.terminate()
        server.wait(60)


def test_stock_nbconvert_shows_a_chart_as_a_picture(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, MORE)))
    nbformat.write(notebook, tmp_path / "two.ipynb")
    # The interpreter's own folder goes first, so that nbconvert finds its kernel.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [
        sys.executable,
        "-m",
        "nbconvert",
        "--execute",
        "--no-input",
        "--to=html",
        "two.ipynb",
    ]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    page = (tmp_path / "two.html").read_text()
    assert page.count('src="data:image/svg+xml') == 2 and "<img src=x" not in page
