"""Who leads among many systems, and what that leaves out, in sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from confcal.analysis.result import Analysis
from confcal.analysis.strays import stray_finding
from confcal.comparison import left_out
from confcal.comparison.caveats import SERIOUS
from confcal.comparison.lineup import Entrant, scores_only
from confcal.core.columns import rows_of
from confcal.core.errors import InputError
from confcal.core.grouping import slice_names
from confcal.core.text import (
    Finding,
    counted,
    isolated,
    measured,
    percent,
    plural,
    shift,
    short_names,
)

MOST_NAMED, NAME_WIDTH = 6, 48


def _named(result: Analysis, names: Iterable[str]) -> str:
    """'a, b and c', cut short where they are many."""
    short = short_names(result.about["names"], NAME_WIDTH)
    shown = [isolated(short[name]) for name in names]
    if len(shown) > MOST_NAMED:
        shown[MOST_NAMED - 1 :] = [f"{len(shown) - MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def findings(result: Analysis, caveats: list[Finding]) -> list[Finding]:
    """The advice, any serious caveat, the leader, the gates, the slices and the other caveats."""
    rows = [row for row in rows_of(result["systems"]) if not np.isnan(row.value)]
    serious = [each for each in caveats if each.verdict in ("serious", "unfair")]
    found = [
        _advice(result, rows, serious),
        *serious,
        _leader(result, rows),
        _ranking(result),
        _gate(result),
        _slices(result, rows),
        *(each for each in caveats if each not in serious),
    ]
    return [each for each in found if each]


def _advice(result: Analysis, rows: list[Any], serious: list[Finding]) -> Finding:
    label = next(iter(result.glossary.values())).label
    if len(rows) < 2:
        headline = "No system can be chosen yet."
        detail = f"{label} can be measured for {'only one' if rows else 'none'} of them."
        return Finding("advice", "not shown", headline, detail)
    leader, tied = _named(result, [rows[0].system]), [x.system for x in rows if x.verdict == "tied"]
    if tied:
        verdict, headline = "not shown", f"{leader} leads, but is not shown to be the best."
        if not rows[1].gap:
            headline = f"{_named(result, (x.system for x in rows if not x.gap))} share the lead."
        units = "clusters" if result.about["cluster"] else plural(result.words.item)
        detail = (
            f"{_named(result, tied)} cannot be told from {leader}, which does not mean as good. "
            f"Label more {units} to settle it, or choose among these on other grounds."
        )
    elif serious:
        verdict, headline = (
            "not shown",
            f"{leader} leads, but see the caution before you choose it.",
        )
        detail = "Every other ranked system is behind it."
    else:
        verdict, headline = "ship", f"Choose {leader}."
        detail = f"It leads on {_in_passing(label)}, and every other system is shown to be behind."
    best = _keeper(result)
    if best is not None and best.kept_exact > np.nan_to_num(rows[0].kept_exact):
        if verdict == "ship":
            verdict, headline = "not shown", f"{leader} leads, but may not be the one to gate."
        said = " Behind a gate, {name} keeps the most right answers."
        detail += result.words.say(said, name=_named(result, [best.system]))
    return Finding("advice", verdict, headline, detail)


def _in_passing(label: str) -> str:
    """A label within a sentence. BLEU keeps its capitals."""
    return label if label[1:2].isupper() else label[:1].lower() + label[1:]


def _leader(result: Analysis, rows: list[Any]) -> Finding | None:
    if len(rows) < 2:
        return None
    metric, leader = next(iter(result.glossary.values())), rows[0]
    figure = measured(leader.value, leader.ci_low, leader.ci_high, metric.unit)
    headline = (
        f"{_named(result, [leader.system])} has the best {_in_passing(metric.label)}: {figure}."
    )
    tied, behind = ([x for x in rows if x.verdict == each] for each in ("tied", "behind"))
    said = []
    if tied:
        said.append(f"{counted(len(tied), 'system')} cannot be told from it")
        if not np.isnan(most := max(np.nan_to_num([x.gap_high for x in tied])) or np.nan):
            said[0] += f", and may trail it by up to {shift(most, metric.unit).lstrip('+')}"
    if behind:
        least = shift(behind[0].gap, metric.unit).lstrip("+")
        are = "is behind, by" if len(behind) == 1 else "are behind, the nearest by"
        said.append(f"{counted(len(behind), 'system')} {are} {least}")
    said.append("That allows for the leader's being picked from the same data")
    return Finding("answers", "measured", headline, ". ".join(said) + ".")


def _ranking(result: Analysis) -> Finding | None:
    table = result["systems"]
    # Of a system with no spurious answers, the plain AUROC counts every error already.
    areas = table["auroc_with_spurious"].fillna(table["auroc"])
    # One that withholds the confidences of its errors would gain by it.
    areas = areas.mask(table["unrated"] > SERIOUS)
    if areas.count() < 2:
        return None
    best = table.iloc[int(areas.argmax())]
    name = "auroc" if np.isnan(best["auroc_with_spurious"]) else "auroc_with_spurious"
    label = "AUROC with spurious" if table["auroc_with_spurious"].count() else "AUROC"
    figure = measured(best[name], best[f"{name}_ci_low"], best[f"{name}_ci_high"])
    headline = f"{_named(result, [best.system])} has the highest {label}: {figure}."
    detail = result.words.say(
        "That is how often its confidence ranks a right answer above a bad answer. "
        "The lowest is {lowest}; the differences are not tested.",
        lowest=percent(areas.min(), 1),
    )
    return Finding("ranking", "measured", headline, detail)


def _keeper(result: Analysis) -> Any:
    """The row of the system that keeps the most right answers within the target, if any does."""
    settings, table = result.settings, result["systems"]
    if settings.threshold is not None or not (settings.min_precision or settings.max_fpr):
        return None
    return table.iloc[int(table["kept_exact"].argmax())] if table["kept_exact"].count() else None


def _gate(result: Analysis) -> Finding | None:
    settings, table, say = result.settings, result["systems"], result.words.say
    if result["system_gates"].empty:
        return None
    if "kept_exact" not in table:
        headline = say("The leader need not keep the most right answers behind a gate.")
        return Finding("gate", "untested", headline, "Give --min-precision to see which does.")
    if not table["kept_exact"].count():
        detail = "Score one by itself to see how far off it is."
        headline = say("No system is shown to have a gate that meets the target.")
        return Finding("gate", "not shown", headline, detail)
    if (best := _keeper(result)) is None:
        return None
    target = (
        "the target" if settings.max_fpr else f"{100 * (settings.min_precision or 0):g}% precision"
    )
    said = "At {target}, {name} keeps the most right answers: {n:,.0f}."
    headline = say(said, target=target, name=_named(result, [best.system]), n=best.kept_exact)
    rival = table.iloc[0]
    if rival.system == best.system:
        rival = table[1:].sort_values("kept_exact", ascending=False).iloc[0]
    said = "{name} keeps {n:,.0f}; the difference is not tested."
    if np.isnan(rival.kept_exact):
        said = "{name} is not shown to have such a gate."
    detail = say(said, name=_named(result, [rival.system]), n=rival.kept_exact)
    if best.status == "likely":
        detail += say(" There are too few clusters to promise that gate.")
    return Finding("gate", "measured", headline, detail)


def _slices(result: Analysis, rows: list[Any]) -> Finding | None:
    table, by = result.table("slice_systems"), result.about["by"]
    if table.empty or len(rows) < 2:
        return None
    # A slice's column may have the name of one of ours.
    labels, figures = table.iloc[:, : len(by)], table.iloc[:, len(by) :]
    own = (figures["system"] == rows[0].system).to_numpy()
    beaten = np.array(slice_names(labels[own]))[figures["verdict"][own] == "behind"]
    leader = _named(result, [rows[0].system])
    across = f"{counted(own.sum(), 'slice')} by {' and '.join(by)}"
    if not len(beaten):
        return Finding(
            "slices", "no sign", f"{leader} is not shown to be behind in any of {across}."
        )
    headline = f"{leader} is behind another system in {len(beaten)} of {across}."
    return Finding("slices", "worse", headline, f"Among them: {', '.join(beaten[:3])}.")


def caveats(
    result: Analysis,
    lineup: Mapping[str, Entrant],
    sides: Mapping[str, Analysis],
    unread: Mapping[str, InputError],
    lacking: Mapping[str, int],
) -> list[Finding]:
    """What each system's figures leave out. What holds for several is said once."""
    whose: dict[Finding, list[str]] = defaultdict(list)
    ranked = set(result["systems"].dropna(subset="value")["system"])
    for name, error in unread.items():
        whose[_unread(error, bool(result.settings.system))].append(name)
    for name, entrant in lineup.items():
        for each in _own(entrant, sides[name], lacking.get(name, 0), name in ranked):
            whose[each].append(name)
    found = [
        each
        if len(names) == len(result.about["names"])
        else each._replace(headline=f"{_named(result, names)}: {_in_passing(each.headline)}")
        for each, names in whose.items()
    ]
    missing = [name for name, each in lineup.items() if each.missed and not lacking.get(name)]
    if missing:
        how = "Each counts as missed."
        if scores_only(result.task):
            how = "Such a positive gets the system's worst score, and such a negative its best."
        most = counted(max(lineup[name].missed for name in missing), result.words.item)
        headline = (
            f"{_named(result, missing)} gave nothing for {'up to ' * (len(missing) > 1)}{most}."
        )
        found.append(Finding("caveat", "minor", headline, how))
    return found


