import inspect
import json
import random
import tracemalloc
import unicodedata
from itertools import product

import jiwer
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from rapidfuzz.distance import Levenshtein

import confcal as cc
from confcal.tasks.transcription import scoring, transcripts
from tests.tasks.checks import drawn

task = cc.transcription
WORDS = [
    "a",
    "A",
    "the",
    "Cat,",
    "cat",
    "—",
    "it's",
    "é",
    "e\u0301",
    "ΟΔΟΣ",
    "İ",
    "猫",
    "😀",
    "\0",
    "{",
]
GAPS = [" ", " ", " ", "  ", "\t", "\n", "\xa0", "\u2003", "\u2028", "\x1c", "\u3000"]


def pairs(truth, prediction, **more):
    if isinstance(truth, str):
        truth, prediction = [truth], [prediction]
    return pd.DataFrame({"truth": truth, "prediction": prediction, "verbatim_truth": True, **more})


def awkward(seed, n=200, longest=9):
    rng = random.Random(seed)

    def text():
        parts = [rng.choice(WORDS) + rng.choice(GAPS) for _ in range(rng.randrange(longest))]
        return rng.choice(["", "", " "]) + "".join(parts)[: rng.choice([-1, None])]

    run = pairs([text() for _ in range(n)], [text() for _ in range(n)])
    scores = [[rng.random() for _ in text.split()] for text in run.prediction]
    return run.assign(confidence=scores, group=[rng.choice("xy") for _ in range(n)])


def values(calls):
    return task.metrics(calls).set_index("metric").value


def finding(run, **options):
    scored = task.TASK.examine(run, **options)
    return task.TASK.describe(
        {row.metric: row for row in task.metrics(scored.calls).itertuples()}, scored
    )


@pytest.mark.parametrize(
    "name",
    [
        "cer-three-edits",
        "wer-empty-reference",
        "wer-pooled",
        "wer-sclite-costs",
        "cer-not-nfkc",
        "cer-thai-tone-mark",
        "cer-chinese-spaces",
        "wer-keep-combining-marks",
    ],
)
def test_worked_cases(cases, name):
    given = cases[name]["input"]
    run = pairs(given["ref"], given["hyp"])
    calls = task.score(run, strip_punctuation=given.get("strip_punctuation", False))
    letters = task.score(pairs(*(" ".join(t.replace(" ", "_")) for t in run.iloc[0, :2])))
    kinds = ["substitutions", "deletions", "insertions"]
    found = {
        **values(calls),
        **letters[kinds].sum(),
        "errors": calls[kinds].sum().sum(),
        "ref_len": calls["truth_words" if name.startswith("wer") else "truth_characters"].sum(),
        "per_item_wer": calls.wer,
        "grapheme_ref_len": task.score(run, graphemes=True).truth_characters.sum(),
        "grapheme_cer": task.cer(run, graphemes=True),
        "cer_without_spaces": task.cer(run, ignore_spaces=True),
    }
    for key, expected in cases[name]["expected"].items():
        np.testing.assert_allclose(found[key], np.array(expected, float), atol=1e-9, err_msg=key)


@pytest.mark.parametrize(("ignore_case", "strip"), list(product([False, True], repeat=2)))
def test_every_count_and_alignment_agrees_with_jiwer(ignore_case, strip):
    run, options = awkward(1), {"ignore_case": ignore_case, "strip_punctuation": strip}

    def prepared(text):
        text = text.replace("İ", "i").lower() if ignore_case else text
        text = jiwer.RemovePunctuation()(text) if strip else text
        return " ".join(unicodedata.normalize("NFC", text).split())

    truth, prediction = ([prepared(text) for text in run[side]] for side in ("truth", "prediction"))
    expected, found = jiwer.process_words(truth, prediction), values(task.score(run, **options))
    assert found.wer == task.wer(run, **options) == pytest.approx(expected.wer)
    assert found.cer == task.cer(run, **options) == pytest.approx(jiwer.cer(truth, prediction))
    names = {"equal": "correct", "substitute": "substitution", "delete": "deletion"}
    ops = [
        names.get(chunk.type, "insertion")
        for chunks in expected.alignments
        for chunk in chunks
        for _ in range(
            max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx)
        )
    ]
    steps = task.alignment(run, **options)
    assert steps.op.tolist() == ops
    assert steps.truth.dropna().tolist() == " ".join(truth).split()
    assert steps.prediction.dropna().tolist() == " ".join(prediction).split()
    kept = [
        score
        for text, scores in zip(run.prediction, run.confidence, strict=True)
        for word, score in zip(text.split(), scores, strict=True)
        if prepared(word)
    ]
    assert steps.confidence.dropna().tolist() == kept


