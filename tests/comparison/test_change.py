import numpy as np
import pandas as pd
import pytest

import confcal as cc

KEY = {"task": "key", "truth": "true_key", "prediction": "key", "confidence": "key_strength"}


@pytest.fixture
def change(tmp_path):
    def run(old, new, **options):
        for name, frame in (("old", old), ("new", new)):
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        return cc.analyse_change(tmp_path / "old.csv", tmp_path / "new.csv", **options)

    return run


def drop_check(result, metric):
    return cc.check(result, {"checks": {metric: {"max_drop": 0.05}}}).iloc[0]


def test_a_truncated_run_cannot_pass_a_drop_check(change):
    run = cc.example("key")
    judged = drop_check(change(run, run[:200], **KEY), "accuracy")
    assert judged.status == "inconclusive" and "lacks 1,862 of the 2,062 tracks" in judged.reason
    assert drop_check(change(run, run[:-5], **KEY), "accuracy").status == "pass"


def test_changed_labels_are_not_credited_to_the_detector(change):
    run = cc.example("key")
    relabelled = run.assign(true_key=run.key.where(run.true_key != "none", "none"))
    result = change(run, relabelled, **KEY, independent=True)
    assert result.findings[0].headline.startswith("These runs cannot show whether to ship")
    assert result["findings"].headline[1] == "The truth itself changed for 504 tracks."
    assert drop_check(result, "accuracy").status == "inconclusive"


def test_withholding_the_hard_answers_is_no_improvement(change):
    run = cc.example("regression")
    easy = run.assign(prediction=run.prediction.where((run.prediction - run.truth).abs() < 8))
    result = change(run, easy, task="regression")
    assert drop_check(result, "mae").status == "inconclusive"


def test_a_summary_made_with_other_settings_is_flagged(tmp_path):
    settings = cc.examples.settings("tempo")
    (tmp_path / "old.json").write_text(cc.analyse(settings).to_json())
    result = cc.analyse_change(tmp_path / "old.json", settings | {"tolerance": 0.4})
    assert "differ in --tolerance" in result["findings"].text[1]


def test_the_matching_gate_is_the_nearest_side_of_a_tie(change):
    old = pd.DataFrame({"confidence": [0.2, 0.6], "correct": [False, True], "n": [48, 52]})
    new = pd.DataFrame({"confidence": [0.2, 0.4, 0.6], "correct": True, "n": [20, 30, 50]})
    assert change(old, new, count="n", threshold=0.5)["matching_gate"].threshold.tolist() == [0.6]


def test_the_slice_that_got_worse_is_named_and_by_equals_filtering(change):
    rng = np.random.default_rng(0)
    old = pd.DataFrame({"id": range(900), "site": list("abc") * 300, "confidence": rng.random(900)})
    old["correct"] = rng.random(900) < 0.8
    new = old.assign(correct=old.correct & ~((old.site == "b") & (old.id < 300)))
    text = change(old, new, by="site")["findings"].set_index("topic").text["slices"]
    assert text == "Accuracy is worse in 1 of 3 slices by site. The clearest: b."
    sliced = cc.compare(cc.calls(old), cc.calls(new), by="site").query("site == 'b'")
    alone = cc.compare(*(cc.calls(each[each.site == "b"]) for each in (old, new)))
    pd.testing.assert_frame_equal(sliced.drop(columns="site").reset_index(drop=True), alone)
