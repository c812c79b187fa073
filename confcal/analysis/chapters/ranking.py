"""Does the confidence rank right answers above wrong ones?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, has
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence import bands, discrimination, gate_sweep
from confcal.core.calls import SPURIOUS, UNJUDGED
from confcal.core.labels import AUROC, CONFIDENCE, COUNT, GATE, LIMITS, Column
from confcal.core.text import Finding, counted, exact, measured, outscores, percent, plural
from confcal.tasks.section import Section

# One confidence is worth a finding when it holds this share of the answers, and this many.
TIED_SHARE, FEWEST_TIED = 0.25, 5


def _tables(run: Run, result: Analysis) -> Tables:
    tally = run.tally
    plain = joined = discrimination.discrimination(tally)
    if tally.counts[SPURIOUS]:
        joined = discrimination.discrimination(tally, include_spurious=True)
    return {
        "discrimination": plain,
        "discrimination_with_spurious": joined,
        "distribution": bands.distribution(tally),
        "roc": discrimination.roc(tally, include_spurious=result.with_spurious, points=200),
        "largest_tie": pd.DataFrame(bands.largest_tie(tally)),
    }


def _fits(run: Run, table: pd.DataFrame) -> bool:
    """Whether a distribution or a ROC is of the whole run, as the findings are."""
    if "n" in table:
        return bool(table["n"].sum() == run.tally.n)
    points = table.dropna(subset="threshold")
    gates = gate_sweep.price_gate(run.tally, threshold=points["threshold"].to_numpy())
    return np.allclose(np.sort(points["tpr"]), np.sort(gates["correct_kept"]))


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    if not run.tally.n:
        yield _no_confidences(run)
        return
    yield _ranking(run, result)
    yield _saturation(run, result)


def _no_confidences(run: Run) -> Finding:
    answer, outcomes = run.scored.words.answer, run.tally.outcomes
    if outcomes[: SPURIOUS + 1].any():
        headline = "This run has no confidences."
        detail = "Name their column with --confidence to see if they rank, and to price a gate."
    elif outcomes[UNJUDGED]:
        headline = f"No {answer} is judged right or wrong, so the confidence cannot be checked."
        detail = run.task.how_to_judge
    else:
        headline, detail = f"There are no {plural(answer)} whose confidence could be checked.", ""
    return Finding("ranking", "undefined", headline, detail)


def _ranking(run: Run, result: Analysis) -> Finding:
    tally, answer = run.tally, run.scored.words.answer
    plain, joined = (result[f"discrimination{x}"].iloc[0] for x in ("", "_with_spurious"))
    leads = tally.counts[SPURIOUS] and (result.with_spurious or not plain.n_wrong)
    row = joined if leads else plain
    if np.isnan(row.auroc):
        side = (
            "right" if row.n_correct else "wrong or spurious" if tally.counts[SPURIOUS] else "wrong"
        )
        return Finding(
            "ranking",
            "undefined",
            "There is nothing to rank.",
            f"Every judged {answer} with a confidence ({tally.n:,} in all) is {side}, and ranking "
            "takes both right and wrong ones.",
        )
    tie = result["largest_tie"].iloc[0]
    if tie.n == tally.n:
        detail = f"All {counted(tally.n, answer)} have the same one, {exact(tie.confidence)}."
        return Finding("ranking", "not shown", "The confidence cannot rank.", detail)
    beats = outscores(tally.sign < 0)
    detail = (
        f"A right {answer} {beats} a wrong{' or spurious' if leads else ''} one "
        f"{_of_the_time(row)}; a coin would manage 50%."
    )
    if tally.counts[SPURIOUS] and not leads:
        detail += f" With the spurious ones counted as wrong, it does so {_of_the_time(joined)}."
    if row.ci_low > 0.5:
        how = "weakly" if row.auroc < 0.7 else "moderately well" if row.auroc < 0.85 else "well"
        return Finding("ranking", "better than chance", f"The confidence ranks {how}.", detail)
    if row.ci_high < 0.5:
        change = "leave out" if tally.sign < 0 else "add"
        detail += f" If the scale runs the other way, {change} --lower-is-surer."
        return Finding("ranking", "reversed", "The confidence ranks backwards.", detail)
    if np.isnan(row.ci_low):
        detail += " All come from one cluster, so there is no interval."
    return Finding("ranking", "not shown", "The confidence is not shown to rank.", detail)


def _of_the_time(row: Any) -> str:
    value, _, interval = measured(row.auroc, row.ci_low, row.ci_high).partition(" ")
    return f"{value} of the time {interval}".strip()


def _saturation(run: Run, result: Analysis) -> Finding | None:
    tie = result["largest_tie"].iloc[0]
    if tie.share < TIED_SHARE or tie.n < FEWEST_TIED:
        return None
    answers = plural(run.scored.words.answer)
    value = exact(tie.confidence)
    return Finding(
        "saturation",
        "saturated" if tie.surest else "tied",
        f"{percent(tie.share)} of the {answers} have a confidence of exactly {value}.",
        f"No gate can tell those {int(tie.n):,} apart, and {percent(tie.correct / tie.n)} of them "
        "are right" + (": that is the strictest a gate can be." if tie.surest else "."),
    )


_AREA = {"auroc": AUROC, "n_correct": Column("Right"), "n_wrong": Column("Wrong")}
RANKING = Chapter(
    "Does the confidence rank right above wrong?",
    topics=("ranking", "saturation"),
    tables=_tables,
    findings=_findings,
    editable=("distribution", "roc"),
    fits=_fits,
    sections=(
        Section(
            "Confidence by outcome",
            "distribution",
            "Each row is spread over the confidence scale. The less the rows overlap, the better a "
            "gate can work.",
            chart="distribution",
            columns={
                "outcome": Column("Outcome"),
                **LIMITS,
                "n": COUNT,
                "share": Column("Share", "percent"),
            },
        ),
        Section(
            "Right against wrong, at every gate (ROC)",
            "roc",
            "The higher the curve bows above the dashed line of chance, the better the ranking. "
            "The area under it (AUROC) is how often a right answer $outscores a wrong one.",
            chart="roc",
            columns={
                "threshold": GATE,
                "fpr": Column("FPR", "percent"),
                "tpr": Column("TPR", "percent"),
            },
            layout="curve",
        ),
        Section(
            "",
            "discrimination",
            chart="discrimination",
            columns=_AREA,
            applies=has("auroc"),
            terminal="Discrimination",
        ),
        Section("", "discrimination_with_spurious", columns=_AREA, applies=has("auroc")),
        Section(
            "",
            "largest_tie",
            columns={"confidence": CONFIDENCE, "n": COUNT, "share": Column("Share", "percent")},
        ),
    ),
)
