"""DER and its parts, against spyder."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import spyder

from benchmarks.harness import Race
from benchmarks.scoring import job, ours

FIGURES = ["der", "miss", "false_alarm", "confusion"]


def meetings(turns: int, recordings: int, speakers: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A reference with overlapping speech, and a prediction with loose edges and some mix-ups."""
    rng = np.random.default_rng(0)
    shape = recordings, turns // recordings
    # Neighbours differ and only neighbours overlap, so that spyder merges no turns that we keep.
    who = rng.integers(1, speakers, shape).cumsum(axis=1).ravel() % speakers
    steps = rng.uniform(1.5, 6, shape)
    start = (steps.cumsum(axis=1) - steps + 1).ravel()
    end = start + steps.ravel() + rng.uniform(-0.8, 0.6, turns)
    ids = [f"meeting-{n:05}" for n in np.arange(recordings).repeat(shape[1])]

    def table(prefix: str, who: np.ndarray, blur: float) -> pd.DataFrame:
        times = {"start": start, "end": end}
        times = {k: (v + rng.uniform(-blur, blur, turns)).round(3) for k, v in times.items()}
        return pd.DataFrame({"recording": ids, "speaker": [f"{prefix}{n}" for n in who], **times})

    guess = np.where(rng.random(turns) < 0.15, rng.integers(0, speakers, turns), who)
    return table("person", who, 0), table("cluster", guess, 0.3)


def race(
    data: str,
    reference: pd.DataFrame,
    predicted: pd.DataFrame,
    collar: float = 0,
    intervals: bool = False,
) -> Race:
    """spyder gets its lists of tuples ready-made."""
    lists = [
        {
            name: list(part[["speaker", "start", "end"]].itertuples(index=False, name=None))
            for name, part in frame.groupby("recording")
        }
        for frame in (reference, predicted)
    ]

    def theirs() -> list[float]:
        overall = spyder.DER(*lists, collar=collar)["Overall"]
        return [overall.der, overall.miss, overall.falarm, overall.conf]

    name = job("DER with its parts" + (f", {collar} s collar" if collar else ""), intervals)
    own = ours("diarization", FIGURES, reference, predicted, collar=collar, intervals=intervals)
    return Race(name, data, "spyder", own, theirs, target=5, tolerance=1e-6)


def races() -> Iterator[Race]:
    """Turns are counted on each side."""
    large = meetings(100_000, 200, 4)
    yield race("100,000 turns, 200 recordings", *large)
    yield race("100,000 turns, 200 recordings", *large, intervals=True)
    yield race("100,000 turns, 200 recordings", *large, collar=0.25)
    yield race("100,000 turns, 5,000 recordings", *meetings(100_000, 5_000, 3))
    yield race("20,000 turns, 200 speakers", *meetings(20_000, 1, 200))
