"""Many systems, as files and as the columns of one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import confcal as cc

N = 300
LABELS = {"task": "classification", "independent": True}


@pytest.fixture
def wide():
    """`a` is the most accurate, but only the confidence of `c` tells its errors."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"i{n}" for n in range(N)], "truth": rng.choice(["x", "y"], N)})
    for name, accuracy in {"a": 0.82, "b": 0.8, "c": 0.6}.items():
        right = rng.permutation(N) < round(accuracy * N)
        table[name] = np.where(right, table["truth"], "z")
        table[f"{name}_conf"] = (rng.random(N) + right * (name == "c")) / 2
    return table


def apart(wide, name):
    own = {name: "prediction", f"{name}_conf": "confidence"}
    return wide[["id", "truth", *own]].rename(columns=own)


def ranked(*runs, **options):
    names = None if "system" in options else list("abc")
    return cc.analyse_systems(*runs, names=names, **options)["systems"].set_index("system")


def said(result, topic):
    return " ".join(result["findings"].query("topic == @topic")["text"])


def test_p_values_are_mcnemars_times_the_number_of_pairs(wide):
    table = ranked(wide, system="*", **LABELS)
    assert table["verdict"].to_dict() == {"a": "leader", "b": "tied", "c": "behind"}
    assert table["value"].tolist() == pytest.approx([0.82, 0.8, 0.6])
    a, c = (wide[name] == wide["truth"] for name in "ac")
    exact = stats.binomtest((a & ~c).sum(), (a != c).sum()).pvalue
    assert table["p_value"]["c"] == pytest.approx(3 * exact)
    assert table["auroc"]["a"] == pytest.approx(roc_auc_score(a, wide["a_conf"]))


