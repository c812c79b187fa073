"""The table of formats. A new format is a module with its reader, and a row here."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

from confcal.core.errors import InputError, quoted, suggestion
from confcal.formats import (
    delimited,
    json_lines,
    music,
    nist,
    parquet,
    plain,
    rttm,
    tesseract,
    whisper,
    workbooks,
)
from confcal.formats.folders import file_items, line_items
from confcal.formats.source import (
    Format,
    Kind,
    Request,
    Source,
    extension,
    naming,
    utf8_blocks,
    utf8_of,
)

_TABLE = (
    Format("csv", (".csv",), delimited.read, Kind.TABLE),
    Format("tsv", (".tsv", ".tab"), delimited.read, Kind.TABLE),
    Format("parquet", (".parquet", ".parq", ".pq"), parquet.read, Kind.TABLE),
    Format("json", (".json",), json_lines.read, Kind.TABLE),
    Format("jsonl", (".jsonl", ".ndjson"), json_lines.read, Kind.TABLE),
    Format("excel", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), workbooks.read, Kind.TABLE),
    Format("rttm", (".rttm",), rttm.read_rttm, Kind.TURNS),
    Format("uem", (".uem",), rttm.read_uem, Kind.TURNS),
    Format("ctm", (".ctm",), nist.read_ctm, Kind.FILES, output=True, nist=True),
    Format("stm", (".stm",), nist.read_stm, Kind.UTTERANCES, nist=True),
    Format("trn", (".trn",), partial(line_items, nist.trn), Kind.UTTERANCES, nist=True),
    Format("text", (".txt", ".key", ".bpm"), plain.read_text, Kind.FILES),
    Format("lines", (".txt",), partial(line_items, plain.lines), Kind.LINES),
    Format("kaldi", (".txt",), partial(line_items, plain.kaldi), Kind.UTTERANCES),
    Format("whisper", (".json",), partial(file_items, whisper.item), Kind.FILES, output=True),
    Format("tesseract", (".tsv",), partial(file_items, tesseract.item), Kind.FILES, output=True),
    Format("jams", (".jams",), music.read_jams, Kind.FILES, output=True),
)
FORMATS = {format.name: format for format in _TABLE}
# Where formats share an extension, the earlier one is assumed.
BY_EXTENSION = {end: format for format in reversed(_TABLE) for end in format.extensions}


def _ask_for_format(source: Source, request: Request) -> NoReturn:
    problem = "its extension does not tell its format; give --format (--reference-format"
    raise InputError(f"{problem} for a reference): {', '.join(FORMATS)}", file=source.path)


UNKNOWN = Format("unknown", (), _ask_for_format, Kind.TABLE)


def format_named(name: str) -> Format:
    """The format that a user means by its name or its extension."""
    word = name.strip().lower().lstrip(".")
    if format := FORMATS.get(word) or BY_EXTENSION.get(f".{word}"):
        return format
    raise InputError(
        f"no format {quoted(name)}{suggestion(word, FORMATS)}; the formats are {', '.join(FORMATS)}"
    )


def recognise(source: Source, request: Request, *, one_item: bool) -> Source:
    """Settle a format that was not named by the first file's contents, where that is needed.

    A lone .txt is a table, or else lines, or the whole of `one_item` that the other side holds.
    """
    first, assumed = source.files[0], source.format.name
    lone_txt = source.single and extension(first) == ".txt"
    if not lone_txt and assumed not in ("json", "jsonl", "tsv"):
        return source
    with naming(first):
        data = next(utf8_blocks(first, request.encoding))
        if assumed in ("json", "jsonl"):
            data = json_lines.start_of(data) or utf8_of(first, request.encoding)
            return (
                replace(source, format=FORMATS["whisper"]) if whisper.recognises(data) else source
            )
        if assumed == "tsv" and tesseract.recognises(data):
            return replace(source, format=FORMATS["tesseract"])
        if lone_txt and delimited.has_header(data, request.wanted):
            return replace(source, format=FORMATS["tsv"])
        if lone_txt and not one_item:
            plain.refuse_hidden_ids(utf8_of(first, request.encoding).decode())
            return replace(source, format=FORMATS["lines"])
    return source
