"""Corpus BLEU against sacreBLEU and bleuscore."""

from collections.abc import Iterator

import bleuscore
import sacrebleu

from benchmarks.harness import Race
from benchmarks.scoring import ours
from benchmarks.transcription import sentences


def races() -> Iterator[Race]:
    run, data = sentences(100_000, errors=0.3, punctuated=True), "100,000 sentences"
    truth, prediction = run["truth"].tolist(), run["prediction"].tolist()
    by_item = [[text] for text in truth]

    def sacre() -> float:
        return sacrebleu.corpus_bleu(prediction, [truth], force=True).score

    def rust() -> float:
        return 100 * bleuscore.compute(references=by_item, predictions=prediction)["bleu"]

    own = ours("translation", ["bleu"], run)
    yield Race("BLEU", data, "sacrebleu", own, sacre, 15)
    yield Race("BLEU", data, "bleuscore", own, rust)