def test_a_run_of_many_blocks_equals_its_repeated_part():
    part = awkward(2)
    run = pd.concat([part] * 300, ignore_index=True)
    np.testing.assert_allclose(values(task.score(run)), values(task.score(part)))
    words, few = task.words(run), task.words(part)
    last = words.tail(len(few)).reset_index(drop=True)
    assert_frame_equal(last.assign(part_of=last.part_of - 299 * len(part)), few)


def test_unlike_jiwer_composed_and_decomposed_letters_are_the_same():
    assert (task.wer(pairs("café", "cafe\u0301")), jiwer.wer("café", "cafe\u0301")) == (0, 1)


def test_unlike_jiwer_a_lone_tab_parts_words():
    assert (task.wer(pairs("a b", "a\tb")), jiwer.wer("a b", "a\tb")) == (0, 1)


def test_unlike_jiwer_an_empty_reference_has_no_rate():
    assert np.isnan(task.wer(pairs("", "a b")))
    assert jiwer.wer("", "a b") == 2


def test_items_get_all_six_outcomes_and_unmatched_ones_count_nowhere():
    run = pairs(
        ["a b", "a b", "", "a b", None, None],
        ["a b", "a c", "x", None, "", "y y y"],
        unmatched=[False] * 5 + [True],
    )
    calls = task.score(run)
    assert calls.outcome.tolist() == list(calls.outcome.cat.categories)
    assert values(calls).wer == task.wer(run) == 4 / 6
    assert values(calls).cer == task.cer(run) == 5 / 9
    assert task.words(run).outcome.tolist()[-3:] == ["unjudged"] * 3
    assert 5 not in task.alignment(run).id.tolist()


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("wait—the tide turned", "wait the tide turned"),
        ("yes--go now", "yes go now"),
        ('"stop!"—she said', "stop she said"),
        ("pages 10–20", "pages 10 20"),
        ("well...maybe…not", "well maybe not"),
        ("—it's the U.S. e-mail—", "its the US email"),
        ("你好——世界", "你好世界"),
    ],
)
def test_stripping_punctuation_parts_words_at_dashes_only(written, spoken):
    run = pairs([written, spoken], [spoken, written])
    assert task.wer(run, strip_punctuation=True) == task.cer(run, strip_punctuation=True) == 0


def test_words_parted_by_a_dash_share_a_confidence_and_choose_among_alternatives():
    run = pairs("{ x / a b } c", "a—b , c", confidence=[[0.1, 0.2, 0.3]], alternatives=True)
    words = task.words(run, strip_punctuation=True)
    assert words.confidence.tolist() == [0.1, 0.1, 0.3]
    assert set(words.outcome) == {"correct"}


@pytest.mark.parametrize(
    ("truth", "prediction", "wer"),
    [
        ("İzmir çok güzel", "izmir çok güzel", 0),
        ("I\u0307zmir İzmir", "izmir i\u0307zmir", 0),
        ("Işık KAPALI", "ışık kapalı", 0),
        ("IŞIK", "Işık", 0),
        ("I saw Diyarbakır", "i saw diyarbakır", 0),
        ("kır", "kir", 1),
    ],
)
def test_ignoring_case_knows_both_turkish_is(truth, prediction, wer):
    assert task.wer(pairs(truth, prediction), ignore_case=True) == wer


