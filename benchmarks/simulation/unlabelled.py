"""How near is the estimate for a run with no labels, and when is it withheld?"""

from functools import cache, partial

import numpy as np
from scipy import special

import confcal as cc
from benchmarks.simulation.study import COVERS, RARE, Case, Study, covers
from confcal.confidence.mixture import Mixture
from confcal.confidence.tally.counting import count
from confcal.core.calls import CORRECT, SILENT, SPURIOUS, WRONG, outcome_codes

GATE, KEYLESS = 0.7, (SPURIOUS, SILENT)


def _judged(labelled, new, seed, named=True):
    """Each side is (confidences, outcome codes, clusters). The new side's outcomes are hidden."""
    scores, codes, clusters = new
    hidden = count(scores, np.zeros_like(codes), clusters=clusters if named else None)
    found = Mixture(count(labelled[0], labelled[1], clusters=labelled[2]), GATE, seed).explain(
        hidden
    )
    precision, share = np.mean(codes[scores >= GATE] == CORRECT), np.isin(codes, KEYLESS).mean()
    trusted = np.mean(labelled[1][labelled[0] >= GATE] == CORRECT)
    return {
        "Withheld": found.status == "changed",
        "Error": abs(found.precision.value - precision),
        "Error of trusting the test set": abs(trusted - precision),
        "Precision covered": covers(*found.precision[1:], precision),
        "Width": found.precision.ci_high - found.precision.ci_low,
        "Share covered": covers(*found.no_truth_share[1:], share),
    }


@cache
def _loops():
    calls = cc.load(cc.examples.settings("key")).calls
    scores = calls["confidence"].where(calls["prediction"].notna()).to_numpy()
    return scores, outcome_codes(calls), calls["pack"].cat.codes.to_numpy()


def _from_loops(share, rng, named=True, change=lambda scores: scores):
    """Half of the bundled packs are labelled, and 5,000 loops are drawn from the other half."""
    scores, codes, packs = _loops()
    labelled = rng.permutation(packs.max() + 1)[packs] % 2 == 0
    keyless = rng.binomial(5000, share)
    rows = np.concatenate(
        [
            rng.choice(np.flatnonzero(~labelled & (np.isin(codes, KEYLESS) == kind)), n)
            for kind, n in ((True, keyless), (False, 5000 - keyless))
        ]
    )
    old = scores[labelled], codes[labelled], packs[labelled]
    new = change(scores[rows]), codes[rows], packs[rows]
    return _judged(old, new, int(rng.integers(2**32)), named)


def _drawn(rng, n, share, apart, packs, harder=0.0):
    """Items whose kinds lie `apart` standard deviations from each other."""
    pack = rng.integers(packs, size=n) if packs else None
    moved, easier = rng.normal(0, 0.4, (2, packs))[:, pack] if packs else (0, 0)
    keyless = rng.random(n) < share
    logit = rng.normal(1.2 - harder - apart * keyless + moved, 1)
    right = rng.random(n) < special.expit(logit + easier)
    codes = np.where(keyless, SPURIOUS, np.where(right, CORRECT, WRONG)).astype(np.int8)
    return special.expit(logit), codes, pack


def _simulated(rng, n=2000, m=5000, before=1 / 3, share=0.8, apart=2.5, packs=0, harder=0.0):
    labelled = _drawn(rng, n, before, apart, packs)
    return _judged(labelled, _drawn(rng, m, share, apart, packs, harder), int(rng.integers(2**32)))


_WORLDS = {
    "Independent items": {},
    "300 labelled items": {"n": 300},
    "200 new items": {"m": 200},
    "Kinds that overlap": {"apart": 0.8},
    "Kinds that are alike": {"apart": 0.0},
    "No keyless item in the new run": {"share": 0.0},
    "20 packs": {"packs": 20},
    "100 packs": {"packs": 100},
    "No keyless item in either run": {"before": 0.0, "share": 0.0},
    "The same, with harder input": {"before": 0.0, "share": 0.0, "harder": 0.2},
}
_CHANGES = {
    "times 0.9": lambda scores: 0.9 * scores,
    "plus 0.05": lambda scores: scores + 0.05,
    "squared": np.square,
}
ESTIMATES = Study(
    "A run with no labels",
    [
        *(
            Case(f"Loops, {share:.0%} keyless", partial(_from_loops, share), 400)
            for share in (0.1, 1 / 3, 0.6, 0.8)
        ),
        Case("The same, new packs not named", partial(_from_loops, 0.8, named=False), 400),
        *(Case(name, partial(_simulated, **how), 400) for name, how in _WORLDS.items()),
        *(
            Case(f"Loops, confidence {name}", partial(_from_loops, 1 / 3, change=how), 100, False)
            for name, how in _CHANGES.items()
        ),
    ],
    {"Withheld": RARE, "Precision covered": COVERS, "Share covered": COVERS},
)
