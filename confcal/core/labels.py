"""What figures and items are called, and the units that they are shown in."""

from typing import Literal, NamedTuple

from confcal.core.text import Unit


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
CONFIDENCE, GATE = Column("Confidence", "confidence"), Column("Gate", "confidence")
AUROC = Column("AUROC", "percent", CI)
LIMITS = {"low": Column("From", "confidence"), "high": Column("To", "confidence")}


class Words(NamedTuple):
    """Nouns for the report's sentences, in the singular."""

    item: str  # A row of the calls table: "track", "recording".
    answer: str  # What a confidence belongs to: "key", "tempo".
    spurious: str = "spurious answer"  # "spurious key", "inserted word".
    empty: str = "with no true answer"  # Follows the item: "with no key".
