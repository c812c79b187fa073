"""Fitting a gate: what it learns, what it refuses, and what its command does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import confcal as cc
from confcal.analysis.gates.fitting import fitted

LOOPS = {**cc.examples.settings("key"), "by": ()}
KEY = ("--task", "key", "--truth", "true_key", "--prediction", "key", "--cluster", "pack")
KEY += ("--confidence", "key_strength")
LANGUAGES = {"de": 1.0, "en": 0.0, "fr": -1.0}


def simulated(n=3000, seed=0):
    """Lower entropy, the language and the confidence all bear on being right."""
    rng = np.random.default_rng(seed)
    confidence, entropy, noise = rng.normal(size=(3, n))
    language = rng.choice(list(LANGUAGES), n)
    odds = 1 + confidence - entropy + pd.Series(language).map(LANGUAGES)
    entropy[rng.random(n) < 0.05] = np.nan
    columns = {"confidence": confidence, "entropy": entropy, "noise": noise, "language": language}
    return pd.DataFrame(columns | {"correct": rng.random(n) < expit(odds)})


def test_the_mode_gives_the_loops_a_gate_that_the_strength_cannot(confcal):
    status, out, err = confcal("gate", LOOPS["run"], *KEY, "--min-precision", "0.7")
    assert (status, err) == (0, "")
    assert "or more where the mode is 'major'" in out and "just meets it on this run" in out
    run = cc.example("key")
    kept, right = cc.Gate.load("reports/loops-1.0-gate.json").keep(run), run.key == run.true_key
    assert kept[right].mean() >= 0.75 and right[kept].mean() >= 0.7


def test_the_class_gives_imagenet_97_percent(reference_data):
    path = reference_data / "classifier-top1" / "gluon_senet154.csv"
    options = {"task": "classification", "truth": "true_label", "prediction": "pred_label"}
    gate, run = cc.fit_gate(path, **options, min_precision=0.97), pd.read_csv(path)
    assert gate.promise["correct_kept"] >= 0.35
    assert gate.keep(run)[run.true_label == run.pred_label].mean() >= 0.35


def test_no_promise_means_no_file_and_an_earlier_one_is_told_of(confcal):
    gate = ("gate", LOOPS["run"], *KEY, "--min-precision")
    status, out, _ = confcal(*gate, "0.99")
    assert status == 3 and "99% precision" in out and not list(Path().glob("reports/*.json"))
    assert confcal(*gate, "0.7")[0] == 0
    before = Path("reports/loops-1.0-gate.json").read_text()
    status, out, err = confcal(*gate, "0.99", "--json")
    assert status == 3 and "earlier fit" in err and json.loads(out)["about"]["gate_file"] is None
    assert Path("reports/loops-1.0-gate.json").read_text() == before


def test_a_gate_that_is_only_likely_or_from_an_unfair_sample_is_not_saved():
    run = simulated().assign(pack=np.arange(3000) % 8)
    with pytest.raises(cc.InputError, match="too few clusters"):
        cc.fit_gate(run, cluster="pack", min_precision=0.75)
    partly = run.assign(correct=run.correct.astype(float).where(run.confidence > 0))
    with pytest.raises(cc.InputError, match="no fair sample"):
        cc.fit_gate(partly, signal="entropy", min_precision=0.8)


def test_real_signals_enter_the_gate_and_noise_does_not():
    gate = cc.fit_gate(simulated(), signal=["entropy", "noise", "language"], min_precision=0.9)
    assert gate.columns == ["entropy", "language"]
    assert sorted(LANGUAGES, key=gate.signals[2]["levels"].get) == ["fr", "en", "de"]
    fresh = simulated(50_000, seed=1)
    assert fresh.correct[gate.keep(fresh)].mean() >= 0.9


def test_where_nothing_helps_the_gate_is_the_plain_one():
    run = simulated()
    gate, result = fitted(run, signal="noise", min_precision=0.8)
    plain = cc.choose_gate(cc.calls(run), min_precision=0.8).threshold[0]
    assert gate.keep(run[["confidence"]]).tolist() == (run.confidence >= plain).tolist()
    assert any(each.headline.startswith("Nothing helped") for each in result.findings)


def test_the_rows_order_and_the_confidence_s_direction_do_not_matter():
    run, options = simulated(), {"signal": ["entropy", "language"], "min_precision": 0.9}
    turned = run.assign(confidence=-run.confidence)
    kept = cc.fit_gate(run, **options).keep(run)
    assert (cc.fit_gate(run[::-1], **options).keep(run) == kept).all()
    assert (cc.fit_gate(turned, lower_is_surer=True, **options).keep(turned) == kept).mean() > 0.98


def test_counted_rows_give_the_figures_of_their_items():
    run = simulated().round(0).fillna(0).drop(columns="noise")
    counted = run.value_counts().reset_index()
    tables = [
        cc.signals(run, signal=["entropy", "language"]),
        cc.signals(counted, count="count", signal=["entropy", "language"]),
    ]
    figures = ["auroc", "ci_low", "z"]
    pd.testing.assert_frame_equal(*(table[figures].head(2) for table in tables))
    assert tables[1].auroc.iloc[-1] == pytest.approx(tables[0].auroc.iloc[-1], abs=0.01)


def test_a_target_for_recall_or_false_positives_holds_on_fresh_items():
    run, fresh = (
        x.rename(columns={"correct": "truth"}) for x in (simulated(6000), simulated(50_000, 1))
    )
    options = {"task": "binary", "signal": "entropy"}
    kept = cc.fit_gate(run, **options, min_recall=0.9).keep(fresh)
    assert 0.9 <= kept[fresh.truth].mean() < 0.93
    gate, result = fitted(run, **options, max_fpr=0.1)
    assert 0.06 < result["gate"].fpr[0] <= 0.1
    kept = gate.keep(fresh)
    assert 0.06 < kept[~fresh.truth].mean() <= 0.1


def test_each_level_is_promised_or_never_shown():
    run, fresh = simulated(6000), simulated(50_000, seed=1)
    run.loc[:19, "language"], run.loc[20:99, "language"] = "rare", None
    gate, result = fitted(run, each="language", min_precision=0.7)
    levels = result["gate_levels"].set_index("level")
    assert levels.status.tolist() == ["chosen"] * 3 + ["needs_labels", "blank"]
    assert levels.labels_needed["rare"] > 0
    assert (fresh[gate.keep(fresh)].groupby("language").correct.mean() >= 0.7).all()
    others = {"confidence": [9.0] * 4, "language": ["de", "rare", "new", None]}
    assert gate.keep(others).tolist() == [True, False, False, False]
    with pytest.raises(cc.InputError, match="lose their recall"):
        cc.fit_gate(run, each="language", min_recall=0.5)


def test_signals_are_ranked_in_their_own_direction():
    run = simulated().dropna()
    table = cc.signals(run, signal=["entropy", "noise"], min_precision=0.85).set_index("signal")
    assert table.index.tolist() == ["confidence", "entropy", "noise", "combined"]
    assert table.direction["entropy"] == "lower"
    assert table.auroc["entropy"] == pytest.approx(roc_auc_score(run.correct, -run.entropy))
    assert table.verdict[["noise", "combined"]].tolist() == ["worse", "better"]
    plain = cc.choose_gate(cc.calls(run), min_precision=0.85).correct_kept[0]
    assert table.correct_kept["noise"] == 0 < plain == table.correct_kept["confidence"]


def test_clusters_of_copies_add_no_evidence_to_the_paired_test():
    run = simulated(400).assign(pack=range(400))
    once = cc.signals(run, signal="noise", independent=True).z[1]
    copied = cc.signals(pd.concat([run] * 9), signal="noise", cluster="pack").z[1]
    assert copied == pytest.approx(once, rel=0.01)


def test_the_published_paired_test_on_asah_reproduces(reference_data):
    folder = reference_data / "asah-delong"
    published = json.loads((folder / "expected.json").read_text())["published"]["wfns_vs_s100b"]
    options = {"task": "binary", "truth": "outcome", "positive": "Poor", "score": "s100b"}
    row = cc.analyse(folder / "aSAH.csv", **options, signal="wfns")["signals"].iloc[1]
    assert [row.z, row.p_value] == pytest.approx([published["z"], published["p"]], rel=1e-9)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"signal": "true_key"}, "is the truth"),
        ({"each": "true_key"}, "is the truth"),
        ({"signal": "renamed"}, "a copy of the truth"),
        ({"signal": "hit"}, "a copy of the verdict"),
        ({"signal": "id"}, "holds ids"),
        ({"signal": "row"}, "holds ids"),
        ({"signal": "title"}, "holds ids or text"),
        ({"signal": "relation"}, "no column 'relation'"),
        ({"signal": "tempo"}, "'fast' is not a number"),
        ({"each": "key", "min_recall": 0.3}, "cannot promise recall"),
        ({"threshold": 0.5}, "no part in fitting"),
        ({"min_precision": None}, "needs a target"),
    ],
)
def test_leaks_and_unusable_options_are_refused(options, why):
    run = cc.example("key").head(400)
    run["renamed"], run["hit"] = pd.factorize(run.true_key)[0], 7 * (run.key == run.true_key)
    run["row"] = range(400)
    run["title"], run["tempo"] = "take " + run.id, ["fast", *["120"] * 399]
    with pytest.raises(cc.InputError, match=why):
        cc.fit_gate(LOOPS | {"run": run}, **{"min_precision": 0.7} | options)


def test_a_signal_that_is_too_good_is_called_out(caplog):
    run = simulated(500)
    run["rating"] = 5 * run.correct + run.noise
    cc.fit_gate(run, signal="rating", min_precision=0.8)
    assert "'rating' predicts the verdict suspiciously well" in caplog.text
    assert "suspect" in cc.analyse(run, signal="rating")["findings"].verdict.tolist()


def test_a_leak_that_shows_only_when_combined_is_called_out(caplog):
    run = simulated(1000)
    run["signed_error"] = np.sign(run.noise) * ~run.correct
    cc.fit_gate(run, signal=["signed_error", "language"], min_precision=0.8)
    assert "One of 'signed_error', 'language' predicts the verdict suspiciously" in caplog.text


def test_a_duration_is_its_seconds():
    run = simulated(500).round(3)
    timed = run.assign(entropy=pd.to_timedelta(run.entropy, unit="s"))
    areas = [cc.signals(x, signal="entropy").auroc[1] for x in (run, timed)]
    assert areas[0] == pytest.approx(areas[1])


def test_a_class_s_score_is_refused_as_a_signal_by_its_own_name():
    with pytest.raises(cc.InputError, match="'p_1' is taken by class_scores"):
        cc.signals(cc.examples.settings("classification"), signal="p_1")


def test_no_item_s_text_or_rare_level_reaches_the_file():
    run = simulated().assign(prediction=[f"private {i}" for i in range(3000)])
    run.loc[:3, "language"] = "private dialect"
    text = cc.fit_gate(run, signal=["language", "entropy"], min_precision=0.9).to_json()
    assert "private" not in text and '"fr"' in text and len(text) < 6000
    assert not any(repr(value) in text for value in run.confidence)


def test_each_is_refused_by_a_report():
    with pytest.raises(cc.InputError, match="confcal gate"):
        cc.analyse(simulated(100), each="language", min_precision=0.8)
