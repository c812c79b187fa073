"""Write a job's files, over nothing that anyone would miss."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from confcal.analysis.settings import RunSettings
from confcal.core import saved_files
from confcal.core.errors import InputError
from confcal.reporting import ownership
from confcal.reporting.jobs import Job, with_folder

SUFFIXES = (".html", ".ipynb", ".json")


def guard(job: Job, suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse to write over one of the job's inputs or, where its name is fixed, another's file."""
    inputs = [job.own] if job.own else []
    inputs += [Path(path) for each in job.inputs for _, path in each.paths()]
    for output in map(job.file, SUFFIXES):
        if output.exists() and any(x.exists() and x.samefile(output) for x in inputs):
            raise InputError("the report would overwrite it; change --out or --name", file=output)
    if not job.other_names:
        remedy = "change --out" + " or --name" * (not job.held)
        ownership.refuse_foreign(map(job.file, suffixes), remedy, *job.inputs[-1:])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other confcal commands on this machine from writing there meanwhile."""
    from filelock import FileLock

    digest = hashlib.sha256(os.fsencode(path.resolve()) + os.fsencode(Path.home())).hexdigest()
    with FileLock(Path(tempfile.gettempdir(), f"confcal-{digest[:24]}.lock")):
        yield


def save(job: Job) -> Path:
    """Write the files of a job that has run, under a name that loses nothing. Gives the page."""
    folder, page, texts = job.page.parent, job.page, job.texts
    with locked(folder / "files"):
        # A file may have been edited while the notebook ran.
        guard(job)
        if job.other_names:
            names = (page.stem, *job.other_names)
            page = ownership.choose(folder, names, list(texts), job.source, *job.inputs[-1:])
        saved_files.write({page.with_suffix(suffix): text for suffix, text in texts.items()})
    return page


def _names(settings: RunSettings, kind: str) -> list[str]:
    return [f"{name}-{kind}" for name in (settings.title, with_folder(settings))]


def save_gate(text: str | None, settings: RunSettings, out: Path) -> Path | None:
    """Write a run's gate. With none, an earlier one may be in use, so it stays, and is told of."""
    if text is not None:
        return save_map(text, settings, out, "gate")
    for name in dict.fromkeys(_names(settings, "gate")):
        if (path := out / f"{name}.json").exists():
            ownership.log.warning(
                "%s is from an earlier fit, and holds no promise of this one", path
            )
    return None


def save_map(text: str, settings: RunSettings, out: Path, kind: str = "recalibration") -> Path:
    """Write a run's map or gate, over none but an earlier one of the same run or name."""
    names = _names(settings, kind)
    source, path = ownership.source_of([settings.run], out), out / f"{names[0]}.json"
    with locked(out / "files"):
        if settings.name:
            ownership.refuse_foreign([path], "change --out or --name")
        else:
            path = ownership.choose(out, names, [".json"], source)
        saved_files.write({path: ownership.stamped(text, source)})
    return path
