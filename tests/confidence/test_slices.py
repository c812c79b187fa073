import numpy as np
import pandas as pd
import pytest

import confcal as cc
from tests.runs import made, random_calls


@pytest.fixture
def calls():
    rng = np.random.default_rng(0)
    confidence = rng.random(4000)
    outcome = np.where(rng.random(4000) < confidence, "correct", "wrong")
    return made(confidence, outcome).assign(part=np.arange(4000) % 8, pack=np.arange(4000) // 20)


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_each_kind_of_weak_slice_is_named_and_no_other(calls, cluster):
    # Reversing only below the gate spoils the ranking; stretching spoils only the gate.
    low = (calls.part == 1) & (calls.confidence < 0.7)
    calls.loc[low, "confidence"] = 0.7 - calls.confidence
    calls.loc[calls.part == 2, "confidence"] = calls.confidence**0.2
    calls.loc[calls.part == 3, "confidence"] = 1 - calls.confidence
    calls = pd.concat([calls, calls.head(3).assign(part=8)])
    table = cc.slices(calls, by="part", threshold=0.7, cluster=cluster)
    expected = ["no sign", "ranks worse", "gate weaker", "both", *["no sign"] * 4, "too few"]
    assert table.verdict.tolist()[2:] == expected[2:]
    without = cc.slices(calls[calls.part != 3], by="part", threshold=0.7, cluster=cluster)
    assert without.verdict.tolist()[:2] == expected[:2]


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_a_slice_shows_what_filtering_would(cluster):
    calls = random_calls(1, 900)
    table = cc.slices(calls, by="genre", threshold=0.5, cluster=cluster).set_index("genre")
    for genre, part in calls.groupby("genre"):
        gate = cc.price_gate(part, threshold=0.5, cluster=cluster)
        alone = gate.join(cc.discrimination(part, cluster=cluster)).iloc[0]
        shared = table.columns.intersection(alone.index)
        assert table.loc[genre, shared].tolist() == pytest.approx(alone[shared].tolist())


def test_a_lone_slice_is_not_tested(calls):
    table = cc.slices(calls.assign(part="all"), by="part", threshold=0.5)
    assert table[["p_ranking", "p_gate"]].isna().all(axis=None)


def test_no_calls_keep_the_columns(calls):
    empty, full = (cc.slices(x, by="part", threshold=0.5) for x in (calls[:0], calls))
    assert empty.columns.tolist() == full.columns.tolist()


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_odd_slices_give_nulls_and_no_warning(calls, cluster):
    calls.loc[calls.part == 0, "confidence"] = np.nan
    calls.loc[calls.part == 1, "outcome"] = "correct"
    calls.loc[calls.part == 2, "confidence"] = 0.1
    calls.loc[calls.part == 3, "pack"] = 0
    table = cc.slices(calls, by="part", threshold=0.5, cluster=cluster)
    assert table.verdict[:2].tolist() == ["too few", "too few"]
    assert table.p_gate[[0, 2]].isna().all()


def test_a_slice_that_is_one_cluster_is_too_few_to_judge(calls):
    table = cc.slices(calls, by="part", cluster="part", threshold=0.5)
    assert set(table.verdict) == {"too few"}
