"""What each task says of its answers, and its notes. The runs in `made` show their arithmetic."""

import pytest

from tests.pinned import made
from tests.pinned.made import analysed, assert_says, pairs, turns

UNKNOWN = {"truth": [None, None], "prediction": [1, 2]}
CHINESE = pairs(("今天天气很好", "今天天气不好", 2))
NOTHING = "There is nothing to score. No {} has a known true answer to compare with."
# fmt: off
ANSWERS = [
    # Misses count against it: 100 / (100 + 40 + 10).
    (None, made.MIXED, {}, "measured",
     "67% of items get the right answer. That is 100 of 150 items with a true answer "
     "(95% interval: …)."),
    (None, made.items(0.5, spurious=3), {}, "undefined", NOTHING.format("item")),
    # 6 + 4 + 3 + 2 of the 25 wrong keys are near.
    ("key", made.KEYS, {"noun": "loop"}, "measured",
     "40% of loops get the right key. That is 20 of 50 loops with a true key (95% interval: …). "
     "Of the wrong keys, 60% are near misses: a fifth away, or the relative or parallel major or "
     "minor."),
    ("tempo", made.TEMPOS, {}, "measured",
     "40% of tracks get the right tempo. That is 20 of 50 tracks with a true tempo (95% interval: "
     "…). Another 30% get double, half, triple or a third of it; forgiving those makes 70%."),
    ("key", made.KEYS, {"accept": "fifth"}, "measured",
     "60% of tracks get the right key. That is 30 of 50 tracks with a true key (95% interval: …). "
     "That accepts a fifth above or below; strictly, 40% are right."),
    ("tempo", UNKNOWN, {"blank_truth": "unknown"}, "undefined", NOTHING.format("track")),
    ("classification", made.PETS, {}, "measured",
     "80% of items get the right label. That is 16 of 20 items with a true label (95% interval: "
     "…). The commonest mistake is 'cat' taken for 'dog' (3 items). Always giving the commonest "
     "class, 'cat', would get 60%."),
    # 9 of 12 cats, and 9 of 10 so labelled.
    ("classification", made.PETS, {"positive": "cat"}, "measured",
     "80% of items get the right label. That is 16 of 20 items with a true label (95% interval: "
     "…). Of the items that are 'cat', 75% (…) are found. Of those labelled 'cat', 90% (…) really "
     "are. Always giving the commonest class, 'cat', would get 60%."),
    # The cat wins 3 of the 4 pairs.
    ("classification", made.SCORES, {"positive": "cat", "score": "p"}, "measured",
     "One item of the class outscores one outside it 75% (…) of the time. A coin would manage 50%. "
     "The run has scores but no answers, so it has no accuracy."),
    # With spaces, 3 + 3 + 4 of the 35 characters are edited.
    ("transcription", made.SPEECH, {}, "measured",
     "There are 35.0 errors for every 100 words. Against 20 true words in 5 transcripts, the "
     "predictions change 4, drop 2 and add 1: a word error rate of 35% (…). Counted in characters, "
     "it is 29% (…)."),
    ("transcription", pairs(("a b c", "a b c", 2)), {}, "measured",
     "Every word is right. That covers 6 true words in 2 transcripts."),
    # exp(1 − 20/16) = 0.779, times the fourth root of 14/16 × 10/12 × 6/8 × 2/4, is 0.563.
    ("translation", made.SENTENCES, {}, "measured",
     "BLEU is 56.3 out of 100. BLEU measures wording shared with reference translations, so even a "
     "good translation falls well short of 100. This score covers 4 sentences, and its 95% "
     "interval is …. The references hold 88% of the words and 50% of the runs of four. The output "
     "is 20% too short, which costs 22% of the score."),
    ("translation", pairs(("a b", "a b", 2)), {}, "undefined",
     "There is no BLEU score to give. BLEU counts runs of up to four words, and no scored "
     "translation is that long."),
    ("regression", made.AMOUNTS, {"tolerance": 2}, "measured",
     "Predictions are off by 2 on average. That is measured on 30 items, and its 95% interval is "
     "…. The median error is 2. 67% (…) of items get a prediction within 2 of the truth."),
    *(("regression", pairs((10, 10 + 2 * sign, 15), (20, 20 + 4 * sign, 15)), {}, "measured",
       "Predictions are off by 3 on average. That is measured on 30 items, and its 95% interval "
       f"is …. The median error is 3. They run too {way}, by 3 on average.")
      for sign, way in ((1, "high"), (-1, "low"))),
    ("regression", pairs((1, 1, 2), (2, 2, 1)), {}, "measured",
     "Every prediction is exact. That is measured on 3 items."),
]
NOTES = [
    ("key", made.KEYS, {"accept": ["parallel", "relative"]}, "rule",
     "A key counts as right if it is the true key, or the relative key or the parallel key."),
    ("tempo", made.TEMPOS, {"accept": ["half", "double"]}, "rule",
     "A tempo counts as right if it is within 4% of the truth, or of double or half the true "
     "tempo."),
    ("tempo", made.TEMPOS, {}, "rule", "A tempo counts as right if it is within 4% of the truth."),
    ("regression", made.AMOUNTS, {"tolerance": 2}, "rule",
     "A prediction counts as right if it is off by at most 2."),
    ("translation", made.SENTENCES, {"min_bleu": 40}, "rule",
     "A translation counts as right if its sentence BLEU is at least 40."),
    ("transcription", made.SPEECH, {}, "rule",
     "A transcript counts as right if every word is right."),
    ("transcription", made.SPEECH, {"tolerance": 0.25}, "rule",
     "A transcript counts as right if its word error rate is at most 25%."),
    ("classification", pairs(("cat", "cat", 2), ("dog", "cat", 1)), {}, "note",
     "Mean precision skips 1 class. It is undefined for a class that is never predicted: 'dog'. "
     "Macro F1 counts such a class as 0."),
    ("classification", pairs(("cat", "cat", 2), ("cat", "dog", 1), ("ox", "ox", 1)), {}, "note",
     "Mean recall skips 1 class. It is undefined for a class that is never the true class: 'dog'. "
     "Macro F1 counts such a class as 0."),
    ("regression", pairs((1, 2, 3), (4, None, 2)), {}, "note",
     "The errors leave out 2 true values with no prediction. If those are the hard ones, the "
     "errors look smaller than they are."),
    ("regression", pairs((1, 2, 3), (0, 1, 2)), {}, "note",
     "MAPE is undefined. It divides by the truth, which is 0 for 2 predictions. The figure for "
     "non-zero truths leaves those out."),
    ("transcription", pairs(("A B", "a b", 2)), {}, "warning",
     "One side is written in capitals, and a difference of case counts as an error. Add "
     "--ignore-case if it should not."),
    ("translation", CHINESE, {}, "warning",
     "Some text has no spaces between its words, which makes BLEU too low. Chinese, Japanese, Thai "
     "or a similar script is in 2 references. Use --tokenize zh for Chinese and --tokenize char "
     "for the others."),
]
SPEAKERS = [
    (*made.MEETING,
     "Errors in who spoke when come to 35.0% of the speaking time. That is the diarization error "
     "rate over 100 seconds of speech in 1 recording: 10.0% was missed, 20.0% went to the wrong "
     "speaker, and speech marked but not spoken adds 5.0%."),
    ([("m", "ann", 0, 30)], [("m", "one", 0, 30)],
     "All scored speech has the right speaker. Nothing was missed, added or confused over 30 "
     "seconds of speech in 1 recording."),
]
# fmt: on


