import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis import dependence, loading
from confcal.analysis.analyse import analysed
from confcal.comparison.together import load_together
from tests.analysis.test_long_runs import small_batches


def grouped(groups=30, size=40, seed=0):
    """A judged run, and the group of each row. Groups differ widely in accuracy."""
    rng, group = np.random.default_rng(seed), np.arange(groups).repeat(size)
    right = rng.random(len(group)) < rng.uniform(0.3, 1, groups)[group]
    run = pd.DataFrame({"id": range(len(group)), "confidence": rng.random(len(group))})
    return run.assign(correct=right), group


def texts(group):
    return [f"g{each}" for each in group]


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="run.csv"):
        write = frame.to_csv if name.endswith("csv") else frame.to_parquet
        write(tmp_path / name, index=False)
        return str(tmp_path / name)

    return save


def said(result):
    """The cluster in use, and the verdict on it."""
    verdicts = result["findings"].set_index("topic").verdict
    return result.about["cluster"], verdicts.get("cluster")


def assert_same_figures(found, named):
    for name in set(named) - {"findings"}:
        pd.testing.assert_frame_equal(found[name], named[name], obj=name)


@pytest.mark.parametrize("task", ["key", "tempo"])
@pytest.mark.parametrize("by", [(), "genre"])
def test_the_loops_packs_are_found_and_used_as_if_named(task, by):
    settings = cc.examples.settings(task) | {"by": by}
    found = cc.analyse(settings, cluster=None)
    assert (
        said(found) == ("pack", "found")
        and found["findings"].query("topic != 'advice'").topic.iloc[0] == "cluster"
    )
    assert_same_figures(found, cc.analyse(settings))


@pytest.mark.parametrize("task", ["classification", "transcription", "translation", "regression"])
def test_every_task_finds_a_grouping_with_no_rule_for_what_is_right(saved, task):
    run, group = grouped()
    truth, wrong = (
        (1, 2) if task in ("classification", "regression") else ("a b c d e", "a b c d x")
    )
    run = run.assign(truth=truth, prediction=np.where(run.pop("correct"), truth, wrong), lot=group)
    if task == "transcription":
        run["confidence"] = [f"{x:.2f} 0.9 0.8 0.7 0.6" for x in run.confidence]
    found = cc.analyse(saved(run), task=task)
    assert said(found) == ("lot", "found")
    assert_same_figures(found, cc.analyse(saved(run), task=task, cluster="lot"))


