"""The parts of the index page, drawn from `cc.history`."""

from typing import Any

import pandas as pd
from IPython.display import display

from confcal.core.columns import rows_of
from confcal.core.text import Finding, counted, isolated, measured
from confcal.releases.summary import standing
from confcal.reporting.parts import masthead, part
from confcal.reporting.tables import Cells

MOST_REASONS = 3


def latest_release(history: dict[str, pd.DataFrame]) -> None:
    """The top of the index page: whether to ship the newest release, and what is unreadable."""
    runs = history["runs"]
    releases = runs["release"].unique()
    masthead(
        "releases",
        "Releases",
        [counted(len(releases), "release"), counted(runs["run"].nunique(), "run")],
    )
    part("problems", history["problems"].to_dict("records"))
    for release in releases[-1:]:
        entries = _runs(history, release)
        part("summary", [advice(release, entries)], {"advice": "Advice"})
        part("release", release, entries, True)


def advice(release: str, runs: list[dict[str, Any]]) -> Finding:
    """Ship, do not ship, or what evidence is lacking."""
    name, checks = isolated(release), [check for run in runs for check in run["checks"]]
    if any(check["status"] == "fail" for check in checks):
        status, headline = "fail", f"Do not ship {name}."
        said = [f"{isolated(x['run'])}: {_found(x)}" for x in checks if x["status"] == "fail"]
    elif said := [f"{isolated(run['run'])}: {x}" for run in runs for x in _lacking(run)]:
        status, headline = "inconclusive", f"There is not enough evidence to ship {name}."
    else:
        passed = counted(sum(check["status"] == "pass" for check in checks), "check")
        status, headline, said = "pass", f"Ship {name}.", [f"It passes its {passed}."]
        said += ["Read its warnings below first."] * any(run["warnings"] for run in runs)
    if more := len(said[MOST_REASONS:]):
        said[MOST_REASONS:] = [f"And {more} more, below."]
    return Finding("advice", status, headline, " ".join(said))


def _lacking(run: dict[str, Any]) -> list[str]:
    """What stands between a run that has not failed and a pass."""
    if run["error"] or run["later_error"]:
        return ["The last attempt erred; mend that, and run the release again."]
    if run["out_of_date"]:
        return ["Its baseline has changed since; run the release again."]
    if run["status"] == "unchecked":
        return ["No check was judged; set some in confcal.toml."]
    lacking = []
    for check in (x for x in run["checks"] if x["status"] == "inconclusive"):
        # Only a figure that was measured has an interval in brackets.
        unsure = "It may lie on either side; label more items." * ("(" in check["found"])
        lacking.append(f"{_found(check)} {check['reason'] or unsure}".strip())
    return lacking


def _found(check: dict[str, Any]) -> str:
    return f"{check['check']}; found {check['found']}."


def earlier_releases(history: dict[str, pd.DataFrame]) -> None:
    """Every other release's checks and links, the newest first."""
    releases = history["runs"]["release"].unique()[-2::-1] if len(history["runs"]) else []
    for release in releases:
        part("release", release, _runs(history, release), False)
    if not len(releases):
        part("answer", [], "There are none yet.")


def _runs(history: dict[str, pd.DataFrame], release: str) -> list[dict[str, Any]]:
    runs, checks = (history[x][history[x]["release"] == release] for x in ("runs", "checks"))
    entries = [row._asdict() for row in rows_of(runs.astype(object).where(runs.notna(), None))]
    for entry in entries:
        entry["checks"] = checks[checks["run"] == entry["run"]].to_dict("records")
        entry["standing"] = standing(entry)
    return entries


def trend(run: str, chart: Any, figures: pd.DataFrame) -> None:
    """One run's chart across the releases, with the leading figures behind it."""
    leading = figures[figures["leading"].astype(bool)].dropna(subset="value")
    texts = [measured(x.value, x.ci_low, x.ci_high, x.unit) for x in rows_of(leading)]
    shown = leading.assign(text=texts).groupby(["release", "label"], sort=False)["text"].first()
    wide = shown.unstack(sort=False).fillna("–").reset_index()
    part("title", run)
    display(chart)
    table = Cells(
        ["Release", *wide.columns[1:]],
        wide.to_numpy().tolist(),
        [False] + [True] * len(wide.columns),
    )
    part("caption", "Bars are 95% intervals. Each panel has its own scale.", table)
