"""The diarization task's part of the report."""

from confcal.core.labels import Column
from confcal.tasks.section import Section

SECTIONS = (
    Section(
        "Which recordings go worst, and why?",
        "recordings",
        "Each bar is one recording's error rate, the worst at the top. Missed speech was given to "
        "nobody, a false alarm marks speech that is not there, and confused speech went to the "
        "wrong speaker.",
        chart="recordings",
        columns={
            "recording": Column("Recording"),
            "seconds": Column("Seconds"),
            "der": Column("DER", "percent"),
            "miss": Column("Miss", "percent"),
            "false_alarm": Column("False alarm", "percent"),
            "confusion": Column("Confusion", "percent"),
        },
        shows_items=True,
    ),
    Section(
        "What happens in the worst recording?",
        "timeline",
        "Each upper lane pairs a true speaker (above) with the predicted one mapped to it "
        "(below): the two rows of bars should match. The lanes below mark where they do not.",
        chart="timeline",
        shows_items=True,
    ),
    Section(
        "Which predicted speaker is which?",
        "mapping",
        "Speakers are paired one to one so that they share the most time. A speaker without a "
        "partner is never counted as right. Times are scored seconds.",
        shows_items=True,
    ),
)