def test_recordings_are_clustered_by_what_they_share(saved):
    n = np.arange(120)
    truth = pd.DataFrame({"recording": n, "speaker": "a", "start": 0.0, "end": 10.0})
    run = truth.assign(end=1.0 + n // 4 % 9, confidence=0.5, venue=n // 4)[1:]
    options = {"task": "diarization", "reference": saved(truth, "truth.csv")}
    assert said(cc.analyse(saved(run), **options)) == ("venue", "found")


@pytest.mark.parametrize(
    ("name", "groups", "options", "expected"),
    [
        ("lot", 20, {}, ("lot", "found")),
        ("lot", 19, {}, (None, "suggested")),
        ("SpeakerID", 8, {}, ("SpeakerID", "found")),
        ("speaker", 3, {}, (None, "suggested")),
        ("language", 30, {}, (None, "suggested")),
        ("true_label", 30, {}, (None, None)),
        ("speaker", 30, {"by": "speaker"}, (None, "suggested")),
        ("lot", 30, {"by": "lot"}, (None, "suggested")),
        ("lot", 12, {"by": "lot"}, (None, None)),
        ("language", 30, {"by": "language"}, (None, None)),
        ("speaker", 30, {"id": ["speaker", "id"]}, ("speaker", "found")),
        ("speaker", 30, {"independent": True}, (None, None)),
        ("speaker", 30, {"cluster": "id"}, ("id", None)),
    ],
)
def test_what_is_found_and_what_is_only_suggested(saved, name, groups, options, expected):
    run, group = grouped(groups, 100)
    assert said(cc.analyse(saved(run.assign(**{name: group})), **options)) == expected


@pytest.mark.parametrize("name", ["doc", "subj", "site", "pid", "case_id", "lot_id", "lotID", "x"])
def test_a_grouping_of_scattered_whole_numbers_is_found_or_at_least_suggested(name):
    run, group = grouped()
    shuffled = run.assign(**{name: group}).sample(frac=1, random_state=0)
    assert said(cc.analyse(shuffled)) == ((None, "suggested") if name == "x" else (name, "found"))
    assert said(cc.analyse(shuffled.assign(**{name: texts(shuffled[name])}))) == (name, "found")


def independent(n=3000):
    """Independent answers in 30 classes. Some classes are harder, and the confidence informs."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 30, n)
    confidence = (rng.uniform(0.1, 0.5, 30)[truth] + rng.uniform(0, 0.5, n)).round(3)
    prediction = np.where(rng.random(n) < confidence, truth, (truth + rng.integers(1, 3, n)) % 30)
    run = {"truth": texts(truth), "prediction": texts(prediction), "confidence": confidence}
    return pd.DataFrame(run), rng


def other_model(run, rng):
    return run.truth.where(rng.random(len(run)) < 0.75, rng.permutation(run.truth.tolist()))


LOOKALIKES = {
    "percentage": lambda run, rng: run.confidence.map("{:.0%}".format),
    "rounded": lambda run, rng: run.confidence.map("p={:.2f}".format),
    "buckets": lambda run, rng: pd.cut(run.confidence, 25).astype(str),
    "batches by rank": lambda run, rng: run.confidence.rank(method="first").astype(int) // 100,
    "pair": lambda run, rng: run.truth + ">" + run.prediction,
    "other model": other_model,
    "runner-up": lambda run, rng: run.truth.where(run.truth != run.prediction, run.truth.shift()),
}


@pytest.mark.parametrize("order", [None, "x"])
@pytest.mark.parametrize("kind", LOOKALIKES)
def test_a_column_that_restates_each_item_is_no_grouping_even_if_sorted_by(kind, order):
    run, rng = independent()
    run = run.assign(x=LOOKALIKES[kind](run, rng))
    run = run.sort_values([order, "confidence"]) if order else run
    assert said(cc.analyse(run, task="classification")) == (None, None)


def test_comments_routing_measurements_and_respelt_labels_are_no_groupings():
    run, rng = independent()
    right, some = run.truth == run.prediction, rng.integers(0, 14, len(run)).astype(str)
    for column in (
        {"comment": np.where(right, "fine ", "slip ") + some.astype(object)},
        {"checked_by_user": np.where(run.confidence > 0.5, "auto", some)},
        {"loudness": (40 * run.confidence + rng.normal(0, 2, len(run))).astype(int)},
        {"x": other_model(run, rng).str.upper()},
    ):
        assert said(cc.analyse(run.assign(**column), task="classification")) == (None, None)


def test_bands_of_a_true_value_are_no_grouping():
    rng = np.random.default_rng(0)
    run = pd.DataFrame({"truth": rng.lognormal(5, 0.6, 3000)})
    run["prediction"] = run.truth * rng.lognormal(0, 0.1, 3000)
    run["band"] = texts(pd.qcut(run.truth, 25, labels=False))
    assert said(cc.analyse(run, task="regression")) == (None, None)


def test_a_real_grouping_may_share_one_confidence_or_one_verdict():
    run, group = grouped()
    alike = np.random.default_rng(1).random(30)[group]
    for column in ({"confidence": alike}, {"correct": alike > 0.3}):
        assert said(cc.analyse(run.assign(lot=group, **column))) == ("lot", "found")


def test_copies_of_the_truth_the_verdict_or_a_slice_are_no_groupings(saved):
    run, group = grouped()
    classes = run.assign(truth=group, prediction=np.where(run.correct, group, 0), x=texts(group))
    assert said(cc.analyse(saved(classes), task="classification")) == (None, None)
    faults = run.assign(x=np.where(run.correct, "fine", texts(run.id % 25)))
    assert said(cc.analyse(saved(faults))) == (None, None)
    assert said(cc.analyse(saved(run.assign(x=group, speaker=group)), by="x")) == (
        None,
        "suggested",
    )


@pytest.mark.parametrize(("rows", "cluster"), [(40, "session"), (200, "speaker")])
def test_of_nested_groupings_the_widest_that_matters_is_used(saved, rows, cluster):
    run, _ = grouped(6000 // rows, rows)
    run = run.assign(session=run.id // 40, speaker=run.id // 200)
    assert cc.analyse(saved(run)).about["cluster"] == cluster


def test_independent_also_overrules_the_series():
    settings = cc.examples.settings("regression")
    usual, alone = cc.analyse(settings), cc.analyse(settings, independent=True)
    assert (said(usual), said(alone)) == (("series", None), (None, None))
    assert alone["metrics"].ci_high[0] < usual["metrics"].ci_high[0]


@pytest.mark.parametrize("most_rows", [10, 10_000])
def test_parquet_finds_what_csv_does_even_with_blanks(saved, monkeypatch, most_rows):
    small_batches(monkeypatch, 500)
    run, group = grouped()
    run = run.assign(lot=pd.Series(texts(group)).mask(run.id > 1150), lists=[[1]] * len(run))
    result = analysed(loading.loaded(cc.RunSettings(saved(run, "r.parquet")), most_rows=most_rows))
    named = cc.analyse(saved(run.fillna("rest")), cluster="lot")
    assert (
        said(result) == ("lot", "found")
        and "blank" in result["findings"].set_index("topic").text["cluster"]
    )
    pd.testing.assert_frame_equal(result["metrics"], named["metrics"])


def test_counted_rows_show_the_grouping_that_their_items_would(saved):
    run, group = grouped()
    counts = run.assign(lot=group).groupby(["lot", "correct"], as_index=False).size()
    assert said(cc.analyse(saved(counts), count="size")) == ("lot", "found")


@pytest.mark.parametrize("order", [1, -1])
def test_both_sides_of_a_comparison_take_the_grouping_that_either_shows(saved, order):
    run, group = grouped()
    shows = saved(run.assign(lot=group), "a.csv")
    hides = saved(run.assign(lot=group, correct=run.id % 2 == 0), "b.csv")
    lacks = saved(run[::-1], "c.csv")
    assert loading.loaded(cc.RunSettings(hides)).cluster is None
    for other in (hides, lacks):
        runs = load_together([loading.given(x, {}) for x in (shows, other)[::order]])
        assert [each.cluster for each in runs] == ["lot", "lot"]
        old, new = (each.scored.calls["lot"].astype(int).to_numpy() for each in runs)
        assert (old == (new[::-1] if other == lacks else new)).all()


def test_loaded_runs_are_clustered_alike_for_a_comparison_and_stay_as_they_were():
    run, group = grouped()
    frames = run, run.assign(lot=group, correct=run.correct | (run.id % 9 == 0))
    old, new = map(cc.load, frames)
    assert_same_figures(cc.analyse_change(old, new), cc.analyse_change(*frames))
    assert (old.cluster, new.cluster) == (None, "lot") and "lot" not in old.calls


def test_a_comparison_stops_where_one_side_cannot_be_grouped(saved):
    run, group = grouped()
    paths = saved(run.assign(id=run.id + 5000), "a.csv"), saved(run.assign(lot=group), "b.csv")
    with pytest.raises(cc.InputError, match=r"a\.csv.*no column 'lot'.*independent="):
        load_together([loading.given(x, {}) for x in paths])


def test_the_test_of_dependence_agrees_with_permuting_the_rows():
    rng, group = np.random.default_rng(3), np.arange(25).repeat(20)
    values = rng.standard_normal(500) + 0.25 * rng.standard_normal(25)[group]
    values -= values.mean()
    shuffles = rng.permuted(np.tile(values, (5000, 1)), axis=1)
    sums = (np.vstack([values, shuffles]).reshape(-1, 25, 20).sum(axis=2) ** 2).sum(axis=1)
    exact = (sums >= sums[0]).mean()
    assert exact / 2 < dependence.p_value(dependence.Residuals(values, None), group) < exact * 3


@pytest.mark.parametrize("task", [None, "regression"])
def test_odd_columns_that_the_run_does_not_need_do_no_harm(saved, task):
    run, group = grouped()
    odd = {"doc": [[1]] * len(run), "user": b"\xff", "blob": b"\xfe", "speaker": None, "x": np.inf}
    odd |= {"day": pd.Timestamp(0, tz="UTC") + pd.to_timedelta(group, "D")}
    run = run.assign(truth=1, prediction=run.correct * 1, **odd)
    assert said(cc.analyse(saved(run, "run.parquet"), task=task)) == ("day", "found")
    assert said(cc.analyse(saved(run[:1], "run.parquet"), task=task)) == (None, None)
