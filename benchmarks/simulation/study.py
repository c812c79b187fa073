"""Repeat a trial, average what it returns, and hold that against a promise."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

# One simulated run. It returns shares by name: mostly whether something happened.
Trial = Callable[[np.random.Generator], Mapping[str, float]]


class Promise(NamedTuple):
    """The range in which a rate must lie."""

    least: float
    most: float

    def broken(self, values: pd.Series, chance: float) -> bool:
        """Whether a method that just keeps the promise does this badly with under that chance."""
        values = values.dropna()
        if self.least < 0:
            # A lead in points is no count of events, so its own scatter is the yardstick.
            return values.mean() + stats.t.isf(chance, len(values) - 1) * values.sem() < self.least
        fewest = stats.binom.ppf(chance, len(values), self.least)
        return not fewest <= values.sum() <= stats.binom.isf(chance, len(values), self.most)


COVERS, RARE = Promise(0.93, 1.0), Promise(0.0, 0.05)


class Case(NamedTuple):
    """A row of a table. One that is not `promised` shows where a method stops working."""

    name: str
    trial: Trial
    runs: int
    promised: bool = True

    def measure(self, runs: int) -> pd.DataFrame:
        """A row per run. Fewer runs are the first of the same sequence."""
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        return pd.DataFrame([self.trial(rng) for _ in range(runs)], dtype=float)


@dataclass(frozen=True)
class Study:
    """A table of cases, and the promise on each column that has one."""

    title: str
    cases: list[Case]
    promises: Mapping[str, Promise]

    def table(self) -> str:
        """Each mean as a percentage, in bold where Monte Carlo error cannot excuse it (at 1%)."""
        found = [case.measure(case.runs) for case in self.cases]
        columns = list(dict.fromkeys(name for runs in found for name in runs))

        def cell(runs: pd.DataFrame, column: str) -> str:
            if column not in runs or runs[column].isna().all():
                return ""
            broken = column in self.promises and self.promises[column].broken(runs[column], 0.01)
            return ("**{:.1f}**" if broken else "{:.1f}").format(100 * runs[column].mean())

        rows = [["Data", "Runs", *columns], ["---", *["--:"] * (1 + len(columns))]]
        for case, runs in zip(self.cases, found, strict=True):
            name = case.name if case.promised else f"{case.name} †"
            rows.append([name, f"{case.runs:,}", *(cell(runs, column) for column in columns)])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def covers(low, high, truth) -> float:
    """The share of these intervals that hold the truth; null where none was given."""
    low, high = np.atleast_1d(low, high)
    held = ((low - 1e-9 <= truth) & (truth <= high + 1e-9))[~np.isnan(low)]
    return held.mean() if len(held) else np.nan


def named(table: pd.DataFrame) -> dict:
    """The rows of a table by their metric."""
    columns = [table[name].tolist() for name in ("metric", "ci_low", "ci_high")]
    return {name: bounds for name, *bounds in zip(*columns, strict=True)}
