"""Users' names as a chart's labels: cut so that they stay apart, wrapped, and read in order."""

import json
import re
from collections.abc import Iterable
from typing import Any

from confcal.charts.specs import visible
from confcal.core.text import clipped, drawn_width, isolated, printable, short_names

# About how many pixels a letter takes.
LETTER = 6.5
# Vega groups rows in plain JavaScript objects, which already have these keys.
_RESERVED = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
)
_JOINS, _GAPS = re.compile("( ?[→↔·] ?)"), re.compile(r"[\s_/…-]")


def safe(cell: object) -> object:
    """A cell that Vega can draw and that cannot end a script, by way of an unseen character.

    Altair's HTML, as from `chart.save`, puts the table in a script element without escaping it.
    """
    if not isinstance(cell, str):
        return cell
    parted = re.sub("<(?=[/!])", "<\u2060", visible(cell))
    return parted + "\u2060" if _RESERVED.fullmatch(cell) else parted


def labelling(names: Iterable[str], width: int, lines: int) -> dict[str, Any]:
    """What makes an axis, legend or header show these names on one or two `lines`.

    Vega's own limit would cut off the ends of names, and so could make them alike.
    """
    plain = {name: re.sub("[\u2066-\u2069]", "", name) for name in names}
    short = short_names(plain.values(), width * lines)
    labels = {name: _lines(printable(short[text]), width) for name, text in plain.items()}
    labels = {name: label for name, label in labels.items() if label != [name]}
    if not labels:
        return {"labelLimit": 0}
    place = f"indexof({_literal(list(labels))}, datum.value)"
    shown = _literal([label if len(label) > 1 else label[0] for label in labels.values()])
    options: dict[str, Any] = {"labelLimit": 0, "labelExpr": f"{shown}[{place}] || datum.value"}
    if tall := [name for name, label in labels.items() if len(label) > 1]:
        # Vega hangs a second line under the first, so the first is raised.
        raised = f"indexof({_literal(tall)}, datum.value) < 0 ? 'middle' : 'bottom'"
        options["labelBaseline"] = {"expr": raised}
    return options


def _lines(text: str, width: int) -> list[str]:
    lines = [text]
    if drawn_width(text) > width:
        at = _break(text, width)
        lines = [text[:at].rstrip(), text[at:]]
    # Each side of an arrow is isolated alone, or the arrow would point the wrong way.
    return ["".join(map(isolated, _JOINS.split(line))) for line in lines]


def _break(text: str, width: int) -> int:
    """Where the second line starts: after an arrow if that fits, or else a word, or anywhere."""

    def longer(at: int) -> int:
        return max(drawn_width(text[:at].rstrip()), drawn_width(text[at:]))

    for pattern in (_JOINS, _GAPS):
        if fitting := [x.end() for x in pattern.finditer(text) if longer(x.end()) <= width + 2]:
            return min(fitting, key=longer)
    return len(clipped(text, width))


def _literal(value: object) -> str:
    # Vega-Lite replaces "datum.value" throughout an expression, even inside its strings.
    text = json.dumps(value, ensure_ascii=False).replace("datum.", r"datum\u002e")
    return text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
