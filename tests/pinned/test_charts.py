"""Which column each chart puts where, which way it runs, and that its marks show the run."""

import re

import pandas as pd
import pytest

import confcal as cc
from tests.pinned import made
from tests.pinned.drawn import layout, marks, tooltips
from tests.pinned.made import analysed, compared

RELEASES = pd.DataFrame({"release": ["1.9", "1.10"], "value": [0.6, 0.7]}).assign(
    ci_low=[0.5, 0.65], ci_high=[0.68, 0.8], label="Accuracy", unit="percent", leading=True
)
RUNS = {
    "mixed": lambda: analysed(made.MIXED, threshold=0.5),
    "lower": lambda: analysed(made.BACKWARDS, lower_is_surer=True),
    "genres": lambda: analysed(made.GENRES, by="genre"),
    "change": lambda: compared(*made.LEAK, threshold=0.5),
    "releases": lambda: {"history": RELEASES},
    "keys": lambda: analysed(made.KEYS, task="key"),
    "tempos": lambda: analysed(made.TEMPOS, task="tempo"),
    "pets": lambda: analysed(made.PETS, task="classification"),
    "scores": lambda: analysed(made.SCORES, task="classification", positive="cat", score="p"),
    "speech": lambda: analysed(made.SPEECH, task="transcription"),
    "meeting": lambda: made.turns(*made.MEETING),
    "meetings": lambda: made.turns(*([("a", "cy", 0, 9), *x] for x in made.MEETING)),
    "sentences": lambda: analysed(made.SENTENCES, task="translation"),
    "amounts": lambda: analysed(made.SURE_AMOUNTS, task="regression"),
}
# The charts that draw a table of another name.
TABLES = {
    **dict.fromkeys(("gate_sweep", "gate_tradeoff", "compare_gates"), "gate_curve"),
    "compare": "comparison",
    "compare_bands": "bands",
}
DIAGONAL = "x: 0; y: 0\nx: 1; y: 1"
INTERVAL = "ci_low=95% from, ci_high=95% to"
LIMITS = "low=From, high=To, n=Answers"
AREA = "rule: x=ci_low 'Right is surer than wrong' 0..1, x2=ci_high, y=slice by row"
AREA_TIPS = f"slice=Slice, auroc=AUROC, {INTERVAL}, n_correct=Right, n_wrong=Wrong"
BAND = "rule: x=band 'Confidence, from least sure to surest', y=ci_low, y2=ci_high"
BANDS = ["rule: y=overall", BAND, "line: x=band, y=accuracy 'Answers right' 0..1"]
SWEEP_TIPS = "precision=Precision, correct_kept=Right kept"
RATES = ["rule: x=ci_low, x2=ci_high, y=label", "text: x=end, y=label, text=value"]
RATE_TIPS = f"label=Kind, n=Count, value=Rate, {INTERVAL}"
CLOUD_TIPS = "truth=Truth, prediction=Answer, n=Count"
SHARE = "x2=high, y=share 'Share of translations'"


def sweep(step):
    """Between two thresholds a gate keeps what the stricter does, so the steps have a direction."""
    return [
        f"area {step}: x=threshold 'Gate', y=precision_ci_low, y2=precision_ci_high",
        f"line {step}: x=threshold, y=share 0..1, color=line",
        "rule: x=threshold",
    ]


