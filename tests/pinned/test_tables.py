"""Each heading on the page and in the terminal stands over the numbers that it names."""

import re

import pytest
from bs4 import BeautifulSoup
from IPython.display import HTML

import confcal as cc
from tests.pinned import made
from tests.pinned.made import analysed, compared, genre, items, reads, written

GATED = {"threshold": 0.5, "min_precision": 0.65, "cost_bad": 2, "cost_lost": 3}
FOLK = genre("folk", items(0.2, 10, 90) + items(0.9, 90, 10))
# The 20 right answers that dub was sure of go wrong.
CHANGE = made.GENRES, FOLK + genre("dub", items(0.2, 30, 20) + items(0.9, 0, 50))
RUNS = {
    "mixed": (made.MIXED, GATED),
    "sharp": (made.SHARP, {}),
    "genres": (made.GENRES, {"by": "genre", "threshold": 0.5}),
    "keys": (made.KEYS, {"task": "key"}),
    "pets": (made.PETS, {"task": "classification"}),
    "speech": (made.SPEECH, {"task": "transcription"}),
    "sentences": (made.SENTENCES, {"task": "translation"}),
    "amounts": (made.SURE_AMOUNTS, {"task": "regression"}),
}
# The gate at 0.5 keeps 112 of 165 answers, and its 90 right ones are of 150 true ones.
AT_HALF = (
    "Gate=0.5 | Precision=80.4% (…) | Kept=67.9% | Right lost=10 | Wrong removed=22 | "
    "Spurious removed=21 | Recall=60.0%"
)
# A run, a table, its title in the terminal if it is printed, and some of its rows.
# fmt: off
TABLES = [
    ("mixed", "outcomes", "Outcomes",
     [f"Outcome={name} | Count={n}" for name, n in (
         ("correct", 100), ("wrong", 40), ("spurious", 25), ("missed", 10), ("silent", 75),
         ("unjudged", 3))]),
    ("mixed", "metrics", "Metrics",
     ["Metric=Accuracy | Value=66.7% | 95% interval=…", "Metric=Spurious rate | Value=25.0%"]),
    ("mixed", "discrimination", "Discrimination", ["AUROC=80.4% (…) | Right=100 | Wrong=40"]),
    ("mixed", "bands", "Bands",
     ["Band=2 | Count=43 | Right=30 | Share right, spurious left out=69.8% (…)"]),
    ("mixed", "gate", "The gate", [AT_HALF]),
    ("mixed", "gate_choice", None, [f"Target=65.0% | {AT_HALF}"]),
    ("mixed", "gate_curve", None, [AT_HALF]),
    ("mixed", "cheapest_gate", "The cheapest gate",
     [f"Cost=0.4485 | Cost ungated=0.7879 | {AT_HALF}"]),
    # 108 of the 140 answers to real questions pass.
    ("mixed", "gate_sweep", "Gate sweep",
     ["Gate=0.5 | Precision=80.4% (…) | Retention=77.1% (…) | Right lost=10 | Wrong removed=22"]),
    # The squared errors are 8.12 at 0.2, 11.5 at 0.5 and 5.46 at 0.9; the confidences add up to 93.
    ("mixed", "calibration", "Calibration",
     ["Metric=ECE | Value=5.0%", "Metric=Brier score | Value=0.152",
      "Metric=Uncertainty | Value=0.2388", "Metric=Mean confidence | Value=56.4%",
      "Metric=Answers right | Value=60.6%"]),
    # Trapezia under 6, 22 and 65 errors at 66, 112 and 165 kept, over 165².
    ("mixed", "risk_areas", "Risk and coverage", ["Metric=AUGRC | Value=0.1156"]),
    ("mixed", "roc", None, ["Gate=0.5 | Wrong answers kept=45.0% | Right answers kept=90.0%"]),
    ("mixed", "distribution", None, ["Outcome=correct | From=0.2 | To=0.223 | Share=10.0%"]),
    ("mixed", "mistakes", None, ["Id=159 | Confidence=0.9 | Outcome=wrong"]),
    ("sharp", "gate_menu", "Targets that a gate can meet",
     ["Target=85.0% | Gate=0.9 | Precision=94.7% (…) | Kept=47.5% | Right lost=10 | "
      "Wrong removed=95 | Recall=45.0%"]),
    ("genres", "slices", "Slices",
     ["genre=dub | Accuracy=50.0% (…) | Count=100 | AUROC=40.0% (…) | Precision=40.0% (…)",
      "genre=folk | Count=200 | AUROC=90.0% (…) | Kept=50.0% | Verdict=not shown"]),
    ("keys", "key_relations", None, ["Relation=fifth_above | Count=6 | Share=12.0% (…)"]),
    ("pets", "per_class", None,
     ["Class=cat | Count=12 | Precision=90.0% (…) | Recall=75.0% (…) | F1=81.8% (…) | "
      "FPR=12.5% (…)"]),
    ("pets", "confusions", None,
     ["Truth=cat | Prediction=dog | Count=3 | Share of true=25.0% | Share of predicted=30.0%"]),
    ("speech", "breakdown", None,
     ["Error=substitutions | Count=4 | Truth words=20 | Rate=20.0% (…)"]),
    ("sentences", "precisions", None, ["Order=1 | Matched=14 | Predicted=16 | Precision=87.5 (…)"]),
    ("amounts", "error_by_band", "Error by band",
     ["Band=1 | From=0.2 | Count=10 | MAE=3 (too few to say)"]),
]
OTHER_TABLES = [
    ("meeting", "recordings",
     ["Recording=m | Seconds=100 | DER=35.0% | Miss=10.0% | False alarm=5.0% | Confusion=20.0%"]),
    ("meeting", "mapping",
     ["Truth=ann | Prediction=one | Shared=50 | Truth seconds=60 | Predicted seconds=70"]),
    # 150 and then 130 of 300 are right; of the 150 shown, 110 and then 90.
    ("change", "comparison",
     ["Metric=Accuracy | Old=50.0% | New=43.3% | Change=−6.7 points | 95% interval=… | "
      "p=<0.001 | Verdict=worse", "Metric=Gate precision | Old=73.3% | New=60.0% | Verdict=worse",
      "Metric=Right answers kept | Old=73.3% | New=69.2%"]),
    ("change", "slice_changes",
     ["genre=dub | Old=50.0% | New=30.0% | Change=−20.0 points | Verdict=worse"]),
    ("change", "broken", ["Id=250 | Old outcome=correct | New outcome=wrong"]),
    ("change", "matching_gate",
     ["Gate=0.9 | Precision=60.0% (…) | Kept=50.0% | Right lost=40 | Wrong removed=110"]),
    ("change", "outcomes",
     ["Release=old | Outcome=correct | Count=150", "Release=new | Outcome=correct | Count=130"]),
]
# fmt: on


