"""What a report's notebook shows: findings, figures and tables. Users' text is always escaped."""

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from jinja2 import Environment

from confcal import charts
from confcal.analysis.result import Analysis
from confcal.analysis.settings import PATHS, flag
from confcal.charts.marks import INFINITIES
from confcal.core.text import counted, exact, measured, number, percent, plural
from confcal.reporting.export import asset
from confcal.reporting.kernel_process import SUMMARY
from confcal.reporting.views import view

# The findings that open a report in full, and what each is about.
LEADING = {
    "sample": "Labels",
    "cluster": "Clusters",
    "answers": "Answers",
    "ranking": "Ranking",
    "spurious": "Spurious",
    "gate": "Gate",
    "gate_choice": "Target",
    "cost": "Cost",
    "items": "Items",
    "pairing": "Pairing",
    "caveat": "Caution",
}
# Of more metrics than this, only the first few are in full view.
MOST_METRICS, LEADING_METRICS = 10, 4
_GOOD = ("better than chance", "chosen", "rises", "better", "pass")
_BAD = (
    *("reversed", "present", "out_of_reach", "falls", "non-monotone", "flat", "saturated", "worse"),
    *("overconfident", "underconfident", "miscalibrated", "fails", "fail", "error"),
    *("ranks worse", "gate weaker", "both", "serious", "unfair"),
)
_DOUBTFUL = (
    *("not shown", "needs_labels", "inconclusive", "unclear", "one_cluster", "unpaired"),
    *("likely", "suggested", "fair where kept", "unfair_sample", "out of date"),
)
TONES = (
    dict.fromkeys(_GOOD, "good") | dict.fromkeys(_BAD, "bad") | dict.fromkeys(_DOUBTFUL, "unsure")
)


@cache
def _macros() -> Any:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["link"] = quote
    environment.globals["tones"] = TONES
    return environment.from_string(asset("parts.html.j2")).module


def part(name: str, *arguments: Any, **keywords: Any) -> None:
    """Display one macro of the page's parts."""
    display(HTML(f'<div class="cc">{getattr(_macros(), name)(*arguments, **keywords)}</div>'))


def draw(chart: Callable[..., Any], table: pd.DataFrame, **options: Any) -> None:
    """Display a chart of one of our tables."""
    display(chart(table, **options))


def masthead(kind: str, title: str, facts: list[str], note: str | None = None) -> None:
    """The top of a page. It carries the parts' style, so that they look right in Jupyter too."""
    part("masthead", kind, title, facts, note, asset("parts.css"))


