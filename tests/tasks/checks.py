"""Checks that the key, tempo, classification and regression tests share."""

import json

import numpy as np
import pandas as pd
import pytest

import confcal
from confcal import tasks


def values(table):
    return dict(zip(table["metric"], table["value"], strict=True))


def close(actual, expected):
    """Compare with a case's figures, where None is undefined."""
    np.testing.assert_allclose(
        np.asarray(actual, dtype=float), np.asarray(expected, dtype=float), atol=1e-9, rtol=1e-9
    )


def assert_influences_are_derivatives(task, run, **options):
    """One more item among millions moves each metric by that row's influence."""
    module, many = tasks.load(task), 10**7

    def estimates(more):
        counts = many + (np.arange(len(run)) == more)
        return module.estimates(module.score(run.assign(n=counts), count="n", **options))

    base = estimates(None)
    for row in range(len(run)):
        for name, moved in estimates(row).items():
            if not np.isnan(moved.value):
                step = (moved.value - base[name].value) * many
                slope = base[name].influence[row] * many
                assert step == pytest.approx(slope, rel=1e-4, abs=1e-6), (name, row)


def assert_counts_equal_repeats(task, run, **options):
    """A shuffled run with counts gives the tables of the run written out in full."""
    module = tasks.load(task)
    counts = np.random.default_rng(0).integers(4, size=len(run))
    full = module.examine(run.loc[run.index.repeat(counts)], **options)
    short = module.examine(
        run.assign(n=counts).sample(frac=1, random_state=0), count="n", **options
    )
    assert full.findings == short.findings
    for name, table in full.tables.items():
        pd.testing.assert_frame_equal(table, short.tables[name])
    pd.testing.assert_frame_equal(metrics(task, full), metrics(task, short))


def metrics(task, scored):
    return getattr(confcal, task).metrics(scored.calls)


def assert_reports(task, run, **options):
    """The run gets a sentence, bounded tables, and charts that validate. Gives the sentence."""
    module = tasks.load(task)
    scored = module.examine(run, **options)
    finding = module.describe(
        {row.metric: row for row in metrics(task, scored).itertuples()}, scored
    )
    assert not {"nan", "n/a"} & set(f"{finding.headline} {finding.detail}".lower().split())
    # Every class must be in the summary, so that one table grows with their number.
    bounded = [table for name, table in scored.tables.items() if name != "per_class"]
    assert sum(len(table.to_json(orient="records")) for table in bounded) < 120_000
    for spec in drawn(module, scored.tables):
        assert json.dumps(spec, allow_nan=False)
    return finding


def drawn(task, tables):
    """The spec of each chart that the task's report would show."""
    shown = [each for each in task.sections if each.chart and each.table in tables]
    return [getattr(confcal.charts, each.chart)(tables[each.table]).to_dict() for each in shown]
