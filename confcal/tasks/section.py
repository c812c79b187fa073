"""One table of a report, and all that the page, the terminal and the JSON need to know of it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import pandas as pd

from confcal.core.labels import Column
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
    # The columns to show, in order. With none, all are shown as they are.
    columns: Mapping[str, Column] = field(default_factory=dict)
    # What the table shows, in a sentence or two.
    finding: Callable[[pd.DataFrame], Finding | None] | None = None
    # It holds items' ids, texts or values, so `--mistakes 0` leaves it empty.
    shows_items: bool = False
    # Its heading in `confcal score`, which prints only the tables that have one.
    terminal: str = ""
    # "alignment" sets the rows of `cc.transcription.alignment` as running text.
    layout: Literal["table", "alignment"] = "table"
