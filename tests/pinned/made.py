"""Runs small enough to work out on paper, and a way to read what is said of them."""

import re
from pathlib import Path

import pandas as pd

import confcal as cc

# Each outcome as the cells prediction, has_truth and correct.
_CELLS = {
    "right": ("yes", "1", "1"),
    "wrong": ("no", "1", "0"),
    "spurious": ("no", "0", "0"),
    "missed": ("", "1", "0"),
    "silent": ("", "0", ""),
    "unjudged": ("yes", "1", ""),
}
COLUMNS = {name: name for name in ("prediction", "has_truth", "correct")}


def items(confidence, *counts, **named):
    """So many right, wrong and spurious answers at one confidence; other outcomes go by name."""
    sizes = dict(zip(_CELLS, counts, strict=False)) | named
    return [(confidence, *_CELLS[outcome]) for outcome, n in sizes.items() for _ in range(n)]


def genre(name, rows):
    return [(*row, name) for row in rows]


# 100 right, 40 wrong and 25 spurious answers, which make 165.
ANSWERS = items(0.2, 10, 22, 21) + items(0.5, 30, 13, 3) + items(0.9, 60, 5, 1)
MIXED = ANSWERS + items(None, missed=10, silent=75, unjudged=3)
# Right outscores wrong in (90 × 95 + 90 × 5 / 2 + 10 × 95 / 2) / 100² = 92.5% of pairs.
SHARP = items(0.2, 10, 95) + items(0.9, 90, 5)
BACKWARDS = items(0.2, 90, 10) + items(0.9, 10, 90)
GENRES = genre("folk", items(0.2, 10, 90) + items(0.9, 90, 10)) + genre(
    "dub", items(0.2, 30, 20) + items(0.9, 20, 30)
)
# Two releases of the same items. The new one is sure of 60 wrong answers that the old one doubted.
LEAK = (
    items(0.9, 80, 20) + items(0.2, 20, 80),
    items(0.9, 80, 20) + items(0.2, 20, 20) + items(0.9, 0, 60),
)


def written(run, name="run"):
    """The settings that read a run: rows of `items`, or a dict of columns."""
    path = Path(f"{name}.csv")
    if isinstance(run, dict):
        pd.DataFrame(run).to_csv(path, index=False)
        return {"run": path, "independent": True}
    table = pd.DataFrame(run, columns=["confidence", *COLUMNS, "genre"][: len(run[0])])
    table.to_csv(path, index_label="id")
    return {"run": path, "independent": True, **COLUMNS}


def analysed(run, **options):
    return cc.analyse(written(run) | options)


def compared(old, new, **options):
    return cc.analyse_change(written(old, "old"), written(new, "new"), **options)


def pairs(*rows):
    """Columns from rows of truth, prediction and how often the two occur."""
    truth, prediction = zip(*(row[:2] for row in rows for _ in range(row[2])), strict=True)
    return {"id": range(len(truth)), "truth": truth, "prediction": prediction}


def turns(reference, predicted):
    """A diarization run, from turns as recording, speaker, start and end."""
    for name, rows in (("truth", reference), ("run", predicted)):
        lines = [f"SPEAKER {r} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for r, who, a, b in rows]
        Path(f"{name}.rttm").write_text("".join(lines))
    return cc.analyse("run.rttm", task="diarization", reference="truth.rttm")


KEYS = pairs(
    *[("C major", "C major", 20), ("C major", "G major", 6), ("C major", "F major", 4)],
    *[("C major", "A minor", 3), ("C major", "C minor", 2), ("C major", "F# major", 10)],
    ("C major", None, 5),
)
TEMPOS = pairs(
    *[(120, 121, 20), (120, 240, 6), (120, 60, 4), (120, 360, 3), (120, 40, 2), (120, 100, 10)],
    (120, None, 5),
)
PETS = pairs(("cat", "cat", 9), ("cat", "dog", 3), ("dog", "dog", 7), ("dog", "cat", 1))
SCORES = {"truth": ["cat", "dog", "cat", "dog"], "p": [0.9, 0.6, 0.4, 0.1]}
# Of 20 true words, 4 words are changed, 2 dropped and 1 added.
SPEECH = pairs(
    ("a b c d e", "a x c d e", 3),
    ("f g", "y g z", 1),
    ("h i j", "h", 1),
)
# 16 words for 20 true ones. Of the words, pairs, threes and fours, 14/16, 10/12, 6/8 and 2/4 match.
SENTENCES = pairs(("a b c d e", "a b c d", 2), ("f g h i j", "f g h x", 2))
# Off by +1, +3 and −2.
AMOUNTS = pairs((10, 11, 10), (20, 23, 10), (30, 28, 10))
SURE_AMOUNTS = AMOUNTS | {"confidence": [0.9] * 10 + [0.2] * 10 + [0.5] * 10}
# Of 100 seconds, 10 are missed and 20 confused, and 5 more are marked.
MEETING = (
    [("m", "ann", 0, 60), ("m", "bob", 60, 100)],
    [("m", "one", 10, 80), ("m", "two", 80, 105)],
)


def reads(text, expected):
    """Whether the text is the expected one, in which … stands for a figure or an interval.

    How wide an interval should be is tested with its method. Here it must only hold its value.
    """
    for value, low, high in re.findall(r"([\d.]+)%(?: of the time)? \(([\d.]+)–([\d.]+)%\)", text):
        assert float(low) <= float(value) <= float(high), text
    for value, low, high in re.findall(r"\((\S+) points; 95% interval (\S+) to (\S+)\)", text):
        value, low, high = (float(x.replace("−", "-")) for x in (value, low, high))
        assert low <= value <= high, text
    pattern = re.escape(expected).replace("…", r"(?:[-+−–\d.,%]| to )+")
    return re.fullmatch(pattern, text) is not None


def assert_says(result, topic, verdict, expected):
    findings = result["findings"]
    said = findings.loc[findings["topic"] == topic, ["verdict", "text"]].to_numpy().tolist()
    assert any(v == verdict and reads(text, expected) for v, text in said), said
