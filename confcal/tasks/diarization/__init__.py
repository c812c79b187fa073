"""Who spoke when: the diarization error rate, its parts, and a verdict on each predicted turn.

Times are seconds. As in NIST's md-eval, the collar reaches to each side of a reference boundary,
and speakers are mapped inside the UEM before collars and overlap are cut.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from confcal.core.columns import Table
from confcal.core.labels import Column, Words
from confcal.core.text import Finding, counted, number, percent, span
from confcal.tasks.diarization.lanes import lanes
from confcal.tasks.diarization.scoring import (
    METRICS,
    PARTS,
    Options,
    compared,
    costliest,
    estimates,
    exclusions,
    mapping,
    recording_calls,
    recordings,
    score,
    speaker_pairs,
    timeline,
    turn_calls,
    turns,
)
from confcal.tasks.section import Section
from confcal.tasks.shared.tables import shortened
from confcal.tasks.task import Scored, Task

__all__ = ["TASK", "estimates", "mapping", "metrics", "recordings", "score", "timeline", "turns"]

WORDS = Words("recording", "turn", "false turn", "with no speech")
MOST_RECORDINGS, MOST_SPEAKERS = 25, 100

SECTIONS = (
    Section(
        "Which recordings go worst, and why?",
        "recordings",
        "Each bar is one recording's error rate, the worst at the top. Missed speech was given to "
        "nobody, a false alarm marks speech that is not there, and confused speech went to the "
        "wrong speaker.",
        chart="recordings",
        columns={
            "recording": Column("Recording"),
            "seconds": Column("Seconds"),
            "der": Column("DER", "percent"),
            "miss": Column("Miss", "percent"),
            "false_alarm": Column("False alarm", "percent"),
            "confusion": Column("Confusion", "percent"),
        },
        shows_items=True,
    ),
    Section(
        "What happens in the recording that costs most?",
        "timeline",
        "It has the most seconds of error. Each upper lane pairs a true speaker (above) with the "
        "predicted one mapped to it (below): the two rows of bars should match. The lanes below "
        "mark where they do not.",
        chart="timeline",
        shows_items=True,
    ),
    Section(
        "Which predicted speaker is which?",
        "mapping",
        "Speakers are paired one to one so that they share the most time. A speaker without a "
        "partner is never counted as right. Times are scored seconds.",
        shows_items=True,
        most_rows=MOST_SPEAKERS,
    ),
)


def examine(
    reference: Table, predicted: Table, *, cluster: str | None = None, **options: Unpack[Options]
) -> Scored:
    """The recordings and turns, with the worst recordings, their speakers and one timeline."""
    swept = compared(reference, predicted, **options)
    calls = recording_calls(swept)
    ranking, speakers = recordings(calls), speaker_pairs(swept)
    bars, cropped = lanes(swept, costliest(calls))
    rank = pd.Index(ranking["recording"]).get_indexer(speakers["recording"])
    worst_first = rank.argsort(kind="stable")[:MOST_SPEAKERS]
    tables = {
        "recordings": ranking.head(MOST_RECORDINGS),
        "timeline": bars,
        "mapping": speakers.take(worst_first).reset_index(drop=True),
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
    notes = exclusions(swept.layout)
    if detail := " ".join(text for text, cut in cuts.items() if cut):
        notes.append(Finding("note", "cut", "Some exhibits show only a part.", detail))
    strangers = np.setdiff1d(swept.layout.predicted.home, swept.layout.reference.home)
    unmatched = np.count_nonzero(~swept.layout.scored[strangers])
    return Scored(calls, WORDS, tables, tuple(notes), turn_calls(swept), int(unmatched))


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
    interval = f" (95% interval: {span(der.ci_low, der.ci_high)})" if der.n > 1 else ""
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
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
