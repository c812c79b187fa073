"""Which items are in none of a figure's counts, although they should be."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from confcal.analysis.draft import Draft
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.comparison.pairing import Pairs
from confcal.core.arrays import Bools, Ints, divide
from confcal.core.calls import CORRECT, MISSED, SILENT, SPURIOUS, UNJUDGED, outcome_codes, weights
from confcal.core.columns import rows_of
from confcal.core.text import counted, percent, plural

UNKNOWN, NO_TRUTH, HAS_TRUTH = range(3)


class Gap(NamedTuple):
    """`n` items, of the `of` that there should be, which some figures leave out."""

    # What those figures rest on, as in `Metric`: truths (all of them), answers or confidences.
    needs: str
    n: int
    of: int
    reason: str
    # Where items differ in length: their words or seconds over the other items'. Null if unknown.
    length: float = 0.0
    # How many of them are known to be right, and known to be wrong or spurious.
    right: int = 0
    erring: int = 0

    @property
    def share(self) -> float:
        """How much is left out, by number or by length."""
        if not self.n and np.isnan(self.length):
            return 1.0
        return float(np.fmax(self.n / self.of, self.length / (1 + self.length)))


def _outcomes(result: Analysis) -> Ints:
    return result["outcomes"]["n"].to_numpy()


def _scored(result: Analysis) -> int:
    """How many items the task's metrics cover."""
    judged = 0 if result.about["with_spurious"] else _outcomes(result)[:UNJUDGED].sum()
    return int(max(judged, result["metrics"]["n"].max()))


def _unknown_length(result: Analysis) -> float:
    return np.nan if result.task.item_length else 0.0


def within(result: Analysis, metric: str) -> list[Gap]:
    """What a run leaves out of one figure, as far as the run itself shows."""
    rests_on, words, outcomes = result.glossary[metric].rests_on, result.words, _outcomes(result)
    items, gaps = plural(words.item), []
    unmatched = result.about.get("unmatched", 0)
    total = unmatched + _scored(result)
    reason = (
        f"No reference matches {unmatched:,} of the run's {items}; {_scored(result):,} are scored."
    )
    gaps.append(Gap("truths", unmatched, total, reason, _unknown_length(result)))
    sizes = result["metrics"].set_index("metric")["n"]
    blank = int(sizes.max() - sizes[metric]) if rests_on == "values" and metric in sizes else 0
    # A detector that withholds its hard answers would have the smallest errors.
    if rests_on == "answers" or (rests_on == "confidences" and result.task.error_size):
        blank = int(outcomes[MISSED])
    reason = f"The run gives no value for {blank:,} of its {_scored(result):,} {items}."
    gaps.append(Gap("answers", blank, _scored(result), reason))
    if rests_on == "confidences":
        rated = result["discrimination_with_spurious"].iloc[0]
        answers = int(outcomes[: SPURIOUS + 1].sum())
        right = int(outcomes[CORRECT] - rated.n_correct)
        unrated = answers - int(rated.n_correct + rated.n_wrong)
        reason = f"The confidence is missing for {unrated:,} of {counted(answers, words.answer)}."
        of = answers
        if unrated and metric.startswith(("auroc", "average_precision")):
            # A ranking rests on each side alike, and a few answers may be much of the rarer one.
            sides = [outcomes[CORRECT], answers - outcomes[CORRECT]]
            of = round(unrated / np.nanmax(divide(np.array([right, unrated - right]), sides)))
        if of < answers / 2:
            reason += f" That takes {percent(unrated / of)} from one side of the ranking."
        gaps.append(Gap("confidences", unrated, of, reason, 0.0, right, unrated - right))
    return [gap for gap in gaps if gap.n > 0]


def together(own: list[Gap], lost: list[Gap]) -> list[Gap]:
    """A run's losses and its own gaps. The blank answers that it shows include the new ones."""
    blanks = any(gap.needs == "answers" for gap in own)
    return [*(gap for gap in lost if not (blanks and gap.needs == "answers")), *own]


def gaps_of(change: Analysis) -> list[Gap]:
    """The rows that `since` gave."""
    return [Gap(*row) for row in rows_of(change["left_out"])]


def since(
    runs: tuple[Run | None, ...], results: tuple[Analysis, ...], pairs: Pairs
) -> pd.DataFrame:
    """What the old run had and the new one lacks, a `Gap` a row."""
    old, new = runs
    if old is not None and new is not None and pairs.why_not is None:
        gaps = _lost_from_pairs(old, new, pairs)
    else:
        gaps = _lost_from_counts(*results, apart=pairs.disjoint)
    return pd.DataFrame(
        [gap for gap in gaps if gap.n > 0 or gap.length > 0], columns=list(Gap._fields)
    )


def _gone(n: int, of: int, item: str, length: float) -> Gap:
    reason = f"The new run lacks {n:,} of the {counted(of, item)} that the old one scored."
    return Gap("truths", n, of, reason, length)


