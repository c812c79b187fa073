import json
import random
from itertools import product

import jiwer
import numpy as np
import pandas as pd
import pytest
from whisper_normalizer.english import EnglishTextNormalizer

import confcal as cc

task, english = cc.transcription, EnglishTextNormalizer()
# Phrases that the normaliser rewrites each by itself, once a plain word parts them.
PHRASES = [
    *("twenty twenty", "one hundred and five", "2020", "two point five million dollars", "15%"),
    *("It's", "won't", "um", "Colour,", "Mr.", "and", "the", "[long pause]", "fifteen percent"),
]


def said(truth, prediction, **more):
    return pd.DataFrame([{"truth": truth, "prediction": prediction, **more}])


def notes(run, verdict, **options):
    found = cc.analyse(run, task="transcription", **options)["findings"]
    return found.text[found.verdict == verdict].tolist()


def no_hyphens(text):
    return text.replace("-", " ")


def test_the_error_rates_are_jiwers_on_the_normalised_texts():
    rng = random.Random(0)
    texts = [f"so {' '.join(rng.choices(PHRASES, k=6))} then" for _ in range(200)]
    run = pd.DataFrame({"truth": texts[:100], "prediction": texts[100:]})
    sides = [[english(text) for text in run[side]] for side in run]
    found = task.metrics(task.score(run, normalize="english")).set_index("metric").value
    assert found.wer == task.wer(run, normalize="english") == pytest.approx(jiwer.wer(*sides))
    assert found.cer == pytest.approx(jiwer.cer(*sides))


def test_a_merged_word_takes_its_parts_lowest_and_a_split_word_its_own():
    rng, rows, expected = random.Random(1), [], []
    for _ in range(100):
        phrases = [each for _ in range(5) for each in (rng.choice(PHRASES), "sir")]
        scores = [[rng.random() for _ in phrase.split()] for phrase in phrases]
        rows.append(("sir", " ".join(phrases), [x for each in scores for x in each]))
        for phrase, own in zip(phrases, scores, strict=True):
            expected += [min(own)] * len(english(phrase).split())
    run = pd.DataFrame(rows, columns=["truth", "prediction", "confidence"])
    assert task.words(run, normalize="english").confidence.tolist() == expected


@pytest.mark.parametrize(
    ("text", "given", "options", "expected"),
    [
        ("one hundred and five and six", [9, 8, 3, 7, 5, 6], {}, [3, 5, 6]),
        ("twenty um five", [9, 1, 8], {}, [8]),
        ("he's been there", [4, 9, 2], {}, [4, 4, 9, 2]),
        ("twenty five", [None, 3], {}, [3]),
        ("twenty five", [1, 3], {"lower_is_surer": True}, [3]),
        ("[" + "x " * 60 + "] go on", [1] * 61 + [8, 9], {}, [8, 9]),
        ("a b", [1, 2], {"normalize": lambda text: f"{text} end"}, [1, 2, 2]),
    ],
)
def test_confidences_carry_across(text, given, options, expected):
    words = task.words(said("x", text, confidence=given), **{"normalize": "english"} | options)
    assert words.confidence.tolist() == expected


def test_confidences_are_counted_against_the_words_as_written():
    with pytest.raises(cc.InputError, match="1 confidence for 2 predicted words"):
        task.score(said("25", "twenty five", confidence=[0.5]), normalize="english")


def test_the_best_reading_is_the_best_once_normalised():
    slots = [["twenty", "thirty"], ["five", "six", "@"], ["it's", "is"], ["colour", "um"]]
    truth = " ".join(f"{{ {' / '.join(slot)} }}" for slot in slots)
    readings = [english(" ".join(each).replace("@", "")) for each in product(*slots)]
    for prediction in ("36 it is color", "20 is", "26 color", "it is 35"):
        calls = task.score(said(truth, prediction, alternatives=True), normalize="english")
        found = [jiwer.process_words(each, prediction) for each in readings]
        fewest = min(x.substitutions + x.deletions + x.insertions for x in found)
        assert calls[["substitutions", "deletions", "insertions"]].sum(axis=None) == fewest


@pytest.mark.parametrize(("word", "length"), [("uh", 2), ("well", 3), ("gonna", 4)])
def test_an_optional_word_counts_alike_whether_or_not_it_was_said(word, length):
    for prediction in (f"we {word} go", "we go"):
        run = said(f"we {{ ({word}) }} go", prediction, alternatives=True)
        calls = task.score(run, normalize="english")
        assert (calls.wer[0], calls.truth_words[0]) == (0, length)


