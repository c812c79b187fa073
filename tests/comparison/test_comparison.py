import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import confcal as cc
from confcal import examples, tasks
from confcal.analysis.loading import loaded
from confcal.comparison import significance
from confcal.comparison.pairing import pair
from tests.runs import random_calls


def compared(old, new, **options):
    return cc.compare(old, new, **options).set_index("metric")


def judged(right, **columns):
    return cc.calls(pd.DataFrame({"id": range(len(right)), "correct": right, **columns}))


def two_releases(n=400):
    return [random_calls(seed, n).assign(id=range(n), pack=np.arange(n) % 25) for seed in (0, 1)]


def test_the_paired_z_is_the_published_one(reference_data):
    folder = reference_data / "asah-delong"
    published = json.loads((folder / "expected.json").read_text())["published"]["wfns_vs_s100b"]
    run = pd.read_csv(folder / "aSAH.csv")
    run["poor"] = run.outcome == "Poor"
    old, new = (cc.calls(run, confidence=name, correct="poor") for name in ("s100b", "wfns"))
    row = compared(old, new).loc["auroc"]
    assert row.paired
    assert row.z == pytest.approx(published["z"], rel=0.02)


@pytest.mark.parametrize(("fixed", "broken"), [(8, 0), (3, 12), (5, 5), (1, 0), (70, 45)])
def test_accuracy_takes_the_exact_mcnemar_test(fixed, broken):
    old = np.repeat([False, True, True, False], [fixed, broken, 60, 20])
    new = np.repeat([True, False, True, False], [fixed, broken, 60, 20])
    row = compared(judged(old), judged(new)).loc["accuracy"]
    assert row.p_value == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)
    assert row.ci_low < row.difference < row.ci_high
    assert (row.verdict == "unclear") == (row.p_value > 0.05)


def test_clustered_accuracy_takes_a_paired_t_test_on_equal_clusters():
    rng = np.random.default_rng(0)
    old, new = rng.random((2, 30, 20)) < rng.uniform(0.4, 0.9, (2, 30, 1))
    runs = [judged(each.ravel(), pack=np.arange(30).repeat(20)) for each in (old, new)]
    row = compared(*runs, cluster="pack").loc["accuracy"]
    assert row.z == pytest.approx(stats.ttest_rel(new.mean(axis=1), old.mean(axis=1)).statistic)


@pytest.mark.parametrize("task", examples.SETTINGS)
def test_identical_runs_differ_by_zero_with_p_one(task):
    settings = examples.settings(task)
    path = settings.pop("run")
    table = cc.compare(path, path, **settings).dropna(subset="p_value")
    risk = "gate_fpr" if task == "binary" else "augrc"
    assert {next(iter(tasks.load(task).metrics)), "auroc", risk} <= set(table.metric)
    assert (table.difference == 0).all()
    assert (table.p_value == 1).all()
    assert (table[table.paired].verdict == "same").all()


def test_identical_translations_cannot_differ(cases):
    case = cases["bleu-bootstrap-identical"]
    given, expected = case["input"], case["expected"]
    run = pd.DataFrame({"truth": [each[0] for each in given["refs"]]})
    old, new = (cc.translation.score(run.assign(prediction=given[x])) for x in ("hyp_a", "hyp_b"))
    row = compared(old, new).loc["bleu"]
    assert row.new == pytest.approx(expected["bleu"])
    found = row.difference, [row.ci_low, row.ci_high], row.p_value
    assert found == (expected["difference"], expected["interval"], expected["p_value"])


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_row_order_is_irrelevant_and_swapping_the_runs_mirrors_the_table(cluster):
    old, new = two_releases()
    options = {"cluster": cluster, "threshold": 0.5}
    table = compared(old, new, **options)
    pd.testing.assert_frame_equal(compared(old, new[::-1], **options), table)
    swapped = compared(new, old, **options)
    np.testing.assert_allclose(swapped.ci_low, -table.ci_high)
    np.testing.assert_allclose(swapped.p_value, table.p_value)
    assert set(compared(old, old[::-1], **options).verdict) == {"same"}


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_counts_equal_repeated_rows(cluster):
    runs, counts = two_releases(), np.arange(400) % 4
    repeated = [x.loc[x.index.repeat(counts)].assign(id=range(counts.sum())) for x in runs]
    options = {"cluster": cluster, "threshold": 0.5}
    table = compared(*(x.assign(count=counts) for x in runs), **options)
    pd.testing.assert_frame_equal(table, compared(*repeated, **options))


def test_a_shifted_scale_breaks_the_gate_and_leaves_auroc_alone():
    old = two_releases(2000)[0]
    table = compared(old, old.assign(confidence=old.confidence + 0.3), threshold=0.7)
    assert table.verdict[["auroc", "gate_precision"]].tolist() == ["same", "worse"]


def test_two_flawless_gates_that_keep_different_calls_are_not_known_to_be_the_same():
    old = judged([True] * 100, confidence=np.arange(100))
    row = compared(old, old.assign(confidence=old.confidence - 45), threshold=50)
    assert row.verdict["gate_precision"] == "unclear"
    assert row.ci_low["gate_precision"] < -0.4


@pytest.mark.parametrize("n", [0, 1, 2])
def test_tiny_runs_show_no_change(n):
    old, new = (each.head(n) for each in two_releases())
    assert not compared(old, new, threshold=0.5).verdict.isin(["better", "worse"]).any()


