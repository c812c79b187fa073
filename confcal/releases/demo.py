"""The bundled examples: a report for each task, and the story of two releases."""

import filecmp
import shutil
import tempfile
from pathlib import Path

from confcal import examples
from confcal.analysis.settings import RunSettings
from confcal.core.errors import InputError
from confcal.releases import config, release, summary
from confcal.reporting import pool
from confcal.reporting.jobs import run_job

CONFIG = examples.FOLDER / "confcal.toml"
RELEASES = ("1.0", "1.1")


def copy(folder: Path) -> list[Path]:
    """Put the example runs and their confcal.toml in a folder, overwriting nothing."""
    copies = {source: folder / source.name for source in [*examples.files().values(), CONFIG]}
    for source, target in copies.items():
        if target.exists() and not filecmp.cmp(source, target, shallow=False):
            raise InputError("exists already; copy the examples to another folder", file=target)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(source, target) for source, target in copies.items()]
    except OSError as error:
        problem = f"cannot be a folder for the examples ({error.strerror}); name another"
        raise InputError(problem, file=folder) from None


def run(out: Path, *, static: bool) -> list[str]:
    """Write every report, and give the lines that tell of them, ending with the index page.

    They go in a folder of their own, so that they never mix with a project's real releases.
    """
    out, entries = out / "demo", config.read(CONFIG)
    others = [task for task in examples.SETTINGS if task not in entries]
    jobs = [run_job(RunSettings.of(examples.settings(task), {}), out) for task in others]
    with pool.kernel_pool(len(jobs), static=static) as kernels:
        for problem in kernels.run(jobs).values():
            raise InputError(problem)
        lines = ["A report for each task:", *(f"  {job.page}" for job in jobs)]
        for name in RELEASES:
            record = release.release_with(kernels, release.Request(name, entries, CONFIG, out))
            for entry in record["runs"].values():
                if entry["error"]:
                    raise InputError(entry["error"])
            lines += ["", *summary.lines(name, record)]
    return [*lines, "", "Open this page first:", record["index"]]


def sample_releases() -> Path:
    """A temporary reports folder that holds the two bundled releases."""
    out = Path(tempfile.mkdtemp(prefix="confcal-releases-"))
    for name in RELEASES:
        release.release(name, config=CONFIG, out=out)
    return out
