"""A sweep as tidy tables: of recordings, of predicted turns and of speakers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.arrays import divide
from confcal.core.calls import PART_OF, assemble, judge
from confcal.tasks.diarization.layout import TICKS, Spans, user_columns
from confcal.tasks.diarization.overlaps import Speech, Sweep, errors, heard, speaking, whereabouts

PARTS = ("miss", "false_alarm", "confusion")


def recording_calls(swept: Sweep, labels: Mapping[Any, Any]) -> pd.DataFrame:
    """A row for each scored recording, with the user's `labels` for it."""
    layout, ticks = swept.layout, errors(swept)
    spoken, answered = heard(swept)
    ids = pd.array(layout.ids, dtype="str")
    own = {
        "id": ids,
        **{name: each / TICKS for name, each in ticks.items()},
        "der": divide(sum(ticks[name] for name in PARTS), ticks["total"]),
        "outcome": judge(spoken, answered=answered, has_truth=spoken, known=~(spoken & answered)),
        "recording": ids,
    }
    frame = pd.DataFrame(labels, index=pd.RangeIndex(len(ids)))
    table = assemble(frame, own, task="diarization", count="")
    return table if layout.scored.all() else table[layout.scored].reset_index(drop=True)


def _named(names: Any, places: Any) -> Any:
    return pd.array(names, dtype="str").take(places, allow_fill=True)


def turn_calls(swept: Sweep, confidence: str | None, labels: Mapping[Any, Any]) -> pd.DataFrame:
    """A row for each predicted turn, in time order."""
    layout, said = swept.layout, swept.layout.predicted
    scores = columns.optional(said.frame, confidence, "confidence")
    sureness = np.full(len(said.frame), np.nan) if scores is None else columns.confidences(scores)
    order = np.lexsort((sureness, said.speaker, said.spans.end, said.spans.start))
    start, end = said.spans.start[order], said.spans.end[order]
    recording, speaker = said.recording[order], said.speaker[order]
    real = np.flatnonzero(end > start)
    times, rival = np.zeros((3, len(order)), dtype=np.int64), np.full(len(order), -1)
    times[:, real], rival[real] = whereabouts(
        swept, Speech(Spans(start[real], end[real]), speaker[real])
    )
    place, partner = times.argmax(axis=0), swept.partner[speaker]
    known = times.any(axis=0) & layout.scored[recording]
    truth = np.where(known, np.choose(place, [partner, rival, -1]), -1)
    ids = _named(layout.ids, recording)
    own = {
        PART_OF: ids,
        "truth": _named(layout.reference.names, truth),
        "prediction": _named(said.names, speaker),
        "mapped_to": _named(layout.reference.names, partner),
        "start": layout.seconds(start),
        "end": layout.seconds(end),
        "outcome": judge(place == 0, has_truth=place < 2, known=known),
        "confidence": sureness[order],
        "recording": ids,
    }
    theirs = {name: each.array.take(order) for name, each in user_columns(said, confidence).items()}
    theirs = {name: each.take(recording) for name, each in labels.items()} | theirs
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
