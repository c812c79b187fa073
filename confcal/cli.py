"""The command line. Heavy imports wait inside the commands, so that help is instant."""

import codecs
import gc
import io
import logging
import os
import re
import signal
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from unicodedata import normalize

from cyclopts import App, CycloptsError, Parameter

from confcal import __version__, tasks
from confcal.analysis.settings import RunSettings
from confcal.core.errors import InputError, flag

app = App(
    name="confcal",
    help="Does a detector's confidence predict being right, and what would a gate cost and buy?",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
)
Settings = Annotated[RunSettings, Parameter(name="*")]
Out = Annotated[Path, Parameter(help="The folder to write into.")]
Static = Annotated[bool, Parameter(help="Make script-free pages that mail previews can show.")]
Json = Annotated[bool, Parameter(help="Print every table as JSON.")]
Notebook = Annotated[
    Path | None,
    Parameter(help="A notebook of your own to run. Only the options given override its settings."),
]
# The names of the options on the command line, even those that are given their default.
Given = Annotated[Collection[str], Parameter(parse=False)]
REPORTS = Path("reports")
_ASCII = str.maketrans({"−": "-", "–": "-", "→": "->", "·": "-", "…": "...", "×": "x"})
# Text's direction is marked for a reader that an ASCII terminal does not have.
_ASCII |= str.maketrans({"\u2068": "", "\u2069": ""})


@contextmanager
def _progress(*, overall: bool = False) -> Iterator[None]:
    """Show the library's progress on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    log = logging.getLogger("confcal")
    with Console(stderr=True).status("Starting") as status:

        class Line(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                if hasattr(record, "overall") or not overall:
                    status.update(Text(record.getMessage()))

        log.setLevel(logging.INFO)
        log.addHandler(handler := Line())
        try:
            yield
        finally:
            log.removeHandler(handler)


def _show(result: Any, as_json: bool) -> None:
    if as_json:
        sys.stdout.write(result.to_json())
    else:
        from confcal.reporting.terminal import show

        show(result)


def _refuse(settings: RunSettings, command: str, *options: str) -> None:
    for name in (name for name in options if getattr(settings, name)):
        raise InputError(f"{flag(name)} does not apply to confcal {command}; leave it out")


@app.command(sort_key=0)
def demo(*, out: Out = REPORTS, static: Static = False, copy: Path | None = None) -> None:
    """Report on the bundled examples, and on two releases of one detector.

    Parameters
    ----------
    copy
        Only copy the example runs into this folder.
    """
    from confcal.releases import demo

    if copy is not None:
        print(*demo.copy(copy), sep="\n")
        return
    with _progress(overall=True):
        lines = demo.run(out, static=static)
    print(*lines, sep="\n")


@app.command(sort_key=1)
def score(settings: Settings, *, json: Json = False) -> None:
    """Print a run's findings and tables."""
    with _progress():
        from confcal.analysis.analyse import analyse

        result = analyse(settings)
    _show(result, json)


@app.command(sort_key=2)
def report(
    settings: Settings,
    *,
    out: Out = REPORTS,
    notebook: Notebook = None,
    static: Static = False,
    given: Given,
) -> None:
    """Write a run's HTML report, executed notebook and JSON summary."""
    from confcal.reporting import reports

    with _progress():
        page = reports.report_on(settings, {}, out, notebook, given, static=static)
    print(page)


@app.command(sort_key=3)
def notebook(settings: Settings, new: str | None = None, *, out: Out = Path()) -> None:
    """Write the report's notebook with these settings filled in, to edit.

    Parameters
    ----------
    new
        A later run, to write the notebook that compares RUN with it.
    """
    from confcal.reporting import jobs, reports

    tasks.address(settings.task or "judged")
    if new is None:
        job = jobs.systems_job([settings], out) if settings.system else jobs.run_job(settings, out)
    else:
        job = jobs.compare_job(settings, RunSettings.of(settings, {"run": new}), out)
    print(reports.editable(job))


