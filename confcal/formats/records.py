"""JSON and JSON Lines. Python's parser keeps long integers and date-like strings as they are."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, repeat
from math import inf, isnan
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from confcal.core.columns import folded
from confcal.core.errors import InputError, listed, quoted
from confcal.formats.cells import UNNAMED_INDEX, column_of, frame_of, matches
from confcal.formats.folders import each_file, file_column
from confcal.formats.source import Input, Request, Source, file_id, is_part

DEEPEST = 50
# Python writes a missing label as NaN, which must not become the class "nan".
_CONSTANTS = {"NaN": None, "Infinity": inf, "-Infinity": -inf}
_FILLED = re.compile(r"[^ \t\r\n]")
_TOO_DEEP = f"is nested beyond the limit of {DEEPEST} levels; flatten it"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"has the key {quoted(key)} twice in one object; remove one")
    return found


def parse(text: str) -> tuple[list[Any], list[int]]:
    """Every top-level value, and the line on which each starts."""
    decode = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_CONSTANTS.get).raw_decode
    values, lines = [], []
    start = end = 0
    line = 1
    try:
        while following := _FILLED.search(text, end):
            line += text.count("\n", start, start := following.start())
            value, end = decode(text, start)
            values.append(value)
            lines.append(line)
    except json.JSONDecodeError as error:
        raise InputError(f"is not JSON ({error.msg}); correct it", line=error.lineno) from None
    except RecursionError:
        raise InputError(_TOO_DEEP, line=line) from None
    except InputError as error:
        error.line = line
        raise
    except ValueError:
        raise InputError("has a number with thousands of digits; quote it", line=line) from None
    return values, lines


def number(value: Any, what: str = "a probability") -> float | None:
    """A parsed value that must be a number, or missing."""
    if value is None or (isinstance(value, float) and isnan(value)):
        return None
    if type(value) not in (int, float) or (abs(value) > 1e300 and value != -inf):
        raise InputError(f"has {quoted(value)} as {what}; give a finite number")
    return float(value)


class Records(NamedTuple):
    """A file's records, the row of each, and the keys that pandas saved from an index."""

    items: list[Any]
    rows: Sequence[Any]
    index_keys: Sequence[str] = ()
    # Whether the whole file is one record.
    whole: bool = False


def read(source: Source, request: Request) -> Input:
    by_line = source.format.name == "jsonl" or any(map(is_part, source.files))
    parts = each_file(source, request, lambda data: records_in(data.decode(), request, by_line))
    records = parts[source.path] if source.single else gathered(source, parts, request.id[0])
    frame = table_of(records, request.wanted)
    index = [name for name in (*records.index_keys, UNNAMED_INDEX) if name in frame]
    files = file_column(source, {file: part.items for file, part in parts.items()})
    return Input(source, frame, files, index=index)


def records_in(text: str, request: Request, by_line: bool) -> Records:
    """The records of one file. With `by_line`, a lone object is one record."""
    wanted = request.wanted
    values, lines = parse(text)
    if not values:
        raise InputError("is empty; it needs a record for each item")
    found = Records(values, lines)
    if len(values) == 1 and not (by_line and isinstance(values[0], dict)):
        [document] = values
        items = _records(document, wanted, request.id[0], request.value)
        whole = len(items) == 1 and items[0] is document
        found = Records(items, range(1, len(items) + 1), whole=whole)
        match document:
            case {"schema": {"primaryKey": ["index"], "pandas_version": _}} if (
                "index" not in wanted
            ):
                for record in filter(lambda record: isinstance(record, dict), items):
                    record[UNNAMED_INDEX] = record.pop("index", None)
            case {"schema": {"primaryKey": list(keys), "pandas_version": _}}:
                found = found._replace(index_keys=list(map(str, keys)))
    for row, record in zip(found.rows, found.items, strict=True):
        if not isinstance(record, dict):
            raise InputError('is not a record; write each item as {"name": value, ...}', row=row)
    return found


def gathered(source: Source, parts: dict[Path, Records], id: str) -> Records:
    """The records of a folder. Where each file is one record, its name is the id."""
    items = [record for part in parts.values() for record in part.items]
    rows = [f"{row} of {file.name}" for file, part in parts.items() for row in part.rows]
    if all(part.whole for part in parts.values()):
        if not any(matches(list(record), [folded(id)]) for record in items):
            ids = (file_id(source.inside(file)) for file in parts)
            items = [{id: name} | record for name, record in zip(ids, items, strict=True)]
    elif not all(map(is_part, parts)):
        # A writer may leave out the keys of nulls, but other keys mean another kind of file.
        keys = {file: set(_keys(part.items)) for file, part in parts.items()}
        widest = max(keys, key=lambda file: len(keys[file]))
        for file, own in keys.items():
            if odd := own - keys[widest]:
                problem = f"has keys that {widest.name} lacks ({listed(sorted(odd))})"
                raise InputError(f"{problem}; make them the same", file=file)
    return Records(items, rows)


