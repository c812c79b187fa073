"""Findings and tables for a terminal."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from confcal.analysis.result import Analysis
from confcal.reporting.tables import Cells
from confcal.reporting.views import view

_TABLES = {
    "comparison": "Differences",
    "changes": "Items",
    "outcomes": "Outcomes",
    "metrics": "Metrics",
    "discrimination": "Discrimination",
    "bands": "Bands",
    "error_by_band": "Error by band",
    "gate": "The gate",
    "gate_menu": "Targets that a gate can meet",
    "cheapest_gate": "The cheapest gate",
    "gate_sweep": "Gate sweep",
    "risk_areas": "Risk and coverage",
    "calibration": "Calibration",
    "slices": "Slices",
    "signature": "Signature",
}
_FIGURE = {
    "discrimination": "auroc",
    "gate": "threshold",
    "gate_menu": "threshold",
    "cheapest_gate": "threshold",
}


def plain(text: str, style: str = "") -> Text:
    """Users' text with no markup read into it, and no control codes to reach the terminal."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style)


def console() -> Console:
    """Standard output. Piped text is not wrapped to the width of a terminal that is not there."""
    terminal = Console()
    return terminal if terminal.is_terminal else Console(width=200)


def print_table(out: Console, title: str, cells: Cells, note: str = "") -> None:
    """One table under its title."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, numeric in zip(cells.headings, cells.numeric, strict=True):
        table.add_column(plain(heading), justify="right" if numeric else "left", overflow="fold")
    for row in cells.rows:
        table.add_row(*map(plain, row))
    out.print(Text(f"\n{title}", "bold"), table, *([Text(note, "dim")] if note else []), sep="\n")


def show(result: Analysis) -> None:
    """Print the findings, then each table that has something to say."""
    out = console()
    for row in result["findings"].itertuples():
        detail = plain(row.text.removeprefix(row.headline))
        out.print(Text.assemble(plain(row.headline, "bold"), detail), soft_wrap=not out.is_terminal)
    comparing = "comparison" in result
    for name, title in _TABLES.items():
        table = result.table(name)
        figures = table.get(_FIGURE.get(name, "value"))
        if table.empty or (comparing and name not in ("comparison", "changes")):
            continue
        if figures is None or figures.notna().any():
            print_table(out, title, *view(result, name))
