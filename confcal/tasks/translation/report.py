"""What a report shows and says of a translation run."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal import __version__
from confcal.core.arrays import Floats, Ints, divide
from confcal.core.calls import weights
from confcal.core.estimates import total
from confcal.core.labels import Metric, Words
from confcal.core.text import Finding, counted, percent
from confcal.tasks.shared import tokens
from confcal.tasks.shared.shortening import unscored
from confcal.tasks.shared.truths import matched
from confcal.tasks.task import Scored
from confcal.tasks.translation.ngram_counts import ORDERS

_RUNS = ("words", "pairs of words", "runs of three words", "runs of four words")
METRICS = {
    "bleu": Metric(
        "BLEU",
        "number",
        "higher",
        "Wording shared with the references, from 0 to 100.",
        average="mean",
        top=100,
    ),
    **{
        f"precision_{n}": Metric(
            f"{n}-gram precision",
            "number",
            "higher",
            f"Predicted {runs} in a reference, per 100.",
            average="mean",
            top=100,
            rests_on="answers",
        )
        for n, runs in zip(ORDERS, _RUNS, strict=True)
    },
    "brevity_penalty": Metric(
        "Brevity penalty",
        "number",
        "higher",
        "Scales BLEU down if the output is short; 1 if not.",
        top=1,
    ),
    "length_ratio": Metric("Length ratio", "number", None, "Predicted words per reference word."),
}


def signature(references: Ints, *, tokenize: str, ignore_case: bool, smoothing: str) -> str:
    """The settings behind a corpus score, in sacreBLEU's notation."""
    most = references.max(initial=1)
    parts = {
        "nrefs": most if references.min(initial=most, where=references > 0) == most else "var",
        "case": "lc" if ignore_case else "mixed",
        "eff": "no",
        "tok": tokenize,
        "smooth": smoothing + {"floor": "[0.10]", "add-k": "[1.00]"}.get(smoothing, ""),
        "version": f"confcal-{__version__}",
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def scored(calls: pd.DataFrame, metrics: pd.DataFrame) -> Scored:
    """The calls with their tables and notes."""
    rates = metrics.set_index("metric").loc[[f"precision_{n}" for n in ORDERS]]
    precisions = {
        "order": ORDERS,
        "matched": [int(total(calls, calls[f"matches_{n}"].to_numpy())) for n in ORDERS],
        "predicted": [int(total(calls, calls[f"ngrams_{n}"].to_numpy())) for n in ORDERS],
        "precision": rates["value"].to_numpy(),
        "ci_low": rates["ci_low"].to_numpy(),
        "ci_high": rates["ci_high"].to_numpy(),
    }
    lengths = divide(calls["ngrams_1"].to_numpy(), calls["truth_length"].to_numpy())
    tables = {
        "precisions": pd.DataFrame(precisions),
        # These bins are centred on tenths, so that equal lengths sit in the middle of one.
        "length_ratios": _histogram(calls, lengths, np.arange(-5, 206, 10).clip(0) / 100),
        "sentence_scores": _histogram(calls, calls["bleu"].to_numpy(), np.arange(0.0, 101, 5)),
        "signature": pd.DataFrame({"signature": [calls.attrs["signature"]]}),
    }
    nouns = Words("sentence", "translation", "invented translation", "with no reference text")
    return Scored(calls, nouns, tables, tuple(_notes(calls)))


def _histogram(calls: pd.DataFrame, values: Floats, edges: Floats) -> pd.DataFrame:
    """Sentences from `low` up to `high`; the last bin takes all that lie beyond."""
    known, sizes = ~np.isnan(values), weights(calls)
    bins = np.searchsorted(edges[1:-1], values[known] * (1 + 1e-9), side="right")
    n = np.bincount(bins, None if sizes is None else sizes[known], len(edges) - 1).astype(np.int64)
    table = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "n": n})
    return table.assign(share=divide(n, n.sum())).head(len(table) if n.any() else 0)


def _notes(calls: pd.DataFrame) -> Iterator[Finding]:
    suited = any(f"tok:{name}|" in calls.attrs["signature"] for name in ("zh", "char"))
    if not suited and (n := total(calls, tokens.unspaced(calls["truth"]))):
        yield Finding(
            "note",
            "warning",
            "Some text has no spaces between its words, which makes BLEU too low.",
            f"Chinese, Japanese, Thai or a similar script is in {counted(n, 'reference')}. "
            "Use --tokenize zh for Chinese and --tokenize char for the others.",
        )
    inside = matched(calls)
    if n := total(calls, ~inside):
        yield unscored(n, "translation")
    if n := total(calls, inside & ~calls["scored"].to_numpy()):
        headline = f"{counted(n, 'translation')} went unscored."
        yield Finding("note", "excluded", headline, "The truth is blank, and so not known.")


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """The BLEU score, and what it is made of."""
    bleu, length = metrics["bleu"], metrics["length_ratio"].value
    item = scored.words.item
    if np.isnan(bleu.value):
        detail = "BLEU counts runs of up to four words, and no scored translation is that long."
        detail = detail if bleu.n else f"No {item} has a reference to compare with."
        return Finding("answers", "undefined", "There is no BLEU score to give.", detail)
    interval = f", and its 95% interval is {bleu.ci_low:.1f}–{bleu.ci_high:.1f}" * (
        bleu.ci_low >= 0
    )
    detail = (
        "BLEU measures wording shared with reference translations, so even a good translation "
        f"falls well short of 100. This score covers {counted(bleu.n, item)}{interval}. "
    )
    if length == 0:
        detail += "Every translation is empty."
    else:
        one, four = (percent(metrics[f"precision_{n}"].value / 100) for n in (1, 4))
        detail += f"The references hold {one} of the words and {four} of the runs of four."
    if 0 < length < 1:
        lost = percent(1 - metrics["brevity_penalty"].value)
        detail += (
            f" The output is {percent(1 - length)} too short, which costs {lost} of the score."
        )
    return Finding("answers", "measured", f"BLEU is {bleu.value:.1f} out of 100.", detail)
