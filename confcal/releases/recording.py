"""Store a release: add to its record, lose nothing of an earlier one, and leak nothing."""

import os
import re
from contextlib import suppress
from pathlib import Path

from confcal import examples
from confcal.analysis.result import Analysis, file_name
from confcal.analysis.settings import RunSettings
from confcal.core import saved_files
from confcal.core.errors import QUOTED, InputError, NewerFormat
from confcal.releases import records
from confcal.releases.records import RECORD, SUMMARY, Record
from confcal.releases.release import Request
from confcal.releases.summary import markdown
from confcal.releases.verdicts import Plan, created
from confcal.reporting import ownership, saving

# Any of a user's values, unless it is said to be a column's name.
_QUOTED = re.compile(f"(column )?{QUOTED}")


def _earlier(folder: Path) -> Record | None:
    """The release's record so far. One that is damaged is as good as none."""
    try:
        return records.read(folder)
    except NewerFormat:
        raise
    except InputError:
        return None


def guard(request: Request, plans: dict[str, Plan]) -> None:
    """Stop where storing the release would replace what is not an earlier making of it."""
    folder, earlier = request.folder, _earlier(request.folder)
    ownership.refuse_foreign([folder / SUMMARY, records.last_error(folder)], "change --out")
    # In a release's own folder, JSON that is not as we wrote it is damage, which this mends.
    ours = earlier is not None or (folder / SUMMARY).exists()
    if not ours and (folder / RECORD).exists() and not any(folder.glob("*.ipynb")):
        ownership.refuse_foreign([folder / RECORD], "change --out")
    for run, plan in plans.items():
        for job in plan.jobs.values():
            saving.guard(job, (".html", ".ipynb") if ours else saving.SUFFIXES)
        before = earlier["runs"].get(run) if earlier else None
        if before and before["config"] not in (None, plan.entry["config"]):
            checks = {check[:2] for check in request.entries[run].standard.checks}
            dropped = {(x["metric"], x["rule"]) for x in before["checks"] if x["rule"]} - checks
            # The demo's files are wherever confcal is installed, and that may have changed.
            bundled = request.config.parent == examples.FOLDER
            if (dropped or before["source"] != plan.entry["source"]) and not bundled:
                problem = f"[runs.{run}] would replace another config's run of that name"
                raise InputError(f"{problem} in {folder}; rename one", file=request.config)


def commit(request: Request, plans: dict[str, Plan], runs: dict[str, Record]) -> Record:
    """Write the reports and the record together. Gives the release as this attempt found it."""
    guard(request, plans)
    folder, earlier = request.folder, _earlier(request.folder)
    before = earlier["runs"] if earlier else {}
    made, kept, tried, changed = created(earlier), dict(before), dict(before), []
    texts: dict[Path, str] = {}
    for run, entry in runs.items():
        jobs = plans[run].jobs.values()
        if entry["error"]:
            inputs = [each for job in jobs for each in job.inputs]
            tried[run] = entry | {"error": shareable(entry["error"], inputs)}
            if not before.get(run, {}).get("report"):
                kept[run] = tried[run]
            continue
        kept[run] = tried[run] = entry
        texts |= {job.file(suffix): text for job in jobs for suffix, text in job.texts.items()}
        summary = plans[run].jobs["report"].texts[".json"]
        if _changed(before.get(run), folder / f"{run}.json", entry, summary):
            changed.append(run)
    if kept != before or texts:
        texts |= _texts(folder, records.made(made, kept)) | _outdated(request, changed)
    note = records.last_error(folder)
    if tried != kept:
        texts[note] = ownership.stamped(
            markdown(request.name, records.made(made, tried)), "release"
        )
    saved_files.write(texts)
    if tried == kept:
        note.unlink(missing_ok=True)
    carried = [run for run in before if run not in runs]
    return records.made(made, before | runs) | {"carried_over": carried}


def _changed(before: Record | None, stored: Path, entry: Record, summary: str) -> bool:
    """Whether a run is no longer what later verdicts rested on."""
    if before is None or before["digest"] == entry["digest"]:
        return before is None
    with suppress(InputError):
        old, new = Analysis.load(stored), Analysis.parse(summary)
        # A later version may measure more of the same run, and no verdict rested on that.
        known = old.figures().dropna()["metric"].tolist() if old.settings == new.settings else None
        return records.digest(before, old, known) != records.digest(entry, new, known)
    return True


def _texts(folder: Path, record: Record) -> dict[Path, str]:
    texts = {folder / RECORD: records.to_json(record)}
    if not ownership.foreign([folder / SUMMARY]):
        texts[folder / SUMMARY] = ownership.stamped(markdown(folder.name, record), "release")
    return texts


def _outdated(request: Request, changed: list[str]) -> dict[Path, str]:
    """The records of the releases whose verdicts rested on these runs as they were before."""
    texts: dict[Path, str] = {}
    for name, record in records.read_all(request.out)[0].items() if changed else ():
        stale = {
            run: entry | {"out_of_date": True}
            for run, entry in record["runs"].items()
            if run in changed
            and entry["baseline"] == request.name
            and entry["comparison"]
            and not entry["new_baseline"]
        }
        if stale:
            marked = records.made(record["created"], record["runs"] | stale)
            texts |= _texts(request.out / name, marked)
    return texts


def shareable(error: str, inputs: list[RunSettings]) -> str:
    """An error as the index may show it: with no folder, no file within one, and no cell's value.

    >>> shareable("ann/a.csv, row 3, column 'p': 'Ann' is no number", [RunSettings("ann/a.csv")])
    "a.csv, row 3, column 'p': '…' is no number"
    """
    # What a library raises may quote anything, in any way.
    if fault := re.match(r"(the notebook's cell \d+ raised )?\w+(Error|Exception)(?=:)", error):
        return f"{fault[0]}; the command's output says more"
    for path in (Path(path) for each in inputs for _, path in each.paths()):
        # The files in a folder, or behind a pattern, are often named after their items.
        start = re.split(r"[*?]", str(path))[0]
        if place := re.match(rf"{re.escape(start)}.*?(?=, (line|row|column) |: )", error):
            error = file_name(str(path)) + error[place.end() :]
        for folder in {path.parent, path.resolve().parent} - {Path(), Path(os.sep)}:
            error = error.replace(f"{folder}{os.sep}", "")
    return _QUOTED.sub(lambda found: found[0] if found[1] else "'…'", error)
