"""A saved gate decides alike in Python, in the docs' ports, and wherever it is priced."""

import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.analyse import analysed
from confcal.analysis.loading import loaded
from tests.analysis.test_fitted_gates import LOOPS, simulated

DOCS = (Path(__file__).parents[2] / "docs" / "better-gates.md").read_text()
PORTS = dict(re.findall(r"^```(\w+)\n(.*?)^```", DOCS, re.M | re.S))
SIGNALS = {"signal": ["entropy", "language"]}
KINDS = {
    "plain": {},
    "combined": SIGNALS,
    "lower": SIGNALS | {"lower_is_surer": True},
    "each": {"each": "language"},
    "each combined": SIGNALS | {"each": "language", "lower_is_surer": True},
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def run_for(kind, seed):
    """With blanks, an unseen level that JavaScript's objects know, and values beyond any seen."""
    run = simulated(3000 if seed == 0 else 600, seed)
    if seed:
        run.loc[:9, "confidence"], run.loc[10:29, "language"] = np.nan, None
        run.loc[30:49, "language"], run.loc[50:59, "entropy"] = "constructor", [-99, 99] * 5
    return run.assign(confidence=-run.confidence) if "lower_is_surer" in KINDS[kind] else run


@cache
def gate_of(kind):
    return cc.fit_gate(run_for(kind, 0), min_precision=0.8, **KINDS[kind])


def in_python(gate, rows):
    exec(PORTS["python"], names := {})
    return [names["keep"](json.loads(gate.to_json()), row) for row in rows]


def in_javascript(gate, rows):
    if not shutil.which("node"):
        pytest.skip("needs Node.js")
    script = f"{PORTS['js']}const gate = {gate.to_json()}, rows = {json.dumps(rows)};"
    script += "console.log(JSON.stringify(rows.map((row) => keep(gate, row))));"
    done = subprocess.run(["node"], input=script, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def in_sql(gate, rows):
    gate.save("gate.json")
    database = duckdb.connect()
    database.register("run", pd.DataFrame(rows).assign(id=range(len(rows))))
    return [keep for _, keep in database.sql(PORTS["sql"]).fetchall()]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("port", [in_python, in_javascript, in_sql])
@pytest.mark.parametrize("kind", [*KINDS, "key"])
def test_the_docs_ports_decide_as_keep_does(kind, port):
    if kind == "key":
        run = cc.example("key")[["true_key", "key", "key_strength", "pack"]]
        run["key"] = run.key.str.replace(" minor", "m").str.replace(" major", "")
        gate = cc.fit_gate(LOOPS | {"run": run}, min_precision=0.7)
        run = run.astype({"key_strength": float})[::5]
    else:
        gate, run = gate_of(kind), run_for(kind, 1)
    rows, kept = run.astype(object).where(run.notna(), None).to_dict("records"), gate.keep(run)
    assert port(gate, rows) == kept.tolist() and 0.1 < kept.mean() < 0.9
    rows, stated = ([test[part] for test in gate.tests] for part in ("row", "keep"))
    assert port(gate, rows) == stated == gate.keep(pd.DataFrame(rows)).tolist()
    assert {*stated} == {True, False}


@pytest.mark.parametrize("port", [in_python, in_javascript, in_sql])
@pytest.mark.parametrize("options", [{"signal": ["n", "s"]}, {"signal": "n", "each": "s"}])
def test_the_ports_take_booleans_and_columns_named_like_their_variables(options, port):
    run = simulated(1500).dropna()
    run = run.assign(n=run.entropy, s=run.language == "de", x=0, run=1)
    gate = cc.fit_gate(run, **options, min_precision=0.8)
    assert gate.columns == ["n", "s"]
    assert port(gate, run[:200].to_dict("records")) == gate.keep(run[:200]).tolist()


def test_the_file_s_tests_try_both_modes():
    tests = cc.fit_gate(LOOPS, min_precision=0.7).tests[:8]
    assert len({(x["row"]["key"][-5:], x["keep"]) for x in tests}) == 4


def test_keep_reads_keys_in_any_spelling():
    gate = cc.fit_gate(LOOPS, min_precision=0.7)
    keys = ["A minor", "Am", "8A", "A major", "A", "none", ""]
    kept = gate.keep({"key": keys, "key_strength": ["0.82"] * 5 + ["0.99"] * 2})
    assert kept.tolist() == [True] * 3 + [False] * 4


def test_a_mode_in_its_own_column_is_needed_again():
    run = cc.example("key")
    whole = cc.fit_gate(LOOPS, min_precision=0.7).keep(run)
    run[["key", "scale"]] = run.key.str.split(expand=True)
    gate = cc.fit_gate(LOOPS | {"run": run}, min_precision=0.7)
    assert (gate.keep(run) == whole).all()
    with pytest.raises(cc.InputError, match="no column 'scale'"):
        gate.keep(run.drop(columns="scale"))


def test_keep_reads_classes_flags_blanks_and_lists_as_the_run_did():
    run = simulated()
    classes, logs = run.language.map({"de": 3, "en": 4, "fr": 5}), -np.exp(-run.confidence)
    table = pd.DataFrame({"prediction": classes})
    table["truth"] = classes.where(run.correct, (classes - 2) % 3 + 3)
    table["confidence"] = [json.dumps([x, x]) for x in logs]
    table["short"], table["entropy"] = run.entropy < 0, run.entropy.fillna(-99)
    options = {"task": "classification", "logprob": True, "missing": -99, "min_precision": 0.85}
    for signal, other in (
        ("short", table.short.map({True: "TRUE", False: "false"})),
        ("entropy", run.entropy),
    ):
        gate = cc.fit_gate(table, **options, signal=signal)
        assert gate.columns == [signal, "prediction"]
        kept = gate.keep(table)
        for labels in (classes.astype(float), classes.astype(str), classes.astype("category")):
            again = {"prediction": labels, "confidence": logs, signal: other}
            assert (gate.keep(again) == kept).all()


def test_class_scores_stand_for_the_answer_and_its_confidence():
    run = cc.example("classification").drop(columns=["prediction", "confidence"])
    options = {"task": "classification", "class_scores": "p_"}
    gate = cc.fit_gate(run, **options, each="prediction", min_precision=0.9)
    gate.save("gate.json")
    priced = cc.analyse(run, **options, gate="gate.json")["gate"].kept_true[0]
    assert 0 < gate.keep(run.drop(columns="truth")).sum() == priced


def test_a_gate_that_keeps_even_minus_infinity_is_strict_json():
    run = {"confidence": [-np.inf] * 50 + [-1.0] * 50, "correct": [True] * 100}
    cc.fit_gate(run, min_precision=0.8).save("gate.json")
    json.loads(Path("gate.json").read_text(), parse_constant=pytest.fail)
    assert cc.Gate.load("gate.json").keep(run).all()


@each_kind
def test_a_report_and_its_slices_price_what_keep_keeps(kind):
    gate, run = gate_of(kind), run_for(kind, 1)
    gate.save("gate.json")
    options = {"lower_is_surer": gate.lower_is_surer, "by": "language"}
    result, shown = cc.analyse(run, gate="gate.json", **options), run[gate.keep(run)]
    row = result["gate"].iloc[0]
    assert (row.kept_true, row.kept_exact) == (len(shown), shown.correct.sum())
    precision = result["slices"].set_index("language").precision["de"]
    assert precision == pytest.approx(shown.correct[shown.language == "de"].mean())
    plain = cc.discrimination(cc.calls(run), lower_is_surer=gate.lower_is_surer)
    assert result["discrimination"].auroc[0] == plain.auroc[0]
    assert "optimistic" not in result["findings"].verdict.tolist()


def test_a_scan_a_comparison_a_check_and_an_unlabelled_run_price_it_alike():
    gate, old = gate_of("combined"), run_for("combined", 1).assign(id=range(600))
    gate.save("gate.json")
    new = old.assign(entropy=old.entropy + 1)
    precision = [run.correct[gate.keep(run)].mean() for run in (old, new)]
    old.to_parquet("old.parquet")
    scanned = loaded(cc.RunSettings("old.parquet", gate="gate.json"), most_rows=10)
    assert scanned.scanned and analysed(scanned)["gate"].precision[0] == precision[0]
    change = cc.analyse_change(old, new, gate="gate.json")
    rows = change["comparison"].set_index("metric")
    assert rows.loc["gate_precision", ["old", "new"]].tolist() == pytest.approx(precision)
    assert rows.verdict[["gate_correct_kept", "auroc"]].tolist() == ["worse", "same"]
    checks = {"checks": {"gate_correct_kept": {"max_drop": 0.05}, "gate_precision": {"min": 0.6}}}
    assert cc.check(change, checks).status.tolist() == ["fail", "pass"]
    unlabelled = cc.analyse(old.drop(columns="correct"), gate="gate.json")["estimates"]
    assert unlabelled.kept[0] == gate.keep(old).sum()


def test_pricing_it_on_its_own_run_is_said_to_be_optimistic():
    gate_of("combined").save("gate.json")
    result = cc.analyse(simulated()[::-1], gate="gate.json")
    assert "optimistic" in result["findings"].verdict.tolist() and result["gate_menu"].empty
    with pytest.raises(cc.InputError, match="cannot promise its score a new target"):
        cc.analyse(simulated(), gate="gate.json", min_precision=0.9)
    assert len(cc.analyse(simulated(seed=1), gate="gate.json", min_precision=0.9)["gate_choice"])


def test_a_signal_that_has_gone_blank_is_named_with_or_without_labels():
    gate_of("combined").save("gate.json")
    run = simulated(seed=1)
    lost = run.assign(entropy=run.entropy.where(run.index % 4 == 0))
    for table, said in ((run, False), (lost, True), (lost.drop(columns="correct"), True)):
        text = " ".join(cc.analyse(table, gate="gate.json")["findings"].text)
        assert ("knows nothing of 'entropy' on 7" in text) == said


def test_a_promise_that_a_run_disproves_is_called_broken():
    gate, run = gate_of("combined"), simulated(seed=1)
    for table, broken in ((run, False), (run.assign(entropy=-run.entropy), True)):
        gate.save("gate.json")
        result = cc.analyse(table, gate="gate.json")
        assert (table.correct[gate.keep(table)].mean() < 0.78) == broken
        assert ("no longer gives at least 80% precision" in result.findings[0].headline) == broken
        assert not gate.is_broken_by(result["gate"].iloc[0], mix=0.5)


@pytest.mark.parametrize(
    ("without", "options", "why"),
    [
        ("entropy", {}, "needs the column 'entropy'"),
        ([], {"lower_is_surer": True}, "fitted without lower_is_surer"),
        ([], {"confidence": "noise"}, "fitted with confidence='confidence'"),
        ([], {"task": "binary", "truth": "correct"}, "fitted with task='judged'"),
    ],
)
def test_a_run_that_it_does_not_fit_stops(without, options, why):
    gate_of("combined").save("gate.json")
    with pytest.raises(cc.InputError, match=why):
        cc.load(simulated(50).drop(columns=without), gate="gate.json", **options)


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda saved: saved.update(format=2), "upgrade confcal"),
        (lambda saved: saved.update(threshold=None), "is not a gate"),
        (lambda saved: saved.update(lower_is_surer="false"), "is not a gate"),
        (lambda saved: saved["signals"][0]["x"].reverse(), "is not a gate"),
        (lambda saved: saved["signals"][2].pop("levels"), "is not a gate"),
        (lambda saved: saved.pop("each"), "is not a gate"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, why):
    damage(saved := json.loads(gate_of("combined").to_json()))
    Path("gate.json").write_text(json.dumps(saved))
    with pytest.raises(cc.InputError, match=why):
        cc.Gate.load("gate.json")


def test_a_release_is_checked_at_the_gate_that_it_shipped_with():
    """The baseline had a plain threshold, which is no bar for the saved gate's score."""
    gate, run = gate_of("combined"), run_for("combined", 1).assign(id=range(600))
    gate.save("gate.json")
    run.to_csv("run.csv", index=False)
    Path("old.json").write_text(cc.analyse("run.csv", threshold=1.0).to_json())
    change = cc.analyse_change("run.csv", "run.csv", gate="gate.json", stored="old.json")
    row = change["comparison"].set_index("metric").loc["gate_precision"]
    shown = [run.correct[kept].mean() for kept in (run.confidence >= 1, gate.keep(run))]
    assert row.paired and [row.old, row.new] == pytest.approx(shown)
