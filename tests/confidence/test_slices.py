import numpy as np
import pandas as pd
import pytest
from scipy import stats

import confcal as cc
from confcal import examples
from confcal.confidence import differences
from confcal.confidence.tally.tables import sliced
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
    expected = ["not shown", "ranks worse", "gate weaker", "both", *["not shown"] * 4, "too few"]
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
    assert table.verdict[0] == "too few"
    assert table.p_ranking[:2].isna().all()
    assert table.p_gate[[0, 2]].isna().all()


def test_a_slice_that_is_one_cluster_is_too_few_to_judge(calls):
    table = cc.slices(calls, by="part", cluster="part", threshold=0.5)
    assert set(table.verdict) == {"too few"}


def finding(run, **options):
    result = cc.analyse(run, **options)
    [found] = [each for each in result.findings if each.topic == "slices"]
    return found, result["slices"].set_index(result.about["by"][0])


def test_the_demos_genres_differ_though_no_one_genre_is_shown_to_be_the_cause():
    found, table = finding(examples.settings("key"), threshold=0.75)
    assert (found.verdict, found.headline) == ("fails", "Results differ by genre.")
    assert "47% in techno and 49% in hip-hop, against 83% in pop" in found.detail
    assert set(table.verdict) == {"not shown"}


def test_slices_are_tested_at_the_gate_that_the_page_suggests(calls):
    right = (calls.outcome == "correct") & ((calls.part != 3) | (calls.index % 40 == 3))
    run = calls[["confidence", "part"]].assign(correct=right)
    found, table = finding(run, by="part")
    kept = run[run.confidence >= table.threshold["3"]]
    assert len(kept) < len(run)
    assert f"{kept.correct[kept.part == 3].mean():.0%} in part 3, against" in found.detail
    assert table.verdict[table.verdict != "not shown"].to_dict() == {"3": "both"}


def test_a_slice_that_is_surest_of_its_spurious_answers_is_named(calls):
    spurious = calls.index % 5 == 0
    calls.loc[spurious, "outcome"] = "spurious"
    calls.loc[spurious, "confidence"] = calls.confidence * 0.3 + 0.7 * (calls.part == 3)
    table = cc.slices(calls, by="part", cluster="pack")
    assert table.index[table.p_spurious_auroc <= 0.05].tolist() == [3]
    assert not (table.p_ranking <= 0.05).any()


@pytest.mark.parametrize("cluster", [None, "pack"])
def test_items_with_no_answer_count_against_a_slices_accuracy(calls, cluster):
    lost = (calls.part == 3) & (calls.index % 5 < 3)
    calls.loc[lost, ["outcome", "confidence"]] = ["missed", np.nan]
    table = cc.slices(calls, by="part", cluster=cluster)
    assert (
        table.accuracy.tolist() == calls.outcome.eq("correct").groupby(calls.part).mean().tolist()
    )
    assert table.verdict[table.verdict != "not shown"].to_dict() == {3: "less accurate"}


def test_a_slice_that_the_gate_all_but_hides_is_the_headline(calls):
    calls.loc[calls.part == 3, "confidence"] *= 0.51
    run = calls[["confidence", "part"]].assign(correct=calls.outcome == "correct")
    found, table = finding(run, by="part", threshold=0.5)
    assert found.headline == "The gate all but hides 1 of 8 slices by part."
    assert table.verdict["3"] == "hidden"


def test_one_excellent_slice_does_not_make_the_others_weak(calls):
    calls = pd.concat([calls] * 5).query("part < 3")
    calls.loc[calls.part == 0, "outcome"] = "correct"
    calls.loc[calls.part == 2, "outcome"] = calls.outcome[calls.part == 1].to_numpy()
    assert not (cc.slices(calls, by="part").p_accuracy <= 0.05).any()


def test_a_binary_scores_slices_speak_of_the_positive_class(calls):
    run = calls[["part"]].assign(truth=calls.outcome == "correct", score=calls.confidence)
    run.loc[(run.part == 3) & ~run.truth, "score"] **= 0.3
    found, table = finding(run, task="binary", by="part", threshold=0.5)
    assert found.detail.startswith("Precision: ") and "false positive rate" in found.detail
    negatives = run[(run.part == 3) & ~run.truth]
    assert table.spurious_shown["3"] == (negatives.score >= 0.5).mean()


def test_on_large_independent_slices_the_test_is_the_g_test_at_half_the_risk():
    hits, n = np.array([50_300, 49_700, 50_250, 49_750, 50_200, 49_800]), np.full(6, 100_000.0)
    peer = stats.chi2_contingency([hits, n - hits], lambda_="log-likelihood").pvalue
    assert differences.compared(differences.Rates(hits / n, n), 1.0)[0] == pytest.approx(
        2 * peer, rel=0.05
    )


@pytest.mark.parametrize("packs", [3, 30])
def test_the_overlap_of_slices_is_that_of_their_centred_cosines(packs):
    rng = np.random.default_rng(0)
    part = rng.integers(6, size=600)
    pack = np.where(part < 3, 0, rng.integers(1, packs, size=600))
    calls = made(rng.random(600), ["correct"] * 600).assign(part=part, pack=pack)
    cells = pd.crosstab(part, pack).to_numpy(dtype=float)
    cells = (np.eye(6) - 1 / 6) @ (cells / np.linalg.norm(cells, axis=1, keepdims=True))
    found = differences.overlap(sliced(calls, "part", "pack").tallies)
    assert found == pytest.approx(((cells @ cells.T) ** 2).sum() / 5)
