"""One run of a release: what it is compared with, and its entry in the release's record."""

import glob
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from confcal import tasks
from confcal.analysis.result import Analysis
from confcal.analysis.result import records as json_rows
from confcal.core.columns import rows_of
from confcal.core.errors import InputError, quoted
from confcal.releases import checks, records
from confcal.releases.order import in_order
from confcal.releases.records import Record
from confcal.releases.release import Request
from confcal.reporting import ownership
from confcal.reporting.jobs import Job, compare_job, run_job


class Plan(NamedTuple):
    """A run's `report` and perhaps its `comparison`, and what is known of it before they run."""

    jobs: dict[str, Job]
    entry: Record


def now() -> str:
    """The time, as a record holds it."""
    return datetime.now(UTC).isoformat()


def created(record: Record | None) -> str:
    """When a release was first made. An attempt that gave no report holds no place."""
    reported = record and any(entry["report"] for entry in record["runs"].values())
    return record["created"] if record and reported else now()


def plan(request: Request) -> dict[str, Plan]:
    """Each run's jobs, whose files are held back until all are done."""
    releases, problems = records.read_all(request.out)
    made = {name: record["created"] for name, record in releases.items()}
    for folder in (Path(str(problem.file)).parent for problem in problems):
        made[folder.name] = datetime.fromtimestamp(folder.stat().st_mtime, UTC).isoformat()
    order = in_order(made | {request.name: created(releases.get(request.name))})
    earlier = {name: releases.get(name) for name in reversed(order[: order.index(request.name)])}
    plans = {run: _plan(request, run, earlier) for run in request.entries}
    if request.baseline and not any(each.entry["baseline"] for each in plans.values()):
        problem = f"the baseline {quoted(request.baseline)} has no runs and no stored summaries"
        raise InputError(problem)
    return plans


def _plan(request: Request, run: str, earlier: dict[str, Record | None]) -> Plan:
    settings, standard = request.entries[run].of(request.name), request.entries[run].standard
    jobs = {"report": run_job(settings, request.folder, notebook=request.notebook)}
    entry: Record = records.BLANK_ENTRY | {"passed_over": {}, "new_baseline": standard.new_baseline}
    entry["config"] = ownership.source_of([request.config], request.out)
    entry["source"] = jobs["report"].source
    candidates: dict[str, str | None] = {
        name: records.unfit(record["runs"][run]) if record else "has no record that can be read"
        for name, record in earlier.items()
        if record is None or run in record["runs"]
    }
    if request.baseline:
        candidates = {request.baseline: None}
    for name, why_not in candidates.items():
        if not why_not and (job := _comparison(request, run, name)):
            jobs["comparison"], entry["baseline"] = job, name
            break
        entry["passed_over"][name] = why_not or "has nothing left to compare with"
    return Plan({kind: replace(job, held=True) for kind, job in jobs.items()}, entry)


def _comparison(request: Request, run: str, baseline: str) -> Job | None:
    """The comparison with that release, if its summary or files of its own are left."""
    entry = request.entries[run]
    old, new = entry.of(baseline), entry.of(request.name)
    summary = request.out / baseline / f"{run}.json"
    try:
        alike = Analysis.load(summary).about["task"] == tasks.load(new.task).name
        stored = summary if alike else None
    except InputError:
        stored = None
    paths = [path for _, path in old.paths()]
    left = all(Path(path).exists() or glob.glob(path, recursive=True) for path in paths)  # noqa: PTH207
    if stored is None and (old.run == new.run or not left):
        return None
    names, standard = [baseline, request.name], entry.standard.plain()
    job = compare_job(
        old,
        new,
        request.folder,
        stored,
        names=names,
        standard=standard,
        notebook=request.compare_notebook,
    )
    return replace(job, page=request.folder / f"{run}-compare.html")


def judged(request: Request, run: str, plan: Plan, failed: dict[Path, str]) -> Record:
    """The run's entry, once its jobs have ended."""
    if error := next((failed[x.page] for x in plan.jobs.values() if x.page in failed), None):
        return plan.entry | {"status": "error", "error": error}
    results = {kind: Analysis.parse(job.texts[".json"]) for kind, job in plan.jobs.items()}
    standard, result = request.entries[run].standard, results["report"]
    change = results.get("comparison")
    rows = json_rows(checks.check(result, standard.plain()) if change is None else change["checks"])
    gate = ["gate"] if result.settings.threshold is not None or result.settings.gate else []
    topics = {
        "report": ["sample", "answers", "coverage", *(gate if change is None else [])],
        "comparison": ["caveat", *gate, "estimate", "answers", "pairing"],
    }
    reasons = " ".join(row["reason"] for row in rows)
    compared = [] if change is None else rows_of(change["findings"])
    cautions = [row.headline for row in compared if row.topic in ("caveat", "pairing")]
    if all(row["status"] != "fail" for row in rows):
        # No check may be watching what got worse.
        cautions += [x.headline for x in compared if x.topic == "answers" and x.verdict == "worse"]
    entry = plan.entry | {
        "status": checks.worst(row["status"] for row in rows if row["status"] != "unchecked"),
        "report": True,
        "comparison": change is not None,
        "checks": rows,
        "cautions": [each for each in cautions if each not in reasons],
        "partial": any(row["partial"] for row in rows) or checks.lacks_items(standard, change),
        "findings": [
            {"headline": row.headline, "detail": row.text.removeprefix(row.headline).strip()}
            for kind, each in results.items()
            for row in rows_of(each["findings"])
            if row.topic in topics[kind]
        ],
    }
    if entry["partial"]:
        entry["partial_because"] = _why_partial(result, change, reasons)
    return entry | {"digest": records.digest(entry, result)}


def _why_partial(result: Analysis, change: Analysis | None, reasons: str) -> str:
    """The cause to mend first. Only `gaps` can be allowed for with max_missing."""
    if result.unlabelled:
        return "labels"
    if any(x.topic == "sample" and x.headline in reasons for x in (change or result).findings):
        return "sample"
    unlike = {} if change is None else change.about.get("unlike", {})
    return "settings" if any(unlike[x] == 1 and x in reasons for x in unlike) else "gaps"
