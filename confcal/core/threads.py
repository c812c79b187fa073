"""Threads, which pay because numpy, Arrow and RapidFuzz release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def threaded(work: Callable[[T], U], items: Sequence[T], worthwhile: bool = True) -> list[U]:
    """`work` on each item, in order, and on threads unless the items are too small to gain."""
    if not worthwhile or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, items))
