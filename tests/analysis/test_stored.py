"""What users keep must go on opening. The fixture is never rewritten, only joined by newer ones."""

import pickle
from pathlib import Path

import pytest

import confcal as cc

SUMMARY = Path(__file__).with_name("summary-format-1.json")


def test_a_format_1_summary_opens_whole_and_serves_as_a_baseline(tmp_path):
    saved = cc.Analysis.load(SUMMARY)
    assert saved.to_json() == SUMMARY.read_text()
    run = tmp_path / "run.csv"
    run.write_text("confidence,correct,n\n0.9,yes,80\n0.9,no,20\n")
    rows = cc.compare(SUMMARY, run, count="n", threshold=0.5).set_index("metric")
    assert rows.old[["accuracy", "gate_precision"]].tolist() == pytest.approx([0.6, 0.9])


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}', "upgrade confcal"), ("{", "is not a summary")]
)
def test_a_newer_or_damaged_summary_gets_a_clear_message(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(cc.InputError, match=message):
        cc.Analysis.load(tmp_path / "run.json")


def test_an_analysis_can_be_pickled():
    result = cc.analyse(cc.examples.settings("classification"))
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
