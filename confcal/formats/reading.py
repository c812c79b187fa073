"""Read a run from its files."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from confcal.core.blanks import MARKERS
from confcal.core.columns import Table, as_frame, folded, places
from confcal.core.errors import InputError
from confcal.core.ids import Id, id_names, key_of, repeated
from confcal.formats.cells import UNNAMED_INDEX
from confcal.formats.joining import Roles, Rows, join
from confcal.formats.line_order import counts_rows
from confcal.formats.overlaps import refuse_overlaps
from confcal.formats.paths import locate
from confcal.formats.registry import UNKNOWN, recognise
from confcal.formats.source import STDIN, Input, Kind, Location, Request, Source, extension, naming
from confcal.formats.totals import refuse_totals

Given: TypeAlias = Location | Table
_USUAL = ("id", "truth", "prediction", "confidence", "correct")


def read(
    path: Location,
    *,
    reference: Location | Sequence[Location] | None = None,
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
    `frame.attrs["notes"]` counts the ids that only one side has, and tells of a join by line.

    >>> run = getfixture("tmp_path") / "run.csv"
    >>> _ = run.write_text("Monday's run\\nid;truth;confidence\\n007;NA;0,90\\n008;EU;0,25\\n")
    >>> read(run)
        id truth  confidence
    0  007    NA        0.90
    1  008    EU        0.25
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file or folder, not {type(path).__name__}")
    rows = read_run(
        path,
        reference=reference,
        format=format,
        reference_format=reference_format,
        sheet=sheet,
        encoding=encoding,
        id=id,
        columns=columns,
        truth=truth,
        truth_as=None if reference is None else "truth",
        typed=True,
    )
    frame = rows.frame.reset_index(drop=True)
    frame.attrs = {"notes": list(map(str, rows.remarks))}
    return frame


def read_run(
    path: Given,
    *,
    reference: Given | Sequence[Given] | None = None,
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
    fields: bool = False,
) -> Rows:
    """As `read`, but text stays text unless `typed`, and a table in memory serves as a path does.

    A reference must have the column that `truth` names, if any. It arrives as `truth_as` (or under
    its own name), and further ones with `_2`, `_3` and so on. Without a truth, a reference with
    one value an item gives the `verdict`. The columns in `own` come from the run alone. With
    `only`, Parquet loads just the columns looked for. With `fields`, the rows are a form's
    fields, among which a total is an item like any other.
    """
    keys, prediction, answer = id_names(id), prediction or "prediction", truth or verdict or "truth"
    wanted = looked_for(columns, [*keys, answer, prediction])
    if isinstance(reference, Sequence) and not isinstance(reference, str):
        given = list(reference)
    else:
        given = [] if reference is None else [reference]
    # A join by line checks every shared column.
    ours = Request(wanted, keys, prediction, sheet, encoding, task, only and not given, typed)
    theirs = replace(ours, value=answer)
    source = _locate_run(path, format, ours, given)
    sources = [_locate_reference(each, source, format, reference_format, ours) for each in given]
    if sources and any(each.format.kind is Kind.TURNS for each in (source, *sources)):
        problem = "holds turns, which are not joined by id; read each file by itself"
        raise InputError(f"{problem}, or give --task diarization", file=source.path)
    references = [_input(*each, theirs) for each in zip(given, sources, strict=True)]
    segments = references[0].segments if references else None
    run = _input(path, source, replace(ours, segments=segments))
    by_row = keys == ["row"] and not any(table.has(keys) for table in (run, *references))
    tables = [_with_index(table, [] if by_row else keys) for table in (run, *references)]
    run, *references = tables = _same_ids(tables, keys)

    if not truth and references and places(references[0].frame, "truth") and not verdict:
        truth = "truth"
    detectors = _wanted([*own, prediction, "prediction", "confidence"])
    roles = Roles(keys, truth, truth_as or answer, detectors, by_row)
    for table in tables:
        with naming(table.source.path):
            if table.kind is Kind.TABLE and not fields:
                refuse_totals(table.frame, wanted, keys)
            _check(table, roles, named=bool(id and references) and not by_row)
    with naming(source.path):
        rows = join(run, references, roles) if references else Rows(run.frame, run.unread)

    frame = rows.frame
    if by_row and not references:
        frame["row"] = range(1, len(frame) + 1)
    if run.files is not None and "file" not in map(folded, rows.columns):
        frame["file"] = run.files.array
    if any(table.source.format.nist for table in tables):
        marked = frame.pop("alternatives").to_numpy(dtype=bool, na_value=False)
        if marked.any():
            frame["alternatives"] = marked
    if _verbatim(references, answer, {"", *MARKERS}):
        frame["verbatim_truth"] = True
    if _verbatim([run], prediction, MARKERS):
        frame["verbatim_prediction"] = True
    return rows


def _verbatim(tables: Sequence[Input], name: str, doubtful: Collection[str]) -> bool:
    """Whether text that is no table holds what a table's cell would leave in doubt."""
    texts = (x.frame[name] for x in tables if x.kind is not Kind.TABLE and name in x.frame)
    return any(each.str.strip().fillna("").isin(doubtful).any() for each in texts)


