"""What a run's findings say of the gate, for each verdict; and that there is one gate."""

import pytest

import confcal as cc
from confcal.analysis.gate_findings import the_gate
from confcal.reporting.views import sections, view
from tests.pinned.made import MIXED, SHARP, analysed, assert_says, items
from tests.pinned.test_run_sentences import split

LOWER = {"lower_is_surer": True}
PERFECT, ONE_VALUE = items(0.2, 8) + items(0.9, 12), items(0.7, 15, 5)
PRECISION = "Precision, the share of shown answers that are right, goes from"
# Of MIXED, a gate at 0.5 removes 21 of 25, 22 of 40 and 10 of 100, and leaves 90 right of 112.
AT_HALF = (
    "It removes 84% of the spurious answers and 55% of the wrong answers, and loses 10% of the "
    f"right answers. {PRECISION} 61% to 80% (…)."
)
# Of SHARP, a gate at 0.9 leaves 90 right of 95.
AT_TOP = (
    "It removes 95% of the wrong answers and loses 10% of the right answers. "
    f"{PRECISION} 50% to 95% (…)."
)
PROMISE = "The target holds with 95% confidence on data like this run's."
RECALL = f"Recall, the share of all true answers found, is 60% (…). {PRECISION}"
NEAREST = (
    "Leaving aside gates that keep under 10% of the right answers, the nearest (at 0.9) reaches"
)
BETTER = "The command confcal gate looks for a better one, using other signals too."
SCREEN = {"truth": [1] * 100 + [0] * 1000, "score": [0.2] * 20 + [0.9] * 100 + [0.2] * 980}
# fmt: off
CASES = {
    "gate": [
        (MIXED, {"threshold": 0.5}, "given",
         f"The gate at 0.5 keeps 68% of the answers. {AT_HALF}"),
        (SHARP, {"threshold": 0.95}, "given",
         "The gate at 0.95 keeps nothing. It removes 100% of the wrong answers and loses 100% of "
         "the right answers."),
        (items(0.2, 80, 20) + items(0.9, 20, 130), {"threshold": 0.5, **LOWER}, "given",
         "The gate at 0.5 keeps 40% of the answers. Keeping confidences at or under that removes "
         f"87% of the wrong answers and loses 20% of the right answers. {PRECISION} 40% to 80% "
         "(…)."),
        (SHARP, {"min_precision": 0.8}, "chosen",
         f"A gate at 0.9 gives at least 80% precision. {AT_TOP} {PROMISE}"),
        (items(0.2, 90, 10) + items(0.9, 100), {"min_precision": 0.8}, "chosen",
         "80% precision needs no gate. With every answer kept it is 95% (…)."),
        (items(0.2, 2, 18) + items(0.9, 17, 3), {"min_precision": 0.8}, "needs_labels",
         "No gate is shown to give 80% precision yet. A gate at 0.9 reaches 85.0% precision on "
         "this run, and keeps 89% of the right answers, but the run is too small to be sure. If "
         "that holds up, about … more labelled answers would give even odds of showing it. "
         f"{BETTER}"),
        (split(900, 1000), {"min_precision": 0.9}, "out_of_reach",
         f"No gate can be promised 90% precision. {NEAREST} 90.0% precision on this run, and keeps "
         f"90% of the right answers. That leaves no margin for new data. {BETTER}"),
        # 100 of the 150 items with a true answer get it, and 90 of those at 0.5 or more.
        (MIXED, {"min_recall": 0.5}, "chosen",
         f"A gate at 0.5 gives at least 50% recall. {AT_HALF.replace(PRECISION, RECALL)} "
         f"{PROMISE}"),
        (MIXED, {"min_recall": 0.7}, "out_of_reach",
         "70% recall looks out of reach. Keeping everything reaches 66.7% recall on this run."),
        (SHARP, {"min_precision": 0.7, "min_recall": 0.48}, "out_of_reach",
         f"No gate looks able to give 70% precision and 48% recall together. {NEAREST} 94.7% "
         f"precision and 45.0% recall on this run. {BETTER}"),
        # At 0.5, 150 of 185 are right, which is 80% with little to spare.
        (items(0.2, 10, 90) + items(0.5, 50, 33) + items(0.9, 100, 2), {"min_precision": 0.8},
         "chosen",
         "A gate at 0.9 gives at least 80% precision. It removes 98% of the wrong answers and "
         f"loses 38% of the right answers. {PRECISION} 56% to 98% (…). {PROMISE} With no promise, "
         "0.5 just meets it on this run, and keeps 94% of the right answers."),
        (SCREEN, {"task": "binary", "max_fpr": 0.05}, "chosen",
         "A cut-off at 0.9 gives a false positive rate of at most 5%. It flags 80% (…) of the "
         "positives and 2.0% (…) of the negatives. Precision, the share of flagged items that are "
         f"positive, goes from 9.1% to 80% (…). {PROMISE}"),
        (split(600, 1000), {"min_precision": 0.9}, "out_of_reach",
         f"90% precision looks out of reach. {NEAREST} 60.0% precision on this run, and keeps 60% "
         f"of the right answers. {BETTER}"),
        # 90 or more of 95 has a chance of 0.3% at a precision of 85%, and of 8% at 90%.
        (SHARP, {}, "menu", f"A gate at 0.9 would give at least 85% precision. {AT_TOP}"),
        (ONE_VALUE, {}, "none",
         "No gate is shown to raise precision by much. With no gate, 75% of the answers are right. "
         "Give --min-precision to see how far off a target is."),
        (PERFECT, {}, "not needed",
         "A gate has nothing to remove in this run. Every judged answer is right, so it could only "
         "lose some."),
    ],
    "gate_choice": [
        (SHARP, {"threshold": 0.1, "min_precision": 0.8}, "chosen",
         f"A gate at 0.9 gives at least 80% precision. {AT_TOP} {PROMISE}"),
        (split(600, 1000), {"threshold": 0.1, "min_precision": 0.9}, "out_of_reach",
         f"90% precision looks out of reach. {NEAREST} 60.0% precision on this run, and keeps 60% "
         f"of the right answers. {BETTER}"),
    ],
    "cost": [
        # (2 × 22 + 3 × 10) / 165, against 2 × 65 / 165. At 0.9 it is (2 × 6 + 3 × 40) / 165.
        (MIXED, {"cost_bad": 2, "cost_lost": 3}, "cheapest",
         "At these costs a gate at 0.5 is cheapest. On this run it costs 0.4485 per answer, "
         f"against 0.7879 ungated. {AT_HALF}"),
        (SHARP, {"cost_bad": 1, "cost_lost": 50}, "cheapest",
         "At these costs no gate pays. Keeping everything costs 0.5 per answer."),
        (SHARP, {"cost_bad": 50, "cost_lost": 1}, "show_nothing",
         "At these costs showing nothing is cheapest. On this run it costs 0.5 per answer, against "
         "25 ungated."),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("topic", "run", "options", "verdict", "text"),
    [pytest.param(topic, *x, id=f"{topic}: {x[2]}") for topic in CASES for x in CASES[topic]],
)
def test_each_verdicts_sentence_is_true_of_its_run(topic, run, options, verdict, text):
    assert_says(analysed(run, **options), topic, verdict, text)


def test_the_pages_gate_is_the_given_then_the_chosen_then_the_cheapest_then_a_suggested_one():
    options = {"cost_bad": 2, "cost_lost": 3, "min_precision": 0.75, "threshold": 0.3}
    for status, threshold in (("given", 0.3), ("chosen", 0.9), ("cheapest", 0.5)):
        gate = the_gate(analysed(MIXED, **options))
        assert (gate.status, gate.threshold) == (status, threshold)
        options.popitem()
    assert the_gate(analysed(MIXED)).status == "suggested"
    assert the_gate(analysed(ONE_VALUE)) is None


def test_the_gate_suggested_for_the_loops_stops_the_spurious_keys_and_keeps_the_right_ones():
    gate = the_gate(cc.analyse(cc.examples.settings("key")))
    assert gate.suppression > 0.85 and gate.correct_lost < 0.1


@pytest.mark.parametrize("sign", [1, -1])
def test_every_printed_threshold_gives_the_counts_beside_it(sign):
    run = cc.example("key").eval(f"key_strength = {sign} * key_strength ** 0.01")
    settings = cc.examples.settings("key") | {"run": run, "lower_is_surer": sign < 0}
    loaded = cc.load(settings)
    result, checked = cc.analyse(loaded), 0
    right = loaded.calls.query("outcome == 'correct'").confidence
    for section in (x for x in sections(result) if "lost_correct" in x.columns):
        shown, _ = view(result, section, result.table(section.table))
        for row in (dict(zip(shown.headings, each, strict=True)) for each in shown.rows):
            gate = float(row["Gate"].replace("−", "-"))
            assert int(row["Right lost"]) == (sign * right < sign * gate).sum()
            checked += 1
    assert checked > 50
