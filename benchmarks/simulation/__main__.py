"""`python -m benchmarks.simulation [STUDY ...]` prints the studies as Markdown tables."""

import sys

from benchmarks.simulation import STUDIES

for name in sys.argv[1:] or STUDIES:
    print(f"### {STUDIES[name].title}\n\n{STUDIES[name].table()}\n", flush=True)
