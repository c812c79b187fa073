"""Does a binary score's cut-off meet its targets on new data? Is average precision covered?"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import confcal as cc
from benchmarks.simulation.study import COVERS, RARE, Case, Study, covers
from benchmarks.simulation.worlds import normals, packs_of
from confcal.confidence.gate_sweep import spurious_weight
from confcal.confidence.gate_targets import choice, just_reaching
from confcal.confidence.tally.counting import count
from confcal.core.calls import judge

RISK = 0.05


@dataclass(frozen=True)
class Screen:
    """Normal scores, the positives' higher by `gap`. Packs share a fifth of the variance."""

    n: int = 3000
    prevalence: float = 0.2
    gap: float = 2.5
    packs: int = 0
    spread: float = 0.0
    # Scores are rounded down to whole steps of this size.
    step: float = 0.0
    # The share of packs, or else of items, that get no score.
    unscored: float = 0.0

    def draw(self, rng):
        pack = packs_of(rng, self.n, self.packs, self.spread) if self.packs else None
        truth = normals(rng, self.n, pack) < ndtri(self.prevalence)
        scores = normals(rng, self.n, pack) + self.gap * truth
        scores = np.floor(scores / self.step) * self.step if self.step else scores
        luck = rng.random(self.n) if pack is None else rng.random(self.packs)[pack]
        return truth, np.where(luck < self.unscored, np.nan, scores), pack

    def rates(self, threshold, prevalence=None):
        """The true precision, recall and false positive rate."""
        recall, fpr, share = (
            ndtr(self.gap - threshold),
            ndtr(-threshold),
            prevalence or self.prevalence,
        )
        precision = share * recall / (share * recall + (1 - share) * fpr)
        return precision, recall * (1 - self.unscored), fpr

    def average_precision(self):
        return self.rates(self.gap + ndtri((np.arange(20_000) + 0.5) / 20_000))[0].mean()


def _cut_off(screen, asked, prevalence, rng):
    truth, scores, pack = screen.draw(rng)
    tally = count(scores, judge(truth, has_truth=truth).codes, None, pack)
    targets = {name.partition("_")[2]: share for name, share in asked.items()}
    weight = spurious_weight(tally, prevalence and 1 - prevalence)

    def misses(threshold):
        precision, recall, fpr = screen.rates(threshold, prevalence)
        floors = precision < targets.get("precision", 0) or recall < targets.get("recall", 0)
        return floors or fpr > targets.get("fpr", 1)

    found = choice(tally, targets, RISK, weight)
    promised = found is not None and found.status == "chosen"
    [just] = just_reaching(tally, [targets], weight)
    return {
        "Promised": promised,
        "Misses": promised and misses(found.score),
        "Just met, and misses": np.nan if np.isnan(just) else misses(just),
    }


def _case(name, screen, prevalence=None, **targets):
    return Case(name, partial(_cut_off, screen, targets, prevalence), 250 if screen.packs else 1000)


_KINDS = {
    "independent": Screen(),
    "500 items": Screen(500),
    "tied": Screen(step=0.25),
    "60 packs": Screen(packs=60),
    "200 packs": Screen(6000, packs=200),
    "100 unequal packs": Screen(packs=100, spread=1.2),
}
TARGETS = Study(
    "Cut-offs chosen for recall, a false positive rate, or several targets",
    [
        *(_case(f"Recall 80%, {x}", screen, min_recall=0.8) for x, screen in _KINDS.items()),
        _case("Recall 80%, 10% unscored", Screen(unscored=0.1), min_recall=0.8),
        _case("Recall 70%, 10% of packs unscored", Screen(packs=100, unscored=0.1), min_recall=0.7),
        *(_case(f"FPR 10%, {x}", screen, max_fpr=0.1) for x, screen in _KINDS.items()),
        _case("FPR 0.1%, 20,000 items", Screen(20_000, 0.02), max_fpr=0.001),
        _case("Precision 80%", Screen(), min_precision=0.8),
        _case("Precision 30% at 2% prevalence", Screen(), 0.02, min_precision=0.3),
        _case("Precision 3% at 0.2% prevalence", Screen(), 0.002, min_precision=0.03),
        _case("Precision 20% at 2%, 200 packs", _KINDS["200 packs"], 0.02, min_precision=0.2),
        # A narrow range of cut-offs meets both, and then none does.
        _case("Recall 85% and FPR 11%", Screen(), min_recall=0.85, max_fpr=0.11),
        _case("Recall 89% and FPR 10%", Screen(), min_recall=0.89, max_fpr=0.1),
        _case("Recall 75% and precision 75%", Screen(), min_recall=0.75, min_precision=0.75),
        _case(
            "All three, 200 packs",
            _KINDS["200 packs"],
            min_recall=0.7,
            min_precision=0.6,
            max_fpr=0.1,
        ),
    ],
    {"Misses": RARE},
)


def _covered(screen, truth, rng):
    *sides, pack = screen.draw(rng)
    calls = cc.binary.score(*sides).assign(pack=pack)
    row = cc.binary.metrics(calls, cluster="pack" if screen.packs else None).iloc[0]
    return {"Covers": covers(row.ci_low, row.ci_high, truth), "Width": row.ci_high - row.ci_low}


AVERAGE_PRECISION = Study(
    "The interval of average precision",
    [
        Case(name, partial(_covered, screen, screen.average_precision()), 600)
        for name, screen in {
            **{x: screen for x, screen in _KINDS.items() if x != "tied"},
            "100 items": Screen(100),
            "10 positives in 1,000": Screen(1000, 0.01),
            "10 positives, weak score": Screen(1000, 0.01, gap=1),
            "10 positives, nearly perfect": Screen(1000, 0.01, gap=5),
            "40 positives, nearly perfect": Screen(2000, 0.02, gap=5.5),
            "5 positives in 50": Screen(50, 0.1, gap=3),
        }.items()
    ],
    {"Covers": COVERS},
)
