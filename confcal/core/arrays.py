"""Array types, and the arithmetic that must give null where it is undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def divide(top: ArrayLike, bottom: ArrayLike) -> Any:
    """top / bottom, and NaN wherever bottom is 0. Scalars give a scalar."""
    with np.errstate(divide="ignore", invalid="ignore"):
        result = np.asarray(np.true_divide(top, bottom))
    np.copyto(result, np.nan, where=np.equal(bottom, 0))
    return result[()]


def inner(left: Any, right: Any) -> float:
    """Σ left·right in floats, which neither overflows on counts nor wakes BLAS threads."""
    return float(np.einsum("i,i->", left, right, dtype=np.float64))


def run_starts(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    first = np.ones(len(ordered), dtype=bool)
    # Exact equality: a tolerance would fuse distinct scores and move the band edges.
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return np.flatnonzero(first)


def starts(lengths: Any) -> Ints:
    """Where each of some consecutive runs begins, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """Every position of the runs that begin at `firsts`, one run after another."""
    offsets = starts(lengths)
    return np.repeat(firsts - offsets[:-1], lengths) + np.arange(offsets[-1])
