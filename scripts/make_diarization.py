# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6"]
# ///
"""Simulate meetings and a diarizer's view of them. No audio and no model are involved."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from example_files import EXAMPLES

SEED = 1
MEETINGS = 24
SHORTEST_TURN = 0.2
NAMES = ("Ada", "Bram", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Idris", "Jun")


@dataclass(frozen=True, order=True)
class Turn:
    """A stretch of one speaker's speech, in seconds."""

    start: float
    end: float
    speaker: str
    confidence: float | None = None

    def overlap(self, other: "Turn") -> float:
        """Return the seconds that two turns share."""
        return max(0, min(self.end, other.end) - max(self.start, other.start))


def without_self_overlap(turns: list[Turn]) -> list[Turn]:
    """Trim turns so that nobody talks over themselves, which scorers treat differently."""
    free_from: dict[str, float] = {}
    kept = []
    for turn in sorted(turns):
        start = round(max(turn.start, free_from.get(turn.speaker, 0)), 2)
        end = round(turn.end, 2)
        if end - start >= SHORTEST_TURN:
            kept.append(replace(turn, start=start, end=end))
            free_from[turn.speaker] = end + 0.05
    return sorted(kept)


def meeting(rng: np.random.Generator) -> list[Turn]:
    """Return a few minutes of turn-taking, with interruptions, pauses and brief interjections."""
    speakers = rng.choice(NAMES, rng.integers(2, 7), replace=False).tolist()
    talkativeness = rng.dirichlet(np.full(len(speakers), 4))
    length = rng.uniform(150, 300)
    turns = []
    now = rng.uniform(0.5, 3)
    while now < length:
        speaker, listener = rng.choice(speakers, 2, replace=False, p=talkativeness).tolist()
        end = now + np.clip(rng.lognormal(1.1, 0.8), 0.7, 25)
        turns.append(Turn(now, end, speaker))
        if end - now > 3 and rng.random() < 0.3:
            start = rng.uniform(now + 0.5, end - 1.5)
            turns.append(Turn(start, start + rng.uniform(0.3, 1.4), listener))
        now = end + (rng.uniform(2, 5) if rng.random() < 0.12 else rng.uniform(-0.6, 0.9))
    return without_self_overlap(turns)


def confidence(clarity: float, rng: np.random.Generator) -> float:
    """Return a noisy, overconfident reading of the log-odds of being right."""
    return 1 / (1 + np.exp(-(0.8 * clarity + rng.normal(0.5, 0.7))))


def diarize(reference: list[Turn], rng: np.random.Generator) -> list[Turn]:
    """Return what a diarizer might: worst on short turns, in overlap and in bad rooms."""
    speakers = sorted({turn.speaker for turn in reference})
    labels = {name: f"speaker_{n}" for n, name in enumerate(rng.permutation(speakers).tolist())}
    # A label with no owner stands for one voice split into two clusters.
    any_label = [*labels.values(), f"speaker_{len(speakers)}"]
    room = rng.normal(0, 0.7)

    turns = []
    spoken_until = 0.0
    for turn in reference:
        if turn.start - spoken_until > 1.5 and rng.random() < 0.55:
            start = rng.uniform(spoken_until + 0.1, turn.start - 1.2)
            end = rng.uniform(start + 0.4, turn.start)
            label = str(rng.choice(any_label))
            turns.append(Turn(start, end, label, confidence(rng.normal(room - 0.8, 1), rng)))
        spoken_until = max(spoken_until, turn.end)

        seconds = turn.end - turn.start
        overlapped = sum(turn.overlap(other) for other in reference if other is not turn) / seconds
        if rng.random() < 0.02 + 0.55 * overlapped:
            continue
        clarity = 1.8 + room + 0.7 * np.log(seconds) - 1.5 * overlapped + rng.normal(0, 1.1)
        label = labels[turn.speaker]
        if rng.logistic() > clarity:
            label = str(rng.choice([other for other in any_label if other != label]))
        start, end = rng.normal((turn.start, turn.end), 0.16)
        turns.append(Turn(start, end, label, confidence(clarity, rng)))
    return without_self_overlap(turns)


def write_rttm(path: Path, meetings: dict[str, list[Turn]]) -> None:
    """Write ten-field RTTM, with any confidence in the ninth."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for name, turns in meetings.items():
            for turn in turns:
                score = "<NA>" if turn.confidence is None else f"{turn.confidence:.4f}"
                times = f"{turn.start:.2f} {turn.end - turn.start:.2f}"
                file.write(f"SPEAKER {name} 1 {times} <NA> <NA> {turn.speaker} {score} <NA>\n")
    print(f"Wrote {sum(map(len, meetings.values())):,} turns to {path.name}", file=sys.stderr)


def main() -> None:
    """Write diarization.rttm and diarization-reference.rttm."""
    rng = np.random.default_rng(SEED)
    reference = {f"meeting-{number + 1:02d}": meeting(rng) for number in range(MEETINGS)}
    predicted = {name: diarize(turns, rng) for name, turns in reference.items()}
    write_rttm(EXAMPLES / "diarization-reference.rttm", reference)
    write_rttm(EXAMPLES / "diarization.rttm", predicted)


if __name__ == "__main__":
    main()
