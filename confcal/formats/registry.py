"""The table of formats. A new format is a module with its reader, and a row here."""

from dataclasses import replace
from typing import NoReturn

from confcal.core.errors import InputError, quoted, suggestion
from confcal.formats import (
    ctm,
    delimited,
    music,
    parquet,
    plain,
    records,
    rttm,
    tesseract,
    transcripts,
    whisper,
    workbooks,
)
from confcal.formats.decoding import utf8_of
from confcal.formats.source import Format, Kind, Request, Source, extension, naming

_TABLE = (
    Format("csv", (".csv",), delimited.read_csv, Kind.TABLE),
    Format("tsv", (".tsv", ".tab"), delimited.read_tsv, Kind.TABLE),
    Format("parquet", (".parquet", ".parq", ".pq"), parquet.read, Kind.TABLE),
    Format("json", (".json",), records.read, Kind.TABLE),
    Format("jsonl", (".jsonl", ".ndjson"), records.read, Kind.TABLE),
    Format("excel", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), workbooks.read, Kind.TABLE),
    Format("rttm", (".rttm",), rttm.read_rttm, Kind.TURNS),
    Format("uem", (".uem",), rttm.read_uem, Kind.TURNS),
    Format("ctm", (".ctm",), ctm.read, Kind.FILES, output=True, nist=True),
    Format("stm", (".stm",), transcripts.read_stm, Kind.UTTERANCES, nist=True),
    Format("trn", (".trn",), transcripts.read_trn, Kind.UTTERANCES, nist=True),
    Format("text", (".txt", ".key", ".bpm"), plain.read_text, Kind.FILES),
    Format("lines", (".txt",), plain.read_lines, Kind.LINES),
    Format("kaldi", (".txt",), plain.read_kaldi, Kind.UTTERANCES),
    Format(
        "whisper",
        (".json",),
        whisper.read,
        Kind.FILES,
        output=True,
        mistaken_for=("json", "jsonl"),
        recognises=whisper.recognises,
    ),
    Format(
        "tesseract",
        (".tsv",),
        tesseract.read,
        Kind.FILES,
        output=True,
        mistaken_for=("tsv",),
        recognises=tesseract.recognises,
    ),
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
    first = source.files[0]
    lone_txt = source.single and extension(first) == ".txt"
    rivals = [each for each in _TABLE if source.format.name in each.mistaken_for]
    if not lone_txt and not rivals:
        return source
    with naming(first):
        data = utf8_of(first, request.encoding)
        for format in rivals:
            if format.recognises and format.recognises(data):
                return replace(source, format=format)
        if lone_txt and delimited.has_header(data, request.wanted):
            return replace(source, format=FORMATS["tsv"])
        if lone_txt and not one_item:
            plain.refuse_hidden_ids(data.decode())
            return replace(source, format=FORMATS["lines"])
    return source
