"""A notebook that the user has edited, made into a report."""

import base64
import json
from pathlib import Path

import altair as alt
import nbformat
import pytest
import vl_convert
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import confcal as cc
from confcal.reporting import jobs, kernel, pool
from tests.reporting.test_pages import HOSTILE, opened

RUN = "id,site,confidence,correct\n" + "".join(
    f"secret{n},{'north' if n % 2 else 'south'},0.{n},{n % 3 > 0}\n" for n in range(10, 40)
)


@pytest.fixture(autouse=True)
def runs(confcal):
    Path("mine").mkdir()
    for name in ("run.csv", "new.csv"):
        Path(name).write_text(RUN)


def parameters(path):
    cells = nbformat.read(path, 4).cells
    (cell,) = (x for x in cells if "parameters" in " ".join(x.metadata.get("tags", ())))
    return cell.source


def edit(path, *, replace=("", ""), cells=()):
    notebook, old = nbformat.read(path, 4), parameters(path)
    (cell,) = (x for x in notebook.cells if x.source == old)
    cell.source = old.replace(*replace)
    notebook.cells += [new_code_cell(x) if isinstance(x, str) else x for x in cells]
    nbformat.write(notebook, path)


def written(path, first, *sources):
    cells = [new_code_cell(first, metadata={"tags": ["parameters"]}), *map(new_code_cell, sources)]
    nbformat.write(new_notebook(cells=cells), path)
    return Path(path)


def settings(path):
    return json.loads(Path(path).read_text())["settings"]


def test_only_the_options_given_override_the_notebooks_settings(confcal, monkeypatch):
    Path("mine/truth.csv").write_text(RUN.replace("confidence", "unused"))
    confcal("notebook", "run.csv", "--out", "mine", "--bands", "4", "--steps", "5")
    more = '"mistakes": 0, "name": "mine", "reference": "truth.csv", "steps"'
    edit("mine/run.ipynb", replace=('"steps"', more))
    Path("run.csv").write_text(RUN.replace("correct", "other").replace("site", "place"))
    given = ("--notebook", "mine/run.ipynb", "--bands=10", "--threshold", "0.2")
    assert confcal("report", "run.csv", *given) == (0, "reports/mine.html\n", "")
    used = {"name": "mine", "steps": 5, "mistakes": 0, "threshold": 0.2}
    assert settings("reports/mine.json") == used | {"run": "run.csv", "reference": ["truth.csv"]}
    assert not any("secret" in file.read_text() for file in Path("reports").iterdir())
    paths = {"run": "../run.csv", "reference": ["../mine/truth.csv"]}
    exec(parameters("reports/mine.ipynb"), saved := {})
    assert saved["settings"] == used | paths
    monkeypatch.chdir("reports")
    with kernel.started() as running:
        assert running.execute(nbformat.read("mine.ipynb", 4))[1] == Path("mine.json").read_text()


def test_a_notebook_with_no_page_gets_the_summary_of_its_computed_settings():
    first = "top = 2 + 1  # Mine\nsettings = dict(bands=top, seed=7)\nsettings['steps'] = top"
    notebook = written("mine/own.ipynb", first, "result = 'not an analysis'")
    table = {"confidence": [0.9, 0.2], "correct": [True, False]}
    page = cc.report(table, notebook=notebook, seed=0)
    assert settings(page.with_suffix(".json")) == {"run": "run.parquet", "bands": 3, "steps": 3}
    saved = parameters(page.with_suffix(".ipynb"))
    exec(saved, names := {})
    assert saved.startswith(first) and "seed" not in names["settings"]


def test_a_notebook_may_name_a_task_that_lies_beside_it(confcal):
    Path("mine/north.py").write_text(
        "import confcal as cc\n"
        "def score(table):\n    return table.assign(correct=table['site'] == 'north')\n"
        "SHARE = cc.Metric('North', 'percent', 'higher', '', average='share')\n"
        "TASK = cc.Task('north', score, {'accuracy': SHARE})"
    )
    own = written("mine/own.ipynb", "settings = {'task': 'north:TASK'}")
    assert confcal("report", "run.csv", "--notebook", own)[::2] == (0, "")
    assert cc.Analysis.load("reports/run.json")["metrics"].value.tolist() == [0.5]
    assert '"../mine/north:TASK"' in parameters("reports/run.ipynb")


def test_a_comparison_has_a_notebook_to_edit_too(confcal):
    assert confcal("notebook", "run.csv", "new.csv", "--bands", "3")[1] == "new-compare.ipynb\n"
    edit("new-compare.ipynb", replace=("names = None", "names = ['May', 'June']"), cells=["6 * 7"])
    given = ("--notebook", "new-compare.ipynb", "--threshold", "0.2")
    assert confcal("compare", "run.csv", "new.csv", *given)[:2] == (0, "reports/new-compare.html\n")
    page = Path("reports/new-compare.html").read_text()
    assert "May → June" in page and "<pre>42</pre>" in page
    assert settings("reports/new-compare.json") == {"run": "new.csv", "bands": 3, "threshold": 0.2}
    status, _, err = confcal("report", "run.csv", *given)
    assert status == 2 and "does not set `settings`" in err


