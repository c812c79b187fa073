"""The public names, for editors and type checkers. `__init__.py` loads each on first use."""

from confcal import charts as charts
from confcal import examples as examples
from confcal.analysis import chapters as chapters
from confcal.analysis.analyse import analyse as analyse
from confcal.analysis.gates.fitting import fit_gate as fit_gate
from confcal.analysis.gates.fitting import signals as signals
from confcal.analysis.gates.saved import Gate as Gate
from confcal.analysis.loading import load as load
from confcal.analysis.result import Analysis as Analysis
from confcal.analysis.run import Run as Run
from confcal.analysis.settings import RunSettings as RunSettings
from confcal.comparison import chapters as change_chapters
from confcal.comparison import system_chapters as system_chapters
from confcal.comparison.analyse import analyse_change as analyse_change
from confcal.comparison.compare import compare as compare
from confcal.comparison.systems import analyse_systems as analyse_systems
from confcal.confidence.bands import bands as bands
from confcal.confidence.bands import distribution as distribution
from confcal.confidence.calibration import calibration as calibration
from confcal.confidence.calibration import reliability as reliability
from confcal.confidence.discrimination import discrimination as discrimination
from confcal.confidence.discrimination import roc as roc
from confcal.confidence.gate_choice import cheapest_gate as cheapest_gate
from confcal.confidence.gate_choice import choose_gate as choose_gate
from confcal.confidence.gate_choice import gate_menu as gate_menu
from confcal.confidence.gate_sweep import gate_sweep as gate_sweep
from confcal.confidence.gate_sweep import price_gate as price_gate
from confcal.confidence.mistakes import mistakes as mistakes
from confcal.confidence.precision_recall import precision_recall as precision_recall
from confcal.confidence.recalibration import Recalibration as Recalibration
from confcal.confidence.recalibration import recalibrate as recalibrate
from confcal.confidence.risk import risk_areas as risk_areas
from confcal.confidence.risk import risk_coverage as risk_coverage
from confcal.confidence.slices import slices as slices
from confcal.confidence.tally.tables import tally as tally
from confcal.core.calls import calls as calls
from confcal.core.calls import outcomes as outcomes
from confcal.core.columns import numbers as numbers
from confcal.core.errors import InputError as InputError
from confcal.core.estimates import ratio as ratio
from confcal.core.labels import Column as Column
from confcal.core.labels import Metric as Metric
from confcal.core.labels import Words as Words
from confcal.core.text import Finding as Finding
from confcal.examples import example as example
from confcal.formats import read as read
from confcal.releases.checks import check as check
from confcal.releases.history import history as history
from confcal.releases.release import release as release
from confcal.reporting.page import Page as Page
from confcal.reporting.reports import report as report
from confcal.tasks import binary as binary
from confcal.tasks import classification as classification
from confcal.tasks import diarization as diarization
from confcal.tasks import extraction as extraction
from confcal.tasks import key as key
from confcal.tasks import regression as regression
from confcal.tasks import tempo as tempo
from confcal.tasks import transcription as transcription
from confcal.tasks import translation as translation
from confcal.tasks.section import Section as Section
from confcal.tasks.task import Task as Task

__version__: str
__all__ = [
    "Analysis",
    "Column",
    "Finding",
    "Gate",
    "InputError",
    "Metric",
    "Page",
    "Recalibration",
    "Run",
    "RunSettings",
    "Section",
    "Task",
    "Words",
    "analyse",
    "analyse_change",
    "analyse_systems",
    "bands",
    "binary",
    "calibration",
    "calls",
    "change_chapters",
    "chapters",
    "charts",
    "cheapest_gate",
    "check",
    "choose_gate",
    "classification",
    "compare",
    "diarization",
    "discrimination",
    "distribution",
    "example",
    "examples",
    "extraction",
    "fit_gate",
    "gate_menu",
    "gate_sweep",
    "history",
    "key",
    "load",
    "mistakes",
    "numbers",
    "outcomes",
    "precision_recall",
    "price_gate",
    "ratio",
    "read",
    "recalibrate",
    "regression",
    "release",
    "reliability",
    "report",
    "risk_areas",
    "risk_coverage",
    "roc",
    "signals",
    "slices",
    "system_chapters",
    "tally",
    "tempo",
    "transcription",
    "translation",
]
