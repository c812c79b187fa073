"""Every release's figures and check results, rebuilt from the summaries that were stored."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from confcal.analysis.summary import FIGURE_COLUMNS, Analysis
from confcal.core import stored
from confcal.core.errors import InputError
from confcal.core.wording import natural

FORMAT = 1
RECORD = "release.json"
_VERSION = re.compile(r"v?(\d+(?:[._-]\d+)*)(?:[._-]?((?:a|b|rc|dev|pre|alpha|beta)[.\d]*))?")
_FIGURES = ["release", "run", *FIGURE_COLUMNS, "label", "unit", "leading"]
_RUNS = [
    "release",
    "baseline",
    "release_status",
    "run",
    "status",
    "error",
    "findings",
    "report",
    "comparison",
]
_CHECKS = ["release", "run", "check", "found", "status"]


def in_order(created: dict[str, str]) -> list[str]:
    """Release names, oldest first: by version where all are versions or dates, else as made."""
    versions = {name: _VERSION.fullmatch(name) for name in created}
    if not all(versions.values()):
        return sorted(created, key=lambda name: (created[name], natural(name)))

    def rank(name: str) -> Any:
        number, candidate = versions[name].groups()  # type: ignore[union-attr]
        return [*map(int, re.findall(r"\d+", number))], candidate is None, natural(candidate or "")

    return sorted(created, key=rank)


def records(folder: Path) -> tuple[dict[str, dict[str, Any]], list[InputError]]:
    """Each release's record, oldest first, and what could not be read."""
    found, problems = {}, []
    for path in folder.glob(f"*/{RECORD}"):
        try:
            found[path.parent.name] = stored.read(
                path, "release record", FORMAT, ("created", "status", "runs")
            )
        except InputError as error:
            problems.append(error)
    order = in_order({name: record["created"] for name, record in found.items()})
    return {name: found[name] for name in order}, problems


def history(folder: str | Path = "reports") -> dict[str, pd.DataFrame]:
    """The tables `figures`, `runs` and `checks` over a reports folder, and any `problems` in it."""
    folder = Path(folder)
    releases, problems = records(folder)
    figures, runs, checks = [], [], []
    for release, record in releases.items():
        for run, entry in record["runs"].items():
            keys = {"release": release, "run": run}
            pages = {
                "report": f"{release}/{run}.html",
                "comparison": f"{release}/{run}-compare.html",
            }
            links = {k: x if entry[k] and (folder / x).exists() else None for k, x in pages.items()}
            runs.append(keys | {"release_status": record["status"]} | entry | links)
            checks += [keys | check for check in entry["checks"]]
            if not entry["report"]:
                continue
            try:
                result = Analysis.load(folder / release / f"{run}.json")
            except InputError as error:
                problems.append(error)
                continue
            metrics = result.glossary
            leading = {next(iter(metrics)), "auroc", "gate_precision", "gate_correct_kept"}
            leading |= {check["metric"] for check in entry["checks"]}
            for row in result.figures().to_dict("records"):
                label, unit, *_ = metrics[row["metric"]]
                shown = {"label": label, "unit": unit, "leading": row["metric"] in leading}
                figures.append(keys | row | shown)
    unread = [(Path(str(x.file)).relative_to(folder).as_posix(), x.problem) for x in problems]
    return {
        "figures": pd.DataFrame(figures, columns=_FIGURES),
        "runs": pd.DataFrame(runs, columns=_RUNS),
        "checks": pd.DataFrame(checks, columns=_CHECKS),
        "problems": pd.DataFrame(unread, columns=["file", "problem"]),
    }
