"""Can the confidence be read as a probability?"""

from collections.abc import Iterator

import numpy as np

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.chapters.accuracy import whom
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.analysis.strays import stray_finding
from confcal.confidence import calibration
from confcal.core.calls import WRONG
from confcal.core.columns import rows_of
from confcal.core.labels import CONFIDENCE, COUNT, Column, Metric
from confcal.core.text import Finding, measured, percent, plural
from confcal.tasks.section import Section


def _tables(run: Run, result: Analysis) -> Tables:
    seed = run.settings.seed
    table = calibration.calibration(run.tally, seed=seed)
    return {
        # Beside the task's `accuracy`, which counts misses and no spurious answers.
        "calibration": table.replace({"metric": {"accuracy": "share_right"}}),
        "reliability": calibration.reliability(run.tally, seed=seed, points=100),
    }


def _findings(run: Run, result: Analysis) -> Iterator[Finding]:
    if run.tally.n:
        found, say = _calibration(run, result), result.words.say
        yield found._replace(headline=say(found.headline), detail=say(found.detail))


def _no_probability(run: Run) -> Finding:
    tally = run.tally
    why = "Lower is surer" if tally.sign < 0 else "It does not stay within 0 to 1"
    detail = (
        f"{why}, so calibration does not apply. The command confcal recalibrate maps it to one."
    )
    if tally.sign > 0 and tally.under(0.0, "right").sum() == tally.n:
        detail = "It is never above 0. If it is a log-probability, give --logprob to check it."
    return Finding("calibration", "undefined", "The confidence is not a probability.", detail)


def _calibration(run: Run, result: Analysis) -> Finding:
    rows = {row.metric: row for row in rows_of(result["calibration"])}
    ece, floor, accuracy = rows["ece"], rows["ece_noise_floor"], rows["share_right"]
    if np.isnan(ece.value):
        return stray_finding(run) or _no_probability(run)
    promised = rows["mean_confidence"].value
    spurious = ", spurious ones included," if run.tally.counts[WRONG:].all() else ""
    detail = (
        f"It averages {percent(promised, 1)}, and "
        f"{measured(accuracy.value, accuracy.ci_low, accuracy.ci_high)} of the "
        f"{plural(result.words.answer)}{spurious} are right. Band by band it is off by "
        f"{100 * ece.value:.1f} points"
    )
    detail += (
        "." if np.isnan(floor.value) else f"; chance alone would give {100 * floor.value:.1f}."
    )
    if promised > accuracy.ci_high + 1e-9:
        verdict, headline = "overconfident", "As a probability, the confidence is too high."
    elif promised < accuracy.ci_low - 1e-9:
        verdict, headline = "underconfident", "As a probability, the confidence is too low."
    # Where chance gives no gap at all, as with confidences of 0 and 1, any gap is proof.
    elif ece.value > floor.ci_high + 1e-9 and (ece.ci_low > 0 or floor.ci_high == 0):
        verdict, headline = (
            "miscalibrated",
            "As a probability, the confidence is off in places.",
        )
    else:
        verdict, headline = (
            "not shown",
            "As a probability, the confidence is not shown to be off.",
        )
        if not np.isnan(ece.ci_high):
            detail += f" The true gap could be anything up to {100 * ece.ci_high:.1f}."
    if run.tally.logprob:
        detail += " Each log-probability is read as its probability."
    return Finding("calibration", verdict, headline, detail)


_METRICS = {
    "ece_noise_floor": Metric(
        "ECE by chance", "percent", None, "What a calibrated detector shows."
    ),
    "miscalibration": Metric("Miscalibration", "number", "lower", "What recalibrating would save."),
    "discrimination": Metric("Discrimination", "number", "higher", "What the ranking saves."),
    "uncertainty": Metric("Uncertainty", "number", None, "The score of a constant confidence."),
    "mean_confidence": Metric("Mean confidence", "percent", None, "What the detector promises."),
    **dict.fromkeys(
        ("share_right", "accuracy"),
        Metric("Answers right", "percent", "higher", "Of all answers, any spurious ones included."),
    ),
}
CALIBRATION = Chapter(
    "Can the confidence be read as a probability?",
    topics=("calibration",),
    otherwise="There are no judged confidences to calibrate.",
    tables=_tables,
    findings=_findings,
    editable=("reliability",),
    fits=lambda run, table: table["n"].sum() == run.tally.n,
    sections=(
        Section(
            "Promised against delivered",
            "reliability",
            "If 80% meant right 80% of the time, the line would mostly stay in the grey band. "
            "Below it, the detector promises too much.",
            chart="reliability",
            numbers="calibration",
            columns={
                "confidence": CONFIDENCE,
                "n": COUNT,
                "fitted": Column("Right", "percent"),
                "band_low": Column("Band low", "percent"),
                "band_high": Column("Band high", "percent"),
            },
            layout="curve",
            terms=lambda result: whom(result, pooled=True),
        ),
        Section(
            "",
            "calibration",
            chart="calibration",
            layout="metrics",
            metrics=_METRICS,
            applies=has("value"),
            terminal="Calibration",
        ),
    ),
)
