import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sklearn

import confcal as cc
from confcal.tasks import classification
from confcal.tasks.classification.classes import MOST_CLASSES
from tests.tasks import checks
from tests.tasks.checks import close, values


def score(truth, prediction, **options):
    return classification.score(pd.DataFrame({"truth": truth, "prediction": prediction}), **options)


def simulated(n, classes, seed=0):
    """Uneven classes, some on one side only, with tied scores."""
    rng = np.random.default_rng(seed)
    true = (rng.random(n) ** 2 * classes).astype(int)
    given = np.where(rng.random(n) < 0.6, true, rng.integers(1, classes + 1, n))
    run = pd.DataFrame({"truth": true, "prediction": given})
    return run.assign(**{f"p_{k}": (rng.random(n) + (true == k) / 2).round(1) for k in range(3)})


def gappy(n, classes):
    """A run with all six outcomes."""
    run, row = simulated(n, classes), np.arange(n)
    return run.assign(
        truth=run["truth"].mask(row % 11 == 10),
        prediction=run["prediction"].mask(row % 7 == 6),
        has_truth=row % 6 != 0,
    )


def test_the_matrix_has_three_forms_with_empty_lines_null_unlike_sklearn(cases):
    given, expected = (cases["cls-confusion-three-ways"][side] for side in ("input", "expected"))
    calls = score(given["truth"], given["pred"])
    for normalize, name in ((None, "counts"), ("true", "by_true"), ("predicted", "by_pred")):
        table = classification.confusion(calls, normalize=normalize)
        assert table["truth"].unique().tolist() == expected["labels"]
        close(table["value"].to_numpy().reshape(4, 4), expected[name])
    assert not sklearn.confusion_matrix(given["truth"], given["pred"], normalize="true")[3].any()


def test_macro_means_skip_and_name_undefined_classes_unlike_sklearns_default(cases):
    case = cases["cls-undefined-precision-recall"]
    given, expected = case["input"], case["expected"]
    scored = classification.TASK.examine(pd.DataFrame(given), prediction="pred")
    table, found = (
        classification.per_class(scored.calls),
        values(classification.metrics(scored.calls)),
    )
    for rate in ("precision", "recall", "f1", "fpr"):
        close(table[rate], expected[rate])
    for name in ("accuracy", "macro_precision", "macro_recall", "macro_f1"):
        close(found[name], expected[name])
    assert ["'elk'" in scored.findings[0].detail, "'yak'" in scored.findings[1].detail] == [1, 1]
    default = sklearn.precision_score(*given.values(), average="macro", zero_division=0)
    assert default < found["macro_precision"]


def test_a_run_with_no_positives_has_no_f1_unlike_sklearn(cases):
    given, expected = (cases["cls-no-positives"][side] for side in ("input", "expected"))
    run = pd.DataFrame({name: given[name] for name in ("truth", "pred", "score")})
    calls = classification.score(run, prediction="pred", positive=given["positive"], score="score")
    found = values(classification.metrics(calls))
    close([found[name.replace("auroc", "class_auroc")] for name in expected], [*expected.values()])


def test_only_a_trailing_point_zero_makes_two_labels_one(cases):
    given, expected = (cases["cls-labels-look-numeric"][side] for side in ("input", "expected"))
    calls = classification.score(
        pd.read_csv(io.StringIO(given["csv"]), dtype=str), prediction="pred"
    )
    assert classification.per_class(calls)["class"].tolist() == expected["labels"]
    close(values(classification.metrics(calls))["accuracy"], expected["accuracy"])


def test_tied_class_scores_earn_half_and_the_top_class_is_the_answer(cases):
    given, expected = (cases["cls-auroc-ties-ovr"][side] for side in ("input", "expected"))
    run = pd.DataFrame(given["scores"], columns=given["labels"]).add_prefix("p_")
    calls = classification.score(run.assign(truth=given["truth"]), class_scores="p_")
    close(classification.per_class(calls)["class_auroc"], expected["auroc_per_class"])
    close(values(classification.metrics(calls))["class_auroc"], expected["auroc_macro"])
    assert "".join(calls["prediction"]) == "aaabca"
    close(calls["confidence"], np.max(given["scores"], axis=1))


@pytest.mark.parametrize(("n", "classes"), [(25, 3), (40, 30), (300, 8), (6_000, 200)])
def test_metrics_agree_with_sklearn(n, classes):
    run = simulated(n, classes, seed=n)
    true, given = run["truth"], run["prediction"]
    calls = classification.score(run, positive=0, score="p_0")
    found = values(classification.metrics(classification.score(run)))
    matrices = sklearn.multilabel_confusion_matrix(true, given).reshape(-1, 4)
    close(classification.per_class(calls)[["tn", "fp", "fn", "tp"]], matrices)
    tn, fp, fn, tp = matrices.T
    fpr = fp / (fp + tn)
    means = {"macro": fpr.mean(), "micro": fp.sum() / (fp + tn).sum()}
    for mean, rate in (means | {"weighted": np.average(fpr, weights=tp + fn)}).items():
        expected = sklearn.precision_recall_fscore_support(
            true, given, average=mean, zero_division=np.nan
        )
        rates = [found[f"{mean}_{name}"] for name in ("precision", "recall", "f1", "fpr")]
        close(rates, [*expected[:3], rate])
    found = values(classification.metrics(calls))
    expected = sklearn.precision_recall_fscore_support(true == 0, given == 0, average="binary")
    close([found[name] for name in ("precision", "recall", "f1", "fpr")], [*expected[:3], fpr[0]])
    close(found["class_auroc"], sklearn.roc_auc_score(true == 0, run["p_0"]))
    curve = sklearn.roc_curve(true == 0, run["p_0"], drop_intermediate=False)
    close(classification.roc(calls)[["fpr", "tpr", "threshold"]].fillna(np.inf).T, curve)
    counts = classification.confusion(calls)["n"]
    close(counts, sklearn.confusion_matrix(true, given).ravel())


