"""Tesseract's TSV: a file is one item, with a confidence for each word."""

from itertools import groupby

from confcal.core.errors import InputError
from confcal.formats.folders import Item
from confcal.formats.records import number
from confcal.formats.source import lines_of

HEADER = "level page_num block_num par_num line_num word_num left top width height conf text"


def recognises(data: bytes) -> bool:
    return data[:200].partition(b"\n")[0].split() == HEADER.encode().split()


def item(text: str) -> Item:
    """The words of every page, a line of text to a line, with their confidences from 0 to 100."""
    if not recognises(text.encode()):
        problem = "lacks Tesseract's header; make it with: tesseract IMAGE NAME tsv"
        raise InputError(problem, line=1)
    words = []
    for place, line in enumerate(lines_of(text)[1:], 2):
        if not line.strip():
            continue
        fields = line.split("\t", 11)
        try:
            level, confidence = int(fields[0]), number(float(fields[10]))
        except (ValueError, IndexError):
            problem = "is not a row of Tesseract's 12 tab-separated fields; make the file again"
            raise InputError(problem, line=place) from None
        if level == 5:
            known = None if confidence == -1 else confidence
            words += [(fields[1:5], word, known) for word in "".join(fields[11:]).split()]
    lines = groupby(words, key=lambda word: word[0])
    said = "\n".join(" ".join(word for _, word, _ in line) for _, line in lines)
    return said, [confidence for _, _, confidence in words]
