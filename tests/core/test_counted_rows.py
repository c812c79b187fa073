"""A table of counts is never scored as one item a row, and an ordinary run is never refused."""

import numpy as np
import pandas as pd
import pytest

import confcal as cc


def items(seed, n, classes=3):
    rng = np.random.default_rng(seed)
    truth, confidence = rng.integers(0, classes, n), rng.random(n)
    prediction = np.where(rng.random(n) < confidence, truth, rng.integers(0, classes, n))
    return pd.DataFrame({"truth": truth, "prediction": prediction, "confidence": confidence})


def counted(run, name):
    return run.value_counts().rename(name).reset_index()


@pytest.mark.parametrize("name", ["n", "N", "Freq", "frequency", "counts"])
@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize("extra", [None, "id", "share"])
def test_a_confusion_table_stops_until_its_counts_are_named(name, classes, extra):
    run = items(0, 500, classes)[["truth", "prediction"]]
    table = counted(run, name)
    if extra:
        table[extra] = np.arange(1, len(table) + 1) / (1 if extra == "id" else 7)
        table = table.convert_dtypes()
    with pytest.raises(cc.InputError, match=f"count='{name}' if so"):
        cc.classification.score(table)
    assert cc.outcomes(cc.classification.score(table, count=name)).n.sum() == 500
    assert len(cc.classification.score(table, count="")) == len(table)


@pytest.mark.parametrize("keys", [["correct"], ["confidence", "correct"]])
def test_counted_verdicts_stop(keys):
    run = items(1, 3000).round(2).eval("correct = truth == prediction")
    with pytest.raises(cc.InputError, match="how many items"):
        cc.calls(counted(run[keys], "n"))


@pytest.mark.parametrize("n", [8, 30, 100, 2000])
@pytest.mark.parametrize("digits", [2, 3, 9])
def test_an_ordinary_run_may_have_a_column_n(n, digits):
    for seed in range(5):
        run = items(seed, n).round(digits).assign(n=np.arange(n) % 7 + 2)
        assert len(cc.classification.score(run)) == n
        judged = run.eval("correct = truth == prediction")[["confidence", "correct", "n"]]
        assert len(cc.calls(judged)) == n


def test_rows_with_ids_are_items():
    table = counted(items(0, 500)[["truth", "prediction"]], "n")
    assert len(cc.classification.score(table.assign(id=list("abcdefghi")))) == 9