def test_a_weighted_mean_with_no_weight_is_null_unlike_sklearn():
    calls = classification.judged(pd.DataFrame({"truth": ["a"], "prediction": ["b"]}))
    assert np.isnan(values(classification.metrics(calls))["weighted_precision"])
    assert sklearn.precision_score(["a"], ["b"], average="weighted", zero_division=np.nan) == 0


def test_no_answer_lowers_recall_and_other_rows_stay_out():
    run = pd.DataFrame(
        {"truth": ["a", "a", None, "a", None], "prediction": ["a", "", "a", "a", "z"]}
    )
    run = run.assign(has_truth=[1, 1, 1, 0, 0], unmatched=[0, 0, 0, 0, 1])
    calls = classification.score(run)
    assert " ".join(calls["outcome"]) == "correct missed unjudged spurious unjudged"
    assert classification.per_class(calls)[["precision", "recall"]].to_numpy().tolist() == [
        [1, 0.5]
    ]
    table = classification.confusion(calls, normalize="true")
    assert (table["prediction"].isna().tolist(), table["value"].tolist()) == ([0, 1], [0.5, 0.5])


def test_one_score_with_no_predictions_is_ranked_but_not_cut():
    run = pd.DataFrame({"truth": [1, 0, 1, 0], "p": [90, 70, 60, 10]})
    calls = classification.score(run, positive=1.0, score="p")
    assert set(calls["outcome"]) == {"unjudged"}
    found = values(classification.metrics(calls))
    assert {name: value for name, value in found.items() if value >= 0} == {"class_auroc": 0.75}
    assert "75%" in checks.assert_reports("classification", run, positive=1, score="p").headline


def test_a_prediction_column_outranks_the_scores_and_is_never_taken_for_one():
    run = pd.DataFrame({"truth": ["a", "b"], "prediction": ["b", None], "pa": 0.7, "pb": 0.3})
    calls = classification.judged(run, class_scores="p")
    close(calls["confidence"], [0.3, None])


@pytest.mark.parametrize(
    ("truth", "prediction", "options", "message"),
    [
        (["Cat", "Dog", "1"], ["cat", "dog", "1"], {}, "add ignore_case="),
        (["cat", "dog"], [0, 1], {}, "share no label"),
        (["yes", "no"], ["yes", "no"], {"positive": "Yes"}, "did you mean 'yes'"),
        (["a"], ["a"], {"positive": " "}, "positive= is blank"),
        (["a"], ["a"], {"score": "truth"}, "score= needs positive="),
        (["a"], ["a"], {"class_scores": "p_"}, "two or more columns"),
        (range(MOST_CLASSES + 1), 0, {}, "limit of 200,000 classes"),
    ],
)
def test_labels_that_cannot_be_meant_are_refused(truth, prediction, options, message):
    with pytest.raises(cc.InputError, match=message):
        score(truth, prediction, **options)


def test_case_is_kept_unless_asked():
    sides = ["a", "A", "b"], ["A", "A", "b"]
    assert " ".join(score(*sides)["outcome"]) == "wrong correct correct"
    assert set(score(*sides, ignore_case=True, positive="A")["outcome"]) == {"correct"}


def test_batches_grouped_and_counted_give_the_full_runs_tables():
    run = gappy(3_000, 40).drop(columns=["p_0", "p_1", "p_2"])
    batches = pd.concat(classification.judged(run[at : at + 500]) for at in range(0, 3_000, 500))
    keys = ["truth", "prediction", "has_truth"]
    grouped = batches.groupby(keys, dropna=False).size().reset_index(name="count")
    full, short = (
        classification.TASK.examine(run),
        classification.TASK.examine(grouped, count="count"),
    )
    assert full.findings == short.findings
    for name, table in full.tables.items():
        pd.testing.assert_frame_equal(table, short.tables[name], check_exact=True)
    expected = classification.metrics(full.calls)
    for calls in (short.calls, batches, pl.from_pandas(full.calls)):
        pd.testing.assert_frame_equal(classification.metrics(calls), expected)


def test_21_000_classes_are_scored_and_only_the_full_matrix_is_refused():
    run = simulated(60_000, 21_843)
    checks.assert_reports("classification", run)
    calls = classification.score(run)
    assert classification.confusions(calls)["n"].sum() == (calls["outcome"] == "wrong").sum()
    with pytest.raises(cc.InputError, match="give top="):
        classification.confusion(calls)


