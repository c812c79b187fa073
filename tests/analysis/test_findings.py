import numpy as np
import pandas as pd
import pytest

import confcal as cc


@pytest.fixture
def found(tmp_path):
    def run(confidence, correct, columns=None, **options):
        frame = pd.DataFrame({"confidence": confidence, "correct": correct, **(columns or {})})
        frame.to_parquet(tmp_path / "run.parquet")
        result = cc.analyse(tmp_path / "run.parquet", **options)
        return {row.topic: row for row in result["findings"].itertuples()}

    return run


def drawn(chance, n=6000):
    rng = np.random.default_rng(0)
    confidence = rng.random(n)
    return confidence, rng.random(n) < chance(confidence)


@pytest.mark.parametrize(
    ("chance", "n", "ranking", "shape", "calibration"),
    [
        (lambda c: c, 6000, "better than chance", "rises", "not shown"),
        (lambda c: c * c, 6000, "better than chance", "rises", "overconfident"),
        (np.sqrt, 6000, "better than chance", "rises", "underconfident"),
        (lambda c: 1 - c, 6000, "reversed", "falls", "miscalibrated"),
        (lambda c: 0.3 + abs(c - 0.5), 6000, "not shown", "non-monotone", "underconfident"),
        (lambda c: 0.8, 100_000, "not shown", "flat", "underconfident"),
        (lambda c: c, 10, "not shown", "inconclusive", "not shown"),
    ],
)
def test_verdicts_follow_the_truth(found, chance, n, ranking, shape, calibration):
    findings = found(*drawn(chance, n))
    verdicts = [findings[topic].verdict for topic in ("ranking", "shape", "calibration")]
    assert verdicts == [ranking, shape, calibration]


def test_one_distinct_confidence_cannot_rank(found):
    findings = found(1.0, [True] * 30 + [False] * 10)
    assert "All 40 answers have the same one, 1.0" in findings["ranking"].text
    assert findings["saturation"].verdict == "saturated"
    assert "single band, and 75% of them are right" in findings["shape"].text


def test_no_errors_leave_nothing_to_rank_or_remove(found):
    findings = found(np.linspace(0.5, 1, 10), True)
    assert (findings["ranking"].verdict, findings["gate"].verdict) == ("undefined", "not needed")


def test_three_calls_in_four_at_the_top_is_saturation(found):
    confidence, correct = drawn(lambda c: c, 400)
    text = found(np.where(np.arange(400) < 300, 1.0, confidence), correct)["saturation"].text
    assert text.startswith("75% of the answers have a confidence of exactly 1.0.")


def test_a_given_gate_is_priced_in_the_sentence(found):
    confidence = [0.9] * 6 + [0.1] * 2 + [0.9, 0.1] + [0.9] + [0.1] * 4
    has_truth = [True] * 10 + [False] * 5
    findings = found(confidence, [True] * 8 + [False] * 7, {"has_truth": has_truth}, threshold=0.5)
    text = findings["gate"].text
    assert "removes 80% of the spurious answers and 50% of the wrong answers" in text
    assert "loses 25% of the right answers" in text and "from 53% to 75%" in text
    assert "5 of 5" in findings["spurious"].text


@pytest.mark.parametrize(
    ("chance", "n", "verdict"),
    [
        (lambda c: c, 6000, "chosen"),
        (lambda c: c, 150, "needs_labels"),
        (lambda c: c / 2, 6000, "out_of_reach"),
    ],
)
def test_a_missing_gate_is_explained(found, chance, n, verdict):
    assert found(*drawn(chance, n), min_precision=0.85)["gate"].verdict == verdict


@pytest.mark.parametrize("sign", [1, -1])
def test_the_threshold_in_a_sentence_keeps_exactly_the_chosen_calls(tmp_path, sign):
    confidence, correct = drawn(lambda c: c)
    confidence = sign * (1 - (1 - confidence) * 1e-6)
    pd.DataFrame({"confidence": confidence, "correct": correct}).to_parquet(tmp_path / "r.parquet")
    result = cc.analyse(tmp_path / "r.parquet", min_precision=0.8, lower_is_surer=sign < 0)
    quoted = float(result["findings"].set_index("topic").text["gate"].split()[3])
    assert (sign * confidence >= sign * quoted).sum() == result["gate"].kept_true[0]


