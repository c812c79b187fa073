"""Machine translation: corpus and sentence BLEU from 0 to 100, as sacreBLEU computes them.

Orders 1 to 4 weigh alike, case is kept, and texts are not normalised. Counts are clipped by the
most that any one reference has, and lengths are compared with the closest reference's.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from confcal.core import columns
from confcal.core.arrays import Bools, Floats, Ints
from confcal.core.blanks import Missing, settled
from confcal.core.calls import assemble, clustered, judge
from confcal.core.errors import InputError, listed, quoted
from confcal.core.estimates import Estimate, metrics_table, ratio, total
from confcal.core.grouping import By, per_group
from confcal.core.ids import Id
from confcal.tasks.shared import tokens as _tokens
from confcal.tasks.shared import truths as _truths
from confcal.tasks.shared.tokens import Tokens
from confcal.tasks.task import Scored, Task
from confcal.tasks.translation import formula, ngram_counts, report
from confcal.tasks.translation.ngram_counts import ORDERS
from confcal.tasks.translation.report import METRICS, describe
from confcal.tasks.translation.sections import SECTIONS

# Tokens to a block: few enough that sorting their keys stays within the processor's cache.
_BLOCK = 2**16
_SMOOTHING = pd.CategoricalDtype(formula.SMOOTHINGS)


def score(
    frame: Any,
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
    _check("--smoothing", smoothing, formula.SMOOTHINGS)
    frame = settled(frame, missing, na_is_label, flags=[correct or "correct"])
    truths = _references(frame, truth)
    frame, scored = _truths.settled_texts(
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

    def matched(rows: slice) -> list[Any]:
        return [
            np.bincount(each.item, np.minimum(each.predicted, each.allowed), rows.stop - rows.start)
            for each in ngram_counts.grams(tokens, len(sides), rows, shared_only=True)
        ]

    blocks = _tokens.in_blocks(matched, tokens.offsets[:: len(sides)], _BLOCK)
    matches = np.hstack(blocks).astype(np.int64) * scored
    totals = np.maximum(0, predicted - np.arange(len(ORDERS))[:, None])
    bleu = formula.bleu(matches, totals, true, smoothing)
    right, ruled = _verdicts(frame, bleu, correct, min_bleu)
    known = scored & (ruled | (predicted == 0))
    if min_bleu is None:
        # A verdict stands even where the reference is not known.
        known |= ruled & _truths.matched(frame)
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
        # A column, unlike attrs, survives filtering, concatenation and a trip through a file.
        "smoothing": pd.Categorical.from_codes(
            np.full(len(frame), formula.SMOOTHINGS.index(smoothing)),
            dtype=_SMOOTHING,
            validate=False,
        ),
    }
    calls = assemble(
        frame, own, task="translation", id=id, confidence=confidence, count=count, read=read
    )
    calls.attrs["signature"] = report.signature(
        own["references"], tokenize=tokenize, ignore_case=ignore_case, smoothing=smoothing
    )
    return calls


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
    texts = pa.concat_arrays([_tokens.lines(side) for side in sides])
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


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """Corpus BLEU and its parts, from the summed counts."""
    scored, true = calls["scored"].to_numpy(dtype=bool), calls["truth_length"].to_numpy()
    matches, totals = (
        [calls[f"{name}_{n}"].to_numpy() for n in ORDERS] for name in ("matches", "ngrams")
    )
    methods = calls["smoothing"].unique()
    if len(methods) > 1:
        raise InputError("these calls were scored with different --smoothing; score them alike")
    smoothing = methods[0] if len(methods) else "none"
    hits, sizes = (np.array([[total(calls, row)] for row in rows]) for rows in (matches, totals))
    length = ratio(calls, totals[0], true, scale="positive", counted=scored)
    due = total(calls, true)
    penalty = formula.brevity_penalty(sizes[0, 0], due)
    # The influence of each item on the logarithms of the penalty, then of the whole score.
    brief = length.influence / length.value**2 if 0 < length.value < 1 else np.zeros(len(calls))
    value, moves = np.nan, brief
    if sizes[-1, 0] > 0 or sizes[0, 0] == 0:
        value = formula.bleu(hits, sizes, due, smoothing)[0]
    if value > 0:
        top, bottom = formula.smoothed(hits, sizes, smoothing)
        for order in range(len(ORDERS)):
            moves = moves + (matches[order] / top[order] - totals[order] / bottom[order]) / 4
    precisions = {
        f"precision_{n}": replace(
            ratio(calls, 100.0 * hit, size, scale="bounded", counted=size > 0), top=100.0
        )
        for n, hit, size in zip(ORDERS, matches, totals, strict=True)
    }
    return {
        "bleu": Estimate(value, value * moves, scored, "bounded", top=100.0),
        **precisions,
        "brevity_penalty": Estimate(penalty, penalty * brief, scored, "bounded"),
        "length_ratio": length,
    }


def metrics(
    calls: Any, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """How good are the translations? Corpus BLEU and its parts, with 95% intervals.

    BLEU is null where there is output but no run of four tokens. Precisions are not smoothed.

    >>> run = pd.DataFrame({"truth": ["the tea is very hot"], "prediction": ["the tea is hot"]})
    >>> metrics(score(run)).set_index("metric").value.head(3).round(1).to_dict()
    {'bleu': 49.8, 'precision_1': 100.0, 'precision_2': 66.7}
    """
    return metrics_table(calls, estimates, by=by, cluster=cluster, intervals=intervals)


def ngrams(
    frame: Any,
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
    frame, known = _truths.settled_texts(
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
        tokens, items = _tokenised(sides, tokenize, ignore_case), _tokens.items(part, count)
        found = ngram_counts.grams(tokens, len(sides), slice(0, len(part)), shared_only=False)
        tables = []
        for order, each in zip(ORDERS, found, strict=True):
            predicted = each.predicted * items[each.item]
            matched = np.minimum(each.predicted, each.allowed) * items[each.item]
            start = each.start[predicted > 0]
            words = [tokens.vocabulary.take(tokens.codes[start + k]) for k in range(order)]
            table = pd.DataFrame(
                {
                    "order": order,
                    "ngram": pd.array(pc.binary_join_element_wise(*words, _tokens.SPACE), "str"),
                    "predicted": predicted[predicted > 0],
                    "matched": matched[predicted > 0],
                }
            )
            table = table.groupby(["order", "ngram"], as_index=False).sum()
            tables.append(table.sort_values("predicted", ascending=False, kind="stable"))
        return pd.concat(tables, ignore_index=True)

    return per_group(frame[known], by, rows)


def examine(frame: Any, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, with precisions by order, the spreads of lengths and scores, and a signature."""
    calls = score(frame, **options)
    labelled, cluster = clustered(calls, cluster)
    return report.scored(calls, metrics(labelled, cluster=cluster))


def _rule(options: Mapping[str, Any], scored: Scored) -> str | None:
    return (
        f"its sentence BLEU is at least {options['min_bleu']:g}" if "min_bleu" in options else None
    )


TASK = Task(
    "translation",
    score,
    METRICS,
    estimator=estimates,
    examiner=examine,
    finding=describe,
    rule=_rule,
    how_to_judge="Say which are right with --correct or --min-bleu.",
    item_figure="bleu",
    item_length="truth_length",
    sections=SECTIONS,
)
