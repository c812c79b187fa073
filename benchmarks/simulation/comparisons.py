"""How often do two equally good releases seem to differ?"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

import confcal as cc
from benchmarks.simulation import populations as of
from benchmarks.simulation.study import RARE, Case, Study
from benchmarks.simulation.worlds import framed, normals, packs_of
from confcal import tasks
from confcal.comparison import significance
from confcal.core.estimates import spread

_FIGURES = {"accuracy": "Accuracy", "auroc": "AUROC", "augrc": "AUGRC"}
_FIGURES["gate_precision"] = "Gate precision"


def _releases(rng, n, accuracies, packs, unequal):
    """Two releases that share half their luck and noise. Each has an AUROC of 0.86."""
    pack = packs_of(rng, n, packs, unequal) if packs else None
    luck, noise = normals(rng, n, pack), normals(rng, n, pack)
    for accuracy in accuracies:
        right = (luck + normals(rng, n, pack)) / np.sqrt(2) < ndtri(accuracy)
        confidence = 1.5 * right + (noise + normals(rng, n, pack)) / np.sqrt(2)
        yield framed(confidence, right, pack, id=np.arange(n))


def _calls(n, accuracies, packs, unequal, paired, rng):
    old, new = _releases(rng, n, accuracies, packs, unequal)
    if not paired:
        new = next(_releases(rng, 3 * n, accuracies[1:], 3 * packs, unequal)).drop(columns="id")
    table = cc.compare(old, new, threshold=1.0, cluster="pack" if packs else None)
    equal = _FIGURES if accuracies[0] == accuracies[1] else ["auroc"]
    rows = [row for row in table.itertuples() if row.metric in equal]
    found = {_FIGURES[row.metric]: row.ci_low > 0 or row.ci_high < 0 for row in rows}
    p = np.array([row.p_value for row in rows])
    return found | {"p ≤ 0.05": np.mean(p <= 0.05), "p ≤ 0.01": np.mean(p <= 0.01)}


_DESIGNS = {
    "1,000 items": (1000, (0.8, 0.8), 0, 0),
    "200 items, 6 errors": (200, (0.97, 0.97), 0, 0),
    "300 items, 60 errors then 6": (300, (0.8, 0.98), 0, 0),
    "40 packs": (1000, (0.8, 0.8), 40, 0),
    "20 unequal packs": (1000, (0.8, 0.8), 20, 1.2),
}
CALLS = Study(
    "False alarms between equal releases",
    [
        Case(f"{name}, {'' if paired else 'un'}paired", partial(_calls, *design, paired), 200)
        for paired in (True, False)
        for name, design in _DESIGNS.items()
    ],
    dict.fromkeys([*_FIGURES.values(), "p ≤ 0.05"], RARE),
)


def _resampled(metric, calls, times):
    """The metric in each resample, `times` saying how often that draws each item."""

    def sums(*names):
        return times @ calls[list(names)].to_numpy(dtype=float)

    if metric == "wer":
        edits = sums("substitutions", "deletions", "insertions").sum(axis=1)
        return edits / sums("truth_words")[:, 0]
    if metric == "mae":
        return times @ calls["error"].abs().to_numpy() / len(calls)
    matches, ngrams = (sums(*(f"{x}_{n}" for n in (1, 2, 3, 4))) for x in ("matches", "ngrams"))
    penalty = np.exp(np.minimum(0, 1 - sums("truth_length")[:, 0] / ngrams[:, 0]))
    return 100 * penalty * (matches / ngrams).prod(axis=1) ** 0.25


def _against_bootstrap(task, metric, population, worse, n, changed, rng):
    def side(calls):
        estimate = tasks.load(task).estimates(calls)[metric]
        bounds = spread(estimate, None, None).bounds()
        return significance.Measured(estimate.value, *bounds, estimate.influence)

    rows, others = rng.integers(0, len(population(0)), (2, n))
    draws = rng.integers(0, n, (1000, n)) + n * np.arange(1000)[:, None]
    times = np.bincount(draws.ravel(), minlength=1000 * n).reshape(1000, n).astype(float)
    # A fair coin says which release is the old one, so the two are exactly as good.
    first = int(rng.integers(2))
    old, found = population(first).take(rows), {}
    before, resampled = side(old), _resampled(metric, old, times)
    for name, new in (("Alarm", population(1 - first)), ("Power", worse(1 - first))):
        new = pd.concat([new.take(rows[:changed]), old[changed:]])
        ours = significance.paired(before, side(new), np.ones(n), skewed=metric != "bleu")
        low, high = np.quantile(_resampled(metric, new, times) - resampled, [0.025, 0.975])
        found[f"{name}: ours"] = ours.low > 0 or ours.high < 0
        found[f"{name}: bootstrap"] = low > 0 or high < 0
    apart = significance.independent(before, side(population(first).take(others)))
    return found | {"Alarm: unpaired": apart.low > 0 or apart.high < 0}


_TASKS = (
    ("transcription", "wer", of.transcripts, partial(of.transcripts, errors=0.16)),
    ("translation", "bleu", of.translations, partial(of.translations, errors=0.42)),
    (
        "regression",
        "mae",
        partial(of.errors, "lognormal"),
        partial(of.errors, "lognormal", size=1.4),
    ),
)
BOOTSTRAP = Study(
    "Paired intervals beside a percentile bootstrap of 1,000 resamples",
    [
        Case(f"{each[1].upper()}, {name}", partial(_against_bootstrap, *each, *sizes), 200)
        for each in _TASKS
        for name, *sizes in (
            ("15 items", 15, 15),
            ("200 items", 200, 200),
            ("20 of 200 change", 200, 20),
        )
    ],
    dict.fromkeys(["Alarm: ours", "Alarm: unpaired"], RARE),
)
