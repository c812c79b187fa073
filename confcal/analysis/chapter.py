"""One question of a report, with the findings that answer it and the sections that show why."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.core.text import Finding
from confcal.tasks.section import Section

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Chapter:
    """What `analyse` makes for one question, and what the page and the terminal show of it."""

    question: str
    _: KW_ONLY
    introduction: str = ""
    # One with no question is not on the page, but says how its table is written elsewhere.
    sections: tuple[Section, ...]
    # The topics of the findings that answer the question, and what to say if there are none,
    # unless that table has rows.
    topics: tuple[str, ...] = ()
    otherwise: str = ""
    unless: str = ""
    # A run's chapters make their own tables and findings. A comparison's are made together.
    tables: Callable[[Run, Analysis], Tables] = lambda run, result: {}
    findings: Callable[[Run, Analysis], Iterable[Finding | None]] = lambda run, result: ()
    # The tables that a notebook may make for itself, and whether the findings can rest on one.
    editable: tuple[str, ...] = ()
    fits: Callable[[Run, pd.DataFrame], bool] = lambda run, table: True
    # A page shows the chapters that need labels or, where the run has none, the others.
    needs_labels: bool = True
    # Whether the gate's slider comes before the sections.
    slider: bool = False


def counts_spurious(run: Run) -> bool:
    """Whether a spurious answer is an error like any other, as an inserted word is."""
    return run.scored.parts is not None


def has(column: str) -> Callable[[pd.DataFrame], bool]:
    """For `Section.applies`: the table has a value in this column."""
    return lambda table: bool(table[column].notna().any())
