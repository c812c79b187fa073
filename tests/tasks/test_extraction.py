"""Short answers and document fields."""

import ast
import json
import random
import re
import string
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import confcal as cc
from confcal.tasks.extraction.spelling import may_match, spelled

LENIENT = {"ignore_case": True, "strip_punctuation": True}
FIELDS = {"missing": "unanswerable", "blank_truth": "none"}


def outcomes(truth, prediction, **options):
    run = {"truth": truth, "prediction": prediction}
    return cc.extraction.score(run, **options)["outcome"].tolist()


def test_the_task_uses_only_public_names():
    for file in Path(cc.extraction.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level
                assert not re.match(r"confcal(?!\.tasks\.extraction)", node.module)
            elif isinstance(node, ast.Import):
                assert not any(each.name.startswith("confcal.") for each in node.names)
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "cc":
                assert node.attr in cc.__all__ and node.attr[0] != "_"


@pytest.mark.parametrize(
    ("truth", "prediction", "strictly", "leniently"),
    [
        ("1200.5", "1,200.50", True, True),
        ("1200.5", "1.200,50", True, True),
        ("12.5", "12,50", True, True),
        ("0.5", ".50", True, True),
        ("-5", "−5.0", True, True),
        ("0", "-0.0", True, True),
        ("0.00001", "1e-05", True, True),
        ("New York", " New \n York ", True, True),
        ("café", "cafe\u0301", True, True),
        ("1200.5", "1,200.50.", False, True),
        ("$1200.5", "$1,200.50", False, True),
        ("US", "u.s.", False, True),
        ("INV001", "inv-001", False, True),
        ("5551234", "555-1234", False, True),
        ("2024-01-05", "2024/01/05", False, True),
        ("No. 5", "No 5", False, True),
        ("5", "-5", False, False),
        ("5", "-5.", False, False),
        ("5", ".5", False, False),
        ("$5", "-$5", False, False),
        ("$5", "€5", False, False),
        ("35", "3.5", False, False),
        ("35", "3,5", False, False),
        ("35 kg", "3.5 kg", False, False),
        ("100", "1.00", False, False),
        ("12", "1/2", False, False),
        ("11/2/2024", "1/12/2024", False, False),
        ("7", "007", False, False),
        ("1" * 40, "1" * 39 + "2", False, False),
        ("?", "!", False, False),
        ("C", "C++", False, False),
        ("C", "C#", False, False),
        ("A", "A-", False, False),
        ("1200", "1,200.00-", False, False),
        ("1200", "(1,200.00)", False, False),
        ("-1200", "(1,200.00)", False, True),
        ("-$5", "($5).", False, True),
        ("2019", "(2019)", False, True),
        ("PO 12", "PO# 12", False, True),
    ],
)
def test_what_counts_as_equal(truth, prediction, strictly, leniently):
    for options, right in (({}, strictly), (LENIENT, leniently)):
        found = outcomes([truth, prediction], [prediction, truth], **options)
        assert found == ["correct" if right else "wrong"] * 2


def test_numbers_are_equal_exactly_where_their_fractions_are():
    rng = random.Random(0)
    values = [Fraction(x * 10**k, 100) for x in (-35, 35, 1205) for k in range(7)]
    pairs = [(a, b) for a in values for b in values]
    forms = ("{:,.2f}", "{:.2f}", "{:+.4f}", "{!r}")
    texts = [
        [rng.choice(forms).format(float(x)) for x in side] for side in zip(*pairs, strict=True)
    ]
    for options in ({}, LENIENT):
        assert outcomes(*texts, **options) == ["correct" if a == b else "wrong" for a, b in pairs]


def test_words_match_as_in_squad():
    def squad(text):
        return "".join(x for x in text.lower() if x not in string.punctuation).split()

    rng = random.Random(0)
    texts = ["x" + "".join(rng.choices("bBc .,-'!", k=4)) for _ in range(1500)]
    truths, answers = [texts[i : i + 2] for i in range(0, 1000, 2)], texts[1000:]
    right = [squad(b) in map(squad, a) for a, b in zip(truths, answers, strict=True)]
    assert 20 < sum(right) < 480
    assert [each == "correct" for each in outcomes(truths, answers, **LENIENT)] == right


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv", "numpy.csv"])
def test_a_list_of_truths_means_any_of_them_in_every_format(form, tmp_path):
    truths = [["NYC", "New York"], ["O'Neil", 'a "b", c'], ["a", "b"], [], ["unanswerable"], None]
    answers = ["New York", 'a "b", c', "ab", "x", "unanswerable", None]
    run, path = pd.DataFrame({"truth": truths, "prediction": answers}), tmp_path / f"run.{form}"
    run["id"] = range(len(run))
    if form == "jsonl":
        run.to_json(path, orient="records", lines=True)
    else:
        run.to_parquet(path)
    if form.endswith("csv"):
        (run if form == "csv" else pd.read_parquet(path)).to_csv(path, index=False)
    calls = cc.load(path, task="extraction", **FIELDS).calls
    assert list(calls.outcome) == ["correct", "correct", "wrong", "spurious", "silent", "silent"]
    assert calls.truth.iloc[0] == "NYC | New York"


def test_lists_may_lie_among_lone_truths(tmp_path):
    rows = [([4, 5], 5), ("Rome", "Rome"), ([1200.5, "x"], "1,200.50"), (7, 8)]
    lines = [json.dumps({"truth": truth, "prediction": answer}) for truth, answer in rows]
    (tmp_path / "run.jsonl").write_text("\n".join(lines))
    calls = cc.load(tmp_path / "run.jsonl", task="extraction").calls
    assert list(calls.outcome) == ["correct", "correct", "correct", "wrong"]


def test_brackets_that_are_the_answer_stay_text():
    truths, answers = ["[1, 2]", "['a', 'b']", "[sic]", "x"], ["1", "['a', 'b']", "[sic]", "[]"]
    assert outcomes(truths, answers) == ["wrong", "correct", "correct", "missed"]


def test_lm_evaluation_harness_samples_read_as_they_are(tmp_path):
    rows = [("18", "18", 1.0), ("['NYC', 'New York']", "New York", 1.0), ("3", "[invalid]", 0.0)]
    samples = [
        {"doc_id": i, "doc": {"question": "?"}, "target": target, "resps": [[f"So {answer}"]]}
        | {"filtered_resps": [answer], "metrics": ["exact_match"], "exact_match": match}
        for i, (target, answer, match) in enumerate(rows)
    ]
    (path := tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, samples)))
    named = {"task": "extraction", "truth": "target", "prediction": "filtered_resps"}
    for judge in ({}, {"correct": "exact_match"}):
        result = cc.analyse(path, id="doc_id", **named, **judge)
        assert result["metrics"].value[0] == pytest.approx(2 / 3)


