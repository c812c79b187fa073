"""Speech recognition and OCR: word and character error rates, and confidences on words.

Texts are put in NFC and their whitespace is collapsed; case and punctuation are kept unless
asked. Edits are unit-cost Levenshtein, aligned by RapidFuzz as in jiwer. NCE follows NIST's sclite.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Bools
from confcal.core.calls import clustered
from confcal.core.columns import Table
from confcal.core.estimates import metrics_table, total
from confcal.core.labels import CI, COUNT, PREDICTION, TRUTH, Column, Words
from confcal.core.text import TOO_FEW, Finding, counted, measured, percent
from confcal.tasks.section import Section
from confcal.tasks.shared import tokens
from confcal.tasks.task import Held, Scored, Task, UnscannableError
from confcal.tasks.transcription import samples
from confcal.tasks.transcription.measures import METRICS, estimates
from confcal.tasks.transcription.notes import notes_on, notes_on_counts
from confcal.tasks.transcription.scoring import (
    alignment,
    cer,
    compare,
    edit_distance,
    score,
    wer,
    word_calls,
    words,
)

__all__ = [
    "TASK",
    "alignment",
    "cer",
    "edit_distance",
    "estimates",
    "metrics",
    "score",
    "wer",
    "words",
]

WORDS = Words("item", "transcript", "invented transcript", "with no words")
KINDS = ["substitutions", "deletions", "insertions"]

SECTIONS = (
    Section(
        "What kinds of error are made?",
        "breakdown",
        "The bars add up to the word error rate. Lines are 95% intervals.",
        chart="breakdown",
        columns={
            "error": Column("Error"),
            "n": COUNT,
            "truth_words": Column("Truth words"),
            "rate": Column("Rate", "percent", CI),
        },
    ),
    Section(
        "Which words are confused most?",
        "substitutions",
        "Each row is a true word, then what was written in its place. In a script with no "
        "spaces it is a character, and a long word is cut to the part that differs.",
        chart="substitutions",
        columns={"truth": TRUTH, "prediction": PREDICTION, "n": COUNT},
        shows_items=True,
    ),
    Section(
        "Which transcripts have the most errors?",
        "alignment",
        "Predicted words are lined up with the true ones, worst transcript first. A long "
        "transcript shows only its worst stretch.",
        shows_items=True,
        layout="alignment",
    ),
)


def examine(frame: Table, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, with the error breakdown, the commonest substitutions and the worst items."""
    compared = compare(frame, aligned=True, **options)
    calls, on_words = compared.calls, "confidence" in compared.run.lists
    unspaced = tokens.unspaced(calls["truth"])
    shown, partly = samples.samples(compared, by_character=bool(unspaced.any()))
    tables = {"breakdown": _breakdown(calls, cluster, unspaced), **shown}
    notes = list(notes_on(compared, unspaced, options))
    if partly:
        detail = (
            f"The report lists up to {samples.COMMONEST} substitutions, and aligns up to "
            f"{samples.WORST_ITEMS} transcripts, each cut to its worst {samples.STRETCH} words. "
            "The figures count every error."
        )
        notes.append(Finding("note", "cut", "Only the most telling errors are shown.", detail))
    headline = _headline(tables)
    if not on_words:
        return Scored(calls, WORDS, tables, tuple(notes), headline=headline)
    nouns = Words("transcript", "word", "inserted word", "with no words")
    return Scored(calls, nouns, tables, tuple(notes), word_calls(compared), headline=headline)


def batch(frame: Table, *, logprob: bool = False, **options: Any) -> pd.DataFrame:
    """The calls of part of a long run, with what `review` needs to know of their texts."""
    compared = compare(frame, aligned=False, logprob=logprob, **options)
    if "confidence" in compared.run.lists:
        raise UnscannableError
    return compared.calls.assign(unspaced=tokens.unspaced(compared.calls["truth"]))


