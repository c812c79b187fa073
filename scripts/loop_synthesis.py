"""Synthesise short music loops whose key and tempo are known because they were chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import signal

Audio = NDArray[np.float64]
Chord = tuple[int, ...]

RATE = 44_100
TABLE_SIZE = 2048
NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 10)}
# Scale degrees from 0. Each opens on the tonic, so that a listener would agree with the label.
PROGRESSIONS = {
    "major": ((0, 4, 5, 3), (0, 3, 4, 0), (0, 5, 3, 4), (0, 0, 3, 4), (0, 1, 4, 0), (0, 3, 0, 4)),
    "minor": ((0, 5, 2, 6), (0, 3, 4, 0), (0, 6, 5, 6), (0, 0, 3, 4), (0, 0, 5, 6), (0, 3, 0, 4)),
}
TRIAD, SEVENTH, NINTH, SUSPENDED = (0, 2, 4), (0, 2, 4, 6), (0, 2, 4, 6, 8), (0, 3, 4)


@dataclass(frozen=True)
class Genre:
    """What the packs of one genre have in common. Patterns are a bar of sixteenths."""

    name: str
    bpm: tuple[int, int]
    minor_share: float
    keyless_share: float
    voicings: tuple[Chord, ...]
    chords: str
    kick: str = ""
    snare: str = ""
    hat: str = ""
    max_detune_cents: float = 15


# fmt: off
GENRES = (
    Genre("house", (118, 128), 0.6, 0.33, (TRIAD, SEVENTH), "x..x..x...x..x..",
          "x...x...x...x...", "....x.......x...", "..x...x...x...x."),
    Genre("techno", (126, 142), 0.85, 0.45, (TRIAD, SUSPENDED), "x.x..x..x.x..x..",
          "x...x...x...x...", "............x...", "x.xxx.xxx.xxx.xx"),
    Genre("pop", (92, 126), 0.3, 0.2, (TRIAD,), "x...x...x...x...",
          "x.......x.x.....", "....x.......x...", "x.x.x.x.x.x.x.x."),
    Genre("hip-hop", (76, 100), 0.75, 0.38, (TRIAD, SEVENTH), "x.....x...x.....",
          "x......x..x.....", "....x.......x...", "x.x.x.x.x.x.x.xx"),
    Genre("drum and bass", (164, 178), 0.8, 0.4, (TRIAD, NINTH), "x.........x.....",
          "x.........x.....", "....x.......x...", "x.x.x.x.x.x.x.x."),
    # Tape that runs off speed leaves the harmony as clear as ever, but between two keys.
    Genre("lo-fi", (68, 90), 0.5, 0.22, (TRIAD, SEVENTH), "x.......x..x....",
          "x......xx.......", "....x.......x...", "x.x.x.x.x.x.x.x.", max_detune_cents=48),
    Genre("ambient", (60, 96), 0.45, 0.4, (TRIAD, NINTH, SUSPENDED), "x..............."),
)
# fmt: on


@dataclass(frozen=True)
class Pack:
    """One producer's sound. Its loops share it, so a detector's errors cluster by pack."""

    name: str
    genre: Genre
    size: int
    wavetable: Audio
    voicing: Chord
    detune: float
    decay: float
    swing: float
    timing_error: float
    chromatic_share: float
    drum_pitch: float
    drum_level: float
    noise_level: float
    drive: float


@dataclass(frozen=True)
class Loop:
    """Audio with its truth: `key` is "none" and `bpm` is 0 where the loop has none."""

    id: str
    pack: Pack
    key: str
    bpm: int
    audio: NDArray[np.float32]


def make_pack(number: int, rng: np.random.Generator) -> Pack:
    """Draw a pack's size and sound."""
    genre = GENRES[number % len(GENRES)]
    harmonics = np.arange(1, 13)
    weights = harmonics ** -rng.uniform(0.7, 2.0) * rng.lognormal(0, 0.45, harmonics.size)
    phase = np.linspace(0, 2 * np.pi, TABLE_SIZE, endpoint=False)
    return Pack(
        name=f"pack-{number + 1:02d}",
        genre=genre,
        size=int(np.clip(rng.lognormal(3.35, 0.55), 8, 90)),
        wavetable=normalised(weights @ np.sin(np.outer(harmonics, phase))),
        voicing=genre.voicings[rng.integers(len(genre.voicings))],
        detune=rng.choice([-1, 1]) * rng.uniform(0.6, 1) * genre.max_detune_cents / 100,
        decay=rng.uniform(0.12, 0.7) if genre.kick else rng.uniform(1, 3),
        swing=rng.choice([0, 0, 0.12, 0.25]),
        timing_error=rng.uniform(0, 0.018),
        chromatic_share=rng.uniform(0, 0.25),
        drum_pitch=rng.uniform(42, 68),
        drum_level=rng.lognormal(0, 0.5),
        noise_level=10 ** rng.uniform(-1.8, -0.3),
        drive=rng.uniform(0.05, 0.7),
    )


