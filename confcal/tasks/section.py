"""One table of a report, and all that the page, the terminal and the JSON need to know of it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import pandas as pd

from confcal.core.labels import Column, Metric
from confcal.core.text import Finding


@dataclass(frozen=True)
class Section:
    """A question, the name of the table that answers it, and a caption on how to read that.

    >>> late = Section("Which are late?", "delays", columns={"late": Column("Late", "percent")})
    """

    question: str
    table: str
    caption: str = ""
    _: KW_ONLY
    # A function from the table to an Altair chart, or the name of one in `cc.charts`.
    chart: Callable[[pd.DataFrame], object] | str | None = None
    # The columns to show, in order; None hides one. Any in front of these name the slice, and are
    # shown as they are. So is the whole table, if none is declared.
    columns: Mapping[str, Column | None] = field(default_factory=dict)
    # What the table shows, in a sentence or two.
    finding: Callable[[pd.DataFrame], Finding | None] | None = None
    # It holds items' ids, texts or values, so `--mistakes 0` leaves it empty.
    shows_items: bool = False
    # Its heading in `confcal score`, which prints only the tables that have one.
    terminal: str = ""

    # A task seldom needs the rest.
    # Whether a table that has rows is worth showing.
    applies: Callable[[pd.DataFrame], bool] = lambda table: True
    # From the analysis, its own terms for this run (see `Words`), such as whom it counts.
    terms: Callable[[Any], Mapping[str, str]] = lambda result: {}
    # Whether the page folds it away. By default only a chapter's first section is in view.
    folded: bool | None = None
    # A longer table is cut to its first rows, or a "curve" to evenly spaced ones.
    most_rows: int = 30
    layout: Literal["table", "curve", "items", "metrics", "changes", "slices", "alignment"] = (
        "table"
    )
    # For "metrics": those of its rows that are not in the run's glossary.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    # Another table to fold away under the chart, or "" for none.
    numbers: str | None = None
    # The keyword that its chart takes from the page.
    chart_takes: Literal["threshold", "glossary"] | None = None
