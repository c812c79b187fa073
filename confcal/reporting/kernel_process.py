"""The process that a report's notebook runs in: `python -m` this module, `-f CONNECTION`."""

import gc
import logging
import sys
from typing import Any

from confcal.core.errors import InputError

# Lines of progress come back on the kernel's standard error behind this mark.
PROGRESS = "confcal-progress: "
# So does bad input, as the commands word it; the notebook has it as Python does.
BAD_INPUT = "confcal-bad-input: "
SUMMARY = "application/vnd.confcal.summary"


def skip_slow_imports(*more: str) -> None:
    """In a process of our own, pass over optional imports that no report uses.

    Where JupyterLab is installed, jsonschema would spend most of a second on checkers of formats.
    """
    for name in ("rfc3987_syntax", "rfc3986_validator", "isoduration", *more):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def hand_back(result: Any, settings: dict[str, Any] | None) -> None:
    """Send the JSON summary to the caller; a notebook of the user's own may not have made one."""
    from IPython.display import display

    from confcal.analysis.analyse import analyse
    from confcal.analysis.result import Analysis

    if settings is not None and not isinstance(result, Analysis):
        result = analyse(settings)
    display({SUMMARY: result.to_json() if isinstance(result, Analysis) else ""}, raw=True)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Asking for a flush would wait on the kernel's output thread.
        sys.stderr.write(f"{PROGRESS}{record.getMessage()}\n")


def _tell_bad_input(cell: Any) -> None:
    if isinstance(cell.error_in_exec, InputError):
        print(BAD_INPUT + cell.error_in_exec.for_commands(), file=sys.stderr, flush=True)


def main() -> None:
    """Import what every report needs while the caller is still loading papermill, then serve."""
    skip_slow_imports("debugpy", "jedi")
    # Imports make many objects and free few, so collecting meanwhile is wasted work.
    gc.disable()
    import altair
    from ipykernel.kernelapp import IPKernelApp

    import confcal.analysis.analyse
    import confcal.reporting.page  # noqa: F401
    from confcal.charts.theme import MIME

    # A user's own charts must come back as specs too, not as HTML that fetches Vega.
    altair.renderers.register("confcal", lambda spec, **_: {MIME: spec})
    altair.renderers.enable("confcal")
    log = logging.getLogger("confcal")
    log.setLevel(logging.INFO)
    log.addHandler(_Progress())
    log.propagate = False
    gc.freeze()
    gc.enable()
    app = IPKernelApp.instance()
    app.initialize(["--HistoryManager.enabled=False", *sys.argv[1:]])
    app.shell.events.register("post_run_cell", _tell_bad_input)
    app.start()


if __name__ == "__main__":
    main()
