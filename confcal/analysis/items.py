"""Items as a report may show them."""

from pathlib import PureWindowsPath

import pandas as pd

from confcal.core.calls import PART_OF

LONGEST_CELL = 160


def short_ids(ids: pd.Series) -> pd.Series:
    """Ids as text, those that are absolute paths cut to their file names."""

    def short(text: str) -> str:
        path = PureWindowsPath(text)
        return path.name if path.root or text.startswith("~") else text

    return ids.astype("str").map(short, na_action="ignore")


def shown_rows(calls: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Calls as a report may show them: which item, then these columns, with long text cut."""
    key = next((name for name in (PART_OF, "id") if name in calls), None)
    table = pd.DataFrame({"id": short_ids(calls[key]).array} if key else {"row": calls.index})
    for name in (name for name in dict.fromkeys(names) if name in calls and name not in table):
        cells = calls[name].reset_index(drop=True)
        if cells.dtype.kind not in "iuf":
            cells = cells.astype("str")
            cells = cells.mask(cells.str.len() > LONGEST_CELL, cells.str[: LONGEST_CELL - 1] + "…")
        table[name] = cells
    return table
