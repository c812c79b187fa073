"""A section and its chart in the terms of one run and its task."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from confcal import charts
from confcal.analysis.result import Analysis
from confcal.core.calls import OUTCOMES
from confcal.core.text import outscores, plural
from confcal.tasks.section import Section


def for_run(section: Section, result: Analysis) -> Section:
    """The section as this run shows it. `view` puts the task's terms into its columns."""
    words, own = result.words, result.words._replace(terms=section.terms(result))

    def say(text: str) -> str:
        return words.say(own.say(text))

    def draw(table: pd.DataFrame, **options: object) -> object:
        make: Any = section.chart
        chart = (getattr(charts, make) if isinstance(make, str) else make)(table, **options)
        if not (words.terms or own.terms):
            return chart
        return type(chart).from_dict(_said(chart.to_dict(validate=False), say), validate=False)

    caption = section.caption.replace("$answers", plural(words.answer))
    return replace(
        section,
        question=say(section.question),
        caption=say(caption.replace("$outscores", outscores(result.settings.lower_is_surer))),
        terminal=say(section.terminal),
        chart=draw if section.chart else None,
        columns={x: y and y._replace(label=own.say(y.label)) for x, y in section.columns.items()},
    )


def _said(spec: Any, say: Callable[[str], str]) -> Any:
    """A chart's spec with its titles, its lines' legend and its outcomes' names reworded."""
    if isinstance(spec, list):
        return [_said(each, say) for each in spec]
    if not isinstance(spec, dict):
        return spec
    # The tables hold users' text.
    spec = {key: x if key == "datasets" else _said(x, say) for key, x in spec.items()}
    if isinstance(spec.get("title"), str):
        spec["title"] = say(spec["title"])
    if spec.get("field") in ("outcome", "line", "kind"):
        names = (spec.get("scale") or {}).get("domain", OUTCOMES)
        labels = json.dumps({name: say(name[:1].upper() + name[1:]) for name in names})
        for guide in filter(None, map(spec.get, ("legend", "header"))):
            guide["labelExpr"] = f"{labels}[datum.value]"
    return spec
