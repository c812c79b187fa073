"""Open a notebook, and write values into its parameters cell."""

import ast
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from confcal.core.errors import InputError

_TAGS = {"parameters", "injected-parameters"}


def opened(notebook: str | Path) -> NotebookNode:
    """The user's notebook at a path, or a bundled one by name."""
    source = notebook if isinstance(notebook, Path) else files("confcal.notebooks") / notebook
    try:
        node = nbformat.reads(source.read_text(encoding="utf-8"), as_version=4)
    except OSError as error:
        raise InputError(
            f"cannot be read ({error.strerror}); check --notebook", file=source
        ) from None
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError("is not a notebook; `confcal notebook` writes one", file=source) from None
    return nbformat.v4.upgrade(node)


def cell_of(notebook: NotebookNode, runs: Iterable[str], file: Path | None = None) -> NotebookNode:
    """The cell that has the last word on these runs' settings. One is added if there is none."""
    cells = [cell for cell in notebook.cells if _TAGS & set(cell.metadata.get("tags", ()))]
    if not cells:
        source = "\n".join(f"{name} = None" for name in runs)
        notebook.cells.insert(
            0, nbformat.v4.new_code_cell(source, metadata={"tags": ["parameters"]})
        )
        return notebook.cells[0]
    for name in runs:
        if not any(re.search(rf"\b{name}\b", cell.source) for cell in cells):
            problem = f"its parameters cell does not set `{name}`, so it is for another command"
            raise InputError(f"{problem}; `confcal notebook` writes one of each kind", file=file)
    return cells[-1]


def assigned(source: str, values: Mapping[str, Any]) -> str:
    """A cell's code, changed so that these names end up with these values and all else stays.

    >>> print(assigned("top = 3  # Mine\\nsettings = None", {"settings": {"run": "a.csv"}}))
    top = 3  # Mine
    settings = {
        "run": "a.csv",
    }
    """
    for name, value in values.items():
        lines = source.split("\n")
        start, end = _only_use(source, name) or (len(lines), len(lines))
        lines[start:end] = [f"{name} = {_spelled(value)}"]
        source = "\n".join(lines).strip()
    return source


def _only_use(source: str, name: str) -> tuple[int, int] | None:
    """The lines that assign to a name, if they do nothing else and no other line uses it."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return None  # Such as IPython's %magics.
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and statement.targets == uses:
            start, end = statement.lineno - 1, statement.end_lineno or statement.lineno
            within = [x for x in tree.body if x.lineno <= end and (x.end_lineno or 0) > start]
            return (start, end) if within == [statement] else None
    return None


def _spelled(value: Any) -> str:
    """A value as code. A dict has a key on each line, to be easy to edit."""
    if not isinstance(value, dict):
        return PythonTranslator.translate(value)
    lines = (f'    "{key}": {PythonTranslator.translate(each)},\n' for key, each in value.items())
    return f"{{\n{''.join(lines)}}}"
