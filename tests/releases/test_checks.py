from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.releases import checks, config

CONFIG = """
[runs.det]
run = "runs/{release}.csv"
threshold = 0.5
[runs.det.checks]
accuracy = { min = 0.4 }
gate_precision = { min = 0.65 }
gate_correct_kept = { max_drop = 0.1 }
"""


@pytest.fixture
def read(tmp_path):
    def entry(text):
        (tmp_path / "confcal.toml").write_text(text)
        [found] = config.read(tmp_path / "confcal.toml").values()
        checks.validate(found.standard, found.settings)
        return found

    return entry


@pytest.fixture
def judge(tmp_path):
    """One check on a run, against an earlier one if that is given."""

    def judged(check, new, old=None, max_missing=0.01, new_baseline=False, **options):
        metric, rule, bar = check
        standard = {"max_missing": max_missing, "new_baseline": new_baseline}
        new.to_csv(tmp_path / "new.csv", index=False)
        if old is None:
            result = cc.analyse(tmp_path / "new.csv", **options)
        else:
            old.to_csv(tmp_path / "old.csv", index=False)
            result = cc.analyse_change(tmp_path / "old.csv", tmp_path / "new.csv", **options)
        return cc.check(result, standard | {"checks": {metric: {rule: bar}}}).iloc[-1]

    return judged


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold", "treshold", "no option 'treshold' (did you mean 'threshold'?)"),
        ("runs.det]", "run.det]", "no key 'run' (did you mean 'runs'?)"),
        (".checks", ".check", "did you mean 'checks'?"),
        ("accuracy", "acuracy", "did you mean 'accuracy'?"),
        ("max_drop", "maxdrop", "did you mean 'max_drop'?"),
        ("gate_precision", "precision", "is called gate_precision"),
        ("threshold = 0.5", "", "add `threshold`"),
        ("0.5", '"high"', "threshold= takes a finite number"),
        ("{ min = 0.4 }", "0.4", "must be a table"),
        ("min = 0.4", "min = nan", "needs a number"),
        ("threshold = 0.5", "threshold = 0.5\nmax_missing = 5", "takes a share under 1"),
        ("[runs.det]", "format = 2\n[runs.det]", "is in format 2"),
        ("[runs.det]", "[runs.det", "line 2"),
    ],
)
def test_a_fault_in_the_config_is_one_line(old, new, message, read):
    with pytest.raises(cc.InputError) as error:
        read(CONFIG.replace(old, new, 1))
    assert message in str(error.value)


def one_check(task, check):
    return f'[runs.d]\nrun = "{{release}}.csv"\ntask = "{task}"\nchecks.{check}'


@pytest.mark.parametrize(
    ("task", "check", "remedy"),
    [
        ("key", "accuracy.min = 40", "write 0.4"),
        ("key", "accuracy.max_drop = 1", "write 0.01"),
        ("key", "mirex_score.min = 70", "write 0.7"),
        ("key", "spurious_rate.max = 5", "write 0.05"),
        ("key", 'accuracy.min = "120%"', "lower it"),
        ("key", 'brier.max = "20%"', "plain number"),
        ("key", "brier.max = 20", "write 0.2"),
        ("transcription", "wer.max = 15", "write 0.15"),
        ("transcription", "ece.max = 5", "write 0.05"),
        ("diarization", "der.max_drop = 2", "write 0.02"),
        ("regression", "mape.max = 12", "write 0.12"),
        ("translation", "bleu.min = 0.35", "write 35"),
        ("translation", "precision_4.min = 0.2", "write 20"),
    ],
)
def test_a_bar_in_the_wrong_units_is_refused(task, check, remedy, read):
    with pytest.raises(cc.InputError, match=remedy):
        read(one_check(task, check))


@pytest.mark.parametrize(
    ("task", "check", "bar"),
    [
        ("regression", 'mape.max = "150%"', 1.5),
        ("regression", "mae.max = 15", 15),
        ("key", 'accuracy.min = "90.5 %"', 0.905),
        ("translation", "bleu.max_drop = 0.5", 0.5),
    ],
)
def test_a_bar_that_can_be_meant_is_taken(task, check, bar, read):
    assert read(one_check(task, check)).standard.checks[0].bar == bar


def test_a_runs_checks_add_to_the_defaults_rule_by_rule(read):
    defaults = "[defaults.checks]\naccuracy = { min = 0.9, max-drop = 0.2 }\nauroc.min = 0.6\n"
    found = read(defaults + one_check("key", "accuracy.max_drop = 0.05")).standard.checks
    expected = [("accuracy", "min", 0.9), ("accuracy", "max_drop", 0.05), ("auroc", "min", 0.6)]
    assert [check[:3] for check in found] == expected


