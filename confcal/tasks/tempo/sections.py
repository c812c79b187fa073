"""The tempo task's part of the report."""

from confcal.core.labels import COUNT, PREDICTION, TRUTH, Column
from confcal.tasks.section import Section
from confcal.tasks.shared.relation_section import RELATION_CAPTION, RELATION_COLUMNS

SECTIONS = (
    Section(
        "How do the answers relate to the true tempos?",
        "tempo_relations",
        "Double, half, triple and a third are near misses: the pulse is found but counted at "
        f"another level. {RELATION_CAPTION}",
        chart="tempo_relations",
        columns=RELATION_COLUMNS,
    ),
    Section(
        "At which tempos do the errors fall?",
        "tempo_against_truth",
        "Right answers lie on the ×1 line; the other lines are multiples of the true tempo. A "
        "larger dot is several neighbouring answers.",
        chart="tempo_against_truth",
        columns={
            "truth": TRUTH,
            "prediction": PREDICTION,
            "n": COUNT,
            "relation": Column("Relation"),
        },
        shows_items=True,
    ),
)