def test_an_abstention_is_spelled_as_leniently_as_an_answer():
    found = outcomes(["a", "", ""], ["Unanswerable.", "UNANSWERABLE", "x"], **FIELDS, **LENIENT)
    assert found == ["missed", "silent", "spurious"]


@pytest.mark.parametrize(
    ("truth", "prediction", "problem"),
    [
        (["a", ""], ["a", "b"], "row 1.*blank_truth='none'"),
        ([["a"], []], ["a", "b"], "row 1.*blank_truth='none'"),
        (["a", "b"], ["a", "N/A"], "row 1.*missing='N/A'"),
        ([["a"], ["b", "NA"]], ["a", "b"], "row 1.*missing='NA'"),
        (["a", "b"], [["a"], ["b", "c"]], "row 1.*holds lists"),
    ],
)
def test_ambiguous_cells_stop(truth, prediction, problem):
    with pytest.raises(cc.InputError, match=problem):
        outcomes(truth, prediction)


def test_a_judge_outranks_the_comparison():
    run = {
        "truth": ["a", "a", "a", "a", "", ""],
        "prediction": ["b", "a", "a", "", "x", "It does not say."],
        "judge": ["PASS", "fail", "", "fail", "fail", "pass"],
    }
    found = [
        cc.extraction.score(run, correct="judge", blank_truth=blank).outcome.tolist()
        for blank in ("none", "unknown")
    ]
    assert found[0] == ["correct", "wrong", "unjudged", "missed", "spurious", "silent"]
    assert found[1] == [*found[0][:4], "wrong", "correct"]


def test_a_judge_needs_no_truth_and_no_prediction():
    run = {"doc": [1, 1, 2, 2], "judge": ["correct", "correct", "correct", "incorrect"]}
    result = cc.analyse(run, task="extraction", correct="judge", document="doc")
    assert result["metrics"].set_index("metric").value.dropna().to_dict() == {
        "accuracy": 0.75,
        "all_right": 0.5,
    }


def test_an_abstention_that_a_judge_passes_is_silent():
    run = {"prediction": ["unanswerable"] * 2, "judge": ["pass", "fail"]}
    calls = cc.extraction.score(run, correct="judge", missing="unanswerable")
    assert calls.outcome.tolist() == ["silent", "missed"]


