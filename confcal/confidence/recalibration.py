"""A map from any confidence to the probability of being right."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from confcal.confidence import fair_sample
from confcal.confidence.calibration import BIN_LOWS, Steps, are_probabilities, isotonic
from confcal.confidence.tally import Tally
from confcal.confidence.tally.sorted_scores import SortedScores
from confcal.confidence.tally.tables import Calls, whole
from confcal.core import saved_files
from confcal.core.arrays import Floats, Ints, starts
from confcal.core.errors import InputError
from confcal.core.text import exact, percent

FORMAT = 1
# With fewer calls than this, isotonic steps follow the noise and a smooth curve does better.
FEWEST_FOR_ISOTONIC = 1000
Method = Literal["logistic", "isotonic"]


@dataclass(frozen=True)
class Recalibration:
    """Straight lines between ascending confidences, and level beyond both ends."""

    method: str
    confidence: list[float]
    probability: list[float]
    n: int
    # Rows of `metric`, `before` (null unless the confidences were probabilities), `after` (out
    # of fold) and `constant` (always answering the base rate).
    judged: list[dict[str, Any]]

    def apply(self, confidence: ArrayLike) -> Any:
        """The probability for a confidence, or for each of many; null stays null."""
        values = np.asarray(confidence, dtype=float)
        return _between(values, np.array(self.confidence), np.array(self.probability))[()]

    __call__ = apply

    @property
    def evaluation(self) -> pd.DataFrame:
        """How the map does on calls that it was not fitted to."""
        table = pd.DataFrame(self.judged, columns=["metric", "before", "after", "constant"])
        return table.astype(dict.fromkeys(table.columns[1:], float))

    def to_json(self) -> str:
        """The map as versioned JSON."""
        return json.dumps({"format": FORMAT, **vars(self)}, allow_nan=False) + "\n"

    def save(self, path: str | Path) -> None:
        """Write `to_json` to a file."""
        saved_files.write({Path(path): self.to_json()})

    @classmethod
    def load(cls, path: str | Path) -> "Recalibration":
        """A map that `save` wrote."""
        names = [field.name for field in fields(cls)]
        saved = saved_files.read(path, "recalibration map", FORMAT, names)
        if not _is_map(saved["confidence"], saved["probability"]):
            raise InputError("holds no map to probabilities; make it again", file=path)
        return cls(**{name: saved[name] for name in names})


def _between(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """`np.interp`, with the scale stretched where knots are so close that a slope overflows."""
    stretch = 2.0**60 if (knots[1:] < knots[:-1] + 1e-306).any() else 1.0
    mapped = np.interp(np.clip(values, knots[0], knots[-1]) * stretch, knots * stretch, heights)
    return np.where(np.isnan(values), np.nan, mapped)


def _is_map(confidence: Any, probability: Any) -> bool:
    """Interpolating between knots that are out of order would give wrong numbers silently."""
    try:
        x, y = np.array([confidence, probability], dtype=float)
        return x.ndim == 1 and len(x) > 0 and all(x[1:] > x[:-1]) and all((y >= 0) & (y <= 1))
    except (TypeError, ValueError):
        return False


def _counts(tally: Tally) -> tuple[Floats, Ints]:
    """Every distinct score, and each outcome's calls at it."""
    scores, under = tally.distinct()
    return scores, np.diff(under, append=tally.counts[:, None])


def _logistic(tally: Tally) -> tuple[Floats, Floats]:
    """A logistic curve on standardised scores, with a ridge that keeps separated data finite."""
    scores, counts = _counts(tally)
    right, n = counts[0], counts.sum(axis=0)
    reach = np.abs(scores).max() or 1.0
    centre = np.average(scores / reach, weights=n)
    scale = np.sqrt(np.average((scores / reach - centre) ** 2, weights=n)) or 1.0

    def design(x: Floats) -> Floats:
        return np.column_stack([np.ones(len(x)), (x / reach - centre) / scale])

    x, ridge, beta = design(scores), np.array([0.1, 1.0]), np.zeros(2)
    for _ in range(200):
        p = special.expit(x @ beta)
        curvature = (x.T * (n * p * (1 - p))) @ x + np.diag(ridge)
        step = np.linalg.solve(curvature, x.T @ (right - n * p) - ridge * beta)
        beta += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    knots = np.union1d(tally.landmarks(48), np.linspace(scores[0], scores[-1], 33))
    return knots, special.expit(design(knots) @ beta)


def _finite(tally: Tally) -> Tally:
    """Scores of −∞ moved to just under the rest, since a map is level beyond its ends."""
    least = tally.at([tally.infinite])[0] if tally.infinite < tally.n else 0.0
    floor = np.nextafter(least, np.finfo(float).min)
    raised = (replace(each, scores=np.maximum(each.scores, floor)) for each in tally.by_outcome)
    return replace(tally, by_outcome=tuple(raised))


def _doubted(steps: Steps) -> Steps:
    """The steps with one call of the other kind added to an end that is all right or all wrong.

    So 19 of 19 is 95%. An end of very few calls must then be pooled with its neighbour.
    """
    right, n = steps.right.copy(), steps.n.copy()
    if steps.right[-1] == steps.n[-1]:
        n[-1] += 1
    if steps.right[0] == 0:
        right[0], n[0] = 1, n[0] + 1
    return steps._replace(right=right, n=n)


