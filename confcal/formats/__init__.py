"""Files to DataFrames. `registry` lists the formats, and `reading` is the way through."""

from confcal.formats.joining import Rows
from confcal.formats.paths import files
from confcal.formats.reading import read, read_run
from confcal.formats.scanning import Scan, scannable

__all__ = ["Rows", "Scan", "files", "read", "read_run", "scannable"]
