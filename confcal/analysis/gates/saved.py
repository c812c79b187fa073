"""`cc.Gate`: a gate as a file, and its decision on each row."""

import hashlib
import json
import re
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.gates import reading
from confcal.analysis.gates.reading import Reading
from confcal.confidence.combining import Lookup, looked_up
from confcal.confidence.tally import Tally
from confcal.core import columns, saved_files
from confcal.core.arrays import Bools, Floats
from confcal.core.columns import Table
from confcal.core.errors import InputError, flag, quoted
from confcal.core.memory import remember
from confcal.core.text import printable
from confcal.tasks.task import Scored

FORMAT = 1
_LARGEST = np.finfo(float).max


@dataclass(frozen=True, repr=False)
class Gate:
    """Keeps an answer whose score, the sum of a lookup for each signal, reaches a threshold."""

    # The task, and the options under which the run's confidence and answer were read.
    reading: dict[str, Any]
    # A score runs the same way as the confidence, so this turns the comparison round.
    lower_is_surer: bool
    # Each has its `column`, and the first is the confidence's.
    signals: list[Lookup]
    threshold: float | None
    # In place of one threshold: a `column`, and `thresholds` for the levels that may be shown.
    each: dict[str, Any] | None
    promise: dict[str, Any]
    # Made-up rows, and whether each is kept.
    tests: list[dict[str, Any]]

    def __repr__(self) -> str:
        return f"<Gate: {printable(self.promise['text'])}>"

    @property
    def columns(self) -> list[str]:
        """The columns that it reads beside the confidence; a plain gate has none."""
        return [part["column"] for part in (*self.signals[1:], self.each) if part]

    @property
    def cut(self) -> float:
        """The threshold on its `scores`."""
        return 0.0 if self.threshold is None else self.threshold

    def is_broken_by(self, priced: pd.Series, mix: float | None) -> bool:
        """Whether `price_gate`'s row, at the mix that was promised, shows a target to be missed."""
        promised = self.promise.get
        return promised("no_truth_share") == mix and bool(
            priced["precision_ci_high"] < promised("min_precision", 0)
            or priced["recall_ci_high"] < promised("min_recall", 0)
            or priced.get("fpr_ci_low", 0) > promised("max_fpr", 1)
        )

    def keep(self, table: Table) -> Bools:
        """Whether to show each row's answer, from the run's own columns; no truth is needed.

        A row with no confidence, or with no answer, is not kept.
        """
        frame = columns.as_frame(table)
        try:
            confidence, answers = reading.unlabelled(frame, self.reading)
        except InputError as error:
            if part := self.reading.get("part"):
                error.problem += f". This gate judges each {part}, so give it a row for each"
            raise
        kept = self.passes(self.scores(confidence, answers, frame))
        return kept if answers is None else kept & (answers.codes >= 0)

    def passes(self, scores: Floats) -> Bools:
        """Which of its `scores` reach the threshold."""
        return scores <= self.cut if self.lower_is_surer else scores >= self.cut

    def scores(
        self, confidence: Floats, answers: pd.Categorical | None, table: pd.DataFrame
    ) -> Floats:
        """Each row's score or, with a threshold for each level, how far it is from its own."""

        def values(name: str, by_level: bool) -> Any:
            if by_level and answers is not None and name == self.reading.get("prediction"):
                return answers
            column = reading.cells(table, name, self.reading)
            return reading.levels(column) if by_level else columns.floats(column)

        total = looked_up(self.signals[0], confidence)
        for signal in self.signals[1:]:
            total = total + looked_up(signal, values(signal["column"], "levels" in signal))
        if not self.each:
            return total
        return margins(total, values(self.each["column"], True), self.each, self.lower_is_surer)

    def unknown(self, table: pd.DataFrame) -> dict[str, float]:
        """For each other column that this table has, the share of rows that are blank or unseen."""
        shares = {}
        for part in filter(None, (*self.signals[1:], self.each)):
            name, known = part["column"], part.get("levels", part.get("thresholds"))
            if (
                name != self.reading.get("prediction")
                and len(table)
                and columns.places(table, name)
            ):
                cells = reading.cells(table, name, self.reading)
                if known is None:
                    shares[name] = float(np.isnan(columns.floats(cells)).mean())
                else:
                    shares[name] = float(1 - reading.levels(cells).isin(list(known)).mean())
        return shares

    def rescored(self, scored: Scored) -> Scored:
        """A scored run with this gate's `scores` in place of its confidences."""
        rated = scored.calls if scored.parts is None else scored.parts
        used = self.reading.get("prediction") in self.columns
        answers = reading.answers(rated, self.reading) if used else None
        scores = self.scores(columns.confidences(rated["confidence"]), answers, rated)
        rated = remember(rated.assign(confidence=scores), logprob=None)
        return (
            replace(scored, calls=rated) if scored.parts is None else replace(scored, parts=rated)
        )

    def to_json(self) -> str:
        """The gate as versioned JSON, a line for each signal and each test."""

        def written(value: Any) -> str:
            text = json.dumps(value, ensure_ascii=False)
            # JSON has no infinity, but its readers take a number this large for one.
            return re.sub(r'("(?:[^"\\]|\\.)*")|Infinity', lambda x: x[1] or "1e999", text)

        lines = []
        for name, value in {"format": FORMAT, **vars(self)}.items():
            several = isinstance(value, list)
            text = "[\n  " + ",\n  ".join(map(written, value)) + "]" if several else written(value)
            lines.append(f'"{name}": {text}')
        return "{" + ",\n ".join(lines) + "}\n"

    def save(self, path: str | Path) -> None:
        """Write `to_json` to a file."""
        saved_files.write({Path(path): self.to_json()})

    @classmethod
    def load(cls, path: str | Path) -> "Gate":
        """A gate that `save` or `confcal gate` wrote."""
        names = [field.name for field in fields(cls)]
        saved = saved_files.read(path, "gate", FORMAT, names)
        with saved_files.whole(path, "gate"):
            gate = cls(**{name: saved[name] for name in names})
            gate._check()
        return gate

    def _check(self) -> None:
        """Raise where a damaged file would fail later, or give wrong decisions silently."""
        bars = self.each["thresholds"].values() if self.each else [self.threshold]
        numbers, texts = (
            [*bars],
            [self.reading["task"], self.reading["confidence"], self.promise["text"]],
        )
        for signal in self.signals:
            numbers += signal["levels"].values() if "levels" in signal else signal["y"]
            numbers.append(signal["blank"] or 0.0)
            knots = np.array(signal.get("x", ()), dtype=float)
            if len(knots) != len(signal.get("y", ())) or not all(knots[1:] > knots[:-1]):
                raise ValueError
        texts += [self.signals[0]["column"], *self.columns]
        sound = all(type(x) in (int, float) and x == x for x in numbers) and "x" in self.signals[0]
        sound = sound and isinstance(self.lower_is_surer, bool)
        if not (sound and all(isinstance(x, str) for x in texts)):
            raise ValueError

    def check_fits(self, own: Reading, lower_is_surer: bool, table: pd.DataFrame) -> None:
        """Refuse a run that is read otherwise than the one it was fitted on, or lacks a column."""
        theirs = self.reading | {"lower_is_surer": self.lower_is_surer}
        ours = {**own, "lower_is_surer": lower_is_surer}
        answer = theirs.get("prediction")
        names = ["task", "confidence", "class_scores", "logprob", "lower_is_surer"]
        for name in names + ["prediction", "ignore_case"] * (answer in self.columns):
            wanted = theirs.get(name) or None
            if columns.folded(wanted) != columns.folded(ours.get(name) or None):
                option = flag(name) + (f" {quoted(wanted)}" if isinstance(wanted, str) else "")
                how = "with" if wanted else "without"
                raise InputError(f"--gate was fitted {how} {option}; read this run the same way")
        for name in (name for name in self.columns if name != answer):
            if not columns.places(table, name):
                raise InputError(f"--gate needs the column {quoted(name)}, which this run lacks")


def fingerprint(tally: Tally) -> str:
    """What tells the run that a gate was fitted on, in whatever file or order it comes again."""
    marks = [tally.quantiles(100).tolist(), tally.n]
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]


def margins(
    scores: Floats, levels: pd.Categorical, each: dict[str, Any], lower_is_surer: bool
) -> Floats:
    """How far each score is from its level's threshold. With none, it is the least sure."""
    bars = np.array([*map(each["thresholds"].get, levels.categories), None], dtype=float)
    own, least = bars[levels.codes], np.inf if lower_is_surer else -np.inf
    with np.errstate(invalid="ignore"):
        gaps = np.where(scores == own, 0.0, scores - own).clip(-_LARGEST, _LARGEST)
    return np.where(np.isnan(own) & ~np.isnan(scores), least, gaps)
