"""Print pip constraints that hold each requirement at the lowest version that confcal declares."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["lab"] + extras["dask"]:
    floor = re.match(r"(?P<name>[\w.-]+)(\[.*\])?>=(?P<version>[\w.]+)", requirement)
    if not floor:
        sys.exit(f"pyproject.toml: write {requirement} as NAME>=VERSION, so that it can be tested")
    print(f"{floor['name']}=={floor['version']}")
