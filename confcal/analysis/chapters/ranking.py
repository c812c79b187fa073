"""Does the confidence rank right answers above wrong ones?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from confcal.analysis.chapter import Chapter, Tables, counts_spurious, has
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.confidence import bands, discrimination
from confcal.core.arrays import divide
from confcal.core.calls import MISSED, SILENT, SPURIOUS, UNJUDGED
from confcal.core.labels import AUROC, CONFIDENCE, COUNT, GATE, LIMITS, Column
from confcal.core.text import Finding, counted, exact, measured, outscores, percent, plural
from confcal.tasks.section import Section

# One confidence is worth a finding when it holds this share of the answers, and this many.
TIED_SHARE, FEWEST_TIED = 0.25, 5
# An AUROC is weak under the first, and strong from the second.
WEAK, STRONG = 0.7, 0.85
_PLAIN, _JOINED = "discrimination", "discrimination_with_spurious"


def _tables(run: Run, result: Analysis) -> Tables:
    tally = run.tally
    plain = joined = discrimination.discrimination(tally)
    apart = {}
    if tally.counts[SPURIOUS] and not tally.binary:
        joined = discrimination.discrimination(tally, include_spurious=True)
        right, wrong, spurious = tally.by_outcome
        alone = replace(tally, by_outcome=(right, spurious, wrong.starting_at(np.inf)))
        # With no wrong answers, the tables that count the spurious as wrong say the same.
        if wrong.n:
            apart["discrimination_spurious"] = discrimination.discrimination(alone)
        if wrong.n or not result.with_spurious:
            apart["roc_spurious"] = discrimination.roc(alone, points=200)
    return {
        "discrimination": plain,
        "discrimination_with_spurious": joined,
        "distribution": bands.distribution(tally),
        "roc": discrimination.roc(tally, include_spurious=result.with_spurious, points=200),
        "largest_tie": pd.DataFrame(bands.largest_tie(tally)),
        **apart,
    }


def _fits(run: Run, table: pd.DataFrame) -> bool:
    """Whether a distribution or a ROC is of the answers that the findings count."""
    if "n" in table:
        return bool(table["n"].sum() == run.tally.n)
    points, tally = table.dropna(subset="threshold"), run.tally.two_sided(counts_spurious(run))
    kept = tally.kept(tally.confidence(points["threshold"].to_numpy()))[:2]
    return np.allclose(points[["tpr", "fpr"]].T, divide(kept, tally.counts[:2, None]))


def errors(result: Analysis, *, pooled: bool) -> str:
    """The errors that a figure counts, where it is `pooled` with the spurious ones or not."""
    wrong, every = (result[name]["n_wrong"].iloc[0] for name in (_PLAIN, _JOINED))
    if not pooled or wrong == every:
        return "wrong"
    return "wrong or spurious" if wrong else "spurious"


def whom(result: Analysis, *, pooled: bool = False) -> dict[str, str]:
    """Terms for a section whose AUROC and ROC count the spurious: always, or as the run does."""
    against = errors(result, pooled=pooled or result.with_spurious)
    return {} if against == "wrong" else {"wrong": against, "auroc": "AUROC with spurious"}


def _leading(result: Analysis) -> tuple[Any, str]:
    """The row that the finding `ranking` rests on, and the errors that it counts."""
    pooled = result.with_spurious or not result[_PLAIN]["n_wrong"].iloc[0]
    return result[_JOINED if pooled else _PLAIN].iloc[0], errors(result, pooled=pooled)


def may_be_weak(result: Analysis, topic: str) -> bool:
    """Whether that finding is on a ranking that may be weak, alone or with every error counted."""
    rows = {"ranking": _leading(result)[0], "shape": result[_JOINED].iloc[0]}
    if "discrimination_spurious" in result:
        rows["spurious_ranking"] = result["discrimination_spurious"].iloc[0]
    return topic in rows and not min(rows[topic].ci_low, rows["shape"].ci_low) >= WEAK


def may_be_flipped(run: Run) -> bool:
    """Whether to suspect the scale of a backward ranking; not if the task has found its cause."""
    return all(each.verdict not in ("near misses", "one class") for each in run.scored.findings)


def how_well(row: Any) -> str:
    """A word for a row of a discrimination table, or "" where it is not shown to beat a coin."""
    if not row.ci_low > 0.5:
        return ""
    return "weakly" if row.auroc < WEAK else "moderately well" if row.auroc < STRONG else "well"


def _findings(run: Run, result: Analysis) -> Iterator[Finding | None]:
    if not run.tally.n:
        yield _no_confidences(run, result)
        return
    words, tally, (row, against) = result.words, run.tally, _leading(result)
    tie = result["largest_tie"].iloc[0]
    if np.isnan(row.auroc):
        detail = (
            f"Every judged {words.answer} with a confidence ({tally.n:,} in all) is "
            f"{'right' if row.n_correct else errors(result, pooled=True)}, and ranking takes both "
            "right and wrong ones."
        )
        yield Finding("ranking", "undefined", "There is nothing to rank.", words.say(detail))
    elif tie.n == tally.n:
        detail = f"All {counted(tally.n, words.answer)} have the same one, {exact(tie.confidence)}."
        yield Finding("ranking", "not shown", words.say("The confidence cannot rank."), detail)
    else:
        yield _ranking(run, result, "ranking", row, against)
        if "discrimination_spurious" in result:
            apart = result["discrimination_spurious"].iloc[0]
            yield _ranking(run, result, "spurious_ranking", apart, "spurious")
    yield _saturation(run, result)


def _no_confidences(run: Run, result: Analysis) -> Finding:
    words, outcomes = result.words, run.tally.outcomes
    answer, judged = words.answer, outcomes[: SPURIOUS + 1].any()
    if not judged and not outcomes[UNJUDGED]:
        headline, detail = f"There are no {plural(answer)} whose confidence could be checked.", ""
    elif not any(each.n for each in run.tally.ungated):
        headline = "This run has no confidences."
        detail = "Name their column with --confidence to see if they rank, and to price a gate."
        if run.settings.confidence:
            detail = "Their column is blank. Log one with each answer."
        elif run.settings.score and run.settings.positive is not None:
            detail = "To put a cut-off on that class's score, give --task binary."
    elif judged or outcomes[[MISSED, SILENT]].any():
        headline = f"No {answer} that is judged has a confidence."
        detail = "Label some of those that have one."
    else:
        headline = f"No {answer} is judged right or wrong, so the confidence cannot be checked."
        return Finding("ranking", "undefined", words.say(headline), run.task.how_to_judge)
    return Finding("ranking", "undefined", words.say(headline), words.say(detail))


def _ranking(run: Run, result: Analysis, topic: str, row: Any, against: str) -> Finding:
    words, lower = result.words, result.settings.lower_is_surer
    answer, joined = words.answer, result[_JOINED].iloc[0]
    detail = (
        f"A right {answer} {outscores(lower)} a {against} one {_of_the_time(row)}; a coin would "
        "manage 50%."
    )
    if against == "wrong" and joined.n_wrong > row.n_wrong:
        detail += f" With the spurious ones counted as wrong, it does so {_of_the_time(joined)}."
    # Where there are two rankings, each says which it is.
    sides = f"right {plural(answer)} above {against} ones"
    named = f" {sides}" if "discrimination_spurious" in result else ""
    if how := how_well(row):
        verdict = "better than chance"
        headline = f"ranks{named}{' only' if named and how == 'weakly' else ''} {how}"
    elif row.ci_high < 0.5:
        verdict = "reversed"
        headline = (
            f"ranks {against} {plural(answer)} above right ones" if named else "ranks backwards"
        )
        if joined.auroc < 0.5 and may_be_flipped(run):
            change = "leave out" if lower else "add"
            detail += f" If the scale runs the other way, {change} --lower-is-surer."
    else:
        verdict, headline = "not shown", f"is not shown to rank{named}"
        if np.isnan(row.ci_low):
            detail += " All come from one cluster, so there is no interval."
    return Finding(topic, verdict, words.say(f"The confidence {headline}."), words.say(detail))


def _of_the_time(row: Any) -> str:
    value, _, interval = measured(row.auroc, row.ci_low, row.ci_high).partition(" ")
    return f"{value} of the time {interval}".strip()


def _saturation(run: Run, result: Analysis) -> Finding | None:
    tie = result["largest_tie"].iloc[0]
    if tie.share < TIED_SHARE or tie.n < FEWEST_TIED:
        return None
    words, value = result.words, exact(tie.confidence)
    headline = f"{percent(tie.share)} of the {plural(words.answer)} have a confidence of exactly"
    detail = (
        f"No gate can tell those {int(tie.n):,} apart, and {percent(tie.correct / tie.n)} of them "
        "are right" + (": that is the strictest a gate can be." if tie.surest else ".")
    )
    verdict = "saturated" if tie.surest else "tied"
    return Finding("saturation", verdict, words.say(f"{headline} {value}."), words.say(detail))


_AREA = {"auroc": AUROC, "n_correct": Column("Right"), "n_wrong": Column("Wrong")}
_SPURIOUS = {"wrong": "spurious", "auroc": "AUROC against spurious"}
_ROC = Section(
    "Right against wrong, at every gate (ROC)",
    "roc",
    "The higher the curve bows above the dashed line of chance, the better the ranking. "
    "The area under it (AUROC) is how often a right answer $outscores a wrong one.",
    chart="roc",
    columns={
        "threshold": GATE,
        "fpr": Column("Wrong answers kept", "percent"),
        "tpr": Column("Right answers kept", "percent"),
    },
    layout="curve",
    terms=whom,
)
RANKING = Chapter(
    "Does the confidence rank right above wrong?",
    topics=("confidence", "ranking", "spurious_ranking", "saturation"),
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
        _ROC,
        replace(_ROC, table="roc_spurious", terms=lambda result: _SPURIOUS),
        Section(
            "",
            "discrimination",
            chart="discrimination",
            columns=_AREA,
            applies=has("auroc"),
            terminal="Discrimination",
        ),
        Section(
            "",
            "discrimination_spurious",
            columns=_AREA,
            applies=has("auroc"),
            terms=lambda result: _SPURIOUS,
            terminal="Discrimination of spurious answers",
        ),
        Section(
            "",
            _JOINED,
            columns=_AREA,
            applies=has("auroc"),
            terms=lambda result: {"wrong": "wrong or spurious", "auroc": "AUROC with spurious"},
        ),
        Section(
            "",
            "largest_tie",
            columns={"confidence": CONFIDENCE, "n": COUNT, "share": Column("Share", "percent")},
        ),
    ),
)
