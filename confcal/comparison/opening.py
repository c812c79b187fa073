"""The two sides of a comparison, each from its files or from its stored summary."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from confcal.analysis.analyse import analysed
from confcal.analysis.loading import Given
from confcal.analysis.result import Analysis, inputs
from confcal.analysis.run import Run
from confcal.analysis.settings import RunSettings
from confcal.comparison.caveats import SERIOUS
from confcal.comparison.together import load_together
from confcal.core import saved_files
from confcal.core.arrays import divide
from confcal.core.errors import InputError

SIDES = ("old", "new")
# Pairing holds both runs' rows in memory, at about 200 bytes a call.
MOST_PAIRED = 10_000_000
# These describe what a release gave and shipped with, so today's settings do not replace them.
_AS_SHIPPED = ("prediction", "confidence", "lower_is_surer", "threshold")


class Opened(NamedTuple):
    """The old side and the new. One that is only a summary has no run, and `why_not` says so."""

    runs: tuple[Run | None, ...]
    results: tuple[Analysis, ...]
    why_not: str | None

    @property
    def inputs(self) -> list[dict[str, str]]:
        """Both sides' inputs, each with its side in front of its role."""
        return [
            item | {"role": f"{side} {item['role']}"}
            for side, each in zip(SIDES, self.results, strict=True)
            for item in each.about["inputs"]
        ]


def opened(sides: list[Given], judged_on: str | Path | None) -> Opened:
    """Both sides. The summary that the old one was `judged_on` stands in for files that changed."""
    if judged_on is None:
        return _both(sides)
    saved = Analysis.load(judged_on)
    shipped = {name: getattr(saved.settings, name) for name in _AS_SHIPPED}
    old = replace(sides[0].settings, **shipped, gate=saved.settings.gate and sides[0].settings.gate)
    new, why = sides[1], "the old release's files are not the ones that it was judged on"
    # A gate that was fitted again is not the one that the old release shipped with.
    shared = {role for role, _ in {*old.paths()} & {*new.settings.paths()}} - {"run", "gate"}
    try:
        if _changed(inputs(old), saved) <= shared:
            found = _both([Given(old, {}), new])
            # A shared reference gets small repairs, and then scores both runs alike.
            repaired = _changed(found.results[0].about["inputs"], saved)
            if not repaired or _moved(saved, found.results[0]) <= SERIOUS:
                return found
            why = "the reference has changed"
    except (InputError, OSError):
        # If it was the new run that could not be read, that comes up again below.
        why = "the old release's files cannot be read"
    found = _both([Given(RunSettings(str(judged_on)), {}), new])
    found.results[0].about["other_reference"] = bool(
        shared & _changed(found.results[1].about["inputs"], saved)
    )
    return found._replace(why_not=f"{why}, so {found.why_not}")


def _changed(now: list[dict[str, str]], saved: Analysis) -> set[str]:
    """The roles of the inputs that are not the ones which a summary was made from."""
    before, after = (
        {(x["role"], x["sha256"]) for x in each} for each in (saved.about["inputs"], now)
    )
    return {role for role, _ in before ^ after}


def _moved(saved: Analysis, again: Analysis) -> float:
    """How far a run's outcomes and headline figure are from what they were, as a share."""
    before, after = (each["outcomes"]["n"].to_numpy() for each in (saved, again))
    old, new = (each["metrics"]["value"].iloc[0] for each in (saved, again))
    scale = next(iter(again.glossary.values())).most or abs(old)
    return np.fmax(
        np.abs(after - before).max() / max(1, before.sum()), divide(abs(new - old), scale)
    )


def _both(sides: list[Given]) -> Opened:
    saved = [_summary(each.settings.run) for each in sides]
    files = [each for each, result in zip(sides, saved, strict=True) if result is None]
    loaded = iter(load_together(files, most_rows=MOST_PAIRED))
    runs = tuple(next(loaded) if result is None else None for result in saved)
    results = tuple(result or analysed(run) for run, result in zip(runs, saved, strict=True))  # type: ignore[arg-type]
    left = [side for side, run in zip(SIDES, runs, strict=True) if run is None]
    return Opened(runs, results, f"only the {left[0]} run's summary is left" if left else None)


def _summary(path: str) -> Analysis | None:
    if not saved_files.is_summary(Path(path)):
        return None
    saved = Analysis.load(path)
    if "metrics" not in saved:
        raise InputError("is a comparison's summary; give a run's", file=path)
    return saved
