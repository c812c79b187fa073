"""The key task's part of the report."""

from confcal.tasks.section import Section
from confcal.tasks.shared.relation_section import RELATION_CAPTION, RELATION_COLUMNS

SECTIONS = (
    Section(
        "How do the answers relate to the true keys?",
        "key_relations",
        "Fifths and the relative and parallel keys are near misses. For C major, a fifth above is "
        "G major, a fifth below is F major, the relative key is A minor and the parallel key is "
        f"C minor. {RELATION_CAPTION}",
        chart="key_relations",
        columns=RELATION_COLUMNS,
    ),
)