def test_a_ctms_words_keep_their_times(tmp_path):
    words = ["twenty", "five", "um", "won't", "go"]
    lines = (f"call A {n} 0.5 {word} 0.{n + 1}\n" for n, word in enumerate(words))
    (tmp_path / "run.ctm").write_text("".join(lines))
    (tmp_path / "truth.stm").write_text("call A ann 0 9 25 will not go\n")
    options = {"task": "transcription", "reference": tmp_path / "truth.stm", "normalize": "english"}
    parts = cc.load(tmp_path / "run.ctm", **options).scored.parts
    assert parts[["prediction", "confidence", "word_start", "word_end"]].to_numpy().tolist() == [
        ["25", 0.1, 0, 1.5],
        ["will", 0.4, 3, 3.5],
        ["not", 0.4, 3, 3.5],
        ["go", 0.5, 4, 4.5],
    ]


def test_whispers_words_keep_their_times(tmp_path):
    pieces = [(" Twenty", 0, 1), ("-five", 1, 2), (" cats", 3, 4)]
    words = [{"word": w, "start": a, "end": b, "probability": 0.5} for w, a, b in pieces]
    segment = {"text": " Twenty-five cats", "words": words}
    (tmp_path / "a.json").write_text(json.dumps({"language": "en", "segments": [segment]}))
    run = cc.read(tmp_path / "a.json").assign(truth="25 cats")
    found = task.words(run, normalize="english")
    assert found[["word_start", "word_end"]].to_numpy().tolist() == [[0, 2], [3, 4]]


def test_any_function_serves_and_one_in_a_module_survives_json():
    run = said("a well worn path", "a well-worn path")
    assert task.wer(run, normalize=no_hyphens) == 0
    for function in (no_hyphens, lambda text: no_hyphens(text)):
        result = cc.analyse(run, task="transcription", normalize=function)
        assert result["metrics"].value[0] == 0
    stored = json.loads(
        json.dumps(cc.load(run, task="transcription", normalize=no_hyphens).settings.plain())
    )
    assert task.wer(run, normalize=stored["normalize"]) == 0
    with pytest.raises(cc.InputError, match="define that in a module"):
        cc.report(run, task="transcription", normalize=lambda text: text)


@pytest.mark.parametrize(
    ("normalize", "problem"),
    [("English!", "takes english"), (str.split, "text, not list"), ("json:no", "no function")],
)
def test_what_is_no_normaliser_is_refused(normalize, problem):
    with pytest.raises(cc.InputError, match=problem):
        task.score(said("a", "b"), normalize=normalize)


@pytest.mark.parametrize(
    ("truth", "prediction", "options", "advice"),
    [
        ("the 2020 cat", "the twenty twenty hat", {}, "--normalize english, 67%"),
        ("The cat", "the hat", {}, "--ignore-case, 50%"),
        ("The cat.", "the cat", {}, "--ignore-case --strip-punctuation, 100%"),
        ("The cat.", "the cat", {"ignore_case": True}, "--strip-punctuation, 100%"),
        ("the cat", "the hat", {}, None),
        ("schön um acht", "schon acht", {}, None),
        ("the 2020 cat", "the twenty twenty hat", {"normalize": "english"}, None),
    ],
)
def test_formatting_is_pointed_out_with_a_remedy_that_helps(truth, prediction, options, advice):
    text = f"Many of the errors are only formatting. With {advice} of the errors would go."
    assert notes(said(truth, prediction), "formatting", **options) == [text] * bool(advice)


def test_a_long_runs_formatting_is_judged_on_a_sample():
    run = pd.DataFrame({"truth": "the 20", "prediction": np.repeat(["the 2", "the twenty"], 2000)})
    [text] = notes(run, "formatting")
    assert "in a sample of 300 transcripts" in text
    assert 40 < int(text.split("%")[0][-2:]) < 60


def test_the_report_says_how_the_text_was_normalised():
    assert "Whisper's English" in notes(said("a", "b"), "normalised", normalize="english")[0]
    assert "function no_hyphens." in notes(said("a", "b"), "normalised", normalize=no_hyphens)[0]


def test_a_text_that_whisper_cannot_normalise_stops_only_a_run_that_asked_for_it():
    run = said("it is the end", "it is " + "9" * 5000)
    assert notes(run, "formatting") == []
    with pytest.raises(cc.InputError, match="cannot read the text"):
        task.score(run, normalize="english")