def table_of(records: Records, wanted: Collection[str]) -> pd.DataFrame:
    """A column for each key."""
    values = records.items
    named = _columns(values, "", 0)
    for role in sorted(wanted):
        spellings = [name for name, _ in named if folded(name) == role]
        if len(spellings) > 1 and not any(record.keys() >= set(spellings) for record in values):
            raise InputError(f"spells one key in several ways ({listed(spellings)}); choose one")
    names = [name for name, _ in named]
    return frame_of(names, [column_of(cells) for _, cells in named], records.rows)


def _records(whole: Any, wanted: Collection[str], id: str, value: str) -> list[Any]:
    """The records in a document, whichever of the usual shapes it has."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    parts = list(whole.values())
    kinds = set(map(type, parts))
    lists = [part for part in parts if isinstance(part, list)]
    match whole:
        case {"columns": list(names), "data": list(data)} if all(
            isinstance(row, list) and len(row) == len(names) for row in data
        ):
            rows = [_object(list(zip(map(str, names), row, strict=True))) for row in data]
            if isinstance(index := whole.get("index"), list) and len(index) == len(rows):
                return [row | {UNNAMED_INDEX: str(x)} for row, x in zip(rows, index, strict=True)]
            return rows
    if _holds_answer(whole, value):
        return [whole]
    tables = [part for part in lists if part and isinstance(part[0], dict)]
    if tables and matches(list(whole), wanted) < 2:
        if len(tables) > 1:
            tables = [table for table in tables if matches(list(table[0]), wanted)]
        if len(tables) != 1:
            raise InputError("holds several lists of records; save the run's list by itself")
        return tables[0]
    if kinds == {list}:
        if len(set(map(len, parts))) > 1:
            raise InputError("has columns of different lengths; give each a value for every item")
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if kinds == {dict}:
        inner = _keys(parts)
        # pandas writes {column: {row: value}}; most other programs write {id: {column: value}}.
        if matches(list(whole), wanted) > matches(inner, wanted) or all(map(str.isdigit, inner)):
            columns = {**whole, UNNAMED_INDEX: dict(zip(inner, inner, strict=True))}
            return [{name: part.get(row) for name, part in columns.items()} for row in inner]
        # Items share their keys. The sections of one record, as Essentia writes it, do not.
        [(_, shared)] = Counter(chain.from_iterable(parts)).most_common(1)
        if 2 * shared <= len(parts) and not matches(inner, wanted):
            return [whole]
        return [{id: key} | part for key, part in whole.items()]
    if matches(list(whole), wanted) or kinds & {list, dict}:
        return [whole]
    return [{id: key, value: part} for key, part in whole.items()]


def _holds_answer(whole: dict[str, Any], name: str) -> bool:
    """Whether a name such as `rhythm.bpm` leads to one value, so that the object is one item."""
    inner: Any = whole
    for key in name.split("."):
        if not isinstance(inner, dict) or key not in inner:
            return False
        inner = inner[key]
    return not isinstance(inner, list | dict)


def _keys(records: list[dict[str, Any]]) -> list[str]:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    # Ids used as keys would make a table as wide as it is long.
    if len(keys) * len(records) > max(10_000_000, 100 * sum(map(len, records))):
        problem = f"has {len(keys):,} different keys that its records seldom share"
        raise InputError(f"{problem}; give every record the same keys")
    return keys


def _columns(records: list[dict[str, Any]], prefix: str, depth: int) -> list[tuple[str, list[Any]]]:
    """Each key's values; the keys of an inner object become `outer.inner`."""
    named = []
    for key in _keys(records):
        cells = list(map(dict.get, records, repeat(key)))
        kinds = set(map(type, cells)) - {type(None)}
        if kinds & {list, dict}:
            _check_depth(cells, depth)
        if kinds == {dict}:
            named += _columns([cell or {} for cell in cells], f"{prefix}{key}.", depth + 1)
            continue
        if list in kinds and dict not in kinds:
            # A lone value among lists is a list of one, which keeps the lists from becoming text.
            cells = [cell if cell is None or type(cell) is list else [cell] for cell in cells]
        named.append((prefix + key, cells))
    return named


def _check_depth(cells: list[Any], depth: int) -> None:
    while cells := [cell for cell in cells if isinstance(cell, list | dict)]:
        if (depth := depth + 1) > DEEPEST:
            raise InputError(_TOO_DEEP)
        cells = [each for cell in cells for each in (cell.values() if type(cell) is dict else cell)]
