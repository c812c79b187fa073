"""Seeded random files, scored here and by NIST's own md-eval and sclite."""

import random
import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

import confcal as cc

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs the sctk package")
TIMES = {
    "total": "SCORED SPEAKER TIME",
    "miss": "MISSED SPEAKER TIME",
    "false_alarm": "FALARM SPEAKER TIME",
    "confusion": "SPEAKER ERROR TIME",
}


def sctk(*arguments):
    command = ["sctk", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def random_rttm(rng, speakers, marks):
    lines = ["# simulated", "; like the rest"]
    for track in ("a 1", "a 2", "b 1"):
        # md-eval's order of equal times is arbitrary, so no two edges coincide.
        edges = iter(rng.sample(range(1, 5000), 200))
        rows = [("SPEAKER", "<NA>", name, 4, 1) for name in speakers]
        if marks:
            rows += [("LEXEME", "lex", "A", 12, 0.3), ("NON-LEX", "laugh", "A", 8, 0.2)]
            rows += [("NOSCORE", "<NA>", "<NA>", 2, 0.3)]
        for kind, subtype, name, count, share in rows:
            times = sorted(next(edges) / 100 for _ in range(2 * count))
            for start, end in zip(times[::2], times[1::2], strict=True):
                length = share * (end - start) + 1e-5 * rng.randrange(1, 99)
                lines.append(f"{kind} {track} {start} {length:.5f} <NA> {subtype} {name} <NA> <NA>")
        # md-eval ends a region at the next edge of speech, and without one scores nothing more.
        lines.append(f"SPEAKER {track} 55 1 <NA> <NA> {speakers[0]} <NA> <NA>")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(8))
def test_regions_channels_and_uems_are_scored_as_md_eval_scores_them(write, seed):
    rng, collar = random.Random(seed), seed % 2 / 4
    truth = write("ref.rttm", random_rttm(rng, "ABC", marks=True))
    said = write("sys.rttm", random_rttm(rng, "wxyz", marks=False))
    uem = write("all.uem", "; scored\na.sph 1 0 60\na.sph 2 3 20\na.sph 2 25 60\nx/b.wav 1 2 60\n")
    report = sctk("md-eval", "-r", truth, "-s", said, "-u", uem, "-c", collar)
    calls = cc.diarization.score(cc.read(truth), cc.read(said), uem=cc.read(uem), collar=collar)
    for name, label in TIMES.items():
        theirs = float(re.search(rf"{label} =\s*([\d.]+)", report)[1])
        assert calls[name].sum() == pytest.approx(theirs, abs=0.006), name


def random_pair(rng, words, depth=0):
    """A reference with choices, and one way to say it."""
    written, spoken = [], []
    for _ in range(rng.randint(1, 3 if depth else 8)):
        word, kind = next(words), rng.random()
        if kind < 0.2 and depth < 2:
            branches = [random_pair(rng, words, depth + 1) for _ in range(2)]
            written.append("{ " + " / ".join(text for text, _ in branches) + " }")
            spoken += rng.choice(branches)[1]
        else:
            written.append(f"({word})" if kind > 0.7 else word)
            spoken += [word] * (kind < 0.85)
    return " ".join(written), spoken


def both_scorers(write, pairs):
    """Each pair's errors and true words: ours, then those of `sclite -D`."""
    truth, said = (
        write(name, "".join(f"{text} (s_{n:03})\n" for n, text in enumerate(texts)))
        for name, texts in zip(("ref.trn", "sys.trn"), zip(*pairs, strict=True), strict=True)
    )
    report = sctk("sclite", "-r", truth, "-h", said, "-i", "spu_id", "-D", "-o", "pra", "stdout")
    counts = np.array(re.findall(r"#I\) (\d+) (\d+) (\d+) (\d+)", report), dtype=int)
    calls = cc.transcription.score(cc.read(said, reference=truth))
    errors = calls[["substitutions", "deletions", "insertions"]].sum(axis=1)
    theirs = counts[:, 1:].sum(axis=1), counts[:, :3].sum(axis=1)
    return np.array([errors, calls["truth_words"]]), np.array(theirs)


def test_an_optional_word_on_either_side_is_counted_as_by_sclite(write):
    texts = ["a c", "a b c", "a x c", "a (b) c"]
    np.testing.assert_array_equal(*both_scorers(write, product(texts, repeat=2)))


@pytest.mark.parametrize("seed", range(3))
def test_optional_words_among_nested_alternatives_are_scored_as_by_sclite(write, seed):
    rng, words = random.Random(seed), (f"w{n}" for n in range(10**6))
    pairs = [random_pair(rng, words) for _ in range(200)]
    for _, spoken in pairs[::2]:
        place = rng.randint(0, len(spoken))
        spoken[place : place + rng.randint(0, 1)] = rng.choice([[], ["oops"]])
    ours, theirs = both_scorers(write, [(text, " ".join(spoken)) for text, spoken in pairs])
    # sclite weighs its edits, so now and then it takes another reading, never with fewer errors.
    assert (ours[0] <= theirs[0]).all()
    assert (ours == theirs).all(axis=0).mean() > 0.95
