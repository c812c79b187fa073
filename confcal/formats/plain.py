"""Plain text: an item to a line, Kaldi's id and text, or an item to a file."""

import re

import pandas as pd

from confcal.core.errors import InputError
from confcal.formats.cells import column_of, frame_of, text_frame
from confcal.formats.folders import file_items
from confcal.formats.music import tempo_item
from confcal.formats.source import Input, Request, Source, extension, lines_of


def read_text(source: Source, request: Request) -> Input:
    if request.task == "tempo" or extension(source.files[0]) == ".bpm":
        return file_items(tempo_item, source, request)
    return file_items(lambda text: (text.strip(), None), source, request)


def lines(text: str) -> pd.DataFrame:
    said = lines_of(text)
    return frame_of(["value"], [column_of(said)], range(1, len(said) + 1))


def kaldi(text: str) -> pd.DataFrame:
    split = enumerate((line.strip().split(maxsplit=1) for line in lines_of(text)), 1)
    rows = [(number, fields[0], "".join(fields[1:])) for number, fields in split if fields]
    return text_frame(["id", "value"], rows)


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
