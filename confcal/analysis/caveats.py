"""What makes two runs unlike, so that their difference may not be the detector's doing."""

from confcal.analysis import pairing
from confcal.analysis.loaded import Run
from confcal.analysis.settings import TASK_OPTIONS, flag
from confcal.analysis.summary import Analysis
from confcal.core.wording import Finding, counted, plural

# Test sets get small repairs. Past this share of the items, a check on the change cannot pass.
SERIOUS = 0.01
_JUDGING = [
    *(x for x in TASK_OPTIONS[TASK_OPTIONS.index("blank_truth") :] if x not in ("uem", "history")),
    *("lower_is_surer", "no_truth_share"),
]


def _finding(share: float, headline: str, detail: str) -> Finding:
    return Finding("caveat", "serious" if share > SERIOUS else "minor", headline, detail)


def caveats(
    runs: tuple[Run | None, ...], results: tuple[Analysis, ...], pairs: pairing.Pairs
) -> list[Finding]:
    """Other settings, lost items, changed truths, and answers withheld from the metrics."""
    old, new = runs
    found, item = [], results[1].words.item
    settings = [each.settings for each in results]
    if changed := [flag(x) for x in _JUDGING if len({getattr(each, x) for each in settings}) > 1]:
        detail = f"They differ in {', '.join(changed)}. Score the old run again with today's."
        found.append(_finding(1.0, "The runs were judged with different settings.", detail))
    if old is not None and new is not None and pairs.why_not is None:
        before, after = old.scored.calls, new.scored.calls
        lost, added = len(before) - len(pairs.old), len(after) - len(pairs.new)
        if lost or added:
            headline = f"The new run lacks {counted(lost, item)} and adds {added:,}."
            detail = f"The figures cover the {len(pairs.new):,} that both runs have."
            found.append(_finding(lost / len(before), headline, detail))
        if "truth" in before and "truth" in after:
            truths = before["truth"].take(pairs.old), after["truth"].take(pairs.new)
            if relabelled := int(pairing.differing(*truths).sum()):
                headline = f"The truth itself changed for {counted(relabelled, item)}."
                detail = "Each run is scored against its own, so that counts as a change too."
                found.append(_finding(relabelled / len(pairs.new), headline, detail))
    else:
        # Without pairs only the sizes can show that part of a run was lost.
        sizes = [int(each["metrics"]["n"].max()) for each in results]
        if sizes[1] < sizes[0]:
            headline = f"The new run has fewer {plural(item)}."
            detail = f"It has {sizes[1]:,} to the old one's {sizes[0]:,}."
            found.append(_finding(1 - sizes[1] / sizes[0], headline, detail))
    rates = [each["metrics"].set_index("metric")["value"].get("missed_rate") for each in results]
    if None not in rates and (more := rates[1] - rates[0]) > 0:
        headline = f"The new run leaves more {plural(item)} unanswered."
        detail = f"The share is up {100 * more:.1f} points, and the errors count only the answered."
        found.append(_finding(more, headline, detail))
    return found
