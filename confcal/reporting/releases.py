"""Every run of a release: its reports, comparisons and checks, and the index of all releases."""

import glob
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from confcal.analysis import project
from confcal.analysis.settings import RunSettings, check_name
from confcal.core import stored
from confcal.core.errors import InputError, quoted
from confcal.reporting import reports
from confcal.reporting.crew import Crew, crew
from confcal.reporting.outcome import markdown
from confcal.reporting.reports import Job


def index_job(out: Path) -> Job:
    """The page that lists every release."""
    folder = str(out)
    return Job(
        "releases.ipynb", lambda place: {"folder": place(folder)}, "Releases", out / "index.html"
    )


def _old(entry: project.Entry, baseline: str, out: Path) -> RunSettings | None:
    """The baseline's run where its files are still there, or else its stored summary."""
    settings = entry.of(baseline)
    paths = [path for _, path in settings.paths()]
    if all(Path(path).exists() or glob.glob(path, recursive=True) for path in paths):  # noqa: PTH207
        return settings
    summary = out / baseline / f"{settings.title}.json"
    return RunSettings(str(summary), name=settings.name) if summary.exists() else None


def _last_with(run: str, releases: dict[str, dict[str, Any]]) -> str | None:
    """The last of these releases that has a report on the run."""
    return next((x for x in reversed(releases) if releases[x].get(run, {}).get("report")), None)


def release(
    name: str,
    *,
    baseline: str | None = None,
    config: str | Path = "confcal.toml",
    out: str | Path = "reports",
    static: bool = False,
) -> dict[str, Any]:
    """Report on every run in `config`, judge its checks, and rebuild the index page.

    A run's baseline is by default the last earlier release in `out` that reported on it. Returns
    `out/NAME/release.json`: the overall `status`, and each run's own with its checks.
    """
    for each, what in ((name, "the release"), (baseline or name, "--baseline")):
        check_name(each, what)
    if baseline == name:
        raise InputError("a release cannot be its own baseline; name an earlier one")
    entries, out = project.read(Path(config)), Path(out)
    with crew(2 * len(entries), static=static) as team:
        return release_with(team, name, baseline, entries, Path(config), out)


def release_with(
    team: Crew,
    name: str,
    baseline: str | None,
    entries: dict[str, project.Entry],
    config: Path,
    out: Path,
) -> dict[str, Any]:
    """`release`, on a crew that is already starting up."""
    from confcal.analysis import checks, history

    for run, entry in entries.items():
        try:
            checks.validate(entry)
        except InputError as error:
            raise InputError(f"[runs.{run}] {error}", file=config) from None
    folder = out / name
    with reports.locked(folder):
        stored_records = history.records(out)[0]
        made = {each: record["created"] for each, record in stored_records.items()}
        made.setdefault(name, datetime.now(UTC).isoformat())
        order = history.in_order(made)
        earlier = {each: stored_records[each]["runs"] for each in order[: order.index(name)]}
        against = {run: baseline or _last_with(run, earlier) for run in entries}
        olds = {run: _old(entries[run], each, out) for run, each in against.items() if each}
        if baseline and not any(olds.values()):
            raise InputError(f"the baseline {quoted(baseline)} has no runs and no stored summaries")
        jobs = {(run, "report"): reports.run_job(x.of(name), folder) for run, x in entries.items()}
        for run, old in olds.items():
            if old:
                page, new = folder / f"{run}-compare.html", entries[run].of(name)
                jobs[run, "comparison"] = reports.compare_job(old, new, page, [against[run], name])
        failed = team.run(list(jobs.values()))
        runs = {run: _judged(run, entry, jobs, failed, config) for run, entry in entries.items()}
        before = stored_records.get(name, {}).get("runs", {})
        for run, judged in runs.items():
            judged["baseline"] = against[run]
            # A failed attempt leaves the earlier report, so the history keeps it too.
            judged["report"] |= before.get(run, {}).get("report", False)
        record = {
            "format": history.FORMAT,
            "created": made[name],
            "status": checks.worst(each["status"] for each in runs.values()),
            "runs": runs,
        }
        texts = {"summary.md": markdown(name, record)}
        # A release with no report at all, as after a mistyped name, has no place in the history.
        if any(entry["report"] for entry in runs.values()):
            texts[history.RECORD] = json.dumps(record, indent=1)
        stored.write({folder / file: text + "\n" for file, text in texts.items()})
    # The index is read and written under one lock, so the last to write has seen every release.
    with reports.locked(out):
        for problem in team.run([index_job(out)]).values():
            raise InputError(problem)
    unreadable = history.history(out)["problems"].itertuples(index=False)
    return record | {"unreadable": [f"{file}: {why}" for file, why in unreadable]}


def _judged(
    run: str,
    entry: project.Entry,
    jobs: dict[tuple[str, str], Job],
    failed: dict[Path, str],
    config: Path,
) -> dict[str, Any]:
    """One run's part of the release's record."""
    from confcal.analysis import checks
    from confcal.analysis.summary import Analysis

    own = {kind: job for (name, kind), job in jobs.items() if name == run}
    made = {kind: job for kind, job in own.items() if job.page not in failed}
    results = {kind: Analysis.load(job.file(".json")) for kind, job in made.items()}
    error = next((failed[job.page] for job in own.values() if job.page in failed), None)
    judged = []
    if "report" in results:
        judged = [
            checks.judge(x, results["report"], results.get("comparison")) for x in entry.checks
        ]
    # The record is published with the reports, so it names no folder above the project's.
    roots = (f"{root}{os.sep}" for root in (config.resolve().parent, Path.cwd(), Path.home()))
    for root in (root for root in roots if error and len(root) > 2):
        error = str(error).replace(root, "")
    gate = ["gate"] if entry.settings.threshold is not None else []
    topics = {"report": ["answers"], "comparison": ["caveat", *gate, "answers", "pairing"]}
    return {
        "status": "error" if error else checks.worst(each["status"] for each in judged),
        "error": error,
        "report": "report" in made,
        "comparison": "comparison" in made,
        "checks": judged,
        "findings": [
            {"headline": row.headline, "detail": row.text.removeprefix(row.headline).strip()}
            for kind in ("report", "comparison")
            for row in (results[kind]["findings"].itertuples() if kind in results else ())
            if row.topic in topics[kind]
        ],
    }