def review(held: Held) -> Scored:
    """The tables of a scanned run, whose texts are gone."""
    calls, unspaced = held.calls, held.calls["unspaced"].to_numpy()
    tables = {name: pd.DataFrame() for name in ("substitutions", "alignment")}
    tables["breakdown"] = _breakdown(calls, held.cluster, unspaced)
    detail = (
        "The run is too long to keep its texts, so the commonest substitutions, the worst "
        "transcripts and the checks on spelling are left out. A report on a sample has them. "
        "The figures count every error."
    )
    notes = notes_on_counts(calls, unspaced, held.options)
    left_out = Finding("note", "scanned", "No words are shown or checked.", detail)
    return Scored(calls, WORDS, tables, (*notes, left_out), headline=_headline(tables))


def _headline(tables: Mapping[str, pd.DataFrame]) -> str | None:
    return "cer" if tables["breakdown"].empty else None


def _breakdown(calls: pd.DataFrame, cluster: str | None, unspaced: Bools) -> pd.DataFrame:
    calls, cluster = clustered(calls, cluster)
    rates = metrics_table(calls, estimates, cluster=cluster).set_index("metric").loc[KINDS]
    table = pd.DataFrame(
        {
            "error": KINDS,
            "n": [int(total(calls, calls[kind].to_numpy())) for kind in KINDS],
            "truth_words": int(total(calls, calls["truth_words"].to_numpy())),
            "rate": rates["value"].to_numpy(),
            "ci_low": rates["ci_low"].to_numpy(),
            "ci_high": rates["ci_high"].to_numpy(),
        }
    )
    sizes = calls["truth_characters"].to_numpy()
    # Counted in words, the breakdown would mislead as the word error rate does.
    return table.head(0) if 2 * total(calls, sizes * unspaced) > total(calls, sizes) else table


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many errors there are per hundred words, and of what kinds."""
    wer, cer, breakdown = metrics["wer"], metrics["cer"], scored.tables["breakdown"]
    if breakdown.empty:
        return _by_character(cer, scored.calls)
    changed, dropped, added = breakdown["n"]
    if np.isnan(wer.value):
        detail = "No true transcript has any words to compare with."
        detail += f" The predictions hold {counted(added, 'word')} all the same." * bool(added)
        return Finding("answers", "undefined", "There is no error rate to give.", detail)
    size = f"{counted(breakdown['truth_words'].iloc[0], 'true word')}"
    size += f" in {counted(wer.n, 'transcript')}"
    if wer.value == 0:
        return Finding("answers", "measured", "Every word is right.", f"That covers {size}.")
    per_hundred = percent(wer.value, 1).removesuffix("%")
    return Finding(
        "answers",
        "measured",
        f"There are {per_hundred} errors for every 100 words.",
        f"Against {size}, the predictions change {changed:,}, drop {dropped:,} and add {added:,}: "
        f"a word error rate of {measured(wer.value, wer.ci_low, wer.ci_high)}. "
        f"Counted in characters, it is {measured(cer.value, cer.ci_low, cer.ci_high)}."
        + _unsure(wer),
    )


def _unsure(rate: Any) -> str:
    return f" The transcripts are {TOO_FEW} how far that holds." if np.isnan(rate.ci_low) else ""


def _by_character(cer: Any, calls: pd.DataFrame) -> Finding:
    size = counted(total(calls, calls["truth_characters"].to_numpy()), "true character")
    size += f" in {counted(cer.n, 'transcript')}"
    if cer.value == 0:
        return Finding("answers", "measured", "Every character is right.", f"That covers {size}.")
    return Finding(
        "answers",
        "measured",
        f"There are {percent(cer.value, 1).removesuffix('%')} errors for every 100 characters.",
        f"Against {size}, the character error rate is "
        f"{measured(cer.value, cer.ci_low, cer.ci_high)}.{_unsure(cer)}",
    )


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right."""
    most = 100 * options.get("tolerance", 0)
    wanted = f"its word error rate is at most {most:g}%" if most else "every word is right"
    return wanted if scored.parts is None else None


TASK = Task(
    "transcription",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    review=review,
    batch=batch,
    kept=(
        *("truth_words", "truth_characters", *KINDS, "edit_distance", "unspaced"),
        *("nce_right", "nce_wrong", "nce_loss"),
    ),
    finding=describe,
    rule=rule,
    item_figure="wer",
    item_length="truth_words",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
