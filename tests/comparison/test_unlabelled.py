"""A run with no labels: what is counted, what is estimated, and what is withheld."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import confcal as cc
from confcal.analysis.loading import loaded
from confcal.comparison.unlabelled_findings import MARGIN, labels_to_confirm

KEY = {"task": "key", "prediction": "key", "confidence": "key_strength", "threshold": 0.7}
LOOPS = cc.example("key")
KEYLESS = LOOPS["true_key"] == "none"


def drawn(keyless, keyed):
    kinds = ((LOOPS[KEYLESS], keyless), (LOOPS[~KEYLESS], keyed))
    rows = [each.sample(n, replace=True, random_state=0) for each, n in kinds]
    return pd.concat(rows, ignore_index=True).drop(columns="id")


FULL = drawn(4000, 1000)
LOG = FULL[["key", "key_strength"]]


def compared(log, **options):
    return cc.analyse_change(LOOPS, log, truth="true_key", cluster="pack", **KEY | options)


def estimates(result):
    return result["estimates"].set_index("metric")


def verdicts(result):
    return {each.topic: each.verdict for each in result.findings}


def test_what_a_gate_keeps_is_counted_overall_and_by_slice():
    result = cc.analyse(FULL[["key", "key_strength", "genre"]], by="genre", **KEY)
    kept = FULL["key_strength"] >= 0.7
    assert estimates(result).loc["gate_coverage", "value"] == kept.mean()
    by_slice = result["slice_coverage"].set_index("genre")["coverage"]
    assert by_slice.to_dict() == kept.groupby(FULL["genre"]).mean().to_dict()
    assert result["confidences"]["n"].sum() == len(FULL)
    assert result.findings[0].topic == "advice"
    assert "no confidences" not in " ".join(result["findings"]["text"])


def test_an_item_with_no_answer_is_not_kept_whatever_its_confidence():
    log = pd.DataFrame({"key": ["Am", "none", None, "C"], "key_strength": [0.9, 0.9, 0.9, 0.1]})
    result = cc.analyse(log, **KEY)
    assert result["estimates"][["n", "kept"]].to_numpy().tolist() == [[2, 1]]
    assert "for 2 tracks" in result["findings"]["text"].iloc[-1]


@pytest.mark.parametrize("task", [x for x in cc.examples.SETTINGS if x != "diarization"])
def test_every_tasks_example_can_be_read_without_its_labels(task):
    settings = cc.examples.settings(task)
    whole = cc.load(settings)
    run = cc.example(task).drop(columns=settings.get("truth", "truth"))
    options = {name: value for name, value in settings.items() if name != "run"}
    result = cc.analyse(run, **options | {"truth": ""})
    assert result.unlabelled
    assert result["confidences"]["n"].sum() == whole.tally.n


def test_a_column_named_like_labels_stops_the_run_until_it_is_settled():
    run = pd.DataFrame({"confidence": [0.9, 0.2], "is_right": [True, False]})
    with pytest.raises(cc.InputError, match="no column 'correct'"):
        cc.analyse(run)
    assert cc.analyse(run, correct="").unlabelled
    with pytest.raises(cc.InputError, match="true_ky"):
        cc.analyse(LOOPS, truth="true_ky", **KEY)
    with pytest.raises(cc.InputError, match="true_key"):
        compared(FULL.rename(columns={"true_key": "gold_key"}))


def test_slicing_by_the_truth_leaves_a_run_its_labels():
    run = cc.example("classification")
    assert not cc.analyse(run, task="classification", by="truth").unlabelled


def test_a_log_may_keep_another_tasks_truth_that_the_test_set_has_too():
    log = FULL[["key", "key_strength", "true_bpm"]]
    assert compared(log)["estimates"].equals(compared(LOG)["estimates"])


def test_the_estimates_are_near_what_the_hidden_labels_show():
    found = estimates(compared(LOG))
    shown = FULL[FULL["key_strength"] >= 0.7]
    precision = (shown["key"] == shown["true_key"]).mean()
    assert found.loc["gate_precision", "value"] == pytest.approx(precision, abs=0.02)
    assert found.loc["no_truth_share", "value"] == pytest.approx(0.8, abs=0.02)
    assert (found["ci_low"] < [len(shown) / len(FULL), 0.8, precision]).all()
    assert (found["ci_high"] > [len(shown) / len(FULL), 0.8, precision]).all()


def test_the_share_is_the_one_of_greatest_likelihood():
    scores = LOOPS["key_strength"].astype(float)
    edges = np.quantile(scores, [0.01, *np.arange(1, 10) / 10, 0.99], method="lower")
    edges = np.union1d(edges, [-9, 0.7, 9])
    keyed, keyless, new = (
        np.histogram(each, edges)[0]
        for each in (scores[~KEYLESS], scores[KEYLESS], LOG["key_strength"].astype(float))
    )

    def loss(share):
        mix = (1 - share) * keyed / keyed.sum() + share * keyless / keyless.sum()
        return -special.xlogy(new, mix).sum()

    best = optimize.minimize_scalar(loss, bounds=(0, 1)).x
    assert estimates(compared(LOG)).loc["no_truth_share", "value"] == pytest.approx(best, abs=2e-3)


@pytest.mark.parametrize("change", [lambda x: x * 100, lambda x: x * 0.85, np.square])
def test_a_changed_scale_withholds_the_estimate(change):
    result = compared(LOG.assign(key_strength=change(LOG["key_strength"].astype(float))))
    assert verdicts(result)["estimate"] == "changed"
    assert estimates(result)["value"].isna().tolist() == [False, True, True]


def test_a_short_log_of_only_what_was_shown_withholds_the_estimate():
    shown = LOG[LOG["key_strength"] >= 0.7].sample(286, random_state=0)
    assert verdicts(compared(shown))["estimate"] == "changed"
    keyed = estimates(compared(drawn(0, 286)[["key", "key_strength"]]))
    assert keyed.loc["no_truth_share", "ci_low"] == 0


def test_a_mix_to_price_for_leaves_the_logs_estimate_alone():
    assert compared(LOG, no_truth_share=0.5)["estimates"].equals(compared(LOG)["estimates"])


def test_a_log_with_no_confidences_says_so():
    with pytest.raises(cc.InputError, match="no confidence"):
        compared(LOG.assign(key_strength=np.nan))


@pytest.mark.parametrize(
    ("sides", "bar", "advice"),
    [
        ("LU", 0.1, "label"),
        ("LU", 0.9, "do not ship"),
        ("UU", 0.1, "label"),
        ("UL", 0.1, "not shown"),
    ],
)
def test_a_release_that_gains_or_loses_its_labels_has_a_page_and_no_ship(sides, bar, advice):
    run = cc.example("classification")
    runs = [run if side == "L" else run.drop(columns="truth") for side in sides]
    result = cc.analyse_change(*runs, task="classification", threshold=0.8)
    result["checks"] = cc.check(result, {"checks": {"gate_coverage": {"min": bar}}})
    page = cc.Page(result)
    page.summary()
    page.show(cc.change_chapters.ESTIMATES)
    assert result.findings[0].verdict == advice


def test_a_column_of_blanks_is_no_labels_even_where_the_test_sets_blanks_mean_none():
    blanked = LOOPS.assign(true_key=LOOPS["true_key"].mask(KEYLESS))
    log = FULL.assign(true_key=None).drop(columns="pack")
    result = cc.analyse_change(blanked, log, truth="true_key", blank_truth="none", **KEY)
    assert estimates(result).loc["no_truth_share", "value"] == pytest.approx(0.8, abs=0.02)


def test_a_slice_is_estimated_from_its_own_labels_where_it_has_some():
    log = LOOPS[["key", "key_strength", "genre"]].assign(week=KEYLESS.map({True: 2, False: 1}))
    weeks = compared(log, by="week")["slice_estimates"]
    assert weeks["no_truth_share"].round(1).tolist() == [0, 1]
    genres = compared(log, by="genre")["slice_estimates"].set_index("genre")["gate_precision"]
    shown = LOOPS[LOOPS["key_strength"] >= 0.7]
    true = (shown["key"] == shown["true_key"]).groupby(shown["genre"]).mean()
    assert genres.notna().sum() >= 5
    assert (genres - true).abs().max() < 0.02


def test_with_no_spurious_answers_calibrated_confidences_are_averaged():
    rng = np.random.default_rng(0)
    scores = rng.beta(5, 2, 20_000)
    run = pd.DataFrame({"confidence": scores, "correct": rng.random(len(scores)) < scores})
    harder = run.sample(20_000, weights=2 - run["correct"], replace=True, random_state=0)
    found = estimates(cc.analyse_change(run, harder[["confidence"]], threshold=0.6))
    shown = harder[harder["confidence"] >= 0.6]
    value, low, high, _ = found.loc["gate_precision"]
    assert value == pytest.approx(shown["confidence"].mean(), abs=0.01)
    assert low < shown["correct"].mean() < value - 0.05 < high
    assert np.isnan(found.loc["no_truth_share", "value"])


def test_a_scanned_log_gives_what_one_in_memory_does(tmp_path):
    log = pd.DataFrame({"confidence": np.arange(1000) / 1000, "week": np.arange(1000) % 3})
    log.to_parquet(tmp_path / "log.parquet")
    settings = cc.RunSettings(str(tmp_path / "log.parquet"), threshold=0.75, by=("week",))
    run = loaded(settings, most_rows=10)
    assert run.scanned
    assert cc.analyse(run)["slice_coverage"].equals(cc.analyse(settings)["slice_coverage"])
    assert estimates(cc.analyse(run)).loc["gate_coverage", "value"] == 0.25


def test_only_the_coverage_can_pass_a_check():
    checks = {"gate_precision": {"min": 0.01}, "accuracy": {"max_drop": 0.9}}
    checks["gate_coverage"] = {"min": 0.25, "max": 0.3}
    for result in (compared(LOG), cc.analyse(LOG, **KEY)):
        statuses = cc.check(result, {"checks": checks})["status"].tolist()
        assert statuses == ["inconclusive", "inconclusive", "pass", "fail"]


def test_a_detector_that_falls_silent_does_not_pass_on_coverage():
    silent = LOG.assign(key=LOG["key"].where(LOG.index % 2 == 0))
    checked = cc.check(cc.analyse(silent, **KEY), {"checks": {"gate_coverage": {"min": 0.25}}})
    assert checked["status"].tolist() == ["inconclusive"]


@pytest.mark.parametrize("precision", [0.3, 0.5, 0.8, 0.95, 0.99])
def test_the_labels_asked_for_do_measure_the_precision(precision):
    n = labels_to_confirm(precision, precision)
    interval = stats.binomtest(round(n * precision), n).proportion_ci()
    assert (interval.high - interval.low) / 2 <= MARGIN