@pytest.mark.parametrize(
    ("rule", "bar", "status"),
    [
        *(("min", 0.70, "pass"), ("min", 0.75, "inconclusive"), ("min", 0.85, "inconclusive")),
        *(("min", 0.88, "fail"), ("max", 0.88, "pass"), ("max", 0.8, "inconclusive")),
        *(("max", 0.70, "fail"), ("max_drop", 0.5, "inconclusive")),
    ],
)
def test_a_check_follows_the_whole_interval(rule, bar, status, judge):
    # 80 of 100 has the exact interval 0.708 to 0.873.
    run = pd.DataFrame({"correct": ["yes", "no"], "n": [80, 20]})
    assert judge(("accuracy", rule, bar), run, count="n").status == status
    assert judge(("auroc", rule, bar), run, count="n").status == "inconclusive"


def test_an_error_outranks_a_failure_then_doubt_then_no_checks():
    statuses = ["pass", "unchecked", "inconclusive", "fail", "error"]
    assert [checks.worst(statuses[: n + 1]) for n in range(5)] == statuses
    assert [checks.EXIT[each] for each in statuses] == [0, 0, 3, 1, 2]


def all_right(n):
    return pd.DataFrame({"id": range(n), "correct": True, "confidence": 0.9})


@pytest.mark.parametrize(
    ("left", "bar", "options", "status", "partial"),
    [
        (990, 0.99, {}, "pass", False),
        # 900 of 900 is at least 0.9959, and a tenth of the items at their worst makes that 0.896.
        (900, 0.89, {}, "pass", True),
        (900, 0.90, {}, "inconclusive", True),
        (900, 0.99, {"max_missing": 0.1}, "pass", False),
        (900, 0.99, {"new_baseline": True}, "pass", False),
    ],
)
def test_lost_rows_count_at_their_worst(left, bar, options, status, partial, judge):
    row = judge(("accuracy", "min", bar), all_right(left), all_right(1000), **options)
    assert (row.status, row.partial) == (status, partial)
    assert ("lacks 100 of the 1,000 items" in row.reason) == partial


def test_a_run_of_other_items_has_lost_them_all(judge):
    old = all_right(500)
    row = judge(("accuracy", "min", 0.5), old.assign(id=old.id + 500), old)
    assert row.status == "inconclusive" and "lacks 500 of the 500" in row.reason


def test_a_fault_that_shows_through_partial_evidence_fails(judge):
    old = all_right(500)
    assert judge(("accuracy", "min", 0.5), old[:100].assign(correct=False), old).status == "fail"


def test_blank_confidences_harm_only_the_checks_on_them(judge):
    run = all_right(1000)
    run.loc[100:, "confidence"] = np.nan
    assert not judge(("accuracy", "min", 0.9), run, threshold=0.5).partial
    row = judge(("gate_correct_kept", "min", 0.5), run, threshold=0.5)
    assert row.status == "inconclusive" and "missing for 900 of 1,000" in row.reason


def test_a_long_lost_transcript_counts_by_its_words(judge):
    texts = ["a b c"] * 199 + ["a b c " * 100]
    old = pd.DataFrame({"id": range(200), "truth": texts, "prediction": texts})
    row = judge(("wer", "max", 0.2), old[:-1], old, task="transcription")
    assert row.status == "inconclusive"
    assert judge(("wer", "max", 0.4), old[:-1], old, task="transcription").status == "pass"


@pytest.mark.parametrize("ids", [["id"], []])
def test_truths_that_were_cut_short_are_partial_evidence(ids, judge):
    texts = [f"a b c d e f g h i w{n}" for n in range(200)]
    old = pd.DataFrame({"id": range(200), "truth": texts, "prediction": texts})
    new = old.assign(truth="a b", prediction="a b")
    old, new = (each[[*ids, "truth", "prediction"]] for each in (old, new))
    row = judge(("wer", "max", 0.5), new, old, task="transcription")
    assert row.status == "inconclusive" and "80% shorter" in row.reason