class Page:
    """Shows one analysis, a call to a cell. What does not apply to the run is passed over."""

    def __init__(self, result: Analysis) -> None:
        self.result = result
        display({SUMMARY: result.to_json(), "text/plain": ""}, raw=True)
        self.answers = plural(result.words.answer)
        self.findings = [
            row._asdict() | {"detail": row.text.removeprefix(row.headline).strip()}
            for row in result["findings"].itertuples()
        ]

    @property
    def threshold(self) -> float | None:
        """The gate that the page opens at: the given or chosen one, or else wide open."""
        gates = pd.concat([self.result[name]["threshold"] for name in ("gate", "gate_curve")])
        return next(iter(gates.dropna()), None)

    def summary(self) -> None:
        """The run's name, its findings, and the count of each outcome."""
        result, about = self.result, self.result.about
        kind, counts = result.task.title, result["outcomes"]
        if "names" in about:
            title = " → ".join(about["names"])
            title = f"{result.settings.name}: {title}" if result.settings.name else title
            pairs = f"{counted(about['pairs'], result.words.item)} paired"
            facts = ["unpaired" if about["unpaired_because"] else pairs]
            masthead(f"comparison · {kind}", title, facts, result.settings.note)
        else:
            facts = [about["inputs"][0]["name"], counted(counts["n"].sum(), about["unit"])]
            facts += [f"clustered by {about['cluster']}"] if about.get("cluster") else []
            masthead(f"report · {kind}", result.settings.title, facts, result.settings.note)
        if len(result.table("checks")):
            part("checks", result["checks"].to_dict("records"))
        part("summary", self.findings, LEADING)
        if "names" not in about:
            part("outcomes", counts.to_dict("records"), plural(about["unit"]))
        part("notes", [x for x in self.findings if x["topic"] == "note" and x["verdict"] != "cut"])

    def answer(self, *topics: str, otherwise: str = "") -> None:
        """A section's findings, or the line that says why it has none."""
        part(
            "answer",
            [x for topic in topics for x in self.findings if x["topic"] == topic],
            otherwise,
        )

    def figure(
        self,
        title: str,
        chart: Callable[..., Any] | None,
        table: str,
        reading: str,
        *,
        behind: str | None = None,
        **options: Any,
    ) -> None:
        """A chart of the named table, how to read it, and that table folded away beneath.

        `behind` names another table to fold away there, or none if it is empty.
        """
        rows = self.result.table(table)
        # The slices' table also holds the task's metric, so it is worth showing with no AUROC.
        figures = rows.get("auroc" if chart else "", rows.get("value", rows))
        if rows.empty or figures.isna().all(axis=None):
            return
        part("title", title)
        if chart is not None:
            draw(chart, rows, **options)
        if table == "alignment":
            part("alignment", [(key, words.to_dict("records")) for key, words in _items(rows)])
            part("caption", reading)
        elif table == "metrics" and len(rows) > MOST_METRICS:
            cells = view(self.result, table)[0]
            first, rest = (
                cells._replace(rows=cells.rows[at], meanings=cells.meanings[at])
                for at in (slice(LEADING_METRICS), slice(LEADING_METRICS, None))
            )
            part("table", first)
            part("more", f"{len(rest.rows)} more metrics", rest)
        elif chart is None:
            part("table", *view(self.result, table, 200 if table == "mistakes" else 30))
            part("caption", reading)
        else:
            name = table if behind is None else behind
            part("caption", reading, *(view(self.result, name) if name else ()))

    def table(self, title: str, name: str, reading: str = "") -> None:
        """The named table, in full view."""
        rows = self.result.table(name)
        if "rounded" not in rows or rows["rounded"].notna().any():
            self.figure(title, None, name, reading)

    def task_figures(self) -> None:
        """The exhibits that belong to this run's task."""
        for each in self.result.task.sections:
            chart = getattr(charts, each.chart) if isinstance(each.chart, str) else each.chart
            self.figure(each.question, chart, each.table, each.caption)
        part("notes", [each for each in self.findings if each["verdict"] == "cut"])

    def slider(self) -> None:
        """A threshold to drag, with the counts that each position keeps and removes."""
        curve = self.result["gate_curve"]
        if curve.empty:
            return
        stops = [self._stop(row) for row in curve.itertuples()]
        start = int(np.argmax(curve["threshold"] == self.threshold))
        # The loosest gate keeps everything, so its counts are the totals.
        kinds = [
            (name, f"{label} {self.answers}", stops[0][f"{name}_kept"])
            for name, label in (("correct", "Right"), ("wrong", "Wrong"), ("spurious", "Spurious"))
            if stops[0][f"{name}_kept"]
        ]
        rule = "at most" if self.result.settings.lower_is_surer else "at least"
        data = {"fields": list(stops[0]), "stops": [list(stop.values()) for stop in stops]}
        part("slider", data, stops[start], start, kinds, rule, self.answers)

    @staticmethod
    def _stop(row: Any) -> dict[str, Any]:
        interval = measured(row.precision, row.precision_ci_low, row.precision_ci_high)
        return {
            "threshold": INFINITIES.get(row.threshold, row.threshold),
            "gate": exact(row.rounded),
            "precision": interval,
            "coverage": percent(row.coverage),
            "correct_kept": row.kept_exact,
            "wrong_kept": row.kept_true - row.kept_exact,
            "spurious_kept": row.kept_spurious,
            "correct_removed": row.lost_correct,
            "wrong_removed": row.removed_wrong,
            "spurious_removed": row.removed_spurious,
        }

    def footer(self) -> None:
        """What the page was made from: inputs and their hashes, settings and versions."""
        about, words = self.result.about, []
        for name, value in self.result.settings.plain().items():
            for each in value if isinstance(value, list) else [value]:
                if name not in (*PATHS, "note", "name"):
                    words.append(flag(name) if each is True else f"{flag(name)} {each}")
        versions = ", ".join(f"{name} {version}" for name, version in about["versions"].items())
        part("footer", about["inputs"], " ".join(words) or "the defaults", versions)


def _items(alignment: pd.DataFrame) -> Any:
    sureness = [None if np.isnan(x) else number(x, 3) for x in alignment["confidence"]]
    return (
        alignment.fillna({"truth": "", "prediction": ""})
        .assign(confidence=sureness)
        .groupby("id", sort=False)
    )