# Each chart: its run, its layers, its tooltips, and some of what it draws, in drawing order.
# Vega draws a panel's title after its marks.
# fmt: off
CHARTS = [
    ("discrimination", "mixed", [AREA, "circle: x=auroc, y=slice"], AREA_TIPS,
     ["x: 0.5", "auroc: 0.80375;", "Right: 100; Wrong: 40"]),
    ("slices", "genres", [f"{AREA}, color=kind", "circle: x=auroc, y=slice, color=kind"], AREA_TIPS,
     ["dub / folk", "auroc: 0.4; slice: dub; kind: Ranks worse",
      "auroc: 0.9; slice: folk; kind: Not shown to be worse"]),
    ("distribution", "mixed",
     ["panels=outcome by correct/wrong/spurious",
      "rect: x=low 'Confidence', x2=high, y=share, y2=0, color=outcome"],
     "start=From, end=To, n=Answers, share=Share",
     ["share: 60%; high: 0.9; outcome: correct", "Correct", "Confidence: 0.2; share: 84%",
      "Spurious"]),
    ("bands", "mixed", [x.replace("surest", "surest (share of all)") for x in BANDS],
     f"{LIMITS}, accuracy=Right, {INTERVAL}",
     ["0.2", "(23%) / 0.5", "(31%) / 0.9", "(46%)", "overall: 0.71429",
      "1; Answers right: 31.25%", "3; Answers right: 92.31%"]),
    ("bands", "lower", BANDS, f"{LIMITS}, accuracy=Right, {INTERVAL}",
     ["0.9 / 0.2", "1; Answers right: 10%", "2; Answers right: 90%"]),
    ("error_by_band", "amounts",
     ["rule: y=overall", BAND, "line: x=band, y=mae 'Mean absolute error'"],
     f"{LIMITS}, mae=Mean error, {INTERVAL}",
     ["0.2 / 0.5 / 0.9", "overall: 2", "1; Mean absolute error: 3", "3; Mean absolute error: 1"]),
    ("roc", "mixed", ["line: x=fpr 'Wrong answers kept' 0..1, y=tpr 'Right answers kept' 0..1"],
     "threshold=Gate, tpr=Right kept, fpr=Wrong kept",
     [DIAGONAL, "Wrong answers kept: 12.5%; Right answers kept: 60%",
      "Wrong answers kept: 45%; Right answers kept: 90%"]),
    ("gate_sweep", "mixed", sweep("step-before"),
     f"shown=Gate, {SWEEP_TIPS}, wrong_removed=Wrong removed, suppression=Spurious removed",
     ["Gate: 0.5; share: 80.36%; line: Precision", "Gate: 0.5; share: 90%; line: Right kept",
      "Gate: 0.5; share: 55%; line: Wrong removed", "Gate: 0.5; share: 84%; line: Spurious removed",
      "\nGate: 0.5\n"]),
    ("gate_sweep", "lower", sweep("step-after"),
     f"shown=Gate, {SWEEP_TIPS}, wrong_removed=Wrong removed",
     ["Gate: 0.2; share: 90%; line: Right kept", "Gate: 0.9; share: 100%; line: Right kept"]),
    ("gate_tradeoff", "mixed",
     ["line: x=correct_lost 'Cost: right answers lost' 0..1, "
      "y=share 'Gain: bad answers removed' 0..1, color=line",
      "circle: x=correct_lost, y=share, color=line"],
     "shown=Gate, wrong_removed=Wrong removed, suppression=Spurious removed, "
     "correct_lost=Right lost",
     # The strictest gate ends the lines, and then come the dots of the one in use.
     [DIAGONAL, "lost: 40%; Gain: bad answers removed: 96%; line: Spurious removed",
      "lost: 10%; Gain: bad answers removed: 55%; line: Wrong removed",
      "lost: 10%; Gain: bad answers removed: 84%; line: Spurious removed"]),
    # At 0.5, 22 of the 112 kept are errors, where a perfect ranking would keep 12.
    ("risk_coverage", "mixed",
     ["line: x=coverage 'Answers kept, surest first' 0..1, y=ideal_risk",
      "line: x=coverage, y=risk 'Errors among the kept'"],
     "shown=Gate, coverage=Kept, risk=Errors",
     ["67.88%; ideal_risk: 0.10714", "67.88%; Errors among the kept: 19.64%"]),
    ("reliability", "mixed",
     ["area: x=confidence 'Confidence' 0..1, y=band_low, y2=band_high",
      "line: x=confidence, y=fitted 'Answers right' 0..1"],
     "confidence=Confidence, fitted=Right", [DIAGONAL, "Confidence: 50%; Answers right: 65.22%"]),
    # (|10 − 10.6| + |30 − 23| + |60 − 59.4|) / 165
    ("calibration", "mixed",
     ["rule: x=ci_low 'Calibration error', x2=ci_high, y=row by row", "circle: x=value, y=row"],
     f"value=ECE, {INTERVAL}", ["This detector / Chance alone", "row: This detector; ECE: 5.0%"]),
    ("compare", "change",
     ["panels=label by panel", "rule: x=0", "rule: x=ci_low, x2=ci_high, color=kind",
      "circle: x=difference, color=kind"],
     "old=Old, new=New, difference=Change, ci_low=From, ci_high=To",
     ["difference: 0; kind: Neither shown", "Accuracy (points)",
      "difference: −30; kind: Worse; Old: 80; New: 50", "Gate precision (points)"]),
    ("compare_bands", "change",
     ["rect: x=low 'Confidence', x2=high, y=ci_low, y2=ci_high, color=slice",
      "rule: x=low, x2=high, y=accuracy 'Answers right' 0..1, color=slice"],
     f"start=From, end=To, accuracy=Right, {INTERVAL}",
     ["Answers right: 80%; high: 0.9; slice: old", "Answers right: 50%; high: 0.9; slice: new"]),
    ("compare_gates", "change",
     ["line step-before: x=at 'Gate', y=share 0..1, color=slice, strokeDash=line"],
     f"threshold=Gate, {SWEEP_TIPS}",
     ["Gate: 0.5; share: 80%; slice: old; line: Precision",
      "Gate: 0.5; share: 50%; slice: new; line: Precision",
      "Gate: 0.5; share: 80%; slice: new; line: Right kept", "x: 0.5"]),
    ("history", "releases",
     ["panels=label by panel", "rule: x=release by order, y=ci_low, y2=ci_high",
      "line: x=release, y=value"],
     f"release=Release, value=Value, {INTERVAL}",
     ["1.9 / 1.10", "release: 1.9; value: 60", "release: 1.10; value: 70", "Accuracy (%)"]),
    ("key_relations", "keys",
     ["bar: x=value 'Share of the true keys', y=label by Same key/A fifth above/A fifth below/"
      "Relative key/Parallel key/Another key/No answer, color=kind", *RATES], RATE_TIPS,
     ["40%; label: Same key; kind: Right", "12%; label: A fifth above; kind: Near miss",
      "8%; label: A fifth below", "6%; label: Relative key", "4%; label: Parallel key",
      "20%; label: Another key; kind: Wrong", "10%; label: No answer; kind: No answer"]),
    ("tempo_relations", "tempos",
     ["bar: x=value 'Share of the true tempos', y=label by Same tempo/Double/Half/Triple/A third/"
      "Another tempo/No answer, color=kind", *RATES], RATE_TIPS,
     ["40%; label: Same tempo", "12%; label: Double", "8%; label: Half", "6%; label: Triple",
      "4%; label: A third", "20%; label: Another tempo", "10%; label: No answer"]),
    ("tempo_against_truth", "tempos",
     ["circle: x=truth 'True tempo (BPM)' 111..130 log, y=prediction 'Answer (BPM)' 34.8..414 log, "
      "color=kind, size=n"], CLOUD_TIPS,
     ["True tempo (BPM): 120; Answer (BPM): 240; kind: Near miss; n: 6",
      "x: 129.6; y: 259.2; mark: ×2", "y: 64.8; mark: ×½", "y: 388.8; mark: ×3"]),
    ("confusion", "pets",
     ["rect: x=prediction 'Predicted class' by row, y=truth 'True class' by row",
      "text: x=prediction, y=truth, text=figure"],
     "truth=True class, prediction=Predicted, n=Count, share_of_true=Of the true class, "
     "share_of_predicted=Of the predicted",
     ["Predicted class: dog; True class: cat; figure: 3;",
      "Of the true class: 25.0%; Of the predicted: 30.0%"]),
    ("per_class", "pets",
     ["rule: x=low, x2=high, y=label by place, color=rate", "circle: x=value, y=label, color=rate"],
     "label=Class, n=In the class, rate=Measure, value=Value, low=95% from, high=95% to",
     ["dog / cat", "value: 0.9; label: cat; rate: Precision",
      "value: 0.75; label: cat; rate: Recall"]),
    ("class_roc", "scores",
     ["line: x=fpr 'Others flagged (FPR)' 0..1, y=tpr 'Share of the class found (TPR)' 0..1, "
      "color=label by row, order=along"],
     "label=Class, threshold=Score at least, tpr=Found, fpr=Others flagged",
     [DIAGONAL, "(FPR): 0%; Share of the class found (TPR): 50%; label: cat; along: 0.5"]),
    ("breakdown", "speech",
     ["bar: x=value 'Errors as a share of the true words', y=label by Changed/Dropped/Added, "
      "color=label", *RATES], f"label=Kind, n=Words, value=Rate, {INTERVAL}",
     ["20%; label: Changed", "10%; label: Dropped", " 5%; label: Added"]),
    ("substitutions", "speech", ["bar: x=n 'Times', y=pair by row", "text: x=n, y=pair, text=n"],
     "truth=True, prediction=Predicted, n=Times", ["b → x / f → y", "3; pair: b → x"]),
    ("recordings", "meetings",
     ["bar: x=rate 'Errors as a share of true speech', y=recording by place, color=kind, "
      "order=part", "text: x=at 'Errors as a share of true speech', y=recording, text=label"],
     "recording=Recording, der=Error rate, Missed=Missed, False alarm=False alarm, "
     "Confused=Confused, seconds=Seconds of speech",
     ["m / a", "10%; recording: m; kind: Missed", " 5%; recording: m; kind: False alarm",
      "20%; recording: m; kind: Confused", "0.35; recording: m; label: 35.0%"]),
    ("timeline", "meeting",
     ["bar: x=start 'Seconds into the recording', x2=end, y=lane by place, color=kind",
      *["bar: x=start, x2=end, y=lane, color=kind"] * 2, "text: text=recording"],
     "lane=Lane, kind=Shows, start=From (s), end=To (s)",
     [" 0; lane: ann ↔ one; end: 60; kind: True speech",
      "10; lane: ann ↔ one; end: 80; kind: Predicted", " 0; lane: Missed; end: 10;",
      "100; lane: False alarm; end: 105", "60; lane: Confused; end: 80"]),
    ("precisions", "sentences",
     ["bar: x=value 'Found in a reference, per 100 predicted' 0..100, "
      "y=label by Single words/Pairs/Runs of three/Runs of four", *RATES],
     f"label=Kind, predicted=Predicted, matched=In a reference, value=Rate, {INTERVAL}",
     ["87.5; label: Single words", "75; label: Runs of three", "50; label: Runs of four"]),
    ("length_ratios", "sentences",
     [f"bar: x=low 'Length against the reference's', {SHARE}", "rule: x=low", "text: x=low"],
     "low=From, n=Translations, share=Share",
     ["0× / 0.5× / 1× / 1.5× / 2×+", "0.75 – 0.85; Share of translations: 100%", "low: 1\n"]),
    # Two sentences are right but short, and so score 100 exp(1 − 5/4) = 77.9.
    ("sentence_scores", "sentences", [f"bar: x=low 'Sentence BLEU', {SHARE}"],
     "low=From, n=Translations, share=Share", ["75 – 80; Share of translations: 50%"]),
    ("predicted_against_actual", "amounts",
     ["circle: x=across 'Actual' 9.2..30.8, y=up 'Predicted' 9.2..30.8, size=n"], CLOUD_TIPS,
     ["Actual: 20; Predicted: 23; n: 10", "x: 9.2; y: 9.2\nx: 30.8; y: 30.8"]),
    ("residuals", "amounts",
     ["rect: x=start 'Predicted minus actual', x2=end, y=n 'Predictions', y2=0"],
     "errors=Error, n=Predictions",
     ["actual: −2.25; Predictions: 10; end: −1.75", "actual: 2.75; Predictions: 10; end: 3.25",
      "x: 0; y: 0\nx: 0;"]),
]
# fmt: on


@pytest.mark.parametrize(
    ("name", "run", "layers", "tips", "drawn"), CHARTS, ids=[f"{x[0]}: {x[1]}" for x in CHARTS]
)
def test_each_chart_puts_the_right_column_on_each_axis(name, run, layers, tips, drawn):
    result, table = RUNS[run](), TABLES.get(name, name)
    options = {"threshold": 0.5} if table == "gate_curve" else {}
    options |= {"glossary": result.glossary} if name == "compare" else {}
    spec = getattr(cc.charts, name)(result[table], **options).to_dict(validate=False)
    assert layout(spec) == layers
    assert tooltips(spec) == tips
    shown = marks(spec) + "\n"
    assert re.search(".*?".join(map(re.escape, drawn)), shown, re.DOTALL), shown
