"""The pieces of HTML that pages are made of. Users' text is always escaped."""

from collections import Counter
from functools import cache
from unicodedata import bidirectional
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from jinja2 import Environment

from confcal.analysis.chapters.ranking import may_be_weak
from confcal.analysis.result import Analysis
from confcal.core.columns import rows_of
from confcal.core.text import Finding, number, plural
from confcal.reporting.export import asset
from confcal.reporting.tables import Cells

# Of more metrics than this, only the first few are in full view.
MOST_METRICS, LEADING_METRICS = 10, 4
_GOOD = ("better than chance", "chosen", "rises", "better", "pass", "ship", "leader")
_ACTIONS = ("gate", "no gate needed", "signals")
_BAD = (
    *("reversed", "present", "out_of_reach", "falls", "non-monotone", "flat", "saturated", "worse"),
    *("overconfident", "underconfident", "miscalibrated", "fails", "fail", "error"),
    *("ranks worse", "gate weaker", "both", "serious", "unfair", "do not ship"),
    *("hidden", "less accurate", "more spurious", "loses more"),
    *("less precise", "more false positives", "lower recall"),
    *("do not gate", "one class", "suspect", "blind spot", "stop", "slices differ"),
)
_DOUBTFUL = (
    *("not shown", "needs_labels", "inconclusive", "unclear", "one_cluster", "unpaired"),
    *("likely", "suggested", "fair where kept", "unfair_sample", "out of date", "tied"),
    *("label", "label more", "set a target", "cannot say", "unproven"),
)
TONES = {
    verdict: tone
    for tone, verdicts in {"good": _GOOD, "act": _ACTIONS, "bad": _BAD, "unsure": _DOUBTFUL}.items()
    for verdict in verdicts
}
_OUTCOMES = {
    "correct": "judged right",
    "wrong": "judged wrong",
    "spurious": "answered, with none to find",
    "missed": "no answer, with one to find",
    "silent": "no answer, and none to find",
    "unjudged": "not known to be right or wrong",
}


@cache
def _macros() -> object:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["link"] = quote
    environment.globals["tones"] = TONES
    return environment.from_string(asset("parts.html.j2")).module


def html(name: str, *arguments: object) -> HTML:
    """One macro of the page's parts."""
    return HTML(f'<div class="cc">{getattr(_macros(), name)(*arguments)}</div>')


def part(name: str, *arguments: object) -> None:
    """Display one macro of the page's parts."""
    display(html(name, *arguments))


def edge(piece: HTML, fold: str | None) -> None:
    """Display the first piece of a fold, with its title, or the last, with "". None is no fold.

    A chart is an output of its own, so only the exported page can put it inside an element.
    """
    display(piece, metadata=None if fold is None else {"confcal-fold": fold})


def masthead(kind: str, title: str, facts: list[str], note: str | None = None) -> None:
    """The top of a page. It carries the parts' style, so that they look right in Jupyter too."""
    part("masthead", kind, title, facts, note, asset("parts.css"))


def marked(result: Analysis) -> list[Finding]:
    """The findings, with another verdict for those that have not earned their own one's tick."""
    if result.compares or result.unlabelled:
        return result.findings
    unfair = any(each.topic == "sample" for each in result.findings)
    return [
        each._replace(verdict="unproven")
        if TONES.get(each.verdict) == "good" and (unfair or may_be_weak(result, each.topic))
        else each
        for each in result.findings
    ]


def outcomes(result: Analysis) -> None:
    """The count of each outcome. A task with terms of its own may not have all six."""
    words = result.words
    rows = [
        (row.outcome, words.say(row.outcome), row.n, words.say(_OUTCOMES[row.outcome]))
        for row in rows_of(result["outcomes"])
        if row.n or not words.terms
    ]
    part("outcomes", rows, plural(result.about["unit"]))


def metrics(cells: Cells) -> None:
    """A table of metrics, with most of a long one folded away."""
    if len(cells.rows) <= MOST_METRICS:
        part("table", cells)
        return
    first, rest = (
        cells._replace(rows=cells.rows[at], meanings=cells.meanings[at])
        for at in (slice(LEADING_METRICS), slice(LEADING_METRICS, None))
    )
    part("table", first)
    part("more", f"{len(rest.rows)} more metrics", rest)


def alignment(table: pd.DataFrame) -> None:
    """Each item's aligned words, as running text."""
    sureness = [None if np.isnan(x) else number(x, 3) for x in table["confidence"]]
    table = table.fillna({"truth": "", "prediction": ""}).assign(
        confidence=pd.Series(sureness, index=table.index)
    )
    items = table.groupby("id", sort=False)
    part("alignment", [(key, _direction(words), words.to_dict("records")) for key, words in items])


def _direction(words: pd.DataFrame) -> str:
    """That of most letters. A browser would go by the first, which may be of a foreign name."""
    kinds = Counter(map(bidirectional, "".join([*words["truth"], *words["prediction"]])))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"
