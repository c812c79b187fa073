"""The edits between each transcript and its truth: as calls, word by word, or as one rate."""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.arrays import Bools, Ints, divide
from confcal.core.blanks import Missing
from confcal.core.calls import OUTCOME, PART_OF, SPURIOUS, UNJUDGED, assemble, judge, outcome_codes
from confcal.core.columns import Table
from confcal.core.errors import InputError
from confcal.core.ids import Id
from confcal.core.memory import recall
from confcal.tasks.shared.tokens import TEXT, in_blocks, items
from confcal.tasks.transcription import transcripts
from confcal.tasks.transcription.edits import OPS, align, characters, distances, spelled
from confcal.tasks.transcription.measures import nce_counts
from confcal.tasks.transcription.normalising import Normalize
from confcal.tasks.transcription.transcripts import Spelling, TextOptions, Transcripts
from confcal.tasks.transcription.word_lists import TIMES

# A user's text longer than this is stored once, as a category, not copied for every word.
_LONG = 100


class Compared(NamedTuple):
    """A scored run, and what is needed to show its words."""

    run: Transcripts
    calls: pd.DataFrame
    # `Edits.steps` for every item, where they were asked for.
    steps: Any
    # The columns of the run that hold whole texts or their confidences.
    sources: list[Any]

    def names(self) -> pd.Index:
        """What each item is called: its id, else its row label, else its place."""
        if "id" in self.calls and self.calls["id"].notna().all():
            return pd.Index(self.calls["id"])
        labels = self.calls.index
        return labels if labels.is_unique and labels.nlevels == 1 else pd.RangeIndex(len(labels))

    def unjudged(self) -> Bools:
        """Whether each step belongs to an item that has no reference."""
        return (outcome_codes(self.calls) == UNJUDGED)[self.steps["item"].to_numpy()]


