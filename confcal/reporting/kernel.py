"""Run notebooks through papermill, on a private kernel of the caller's own interpreter."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import TYPE_CHECKING, Any

from jupyter_client import AsyncKernelClient, AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from jupyter_core.utils import run_sync

from confcal.core.errors import InputError
from confcal.reporting.kernel_process import BAD_INPUT, PROGRESS, SUMMARY, begin

if TYPE_CHECKING:
    from nbformat import NotebookNode

log = logging.getLogger("confcal")


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Return once the kernel's outputs arrive.

        The stock client then waits for 0.2 s of silence, which nbclient has no need of: it passes
        over the messages that answer other requests.
        """
        deadline = time.monotonic() + (timeout or float("inf"))
        while await self.is_alive() and time.monotonic() < deadline:
            self.kernel_info()
            with suppress(Empty):
                await self.get_iopub_msg(timeout=0.1)
                return
        raise RuntimeError("the notebook's kernel did not start")


class Kernel(AsyncKernelManager):
    """One kernel, which may run several notebooks in turn."""

    def __init__(self, **options: Any) -> None:
        super().__init__(client_factory=_Client, **options)
        self.clients: list[Any] = []

    @property
    def kernel_spec(self) -> KernelSpec:
        # Looking one up could find another interpreter's, and would import ipykernel, whose
        # older releases start a debugger that prints warnings.
        return KernelSpec(language="python")

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        # -P and ignore_cwd keep a stray altair.py in the working folder from shadowing the package.
        command = [
            sys.executable,
            "-P",
            "-m",
            "confcal.reporting.kernel_process",
            "-f",
            self.connection_file,
        ]
        return [*command, "--InteractiveShellApp.ignore_cwd=True"]

    def client(self, **options: Any) -> Any:
        # papermill leaves its client open on a kernel that it did not start.
        self.clients.append(super().client(**options))
        return self.clients[-1]

    @property
    def alive(self) -> bool:
        """Whether the kernel's process is still there."""
        process = getattr(self.provisioner, "process", None)
        return process is not None and process.poll() is None

    def kill(self) -> None:
        """End the kernel at once; safe to call from another thread."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()

    def execute(
        self, notebook: "NotebookNode", folder: Path | None = None
    ) -> tuple["NotebookNode", str]:
        """The executed notebook, and the JSON summary that its first page gave, if any.

        It runs in the working folder, or else in `folder`, whose modules it may then import.
        """
        import papermill
        from nbclient.exceptions import DeadKernelError
        from nbformat.v4 import new_code_cell

        total, messages = len(notebook.cells), _Messages()
        place = str((folder or Path()).resolve())
        first = new_code_cell(call(begin, f"{place!r}, importable={folder is not None}"))
        notebook.cells.insert(0, first)

        def started(cell: Any, cell_index: int) -> None:
            log.info("Running the notebook: cell %d of %d", cell_index, total)

        try:
            done = papermill.execute_notebook(
                notebook,
                None,
                kernel_name="python3",
                language="python",
                km=self,
                progress_bar=False,
                request_save_on_cell_execute=False,
                # A widget's state would take its whole table into the saved notebook.
                store_widget_state=False,
                stderr_file=messages,
                on_cell_execute=started,
            )
        except papermill.PapermillExecutionError as error:
            fault = f"the notebook's cell {error.cell_index} raised {error.ename}: {error.evalue}"
            raise InputError((messages.bad_input or fault)[:2000]) from None
        except DeadKernelError:
            raise InputError("the notebook's kernel died, as when memory runs out") from None
        finally:
            while self.clients:
                self.clients.pop().stop_channels()
        del done.cells[0], done.metadata["papermill"]
        for cell in (cell for cell in done.cells if cell.cell_type == "code"):
            # papermill counts this as a success.
            if any(out.get("ename") == "SystemExit" for out in cell.outputs):
                raise InputError("the notebook exited before its last cell; remove its sys.exit")
            cell.outputs = [out for out in cell.outputs if not _only_progress(out)]
        return done, next(iter(taken(done, SUMMARY)), "")


def call(function: Callable[..., object], arguments: str) -> str:
    """Code that calls a function of the kernel's process, and binds no name to do so."""
    name = function.__name__
    return f"__import__({function.__module__!r}, fromlist=[{name!r}]).{name}({arguments})"


def taken(notebook: "NotebookNode", kind: str) -> list[str]:
    """Cut from a notebook the outputs of one MIME type, which were meant for the caller."""
    found = []
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        found += [out.data[kind] for out in cell.outputs if kind in out.get("data", ())]
        cell.outputs = [out for out in cell.outputs if kind not in out.get("data", ())]
    return found


def _only_progress(output: Any) -> bool:
    lines = output.text.splitlines() if output.output_type == "stream" else [""]
    return all(line.startswith(PROGRESS) for line in lines)


class _Messages:
    """What the kernel says on its standard error."""

    bad_input = ""

    def write(self, text: str) -> None:
        for line in text.splitlines():
            if line.startswith(PROGRESS):
                log.info("%s", line.removeprefix(PROGRESS))
            elif line.startswith(BAD_INPUT):
                self.bad_input = line.removeprefix(BAD_INPUT)

    def flush(self) -> None:
        """papermill expects a file."""


@contextmanager
def started() -> Iterator[Kernel]:
    """A kernel that is starting up, and is gone afterwards whatever happens."""
    sockets = os.name == "posix"
    # A socket's path must be short, and the user's temporary folder may not be.
    root = "/tmp" if sockets and len(tempfile.gettempdir()) > 60 else None
    with tempfile.TemporaryDirectory(prefix="confcal-", dir=root) as folder:
        kernel = Kernel(
            connection_file=str(Path(folder, "kernel.json")),
            **({"transport": "ipc", "ip": str(Path(folder, "socket"))} if sockets else {}),
        )
        try:
            run_sync(kernel.start_kernel)(
                env=os.environ | {"IPYTHONDIR": folder},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            yield kernel
        finally:
            kernel.kill()
            if process := getattr(kernel.provisioner, "process", None):
                process.wait()
            run_sync(kernel.cleanup_resources)()
