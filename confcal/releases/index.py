"""The parts of the index page, drawn from `cc.history`."""

from typing import Any

import pandas as pd
from IPython.display import display

from confcal.core.columns import rows_of
from confcal.core.text import counted, measured
from confcal.releases.summary import standing
from confcal.reporting.parts import masthead, part
from confcal.reporting.tables import Cells


def latest_release(history: dict[str, pd.DataFrame]) -> None:
    """The top of the index page: how the newest release fared, and any unreadable summaries."""
    runs = history["runs"]
    releases = runs["release"].unique()
    masthead(
        "releases",
        "Releases",
        [counted(len(releases), "release"), counted(runs["run"].nunique(), "run")],
    )
    part("problems", history["problems"].to_dict("records"))
    for release in releases[-1:]:
        part("release", release, _runs(history, release), True)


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
