"""Predicted turns against the reference's: by recording, by turn and by speaker."""

import warnings
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import divide
from confcal.core.blanks import Missing, settled
from confcal.core.calls import PART_OF, assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError, in_file, listed, quoted, suggestion
from confcal.core.estimates import Estimate, ratio
from confcal.core.grouping import By, per_group
from confcal.core.labels import Metric
from confcal.core.text import Finding, counted
from confcal.tasks.diarization.lanes import lanes
from confcal.tasks.diarization.layout import (
    TICKS,
    Layout,
    lay_out,
    recording_columns,
    user_columns,
)
from confcal.tasks.diarization.overlaps import (
    Speech,
    Sweep,
    errors,
    speaking,
    sweep,
    whereabouts,
)

PARTS = ("miss", "false_alarm", "confusion")
_rate = partial(Metric, unit="percent", better="lower", average="mean")
METRICS = {
    "der": _rate(
        "Diarization error rate",
        meaning="Time missed, falsely marked or given to the wrong speaker, "
        "as a share of true speech.",
    ),
    "miss": _rate("Missed speech", meaning="True speech given to no speaker."),
    "false_alarm": _rate("False alarm", meaning="Speech marked beyond what was spoken."),
    "confusion": _rate("Speaker confusion", meaning="True speech given to the wrong speaker."),
}


class Options(TypedDict, total=False):
    """The keywords of `score`."""

    confidence: str | None
    collar: float
    skip_overlap: bool
    uem: Table | None
    missing: Missing
    na_is_label: bool