def normalised(audio: Audio) -> Audio:
    """Scale to an RMS of 1, so that mixing levels mean the same for every part."""
    return audio / np.sqrt(np.mean(audio**2))


def add(track: Audio, sound: Audio, seconds: float) -> None:
    """Mix a sound into the track, cutting it at the end of the loop."""
    start = max(0, round(seconds * RATE))
    room = track[start : start + sound.size]
    room += sound[: room.size]


def note(pack: Pack, midi: int, seconds: float) -> Audio:
    """Play one note in the pack's timbre and tuning."""
    time = np.arange(int(seconds * RATE)) / RATE
    hertz = 440 * 2 ** ((midi + pack.detune - 69) / 12)
    wave = pack.wavetable[(time * hertz * TABLE_SIZE).astype(np.int64) % TABLE_SIZE]
    attack = 0.005 if pack.genre.kick else 0.08
    fades = np.minimum(1, np.minimum(time / attack, (seconds - time) / 0.02))
    return wave * fades * np.exp(-time / pack.decay)


def onsets(
    pattern: str, pack: Pack, bpm: int, seconds: float, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """Yield the step and time of each hit in a varied, loosely played copy of the pattern."""
    hits = np.array([mark == "x" for mark in pattern])
    hits[1:] ^= rng.random(15) < 0.08
    sixteenth = 15 / bpm
    for step in range(round(seconds / sixteenth)):
        if hits[step % 16]:
            on_grid = (step + pack.swing * (step % 2)) * sixteenth
            yield step, on_grid + rng.normal(0, pack.timing_error)


def harmony(
    pack: Pack, tonic: int, mode: str, bpm: int, seconds: float, rng: np.random.Generator
) -> Audio:
    """Play some of chords, bass and melody over one progression."""
    progression = PROGRESSIONS[mode][rng.integers(len(PROGRESSIONS[mode]))]
    steps_per_chord = round(seconds * bpm / 15) / len(progression)
    beat = 60 / bpm
    chords, bass, melody = np.zeros((3, int(seconds * RATE)))

    @cache
    def play(degree: int, lowest: int, beats: float, accidental: int = 0) -> Audio:
        midi = lowest + tonic + 12 * (degree // 7) + SCALES[mode][degree % 7] + accidental
        return note(pack, midi, beats * beat)

    def root(step: int) -> int:
        return progression[int(step / steps_per_chord)]

    held = 1.5 if pack.genre.kick else 4
    for step, time in onsets(pack.genre.chords, pack, bpm, seconds, rng):
        for interval in pack.voicing:
            add(chords, play(root(step) + interval, 48, held), time)
    for step, time in onsets("x..x....x.x...x.", pack, bpm, seconds, rng):
        add(bass, play(root(step) + int(rng.choice([0, 0, 0, 4])), 36, 1), time)
    for step, time in onsets("x.x.x..x..x.x.x.", pack, bpm, seconds, rng):
        degree = root(step) + rng.choice(TRIAD) if rng.random() < 0.65 else rng.integers(8)
        passing_note = -int(rng.random() < pack.chromatic_share)
        add(melody, play(int(degree), 60, 1, passing_note), time)

    # Packs sell stems as well as mixes, and a lone bass line or melody says less about its key.
    arrangements = ((1, 1, 1), (1, 1, 0), (1, 0, 0), (1, 0, 1), (0, 1, 1), (0, 1, 0), (0, 0, 1))
    chosen = rng.choice(arrangements, p=(0.3, 0.2, 0.12, 0.1, 0.12, 0.08, 0.08))
    levels = chosen * rng.lognormal(0, 0.35, 3)
    return normalised(levels @ np.array([normalised(part) for part in (chords, bass, melody)]))


def filtered_noise(size: int, low: float, high: float, rng: np.random.Generator) -> Audio:
    """Return white noise limited to a band, in hertz."""
    band = signal.butter(1, (low, high), "bandpass", fs=RATE, output="sos")
    return normalised(signal.sosfilt(band, rng.standard_normal(size)))


def drums(pack: Pack, bpm: int, seconds: float, rng: np.random.Generator) -> Audio:
    """Play the genre's beat on the pack's kit."""
    time = np.arange(int(0.3 * RATE)) / RATE
    pitch = pack.drum_pitch * rng.uniform(0.9, 1.1)
    sweep = 2 * np.pi * np.cumsum(pitch * (1 + 2.5 * np.exp(-time / 0.03))) / RATE
    kick = 2.5 * np.sin(sweep) * np.exp(-time / 0.07)
    shell = np.sin(2 * np.pi * pitch * rng.uniform(3, 4.5) * time)
    snare = (filtered_noise(time.size, 600, 7000, rng) + shell) * np.exp(-time / 0.045)
    hat = 0.4 * filtered_noise(time.size, 6000, 15_000, rng) * np.exp(-time / 0.02)

    track = np.zeros(int(seconds * RATE))
    genre = pack.genre
    for sound, pattern in ((kick, genre.kick), (snare, genre.snare), (hat, genre.hat)):
        for _, start in onsets(pattern, pack, bpm, seconds, rng):
            add(track, sound * rng.uniform(0.6, 1), start)
    return normalised(track)


def texture(seconds: float, rng: np.random.Generator) -> Audio:
    """Return wind-like noise that swells at irregular times, so that it has no pulse."""
    size = int(seconds * RATE)
    low = 10 ** rng.uniform(1.6, 3.1)
    swell = np.interp(np.arange(size), np.sort(rng.uniform(0, size, 7)), rng.uniform(0.2, 1, 7))
    return normalised(filtered_noise(size, low, low * rng.uniform(1.5, 10), rng) * swell)


def make_loop(pack: Pack, number: int, rng: np.random.Generator) -> Loop:
    """Draw and render one loop of a pack."""
    genre = pack.genre
    bpm = int(rng.integers(genre.bpm[0], genre.bpm[1] + 1))
    # Whole bars, as near to 6.5 seconds as the tempo allows.
    seconds = round(6.5 * bpm / 240) * 240 / bpm

    if rng.random() >= genre.keyless_share:
        tonic = int(rng.integers(12))
        mode = "minor" if rng.random() < genre.minor_share else "major"
        key = f"{NOTE_NAMES[tonic]} {mode}"
        mix = harmony(pack, tonic, mode, bpm, seconds, rng)
        if genre.kick and rng.random() < 0.7:
            mix += pack.drum_level * drums(pack, bpm, seconds, rng)
    elif genre.kick and rng.random() < 0.88:
        key, mix = "none", drums(pack, bpm, seconds, rng)
    else:
        key, bpm, mix = "none", 0, texture(seconds, rng)

    mix = np.tanh(pack.drive * normalised(mix + pack.noise_level * texture(seconds, rng)))
    audio = (0.9 * mix / np.abs(mix).max()).astype(np.float32)
    return Loop(f"{pack.name}-{number + 1:02d}", pack, key, bpm, audio)


def loops(*, packs: int, seed: int, most_per_pack: int | None = None) -> Iterator[Loop]:
    """Yield every loop. Each has its own generator, so a trial renders the same audio."""
    for pack_number in range(packs):
        pack = make_pack(pack_number, np.random.default_rng([seed, 0, pack_number]))
        for number in range(pack.size)[:most_per_pack]:
            yield make_loop(pack, number, np.random.default_rng([seed, 1, pack_number, number]))
