"""The chapters of a run's report, a file each. Later ones may read the tables of earlier ones."""

from confcal.analysis.chapters.accuracy import BANDS
from confcal.analysis.chapters.answers import ANSWERS
from confcal.analysis.chapters.gate import GATES
from confcal.analysis.chapters.mistakes import MISTAKES
from confcal.analysis.chapters.probability import CALIBRATION
from confcal.analysis.chapters.ranking import RANKING
from confcal.analysis.chapters.signals import SIGNALS
from confcal.analysis.chapters.slices import SLICES
from confcal.analysis.chapters.unlabelled import UNLABELLED

CHAPTERS = (ANSWERS, RANKING, BANDS, GATES, SIGNALS, CALIBRATION, SLICES, MISTAKES, UNLABELLED)
