"""The errors that a gate would be the last to catch."""

import numpy as np
import pandas as pd

from confcal.core import columns, grouping
from confcal.core.calls import SPURIOUS, WRONG, direction, outcome_codes, weights
from confcal.core.grouping import By

_TIE_BREAKERS = ("id", "part_of", "position", "start", "truth", "prediction", "outcome")


def mistakes(
    calls: columns.Table, *, n: int = 20, by: By = None, lower_is_surer: bool | None = None
) -> pd.DataFrame:
    """Which `n` wrong or spurious answers was the detector surest of? Rows of the calls table."""

    def surest(part: pd.DataFrame) -> pd.DataFrame:
        codes, sizes = outcome_codes(part), weights(part)
        doubt = columns.confidences(part["confidence"]) * -direction(part, lower_is_surer)
        erring = ((codes == WRONG) | (codes == SPURIOUS)) & ~np.isnan(doubt)
        rows = np.flatnonzero(erring if sizes is None else erring & (sizes > 0))
        if len(rows) > n > 0:
            rows = rows[doubt[rows] <= np.partition(doubt[rows], n - 1)[n - 1]]
        rows = rows if n > 0 else rows[:0]
        # Ties are settled by what the rows hold, so that their order in the file cannot matter.
        keys = {name: part[name].array.take(rows) for name in _TIE_BREAKERS if name in part}
        order = pd.DataFrame(keys).astype("str").assign(doubt=doubt[rows])
        return part.take(rows[order.sort_values(["doubt", *keys], kind="stable").index[:n]])

    frame = grouping.gathered(
        calls, lambda part: mistakes(part, n=n, by=by, lower_is_surer=lower_is_surer)
    )
    if not grouping.names(by) or frame.empty:
        return surest(frame)
    return pd.concat([surest(frame.take(rows)) for rows in grouping.groups(frame, by)[1]])
