"""Who spoke when: the diarization error rate, its parts, and a verdict on each predicted turn.

Times are seconds. As in NIST's md-eval, the collar reaches to each side of a reference boundary,
and speakers are mapped inside the UEM before collars and overlap are cut.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import divide
from confcal.core.blanks import Missing, settled
from confcal.core.errors import InputError, in_file, listed, quoted, suggestion
from confcal.core.estimates import Estimate, metrics_table, ratio
from confcal.core.grouping import By, per_group
from confcal.core.labels import Metric, Words
from confcal.core.text import Finding, counted, number, percent, span
from confcal.tasks.diarization.lanes import lanes
from confcal.tasks.diarization.layout import Run, lay_out, recording_columns
from confcal.tasks.diarization.overlaps import Sweep, sweep
from confcal.tasks.diarization.sections import SECTIONS
from confcal.tasks.diarization.tables import PARTS, recording_calls, speaker_pairs, turn_calls
from confcal.tasks.shared.shortening import shortened
from confcal.tasks.task import Scored, Task

METRICS = {
    "der": Metric(
        "Diarization error rate",
        "percent",
        "lower",
        "Time missed, falsely marked or given to the wrong speaker, as a share of true speech.",
        average="mean",
    ),
    "miss": Metric(
        "Missed speech", "percent", "lower", "True speech given to no speaker.", average="mean"
    ),
    "false_alarm": Metric(
        "False alarm", "percent", "lower", "Speech marked beyond what was spoken.", average="mean"
    ),
    "confusion": Metric(
        "Speaker confusion",
        "percent",
        "lower",
        "True speech given to the wrong speaker.",
        average="mean",
    ),
}
WORDS = Words("recording", "turn", "false turn", "with no speech")
MOST_RECORDINGS, MOST_SPEAKERS = 25, 100


def score(
    reference: Any,
    predicted: Any,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Any = None,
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
    swept = _sweep(
        reference, predicted, confidence, collar, skip_overlap, uem, missing, na_is_label
    )
    for note in _exclusions(swept.run):
        warnings.warn(f"{note.headline} {note.detail} {note.examples}", stacklevel=2)
    return recording_calls(swept, recording_columns(swept.run, confidence))


def turns(
    reference: Any,
    predicted: Any,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Any = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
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
    swept = _sweep(
        reference, predicted, confidence, collar, skip_overlap, uem, missing, na_is_label
    )
    return turn_calls(swept, confidence, recording_columns(swept.run, confidence))


def mapping(
    reference: Any,
    predicted: Any,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Any = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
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
    return speaker_pairs(
        _sweep(reference, predicted, confidence, collar, skip_overlap, uem, missing, na_is_label)
    )


def timeline(
    reference: Any,
    predicted: Any,
    *,
    recording: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Any = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """What went wrong in a recording's worst two minutes? By default, in the worst recording.

    A row is a bar from `start` to `end` in a `lane`. Its `kind` is reference, predicted, miss,
    false_alarm, confusion or unscored.

    >>> truth = pd.DataFrame({"speaker": ["A"], "start": [0], "end": [4]})
    >>> timeline(truth, truth.assign(speaker="x", end=3)).drop(columns="recording")
         lane       kind  start  end
    0   A ↔ x  reference    0.0  4.0
    1   A ↔ x  predicted    0.0  3.0
    2  Missed       miss    3.0  4.0
    """
    swept = _sweep(reference, predicted, None, collar, skip_overlap, uem, missing, na_is_label)
    ids = recordings(recording_calls(swept, {}))["recording"]
    if recording is not None:
        named = ids[ids.map(columns.folded) == columns.folded(recording)]
        if named.empty:
            hint = suggestion(str(recording), ids)
            raise InputError(f"no scored recording is named {quoted(recording)}{hint}")
        ids = named
    return _timeline(swept, ids)[0]


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """DER and its parts: seconds summed over the recordings, then divided."""
    total = calls["total"].to_numpy(dtype=float)
    parts = {name: calls[name].to_numpy(dtype=float) for name in PARTS}
    seconds = {"der": sum(parts.values()), **parts}
    return {name: ratio(calls, each, total, scale="rate") for name, each in seconds.items()}


def metrics(
    calls: Any, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """What share of the speech went wrong? Intervals rest on the spread between recordings.

    >>> truth = pd.DataFrame({"speaker": ["A"], "start": [0], "end": [4]})
    >>> metrics(score(truth, truth.assign(end=3)))[["metric", "value"]]
            metric  value
    0          der   0.25
    1         miss   0.25
    2  false_alarm   0.00
    3    confusion   0.00
    """
    return metrics_table(calls, estimates, by=by, cluster=cluster, intervals=intervals)


def recordings(calls: Any, *, by: By = None) -> pd.DataFrame:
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


def examine(
    reference: Any,
    predicted: Any,
    *,
    confidence: str | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
    uem: Any = None,
    missing: Missing = (),
    na_is_label: bool = False,
    cluster: str | None = None,
) -> Scored:
    """The recordings and turns, with the worst recordings, their speakers and one timeline."""
    swept = _sweep(
        reference, predicted, confidence, collar, skip_overlap, uem, missing, na_is_label
    )
    labels = recording_columns(swept.run, confidence)
    calls = recording_calls(swept, labels)
    ranking, speakers = recordings(calls), speaker_pairs(swept)
    bars, cropped = _timeline(swept, ranking["recording"])
    rank = pd.Index(ranking["recording"]).get_indexer(speakers["recording"])
    tables = {
        "recordings": ranking.head(MOST_RECORDINGS),
        "timeline": bars,
        "mapping": speakers.take(rank.argsort(kind="stable")[:MOST_SPEAKERS]).reset_index(
            drop=True
        ),
    }
    tables = shortened(tables, ("recording", "truth", "prediction"), 40)
    cuts = {
        f"The breakdown shows the worst {MOST_RECORDINGS} of {len(ranking):,} recordings.": (
            len(ranking) > MOST_RECORDINGS
        ),
        "The timeline shows the worst stretch of its recording, and its busiest speakers.": cropped,
        f"The mapping shows {MOST_SPEAKERS} of {len(speakers):,} rows, worst recordings first.": (
            len(speakers) > MOST_SPEAKERS
        ),
    }
    notes = _exclusions(swept.run)
    if detail := " ".join(text for text, cut in cuts.items() if cut):
        notes.append(Finding("note", "cut", "Some exhibits show only a part.", detail))
    parts = turn_calls(swept, confidence, labels)
    strangers = np.setdiff1d(swept.run.predicted.home, swept.run.reference.home)
    unmatched = np.count_nonzero(~swept.run.scored[strangers])
    return Scored(calls, WORDS, tables, tuple(notes), parts, int(unmatched))


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How much of the speech went wrong, and in which way."""
    der, calls = metrics["der"], scored.calls
    if np.isnan(der.value):
        detail = "The reference has none in the scored time, so there is no error rate."
        if marked := calls["false_alarm"].sum():
            detail += f" The detector marked {_duration(marked)} of speech there."
        return Finding("answers", "undefined", "There is no speech to score.", detail)
    speech = f"{_duration(calls['total'].sum())} of speech in {counted(der.n, scored.words.item)}"
    if der.value == 0:
        detail = f"Nothing was missed, added or confused over {speech}."
        return Finding("answers", "measured", "All scored speech has the right speaker.", detail)
    miss, false_alarm, confusion = (percent(metrics[name].value, 1) for name in PARTS)
    interval = "" if np.isnan(der.ci_low) else f" (95% interval: {span(der.ci_low, der.ci_high)})"
    return Finding(
        "answers",
        "measured",
        f"Errors in who spoke when come to {percent(der.value, 1)} of the speaking time.",
        f"That is the diarization error rate{interval} over {speech}: {miss} was missed, "
        f"{confusion} went to the wrong speaker, and speech marked but not spoken adds "
        f"{false_alarm}.",
    )


