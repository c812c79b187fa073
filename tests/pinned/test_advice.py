"""What a run is advised to do, and that no advice or tick goes beyond the evidence."""

import pytest

import confcal as cc
from confcal.reporting.parts import TONES, marked
from tests.pinned.made import (
    BACKWARDS,
    GENRES,
    MIXED,
    SHARP,
    analysed,
    assert_says,
    items,
    pairs,
)


def split(n, of):
    return items(0.2, of - n, n) + items(0.9, n, of - n)


# The confidence tells the spurious apart, and says nothing of the wrong.
BLIND = items(0.2, 5, 5, 95) + items(0.9, 95, 95, 5)
# It tells the wrong apart, and is surest of the spurious.
SURE_OF_SPURIOUS = SHARP + items(0.99, 0, 0, 90)
COSTS = {"cost_bad": 1, "cost_lost": 1}
# fmt: off
CASES = [
    (SHARP, {}, "gate", "Set the gate at 0.9 to stop most wrong answers."),
    (SHARP, {"threshold": 0.5}, "gate", "Use the gate at 0.5 to stop most wrong answers."),
    (SHARP, COSTS, "gate", "Set the gate at 0.9 to stop most wrong answers."),
    (SHARP, {"min_precision": 0.8}, "gate", "Set the gate at 0.9 to get at least 80% precision."),
    # Of 1,000 wrong answers it removes 510, which may be under half on new data.
    (items(0.2, 10, 510) + items(0.9, 990, 490), {"threshold": 0.5}, "gate",
     "Use the gate at 0.5 to raise precision."),
    (items(0.2, 60, 98) + items(0.9, 40, 2), {"threshold": 0.5}, "gate",
     "Use the gate at 0.5 to stop most wrong answers, if you can spare most right answers."),
    (SHARP, {"threshold": 0.1}, "do not gate",
     "Do not count on the gate at 0.1: it removes nothing."),
    (SHARP, {"threshold": 0.95}, "do not gate",
     "Loosen the gate at 0.95: it hides nearly every right answer."),
    (split(6, 10), {"threshold": 0.5}, "unproven",
     "Do not count on the gate at 0.5 yet: it is not shown to help."),
    (split(6, 10), COSTS, "unproven",
     "Do not count on the gate at 0.9 yet: it is not shown to help."),
    (BACKWARDS, {"threshold": 0.5}, "unproven",
     "Do not count on the gate at 0.5 yet: it is not shown to help."),
    (items(0.2, 90, 10) + items(0.9, 100), {"min_precision": 0.8}, "no gate needed",
     "Keep everything: the target is met."),
    (SHARP, {"cost_bad": 1, "cost_lost": 50}, "no gate needed",
     "Keep everything: at these costs no gate pays."),
    (SHARP, {"cost_bad": 50, "cost_lost": 1}, "do not gate", "At these costs, show nothing."),
    (items(0.2, 2, 18) + items(0.9, 17, 3), {"min_precision": 0.8}, "label more",
     "Label more before you count on 80% precision."),
    (split(600, 1000), {"min_precision": 0.9}, "do not gate",
     "Do not count on a gate for 90% precision."),
    (split(500, 1000), {}, "do not gate", "Do not gate on this confidence."),
    (items(0.7, 15, 5), {}, "do not gate", "Do not gate on this confidence."),
    (BACKWARDS, {}, "do not gate", "Do not gate on this confidence as it stands."),
    (split(6, 10), {}, "label more", "Label more before you choose a gate."),
    (items(0.2, 8) + items(0.9, 12), {}, "label more", "Label more before you build a gate."),
    (items(0.2, 0, 8) + items(0.9, 0, 12), {}, "do not gate",
     "Mend the detector first: no gate can help."),
    (pairs(("a", "a", 2), ("b", "a", 1)), {"task": "classification"}, "cannot say",
     "Build no gate on this run yet."),
]
# fmt: on


