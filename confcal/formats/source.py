"""What every reader is given and returns, and how it gets a file's bytes, text and lines."""

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import Ints
from confcal.core.errors import InputError, in_file, quoted

Location = str | os.PathLike[str]
STDIN = Path("-")
# A scan reads this many bytes of text at a time.
BLOCK = 1 << 23
_ENCODE = "save it as UTF-8, or give --encoding (such as cp1252 or utf-16)"


class Kind(Enum):
    """What an item is in a format, which decides how it can be joined."""

    TABLE = "a row, under named columns"
    LINES = "a line, with no id"
    UTTERANCES = "a line that holds its id"
    FILES = "a whole file or recording; they come in no order"
    TURNS = "a stretch of time, which has no counterpart to be joined to"


@dataclass(frozen=True)
class Format:
    """A row of the table of formats."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[["Source", "Request"], "Input"]
    kind: Kind
    # Only detectors write it, so `--format` does not extend to the references.
    output: bool = False
    # NIST's transcripts match ids in any case, and mark the rows that hold alternatives.
    nist: bool = False


@dataclass(frozen=True)
class Source:
    """A path, the files that it stands for, their format, and the folder they were sought in."""

    path: Path
    files: list[Path]
    format: Format
    root: Path = Path()

    @property
    def name(self) -> str:
        """What to call it in a report, which holds no directories."""
        return "standard input" if self.path == STDIN else self.path.absolute().name

    @property
    def single(self) -> bool:
        return self.files == [self.path]

    @property
    def on_disk(self) -> bool:
        """Whether it can be read again, as a pipe cannot."""
        return self.path != STDIN and all(file.is_file() for file in self.files)

    def inside(self, file: Path) -> str:
        """A file's path from the root."""
        return file.name if self.single else file.relative_to(self.root).as_posix()


@dataclass(frozen=True)
class Request:
    """What is asked of a reader."""

    # The folded names of the columns that may be used.
    wanted: frozenset[str]
    id: Sequence[str]
    # The column for the answer, in a format that has one an item.
    value: str
    sheet: str | None = None
    encoding: str | None = None
    task: str | None = None
    # Whether other columns may be left unread, and whether text should become numbers.
    only: bool = False
    typed: bool = False
    # Those of a timed reference, to place words in.
    segments: pd.DataFrame | None = None


@dataclass(frozen=True)
class Input:
    """A run or a reference as it was read. The frame's index is each row's place in its file."""

    source: Source
    frame: pd.DataFrame
    # Each row's file, where a folder's files hold several rows.
    files: pd.Series | None = None
    unread: Sequence[str] = ()
    # The columns that were pandas' index, and whether the ids are only those.
    index: Sequence[str] = ()
    ids_from_index: bool = False
    # A timed reference's segments, with those that are to be ignored.
    segments: pd.DataFrame | None = None

    @property
    def kind(self) -> Kind:
        return self.source.format.kind

    def has(self, id: Sequence[str]) -> bool:
        """Whether it has every column of a key."""
        return all(columns.places(self.frame, name) for name in id)


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Name the file in errors."""
    with in_file("standard input" if file == STDIN else file):
        try:
            yield
        except UnicodeError:
            raise InputError("holds a broken Unicode character; save it as UTF-8") from None


@contextmanager
def opened(file: Path) -> Iterator[Any]:
    """A file's bytes as a stream, unzipped where its name ends in .gz."""
    try:
        with nullcontext(sys.stdin.buffer) if file == STDIN else file.open("rb") as handle:
            yield gzip.GzipFile(fileobj=handle) if file.suffix.lower() == ".gz" else handle
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read ({reason}); check the file") from None


def contents(file: Path) -> bytes:
    with opened(file) as handle:
        return handle.read()


def utf8_of(file: Path, encoding: str | None) -> bytes:
    """A file's text in UTF-8, with plain newlines and no byte-order mark."""
    [data] = utf8_blocks(file, encoding, whole=True)
    return data


def utf8_blocks(file: Path, encoding: str | None, *, whole: bool = False) -> Iterator[bytes]:
    """As `utf8_of`, in blocks of whole lines. An empty file is one empty block."""
    held, line, last, decoder = b"", 1, False, None
    with opened(file) as handle:
        while not last:
            data = handle.read(-1 if whole else BLOCK)
            last = whole or not handle.peek(1)
            decoder = decoder or _decoder(encoding, data)
            try:
                if encoding or not data.isascii() or decoder.getstate()[0]:
                    data = decoder.decode(data, last).encode()
            except UnicodeDecodeError as error:
                line += error.object.count(b"\n", 0, error.start)
                problem = f"is not {encoding or 'UTF-8'} text; {_ENCODE}"
                raise InputError(problem, line=line) from None
            if (nul := data.find(b"\0")) >= 0:
                remedy = "remove it or, if the file is UTF-16, give --encoding"
                line += data.count(b"\n", 0, nul)
                raise InputError(f"holds a NUL character; {remedy}", line=line)
            end = len(data) if last else data.rfind(b"\n") + 1
            if end or last:
                yield _plain(held + data[:end], first=line == 1)
                held = b""
            held += data[end:]
            line += 0 if last else len(newlines(data))


def _decoder(encoding: str | None, start: bytes) -> codecs.IncrementalDecoder:
    try:
        # Encoding a letter refuses the codecs that are not for text, such as base64.
        "a".encode(name := codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise InputError(f"no encoding {quoted(encoding)}; {_ENCODE}") from None
    marks = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    if name in ("utf-16", "utf-32") and not start.startswith(marks):
        name += "-le"
    return codecs.getincrementaldecoder(name)()


def _plain(data: bytes, first: bool) -> bytes:
    data = data.removeprefix(codecs.BOM_UTF8) if first else data
    if b"\r" in data:
        # A lone carriage return inside a sentence must not shift the lines after it.
        returns_end_lines = first and data.find(b"\n", 0, -1) < 0
        data = data.replace(b"\r\n", b"\n")
        data = data.replace(b"\r", b"\n") if returns_end_lines else data
    return data


def newlines(data: bytes) -> Ints:
    """Where the lines end. NumPy finds them sooner than `bytes.count` counts them."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))


def lines_of(text: str) -> list[str]:
    """Split on newlines only: a sentence may hold U+2028 or a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def is_part(file: Path) -> bool:
    """Whether it is named as Spark, Dask and Arrow name the pieces of one table."""
    return bool(re.match(r"part[-.]\d", file.name))


def extension(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def file_id(name: str) -> str:
    """An item's id, from the path of its file."""
    # Tesseract's training data names its references page.gt.txt.
    return re.sub(r"(?i)(\.gt)?\.[^./]+(\.gz)?$", "", name)