@pytest.fixture
def shown(capsys, monkeypatch):
    """The HTML that has been displayed. With no kernel, IPython prints what it is given."""
    monkeypatch.setattr(HTML, "__repr__", lambda self: self.data)
    return lambda: BeautifulSoup(capsys.readouterr().out, "html.parser")


def text_of(element):
    return " ".join(element.get_text().split())


def page_table(html):
    for meaning in html.select(".meaning"):
        meaning.decompose()
    return [[text_of(cell) for cell in row.select("th, td")] for row in html.select("tr")]


def assert_holds(table, expected):
    headings, *rows = table
    rows = [dict(zip(headings, row, strict=True)) for row in rows]
    for line in expected:
        cells = [cell.split("=") for cell in line.split(" | ")]
        assert any(all(reads(row[head], text) for head, text in cells) for row in rows), rows


@pytest.mark.parametrize(("run", "name", "_", "rows"), TABLES, ids=[x[1] for x in TABLES])
def test_the_page_heads_each_column_truly(shown, run, name, _, rows):
    run, options = RUNS[run]
    cc.Page(analysed(run, **options)).table("A table", name)
    assert_holds(page_table(shown()), rows)


@pytest.mark.parametrize(("run", "name", "rows"), OTHER_TABLES, ids=[x[1] for x in OTHER_TABLES])
def test_pages_of_two_files_head_each_column_truly(shown, run, name, rows):
    if run == "meeting":
        result = made.turns(*made.MEETING)
    else:
        result = compared(*CHANGE, threshold=0.5, by="genre")
    cc.Page(result).table("A table", name)
    assert_holds(page_table(shown()), rows)


@pytest.mark.parametrize("name", sorted({run for run, _, title, _ in TABLES if title}))
def test_the_terminal_heads_each_column_truly(confcal, name):
    run, options = RUNS[name]
    settings = written(run) | options
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    status, out, err = confcal("score", *flags)
    assert status == 0, err
    printed = {}
    for block in out.split("\n\n")[1:]:
        title, headings, _, *rows = block.splitlines()
        printed[title] = [re.split(r"\s{2,}", line.strip()) for line in (headings, *rows)]
    for run, _, title, rows in TABLES:
        if run == name and title:
            assert_holds(printed[title], rows)


@pytest.mark.parametrize(
    ("run", "options", "expected"),
    [
        (
            made.MIXED,
            {"threshold": 0.5},
            "Keep if confidence is at least 0.5 Shown answers that are right 80% (…) Share of "
            "answers shown 68% keep everything strictest Right answers 90 kept, 10 lost Wrong "
            "answers 18 kept, 22 removed Spurious answers 4 kept, 21 removed",
        ),
        (
            made.BACKWARDS,
            {"threshold": 0.5, "lower_is_surer": True},
            "Keep if confidence is at most 0.5 Shown answers that are right 90% (…) Share of "
            "answers shown 50% keep everything strictest Right answers 90 kept, 10 lost Wrong "
            "answers 10 kept, 90 removed",
        ),
    ],
    ids=["higher is surer", "lower is surer"],
)
def test_the_slider_opens_on_what_the_gate_keeps_and_loses(shown, run, options, expected):
    cc.Page(analysed(run, **options)).slider()
    text = shown().get_text(" ", strip=True)
    assert reads(text, expected), text


@pytest.mark.parametrize(
    ("runs", "mark"), [(made.LEAK, "!"), (made.LEAK[::-1], "✓")], ids=["worse", "better"]
)
def test_only_a_better_gate_gets_a_tick(shown, runs, mark):
    cc.Page(compared(*runs, threshold=0.5)).answer("gate")
    assert text_of(shown()).startswith(f"{mark}The shipped gate")
