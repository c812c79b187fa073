"""Log-probabilities as confidences, in any task."""

import json

import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.analyse import analysed
from confcal.analysis.loading import loaded

TOKENS = [[-0.5, -1.5], [-0.25], [], None, [None, -2.0], [-0.1, -np.inf]]
MEANS = [-1, -0.25, np.nan, np.nan, -2, -np.inf]


def records(tokens):
    return tokens and [{"token": "a, [b]", "logprob": x, "top_logprobs": []} for x in tokens]


def run(n=400):
    rng = np.random.default_rng(0)
    # Tenths lie on the edges of calibration's bins.
    p = rng.integers(1, 11, n) / 10
    right = rng.random(n) < p**2
    sides = {"truth": "C", "prediction": np.where(right, "C", "D"), "ok": right}
    return pd.DataFrame(sides | {"p": p, "logs": [[2 * x, 0.0] for x in np.log(p)]})


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv", "table"])
@pytest.mark.parametrize("shape", [lambda x: x, records], ids=["numbers", "records"])
def test_tokens_are_averaged_however_they_are_saved(form, shape, tmp_path):
    table = pd.DataFrame({"correct": True, "confidence": [*map(shape, TOKENS)]})
    path = tmp_path / f"run.{form}"
    if form == "jsonl":
        path.write_text("\n".join(map(json.dumps, table.to_dict("records"))))
    elif form != "table":
        # Python writes an infinity in a record as no literal that can be read back.
        table = table[:-1] if (form, shape) == ("csv", records) else table
        getattr(table, f"to_{form}")(path, index=False)
    calls = cc.load(table if form == "table" else path, logprob=True).calls
    np.testing.assert_array_equal(calls.confidence, MEANS[: len(table)])


@pytest.mark.parametrize(
    "cell",
    [
        "[-0.5 -1.5]",
        "-0.5 -1.5",
        "[np.float64(-0.5), np.float32(-1.5)]",
        "[[-0.5,-1.5]]",
        np.array([-0.5, -1.5]),
        [[-0.5, -1.5]],
        {"content": records([-0.5, -1.5])},
        {"tokens": ["a", "b"], "token_logprobs": [-0.5, -1.5]},
        [-0.5, -9999, -1.5],
    ],
)
def test_other_shapes_of_a_list(cell):
    table = {"correct": [True, False], "confidence": pd.Series([cell, -3], dtype=object)}
    assert cc.calls(table, logprob=True, missing=-9999).confidence.tolist() == [-1, -3]


@pytest.mark.parametrize(
    ("cells", "options", "problem"),
    [
        ([-0.5, 0.9], {"logprob": True}, "row 1.*'0.9' is above 0.*logprob="),
        ([[-1], [-5, 0.9]], {"logprob": True}, "row 1.*'0.9' is above 0"),
        ([[-1], [[-1, -2], [-3]]], {"logprob": True}, "row 1.*is not a number"),
        ([[{"p": 1}], []], {"logprob": True}, "no key 'logprob'"),
        ([-1, -2], {"logprob": True, "lower_is_surer": True}, "logprob= or lower_is_surer="),
        ([[-1], [-1, -2]], {}, "row 1.*give logprob="),
        (["[-1]", "[-1, -2]"], {}, "give logprob="),
    ],
)
def test_what_is_no_log_probability_stops(cells, options, problem):
    with pytest.raises(cc.InputError, match=problem):
        cc.load({"correct": [True, False], "confidence": cells}, **options)


@pytest.mark.parametrize("task", [None, "key", "classification", "extraction"])
def test_calibration_reads_probabilities_and_gates_keep_the_logarithms(task):
    options = {"task": task} if task else {"correct": "ok"}
    plain = cc.analyse(run(), confidence="p", threshold=0.55, **options)
    logs = cc.analyse(run(), confidence="logs", logprob=True, threshold=np.log(0.55), **options)
    for name in ("calibration", "reliability", "discrimination"):
        pd.testing.assert_frame_equal(logs[name], plain[name])
    assert logs["gate"].precision[0] == plain["gate"].precision[0]
    np.testing.assert_allclose(logs["bands"].low, np.log(plain["bands"].low))


def test_a_scanned_run_gives_the_same(tmp_path):
    run().to_parquet(path := tmp_path / "run.parquet")
    settings = cc.RunSettings(path, task="classification", confidence="logs", logprob=True)
    scanned = loaded(settings, most_rows=10)
    expected = cc.calibration(cc.calls(run(), confidence="p", correct="ok"))
    assert scanned.scanned
    assert analysed(scanned)["calibration"].value.tolist() == pytest.approx(expected.value.tolist())


def test_calls_and_tallies_remember_it_through_a_file(tmp_path):
    plain = cc.calls(run(), confidence="p", correct="ok")
    calls = cc.calls(run(), confidence="logs", correct="ok", logprob=True)
    own = cc.load(run(), confidence="logs", correct="ok", logprob=True).tally
    for table in (calls, cc.tally(calls), cc.tally(own)):
        table.to_csv(tmp_path / "saved.csv", index=False)
        saved = cc.read(tmp_path / "saved.csv")
        pd.testing.assert_frame_equal(cc.calibration(saved), cc.calibration(plain))


def test_a_recalibration_map_takes_the_logarithms():
    plain, logs = (
        cc.recalibrate(cc.calls(run(), correct="ok", **how), method="isotonic")
        for how in ({"confidence": "p"}, {"confidence": "logs", "logprob": True})
    )
    assert logs.apply(np.log([0.2, 0.9])) == pytest.approx(plain.apply([0.2, 0.9]))
    assert logs.evaluation.before.tolist() == pytest.approx(plain.evaluation.before.tolist())


def test_two_runs_are_compared():
    options = {"correct": "ok", "confidence": "logs", "logprob": True}
    logs = cc.compare(run(), run().assign(ok=run().p > 0.5), **options)
    plain = cc.compare(run(), run().assign(ok=run().p > 0.5), correct="ok", confidence="p")
    pd.testing.assert_frame_equal(logs, plain)


def test_logarithms_without_the_option_are_told_of_it():
    findings = cc.analyse({"correct": [True, False], "confidence": [-0.1, -2.0]})["findings"]
    assert "logprob" in findings.set_index("topic").text["calibration"]


@pytest.mark.parametrize(
    "words", [("pass", "FAIL"), ("correct", "incorrect"), ("Correct", "wrong")]
)
def test_verdicts_may_be_words(words):
    assert cc.calls({"correct": words}).outcome.tolist() == ["correct", "wrong"]
    assert cc.calls({"correct": words[::-1]}).outcome.tolist() == ["wrong", "correct"]