def test_two_systems_are_tested_as_two_releases_are(wide):
    options = {"task": "classification", "cluster": "pack"}
    runs = [apart(wide, name).assign(pack=np.arange(N) // 10) for name in "ba"]
    change = cc.compare(*runs, **options).iloc[0]
    row = cc.analyse_systems(*runs, **options)["systems"].iloc[1]
    assert (row.p_value, row.gap_high) == pytest.approx((change.p_value, change.ci_high))


def test_files_in_any_order_of_rows_rank_as_columns_do(wide, confcal):
    for seed, name in enumerate("abc"):
        apart(wide, name).sample(frac=1, random_state=seed).to_csv(f"{name}.csv", index=False)
    wide.to_csv("wide.csv", index=False)
    options = ("--task", "classification", "--min-precision", 0.9, "--json")
    files, columns = (
        pd.DataFrame(json.loads(confcal("compare", *runs, *options)[1])["tables"]["systems"])
        for runs in (["c.csv", "a.csv", "b.csv"], ["wide.csv", "--system", "*"])
    )
    assert files["system"].tolist() == list("abc")
    pd.testing.assert_frame_equal(files, columns)


def test_the_advice_names_the_leader_its_rivals_and_who_keeps_most(wide):
    result = cc.analyse_systems(wide, system="*", min_precision=0.95, **LABELS)
    assert result.findings[0][:3] == (
        "advice",
        "not shown",
        "a leads, but is not shown to be the best.",
    )
    assert "b cannot be told from a, which does not mean as good" in said(result, "advice")
    assert "c keeps the most right answers" in said(result, "advice")
    row = result["systems"].set_index("system").loc["c"]
    assert (
        row.kept_exact == ((wide["c"] == wide["truth"]) & (wide["c_conf"] >= row.threshold)).sum()
    )
    alone = cc.analyse_systems(wide, system=["a", "c"], **LABELS)
    assert alone.findings[0][:3] == ("advice", "ship", "Choose a.")


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("judged", [False, True])
def test_no_system_gains_by_leaving_out_the_items_that_it_gets_wrong(wide, place, judged):
    runs = [apart(wide, name) for name in "abc"]
    right = [run["prediction"] == run["truth"] for run in runs]
    if judged:
        runs = [run[["id"]].assign(correct=each) for run, each in zip(runs, right, strict=True)]
    runs[place] = runs[place][right[place]]
    table = ranked(*runs, **({} if judged else LABELS))
    assert table["value"].tolist() == pytest.approx([0.82, 0.8, 0.6])
    assert table["missed"].iloc[place] == (~right[place]).sum() == table["missed"].sum()


def test_a_blank_truth_or_verdict_is_no_way_out_either(wide):
    runs = [apart(wide, name) for name in "abc"]
    runs[2]["truth"] = wide["truth"].where(wide["c"] == wide["truth"])
    assert ranked(*runs, **LABELS)["value"]["c"] == pytest.approx(0.6)
    verdicts = {"a": [True, True, False, None], "b": [True, None, None, None]}
    assert ranked(verdicts, system="*")["value"].tolist() == pytest.approx([2 / 3, 1 / 3])


def test_withheld_confidences_win_no_contest_and_none_at_all_give_no_gate(wide):
    hidden = wide["c_conf"].where((wide["c"] == wide["truth"]) | (wide.index % 20 == 0))
    result = cc.analyse_systems(wide.assign(c_conf=hidden), system="*", **LABELS)
    unrated = result["systems"].set_index("system")["unrated"]
    assert unrated["c"] == pytest.approx(hidden.isna().mean())
    assert said(result, "ranking").startswith(("a has", "b has"))
    table = ranked(wide.drop(columns="c_conf"), system="*", threshold=0.3, **LABELS)
    assert table["kept_exact"].isna().to_dict() == {"a": False, "b": False, "c": True}


def test_a_pattern_does_not_take_the_counts_for_a_system():
    table = {"truth": [1, 1, 2], "a": [1, 2, 2], "b": [2, 1, 2], "count": [50, 10, 40]}
    assert ranked(table, system="*", count="count", **LABELS)["value"].tolist() == [0.9, 0.5]
    with pytest.raises(cc.InputError, match="count="):
        ranked(table, system="*", **LABELS)


def test_a_forecaster_that_skips_many_items_is_not_ranked():
    errors = np.arange(1.0, 201)
    table = {
        "truth": 0 * errors,
        "a": errors,
        "b": 2 * errors,
        "shy": np.where(errors < 9, 0, np.nan),
    }
    result = cc.analyse_systems(table, system="*", task="regression")
    assert result["systems"]["value"].tolist() == pytest.approx([100.5, 201, np.nan], nan_ok=True)
    assert "shy: there is nothing to measure on 192" in said(result, "caveat")
    assert result.findings[0].verdict == "not shown"
    # Nor is it where that leaves only one to rank.
    pair = ranked(table, system=["a", "shy"], task="regression")
    assert pair["value"].dropna().to_dict() == {"a": 100.5}
    # One gap costs all the systems that one item.
    table["shy"] = np.where(errors < 200, errors, np.nan)
    assert ranked(table, system="*", task="regression")["value"].tolist() == [100, 100, 200]


@pytest.fixture
def scores():
    rng = np.random.default_rng(1)
    truth = rng.random(N) < 0.3
    noisy = {name: (truth * k + rng.random(N)) / 2 for name, k in {"a": 0.6, "b": 0.3}.items()}
    return pd.DataFrame({"truth": truth, **noisy})


def test_a_score_that_is_withheld_counts_as_an_error(scores):
    scores["shy"] = scores["b"].where((scores["b"] > 0.3) == scores["truth"])
    table = ranked(scores, system="*", task="binary")
    assert table["value"]["a"] == pytest.approx(average_precision_score(scores.truth, scores.a))
    assert table["auroc"]["a"] == pytest.approx(roc_auc_score(scores.truth, scores.a))
    assert (table.loc["shy", ["value", "auroc"]] < table.loc["b", ["value", "auroc"]]).all()


@pytest.mark.parametrize("mistakes", [20, 0])
def test_bad_values_are_named_and_cost_only_their_own_system(scores, mistakes):
    clean = ranked(scores, system="*", task="binary")
    scores["stray"] = scores["b"].mask(scores.index == 5, -0.01)
    scores["text"] = scores["b"].astype("str").mask(scores.index == 7, "oops")
    result = cc.analyse_systems(scores, system="*", task="binary", mistakes=mistakes)
    table = result["systems"].set_index("system")
    figures = ["value", "auroc", "brier"]
    pd.testing.assert_frame_equal(table.loc[["a", "b"], figures], clean[figures])
    assert table.loc["stray", figures].isna().tolist() == [False, False, True]
    assert table.loc["text"].isna().all()
    assert "stray: " in said(result, "caveat") and "text: its values" in said(result, "caveat")
    assert ("row 7, column 'text': 'oops'" in said(result, "caveat")) == bool(mistakes)
    assert ("oops" in result.to_json()) == bool(mistakes)


@pytest.mark.parametrize(
    ("answers", "confidences", "options"),
    [
        ("{}", "confidence.{}", {"system": "*"}),
        ("pred_{}", "conf_{}", {"system": "pred_*"}),
        ("{}_prediction", "{}_Confidence", {"system": [f"{x}_prediction" for x in "abc"]}),
        ("out_{}", "p_{}", {"system": "out_*", "confidence": "p_*"}),
        ("{}", "{}_score", {"system": "*", "confidence": "*_score"}),
    ],
)
def test_each_system_finds_its_own_confidence(wide, answers, confidences, options):
    names = {x: answers.format(x) for x in "abc"} | {
        f"{x}_conf": confidences.format(x) for x in "abc"
    }
    table = ranked(wide.rename(columns=names), **options, **LABELS)
    expected = [roc_auc_score(wide[x] == wide["truth"], wide[f"{x}_conf"]) for x in "abc"]
    assert table["auroc"].tolist() == pytest.approx(expected)


def test_a_confidence_of_nobodys_is_not_taken_for_everybodys(wide):
    table = wide[["truth", "a", "b"]].assign(confidence=wide["a_conf"])
    assert ranked(table, system="*", **LABELS)["auroc"].isna().all()


def test_a_slice_where_the_leader_loses_is_named(wide):
    wide["site"] = np.where(np.arange(N) < 40, "dark", "light")
    wide["a"] = wide["truth"].mask(wide["site"] == "dark", "z")
    result = cc.analyse_systems(wide, system=["a", "c"], by="site", **LABELS)
    expected = "a is behind another system in 1 of 2 slices by site. Among them: dark."
    assert said(result, "slices") == expected


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("compare a.csv", "give two runs or more"),
        ("compare a.csv b.csv --system a", "give two runs or more"),
        ("compare wide.csv --system a", "needs two systems or more"),
        ("compare wide.csv --system a --system q*", "no column fits 'q*'"),
        ("compare wide.csv --system * --prediction a", "takes the place of --prediction"),
        ("compare wide.csv --system * --confidence *_conf --truth gold", "no column 'gold'"),
        ("compare wide.csv --system * --steps 5", "--steps does not apply"),
        ("compare a.csv b.csv absent.csv", "absent.csv"),
        ("compare a.csv b.csv relabelled.csv", "relabelled.csv, row 4: another system's file has"),
        ("score wide.csv --system a", "use `confcal compare RUN`"),
    ],
)
def test_what_cannot_be_ranked_stops_in_one_line(wide, confcal, arguments, problem):
    relabelled = apart(wide, "c").assign(truth=wide["truth"].mask(wide.index == 2, "z"))
    tables = {"a": apart(wide, "a"), "b": apart(wide, "b"), "wide": wide, "relabelled": relabelled}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    status, _, err = confcal(*arguments.split(), "--task", "classification", "--json")
    assert status == 2 and problem in err and err.count("\n") == 1


