"""Time confcal and a peer in alternating rounds, after checking that they agree."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Race:
    """One row of the benchmark table. Each side returns the figures that must agree."""

    job: str
    data: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    target: float = 2.0
    tolerance: float = 1e-9


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def run(race: Race, seconds: float = 3.0) -> str:
    """A Markdown row: median times, and the median of the rounds' ratios."""
    (_, ours), (first, theirs) = _timed(race.ours), _timed(race.theirs)
    np.testing.assert_allclose(ours, theirs, rtol=race.tolerance, err_msg=race.job)
    rounds = int(np.clip(seconds / first, 3, 25))
    times = [(_timed(race.ours)[0], _timed(race.theirs)[0]) for _ in range(rounds)]
    ratio = statistics.median(peer / own for own, peer in times)
    own, peer = (f"{1000 * statistics.median(side):,.1f}" for side in zip(*times, strict=True))
    target = f"{race.target:g}×" + ("" if ratio >= race.target else " **missed**")
    return f"| {race.job} | {race.data} | {race.peer} | {own} | {peer} | {ratio:.1f}× | {target} |"