def test_composing_does_not_rest_on_arrow(monkeypatch):
    monkeypatch.setattr("pyarrow.compute.utf8_normalize", lambda texts, form: texts)
    assert task.wer(pairs("café 한", "cafe\u0301 \u1112\u1161\u11ab")) == 0


HALF_LABELLED = pd.DataFrame({"truth": ["a b", " ", None], "prediction": "a b"})


@pytest.mark.parametrize("function", [task.score, task.words, task.alignment, task.wer, task.cer])
def test_a_blank_truth_in_a_table_must_be_explained(function):
    with pytest.raises(cc.InputError, match=r"row 1.*blank_truth="):
        function(HALF_LABELLED)


@pytest.mark.parametrize(
    ("meaning", "rate", "outcome"), [("none", 2, "spurious"), ("unknown", 0, "unjudged")]
)
def test_a_blank_truth_is_silence_or_is_left_out(meaning, rate, outcome):
    calls = task.score(HALF_LABELLED, blank_truth=meaning)
    assert calls.outcome.tolist() == ["correct", outcome, outcome]
    assert values(calls).wer == task.wer(HALF_LABELLED, blank_truth=meaning) == rate
    assert values(calls).cer == task.cer(HALF_LABELLED, blank_truth=meaning) == rate
    assert task.words(HALF_LABELLED, blank_truth=meaning).outcome.tolist()[2:] == [outcome] * 4


def test_unknown_truths_are_counted_in_a_note():
    (note,) = task.TASK.examine(HALF_LABELLED, blank_truth="unknown").findings
    assert (note.headline, "blank" in note.detail) == ("2 transcripts went unscored.", True)


def test_na_in_a_table_is_a_blank_or_a_word_as_the_user_says():
    run = pd.DataFrame({"truth": ["a", "NA"], "prediction": ["b", "NA"]})
    with pytest.raises(cc.InputError, match="missing='NA' or na_is_label="):
        task.wer(run)
    assert task.wer(run, na_is_label=True) == 0.5
    assert task.wer(run, missing="NA", blank_truth="unknown") == 1


@pytest.mark.parametrize("cells", [[[-np.inf, -1], [-9, -2]], ["-inf -1", "-9 -2"]])
def test_minus_infinity_is_the_least_sure_word_and_a_named_value_is_no_confidence(cells):
    run = pairs(["a b", "c d"], ["x b", "c d"], confidence=cells)
    np.testing.assert_array_equal(task.words(run, missing=-9).confidence, [-np.inf, -1, np.nan, -2])
    assert task.score(run, missing=-9).confidence.tolist() == [-np.inf, -2]
    assert task.score(run.assign(confidence=[-np.inf, 0])).confidence[0] == -np.inf


def test_every_function_has_the_defaults_of_score():
    workers = [inspect.signature(x).parameters for x in (transcripts.read, scoring.compare)]
    defaults = {name: each.default for keywords in workers for name, each in keywords.items()}
    assert set(task.TASK.options) == set(scoring.Options.__annotations__)
    assert all(each.default == defaults[name] for name, each in task.TASK.options.items())


def test_an_optional_word_is_forgiven_and_still_counts():
    run = pairs(["a { (b) } c", "{ (uh) }", "{ a }"], ["a x", "", "a (laughs)"], alternatives=True)
    calls = task.score(run)
    assert calls.truth_words.tolist() == [3, 1, 1]
    assert calls.outcome.tolist() == ["wrong", "silent", "wrong"]
    assert task.wer(run) == values(calls).wer == 2 / 5


def test_a_wer_equal_to_the_tolerance_is_correct():
    run = pairs("a " * 100, "a " * 71)
    outcomes = [task.score(run, tolerance=t).outcome[0] for t in (0.29, 0.28)]
    assert outcomes == ["correct", "wrong"]


