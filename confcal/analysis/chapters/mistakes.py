"""Which mistakes was the detector surest of?"""

from confcal.analysis.chapter import Chapter, Tables
from confcal.analysis.items import shown_rows
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.core.labels import CONFIDENCE, Column
from confcal.tasks.section import Section


def _tables(run: Run, result: Analysis) -> Tables:
    times = ["start", "end"] if run.task.takes_reference else []
    if run.scored.parts is not None and not times:
        times = ["word_start", "word_end"]
    answers = [] if run.task.judged else ["truth", "prediction"]
    names = [*times, *answers, "confidence", "outcome", "count", *run.by]
    return {"mistakes": shown_rows(run.mistakes, names)}


MISTAKES = Chapter(
    "Which mistakes was it surest of?",
    otherwise="None are listed.",
    unless="mistakes",
    tables=_tables,
    sections=(
        Section(
            "The most confident mistakes",
            "mistakes",
            "A gate would catch these last. Check their labels too: a sure mistake is often a "
            "wrong truth.",
            columns={"row": Column("Row", "row"), "confidence": CONFIDENCE},
            layout="items",
            most_rows=200,
            shows_items=True,
            folded=True,
        ),
    ),
)
