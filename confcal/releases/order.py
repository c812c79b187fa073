"""The order of releases: by their names where those settle it, and otherwise as they were made."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

_NAME = re.compile(
    r"(?P<prefix>\D*?)v?(?P<number>\d+(?:\.\d+)+|\d+(?:[-_]\d+)*)[-_.]?(?P<suffix>.*)"
)
_DATE = re.compile(r"\d\d?-\d\d?-\d{4}|\d\d-\d\d-\d\d|\d{4}-\d\d?-\d\d?|\d{8}")
_DAYS = ("%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y-%m-%d", "%Y%m%d", "%d%m%Y")
# A commit's hash may start with digits or hold nothing else, and 31-12 has no year.
_NO_ORDER = re.compile(r"[0-9a-f]{7,}|(?=.*[a-f])[0-9a-f]{4,}|\d\d[-_]\d\d")
_STAGES = {"dev": 0, "a": 1, "alpha": 1, "b": 2, "beta": 2, "pre": 3, "rc": 3}
_STAGES |= {"": 4, "post": 5, "patch": 5, "hotfix": 5}


def in_order(created: Mapping[str, str]) -> list[str]:
    """Release names, oldest first, from when each was made.

    >>> in_order({"1.4": "Mon 1", "nightly": "Mon 2", "1.3-hotfix": "Mon 3", "1.3": "Mon 4"})
    ['1.3', '1.3-hotfix', '1.4', 'nightly']
    """
    order: list[str] = []
    for name in sorted(created, key=lambda name: (created[name], name)):
        later = (place for place, other in enumerate(order) if _precedes(name, other))
        order.insert(next(later, len(order)), name)
    return order


def _precedes(name: str, other: str) -> bool:
    """Whether the names alone say so, however both are read."""
    (ours, stage), (theirs, other_stage) = _readings(name), _readings(other)
    pairs = [(ours[way], theirs[way]) for way in ours.keys() & theirs.keys()]
    if pairs and all(a == b for a, b in pairs):
        return stage is not None and other_stage is not None and stage < other_stage
    return bool(pairs) and all(a < b for a, b in pairs)


@cache
def _readings(name: str) -> tuple[dict[Any, Any], tuple[int, int] | None]:
    """A name's place under each way of reading it, and its stage where it has a known one."""
    parts = _NAME.fullmatch(name.lower())
    if parts is None:
        return {}, None
    prefix, number = parts["prefix"], re.sub("[._]", "-", parts["number"])
    found: dict[Any, Any] = {}
    for form in _DAYS if _DATE.fullmatch(number) else ():
        with suppress(ValueError):
            day = datetime.strptime(number, form)
            if 1990 <= day.year < 2100:
                found[prefix, form] = day
    # 10.11.12 may be a version as well as a date, but no version has a four-digit year.
    dated = found and re.search(r"\d{4}", number)
    if not dated and not _NO_ORDER.fullmatch(name.lower().removeprefix(prefix)):
        numbers = [int(each) for each in re.sub(r"(-0+)+$", "", number).split("-")]
        # Projects move between 2026.4 and 1.3, and neither comes first by its number.
        found[prefix, "calendar" if 1990 <= numbers[0] < 2100 else "version"] = numbers
    return found, _stage(parts["suffix"])


def _stage(suffix: str) -> tuple[int, int] | None:
    parts = re.fullmatch(r"([a-z]*)[-_.]?(\d*)", suffix)
    # A lone letter is an alpha in some projects and a repair in others.
    if parts is None or parts[1] not in _STAGES or len(suffix) == 1:
        return None
    return _STAGES[parts[1]], int(parts[2] or 0)
