"""What the races of whole processes share."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

# JupyterLab, which the tests need, slows the start of every kernel and export.
PYTHON = Path(os.environ.get("CONFCAL_PYTHON", sys.executable)).absolute()
CONFCAL = (PYTHON, "-m", "confcal")


def call(folder: Path, program: str | Path, *arguments: Any) -> str:
    """What a command prints."""
    # The program's own folder goes first, so that the stock tools find its kernel.
    path = f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "DO_NOT_TRACK": "1"}
    options: dict[str, Any] = {"capture_output": True, "text": True, "check": True}
    return subprocess.run([program, *arguments], cwd=folder, env=env, **options).stdout


def headline(summary: str) -> float:
    """The first metric of a JSON summary."""
    return json.loads(summary)["tables"]["metrics"][0]["value"]
