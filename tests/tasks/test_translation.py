import json
import random
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sacrebleu import BLEU

import confcal as cc
from confcal.tasks.shared.tokens import lines
from confcal.tasks.translation import ngram_counts
from tests.tasks.checks import drawn

task = cc.translation
TOKENISERS = ["13a", "intl", "zh", "char", "none"]
PIECES = [
    *"abя1290..,,--?:)'\"!$(/&;<>\n\t\r\0\x1c\x85\xa0\u2003\u2028\u3000“…—。€²٣ΣİA你好𠀀ก\u0301😀",
    *[" "] * 5,
    *["&amp;", "&quot;", "&lt;", "<skipped>", "-\n", "2019.", "the", "The"],
]


def pairs(truth, prediction, **more):
    return pd.DataFrame({"truth": truth, "prediction": prediction, **more})


def corpus(seed, n=80):
    """Near copies of one sentence, so that every order has matches and misses."""
    rng = random.Random(seed)
    words = ["the", "The", "cat", "cat,", "sat.", "2-3", "1,5", "“on”", "你好", "a"]
    rows = []
    for _ in range(n):
        base = rng.choices(words, k=rng.randrange(12))
        copies = [
            [w if rng.random() < 0.8 else rng.choice([*words, ""]) for w in base] for _ in "abc"
        ]
        said, first, second = map(" ".join, copies)
        rows.append((first + " end", said, second + " !" if rng.random() < 0.7 else None))
    return pd.DataFrame(rows, columns=["truth", "prediction", "truth_2"])


def references(run):
    return [
        [None if pd.isna(text) else text for text in run[name]] for name in ("truth", "truth_2")
    ]


def values(calls):
    return task.metrics(calls).set_index("metric").value


def tokens(texts, name, ignore_case=False):
    found = ngram_counts.tokenised(lines(pd.Series(texts)), name, ignore_case)
    return [line.split() for line in found.joined().to_pylist()]


@pytest.mark.parametrize(
    "name", ["bleu-short-identical", "bleu-clipping-smoothing", "bleu-absent-reference"]
)
def test_worked_cases(cases, name):
    given = cases[name]["input"]
    run = pd.DataFrame(given["refs"]).add_prefix("ref").assign(prediction=given["hyp"])
    truth = list(run.columns[:-1])
    calls = task.score(run, truth=truth)
    found = {
        "bleu": values(calls).bleu,
        "matches": calls.filter(like="matches_").sum(),
        "totals": calls.filter(like="ngrams_").sum(),
        "bp": values(calls).brevity_penalty,
        "hyp_len": calls.ngrams_1.sum(),
        "ref_len": calls.truth_length.sum(),
        "precisions": values(calls).filter(like="precision"),
        "bleu_effective_order": calls.bleu[0],
        "bleu_unsmoothed": values(task.score(run, truth=truth, smoothing="none")).bleu,
    }
    for key, expected in cases[name]["expected"].items():
        np.testing.assert_allclose(found[key], np.array(expected, float), atol=1e-9, err_msg=key)


def test_tokeniser_case(cases):
    case = cases["bleu-tokenisers"]
    for name, expected in case["expected"].items():
        assert tokens([case["input"]["tokenise"]], name) == [expected]


@pytest.mark.parametrize("ignore_case", [False, True])
@pytest.mark.parametrize("name", TOKENISERS)
def test_tokenising_distinct_words_equals_tokenising_whole_lines(name, ignore_case):
    rng = random.Random(name)
    texts = ["".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(2000)]
    texts += ["".join(every) for every in product(["a", "1", ".", '"', "-", " ", ""], repeat=4)]
    oracle = BLEU(tokenize=name, lowercase=ignore_case)
    assert tokens(texts, name, ignore_case) == [
        oracle._preprocess_segment(t).split() for t in texts
    ]


