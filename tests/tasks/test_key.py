import itertools
import json

import mir_eval
import numpy as np
import pandas as pd
import polars as pl
import pytest

import confcal as cc
from confcal.tasks.key import CREDITS, RELATIONS
from confcal.tasks.key.names import BLANK, KEYLESS, MODES, NAMES, UNREADABLE, parse
from tests.tasks import checks
from tests.tasks.checks import close, values

MIXED = pd.DataFrame(
    {
        "truth": ["C", "C", "C", "Am", "Am", "none", "X", "D", "E", "E"],
        "prediction": ["C", "G", "F", "C", "A", "C", None, "", "F#", "12B"],
    }
)


def score(truth, prediction, **options):
    return cc.key.score(pd.DataFrame({"truth": truth, "prediction": prediction}), **options)


@pytest.mark.parametrize("name", ["key-spellings", "key-wheels"])
def test_spellings_are_read_as_the_cases_say(cases, name):
    case = cases[name]
    for text, expected in zip(case["input"]["parse"], case["expected"]["parsed"], strict=True):
        if expected == "error":
            with pytest.raises(
                cc.InputError, match=f"row 0, column 'truth': '{text}' is not a key"
            ):
                score([text], ["C"])
        else:
            mode, pitch = divmod(parse(text), 12)
            assert {"pitch_class": pitch, "mode": MODES[mode] if mode < 2 else "other"} == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Cb", "B major"),
        ("E#", "F major"),
        ("F♯/G♭", "F# major"),
        ("F#/Gb minor", "F# minor"),
        ("D#m / Ebm", "Eb minor"),
        ("Amaj", "A major"),
        ("E-flat Major", "Eb major"),
        ("c sharp", "C# minor"),
        ("C ionian", "C major"),
        ("o", "none"),
    ],
)
def test_other_spellings_are_read(text, name):
    assert NAMES[parse(text)] == name


@pytest.mark.parametrize("text", ["C/Am", "F#/G", "C/", "X/X", "Am7", "AB", "0A", "7", "C moll"])
def test_ambiguous_spellings_are_refused(text):
    assert parse(text) == UNREADABLE


def test_any_text_is_a_key_or_refused_and_our_names_read_back():
    assert [parse(name) for name in NAMES] == list(range(len(NAMES)))
    rng = np.random.default_rng(0)
    pieces = [*"AaBbCGHmM#♯♭/: -_0128dxİſK٣\n\0", "min", "major", "flat", "ſharp", "dorian"]
    texts = ["".join(rng.choice(pieces, rng.integers(6))) for _ in range(10_000)]
    found = {parse(text) for text in [*texts, "A" + " " * 10**6 + "!"]}
    assert {UNREADABLE, BLANK, KEYLESS, 0} <= found <= {UNREADABLE, BLANK, *range(len(NAMES))}


def test_relations_earn_their_credit(cases):
    given, expected = cases["key-relations"]["input"], cases["key-relations"]["expected"]
    calls = score(given["ref"], given["est"]).assign(row=range(6))
    assert calls["relation"].tolist() == expected["relation"]
    table = cc.key.metrics(calls, by="row").set_index("metric")["value"]
    close(table["weighted_score"], expected["score"])
    close(table["mirex_score"], expected["score_both_fifths"])


def test_keyless_tracks_stay_out_of_accuracy_unlike_mir_eval(cases):
    given, expected = (cases["key-keyless-and-gate"][side] for side in ("input", "expected"))
    calls = score(given["ref"], given["est"])
    assert " ".join(calls["outcome"]) == "silent spurious spurious correct missed wrong"
    found = values(cc.key.metrics(calls))
    close(found["accuracy"], expected["exact_accuracy"])
    close(found["weighted_score"], expected["weighted_score"])
    close(found["spurious_rate"], expected["spurious_rate"])
    assert mir_eval.key.weighted_score("X", "X") == 1


def test_every_pair_of_keys_scores_as_in_mir_eval():
    pairs = list(itertools.product(NAMES[:24], repeat=2))
    calls = score(*zip(*pairs, strict=True))
    credit = dict(zip(RELATIONS, CREDITS["weighted_score"], strict=True))
    assert [credit[relation] for relation in calls["relation"]] == [
        mir_eval.key.weighted_score(*pair) for pair in pairs
    ]


