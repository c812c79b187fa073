"""What a table remembers: its task, clusters, direction, and settings that figures depend on.

Each is the name of a column, such as `scored_with:task=key`. Unlike `attrs`, a name survives a
file, a merge, concatenation and Polars. Unlike a cell, it is never retyped or filtered away.
"""

import pandas as pd

from confcal.core.errors import InputError, listed

_PREFIX = "scored_with:"


def is_memory(column: object) -> bool:
    """Whether a column of this name is only there to remember something."""
    return str(column).startswith(_PREFIX)


def remember(table: pd.DataFrame, **settings: object) -> pd.DataFrame:
    """The table with these settings in place of any of the same name. None forgets one.

    >>> recall(remember(pd.DataFrame({"outcome": ["wrong"]}), task="key"), "task")
    'key'
    """
    table = table.drop(columns=[column for name in settings for column in _found(table, name)])
    names = [f"{_PREFIX}{name}={value}" for name, value in settings.items() if value is not None]
    # Adding them one at a time would make pandas warn on a table of many columns.
    return pd.concat([table, pd.DataFrame(True, table.index, pd.Index(names))], axis=1)


def recall(table: pd.DataFrame, name: str) -> str | None:
    """A setting as text, or None. Rows that were made with different values of it stop."""
    found = _found(table, name)
    if len(found) > 1:
        # A merge adds a suffix to the second of two like columns, and leaves the first one full.
        copied = tuple(f"{column}_" for column in found if table[column].notna().all())
        found = {column: value for column, value in found.items() if not column.startswith(copied)}
    if len(found) > 1:
        option = name.replace("_", "-")
        raise InputError(
            f"these calls were scored with different --{option} ({listed(found.values())}); "
            "score them alike"
        )
    return next(iter(found.values()), None)


def _found(table: pd.DataFrame, name: str) -> dict[str, str]:
    """The columns that remember this setting, and the value of each."""
    start = f"{_PREFIX}{name}="
    names = map(str, table.columns.tolist())
    return {column: column.removeprefix(start) for column in names if column.startswith(start)}