@pytest.mark.parametrize("name", TOKENISERS)
def test_corpus_counts_score_and_signature_agree_with_sacrebleu(name):
    run, oracle = corpus(1), BLEU(tokenize=name, lowercase=name == "intl")
    expected = oracle.corpus_score(run.prediction.tolist(), references(run))
    calls = task.score(run, tokenize=name, ignore_case=name == "intl")
    assert calls.filter(like="matches_").sum().tolist() == expected.counts
    assert calls.filter(like="ngrams_").sum().tolist() == expected.totals
    found = values(calls)[["bleu", "brevity_penalty", "length_ratio"]].tolist()
    assert found == pytest.approx([expected.score, expected.bp, expected.ratio])
    assert calls.attrs["signature"].split("|")[:-1] == str(oracle.get_signature()).split("|")[:-1]


@pytest.mark.parametrize("smoothing", ["exp", "floor", "add-k", "none"])
def test_every_smoothing_agrees_with_sacrebleu(smoothing):
    run, calls = corpus(2), task.score(corpus(2), smoothing=smoothing)
    sentence, whole = (BLEU(smooth_method=smoothing, effective_order=e) for e in (True, False))
    for row, (said, *truths) in enumerate(zip(run.prediction, *references(run), strict=True)):
        assert calls.bleu[row] == pytest.approx(sentence.sentence_score(said, truths).score)
        if calls.ngrams_4[row]:
            expected = whole.corpus_score([said], [[truth] for truth in truths]).score
            assert task.estimates(calls.iloc[[row]])["bleu"].value == pytest.approx(expected)


def test_unlike_sacrebleu_output_without_a_four_gram_has_no_corpus_score():
    assert np.isnan(values(task.score(pairs(["good day"], ["good day"]))).bleu)
    assert BLEU().corpus_score(["good day"], [["good day"]]).score == 0


def test_unlike_sacrebleu_a_blank_reference_cannot_cancel_the_brevity_penalty():
    said, truth = "a b c d", "a b c d e f g h i"
    assert BLEU().corpus_score([said], [[truth], [""]]).bp == 1
    found = values(task.score(pairs([truth], [said], truth_2="")))
    assert found.brevity_penalty == pytest.approx(np.exp(1 - 9 / 4))


def test_unlike_sacrebleu_precisions_are_not_smoothed():
    assert BLEU().corpus_score(["a b c d"], [["a b c x"]]).precisions[3] == 50
    assert values(task.score(pairs(["a b c x"], ["a b c d"]))).precision_4 == 0


def test_a_list_of_references_takes_no_others():
    run = pairs(["a b c x"], ["a b c d"], truth_2="a b c d")
    assert [task.score(run, truth=t).matches_4[0] for t in ("truth", ["truth"])] == [1, 0]


def test_sentences_are_judged_only_by_a_stated_rule():
    run = pairs(
        ["a b c d", "a b c d", "", "a", None, None],
        ["a b c d", "a x y z", "a", None, "", "a b c d"],
        unmatched=[False] * 5 + [True],
        verbatim_truth=True,
        ok=["yes", "no", "no", "", "", "yes"],
    )
    every = ["correct", "wrong", "spurious", "missed", "silent", "unjudged"]
    assert task.score(run, min_bleu=100).outcome.tolist() == every
    assert task.score(run, correct="ok").outcome.tolist() == every
    assert task.score(run).outcome.tolist() == ["unjudged"] * 3 + every[3:]
    assert_frame_equal(task.metrics(task.score(run)), task.metrics(task.score(run[:5], min_bleu=9)))


@pytest.mark.parametrize("rows", [slice(None), slice(3, 5)])
def test_influences_are_the_derivatives_of_the_metrics(rows):
    calls = task.score(corpus(3, 12).assign(n=10**6), count="n")[rows]
    before = task.estimates(calls)
    assert before["brevity_penalty"].value < 1
    for place, row in enumerate(calls.index):
        after = task.estimates(calls.assign(count=calls["count"] + (calls.index == row)))
        for name, estimate in before.items():
            moved = after[name].value - estimate.value
            assert moved == pytest.approx(estimate.influence[place], rel=1e-4, abs=1e-12), name


