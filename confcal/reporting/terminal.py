"""Findings and tables for a terminal."""

from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from confcal.analysis.result import Analysis
from confcal.core.text import printable
from confcal.reporting.tables import Cells
from confcal.reporting.views import applies, sections, view
from confcal.reporting.wording import for_run
from confcal.tasks.section import Section


def plain(text: str, style: str = "") -> Text:
    """Users' text with no markup read into it, and no control codes to reach the terminal."""
    return Text(printable(text), style)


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
    advised = " ".join(each.detail for each in result.findings if each.topic == "advice")
    for each in result.findings:
        detail = "" if each.topic != "advice" and each.detail in advised else each.detail
        line = Text.assemble(plain(each.headline, "bold"), plain(f" {detail}".rstrip()))
        out.print(line, soft_wrap=not out.is_terminal)
    for section in sections(result):
        table = result.table(section.table)
        if section.terminal and applies(section, table):
            # A page can sort and filter a long table, and a terminal cannot.
            short = replace(section, most_rows=min(section.most_rows, Section.most_rows))
            worded = for_run(short, result)
            print_table(out, worded.terminal, *view(result, worded, table))
