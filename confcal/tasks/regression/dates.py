"""The order in time of a history's rows, from whichever column dates them."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.errors import InputError

# These say when a value was seen, even as plain numbers. Another date may say when it was saved.
_NAMES = ("ds", "date", "datetime", "timestamp")
_DAY_OR_MONTH_FIRST = r"(\d\d?)[/.-](\d\d?)[/.-](?:\d\d|\d{4})(?:[ T].*)?"
_DATE = rf"{_DAY_OR_MONTH_FIRST}|\d{{4}}[-/. ]?Q\d|\d{{4}}[-/]\d.*|.*[A-Za-z]{{3}}.*\b\d{{4}}\b.*"


def in_order(history: pd.DataFrame, series: Ints, spent: Collection[object]) -> Ints:
    """The rows by series and then by date; as they stand, where no column dates them."""
    given = np.argsort(series, kind="stable")
    inside = np.diff(series[given]) == 0
    others = [column for name, column in history.items() if name not in spent]
    if history.index.dtype.kind == "M":
        others.append(history.index.to_series())
    dated = [(column, found) for column in others if (found := list(_readings(column)))]
    dated = [each for each in dated if columns.folded(each[0].name) in _NAMES] or dated
    orders = []
    for column, readings in dated:
        steps = [np.diff(times[given])[inside] for times in readings]
        if not any((each >= 0).all() for each in steps):
            orders += [_sorted(column, times, series, inside) for times in readings]
        # Dates that repeat, such as the day of the export, are no evidence for the order.
        elif any((each > 0).all() for each in steps):
            orders.append(given)
        if orders and any((order != orders[0]).any() for order in orders):
            raise InputError(
                "can be put in order of time in several ways; write its dates as 2024-01-31, "
                "in a column named date",
                column=column.name,
            )
    return orders[0] if orders else given


def _sorted(column: pd.Series, times: Floats, series: Ints, inside: Bools) -> Ints:
    if np.isnan(times).any():
        columns.reject(column, np.isnan(times), "is no date; write every one as 2024-01-31")
    order = np.lexsort((times, series))
    if (tied := inside & (np.diff(times[order]) == 0)).any():
        problem = "dates two rows of a series that is out of order; sort it, or give --series"
        columns.reject(column.iloc[order[1:]], tied, problem)
    return order


def _readings(column: pd.Series) -> Iterator[Floats]:
    """Each way to read a column as times: none, one, or with the day and the month swapped."""
    if columns.holds_lists(column) or 2 * len(filled := column.dropna()) <= len(column):
        return
    text = str(filled.iloc[0]).strip()
    if re.fullmatch(columns.NUMBER, text) and columns.folded(column.name) in (*_NAMES, "year"):
        yield columns.numbers(column)
    if not re.fullmatch(_DATE, text):
        return
    codes, names = columns.label_codes(column)
    # Only the order matters, so a quarter may stand as the month of the same number.
    texts = pd.Series(names, dtype="str").str.replace(r"[-/. ]?Q(\d)$", r"-0\1", regex=True)
    readings = [pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)]
    if readings[0].isna().any():
        leading = pd.to_numeric(texts.str.extract(f"^{_DAY_OR_MONTH_FIRST}")[0])
        readings = []
        for dayfirst in (False, True) if leading.notna().any() else (False,):
            times = pd.to_datetime(
                texts, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True
            )
            # pandas swaps the two wherever the order that was asked for cannot hold.
            kept = leading.isna() | (leading == (times.dt.day if dayfirst else times.dt.month))
            readings.append(times.where(kept))
    most = max(times.count() for times in readings)
    for times in readings:
        if times.count() == most > 0:
            yield np.append(times.rank(method="dense"), np.nan)[codes]
