"""`--system`: one table that holds many systems, as a run for each."""

import re
from collections.abc import Sequence

import pandas as pd

from confcal import formats, tasks
from confcal.analysis.loading import Given
from confcal.analysis.settings import RunSettings
from confcal.core import columns
from confcal.core.counted_rows import COUNT_NAMES
from confcal.core.errors import InputError, flag, in_file, listed, quoted

_CONFIDENCE_WORDS = {"confidence", "conf"}
_ANSWER_WORDS = {"prediction", "pred", "answer", "label", "correct"}


def shared_columns(settings: RunSettings) -> list[str]:
    """The columns that describe the items, whichever system answers them."""
    named = [settings.truth or "truth", settings.has_truth or "has_truth", *(settings.id or ["id"])]
    named += COUNT_NAMES if settings.count is None else [settings.count]
    named += [settings.series, settings.document, settings.cluster, *settings.by]
    return list(dict.fromkeys(filter(None, named)))


def by_column(given: Given) -> dict[str, Given]:
    """A run for each system, by its column's name. The file is read once."""
    settings, task = given.settings, tasks.load(given.settings.task)
    roles = ["correct"] if task.judged else ["prediction", "score"]
    role = next((each for each in roles if each in task.options), None)
    if role is None:
        raise InputError(f"the {task.name} task has no --system columns; give a file for each")
    for name in (name for name in (role, "score", "class_scores") if getattr(settings, name)):
        raise InputError(f"--system takes the place of {flag(name)}; leave that out")
    frame = given.tables[settings.run] if settings.run in given.tables else _read(settings)
    with in_file(settings.run):
        systems = _systems(frame, settings)
    if role == "score":
        systems = dict.fromkeys(systems, settings.confidence)
    # Another system's answers would look like a grouping, and a stray confidence like its own.
    theirs = {*systems, *systems.values(), *filter(_is_confidence, frame.columns)}
    runs = {}
    for name, confidence in systems.items():
        own = frame.drop(columns=[x for x in frame if x in theirs - {name, confidence}])
        options = {"system": (), role: name, "confidence": confidence}
        tables = {**given.tables, settings.run: own}
        runs[str(name)] = Given(RunSettings.of(settings, options), tables)
    return runs


def _read(settings: RunSettings) -> pd.DataFrame:
    frame = formats.read_run(
        settings.run,
        format=settings.format,
        sheet=settings.sheet,
        encoding=settings.encoding,
        id=None if settings.id == ("row",) else settings.id,
        columns=[*shared_columns(settings), *settings.system],
    ).frame
    # Errors cite the index, which holds row numbers. One named as a column is not taken for ids.
    return frame.rename_axis(next(iter(frame.columns), None))


def _systems(frame: pd.DataFrame, settings: RunSettings) -> dict[str, str | None]:
    """Each system's column, and that of its confidences."""
    shared = {
        frame.columns[at] for x in shared_columns(settings) for at in columns.places(frame, x)
    }
    sure = _matching(frame, settings.confidence) if settings.confidence else {}
    stems: dict[str, str] = {}
    for pattern in settings.system:
        found = _matching(frame, pattern)
        if not columns.places(frame, pattern):
            spoken_for = {"file", *shared, *sure, *filter(_is_confidence, found)}
            found = {name: stem for name, stem in found.items() if name not in spoken_for}
        stems |= found
    if len(stems) < 2:
        problem = (
            f"a comparison needs two systems or more, and --system names {listed(stems) or 'none'}"
        )
        raise InputError(f"{problem}; the columns are {listed(frame.columns)}")
    if settings.confidence and columns.places(frame, settings.confidence):
        return dict.fromkeys(stems, next(iter(sure)))
    sure = sure or {x: x for x in frame.columns if _is_confidence(x) and x not in stems}
    systems = {name: _own_confidence(name, stem, sure) for name, stem in stems.items()}
    if settings.confidence and not any(systems.values()):
        problem = f"--confidence {quoted(settings.confidence)} matches no system's column"
        raise InputError(f"{problem}; its * stands for a system's name")
    return systems


def _matching(frame: pd.DataFrame, pattern: str) -> dict[str, str]:
    """The column of that name, or those that fit the pattern, with what its stars stand for."""
    if columns.places(frame, pattern) or "*" not in pattern:
        name = columns.find(frame, pattern).name
        return {name: name}  # type: ignore[dict-item]
    fits = re.compile("(.*)".join(map(re.escape, columns.folded(pattern).split("*"))))
    tried = {name: fits.fullmatch(columns.folded(name)) for name in frame.columns}
    if not any(tried.values()):
        raise InputError(f"no column fits {quoted(pattern)}; the columns are {listed(tried)}")
    return {name: " ".join(fit.groups()) for name, fit in tried.items() if fit}


def _words(name: str) -> Sequence[str]:
    return re.findall(r"[^\s_.:-]+", columns.folded(name))


def _is_confidence(name: str) -> bool:
    return not _CONFIDENCE_WORDS.isdisjoint(_words(name))


def _own_confidence(name: str, stem: str, candidates: dict[str, str]) -> str | None:
    """The candidate that is named as the system is, but for words such as `pred` and `conf`."""

    def bare(text: str) -> list[str]:
        return [x for x in _words(text) if x not in _CONFIDENCE_WORDS | _ANSWER_WORDS]

    found = [each for each, its in candidates.items() if bare(its) in (bare(name), bare(stem))]
    if len(found) > 1:
        raise InputError(
            f"{listed(found)} could each be the confidence of {quoted(name)}; "
            "say which with a pattern, such as --confidence '*_conf'"
        )
    return next(iter(found), None)
