"""Speech recognition and OCR: word and character error rates, and confidences on words.

Texts are put in NFC and their whitespace is collapsed; case and punctuation are kept unless
asked. Edits are unit-cost Levenshtein, aligned by RapidFuzz as in jiwer. NCE follows NIST's sclite.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.arrays import starts
from confcal.core.calls import UNJUDGED, clustered, outcome_codes, weights
from confcal.core.columns import Table
from confcal.core.estimates import metrics_table, total
from confcal.core.labels import CI, COUNT, PREDICTION, TRUTH, Column, Words
from confcal.core.text import Finding, counted, measured, percent
from confcal.tasks.section import Section
from confcal.tasks.shared import tokens, truths
from confcal.tasks.shared.tables import shortened
from confcal.tasks.task import Scored, Task
from confcal.tasks.transcription.edits import SUBSTITUTION
from confcal.tasks.transcription.measures import METRICS, estimates
from confcal.tasks.transcription.scoring import (
    Compared,
    aligned_words,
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
WORST_ITEMS, STRETCH, COMMONEST, WIDEST = 10, 60, 20, 40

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
        "Each row is a true word, then what was written in its place. If pairs differ only in "
        "case or punctuation, try --ignore-case or --strip-punctuation.",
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
    calls, on_words = compared.calls, compared.run.confidences is not None
    errors = calls[KINDS].sum(axis=1).to_numpy()
    swaps, worst = _substitutions(compared), _worst(compared, errors)
    tables = {
        "breakdown": _breakdown(*clustered(calls, cluster)),
        "substitutions": swaps.head(COMMONEST),
        "alignment": aligned_words(compared, worst),
    }
    tables = shortened(tables, ("id", "truth", "prediction"), WIDEST)
    notes = list(_warnings(calls, on_words, options.get("lower_is_surer", False)))
    if len(swaps) > COMMONEST or total(calls, errors) > np.count_nonzero(worst["op"].to_numpy()):
        detail = (
            f"The report lists up to {COMMONEST} substitutions, and aligns up to {WORST_ITEMS} "
            f"transcripts, each cut to its worst {STRETCH} words. The figures count every error."
        )
        notes.append(Finding("note", "cut", "Only the most telling errors are shown.", detail))
    if not on_words:
        return Scored(calls, WORDS, tables, tuple(notes))
    nouns = Words("transcript", "word", "inserted word", "with no words")
    return Scored(calls, nouns, tables, tuple(notes), word_calls(compared))


def _breakdown(calls: pd.DataFrame, cluster: str | None) -> pd.DataFrame:
    rates = metrics_table(calls, estimates, cluster=cluster).set_index("metric").loc[KINDS]
    return pd.DataFrame(
        {
            "error": KINDS,
            "n": [int(total(calls, calls[kind].to_numpy())) for kind in KINDS],
            "truth_words": int(total(calls, calls["truth_words"].to_numpy())),
            "rate": rates["value"].to_numpy(),
            "ci_low": rates["ci_low"].to_numpy(),
            "ci_high": rates["ci_high"].to_numpy(),
        }
    )


def _substitutions(compared: Compared) -> pd.DataFrame:
    steps = compared.steps.filter(compared.steps["op"].to_numpy() == SUBSTITUTION)
    sizes = weights(compared.calls)
    swaps = aligned_words(compared, steps)
    swaps["n"] = 1 if sizes is None else sizes[steps["item"].to_numpy()]
    swaps = swaps[swaps["n"] > 0].groupby(["truth", "prediction"], as_index=False)[["n"]].sum()
    return swaps.sort_values("n", ascending=False, kind="stable", ignore_index=True)


def _worst(compared: Compared, errors: Any) -> pa.Table:
    """The worst stretch of each of the items with most errors, worst first."""
    calls, sizes = compared.calls, weights(compared.calls)
    rivals = pd.Series(errors if sizes is None else errors * (sizes > 0))
    rivals = rivals[rivals > 0].nlargest(WORST_ITEMS, keep="all")
    # Ties are settled by the items' own contents, so that row order does not matter.
    keys = calls[[name for name in ("truth", "prediction", "id") if name in calls]]
    keys = keys.take(rivals.index.to_numpy()).astype("str").set_axis(rivals.index)
    keys = keys.assign(errors=-rivals, length=calls["truth_words"].to_numpy()[rivals.index])
    chosen = keys.sort_values(["errors", "length", *keys.columns[:-2]]).index[:WORST_ITEMS]
    items, stretches = compared.steps["item"].to_numpy(), [compared.steps.slice(0, 0)]
    for first, last in zip(*np.searchsorted(items, [chosen, chosen + 1]), strict=True):
        steps = compared.steps[first:last]
        before, width = starts(steps["op"].to_numpy() > 0), min(STRETCH, len(steps))
        inside = before[width:] - before[:-width]
        # Of the first run of equally bad stretches, the middle one has context on both sides.
        start = int(np.argmax(inside))
        start += int(np.argmin(np.append(inside[start:], -1) == inside[start])) // 2
        stretches.append(steps.slice(start, width))
    return pa.concat_tables(stretches)


def _warnings(calls: pd.DataFrame, on_words: bool, lower_is_surer: bool) -> Iterator[Finding]:
    if n := total(calls, tokens.unspaced(calls["truth"])):
        yield Finding(
            "note",
            "warning",
            "Some text has no spaces between its words, so read the character error rate.",
            f"Chinese, Japanese, Thai or a similar script is in {counted(n, 'true transcript')}. "
            "A whole phrase counts as one word there, which makes the word error rate misleading. "
            "--ignore-spaces and --graphemes adjust how characters are counted.",
        )
    shouted = [
        calls[x].head(1000).astype("str").str.isupper().mean() for x in ("truth", "prediction")
    ]
    if abs(shouted[0] - shouted[1]) > 0.5:
        headline = "One side is written in capitals, and a difference of case counts as an error."
        yield Finding("note", "warning", headline, "Add --ignore-case if it should not.")
    known = outcome_codes(calls) != UNJUDGED
    yield from truths.unscored(calls, known, "transcript", "A blank truth was read as not known.")
    if calls["nce_loss"].isna().any():
        detail = (
            f"It needs probabilities, and some {'word ' * on_words}confidences lie outside 0 to 1. "
            "If they are percentages, divide them by 100."
        )
        if lower_is_surer:
            detail = "It needs probabilities, and with --lower-is-surer the confidences are not."
        yield Finding("note", "undefined", "Normalised cross entropy is not given.", detail)


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """How many errors there are per hundred words, and of what kinds."""
    wer, cer, breakdown = metrics["wer"], metrics["cer"], scored.tables["breakdown"]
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
        f"Counted in characters, it is {measured(cer.value, cer.ci_low, cer.ci_high)}.",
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
    finding=describe,
    rule=rule,
    item_figure="wer",
    item_length="truth_words",
    words=WORDS,
    sections=SECTIONS,
)
metrics = TASK.measure
