"""Read one side of a run, the predictions or a reference, with the reader for its format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from confcal.core.errors import InputError, in_file, listed
from confcal.formats import cells, delimited, nist, plain, recognisers, records
from confcal.formats.sources import EXTENSIONS, STDIN, Source, contents, extension, utf8_of

TABLES = ("csv", "tsv", "parquet", "json", "jsonl", "excel")
ITEMS = ("text", "whisper", "tesseract")
TRANSCRIPTS = ("trn", "stm", "ctm")
_READERS: dict[str, Callable[[str], pd.DataFrame]] = {
    "rttm": nist.read_rttm,
    "uem": nist.read_uem,
    "stm": nist.read_stm,
    "trn": nist.read_trn,
    "lines": plain.read_lines,
    "kaldi": plain.read_kaldi,
}


@dataclass(frozen=True)
class Request:
    """What is asked of a side. A format with one value an item puts it in the column `value`."""

    wanted: frozenset[str]
    id: str
    value: str
    sheet: str | None
    encoding: str | None
    only: bool


@dataclass(frozen=True)
class Side:
    source: Source
    frame: pd.DataFrame


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Name the file in errors."""
    with in_file("standard input" if file == STDIN else file):
        try:
            yield
        except UnicodeError:
            raise InputError("holds a broken Unicode character; save it as UTF-8") from None


def recognise(source: Source, request: Request, *, one_item: bool = False) -> Source:
    """Settle a format that was not named, where formats share an extension."""
    first = source.files[0]
    if source.format is None:
        problem = "its extension does not tell its format; give --format (--reference-format"
        raise InputError(f"{problem} for a reference): {', '.join(EXTENSIONS)}", file=source.path)
    bare = source.format == "text" and source.single and extension(first) == ".txt"
    if not bare and source.format not in ("tsv", "json"):
        return source
    with reading(first):
        data = utf8_of(first, request.encoding)
        if source.format == "tsv" and recognisers.is_tesseract(data[:200].decode(errors="ignore")):
            return replace(source, format="tesseract")
        if source.format == "json" and recognisers.may_be_whisper(data):
            whisper = recognisers.is_whisper(records.parse(data.decode())[0])
            return replace(source, format="whisper") if whisper else source
        if bare:
            _, top, place = delimited.layout(data, request.wanted, "\t")
            if cells.matches(top[place][0], request.wanted) > 1:
                return replace(source, format="tsv")
            if not one_item:
                plain.refuse_hidden_ids(data.decode())
                return replace(source, format="lines")
    return source


def read_side(source: Source, request: Request, segments: pd.DataFrame | None = None) -> Side:
    """`segments` are those of an STM reference, in which a CTM's words are placed."""
    if source.format == "parquet":
        from confcal.formats.parquet import read_parquet

        with reading(source.path):
            return Side(source, read_parquet(source, request.wanted if request.only else None))
    parts = []
    for file in source.files:
        with reading(file):
            parts.append(_read_file(file, str(source.format), request))
    with reading(source.path):
        if source.format in ITEMS:
            return Side(source, plain.item_frame(source, parts))
        if source.format == "ctm":
            return Side(source, nist.ctm_items([word for part in parts for word in part], segments))
    return Side(source, parts[0] if source.single else _stacked(source, parts))


def _read_file(file: Path, format: str, request: Request) -> Any:
    if format == "excel":
        from confcal.formats.workbooks import read_workbook

        return read_workbook(contents(file), request.wanted, request.sheet)
    if format in ("csv", "tsv"):
        usual = "," if format == "csv" else "\t"
        return delimited.read_delimited(utf8_of(file, request.encoding), request.wanted, usual)
    text = utf8_of(file, request.encoding).decode()
    match format:
        case "json" | "jsonl":
            values, lines = records.parse(text)
            if format == "jsonl" and len(values) == 1 and isinstance(values[0], dict):
                values = [values]
            return records.read_records(values, lines, request.wanted, request.id, request.value)
        case "text":
            return text.strip(), None
        case "whisper":
            return recognisers.whisper_item(records.parse(text)[0])
        case "tesseract":
            return recognisers.tesseract_item(text)
        case "ctm":
            return nist.ctm_words(text)
    return _READERS[format](text)


def _stacked(source: Source, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The files of a folder as one table, each row labelled with its file."""
    names = list(parts[0].columns)
    for file, part in zip(source.files, parts, strict=True):
        if odd := set(names) ^ set(part.columns) or set(part.columns[part.columns.duplicated()]):
            problem = f"has columns that repeat or differ from {source.files[0].name}'s"
            raise InputError(f"{problem} ({listed(sorted(odd))}); make them the same", file=file)
        part.index = part.index.astype("str") + f" of {file.name}"
    parts = [part for part in parts if len(part)] or parts[:1]
    # Stacking integers on floats would round long ids.
    mixed = {name: "str" for name in names if len({part[name].dtype for part in parts}) > 1}
    return pd.concat([part.astype(mixed) for part in parts])
