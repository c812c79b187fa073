"""Why the difference between two runs may not be the detector's doing."""

from confcal.analysis.result import Analysis
from confcal.analysis.run import Run
from confcal.analysis.settings import RunSettings
from confcal.comparison import left_out, pairing
from confcal.core.errors import flag
from confcal.core.text import Finding, counted

# Test sets get small repairs. Past this share of the items, a difference between them is serious.
SERIOUS = 0.01
# The settings that decide which answers are right, or what a figure means.
_JUDGING = (
    *("blank_truth", "missing", "na_is_label", "tolerance", "positive", "score", "class_scores"),
    *("ignore_case", "strip_punctuation", "graphemes", "ignore_spaces", "collar", "skip_overlap"),
    *("min_bleu", "tokenize", "smoothing", "series", "season", "lower_is_surer", "no_truth_share"),
    *("accept", "normalize", "logprob", "document", "prevalence", "option"),
)
_LEFT_OUT_OF = {
    "truths": "The new run's figures leave those out.",
    "answers": "The figures that cover only answers leave those out.",
    "confidences": "The figures on the confidence and the gate leave those out.",
}


def _caveat(share: float, headline: str, detail: str) -> tuple[Finding, float]:
    return Finding("caveat", "serious" if share > SERIOUS else "minor", headline, detail), share


def _unordered(settings: RunSettings, name: str) -> object:
    """A setting, without the order in which a repeatable one was given."""
    value = getattr(settings, name)
    return set(value) if isinstance(value, tuple) else value


def other_settings(first: RunSettings, second: RunSettings) -> list[str]:
    """The options, as flags, by which two runs were judged differently."""
    return [flag(x) for x in _JUDGING if _unordered(first, x) != _unordered(second, x)]


def unlike(
    runs: tuple[Run | None, ...], results: tuple[Analysis, ...], pairs: pairing.Pairs
) -> list[tuple[Finding, float]]:
    """Other settings, changed truths and added items, each with the share of pairs that it mars."""
    old, new = runs
    found, item = [], results[1].words.item
    if changed := other_settings(*(each.settings for each in results)):
        detail = f"They differ in {', '.join(changed)}. Score the old run again with today's."
        found.append(_caveat(1.0, "The runs were judged with different settings.", detail))
    if results[0].about.get("other_reference"):
        headline = "The reference is not the one that the old run was scored against."
        found.append(_caveat(1.0, headline, "Each run's figures rest on other truths."))
    if old is None or new is None or pairs.why_not:
        return found
    before, after = old.scored.calls, new.scored.calls
    if "truth" in before and "truth" in after:
        truths = before["truth"].take(pairs.old), after["truth"].take(pairs.new)
        # A truth that has gone blank is a loss, which has a worst case; another truth has none.
        given = truths[0].notna().to_numpy() & truths[1].notna().to_numpy()
        if n := int((pairing.differing(*truths) & given).sum()):
            headline = f"The truth itself changed for {counted(n, item)}."
            detail = "Each run is scored against its own, so that counts as a change too."
            found.append(_caveat(n / len(pairs.new), headline, detail))
    if added := len(after) - len(pairs.new):
        detail = f"The changes cover the {len(pairs.new):,} that both runs have."
        found.append(_caveat(0.0, f"The new run adds {counted(added, item)}.", detail))
    return found


def partial(change: Analysis) -> list[Finding]:
    """What the new run has lost since the old, and what it leaves out by itself."""
    new = change.sides[1]
    # A run with no confidences at all says so where its ranking would be.
    rated = any(len(each["gate_curve"]) for each in change.sides)
    own = left_out.within(new, "auroc" if rated else next(iter(new.glossary)))
    gaps = left_out.together(own, left_out.gaps_of(change))
    return [_caveat(gap.share, gap.reason, _LEFT_OUT_OF[gap.needs])[0] for gap in gaps]
