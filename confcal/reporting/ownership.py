"""Which files confcal may replace: its own, unedited, and made from the same input.

A file says so itself, in a stamp that holds a digest of its input's path and one of its own text.
Nothing here imports pandas, so that a kernel can start first.
"""

import ast
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from confcal.analysis.settings import PATHS, RunSettings
from confcal.core.errors import InputError

log = logging.getLogger("confcal")
# Our own file, which does not say what it was made from.
UNSTATED = ""
_STAMP = re.compile(r'confcal:(\w+):(\w+)(?: -->|"\})\s*')
# 0.1.0 stamped nothing. These tell its pages, Markdown and maps, and the cells of its notebooks.
_FIRST_TEXTS = re.compile(
    r"<!doctype html>.{,700} · confcal</title>.*</html>"
    r'|## confcal: release .*|\{"format": 1, "method.*',
    re.DOTALL,
)
_FIRST_NOTEBOOKS = ("2b2929dbf9ee855a", "26fa244fd37e1b3f")


def digest(*texts: str) -> str:
    """A short digest, the same whichever line endings a checkout gave the texts."""
    joined = re.sub(r"\r\n?", "\n", "\0".join(texts))
    return hashlib.sha256(joined.encode(errors="backslashreplace")).hexdigest()[:16]


def relative(path: str | Path, folder: Path) -> str:
    """A path as it is written from a folder, which stays the same when a project is moved."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return str(path)  # On Windows no relative path leads to another drive.


def source_of(paths: Iterable[str | Path], folder: Path) -> str:
    """What tells these inputs from others, and names none of their folders."""
    return digest(*(relative(os.path.realpath(path), folder.resolve()) for path in paths))


def stamped(text: str, source: str) -> str:
    """A page, Markdown or a JSON object with its stamp at the end."""
    text = text.rstrip()
    start, end = (
        (f'{text[:-1]}, "stamp": "', '"}') if text[0] == "{" else (f"{text}\n\n<!-- ", " -->")
    )
    return f"{start}confcal:{source}:{digest(start)}{end}\n"


def _cells(notebook: Any, without: Sequence[str] = ()) -> str:
    """A digest of what a person would edit. Running a notebook changes none of it."""
    cells = [x for x in notebook["cells"] if not set(without) & set(x["metadata"].get("tags", ()))]
    return digest(*filter(None, ("".join(cell["source"]).strip() for cell in cells)))


def stamp_notebook(notebook: Any, source: str) -> None:
    """Put the stamp in a notebook's metadata."""
    notebook["metadata"]["confcal"] = {"source": source, "cells": _cells(notebook)}


def made_from(file: Path, settings: RunSettings | None = None) -> str | None:
    """The source of a file that is our own and unedited, and None for any other file.

    A notebook from 0.1.0 is unedited if it has its summary's settings, or else these `settings`.
    """
    # A file that is not as we write them, in whatever way, is somebody else's.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, SyntaxError):
        text = file.read_text(encoding="utf-8")
        if file.suffix == ".ipynb":
            return _notebook_source(json.loads(text), file, settings)
        start = text.rfind("confcal:")
        if stamp := _STAMP.fullmatch(text, max(start, 0)):
            return stamp[1] if stamp[2] == digest(text[:start]) else None
        if text.startswith('{"format":1,"settings":'):
            unedited = json.dumps(json.loads(text), separators=(",", ":")) == text.strip()
            return UNSTATED if unedited else None
        if not _STAMP.search(text) and _FIRST_TEXTS.fullmatch(text.strip()):
            return UNSTATED
    return None


def _notebook_source(notebook: Any, file: Path, settings: RunSettings | None) -> str | None:
    if stamp := notebook["metadata"].get("confcal"):
        return stamp["source"] if stamp["cells"] == _cells(notebook) else None
    tags = ("parameters", "injected-parameters")
    if _cells(notebook, tags) not in _FIRST_NOTEBOOKS:
        return None
    *_, cell = (x for x in notebook["cells"] if set(tags) & set(x["metadata"].get("tags", ())))
    lines: list[Any] = ast.parse("".join(cell["source"])).body
    values = [ast.literal_eval(line.value) for line in lines]
    runs = [RunSettings.of(value, {}) for value in values if isinstance(value, dict)]
    summary = file.with_suffix(".json")
    if summary.exists():
        settings = RunSettings.of(json.loads(summary.read_bytes())["settings"], {})
    if settings is None or _options(settings) != _options(runs[-1]):
        return None
    return source_of([file.parent / each.run for each in runs], file.parent)


def _options(settings: RunSettings) -> dict[str, Any]:
    return {name: value for name, value in settings.plain().items() if name not in PATHS}


def foreign(files: Iterable[Path], settings: RunSettings | None = None) -> Path | None:
    """The first of these files that is there, and is edited or not ours."""
    return next((x for x in files if x.exists() and made_from(x, settings) is None), None)


def refuse_foreign(files: Iterable[Path], remedy: str, settings: RunSettings | None = None) -> None:
    """Stop rather than replace a file that is edited or not ours."""
    if file := foreign(files, settings):
        raise InputError(
            f"was edited, or confcal did not write it; move it, or {remedy}", file=file
        )


def choose(
    folder: Path,
    names: Sequence[str],
    suffixes: Sequence[str],
    source: str,
    settings: RunSettings | None = None,
) -> Path:
    """Where to write: over our own files from this source, or else under the first free name.

    After `names` come the first one's numbered forms. The path has the first of the suffixes.
    """
    numbered = [f"{names[0]}-{n}" for n in range(2, 3 + len(list(folder.glob("*"))))]
    free = []
    for name in dict.fromkeys([*names, *numbered]):
        files = [folder / (name + suffix) for suffix in suffixes]
        sources = {made_from(file, settings) for file in files if file.exists()}
        # A lone file from 0.1.0 cannot say whose it is; it had the first name, whatever its input.
        lone = sources == {UNSTATED} and len(files) == 1 and name == names[0]
        if lone or sources - {UNSTATED} == {source}:
            return files[0]
        if not sources:
            free.append(files[0])
    if kept := foreign((folder / (names[0] + suffix) for suffix in suffixes), settings):
        log.warning("%s was edited, or confcal did not write it, so it is left as it is", kept)
    return free[0]
