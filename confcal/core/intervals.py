"""Intervals on proportions, for independent items and for clusters of them."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from confcal.core.arrays import divide, inner

ALPHA = 0.05


def clopper_pearson(hits: ArrayLike, n: ArrayLike) -> tuple[Any, Any]:
    """Exact 95% bounds on hits / n, null where n is 0 or null. The counts need not be whole."""
    x, size = np.asarray(hits, dtype=float), np.asarray(n, dtype=float)
    low = np.where(x > 0, special.betaincinv(x, size - x + 1, ALPHA / 2), 0.0)
    high = np.where(x < size, special.betaincinv(x + 1, size - x, 1 - ALPHA / 2), 1.0)
    return np.where(size > 0, low, np.nan)[()], np.where(size > 0, high, np.nan)[()]


@lru_cache(maxsize=4096)
def unseen(n: int) -> float:
    """How common a kind of item may be, and still be absent from `n` of them."""
    return float(clopper_pearson(0, n)[1])


def t_quantile(degrees: ArrayLike, tail: float) -> Any:
    """The value that Student's t exceeds with probability `tail`, on at least one degree."""
    return -special.stdtrit(np.maximum(1.0, degrees), tail)


def effective_clusters(sizes: ArrayLike) -> float:
    """How many equal clusters these unequal ones are worth."""
    return divide(float(np.sum(sizes)) ** 2, inner(sizes, sizes))


def cluster_variance(squares: Any, clusters: Any) -> Any:
    """A figure's variance, from the summed squares of how far each cluster moves it.

    Independent items are clusters of one. A single cluster gives null.
    """
    return squares * divide(clusters, clusters - 1)


def cluster_sums(hits: Any, sizes: Any) -> Any:
    """What `cluster_moments` needs of per-cluster counts. Sums of other clusters add to these."""
    columns = np.array([hits, sizes, sizes > 0], dtype=float)
    return np.einsum("ig,jg->ij", columns, columns)


def cluster_moments(sums: Any) -> Any:
    """From `cluster_sums`: the proportion's robust variance, the clusters, and their worth."""
    (squares, products, hits), (_, sizes, n), (*_, present) = np.moveaxis(sums, (-2, -1), (0, 1))
    share = divide(hits, n)
    residuals = squares - 2 * share * products + share**2 * sizes
    # Clusters that agree exactly leave mere rounding error.
    residuals = np.where(residuals > 1e-12 * squares, residuals, 0.0)
    variance = cluster_variance(divide(residuals, n**2), present)
    return np.array([variance, present, divide(n**2, sizes)])


def effective_size(
    share: Any, n: Any, variance: Any, clusters: Any, worth: Any, tail: float = ALPHA / 2
) -> Any:
    """How many independent items would be as informative; null for a single cluster."""
    size = np.where(variance > 0, divide(share * (1 - share), variance), clusters)
    shrink = (special.ndtri(tail) / t_quantile(np.subtract(worth, 1), tail)) ** 2
    return np.where(np.greater(clusters, 1), np.minimum(n, size) * shrink, np.nan)[()]


def p_lower(hits: Any, n: Any, other_hits: Any, other_n: Any) -> Any:
    """The one-sided p-value that the first proportion is the lower; 1 where either has no items.

    This is the likelihood-ratio approximation to Fisher's test, with a continuity correction.
    Unlike the exact test it takes effective counts that are not whole, and counts of any size.
    """
    pooled = divide(hits + other_hits, n + other_n)
    gap = np.maximum(n * pooled - hits - 0.5, 0.0)
    deviance = 0.0
    for size, excess in ((n, -gap), (other_n, gap)):
        deviance += special.kl_div(size * pooled + excess, size * pooled)
        deviance += special.kl_div(size * (1 - pooled) - excess, size * (1 - pooled))
    with np.errstate(invalid="ignore"):
        return np.where(gap > 0, special.ndtr(-np.sqrt(2 * np.maximum(deviance, 0))), 1.0)[()]


def holm(p: Any) -> Any:
    """P-values corrected for their number. Nulls are tests that were not made."""
    order = np.argsort(p)
    made = np.count_nonzero(~np.isnan(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * (made - np.arange(len(p)))))
    return adjusted