@pytest.mark.parametrize(
    "cells",
    [
        [[0.9, 0.7], None, [0.1]],
        [np.float32([0.9, 0.7]), None, np.float32([0.1])],
        pd.array([[0.9, 0.7], None, [0.1]], pd.ArrowDtype(pa.list_(pa.float64()))),
        ["0.9 0.7", "", "0.1"],
        ["[0.9, 0.7]", None, "[0.1]"],
        ["[0.9,0.7]", "NA", "[ 1e-1 ]"],
    ],
)
def test_word_confidences_are_read_in_every_form(cells):
    words = task.words(pairs(["a b", "c", "d"], ["a b", "c", "e"], confidence=cells))
    np.testing.assert_array_equal(words.confidence, [0.9, 0.7, np.nan, 0.1])


def test_words_carry_their_items_columns_and_are_the_parts_only_with_word_confidences():
    run = pairs(["a b", "c"], ["a", "c d"], id=["u", "v"], speaker=["x", "y"], n=[2, 3])
    assert task.TASK.examine(run.assign(confidence=[0.5, 0.6])).parts is None
    parts = task.TASK.examine(run.assign(confidence=[[0.5], [0.6, 0.7]]), count="n").parts
    assert parts[["part_of", "position", "outcome", "speaker", "count"]].to_numpy().tolist() == [
        ["u", 0, "correct", "x", 2],
        ["u", 1, "missed", "x", 2],
        ["v", 0, "correct", "y", 3],
        ["v", 1, "spurious", "y", 3],
    ]


def test_nce_uses_item_confidences_and_is_null_for_anything_but_probabilities():
    run = pairs(["a", "b", "c"], ["a", "x", ""], confidence=[0.8, 0.4, 0.9])
    assert values(task.score(run)).nce == pytest.approx(1 + np.log2(0.8 * 0.6) / 2)
    assert np.isnan(values(task.score(run.assign(confidence=[80, 40, 90]))).nce)
    assert np.isnan(values(task.score(run.head(1))).nce)


def test_influences_are_the_derivatives_of_the_metrics():
    calls = task.score(awkward(3, 12).assign(n=10**6), count="n")
    before = task.estimates(calls)
    for row in range(len(calls)):
        after = task.estimates(calls.assign(count=calls["count"] + (calls.index == row)))
        for name, estimate in before.items():
            moved = after[name].value - estimate.value
            assert moved == pytest.approx(estimate.influence[row], rel=1e-4, abs=1e-13), name


def test_a_count_equals_repeating_the_row():
    run = awkward(4, 40).assign(n=np.arange(40) % 4)
    counted, repeated = (
        task.TASK.examine(run, count="n"),
        task.TASK.examine(run.loc[run.index.repeat(run.n)]),
    )
    assert_frame_equal(task.metrics(counted.calls), task.metrics(repeated.calls))
    for name in ("breakdown", "substitutions"):
        assert_frame_equal(counted.tables[name], repeated.tables[name])
    assert_frame_equal(cc.outcomes(counted.parts), cc.outcomes(repeated.parts))
    assert task.wer(run, count="n") == values(repeated.calls).wer


@pytest.mark.parametrize("kept", [1, 2**22])
def test_alternatives_cost_the_least_of_all_their_readings(kept, monkeypatch):
    monkeypatch.setattr("confcal.tasks.transcription.alternatives._KEPT", kept)
    rng = random.Random(5)

    def text():
        def branch():
            return " ".join(rng.choices("abc", k=rng.randrange(4)))

        slots = [[branch() for _ in range(rng.randint(1, 3))] for _ in range(rng.randrange(5))]
        written = [
            s[0] if len(s) == 1 else f"{{ {' / '.join(b or '@' for b in s)} }}" for s in slots
        ]
        return " ".join(written), [" ".join(path).split() for path in product(*slots)]

    items = [(text(), text()) for _ in range(200)]
    calls = task.score(pairs([a[0] for a, _ in items], [b[0] for _, b in items], alternatives=True))
    least = [min(Levenshtein.distance(x, y) for x in a[1] for y in b[1]) for a, b in items]
    assert (calls.substitutions + calls.deletions + calls.insertions).tolist() == least


