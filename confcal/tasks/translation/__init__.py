"""Machine translation: corpus and sentence BLEU from 0 to 100, as sacreBLEU computes them.

Orders 1 to 4 weigh alike, case is kept, and texts are not normalised. Counts are clipped by the
most that any one reference has, and lengths are compared with the closest reference's.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from confcal.core.arrays import Floats, divide
from confcal.core.calls import clustered, weights
from confcal.core.columns import Table
from confcal.core.estimates import metrics_table, total
from confcal.core.labels import CI, COUNT, LIMITS, Column, Words
from confcal.core.memory import recall
from confcal.core.text import Finding, counted, percent
from confcal.tasks.section import Section
from confcal.tasks.shared.tokens import unspaced
from confcal.tasks.shared.truths import unscored
from confcal.tasks.task import Held, Scored, Task
from confcal.tasks.translation.measures import METRICS, estimates
from confcal.tasks.translation.ngram_counts import ORDERS
from confcal.tasks.translation.scoring import ngrams, score, signature

__all__ = ["TASK", "estimates", "metrics", "ngrams", "score"]

WORDS = Words("sentence", "translation", "invented translation", "with no reference text")

_HISTOGRAM = {**LIMITS, "n": COUNT, "share": Column("Share", "percent")}
SECTIONS = (
    Section(
        "How much of the wording is in a reference?",
        "precisions",
        "Single words show choice of words, longer runs their order; BLEU averages the four. "
        "Lines are 95% intervals.",
        chart="precisions",
        columns={
            "order": Column("Order"),
            "matched": Column("Matched"),
            "predicted": Column("Predicted"),
            "precision": Column("Precision", "number", CI),
        },
    ),
    Section(
        "Are the translations the right length?",
        "length_ratios",
        "Translations left of the dashed line are shorter than their reference, and may leave "
        "something out. The last bar holds everything from about twice the length up.",
        chart="length_ratios",
        columns=_HISTOGRAM,
    ),
    Section(
        "How much do the translations vary?",
        "sentence_scores",
        "100 is a word-for-word match. One translation's score is rough, and the overall BLEU "
        "pools their counts, so it is not the average of these.",
        chart="sentence_scores",
        columns=_HISTOGRAM,
    ),
    Section(
        "How was BLEU computed?",
        "signature",
        "Compare two BLEU scores only if they share these settings and the same references.",
        terminal="Signature",
    ),
)


def review(held: Held) -> Scored:
    """The calls, with precisions by order, the spreads of lengths and scores, and a signature."""
    calls, cluster = held.calls, held.cluster
    labelled, cluster = clustered(calls, cluster)
    metrics = metrics_table(labelled, estimates, cluster=cluster)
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
        "signature": pd.DataFrame({"signature": [signature(calls)]}),
    }
    return Scored(calls, WORDS, tables, tuple(_notes(held)))


def _histogram(calls: pd.DataFrame, values: Floats, edges: Floats) -> pd.DataFrame:
    """Sentences from `low` up to `high`; the last bin takes all that lie beyond."""
    known, sizes = ~np.isnan(values), weights(calls)
    bins = np.searchsorted(edges[1:-1], values[known] * (1 + 1e-9), side="right")
    n = np.bincount(bins, None if sizes is None else sizes[known], len(edges) - 1).astype(np.int64)
    table = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "n": n})
    return table.assign(share=divide(n, n.sum())).head(len(table) if n.any() else 0)


def batch(frame: Table, **options: Any) -> pd.DataFrame:
    """The calls of part of a long run, with what `review` needs to know of their texts."""
    calls = score(frame, **options)
    return calls.assign(unspaced=unspaced(calls["truth"]))


def _notes(held: Held) -> Iterator[Finding]:
    calls = held.calls
    suited = recall(calls, "tokenize") in ("zh", "char")
    if not suited and (
        n := total(calls, calls["unspaced"] if held.scanned else unspaced(calls["truth"]))
    ):
        yield Finding(
            "note",
            "warning",
            "Some text has no spaces between its words, which makes BLEU too low.",
            f"Chinese, Japanese, Thai or a similar script is in {counted(n, 'reference')}. "
            "Use --tokenize zh for Chinese and --tokenize char for the others.",
        )
    known = calls["scored"].to_numpy()
    yield from unscored(calls, known, "translation", "The truth is blank, and so not known.")


def describe(metrics: Mapping[str, Any], scored: Scored) -> Finding:
    """The BLEU score, and what it is made of."""
    bleu, length = metrics["bleu"], metrics["length_ratio"].value
    item = scored.words.item
    if np.isnan(bleu.value):
        detail = "BLEU counts runs of up to four words, and no scored translation is that long."
        detail = detail if bleu.n else f"No {item} has a reference to compare with."
        return Finding("answers", "undefined", "There is no BLEU score to give.", detail)
    interval = f", and its 95% interval is {bleu.ci_low:.1f}–{bleu.ci_high:.1f}"
    interval = interval if bleu.ci_low >= 0 else ""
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


def rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    """When an answer counts as right."""
    least = options.get("min_bleu")
    return None if least is None else f"its sentence BLEU is at least {least:g}"


TASK = Task(
    "translation",
    score,
    METRICS,
    estimator=estimates,
    review=review,
    batch=batch,
    kept=(
        *("confidence", "bleu", "truth_length", "references", "scored", "unspaced"),
        *(f"{name}_{n}" for name in ("matches", "ngrams") for n in ORDERS),
    ),
    finding=describe,
    rule=rule,
    how_to_judge="Say which are right with --correct or --min-bleu.",
    item_figure="bleu",
    item_length="truth_length",
    words=WORDS,
    sections=SECTIONS,
)
metrics, examine = TASK.measure, TASK.examine
