"""A run's confidences as sorted counts, from which every confidence table is read.

`counting` makes a `Tally` (in `model`) of one `SortedScores` an outcome. `tables` goes between
tables and tallies, and `uncertainty` puts intervals on what is read from one.
"""

from confcal.confidence.tally.model import Tally, combine
from confcal.confidence.tally.tables import Calls, Sliced

__all__ = ["Calls", "Sliced", "Tally", "combine"]