def _unread(error: InputError, a_column: bool) -> Finding:
    # Its file's name would bring the user's folders with it.
    cause = InputError(error.problem, line=error.line, row=error.row, column=error.column)
    detail, example = "It has no figures, and is not ranked.", f"See {cause.for_commands()}."
    if a_column:
        detail += " If that column is no system, name it with --id or --by, or narrow --system."
    if error.row is None and error.line is None:
        example = f"The cause: {cause.for_commands()}."
    return Finding("caveat", "serious", "Its values cannot be scored.", detail, example)


def _own(entrant: Entrant, side: Analysis, lacking: int, ranked: bool) -> Iterator[Finding]:
    yield from (each for each in side.findings if each.topic in ("sample", "cluster"))
    if strays := stray_finding(entrant.run):
        detail = f"So it has no Brier score. {strays.detail}"
        yield strays._replace(topic="caveat", verdict="minor", detail=detail)
    if lacking:
        headline = f"There is nothing to measure on {counted(lacking, side.words.item)}."
        cost = "every system is ranked without those" if ranked else "it is not ranked"
        serious = not ranked or lacking > SERIOUS * len(entrant.rows)
        detail = f"Leaving out hard ones must be no gain, so {cost}."
        detail += "" if ranked else " Fill those in, or drop them for every system."
        yield Finding("caveat", "serious" if serious else "minor", headline, detail)
    for gap in left_out.within(side, "auroc" if entrant.run.tally.n else next(iter(side.glossary))):
        if gap.needs != "answers":
            which = "AUROC and gate" if gap.needs == "confidences" else "figures"
            yield Finding("caveat", "minor", gap.reason, f"Its {which} leave those out.")