def test_a_large_error_that_both_runs_share_does_not_hide_a_steady_gain():
    errors = np.append(np.linspace(1, 2, 99), 500)
    old, new = (
        cc.regression.score(pd.DataFrame({"id": range(100), "truth": 0, "prediction": each}))
        for each in (errors, np.where(errors < 1.5, errors - 0.2, errors))
    )
    row = compared(old, new).loc["mae"]
    assert row.verdict == "better"
    assert row.ci_low > -0.15


def test_unpaired_symmetric_intervals_give_the_z_test():
    old, new = (
        significance.Measured(1, 1 - 0.588, 1.588),
        significance.Measured(2, 2 - 0.784, 2.784),
    )
    found = significance.independent(old, new)
    assert found == pytest.approx((0.02, 1.98, 2, 2 * stats.norm.sf(2)), rel=1e-3)


@pytest.mark.parametrize("dtype", ["str", "category", "int64", "float64"])
def test_items_pair_by_id_and_the_rest_are_left_out(dtype):
    old, new = (pd.DataFrame({"id": x}).astype(dtype) for x in ([9, 3, 5, 1], [5, 7, 9, 3]))
    pairs = pair(old, new)
    assert (pairs.old.tolist(), pairs.new.tolist()) == ([0, 1, 2], [2, 3, 0])


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ({"truth": ["a", "b"]}, {"truth": ["a", "b"]}, None),
        ({"id": [1, 1], "truth": [3, 4]}, {"id": [1, 1], "truth": [3, 4]}, None),
        ({"truth": ["a", "b"]}, {"truth": ["b", "a"]}, "no truths that line up"),
        ({"truth": ["a", "b"]}, {"truth": ["a"]}, "2 and 1 rows"),
        ({"id": [1, 2]}, {"id": [3, 4]}, "share no id"),
        ({"id": [1, 1, 2]}, {"id": [2, 1, 1]}, "blank or repeated"),
        ({"id": ["a", None]}, {"id": [None, "a"]}, "blank or repeated"),
        ({"id": [1], "count": [2]}, {"id": [1], "count": [3]}, "different numbers"),
        ({"confidence": [1, 2], "v": 1}, {"confidence": [2, 3], "v": 1}, "no truths"),
    ],
)
def test_runs_pair_by_row_only_where_they_line_up(old, new, why):
    pairs = pair(pd.DataFrame(old), pd.DataFrame(new))
    assert pairs.why_not is None if why is None else why in pairs.why_not


def test_an_unpaired_comparison_says_why():
    old, new = two_releases()
    table = cc.compare(old, new.assign(id=new.id + 1000))
    assert not table.paired.any()
    assert table.attrs["unpaired_because"] == "they share no id"


def test_calls_of_different_tasks_are_refused():
    run = pd.DataFrame({"truth": [120], "prediction": [120]})
    with pytest.raises(cc.InputError, match="different tasks"):
        cc.compare(cc.tempo.score(run), cc.regression.score(run))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", [cc.calls, cc.load, lambda run: run])
def test_losing_the_verdicts_of_unsure_answers_is_no_change(form, order):
    rng = np.random.default_rng(0)
    run = pd.DataFrame({"id": range(600), "confidence": rng.random(600)})
    run["correct"] = (rng.random(600) < run.confidence).astype(float)
    runs = [run, run.assign(correct=run.correct.where(run.confidence > 0.7))][::order]
    table = compared(*map(form, runs), threshold=0.5).query("paired").dropna(subset="old")
    assert set(table.verdict) == {"same"}
    assert table.old["accuracy"] == pytest.approx(run.correct[run.confidence > 0.7].mean())
    if order == 1:
        change = cc.analyse_change(*runs)
        assert change["left_out"].n.sum() == 600 - change.about["pairs"] > 300


def test_files_raw_tables_loaded_runs_and_calls_compare_alike():
    settings = examples.settings("key") | {"by": (), "threshold": 0.75}
    old = settings.pop("run")
    paths = old, old.with_name("loops-1.1.csv")
    expected, loaded = cc.compare(*paths, **settings), [cc.load(x, **settings) for x in paths]
    pd.testing.assert_frame_equal(cc.compare(*map(cc.read, paths), **settings), expected)
    pd.testing.assert_frame_equal(cc.compare(*loaded), expected)
    of_calls = cc.compare(*(each.calls for each in loaded), threshold=0.75)
    pd.testing.assert_frame_equal(of_calls, expected[expected.paired])


def test_calls_are_not_compared_with_a_raw_run_or_scored_again():
    run = pd.DataFrame({"truth": [120], "prediction": [120]})
    with pytest.raises(cc.InputError, match="only one of these"):
        cc.compare(cc.tempo.score(run), run, task="tempo")
    with pytest.raises(cc.InputError, match="tolerance= applies to raw runs"):
        cc.compare(cc.tempo.score(run), cc.tempo.score(run), tolerance=0.1)


def test_runs_that_were_scanned_are_read_again_to_be_paired(tmp_path):
    paths = [str(tmp_path / f"{name}.csv") for name in "abc"]
    for n, path in enumerate(paths, 2):
        judged(np.arange(60) % n > 0).to_csv(path, index=False)
    scanned = [loaded(cc.RunSettings(path), most_rows=10) for path in paths]
    assert all(run.scanned for run in scanned)
    for n in (2, 3):
        pd.testing.assert_frame_equal(cc.compare(*scanned[:n]), cc.compare(*paths[:n]))