def _shortened(before: float, after: float, of: int) -> list[Gap]:
    """The words or seconds of truth that are gone from items which are still there."""
    # Which of a reference's alternatives is scored moves its length a little.
    if not after < before * 0.999:
        return []
    reason = f"The new run's truths are {percent(1 - after / before)} shorter than the old one's."
    return [Gap("truths", 0, of, reason, before / after - 1 if after else np.nan)]


def _unanswered(n: int, of: int, item: str, length: float = 0.0) -> Gap:
    reason = f"The new run leaves {n:,} more of {counted(of, item)} unanswered."
    return Gap("answers", n, of, reason, length)


def _unjudged(n: int, of: int, item: str, length: float = 0.0) -> Gap:
    reason = f"The new run lacks a verdict for {n:,} of {counted(of, item)}."
    return Gap("confidences", n, of, reason, length)


def standing_of(run: Run | Draft) -> Ints:
    """What is known of each item's truth."""
    codes = outcome_codes(run.scored.calls)
    known = codes != UNJUDGED
    # With no rule for what is close enough, an unjudged item still counts in the metrics.
    for estimate in () if known.all() else run.task.estimates(run.scored.calls).values():
        known = known | estimate.counted
    return known * np.where((codes == SPURIOUS) | (codes == SILENT), NO_TRUTH, HAS_TRUTH)


def _lost_from_pairs(old: Run, new: Run, pairs: Pairs) -> list[Gap]:
    calls, item = old.scored.calls, new.scored.words.item

    def now(values: np.ndarray, absent: int) -> np.ndarray:
        """The new run's values for the old run's rows."""
        aligned = np.full(len(calls), absent, values.dtype)
        aligned[pairs.old] = values[pairs.new]
        return aligned

    standing, before = standing_of(old), outcome_codes(calls)
    after = now(outcome_codes(new.scored.calls), UNJUDGED)
    gone, scored = now(standing_of(new), UNKNOWN) < standing, standing > UNKNOWN
    sizes = np.ones(len(calls)) if (counts := weights(calls)) is None else counts
    lengths = sizes * calls[old.task.item_length].to_numpy() if old.task.item_length else None

    def measured(rows: Bools, less: int = 0) -> tuple[int, int, str, float]:
        n, all_n = int(sizes[rows].sum()), int(sizes[scored].sum())
        if lengths is None or n <= less:
            return n - less, all_n, item, 0.0
        length = divide(lengths[rows].sum(), lengths[~rows].sum())
        return n - less, all_n, item, length * (n - less) / n

    # A detector may fall silent on other items than before, so only the increase counts.
    silenced = ~gone & (before <= SPURIOUS) & (after == MISSED)
    answered = int(sizes[~gone & (before == MISSED) & (after != MISSED)].sum())
    shorter = []
    if lengths is not None:
        left = sizes * now(new.scored.calls[new.task.item_length].to_numpy(), 0)
        shorter = _shortened(lengths[~gone].sum(), left[~gone].sum(), int(sizes[scored].sum()))
    return [
        _gone(*measured(gone)),
        *shorter,
        _unanswered(*measured(silenced, answered)),
        _unjudged(*measured(~gone & (before <= SPURIOUS) & (after == UNJUDGED))),
    ]


def _lost_from_counts(old: Analysis, new: Analysis, *, apart: bool) -> list[Gap]:
    """Without pairs only the counts can show a loss, unless the runs share no item at all."""
    before, after, unit = _outcomes(old), _outcomes(new), new.about["unit"]
    scored = [_scored(old), 0 if apart else _scored(new)]
    no_truth = [int(each[[SPURIOUS, SILENT]].sum()) for each in (before, after)]
    if new.about["with_spurious"] or apart:
        no_truth = [0, 0]
    with_truth = np.subtract(scored, no_truth)
    gone = max(0, with_truth[0] - with_truth[1]) + max(0, no_truth[0] - no_truth[1])
    lengths: list[Any] = [each.about.get("length") for each in (old, new)]
    if gone and all(lengths) and not apart:
        gaps = [_gone(int(gone), scored[0], new.words.item, max(0, lengths[0] / lengths[1] - 1))]
    elif gone:
        gaps = [_gone(int(gone), scored[0], new.words.item, _unknown_length(new))]
    else:
        gaps = _shortened(lengths[0], lengths[1], scored[0]) if all(lengths) else []
    if before.sum() and after.sum():
        more = np.rint(after - before * after.sum() / before.sum()).astype(int)
        gaps.append(_unanswered(more[MISSED], after.sum(), unit))
    if not new.about["with_spurious"]:
        verdicts = [int(each[:UNJUDGED].sum()) for each in (before, after)]
        gaps.append(_unjudged(verdicts[0] - verdicts[1] - gone, verdicts[0], unit))
    return gaps
