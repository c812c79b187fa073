"""A file's bytes, text and lines."""

import codecs
import gzip
import sys
import zlib
from pathlib import Path

from confcal.core.errors import InputError, quoted
from confcal.formats.source import STDIN


def contents(file: Path) -> bytes:
    """A file's bytes, unzipped where its name ends in .gz."""
    try:
        data = sys.stdin.buffer.read() if file == STDIN else file.read_bytes()
        return gzip.decompress(data) if file.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read ({reason}); check the file") from None


def utf8_of(file: Path, encoding: str | None) -> bytes:
    """A file's text in UTF-8, with plain newlines and no byte-order mark."""
    remedy = "save it as UTF-8, or give --encoding (such as cp1252 or utf-16)"
    data = contents(file)
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise InputError(f"no encoding {quoted(encoding)}; {remedy}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"is not {encoding or 'UTF-8'} text; {remedy}", line=line) from None
    if (nul := data.find(b"\0")) >= 0:
        problem = "holds a NUL character; remove it or, if the file is UTF-16, give --encoding"
        raise InputError(problem, line=data.count(b"\n", 0, nul) + 1)
    if b"\r" in data:
        # A lone carriage return inside a sentence must not shift the lines after it.
        returns_end_lines = data.find(b"\n", 0, -1) < 0
        data = data.replace(b"\r\n", b"\n")
        data = data.replace(b"\r", b"\n") if returns_end_lines else data
    return data


def lines_of(text: str) -> list[str]:
    """Split on newlines only: a sentence may hold U+2028 or a form feed."""
    return text.removesuffix("\n").split("\n") if text else []