def test_hundreds_of_alternatives_in_one_item_are_no_obstacle():
    run = pairs("{ a / b { c / d } } x " * 200, "b { e / d } x " * 200, alternatives=True)
    assert task.score(run)[["wer", "truth_words"]].iloc[0].tolist() == [0, 600]


def test_confidences_follow_the_chosen_alternative_and_braces_need_the_flag():
    run = pairs(
        ["Go on", "{ a }"],
        ["{ no , / go , } on", "{ a }"],
        confidence=[[0.1, 0.2, 0.3, 0.4, 0.5], [0.6, 0.7, 0.8]],
        alternatives=[True, False],
    )
    words = task.words(run, ignore_case=True, strip_punctuation=True)
    assert words.confidence.tolist() == [0.3, 0.5, 0.7]
    assert task.score(run).truth_words[1] == 3


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (pairs("a", "a b", confidence=[[0.5]]), {}, "row 0.*1 confidence for 2 predicted words"),
        (pairs("a", "a b", confidence=["0.5 0.x"]), {}, "row 0.*'0.x' is not a number"),
        (pairs(["a", "b"], ["a", "b c"], confidence=[[0.5], 0.5]), {}, "row 1.*1 confidence for 2"),
        (pairs("{ a / b", "a", alternatives=True), {}, "row 0, column 'truth'.*brace open"),
        (pairs("a", "a }", alternatives=True), {}, "column 'prediction'.*not opened"),
        (pairs("{ " + "{ a / b } " * 40 + "}", "a", alternatives=True), {}, "limit of 1,000"),
        (pairs([["a", "b"]], ["a"]), {}, "holds lists"),
        (pairs("a", "a"), {"tolerance": -1}, "tolerance="),
    ],
)
def test_bad_input_says_where_and_why(run, options, message):
    with pytest.raises(cc.InputError, match=message):
        task.score(run, **options)


def test_any_table_and_index_give_the_same_figures():
    run = awkward(6, 30)
    expected = values(task.score(run))
    for other in (
        pl.from_pandas(run),
        pa.table(run),
        run.set_axis([7] * 30),
        run.astype({"truth": "category", "prediction": object}),
    ):
        np.testing.assert_allclose(values(task.TASK.examine(other).calls), expected)


def test_an_hour_long_item_needs_little_memory_and_shows_its_worst_stretch():
    truth = [f"w{k}" for k in range(10_000)]
    said = truth[:7000] + ["x"] * 20 + truth[7020:]
    run = pairs(" ".join(truth), " ".join(said), confidence=[[0.5] * 10_000], notes="n" * 50_000)
    tracemalloc.start()
    scored = task.TASK.examine(run)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + scored.parts.memory_usage(deep=True).sum() < 20e6
    assert scored.tables["alignment"].position.tolist() == list(range(6980, 7040))


def test_report_tables_ignore_row_order_and_put_the_worst_first():
    run = awkward(7).assign(id=lambda run: "u" + run.index.astype(str))
    scored, shuffled = task.TASK.examine(run), task.TASK.examine(run.sample(frac=1, random_state=0))
    for name, table in scored.tables.items():
        assert_frame_equal(table, shuffled.tables[name])
    errors = scored.tables["alignment"].query("op != 'correct'").groupby("id", sort=False).size()
    every = task.alignment(run).query("op != 'correct'").groupby("id").size()
    assert errors.tolist() == every.nlargest(10).tolist()


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (pairs([], []), "There is no error rate to give."),
        (pairs("", ""), "There is no error rate to give."),
        (pairs("", "hello"), "There is no error rate to give."),
        (pairs("a b", "a b"), "Every word is right."),
        (pairs("a b c d", "a b c x"), "There are 25.0 errors for every 100 words."),
    ],
)
def test_every_run_has_a_true_finding_and_valid_charts(run, headline):
    assert finding(run).headline == headline
    assert task.metrics(task.score(run)).metric.tolist() == list(task.TASK.metrics)
    assert len(task.words(run)) == len(task.alignment(run))
    tables = task.TASK.examine(run).tables
    assert all(spec["layer"] for spec in drawn(task.TASK, tables))