def test_the_slice_where_the_confidence_fails_is_named(found):
    site = np.tile(["a", "b", "c", "broken"], 1500)
    findings = found(
        *drawn(lambda c: np.where(site == "broken", 0.5, c)), {"site": site}, by="site"
    )
    assert findings["slices"].verdict == "fails"
    assert "outscores a wrong one: 51% in broken, against" in findings["slices"].text


def test_a_confidence_off_the_unit_scale_is_offered_recalibration(found):
    confidence, correct = drawn(lambda c: c)
    assert "recalibrate" in found(100 * confidence, correct)["calibration"].text


@pytest.mark.parametrize("confidence", [[1], [1, 2, 3], range(15), [1] + [2] * 30 + [3] * 30])
def test_without_mistakes_no_band_shows_one_items_error(tmp_path, confidence):
    run = pd.DataFrame({"confidence": confidence, "truth": 0.0}).assign(prediction=1.5)
    run.to_csv(tmp_path / "run.csv", index=False)
    shown, private = (
        cc.analyse(tmp_path / "run.csv", task="regression", mistakes=n)["error_by_band"].n
        for n in (20, 0)
    )
    assert 1 in shown.tolist() and 1 not in private.tolist()
    assert private.sum() == (len(run) if len(run) > 1 else 0)


def labelled(where, n=6000):
    """Confidences, and verdicts that are known only where this holds of a confidence and luck."""
    confidence, correct = drawn(lambda c: c, n)
    known = where(confidence, np.random.default_rng(1).random(n))
    return confidence, pd.Series(correct, dtype="boolean").where(known)


@pytest.mark.parametrize(
    ("where", "threshold", "verdict"),
    [
        (lambda c, luck: luck < 0.5, None, None),
        (lambda c, luck: luck < 0.5, 0.7, None),
        (lambda c, luck: c > 0.02, 0.7, None),
        (lambda c, luck: c > 0.6, None, "unfair"),
        (lambda c, luck: c > 0.6, 0.4, "unfair"),
        (lambda c, luck: c < 0.6, 0.7, "unfair"),
        (lambda c, luck: c < 0.97, 0.8, "unfair"),
        (lambda c, luck: abs(c - 0.7) < 0.1, 0.7, "unfair"),
        (lambda c, luck: c > 0.6, 0.7, "fair where kept"),
        (lambda c, luck: (c > 0.6) & (luck < 0.3), 0.7, "fair where kept"),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_labels_that_are_no_fair_sample_are_said_first(found, where, threshold, verdict, sign):
    confidence, correct = labelled(where)
    gate = {"threshold": threshold and sign * threshold, "lower_is_surer": sign < 0}
    findings = found(sign * confidence, correct, min_precision=0.8, **gate)
    advice, first, *_ = findings.values()
    assert advice.text.startswith("Label a random sample") == bool(verdict)
    assert (first.verdict if first.topic == "sample" else None) == verdict
    choice = findings["gate_choice" if threshold else "gate"]
    assert choice.verdict == ("unfair_sample" if verdict else "chosen") or threshold == 0.8


def test_an_unfair_sample_has_no_menu(found):
    assert found(*labelled(lambda c, luck: c > 0.9))["gate"].verdict == "unfair_sample"


def test_errors_measured_only_on_the_surest_rows_are_no_fair_sample(found):
    confidence = np.linspace(0, 1, 500)
    for known, unfair in ((confidence > 0.5, True), (np.arange(500) % 2 == 0, False)):
        values = {"truth": np.where(known, 1.0, np.nan), "prediction": confidence}
        assert ("sample" in found(confidence, True, values, task="regression")) == unfair


def test_low_confidences_on_unanswered_rows_are_no_sign_of_unfairness(found):
    confidence, correct = labelled(lambda c, luck: luck < 0.5)
    truth = np.where(correct.isna(), None, "a")
    answers = {"truth": truth, "prediction": np.where(confidence < 0.4, None, "a")}
    assert "sample" not in found(confidence, True, answers, task="classification")


@pytest.mark.parametrize("options", [{"min_precision": 0.9}, {}])
def test_a_gate_on_few_clusters_makes_no_claim_of_95_percent(found, options):
    confidence, correct = drawn(lambda c: np.where(c > 0.3, 0.99, 0.6), 4000)
    gate = found(confidence, correct, {"pack": np.arange(4000) // 250}, cluster="pack", **options)
    assert gate["gate"].verdict == "likely" and "95% confidence" not in gate["gate"].text