@pytest.mark.parametrize(
    ("repair", "paired", "status"),
    [
        (lambda truth: truth[::-1], True, "pass"),
        (lambda truth: truth.assign(truth=truth.truth.mask(truth.id == 1, "a")), True, "pass"),
        (lambda truth: truth.assign(truth="a"), False, "inconclusive"),
    ],
)
def test_a_shared_reference_may_be_repaired_but_not_replaced(repair, paired, status, tmp_path):
    truth = pd.DataFrame({"id": range(1000), "truth": ["a", "b"] * 500})
    options = {"task": "classification", "reference": tmp_path / "truth.csv"}
    for name, frame in (("old", truth), ("new", repair(truth))):
        frame.to_csv(tmp_path / "truth.csv", index=False)
        frame.rename(columns={"truth": "prediction"}).to_csv(tmp_path / f"{name}.csv", index=False)
        (tmp_path / f"{name}.json").write_text(
            cc.analyse(tmp_path / f"{name}.csv", **options).to_json()
        )
    change = cc.analyse_change(
        tmp_path / "old.csv", tmp_path / "new.csv", stored=tmp_path / "old.json", **options
    )
    assert change["comparison"].paired[0] == paired
    assert cc.check(change, {"checks": {"accuracy": {"max_drop": 0.02}}}).status[0] == status


def test_items_that_match_no_reference_are_partial_evidence(judge, tmp_path):
    pd.DataFrame({"id": range(300), "truth": "a"}).to_csv(tmp_path / "truth.csv", index=False)
    run = pd.DataFrame({"id": range(400), "prediction": "a"})
    options = {"task": "classification", "reference": tmp_path / "truth.csv"}
    row = judge(("accuracy", "min", 0.8), run, **options)
    assert row.status == "inconclusive" and "100 of the run's items; 300 are scored" in row.reason
    assert judge(("accuracy", "min", 0.7), run, **options).status == "pass"


def test_nothing_bounds_a_regressions_blank_predictions(judge):
    run = pd.DataFrame({"truth": np.arange(200.0)})
    run["prediction"] = (run.truth + run.truth % 3).mask(run.truth < 4)
    assert judge(("mae", "max", 1e6), run, task="regression").status == "inconclusive"
    assert judge(("mae", "max", 2), run, max_missing=0.02, task="regression").status == "pass"
    assert judge(("accuracy", "min", 0.9), run, task="regression", tolerance=2).status == "pass"


def test_blank_class_scores_are_partial_evidence(judge):
    run = pd.DataFrame({"truth": ["a", "b"] * 200, "p": [0.9, 0.1] * 200})
    run = run.assign(prediction=run.truth, p=run.p.mask(run.index < 100))
    options = {"task": "classification", "positive": "a", "score": "p"}
    assert judge(("class_auroc", "min", 0.6), run, **options).status == "inconclusive"


@pytest.mark.parametrize(
    ("n", "status"), [(5, "inconclusive"), (290, "inconclusive"), (310, "pass")]
)
def test_unchanged_items_bound_a_change_by_three_in_n(n, status, judge):
    assert judge(("accuracy", "max_drop", 0.01), all_right(n), all_right(n)).status == status
    run = pd.DataFrame({"id": range(n), "truth": 0, "prediction": np.resize([10, -10], n)})
    assert judge(("mae", "max_drop", 0.1), run, run, task="regression").status == status


@pytest.mark.parametrize("metric", ["gate_precision", "gate_suppression", "accuracy"])
def test_a_gate_that_keeps_nothing_fails(metric, judge):
    row = judge((metric, "min", 0.1), all_right(100), threshold=0.95)
    assert row.status == "fail" and "nothing" in row.found


def test_labels_that_are_no_fair_sample_pass_nothing_but_a_fairly_sampled_gate(judge, judged_run):
    run = judged_run()
    run["correct"] = run.correct.where(run.confidence >= 0.6)
    assert judge(("accuracy", "min", 0.5), run, threshold=0.6).status == "inconclusive"
    assert judge(("gate_precision", "min", 0.5), run, threshold=0.6).status == "pass"
    assert judge(("gate_precision", "min", 0.5), run, threshold=0.2).status == "inconclusive"


def test_the_starter_file_checks_what_the_gate_keeps(confcal):
    assert confcal("init")[0] == 0 and confcal("init")[0] == 2
    Path("runs/1").mkdir(parents=True)
    run = cc.example("classification")
    run.to_csv("runs/1/detector.csv", index=False)
    assert confcal("release", "1")[0] == 0
    run.assign(confidence=run.confidence.where(run.index % 8 == 0, 0.1)).to_csv(
        "runs/1/detector.csv"
    )
    status, out, _ = confcal("release", "1")
    assert status == 1 and "fail         detector: Right answers kept" in out
