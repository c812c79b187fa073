"""What a report shows and says of a transcription run."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.arrays import starts
from confcal.core.calls import UNJUDGED, outcome_codes, weights
from confcal.core.estimates import total
from confcal.core.labels import Metric, Words
from confcal.core.text import Finding, counted, measured, percent
from confcal.tasks.shared import tokens, truths
from confcal.tasks.shared.shortening import shortened, unscored
from confcal.tasks.task import Scored
from confcal.tasks.transcription import alignments
from confcal.tasks.transcription.alignments import Compared
from confcal.tasks.transcription.edits import SUBSTITUTION

METRICS = {
    "wer": Metric(
        "Word error rate",
        "percent",
        "lower",
        "Words changed, dropped or added, per true word.",
        average="mean",
    ),
    "cer": Metric(
        "Character error rate",
        "percent",
        "lower",
        "The same, counted in characters.",
        average="mean",
    ),
    "substitutions": Metric(
        "Substitutions", "percent", "lower", "Words changed, per true word.", average="mean"
    ),
    "deletions": Metric(
        "Deletions", "percent", "lower", "Words dropped, per true word.", average="mean"
    ),
    "insertions": Metric(
        "Insertions", "percent", "lower", "Words added, per true word.", average="mean"
    ),
    "edit_distance": Metric(
        "Edit distance", "number", "lower", "Characters to correct in the average transcript."
    ),
    "normalised_edit_distance": Metric(
        "Normalised edit distance",
        "percent",
        "lower",
        "The average transcript's character error rate, with short and long ones counting alike.",
        average="mean",
    ),
    "nce": Metric(
        "Normalised cross entropy",
        "number",
        "higher",
        "What the confidences tell of being right: 1 is everything, 0 no more than the overall "
        "rate, less misleads. It needs confidences from 0 to 1 on both right and wrong answers.",
        rests_on="confidences",
        top=1,
    ),
}
KINDS = ["substitutions", "deletions", "insertions"]
WORST_ITEMS, STRETCH, COMMONEST, WIDEST = 10, 60, 20, 40


def scored(compared: Compared, metrics: pd.DataFrame, lower_is_surer: bool) -> Scored:
    """The calls with their tables and notes."""
    calls = compared.calls
    errors = calls[KINDS].sum(axis=1).to_numpy()
    swaps, worst = _substitutions(compared), _worst(compared, errors)
    tables = {
        "breakdown": _breakdown(calls, metrics),
        "substitutions": swaps.head(COMMONEST),
        "alignment": alignments.table(compared, worst),
    }
    tables = shortened(tables, ("id", "truth", "prediction"), WIDEST)
    notes = list(_warnings(calls, compared.on_words, lower_is_surer))
    if len(swaps) > COMMONEST or total(calls, errors) > np.count_nonzero(worst["op"].to_numpy()):
        detail = (
            f"The report lists up to {COMMONEST} substitutions, and aligns up to {WORST_ITEMS} "
            f"transcripts, each cut to its worst {STRETCH} words. The figures count every error."
        )
        notes.append(Finding("note", "cut", "Only the most telling errors are shown.", detail))
    if not compared.on_words:
        nouns = Words("item", "transcript", "invented transcript", "with no words")
        return Scored(calls, nouns, tables, tuple(notes))
    nouns = Words("transcript", "word", "inserted word", "with no words")
    return Scored(calls, nouns, tables, tuple(notes), alignments.word_calls(compared))


def _breakdown(calls: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    rates = metrics.set_index("metric").loc[KINDS]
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
    swaps = alignments.table(compared, steps)
    swaps["n"] = 1 if sizes is None else sizes[steps["item"].to_numpy()]
    swaps = swaps[swaps["n"] > 0].groupby(["truth", "prediction"], as_index=False)["n"].sum()
    return swaps.sort_values("n", ascending=False, kind="stable", ignore_index=True)


def _worst(compared: Compared, errors: Any) -> pa.Table:
    """The worst stretch of each of the items with most errors, worst first."""
    calls, sizes = compared.calls, weights(compared.calls)
    rivals = pd.Series(errors if sizes is None else errors * (sizes > 0))
    rivals = rivals[rivals > 0].nlargest(WORST_ITEMS, keep="all")
    # Ties are settled by the items' own contents, so that row order does not matter.
    keys = calls[[name for name in ("truth", "prediction", "id") if name in calls]]
    keys = keys.take(rivals.index).astype("str").set_axis(rivals.index)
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
    matched = truths.matched(calls)
    if n := total(calls, ~matched):
        yield unscored(n, "transcript")
    if n := total(calls, matched & (outcome_codes(calls) == UNJUDGED)):
        headline = f"{counted(n, 'transcript')} went unscored."
        yield Finding("note", "excluded", headline, "A blank truth was read as not known.")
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