def score(
    reference: Table,
    predicted: Table,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Table | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """How many seconds went wrong in each recording?

    Both tables hold turns: `recording`, `speaker`, `start`, and `end` or `duration`. `uem` lists
    the stretches to score. Recordings that cannot be scored are left out, with a warning.

    >>> truth = pd.DataFrame({"speaker": ["A", "B"], "start": [0, 4], "end": [4, 8]})
    >>> said = pd.DataFrame({"speaker": ["x", "y"], "start": [0, 5], "end": [5, 7]})
    >>> score(truth, said)[["total", "miss", "false_alarm", "confusion", "der"]]
       total  miss  false_alarm  confusion   der
    0    8.0   1.0          0.0        1.0  0.25
    """
    swept = compared(
        reference,
        predicted,
        confidence=confidence,
        collar=collar,
        skip_overlap=skip_overlap,
        uem=uem,
        missing=missing,
        na_is_label=na_is_label,
    )
    for note in exclusions(swept.layout):
        warnings.warn(f"{note.headline} {note.detail} {note.examples}", stacklevel=2)
    return recording_calls(swept)


def turns(reference: Table, predicted: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """Is each predicted turn right? A calls table for the confidence analyses.

    A turn is judged by where most of its scored time falls: with its mapped speaker (correct),
    with another (wrong) or in silence (spurious). With no scored time it is unjudged.

    >>> truth = pd.DataFrame({"speaker": ["A", "B"], "start": [0, 4], "end": [4, 6]})
    >>> said = pd.DataFrame({"speaker": "x", "start": [0, 4, 7], "end": [4, 6, 8]})
    >>> turns(truth, said)[["truth", "prediction", "mapped_to", "outcome"]]
      truth prediction mapped_to   outcome
    0     A          x         A   correct
    1     B          x         A     wrong
    2   NaN          x         A  spurious
    """
    return turn_calls(compared(reference, predicted, **options))


def mapping(reference: Table, predicted: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """Which predicted speaker stands for which reference speaker?

    Every speaker has a row, with a null partner where it has none. `shared`, `truth_seconds` and
    `predicted_seconds` are scored time.

    >>> truth = pd.DataFrame({"speaker": ["A", "B"], "start": [0, 4], "end": [4, 6]})
    >>> said = pd.DataFrame({"speaker": ["x"], "start": [0], "end": [6]})
    >>> mapping(truth, said)[["truth", "prediction", "shared"]]
      truth prediction  shared
    0     A          x     4.0
    1     B        NaN     0.0
    """
    return speaker_pairs(compared(reference, predicted, **options))


def timeline(
    reference: Table, predicted: Table, *, recording: str | None = None, **options: Unpack[Options]
) -> pd.DataFrame:
    """What went wrong in a recording's worst two minutes? By default, in the costliest one.

    A row is a bar from `start` to `end` in a `lane`. Its `kind` is reference, predicted, miss,
    false_alarm, confusion or unscored.

    >>> truth = pd.DataFrame({"speaker": ["A"], "start": [0], "end": [4]})
    >>> timeline(truth, truth.assign(speaker="x", end=3)).drop(columns="recording")
         lane       kind  start  end
    0   A ↔ x  reference    0.0  4.0
    1   A ↔ x  predicted    0.0  3.0
    2  Missed       miss    3.0  4.0
    """
    swept = compared(reference, predicted, **options)
    ids = costliest(recording_calls(swept))
    if recording is not None:
        named = ids[ids.map(columns.folded) == columns.folded(recording)]
        if named.empty:
            hint = suggestion(str(recording), ids)
            raise InputError(f"no scored recording is named {quoted(recording)}{hint}")
        ids = named
    return lanes(swept, ids)[0]


def costliest(calls: pd.DataFrame) -> pd.Series:
    """The recordings' ids by their seconds of error, most first. A tiny clip's rate may be huge."""
    table = pd.DataFrame({"id": calls["id"], "cost": -sum(calls[name] for name in PARTS)})
    return table.sort_values(["cost", "id"])["id"]


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """DER and its parts: seconds summed over the recordings, then divided."""
    total = calls["total"].to_numpy(dtype=float)
    parts = {name: calls[name].to_numpy(dtype=float) for name in PARTS}
    seconds = {"der": sum(parts.values()), **parts}
    return {
        name: ratio(calls, each, total, scale="part" if name in ("miss", "confusion") else "rate")
        for name, each in seconds.items()
    }


def recordings(calls: Table, *, by: By = None) -> pd.DataFrame:
    """Which recordings are worst, and why? DER and its parts as rates, the highest DER first.

    >>> truth = pd.DataFrame({"recording": ["a", "b"], "speaker": "A", "start": 0, "end": 4})
    >>> recordings(score(truth, truth.assign(end=[4, 3])))
      recording  seconds   der  miss  false_alarm  confusion
    0         b      4.0  0.25  0.25          0.0        0.0
    1         a      4.0  0.00  0.00          0.0        0.0
    """

    def ranked(part: pd.DataFrame) -> pd.DataFrame:
        ids, total, der = (columns.find(part, name).array for name in ("id", "total", "der"))
        rates = {name: divide(columns.find(part, name).to_numpy(), total) for name in PARTS}
        table = pd.DataFrame({"recording": ids, "seconds": total, "der": der, **rates})
        keys = ["der", "seconds", "recording"]
        return table.sort_values(keys, ascending=[False, False, True], ignore_index=True)

    return per_group(columns.as_frame(calls), by, ranked)


def compared(
    reference: Table,
    predicted: Table,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Table | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> Sweep:
    """Both sides on one axis, with their speakers mapped."""
    with in_file("reference"):
        reference = _settled(reference, None, missing, na_is_label)
    predicted = _settled(predicted, confidence, missing, na_is_label)
    layout = lay_out(reference, predicted, uem, collar, confidence)
    if confidence is not None:
        columns.find(layout.predicted.frame, confidence)
    return sweep(layout, skip_overlap)


def _settled(
    table: Table, confidence: str | None, missing: Missing, na_is_label: bool
) -> pd.DataFrame:
    frame = columns.as_frame(table)
    # RTTM has a blank of its own, so `NA` there is somebody's initials.
    named = na_is_label or "rttm_type" in frame
    return settled(frame, missing, named, labels=["speaker"], others=[confidence or "confidence"])


def exclusions(layout: Layout) -> list[Finding]:
    """The note on recordings that cannot be scored, if there are any."""
    if layout.scored.all():
        return []
    left, source = layout.ids[~layout.scored], "reference" if layout.uem is None else "UEM"
    headline = f"Left out: {counted(len(left), 'recording')} that the {source} does not list."
    detail = "To score a recording, list it in a UEM (--uem)."
    return [Finding("note", "excluded", headline, detail, f"Check the ids: {listed(left, 5)}.")]


def recording_calls(swept: Sweep) -> pd.DataFrame:
    """A row for each scored recording, with the user's columns that describe it."""
    layout, ticks = swept.layout, errors(swept)
    sides = zip((layout.reference, layout.predicted), speaking(swept, swept.inside), strict=True)
    spoken, answered = (np.bincount(side.home, time, len(layout.ids)) > 0 for side, time in sides)
    ids = pd.array(layout.ids, dtype="str")
    own = {
        "id": ids,
        **{name: each / TICKS for name, each in ticks.items()},
        "der": divide(sum(ticks[name] for name in PARTS), ticks["total"]),
        "outcome": judge(spoken, answered=answered, has_truth=spoken, known=~(spoken & answered)),
        "recording": ids,
    }
    frame = pd.DataFrame(recording_columns(layout), index=pd.RangeIndex(len(ids)))
    table = assemble(frame, own, task="diarization", count="")
    return table if layout.scored.all() else table[layout.scored].reset_index(drop=True)


def _named(names: Any, places: Any) -> Any:
    return pd.array(names, dtype="str").take(places, allow_fill=True)


def turn_calls(swept: Sweep) -> pd.DataFrame:
    """A row for each predicted turn, in time order."""
    layout, said = swept.layout, swept.layout.predicted
    scores = columns.optional(said.frame, said.confidence, "confidence")
    sureness = np.full(len(said.frame), np.nan) if scores is None else columns.confidences(scores)
    order = np.lexsort((sureness, said.speaker, said.spans.end, said.spans.start))
    spans, recording, speaker = said.spans.take(order), said.recording[order], said.speaker[order]
    real = np.flatnonzero(spans.end > spans.start)
    times, rival = np.zeros((3, len(order)), dtype=np.int64), np.full(len(order), -1)
    times[:, real], rival[real] = whereabouts(swept, Speech(spans.take(real), speaker[real]))
    place, partner = times.argmax(axis=0), swept.partner[speaker]
    known = times.any(axis=0) & layout.scored[recording]
    truth = np.where(known, np.choose(place, [partner, rival, -1]), -1)
    ids = _named(layout.ids, recording)
    own = {
        PART_OF: ids,
        "truth": _named(layout.reference.names, truth),
        "prediction": _named(said.names, speaker),
        "mapped_to": _named(layout.reference.names, partner),
        "start": layout.seconds(spans.start),
        "end": layout.seconds(spans.end),
        "outcome": judge(place == 0, has_truth=place < 2, known=known),
        "confidence": sureness[order],
        "recording": ids,
    }
    theirs = {name: each.array.take(order) for name, each in user_columns(said).items()}
    theirs = {
        name: each.take(recording) for name, each in recording_columns(layout).items()
    } | theirs
    return assemble(
        pd.DataFrame(theirs, index=said.frame.index[order]), own, task="diarization", count=""
    )


def speaker_pairs(swept: Sweep) -> pd.DataFrame:
    """A row for each mapped pair and each speaker left over, the most talkative first."""
    layout, true, said = swept.layout, swept.layout.reference, swept.layout.predicted
    unheard = np.setdiff1d(np.arange(len(true.home)), swept.partner)
    truth = np.append(swept.partner, unheard)
    prediction = np.append(np.arange(len(said.home)), np.full(len(unheard), -1))
    recording = np.append(said.home, true.home[unheard])
    true_time, said_time = speaking(swept, swept.scored)
    seconds = {
        "shared": (swept.shared, prediction),
        "truth_seconds": (true_time, truth),
        "predicted_seconds": (said_time, prediction),
    }
    table = pd.DataFrame(
        {
            "recording": _named(layout.ids, recording),
            "truth": _named(true.names, truth),
            "prediction": _named(said.names, prediction),
            **{name: np.append(time, 0)[who] / TICKS for name, (time, who) in seconds.items()},
        }
    )
    order = np.lexsort((-table["predicted_seconds"], -table["truth_seconds"], recording))
    return table.take(order[layout.scored[recording[order]]]).reset_index(drop=True)
