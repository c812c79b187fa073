"""Every run of a release: its reports, comparisons and checks, and the index of all releases."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from confcal.analysis.settings import check_name
from confcal.core.errors import InputError
from confcal.releases.config import Entry, read
from confcal.reporting import ownership, saving
from confcal.reporting.jobs import Job
from confcal.reporting.pool import KernelPool, kernel_pool


class Request(NamedTuple):
    """One release to make, of the runs in one config."""

    name: str
    entries: dict[str, Entry]
    config: Path
    out: Path
    baseline: str | None = None
    # The user's own notebooks for the reports and the comparisons.
    notebook: Path | None = None
    compare_notebook: Path | None = None

    @property
    def folder(self) -> Path:
        """Where its files go."""
        return self.out / self.name


def index_job(out: Path) -> Job:
    """The page that lists every release. A site's own index.html is left as it is."""
    folder, page = str(out), out / "index.html"
    job = Job("releases.ipynb", lambda place: {"folder": place(folder)}, "Releases", page)
    return replace(job, other_names=("confcal-index",))


def _linked(job: Job, release: str, index: Job) -> Job:
    """A job whose page links back and names its release, which a comparison's heading does."""
    title, heading = f"{job.title}, release {release}", release if len(job.inputs) == 1 else None
    return replace(job, title=title, release=heading, index=f"../{index.page.name}")


def release(
    name: str,
    *,
    baseline: str | None = None,
    new_baseline: bool = False,
    config: str | Path = "confcal.toml",
    out: str | Path = "reports",
    notebook: str | Path | None = None,
    compare_notebook: str | Path | None = None,
    static: bool = False,
) -> dict[str, Any]:
    """Report on every run in `config`, judge its checks, and rebuild the index page.

    A run's baseline is by default the last earlier release in `out` in which it neither failed,
    erred nor had partial evidence, or that was made with `new_baseline`. Returns the release's
    record: the overall `status`, and each run's own with its checks. Notebooks of your own change
    the pages, and never a verdict.
    """
    for each, what in ((name, "the release"), (baseline or name, "--baseline")):
        check_name(each, what)
    if baseline == name:
        raise InputError("a release cannot be its own baseline; name an earlier one")
    entries = {
        run: replace(entry, standard=entry.standard._replace(new_baseline=new_baseline))
        for run, entry in read(Path(config)).items()
    }
    own = [None if each is None else Path(each) for each in (notebook, compare_notebook)]
    request = Request(name, entries, Path(config), Path(out), baseline, *own)
    with kernel_pool(2 * len(entries), static=static) as kernels:
        return release_with(kernels, request)


def release_with(kernels: KernelPool, request: Request) -> dict[str, Any]:
    """`release`, on a pool that is already starting up."""
    # These need pandas, which can load while the kernels start.
    from confcal.releases import checks, history, recording, verdicts

    for run, entry in request.entries.items():
        try:
            checks.validate(entry.standard, entry.settings)
        except InputError as error:
            raise InputError(f"[runs.{run}] {error.for_commands()}", file=request.config) from None
    out = request.out
    with saving.locked(request.folder):
        plans = verdicts.plan(request)
        recording.guard(request, plans)
        index = index_job(out)
        names = (index.page.stem, *index.other_names)
        index = replace(
            index, page=ownership.choose(out, names, [".html"], index.source), held=True
        )
        for plan in plans.values():
            plan.jobs.update({x: _linked(job, request.name, index) for x, job in plan.jobs.items()})
        failed = kernels.run([job for plan in plans.values() for job in plan.jobs.values()])
        runs = {run: verdicts.judged(request, run, plan, failed) for run, plan in plans.items()}
        # Records and the index are written under one lock, so the last writer has seen them all.
        with saving.locked(out):
            record = recording.commit(request, plans, runs)
            for problem in kernels.run([index]).values():
                raise InputError(problem)
            page = saving.save(index)
    unreadable = history.history(out)["problems"].itertuples(index=False)
    return record | {"index": str(page), "unreadable": [f"{x}: {why}" for x, why in unreadable]}
