"""What a run is advised to do, and that no advice or tick goes beyond the evidence."""

import pytest

import confcal as cc
from confcal.reporting.parts import TONES, marked
from tests.pinned.made import (
    BACKWARDS,
    GENRES,
    MIXED,
    SCORES,
    SHARP,
    analysed,
    assert_says,
    genre,
    items,
    pairs,
)


def split(n, of):
    return items(0.2, of - n, n) + items(0.9, n, of - n)


# The confidence tells the spurious apart, and says nothing of the wrong.
BLIND = items(0.2, 5, 5, 95) + items(0.9, 95, 95, 5)
# It tells the wrong apart, and is surest of the spurious.
SURE_OF_SPURIOUS = SHARP + items(0.99, 0, 0, 90)
THREE_PACKS = [row for name in "abc" for row in genre(name, SHARP)]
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
     "Use the gate at 0.5 only if you can spare most right answers."),
    (items(0.2, 600, 990) + items(0.9, 400, 10), {"min_precision": 0.9}, "gate",
     "Set the gate at 0.9 to get at least 90% precision, if you can spare most right answers."),
    (SHARP + items(0.2, 0, 0, 100), {}, "gate", "Set the gate at 0.9 to stop most errors."),
    # It gives 90 right of 95.
    (SHARP, {"threshold": 0.5, "min_precision": 0.96}, "do not gate",
     "Do not count on the gate at 0.5 for 96% precision."),
    # Its gate would lose a tenth of the right answers, and remove a tenth of the wrong.
    (items(0.2, 100, 100) + items(0.9, 900, 900), {"min_recall": 0.4}, "do not gate",
     "Do not gate on this confidence."),
    (SHARP, {"threshold": 0.1}, "do not gate",
     "Do not count on the gate at 0.1: it removes nothing."),
    (SHARP, {"threshold": 0.95}, "do not gate",
     "Loosen the gate at 0.95: it hides nearly every right answer."),
    (split(6, 10), {"threshold": 0.5}, "unproven",
     "Do not count on the gate at 0.5: it is not shown to help."),
    (split(6, 10), COSTS, "unproven",
     "Do not count on the gate at 0.9: it is not shown to help."),
    (BACKWARDS, {"threshold": 0.5}, "do not gate", "Drop the gate at 0.5: it lowers precision."),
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
    (items(0.2, 80) + items(0.9, 120), {}, "no gate needed",
     "Keep everything: a gate has nothing to remove."),
    (items(0.2, 80) + items(0.9, 120) + items(None, 0, 9), {}, "label more",
     "Label more before you build a gate."),
    (items(0.2, 0, 1) + items(0.9, 0, 2), {}, "label more", "Label more before you build a gate."),
    (items(0.2, 0, 80) + items(0.9, 0, 120), {"min_precision": 0.9}, "do not gate",
     "No gate can help while no answer counts as right."),
    (THREE_PACKS, {"cluster": "genre", "independent": False}, "label more",
     "Label more clusters before you choose a gate."),
    # No gate reaches the next round target, 98%, however much is labelled.
    (items(0.2, 2000, 300) + items(0.9, 9000, 200) + items(0.1, 0, 30), {}, "set a target",
     "Set a target or costs before you choose a gate."),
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


def advised(run, **options):
    return [x.headline for x in analysed(run, **options).findings if x.topic == "advice"]


@pytest.mark.parametrize(
    ("run", "threshold", "instead"),
    [
        (SHARP, 0.1, ["Consider a gate at 0.9 instead."]),
        (SHARP + items(0.99, 50), 0.95, ["Consider a gate at 0.9 instead."]),
        (BACKWARDS, 0.5, ["Do not gate on this confidence as it stands."]),
        (SHARP, 0.5, []),
    ],
)
def test_a_poor_given_gate_is_followed_by_what_to_do_instead(run, threshold, instead):
    assert advised(run, threshold=threshold)[1:] == instead


def test_a_gate_that_sees_few_of_the_answers_is_not_the_whole_advice():
    assert_says(
        analysed(SHARP + items(None, 900, 900)),
        "advice",
        "blind spot",
        "Decide what to do with the answers that have no confidence. They are 90% of all. "
        "A gate must pass every one of them, or none.",
    )


@pytest.mark.parametrize(("removed", "through"), [(46, 54), (0, 2)])
def test_a_blind_spot_takes_clearly_most_errors_of_a_kind(removed, through):
    run = items(0.2, 5, removed, 95) + items(0.9, 95, through, 5)
    assert len(advised(run, threshold=0.5)) == 1


def test_the_cheapest_gate_stands_beside_showing_nothing_where_that_is_the_nearer_rival():
    # Of 200 answers, it keeps 5 wrong and loses 10 right; showing nothing loses 100 right.
    [cost] = [x for x in analysed(SHARP, cost_bad=4, cost_lost=1).findings if x.topic == "cost"]
    assert "costs 0.15 per answer, against 2 ungated and 0.5 for showing nothing." in cost.detail


def test_bands_do_not_put_down_to_chance_what_the_ranking_shows():
    result = analysed([x for i in range(30) for x in items(i / 30, int(i > 14), int(i < 16))])
    said = result["findings"].set_index("topic")
    assert said["verdict"]["ranking"] == "better than chance"
    assert said["text"]["shape"].endswith("but each is too uncertain on its own.")


def test_a_sliver_beside_a_large_tie_joins_the_band_on_its_other_side():
    run = [row for i in range(205) for row in items(i / 1000, 1)] + items(1.0, 700, 95)
    table = analysed(run)["bands"]
    assert table["n"].tolist() == [100, 105, 795]
    assert "(80%)" in str(cc.charts.bands(table).to_dict())


def test_text_with_no_spaces_leads_with_its_characters_in_every_table():
    text = {"truth": ["今天天气很好"] * 4, "prediction": ["今天天气很坏"] * 4}
    assert next(iter(cc.analyse(text, task="transcription").glossary)) == "cer"


def test_a_score_for_one_class_is_not_sent_to_look_for_a_confidence():
    table = SCORES | {"prediction": ["cat", "cat", "dog", "dog"]}
    result = cc.analyse(table, task="classification", positive="cat", score="p")
    assert "--task binary" in result.findings[0].detail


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