def named(cases):
    return [pytest.param(*case, id=f"{case[0]}: {case[-1][:40]}") for case in cases]


@pytest.mark.parametrize(("task", "run", "options", "verdict", "text"), named(ANSWERS))
def test_the_answers_are_described_truly(task, run, options, verdict, text):
    assert_says(analysed(run, task=task, **options), "answers", verdict, text)


@pytest.mark.parametrize(("reference", "predicted", "text"), SPEAKERS, ids=["errors", "perfect"])
def test_who_spoke_when_is_described_truly(reference, predicted, text):
    assert_says(turns(reference, predicted), "answers", "measured", text)


@pytest.mark.parametrize(("task", "run", "options", "verdict", "text"), named(NOTES))
def test_a_tasks_notes_are_true(task, run, options, verdict, text):
    assert_says(analysed(run, task=task, **options), "note", verdict, text)


def test_errors_are_set_against_repeating_the_last_value(tmp_path):
    (tmp_path / "history.csv").write_text("truth\n0\n8\n16\n")
    result = analysed(made.AMOUNTS, task="regression", history="history.csv")
    text = (
        "Predictions are off by 2 on average. That is measured on 30 items, and its 95% interval "
        "is …. The median error is 2. The errors are 25% of the size that simply repeating an "
        "earlier value gave on the history."
    )
    assert_says(result, "answers", "measured", text)