def test_a_column_is_not_scored_against_itself():
    with pytest.raises(cc.InputError, match="both the truth and the prediction"):
        cc.extraction.score({"truth": ["a"]}, prediction="truth")


def test_polars_lists_are_read():
    tokens = [[{"token": "b", "logprob": -1.0}], []]
    run = pl.DataFrame({"truth": [["a", "b"], ["c"]], "prediction": [["b"], ["d"]], "p": tokens})
    calls = cc.extraction.score(run, confidence="p", logprob=True)
    assert (calls.outcome.tolist(), calls.confidence[0]) == (["correct", "wrong"], -1)


def forms(seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(["a", ""], 600, p=[0.8, 0.2])
    given = np.where(rng.random(600) < 0.8, truth, rng.choice(["b", ""], 600))
    run = {"form": np.arange(600) // 4, "field": np.arange(600) % 4}
    return pd.DataFrame(run | {"truth": truth, "prediction": given})


def test_all_right_is_a_share_of_documents_with_their_exact_interval():
    run = forms().sample(frac=1, random_state=0)
    whole = (run.truth == run.prediction).groupby(run.form).all()
    loaded = cc.load(run, task="extraction", document="FORM", blank_truth="none")
    row = cc.analyse(loaded)["metrics"].set_index("metric").loc["all_right"]
    exact = stats.binomtest(whole.sum(), len(whole)).proportion_ci()
    assert (loaded.cluster, row.n, row.value) == ("form", 150, pytest.approx(whole.mean()))
    assert (row.ci_low, row.ci_high) == pytest.approx(exact, abs=0.003)


def test_a_document_with_an_unjudged_field_is_left_out_and_said_to_be():
    run = {"doc": [*"aabbcc"], "truth": [*"xxxxx", ""], "prediction": [*"xxxyxx"]}
    result = cc.analyse(run, task="extraction", document="doc", blank_truth="unknown")
    assert result["metrics"].iloc[-1][["value", "n"]].tolist() == [0.5, 2]
    assert result["findings"].text.str.contains("1 of 2. That leaves out 1").any()


def test_fields_are_sliced_and_releases_compared():
    old, options = forms(), {"task": "extraction", "document": "form", "blank_truth": "none"}
    keyed = old[old.truth != ""]
    table = cc.extraction.metrics(cc.load(old, **options).calls, by="field")
    expected = (keyed.truth == keyed.prediction).groupby(keyed.field).mean()
    assert table[table.metric == "accuracy"].value.tolist() == pytest.approx(expected.tolist())
    new = old.assign(prediction=old.truth).sample(frac=1, random_state=0)
    change = cc.compare(old, new, id=["form", "field"], **options).set_index("metric")
    assert change.loc["all_right", ["new", "verdict", "paired"]].tolist() == [1, "better", True]


def test_wrong_answers_that_an_option_would_forgive_are_counted():
    run = {"truth": ["a"] * 4, "prediction": ["A", "a.", "A.", "b"], "n": [1, 2, 3, 4]}
    table = cc.analyse(run, task="extraction", count="n")["near_misses"]
    assert dict(table.to_numpy()) == {
        "--ignore-case": 1,
        "--strip-punctuation": 2,
        "--ignore-case --strip-punctuation": 3,
    }


def test_a_field_named_total_is_no_summary_row():
    amounts = [100, 20, 120, 50, 10, 60]
    run = {"field": ["net", "tax", "total"] * 2, "truth": amounts, "prediction": amounts}
    assert len(cc.load(run, task="extraction").calls) == 6


@pytest.mark.parametrize(
    "cell", ["tensor([-0.25, -0.75], device='cuda:0')", "tensor(-0.5)", "[tensor(-0.5)]"]
)
def test_log_probabilities_are_read_as_pytorch_prints_them(cell):
    assert cc.calls({"correct": [True], "confidence": [cell]}, logprob=True).confidence[0] == -0.5


def test_the_quick_test_parts_no_texts_that_some_options_spell_alike():
    rng, alike = random.Random(0), []
    pieces = [*"0015.,-+ _/eEaAßé$", "00", "000", "SS", "e3", "−"]
    for case, marks in ((False, False), (True, False), (False, True), (True, True)):
        firsts = {}
        for _ in range(10_000):
            text = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
            first = firsts.setdefault(
                spelled(text, ignore_case=case, strip_punctuation=marks), text
            )
            alike += [(first, text)] * (first != text)
    pairs = pd.DataFrame([*alike, ("room 12", "room 21")])
    assert len(alike) > 1000
    assert may_match(pairs[0], pairs[1]).tolist() == [True] * len(alike) + [False]
