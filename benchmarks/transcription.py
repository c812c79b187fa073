"""WER and CER against jiwer and werx."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import werx

import confcal as cc
from benchmarks.harness import Race


def sentences(n: int, *, errors: float = 0.12, punctuated: bool = False) -> pd.DataFrame:
    """Sentences of 5 to 29 Zipf-distributed words, and copies with that share of words edited."""
    rng = np.random.default_rng(n)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    spellings = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 30_000)]
    vocabulary, odds = np.array(spellings, dtype=object), 1 / np.arange(1, 30_001)
    edges = np.append(0, rng.integers(5, 30, n).cumsum())
    true, other = vocabulary[rng.choice(30_000, (2, edges[-1]), p=odds / odds.sum())]
    if punctuated:
        true[rng.random(len(true)) < 0.06] += ","
        true[edges[1:] - 1] += "."
    luck = rng.random(len(true)) / errors
    said = np.select([luck < 0.6, luck < 0.8, luck < 1], [other, "", true + " " + other], true)
    return pd.DataFrame(
        {
            name: [" ".join(filter(None, words[a:b])) for a, b in pairwise(edges)]
            for name, words in (("truth", true), ("prediction", said))
        }
    )


def _races(run: pd.DataFrame, data: str, *, with_jiwer: bool = True) -> Iterator[Race]:
    truth, prediction = run["truth"].tolist(), run["prediction"].tolist()
    task = cc.transcription

    def ours() -> list[float]:
        values = task.metrics(task.score(run)).set_index("metric")["value"]
        return [values[name] for name in ("wer", "substitutions", "deletions", "insertions")]

    def theirs() -> list[float]:
        found = jiwer.process_words(truth, prediction)
        size = found.hits + found.substitutions + found.deletions
        return [
            found.wer,
            *np.divide([found.substitutions, found.deletions, found.insertions], size),
        ]

    if with_jiwer:
        yield Race("WER with its breakdown", data, "jiwer", ours, theirs, 10)
        yield Race(
            "CER", data, "jiwer", lambda: task.cer(run), lambda: jiwer.cer(truth, prediction), 10
        )
    yield Race(
        "WER alone",
        data,
        "werx",
        lambda: task.wer(run),
        lambda: werx.wer(truth, prediction),
        1,
        1e-6,
    )


def races() -> Iterator[Race]:
    yield from _races(sentences(3_000), "3,000 sentences")
    yield from _races(sentences(20_000), "20,000 sentences", with_jiwer=False)
    yield from _races(sentences(100_000), "100,000 sentences")
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        edited = Path(folder) / "translation-mlqe-ro-en"
        run = cc.read(edited / "test20.mt", reference=edited / "test20.pe", format="lines")
        yield from _races(run, "MLQE post-edits, 1,000 sentences")
