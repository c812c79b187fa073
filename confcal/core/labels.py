"""What figures and items are called, and the units that they are shown in."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from confcal.core.text import Unit, plural


class Metric(NamedTuple):
    """How a metric is shown, and which way is better (None where neither is)."""

    label: str
    unit: Unit
    better: Literal["higher", "lower"] | None
    meaning: str
    # Which items it covers: all that have a truth, the answered ones, those with a number to
    # measure, or answers with a confidence. A precision covers claims: there, unlike for an error
    # over the answers, to give none on an item is a fair choice.
    rests_on: Literal["truths", "answers", "values", "claims", "confidences"] = "truths"
    # Whether it is a share of items, or a mean to which each adds from 0 to `most`. Only then is
    # it known how far lost items could move it.
    average: Literal["share", "mean"] | None = None
    # The top of its scale, where it is a number that has one.
    top: float | None = None

    @property
    def most(self) -> float | None:
        """The top of its scale; for an error rate, its value when everything is lost."""
        return 1.0 if self.unit == "percent" else self.top


SPURIOUS_RATE = Metric(
    "Spurious rate",
    "percent",
    "lower",
    "How often an answer is given where none is true.",
    average="share",
)


class Column(NamedTuple):
    """How a table's column is headed and how its numbers are written. Text stays as it is."""

    label: str
    # Confidences get the digits that tell them apart, "exact" gets all, and "row" no commas.
    unit: Literal["number", "percent", "confidence", "exact", "p", "row"] = "number"
    # The columns that hold the ends of its 95% interval.
    interval: tuple[str, str] | None = None
    # It is left out where that column has no value.
    needs: str | None = None

    @classmethod
    def plain(cls, name: object) -> "Column":
        """For a column that nobody has declared: its name, over plain numbers."""
        words = str(name).replace("_", " ")
        return cls(words[:1].upper() + words[1:])


CI = ("ci_low", "ci_high")
COUNT, TRUTH, PREDICTION = Column("Count"), Column("Truth"), Column("Prediction")
CONFIDENCE = Column("Confidence", "confidence")
# Rounded, a threshold would keep other answers than those counted beside it.
GATE = Column("Gate", "exact")
AUROC = Column("AUROC", "percent", CI)
LIMITS = {"low": Column("From", "confidence"), "high": Column("To", "confidence")}


class Words(NamedTuple):
    """Nouns for the report's sentences, in the singular."""

    item: str  # A row of the calls table: "track", "recording".
    answer: str  # What a confidence belongs to: "key", "tempo".
    spurious: str = "spurious answer"  # "spurious key", "inserted word".
    empty: str = "with no true answer"  # Follows the item: "with no key".
    # Its own word for any word, phrase or whole sentence of the report's, in lower case.
    terms: Mapping[str, str] | None = None

    def say(self, text: str, **values: object) -> str:
        """The report's own text in the task's terms. Users' text goes in `values`, unchanged.

        The longest term wins, and plurals and a capital follow. "Answer" is also the task's noun.

        >>> words = Words("item", "item", terms={"right answer": "positive", "gate": "cut-off"})
        >>> words.say("Right items that the gate keeps in {name}", name="gate 9")
        'Positives that the cut-off keeps in gate 9'
        """
        given = dict(self.terms or {})
        given = {x.replace("answer", self.answer): own for x, own in given.items()} | given
        terms = {plural(x): plural(own) for x, own in given.items()} | given

        def own(found: re.Match[str]) -> str:
            term = terms[found[0].lower()]
            return term[:1].upper() + term[1:] if found[0][0].isupper() else term

        if terms:
            either = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
            # Not within a word, a --flag, a {field} or a $name.
            text = re.sub(rf"(?<![\w{{$-])(?:{either})(?![\w-])", own, text, flags=re.IGNORECASE)
        return text.format(**values) if values else text
