"""NIST's transcripts: TRN's utterances and STM's timed segments, and their notation for words."""

import math
import re
from collections.abc import Iterator

import pandas as pd

from confcal.core import columns
from confcal.core.errors import InputError, quoted
from confcal.formats.cells import text_frame
from confcal.formats.decoding import lines_of
from confcal.formats.folders import line_items
from confcal.formats.source import Input, Request, Source

_IGNORED = "ignore_?time_?segment_?in_?scoring"


def read_trn(source: Source, request: Request) -> Input:
    return line_items(source, request, _utterances)


def read_stm(source: Source, request: Request) -> Input:
    table = line_items(source, request, _segments)
    frame = table.frame
    scored = ~frame[request.value].str.lower().str.contains(_IGNORED).to_numpy(dtype=bool)
    files = None if table.files is None else table.files[scored]
    segments = frame.assign(id=frame[request.id[0]], scored=scored)
    return Input(source, frame[scored], files, segments=segments)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(text), 1):
        if (line := line.strip()) and not line.startswith(";;"):
            yield number, line


def plain_number(text: str, name: str, line: int) -> float:
    if re.fullmatch(columns.NUMBER, text, re.ASCII) and math.isfinite(value := float(text)):
        return value
    problem = f"has {quoted(text)} as its {name}; give a plain number such as 1.25"
    raise InputError(problem, line=line)


def untagged(token: str) -> str:
    """A word without its `;tag` suffixes."""
    if ";" in token:
        return re.split(r"(?<!\\);", token, maxsplit=1)[0].replace("\\;", ";") or token
    return token


def braced(word: str) -> str:
    """An `(optional)` word goes in braces, which tell it from a recogniser's plain `(laughs)`."""
    return f"{{ {word} }}" if len(word) > 2 and word[0] == "(" and word[-1] == ")" else word


def _transcript(text: str, line: int) -> tuple[str, bool]:
    """Plain words with choices as `{ a / b }` and `{ (c) }`, and whether there are any."""
    words: list[str] = []
    depth = 0
    for piece in re.split(r"([{}])", text):
        if piece in ("{", "}"):
            depth += 1 if piece == "{" else -1
            if depth < 0:
                problem = "closes a brace that was not opened; write alternatives as { a / b / @ }"
                raise InputError(problem, line=line)
            words.append(piece)
        elif depth:
            words += map(untagged, piece.replace("/", " / ").split())
        else:
            words += [braced(untagged(token)) for token in piece.split() if token != "@"]
    if depth:
        raise InputError("opens alternatives with { but does not close them with }", line=line)
    said = " ".join(words)
    return said, "{" in said


def _utterances(text: str) -> pd.DataFrame:
    rows, ids, said, marked = [], [], [], []
    for number, line in numbered_lines(text):
        words, opening, name = line.rpartition("(")
        if not opening or not name.endswith(")") or not name[:-1].strip():
            raise InputError("does not end with an id; write it as: some words (id)", line=number)
        words, alternatives = _transcript(words, number)
        rows.append(number)
        ids.append(name[:-1].strip())
        said.append(words)
        marked.append(alternatives)
    return text_frame(rows, id=ids, value=said, alternatives=marked)


def _segments(text: str) -> pd.DataFrame:
    rows, segments = [], []
    for number, line in numbered_lines(text):
        fields = line.split(maxsplit=5)
        if len(fields) < 5:
            layout = "file channel speaker start end words"
            raise InputError(f"has {len(fields)} fields; write it as: {layout}", line=number)
        start, end = (
            plain_number(fields[3], "start", number),
            plain_number(fields[4], "end", number),
        )
        if end < start:
            raise InputError("ends before it starts; give an end, not a duration", line=number)
        said = re.sub(r"^<[^\s>]*>(\s+|$)", "", "".join(fields[5:]))
        name = "_".join([*fields[:3], f"{start:.3f}", f"{end:.3f}"])
        rows.append(number)
        segments.append((name, *_transcript(said, number), *fields[:3], start, end))
    names = ("id", "value", "alternatives", "recording", "channel", "speaker", "start", "end")
    return text_frame(
        rows, **{name: [each[i] for each in segments] for i, name in enumerate(names)}
    )
