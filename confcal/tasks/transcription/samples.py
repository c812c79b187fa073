"""The errors that a report shows: the commonest substitutions, and the worst transcripts."""

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core.arrays import Ints, starts
from confcal.core.calls import weights
from confcal.core.excerpts import differing_parts
from confcal.tasks.shared.tokens import in_blocks
from confcal.tasks.transcription.edits import SUBSTITUTION, align
from confcal.tasks.transcription.scoring import Compared, aligned_words

WORST_ITEMS, STRETCH, COMMONEST = 10, 60, 20
# How wide a word may be in running text, and in a chart's label.
WIDEST, WIDEST_LABEL = 40, 16


def samples(compared: Compared, *, by_character: bool) -> tuple[dict[str, pd.DataFrame], bool]:
    """The tables `substitutions` and `alignment`, and whether they leave any errors out."""
    run = compared.run

    def character_steps(rows: slice) -> pa.Table:
        tokens, _, numbers = run.prepared(rows, by_character=True)
        return align(tokens).steps(rows.start, numbers)

    if by_character:
        compared = compared._replace(steps=pa.concat_tables(in_blocks(character_steps, run.sizes)))
    item, op = (compared.steps[name].to_numpy() for name in ("item", "op"))
    errors = np.bincount(item[op > 0], minlength=len(run.known)) * run.known
    sizes = weights(compared.calls)
    swaps, worst = _substitutions(compared), _worst(compared, errors)
    tables = {
        "substitutions": _distinct(_cut(swaps.head(COMMONEST), WIDEST_LABEL)),
        "alignment": _cut(aligned_words(compared, worst), WIDEST),
    }
    every = errors.sum() if sizes is None else errors @ sizes
    shown = np.count_nonzero(worst["op"].to_numpy())
    return tables, bool(len(swaps) > COMMONEST or every > shown)


def _cut(table: pd.DataFrame, width: int) -> pd.DataFrame:
    truths, predictions = differing_parts(table["truth"], table["prediction"], width)
    return table.assign(truth=truths, prediction=predictions)


def _distinct(swaps: pd.DataFrame) -> pd.DataFrame:
    """Pairs that were cut alike are numbered, or a chart would draw them as one."""
    repeat = swaps.groupby(["truth", "prediction"]).cumcount() + 1
    numbered = swaps["prediction"] + " (" + repeat.astype("str") + ")"
    return swaps.assign(prediction=numbered.where(repeat > 1, swaps["prediction"]))


def _substitutions(compared: Compared) -> pd.DataFrame:
    steps = compared.steps.filter(compared.steps["op"].to_numpy() == SUBSTITUTION)
    sizes = weights(compared.calls)
    swaps = aligned_words(compared, steps)
    swaps["n"] = 1 if sizes is None else sizes[steps["item"].to_numpy()]
    swaps = swaps[swaps["n"] > 0].groupby(["truth", "prediction"], as_index=False)[["n"]].sum()
    return swaps.sort_values("n", ascending=False, kind="stable", ignore_index=True)


def _worst(compared: Compared, errors: Ints) -> pa.Table:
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
