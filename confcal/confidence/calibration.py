"""Does a confidence of 0.8 mean right 80% of the time?

This covers every answered, judged call, and applies only where confidences are probabilities.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.confidence.tally import Tally, uncertainty
from confcal.confidence.tally.tables import Calls, analysed
from confcal.core import intervals
from confcal.core.arrays import Floats, Ints, inner
from confcal.core.grouping import By

# Ten bins closed on the right, with 0 in the first: each starts just past a tenth.
BIN_LOWS = np.append(0.0, np.nextafter(np.arange(1, 10) / 10, 1))
DRAWS = 1000
_METRICS = (
    *("ece", "ece_noise_floor", "brier", "miscalibration", "discrimination", "uncertainty"),
    *("mean_confidence", "accuracy"),
)


class Steps(NamedTuple):
    """An isotonic fit: the scores that each step spans, and its right and total calls."""

    low: Floats
    high: Floats
    right: Floats
    n: Floats


def _pooled(steps: Steps) -> Steps:
    from scipy.optimize import isotonic_regression

    edges = isotonic_regression(steps.right / steps.n, weights=steps.n).blocks
    right, n = (np.add.reduceat(each, edges[:-1]) for each in (steps.right, steps.n))
    return Steps(steps.low[edges[:-1]], steps.high[edges[1:] - 1], right, n)


def isotonic(tally: Tally) -> Steps:
    """The rising step function nearest to the outcomes of a tally that has calls."""

    def block(scores: Floats, under: Ints) -> Steps:
        right, n = (np.diff(each).astype(float) for each in uncertainty.precision(under))
        return _pooled(Steps(scores, scores, right, n))

    # Violators may be pooled in any order, so pooling each block first changes nothing.
    return _pooled(Steps(*map(np.concatenate, zip(*tally.scan(block), strict=True))))


def are_probabilities(tally: Tally) -> bool:
    """Whether there are calls, higher is surer, and every confidence is in 0–1 or a log of that."""
    ends = [each.scores[[0, -1]] for each in tally.by_outcome if len(each.scores)]
    inside = bool(ends) and (tally.logprob or (np.min(ends) >= 0 and np.max(ends) <= 1))
    return bool(inside and tally.sign > 0)


def _binned(tally: Tally, lows: Floats) -> tuple[Ints, Ints, Floats]:
    """The right calls, all calls and summed confidence from each low up to the next."""
    promised = np.zeros(len(lows))
    for each in tally.by_outcome:
        for scores, sizes, _ in each.pieces():
            places = scores.searchsorted(np.append(lows, np.inf))
            filled = places[1:] > places[:-1]
            promised[filled] += np.add.reduceat(scores * sizes, places[:-1][filled])
    return *uncertainty.precision(tally.between(lows)), promised


def _cluster_noise(tally: Tally, lows: Floats, gaps: Floats, rng: np.random.Generator) -> Floats:
    """Draws of what clusters add to each bin's right calls, beyond independent chance."""
    from scipy.sparse import csr_array

    members = tally.cluster_counts().sum(axis=0)
    if np.count_nonzero(members) < 2:
        return np.full((DRAWS, len(lows)), np.nan)
    codes = [each.clusters for each in tally.by_outcome if each.clusters is not None]
    width = 1 + max(int(each.max(initial=0)) for each in codes)
    sums, alone = csr_array((len(lows), width)), np.zeros(len(lows))
    for row, each in enumerate(tally.by_outcome):
        for scores, sizes, clusters in each.pieces():
            bins = lows.searchsorted(scores, "right") - 1
            residuals = (row == 0) - scores - gaps[bins]
            sums += csr_array((residuals * sizes, (bins, clusters)), sums.shape)
            alone += np.bincount(bins, residuals**2 * sizes, len(lows))
    degrees = max(1.0, intervals.effective_clusters(members) - 1)
    # A cluster moves many bins at once, so one design effect for all would overstate each.
    excess = intervals.cluster_variance((sums @ sums.T).toarray(), degrees + 1) - np.diag(alone)
    variances, axes = np.linalg.eigh(excess)
    root = (axes * np.sqrt(np.where(variances > 1e-9, variances, 0.0))) @ axes.T
    normal = rng.standard_normal((DRAWS, len(lows))) @ root
    return normal * np.sqrt(degrees / rng.chisquare(degrees, (DRAWS, 1)))


def _calibrated_draws(
    tally: Tally, lows: Floats, n: Ints, promised: Floats, gaps: Floats, seed: int
) -> Floats:
    """Each bin's accuracy in runs of a perfectly calibrated detector with these confidences.

    The `gaps` between each bin's accuracy and confidence are not put down to its clusters.
    """
    rng = np.random.default_rng(seed)
    # Drawing a bin at a time lets numpy set each distribution up once.
    means = np.clip(promised / n, 0, 1)
    draws: Any = rng.binomial(n[:, None], means[:, None], (len(n), DRAWS)).T
    if tally.clustered:
        draws = draws + _cluster_noise(tally, lows, gaps, rng)
    return np.clip(draws / n, 0, 1)


