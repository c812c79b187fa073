"""Which of many systems leads on the headline metric, and which are shown to be behind it."""

from collections.abc import Mapping
from math import comb

import numpy as np
import pandas as pd

from confcal.comparison import metrics
from confcal.comparison.figures import GatedRun, figures
from confcal.core import grouping, intervals

COLUMNS = ["system", "value", "ci_low", "ci_high", "gap", "gap_high", "p_value", "verdict"]


def standings(runs: Mapping[str, GatedRun], headline: str, rankings: int = 1) -> pd.DataFrame:
    """A row for each system, best first. Row n of every run's calls is the same item.

    `gap` is how far a system trails the leader, and `gap_high` how far it may. The p-values allow
    for this being one of so many `rankings`.
    """
    first = next(iter(runs.values()))
    metric = first.task.metrics[headline]
    way = -1 if metric.better == "lower" else 1
    clusters = grouping.cluster_codes(first.calls, first.cluster)
    found = {name: figures(run, clusters, ranking=False)[headline] for name, run in runs.items()}
    values = pd.Series({name: way * each.measured.value for name, each in found.items()})
    order = values.sort_index().sort_values(ascending=False, kind="stable").index
    leader, (sizes, degrees) = found[order[0]], metrics.units(first.calls, clusters)
    # Chance picked the leader as well as its rival, so every pair counts as a test.
    tests = rankings * max(1, comb(values.count(), 2))
    free = sizes.sum() - 1 if degrees is None else degrees
    plain, strict = (intervals.t_quantile(free, intervals.ALPHA / 2 / n) for n in (1, tests))
    rows = []
    for name in order:
        gap, gap_high, p = values.max() - values[name], np.nan, np.nan
        verdict = None if np.isnan(gap) else "leader"
        if verdict and found[name] is not leader:
            test = metrics.paired_test(found[name], leader, sizes, degrees)
            p = np.minimum(1.0, test.p * tests)
            verdict = "behind" if p <= intervals.ALPHA else "tied"
            # Systems that agree on every item here may still differ on others.
            if (reach := max(way * test.low, way * test.high) - gap) > 0:
                gap_high = min(
                    gap + reach * strict / plain, (metric.average and metric.most) or np.inf
                )
        rows.append((name, *found[name].measured[:3], gap, gap_high, p, verdict))
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:-1], float))
