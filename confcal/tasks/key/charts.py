"""Charts of a key detector's answers."""

import pandas as pd

from confcal.charts.theme import Chart, themed
from confcal.tasks.shared.charts import relation_bars

_LABELS = {
    "same": "Same key",
    "fifth_above": "A fifth above",
    "fifth_below": "A fifth below",
    "relative": "Relative key",
    "parallel": "Parallel key",
    "other": "Another key",
    "missed": "No answer",
}


@themed
def key_relations(table: pd.DataFrame) -> Chart:
    """Draw `cc.key.relations`: how the answers relate to the true keys."""
    return relation_bars(table, _LABELS, "Share of the true keys")
