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


def _timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    for _ in range(repeats):
        answer = work()
    return (time.perf_counter() - start) / repeats, answer


def run(race: Race) -> str:
    """A Markdown row: median times, and the median of the rounds' ratios."""
    (own, ours), (peer, theirs) = _timed(race.ours), _timed(race.theirs)
    np.testing.assert_allclose(ours, theirs, rtol=race.tolerance, err_msg=race.job)
    if peer > 2:
        # A slow race counts this as a round. The median discards it if it paid for imports.
        times, rounds, repeats = [[own, peer]], 2, 1
    else:
        peer = _timed(race.theirs)[0]
        # A job of a few milliseconds is repeated within each round, on both sides alike.
        times, rounds, repeats = [], 3 if peer > 0.3 else 7, int(np.clip(0.1 / peer, 1, 20))
    times += [[_timed(x, repeats)[0] for x in (race.ours, race.theirs)] for _ in range(rounds)]
    ratio = statistics.median(peer / own for own, peer in times)
    own, peer = (f"{1000 * statistics.median(side):,.1f}" for side in zip(*times, strict=True))
    target = f"{race.target:g}×" + ("" if ratio >= race.target else " **missed**")
    return f"| {race.job} | {race.data} | {race.peer} | {own} | {peer} | {ratio:.1f}× | {target} |"
