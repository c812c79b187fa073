"""The package as an editor and a type checker see it."""

import ast
import re
from importlib import import_module
from pathlib import Path

from mypy import api

import confcal as cc

PACKAGE = Path(cc.__file__).parent
USES = """
import confcal as cc
run = cc.load("run.csv", task="key", by=["genre"], threshold=0.5)
cc.charts.bands(cc.bands(run.tally, groups=5))
cc.key.metrics(cc.key.score({"truth": ["C"], "prediction": ["C"]}), by="genre")
cc.analyse(run)["findings"].head()
"""
MISUSES = [
    "cc.bands(1)",
    "cc.bands(run.tally, grups=5)",
    "cc.bands(run.tally, groups='x')",
    "cc.bends",
    "cc.charts.bends",
    "cc.key.score(run.calls, thruth='x')",
    "cc.analyse('run.csv', treshold=0.5)",
    "cc.report('run.csv', threshold='high')",
    "cc.compare('a.csv', 'b.csv', clutser='pack')",
    "cc.outcomes(run.calls).haed()",
]


def test_the_stub_names_what_the_package_loads():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text())
    imports = [line for line in stub.body if isinstance(line, ast.ImportFrom)]
    homes = {each.asname: (line.module, each.name) for line in imports for each in line.names}
    assert sorted(homes) == sorted(cc.__all__) == sorted(ast.literal_eval(stub.body[-1].value))
    for name, (module, own) in homes.items():
        assert getattr(cc, name) is getattr(import_module(module), own)


def test_a_type_checker_passes_right_uses_and_catches_each_misuse(tmp_path, monkeypatch):
    monkeypatch.chdir(PACKAGE.parent)
    (tmp_path / "uses.py").write_text(USES + "\n".join(MISUSES))
    options = ["--follow-imports=silent", "--config-file=", "--ignore-missing-imports"]
    out = api.run([str(tmp_path / "uses.py"), *options, f"--cache-dir={tmp_path}"])[0]
    first = USES.count("\n") + 1
    flagged = {int(line) for line in re.findall(r"uses\.py:(\d+): error", out)}
    assert flagged == set(range(first, first + len(MISUSES))), out
