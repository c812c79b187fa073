"""The few confidences that keep the rest from being read as probabilities."""

import numpy as np

from confcal.analysis.run import Run
from confcal.core.calls import SPURIOUS, outcome_codes
from confcal.core.text import Finding, counted, exact

# Strays are few when they are this share of the answers at most, or have only this many values.
FEW_SHARE, NAMED = 0.05, 3


def stray_finding(run: Run) -> Finding | None:
    """The finding on calibration, where a few confidences outside 0 to 1 are all that stops it."""
    tally = run.tally
    n = tally.n - int(tally.under(1.0, "right").sum() - tally.under(0.0).sum())
    if tally.sign < 0 or not 0 < n < tally.n / 2:
        return None
    scores = [each.scores[(each.scores < 0) | (each.scores > 1)] for each in tally.by_outcome]
    values = np.unique(np.concatenate(scores))
    if n > FEW_SHARE * tally.n and len(values) > NAMED:
        return None
    detail = (
        f"The other {tally.n - n:,} lie within it. Fix {_some([*map(exact, values)])}, "
        "or use --missing for a value that stands for no confidence."
    )
    headline = f"Calibration is not checked, because of {counted(n, 'confidence')} outside 0 to 1."
    return Finding("calibration", "undefined", headline, detail, _rows(run))


def _rows(run: Run) -> str:
    """Where the strays are, unless the calls are no longer the file's rows."""
    if run.scanned or run.scored.parts is not None:
        return ""
    calls = run.scored.calls
    scores = calls["confidence"].to_numpy()
    rows = calls.index[((scores < 0) | (scores > 1)) & (outcome_codes(calls) <= SPURIOUS)]
    return f"See {'row' if len(rows) == 1 else 'rows'} {_some([*map(str, rows)])}."


def _some(texts: list[str]) -> str:
    more = len(texts) - NAMED
    return ", ".join(texts[:NAMED]) + (f" and {more:,} more" if more > 0 else "")
