"""Speech recognition and OCR: word and character error rates, and confidences on words.

Texts are put in NFC and their whitespace is collapsed; case and punctuation are kept unless
asked. Edits are unit-cost Levenshtein, aligned by RapidFuzz as in jiwer. NCE follows NIST's sclite.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.arrays import Ints, divide
from confcal.core.blanks import Missing
from confcal.core.calls import SPURIOUS, UNJUDGED, assemble, clustered, judge, outcome_codes
from confcal.core.errors import InputError
from confcal.core.estimates import Estimate, metrics_table, ratio
from confcal.core.grouping import By
from confcal.core.ids import Id
from confcal.tasks.shared import tokens as _tokens
from confcal.tasks.shared.spelling import Spelling
from confcal.tasks.task import Scored, Task
from confcal.tasks.transcription import alignments, entropy, report, transcripts
from confcal.tasks.transcription.alignments import Compared
from confcal.tasks.transcription.edits import OPS, align, characters, distances, spelled
from confcal.tasks.transcription.report import METRICS, describe
from confcal.tasks.transcription.sections import SECTIONS
from confcal.tasks.transcription.transcripts import Options, Transcripts


def score(
    frame: Any,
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
    options = Options(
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
    )
    return _compare(frame, options, aligned=False).calls


def words(frame: Any, **options: Any) -> pd.DataFrame:
    """Which words are right? A calls table of predicted and deleted words; options as `score`.

    An insertion is spurious and a deletion missed. `part_of` names the word's item.

    >>> run = pd.DataFrame({"truth": ["go on"], "prediction": ["no"], "confidence": [[0.4]]})
    >>> words(run)[["truth", "prediction", "confidence", "outcome"]]
      truth prediction  confidence outcome
    0    go         no         0.4   wrong
    1    on        NaN         NaN  missed
    """
    return alignments.word_calls(_compare(frame, Options(**options), aligned=True))


def alignment(frame: Any, **options: Any) -> pd.DataFrame:
    """How does each prediction line up with its truth, word by word? Options as `score`.

    >>> alignment(pd.DataFrame({"truth": ["go on"], "prediction": ["go on then"]}))
       id  position         op truth prediction  confidence
    0   0         0    correct    go         go         NaN
    1   0         1    correct    on         on         NaN
    2   0         2  insertion   NaN       then         NaN
    """
    compared = _compare(frame, Options(**options), aligned=True)
    return alignments.table(compared, alignments.judged_steps(compared))


def examine(frame: Any, *, cluster: str | None = None, **options: Any) -> Scored:
    """The calls, with the error breakdown, the commonest substitutions and the worst items."""
    compared = _compare(frame, Options(**options), aligned=True)
    calls, cluster = clustered(compared.calls, cluster)
    return report.scored(
        compared, metrics(calls, cluster=cluster), options.get("lower_is_surer", False)
    )


def _compare(table: Any, options: Options, *, aligned: bool) -> Compared:
    if not 0 <= (tolerance := options.tolerance) < np.inf:
        raise InputError(
            f"--tolerance is the largest WER that is right, from 0 up, not {tolerance}"
        )
    run = transcripts.read(table, options)
    frame = run.frame
    scores = columns.optional(frame, options.confidence, "confidence")

    def block(rows: slice) -> tuple[dict[str, Any], pa.Table | None]:
        tokens, texts, confidences = run.prepared(rows)
        edits = align(tokens)
        true, predicted = tokens.lengths.reshape(2, -1)
        own = {"truth_words": true + run.forgiven[rows], "predicted_words": predicted}
        own |= {f"{op}s": n for op, n in zip(OPS[1:], edits.counts()[1:], strict=True)}
        own["edit_distance"], own["truth_characters"] = characters(
            tokens, texts, graphemes=options.graphemes, ignore_spaces=options.ignore_spaces
        )
        if confidences is not None:
            item = np.repeat(np.arange(len(true)), predicted)
            own |= entropy.counts(confidences, edits.right(), item, len(true))
            sums = np.bincount(item, np.where(np.isnan(confidences), 0, confidences), len(true))
            own["confidence"] = divide(sums, own["nce_right"] + own["nce_wrong"])
        return own, edits.steps(rows.start, confidences) if aligned else None

    parts, steps = zip(*_tokens.in_blocks(block, run.sizes), strict=True)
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
    if options.lower_is_surer:
        own["nce_loss"][own["nce_right"] + own["nce_wrong"] > 0] = np.nan
    if not run.known.all():
        own = {k: v if k == "confidence" else np.where(run.known, v, 0) for k, v in own.items()}
    texts = {
        "truth": columns.find(frame, options.truth),
        "prediction": columns.find(frame, options.prediction),
    }
    rates = {
        "wer": divide(errors, true),
        "cer": divide(own["edit_distance"], own["truth_characters"]),
    }
    own = {**texts, "confidence": None, "outcome": outcome, **rates, **own}
    calls = assemble(
        frame,
        own,
        task="transcription",
        id=options.id,
        confidence=options.confidence,
        count=options.count,
        read=texts,
    )
    sources = [column.name for column in (*texts.values(), scores) if column is not None]
    every = pa.concat_tables(steps) if aligned else None
    return Compared(frame, calls, every, run.confidences is not None, sources, options.count)


def estimates(calls: pd.DataFrame) -> dict[str, Estimate]:
    """The error rates, pooled over the items; the edit distances, averaged over them; and NCE."""
    known = outcome_codes(calls) != UNJUDGED
    true, length = calls["truth_words"].to_numpy(), calls["truth_characters"].to_numpy()
    edits = {name: calls[name].to_numpy() for name in ("substitutions", "deletions", "insertions")}
    distance = calls["edit_distance"].to_numpy()

    def rate(errors: Any, size: Ints) -> Estimate:
        return ratio(calls, errors, size, scale="rate", counted=known)

    return {
        "wer": rate(sum(edits.values()), true),
        "cer": rate(distance, length),
        **{name: rate(errors, true) for name, errors in edits.items()},
        "edit_distance": ratio(calls, distance, scale="positive", counted=known),
        "normalised_edit_distance": ratio(
            calls, divide(distance, length), scale="rate", counted=length > 0
        ),
        "nce": entropy.nce(calls),
    }


def metrics(
    calls: Any, *, by: By = None, cluster: str | None = None, intervals: bool = True
) -> pd.DataFrame:
    """How good are the transcripts? WER, CER, their parts and NCE, with 95% intervals.

    >>> run = pd.DataFrame({"truth": ["open the red door"], "prediction": ["open a door"]})
    >>> metrics(score(run)).set_index("metric").value.head(2).round(2).to_dict()
    {'wer': 0.5, 'cer': 0.41}
    """
    return metrics_table(calls, estimates, by=by, cluster=cluster, intervals=intervals)


def wer(
    frame: Any,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    count: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> float:
    """What is the corpus word error rate? Quicker than `metrics` where that is all you need.

    >>> wer(pd.DataFrame({"truth": ["open the red door"], "prediction": ["open a door"]}))
    0.5
    """

    def measure(run: Transcripts, rows: slice) -> tuple[Ints, Ints]:
        tokens = run.prepared(rows)[0]
        true = tokens.lengths.reshape(2, -1)[0] + run.forgiven[rows]
        return distances(spelled(tokens)), true

    options = Options(
        truth=truth,
        prediction=prediction,
        count=count,
        ignore_case=ignore_case,
        strip_punctuation=strip_punctuation,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )
    return _pooled(frame, options, measure)


def cer(
    frame: Any,
    *,
    truth: str = "truth",
    prediction: str = "prediction",
    count: str | None = None,
    ignore_case: bool = False,
    strip_punctuation: bool = False,
    graphemes: bool = False,
    ignore_spaces: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> float:
    """What is the corpus character error rate? Quicker than `metrics` where that is all you need.

    >>> cer(pd.DataFrame({"truth": ["5 m²"], "prediction": ["5 m2"]}))
    0.25
    """

    def measure(run: Transcripts, rows: slice) -> tuple[Ints, Ints]:
        tokens, texts, _ = run.prepared(rows)
        return characters(tokens, texts, graphemes=graphemes, ignore_spaces=ignore_spaces)

    options = Options(
        truth=truth,
        prediction=prediction,
        count=count,
        ignore_case=ignore_case,
        strip_punctuation=strip_punctuation,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    )
    return _pooled(frame, options, measure)


def _pooled(
    frame: Any, options: Options, measure: Callable[[Transcripts, slice], tuple[Ints, Ints]]
) -> float:
    run = transcripts.read(frame, options, confident=False)
    counts = np.hstack(_tokens.in_blocks(lambda rows: measure(run, rows), run.sizes))
    items = run.known * _tokens.items(run.frame, options.count)
    return float(divide(*(counts * 1.0 * items).sum(axis=1)))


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


def _rule(options: Mapping[str, Any], scored: Scored) -> str | None:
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
    rule=_rule,
    item_figure="wer",
    item_length="truth_words",
    sections=SECTIONS,
)
