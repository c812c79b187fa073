"""A large scored run for each task. Samples of it are runs whose true metric is known."""

from functools import cache

import numpy as np
import pandas as pd

import confcal as cc


def _rng(release=0):
    return np.random.default_rng([1, release])


def _pairs(truth, prediction, **more):
    return pd.DataFrame({"truth": truth, "prediction": prediction, **more})


@cache
def keys():
    rng, names = _rng(), np.array(["C", "G", "Am", "Cm", "F#"])
    given = rng.choice(names, 5000, p=[0.8, 0.06, 0.06, 0.03, 0.05])
    return cc.key.score(_pairs("C", given))


@cache
def tempi():
    return cc.tempo.score(_pairs(120.0, _rng().choice([120, 60, 97], 5000, p=[0.7, 0.2, 0.1])))


@cache
def classes(how_many):
    """Class k is 1/k as common as the first, and rarer classes are more often mistaken."""
    rng, shares = _rng(), 1 / np.arange(1, how_many + 1)
    true, guess = rng.choice(how_many, (2, 100_000), p=shares / shares.sum())
    wrong = rng.random(len(true)) < 0.1 + 0.25 * true / how_many
    return cc.classification.score(_pairs(true, np.where(wrong, guess, true)))


@cache
def _sentences(release, errors):
    """Releases share each sentence's length and difficulty; one sentence in 50 is garbled."""
    shared, own, truths, predictions = _rng(), _rng(1 + release), [], []
    for _ in range(3000):
        words = shared.integers(0, 500, 1 + int(shared.lognormal(2.4, 0.6)))
        rate = 0.9 if own.random() < 0.02 else shared.gamma(1.0, errors)
        edit = np.where(own.random(len(words)) < rate, own.integers(1, 6, len(words)), 0)
        given = np.repeat(np.where(edit > 2, -words - 1, words), np.take([1, 0, 2, 1, 1, 1], edit))
        truths.append(" ".join(f"w{x}" for x in words))
        predictions.append(" ".join(f"w{x}" if x >= 0 else "oops" for x in given))
    return _pairs(truths, predictions)


@cache
def transcripts(release=0, errors=0.1):
    return cc.transcription.score(_sentences(release, errors))


@cache
def translations(release=0, errors=0.3):
    return cc.translation.score(_sentences(release, errors))


@cache
def meetings():
    """Seconds of speech and of each error. Lengths and error rates are both lognormal."""
    rng = _rng()
    total, rate = rng.lognormal(7, 0.5, 20_000), rng.lognormal(-1.8, 0.6, 20_000)
    parts = rng.dirichlet([4, 2, 4], len(total)).T * total * rate
    seconds = dict(zip(("miss", "false_alarm", "confusion"), parts, strict=True))
    return pd.DataFrame({"total": total, **seconds})


@cache
def errors(kind, release=0, size=1.0):
    """Forecast errors. Releases share half the variance of the logarithm of lognormal ones."""
    rng, n = _rng(1 + release), 400_000
    skewed = np.exp((_rng().standard_normal(n) + rng.standard_normal(n)) / np.sqrt(2))
    sizes = {"normal": rng.standard_normal(n), "exponential": rng.exponential(size=n)}
    return cc.regression.score(_pairs(100.0, 100 + size * sizes.get(kind, skewed)))


@cache
def forecasts(horizon):
    """Series of `horizon` consecutive rows, each with a lognormal difficulty of its own."""
    rng, series = _rng(), np.arange(10_000)
    history = pd.DataFrame({"series": series.repeat(12), "truth": rng.normal(size=120_000)})
    sizes = rng.lognormal(0, 0.7, len(series)).repeat(horizon)
    run = _pairs(0.0, rng.normal(0, sizes), series=series.repeat(horizon))
    return cc.regression.score(run, history=history, series="series")