def test_other_modes_earn_only_exact_matches_unlike_mir_eval():
    calls = score(["D dorian"] * 3 + ["D other"], ["D:dorian", "D lydian", "A dorian", "D major"])
    assert calls["relation"].tolist() == ["same", "other", "other", "other"]
    assert mir_eval.key.weighted_score("D other", "D major") == 0.2


def test_a_blank_truth_must_be_explained():
    sides = ["C", None], ["C", "D"]
    with pytest.raises(cc.InputError, match=r"row 1, column 'truth'.*blank_truth='none'"):
        score(*sides)
    with pytest.raises(cc.InputError, match="none or unknown"):
        score(*sides, blank_truth="skip")
    assert score(*sides, blank_truth="none")["outcome"][1] == "spurious"
    assert score(*sides, blank_truth="unknown")["outcome"][1] == "unjudged"


def test_has_truth_and_unmatched_settle_blank_truths():
    run = pd.DataFrame(
        {
            "truth": [None, None, "C", None],
            "prediction": "C",
            "has_truth": ["no", "yes", "no", None],
            "unmatched": [False, False, False, True],
        }
    )
    for options in ({}, {"blank_truth": "none"}):
        outcomes = cc.key.score(run, **options)["outcome"]
        assert " ".join(outcomes) == "spurious unjudged spurious unjudged"
    with pytest.raises(cc.InputError, match=r"row 1.*'has_truth' says there is"):
        cc.key.score(run.assign(truth="none"))


def test_giantsteps_reproduces(reference_data):
    folder = reference_data / "key-giantsteps-tunelock"
    expected = json.loads((folder / "expected.json").read_text())
    run = pd.read_csv(folder / "joined.csv")
    for truth, prediction in (("truth_key", "pred_key"), ("truth_camelot", "pred_camelot")):
        calls = cc.key.score(run, truth=truth, prediction=prediction)
        found = values(cc.key.metrics(calls))
        close(found["mirex_score"], expected["published"]["mirex_mean"])
        close(found["weighted_score"], expected["computed"]["weighted_mir_eval"])
        assert cc.key.relations(calls)["n"].tolist() == [367, 54, 24, 26, 26, 107, 0]


def test_other_tables_and_dtypes_score_alike():
    expected = cc.key.metrics(cc.key.score(MIXED))
    for run in (pl.from_pandas(MIXED), MIXED.astype("category").set_axis([0] * len(MIXED))):
        calls = cc.key.score(run)
        pd.testing.assert_frame_equal(cc.key.metrics(calls), expected)
    pd.testing.assert_frame_equal(cc.key.metrics(calls.astype({"relation": "str"})), expected)


def test_influences_are_derivatives():
    checks.assert_influences_are_derivatives("key", MIXED)


def test_counts_equal_repeated_rows():
    checks.assert_counts_equal_repeats("key", MIXED)


@pytest.mark.parametrize(("rows", "words"), [(0, "nothing"), (1, "100%"), (10, "25%")])
def test_any_run_gets_a_finding_and_a_chart(rows, words):
    assert words in checks.assert_reports("key", MIXED.head(rows)).headline


@pytest.mark.parametrize(
    "modes",
    [
        {"quality": ["minor", "major", "minor"]},
        {"x": ["m", "M", "m"]},
        {"is_minor": [True, False, True]},
        {"isMajor": ["no", "yes", "no"]},
    ],
)
def test_bare_tonics_stop_beside_modes_under_any_name(modes):
    run = {"truth": ["Am", "C", "Dm"], "prediction": ["A", "C", "D"], **modes}
    with pytest.raises(cc.InputError, match=r"bare tonics.*'prediction_mode'"):
        cc.key.score(run)


def test_other_columns_are_no_modes():
    keys = ["A", "C", "D"]
    run = {"truth": keys, "prediction": keys, "sex": ["m", "m", "f"], "live": [True, False, True]}
    assert (cc.key.score(run)["outcome"] == "correct").all()
