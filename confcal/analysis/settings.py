"""Every run option, declared once for the command line, Python, the notebooks and confcal.toml.

Nothing here imports pandas, so that help is instant and a kernel can start before anything else.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from confcal.analysis.option_values import own_value, plain_value
from confcal.core.errors import InputError, flag, quoted, suggestion

if TYPE_CHECKING:
    from confcal.core.columns import Table
    from confcal.tasks.task import Task

Names: TypeAlias = str | Sequence[str] | None
Input: TypeAlias = "str | os.PathLike[str] | Table"
PATHS = ("run", "reference", "uem", "history", "gate")
# These apply to any run. Every other option applies only where the task's `score` takes it.
_ANY_TASK = (
    *("run", "task", "option", "by", "cluster", "independent", "lower_is_surer"),
    *("reference", "format", "reference_format", "sheet", "encoding"),
    *("min_precision", "min_recall", "max_fpr", "threshold", "gate", "cost_bad", "cost_lost"),
    *("no_truth_share", "prevalence", "logprob", "signal", "each"),
    *("name", "note", "noun", "bands", "steps", "mistakes", "seed"),
)
_LIMITS = {"bands": (1, 100), "steps": (1, 500), "mistakes": (0, 200), "seed": (0, 2**63)}
_GATING = ("min_precision", "min_recall", "threshold", "gate", "cost_bad")
_SHARES = {"min_precision": 0.9, "min_recall": 0.9, "max_fpr": 0.01, "prevalence": 0.01}


@dataclass(frozen=True)
class RunSettings:
    """What to read and how to judge it."""

    run: str
    """The detector's output: a file, a folder, a glob, or - for standard input."""
    _: KW_ONLY
    task: str | None = None
    """binary, classification, extraction, key, tempo, transcription, diarization, translation or
    regression; or your own, as module:NAME."""
    truth: str | None = None
    """The column of true answers."""
    prediction: str | None = None
    """The column of the detector's answers."""
    confidence: str | None = None
    """The column of confidences, on any scale."""
    correct: str | None = None
    """The column that says whether each answer is right. With it, no --task is needed."""
    has_truth: str | None = None
    """The column that says whether the item has a true answer at all."""
    id: tuple[str, ...] = ()
    """The column that identifies items. Repeatable, for a key of several."""
    count: str | None = None
    """The column that says how many items each row stands for; "" if `count` is no count."""
    by: tuple[str, ...] = ()
    """A column to slice by. Repeatable."""
    cluster: str | None = None
    """The column that groups items which are not independent, such as a pack or a speaker."""
    independent: bool = False
    """Cluster by nothing, whatever the data suggests."""
    lower_is_surer: bool = False
    """The confidence is a distance or an entropy."""
    logprob: bool = False
    """The confidence is a log-probability, or a list of them to average."""
    signal: tuple[str, ...] = ()
    """Another column that is known when the detector answers. Repeatable."""
    system: tuple[str, ...] = ()
    """Compare: a column with one system's answers, or a pattern such as 'model_*'. Repeatable."""

    reference: tuple[str, ...] = ()
    """A file or folder with the truth, joined by id or line. Repeatable for BLEU."""
    format: str | None = None
    """The run's format, where its extension does not tell: csv, lines, rttm, kaldi, whisper..."""
    reference_format: str | None = None
    """The reference's format, if not the run's."""
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The encoding of text that is not UTF-8, such as cp1252."""

    min_precision: float | None = None
    """Choose the loosest gate that meets this precision with 95% confidence."""
    min_recall: float | None = None
    """Choose the strictest gate that meets this recall with 95% confidence."""
    max_fpr: float | None = None
    """Binary: choose the loosest cut-off within this false positive rate, with 95% confidence."""
    each: str | None = None
    """Meet the target within every level of this column, each with its own threshold."""
    threshold: float | None = None
    """Price the gate that is in use."""
    gate: str | None = None
    """Price the gate that `confcal gate` saved in this file."""
    cost_bad: float | None = None
    """The cost of showing a wrong or spurious answer. With --cost-lost, finds the cheapest gate."""
    cost_lost: float | None = None
    """The cost of withholding a right answer."""
    no_truth_share: float | None = None
    """Price gates for a mix in which this share of the items has no true answer."""
    prevalence: float | None = None
    """Binary: price cut-offs for a mix in which this share of the items is positive."""

    blank_truth: str | None = None
    """Whether a blank truth means that there is none, or that it is unknown: none or unknown."""
    missing: tuple[str, ...] = ()
    """A truth, answer or confidence to read as blank, such as NA or -1. Repeatable."""
    na_is_label: bool = False
    """NA, NULL and their like are real labels."""
    tolerance: float | None = None
    """Tempo: a share of the truth (0.04). Transcription: a WER (0). Regression: an error."""
    accept: tuple[str, ...] = ()
    """A relation that counts as right. Key: fifth, relative, parallel. Tempo: double, half,
    triple, third. Repeatable."""
    document: str | None = None
    """Extraction: the column that names each field's document."""
    normalize: str | None = None
    """Transcription: english, to spell numbers and the like one way before comparing; or your
    own function of a text, as module:NAME."""
    positive: str | None = None
    """Binary, classification: the positive class."""
    score: str | None = None
    """Binary, classification: the column of the positive class's scores."""
    class_scores: str | None = None
    """Classification: the prefix of the columns with a score for each class."""
    ignore_case: bool = False
    """Classification, extraction, transcription, translation: fold case before comparing."""
    strip_punctuation: bool = False
    """Extraction, transcription: drop punctuation before comparing."""
    graphemes: bool = False
    """Transcription: CER counts grapheme clusters, not code points."""
    ignore_spaces: bool = False
    """Transcription: CER leaves spaces out."""
    collar: float | None = None
    """Diarization: unscored seconds on each side of a reference boundary (0)."""
    skip_overlap: bool = False
    """Diarization: leave overlapping speech unscored."""
    uem: str | None = None
    """Diarization: a UEM file of the regions to score."""
    min_bleu: float | None = None
    """Translation: the sentence BLEU, 0 to 100, from which a sentence counts as right."""
    tokenize: str | None = None
    """Translation: 13a, intl, zh, char or none."""
    smoothing: str | None = None
    """Translation: exp, none, floor or add-k."""
    history: str | None = None
    """Regression: a table of earlier true values, dated or in time order, for MASE."""
    series: str | None = None
    """Regression: the column that names each series."""
    season: int | None = None
    """Regression: the lag of MASE's naive forecast (1)."""
    option: tuple[str, ...] = ()
    """An option of your own task, as NAME=VALUE. Repeatable."""

    name: str | None = None
    """The name of the report and its files; by default the run's."""
    note: str | None = None
    """A line to show under the report's title."""
    noun: str | None = None
    """What the report calls an item, in the singular, such as loop."""
    bands: int = 10
    """How many bands of confidence."""
    steps: int = 20
    """How many thresholds in the gate sweep table."""
    mistakes: int = 20
    """How many of the most confident mistakes to list. 0 keeps items' text out of the report."""
    seed: int = 0
    """The seed for the calibration band and noise floor."""

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, plain_value(field, getattr(self, field.name)))
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{flag(name)} takes a whole number from {least} to {most:,}")
        for name, usual in _SHARES.items():
            if (share := getattr(self, name)) is not None and not 0 < share < 1:
                raise InputError(f"{flag(name)} takes a share between 0 and 1, such as {usual}")
        if self.gate and self.threshold is not None:
            raise InputError("--gate and --threshold each name the gate in use; give one")
        if self.no_truth_share is not None and not 0 <= self.no_truth_share < 1:
            raise InputError("--no-truth-share takes a share from 0 to under 1, such as 0.3")
        for name in ("max_fpr", "prevalence"):
            if getattr(self, name) is not None and self.task != "binary":
                raise InputError(f"{flag(name)} applies only to --task binary; leave it out")
        if self.no_truth_share is not None and self.task == "binary":
            raise InputError("--no-truth-share does not apply to a binary run; give --prevalence")
        if self.task == "classification" and self.positive is not None:
            for name in (name for name in _GATING if getattr(self, name) is not None):
                raise InputError(
                    f"{flag(name)} would gate every class's answers, not those of --positive; "
                    "use --task binary for a cut-off on that class, or leave out --positive"
                )
        if (self.cost_bad is None) != (self.cost_lost is None):
            raise InputError("--cost-bad and --cost-lost go together; give both")
        if self.independent and self.cluster:
            raise InputError("--cluster and --independent contradict each other; give one")
        for pair in self.option:
            if "=" not in pair:
                raise InputError(f"--option takes NAME=VALUE, not {quoted(pair)}")
        if self.name is not None:
            check_name(self.name, "--name")

    @classmethod
    def of(cls, run: Any, options: Mapping[str, Any]) -> "RunSettings":
        """Settings from a path, a mapping or other settings, with keywords on top."""
        if isinstance(run, cls):
            run = run.plain()
        given = {**(run if isinstance(run, Mapping) else {"run": run}), **options}
        for name in given:
            if name not in _NAMES:
                raise InputError(f"there is no option {quoted(name)}{suggestion(name, _NAMES)}")
        if "run" not in given:
            raise InputError('no run is named; add run = "PATH"')
        settings = cls(**given)
        # Not checked on making them, since a saved gate's own score takes the threshold's place.
        if settings.logprob and (settings.threshold or 0) > 0:
            raise InputError("with --logprob, --threshold is a logarithm too, such as -0.1 for 0.9")
        return settings

    @property
    def title(self) -> str:
        """The name, or else that of the run's file without its extensions."""
        path = Path(os.path.abspath(self.run))  # noqa: PTH100
        while any(mark in path.name for mark in "*?") and path.parent.name:
            path = path.parent
        stem = Path(path.name.removesuffix(".gz")).stem if not path.is_dir() else path.name
        return self.name or (stem if stem and self.run != "-" else "run")

    @property
    def mix(self) -> float | None:
        """The share of items with no true answer, or of negatives, that gates are priced for."""
        return self.no_truth_share if self.prevalence is None else 1 - self.prevalence

    def plain(self) -> dict[str, Any]:
        """The options that differ from their defaults, in JSON's types."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: list(value) if isinstance(value, tuple) else value
            for field, value in values.items()
            if value != field.default
        }

    def for_task(self, task: "Task") -> dict[str, Any]:
        """The keywords for the task's `score`. An option that it does not take is an error."""
        taken, given = task.options, {}
        if self.system:
            raise InputError("--system names columns to compare; use `confcal compare RUN`")
        for name, value in self.plain().items():
            if name in taken:
                given[name] = value
            elif name not in _ANY_TASK:
                which = f"the {task.name} task" if self.task else "calls that are already judged"
                remedy = "leave it out" if self.task else "name a task with --task"
                raise InputError(f"{flag(name)} does not apply to {which}; {remedy}")
        for name, _, text in (pair.partition("=") for pair in self.option):
            name = name.strip().replace("-", "_")
            if name in _NAMES:
                raise InputError(f"{flag(name)} is an option of confcal's own; give it as that")
            if name not in taken:
                hint = suggestion(name, taken)
                raise InputError(f"the {task.name} task has no option {quoted(name)}{hint}")
            given[name] = own_value(taken[name], text)
        for name, parameter in taken.items():
            if name not in given and parameter.default is parameter.empty:
                wanted = flag(name) if name in _NAMES else f"--option {quoted(name + '=VALUE')}"
                raise InputError(f"the {task.name} task needs {wanted}")
        return given

    def paths(self) -> list[tuple[str, str]]:
        """Each input's role and path."""
        given = {role: getattr(self, role) or () for role in PATHS}
        return [(role, x) for role, v in given.items() for x in ([v] if isinstance(v, str) else v)]

    def with_paths(self, change: Callable[[str], str]) -> "RunSettings":
        """These settings with every path changed, those of the user's own modules among them."""
        given = {name: value for name in PATHS if (value := getattr(self, name))}
        changed: dict[str, Any] = {
            name: change(value) if isinstance(value, str) else tuple(map(change, value))
            for name, value in given.items()
        }
        for name in ("task", "normalize"):
            module, _, variable = (getattr(self, name) or "").rpartition(":")
            if module:
                changed[name] = f"{change(module)}:{variable}"
        return replace(self, **changed)


