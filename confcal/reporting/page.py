"""What a report's notebook shows: findings, figures and tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import altair as alt
import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, DisplayHandle, Markdown, display

from confcal import charts, tasks
from confcal.analysis import chapters as run_chapters
from confcal.analysis.analyse import analysed, complete
from confcal.analysis.chapter import Chapter
from confcal.analysis.gate_findings import the_gate
from confcal.analysis.result import Analysis, file_name
from confcal.analysis.run import Run
from confcal.analysis.settings import PATHS
from confcal.comparison import chapters as change_chapters
from confcal.comparison.advice import advise
from confcal.core.columns import Table, as_frame
from confcal.core.errors import InputError, flag, listed, quoted, suggestion
from confcal.core.labels import Column
from confcal.core.memory import is_memory
from confcal.core.text import counted, plural
from confcal.reporting import parts
from confcal.reporting.kernel_process import SUMMARY
from confcal.reporting.parts import part
from confcal.reporting.slider import slider
from confcal.reporting.views import applies, sections, view
from confcal.reporting.wording import for_run
from confcal.tasks.section import Section

Chart: TypeAlias = alt.TopLevelMixin | Callable[..., object]
# The findings that open a report in full, and what each is about. The rest give their headlines.
ADVISED = {"advice": "Advice", "sample": "Labels", "cluster": "Clusters", "answers": "Overall"}
# Where the advice does not sum them up, more of them must.
LEADING = ADVISED | {
    "ranking": "Ranking",
    "spurious": "Spurious",
    "gate": "Gate",
    "gate_choice": "Target",
    "cost": "Cost",
    "coverage": "Kept",
    "estimate": "Estimate",
    "coverage_by_slice": "Slices",
    "items": "Items",
    "pairing": "Pairing",
    "caveat": "Caution",
}
# The notes that say how the answers were judged.
_RULES = ("rule", "normalised", "formatting")


class Page:
    """Shows one analysis, a call to a cell. What does not apply to the run is passed over."""

    def __init__(self, result: Run | Analysis) -> None:
        self._run = result if isinstance(result, Run) else None
        self.result = analysed(result) if isinstance(result, Run) else result
        if {"checks", "comparison"} <= self.result.keys():
            # A notebook adds the checks after the analysis, and the advice must agree with them.
            advise(self.result)
        self.answers = plural(self.result.words.answer)
        self._standard = dict(self.result)
        self._top: DisplayHandle | None = None
        # The command that runs the notebook saves this output as the JSON summary.
        self._json = display(self._summary(), raw=True, display_id=True) if get_ipython() else None

    def _summary(self) -> dict[str, str]:
        return {SUMMARY: self.result.to_json(), "text/plain": ""}

    @property
    def findings(self) -> list[dict[str, str]]:
        """Each finding's `topic`, `verdict`, `headline` and `detail`, and its whole `text`."""
        rows = zip(self.result.findings, self.result["findings"]["text"], strict=True)
        return [each._asdict() | {"text": text} for each, text in rows]

    @property
    def threshold(self) -> float | None:
        """The gate that the page opens at: the one that it advises on, or else wide open."""
        if self.result.compares:
            return self.result.about["threshold"]
        if self.result.unlabelled:
            return self.result.settings.threshold
        gate = the_gate(self.result)
        if gate is not None:
            return float(gate.threshold)
        return next(iter(self.result["gate_curve"]["threshold"]), None)

    def summary(self) -> None:
        """The run's name, its findings, and the count of each outcome."""
        result, about = self.result, self.result.about
        kind, counts = result.task.title, result["outcomes"]
        if result.compares:
            title = about.get("title") or " → ".join(about["names"])
            title = f"{result.settings.name}: {title}" if result.settings.name else title
            pairs = f"{counted(about['pairs'], result.words.item)} paired"
            facts = ["unpaired" if about["unpaired_because"] else pairs]
            parts.masthead(f"comparison · {kind}", title, facts, result.settings.note)
        else:
            facts = [about["inputs"][0]["name"], counted(counts["n"].sum(), about["unit"])]
            facts += [f"clustered by {about['cluster']}"] if about.get("cluster") else []
            parts.masthead(f"report · {kind}", result.settings.title, facts, result.settings.note)
        notes = [x for x in result.findings if x.topic == "note" and x.verdict != "cut"]
        # What counts as right decides how every figure is to be read.
        part("notes", [x for x in notes if x.verdict in _RULES])
        self._top = display(self._opening(), display_id=True)
        if len(result.table("checks")):
            part("checks", result["checks"].to_dict("records"))
        if not (result.compares or result.unlabelled):
            parts.outcomes(result)
        part("notes", [x for x in notes if x.verdict not in _RULES])

    def _opening(self) -> HTML:
        findings = parts.marked(self.result)
        advised = any(x.topic == "advice" for x in findings)
        advised &= not (self.result.compares or self.result.unlabelled)
        say = self.result.words.say
        leading = {x: say(name) for x, name in (ADVISED if advised else LEADING).items()}
        return parts.html("summary", findings, leading)

    def show(self, chapter: Chapter, **tables: pd.DataFrame) -> None:
        """One of `cc.chapters`: its question, its findings and its sections.

        A table given by keyword takes the place of the report's own, in the findings and the JSON
        summary too. One that cannot, such as a table of slices, is shown after the report's own.
        """
        if chapter.needs_labels == self.result.unlabelled:
            return
        extra = self._adopt(chapter, tables)
        say = self.result.words.say
        display(Markdown(f"## {say(chapter.question)}\n\n{say(chapter.introduction)}".strip()))
        otherwise = chapter.otherwise if self.result.table(chapter.unless).empty else ""
        self.answer(*chapter.topics, otherwise=say(otherwise))
        if chapter.slider:
            self.slider()
        self._sections([each for each in chapter.sections if each.question])
        for name, table in extra.items():
            # Whom the report's own table counts says nothing of this one.
            declared = next(each for each in chapter.sections if each.table == name)
            section = for_run(replace(declared, terms=lambda result: {}), self.result)
            title = f"{section.question or section.terminal}, as made in the notebook"
            own = replace(section, question=title, caption="", numbers=None, folded=False)
            self._section(own, table)

    def _sections(self, declared: Sequence[Section]) -> None:
        """Those that apply, with the first in view and the rest folded, unless they say."""
        first = True
        for section in declared:
            if applies(section, self.result.table(section.table)):
                folded = not first if section.folded is None else section.folded
                self._section(replace(for_run(section, self.result), folded=folded))
                first = first and folded

    def _adopt(
        self, chapter: Chapter, tables: Mapping[str, pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        """Analyse again with those that differ from the report's. Gives those that do not fit."""
        result, run, extra, changed = self.result, self._run, {}, False
        for name, table in tables.items():
            if name not in chapter.editable:
                takes = listed(chapter.editable) or "no table"
                raise InputError(
                    f"this chapter takes {takes}, and not {quoted(name)}; the rest follow the "
                    "options of cc.load, and page.table and page.figure show any table"
                )
            if run is None:
                raise InputError("to change a table, make the page from a run: cc.Page(run)")
            if table.equals(result[name]):
                continue
            if (
                len(table)
                and table.columns.equals(result[name].columns)
                and chapter.fits(run, table)
            ):
                result[name], changed = table, True
                edited = {*result.edited, name}
                result.about["edited"] = sorted(
                    x for x in edited if not result[x].equals(self._standard[x])
                )
            else:
                extra[name] = table
        if changed and run:
            complete(result, run)
            if self._top:
                self._top.update(self._opening())
            self._hand_back()
        return extra

    def _hand_back(self) -> None:
        if self._json:
            self._json.update(self._summary(), raw=True)

    def answer(self, *topics: str, otherwise: str = "") -> None:
        """The findings on these topics, or the line that says why there are none."""
        findings = parts.marked(self.result)
        part("answer", [x for topic in topics for x in findings if x.topic == topic], otherwise)

    def figure(
        self,
        title: str,
        chart: Chart | None,
        table: str | Table | None = None,
        reading: str = "",
        *,
        behind: str | Table | None = None,
        columns: Mapping[str, Column] | None = None,
        **options: object,
    ) -> None:
        """A chart, how to read it, and its table folded away beneath.

        `chart` is a chart, or a function of the table and the `options`. `table` is a table or
        the name of one. `behind` is another to fold away there, or "" for none. `columns` picks
        and labels the columns; without it, a table of your own shows them all as they are.
        """
        section, rows = self._found(table, chart)
        section = replace(section, question=title, caption=reading, folded=False)
        if columns:
            hidden = {name: None for name in rows.columns if name not in columns}
            section = replace(section, columns={**columns, **hidden})
        if table is not None and not applies(section, rows):
            return
        folded = (section, rows) if behind is None else self._found(behind)
        self._exhibit(section, rows, chart, options, folded)

    def table(
        self,
        title: str,
        name: str | Table,
        reading: str = "",
        *,
        columns: Mapping[str, Column] | None = None,
    ) -> None:
        """A table, or the one of that name, in full view. `columns` is as for `figure`."""
        self.figure(title, None, name, reading, columns=columns)

    def task_figures(self) -> None:
        """The sections that belong to this run's task."""
        if self.result.unlabelled:
            return
        self._sections(self.result.task.sections)
        part("notes", [each for each in self.result.findings if each.verdict == "cut"])

    def slider(self) -> None:
        """A threshold to drag, with the counts that each position keeps and removes."""
        slider(self.result, self.threshold)

    def footer(self) -> None:
        """What the page was made from: inputs and their hashes, settings and versions."""
        about, words = self.result.about, []
        for name, value in self.result.settings.with_paths(file_name).plain().items():
            for each in value if isinstance(value, list) else [value]:
                if name not in (*PATHS, "note", "name"):
                    words.append(flag(name) if each is True else f"{flag(name)} {each}")
        versions = ", ".join(f"{name} {version}" for name, version in about["versions"].items())
        settings = " ".join(words) or "the defaults"
        part("footer", about["inputs"], settings, self.result.edited, versions)
        # A notebook may have put tables of its own into the result.
        self._hand_back()

    def _declared(self, name: str, *, charted: bool = False) -> Section:
        """How the table of that name is shown. A name that no analysis has is an error."""
        if found := [each for each in sections(self.result) if each.table == name]:
            section = next((each for each in found if bool(each.chart) == charted), found[0])
            return for_run(section, self.result)
        if name not in self.result:
            chapters = (*run_chapters.CHAPTERS, *change_chapters.CHAPTERS)
            declared = [x.sections for x in chapters] + [
                tasks.load(x).sections for x in tasks.TASKS
            ]
            known = [*self.result, *(each.table for some in declared for each in some)]
            if name not in known:
                raise InputError(f"there is no table {quoted(name)}{suggestion(name, known)}")
        return Section("", name)

    def _found(
        self, table: str | Table | None, chart: Chart | None = None
    ) -> tuple[Section, pd.DataFrame]:
        """A table that was given or named, and how to show it."""
        table = next((name for name, rows in self.result.items() if rows is table), table)
        if table is None or (isinstance(table, str) and not table):
            return Section("", ""), pd.DataFrame()
        if isinstance(table, str):
            return self._declared(table, charted=chart is not None), self.result.table(table)
        rows = table.to_frame() if isinstance(table, pd.Series) else as_frame(table)
        rows = rows.reset_index(drop=not any(rows.index.names) or rows.index.name in rows)
        rows = rows[[name for name in rows.columns if not is_memory(name)]]
        # Each of our charts is named after the table that it draws, whose columns are declared.
        for each in sections(self.result):
            if each.chart == each.table and chart is getattr(charts, each.table, each):
                return Section("", "", columns=each.columns), rows
        return Section("", ""), rows

    def _section(self, section: Section, rows: pd.DataFrame | None = None) -> None:
        """A declared section, where it applies."""
        rows = self.result.table(section.table) if rows is None else rows
        if not applies(section, rows):
            return
        options: dict[str, object] = {}
        if section.chart_takes == "threshold":
            options["threshold"] = self.threshold
        elif section.chart_takes == "glossary":
            options["glossary"] = self.result.glossary
        behind = (section, rows) if section.numbers is None else self._found(section.numbers)
        assert not isinstance(section.chart, str)
        self._exhibit(section, rows, section.chart, options, behind)

    def _exhibit(
        self,
        section: Section,
        rows: pd.DataFrame,
        chart: Chart | None,
        options: Mapping[str, object],
        behind: tuple[Section, pd.DataFrame],
    ) -> None:
        opens, closes = (section.question, "") if section.folded else (None, None)
        parts.edge(parts.html("title", section.question), opens)
        if section.finding:
            self.answer(section.table)
        numbers: tuple[object, ...] = ()
        if chart is not None:
            display(chart(rows, **options) if callable(chart) else chart)
            numbers = view(self.result, *behind) if len(behind[1]) else ()
        elif section.layout == "alignment":
            parts.alignment(rows)
        elif section.layout == "metrics":
            parts.metrics(view(self.result, section, rows)[0])
        else:
            part("table", *view(self.result, section, rows))
        parts.edge(parts.html("caption", section.caption, *numbers), closes)
