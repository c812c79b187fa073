"""What a comparison's findings say, for each verdict. Row n of each run is the same item."""

import re

import pytest

import confcal as cc
from tests.pinned.made import LEAK, assert_says, compared, genre, items, pairs, written


def releases(*changes):
    """Both runs, from how many items went from one (confidence, outcome) to another."""
    old = [row for n, (at, was), _ in changes for row in items(at, **{was: n})]
    new = [row for n, _, (at, now) in changes for row in items(at, **{now: n})]
    return old, new


def moves(old, new, points):
    return f"goes from {old:.1f}% to {new:.1f}% ({points} points; 95% interval …)"


def shares(precision, kept):
    return (
        f"The share of shown answers that are right {precision}. "
        f"The share of right answers that pass {kept}."
    )


SHOWN_RIGHT, SHOWN_WRONG = (0.9, "right"), (0.9, "wrong")
HELD_RIGHT, HELD_WRONG = (0.2, "right"), (0.2, "wrong")
# The gate shows 80 right and 20 wrong answers, and holds back 20 right and 80 wrong.
BEFORE = {SHOWN_RIGHT: 80, SHOWN_WRONG: 20, HELD_RIGHT: 20, HELD_WRONG: 80}


def after(*changes):
    left = {kind: n - sum(m for m, was, _ in changes if was == kind) for kind, n in BEFORE.items()}
    return releases(*changes, *((n, kind, kind) for kind, n in left.items()))


