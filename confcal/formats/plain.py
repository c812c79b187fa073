"""Plain text: an item to a line, Kaldi's id and text, or an item to a file."""

import re
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from confcal.core.errors import InputError
from confcal.formats.cells import series_of, text_frame
from confcal.formats.recognisers import Item
from confcal.formats.sources import Source, lines_of


def read_lines(text: str) -> pd.DataFrame:
    lines = lines_of(text)
    return text_frame(range(1, len(lines) + 1), value=lines)


def read_kaldi(text: str) -> pd.DataFrame:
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


def file_id(name: str) -> str:
    """An item's id, from the path of its file."""
    # Tesseract's training data names its references page.gt.txt.
    return re.sub(r"(?i)(\.gt)?\.[^./]+(\.gz)?$", "", name)


def item_frame(source: Source, items: Sequence[Item]) -> pd.DataFrame:
    """A row for each file, named by its path in the folder without its extension."""
    names = [source.inside(file) for file in source.files]
    ids = list(map(file_id, names))
    frame = text_frame(names, id=ids, value=[text for text, _ in items])
    scores = [score for _, score in items]
    if any(isinstance(score, list) for score in scores):
        for file, (text, score) in zip(source.files, items, strict=True):
            if text and not isinstance(score, list):
                problem = "has no word probabilities but other files do; transcribe it"
                raise InputError(f"{problem} with --word_timestamps True", file=file)
        lists = [score or [] for score in scores]
        frame["confidence"] = series_of(pa.array(lists, pa.list_(pa.float64())))
    elif any(score is not None for score in scores):
        frame["confidence"] = series_of(pa.array(scores, pa.float64()))
    return frame
