import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import confcal as cc
from tests.tasks.checks import values

KEYS = pd.DataFrame(
    {"truth": ["C"] * 7 + ["none"], "prediction": ["C", "G", "F", "Am", "Cm", "D", None, "G"]}
)
TEMPOS = pd.DataFrame({"truth": [90] * 7 + [0], "prediction": [90, 181, 45, 270, 30, 99, 0, 180]})


@pytest.mark.parametrize(
    ("task", "run", "accept", "right"),
    [
        (cc.key, KEYS, "fifth", [0, 1, 2]),
        (cc.key, KEYS, ["parallel", "relative"], [0, 3, 4]),
        (cc.tempo, TEMPOS, "double", [0, 1]),
        (cc.tempo, TEMPOS, ["third", "half", "triple"], [0, 2, 3, 4]),
    ],
)
def test_accepted_relations_are_right_and_other_metrics_stay(task, run, accept, right):
    calls = task.score(run, accept=accept)
    assert np.flatnonzero(calls.outcome == "correct").tolist() == right
    assert calls.outcome.tolist()[-2:] == ["missed", "spurious"]
    strict = values(task.metrics(task.score(run)))
    assert "accuracy_strict" not in strict
    changed = {"accuracy": len(right) / 7, "accuracy_strict": 1 / 7}
    assert values(task.metrics(calls)) == pytest.approx(strict | changed)
    assert task.relations(calls).query("accepted").n.sum() == len(right)


def test_an_accepted_window_wins_where_windows_overlap():
    run = pd.DataFrame({"truth": [100], "prediction": [245]})
    assert cc.tempo.score(run, tolerance=0.25).relation[0] == "double"
    assert cc.tempo.score(run, tolerance=0.25, accept="triple").outcome[0] == "correct"


def test_another_tasks_relation_is_refused():
    with pytest.raises(cc.InputError, match=r"accept= takes 'fifth'.*not 'double'"):
        cc.key.score(KEYS, accept="double")


def test_calls_remember_what_they_accept(tmp_path):
    calls = cc.key.score(KEYS, accept=["relative", "fifth"])
    calls.to_csv(tmp_path / "calls.csv")
    assert values(cc.key.metrics(pd.read_csv(tmp_path / "calls.csv")))["accuracy_strict"] == 1 / 7
    cc.key.metrics(pd.concat([calls, cc.key.score(KEYS, accept=["fifth", "relative", "fifth"])]))
    with pytest.raises(cc.InputError, match="different accept="):
        cc.key.metrics(pd.concat([calls, cc.key.score(KEYS)]))


def test_forgiving_octaves_turns_the_loops_ranking_round():
    loops = cc.example("tempo").query("true_bpm > 0")
    speed = loops.bpm / loops.true_bpm
    areas = []
    for accept, factors in (([], [1]), (["double", "half"], [1, 2, 0.5])):
        result = cc.analyse(cc.examples.settings("tempo"), accept=accept)
        right = np.any([abs(speed / factor - 1) <= 0.04 + 1e-9 for factor in factors], axis=0)
        areas.append(result["discrimination"].auroc[0])
        assert areas[-1] == pytest.approx(roc_auc_score(right, loops.bpm_confidence))
        pointed = result["findings"].text.str.contains("use --accept double --accept half.")
        assert pointed.any() == (not accept)
    assert np.round(areas, 2).tolist() == [0.43, 0.64]


def test_no_pointer_where_the_confidence_ranks_either_way():
    run = pd.DataFrame({"truth": 90, "prediction": [90, 180, 180, 99] * 20})
    result = cc.analyse(run.assign(confidence=[4, 3, 2, 1] * 20), task="tempo")
    assert not result["findings"].text.str.contains("--accept").any()
