"""What is stored of each release, and which earlier one a run is judged against."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from confcal.analysis.result import Analysis
from confcal.core import saved_files
from confcal.core.errors import InputError
from confcal.releases.checks import EXIT, worst
from confcal.releases.order import in_order

FORMAT = 1
RECORD, SUMMARY = "release.json", "summary.md"
Record = dict[str, Any]
# One run's part of a record, with what each key holds when there is nothing to say.
BLANK_ENTRY: Record = {
    "status": "unchecked",
    "error": None,
    "report": False,
    "comparison": False,
    "checks": [],
    "findings": [],
    # What a reader of the checks alone should know of the comparison.
    "cautions": [],
    "baseline": None,
    # The later releases that could not be its baseline, and why.
    "passed_over": {},
    "partial": False,
    "partial_because": None,
    "new_baseline": False,
    "out_of_date": False,
    # Digests of the config's and the run's paths, and of what later releases rest on.
    "config": None,
    "source": None,
    "digest": None,
}


def read(folder: Path) -> Record:
    """The record in a release's folder."""
    path, kind = folder / RECORD, "release record"
    record = saved_files.read(path, kind, FORMAT, ("created", "status", "runs"))
    with saved_files.whole(path, kind):
        runs = {run: _entry(entry, folder, run) for run, entry in record["runs"].items()}
        return made(record["created"].strip(), runs)


def _entry(entry: Record, folder: Path, run: str) -> Record:
    """An entry with every key, from one that may have been written by 0.1.0."""
    checks = [
        {name: check[name] for name in ("metric", "rule", "check", "found")}
        | {"reason": ""}
        | check
        for check in entry["checks"]
    ]
    findings = [{name: each[name] for name in ("headline", "detail")} for each in entry["findings"]]
    if not all(each["status"] in EXIT for each in (entry, *checks)):
        raise ValueError
    whole = BLANK_ENTRY | entry | {"checks": checks, "findings": findings}
    if "partial" not in entry:
        whole["status"] = "error" if entry["error"] else worst(x["status"] for x in checks)
        with suppress(InputError):
            change = Analysis.load(folder / f"{run}-compare.json")
            whole["partial"] = bool(change["findings"]["verdict"].eq("serious").any())
    return whole


def made(created: str, runs: Mapping[str, Record]) -> Record:
    """A release's record. A pass that is out of date shows nothing any more."""
    statuses = [each["status"] for each in runs.values()]
    statuses += ["inconclusive" for each in runs.values() if each["out_of_date"]]
    return {"format": FORMAT, "created": created, "status": worst(statuses), "runs": dict(runs)}


def last_error(folder: Path) -> Path:
    """Where a later attempt that erred is told of, so that the release's folder stays whole."""
    return folder.with_name(f"{folder.name}.error.md")


def to_json(record: Record) -> str:
    """A record as it is stored."""
    return json.dumps(record, indent=1, allow_nan=False) + "\n"


def read_all(out: Path) -> tuple[dict[str, Record], list[InputError]]:
    """Each release's record, oldest first, and what could not be read."""
    found, problems = {}, []
    # A folder with our Markdown and a run's summary has lost its record.
    reported = {
        path.parent
        for path in out.glob(f"*/{SUMMARY}")
        if any(map(saved_files.is_summary, path.parent.iterdir()))
    }
    for folder in sorted(reported | {path.parent for path in out.glob(f"*/{RECORD}")}):
        try:
            found[folder.name] = read(folder)
        except InputError as error:
            problems.append(error)
    order = in_order({name: record["created"] for name, record in found.items()})
    return {name: found[name] for name in order}, problems


def unfit(entry: Record) -> str | None:
    """Why later releases may not be judged against this run, if there is a reason."""
    if entry["status"] == "error":
        return "erred"
    if entry["new_baseline"]:
        return None
    if entry["status"] == "fail":
        return "failed"
    return "had partial evidence" if entry["partial"] else None


def digest(entry: Record, summary: Analysis, only: list[str] | None = None) -> str:
    """What a later verdict rests on: the inputs and figures, and being fit for a baseline."""
    figures = summary.figures().round(9)
    if only is not None:
        figures = figures[figures["metric"].isin(only)].reset_index(drop=True)
    rested_on = [unfit(entry), summary.about["inputs"], figures.to_json()]
    return hashlib.sha256(json.dumps(rested_on).encode()).hexdigest()[:16]
