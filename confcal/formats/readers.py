"""Read one side of a run, the predictions or a reference, with the reader for its format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from confcal.core import columns
from confcal.core.errors import InputError, in_file
from confcal.formats import cells, delimited, folders, music, nist, plain, recognisers, records
from confcal.formats.sources import EXTENSIONS, STDIN, Source, contents, extension, is_part, utf8_of

TABLES = ("csv", "tsv", "parquet", "json", "jsonl", "excel")
ITEMS = ("text", "whisper", "tesseract", "jams")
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
    task: str | None = None


@dataclass(frozen=True)
class Side:
    source: Source
    frame: pd.DataFrame
    # Each row's file, where a folder's files hold several rows.
    files: pd.Series | None = None
    # Whether its ids are only an index that pandas saved, which need not name the items.
    indexed: bool = False

    def has(self, id: Sequence[str]) -> bool:
        """Whether it has every column of a key."""
        present = all(columns.places(self.frame, name) for name in id)
        return present and self.source.format != "lines"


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
    if not bare and source.format not in ("tsv", "json", "jsonl"):
        return source
    with reading(first):
        data = utf8_of(first, request.encoding)
        if source.format == "tsv" and recognisers.is_tesseract(data[:200].decode(errors="ignore")):
            return replace(source, format="tesseract")
        if source.format in ("json", "jsonl") and recognisers.may_be_whisper(data):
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
            frame, sizes = read_parquet(source, request.wanted if request.only else None)
        return _side(source, frame, dict(zip(source.files, sizes, strict=True)))
    parts = {}
    for file in source.files:
        with reading(file):
            part = _read_file(file, str(source.format), request, may_be_empty=not source.single)
        if part is not None:
            parts[file] = part
    with reading(source.path):
        if not parts:
            raise InputError("holds only empty files; check the path")
        found = list(parts.values())
        if source.format in ITEMS:
            return Side(source, plain.item_frame(source, found))
        if source.format == "ctm":
            return Side(source, nist.ctm_items([word for part in found for word in part], segments))
        if source.format in ("json", "jsonl"):
            whole = found[0] if source.single else records.gathered(source, parts, request.id)
            sizes = [len(part.items) for part in found]
            frame = records.records_frame(whole, request.wanted)
        else:
            sizes = list(map(len, found))
            frame = found[0] if source.single else folders.stacked(parts)
    return _side(source, frame, dict(zip(parts, sizes, strict=True)))


def _side(source: Source, frame: pd.DataFrame, sizes: dict[Path, int]) -> Side:
    if source.single or source.format in ("rttm", "uem"):
        return Side(source, frame)
    return Side(source, frame, folders.file_column(source, sizes).set_axis(frame.index))


def _read_file(file: Path, format: str, request: Request, may_be_empty: bool) -> Any:
    if format == "excel":
        from confcal.formats.workbooks import read_workbook

        return read_workbook(contents(file), request.wanted, request.sheet)
    data = utf8_of(file, request.encoding)
    # Spark leaves an empty part where a worker had no rows.
    if may_be_empty and format in TABLES and (not data or data.isspace()):
        return None
    if format in ("csv", "tsv"):
        usual = "," if format == "csv" else "\t"
        return delimited.read_delimited(data, request.wanted, usual)
    text = data.decode()
    match format:
        case "json" | "jsonl":
            by_line = format == "jsonl" or is_part(file)
            return records.records_in(text, request.wanted, request.id, request.value, by_line)
        case "jams":
            named = request.wanted if request.task is None else [request.task]
            return music.jams_item(records.parse(text)[0], sorted({*music.NAMESPACES} & {*named}))
        case "text" if request.task == "tempo" or extension(file) == ".bpm":
            return music.tempo_item(text.strip())
        case "text":
            return text.strip(), None
        case "whisper":
            return recognisers.whisper_item(records.parse(text)[0])
        case "tesseract":
            return recognisers.tesseract_item(text)
        case "ctm":
            return nist.ctm_words(text)
    return _READERS[format](text)