def test_unspaced_scripts_are_warned_of():
    verdicts = [
        [f.verdict for f in task.TASK.examine(pairs(t, t)).findings] for t in ("明天开会", "go")
    ]
    assert verdicts == [["warning"], []]


def test_edit_distance_prepares_texts_and_has_no_transpositions():
    assert [task.edit_distance("ab", "ba"), task.edit_distance(" é  a", "e\u0301 a")] == [2, 0]


def test_stm_and_ctm_case(cases, tmp_path):
    given, expected = cases["wer-stm-ctm-nce"]["input"], cases["wer-stm-ctm-nce"]["expected"]
    for kind, text in given.items():
        (tmp_path / f"f.{kind}").write_text(text)
    run = cc.read(tmp_path / "f.ctm", reference=tmp_path / "f.stm")
    calls = task.score(run)
    for name in ("substitutions", "deletions", "insertions"):
        assert calls[name].sum() == expected[name]
    assert calls.truth_words.sum() == expected["ref_len"]
    assert values(calls)[["wer", "nce"]].tolist() == pytest.approx(
        [expected["wer"], expected["nce"]]
    )
    said = task.words(run).query("outcome != 'missed'")
    assert (said.outcome == "correct").tolist() == expected["hyp_word_correct"]


def test_tesseract_case(cases, tmp_path):
    given, expected = (cases["wer-tesseract-quotes"][part] for part in ("input", "expected"))
    (tmp_path / "page.tsv").write_text(given["tesseract_tsv"])
    run = cc.read(tmp_path / "page.tsv", format="tesseract").assign(truth=given["ref"])
    words = task.words(run)
    assert words.prediction.tolist() == expected["words"]
    assert words.confidence.tolist() == expected["confidence"]
    assert (words.outcome == "correct").tolist() == expected["hyp_word_correct"]
    assert task.wer(run) == pytest.approx(expected["wer"])


def test_nists_published_figures_reproduce(reference_data):
    folder = reference_data / "asr-sctk"
    published = json.loads((folder / "expected.json").read_text())
    run = cc.read(folder / "lvc_hypc.ctm", reference=folder / "lvc_ref.stm")
    found = values(task.score(run, ignore_case=True))
    assert 100 * found.wer == pytest.approx(published["lvc"]["published"]["wer_percent"], abs=0.5)
    assert found.nce == pytest.approx(published["lvc"]["published"]["nce"], abs=0.03)
    run = cc.read(folder / "csrnab.hyp", reference=folder / "csrnab.ref", format="trn")
    news = published["csrnab"]["published"]
    assert task.wer(run, ignore_case=True) == pytest.approx(
        news["errors"] / news["ref_words"], abs=1e-3
    )


def test_nce_is_exact_on_sclites_own_alignment(reference_data):
    folder = reference_data / "asr-sctk"
    expected = json.loads((folder / "expected.json").read_text())["lvc"]["word_confidence"]["nce"]
    run = pd.read_csv(folder / "lvc_aligned_words.csv")
    run = run.assign(truth="C", prediction=run.op.mask(run.op == "D"))
    assert values(task.score(run)).nce == pytest.approx(expected, abs=1e-9)


def test_log_probabilities_of_words_stay_theirs_and_those_of_tokens_are_averaged():
    run = pairs("a b", "a c", confidence=[[0.9, 0.2]])
    logs = run.assign(confidence=[np.log([0.9, 0.2])])
    assert values(task.score(logs, logprob=True)).nce == pytest.approx(values(task.score(run)).nce)
    parts = cc.load(logs, task="transcription", logprob=True).scored.parts
    assert parts.confidence.tolist() == logs.confidence[0].tolist()
    tokens = cc.load(run.assign(confidence=[[-1, -2, -6]]), task="transcription", logprob=True)
    assert tokens.scored.parts is None and tokens.calls.confidence.tolist() == [-3]