def _duration(seconds: float) -> str:
    size, unit = (3600, "hour") if seconds >= 7200 else (60, "minute")
    size, unit = (size, unit) if seconds >= 120 else (1, "second")
    amount = number(seconds / size, 3)
    return f"{amount} {unit}{'' if amount == '1' else 's'}"


def _sweep(
    reference: Any,
    predicted: Any,
    confidence: str | None,
    collar: float,
    skip: bool,
    uem: Any,
    missing: Missing,
    na_is_label: bool,
) -> Sweep:
    with in_file("reference"):
        reference = _settled(reference, None, missing, na_is_label)
    predicted = _settled(predicted, confidence, missing, na_is_label)
    run = lay_out(reference, predicted, uem, collar)
    if confidence is not None:
        columns.find(run.predicted.frame, confidence)
    return sweep(run, skip)


def _settled(
    table: Any, confidence: str | None, missing: Missing, na_is_label: bool
) -> pd.DataFrame:
    frame = columns.as_frame(table)
    # RTTM has a blank of its own, so `NA` there is somebody's initials.
    named = na_is_label or "rttm_type" in frame
    return settled(frame, missing, named, labels=["speaker"], others=[confidence or "confidence"])


def _exclusions(run: Run) -> list[Finding]:
    if run.scored.all():
        return []
    left, source = run.ids[~run.scored], "reference" if run.uem is None else "UEM"
    headline = f"Left out: {counted(len(left), 'recording')} that the {source} does not list."
    detail = "To score a recording, list it in a UEM (--uem)."
    return [Finding("note", "excluded", headline, detail, f"Check the ids: {listed(left, 5)}.")]


def _timeline(swept: Sweep, ids: pd.Series) -> tuple[pd.DataFrame, bool]:
    return lanes(swept, swept.run.ids.tolist().index(ids.iloc[0]) if len(ids) else -1)


TASK = Task(
    "diarization",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    takes_reference=True,
    item_figure="der",
    item_length="total",
    sections=SECTIONS,
)
