"""A run's word alignments as tables: the steps themselves, and calls on words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.arrays import Bools
from confcal.core.calls import OUTCOME, PART_OF, UNJUDGED, assemble, outcome_codes
from confcal.tasks.shared.tokens import TEXT
from confcal.tasks.transcription.edits import OPS

# A user's text longer than this is stored once, as a category, not copied for every word.
_LONG = 100


class Compared(NamedTuple):
    """A scored run, and what is needed to show its words."""

    frame: pd.DataFrame
    calls: pd.DataFrame
    # `Edits.steps` for every item, where they were asked for.
    steps: Any
    on_words: bool
    # The columns of `frame` that hold whole texts or their confidences.
    sources: list[Any]
    counted_by: str | None

    def names(self) -> pd.Index:
        """What each item is called: its id, else its row label, else its place."""
        if "id" in self.calls and self.calls["id"].notna().all():
            return pd.Index(self.calls["id"])
        labels = self.calls.index
        return labels if labels.is_unique and labels.nlevels == 1 else pd.RangeIndex(len(labels))

    def unjudged(self) -> Bools:
        """Whether each step belongs to an item that has no reference."""
        return (outcome_codes(self.calls) == UNJUDGED)[self.steps["item"].to_numpy()]


def judged_steps(compared: Compared) -> pa.Table:
    """The steps of the items that have a reference."""
    unjudged = compared.unjudged()
    return compared.steps.filter(~unjudged) if unjudged.any() else compared.steps


def _words(steps: pa.Table) -> dict[str, Any]:
    texts = {side: pd.array(steps[side].cast(TEXT), "str") for side in ("truth", "prediction")}
    return texts | {"confidence": np.array(steps["confidence"])}


def table(compared: Compared, steps: pa.Table) -> pd.DataFrame:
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
    others = compared.frame.drop(columns=compared.sources)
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
    return assemble(others, own, task="transcription", count=compared.counted_by or "")