def _scores(tally: Tally, seed: int) -> dict[str, tuple[float, float, float]]:
    right, n, promised = _binned(tally, BIN_LOWS)
    total, filled = tally.n, n > 0
    ece = np.abs(right - promised).sum() / total
    gaps = (right - promised)[filled] / n[filled]
    draws = _calibrated_draws(tally, BIN_LOWS[filled], n[filled], promised[filled], gaps, seed)
    noise = np.abs(draws * n[filled] - promised[filled]).sum(axis=1) / total
    leans = np.where(right >= promised, 1.0, -1.0)

    def ece_influence(scores: Floats, is_right: bool) -> Floats:
        sizes = np.diff(scores.searchsorted(np.append(BIN_LOWS, np.inf)))
        return (np.repeat(leans, sizes) * (is_right - scores) - ece) / total

    ece_spread = uncertainty.mean_spread(tally, ece, ece_influence, "real")
    low, high = ece_spread.bounds()
    if ece_spread.units > 1:
        # Errors too rare to be in the run could move the gap either way.
        rare = intervals.unseen(total)
        low, high = np.fmin(low, ece - rare), min(1.0, np.fmax(high, ece + rare))
    brier = sum(
        inner(((row == 0) - scores) ** 2, sizes) / total
        for row, each in enumerate(tally.by_outcome)
        for scores, sizes, _ in each.pieces()
    )
    brier_spread = uncertainty.mean_spread(
        tally, brier, lambda scores, y: ((y - scores) ** 2 - brier) / total, "bounded"
    )
    steps, accuracy = isotonic(tally), tally.counts[0] / total
    fitted = inner(steps.right, 1 - steps.right / steps.n) / total
    unavoidable = accuracy * (1 - accuracy)
    none = (np.nan, np.nan)
    return {
        # Noise only ever adds to ECE, so the lower bound gives the floor back.
        "ece": (ece, np.maximum(0.0, low - noise.mean()), high),
        "ece_noise_floor": (noise.mean(), *np.quantile(noise, [0.025, 0.975])),
        "brier": (brier, *brier_spread.bounds()),
        "miscalibration": (max(0.0, brier - fitted), *none),
        "discrimination": (max(0.0, unavoidable - fitted), *none),
        "uncertainty": (unavoidable, *none),
        "mean_confidence": (promised.sum() / total, *none),
        "accuracy": (accuracy, *np.ravel(uncertainty.in_bands(tally, BIN_LOWS[:1]).bounds())),
    }


def calibration(
    calls: Calls,
    *,
    by: By = None,
    cluster: str | None = None,
    seed: int = 0,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """How far are the confidences from the share of answers that are right?

    Rows: `ece` and the `ece_noise_floor` that a perfect detector would show; `brier`, which is
    `miscalibration` − `discrimination` + `uncertainty`; `mean_confidence` and `accuracy`. All are
    null unless every confidence lies in 0–1, or the calls were made with `logprob`.

    >>> calls = pd.DataFrame({"confidence": [0.92, 1.0], "outcome": ["correct", "wrong"]})
    >>> calibration(calls).set_index("metric").value["ece"].round(2).item()
    0.46
    """

    def rows(tally: Tally) -> dict[str, Any]:
        undefined = dict.fromkeys(_METRICS, (np.nan, np.nan, np.nan))
        named = _scores(tally.as_probabilities(), seed) if are_probabilities(tally) else undefined
        return uncertainty.metric_rows(named, tally.n)

    return analysed(rows, calls, by, cluster, lower_is_surer)


def reliability(
    calls: Calls,
    *,
    points: int = 200,
    by: By = None,
    cluster: str | None = None,
    seed: int = 0,
    lower_is_surer: bool | None = None,
) -> pd.DataFrame:
    """How often are answers of each confidence right, by an isotonic fit?

    About `points` rows of `confidence`, `n` and the `fitted` accuracy. A calibrated detector's fit
    stays between `band_low` and `band_high` at 95% of them. Empty unless confidences lie in 0–1;
    log-probabilities are shown as probabilities.
    """

    def rows(tally: Tally) -> dict[str, Any]:
        names = ("confidence", "n", "fitted", "band_low", "band_high")
        if not are_probabilities(tally):
            return {name: np.empty(0, dtype=int if name == "n" else float) for name in names}
        tally = tally.as_probabilities()
        lows = tally.landmarks(points)
        _, n, promised = _binned(tally, lows)
        means = np.clip(promised / n, lows, tally.at(np.cumsum(n) - 1))
        steps = isotonic(tally)
        fitted = (steps.right / steps.n)[steps.low.searchsorted(means, "right") - 1]
        # These bins hold few clusters each, so taking their own gaps out would hide the noise.
        draws = _calibrated_draws(tally, lows, n, promised, np.zeros(len(n)), seed)
        band = np.full((2, len(n)), np.nan)
        if not np.isnan(draws).any():
            from scipy.optimize import isotonic_regression

            fits = [isotonic_regression(each, weights=n).x for each in draws[:400]]
            band = np.quantile(fits, [0.025, 0.975], axis=0)
        return dict(zip(names, (means, n, fitted, *band), strict=True))

    return analysed(rows, calls, by, cluster, lower_is_surer)
