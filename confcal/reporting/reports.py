"""One notebook, run with one set of parameters, saved as HTML, notebook and JSON.

Jupyter's libraries are imported only once a kernel is starting, so that the two load together.
"""

import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from confcal.analysis.settings import RunOptions, RunSettings
from confcal.core import saved_files
from confcal.core.errors import InputError
from confcal.reporting import export, kernel, ownership, pictures, saving
from confcal.reporting.jobs import Job, run_job
from confcal.reporting.kernel_process import SETTINGS, overridden

if TYPE_CHECKING:
    import pandas as pd
    from nbformat import NotebookNode

    from confcal.analysis.loading import AnyRun

log = logging.getLogger("confcal")


def report(
    run: "AnyRun",
    *,
    out: str | Path = "reports",
    notebook: str | Path | None = None,
    static: bool = False,
    **options: Unpack[RunOptions],
) -> Path:
    """Write NAME.html, the executed NAME.ipynb and NAME.json into `out`; return the first.

    `run` and the options are as for `load`. A `notebook` of your own keeps its settings, but for
    those that are given here.
    """
    from confcal.analysis import loading

    settings, tables, loaded = loading.given(run, options)
    if loaded is not None and loaded.in_memory:
        raise InputError("a report reads its run afresh; give it the table, not the loaded run")
    given = {*settings.plain(), *options}
    if isinstance(run, Mapping) and list(run) != list(tables.get("run", ())):
        given.update(run)
    own = None if notebook is None else Path(notebook)
    return report_on(settings, tables, Path(out), own, given, static=static)


def report_on(
    settings: RunSettings,
    tables: "Mapping[str, pd.DataFrame]",
    out: Path,
    notebook: Path | None,
    given: Collection[str],
    *,
    static: bool,
) -> Path:
    """`report`. A kernel reads files, so tables in memory and standard input are put in some."""
    if settings.normalize in tables:
        raise InputError("a report imports its --normalize function; define that in a module")
    with tempfile.TemporaryDirectory(prefix="confcal-") as folder:
        files = {name: _as_file(table, Path(folder, name)) for name, table in tables.items()}
        if settings.run == "-":
            files["-"] = str(Path(folder, "run" if settings.format else "run.csv"))
            with Path(files["-"]).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        content = None
        if settings.run in files:
            with Path(files[settings.run]).open("rb") as stream:
                content = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        settings = settings.with_paths(lambda path: files.get(path, path))
        job = run_job(settings, out, notebook=notebook, given=given, content=content)
        try:
            return alone(job, static=static)
        except InputError as error:
            raise InputError(error.for_commands().replace(folder + os.sep, "")) from None


def _as_file(table: "pd.DataFrame", stem: Path) -> str:
    frame, path = table.rename(columns=str), f"{stem}.parquet"
    mixed = [
        x for x, cells in frame.items() if cells.dtype == object and cells.map(type).nunique() > 1
    ]
    frame.astype(dict.fromkeys(mixed, "str")).to_parquet(path, index=False)
    return path


def alone(job: Job, *, static: bool) -> Path:
    """Carry out one job on a kernel of its own."""
    with kernel.started() as running:
        return carry_out(job, running, static=static)


def carry_out(job: Job, running: kernel.Kernel, *, static: bool) -> Path:
    """Run the job's notebook and write its files, all of them or none. Gives the page's path."""
    # A user's notebook may yet give the report another name.
    if not job.held and not job.own:
        saving.guard(job)
    exporter = export.prepare(static=static)
    if not job.own:
        done, summary = _run_bundled(job, running)
    elif job.given is None:
        summary = _run_bundled(job, running)[1]
        done = _run_own(job, job.own, running)[0]
    else:
        done, summary, used = _run_own(job, job.own, running)
        job = job.of(*used)
        summary = summary or _run_bundled(job, running)[1]
    log.info("Writing %s", job.page.name)
    folder = job.own.parent if job.own else Path()
    pictures.keep_what_is_drawn(done, folder, static=static)
    page = export.html(
        exporter,
        done,
        title=job.title,
        folder=folder,
        static=static,
        release=job.release,
        index=job.index,
    )
    job.texts[".html"] = ownership.stamped(page, job.source)
    if summary:
        job.texts.update({".ipynb": _to_keep(done, job), ".json": summary})
    return job.page if job.held else saving.save(job)


def _run_bundled(job: Job, running: kernel.Kernel) -> tuple["NotebookNode", str]:
    from confcal.reporting import parameters

    notebook = parameters.opened(job.notebook)
    cell = parameters.cell_of(notebook, ())
    cell.source = parameters.assigned(cell.source, job.values(str))
    return running.execute(notebook)


def _run_own(
    job: Job, path: Path, running: kernel.Kernel
) -> tuple["NotebookNode", str, list[RunSettings]]:
    """Run the user's notebook in its folder. Gives it, its summary and the settings that it used.

    Its parameters cell may hold any code, so the options are put on top in the kernel.
    """
    from confcal.reporting import parameters

    notebook, place = parameters.opened(path), os.path.abspath
    runs = job.runs(place)
    cell = parameters.cell_of(notebook, runs, path)
    written = cell.source
    for name, settings in runs.items():
        kept, given = "None", settings.plain()
        if job.given is not None:
            kept, given = name, {x: y for x, y in asdict(settings).items() if x in job.given}
        cell.source += f"\n{name} = {kernel.call(overridden, f'{kept}, {given!r}')}"
    cell.source += "\n" + parameters.assigned("", job.parameters(place))
    done, summary = running.execute(notebook, path.parent)
    parameters.cell_of(done, ()).source = written
    used = [RunSettings.of(json.loads(text), {}) for text in kernel.taken(done, SETTINGS)]
    return done, summary, [x.with_paths(lambda each: str(path.parent / each)) for x in used]


def _to_keep(notebook: "NotebookNode", job: Job) -> str:
    """The notebook as text, holding the job's parameters as they read from its own folder."""
    import nbformat

    from confcal.reporting import parameters

    cell = parameters.cell_of(notebook, ())
    cell.source = parameters.assigned(cell.source, job.values(job.from_page))
    ownership.stamp_notebook(notebook, job.source)
    return nbformat.writes(notebook)


def editable(job: Job) -> Path:
    """Write the job's notebook, unexecuted and with its settings, for a person to edit."""
    from confcal.reporting import parameters

    path = job.file(".ipynb")
    if any(each.run == "-" for each in job.inputs):
        raise InputError("a notebook cannot read standard input again; save the run as a file")
    if path.exists():
        raise InputError(
            "exists already, and may hold your edits; change --out or --name", file=path
        )
    saved_files.write({path: _to_keep(parameters.opened(job.notebook), job)})
    return path