SAME = after()
STRICT = after((40, SHOWN_RIGHT, HELD_RIGHT), (10, SHOWN_WRONG, HELD_WRONG))
FIXED = after((30, HELD_WRONG, HELD_RIGHT), (4, SHOWN_RIGHT, SHOWN_WRONG))
NOISE = after((2, SHOWN_RIGHT, HELD_WRONG), (3, HELD_WRONG, SHOWN_RIGHT))
SHUT = SAME[0], [(row[0] / 2, *row[1:]) for row in SAME[0]]
# Only dub changes: 30 of its 50 right answers go wrong.
BY_GENRE = tuple(
    genre("folk", SAME[0]) + genre("dub", run)
    for run in releases((30, SHOWN_RIGHT, SHOWN_WRONG), (20, SHOWN_RIGHT, SHOWN_RIGHT))
)
LINE = "a b c d"
WORDS = pairs((LINE, LINE, 40)), pairs((LINE, "a x c d", 30), (LINE, LINE, 10))
GATE, SHIPPED = {"threshold": 0.5}, "The shipped gate at 0.5"
UNMOVED = shares("stays at 80.0%", "stays at 80.0%")
RANKS = "How often a right answer outscores a wrong one"
# fmt: off
NEW = "the new release"
CASES = {
    "advice": [
        (FIXED[::-1], {}, "do not ship", f"Do not ship {NEW}. Accuracy is worse."),
        (STRICT, GATE, "do not ship",
         f"Do not ship {NEW} with this gate. {SHIPPED} now loses more of the right answers. "
         "The confidence's ranking is worse."),
        (SHUT, GATE, "do not ship",
         f"Do not ship {NEW} with this gate. {SHIPPED} now lets nothing through. A gate at 0.45 "
         "would keep about as many answers as before; compare again there."),
        # Nobody has a gate at the median, so a scale that has moved harms nothing.
        (SHUT, {}, "not shown",
         f"These items show no gain from shipping {NEW}. Accuracy is unchanged. Check first "
         "that you do not rely on these, which look worse: ECE, Brier score."),
        (LEAK, {}, "not shown",
         f"Weigh what got worse before you ship {NEW}. The confidence's ranking is worse."),
        (after((15, SHOWN_WRONG, SHOWN_RIGHT)), {}, "ship",
         f"Ship {NEW}. Accuracy is better. The confidence's ranking is better. Nothing is shown "
         "to be worse, though small losses cannot be ruled out."),
        (NOISE, {}, "not shown",
         f"It is not shown whether to ship {NEW}. Accuracy may have changed by anything from −… "
         "to +… points. Four times the labelled items would about halve the range. If a loss of "
         "that size would do no harm, say so in a max_drop check."),
    ],
    "gate": [
        (LEAK, GATE, "worse", f"{SHIPPED} now shows a larger share of bad answers. "
         + shares(moves(80, 50, "−30.0"), "stays at 80.0%")),
        (LEAK[::-1], GATE, "better", f"{SHIPPED} now shows a smaller share of bad answers. "
         + shares(moves(50, 80, "+30.0"), "stays at 80.0%")),
        (STRICT, GATE, "worse", f"{SHIPPED} now loses more of the right answers. "
         + shares(moves(80, 80, "0.0"), moves(80, 40, "−40.0"))),
        (STRICT[::-1], GATE, "better", f"{SHIPPED} now keeps more of the right answers. "
         + shares(moves(80, 80, "0.0"), moves(40, 80, "+40.0"))),
        # A gain on one side does not excuse a loss on the other.
        (after((20, SHOWN_RIGHT, HELD_RIGHT), (20, SHOWN_WRONG, HELD_WRONG)), GATE, "worse",
         f"{SHIPPED} now loses more of the right answers. "
         + shares(moves(80, 100, "+20.0"), moves(80, 60, "−20.0"))),
        (SHUT, GATE, "worse", f"{SHIPPED} now lets nothing through. "
         + shares("goes from 80.0% to n/a", moves(80, 0, "−80.0"))
         + " To keep about as many answers as before, move it to 0.45, where 80% are right."),
        # 81 of 101, both ways.
        (NOISE, GATE, "unclear", f"{SHIPPED} shows no clear change. "
         + shares(moves(80, 80.2, "+0.2"), moves(80, 80.2, "+0.2"))),
        (SAME, GATE, "same", f"{SHIPPED} does just what it did. {UNMOVED}"),
        (SAME, {"min_precision": 0.6}, "same",
         f"The old release's gate at 0.9 does just what it did. {UNMOVED}"),
        (SAME, {}, "same",
         f"A trial gate at 0.9 does just what it did. {UNMOVED} It sits near the old release's "
         "median; give --threshold to try your own."),
    ],
    "answers": [
        (FIXED, {}, "better", f"Accuracy is better. It {moves(50, 63, '+13.0')}."),
        (FIXED[::-1], {}, "worse", f"Accuracy is worse. It {moves(63, 50, '−13.0')}."),
        (NOISE, {}, "unclear", f"Accuracy shows no clear change. It {moves(50, 50.5, '+0.5')}."),
        (SAME, {}, "same", "Accuracy is unchanged. It stays at 50.0%."),
        # A rise in an error rate is a change for the worse: 30 of 160 words.
        (WORDS, {"task": "transcription"}, "worse",
         f"Word error rate is worse. It {moves(0, 18.8, '+18.8')}."),
    ],
    "ranking": [
        # With two values, it is the mean of the right shown and the wrong held: 80% and 20%.
        (LEAK, {}, "worse",
         f"The confidence's ranking is worse. {RANKS} {moves(80, 50, '−30.0')}."),
        (LEAK[::-1], {}, "better",
         f"The confidence's ranking is better. {RANKS} {moves(50, 80, '+30.0')}."),
        # The mean of 81 / 101 and 79 / 99.
        (NOISE, {}, "unclear",
         f"The confidence's ranking shows no clear change. {RANKS} goes from 80.000% to 79.998% "
         "(−0.002 points; 95% interval …)."),
        (SAME, {}, "same", f"The confidence's ranking is unchanged. {RANKS} stays at 80.0%."),
        # Every held answer is now right: the mean of 80 / 180 and 0.
        (after((80, HELD_WRONG, HELD_RIGHT)), {}, "worse",
         f"The confidence's ranking is worse. {RANKS} {moves(80, 22.2, '−57.8')}. Gates still "
         "leave less risk overall, as when easily spotted errors are fixed."),
    ],
    "items": [
        (FIXED, {}, "changed", "30 items fixed, 4 broken. The other 166 fare as they did."),
        (LEAK, {}, "same", "No item is fixed or broken."),
        (WORDS, {"task": "transcription"}, "changed",
         "0 items improved, 30 worsened. The other 10 fare as they did."),
    ],
    "slices": [
        (BY_GENRE, {"by": "genre"}, "worse",
         "Accuracy is worse in 1 of 2 slices by genre. The clearest: dub."),
        (BY_GENRE[::-1], {"by": "genre"}, "no sign",
         "Accuracy is not shown to be worse in any of 2 slices by genre."),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("topic", "runs", "options", "verdict", "text"),
    [pytest.param(topic, *x, id=f"{topic}: {x[2]}") for topic in CASES for x in CASES[topic]],
)
def test_each_verdicts_sentence_is_true_of_its_releases(topic, runs, options, verdict, text):
    assert_says(compared(*runs, **options), topic, verdict, text)


def test_a_comparison_with_a_summary_says_that_it_is_unpaired(tmp_path):
    (tmp_path / "old.json").write_text(cc.analyse(written(FIXED[0], "old")).to_json())
    result = cc.analyse_change("old.json", written(FIXED[1], "new"), threshold=0.5)
    why = (
        "The comparison is unpaired. That is because only the old run's summary is left. Its "
        "intervals are wider than paired ones would be."
    )
    assert_says(result, "pairing", "unpaired", why)
    assert_says(result, "answers", "better", f"Accuracy is better. It {moves(50, 63, '+13.0')}.")
    unpriced = (
        f"{SHIPPED} cannot be compared. One release has no confidences, or only a summary that "
        "did not price this gate."
    )
    assert_says(result, "gate", "undefined", unpriced)


@pytest.mark.parametrize(
    ("runs", "check", "verdict", "headline"),
    [
        (FIXED, {"min": 0.9}, "do not ship", f"Do not ship {NEW}: it fails its check."),
        (NOISE, {"min": 0.5}, "not shown", f"Do not ship {NEW} yet: its check cannot be decided."),
        (NOISE, {"max_drop": 0.1}, "ship", f"Ship {NEW}: it passes every check."),
        (
            FIXED[::-1],
            {"min": 0.1},
            "not shown",
            f"The checks pass, but weigh what they leave out before you ship {NEW}.",
        ),
    ],
)
def test_a_pages_advice_follows_the_releases_checks(runs, check, verdict, headline):
    result = compared(*runs)
    result["checks"] = cc.check(result, {"checks": {"accuracy": check}})
    advice = [each for each in cc.Page(result).result.findings if each.topic == "advice"]
    assert [each[1:3] for each in advice] == [(verdict, headline)]


def test_the_labels_that_the_advice_asks_for_show_the_change():
    runs = after((8, SHOWN_WRONG, SHOWN_RIGHT), (4, SHOWN_RIGHT, SHOWN_WRONG))
    asked = re.search(r"about ([\d,]+) labelled items", compared(*runs).findings[0].detail)
    times = int(asked[1].replace(",", "")) // 200
    assert compared(*(run * times for run in runs)).findings[0].verdict == "ship"
    assert compared(*(run * (times // 4) for run in runs)).findings[0].verdict == "not shown"


def test_two_binary_runs_are_compared_by_their_positives():
    truth = [True] * 50 + [False] * 50
    old, new = ({"truth": truth, "score": [0.9] * n + [0.1] * (100 - n)} for n in (40, 70))
    result = cc.analyse_change(old, new, task="binary", threshold=0.5)
    gate = (
        f"The shipped cut-off at 0.5 now flags more negatives. Recall {moves(80, 100, '+20.0')}. "
        f"The false positive rate {moves(0, 40, '+40.0')}. Precision {moves(100, 71.4, '−28.6')}."
    )
    assert_says(result, "gate", "worse", gate)
    ranking = f"How often a positive outscores a negative {moves(90, 80, '−10.0')}."
    assert_says(
        result, "ranking", "unclear", f"The score's ranking shows no clear change. {ranking}"
    )
    changed = "10 items fixed, 20 broken at that cut-off. The other 70 fare as they did."
    assert_says(result, "items", "changed", changed)
