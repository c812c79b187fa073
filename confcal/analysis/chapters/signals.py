"""Is there a better gate to be had from what the detector already knows?"""

from collections.abc import Iterator

import pandas as pd

from confcal.analysis.chapter import Chapter, Tables
from confcal.analysis.chapters.gate import PRECISION
from confcal.analysis.chapters.ranking import whom
from confcal.analysis.gates.saved import fingerprint
from confcal.analysis.gates.study import Study
from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.core.columns import rows_of
from confcal.core.errors import InputError, listed, quoted
from confcal.core.labels import AUROC, COUNT, Column, Words
from confcal.core.text import Finding, from_to, percent, plural
from confcal.tasks.section import Section


def _tables(run: Run, result: Analysis) -> Tables:
    if run.settings.each:
        raise InputError("--each is for `confcal gate`; price the gate that it saves with --gate")
    tables = {"signals": Study(run).table} if run.settings.signal else {}
    gate = run.draft and run.draft.inputs.gate
    if gate and gate.columns and gate.promise.get("fitted_on") == fingerprint(run.tally):
        # Its score has seen these labels, so they can promise no other threshold on it.
        if "gate_choice" in result:
            problem = "--gate was fitted on this run, which cannot promise its score a new target"
            raise InputError(f"{problem}; leave the target out, or give it to `confcal gate`")
        tables["gate_menu"] = result["gate_menu"].head(0)
    return tables


def on_the_signals(table: pd.DataFrame, words: Words) -> Iterator[Finding]:
    """Whether the combination helps, which signals beat the confidence, and which may be leaks."""
    first, *others = rows_of(table)
    say, answers = words.say, plural(words.answer)
    if not others:
        detail = "Name other columns that are known when the detector answers with --signal."
        yield Finding("signals", "none", say("The confidence was the only signal to try."), detail)
        return
    *others, combined = others
    tried, helps = listed((each.signal for each in others), 5), combined.verdict == "better"
    ahead = listed((each.signal for each in others if each.verdict == "better"), 5)
    headline = "Nothing helped: adding {tried} is not shown to rank better."
    if helps:
        headline = "Combining the confidence with {tried} ranks better."
    elif ahead:
        headline = "Ranking by {ahead} beats the confidence, but combining is not shown to."
    said = []
    if abs(combined.difference) > 0:
        before, after = from_to(first.auroc, combined.auroc, "percent")
        said.append(
            f"Out of fold, the combination puts a right {words.answer} above a bad {words.answer} "
            f"in {after} of pairs, against {before} for the confidence."
        )
    if helps and combined.correct_kept > 0:
        alone = "where the confidence alone can be promised nothing"
        if first.correct_kept:
            alone = f"against {percent(first.correct_kept)} and {percent(first.errors_removed)}"
        said.append(
            f"At the target it keeps {percent(combined.correct_kept)} of the right {answers} and "
            f"removes {percent(combined.errors_removed)} of the errors, {alone}."
        )
    said += ["Ranking by {ahead} alone beats the confidence too."] * bool(helps and ahead)
    texts = (say(text, tried=tried, ahead=ahead) for text in (headline, " ".join(said)))
    yield Finding("signals", combined.verdict, *texts)
    suspects = [quoted(each.signal) for each in others if each.suspect]
    for name in suspects + [f"One of {tried}"] * bool(combined.suspect):
        headline = f"{name} predicts the verdict suspiciously well."
        detail = "If it was made from the truth, a gate that uses it will fail on new items."
        yield Finding("signals", "suspect", headline, say(detail))


def on_the_saved_gate(run: Run, words: Words) -> Iterator[Finding]:
    """What else the gate of `--gate` reads, and why its figures on this run may mislead."""
    if not run.draft or not (gate := run.draft.inputs.gate):
        return
    # Of a scanned run, the frame is a sample.
    for name, share in gate.unknown(run.draft.frames[0]).items():
        if share > 0.5:
            headline = f"The saved gate knows nothing of {{name}} on {percent(share)} of the rows."
            detail = "It is blank there, or holds levels that the gate has no figure for."
            yield Finding("note", "unknown signal", words.say(headline, name=quoted(name)), detail)
    if gate.columns:
        headline = "The saved gate also reads {names}."
        detail = "So the gate's thresholds here are on its own score, and not on the confidence."
        yield Finding(
            "note", "saved gate", words.say(headline, names=listed(gate.columns)), words.say(detail)
        )
    if gate.promise.get("fitted_on") == fingerprint(run.tally):
        headline = "The saved gate was fitted on this very run, so its figures here are optimistic."
        yield Finding("note", "optimistic", words.say(headline), "Price it on new items.")


def _findings(run: Run, result: Analysis) -> Iterator[Finding]:
    yield from on_the_saved_gate(run, result.words)
    if "signals" not in result:
        return
    found = list(on_the_signals(result["signals"], result.words))
    yield from found
    if suspect := next((each for each in found if each.verdict == "suspect"), None):
        yield Finding("advice", "suspect", "Check that a signal is no leak.", suspect.headline)
    elif found[0].verdict == "better" and not run.settings.gate:
        headline = "Combine the signals: confcal gate fits a better gate, and saves it."
        yield Finding("advice", "signals", headline, found[0].detail)


_COLUMNS = {
    "signal": Column("Signal"),
    "direction": Column("Surer if"),
    "auroc": AUROC,
    "p_value": Column("p", "p", needs="p_value"),
    "verdict": Column("Against the confidence", needs="p_value"),
    "correct_kept": Column("Right answers kept", "percent", needs="correct_kept"),
    "errors_removed": Column("Errors removed", "percent", needs="errors_removed"),
    "blank": Column("Blank"),
}
SIGNALS = Chapter(
    "Would other signals make a better gate?",
    topics=("signals",),
    otherwise="Give --signal COLUMN to rank other columns beside the confidence, or let the "
    "command confcal gate try the detector's own answer.",
    tables=_tables,
    findings=_findings,
    sections=(
        Section(
            "Each signal, and all combined",
            "signals",
            "AUROC here is of right answers against every error, and a blank number counts as "
            "least sure. Categories and the combination are scored out of fold. What is kept is at "
            "the gate that can be promised the target. Verdicts allow for the number of tests.",
            columns=_COLUMNS,
            terminal="Signals",
            terms=lambda result: whom(result, pooled=True) if "discrimination" in result else {},
            applies=lambda table: len(table) > 1,
        ),
        Section(
            "",
            "gate_levels",
            columns={
                "level": Column("Level"),
                "n": COUNT,
                "status": Column("Status"),
                "rounded": Column("Gate", "exact", needs="rounded"),
                "precision": PRECISION._replace(needs="precision"),
                "correct_kept": _COLUMNS["correct_kept"],
                "just_rounded": Column("With no promise", "exact", needs="just_rounded"),
                "best_precision": Column("Best precision", "percent", needs="best_precision"),
                "labels_needed": Column("More labels needed", needs="labels_needed"),
                "clusters_needed": Column("Clusters needed", needs="clusters_needed"),
            },
            terminal="Each level",
            most_rows=100,
        ),
    ),
)
