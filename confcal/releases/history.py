"""Every release's figures and check results, rebuilt from the summaries that were stored."""

from pathlib import Path

import pandas as pd

from confcal.analysis.result import FIGURE_COLUMNS, Analysis
from confcal.core.errors import InputError
from confcal.core.text import Finding
from confcal.releases import records

_FIGURES = ["release", "run", *FIGURE_COLUMNS, "label", "unit", "leading"]
_RUNS = [
    *("release", "baseline", "release_status", "run", "status", "error", "findings"),
    *("report", "comparison", "passed_over", "partial", "new_baseline", "out_of_date"),
    *("cautions", "later_error", "partial_because", "created", "warnings"),
]
_CHECKS = ["release", "run", "check", "found", "status", "reason"]


def _warns(finding: Finding, known: list[str]) -> bool:
    """Whether a reader of the checks alone would be misled without this finding."""
    weak = finding.topic == "slices" and finding.verdict == "fails"
    return (weak or finding.topic in ("sample", "cluster")) and finding.headline not in known


def history(folder: str | Path = "reports") -> dict[str, pd.DataFrame]:
    """The tables `figures`, `runs` and `checks` over a reports folder, and any `problems` in it."""
    folder = Path(folder)
    releases, problems = records.read_all(folder)
    figures, runs, checks = [], [], []
    for release, record in releases.items():
        about = {"release_status": record["status"], "created": record["created"]}
        about["later_error"] = records.last_error(folder / release).exists()
        for run, entry in record["runs"].items():
            keys = {"release": release, "run": run}
            pages = {
                "report": f"{release}/{run}.html",
                "comparison": f"{release}/{run}-compare.html",
            }
            links = {k: x if entry[k] and (folder / x).exists() else None for k, x in pages.items()}
            warnings = list(entry["cautions"])
            runs.append(keys | about | entry | links | {"warnings": warnings})
            checks += [keys | check for check in entry["checks"]]
            if not entry["report"]:
                continue
            try:
                result = Analysis.load(folder / release / f"{run}.json")
            except InputError as error:
                problems.append(error)
                continue
            warnings += [x.headline for x in result.findings if _warns(x, warnings)]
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
