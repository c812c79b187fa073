"""Intervals on proportions, for independent items and for clusters of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from confcal.core.arrays import divide, inner

ALPHA = 0.05


def clopper_pearson(hits: ArrayLike, n: ArrayLike, alpha: float = ALPHA) -> tuple[Any, Any]:
    """Exact bounds on hits / n, null where n is 0 or null. The counts need not be whole."""
    x, size = np.asarray(hits, dtype=float), np.asarray(n, dtype=float)
    low = np.where(x > 0, special.betaincinv(x, size - x + 1, alpha / 2), 0.0)
    high = np.where(x < size, special.betaincinv(x + 1, size - x, 1 - alpha / 2), 1.0)
    return np.where(size > 0, low, np.nan)[()], np.where(size > 0, high, np.nan)[()]


def t_quantile(degrees: ArrayLike, tail: float) -> Any:
    """The value that Student's t exceeds with probability `tail`, on at least one degree."""
    return -special.stdtrit(np.maximum(1.0, degrees), tail)


def effective_clusters(sizes: ArrayLike) -> float:
    """How many equal clusters these unequal ones are worth."""
    return divide(float(np.sum(sizes)) ** 2, inner(sizes, sizes))


def cluster_moments(hits: Any, sizes: Any) -> tuple[float, int, float]:
    """From per-cluster counts: the proportion's robust variance, the clusters, and their worth."""
    n, present = sizes.sum(), int(np.count_nonzero(sizes))
    if present < 2:
        return np.nan, present, float(present)
    residuals = hits - sizes * (hits.sum() / n)
    variance = inner(residuals, residuals) / float(n) ** 2 * present / (present - 1)
    return variance, present, effective_clusters(sizes)


def effective_size(
    share: Any, n: Any, variance: Any, clusters: Any, worth: Any, tail: float = ALPHA / 2
) -> Any:
    """How many independent items would give this much evidence; null for a single cluster."""
    # Clusters that agree exactly leave a variance of mere rounding error.
    size = np.where(variance > 1e-24, divide(share * (1 - share), variance), clusters)
    shrink = (special.ndtri(tail) / t_quantile(np.subtract(worth, 1), tail)) ** 2
    return np.where(np.greater(clusters, 1), np.minimum(n, size) * shrink, np.nan)[()]
