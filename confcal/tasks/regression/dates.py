"""The order in time of a history's rows, from whichever column dates them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.errors import InputError

# These say when a value was seen, even as plain numbers. Another date may say when it was saved.
_NAMES = ("ds", "date", "datetime", "timestamp", "time_idx", "time_index", "timestep", "time_step")
# These may count time, or measure it.
_LIKE_TIME = r"(.*[ ._])?(t|time|step|period|epoch|day|week|month|quarter|date)([ ._].*)?"
_DAY_OR_MONTH_FIRST = r"(\d\d?)[/.-](\d\d?)[/.-](?:\d\d|\d{4})(?:[ T].*)?"
_DATE = rf"{_DAY_OR_MONTH_FIRST}|\d{{4}}[-/]\d.*|.*[A-Za-z]{{3}}.*\b\d{{4}}\b.*"
# 2020Q1, 2020M01 or 2020-W05.
_PERIOD = r"(\d{4})[-/. _]?[QMWHSqmwhs](\d\d?)"
# A spreadsheet's Jan-20, whose number is a year or a day.
_SHORT_MONTH = r"[A-Za-z]{3}[-/ ]\d\d|\d\d[-/ ][A-Za-z]{3}"
_REMEDY = "write its dates as 2024-01-31, in a column named date"


def in_order(
    others: Sequence[pd.Series], series: Ints, values: Floats
) -> tuple[Ints, list[pd.Series]]:
    """The rows by series and then by date, and those of the other columns that date each row.

    Where none does, the rows stay as they stand.
    """
    given = np.argsort(series, kind="stable")
    inside = np.diff(series[given]) == 0
    read = [(column, list(_readings(column))) for column in others]
    dated = [(column, readings) for column, readings in read if readings]
    dated = [each for each in dated if columns.folded(each[0].name) in _NAMES] or dated
    orders, clocks = [], []
    for column, readings in dated:
        steps = [np.diff(times[given])[inside] for times in readings]
        if not (steps[0] > 0).all():
            _refuse_repeats(column, readings[0], series, values, inside)
        if not any((each >= 0).all() for each in steps):
            orders += [_sorted(column, times, series, inside) for times in readings]
        elif any((each > 0).all() for each in steps):
            orders.append(given)
        else:
            continue  # Dates that repeat, such as the day of the export, show no order.
        clocks.append(column)
        if any((order != orders[0]).any() for order in orders):
            problem = f"can be put in order of time in several ways; {_REMEDY}"
            raise InputError(problem, column=column.name)
    for column, readings in () if orders else read:
        if not readings:
            _refuse_unread(column.iloc[given], series[given], inside)
    return orders[0] if orders else given, clocks


def _refuse_repeats(
    column: pd.Series, times: Floats, series: Ints, values: Floats, inside: Bools
) -> None:
    """A row that is written twice adds a step of 0. Dates that are only coarse differ in value."""
    order = np.lexsort((times, series))
    tied = inside & (np.diff(times[order]) == 0)
    changed = np.abs(np.diff(values[order])) > 0
    if tied.any() and (inside & ~tied).any() and not (tied & changed).any():
        problem = "is there twice for its series, with the same value; remove the repeated rows"
        columns.reject(column.iloc[order[1:]], tied, problem)


def _sorted(column: pd.Series, times: Floats, series: Ints, inside: Bools) -> Ints:
    if np.isnan(times).any():
        columns.reject(column, np.isnan(times), "is no date; write every one as 2024-01-31")
    order = np.lexsort((times, series))
    if (tied := inside & (np.diff(times[order]) == 0)).any():
        problem = "dates two rows of a series that is out of order; sort it, or give --series"
        columns.reject(column.iloc[order[1:]], tied, problem)
    return order


def _refuse_unread(column: pd.Series, series: Ints, inside: Bools) -> None:
    """Stop at a column that seems to tell the time, and does not show the rows to be in order."""
    name = columns.folded(column.name)
    if columns.holds_lists(column) or not inside.any() or not column.count():
        return
    if (counts := _counts(column)) is None:
        if name in _NAMES and column.nunique() > 1:
            remedy = f"{_REMEDY}, or remove it if the rows are in order"
            raise InputError(f"cannot be read as dates; {remedy}", column=column.name)
        return
    gaps = np.diff(counts[np.lexsort((counts, series))])[inside]
    even = len(gaps) >= 10 and (gaps == gaps[0]).all()
    # The months of one year may start anywhere, and so fall back once.
    falls = np.mean(np.diff(counts)[inside] < 0)
    if (gaps > 0).all() and falls > 0.25 and (even or re.fullmatch(_LIKE_TIME, name)):
        raise InputError(
            "may count time, and is out of order; name it time_idx to sort by it, "
            "or remove it if the rows are in order",
            column=column.name,
        )


def _counts(column: pd.Series) -> Floats | None:
    """The column as whole numbers, which may follow one word as in `d_12`; NaN for blanks."""
    if column.dtype.kind in "iuf":
        numbers = columns.floats(column)
        return None if (numbers != np.floor(numbers))[~np.isnan(numbers)].any() else numbers
    texts = column.astype("str").str.strip()
    word = re.match(r"([^\d.-]\D*)?", texts.dropna().iloc[0])
    digits = texts.str.removeprefix(word[0] if word else "")
    if not digits.dropna().str.fullmatch(r"-?[0-9]+").all():
        return None
    return columns.numbers(digits)


def _readings(column: pd.Series) -> Iterator[Floats]:
    """Each way to read a column as times: none, one, or two where a number could mean either."""
    if columns.holds_lists(column) or 2 * len(filled := column.dropna()) <= len(column):
        return
    text, name = str(filled.iloc[0]).strip(), columns.folded(column.name)
    if re.fullmatch(columns.NUMBER, text):
        if name in (*_NAMES, "year"):
            yield columns.numbers(column)
    elif re.fullmatch(f"{_DATE}|{_PERIOD}|{_SHORT_MONTH}", text):
        codes, names = columns.label_codes(column)
        readings = _parsed(pd.Series(names.to_pandas(), dtype="str"), text)
        most = max(times.count() for times in readings)
        for times in readings:
            if times.count() == most > 0:
                yield np.append(times.rank(method="dense"), np.nan)[codes]
    elif name in _NAMES and (counts := _counts(column)) is not None:
        yield counts


def _parsed(texts: pd.Series, first: str) -> list[pd.Series]:
    if re.fullmatch(_PERIOD, first):
        parts = texts.str.extract(f"^{_PERIOD}$").astype(float)
        return [100 * parts[0] + parts[1]]
    if re.fullmatch(_SHORT_MONTH, first):
        month, number = (texts.str.extract(f"({x})")[0] for x in ("[A-Za-z]+", r"\d+"))
        spelled = month + " 1 " + number, month + " " + number + " 00"
        return [pd.to_datetime(each, format="%b %d %y", errors="coerce") for each in spelled]
    times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if times.notna().all():
        return [times]
    leading = pd.to_numeric(texts.str.extract(f"^{_DAY_OR_MONTH_FIRST}")[0])
    readings = []
    for dayfirst in (False, True) if leading.notna().any() else (False,):
        times = pd.to_datetime(texts, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        # pandas swaps the two wherever the order that was asked for cannot hold.
        kept = leading.isna() | (leading == (times.dt.day if dayfirst else times.dt.month))
        readings.append(times.where(kept))
    return readings


def moments(column: pd.Series) -> pd.Categorical:
    """Each cell as text that is alike for like times, whether it came as a date or as text."""
    codes, names = columns.label_codes(column)
    texts = pd.Series(names.to_pandas(), dtype="str")
    if len(texts) and re.match(r"\d{4}-\d", texts.iloc[0]):
        times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        texts = times.dt.strftime("%Y-%m-%d %H:%M:%S.%f").fillna(texts)
    return pd.Categorical(texts).take(codes, allow_fill=True)
