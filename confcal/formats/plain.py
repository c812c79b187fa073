"""Plain text: an item to a line, Kaldi's id and text, or an item to a file."""

import re

import pandas as pd

from confcal.core.errors import InputError
from confcal.formats.cells import text_frame
from confcal.formats.decoding import lines_of
from confcal.formats.folders import file_items, line_items
from confcal.formats.music import tempo_item
from confcal.formats.source import Input, Request, Source, extension


def read_text(source: Source, request: Request) -> Input:
    if request.task == "tempo" or extension(source.files[0]) == ".bpm":
        return file_items(source, request, tempo_item)
    return file_items(source, request, lambda text: (text.strip(), None))


def read_lines(source: Source, request: Request) -> Input:
    return line_items(source, request, _lines)


def read_kaldi(source: Source, request: Request) -> Input:
    return line_items(source, request, _utterances)


def _lines(text: str) -> pd.DataFrame:
    lines = lines_of(text)
    return text_frame(range(1, len(lines) + 1), value=lines)


def _utterances(text: str) -> pd.DataFrame:
    split = (line.strip().split(maxsplit=1) for line in lines_of(text))
    rows = {number: fields for number, fields in enumerate(split, 1) if fields}
    return text_frame(
        list(rows),
        id=[fields[0] for fields in rows.values()],
        value=["".join(fields[1:]) for fields in rows.values()],
    )


def refuse_hidden_ids(text: str) -> None:
    """Stop where the lines of a .txt seem to carry ids, which would be scored as words."""
    rows = [fields for line in text[:100_000].split("\n")[:200] if (fields := line.split())]
    if len(rows) < 2 or max(map(len, rows)) < 2:
        return
    for format, place, pattern in (("kaldi", 0, r"[\d_]|\w-\w"), ("trn", -1, r"^\(.+\)$")):
        ids = {fields[place] for fields in rows if re.search(pattern, fields[place])}
        if len(ids) > 0.9 * len(rows):
            raise InputError(
                f"seems to have an id on each line; give --format {format} if so, "
                "or --format lines if each line is all text (--reference-format for a reference)"
            )
