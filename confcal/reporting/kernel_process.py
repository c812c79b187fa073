"""The process that a report's notebook runs in: `python -m` this module, `-f CONNECTION`."""

import gc
import json
import logging
import os
import sys
from collections.abc import Mapping
from typing import Any

from confcal.analysis.settings import RunSettings
from confcal.core.errors import InputError

# Lines of progress come back on the kernel's standard error behind this mark.
PROGRESS = "confcal-progress: "
# So does bad input, as the commands word it; the notebook has it as Python does.
BAD_INPUT = "confcal-bad-input: "
# The MIME types of the outputs that hand the caller a JSON summary, and a run's settings.
SUMMARY = "application/vnd.confcal.summary"
SETTINGS = "application/vnd.confcal.settings"
_NO_PICTURE = "A Vega-Lite chart. JupyterLab draws it, and running this cell adds a picture."


def begin(folder: str, *, importable: bool) -> None:
    """Forget the last notebook's names, and go to the next one's folder."""
    from IPython.core.interactiveshell import InteractiveShell

    InteractiveShell.instance().reset(new_session=False)
    os.chdir(folder)
    if importable:
        # Last, so that a stray altair.py there cannot take the package's place.
        sys.path.append(folder)


def overridden(kept: object, given: dict[str, Any]) -> dict[str, Any]:
    """A notebook's settings with the given options on top, which the caller is told of."""
    from IPython.display import display

    kept = kept.plain() if isinstance(kept, RunSettings) else kept
    # Anything but a mapping only names the run, which is always given.
    settings = {**kept, **given} if isinstance(kept, Mapping) else given
    display({SETTINGS: json.dumps(RunSettings.of(settings, {}).plain())}, raw=True)
    return settings


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Asking for a flush would wait on the kernel's output thread.
        sys.stderr.write(f"{PROGRESS}{record.getMessage()}\n")


def _tell_bad_input(cell: Any) -> None:
    if isinstance(cell.error_in_exec, InputError):
        print(BAD_INPUT + cell.error_in_exec.for_commands(), file=sys.stderr, flush=True)


def main() -> None:
    """Import what every report needs while the caller is still loading papermill, then serve."""
    # Imports make many objects and free few, so collecting meanwhile is wasted work.
    gc.disable()
    import altair
    from ipykernel.kernelapp import IPKernelApp

    import confcal.analysis.analyse
    import confcal.reporting.page  # noqa: F401
    from confcal.charts.specs import MIME

    log = logging.getLogger("confcal")
    log.setLevel(logging.INFO)
    log.addHandler(_Progress())
    log.propagate = False
    gc.freeze()
    gc.enable()
    app = IPKernelApp.instance()
    app.initialize(["--HistoryManager.enabled=False", *sys.argv[1:]])
    assert app.shell is not None
    app.shell.events.register("post_run_cell", _tell_bad_input)
    # The page needs each chart's spec, whichever renderer a notebook turns on. Not validating
    # saves a report over a tenth of a second, and the tests validate every one of ours.
    app.shell.display_formatter.mimebundle_formatter.for_type(
        altair.TopLevelMixin,
        lambda chart: {MIME: chart.to_dict(validate=False), "text/plain": _NO_PICTURE},
    )
    app.start()


if __name__ == "__main__":
    main()
