"""An analysis as tables by name, and as the JSON that users keep."""

import hashlib
import json
import platform
from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from confcal import __version__, formats, tasks
from confcal.analysis.settings import RunSettings
from confcal.core import saved_files
from confcal.core.columns import rows_of
from confcal.core.labels import Metric, Words
from confcal.core.text import Finding, printable
from confcal.tasks.task import Task

FORMAT = 1
# The figures about the confidence and the gate that can be compared and checked.
_score = partial(Metric, rests_on="confidences", top=1)
_share = partial(Metric, rests_on="confidences", average="share")
CONFIDENCE_METRICS = {
    "auroc": _score(
        "AUROC", "percent", "higher", "How often it is surer of a right answer than a wrong one."
    ),
    "auroc_with_spurious": _score(
        "AUROC with spurious", "percent", "higher", "The same, counting spurious answers as wrong."
    ),
    "aurc": _score("AURC", "number", "lower", "Errors among the kept, averaged over every gate."),
    "augrc": _score(
        "AUGRC",
        "number",
        "lower",
        "Errors kept out of all, averaged over every gate.",
        average="mean",
    ),
    "ece": _score(
        "ECE", "percent", "lower", "The mean gap between confidence and accuracy.", average="mean"
    ),
    "brier": _score(
        "Brier score", "number", "lower", "The confidence's mean squared error.", average="mean"
    ),
}
GATE_METRICS = {
    "precision": _share("Gate precision", "percent", "higher", "Kept answers that are right."),
    "correct_kept": _share("Right answers kept", "percent", "higher", "Right answers that pass."),
    "retention": _share("Retention", "percent", None, "Answers to real questions that pass."),
    "coverage": _share("Answers kept", "percent", None, "Answers of any kind that pass."),
    "suppression": _share("Spurious removed", "percent", "higher", "Spurious answers stopped."),
}
# A binary run has these in their place, and fewer figures on its score.
CUT_OFF_METRICS = {
    "precision": _share("Precision", "percent", "higher", "Flagged items that are positive."),
    "recall": _share("Recall", "percent", "higher", "Positives that are flagged."),
    "fpr": _share("False positive rate", "percent", "lower", "Negatives that are flagged."),
    "coverage": _share("Flagged", "percent", None, "Items of either class that are flagged."),
}
FIGURE_COLUMNS: list[str] = ["metric", "value", "ci_low", "ci_high"]


class Analysis(dict[str, pd.DataFrame]):
    """Tables by name. `settings` made them, and `about` holds the inputs' hashes and the like."""

    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame],
        settings: RunSettings,
        about: dict[str, Any],
        sides: Sequence["Analysis"] = (),
        task: Task | None = None,
    ) -> None:
        super().__init__(tables)
        self.settings, self.about = settings, about
        # Of a comparison, the analyses that it compares. They are not stored with it.
        self.sides = sides
        self.task = task or tasks.stored(settings.task, about)

    def __reduce__(self) -> tuple[Any, ...]:
        # A task holds functions that cannot be pickled, and is found again from the settings.
        return Analysis, (dict(self), self.settings, self.about, self.sides)

    def __repr__(self) -> str:
        lines = [f"Analysis of {self.settings.title!r}"]
        lines += [f"- {each.headline} {each.detail}".strip() for each in self.findings]
        return "\n".join(map(printable, [*lines, f"Tables: {', '.join(self)}"]))

    def _repr_html_(self) -> str:
        findings = "".join(
            f"<li><b>{escape(each.headline)}</b> {escape(each.detail)}</li>"
            for each in self.findings
        )
        # The classes keep Jupyter from reading text between dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>Analysis of <b>{escape(self.settings.title)}</b></p><ul>{findings}</ul>"
            f"<p><small>Tables: {escape(', '.join(self))}</small></p></div>"
        )

    @property
    def findings(self) -> list[Finding]:
        """The rows of the table `findings`, the ones that matter most first."""
        return [
            Finding(x.topic, x.verdict, x.headline, x.text.removeprefix(x.headline).strip())
            for x in rows_of(self.table("findings"))
        ]

    @property
    def compares(self) -> bool:
        """Whether it is of a change between releases."""
        return "names" in self.about

    @property
    def unlabelled(self) -> bool:
        """Whether the run, or one side of a comparison, has confidences but no labels."""
        return bool(self.about.get("unlabelled"))

    @property
    def with_spurious(self) -> bool:
        """Whether the bands and the ROC count spurious answers as wrong, as for words and turns."""
        return bool(self.about["with_spurious"])

    @property
    def edited(self) -> list[str]:
        """The tables that a notebook made otherwise than the settings would."""
        return list(self.about.get("edited", ()))

    @property
    def words(self) -> Words:
        """The nouns that fit this run."""
        return Words(**self.about["words"])

    @property
    def glossary(self) -> dict[str, Metric]:
        """How to show each figure that this run can have, its headline first."""
        every, first = glossary(self.task, self.words), self.about.get("headline")
        return {first: every[first]} | every if first else every

    def table(self, name: str) -> pd.DataFrame:
        """The table of that name, or an empty one where it does not apply."""
        return self.get(name, pd.DataFrame())

    def figures(self) -> pd.DataFrame:
        """Every figure that can be compared or checked: `metric`, `value`, `ci_low`, `ci_high`."""
        rows = {
            row["metric"]: [row[name] for name in FIGURE_COLUMNS[1:]]
            for table in ("metrics", "risk_areas", "calibration")
            for row in self.table(table).to_dict("records")
            if table == "metrics" or row["metric"] in CONFIDENCE_METRICS
        }
        for suffix in ("", "_with_spurious"):
            for row in rows_of(self.table(f"discrimination{suffix}")):
                rows[f"auroc{suffix}"] = [row.auroc, row.ci_low, row.ci_high]
        for gate in self.table("gate").to_dict("records"):
            for name in _gate_metrics(self.task):
                rows[gate_metric(name)] = [gate.get(name + x) for x in ("", "_ci_low", "_ci_high")]
        # An estimate is no measurement, so only what is counted can be checked.
        for row in rows_of(self.table("estimates")):
            if row.metric == "gate_coverage":
                rows[row.metric] = [row.value, row.ci_low, row.ci_high]
        listed = [[name, *rows[name]] for name in self.glossary if name in rows]
        table = pd.DataFrame(listed, columns=FIGURE_COLUMNS)
        return table.astype(dict.fromkeys(FIGURE_COLUMNS[1:], float))

    def to_json(self) -> str:
        """Strict JSON with null for the undefined, and file names in place of paths."""
        settings = self.settings.with_paths(file_name).plain()
        tables = {name: records(table) for name, table in self.items()}
        summary = {"format": FORMAT, "settings": settings, "about": self.about, "tables": tables}
        return json.dumps(summary, allow_nan=False, default=str, separators=(",", ":")) + "\n"

    @classmethod
    def load(cls, path: str | Path) -> "Analysis":
        """The analysis in a JSON summary."""
        saved = saved_files.read(path, "summary", FORMAT, ("settings", "about", "tables"))
        with saved_files.whole(path, "summary"):
            result = cls._of(saved)
            # Whatever reads a summary starts from these, so damage shows here and not there.
            _ = result.words, result.figures(), result["outcomes"]["n"], result.about["inputs"]
        return result

    @classmethod
    def parse(cls, text: str) -> "Analysis":
        """The analysis that `to_json` gave."""
        return cls._of(json.loads(text))

    @classmethod
    def _of(cls, saved: dict[str, Any]) -> "Analysis":
        tables = {name: _frame(rows) for name, rows in saved["tables"].items()}
        return cls(tables, RunSettings.of(saved["settings"], {}), saved["about"])


