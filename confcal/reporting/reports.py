"""One notebook, run with one set of parameters, saved as HTML, notebook and JSON."""

import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from confcal.analysis.settings import PATHS, RunSettings
from confcal.core import stored
from confcal.core.errors import InputError
from confcal.reporting import export

if TYPE_CHECKING:
    from confcal.reporting.kernel import Kernel

log = logging.getLogger("confcal")
Place = Callable[[str], str]


@dataclass(frozen=True)
class Job:
    """A notebook to run. Its parameters are made by a function of how to write a path."""

    notebook: str | Path
    parameters: Callable[[Place], dict[str, Any]]
    title: str
    # The HTML file; the notebook and the summary go beside it.
    page: Path
    inputs: tuple[RunSettings, ...] = ()

    def file(self, suffix: str) -> Path:
        """One of the job's three files."""
        return self.page.with_suffix(suffix)

    def from_page(self, path: str) -> str:
        """A path as the saved notebook must write it, to run again from its own folder."""
        try:
            return os.path.relpath(path, self.page.parent)
        except ValueError:
            return path  # On Windows no relative path leads to another drive.


def run_job(settings: RunSettings, out: Path, notebook: str | Path | None = None) -> Job:
    """The report on one run."""
    return Job(
        Path(notebook) if notebook else "run.ipynb",
        lambda place: {"settings": settings.with_paths(place).plain()},
        settings.title,
        out / f"{settings.title}.html",
        (settings,),
    )


def compare_job(old: RunSettings, new: RunSettings, page: Path, names: Any = None) -> Job:
    """The report on the change between two runs."""

    def parameters(place: Place) -> dict[str, Any]:
        old_run, new_run = (each.with_paths(place).plain() for each in (old, new))
        return {"old": old_run, "new": new_run, "names": names}

    return Job("compare.ipynb", parameters, f"{new.title}: what changed", page, (old, new))


def _opened(notebook: str | Path) -> Any:
    import nbformat

    source = notebook if isinstance(notebook, Path) else files("confcal.notebooks") / notebook
    try:
        node = nbformat.reads(source.read_text(encoding="utf-8"), as_version=4)
    except OSError as error:
        raise InputError(
            f"cannot be read ({error.strerror}); check --notebook", file=source
        ) from None
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError("is not a notebook; `confcal notebook` writes one", file=source) from None
    return nbformat.v4.upgrade(node)


def _with_parameters(notebook: Any, job: Job) -> str:
    """The notebook as text, holding parameters that work from its own folder and no others."""
    import nbformat
    from papermill.translators import translate_parameters

    source = translate_parameters("python3", "python", job.parameters(job.from_page))
    for tag in ("injected-parameters", "parameters"):
        if cells := [x for x in notebook.cells if tag in x.metadata.get("tags", ())]:
            cells[0].source = source.strip()
            break
    notebook.metadata.pop("papermill", None)
    return nbformat.writes(notebook)


def _guard(job: Job) -> None:
    """Refuse to write a report's file over one of its own inputs."""
    inputs = [job.notebook] if isinstance(job.notebook, Path) else []
    inputs += [Path(path) for each in job.inputs for _, path in each.paths()]
    for output in map(job.file, (".html", ".ipynb", ".json")):
        if output.exists() and any(x.exists() and x.samefile(output) for x in inputs):
            raise InputError("the report would overwrite it; change --out or --name", file=output)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other confcal commands on this machine from writing there meanwhile."""
    from filelock import FileLock

    digest = hashlib.sha256(os.fsencode(path.resolve()) + os.fsencode(Path.home())).hexdigest()
    with FileLock(Path(tempfile.gettempdir(), f"confcal-{digest[:24]}.lock")):
        yield


def carry_out(job: Job, kernel: "Kernel", *, static: bool) -> Path:
    """Run the job's notebook and write its files, all of them or none."""
    _guard(job)
    exporter = export.prepare(static=static)
    parameters = job.parameters(str)
    done, summary = kernel.execute(_opened(job.notebook), parameters, parameters.get("settings"))
    log.info("Writing %s", job.page.name)
    texts = {job.page: export.html(exporter, done, title=job.title, static=static)}
    if summary:
        texts |= {job.file(".json"): summary, job.file(".ipynb"): _with_parameters(done, job)}
    with locked(job.page):
        stored.write(texts)
    return job.page


def alone(job: Job, *, static: bool) -> Path:
    """Carry out one job on a kernel of its own."""
    from confcal.reporting import kernel

    with kernel.started() as running:
        return carry_out(job, running, static=static)


@contextmanager
def _as_file(run: Any, options: dict[str, Any]) -> Iterator[RunSettings]:
    """Settings that a kernel can read: a table in memory, or standard input, goes to a file."""
    with tempfile.TemporaryDirectory(prefix="confcal-") as folder:
        for role in PATHS:
            table = run if role == "run" else options.get(role)
            if hasattr(table, "__arrow_c_stream__"):
                from confcal.core.columns import as_frame

                path = Path(folder, f"{role}.parquet")
                frame = as_frame(table).rename(columns=str)
                mixed = [
                    x
                    for x in frame
                    if frame[x].dtype == object and frame[x].map(type).nunique() > 1
                ]
                frame.astype(dict.fromkeys(mixed, "str")).to_parquet(path, index=False)
                run, options = (path, options) if role == "run" else (run, options | {role: path})
        settings = RunSettings.of(run, options)
        if settings.run == "-":
            path = Path(folder, "stdin")
            with path.open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            form = settings.format or "csv"
            settings = replace(settings, run=str(path), format=form, name=settings.title)
        try:
            yield settings
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None


def report(
    run: Any,
    *,
    out: str | Path = "reports",
    notebook: str | Path | None = None,
    static: bool = False,
    **options: Any,
) -> Path:
    """Write NAME.html, the executed NAME.ipynb and NAME.json into `out`; return the first.

    `run` is a path, a table or `RunSettings`, and the other keywords are run settings.
    """
    with _as_file(run, options) as settings:
        return alone(run_job(settings, Path(out), notebook), static=static)


def editable(settings: RunSettings, out: Path) -> Path:
    """Write the report's notebook, unexecuted and with these settings, for a person to edit."""
    job = run_job(settings, out)
    path = job.file(".ipynb")
    if settings.run == "-":
        raise InputError("a notebook cannot read standard input again; save the run as a file")
    if path.exists():
        raise InputError(
            "exists already, and may hold your edits; change --out or --name", file=path
        )
    stored.write({path: _with_parameters(_opened(job.notebook), job)})
    return path
