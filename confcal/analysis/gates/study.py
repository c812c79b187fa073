"""A run's signals: read, checked, combined, and ranked beside its confidence."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.draft import log
from confcal.analysis.gates import leaks, reading
from confcal.analysis.run import Run
from confcal.confidence import combining, signals
from confcal.confidence.combining import Judged, Lookup, Values
from confcal.confidence.gate_choice import choose_gate
from confcal.confidence.tally import Tally, tables
from confcal.core import columns, grouping
from confcal.core.arrays import Floats
from confcal.core.calls import PART_OF, SPURIOUS, outcome_codes, weights
from confcal.core.errors import InputError, in_file
from confcal.core.memory import recall

TARGETS = ("min_precision", "min_recall", "max_fpr")
RISK = 0.05
# What can be promised where no gate can.
_NO_GATE = {"correct_kept": 0.0, "errors_removed": np.nan}


class Study:
    """What is known of each call of a run in memory, in the order of its folds."""

    def __init__(self, run: Run) -> None:
        assert run.draft is not None
        self.run, self.sign, settings = run, run.tally.sign, run.settings
        self.calls = calls = run.calls if run.scored.parts is None else run.scored.parts
        self.reading = reading.reading_of(run.task, run.draft.options, run.draft.frames[-1])
        if modes := recall(calls, "prediction_modes"):
            self.reading["modes"] = modes
        if run.scored.parts is not None:
            self.reading["part"] = run.scored.words.answer
        self.targets = {x: getattr(settings, x) for x in TARGETS if getattr(settings, x)}
        confidence, first = tables.confidences(calls, self.sign), self.reading["confidence"]
        self.suspect: list[str] = []
        with in_file(settings.run):
            if not run.tally.n:
                raise InputError("no answer has both a label and a confidence, as a gate needs")
            self.answers = self._answers()
            known = dict(self._column(name, "--signal") for name in settings.signal)
            each = self._column(settings.each, "--each") if settings.each else None
        self.answer = self.reading["prediction"] if self.answers is not None else None
        if self.answers is not None:
            known[self.reading["prediction"]] = self.answers
        # Within a level, the level itself tells nothing.
        known = {x: known[x] for x in known if x != first and not (each and x == each[0])}
        cluster = run.cluster or (PART_OF if run.scored.parts is not None else None)
        codes, clusters = outcome_codes(calls), grouping.cluster_codes(calls, cluster)
        whole = Judged(codes, weights(calls), clusters, (codes <= SPURIOUS) & ~np.isnan(confidence))
        self.rows, self.judged, self.folds = combining.dealt(whole, confidence, settings.seed)
        self.confidence = confidence[self.rows]
        self.signals: dict[str, Values] = {first: self.confidence}
        self.signals |= {name: values[self.rows] for name, values in known.items()}
        # The column of `--each` and its levels, or None.
        self.each: Any = each and (each[0], each[1][self.rows])

    def _answers(self) -> pd.Categorical | None:
        """The answers, if they are a category. The reading names them if a blank is no answer."""
        task, answers = self.run.task, None
        with suppress(InputError, KeyError):
            answers = reading.answers(self.calls, self.reading)
        if answers is None or (answers.isna() & (outcome_codes(self.calls) <= SPURIOUS)).any():
            self.reading.pop("prediction", None)
            return None
        usable = task.categories and (not task.judged or leaks.is_category(answers, self.calls))
        return answers if usable else None

    def _column(self, name: str, option: str) -> tuple[str, Values]:
        """A column's own name, and its values: numbers if it can be read so, or else levels."""
        assert self.run.draft is not None
        answer = self.reading.get("prediction", "")
        if self.answers is not None and columns.folded(name) == columns.folded(answer):
            return answer, self.answers
        leaks.check_name(self.run, name, option)
        raw = columns.find(self.run.draft.frames[-1], name)
        name = str(raw.name)
        if name == self.reading["confidence"] and option == "--signal":
            return name, np.empty(0)
        column = reading.cells(self.calls, name, self.reading)
        named = option == "--each" or raw.dtype.kind == "b" or raw.dtype == "category"
        values = reading.levels(column) if named or _is_text(column) else columns.floats(column)
        if leaks.check_values(self.calls, values, name, option):
            self.suspect.append(name)
        return name, values

    def tally(self, judged: Judged, scores: Floats) -> Tally:
        """The tally of some of its calls, with these scores in place of the confidences."""
        return replace(judged.tally(scores, self.sign), binary=self.run.tally.binary)

    def choose(self, tally: Tally, risk: float = RISK) -> pd.DataFrame:
        """The gate for the run's targets."""
        return choose_gate(tally, **self.targets, risk=risk, no_truth_share=self.run.settings.mix)

    @cached_property
    def combined(self) -> "Combined":
        """Every signal in one score, which runs the same way as the confidence."""
        log.info("Combining %s signals", len(self.signals))
        parts: dict[Any, Values] = {x: v for x, v in self.signals.items() if x != self.answer}
        kinds = self.run.task.categories if self.answer in self.signals else {}
        parts |= {(kind,): self.category(kind) for kind in kinds}
        model = combining.combine(self.judged, self.folds, parts)
        lookups = {name: model.lookups[name] for name in self.signals if name in model.lookups}
        learnt = [(kinds[x], model.lookups[x,]["levels"]) for x in kinds if (x,) in model.lookups]
        if self.answers is not None and learnt:
            # One table of answers, so that a port need know nothing of their categories.
            names = self.answers.categories
            sums = {x: sum(offsets.get(of(x), 0) for of, offsets in learnt) for x in names}
            levels = {name: total for name, total in sums.items() if total}
            lookups[self.reading["prediction"]] = {"levels": levels, "blank": 0.0}
        first = lookups[self.reading["confidence"]]
        first |= {"y": np.add(first["y"], model.intercept), "blank": None}
        listed = [{"column": name, **_turned(x, self.sign)} for name, x in lookups.items()]
        unrated = np.isnan(self.confidence)
        return Combined(listed, np.where(unrated, np.nan, self.sign * model.held_out))

    def category(self, kind: str) -> pd.Categorical:
        """One of the categories that the task finds in an answer."""
        assert self.answers is not None
        names = self.answers.categories.map(self.run.task.categories[kind])
        codes, distinct = pd.factorize(names)
        own = np.append(codes, -1)[self.answers.codes[self.rows]]
        return pd.Categorical.from_codes(own, distinct)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `signals` table."""

        def priced(scores: Floats) -> dict[str, Any]:
            if self.each or not self.targets:
                return dict.fromkeys(("status", "correct_kept", "errors_removed"), np.nan)
            row = self.choose(self.judged.tally(scores)).iloc[0]
            figures = row[["correct_kept", "errors_removed"]]
            return {"status": row.status, **(figures if row.status == "chosen" else _NO_GATE)}

        learnt = len(self.signals) > 1 and len(self.combined.lookups) > 1
        combined = self.combined.held_out if learnt else self.confidence
        log.info("Ranking the signals")
        table = signals.ranked(self.judged, self.folds, self.signals, self.sign, combined, priced)
        too_good = (table["auroc"] >= leaks.SUSPECT) & (table["verdict"] == "better")
        suspect = too_good | table["signal"].isin(self.suspect)
        # A leak that is no straight line, such as a signed error, shows only once it is combined.
        suspect.iloc[-1] &= bool(self.run.settings.signal) and not suspect.iloc[:-1].any()
        return table.assign(suspect=suspect)

    @property
    def helps(self) -> bool:
        """Whether the combination is shown to rank better than the confidence, out of fold."""
        return self.table["verdict"].iloc[-1] == "better"


@dataclass(frozen=True)
class Combined:
    """A lookup for each signal that counts, and each call's score out of fold."""

    lookups: list[Lookup]
    held_out: Floats


@dataclass(frozen=True)
class Fitted:
    """A gate's lookups and each call's score as shipped; its price, and that of each level."""

    lookups: list[Lookup]
    scores: Floats
    row: pd.DataFrame
    levels: pd.DataFrame
    promised: bool


def _is_text(column: pd.Series) -> bool:
    """Whether most cells are no numbers. A stray word among numbers is an error, not a level."""
    if column.dtype.kind in "iuf":
        return False
    cells = columns.labels(column.iloc[:: 1 + len(column) // 2000]).astype("str")
    filled = pd.Series(cells).dropna()
    filled = filled[~filled.str.lower().isin(columns.MISSING)]
    return bool(filled.str.fullmatch(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)? ?%?").mean() <= 0.5)


def _turned(lookup: Lookup, sign: float) -> Lookup:
    def turned(score: float) -> float:
        return round(sign * float(score), 4) + 0.0

    blank = None if lookup["blank"] is None else turned(lookup["blank"])
    if "levels" in lookup:
        levels = sorted(lookup["levels"].items())
        return {"levels": {name: turned(score) for name, score in levels}, "blank": blank}
    return {"x": lookup["x"], "y": [*map(turned, lookup["y"])], "blank": blank}