def test_charts_of_large_tables_show_a_part():
    calls = classification.score(
        simulated(9_000, 100).assign(s=range(9_000)), positive=1, score="s"
    )
    for chart, table in (
        (cc.charts.confusion, classification.confusion(calls, normalize="true")),
        (cc.charts.per_class, classification.per_class(calls)),
        (cc.charts.class_roc, classification.roc(calls)),
    ):
        assert 20 < max(map(len, chart(table).to_dict()["datasets"].values())) < 700


def test_long_labels_are_shortened_and_stay_apart():
    run = simulated(2_000, 25)[["truth", "prediction"]].map(lambda k: f"{'語' * 99}{k}{'語' * 99}")
    checks.assert_reports("classification", run)
    assert classification.TASK.examine(run).tables["confusion"]["truth"].nunique() == 20


def test_published_accuracies_and_macro_f1_reproduce(reference_data):
    folder = reference_data / "classifier-top1"
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        run = pd.read_csv(folder / name)
        calls = classification.score(run, truth="true_label", prediction="pred_label")
        found = values(classification.metrics(calls))
        close([found["accuracy"], found["macro_f1"]], [expected["accuracy"], expected["macro_f1"]])


def test_influences_are_derivatives():
    options = {"positive": 1, "class_scores": "p_"}
    checks.assert_influences_are_derivatives("classification", gappy(24, 5), **options)


def test_counts_equal_repeated_rows():
    checks.assert_counts_equal_repeats("classification", gappy(400, 30), class_scores="p_")


@pytest.mark.parametrize("rows", [0, 2, 500])
def test_any_run_gets_a_finding_and_charts(rows):
    run = gappy(500, 3).head(rows)
    assert checks.assert_reports("classification", run, positive=0, class_scores="p_").headline


@pytest.mark.parametrize("labels", [["owl", "cat", "elk"], [10, 2, 33], [True, False], [1.0, 0.0]])
def test_a_models_matrix_of_probabilities_gives_sklearns_figures(labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score, roc_auc_score

    rng = np.random.default_rng(0)
    places = rng.integers(len(labels), size=300)
    truth, seen = np.array(labels)[places], rng.normal(places[:, None], size=(300, 2))
    model = LogisticRegression().fit(seen, truth)
    matrix = model.predict_proba(seen)
    expected = {
        "accuracy": model.score(seen, truth),
        "macro_f1": f1_score(truth, model.predict(seen), average="macro"),
        "class_auroc": roc_auc_score(
            truth, matrix if len(labels) > 2 else matrix[:, 1], multi_class="ovr"
        ),
    }
    shuffled = pd.Series(truth, rng.permutation(300))
    for given in (truth, shuffled, {"truth": truth}, shuffled.to_frame("truth")):
        calls = classification.score(given, class_scores=matrix, classes=model.classes_)
        found = values(classification.metrics(calls))
        close([found[name] for name in expected], list(expected.values()))
        close(calls["confidence"], matrix.max(axis=1))


@pytest.mark.parametrize(
    ("classes", "message"),
    [(None, "needs its classes"), (["a", "b", "c"], "shape is"), (["a", "a"], "each class once")],
)
def test_a_matrix_must_fit_its_classes(classes, message):
    with pytest.raises(cc.InputError, match=message):
        classification.score(["a", "b"], class_scores=np.eye(2), classes=classes)


def _two_classes():
    rng = np.random.default_rng(0)
    p = rng.beta(0.3, 2, 2000)
    truth, answer = (np.where(x, "fraud", "ok") for x in (rng.random(2000) < p, p > 0.5))
    columns = {"p": p, "logit": np.log(p / (1 - p)), "sure": np.maximum(p, 1 - p)}
    return pd.DataFrame({"truth": truth, "prediction": answer, "p_ok": 1 - p, **columns})


@pytest.mark.parametrize(
    ("column", "label"), [("p", "fraud"), ("logit", "fraud"), ("p_ok", "ok"), ("sure", None)]
)
def test_a_confidence_that_is_one_classs_score_is_called_that(column, label):
    said = repr(cc.analyse(_two_classes(), task="classification", confidence=column))
    assert "--lower-is-surer" not in said
    assert (f"--task binary --positive '{label}'" in said) if label else "one class" not in said


def test_accuracy_stands_beside_that_of_always_giving_the_commonest_class():
    run = _two_classes()
    findings = cc.analyse(run, task="classification")["findings"].set_index("topic")
    baseline = (run.truth == "ok").mean()
    assert findings.headline["answers"].endswith(f"always giving 'ok' would get {baseline:.1%}.")


@pytest.mark.parametrize("option", ["min_precision", "min_recall", "threshold"])
def test_a_gate_with_a_positive_class_stops_and_names_the_binary_task(option):
    with pytest.raises(cc.InputError, match="binary"):
        cc.analyse(_two_classes(), task="classification", positive="fraud", **{option: 0.9})
