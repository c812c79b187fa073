"""Which files a path stands for, and which format their extensions suggest."""

import re
from collections.abc import Iterator
from pathlib import Path

from confcal.core.errors import InputError, listed
from confcal.formats.registry import BY_EXTENSION, FORMATS, UNKNOWN, format_named
from confcal.formats.source import STDIN, Format, Location, Source, extension

# Spark, Excel and macOS leave logs, locks and unfinished parts beside the data.
_HIDDEN = re.compile(r"\.|~\$|_(SUCCESS|temporary|(common_)?metadata)$|__MACOSX")
# The folders of these tables keep deleted rows, which only their logs tell from the rest.
_LOGS = {"a Delta": "_delta_log", "an Iceberg": "metadata/*.metadata.json*", "a Hudi": ".hoodie"}


def locate(path: Location, format: str | None = None) -> Source:
    """Expand a file, folder or pattern. A name that exists is never taken as a pattern."""
    if re.match(r"[A-Za-z][\w+.-]+://", str(path)):
        raise InputError("confcal reads local files only; download it first", file=path)
    named = None if format is None else format_named(format)
    if (path := Path(path)) == STDIN:
        return Source(path, [path], named or FORMATS["csv"])
    try:
        path = path.expanduser()
        if path.exists() and not path.is_dir():
            return Source(path, [path], named or BY_EXTENSION.get(extension(path), UNKNOWN))
        # Brackets in the folders that exist are part of their names.
        root = next(each for each in (path, *path.parents) if each.is_dir())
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
    return _sift(path, root, members, named)


def files(path: Location, format: str | None = None) -> list[Path]:
    """The files that a path stands for, sorted; none for standard input."""
    try:
        source = locate(path, format)
    except InputError:
        if format is None or not format_named(format).output:
            raise
        source = locate(path)
    return [file for file in source.files if file != STDIN]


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


def _sift(path: Path, root: Path, members: list[Path], format: Format | None) -> Source:
    """Leave out the audio, notes and logs that share a folder with the run."""
    ends = {extension(file) for file in members}
    if format is not None:
        chosen = ends & set(format.extensions) or (ends if len(ends) == 1 else set())
    else:
        chosen = ends & set(FORMATS["parquet"].extensions) or ends & set(BY_EXTENSION)
    if not chosen:
        problem = f"holds no {format.name} files" if format else "holds no files of a known format"
        raise InputError(f"{problem}; check the path, or give --format", file=path)
    format = format or BY_EXTENSION[min(chosen)]
    # Keys and tempi are both text, but answer different questions.
    if len(chosen) > 1 and (format.name == "text" or not chosen <= set(format.extensions)):
        raise InputError(
            f"holds files of several kinds ({listed(sorted(chosen))}); "
            f"choose with --format or a pattern such as '{path.name}/*{min(chosen)}'",
            file=path,
        )
    return Source(path, [file for file in members if extension(file) in chosen], format, root)
