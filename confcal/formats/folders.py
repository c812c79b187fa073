"""From a reader of one file to the table of a whole folder, a pattern or that file alone."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from pathlib import Path
from typing import NoReturn, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.errors import InputError, listed, quoted
from confcal.formats.cells import NUMERIC, matches, series_of, text_frame
from confcal.formats.source import Input, Kind, Request, Source, file_id, naming, utf8_of

T = TypeVar("T")
# A text, and a confidence for each of its words, for the whole of it, or for neither.
Item = tuple[str, list[float | None] | float | None]
# When each word of a text starts and ends, in seconds.
Times = Sequence[tuple[float | None, float | None]]
WORD_TIMES = ("word_start", "word_end")


def each_file(source: Source, request: Request, parse: Callable[[bytes], T]) -> dict[Path, T]:
    """What `parse` makes of each file's text, which it gets in UTF-8."""
    parts = {}
    for file in source.files:
        with naming(file):
            data = utf8_of(file, request.encoding)
            # Spark leaves an empty part where a worker had no rows.
            empty = source.format.kind is Kind.TABLE and (not data or data.isspace())
            if source.single or not empty:
                parts[file] = parse(data)
    if not parts:
        raise InputError("holds only empty files; check the path")
    return parts


def line_items(parse: Callable[[str], pd.DataFrame], source: Source, request: Request) -> Input:
    """The table of a format that has an item to a line, which `parse` gives as `id` and `value`."""
    parts = each_file(source, request, lambda data: named(parse(data.decode()), request))
    return stacked(source, request, parts)


def file_items(
    parse: Callable[[str], Item | tuple[*Item, Times]], source: Source, request: Request
) -> Input:
    """A row for each file, named by its path in the folder without its extension."""
    items = each_file(source, request, lambda data: parse(data.decode()))
    texts = {source.inside(file): text for file, (text, *_) in items.items()}
    frame = text_frame(["id", "value"], [(x, file_id(x), text) for x, text in texts.items()])
    scores = [item[1] for item in items.values()]
    if any(isinstance(score, list) for score in scores):
        for file, (text, score, *_) in items.items():
            if text and not isinstance(score, list):
                problem = "has no word probabilities but other files do; transcribe it"
                raise InputError(f"{problem} with --word_timestamps True", file=file)
        lists = [score or [] for score in scores]
        frame["confidence"] = series_of(pa.array(lists, pa.list_(pa.float64())))
    elif any(score is not None for score in scores):
        frame["confidence"] = series_of(pa.array(scores, pa.float64()))
    times = [item[2] if len(item) == 3 else () for item in items.values()]
    return Input(source, named(timed(frame, times), request))


def timed(frame: pd.DataFrame, times: Sequence[Times]) -> pd.DataFrame:
    """The items with lists of their words' times, if any word has one."""
    for side, name in enumerate(WORD_TIMES):
        lists = [[word[side] for word in item] or None for item in times]
        if any(time is not None for item in lists for time in item or ()):
            frame[name] = series_of(pa.array(lists, pa.list_(pa.float64())))
    return frame


def named(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The columns `id` and `value` under the names that were asked for."""
    return frame.rename(columns={"id": request.id[0], "value": request.value})


def stacked(source: Source, request: Request, parts: dict[Path, pd.DataFrame]) -> Input:
    """The files' tables as one, each row labelled with its file."""
    first = next(iter(parts))
    if source.single:
        return Input(source, parts[first])
    names = list(parts[first].columns)
    for file, part in parts.items():
        refuse_unlike(first, names, file, list(part.columns), request.wanted)
        part.index = rows_in(file, part.index)
    filled = [part for part in parts.values() if len(part)] or [parts[first]]
    # Stacking integers on floats would round long ids.
    mixed = {name: "str" for name in names if len({part[name].dtype for part in filled}) > 1}
    frame = pd.concat([part.astype(mixed) for part in filled])
    return Input(source, frame, file_column(source, parts))


def rows_in(file: Path, rows: pd.Index) -> pd.Index:
    return pd.Index(row_labels(rows, f" of {file.name}"))


def refuse_unlike(
    first: Path, names: Sequence[str], file: Path, own: Sequence[str], wanted: Collection[str]
) -> None:
    """Stop unless a file has the first one's columns, once each."""
    if odd := set(names) ^ set(own) or {x for x, times in Counter(own).items() if times > 1}:
        _refuse_headless(first, names, wanted)
        _refuse_headless(file, own, wanted)
        problem = f"has columns that repeat or differ from {first.name}'s"
        raise InputError(f"{problem} ({listed(sorted(odd))}); make them the same", file=file)


def _refuse_headless(file: Path, names: Sequence[str], wanted: Collection[str]) -> None:
    if not matches(names, wanted) and any(re.fullmatch(NUMERIC, name) for name in names):
        remedy = "give every file one, as Spark does with header=True"
        raise InputError(f"seems to have no header row; {remedy}", file=file)


def refuse_shared_recording(name: str, first: Path, second: Path) -> NoReturn:
    raise InputError(
        f"names its recording {quoted(name)}, as {first.name} does; give different recordings "
        "different names, score different systems apart, or put one recording in one file",
        file=second,
    )


def row_labels(rows: pd.Index, suffix: str = "") -> pd.Series:
    """An index as text. Arrow spells a million numbers a tenth of a second sooner than pandas."""
    if rows.dtype.kind == "i":
        return pd.Series(series_of(pa.array(rows.to_numpy()).cast(pa.large_string()))) + suffix
    return pd.Series(rows.astype("str")) + suffix


def file_column(source: Source, parts: Mapping[Path, Sized]) -> pd.Series | None:
    """The file of each row, from the rows of each file."""
    if source.single:
        return None
    codes = np.repeat(np.arange(len(parts)), [len(rows) for rows in parts.values()])
    names = pd.Index([source.inside(file) for file in parts])
    return pd.Series(pd.Categorical.from_codes(codes, names))
