"""The edits between each transcript and its truth: as calls, word by word, or as one rate."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.arrays import Ints, divide
from confcal.core.blanks import Missing
from confcal.core.calls import SPURIOUS, assemble, judge
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.ids import Id
from confcal.tasks.shared.spelling import Spelling
from confcal.tasks.shared.tokens import in_blocks, items
from confcal.tasks.transcription import alignments, entropy, transcripts
from confcal.tasks.transcription.alignments import Compared
from confcal.tasks.transcription.edits import OPS, align, characters, distances, spelled
from confcal.tasks.transcription.transcripts import TextOptions, Transcripts


class Options(TextOptions, total=False):
    """The keywords of `score`."""

    confidence: str | None
    id: Id
    tolerance: float
    graphemes: bool
    ignore_spaces: bool
    lower_is_surer: bool


def score(
    frame: Table,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    confidence: str | None = None,
    id: Id = None,
    count: str | None = None,
    tolerance: float = 0.0,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    graphemes: bool = False,
    ignore_spaces: bool = False,
    lower_is_surer: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """How many edits does each transcript need? It is correct if its WER is within `tolerance`.

    `confidence` holds a number for each item, or a list with one for each predicted word, whose
    mean is then the item's. `graphemes` and `ignore_spaces` say what a character is. With
    `lower_is_surer` the confidences are no probabilities, so NCE is null. A blank truth in a table
    needs `blank_truth`: "none" for silence, or "unknown" to leave the item unjudged.

    >>> run = pd.DataFrame({"truth": ["open the red door"], "prediction": ["open a door"]})
    >>> score(run)[["outcome", "truth_words", "substitutions", "deletions", "wer"]]
      outcome  truth_words  substitutions  deletions  wer
    0   wrong            4              1          1  0.5
    """
    return compare(
        frame,
        aligned=False,
        truth=truth,
        prediction=prediction,
        confidence=confidence,
        id=id,
        count=count,
        tolerance=tolerance,
        ignore_case=ignore_case,
        strip_punctuation=strip_punctuation,
        graphemes=graphemes,
        ignore_spaces=ignore_spaces,
        lower_is_surer=lower_is_surer,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    ).calls


def words(frame: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """Which words are right? A calls table of predicted and deleted words; options as `score`.

    An insertion is spurious and a deletion missed. `part_of` names the word's item.

    >>> run = pd.DataFrame({"truth": ["go on"], "prediction": ["no"], "confidence": [[0.4]]})
    >>> words(run)[["truth", "prediction", "confidence", "outcome"]]
      truth prediction  confidence outcome
    0    go         no         0.4   wrong
    1    on        NaN         NaN  missed
    """
    return alignments.word_calls(compare(frame, aligned=True, **options))


def alignment(frame: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """How does each prediction line up with its truth, word by word? Options as `score`.

    >>> alignment(pd.DataFrame({"truth": ["go on"], "prediction": ["go on then"]}))
       id  position         op truth prediction  confidence
    0   0         0    correct    go         go         NaN
    1   0         1    correct    on         on         NaN
    2   0         2  insertion   NaN       then         NaN
    """
    compared = compare(frame, aligned=True, **options)
    return alignments.table(compared, alignments.judged_steps(compared))


def compare(
    table: Table,
    *,
    aligned: bool,
    confidence: str | None = None,
    id: Id = None,
    tolerance: float = 0.0,
    graphemes: bool = False,
    ignore_spaces: bool = False,
    lower_is_surer: bool = False,
    **options: Unpack[TextOptions],
) -> Compared:
    """The calls and, if `aligned`, every step from each truth to its prediction."""
    if not 0 <= tolerance < np.inf:
        raise InputError(
            f"--tolerance is the largest WER that is right, from 0 up, not {tolerance}"
        )
    run = transcripts.read(table, confidence, **options)
    frame = run.frame
    scores = columns.optional(frame, confidence, "confidence")

    def block(rows: slice) -> tuple[dict[str, Any], pa.Table | None]:
        tokens, texts, confidences = run.prepared(rows)
        edits = align(tokens)
        true, predicted = tokens.lengths.reshape(2, -1)
        own = {"truth_words": true + run.forgiven[rows], "predicted_words": predicted}
        own |= {f"{op}s": n for op, n in zip(OPS[1:], edits.counts()[1:], strict=True)}
        own["edit_distance"], own["truth_characters"] = characters(
            tokens, texts, graphemes=graphemes, ignore_spaces=ignore_spaces
        )
        if confidences is not None:
            item = np.repeat(np.arange(len(true)), predicted)
            own |= entropy.counts(confidences, edits.right(), item, len(true))
            sums = np.bincount(item, np.where(np.isnan(confidences), 0, confidences), len(true))
            own["confidence"] = divide(sums, own["nce_right"] + own["nce_wrong"])
        return own, edits.steps(rows.start, confidences) if aligned else None

    parts, steps = zip(*in_blocks(block, run.sizes), strict=True)
    own: dict[str, Any] = {
        name: np.concatenate([part[name] for part in parts]) for name in parts[0]
    }
    errors, true = own["substitutions"] + own["deletions"] + own["insertions"], own["truth_words"]
    outcome = judge(
        errors <= tolerance * true * (1 + 1e-9),
        answered=own["predicted_words"] > 0,
        has_truth=true > run.forgiven,
        known=run.known,
    )
    if run.confidences is None:
        values = np.full(len(frame), np.nan) if scores is None else columns.confidences(scores)
        answers = np.where(outcome.codes <= SPURIOUS, values, np.nan)
        own |= entropy.counts(answers, outcome.codes == 0, np.arange(len(frame)), len(frame))
        own["confidence"] = values
    if lower_is_surer:
        own["nce_loss"][own["nce_right"] + own["nce_wrong"] > 0] = np.nan
    if not run.known.all():
        own = {k: v if k == "confidence" else np.where(run.known, v, 0) for k, v in own.items()}
    texts = dict(zip(("truth", "prediction"), run.sides, strict=True))
    rates = {
        "wer": divide(errors, true),
        "cer": divide(own["edit_distance"], own["truth_characters"]),
    }
    own = {**texts, "confidence": None, "outcome": outcome, **rates, **own}
    calls = assemble(
        frame,
        own,
        task="transcription",
        id=id,
        confidence=confidence,
        count=run.counted_by,
        read=texts,
    )
    sources = [column.name for column in (*texts.values(), scores) if column is not None]
    every = pa.concat_tables(steps) if aligned else None
    return Compared(frame, calls, every, run.confidences is not None, sources, run.counted_by)


def wer(frame: Table, **options: Unpack[TextOptions]) -> float:
    """What is the corpus word error rate? Quicker than `metrics` where that is all you need.

    >>> wer(pd.DataFrame({"truth": ["open the red door"], "prediction": ["open a door"]}))
    0.5
    """

    def measure(run: Transcripts, rows: slice) -> tuple[Ints, Ints]:
        tokens = run.prepared(rows)[0]
        true = tokens.lengths.reshape(2, -1)[0] + run.forgiven[rows]
        return distances(spelled(tokens)), true

    return _pooled(frame, options, measure)


def cer(
    frame: Table,
    *,
    graphemes: bool = False,
    ignore_spaces: bool = False,
    **options: Unpack[TextOptions],
) -> float:
    """What is the corpus character error rate? Quicker than `metrics` where that is all you need.

    >>> cer(pd.DataFrame({"truth": ["5 m²"], "prediction": ["5 m2"]}))
    0.25
    """

    def measure(run: Transcripts, rows: slice) -> tuple[Ints, Ints]:
        tokens, texts, _ = run.prepared(rows)
        return characters(tokens, texts, graphemes=graphemes, ignore_spaces=ignore_spaces)

    return _pooled(frame, options, measure)


def _pooled(
    frame: Table, options: TextOptions, measure: Callable[[Transcripts, slice], tuple[Ints, Ints]]
) -> float:
    run = transcripts.read(frame, None, confident=False, **options)
    counts = np.hstack(in_blocks(lambda rows: measure(run, rows), run.sizes))
    sizes = run.known * items(run.frame, run.counted_by)
    return float(divide(*(counts * 1.0 * sizes).sum(axis=1)))


def edit_distance(truth: Any, prediction: Any) -> int:
    """How many edits turn one text into the other, in characters? Lists are compared by item.

    Texts are prepared as for CER.

    >>> edit_distance("kitten", "sitting"), edit_distance(["a", "cat"], ["the", "cat"])
    (3, 1)
    """
    pair = [
        Spelling()(" ".join(side.split())) if isinstance(side, str) else side
        for side in (truth, prediction)
    ]
    if not all(isinstance(side, str | list | tuple) for side in pair):
        raise InputError("edit_distance takes two texts, or two lists of words")
    return int(distances(pair)[0])