def _fit(tally: Tally, method: Method) -> tuple[Floats, Floats]:
    from scipy.optimize import isotonic_regression

    tally = _finite(tally) if tally.infinite else tally
    if method == "logistic":
        knots, heights = _logistic(tally)
        # A curve runs on to certainty at a far-out score, which no number of calls can show.
        return knots, heights.clip(1 / (tally.n + 1), tally.n / (tally.n + 1))
    steps = _doubted(isotonic(tally))
    knots, firsts = np.unique(np.column_stack([steps.low, steps.high]), return_index=True)
    return knots, isotonic_regression(steps.right / steps.n, weights=steps.n).x[firsts // 2]


def _held_out(tally: Tally, folds: int, seed: int) -> list[list[Ints]]:
    """For each outcome and fold, how many of each entry's calls the fold holds out."""
    rng = np.random.default_rng(seed)
    if tally.clustered:
        codes: list[Any] = [each.clusters for each in tally.by_outcome]
        present = np.unique(np.concatenate(codes))
        homes = rng.permutation(len(present)) % folds
        owners = [homes[present.searchsorted(each)] for each in codes]
        return [
            [each.sizes() * (owner == fold) for fold in range(folds)]
            for each, owner in zip(tally.by_outcome, owners, strict=True)
        ]
    # Dealing sorted calls out in turn would make each fold a copy of the rest, and flatter the map.
    return [list(rng.multinomial(each.sizes(), [1 / folds] * folds).T) for each in tally.by_outcome]


def _weighted(scores: Floats, sizes: Ints) -> SortedScores:
    present = sizes > 0
    return SortedScores(scores[present], starts(sizes[present]))


def _errors(probabilities: Floats, sizes: Ints, right: bool) -> Floats:
    """The summed squared error, then the summed error in each of ECE's bins."""
    gaps = right - probabilities
    bins = BIN_LOWS.searchsorted(probabilities, "right") - 1
    return np.append(np.sum(gaps**2 * sizes), np.bincount(bins, gaps * sizes, len(BIN_LOWS)))


def _figures(errors: Floats, fitted: bool) -> tuple[float, float]:
    """Brier and ECE, from each fold's `_errors` as shares of the run."""
    gaps = errors[:, 1:]
    # A lucky fold lifts the map that the others are judged by, so their gaps cancel as those of
    # new data would not. The scatter between the folds puts that noise back, as a mean size.
    scatter = np.sqrt(2 / np.pi * len(gaps)) * gaps.std(axis=0) if fitted else 0.0
    return float(errors[:, 0].sum()), float(np.hypot(gaps.sum(axis=0), scatter).sum())


def _judge(tally: Tally, method: Method, folds: int, seed: int) -> list[dict[str, Any]]:
    sums = {name: np.zeros((folds, len(BIN_LOWS) + 1)) for name in ("before", "after", "constant")}
    if not are_probabilities(tally):
        del sums["before"]
    if not tally.clustered:
        # One entry a score, so that the folds are the same however the calls were given.
        scores, counts = _counts(tally)
        tally = replace(tally, by_outcome=tuple(_weighted(scores, sizes) for sizes in counts))
    for fold, held in enumerate(zip(*_held_out(tally, folds, seed), strict=True)):
        rest = [
            _weighted(p.scores, p.sizes() - out)
            for p, out in zip(tally.by_outcome, held, strict=True)
        ]
        training = replace(tally, by_outcome=tuple(rest))
        if not training.n:
            return []
        knots, fitted = _fit(training, method)
        for row, (each, out) in enumerate(zip(tally.by_outcome, held, strict=True)):
            scores, sizes = each.scores[out > 0], out[out > 0]
            base = np.full(len(scores), training.counts[0] / training.n)
            guesses = {
                "before": tally.probability(scores),
                "after": _between(scores, knots, fitted),
                "constant": base,
            }
            for name, total in sums.items():
                total[fold] += _errors(guesses[name], sizes, row == 0)
    figures = {name: _figures(total / tally.n, name != "before") for name, total in sums.items()}
    return [
        {"metric": metric, "before": None} | {name: each[i] for name, each in figures.items()}
        for i, metric in enumerate(("brier", "ece"))
    ]


def recalibrate(
    calls: Calls,
    *,
    method: Method | None = None,
    folds: int = 5,
    cluster: str | None = None,
    seed: int = 0,
    lower_is_surer: bool | None = None,
) -> Recalibration:
    """What probability of being right does each confidence stand for?

    The fit is logistic under 1,000 calls and isotonic from there. It is judged out of fold, whole
    clusters at a time (`folds=0` skips that), then fitted to every call. Labels that are no fair
    sample of the run give no map. None says 0% or 100%, since the next call may differ.

    >>> outcomes = ["wrong", "wrong", "correct", "correct"]
    >>> fit = recalibrate(pd.DataFrame({"confidence": [1e6, 2e6, 3e6, 4e6], "outcome": outcomes}))
    >>> fit.apply([1e6, 2.5e6, 4e6]).round(2).tolist()
    [0.22, 0.5, 0.78]
    """
    if method not in (None, "logistic", "isotonic"):
        raise InputError(f"there is no method {method!r}; use logistic or isotonic")
    tally = whole(calls, cluster, lower_is_surer)
    if not tally.n:
        raise InputError("no judged answer has a confidence; name its column with --confidence")
    if gap := fair_sample.gap(tally):
        raise InputError(
            f"the labelled answers are no fair sample of this run: {percent(gap.labelled)} have a "
            f"confidence {'under' if tally.sign > 0 else 'over'} "
            f"{exact(tally.confidence(gap.score))}, against {percent(gap.unlabelled)} of the "
            "unlabelled ones; label a random sample, and fit the map to that"
        )
    method = method or ("logistic" if tally.n < FEWEST_FOR_ISOTONIC else "isotonic")
    knots, fitted = _fit(tally, method)
    order = slice(None, None, int(tally.sign))
    judged = _judge(tally, method, folds, seed) if folds > 1 else []
    confidences = tally.confidence(knots)[order].tolist()
    return Recalibration(method, confidences, fitted[order].tolist(), tally.n, judged)