class RunOptions(TypedDict, total=False):
    """The fields of `RunSettings` as keywords, for `**options: Unpack[RunOptions]`."""

    task: "str | Task | None"
    truth: str | None
    prediction: str | None
    confidence: str | None
    correct: str | None
    has_truth: str | None
    id: Names
    count: str | None
    by: Names
    cluster: str | None
    independent: bool
    lower_is_surer: bool
    logprob: bool
    signal: Names
    system: Names
    reference: "Input | Sequence[Input] | None"
    format: str | None
    reference_format: str | None
    sheet: str | int | None
    encoding: str | None
    min_precision: float | None
    min_recall: float | None
    max_fpr: float | None
    each: str | None
    threshold: float | None
    gate: str | os.PathLike[str] | None
    cost_bad: float | None
    cost_lost: float | None
    no_truth_share: float | None
    prevalence: float | None
    blank_truth: str | None
    missing: str | float | Sequence[str | float] | None
    na_is_label: bool
    tolerance: float | None
    accept: Names
    document: str | None
    normalize: str | Callable[[str], str] | None
    positive: str | int | None
    score: str | None
    class_scores: str | None
    ignore_case: bool
    strip_punctuation: bool
    graphemes: bool
    ignore_spaces: bool
    collar: float | None
    skip_overlap: bool
    uem: "Input | None"
    min_bleu: float | None
    tokenize: str | None
    smoothing: str | None
    history: "Input | None"
    series: str | None
    season: int | None
    option: Mapping[str, object] | Sequence[str]
    name: str | None
    note: str | None
    noun: str | None
    bands: int
    steps: int
    mistakes: int
    seed: int


_NAMES = [field.name for field in fields(RunSettings)]


def check_name(name: str, what: str) -> None:
    """Refuse a name that would not stay one file or folder inside the reports folder."""
    if name.strip(". ") == "" or len(name.encode()) > 200 or any(c in "/\\\0\n" for c in name):
        raise InputError(f"{what} {quoted(name)} must be a short file name, with no slashes")
