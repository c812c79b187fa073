"""What the tasks' reports share: long names cut to fit, and the note on unmatched ids."""

import json
from collections.abc import Iterable, Mapping

import pandas as pd

from confcal.core.text import Finding, counted


def abridged(names: Iterable[str], width: int) -> dict[str, str]:
    """The long names cut in the middle, and numbered where that would make two alike.

    >>> list(abridged(["takes/one/a.wav", "takes/two/a.wav", "b.wav"], 12).values())
    ['takes/…a.wav', 'takes/…a.wav (3)']
    """
    used = set(names)
    short = {}
    for number, name in enumerate(sorted(used), 1):
        # JSON escapes other scripts, which then take several times the room.
        half = width // 2
        while len(json.dumps(name[:half] + name[half:][-half:])) > 2 * width:
            half -= 1
        if len(name) > 2 * half:
            cut = f"{name[:half]}…{name[1 - half :]}"
            short[name] = f"{cut} ({number})" if cut in used else cut
            used.add(cut)
    return short


def shortened(
    tables: Mapping[str, pd.DataFrame], columns: Iterable[str], width: int
) -> dict[str, pd.DataFrame]:
    """The tables with long texts in these columns abridged, the same way in each."""
    texts = (table[name] for name in columns for table in tables.values() if name in table)
    short = abridged((x for each in texts for x in each.tolist() if isinstance(x, str)), width)
    changes = dict.fromkeys(columns, short)
    return {name: table.replace(changes) if short else table for name, table in tables.items()}


def unscored(n: float, noun: str) -> Finding:
    """The note on predictions that no reference matches."""
    detail = "No reference has the same id, so there is nothing to compare with."
    return Finding("note", "excluded", f"{counted(n, noun)} went unscored.", detail)
