"""What a run's findings say of the confidence, for each verdict."""

import pytest

from tests.pinned.made import (
    BACKWARDS,
    GENRES,
    MIXED,
    SHARP,
    analysed,
    assert_says,
    genre,
    items,
    pairs,
)


def split(n, of=100):
    """As many right as wrong, with n of each on their own side: right outscores wrong n / of."""
    return items(0.2, of - n, n) + items(0.9, n, of - n)


def outscores(share, beats="outscores"):
    return f"A right answer {beats} a wrong one {share} of the time (…); a coin would manage 50%."


LOWER = {"lower_is_surer": True}
PERFECT, ONE_VALUE = items(0.2, 8) + items(0.9, 12), items(0.7, 15, 5)
# fmt: off
CASES = {
    "ranking": [
        *((split(n), {}, "better than chance",
           f"The confidence ranks {how}. {outscores(f'{n}%')}")
          for n, how in ((69, "weakly"), (71, "moderately well"), (84, "moderately well"),
                         (86, "well"))),
        # 10 × 11 + 30 × 28.5 + 60 × 37.5 of 4,000 pairs; and 2,250 more of 2,500 more.
        (MIXED, {}, "better than chance",
         "The confidence ranks right answers above wrong ones moderately well. "
         f"{outscores('80%')} With the spurious ones counted as wrong, it does so 84% of the time "
         "(…)."),
        (items(0.2, 10, 0, 90) + items(0.9, 90, 0, 10), {}, "better than chance",
         "The confidence ranks well. A right answer outscores a spurious one 90% of the "
         "time (…); a coin would manage 50%."),
        (BACKWARDS, LOWER, "better than chance",
         f"The confidence ranks well. {outscores('90%', 'is rated surer than')}"),
        (BACKWARDS, {}, "reversed",
         f"The confidence ranks backwards. {outscores('10%')} If the scale runs the other way, add "
         "--lower-is-surer."),
        (split(90), LOWER, "reversed",
         f"The confidence ranks backwards. {outscores('10%', 'is rated surer than')} If the scale "
         "runs the other way, leave out --lower-is-surer."),
        *((split(n, 10), {}, "not shown",
           f"The confidence is not shown to rank. {outscores(f'{n}0%')}") for n in (4, 6)),
        (ONE_VALUE, {}, "not shown",
         "The confidence cannot rank. All 20 answers have the same one, 0.7."),
        *((run, {}, "undefined",
           f"There is nothing to rank. Every judged answer with a confidence (20 in all) is {side},"
           " and ranking takes both right and wrong ones.")
          for run, side in ((PERFECT, "right"), (items(0.2, 0, 20), "wrong"))),
        (pairs(("a", "a", 2), ("b", "a", 1)), {"task": "classification"}, "undefined",
         "This run has no confidences. Name their column with --confidence to see if they rank, "
         "and to price a gate."),
    ],
    "spurious": [
        (MIXED, {}, "present",
         "25% of items with no true answer were given one. That is 25 of 100, and makes 15% of all "
         "the judged answers spurious."),
        (SHARP + items(None, silent=7), {}, "none",
         "No answer is spurious. The detector stayed silent on all items with no true answer (7)."),
        (pairs(("C major", "C major", 3)), {"task": "key"}, "untested",
         "Spurious keys went untested. The run has no tracks with no key, so it cannot show how "
         "often those are given one."),
        ({"truth": ["a b c"] * 2, "prediction": ["a b c d"] * 2,
          "confidence": ["[0.9, 0.8, 0.7, 0.1]"] * 2}, {"task": "transcription"}, "present",
         "25% of the words are spurious. That is 2 inserted words among 8 judged."),
    ],
    "spurious_ranking": [
        # 10 × 10.5 + 30 × 22.5 + 60 × 24.5 of 2,500 pairs.
        (MIXED, {}, "better than chance",
         "The confidence ranks right answers above spurious ones well. A right answer outscores a "
         "spurious one 90% of the time (…); a coin would manage 50%."),
        # The scale is not at fault, since all the errors together do rank below.
        (SHARP + items(0.99, 0, 0, 20), {}, "reversed",
         "The confidence ranks spurious answers above right ones. A right answer outscores a "
         "spurious one 0% of the time (…); a coin would manage 50%."),
    ],
    "shape": [
        # 10 of 53 and 60 of 66.
        (MIXED, {}, "rises",
         "The share of right answers rises as the detector gets surer. It goes from 19% in the "
         "least sure band to 91% in the surest band. Any step the other way could be chance. This "
         "counts the spurious answers too."),
        *((BACKWARDS, options, way,
           f"Accuracy {way} as the detector gets surer. It goes from {start} in the least sure "
           f"band to {end} in the surest band. Any step the other way could be chance.")
          for options, way, start, end in (({}, "falls", "90%", "10%"),
                                           (LOWER, "rises", "10%", "90%"))),
        (items(0.2, 10, 40) + items(0.5, 45, 5) + items(0.9, 15, 35), {}, "non-monotone",
         "Accuracy both rises and falls as the detector gets surer. It rises from 20% in the least "
         "sure band to 90% in the band from 0.5, and falls from 90% in the band from 0.5 to 30% in "
         "the surest band."),
        (items(0.2, 1800, 200) + items(0.9, 1820, 180), {}, "flat",
         "Accuracy is flat, however sure the detector is. Across 2 bands it runs between 90% and "
         "91%, and no two differ by more than 5 points."),
        (split(6, 10), {}, "inconclusive",
         "The bands do not show whether accuracy rises with confidence. Across 2 bands it runs "
         "between 40% and 60%, which chance could explain."),
        (ONE_VALUE, {}, "inconclusive",
         "There is no trend in accuracy to judge. The answers form a single band, and 75% of "
         "them are right."),
    ],
    "saturation": [
        (MIXED, {}, "saturated",
         "40% of the answers have a confidence of exactly 0.9. No gate can tell those 66 apart, "
         "and 91% of them are right: that is the strictest a gate can be."),
        (items(0.2, 6, 24) + items(0.9, 15, 5), {}, "tied",
         "60% of the answers have a confidence of exactly 0.2. No gate can tell those 30 apart, "
         "and 20% of them are right."),
    ],
    "calibration": [
        *((items(0.2, low, 100 - low) + items(0.8, high, 100 - high), {}, verdict,
           f"As a probability, the confidence is {how}. It averages 50.0%, and {right} (…) of the "
           f"answers are right. Band by band it is off by {off} points; chance alone would give …."
           + " The true gap could be anything up to …." * (verdict == "not shown"))
          for low, high, right, off, verdict, how in (
              (10, 50, "30%", "20.0", "overconfident", "too high"),
              (50, 90, "70%", "20.0", "underconfident", "too low"),
              (45, 55, "50%", "25.0", "miscalibrated", "off in places"),
              (21, 81, "51%", "1.0", "not shown", "not shown to be off"))),
        *((run, options, "undefined",
           f"The confidence is not a probability. {why}, so calibration does not apply. The "
           "command confcal recalibrate maps it to one.")
          for run, options, why in (
              (BACKWARDS, LOWER, "Lower is surer"),
              (items(2, 3, 7) + items(9, 7, 3), {}, "It does not stay within 0 to 1"))),
    ],
    "slices": [
        (GENRES, {"by": "genre"}, "fails",
         "Results differ by genre. Shown answers that are right: 40% in dub, against 90% in folk. "
         "How often a right answer outscores a wrong one: 40% in dub, against 90% in folk."),
        # Both rank at 80%, but the gate leaves 160 right of 164 in folk and 16 of 56 in dub.
        (genre("folk", items(0.2, 40, 16) + items(0.9, 160, 4))
         + genre("dub", items(0.2, 4, 160) + items(0.9, 16, 40)),
         {"by": "genre", "threshold": 0.5}, "fails",
         "Results differ by genre. Shown answers that are right: 29% in dub, against 98% in folk. "
         "Answer accuracy: 9% in dub, against 91% in folk."),
        (genre("folk", SHARP) + genre("dub", SHARP) + genre("ska", items(0.9, 2)), {"by": "genre"},
         "not shown",
         "The 3 slices by genre are not shown to differ. They were tested in accuracy, ranking and "
         "the gate. A real difference may need more data to show."),
        (genre("folk", split(2, 3)) + genre("dub", split(2, 3)), {"by": "genre"}, "too few",
         "There is too little to compare 2 slices by genre. It takes two slices with five right "
         "and five wrong answers."),
    ],
    "note": [
        (MIXED, {}, "missed",
         "The detector missed 10 items. A miss counts in the task's metrics, but has no place in "
         "the ranking or the gate."),
        (MIXED, {}, "unjudged",
         "3 items could not be judged. The confidence tables leave those out."),
        (SHARP + items(None, 4, 2), {}, "no confidence",
         "The confidence is missing for 6 answers. Those count in the task's metrics, but not in "
         "the ranking or the gate."),
        (MIXED, {"no_truth_share": 0.3}, "reweighted",
         "Gates are priced for a mix of 30% items with no true answer. Precision and coverage are "
         "reweighted to that mix; counts and all other figures are as seen in this run."),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("topic", "run", "options", "verdict", "text"),
    [pytest.param(topic, *x, id=f"{topic}: {x[2]}") for topic in CASES for x in CASES[topic]],
)
def test_each_verdicts_sentence_is_true_of_its_run(topic, run, options, verdict, text):
    assert_says(analysed(run, **options), topic, verdict, text)