def test_the_report_opens_with_the_leader_and_its_notebook_names_the_files(wide, confcal, tmp_path):
    for name in "abc":
        apart(wide, name).to_csv(f"{name}.csv", index=False)
    status, out, _ = confcal("compare", "a.csv", "b.csv", "c.csv", "--task", "classification")
    page = tmp_path / out.strip()
    assert status == 0 and "a leads, but is not shown to be the best." in page.read_text("utf-8")
    assert cc.Analysis.load(page.with_suffix(".json"))["systems"]["system"].tolist() == list("abc")
    assert "../c.csv" in page.with_suffix(".ipynb").read_text("utf-8")


def published(folder):
    return json.loads((folder / "expected.json").read_text())


def test_the_23_tempo_estimators_have_their_published_counts(reference_data):
    folder = reference_data / "tempo-aes42"
    options = {"task": "tempo", "truth": "GROUNDTRUTH", "id": "SONG", "system": "*"}
    table = ranked(folder / "estimates.csv", **options)
    counts = {name: x["published_good"] for name, x in published(folder)["estimators"].items()}
    assert (table["value"] * 465).round().to_dict() == counts
    assert table.index[table["verdict"] != "behind"].tolist() == ["BeatIt", "Klapuri"]


def test_the_rain_forecasters_have_their_published_brier_scores(reference_data):
    folder = reference_data / "rain-niamey"
    options = {"task": "binary", "truth": "obs", "id": "date", "system": "*"}
    table, known = ranked(folder / "precip_Niamey_2016.csv", **options), published(folder)
    for name, (miscalibration, discrimination, base) in known["published_MCB_DSC_UNC"].items():
        assert table["brier"][name] == pytest.approx(
            miscalibration - discrimination + base, abs=1e-3
        )
    assert table["auroc"].to_dict() == pytest.approx(
        {x: y["auroc"] for x, y in known["computed"].items()}
    )


def test_the_wmt22_systems_have_their_published_bleu(reference_data):
    folder = reference_data / "translation-wmt22-de-en"
    bleu = {x: y["bleu-A"]["published"] for x, y in published(folder)["systems"].items()}
    files = [folder / f"generaltest2022.de-en.hyp.{name}.en" for name in bleu]
    reference = folder / "generaltest2022.de-en.ref.A.en"
    table = cc.compare(*files, task="translation", format="lines", reference=reference)
    assert table["value"].tolist() == pytest.approx(sorted(bleu.values(), reverse=True))
    assert table["verdict"].tolist() == ["leader", "tied", "behind"]


def test_the_ami_diarizers_have_their_published_error_rates(reference_data):
    folder = reference_data / "diarization-ami"
    der = {
        x: y["published_miss_fa_conf_der_percent"][3]
        for x, y in published(folder)["systems"].items()
    }
    options = {"task": "diarization", "format": "rttm", "reference": folder / "ref_rttm_test"}
    table = cc.compare(*(folder / name for name in der), **options).set_index("system")
    assert (100 * table["value"]).round(2).to_dict() == der
    assert table["value"].is_monotonic_increasing
