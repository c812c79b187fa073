"""WER and CER against jiwer and werx."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import jiwer
import numpy as np
import pandas as pd
import werx

import confcal as cc
from benchmarks.harness import Race
from benchmarks.scoring import ours

KINDS = ("substitutions", "deletions", "insertions")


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


def _breakdown(run: pd.DataFrame, data: str) -> Race:
    truth, prediction = run["truth"].tolist(), run["prediction"].tolist()

    def theirs() -> list[float]:
        found = jiwer.process_words(truth, prediction)
        size = found.hits + found.substitutions + found.deletions
        return [found.wer, *(getattr(found, kind) / size for kind in KINDS)]

    own = ours("transcription", ["wer", *KINDS], run)
    return Race("WER with its breakdown", data, "jiwer", own, theirs, 10)


def _alone(run: pd.DataFrame, data: str) -> Race:
    theirs = partial(werx.wer, run["truth"].tolist(), run["prediction"].tolist())
    return Race("WER alone", data, "werx", partial(cc.transcription.wer, run), theirs, 1, 1e-6)


def races() -> Iterator[Race]:
    run, data = sentences(100_000), "100,000 sentences"
    yield _breakdown(run, data)
    theirs = partial(jiwer.cer, run["truth"].tolist(), run["prediction"].tolist())
    yield Race("CER", data, "jiwer", partial(cc.transcription.cer, run), theirs, 10)
    yield _alone(run, data)
