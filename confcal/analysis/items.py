"""Items as a report may show them."""

from collections import Counter
from pathlib import PureWindowsPath

import pandas as pd

from confcal.core.calls import PART_OF
from confcal.core.excerpts import differing_parts
from confcal.core.text import short_names

LONGEST_CELL = 160


def short_ids(ids: pd.Series) -> pd.Series:
    """Ids as text. An absolute path keeps its file name, and the folders that tell it apart.

    >>> short_ids(pd.Series(["/data/ann/1.wav", "/data/bob/1.wav", "/data/bob/2.wav"])).tolist()
    ['ann/1.wav', 'bob/1.wav', '2.wav']
    """
    ids = ids.astype("str")
    short = {text: text for text in ids.dropna().unique()}
    paths = {x: PureWindowsPath(x).parts for x in short if PureWindowsPath(x).root or x[:1] == "~"}
    depth = 1
    while paths:
        for text, parts in paths.items():
            short[text] = "/".join(parts[-depth:]) if depth < len(parts) else text
        uses = Counter(short.values())
        paths = {x: parts for x, parts in paths.items() if uses[short[x]] > 1 and short[x] != x}
        depth += 1
    cut = short_names(short.values(), LONGEST_CELL)
    return ids.map(lambda text: cut[short[text]], na_action="ignore")


def shown_rows(calls: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Calls as a report may show them: which item, then these columns, with long text cut."""
    key = next((name for name in (PART_OF, "id") if name in calls), None)
    table = pd.DataFrame({"id": short_ids(calls[key]).array} if key else {"row": calls.index})
    if {"truth", "prediction"} <= {*calls.columns} and calls["truth"].dtype.kind == "O":
        truths, answers = differing_parts(calls["truth"], calls["prediction"], LONGEST_CELL)
        calls = calls.assign(truth=truths, prediction=answers)
    for name in (name for name in dict.fromkeys(names) if name in calls and name not in table):
        cells = calls[name].reset_index(drop=True)
        if cells.dtype.kind not in "iuf":
            cells = cells.astype("str")
            cells = cells.mask(cells.str.len() > LONGEST_CELL, cells.str[: LONGEST_CELL - 1] + "…")
        table[name] = cells
    return table