@app.command(sort_key=4, usage="confcal compare RUN [RUN...] [OPTIONS]")
def compare(
    settings: Settings,
    *others: str,
    out: Out = REPORTS,
    notebook: Notebook = None,
    static: Static = False,
    json: Json = False,
    given: Given,
) -> None:
    """Report on what changed from an old run to a new one, or on which of many systems leads.

    Parameters
    ----------
    others
        The new run, where RUN is the old one or its JSON summary; or two more systems or over.
        All are read with the same options. For the columns of one run, give --system.
    """
    runs = [settings, *(RunSettings.of(settings, {"run": each}) for each in others)]
    if (len(runs) > 1) == bool(settings.system):
        raise InputError("give two runs or more, or one run with --system for its columns")
    if "-" in (settings.run, *others) and not json:
        raise InputError("a comparison report cannot read standard input; save the run as a file")
    _refuse(settings, "compare", "signal", "each")
    if notebook and json:
        raise InputError("--json runs no notebook; leave it out, and read the report's JSON file")
    with _progress():
        if json:
            from confcal.comparison.analyse import analyse_change
            from confcal.comparison.systems import analyse_systems

            result = analyse_change(runs[0], runs[1]) if len(runs) == 2 else analyse_systems(*runs)
        else:
            from confcal.reporting import jobs, reports

            if len(runs) == 2:
                job = jobs.compare_job(runs[0], runs[1], out, notebook=notebook, given=given)
            else:
                job = jobs.systems_job(runs, out, notebook=notebook, given=given)
            page = reports.alone(job, static=static)
    print(result.to_json() if json else f"{page}\n", end="")


@app.command(sort_key=5)
def gate(settings: Settings, *, out: Out = REPORTS, json: Json = False) -> int:
    """Find the best gate for a target, from the confidence and other signals, and save it as JSON.

    Exits 3, and writes nothing, where no gate can be promised.
    """
    with _progress():
        from confcal.analysis.gates.fitting import fitted
        from confcal.reporting import saving

        found, result = fitted(settings)
    path = saving.save_gate(found.to_json() if found else None, settings, out)
    result.about["gate_file"] = path.name if path else None
    _show(result, json)
    if not json:
        print(f"\n{path or 'No gate was saved.'}")
    return 0 if path else 3


@app.command(sort_key=5)
def recalibrate(
    settings: Settings,
    *,
    out: Out = REPORTS,
    method: Literal["logistic", "isotonic"] | None = None,
) -> None:
    """Fit a map from the confidence to a probability, and save it as JSON.

    Parameters
    ----------
    method
        By default logistic under 1,000 answers, and isotonic from there.
    """
    _refuse(settings, "recalibrate", "signal", "each", "gate")
    with _progress():
        from confcal.analysis.loading import load
        from confcal.confidence.recalibration import recalibrate
        from confcal.core.errors import in_file
        from confcal.reporting import saving, tables, terminal

        with in_file(settings.run):
            fit = recalibrate(load(settings).tally, method=method, seed=settings.seed)
    path = saving.save_map(fit.to_json(), settings, out)
    title = f"An out-of-fold test of the {fit.method} map on {fit.n:,} answers; lower is better"
    brier = fit.evaluation.set_index("metric").loc["brier"]
    no_gain = brier["before"] <= brier["after"]
    note = "The confidence as it is does no worse than this map." if no_gain else ""
    terminal.print_table(terminal.console(), title, tables.cells(fit.evaluation), note)
    print(path)


@app.command(sort_key=6)
def init(*, config: Path = Path("confcal.toml")) -> None:
    """Write a commented confcal.toml to start from."""
    from confcal.core import saved_files
    from confcal.reporting.export import asset

    if config.exists():
        raise InputError("exists already; edit it, or name another with --config", file=config)
    saved_files.write({config: asset("confcal.toml")})
    print(config)


