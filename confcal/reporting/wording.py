"""A chart in the terms of a task that has its own."""

import json
from typing import Any

from confcal.core.calls import OUTCOMES
from confcal.core.labels import Words


def reworded(chart: Any, words: Words) -> Any:
    """The chart with its titles, its lines' legend and its outcomes' names put through `say`."""
    return type(chart).from_dict(_said(chart.to_dict(), words), validate=False)


def _said(spec: Any, words: Words) -> Any:
    if isinstance(spec, list):
        return [_said(each, words) for each in spec]
    if not isinstance(spec, dict):
        return spec
    # The tables hold users' text.
    spec = {key: x if key == "datasets" else _said(x, words) for key, x in spec.items()}
    if isinstance(spec.get("title"), str):
        spec["title"] = words.say(spec["title"])
    if spec.get("field") in ("outcome", "line", "kind"):
        names = (spec.get("scale") or {}).get("domain", OUTCOMES)
        labels = json.dumps({name: words.say(name[:1].upper() + name[1:]) for name in names})
        for guide in filter(None, map(spec.get, ("legend", "header"))):
            guide["labelExpr"] = f"{labels}[datum.value]"
    return spec
