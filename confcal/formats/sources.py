"""Which files a path stands for, which format they are in, and their text."""

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from confcal.core.errors import InputError, listed, quoted, suggestion

Location = str | os.PathLike[str]
STDIN = Path("-")
# An hour of speech is about 60,000 bytes.
LONGEST_CELL = 10_000_000
EXTENSIONS = {
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "parquet": (".parquet", ".parq", ".pq"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "rttm": (".rttm",),
    "uem": (".uem",),
    "ctm": (".ctm",),
    "stm": (".stm",),
    "trn": (".trn",),
    "text": (".txt", ".key", ".bpm"),
    "lines": (".txt",),
    "kaldi": (".txt",),
    "whisper": (".json",),
    "tesseract": (".tsv",),
    "jams": (".jams",),
}
# Where formats share an extension, the earlier one is assumed.
_FORMATS = {end: name for name, ends in reversed(EXTENSIONS.items()) for end in ends}
# Spark, Excel and macOS leave logs, locks and unfinished parts beside the data.
_HIDDEN = re.compile(r"\.|~\$|_(SUCCESS|temporary|(common_)?metadata)$|__MACOSX")
# The folders of these tables keep deleted rows, which only their logs tell from the rest.
_LOGS = {"a Delta": "_delta_log", "an Iceberg": "metadata/*.metadata.json*", "a Hudi": ".hoodie"}


@dataclass(frozen=True)
class Source:
    """A path, the files it stands for and their format (None where nothing tells)."""

    path: Path
    files: list[Path]
    format: str | None

    @property
    def name(self) -> str:
        """What to call it in a report, which holds no directories."""
        return "standard input" if self.path == STDIN else self.path.absolute().name

    @property
    def single(self) -> bool:
        return self.files == [self.path]

    @cached_property
    def root(self) -> Path:
        """The folder that was named, or the one in which a pattern starts."""
        return _root(self.path)

    def inside(self, file: Path) -> str:
        """A file's path from the root."""
        return file.name if self.single else file.relative_to(self.root).as_posix()


def is_part(file: Path) -> bool:
    """Whether it is named as Spark, Dask and Arrow name the pieces of one table."""
    return bool(re.match(r"part[-.]\d", file.name))


def _root(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.is_dir())


def extension(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def locate(path: Location, format: str | None = None) -> Source:
    """Expand a file, folder or pattern. A name that exists is never taken as a pattern."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file or folder, not {type(path).__name__}")
    if re.match(r"[A-Za-z][\w+.-]+://", str(path)):
        raise InputError("confcal reads local files only; download it first", file=path)
    format = format_named(format)
    if (path := Path(path)) == STDIN:
        return Source(path, [path], format or "csv")
    try:
        path = path.expanduser()
        if path.exists() and not path.is_dir():
            return Source(path, [path], format or _FORMATS.get(extension(path)))
        # Brackets in the folders that exist are part of their names.
        root = _root(path)
        found = [path] if path == root else list(root.glob(str(path.relative_to(root))))
        shown = [x for x in found if not any(map(_HIDDEN.match, x.relative_to(root).parts))]
        members = sorted({file for each in shown for file in _members(each)})
        _refuse_logged(path, members)
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot be read ({error})", file=path) from None
    if not found:
        raise InputError("no such file or folder; check the path", file=path)
    return _sift(path, members, format)


def format_named(name: str | None) -> str | None:
    """The format that a user means by its name or its extension."""
    if name is None:
        return None
    word = name.strip().lower().lstrip(".")
    if word not in EXTENSIONS and f".{word}" not in _FORMATS:
        raise InputError(
            f"no format {quoted(name)}{suggestion(word, EXTENSIONS)}; "
            f"the formats are {', '.join(EXTENSIONS)}"
        )
    return word if word in EXTENSIONS else _FORMATS[f".{word}"]


def _members(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for each in path.iterdir():
        if not _HIDDEN.match(each.name):
            yield from _members(each)


def _refuse_logged(path: Path, members: list[Path]) -> None:
    folders = {file.parent for file in members}
    for folder in {each for inner in folders for each in (inner / "_").absolute().parents}:
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                problem = f"is in {kind} table, which keeps deleted rows"
                raise InputError(f"{problem}; export it as plain Parquet", file=path)


def _sift(path: Path, members: list[Path], format: str | None) -> Source:
    """Leave out the audio, notes and logs that share a folder with the run."""
    ends = {extension(file) for file in members}
    if format is not None:
        chosen = ends & set(EXTENSIONS[format]) or (ends if len(ends) == 1 else set())
    else:
        chosen = ends & set(EXTENSIONS["parquet"]) or ends & set(_FORMATS)
    if not chosen:
        problem = f"holds no {format} files" if format else "holds no files of a known format"
        raise InputError(f"{problem}; check the path, or give --format", file=path)
    format = format or _FORMATS[min(chosen)]
    if len(chosen) > 1 and (format == "text" or not chosen <= set(EXTENSIONS[format])):
        raise InputError(
            f"holds files of several kinds ({listed(sorted(chosen))}); "
            f"choose with --format or a pattern such as '{path.name}/*{min(chosen)}'",
            file=path,
        )
    return Source(path, [file for file in members if extension(file) in chosen], format)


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
