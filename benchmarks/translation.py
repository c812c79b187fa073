"""Corpus BLEU against sacreBLEU and bleuscore."""

import os
from collections.abc import Iterator
from pathlib import Path

import bleuscore
import pandas as pd
import sacrebleu

import confcal as cc
from benchmarks.harness import Race
from benchmarks.scoring import job, ours
from benchmarks.transcription import sentences


def _races(run: pd.DataFrame, data: str, *, intervals: bool = False) -> Iterator[Race]:
    truth, prediction = run["truth"].tolist(), run["prediction"].tolist()
    by_item = [[text] for text in truth]

    def sacre() -> float:
        return sacrebleu.corpus_bleu(prediction, [truth], force=True).score

    def rust() -> float:
        return 100 * bleuscore.compute(references=by_item, predictions=prediction)["bleu"]

    yield Race("BLEU", data, "sacrebleu", ours("translation", ["bleu"], run), sacre, 15)
    for wanted in (False, True) if intervals else (False,):
        own = ours("translation", ["bleu"], run, intervals=wanted)
        yield Race(job("BLEU", wanted), data, "bleuscore", own, rust)


def races() -> Iterator[Race]:
    for n in (3_000, 100_000):
        run = sentences(n, errors=0.3, punctuated=True)
        yield from _races(run, f"{n:,} sentences", intervals=n == 3_000)
    if folder := os.environ.get("CONFCAL_REFERENCE_DATA"):
        stem = Path(folder) / "translation-wmt22-de-en" / "generaltest2022.de-en"
        run = cc.read(f"{stem}.hyp.Online-A.en", reference=f"{stem}.ref.A.en", format="lines")
        yield from _races(run, "WMT22, 1,984 sentences")
