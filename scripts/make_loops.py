# /// script
# requires-python = "==3.11.*"
# dependencies = ["essentia==2.1b6.dev1389", "numpy==2.4.6", "scipy==1.17.1"]
# ///
"""Run Essentia's key and tempo detectors on synthetic loops, configured as two releases."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from essentia.standard import KeyExtractor, RhythmExtractor2013
from example_files import EXAMPLES, write_csv
from loop_synthesis import RATE, Loop, loops

PACKS = 60
SEED = 1


@dataclass(frozen=True)
class Release:
    """One configuration of the two detectors."""

    key: KeyExtractor
    tempo: RhythmExtractor2013

    def detect(self, loop: Loop) -> dict[str, object]:
        """Return the loop's truth beside the detectors' answers, which are only rounded."""
        tonic, mode, strength = self.key(loop.audio)
        # The beat trackers keep state, and an answer must not depend on the loop before.
        self.tempo.reset()
        bpm, _, bpm_confidence, _, _ = self.tempo(loop.audio)
        return {
            "id": loop.id,
            "pack": loop.pack.name,
            "genre": loop.pack.genre.name,
            "true_key": loop.key,
            "key": f"{tonic} {mode}",
            "key_strength": round(strength, 4),
            "true_bpm": loop.bpm,
            "bpm": round(bpm, 2),
            "bpm_confidence": round(bpm_confidence, 4),
        }


def releases() -> dict[str, Release]:
    """Return the two configurations, by version."""
    return {
        "1.0": Release(
            KeyExtractor(sampleRate=RATE, profileType="temperley2005"),
            RhythmExtractor2013(method="multifeature"),
        ),
        # Finer pitch bins lower every strength, so a threshold set on 1.0 does not carry over.
        "1.1": Release(
            KeyExtractor(sampleRate=RATE, profileType="bgate", hpcpSize=36, frameSize=16_384),
            RhythmExtractor2013(method="multifeature", minTempo=100, maxTempo=200),
        ),
    }


def main() -> None:
    """Write loops-1.0.csv and loops-1.1.csv."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=EXAMPLES, help="the folder to write to")
    parser.add_argument("--per-pack", type=int, help="at most this many loops a pack, for a trial")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    detectors = releases()
    rows: dict[str, list[dict[str, object]]] = {version: [] for version in detectors}
    for done, loop in enumerate(loops(packs=PACKS, seed=SEED, most_per_pack=options.per_pack), 1):
        for version, release in detectors.items():
            rows[version].append(release.detect(loop))
        if done % 100 == 0:
            print(f"{done:,} loops", file=sys.stderr)
    for version, table in rows.items():
        write_csv(options.out / f"loops-{version}.csv", table)


if __name__ == "__main__":
    main()