class Options(TextOptions, total=False):
    """The keywords of `score`."""

    confidence: str | None
    id: Id
    tolerance: float
    graphemes: bool
    ignore_spaces: bool
    lower_is_surer: bool
    logprob: bool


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
    normalize: Normalize = None,
    graphemes: bool = False,
    ignore_spaces: bool = False,
    lower_is_surer: bool = False,
    logprob: bool = False,
    blank_truth: str | None = None,
    missing: Missing = (),
    na_is_label: bool = False,
) -> pd.DataFrame:
    """How many edits does each transcript need? It is correct if its WER is within `tolerance`.

    `confidence` holds a number for each item, or a list with one for each predicted word, whose
    mean is then the item's. `graphemes` and `ignore_spaces` say what a character is. With
    `lower_is_surer` the confidences are no probabilities, so NCE is null. A blank truth in a table
    needs `blank_truth`: "none" for silence, or "unknown" to leave the item unjudged.
    `normalize` rewrites both texts first: "english" as Whisper does, or any function of a text.
    With `logprob`, lists that do not have a number for each word are those of tokens, and averaged.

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
        normalize=normalize,
        graphemes=graphemes,
        ignore_spaces=ignore_spaces,
        lower_is_surer=lower_is_surer,
        logprob=logprob,
        blank_truth=blank_truth,
        missing=missing,
        na_is_label=na_is_label,
    ).calls


def words(frame: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """Which words are right? A calls table of predicted and deleted words; options as `score`.

    An insertion is spurious and a deletion missed. `part_of` names the word's item.
    Where the run has lists `word_start` and `word_end`, each word has its own.

    >>> run = pd.DataFrame({"truth": ["go on"], "prediction": ["no"], "confidence": [[0.4]]})
    >>> words(run)[["truth", "prediction", "confidence", "outcome"]]
      truth prediction  confidence outcome
    0    go         no         0.4   wrong
    1    on        NaN         NaN  missed
    """
    return word_calls(compare(frame, aligned=True, **options))


def alignment(frame: Table, **options: Unpack[Options]) -> pd.DataFrame:
    """How does each prediction line up with its truth, word by word? Options as `score`.

    >>> alignment(pd.DataFrame({"truth": ["go on"], "prediction": ["go on then"]}))
       id  position         op truth prediction  confidence
    0   0         0    correct    go         go         NaN
    1   0         1    correct    on         on         NaN
    2   0         2  insertion   NaN       then         NaN
    """
    compared = compare(frame, aligned=True, **options)
    return aligned_words(compared, compared.steps.filter(~compared.unjudged()))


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
    logprob: bool = False,
    **options: Unpack[TextOptions],
) -> Compared:
    """The calls and, if `aligned`, every step from each truth to its prediction."""
    if not 0 <= tolerance < np.inf:
        raise InputError(
            f"--tolerance is the largest WER that is right, from 0 up, not {tolerance}"
        )
    run = transcripts.read(
        table, confidence, timed=aligned, logprob=logprob, lower_is_surer=lower_is_surer, **options
    )
    frame = run.frame
    scores = columns.optional(frame, confidence, "confidence")
    chances = np.exp if logprob else np.asarray

    def block(rows: slice) -> tuple[dict[str, Any], pa.Table | None]:
        tokens, texts, numbers = run.prepared(rows)
        edits = align(tokens)
        true, predicted = tokens.lengths.reshape(2, -1)
        own = {"truth_words": true + run.forgiven[rows], "predicted_words": predicted}
        own |= {f"{op}s": n for op, n in zip(OPS[1:], edits.counts()[1:], strict=True)}
        own["edit_distance"], own["truth_characters"] = characters(
            tokens, texts, graphemes=graphemes, ignore_spaces=ignore_spaces
        )
        if (confidences := numbers.get("confidence")) is not None:
            item = np.repeat(np.arange(len(true)), predicted)
            own |= nce_counts(chances(confidences), edits.right(), item, len(true))
            sums = np.bincount(item, np.where(np.isnan(confidences), 0, confidences), len(true))
            own["confidence"] = divide(sums, own["nce_right"] + own["nce_wrong"])
        return own, edits.steps(rows.start, numbers) if aligned else None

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
    if "confidence" not in run.lists:
        values = np.full(len(frame), np.nan) if scores is None else columns.confidences(scores)
        answers = np.where(outcome.codes <= SPURIOUS, values, np.nan)
        own |= nce_counts(chances(answers), outcome.codes == 0, np.arange(len(frame)), len(frame))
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
        settings={"logprob": logprob or None},
    )
    sources = [column.name for column in (*texts.values(), scores) if column is not None]
    # A reference may have brought its own words' times, which are no use beside a predicted word.
    sources += [name for name in frame.columns if str(name).removesuffix("_reference") in TIMES]
    every = pa.concat_tables(steps) if aligned else None
    return Compared(run, calls, every, sources)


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


def _words(steps: pa.Table) -> dict[str, Any]:
    texts = {side: pd.array(steps[side].cast(TEXT), "str") for side in ("truth", "prediction")}
    numbers = [name for name in ("confidence", *TIMES) if name in steps.column_names]
    return texts | {name: np.array(steps[name]) for name in numbers}


def aligned_words(compared: Compared, steps: pa.Table) -> pd.DataFrame:
    """These steps as the alignment table."""
    own = {
        "id": compared.names().take(steps["item"].to_numpy()),
        "position": steps["position"].to_numpy(),
        "op": pd.Categorical.from_codes(steps["op"].to_numpy(), categories=pd.Index(OPS)),
    }
    return pd.DataFrame(own | _words(steps))


def word_calls(compared: Compared) -> pd.DataFrame:
    """A call for each step, with its item's columns."""
    steps, item = compared.steps, compared.steps["item"].to_numpy()
    others = compared.run.frame.drop(columns=compared.sources)
    others = others.loc[:, [columns.folded(name) != "id" for name in others.columns]]
    for place, (_, column) in enumerate(others.items()):
        if isinstance(column.dtype, pd.StringDtype) and (column.str.len() > _LONG).any():
            others.isetitem(place, column.astype("category").array)
    codes = np.where(compared.unjudged(), UNJUDGED, steps["op"].to_numpy())
    own = {
        PART_OF: compared.names().take(item),
        "position": np.array(steps["position"]),
        **_words(steps),
        "outcome": pd.Categorical.from_codes(codes, dtype=OUTCOME),
    }
    others = others.take(item).reset_index(drop=True)
    count, settings = compared.run.counted_by or "", {"logprob": recall(compared.calls, "logprob")}
    return assemble(others, own, task="transcription", count=count, settings=settings)
