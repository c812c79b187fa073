"""One notebook, run with one set of parameters, saved as HTML, notebook and JSON."""

import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from confcal.analysis.settings import PATHS, RunSettings
from confcal.core import saved_files
from confcal.core.errors import InputError
from confcal.reporting import export, ownership

if TYPE_CHECKING:
    from confcal.reporting.kernel import Kernel

log = logging.getLogger("confcal")
Place = Callable[[str], str]


SUFFIXES = (".html", ".ipynb", ".json")


@dataclass(frozen=True)
class Job:
    """A notebook to run. Its parameters are made by a function of how to write a path."""

    notebook: str | Path
    parameters: Callable[[Place], dict[str, Any]]
    title: str
    # The HTML file, by its first choice of name; the notebook and the summary go beside it.
    page: Path
    inputs: tuple[RunSettings, ...] = ()
    # The names to try where that one is taken. With none, the name is fixed.
    other_names: tuple[str, ...] = ()
    # A digest of an input that has no path of its own.
    content: str | None = None
    # Whether the caller will write the files itself, together with others.
    held: bool = False
    # Once it has run: the text of each file, by suffix.
    texts: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def source(self) -> str:
        """What tells this job's input from others."""
        paths = [each.run for each in self.inputs]
        return self.content or ownership.source_of(paths, self.page.parent)

    def file(self, suffix: str) -> Path:
        """One of the job's three files."""
        return self.page.with_suffix(suffix)

    def from_page(self, path: str) -> str:
        """A path as the saved notebook must write it, to run again from its own folder."""
        return ownership.relative(path, self.page.parent)


def with_folder(settings: RunSettings) -> str:
    """A run's name after that of the folder that it is in, which often tells two runs apart."""
    folder = Path(settings.run).resolve().parent.name
    return f"{folder[:40]}-{settings.title}"


def run_job(settings: RunSettings, out: Path, notebook: str | Path | None = None) -> Job:
    """The report on one run."""
    return Job(
        Path(notebook) if notebook else "run.ipynb",
        lambda place: {"settings": settings.with_paths(place).plain()},
        settings.title,
        out / f"{settings.title}.html",
        (settings,),
        () if settings.name else (with_folder(settings),),
    )


def compare_job(
    old: RunSettings, new: RunSettings, out: Path, stored: Path | None = None, **more: Any
) -> Job:
    """The report on the change between two runs; the keywords are `analyse_change`'s."""

    def parameters(place: Place) -> dict[str, Any]:
        old_run, new_run = (each.with_paths(place).plain() for each in (old, new))
        return {"old": old_run, "new": new_run, "stored": stored and place(str(stored)), **more}

    name = with_folder if old.title == new.title else lambda each: each.title
    page = out / f"{new.name or new.title + '-compare'}.html"
    others = () if new.name else (f"{name(old)[:90]}-to-{name(new)[:90]}-compare",)
    return Job("compare.ipynb", parameters, f"{new.title}: what changed", page, (old, new), others)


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
    ownership.stamp_notebook(notebook, job.source)
    return nbformat.writes(notebook)


def guard(job: Job, suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse to write over one of the job's inputs or, where its name is fixed, another's file."""
    inputs = [job.notebook] if isinstance(job.notebook, Path) else []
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


def carry_out(job: Job, kernel: "Kernel", *, static: bool) -> Path:
    """Run the job's notebook and write its files, all of them or none. Gives the page's path."""
    if not job.held:
        guard(job)
    exporter = export.prepare(static=static)
    parameters = job.parameters(str)
    done, summary = kernel.execute(_opened(job.notebook), parameters, parameters.get("settings"))
    log.info("Writing %s", job.page.name)
    export.keep_what_is_drawn(done)
    page = export.html(exporter, done, title=job.title, static=static)
    job.texts[".html"] = ownership.stamped(page, job.source)
    if summary:
        job.texts.update({".ipynb": _with_parameters(done, job), ".json": summary})
    return job.page if job.held else save(job)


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


def alone(job: Job, *, static: bool) -> Path:
    """Carry out one job on a kernel of its own."""
    from confcal.reporting import kernel

    with kernel.started() as running:
        return carry_out(job, running, static=static)


@contextmanager
def _as_file(run: Any, options: dict[str, Any]) -> Iterator[tuple[RunSettings, str | None]]:
    """Settings that a kernel can read: a table in memory, or standard input, goes to a file.

    Such a run has no path to be known by, so a digest of its content comes with them.
    """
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
            path = Path(folder, "run")
            with path.open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            settings = replace(settings, run=str(path), format=settings.format or "csv")
        content = None
        if Path(settings.run).parent == Path(folder):
            with Path(settings.run).open("rb") as stream:
                content = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        try:
            yield settings, content
        except InputError as error:
            raise InputError(error.for_commands().replace(folder + os.sep, "")) from None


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
    with _as_file(run, options) as (settings, content):
        job = replace(run_job(settings, Path(out), notebook), content=content)
        if content and job.other_names:
            # A temporary folder's name would tell the reader nothing.
            job = replace(job, other_names=(job.title,))
        return alone(job, static=static)


def save_map(text: str, settings: RunSettings, out: Path) -> Path:
    """Write a run's recalibration map, over none but an earlier map of the same run or name."""
    names = [f"{name}-recalibration" for name in (settings.title, with_folder(settings))]
    source, path = ownership.source_of([settings.run], out), out / f"{names[0]}.json"
    with locked(out / "files"):
        if settings.name:
            ownership.refuse_foreign([path], "change --out or --name")
        else:
            path = ownership.choose(out, names, [".json"], source)
        saved_files.write({path: ownership.stamped(text, source)})
    return path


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
    saved_files.write({path: _with_parameters(_opened(job.notebook), job)})
    return path
