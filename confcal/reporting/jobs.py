"""What a report is to be made of: a notebook, its parameters, and the names of its files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from confcal.analysis.settings import RunSettings
from confcal.reporting import ownership

# How to write a path, which depends on the folder that it will be read from.
Place = Callable[[str], str]
# The parameters that hold each notebook's runs.
_SIDES = {"run.ipynb": ("settings",), "compare.ipynb": ("old", "new"), "systems.ipynb": ("first",)}


@dataclass(frozen=True)
class Job:
    """A notebook to run."""

    # The bundled notebook's file name.
    notebook: str
    # Its parameters, other than the runs' settings.
    parameters: Callable[[Place], dict[str, Any]]
    title: str
    # The HTML file, by its first choice of name; the notebook and the summary go beside it.
    page: Path
    inputs: tuple[RunSettings, ...] = ()
    # The names to try where that one is taken. With none, the name is fixed.
    other_names: tuple[str, ...] = ()
    # A digest of an input that has no path of its own.
    content: str | None = None
    # Whether the caller will write the files itself, together with others.
    held: bool = False
    # The user's notebook, which takes the bundled one's place.
    own: Path | None = None
    # The options that override that notebook's settings. With None its settings count for
    # nothing, and the summary is the bundled notebook's, so no edit can change what is judged.
    given: Collection[str] | None = None
    # For a release's page: the name to add to its heading, and the link back to the index.
    release: str | None = None
    index: str | None = None
    # Once it has run: the text of each file, by suffix.
    texts: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def source(self) -> str:
        """What tells this job's input from others."""
        paths = [each.run for each in self.inputs]
        return self.content or ownership.source_of(paths, self.page.parent)

    def file(self, suffix: str) -> Path:
        """One of the job's three files."""
        return self.page.with_suffix(suffix)

    def from_page(self, path: str) -> str:
        """A path as the saved notebook must write it, to run again from its own folder."""
        return ownership.relative(path, self.page.parent)

    def runs(self, place: Place) -> dict[str, RunSettings]:
        """Each run's settings, by the parameter that holds them. Systems share the first's."""
        placed = (each.with_paths(place) for each in self.inputs)
        return dict(zip(_SIDES.get(self.notebook, ()), placed, strict=False))

    def values(self, place: Place) -> dict[str, Any]:
        """Every parameter's value."""
        runs = {name: each.plain() for name, each in self.runs(place).items()}
        return runs | self.parameters(place)

    def of(self, *inputs: RunSettings) -> "Job":
        """This job for these runs, and named after them."""
        if self.notebook == "systems.ipynb":
            return self._of_systems(inputs[0])
        new, others = inputs[-1], [with_folder(inputs[-1])]
        title = stem = new.title
        if len(inputs) == 2:
            title, stem = f"{new.title}: what changed", new.name or f"{new.title}-compare"
            alike = inputs[0].title == new.title
            names = [(with_folder(each) if alike else each.title)[:90] for each in inputs]
            others = [f"{names[0]}-to-{names[1]}-compare"]
        elif self.content:
            # A temporary folder's name would tell the reader nothing.
            others = [title]
        page, other_names = self.page.with_name(f"{stem}.html"), () if new.name else tuple(others)
        return replace(self, inputs=inputs, title=title, page=page, other_names=other_names)

    def _of_systems(self, first: RunSettings) -> "Job":
        stem = first.name or ("systems" if self.inputs[1:] else f"{first.title}-systems")
        return replace(
            self,
            inputs=(first, *self.inputs[1:]),
            title=first.name or "Systems compared",
            page=self.page.with_name(f"{stem}.html"),
            other_names=() if first.name else (f"{with_folder(first)}-systems",),
        )


def with_folder(settings: RunSettings) -> str:
    """A run's name after that of the folder that it is in, which often tells two runs apart."""
    folder = Path(settings.run).resolve().parent.name
    return f"{folder[:40]}-{settings.title}"


def run_job(
    settings: RunSettings,
    out: Path,
    *,
    notebook: Path | None = None,
    given: Collection[str] | None = None,
    content: str | None = None,
) -> Job:
    """The report on one run, perhaps from the user's `notebook`."""
    job = Job("run.ipynb", lambda _: {}, "", out / "report.html")
    return replace(job, own=notebook, given=given, content=content).of(settings)


def compare_job(
    old: RunSettings,
    new: RunSettings,
    out: Path,
    stored: Path | None = None,
    *,
    names: Sequence[str] | None = None,
    standard: Mapping[str, Any] | None = None,
    notebook: Path | None = None,
    given: Collection[str] | None = None,
) -> Job:
    """The report on the change between two runs, perhaps from the user's `notebook`."""

    def parameters(place: Place) -> dict[str, Any]:
        wanted = {"names": names and list(names), "standard": standard}
        # A notebook's own `stored` would be the summary of some other old run.
        return {"stored": stored and place(str(stored))} | {k: v for k, v in wanted.items() if v}

    job = Job("compare.ipynb", parameters, "", out / "compare.html")
    return replace(job, own=notebook, given=given).of(old, new)


def systems_job(
    runs: Sequence[RunSettings],
    out: Path,
    *,
    notebook: Path | None = None,
    given: Collection[str] | None = None,
) -> Job:
    """The report on many systems: files that are read alike, or the `system` columns of one."""

    def parameters(place: Place) -> dict[str, Any]:
        return {"others": [place(each.run) for each in runs[1:]]}

    job = Job("systems.ipynb", parameters, "", out / "systems.html", tuple(runs))
    return replace(job, own=notebook, given=given).of(runs[0])
