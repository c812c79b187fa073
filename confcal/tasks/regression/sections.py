"""The regression task's part of the report."""

from confcal.core.labels import COUNT, LIMITS, PREDICTION, TRUTH
from confcal.tasks.section import Section

SECTIONS = (
    Section(
        "How close are the predictions?",
        "predicted_against_actual",
        "Exact predictions lie on the dashed line; those above it are too high. A larger dot is "
        "several neighbouring predictions.",
        chart="predicted_against_actual",
        columns={"truth": TRUTH, "prediction": PREDICTION, "n": COUNT},
        shows_items=True,
    ),
    Section(
        "How are the errors spread?",
        "residuals",
        "Errors right of the dashed line are predictions that are too high. An end bar in another "
        "colour gathers all the errors beyond it, however large.",
        chart="residuals",
        columns={**LIMITS, "n": COUNT},
    ),
)