@pytest.mark.parametrize(("run", "options", "verdict", "headline"), CASES)
def test_the_first_finding_says_what_to_do(run, options, verdict, headline):
    assert analysed(run, **options).findings[0][:3] == ("advice", verdict, headline)
    assert verdict in TONES


def test_advice_gives_what_its_gate_did_and_whom_that_leaves_out():
    # A gate at 0.5 removes 22 of 40, 21 of 25 and 10 of 100, and leaves 90 right of 112.
    assert_says(
        analysed(MIXED + items(None, 4, 2), threshold=0.5),
        "advice",
        "gate",
        "Use the gate at 0.5 to stop most answers on items with no true answer. "
        "It removes 84% of the spurious answers "
        "and 55% of the wrong answers, and loses 10% of the right answers. Precision, the share of "
        "shown answers that are right, goes from 61% to 80% (…). That leaves out 6 answers with no "
        "confidence.",
    )


def test_advice_names_the_errors_that_its_gate_lets_through():
    assert_says(
        analysed(BLIND, threshold=0.5),
        "advice",
        "blind spot",
        "It will not catch most wrong answers. It lets 95% of them through. The confidence tells "
        "right answers from spurious ones well, but from wrong ones not clearly.",
    )


def test_a_given_gate_does_not_stand_in_for_a_target():
    _, second, *_ = analysed(SHARP, threshold=0.1, min_precision=0.8).findings
    assert second.headline == "For at least 80% precision, set the gate at 0.9."


def test_slices_that_differ_are_part_of_the_advice():
    [found] = [x for x in analysed(GENRES, by="genre").findings if x.verdict == "slices differ"]
    assert found.headline == "Do not expect the same in every genre." and "dub" in found.detail


@pytest.mark.parametrize(
    ("run", "ticked"),
    [
        (SHARP, {"ranking", "shape"}),
        (split(650, 1000), set()),
        # 90% of pairs, but of so few that it may be weak.
        (split(9, 10), set()),
        (SURE_OF_SPURIOUS, set()),
    ],
)
def test_a_tick_takes_a_ranking_that_is_shown_not_to_be_weak(run, ticked):
    result = analysed(run)
    assert result["findings"].set_index("topic")["verdict"]["ranking"] == "better than chance"
    assert {x.topic for x in marked(result) if TONES.get(x.verdict) == "good"} == ticked


def test_labels_that_are_no_fair_sample_earn_no_tick():
    result = analysed(SHARP + items(0.1, unjudged=200))
    assert "good" not in {TONES.get(each.verdict) for each in marked(result)}


def test_with_no_wrong_answers_the_spurious_get_the_curve_and_the_bands():
    result = analysed(items(0.2, 100, 0, 90) + items(0.9, 300, 0, 10))
    assert result["roc_spurious"][["fpr", "tpr"]].to_numpy().tolist()[1] == [0.1, 0.75]
    assert result["findings"].set_index("topic")["verdict"]["shape"] == "rises"


def test_a_wrong_answer_at_a_confidence_of_one_is_not_put_down_to_chance():
    result = analysed(items(1.0, 2, 1) + items(0.0, 1, 1))
    assert result["findings"].set_index("topic")["verdict"]["calibration"] == "miscalibrated"


@pytest.mark.parametrize(
    ("columns", "options", "remedy"),
    [
        ({}, {}, "--confidence"),
        ({"confidence": [0.1, 0.2, 0.3]}, {}, "--tolerance"),
        ({"sure": [None] * 3}, {"confidence": "sure", "tolerance": 1}, "is blank"),
        (
            {"truth": [1, 2, None], "confidence": [None, None, 0.3]},
            {"tolerance": 1},
            "Label some of those that have one",
        ),
    ],
)
def test_the_remedy_for_an_unchecked_confidence_is_one_that_would_help(columns, options, remedy):
    table = {"truth": [10, 20, 30], "prediction": [11, 19, 36]} | columns
    assert remedy in cc.analyse(table, task="regression", **options).findings[0].detail