def looked_for(columns: Iterable[str], roles: Iterable[str]) -> frozenset[str]:
    """The folded names by which a header is known."""
    return _wanted(columns) | _wanted([*_USUAL, *roles])


def _wanted(columns: Iterable[str]) -> frozenset[str]:
    names = [columns] if isinstance(columns, str) else columns
    return frozenset(folded(name) for name in names if name)


def _locate_run(
    path: Given, format: str | None, request: Request, references: list[Given]
) -> Source:
    if not isinstance(path, str | os.PathLike):
        return Source(Path("the table"), [], UNKNOWN)
    paths = [Path(each) for each in references if isinstance(each, str | os.PathLike)]
    timed_words = list(map(extension, paths)) == [".ctm"]
    source = locate(path, format)
    return source if format else recognise(source, request, one_item=timed_words)


def _locate_reference(
    path: Given, run: Source, format: str | None, named: str | None, request: Request
) -> Source:
    if not isinstance(path, str | os.PathLike):
        return Source(Path("the reference"), [], UNKNOWN)
    # A pipe's format is its own.
    if named or (format and not run.format.output and run.path != STDIN):
        return locate(path, named or format)
    source = locate(path)
    if format and (source.format is UNKNOWN or extension(source.files[0]) in run.format.extensions):
        return locate(path, format)
    return recognise(source, request, one_item=run.single and run.format.kind is Kind.FILES)


def _input(given: Given, source: Source, request: Request) -> Input:
    with naming(source.path):
        if isinstance(given, str | os.PathLike):
            return source.format.read(source, request)
        return _in_memory(given, source)


def _in_memory(given: Table, source: Source) -> Input:
    """A copy of the user's table, with its index among the columns as Parquet would save it."""
    frame = as_frame(given).copy(deep=False)
    rows = frame.index
    index = [UNNAMED_INDEX if name is None else str(name) for name in rows.names]
    if len(set(index)) < len(index) or set(index) & set(frame.columns):
        index = []
    for level, name in enumerate(index):
        frame[name] = rows.get_level_values(level)
    # Errors cite a row by its label, if it has a plain one.
    plain = rows.nlevels == 1 and rows.is_unique
    frame.index = rows.rename(None) if plain else pd.RangeIndex(len(frame))
    return Input(source, frame, index=index)


def _with_index(table: Input, id: Sequence[str]) -> Input:
    """An index that pandas saved gives the ids where no column does, unless it only counts rows."""
    if not table.index:
        return table
    ids = key_of(table.frame, table.index)
    # Dates stay even where they are no ids, since they put a history in order.
    unnamed = [x for x in table.index if x == UNNAMED_INDEX and table.frame[x].dtype.kind != "M"]
    frame = table.frame.drop(columns=unnamed)
    usable = len(id) == 1 and not {"id", folded(id[0])} & set(map(folded, frame.columns))
    usable = usable and not (counts_rows(ids) or ids.hasnans or repeated(ids).any())
    if usable:
        frame.insert(0, id[0], ids)
    return replace(table, frame=frame, ids_from_index=usable)


def _same_ids(tables: list[Input], id: Sequence[str]) -> list[Input]:
    """The files may call their ids differently, as long as one says plain "id"."""
    if len(id) > 1 or not any(table.has(id) for table in tables):
        return tables
    plain = {name: id[0] for table in tables for name in table.frame if folded(name) == "id"}
    return [x if x.has(id) else replace(x, frame=x.frame.rename(columns=plain)) for x in tables]


def _check(table: Input, roles: Roles, named: bool) -> None:
    """Stop at rows that are no items of this run. Ids that were `named` must be there."""
    if named and table.kind is not Kind.LINES:
        key_of(table.frame, roles.id)
    if table.files is not None and not roles.by_row:
        refuse_overlaps(table.frame, table.files, roles.id, roles.truth or "truth", roles.own)
