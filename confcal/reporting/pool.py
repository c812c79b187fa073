"""Many notebooks at once, on a few kernels that stay warm."""

import logging
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confcal.core.errors import InputError
from confcal.reporting import kernel, reports
from confcal.reporting.jobs import Job

log = logging.getLogger("confcal")
# Each kernel holds a run in memory, so more of them at once would soon cost more than it saves.
MOST_KERNELS = 4


class KernelPool:
    """A few kernels that stay warm from one notebook to the next."""

    def __init__(self, size: int, static: bool) -> None:
        self.size, self.static = size, static
        self.jobs: queue.Queue[Job | None] = queue.Queue()
        self.ended: queue.Queue[tuple[Job, BaseException | None]] = queue.Queue()
        self.kernels: list[kernel.Kernel] = []
        self.stopping = threading.Event()

    def work(self) -> None:
        """Take jobs until told to stop. A kernel's sockets belong to the thread that made them."""
        with ExitStack() as stack:
            running = None
            while not self.stopping.is_set():
                job = None
                try:
                    if running is None or not running.alive:
                        stack.close()
                        running = stack.enter_context(kernel.started())
                        self.kernels.append(running)
                    if (job := self.jobs.get()) is None or self.stopping.is_set():
                        return
                    reports.carry_out(job, running, static=self.static)
                    self.ended.put((job, None))
                except Exception as error:
                    if (job := job or self.jobs.get()) is None:
                        return
                    self.ended.put((job, error))
                # A user's code may have changed anything, and no module can be unloaded.
                if job.own or any(":" in (each.task or "") for each in job.inputs):
                    running = None

    def run(self, jobs: Sequence[Job]) -> dict[Path, str]:
        """Carry out the jobs, and say what went wrong with those that failed, by page."""
        for job in jobs:
            self.jobs.put(job)
        failed = {}
        for done in range(len(jobs)):
            log.info("%d of %d reports done", done, len(jobs), extra={"overall": True})
            job, error = self.ended.get()
            if error is not None:
                failed[job.page] = (
                    error.for_commands()
                    if isinstance(error, InputError)
                    else f"{type(error).__name__}: {error}"
                )
        return failed


@contextmanager
def kernel_pool(jobs: int, *, static: bool) -> Iterator[KernelPool]:
    """A pool for about this many jobs, whose kernels are gone afterwards whatever happens."""
    kernels = KernelPool(max(1, min(jobs, os.cpu_count() or 1, MOST_KERNELS)), static)
    with ThreadPoolExecutor(kernels.size) as pool:
        try:
            for _ in range(kernels.size):
                pool.submit(kernels.work)
            yield kernels
        finally:
            kernels.stopping.set()
            for _ in range(kernels.size):
                kernels.jobs.put(None)
            for each in kernels.kernels:
                each.kill()
