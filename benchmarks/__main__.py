"""`python -m benchmarks [GROUP ...]` prints the table of races."""

import sys
from importlib import import_module

from benchmarks.harness import run

GROUPS = (
    "confidence",
    "gates",
    "music",
    "binary",
    "classification",
    "transcription",
    "diarization",
    "translation",
    "regression",
    "reading",
    "score",
    "commands",
)

print("| Job | Input | Peer | confcal (ms) | Peer (ms) | Ratio | Target |")
print("|---|---|---|--:|--:|--:|--:|")
for group in sys.argv[1:] or GROUPS:
    for race in import_module(f"benchmarks.{group}").races():
        print(run(race), flush=True)
