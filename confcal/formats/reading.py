"""Read a run from its files."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from confcal.core.blanks import MARKERS
from confcal.core.columns import folded
from confcal.core.errors import InputError
from confcal.formats import cells, nist
from confcal.formats.joining import join
from confcal.formats.sides import (
    ITEMS,
    TABLES,
    TRANSCRIPTS,
    Request,
    Side,
    read_side,
    reading,
    recognise,
)
from confcal.formats.sources import EXTENSIONS, STDIN, Location, Source, extension, locate

References = Location | Sequence[Location] | None
_RECOGNISERS = ("whisper", "tesseract", "ctm")
_USUAL = ("id", "truth", "prediction", "confidence", "correct")


def read(
    path: Location,
    *,
    reference: References = None,
    format: str | None = None,
    reference_format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    id: str | None = None,
    columns: Iterable[str] = (),
) -> pd.DataFrame:
    """What does this file, folder or pattern hold? One row per item, beside its `reference`.

    Text becomes numbers or booleans only where no score or label can change, so `007` and `NA`
    stay as they are. `columns` names columns to look for, to find a header under a title.
    `frame.attrs["notes"]` counts the ids that only one side has.

    >>> run = getfixture("tmp_path") / "run.csv"
    >>> _ = run.write_text("Monday's run\\nid;truth;confidence\\n007;NA;0,90\\n008;EU;0,25\\n")
    >>> read(run)
        id truth  confidence
    0  007    NA        0.90
    1  008    EU        0.25
    """
    frame = read_run(
        path,
        reference=reference,
        format=format,
        reference_format=reference_format,
        sheet=sheet,
        encoding=encoding,
        id=id,
        columns=columns,
        typed=True,
    )
    frame.attrs.pop("columns", None)
    frame.index = pd.RangeIndex(len(frame))
    return frame


def read_run(
    path: Location,
    *,
    reference: References = None,
    format: str | None = None,
    reference_format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    id: str | None = None,
    columns: Iterable[str] = (),
    truth: str | None = None,
    prediction: str | None = None,
    only: bool = False,
    typed: bool = False,
) -> pd.DataFrame:
    """As `read`, but the index is each row's place in its file, and text stays text unless `typed`.

    References arrive as `truth`, `truth_2` and so on, under the name that `truth` gives. With
    `only`, Parquet loads just the columns looked for, and `frame.attrs["columns"]` names all.
    """
    truth, prediction = truth or "truth", prediction or "prediction"
    wanted = _wanted(columns) | _wanted([*_USUAL, id or "id", truth, prediction])
    paths = [reference] if isinstance(reference, str | os.PathLike) else list(reference or ())
    # A join by line checks every shared column for ids in another order.
    request = Request(wanted, id or "id", prediction, sheet, encoding, only and not paths)
    source = locate(path, format)
    source = source if format else recognise(source, request)
    sources = [_locate_reference(each, source, format, reference_format, request) for each in paths]
    if sources and {"rttm", "uem"} & {each.format for each in (source, *sources)}:
        problem = "holds turns, which are not joined by id; read each file by itself"
        raise InputError(f"{problem}, or give --task diarization", file=source.path)
    theirs = replace(request, value=truth)
    references = [read_side(each, theirs) for each in sources]
    timed = references and references[0].source.format == "stm"
    run = read_side(source, request, references[0].frame if timed else None)
    run = _named(run, request, typed)
    references = [_named(side, theirs, typed) for side in references]
    frame = run.frame
    if references:
        with reading(source.path):
            frame = join(run, references, id=id, truth=truth, prediction=prediction)
    if set(TRANSCRIPTS) & {each.format for each in (source, *sources)}:
        marked = frame.pop("alternatives").to_numpy(dtype=bool, na_value=False)
        if marked.any():
            frame["alternatives"] = marked
    if _verbatim(references, truth, {"", *MARKERS}):
        frame["verbatim_truth"] = True
    if _verbatim([run], prediction, MARKERS):
        frame["verbatim_prediction"] = True
    frame.attrs.setdefault("notes", [])
    return frame


def _verbatim(sides: Sequence[Side], name: str, doubtful: Collection[str]) -> bool:
    """Whether text that is no table holds what a table's cell would leave in doubt."""
    texts = (x.frame[name] for x in sides if x.source.format not in TABLES and name in x.frame)
    return any(each.str.strip().fillna("").isin(doubtful).any() for each in texts)


def _wanted(columns: Iterable[str]) -> frozenset[str]:
    names = [columns] if isinstance(columns, str) else columns
    return frozenset(folded(name) for name in names if name)


def _locate_reference(
    path: Location, run: Source, format: str | None, named: str | None, request: Request
) -> Source:
    if named is None and format is not None:
        # What a recogniser writes is seldom the reference, and a pipe's format is its own.
        shared = run.format not in _RECOGNISERS and run.path != STDIN
        own = locate(path, format if shared else None)
        if own.format is None or extension(own.files[0]) in EXTENSIONS[str(run.format)]:
            named = format
        elif shared:
            return own
    if named is not None:
        return locate(path, named)
    return recognise(locate(path), request, one_item=run.single and run.format in ITEMS)


def _named(side: Side, request: Request, typed: bool) -> Side:
    """Give a one-value format's columns the names of their side, and a text table its types."""
    frame, format = side.frame, side.source.format
    if format == "stm":
        frame = frame[nist.scored(frame)]
    if format not in TABLES:
        frame = frame.rename(columns={"id": request.id, "value": request.value})
    elif typed and format in ("csv", "tsv"):
        for place, (name, column) in enumerate(list(frame.items())):
            if folded(name) != folded(request.id) and (values := cells.typed(column)) is not None:
                frame.isetitem(place, values)
    return Side(side.source, frame)


def files(path: Location, format: str | None = None) -> list[Path]:
    """The files that a path stands for, sorted; none for standard input."""
    try:
        source = locate(path, format)
    except InputError:
        if format not in _RECOGNISERS:
            raise
        source = locate(path)  # A recogniser's format does not extend to its references.
    return [file for file in source.files if file != STDIN]


def parquet_rows(path: Location, format: str | None = None) -> int | None:
    """How many rows a Parquet run has, from its metadata. None if it cannot be scanned."""
    source = locate(path, format)
    if source.format != "parquet" or source.path == STDIN:
        return None
    from confcal.formats.parquet import count_rows

    return count_rows(source)


def parquet_columns(path: Location, format: str | None = None) -> dict[str, pa.DataType]:
    """The columns that all parts of a Parquet run hold alike; none if it cannot be scanned."""
    source = locate(path, format)
    if source.format != "parquet" or source.path == STDIN:
        return {}
    from confcal.formats.parquet import common_columns

    return common_columns(source)


def batches(
    path: Location, *, columns: Iterable[str], rows: int = 500_000
) -> Iterator[pd.DataFrame]:
    """A Parquet run of any length, at most `rows` rows at a time, indexed from 1.

    Only those of `columns` that exist are read, repeated text as categories.
    `attrs["columns"]` names all.
    """
    from confcal.formats.parquet import scan_parquet

    source = locate(path, "parquet")
    with reading(source.path):
        yield from scan_parquet(source, _wanted(columns), rows)
