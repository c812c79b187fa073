"""Each translation's n-grams against its references', and its verdict."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal import __version__
from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError, listed, quoted
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id
from confcal.core.memory import recall
from confcal.tasks.shared.tokens import SPACE, Tokens, in_blocks, items, lines
from confcal.tasks.shared.truths import matched, settled_texts
from confcal.tasks.translation import measures, ngram_counts
from confcal.tasks.translation.ngram_counts import ORDERS

# Tokens to a block: few enough that sorting their keys stays within the processor's cache.
_BLOCK = 2**16


def score(
    frame: Table,
    *,
    truth: str | Sequence[str] = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    id: Id = None,
    count: str | None = None,
    tokenize: str = "13a",
    ignore_case: bool = False,
    correct: str | None = None,
    min_bleu: float | None = None,
    smoothing: str = "exp",
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """How much of each translation do its references share? N-gram counts and sentence BLEU.

    `truth` lists the reference columns, or names one, and then `NAME_2`, `NAME_3`... join it.
    A sentence is judged by the verdicts in `correct`, or is right from `min_bleu` up; with
    neither it is unjudged unless empty, though the metrics still count it. `blank_truth` says
    whether a sentence with no reference has none ("none") or one that nobody knows ("unknown").

    >>> run = pd.DataFrame({"truth": ["the tea is very hot"], "prediction": ["the tea is hot"]})
    >>> score(run, min_bleu=30)[["outcome", "bleu", "matches_2", "ngrams_2"]].round(1)
       outcome  bleu  matches_2  ngrams_2
    0  correct  49.8          2         3
    """
    _check("--smoothing", smoothing, measures.SMOOTHINGS)
    frame = settled(frame, missing, na_is_label, flags=[correct or "correct"])
    truths = _references(frame, truth)
    frame, scored = settled_texts(
        frame,
        truths,
        prediction,
        confidence,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )
    sides = [columns.find(frame, name) for name in (prediction, *truths)]
    tokens = _tokenised(sides, tokenize, ignore_case)
    lengths = tokens.lengths.reshape(-1, len(sides)).T
    predicted, true = lengths[0] * scored, _closest(lengths[0], lengths[1:]) * scored

    def clipped(rows: slice) -> list[Any]:
        return [
            np.bincount(each.item, np.minimum(each.predicted, each.allowed), rows.stop - rows.start)
            for each in ngram_counts.grams(tokens, len(sides), rows, shared_only=True)
        ]

    blocks = in_blocks(clipped, tokens.offsets[:: len(sides)], _BLOCK)
    matches = np.hstack(blocks).astype(np.int64) * scored
    totals = np.maximum(0, predicted - np.arange(len(ORDERS))[:, None])
    bleu = measures.bleu(matches, totals, true, smoothing)
    right, ruled = _verdicts(frame, bleu, correct, min_bleu)
    known = scored & (ruled | (predicted == 0))
    if min_bleu is None:
        # A verdict stands even where the reference is not known.
        known |= ruled & matched(frame)
    read = {"truth": sides[1], "prediction": sides[0]}
    own = {
        **read,
        "outcome": judge(
            right, answered=lengths[0] > 0, has_truth=(true > 0) | ~scored, known=known
        ),
        "bleu": bleu,
        "truth_length": true,
        **{f"matches_{n}": row for n, row in zip(ORDERS, matches, strict=True)},
        **{f"ngrams_{n}": row for n, row in zip(ORDERS, totals, strict=True)},
        "references": np.count_nonzero(lengths[1:], axis=0),
        "scored": scored,
    }
    settings = {
        "tokenize": tokenize,
        "ignore_case": "True" if ignore_case else None,
        "smoothing": smoothing,
    }
    calls = assemble(
        frame,
        own,
        task="translation",
        id=id,
        confidence=confidence,
        count=count,
        read=read,
        settings=settings,
    )
    calls.attrs["signature"] = signature(calls)
    return calls


def signature(calls: pd.DataFrame) -> str:
    """The settings behind a corpus score, in sacreBLEU's notation."""
    references, smoothing = calls["references"].to_numpy(), str(recall(calls, "smoothing"))
    most = references.max(initial=1)
    parts = {
        "nrefs": most if references.min(initial=most, where=references > 0) == most else "var",
        "case": "lc" if recall(calls, "ignore_case") else "mixed",
        "eff": "no",
        "tok": recall(calls, "tokenize"),
        "smooth": smoothing + {"floor": "[0.10]", "add-k": "[1.00]"}.get(smoothing, ""),
        "version": f"confcal-{__version__}",
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _check(option: str, value: str, known: Any) -> None:
    if value not in known:
        raise InputError(f"{option} cannot be {quoted(value)}; use one of {listed(known)}")


def _references(frame: pd.DataFrame, truth: str | Sequence[str]) -> Sequence[str]:
    if isinstance(truth, str):
        further = re.compile(rf"{re.escape(columns.folded(truth))}_([2-9]|[1-9]\d)").fullmatch
        truth = [truth, *(name for name in frame.columns if further(columns.folded(name)))]
    if not len(truth):
        raise InputError("--truth names no column; give at least one reference")
    return truth


def _tokenised(sides: list[pd.Series], tokenize: str, ignore_case: bool) -> Tokens:
    """Each item's lines in turn: its prediction, then its references."""
    _check("--tokenize", tokenize, ngram_counts.TOKENISERS)
    texts = pa.concat_arrays([lines(side) for side in sides])
    by_item = np.arange(len(texts)).reshape(len(sides), -1).T.ravel()
    return ngram_counts.tokenised(texts.take(by_item), tokenize, ignore_case)


def _closest(predicted: Ints, references: Ints) -> Ints:
    """The nearest reference length, the shorter on a tie. A blank reference is an absent one."""
    distance = 2 * np.abs(references - predicted) + (references > predicted)
    nearest = np.where(references > 0, distance, np.inf).argmin(axis=0)
    return references[nearest, np.arange(len(predicted))]


def _verdicts(
    frame: pd.DataFrame, bleu: Floats, correct: str | None, min_bleu: float | None
) -> tuple[Bools, Any]:
    """Which sentences are right, and which have been ruled on at all."""
    if min_bleu is not None:
        if correct is not None:
            raise InputError("--correct and --min-bleu both judge the sentences; give only one")
        if not 0 <= min_bleu <= 100:
            raise InputError(f"--min-bleu runs from 0 to 100, so it cannot be {min_bleu}")
        return bleu >= min_bleu * (1 - 1e-9), True
    column = columns.optional(frame, correct, "correct")
    verdicts = np.full(len(frame), np.nan) if column is None else columns.flags(column)
    return verdicts == 1, ~np.isnan(verdicts)


def ngrams(
    frame: Table,
    *,
    truth: str | Sequence[str] = "truth",
    prediction: str = "prediction",
    count: str | None = None,
    tokenize: str = "13a",
    ignore_case: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
    by: By = None,
) -> pd.DataFrame:
    """Which n-grams were predicted, and how many of them matched? By order, commonest first.

    `frame` may also be a single text, which has no reference to match.

    >>> ngrams("Will it rain?").query("order > 2")
       order         ngram  predicted  matched
    7      3  Will it rain          1        0
    8      3     it rain ?          1        0
    9      4  Will it rain ?        1        0
    """
    if isinstance(frame, str):
        frame, truth = pd.DataFrame({prediction: [frame], "truth": ""}), "truth"
        blank_truth, na_is_label = "none", True
    frame = columns.as_frame(frame)
    truths = _references(frame, truth)
    frame, known = settled_texts(
        frame,
        truths,
        prediction,
        None,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )

    def rows(part: pd.DataFrame) -> pd.DataFrame:
        sides = [columns.find(part, name) for name in (prediction, *truths)]
        tokens, sizes = _tokenised(sides, tokenize, ignore_case), items(part, count)
        found = ngram_counts.grams(tokens, len(sides), slice(0, len(part)), shared_only=False)
        tables = []
        for order, each in zip(ORDERS, found, strict=True):
            predicted = each.predicted * sizes[each.item]
            found_in = np.minimum(each.predicted, each.allowed) * sizes[each.item]
            start = each.start[predicted > 0]
            words = [tokens.vocabulary.take(tokens.codes[start + k]) for k in range(order)]
            table = pd.DataFrame(
                {
                    "order": order,
                    "ngram": pd.array(pc.binary_join_element_wise(*words, SPACE), "str"),
                    "predicted": predicted[predicted > 0],
                    "matched": found_in[predicted > 0],
                }
            )
            table = table.groupby(["order", "ngram"], as_index=False).sum()
            tables.append(table.sort_values("predicted", ascending=False, kind="stable"))
        return pd.concat(tables, ignore_index=True)

    return per_group(frame[known], by, rows)