def test_no_edit_changes_the_summary_of_a_job_whose_settings_are_fixed():
    sources = ["import confcal as cc", "cc.Page(cc.analyse(settings, threshold=0.3)).summary()"]
    own = written("mine/own.ipynb", "settings = {'bands': 3}", *sources, "sorted(settings)")
    job = jobs.run_job(cc.RunSettings("run.csv", steps=4), Path("out"), notebook=own)
    with pool.kernel_pool(1, static=False) as kernels:
        assert kernels.run([job]) == {}
    assert settings("out/run.json") == {"run": "run.csv", "steps": 4}
    assert "[&#39;run&#39;, &#39;steps&#39;]" in Path("out/run.html").read_text()


def test_one_notebook_leaves_nothing_for_the_next():
    todo = []
    for name in ("a", "b"):
        Path(name).mkdir()
        Path(name, "helper.py").write_text(f"NAME = 'helper of {name}'")
        sources = ["assert 'helper' not in dir()", "import helper, os; os.chdir('..'); helper.NAME"]
        own = written(f"{name}/own.ipynb", "settings = None", *sources)
        todo.append(jobs.run_job(cc.RunSettings("run.csv", name=name), Path(), notebook=own))
    with pool.kernel_pool(1, static=False) as kernels:
        assert kernels.run(todo) == {}
    assert all(f"helper of {name}" in Path(f"{name}.html").read_text() for name in "ab")
    with kernel.started() as running:
        running.execute(new_notebook(cells=[new_code_cell("import os; os.chdir('a')")]))
        running.execute(new_notebook(cells=[new_code_cell("assert 'os' not in dir()")]))
        running.execute(new_notebook(cells=[new_code_cell("open('run.csv')")]))


@pytest.fixture
def illustrated(confcal):
    """The page of a notebook with every kind of picture. Playwright's loop must not run yet."""
    square = alt.Chart(alt.InlineData(values=[{}])).mark_square(size=900).to_dict()
    png, jpeg = vl_convert.vegalite_to_png(square), vl_convert.vegalite_to_jpeg(square)
    Path("mine/a plot.png").write_bytes(png)
    Path("mine/photo.jpg").write_bytes(jpeg)
    Path("mine/beside.csv").write_text(RUN)
    Path("mine/helper.py").write_text(f"TITLE = {HOSTILE.split(' **')[0]!r}")
    Path("mine/altair.py").write_text("raise SystemExit")
    notes = new_markdown_cell(
        "![pasted](attachment:my%20image.png) ![linked](a%20plot.png) <img src='photo.jpg' width=9>"
        " ![remote](http://localhost/x.png) ![gone](attachment:gone.png)\n\n|a|b|\n|-|-|\n|1|2|",
        attachments={"my image.png": {"image/png": base64.b64encode(png).decode()}},
    )
    own = written(
        "mine/own.ipynb",
        "settings = None",
        "import altair as alt, confcal as cc, helper\nalt.renderers.enable('html')\n"
        "bars = alt.Chart('beside.csv').mark_bar().encode(x='count()', y='correct:N')",
        "bars.facet('site:N', title=helper.TITLE)",
        "bars.properties(width='container')",
        "heat = bars.mark_rect().encode(x='site:N', color='mean(confidence):Q')\nbars | heat",
        "heat.encode(color=alt.Color('count()').scale(scheme='reds'))",
        "cc.charts.roc(cc.roc(cc.load(settings).tally)) & bars.mark_text().encode(text='count()')",
        "from IPython.display import Image\nImage('photo.jpg')",
    )
    edit(own, cells=[notes])
    status, out, err = confcal("report", "run.csv", "--notebook", own, "--mistakes", "0")
    assert status == 0 and "gone.png" in err
    return Path(out.strip()).resolve()


def test_a_users_charts_and_pictures_show_on_a_dark_page_with_no_request(illustrated, browser):
    assert not any("secret" in file.read_text() for file in illustrated.parent.iterdir())
    with opened(browser, illustrated, color_scheme="dark") as page:
        charts = page.locator(".chart").all()
        assert [x.locator(".role-mark path").count() > 1 for x in charts] == [True] * 5
        assert "</script><img" in charts[0].text_content() and "north" in charts[0].text_content()
        assert charts[1].locator(".role-mark").bounding_box()["width"] > 400
        inks = page.locator(".chart text").evaluate_all("x => x.map(y => getComputedStyle(y).fill)")
        assert set(inks) == {"rgb(163, 171, 184)"}
        ids = page.locator("linearGradient").evaluate_all("x => x.map(y => y.id)")
        assert len(set(ids)) == 2
        loaded = page.locator("img").evaluate_all("x => x.map(y => y.naturalWidth > 0)")
        assert loaded == [True] * 4 and page.locator("a[href^=http]").count() == 1
        rule = page.locator("td").first.evaluate("x => getComputedStyle(x).borderBottomWidth")
        assert rule == "1px"
