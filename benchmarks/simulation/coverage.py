"""How often does a 95% interval hold the truth?"""

from functools import cache, partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

import confcal as cc
from benchmarks.simulation import populations as of
from benchmarks.simulation.study import COVERS, Case, Study, covers, named
from benchmarks.simulation.worlds import GRID, WORLDS, Truth, World, rising, tallied
from confcal import tasks
from confcal.confidence.bands import band_limits, band_rows
from confcal.confidence.discrimination import auroc
from confcal.confidence.gate_sweep import ledger
from confcal.core.estimates import spread


def _confidence(world, rng):
    tally, truth = world.tally(rng), world.truth
    bands = band_rows(tally, *band_limits(tally, 10))
    edges = np.concatenate([[-np.inf], bands["low"][1:], [np.inf]])
    in_bands = truth.between(edges[:-1], edges[1:])[1]
    threshold = world.score(np.array([0.5]))
    gate = ledger(tally, threshold)
    precision = truth.between(threshold[0])[1]
    rows = named(cc.risk_areas(tally)) | named(cc.calibration(tally))
    return {
        "AUROC": covers(*auroc(tally).bounds(), truth.auroc),
        "Bands": covers(bands["ci_low"], bands["ci_high"], in_bands),
        "Gate precision": covers(gate["precision_ci_low"], gate["precision_ci_high"], precision),
        "AUGRC": covers(*rows["augrc"], truth.augrc),
        "Brier": covers(*rows["brier"], truth.brier),
        "ECE": covers(*rows["ece"], truth.ece),
    }


CONFIDENCE = Study(
    "Coverage of the confidence intervals",
    [Case(name, partial(_confidence, world), 500) for name, world in WORLDS.items()],
    dict.fromkeys(["AUROC", "Bands", "Gate precision", "AUGRC", "Brier", "ECE"], COVERS),
)


def _metric(name, task, metric, population, n, *, rows=1, promised=True):
    """Samples of `n` items or, where each has several `rows`, of `n` clusters."""

    @cache
    def truth():
        return tasks.load(task).estimates(population())[metric].value

    def trial(rng):
        starts = rng.integers(0, len(population()) // rows, n) * rows
        run = population().take((starts[:, None] + np.arange(rows)).ravel())
        clusters = np.arange(n).repeat(rows) if rows > 1 else None
        run = run if clusters is None else run.assign(series=clusters)
        low, high = spread(tasks.load(task).estimates(run)[metric], None, clusters).bounds()
        return {"Covers": covers(low, high, truth()), "Width / truth": (high - low) / truth()}

    return Case(name, trial, 600, promised)


def _errors(metric, kind, n, promised=True):
    name = f"{metric.upper()}, {n:,} {kind} errors"
    return _metric(name, "regression", metric, partial(of.errors, kind), n, promised=promised)


def _macro_f1(classes, n, promised=True):
    name, population = f"Macro F1, {classes} classes, {n:,} items", partial(of.classes, classes)
    return _metric(name, "classification", "macro_f1", population, n, promised=promised)


METRICS = Study(
    "Coverage of the task metrics",
    [
        _metric("Key accuracy, 100 tracks", "key", "accuracy", of.keys, 100),
        _metric("Key weighted score, 30 tracks", "key", "weighted_score", of.keys, 30),
        _metric("Tempo accuracy, 100 tracks", "tempo", "accuracy", of.tempi, 100),
        *(_macro_f1(*each) for each in ((3, 60), (10, 200), (10, 2000), (50, 2000))),
        _macro_f1(50, 300, promised=False),
        *(
            _metric(f"WER, {n} utterances", "transcription", "wer", of.transcripts, n)
            for n in (20, 200)
        ),
        *(
            _metric(f"DER, {n} recordings", "diarization", "der", of.meetings, n)
            for n in (4, 6, 16)
        ),
        *(
            _metric(f"BLEU, {n} sentences", "translation", "bleu", of.translations, n)
            for n in (20, 300)
        ),
        *(_errors("mae", "lognormal", n) for n in (30, 300)),
        _errors("mse", "normal", 30),
        *(_errors("mse", "exponential", n) for n in (30, 300)),
        *(_errors("mse", "lognormal", n, promised=n > 300) for n in (30, 300, 3000)),
        _metric("MASE, 20 series", "regression", "mase", partial(of.forecasts, 8), 20, rows=8),
    ],
    {"Covers": COVERS},
)


def _words(recordings, rng, n=2400, shared=0.1):
    """Recordings differ, and within one, errors come in bursts of about ten words."""
    effects, home = rng.normal(0, np.sqrt(shared), recordings), np.arange(n) * recordings // n
    u, luck = lfilter([0.6], [1, -0.8], rng.standard_normal((2, n + 50)))[:, 50:]
    u, rest = ndtr(u), np.sqrt(1 - shared)
    right = effects[home] + rest * luck < ndtri(rising(u))
    grid = GRID[100::200]
    here = Truth(grid, ndtr((ndtri(rising(grid)) - effects[:, None]) / rest).mean(axis=0))
    found = {}
    for name, clusters in (("By item", home), ("Blocks", np.arange(n) * 40 // n), ("Words", None)):
        tally = tallied(u, right, clusters)
        gate = ledger(tally, np.zeros(1))
        low, high = gate["precision_ci_low"][0], gate["precision_ci_high"][0]
        if clusters is not None:
            found[f"{name}: new items"] = covers(low, high, _ANY_RECORDING.truth.accuracy)
            found[f"{name}: width"] = high - low
        if name != "By item":
            found[f"{name}: these items"] = covers(low, high, here.accuracy)
        if name == "Blocks":
            found["Blocks: AUROC, these items"] = covers(*auroc(tally).bounds(), here.auroc)
    return found


_ANY_RECORDING = World()
WORDS = Study(
    "Coverage of word precision with few recordings",
    [Case(f"2,400 words in {k}", partial(_words, k), 400) for k in (1, 2, 3, 5, 10)],
    dict.fromkeys(
        ["By item: new items", "Blocks: these items", "Blocks: AUROC, these items"], COVERS
    ),
)