def test_a_count_equals_repeating_the_row_in_any_order():
    run = corpus(4).assign(n=np.arange(80) % 4)
    repeated = run.loc[run.index.repeat(run.n)].sample(frac=1, random_state=0)
    one, other = task.TASK.examine(run, count="n"), task.TASK.examine(repeated)
    assert_frame_equal(task.metrics(one.calls), task.metrics(other.calls))
    for name, table in one.tables.items():
        assert_frame_equal(table, other.tables[name])
    assert_frame_equal(task.ngrams(run, count="n"), task.ngrams(repeated))


def test_a_run_of_many_blocks_equals_its_repeated_part():
    part = corpus(5)
    calls = task.score(pd.concat([part] * 200))
    np.testing.assert_array_equal(calls.bleu, np.tile(task.score(part).bleu, 200))


def test_keys_too_wide_to_pack_still_sort():
    keys, places = ngram_counts._sorted(np.array([2**62, 5, 2**61]), np.arange(3), 3)
    assert (keys.tolist(), places.tolist()) == ([5, 2**61, 2**62], [1, 2, 0])


def test_the_ngram_table_lists_what_the_score_counts():
    run = corpus(6).assign(part=np.arange(80) % 2)
    table = task.ngrams(run, tokenize="none", by="part").query("part == 1")
    lines = [text.split() for text in run.prediction[1::2]]
    grams = [
        " ".join(w[k : k + n]) for w in lines for n in range(1, 5) for k in range(len(w) - n + 1)
    ]
    assert dict(zip(table.ngram, table.predicted, strict=True)) == Counter(grams)
    matches = task.score(run[1::2], tokenize="none").filter(like="matches_").sum()
    assert table.groupby("order").matched.sum().tolist() == matches.tolist()
    assert task.ngrams("Will it rain?").groupby("order").size().tolist() == [4, 3, 2, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"tokenize": "moses"},
        {"smoothing": "add"},
        {"min_bleu": 101},
        {"min_bleu": 5, "correct": "ok"},
        {"truth": []},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(cc.InputError, match=f"{list(options)[-1]}="):
        task.score(pairs(["a"], ["a"], ok=True), **options)


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (pairs([], []), "There is no BLEU score to give."),
        (pairs([""], [""]), "There is no BLEU score to give."),
        (pairs(["a"], ["a"]), "There is no BLEU score to give."),
        (pairs(["a b"], [None]), "BLEU is 0.0 out of 100."),
        (pairs([""], ["a b c d"]), "BLEU is 0.0 out of 100."),
        (pairs(["a b c d"] * 2, ["a b c d"] * 2), "BLEU is 100.0 out of 100."),
    ],
)
def test_every_run_has_a_true_finding_and_valid_charts(run, headline):
    scored = task.TASK.examine(run, blank_truth="none")
    rows = {row.metric: row for row in task.metrics(scored.calls).itertuples()}
    assert list(rows) == list(task.TASK.metrics)
    assert task.TASK.describe(rows, scored).headline == headline
    assert list(task.ngrams(run, blank_truth="none")) == ["order", "ngram", "predicted", "matched"]
    assert all(spec["layer"] for spec in drawn(task.TASK, scored.tables))


def test_unspaced_scripts_are_warned_of_unless_the_tokeniser_suits_them():
    run = pairs(["明天开会"], ["明天开会"])
    assert [len(task.TASK.examine(run, tokenize=name).findings) for name in ("13a", "zh")] == [1, 0]


def test_wmt22_scores_reproduce(reference_data):
    folder = reference_data / "translation-wmt22-de-en"
    stem = folder / "generaltest2022.de-en"
    for system, scores in json.loads((folder / "expected.json").read_text())["systems"].items():
        for name, letters in {"bleu-A": "A", "bleu-B": "B", "bleu-all": "AB"}.items():
            truths = [f"{stem}.ref.{letter}.en" for letter in letters]
            run = cc.read(f"{stem}.hyp.{system}.en", reference=truths, format="lines")
            assert values(task.score(run)).bleu == pytest.approx(
                scores[name]["published"], abs=1e-9
            )