def gate_metric(name: str) -> str:
    """A gate's figure, named apart from a task's metric such as a class's precision."""
    return f"gate_{name}"


def glossary(task: Task | str | None, words: Words | None = None) -> dict[str, Metric]:
    """A task's metrics, headline first, then those of the confidence and the gate."""
    task = tasks.load(task)
    gate = {gate_metric(name): metric for name, metric in _gate_metrics(task).items()}
    names = ("auroc", "ece", "brier") if task.name == "binary" else CONFIDENCE_METRICS
    confidence = {name: CONFIDENCE_METRICS[name] for name in names}
    return {**task.metrics, **worded(confidence | gate, words or task.words)}


def _gate_metrics(task: Task) -> dict[str, Metric]:
    return CUT_OFF_METRICS if task.name == "binary" else GATE_METRICS


def worded(metrics: Mapping[str, Metric], words: Words) -> dict[str, Metric]:
    """These metrics, with their labels and meanings in a task's terms."""
    return {
        name: each._replace(label=words.say(each.label), meaning=words.say(each.meaning))
        for name, each in metrics.items()
    }


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows in JSON's types."""
    cells = [_cells(column) for _, column in table.items()]
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]


def _cells(column: pd.Series) -> list[Any]:
    values = column.to_numpy()
    undefined = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
    return np.where(undefined, np.array(None), values.astype(object)).tolist()


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table.astype(dict.fromkeys(table.columns[table.isna().all()], float))


def findings_table(findings: list[Finding], settings: RunSettings) -> pd.DataFrame:
    """`topic`, `verdict` and `text`, whose first sentence is also the `headline`."""
    rows = []
    for each in findings:
        sentences = [each.headline, each.detail, each.examples if settings.mistakes else ""]
        rows.append((each.topic, each.verdict, " ".join(filter(None, sentences)), each.headline))
    return pd.DataFrame(rows, columns=["topic", "verdict", "text", "headline"])


def file_name(path: str) -> str:
    """A path without its folders."""
    return Path(path).name or Path(path).resolve().name or "run"


def inputs(settings: RunSettings, in_memory: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Each input's role, file name and SHA-256; that of a folder covers its files' hashes."""
    found = []
    forms = {"run": settings.format, "reference": settings.reference_format or settings.format}
    for role, path in settings.paths():
        hashes = []
        for file in [] if path in ("-", *in_memory) else formats.files(path, forms.get(role)):
            with file.open("rb") as stream:
                hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
        if len(hashes) > 1:
            hashes = [hashlib.sha256("".join(hashes).encode()).hexdigest()]
        found.append({"role": role, "name": file_name(path), "sha256": next(iter(hashes), None)})
    return found


def versions() -> dict[str, str]:
    """The versions that the numbers depend on."""
    libraries = {name: version(name) for name in ("pandas", "numpy", "scipy")}
    return {"confcal": __version__, "python": platform.python_version(), **libraries}