@app.command(sort_key=7)
def release(
    name: str,
    *,
    baseline: str | None = None,
    new_baseline: bool = False,
    config: Path = Path("confcal.toml"),
    out: Out = REPORTS,
    notebook: Path | None = None,
    compare_notebook: Path | None = None,
    static: Static = False,
) -> int:
    """Report on every run in confcal.toml, judge its checks, and rebuild the index page.

    Exits 1 if a check fails, 2 on bad input, 3 if a check is inconclusive, and otherwise 0.

    Parameters
    ----------
    name
        The release, which takes the place of {release} in paths.
    baseline
        The release to compare with; by default the last earlier one that was sound.
    new_baseline
        Accept a drop or a new test set: judge min and max alone, and later releases by this one.
    config
        The project's file of runs and checks.
    notebook
        A notebook of your own for each run's report.
    compare_notebook
        A notebook of your own for each comparison.
    """
    from confcal.releases import release as releases
    from confcal.releases import summary

    with _progress(overall=True):
        record = releases.release(
            name,
            baseline=baseline,
            new_baseline=new_baseline,
            config=config,
            out=out,
            notebook=notebook,
            compare_notebook=compare_notebook,
            static=static,
        )
    from confcal.releases.checks import EXIT

    for run, entry in record["runs"].items():
        if entry["error"]:
            error = entry["error"].removeprefix(f"{Path.cwd()}{os.sep}")
            print(f"confcal: {run}: {error}", file=sys.stderr)
    for problem in record["unreadable"]:
        print(f"confcal: passed over {problem}", file=sys.stderr)
    print(*summary.lines(name, record), record["index"], sep="\n")
    return EXIT[record["status"]]


@app.command(sort_key=8)
def index(*, out: Out = REPORTS, static: Static = False) -> None:
    """Rebuild the index page from the summaries in the reports folder."""
    from confcal.releases import release as releases
    from confcal.reporting import reports, saving

    with _progress(), saving.locked(out):
        page = reports.alone(releases.index_job(out), static=static)
    print(page)


def run(arguments: list[str]) -> int:
    """Carry out a command and give its exit status. Bad input is one line on standard error."""
    log, warnings = logging.getLogger("confcal"), logging.StreamHandler()
    warnings.setLevel(logging.WARNING)
    warnings.setFormatter(logging.Formatter("confcal: %(message)s"))
    log.addHandler(warnings)
    try:
        command, bound, unparsed = app.parse_args(arguments, exit_on_error=False, print_error=False)
        flags = [word.partition("=")[0] for word in arguments if word.startswith("--")]
        given = {"run", *(flag[2:].replace("-", "_") for flag in flags)}
        return command(*bound.args, **bound.kwargs, **dict.fromkeys(unparsed, given)) or 0
    except (InputError, CycloptsError) as error:
        line = error.for_commands() if isinstance(error, InputError) else str(error)
        print("confcal:", *line.splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("confcal: interrupted", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(warnings)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """Spell what the output's encoding lacks, keeping a minus sign a minus sign."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end]
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda power: "^" + normalize("NFKC", power[0]), text)
    text = text.translate(_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    """The `confcal` program."""
    # Imports make many objects and free few, so the usual rate of collecting is wasted work.
    gc.set_threshold(300_000)
    # Being terminated unwinds like Ctrl-C, so that kernels and drafts are cleaned up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    codecs.register_error("confcal", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="confcal")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        # Python must not try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe only means that the reader has had enough, as `head` does.
        status = 141 if isinstance(error, BrokenPipeError) else 2
        if status == 2:
            place = error.filename or "cannot write the output"
            with suppress(OSError):
                print(f"confcal: {place}: {error.strerror or error}", file=sys.stderr)
    except Exception:
        # A fault of ours must not exit 1, which a pipeline reads as a failed check.
        logging.exception("confcal hit a fault of its own; please report this")
        status = 2
    gc.freeze()  # Nor is there any point in collecting on the way out.
    sys.exit(status)
