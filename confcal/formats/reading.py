"""Read a run from its files."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.blanks import MARKERS
from confcal.core.columns import folded, places
from confcal.core.errors import InputError
from confcal.core.ids import Id, id_names, item_ids, repeated
from confcal.formats import cells, folders, nist, totals
from confcal.formats.joining import Roles, join
from confcal.formats.readers import (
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
_RECOGNISERS = ("whisper", "tesseract", "ctm", "jams")
_USUAL = ("id", "truth", "prediction", "confidence", "correct")


def read(
    path: Location,
    *,
    reference: References = None,
    format: str | None = None,
    reference_format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    id: Id = None,
    truth: str | None = None,
    columns: Iterable[str] = (),
) -> pd.DataFrame:
    """What does this file, folder or pattern hold? One row per item, beside its `reference`.

    Text becomes numbers or booleans only where no score or label can change, so `007` and `NA`
    stay as they are. `columns` names columns to look for, to find a header under a title.
    `truth` names the reference's column of true answers, which arrives as `truth`.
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
        truth=truth,
        truth_as="truth" if reference else None,
        typed=True,
    )
    frame.attrs = {"notes": [f"{x.fate}: {x.examples}." for x in frame.attrs.get("gaps", ())]}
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
    id: Id = None,
    columns: Iterable[str] = (),
    truth: str | None = None,
    truth_as: str | None = None,
    prediction: str | None = None,
    own: Iterable[str] = (),
    verdict: str | None = None,
    task: str | None = None,
    only: bool = False,
    typed: bool = False,
) -> pd.DataFrame:
    """As `read`, but the index is each row's place in its file, and text stays text unless `typed`.

    A reference must have the column that `truth` names, if any. It arrives as `truth_as` (or under
    its own name), and further ones with `_2`, `_3` and so on. Without a truth, a reference with
    one value an item gives the `verdict`. The columns in `own` come from the run alone. With
    `only`, Parquet loads just the columns looked for, and `frame.attrs["columns"]` names all.
    """
    keys, prediction, answer = id_names(id), prediction or "prediction", truth or verdict or "truth"
    wanted = _wanted(columns) | _wanted([*_USUAL, *keys, answer, prediction])
    paths = [reference] if isinstance(reference, str | os.PathLike) else list(reference or ())
    # A join by line checks every shared column.
    request = Request(wanted, keys[0], prediction, sheet, encoding, only and not paths, task)
    source = locate(path, format)
    if not format:
        words = len(paths) == 1 and extension(Path(paths[0])) == ".ctm"
        source = recognise(source, request, one_item=words)
    sources = [_locate_reference(each, source, format, reference_format, request) for each in paths]
    if sources and {"rttm", "uem"} & {each.format for each in (source, *sources)}:
        problem = "holds turns, which are not joined by id; read each file by itself"
        raise InputError(f"{problem}, or give --task diarization", file=source.path)
    theirs = replace(request, value=answer)
    references = [read_side(each, theirs) for each in sources]
    timed = references and references[0].source.format == "stm"
    run = read_side(source, request, references[0].frame if timed else None)
    sides = [
        _named(run, request, keys, typed),
        *(_named(x, theirs, keys, typed) for x in references),
    ]
    run, *references = sides = _same_ids(sides, keys)
    if not truth and references and places(references[0].frame, "truth") and not verdict:
        truth = "truth"
    detectors = _wanted([*own, prediction, "prediction", "confidence"])
    roles = Roles(keys, truth, truth_as or answer, detectors)
    for side in sides:
        with reading(side.source.path):
            _check(side, roles, wanted, named=bool(id) and len(sides) > 1)
    frame = run.frame
    if references:
        with reading(source.path):
            frame = join(run, references, roles)
    elif run.files is not None and "file" not in map(folded, frame.attrs.get("columns", frame)):
        frame["file"] = run.files.array
        frame.attrs.get("columns", []).append("file")
    if set(TRANSCRIPTS) & {each.format for each in (source, *sources)}:
        marked = frame.pop("alternatives").to_numpy(dtype=bool, na_value=False)
        if marked.any():
            frame["alternatives"] = marked
    if _verbatim(references, answer, {"", *MARKERS}):
        frame["verbatim_truth"] = True
    if _verbatim([run], prediction, MARKERS):
        frame["verbatim_prediction"] = True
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
    return recognise(locate(path), request, one_item=run.single and run.format in (*ITEMS, "ctm"))


def _named(side: Side, request: Request, id: Sequence[str], typed: bool) -> Side:
    """Give a one-value format's columns the names of their side, and a text table its types."""
    frame, format = side.frame, side.source.format
    if format == "stm":
        scored = nist.scored(frame)
        files = None if side.files is None else side.files[np.asarray(scored)]
        side, frame = replace(side, files=files), frame[scored]
    if format not in TABLES:
        frame = frame.rename(columns={"id": request.id, "value": request.value})
    elif typed and format in ("csv", "tsv", "excel"):
        for place, (name, column) in enumerate(list(frame.items())):
            text = column.dtype == "str" and folded(name) not in map(folded, id)
            if text and (values := cells.typed(column)) is not None:
                frame.isetitem(place, values)
    return _with_index(replace(side, frame=frame), id)


def _with_index(side: Side, id: Sequence[str]) -> Side:
    """An index that pandas saved gives the ids where no column does, unless it only counts rows."""
    frame = side.frame
    if not (index := frame.attrs.pop("index", None)):
        return side
    ids = item_ids(frame, index, distinct=False)
    assert ids is not None
    # Dates stay even where they are no ids, since they put a history in order.
    unnamed = [x for x in index if x == cells.UNNAMED_INDEX and frame[x].dtype.kind != "M"]
    frame = frame.drop(columns=unnamed)
    names = [name for name in frame.attrs.get("columns", frame) if name not in unnamed]
    usable = len(id) == 1 and not {"id", folded(id[0])} & set(map(folded, names))
    usable = usable and not (_counts_rows(ids) or ids.hasnans or repeated(ids).any())
    if usable:
        frame.insert(0, id[0], ids)
    frame.attrs["columns"] = [*id, *names] if usable else names
    return replace(side, frame=frame, indexed=usable)


def _counts_rows(ids: pd.Series) -> bool:
    numbers = pd.Series(np.arange(len(ids)), index=ids.index)
    return bool((ids == (numbers if ids.dtype.kind in "iuf" else numbers.astype("str"))).all())


def _same_ids(sides: list[Side], id: Sequence[str]) -> list[Side]:
    """The files may call their ids differently, as long as one says plain "id"."""
    if len(id) > 1 or not any(side.has(id) for side in sides):
        return sides
    plain = {name: id[0] for side in sides for name in side.frame if folded(name) == "id"}
    return [x if x.has(id) else replace(x, frame=x.frame.rename(columns=plain)) for x in sides]


def _check(side: Side, roles: Roles, wanted: Collection[str], named: bool) -> None:
    """Stop at rows that are no items of this run. Ids that were `named` must be there."""
    if named and side.source.format != "lines":
        item_ids(side.frame, roles.id, distinct=False)
    if side.source.format in TABLES:
        totals.refuse_totals(side.frame, wanted, roles.id)
    if side.files is not None:
        folders.refuse_systems(side.frame, side.files, roles.id, roles.truth or "truth", roles.own)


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
